#include "cli/server.h"

#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "api/action.h"
#include "api/console/console.h"
#include "base/log.h"
#include "broker/threads.h"
#include "cli/config/config.h"
#include "cli/data_directory.h"
#include "cli/endpoint.h"
#include "cli/files.h"
#include "cli/reset.h"
#include "cluster/front.h"
#include "http/limits.h"

/* How long a loop that never runs out of input may put a sync off, for more replies to share it. */
enum { GATHER_NS_MAX = 500 * 1000 };

struct server {
    struct server_settings settings;
    struct server_facts facts;
    struct arena arena; /* also holds the data directory's lock and the published file */
    struct arena config_arena;
    const struct config *config; /* until it is applied */
    struct manifest manifest;
    struct clock clock;
    struct loop **loops;
    size_t loop_count;
    struct surroundings surroundings;
    const struct code_policy *code;
    struct tls *tls;
    struct http_server *http;
    struct disk *disk;
    struct reset_door door; /* under --memory */

    /* In a cluster these come and go with the shard, and under --memory with each reset. */
    struct broker *broker;
    struct broker_threads *threads;
    struct api *api;
    struct gateway *gateway;
    atomic_bool serving; /* the loops run from before there is a broker */

    /* Only in a cluster. */
    const struct membership *membership;
    struct node *node;
    struct front *front;
    struct node_host host;
    struct cluster_view view;
    atomic_bool started, node_failed;
    struct error node_error;
};

static void before_wait(void *context) {
    struct server *s = context;
    static _Thread_local uint64_t gather_until_ns;
    if (!atomic_load_explicit(&s->serving, memory_order_acquire)) return;
    if (broker_is_gathering(s->broker) && loop_input_is_ready()) {
        if (!gather_until_ns) gather_until_ns = uv_hrtime() + GATHER_NS_MAX;
        if (uv_hrtime() < gather_until_ns) return;
    }
    gather_until_ns = 0;
    broker_flush(s->broker);
}

static size_t body_limit(void *context, struct http_exchange *x) {
    struct server *s = context;
    if (s->front) return front_body_limit(s->front, x);
    if (!reset_door_enter(&s->door)) return HTTP_BODY_BYTES_MAX;
    size_t limit = gateway_body_limit(s->gateway, x);
    s->door.unanswered--;
    return limit;
}

static void handle(void *context, struct http_exchange *x) {
    struct server *s = context;
    /* Even a node with no quorum serves the page, which then says what is wrong. */
    if (console_file_respond(x)) return;
    if (s->front)
        front_handle(s->front, x);
    else if (!s->settings.memory || reset_door_admit(&s->door, x))
        gateway_handle(s->gateway, x);
}

static void reject(void *context, struct http_exchange *x, int status, const char *reason) {
    struct server *s = context;
    if (s->front) {
        front_reject(s->front, x, status, reason);
        return;
    }
    bool entered = reset_door_enter(&s->door);
    gateway_reject(entered ? s->gateway : NULL, x, status, reason);
    if (entered) s->door.unanswered--;
}

struct server *server_new(const struct server_settings *settings) {
    struct server *s = NEW(struct server);
    s->settings = *settings;
    reset_door_init(&s->door, handle, s);
    /* The sync thread and the kernel need a core too. */
    s->loop_count = settings->threads ? (size_t)settings->threads : MAX(uv_available_parallelism(), 2) - 1;
    s->loops = ARENA_ARRAY(&s->arena, struct loop *, s->loop_count);
    for (size_t i = 0; i < s->loop_count; i++) s->loops[i] = loop_start(before_wait, s);
    s->surroundings.loop = loop_start(before_wait, s);
    return s;
}

static bool load_tls(struct server *s, struct error *error) {
    if (!s->settings.tls_certificate) return true;
    s->tls = tls_for_server(s->settings.tls_certificate, s->settings.tls_key, error);
    return s->tls != NULL;
}

