#include "broker/search.h"

#include "broker/payloads.h"

enum {
    STEP_BYTES = MIB, /* of content; a step reads at most one message more */
    GROUP_MAX = 128,  /* records in one append, and so in one hold of the lock */
};

struct step {
    struct broker *broker;
    struct live_queue *queue;
    struct search *search;
    uint64_t group;
    int64_t now_to_wall_ms;
    struct taken *taken;
    size_t max, bytes;
};

static enum message_state state_of(const struct broker *b, const struct message *m) {
    struct history history = message_history(m);
    if (history.visible_at_ms <= b->now_ms) return MESSAGE_AVAILABLE;
    return history.received_ms ? MESSAGE_IN_FLIGHT : MESSAGE_DELAYED;
}

static bool matches(const struct step *step, const struct message *m) {
    const struct search *search = step->search;
    uint64_t identity = message_identity(m);
    return (!search->state || state_of(step->broker, m) == search->state) &&
           (!step->group || message_group(m) == step->group) &&
           (!search->identities || bsearch(&identity, search->identities, search->identity_count,
                                           sizeof identity, compare_uint64)) &&
           (!search->blockers || (state_of(step->broker, m) == MESSAGE_IN_FLIGHT && message_blocks(m))) &&
           !has_expired(step->broker, step->queue, m);
}

static void note(struct step *step, const struct message *m) {
    struct search *search = step->search;
    struct history history = message_history(m);
    enum message_state state = state_of(step->broker, m);
    int64_t to_wall_ms = step->now_to_wall_ms;
    if (search->wants_content) {
        step->taken[search->count] = hold_message(step->broker, m);
        step->bytes += m->payload_len;
    }
    search->sightings[search->count++] = (struct sighting){
        .delivery = describe_delivery(m),
        .state = state,
        .visible_wall_ms = state == MESSAGE_AVAILABLE ? 0 : history.visible_at_ms + to_wall_ms,
        .received_wall_ms = history.received_ms ? history.received_ms + to_wall_ms : 0,
        .expires_wall_ms = (int64_t)m->enqueued_ms + step->queue->settings->retention_s * 1000L + to_wall_ms,
        .waiting = search->blockers ? message_blocks(m) : 0,
        .scanned_before = search->scanned,
        .place = search->next,
    };
}

/* False if the step is full, and the next must begin with this message. */
static bool examine(struct step *step, const struct message *m) {
    struct search *search = step->search;
    search->next =
        (struct search_place){search->blockers ? message_history(m).visible_at_ms : 0, m->sequence};
    if (search->scanned == SLICE || search->count == step->max || step->bytes >= STEP_BYTES) return false;
    if (matches(step, m)) note(step, m);
    search->scanned++;
    return true;
}

/* These three are true once they reach the end. */

static bool walk_in_flight(struct step *step, const struct queue *q) {
    struct search_place from = step->search->next;
    struct ordered_cursor cursor = queue_seek_in_flight(q, (int64_t)from.visible_at_ms, from.sequence);
    for (const struct message *m; (m = ordered_next(&q->in_flight, &cursor));)
        if (!examine(step, m)) return false;
    return true;
}

static bool walk_identities(struct step *step, const struct queue *q) {
    const struct search *search = step->search;
    for (size_t i = 0; i < search->identity_count; i++) {
        uint64_t sequence = search->identities[i];
        const struct message *m = sequence >= search->next.sequence ? queue_find(q, sequence) : NULL;
        if (m && !examine(step, m)) return false;
    }
    return true;
}

static bool walk_all(struct step *step, const struct queue *q) {
    struct queue_cursor cursor = queue_seek(q, step->search->next.sequence);
    for (const struct message *m; (m = queue_walk(q, &cursor)) && m->sequence < step->search->end_sequence;)
        if (!examine(step, m)) return false;
    return true;
}

