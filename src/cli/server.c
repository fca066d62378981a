#include "cli/server.h"

#include "api/call_route.h"
#include "api/console/console.h"
#include "base/log.h"
#include "base/threads.h"
#include "base/unicode.h"
#include "broker/shards.h"
#include "cli/allowance.h"
#include "cli/cluster_marker.h"
#include "cli/cluster_node.h"
#include "cli/data_directory.h"
#include "cli/descriptors.h"
#include "cli/endpoint.h"
#include "cli/files.h"
#include "cli/host.h"
#include "cli/reset.h"
#include "http/libcurl.h"
#include "http/limits.h"

/* How long a loop that never runs out of input may put a sync off, for more replies to share it. */
enum { GATHER_NS_MAX = 500 * 1000 };

struct server {
    struct premises premises;
    struct arena arena; /* also holds the data directory's lock and the published file */
    struct tls *tls;
    struct http_server *http;
    size_t connections_max;
    struct reset_door door; /* under --memory */
    struct host home, *hosts[SHARDS_MAX];
    _Atomic size_t host_count;
    struct cluster_node node; /* its `membership` is NULL on a single server */
};

static void before_wait(void *context) {
    struct server *s = context;
    static _Thread_local uint64_t gather_until_ns;
    bool may_gather = !gather_until_ns || uv_hrtime() < gather_until_ns, flushed = true;
    for (size_t i = 0, count = s->host_count; i < count; i++) flushed &= host_flush(s->hosts[i], may_gather);
    if (flushed || !gather_until_ns) gather_until_ns = flushed ? 0 : uv_hrtime() + GATHER_NS_MAX;
}

static size_t body_limit(void *context, struct http_exchange *x) {
    struct server *s = context;
    if (s->node.membership) return front_body_limit(&s->node.front, x);
    if (!reset_door_enter(&s->door)) return HTTP_BODY_BYTES_MAX;
    size_t limit = gateway_body_limit(s->home.seat.gateway, x);
    s->door.unanswered--;
    return limit;
}

static void handle(void *context, struct http_exchange *x) {
    struct server *s = context;
    /* Even a node with no quorum serves the page, which then says what is wrong. */
    if (console_file_respond(x)) return;
    if (s->node.membership)
        front_handle(&s->node.front, x);
    else if (!s->premises.settings.memory || reset_door_admit(&s->door, x))
        gateway_handle(s->home.seat.gateway, x);
}

static void reject(void *context, struct http_exchange *x, int status, const char *reason) {
    struct server *s = context;
    if (s->node.membership) {
        front_reject(&s->node.front, x, status, reason);
        return;
    }
    bool entered = reset_door_enter(&s->door);
    gateway_reject(entered ? s->home.seat.gateway : NULL, x, status, reason);
    if (entered) s->door.unanswered--;
}

static bool share_descriptors(struct server *s, size_t journals, struct error *error) {
    const struct premises *p = &s->premises;
    struct descriptor_needs needs = {p->loop_count + 1, journals, p->settings.cluster.nats.urls};
    return descriptors_for_connections(needs, &s->connections_max, error);
}

struct server *server_new(const struct server_settings *settings, struct error *error) {
    struct server *s = NEW(struct server);
    struct premises *p = &s->premises;
    p->settings = *settings;
    p->resetter = settings->memory ? &s->door.resetter : NULL;
    s->home = (struct host){p, {HOME_SHARD, 1, is_shared_kind}};
    s->hosts[s->host_count++] = &s->home;
    reset_door_init(&s->door, handle, s);
    /* The sync thread and the kernel need a core too. */
    size_t cores = allowance_of_process().cores;
    p->loop_count = settings->threads ? (size_t)settings->threads : MAX(cores, 2) - 1;
    if (!share_descriptors(s, settings->memory ? 0 : MAX(settings->cluster.shards, 1), error)) {
        free(s);
        return NULL;
    }
    p->loops = ARENA_ARRAY(&s->arena, struct loop *, p->loop_count + 1);
    for (size_t i = 0; i <= p->loop_count; i++) p->loops[i] = loop_start(before_wait, s);
    p->surroundings.loop = p->loops[p->loop_count];
    /* Now, because a flood may later leave no thread or descriptor for them. */
    thread_pool_start(p->surroundings.loop);
    unicode_locale();
    return s;
}

