#include "base/bytes.h"
#include "broker/internal.h"

enum { ID_BYTES_MAX = 128 };

/* The per-byte work on a send, done before the lock is taken. */
struct sealed_send {
    struct slice payload; /* the very same slice as the one before, if they share it */
    uint64_t stamp, group;
    struct dedup_key key;
    struct live_queue *queue;
};

static struct dedup_key hash_id(const struct broker *b, struct slice text) {
    uint8_t hash[16];
    keyed_hash_wide(b->hash_key, text, hash);
    return (struct dedup_key){load_uint(hash, 8), (uint32_t)load_uint(hash + 8, 4)};
}

static struct dedup_key hash_deduplication_id(const struct broker *b, const struct send *send) {
    if (!send->queue) return hash_id(b, send->deduplication_id);
    struct slice scope = queue_settings(send->queue)->deduplicate_per_group ? send->group : NO_SLICE;
    ASSERT(scope.len <= ID_BYTES_MAX && send->deduplication_id.len <= ID_BYTES_MAX);
    char text[1 + 2 * ID_BYTES_MAX],
        *end = put_bytes(put_bytes(put_uint(text, scope.len, 1), scope), send->deduplication_id);
    return hash_id(b, slice_at(text, (size_t)(end - text)));
}

static bool shares_content(const struct send *sends, size_t i) {
    return i > 0 && sends[i].content.ptr == sends[i - 1].content.ptr &&
           sends[i].content.len == sends[i - 1].content.len;
}

/* The most that the records can take. */
static size_t record_bytes(const struct send *sends, size_t count) {
    size_t bytes = (count + 2) * RECORD_BYTES_MAX;
    for (size_t i = 0; i < count; i++)
        if (!shares_content(sends, i)) bytes += sends[i].content.len + CIPHER_TAG_LEN;
    return bytes;
}

bool broker_send_fits(const struct broker *b, const struct send *sends, size_t count) {
    return record_bytes(sends, count) + RECORD_BYTES_MAX <= journal_append_max(b->journal);
}

static void seal_sends(struct broker *b, struct arena *scratch, const struct send *sends,
                       struct sealed_send *sealed, size_t count) {
    for (size_t i = 0; i < count; i++) {
        ASSERT(sends[i].content.len <= CONTENT_BYTES_MAX && sends[i].variant < VARIANTS);
        if (shares_content(sends, i))
            sealed[i] = (struct sealed_send){sealed[i - 1].payload, sealed[i - 1].stamp};
        else if (sends[i].queue)
            sealed[i].payload = seal_payload(b, scratch, sends[i].content, &sealed[i].stamp);
        /* Two groups whose hashes collide would only wait for each other. */
        if (sends[i].group.len) sealed[i].group = keyed_hash(b->hash_key, sends[i].group);
        if (sends[i].deduplication_id.len) sealed[i].key = hash_deduplication_id(b, &sends[i]);
    }
}

static bool find_queues(struct broker *b, const struct send *sends, struct sealed_send *sealed,
                        size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct live_queue *q = sealed[i].queue = sends[i].queue ? destination_of(b, sends[i].queue) : NULL;
        if (sends[i].queue && !q) return false;
        if (q && q->is_remote) { /* its own shard sees to the rest */
            sealed[i].group = q->settings->id;
            sealed[i].key = (struct dedup_key){0};
        }
        if (!sends[i].deduplication_id.len || (q && q->is_remote)) continue;
        /* Ids are the store's own, so a purge forgets them. The hash is never 0, which a record reads as
         * "none". */
        sealed[i].key.hash = (sealed[i].key.hash ^ scramble(q ? q->store->id : 0)) | (uint64_t)1 << 32;
        dedup_index_prefetch(&b->dedup.index, sealed[i].key.hash);
    }
    return true;
}

/* False for a duplicate. */
static bool pass_gate(struct broker *b, struct send *gate, struct dedup_key key) {
    uint64_t first = dedup_find(b, key);
    if (first) {
        gate->sequence = first;
        return false;
    }
    struct record record = {RECORD_DEDUPLICATION, .sequence = gate->sequence, .key = key.hash,
                            .key_rest = key.rest, .window_ms = dedup_now_ms(b)};
    add_record(b, &record, NO_SLICE);
    return true;
}