static bool walk(struct step *step) {
    const struct queue *q = &step->queue->store->messages;
    if (step->search->blockers) return walk_in_flight(step, q);
    /* A dead letter keeps its id under a new sequence, so only a walk can find it. */
    return step->search->identities && !queue_has_dead_letters(q) ? walk_identities(step, q)
                                                                  : walk_all(step, q);
}

static void read_contents(const struct step *step, struct arena *a) {
    const struct search *search = step->search;
    plan_reads(step->broker, a, step->taken, search->count);
    read_payloads(step->broker, step->taken, search->count, true);
    for (size_t i = 0; i < search->count; i++) {
        search->sightings[i].delivery.content = open_taken(step->broker, &step->taken[i]);
        journal_release(step->broker->journal, &step->taken[i].hold);
    }
}

enum broker_status broker_search(struct broker *b, struct arena *a, struct search *search, size_t max) {
    struct step step = {b, .search = search, .max = MIN(max, SLICE)};
    if (search->group.len) step.group = keyed_hash(b->hash_key, search->group);
    if (search->wants_content) step.taken = arena_alloc(a, step.max * sizeof(struct taken));
    search->sightings = arena_alloc(a, step.max * sizeof(struct sighting));
    search->count = search->scanned = 0;

    broker_lock(b);
    step.queue = live_queue_of(b, search->queue);
    if (step.queue) {
        catch_up(b, step.queue);
        step.now_to_wall_ms = broker_wall_ms(b) - b->now_ms;
        if (!search->end_sequence) search->end_sequence = b->next_sequence;
        search->finished = walk(&step);
    }
    broker_unlock(b);
    if (search->wants_content) read_contents(&step, a);
    return step.queue ? BROKER_OK : BROKER_NO_QUEUE;
}

/* Under the lock. A NULL destination deletes. */
static enum broker_status take_out_group(struct broker *b, const struct search *search,
                                         const struct sighting *sightings, size_t count,
                                         const struct document *destination, int64_t *done) {
    struct live_queue *q = live_queue_of(b, search->queue);
    struct live_queue *to = destination ? destination_of(b, destination) : NULL;
    if (!q || (destination && !to)) return BROKER_NO_QUEUE;
    if (!begin_records(b, count * RECORD_BYTES_MAX, to ? JOURNAL_GROW : JOURNAL_DRAIN))
        return BROKER_DISK_FULL;
    for (size_t i = 0; i < count; i++) {
        const struct message *m = queue_find(&q->store->messages, sightings[i].delivery.sequence);
        if (!m || (search->state && state_of(b, m) != search->state)) continue;
        if (to && (state_of(b, m) == MESSAGE_IN_FLIGHT || message_is_locked(m))) continue;
        struct record record = {RECORD_REMOVE, .store = q->store->id, .sequence = m->sequence};
        if (to) {
            record = describe_move(b, m, to);
            record.redriven_wall_ms = broker_wall_ms(b);
        }
        add_record(b, &record, NO_SLICE);
        q->traffic.deleted += !to;
        ++*done;
    }
    touch_queue(b, q);
    if (to) touch_queue(b, to);
    return BROKER_OK;
}

static enum broker_status take_out(struct broker *b, const struct search *search,
                                   const struct sighting *sightings, size_t count,
                                   const struct document *destination, int64_t *done) {
    enum broker_status status = BROKER_OK;
    for (size_t i = 0; i < count && status == BROKER_OK; i += GROUP_MAX) {
        broker_lock(b);
        status = take_out_group(b, search, sightings + i, MIN(count - i, GROUP_MAX), destination, done);
        broker_unlock(b);
    }
    return status;
}

enum broker_status broker_discard(struct broker *b, const struct search *search,
                                  const struct sighting *sightings, size_t count, int64_t *done) {
    return take_out(b, search, sightings, count, NULL, done);
}

enum broker_status broker_redrive(struct broker *b, const struct search *search,
                                  const struct sighting *sightings, size_t count,
                                  const struct document *destination, int64_t *done) {
    ASSERT(queue_settings(destination)->fifo == queue_settings(search->queue)->fifo);
    return take_out(b, search, sightings, count, destination, done);
}
