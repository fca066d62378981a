#include "cli/cluster_node.h"

#include <signal.h>
#include <unistd.h>

#include "base/log.h"
#include "broker/shards.h"
#include "cluster/history_stream.h"

static void fail(struct premises *premises, const struct error *error) {
    struct cluster_node *n = CONTAINER_OF(premises->cluster_view, struct cluster_node, view);
    if (atomic_flag_test_and_set(&n->is_failing)) return;
    n->failure = *error;
    n->has_failed = true;
    kill(getpid(), SIGTERM);
}

static bool check_has_not_failed(struct cluster_node *n, struct error *error) {
    if (!atomic_exchange(&n->has_failed, false)) return true;
    *error = n->failure;
    return false;
}

static void describe(struct cluster_view *view, struct arena *a, struct value *out) {
    node_describe(CONTAINER_OF(view, struct cluster_node, view)->front.node, a, out);
}

void cluster_node_start(struct cluster_node *n, struct arena *a, struct premises *p,
                        struct host *const *hosts) {
    struct front *front = &n->front;
    struct shard *shards = n->membership->shards;
    struct seat_host **seats = ARENA_ARRAY(a, struct seat_host *, shards->count);
    for (size_t i = 0; i < shards->count; i++) {
        host_offer_to_seat(hosts[i]);
        seats[i] = &hosts[i]->seat;
    }
    front->node = node_new(shards, seats);
    front->doors = doors_new(front->node, p->loops, p->loop_count + 1);
    p->router = front->router = router_new(front->node, front->doors);
    n->view = (struct cluster_view){describe};
    p->cluster_view = &n->view;
    p->node_failed = fail;
    p->surroundings.history =
        history_streams_open(a, shards, &p->settings.cluster.nats, n->membership->history_bytes);
    node_start(front->node);
}

static bool is_told_to_stop(void) {
    sigset_t pending;
    return sigpending(&pending) == 0 && (sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT));
}

bool cluster_node_await_owners(struct cluster_node *n, struct error *error) {
    while (!n->has_failed && !node_is_ready(n->front.node) && !is_told_to_stop()) uv_sleep(10);
    n->front.is_open = true;
    return check_has_not_failed(n, error);
}

void cluster_node_reload_config(struct cluster_node *n, struct host *home) {
    _Atomic size_t *admitted = seat_admit(node_seat(n->front.node, HOME_SHARD));
    if (!admitted) {
        log_info("Left the config file for when this node becomes the owner of shard 0.");
        return;
    }
    host_reload_config(home);
    --*admitted;
}

bool cluster_node_leave(struct cluster_node *n, struct http_server *http, struct error *error) {
    node_stop(n->front.node);
    doors_drain(n->front.doors);
    http_server_drain(http);
    http_server_close(http);
    doors_free(n->front.doors);
    router_free(n->front.router);
    node_free(n->front.node);
    return check_has_not_failed(n, error);
}