static int delay_of(const struct live_queue *q, const struct send *send) {
    if (q->is_remote || send->past) return 0;
    return q->settings->fifo || send->delay_s == USE_QUEUE_SETTING ? q->settings->delay_s : send->delay_s;
}

static void add_past(struct record *record, const struct past *past) {
    record->time_ms -= (uint64_t)past->age_ms;
    record->identity = past->identity;
    record->receive_count = past->receive_count;
    record->first_received_wall_ms = (uint64_t)past->first_received_wall_ms;
    record->redriven_wall_ms = (uint64_t)past->redriven_wall_ms;
    record->text = past->source;
}

static void enqueue(struct broker *b, struct send *sends, const struct sealed_send *sealed, size_t count) {
    struct journal_record payload_holder = {0};
    uint64_t held_stamp = 0;
    bool gate_shut = false;
    record_own_epoch(b);
    for (size_t i = 0; i < count; i++) {
        struct live_queue *q = sealed[i].queue;
        if (!q) gate_shut = !pass_gate(b, &sends[i], sealed[i].key);
        sends[i].duplicate = gate_shut;
        if (!q || gate_shut) continue;
        sends[i].sequence = sealed[i].key.hash ? dedup_find(b, sealed[i].key) : 0;
        if (sends[i].sequence) {
            sends[i].duplicate = true;
            q->traffic.duplicates++;
            note_activity(b, q);
            continue;
        }
        int delay_s = delay_of(q, &sends[i]);
        struct record record = {
            RECORD_MESSAGE,
            .store = q->store->id,
            .sequence = sends[i].sequence = b->next_sequence,
            .time_ms = b->now_ms,
            .stamp = sealed[i].stamp + sends[i].variant,
            .fifo = q->store->messages.fifo,
            .internal = q->settings->hidden,
            .group = sealed[i].group,
            .visible_at_ms = delay_s ? b->now_ms + delay_s * 1000L : 0,
            .key = sealed[i].key.hash,
            .key_rest = sealed[i].key.rest,
            .window_ms = sealed[i].key.hash ? dedup_now_ms(b) : 0,
        };
        /* The queue may have given up long delays since this one was checked. */
        if (delay_s && (q->settings->long_delays || delay_s * 1000L > DELAY_MS_MAX)) {
            record.scheduled = true;
            record.time_ms = record.visible_at_ms;
        }
        if (sends[i].past) add_past(&record, sends[i].past);
        if (sealed[i].stamp == held_stamp) {
            record.payload_at = payload_holder.payload_at;
            record.payload_len = payload_holder.payload_len;
            add_record(b, &record, NO_SLICE);
        } else {
            payload_holder = add_record(b, &record, sealed[i].payload);
            held_stamp = sealed[i].stamp;
        }
        if (!sends[i].past) note_sent(q, sends[i].size ? sends[i].size : (uint32_t)sends[i].content.len);
        touch_queue(b, q);
    }
}

enum broker_status send_and_record(struct broker *b, struct arena *scratch, struct send *sends, size_t count,
                                   const struct record *last) {
    struct sealed_send *sealed = ARENA_ARRAY(scratch, struct sealed_send, count);
    size_t bytes = record_bytes(sends, count);
    ASSERT(bytes + RECORD_BYTES_MAX <= journal_append_max(b->journal));
    seal_sends(b, scratch, sends, sealed, count);

    broker_lock(b);
    enum broker_status status = !find_queues(b, sends, sealed, count)    ? BROKER_NO_QUEUE
                                : !begin_records(b, bytes, JOURNAL_GROW) ? BROKER_DISK_FULL
                                                                         : BROKER_OK;
    if (status == BROKER_OK) enqueue(b, sends, sealed, count);
    if (status == BROKER_OK && last) add_record(b, last, NO_SLICE);
    broker_unlock(b);
    return status;
}

enum broker_status broker_send(struct broker *b, struct arena *scratch, struct send *sends, size_t count) {
    return send_and_record(b, scratch, sends, count, NULL);
}