static bool take_port(struct server *s, struct error *error) {
    struct http_server_options options = {.listen = s->settings.listen,
                                          .loops = s->loops,
                                          .loop_count = s->loop_count,
                                          .tls = s->tls,
                                          .proxies = s->settings.proxies,
                                          .body_limit = body_limit,
                                          .handle = handle,
                                          .reject = reject,
                                          .context = s};
    s->http = http_server_listen(&options, error);
    return s->http != NULL;
}

static bool read_config(struct server *s, struct error *error) {
    if (!s->settings.config) return true;
    s->config = config_read(&s->config_arena, s->settings.config, error);
    return s->config != NULL;
}

static bool apply_config(struct server *s, const struct api_options *api_options, struct error *error) {
    if (!s->config) return true;
    bool ok = config_apply(s->config, s->api, api_options, error);
    s->config = NULL;
    arena_free(&s->config_arena);
    malloc_trim(0); /* the rehearsal's memory would otherwise stay with an idle server */
    return ok;
}

static bool open_storage(struct server *s, struct error *error) {
    const struct server_settings *given = &s->settings;
    if (given->memory) {
        s->manifest = manifest_generate(&s->arena, given->account, given->region);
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
        s->membership = cluster_join(&s->arena, &joining, error);
        if (!s->membership) return false;
        directory = s->membership->directory;
        s->settings.max_disk_bytes = s->membership->max_disk_bytes;
    } else if (options.path && check_not_in_cluster(&s->arena, options.path, error)) {
        directory = data_directory_open(&s->arena, &options, error);
    }
    if (!directory) return false;
    s->manifest = directory->manifest;
    s->facts.running.data_path = directory->path;
    s->disk = system_disk_open(directory->journal_path, error);
    return s->disk != NULL;
}

static bool open_broker(struct server *s, struct replica *replica, int64_t stopped_ms_max,
                        struct error *error) {
    s->clock = system_clock();
    struct broker_options options = {.disk = s->disk,
                                     .replica = replica,
                                     .stopped_ms_max = stopped_ms_max,
                                     .max_disk_bytes = (uint64_t)s->settings.max_disk_bytes,
                                     .clock = &s->clock};
    memcpy(options.data_key, s->manifest.data_key, KEY_LEN);
    random_bytes(options.salt, KEY_LEN);
    s->broker = broker_open(&options, error);
    return s->broker != NULL;
}

bool server_open(struct server *s, struct error *error) {
    return load_tls(s, error) && take_port(s, error) && read_config(s, error) && open_storage(s, error) &&
           (s->membership || open_broker(s, NULL, 0, error));
}

/* A takeover reads and applies the file as a start does, but a cluster is not to fall over a fault in it. */
static bool configure(struct server *s, const struct api_options *api_options, struct error *error) {
    if ((s->config || read_config(s, error)) && apply_config(s, api_options, error)) return true;
    if (s->started) log_error("Serving without the config file. %s", error->message);
    return s->started;
}

static bool start_services(struct server *s, struct error *error) {
    const struct running_server *running = &s->facts.running;
    s->threads = broker_threads_start(s->broker);
    struct api_options api_options = {.broker = s->broker,
                                      .account = s->manifest.account,
                                      .region = s->manifest.region,
                                      .strict = s->settings.strict,
                                      .no_auth = s->settings.no_auth,
                                      .audit = true,
                                      .code = s->code,
                                      .cluster = s->node ? &s->view : NULL,
                                      .resetter = s->settings.memory ? &s->door.resetter : NULL,
                                      .root_key_id = running->root_key.id,
                                      .root_secret = running->root_key.secret};
    s->api = api_new(&api_options);
    if (!configure(s, &api_options, error)) return false;

    s->gateway = gateway_new(&(struct gateway_options){.dispatcher = api_dispatcher(s->api),
                                                       .api = s->api,
                                                       .no_auth = s->settings.no_auth,
                                                       .public_url = s->settings.public_url,
                                                       .metrics_token = s->settings.metrics_token,
                                                       .open_metrics = s->settings.open_metrics,
                                                       .loop_count = s->loop_count});
    atomic_store_explicit(&s->serving, true, memory_order_release);
    s->surroundings.dispatcher = api_dispatcher(s->api);
    s->surroundings.data_path = running->data_path;
    return api_start(s->api, &s->surroundings, error);
}

