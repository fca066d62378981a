/* The queue core against a model that finds every answer by looking at every message. */
#include "queue/queue.h"
#include "support/test.h"

enum { MESSAGES = 400, GROUPS = 5 };

struct modelled {
    struct message *real; /* NULL unless it is in the queue */
    uint64_t group;
    int64_t enqueued_ms, hidden_until_ms;
    bool received;
};

struct model {
    struct queue queue;
    struct rng rng;
    int64_t now_ms;
    struct modelled messages[MESSAGES]; /* by sequence */
};

#define EACH_PRESENT(m, model)                                                          \
    for (struct modelled *m = (model)->messages; m < (model)->messages + MESSAGES; m++) \
        if (m->real)

static bool visible(const struct model *model, const struct modelled *m) {
    return m->hidden_until_ms <= model->now_ms;
}

/* FIFO: its first message, if that is visible. Standard: its first visible message. */
static struct modelled *offer_of(struct model *model, uint64_t group) {
    EACH_PRESENT(m, model) {
        if (m->group == group && visible(model, m)) return m;
        if (m->group == group && model->queue.fifo) break;
    }
    return NULL;
}

static size_t in_flight_of(struct model *model, uint64_t group) {
    size_t count = 0;
    EACH_PRESENT(m, model) count += m->group == group && m->received && !visible(model, m);
    return count;
}

static void check_counts(struct model *model) {
    struct queue_counts expected = {0}, actual = queue_count(&model->queue, model->now_ms);
    const struct modelled *oldest = NULL;
    struct queue_cursor cursor = queue_seek(&model->queue, 0);
    EACH_PRESENT(m, model) {
        assert_ptr_equal(queue_walk(&model->queue, &cursor), m->real);
        ++*(visible(model, m) ? &expected.available : m->received ? &expected.in_flight : &expected.delayed);
        if (!oldest || m->enqueued_ms < oldest->enqueued_ms) oldest = m;
        assert_ptr_equal(queue_find(&model->queue, m->real->sequence), m->real);
    }
    assert_null(queue_walk(&model->queue, &cursor));
    assert_memory_equal(&actual, &expected, sizeof actual);
    assert_ptr_equal(queue_oldest(&model->queue), oldest ? oldest->real : NULL);
}

static void check_next(struct model *model, const struct message *next) {
    if (next) assert_ptr_equal(offer_of(model, message_group(next)), &model->messages[next->sequence]);
    for (uint64_t group = 0; group < GROUPS; group++) {
        if (!offer_of(model, group)) continue;
        assert_non_null(next);
        if (!model->queue.fifo)
            assert_true(in_flight_of(model, message_group(next)) <= in_flight_of(model, group));
    }
}

static void add(struct model *model, uint64_t sequence) {
    struct modelled *m = &model->messages[sequence];
    struct history history = {0};
    *m = (struct modelled){.group = rng_below(&model->rng, GROUPS), .enqueued_ms = 1000 + (int64_t)sequence};
    if (rng_one_in(&model->rng, 5))
        history.visible_at_ms = m->hidden_until_ms = model->now_ms + 1 + (int64_t)rng_below(&model->rng, 50);
    if (!model->queue.fifo && rng_one_in(&model->rng, 10)) {
        history.source = "elsewhere";
        m->enqueued_ms -= (int64_t)rng_below(&model->rng, 500);
    } else if (!model->queue.fifo && history.visible_at_ms && rng_one_in(&model->rng, 2)) {
        history.scheduled = true;
        m->enqueued_ms = history.visible_at_ms;
    }
    m->real = queue_add(&model->queue, &(struct message){sequence, .enqueued_ms = m->enqueued_ms}, m->group,
                        &history);
}

static void receive(struct model *model) {
    queue_advance(&model->queue, model->now_ms, SIZE_MAX);
    struct message *next = queue_next(&model->queue, NULL);
    check_next(model, next);
    if (!next) return;
    struct modelled *m = &model->messages[next->sequence];
    struct history history = message_history(next);
    history.receive_count++;
    history.received_ms = model->now_ms;
    history.visible_at_ms = m->hidden_until_ms = model->now_ms + 1 + (int64_t)rng_below(&model->rng, 50);
    m->received = true;
    queue_update(&model->queue, next, &history);
}

static void follow_model(uint64_t seed, bool fifo) {
    struct queue_memory memory = queue_memory_empty();
    struct model model = {{&memory, fifo}, {seed}, 2000};
    for (int step = 0; step < 3000; step++) {
        uint64_t sequence = rng_below(&model.rng, 1 + seed * 20 % MESSAGES);
        struct modelled *m = &model.messages[sequence];
        switch (rng_below(&model.rng, 4)) {
        case 0: model.now_ms += (int64_t)rng_below(&model.rng, 6); break;
        case 1: receive(&model); break;
        default:
            if (!m->real) {
                add(&model, sequence);
            } else {
                queue_remove(&model.queue, m->real);
                m->real = NULL;
            }
        }
        check_counts(&model);
    }
    queue_free(&model.queue);
    queue_memory_free(&memory);
}

TEST(a_standard_queue_follows_its_model) {
    for (uint64_t seed = 1; seed < 20; seed++) follow_model(seed, false);
}

TEST(a_fifo_queue_follows_its_model) {
    for (uint64_t seed = 1; seed < 20; seed++) follow_model(seed, true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_standard_queue_follows_its_model),
        cmocka_unit_test(a_fifo_queue_follows_its_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
