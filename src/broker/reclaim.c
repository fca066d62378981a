/* Space is reclaimed from the journal's oldest end: what is still live there is carried forward, then it is
 * trimmed. */
#include <errno.h>

#include "base/log.h"
#include "broker/internal.h"

enum {
    MESSAGE_RECORD_BYTES = 56, /* a usual one, for weighing what is live */
    PIN_RECORD_BYTES = 32,
    CARRY_SLICES_PER_SEGMENT = 16,
    UNREADABLE_RETRY_MS = 60 * 1000,
    CACHE_KEPT_MS = 500,
    REST_PER_REMOVAL = 5, /* times as long as it took */
    REST_MS_MAX = 250,
};

static int by_position(const void *key, const void *item) {
    const struct pin *a = key, *b = item;
    return a->position != b->position ? COMPARE(a->position, b->position) : COMPARE(a->serial, b->serial);
}

static int by_payload(const void *key, const void *item) {
    return COMPARE(((const struct message *)key)->payload_at, ((const struct message *)item)->payload_at);
}

static int by_payload_and_sequence(const void *key, const void *item) {
    const struct message *x = key, *y = item;
    return x->payload_at != y->payload_at ? by_payload(x, y) : COMPARE(x->sequence, y->sequence);
}

/* Live bytes have fallen; once a segment's worth has gone there may be something to trim. */
static void note_freed(struct broker *b, size_t bytes) {
    b->live_bytes -= bytes;
    b->reclaim.freed_bytes += bytes;
    if (b->reclaim.freed_bytes < b->reclaim.wake_at_freed_bytes) return;
    b->reclaim.wake_at_freed_bytes = UINT64_MAX;
    broker_wake(b, BROKER_MAINTAIN);
}

void unpin(struct broker *b, struct pin *pin) {
    if (!pin->position) return;
    ordered_remove(&b->pins, pin, by_position);
    note_freed(b, pin->bytes);
    pin->position = 0;
}

void pin_at(struct broker *b, struct pin *pin, uint64_t position, size_t text_bytes) {
    unpin(b, pin);
    pin->position = position;
    pin->serial = ++b->pin_serial;
    pin->bytes = (uint32_t)(PIN_RECORD_BYTES + text_bytes);
    ordered_add(&b->pins, pin, by_position);
    b->live_bytes += pin->bytes;
}

/* For a message that is not in the set. A payload that several messages share counts once. */
static size_t bytes_of(const struct broker *b, const struct message *m) {
    return MESSAGE_RECORD_BYTES +
           (ordered_find(&b->messages_by_payload, m, by_payload) ? 0 : (size_t)m->payload_len);
}

void track_payload(struct broker *b, struct message *m) {
    b->live_bytes += bytes_of(b, m);
    ordered_add(&b->messages_by_payload, m, by_payload_and_sequence);
}

void untrack_payload(struct broker *b, struct message *m) {
    ordered_remove(&b->messages_by_payload, m, by_payload_and_sequence);
    note_freed(b, bytes_of(b, m));
}

static uint64_t oldest_needed(const struct broker *b, const struct journal_usage *usage) {
    const struct pin *pin = ordered_first(&b->pins);
    const struct message *m = ordered_first(&b->messages_by_payload);
    uint64_t oldest = MIN(pin ? pin->position : UINT64_MAX, m ? m->payload_at : UINT64_MAX);
    return MIN(oldest - oldest % usage->segment_bytes, usage->open_segment);
}

static bool should_carry(struct broker *b, const struct journal_usage *usage) {
    int64_t live = (int64_t)b->live_bytes, garbage = (int64_t)(journal_end(b->journal) - usage->start) - live;
    /* Two segments of slack leave the newest alone: most of what lives there is about to be deleted. */
    return is_rotating(b, usage, garbage) || garbage > live + 2 * (int64_t)usage->segment_bytes;
}

/* These return the pause before the next step. */

static int64_t carry_pins(struct broker *b, uint64_t before, size_t budget) {
    struct buffer scratch = {0};
    bool had_room = true;
    struct pin *pin;
    for (size_t bytes = 0; bytes < budget && (pin = ordered_first(&b->pins)) && pin->position < before;
         bytes += pin->bytes) {
        struct record copy = pin->describe(pin, &scratch);
        had_room = begin_records(b, RECORD_BYTES_MAX + copy.text.len, JOURNAL_CARRY);
        if (!had_room) break;
        pin_at(b, pin, write_record(b, &copy, NO_SLICE).position, pin->bytes - PIN_RECORD_BYTES);
    }
    buffer_free(&scratch);
    return had_room ? 0 : RETRY_MS;
}

/* Copies, with their state as it is now, the messages whose payloads lie in what was read from `start` on. */
static int64_t write_copies(struct broker *b, uint64_t start, struct slice bytes) {
    struct message *m;
    for (size_t carried = 0; carried < SLICE && (m = ordered_first(&b->messages_by_payload)) &&
                             m->payload_at < start + bytes.len;) {
        uint64_t old_at = m->payload_at;
        struct slice payload = slice_at(bytes.ptr + (old_at - start), m->payload_len);
        /* Messages that share a payload go on sharing it, so they go together. */
        struct ordered_cursor after =
            ordered_seek(&b->messages_by_payload, &(struct message){.payload_at = old_at + 1}, by_payload);
        size_t sharers = ordered_rank(&b->messages_by_payload, after);
        if (!begin_records(b, payload.len + sharers * RECORD_BYTES_MAX, JOURNAL_CARRY)) return RETRY_MS;

        struct record copy = describe_message(m);
        struct journal_record holder = add_record(b, &copy, payload);
        for (size_t i = 1; i < sharers; i++) {
            copy = describe_message(ordered_first(&b->messages_by_payload));
            copy.payload_at = holder.payload_at;
            copy.payload_len = holder.payload_len;
            add_record(b, &copy, NO_SLICE);
        }
        carried += sharers;
    }
    return 0;
}