static void free_services(struct server *s) {
    if (s->gateway) gateway_free(s->gateway);
    if (s->api) api_free(s->api);
    if (s->broker) broker_close(s->broker);
    s->gateway = NULL;
    s->api = NULL;
    s->broker = NULL;
    s->threads = NULL;
}

static void do_nothing(UNUSED void *context) {}

/* While the loops run on, and no request is being handled. */
static void close_services(struct server *s) {
    if (s->api) api_stop(s->api);
    s->serving = false;
    /* Once each loop has been round, none is still inside the broker. */
    loop_run_and_wait(s->surroundings.loop, do_nothing, NULL);
    for (size_t i = 0; i < s->loop_count; i++) loop_run_and_wait(s->loops[i], do_nothing, NULL);
    if (s->threads) broker_threads_stop(s->threads);
    free_services(s);
    malloc_trim(0);
}

/* The server as the host of a cluster's node. */

static struct server *server_of(struct node_host *host) { return CONTAINER_OF(host, struct server, host); }

static bool host_replay(struct node_host *host, struct replica *replica, int64_t stopped_ms_max,
                        struct error *error) {
    return open_broker(server_of(host), replica, stopped_ms_max, error);
}

static bool host_start(struct node_host *host, struct error *error) {
    return start_services(server_of(host), error);
}

static void host_end_children(struct node_host *host) { api_drain(server_of(host)->api); }
static void host_end_waits(struct node_host *host) { broker_stop_waiting(server_of(host)->broker); }

static void host_checkpoint(struct node_host *host) {
    struct error logged;
    UNUSED bool synced = broker_checkpoint(server_of(host)->broker, &logged);
}

static void host_close(struct node_host *host) { close_services(server_of(host)); }

static void host_failed(struct node_host *host, const struct error *error) {
    struct server *s = server_of(host);
    s->node_error = *error;
    s->node_failed = true;
    kill(getpid(), SIGTERM);
}

static void describe_cluster(struct cluster_view *view, struct arena *a, struct value *out) {
    node_describe(CONTAINER_OF(view, struct server, view)->node, a, out);
}

static void start_node(struct server *s) {
    const struct shard *shard = &s->membership->shard;
    s->host = (struct node_host){host_replay,     host_start, host_end_children, host_end_waits,
                                 host_checkpoint, host_close, host_failed};
    s->view = (struct cluster_view){describe_cluster};
    s->node = node_new(shard, s->disk, &s->host);
    s->front = front_new(&(struct front_options){s->node, shard, &s->gateway, s->loops, s->loop_count});
    node_start(s->node);
}

static bool is_told_to_stop(void) {
    sigset_t pending;
    return sigpending(&pending) == 0 && (sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT));
}

/* So that "ready" is true. Meanwhile requests get a retryable error, and the log says what is missing. */
static bool await_owner(struct server *s, struct error *error) {
    while (!s->node_failed && !node_is_ready(s->node) && !is_told_to_stop()) uv_sleep(10);
    if (!atomic_exchange(&s->node_failed, false)) return true;
    *error = s->node_error;
    return false;
}

static void publish(struct server *s) {
    struct error error;
    s->facts.published = running_publish(&s->arena, s->settings.runtime_directory, &s->facts.running, &error);
    if (!s->facts.published) log_warning("'sluice env' will not find this server. %s", error.message);
}

static void describe_endpoint(struct server *s, struct running_server *running) {
    running->endpoint = endpoint_of_address(&s->arena, http_server_address(s->http));
    running->address = endpoint_authority(running->endpoint);
    if (!s->tls) return;
    running->endpoint = endpoint_under_tls(&s->arena, running->endpoint, s->tls, s->settings.public_url);
    /* Links stay unresolved, since a renewal often points one at a new file. */
    const char *path = s->settings.tls_certificate;
    running->certificate_path =
        *path == '/' ? path : path_join(&s->arena, path_absolute(&s->arena, "."), path);
    if (tls_chain_has_root(s->tls)) running->ca_bundle = running->certificate_path;
}

