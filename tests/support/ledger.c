#include "support/ledger.h"

#include <stdio.h>

#include "base/bytes.h"
#include "support/test.h"

#define REDRIVE_TO(name) "RedrivePolicy={\"deadLetterTargetArn\":\"" name "\",\"maxReceiveCount\":2}"

const struct ledger_queue LEDGER_QUEUE[LEDGER_QUEUES] = {
    {"brief", "MessageRetentionPeriod=120 LongDelaysEnabled=true", 0, .expires = true},
    {"fair", "", 1, .has_groups = true},
    {"plain.fifo", "", 2, .fifo = true, .has_groups = true},
    {"source", REDRIVE_TO("dead"), 3, .redrives = true},
    {"source.fifo", REDRIVE_TO("dead.fifo"), 4, .fifo = true, .has_groups = true, .redrives = true},
    {"dead", "", 3},
    {"dead.fifo", "", 4, .fifo = true},
};

#define EACH_MESSAGE(m, l) for (struct tracked *m = (l)->messages; m < (l)->messages + (l)->count; m++)

void ledger_break(struct ledger *l, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!l->broken[0]) vsnprintf(l->broken, sizeof l->broken, format, arguments);
    va_end(arguments);
}

struct slice ledger_body(struct arena *a, size_t body) {
    struct rng rng = {body};
    size_t len = 8 + rng_below(&rng, rng_one_in(&rng, 8) ? 5000 : 300);
    char *bytes = arena_alloc(a, len);
    memset(put_uint(bytes, body, 8), (int)(rng_next(&rng) & 0xff), len - 8);
    return slice_at(bytes, len);
}

static void set_bound(const struct ledger *l, struct bound *bound, int64_t value) {
    if (bound->call <= l->acknowledged) bound->floor = bound->value;
    *bound = (struct bound){value, MIN(bound->floor, value), l->calls};
}

static void set_removed(const struct ledger *l, struct tracked *m, enum certainty certainty) {
    if (certainty > m->removed.holds) m->removed = (struct fact){certainty, l->calls};
}

static bool may_have_moved(const struct tracked *m) {
    return LEDGER_QUEUE[m->family].redrives && m->receives >= LEDGER_MAX_RECEIVES;
}

static bool must_exist(const struct ledger *l, const struct tracked *m) {
    bool may_have_expired =
        LEDGER_QUEUE[m->family].expires && *l->now_ms - m->due_ms >= LEDGER_SHORT_RETENTION_S * 1000L;
    return m->stored.holds == YES && m->removed.holds == NO && !may_have_expired;
}

/* A send is all or none, so one of its messages vouches for the rest. */
static void survived(struct ledger *l, const struct tracked *witness) {
    for (struct tracked *m = &l->messages[witness->first_of_send];
         m < l->messages + l->count && m->first_of_send == witness->first_of_send; m++)
        if (m->stored.holds == MAYBE) m->stored = (struct fact){YES};
}

static bool is_duplicate(struct ledger *l, const struct tracked *sent) {
    const struct tracked *in_window = NULL;
    EACH_MESSAGE(m, l) {
        if (m->family != sent->family || m->stored.holds == NO) continue;
        bool same_id = m->deduplication_id && m->deduplication_id == sent->deduplication_id;
        if (same_id && m->sequence == sent->sequence) {
            survived(l, m);
            return true;
        }
        if (m->stored.holds != YES) continue;
        if (same_id && *l->now_ms - m->sent_ms < 300 * 1000L && m->purges_before == sent->purges_before)
            in_window = m;
    }
    if (in_window)
        ledger_break(l, "body %zu was stored though it repeats the id of body %zu", sent->body,
                     in_window->body);
    EACH_MESSAGE(m, l) {
        if (m->stored.holds == YES && m->sequence >= sent->sequence)
            ledger_break(l, "the sequence of body %zu went back", sent->body);
    }
    return false;
}

void ledger_sent(struct ledger *l, int delay_s) {
    struct tracked *m = &l->messages[l->count];
    m->sent_ms = *l->now_ms;
    m->purges_before = l->queues[m->family].purges;
    m->stored = is_duplicate(l, m) ? (struct fact){NO} : (struct fact){YES, l->calls};
    m->hidden_until_ms.value = m->due_ms = *l->now_ms + delay_s * 1000L;
    l->count++;
}

static struct tracked *identify(struct ledger *l, int family, struct slice content) {
    size_t body = content.len >= 8 ? load_uint(content.ptr, 8) : l->count;
    struct arena a = {0};
    bool intact = slice_equal(content, ledger_body(&a, body));
    arena_free(&a);
    for (size_t i = body; intact && i < l->count && l->messages[i].body == body; i++)
        if (l->messages[i].family == family) return &l->messages[i];
    ledger_break(l, "%s delivered a body that nobody sent it", LEDGER_QUEUE[family].name);
    return NULL;
}