static bool load_tls(struct server *s, struct error *error) {
    const struct server_settings *given = &s->premises.settings;
    if (!given->tls_certificate) return true;
    s->tls = tls_for_server(given->tls_certificate, given->tls_key, error);
    return s->tls != NULL;
}

static bool take_port(struct server *s, struct error *error) {
    const struct premises *p = &s->premises;
    struct http_server_options options = {.listen = p->settings.listen,
                                          .loops = p->loops,
                                          .loop_count = p->loop_count,
                                          .tls = s->tls,
                                          .proxies = p->settings.proxies,
                                          .body_limit = body_limit,
                                          .handle = handle,
                                          .reject = reject,
                                          .context = s};
    s->http = http_server_listen(&options, error);
    return s->http != NULL;
}

static bool open_journals(struct server *s, const char *path, uint32_t count, struct error *error) {
    for (uint32_t shard = 0; shard < count; shard++) {
        struct host *host = shard == HOME_SHARD ? &s->home : ARENA_NEW(&s->arena, struct host);
        host->premises = &s->premises;
        host->sharding = (struct sharding){shard, count, is_shared_kind};
        host->seat.disk = system_disk_open(data_directory_journal_path(&s->arena, path, shard), error);
        if (!host->seat.disk) return false;
        if (shard != HOME_SHARD) s->hosts[shard] = host;
        s->host_count = shard + 1;
    }
    return true;
}

static bool open_storage(struct server *s, struct error *error) {
    struct premises *p = &s->premises;
    const struct server_settings *given = &p->settings;
    if (given->memory) {
        p->manifest = manifest_generate(&s->arena, given->account, given->region);
        return true;
    }
    struct data_directory_options options = {.path = given->data ? given->data
                                                                 : data_directory_default(&s->arena, error),
                                             .access = DATA_CREATE,
                                             .key_file = given->key_file,
                                             .account = given->account,
                                             .region = given->region};
    const struct data_directory *directory = NULL;
    if (options.path && given->cluster.nats.urls) {
        struct joining joining = {&given->cluster, options, given->root_key, given->no_auth,
                                  given->max_disk_bytes};
        s->node.membership = libcurl_load(error) ? cluster_join(&s->arena, &joining, error) : NULL;
        if (!s->node.membership || !share_descriptors(s, s->node.membership->shards->count, error))
            return false;
        directory = s->node.membership->directory;
        running_set_cluster(&s->arena, &p->facts.running, given->cluster.name, given->cluster.nats);
        p->settings.max_disk_bytes = s->node.membership->max_disk_bytes;
    } else if (options.path && check_suits_single_server(&s->arena, options.path, error)) {
        directory = data_directory_open(&s->arena, &options, error);
    }
    if (!directory) return false;
    p->manifest = directory->manifest;
    p->surroundings.data_path = p->facts.running.data_path = directory->path;
    return open_journals(s, directory->path, s->node.membership ? s->node.membership->shards->count : 1,
                         error);
}

bool server_open(struct server *s, struct error *error) {
    return load_tls(s, error) && take_port(s, error) && host_read_config(&s->home, error) &&
           open_storage(s, error) && (s->node.membership || host_open(&s->home, NULL, 0, error));
}

/* Serving. */

static void publish(struct server *s) {
    struct premises *p = &s->premises;
    struct error error;
    p->facts.published = running_publish(&s->arena, p->settings.runtime_directory, &p->facts.running, &error);
    if (!p->facts.published) log_warning("'sluice env' will not find this server. %s", error.message);
}

static void describe_endpoint(struct server *s, struct running_server *running) {
    const struct server_settings *given = &s->premises.settings;
    running->endpoint = endpoint_of_address(&s->arena, http_server_address(s->http));
    running->address = endpoint_authority(running->endpoint);
    if (!s->tls) return;
    running->endpoint = endpoint_under_tls(&s->arena, running->endpoint, s->tls, given->public_url);
    /* Links stay unresolved, since a renewal often points one at a new file. */
    const char *path = given->tls_certificate;
    running->certificate_path =
        *path == '/' ? path : path_join(&s->arena, path_absolute(&s->arena, "."), path);
    if (tls_chain_has_root(s->tls)) running->ca_bundle = running->certificate_path;
}