/* Releases the lock while it reads. */
static int64_t carry_messages(struct broker *b, uint64_t before, size_t budget) {
    struct ordered_cursor cursor = {0};
    const struct message *m = ordered_first(&b->messages_by_payload);
    uint64_t start = m->payload_at, end = start;
    before = MIN(before, start + budget);
    for (size_t i = 0;
         i < SLICE && (m = ordered_next(&b->messages_by_payload, &cursor)) && m->payload_at < before; i++)
        end = m->payload_at + m->payload_len;
    struct journal_hold hold = journal_hold(b->journal, start);
    broker_unlock(b);

    char *bytes = allocate(end - start);
    int result = journal_read(b->journal, &hold, bytes, end - start, true);
    journal_release(b->journal, &hold);
    if (result < 0) {
        char place[1024];
        journal_describe(b->journal, start, place, sizeof place);
        log_error("cannot reclaim space: %s: %s", place, strerrordesc_np(-result));
    }

    broker_lock(b);
    int64_t pause_ms = result < 0 ? UNREADABLE_RETRY_MS : 0;
    /* Some of what was read may have been purged meanwhile. The next step frees that, and reads again. */
    if (result == 0 && !b->dropped_stores.first)
        pause_ms = write_copies(b, start, slice_at(bytes, end - start));
    free(bytes);
    return pause_ms;
}

static int64_t reclaim_step(struct broker *b) {
    struct journal_usage usage = weigh_space(b);
    if (free_dropped_messages(b, SLICE)) return 0;
    b->reclaim.wake_at_freed_bytes = b->reclaim.freed_bytes + usage.segment_bytes / 2;

    uint64_t oldest = oldest_needed(b, &usage);
    if (oldest > usage.start) {
        /* The clock's record makes the counters outlive what is trimmed. */
        journal_trim(b->journal, oldest);
        return begin_records_with_clock(b, 0, JOURNAL_CARRY) ? 0 : RETRY_MS;
    }
    if (!should_carry(b, &usage)) return usage.short_of_space ? RETRY_MS : BROKER_IDLE;

    uint64_t before = oldest + usage.segment_bytes;
    size_t budget = usage.segment_bytes / CARRY_SLICES_PER_SEGMENT;
    const struct pin *pin = ordered_first(&b->pins);
    return pin && pin->position < before ? carry_pins(b, before, budget) : carry_messages(b, before, budget);
}

/* A full segment is worth its memory only while traffic is heavy enough to fill the next one soon. */
static int64_t shed_cache_when_calm(struct broker *b, uint64_t open_segment) {
    int64_t now_ms = broker_now_ms(b);
    if (b->reclaim.open_segment && b->reclaim.open_segment != open_segment)
        b->reclaim.shed_at_ms = now_ms + CACHE_KEPT_MS;
    b->reclaim.open_segment = open_segment;
    if (b->reclaim.shed_at_ms > now_ms) return b->reclaim.shed_at_ms - now_ms;
    if (b->reclaim.shed_at_ms) journal_shed_cache(b->journal);
    b->reclaim.shed_at_ms = 0;
    return BROKER_IDLE;
}

static int64_t sooner(int64_t a_ms, int64_t b_ms) {
    return a_ms == BROKER_IDLE || b_ms == BROKER_IDLE ? MAX(a_ms, b_ms) : MIN(a_ms, b_ms);
}

/* Syncs queue behind the device's discard of a removed segment, so removals get only a share of its time. */
static int64_t tend_journal(struct broker *b) {
    int64_t began_ms = broker_now_ms(b);
    if (began_ms < b->reclaim.rest_until_ms) return b->reclaim.rest_until_ms - began_ms;
    uint64_t removals = journal_surplus_removals(b->journal);
    if (!journal_maintain(b->journal)) return BROKER_IDLE;
    if (journal_surplus_removals(b->journal) == removals) return 0;
    int64_t ended_ms = broker_now_ms(b), rest_ms = MIN((ended_ms - began_ms) * REST_PER_REMOVAL, REST_MS_MAX);
    b->reclaim.rest_until_ms = ended_ms + rest_ms;
    return rest_ms;
}

int64_t maintain(struct broker *b) {
    int64_t journal_pause_ms = tend_journal(b);
    broker_lock(b);
    uint64_t start = journal_usage(b->journal).start;
    int64_t pause_ms = reclaim_step(b);
    pause_ms = sooner(pause_ms, release_room_waits(b));
    struct journal_usage usage = journal_usage(b->journal);
    bool trimmed = usage.start != start;
    bool far_ahead = journal_end(b->journal) - journal_durable(b->journal) > b->segment_bytes / 2;
    broker_unlock(b);
    /* A trim frees nothing until it is synced. Copies wait for one, since every sync ends in padding. */
    if ((trimmed || far_ahead) && !sync_now(b)) return BROKER_IDLE;
    return sooner(sooner(pause_ms, journal_pause_ms), shed_cache_when_calm(b, usage.open_segment));
}
