#include "broker/payloads.h"

#include <errno.h>

/* Payloads at most this far apart in a segment are fetched by one read. */
enum { READ_GAP_MAX = 4 * KIB };

struct taken hold_message(struct broker *b, const struct message *m) {
    return (struct taken){
        .hold = journal_hold(b->journal, m->payload_at),
        .sequence = m->sequence,
        .stamp = m->stamp,
        .group = message_group(m),
        .payload_len = m->payload_len,
        .received_ms = message_history(m).received_ms,
    };
}

struct delivery describe_delivery(const struct message *m) {
    struct history history = message_history(m);
    return (struct delivery){
        .sequence = m->sequence,
        .identity = message_identity(m),
        .receive_count = history.receive_count,
        .first_received_wall_ms = history.first_received_wall_ms,
        .redriven_wall_ms = history.redriven_wall_ms,
        .dead_letter_source = slice_of(history.source),
    };
}

static uint64_t payload_end(const struct taken *taken) { return taken->hold.position + taken->payload_len; }

static bool follows_closely(const struct broker *b, const struct taken *earlier, const struct taken *later) {
    uint64_t start = later->hold.position;
    return !later->hold.cached && start / b->segment_bytes == earlier->hold.position / b->segment_bytes &&
           start >= payload_end(earlier) && start - payload_end(earlier) <= READ_GAP_MAX;
}

void plan_reads(const struct broker *b, struct arena *a, struct taken *taken, size_t count) {
    for (struct taken *first = taken, *end = taken + count; first < end;) {
        struct taken *last = first;
        while (!first->hold.cached && last + 1 < end && follows_closely(b, last, last + 1)) last++;
        uint64_t start = first->hold.position, len = payload_end(last) - start;
        char *bytes = arena_alloc(a, len);
        if (!first->hold.cached) first->read_len = len;
        for (; first <= last; first++) first->bytes = bytes + (first->hold.position - start);
    }
}

bool read_payloads(const struct broker *b, struct taken *taken, size_t count, bool may_block) {
    for (const struct taken *end = taken + count; taken < end; taken++) {
        if (!taken->read_len) continue;
        int result = journal_read(b->journal, &taken->hold, taken->bytes, taken->read_len, may_block);
        if (result == -EAGAIN && !may_block) return false;
        taken->read_error = -result;
        taken->read_len = 0;
    }
    return true;
}

struct slice open_taken(const struct broker *b, const struct taken *taken) {
    struct slice sealed =
        slice_at(taken->hold.cached ? taken->hold.cached : taken->bytes, taken->payload_len);
    return !taken->read_error && open_payload(b, taken->stamp, sealed, taken->bytes)
               ? slice_at(taken->bytes, sealed.len - CIPHER_TAG_LEN)
               : NO_SLICE;
}

bool read_taken(const struct broker *b, struct taken *taken, struct buffer *out) {
    taken->bytes = buffer_room(out, taken->payload_len);
    taken->read_len = taken->hold.cached ? 0 : taken->payload_len;
    read_payloads(b, taken, 1, true);
    struct slice content = open_taken(b, taken);
    journal_release(b->journal, &taken->hold);
    out->len += content.len;
    return content.ptr != NULL;
}
