/* A live request writes a record and applies it; replay reads one and applies it, through the same function.
 */
#include "broker/internal.h"

static void apply_clock(struct broker *b, const struct record *record) {
    b->recorded_clock = *record;
    b->dedup.lead_ms = (int64_t)(record->window_ms - record->time_ms);
    b->now_ms = MAX(b->now_ms, (int64_t)record->time_ms);
}

/* False only for a record that this version cannot have written. */
static bool apply(struct broker *b, const struct record *record, const struct journal_record *stored) {
    note_growth(b, record, stored->payload_len);
    use_sequences_to(b, record->sequence);
    switch (record->kind) {
    case RECORD_CLOCK: apply_clock(b, record); return true;
    case RECORD_MESSAGE: apply_message(b, record, stored); return true;
    case RECORD_VISIBILITY: apply_visibility(b, record); return true;
    case RECORD_REMOVE: apply_remove(b, record); return true;
    case RECORD_MOVE: apply_move(b, record); return true;
    case RECORD_DELAY: apply_delay(b, record); return true;
    case RECORD_DOCUMENT: return replay_document(b, record, stored->position);
    case RECORD_EPOCH: return apply_epoch(b, record, stored->position);
    case RECORD_ATTEMPT: return apply_attempt(b, record, stored->position);
    case RECORD_DEDUPLICATION: return apply_deduplication(b, record, stored->position);
    case RECORD_WATERMARK: return apply_watermark(b, record, stored->position);
    default: return false;
    }
}

struct journal_record write_record(struct broker *b, const struct record *record, struct slice payload) {
    char *meta = buffer_room(&b->encoded, RECORD_FIELDS_BYTES_MAX + record->text.len);
    return journal_append(b->journal, slice_at(meta, record_encode(record, meta)), payload);
}

struct journal_record add_record(struct broker *b, const struct record *record, struct slice payload) {
    struct journal_record stored = write_record(b, record, payload);
    bool applied = apply(b, record, &stored);
    ASSERT(applied);
    return stored;
}

static uint32_t last_shard(const struct broker *b) { return MAX(b->sharding.count, 1) - 1; }

static bool begin(struct broker *b, size_t bytes, enum journal_need need, bool with_clock) {
    if (!take_room(b, bytes + RECORD_BYTES_MAX, need)) return false;
    if (!with_clock) return true;
    struct record clock = {
        RECORD_CLOCK,
        .time_ms = b->now_ms,
        .sequence = b->next_sequence - 1,
        .steady_ms = b->now_ms - b->steady_to_now_ms,
        .boot_id = b->clock->boot_id,
        .wall_ms = broker_wall_ms(b),
        .window_ms = dedup_now_ms(b),
        .shard = b->sharding.index,
        .last_shard = last_shard(b),
    };
    add_record(b, &clock, NO_SLICE);
    return true;
}

bool begin_records(struct broker *b, size_t bytes, enum journal_need need) {
    return begin(b, bytes, need, (int64_t)b->recorded_clock.time_ms != b->now_ms);
}

bool begin_records_with_clock(struct broker *b, size_t bytes, enum journal_need need) {
    return begin(b, bytes, need, true);
}

bool add_lone_record(struct broker *b, const struct record *record) {
    if (!begin_records(b, RECORD_BYTES_MAX, JOURNAL_DRAIN)) return false;
    add_record(b, record, NO_SLICE);
    return true;
}

/* Opened as another shard, a journal would take its own queues for others' and drop their messages. */
static bool check_shard(const struct broker *b, const struct record *clock, struct error *error) {
    return (clock->shard == b->sharding.index && clock->last_shard == last_shard(b)) ||
           refuse(error, &ERROR_INTERNAL,
                  "this is the journal of shard %lu of %lu, but lies where that of shard %u of %u should. A "
                  "journal beside it is missing, or is from elsewhere",
                  clock->shard, clock->last_shard + 1, b->sharding.index, last_shard(b) + 1);
}

bool replay_record(void *broker, const struct journal_record *stored, struct error *error) {
    struct broker *b = broker;
    struct record record;
    bool decoded = record_decode(stored->meta, &record);
    if (decoded && record.kind == RECORD_CLOCK && !check_shard(b, &record, error)) return false;
    if (!decoded || !apply(b, &record, stored))
        return refuse(error, &ERROR_INTERNAL, "%s",
                      decoded && record.kind == RECORD_DOCUMENT
                          ? "a catalog document does not decrypt: the journal belongs to another data key"
                          : "a record is of a form that this version does not know");
    if (record.stamp) {
        b->next_stamp = MAX(b->next_stamp, record.stamp + 1);
        if (record.kind == RECORD_MESSAGE) b->lowest_stamp = MIN(b->lowest_stamp, record.stamp);
    }
    /* Keeps replay's memory to what the server held when it wrote these records. */
    if (record.kind == RECORD_CLOCK) {
        free_dropped_messages(b, SIZE_MAX);
        dedup_expire(b);
        attempts_expire(b, b->now_ms);
    }
    return true;
}