const struct server_facts *server_start(struct server *s, struct error *error) {
    struct premises *p = &s->premises;
    struct running_server *running = &p->facts.running;
    describe_endpoint(s, running);
    running->region = p->manifest.region;
    running->root_key = p->settings.root_key.id ? p->settings.root_key : p->manifest.root_key;
    p->facts.account = p->manifest.account;
    p->surroundings.endpoint = endpoint_of_address(&s->arena, http_server_plain_address(s->http));
    p->surroundings.public_endpoint = p->settings.public_url ? p->settings.public_url : running->endpoint;
    struct in6_addr address = ip_of_socket(http_server_address(s->http));
    bool on_loopback =
        IN6_IS_ADDR_LOOPBACK(&address) || (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == 127);
    p->code = code_policy_new(&s->arena, &p->settings, running->data_path, on_loopback);

    if (s->node.membership) {
        cluster_node_start(&s->node, &s->arena, p, s->hosts);
    } else {
        if (!host_start(&s->home, error)) return NULL;
        struct identity root = api_root(s->home.seat.api);
        p->facts.console_path = console_link_path(s->home.seat.api, &s->arena, NULL, &root).ptr;
    }
    publish(s);
    http_server_start(s->http, s->connections_max);
    if (s->node.membership && !cluster_node_await_owners(&s->node, error)) return NULL;
    p->has_started = true;
    return &p->facts;
}

static void reload_tls(struct server *s) {
    struct error error;
    if (tls_reload(s->tls, &error))
        log_info("Reloaded the TLS certificate %s.", s->premises.settings.tls_certificate);
    else
        log_error("Kept the TLS certificate and key in use. %s", error.message);
}

void server_reload(struct server *s) {
    if (s->tls) reload_tls(s);
    if (!s->premises.settings.config) return;
    if (s->node.membership)
        cluster_node_reload_config(&s->node, &s->home);
    else
        host_reload_config(&s->home);
}

static void *take_down(void *server) {
    struct server *s = server;
    broker_stop_waiting(s->home.broker);
    api_drain(s->home.seat.api);
    while (s->door.unanswered) uv_sleep(1);
    host_stop(&s->home);
    host_close(&s->home);
    return NULL;
}

bool server_reset(struct server *s, struct error *error) {
    if (!s->door.closed) return true;
    reset_door_keep(&s->door, take_down);
    /* The record of used links and ended sessions is gone, so nothing sealed before may open again. */
    random_bytes(s->premises.manifest.data_key, KEY_LEN);
    if (!host_open(&s->home, NULL, 0, error) || !host_start(&s->home, error)) return false;
    reset_door_open(&s->door);
    return true;
}

/* Closing. */

static bool stop_alone(struct server *s, struct error *error) {
    struct host *home = &s->home;
    bool started = home->threads != NULL;
    if (started) api_drain(home->seat.api);
    if (s->http) http_server_drain(s->http);
    if (started) broker_stop_waiting(home->broker);
    if (s->premises.settings.memory) reset_door_shut_down(&s->door);
    if (s->http) http_server_close(s->http);
    /* The chores stop first, so that the checkpoint is the journal's last write. */
    host_stop(home);
    return !started || broker_checkpoint(home->broker, error);
}

bool server_close(struct server *s, struct error *error) {
    bool ok = s->node.front.node ? cluster_node_leave(&s->node, s->http, error) : stop_alone(s, error);
    for (size_t i = s->premises.loop_count + 1; i-- > 0;) loop_stop(s->premises.loops[i]);
    if (s->tls) tls_free(s->tls);
    for (size_t i = 0; i < s->host_count; i++) {
        host_close(s->hosts[i]);
        if (s->hosts[i]->seat.disk) system_disk_close(s->hosts[i]->seat.disk);
    }
    arena_free(&s->arena);
    free(s);
    return ok;
}
