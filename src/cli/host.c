#include "cli/host.h"

#include <malloc.h>

#include "api/action.h"
#include "base/log.h"
#include "broker/threads.h"
#include "cluster/couriers.h"

static bool is_home(const struct host *h) { return h->sharding.index == HOME_SHARD; }

bool host_read_config(struct host *h, struct error *error) {
    const char *path = h->premises->settings.config;
    if (!path || h->config) return true;
    h->config = config_read(&h->config_arena, path, error);
    return h->config != NULL;
}

static void forget_config(struct host *h) {
    h->config = NULL;
    arena_free(&h->config_arena);
    malloc_trim(0); /* the rehearsal's memory would otherwise stay with an idle server */
}

static bool apply_config(struct host *h, struct error *error) {
    if (!h->premises->settings.config) return true;
    bool ok =
        host_read_config(h, error) && config_apply(h->config, h->seat.api, api_options(h->seat.api), error);
    forget_config(h);
    return ok;
}

/* A takeover reads and applies the file as a start does, but a cluster is not to fall over a fault in it. */
static bool configure(struct host *h, struct error *error) {
    if (!is_home(h) || apply_config(h, error)) return true;
    if (h->premises->has_started) log_error("Serving without the config file. %s", error->message);
    return h->premises->has_started;
}

void host_reload_config(struct host *h) {
    struct error error;
    if (!apply_config(h, &error)) {
        log_error("Did not apply the config file. %s", error.message);
        return;
    }
    const char *path = h->premises->settings.config;
    uint32_t unreached = h->seat.couriers ? couriers_settle(h->seat.couriers) : 0;
    if (unreached)
        log_warning("Applied the config file %s, but shard %u has yet to get the changes.", path, unreached);
    else
        log_info("Applied the config file %s.", path);
}

bool host_open(struct host *h, struct replica *replica, int64_t stopped_ms_max, struct error *error) {
    const struct premises *p = h->premises;
    h->clock = system_clock();
    struct broker_options options = {.disk = h->seat.disk,
                                     .replica = replica,
                                     .stopped_ms_max = stopped_ms_max,
                                     .sharding = h->sharding,
                                     .max_disk_bytes =
                                         (uint64_t)p->settings.max_disk_bytes / h->sharding.count,
                                     .clock = &h->clock};
    memcpy(options.data_key, p->manifest.data_key, KEY_LEN);
    random_bytes(options.salt, KEY_LEN);
    h->broker = broker_open(&options, error);
    return h->broker != NULL;
}

static struct api *api_for(const struct host *h) {
    const struct premises *p = h->premises;
    return api_new(&(struct api_options){.broker = h->broker,
                                         .account = p->manifest.account,
                                         .region = p->manifest.region,
                                         .strict = p->settings.strict,
                                         .no_auth = p->settings.no_auth,
                                         .audit = true,
                                         .code = p->code,
                                         .cluster = p->cluster_view,
                                         .sharding = h->sharding,
                                         .resetter = p->resetter,
                                         .root_key_id = p->facts.running.root_key.id,
                                         .root_secret = p->facts.running.root_key.secret});
}

static struct gateway *gateway_for(const struct premises *p, struct api *api) {
    return gateway_new(&(struct gateway_options){.dispatcher = p->router ? router_dispatcher(p->router)
                                                                         : api_dispatcher(api),
                                                 .api = api,
                                                 .no_auth = p->settings.no_auth,
                                                 .public_url = p->settings.public_url,
                                                 .metrics_token = p->settings.metrics_token,
                                                 .open_metrics = p->settings.open_metrics,
                                                 .loop_count = p->loop_count});
}

bool host_start(struct host *h, struct error *error) {
    const struct premises *p = h->premises;
    struct seat_host *seat = &h->seat;
    h->threads = broker_threads_start(h->broker);
    seat->api = api_for(h);
    if (!configure(h, error)) return false;

    seat->gateway = gateway_for(p, seat->api);
    atomic_store_explicit(&h->serving, true, memory_order_release);
    h->surroundings = p->surroundings;
    h->surroundings.dispatcher =
        p->router ? router_dispatcher_of(p->router, h->sharding.index) : api_dispatcher(seat->api);
    if (h->sharding.count > 1) {
        seat->couriers =
            couriers_start(h->broker, h->sharding, h->surroundings.loop, h->surroundings.dispatcher);
        if (p->settings.config) couriers_settle(seat->couriers);
    }
    return api_start(seat->api, &h->surroundings, error);
}

bool host_flush(struct host *h, bool may_gather) {
    if (!atomic_load_explicit(&h->serving, memory_order_acquire)) return true;
    if (may_gather && broker_is_gathering(h->broker) && loop_input_is_ready()) return false;
    broker_flush(h->broker);
    return true;
}

static void do_nothing(UNUSED void *context) {}

void host_stop(struct host *h) {
    const struct premises *p = h->premises;
    if (h->seat.api) api_stop(h->seat.api);
    if (h->seat.couriers) couriers_stop(h->seat.couriers);
    h->seat.couriers = NULL;
    h->serving = false;
    /* Once each loop has been round, none is still inside the broker. */
    for (size_t i = 0; i <= p->loop_count; i++) loop_run_and_wait(p->loops[i], do_nothing, NULL);
    if (h->threads) broker_threads_stop(h->threads);
    h->threads = NULL;
}

void host_close(struct host *h) {
    if (h->seat.gateway) gateway_free(h->seat.gateway);
    if (h->seat.api) api_free(h->seat.api);
    if (h->broker) broker_close(h->broker);
    h->seat.gateway = NULL;
    h->seat.api = NULL;
    h->broker = NULL;
    forget_config(h);
}

/* As a cluster's node sees it. */

static struct host *host_of(struct seat_host *seat) { return CONTAINER_OF(seat, struct host, seat); }

static bool replay(struct seat_host *seat, struct replica *replica, int64_t stopped_ms_max,
                   struct error *error) {
    return host_open(host_of(seat), replica, stopped_ms_max, error);
}

static bool start(struct seat_host *seat, struct error *error) { return host_start(host_of(seat), error); }
static void end_children(struct seat_host *seat) { api_drain(seat->api); }
static void end_waits(struct seat_host *seat) { broker_stop_waiting(host_of(seat)->broker); }

static void checkpoint(struct seat_host *seat) {
    struct error logged;
    UNUSED bool synced = broker_checkpoint(host_of(seat)->broker, &logged);
}

static void stop_and_close(struct seat_host *seat) {
    host_stop(host_of(seat));
    host_close(host_of(seat));
}

static void failed(struct seat_host *seat, const struct error *error) {
    host_of(seat)->premises->node_failed(host_of(seat)->premises, error);
}

void host_offer_to_seat(struct host *h) {
    h->seat = (struct seat_host){h->seat.disk, replay,     start,          end_children,
                                 end_waits,    checkpoint, stop_and_close, failed};
}
