/* What each ReceiveRequestAttemptId of the last five minutes returned, so that a retry gets the same. */
#include "base/bytes.h"
#include "broker/internal.h"

enum { WINDOW_MS = 5 * 60 * 1000, SEQUENCE_BYTES = 8 };

static struct attempt *find(const struct broker *b, uint64_t key) {
    return TABLE_ITEM(table_find(&b->attempts, key), struct attempt, link);
}

const struct attempt *attempt_find(const struct broker *b, uint64_t key) {
    const struct attempt *attempt = find(b, key);
    return attempt && attempt->received_ms + WINDOW_MS > b->now_ms ? attempt : NULL;
}

static struct record record_of(uint64_t key, const uint64_t *sequences, size_t count, int64_t received_ms,
                               int64_t visible_at_ms, char *text) {
    for (size_t i = 0; i < count; i++) put_uint(text + i * SEQUENCE_BYTES, sequences[i], SEQUENCE_BYTES);
    return (struct record){RECORD_ATTEMPT, .key = key, .received_ms = received_ms,
                           .visible_at_ms = visible_at_ms, .text = slice_at(text, count * SEQUENCE_BYTES)};
}

static struct record describe(const struct pin *pin, struct buffer *scratch) {
    const struct attempt *a = CONTAINER_OF(pin, struct attempt, pin);
    char *text = buffer_room(scratch, a->count * SEQUENCE_BYTES);
    return record_of(a->link.hash, a->sequences, a->count, a->received_ms, a->visible_at_ms, text);
}

void attempt_record(struct broker *b, uint64_t key, const struct delivery *deliveries, size_t count,
                    int64_t received_ms, int64_t visible_at_ms) {
    uint64_t sequences[BATCH_MAX];
    char text[BATCH_MAX * SEQUENCE_BYTES];
    for (size_t i = 0; i < count; i++) sequences[i] = deliveries[i].sequence;
    struct record record = record_of(key, sequences, count, received_ms, visible_at_ms, text);
    add_record(b, &record, NO_SLICE);
}

static void forget(struct broker *b, struct attempt *attempt) {
    table_remove(&b->attempts, &attempt->link);
    list_remove(&b->attempts_by_age, &attempt->by_age);
    unpin(b, &attempt->pin);
    free(attempt);
}

bool apply_attempt(struct broker *b, const struct record *record, uint64_t position) {
    size_t count = record->text.len / SEQUENCE_BYTES;
    if (count > BATCH_MAX) return false;
    struct attempt *earlier = find(b, record->key);
    if (earlier) forget(b, earlier);

    struct attempt *attempt = allocate_zeroed(sizeof *attempt + count * sizeof(uint64_t));
    attempt->pin.describe = describe;
    attempt->received_ms = (int64_t)record->received_ms;
    attempt->visible_at_ms = (int64_t)record->visible_at_ms;
    attempt->count = count;
    for (size_t i = 0; i < count; i++)
        attempt->sequences[i] = load_uint(record->text.ptr + i * SEQUENCE_BYTES, SEQUENCE_BYTES);
    table_add(&b->attempts, &attempt->link, record->key);
    list_push(&b->attempts_by_age, &attempt->by_age);
    pin_at(b, &attempt->pin, position, record->text.len);
    tick_by(b, attempt->received_ms + WINDOW_MS);
    return true;
}

int64_t attempts_expire(struct broker *b, int64_t now_ms) {
    size_t freed = 0;
    LIST_EACH(link, &b->attempts_by_age) {
        struct attempt *oldest = CONTAINER_OF(link, struct attempt, by_age);
        if (oldest->received_ms + WINDOW_MS > now_ms || freed++ == SLICE)
            return oldest->received_ms + WINDOW_MS;
        forget(b, oldest);
    }
    return NEVER;
}