const struct server_facts *server_start(struct server *s, struct error *error) {
    struct running_server *running = &s->facts.running;
    describe_endpoint(s, running);
    running->region = s->manifest.region;
    running->root_key = s->settings.root_key.id ? s->settings.root_key : s->manifest.root_key;
    s->facts.account = s->manifest.account;
    s->surroundings.endpoint = endpoint_of_address(&s->arena, http_server_plain_address(s->http));
    s->surroundings.public_endpoint = s->settings.public_url ? s->settings.public_url : running->endpoint;
    struct in6_addr address = ip_of_socket(http_server_address(s->http));
    bool on_loopback =
        IN6_IS_ADDR_LOOPBACK(&address) || (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == 127);
    s->code = code_policy_new(&s->arena, &s->settings, running->data_path, on_loopback);

    if (s->membership)
        start_node(s);
    else if (!start_services(s, error))
        return NULL;
    if (!s->node) {
        struct identity root = api_root(s->api);
        s->facts.console_path = console_link_path(s->api, &s->arena, NULL, &root).ptr;
    }
    publish(s);
    http_server_start(s->http);
    if (s->node && !await_owner(s, error)) return NULL;
    s->started = true;
    return &s->facts;
}

static void reload_tls(struct server *s) {
    struct error error;
    if (tls_reload(s->tls, &error))
        log_info("Reloaded the TLS certificate %s.", s->settings.tls_certificate);
    else
        log_error("Kept the TLS certificate and key in use. %s", error.message);
}

static void reload_config(struct server *s) {
    _Atomic size_t *admitted = s->node ? node_admit(s->node) : NULL;
    if (s->node && !admitted) {
        log_info("Left the config file for when this node becomes the owner.");
        return;
    }
    struct arena a = {0};
    struct error error;
    const struct config *config = config_read(&a, s->settings.config, &error);
    if (config && config_apply(config, s->api, api_options(s->api), &error))
        log_info("Applied the config file %s.", s->settings.config);
    else
        log_error("Did not apply the config file. %s", error.message);
    arena_free(&a);
    if (admitted) --*admitted;
}

void server_reload(struct server *s) {
    if (s->tls) reload_tls(s);
    if (s->settings.config) reload_config(s);
}

static void *take_down(void *server) {
    struct server *s = server;
    broker_stop_waiting(s->broker);
    api_drain(s->api);
    while (s->door.unanswered) uv_sleep(1);
    close_services(s);
    return NULL;
}

bool server_reset(struct server *s, struct error *error) {
    if (!s->door.closed) return true;
    reset_door_keep(&s->door, take_down);
    /* The record of used links and ended sessions is gone, so nothing sealed before may open again. */
    random_bytes(s->manifest.data_key, KEY_LEN);
    if (!open_broker(s, NULL, 0, error) || !start_services(s, error)) return false;
    reset_door_open(&s->door);
    return true;
}

bool server_close(struct server *s, struct error *error) {
    if (s->node)
        node_stop(s->node);
    else if (s->api)
        api_drain(s->api);
    if (s->front) front_drain(s->front);
    if (s->http) http_server_drain(s->http);
    if (s->threads) broker_stop_waiting(s->broker);
    if (s->settings.memory) reset_door_shut_down(&s->door);
    if (s->http) http_server_close(s->http);
    if (s->front) front_free(s->front);
    if (s->node) node_free(s->node);
    if (s->api) api_stop(s->api);
    loop_stop(s->surroundings.loop);
    for (size_t i = 0; i < s->loop_count; i++) loop_stop(s->loops[i]);
    /* The chores stop first, so that the checkpoint is the journal's last write. */
    bool started = s->threads != NULL;
    if (started) broker_threads_stop(s->threads);
    bool synced = !started || broker_checkpoint(s->broker, error);
    if (s->node_failed) *error = s->node_error;
    bool ok = synced && !s->node_failed;

    if (s->tls) tls_free(s->tls);
    free_services(s);
    if (s->disk) system_disk_close(s->disk);
    arena_free(&s->config_arena);
    arena_free(&s->arena);
    free(s);
    return ok;
}
