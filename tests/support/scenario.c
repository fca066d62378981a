#include "support/scenario.h"

int scenario_setup(void **state) {
    restart(*state = world_new(1));
    return 0;
}

int scenario_teardown(void **state) {
    world_free(*state);
    return 0;
}

void given_queue(struct world *w, const char *name, const char *attributes) {
    assert_true(world_put_queue(w, name, attributes));
    world_settle(w);
}

void restart(struct world *w) {
    struct error error;
    if (!world_start(w, &error)) fail_msg("%s", error.message);
    world_settle(w);
}

void cut_power_and_restart(struct world *w) {
    world_cut_power(w);
    restart(w);
}

void advance_s(struct world *w, int64_t seconds) { world_advance(w, seconds * 1000); }

uint64_t send_with(struct world *w, const char *queue, const char *bodies, struct send_options options) {
    struct send send = {world_queue(w, queue), .group = slice_of(options.group),
                        .deduplication_id = slice_of(options.id),
                        .delay_s = options.delay_s ? options.delay_s : USE_QUEUE_SETTING};
    for (struct slice words = slice_of(bodies); slice_next(&words, ' ', &send.content);)
        assert_int_equal(broker_send(w->broker, &w->arena, &send, 1), BROKER_OK);
    world_settle(w);
    return send.sequence;
}

static void mark_done(struct receive *receive) {
    CONTAINER_OF(receive, struct pending_receive, receive)->done = true;
}

struct pending_receive *begin_receive(struct world *w, const char *queue, struct receive_options options) {
    struct pending_receive *r = ARENA_NEW(&w->arena, struct pending_receive);
    r->receive = (struct receive){
        .queue = world_queue(w, queue),
        .max = options.max ? options.max : BATCH_MAX,
        .visibility_s = USE_QUEUE_SETTING,
        .wait_until_ms = options.wait_s ? broker_now_ms(w->broker) + options.wait_s * 1000L : 0,
        .attempt_id = slice_of(options.attempt),
        .catalog_version = catalog_version(w->broker),
        .arena = &w->arena,
        .executor = &w->executor,
        .done = mark_done,
    };
    broker_receive(w->broker, &r->receive);
    return r;
}

struct pending_receive *receive_with(struct world *w, const char *queue, struct receive_options options) {
    struct pending_receive *r = begin_receive(w, queue, options);
    world_settle(w);
    return r;
}

struct slice bodies_of(struct world *w, const struct pending_receive *r) {
    if (!r->done) return S("(waiting)");
    if (r->receive.status != BROKER_OK) return S("(refused)");
    struct buffer text = {0};
    for (size_t i = 0; i < r->receive.count; i++)
        buffer_printf(&text, "%s%.*s", i ? " " : "", SLICE_ARG(r->receive.deliveries[i].content));
    return arena_take_buffer(&w->arena, &text);
}

enum broker_status delete_message(struct world *w, const char *queue, struct slice handle) {
    struct settlement entry = {handle};
    enum broker_status status = broker_delete(w->broker, world_queue(w, queue), &entry, 1);
    world_settle(w);
    return status == BROKER_OK ? entry.status : status;
}

enum broker_status change_visibility(struct world *w, const char *queue, struct slice handle, int seconds) {
    struct settlement entry = {handle, seconds};
    enum broker_status status = broker_change_visibility(w->broker, world_queue(w, queue), &entry, 1);
    world_settle(w);
    return status == BROKER_OK ? entry.status : status;
}

struct queue_stats stats_of(struct world *w, const char *queue) {
    struct queue_stats stats;
    assert_int_equal(broker_queue_stats(w->broker, world_queue(w, queue), &stats), BROKER_OK);
    return stats;
}