static void check_order(struct ledger *l, const struct tracked *m) {
    for (const struct tracked *earlier = l->messages; earlier < m && !may_have_moved(m); earlier++) {
        if (earlier->family != m->family || earlier->group != m->group || may_have_moved(earlier)) continue;
        if (must_exist(l, earlier) && earlier->delivered_by != l->calls)
            ledger_break(l, "body %zu overtook body %zu of its group", m->body, earlier->body);
    }
}

void ledger_received(struct ledger *l, int queue, const struct receive *receive, uint64_t attempt,
                     struct tracked **found) {
    const struct ledger_queue *q = &LEDGER_QUEUE[queue];
    for (size_t i = 0; i < receive->count; i++) {
        struct tracked *m = found[i] = identify(l, q->family, receive->deliveries[i].content);
        if (!m) return;
        bool retried = attempt && attempt == m->attempt;
        if (m->stored.holds == NO) ledger_break(l, "body %zu was a duplicate, yet delivered", m->body);
        if (m->removed.holds == YES) ledger_break(l, "body %zu came back after it was removed", m->body);
        if (m->delivered_by == l->calls) ledger_break(l, "body %zu came twice in one receive", m->body);
        if (*l->now_ms < m->hidden_until_ms.value && !retried)
            ledger_break(l, "body %zu was delivered while hidden", m->body);
        if (queue != q->family && !may_have_moved(m))
            ledger_break(l, "body %zu was dead-lettered early", m->body);
        survived(l, m);
        if (q->fifo && queue == q->family) check_order(l, m);

        m->removed = (struct fact){NO};
        m->receives++;
        m->delivered_by = l->calls;
        if (attempt) m->attempt = attempt;
        ledger_hidden(l, m, receive->visibility_s);
    }
}

/* A handle is good only in its own queue, and a message that was visible may have moved on. */
void ledger_deleted(struct ledger *l, struct tracked *m, uint64_t delivered_by) {
    bool still_held = m->delivered_by == delivered_by && *l->now_ms < m->hidden_until_ms.value;
    set_removed(l, m, still_held || !may_have_moved(m) ? YES : MAYBE);
}

void ledger_hidden(struct ledger *l, struct tracked *m, int seconds) {
    set_bound(l, &m->hidden_until_ms, *l->now_ms + seconds * 1000L);
}

void ledger_purged(struct ledger *l, int queue) {
    l->queues[queue].purges++;
    EACH_MESSAGE(m, l) {
        if (m->family == LEDGER_QUEUE[queue].family)
            set_removed(l, m, may_have_moved(m) ? MAYBE : queue == m->family ? YES : NO);
    }
}

void ledger_queue_changed(struct ledger *l, int queue, bool deleted) {
    set_bound(l, &l->queues[queue].version, l->queues[queue].version.value + 1);
    if (!deleted) return;
    l->queues[queue].deleted_version = l->queues[queue].version.value;
    ledger_purged(l, queue);
}

void ledger_unseen_receive(struct ledger *l) {
    EACH_MESSAGE(m, l) {
        m->receives += LEDGER_MAX_RECEIVES;
        /* If it repeated an attempt, it may have shortened the timeout. */
        if (m->attempt) m->hidden_until_ms = (struct bound){0};
    }
}

static void cast_doubt(const struct ledger *l, struct fact *fact) {
    if (fact->holds == YES && fact->call > l->acknowledged) fact->holds = MAYBE;
}

void ledger_crashed(struct ledger *l) {
    EACH_MESSAGE(m, l) {
        cast_doubt(l, &m->stored);
        cast_doubt(l, &m->removed);
        if (m->hidden_until_ms.call > l->acknowledged)
            m->hidden_until_ms = (struct bound){m->hidden_until_ms.floor};
    }
    for (int i = 0; i < LEDGER_QUEUES; i++) {
        struct bound *version = &l->queues[i].version;
        if (version->call <= l->acknowledged) version->floor = version->value;
    }
}

void ledger_check_queue(struct ledger *l, int queue, int64_t version) {
    struct bound *expected = &l->queues[queue].version;
    int64_t *deleted = &l->queues[queue].deleted_version;
    if (version < 0 ? *deleted < expected->floor : version < expected->floor || version > expected->value)
        ledger_break(l, "%s lost an acknowledged change to its settings", LEDGER_QUEUE[queue].name);
    *expected = (struct bound){version < 0 ? expected->value : version};
    *deleted = version < 0 ? expected->value : -1;
}

void ledger_check_count(struct ledger *l, int family, uint64_t count) {
    uint64_t least = 0, most = 0;
    EACH_MESSAGE(m, l) {
        least += m->family == family && must_exist(l, m);
        most += m->family == family && m->stored.holds != NO && m->removed.holds != YES;
    }
    if (count < least || count > most)
        ledger_break(l, "%s holds %lu messages, not from %lu to %lu", LEDGER_QUEUE[family].name, count, least,
                     most);
}
