/* Taking parcels from another shard. The lane's watermark moves in the same append as they take effect. The
 * catalog's lock lets one delivery in at a time, and holds the queues' documents still. */
#include "broker/internal.h"

static struct record describe_watermark(uint64_t lane, uint64_t sequence) {
    return (struct record){RECORD_WATERMARK, .from_store = lane, .from_sequence = sequence};
}

static struct record describe(const struct pin *pin, UNUSED struct buffer *scratch) {
    const struct watermark *mark = CONTAINER_OF(pin, struct watermark, pin);
    return describe_watermark(mark->lane, mark->sequence);
}

bool apply_watermark(struct broker *b, const struct record *record, uint64_t position) {
    if (!is_lane_id(record->from_store)) return false;
    struct watermark *mark = &b->watermarks[record->from_store - 1];
    mark->pin.describe = describe;
    mark->lane = record->from_store;
    mark->sequence = record->from_sequence;
    pin_at(b, &mark->pin, position, 0);
    return true;
}

void free_watermarks(struct broker *b) {
    for (size_t i = 0; i < COUNT_OF(b->watermarks); i++) unpin(b, &b->watermarks[i].pin);
}

uint64_t watermark_of(const struct broker *b, uint32_t shard, enum lane lane) {
    return b->watermarks[lane_id(shard, lane) - 1].sequence;
}

static bool accept_changes(struct broker *b, const struct parcel *parcels, size_t count,
                           struct error *error) {
    bool accepted = true;
    for (size_t i = 0; accepted && i < count; i++) {
        struct record mark = describe_watermark(lane_id(HOME_SHARD, LANE_CATALOG), parcels[i].sequence);
        accepted = commit_shared_changes(b, parcels[i].content, &mark, error);
    }
    return accepted;
}

/* The home shard draws the ids of queues and stores from the same counter as its parcels' sequences, so
 * comparing them says which came first. */

static bool is_yet_to_come(const struct broker *b, uint64_t queue_id) {
    return b->sharding.index != HOME_SHARD && queue_id > watermark_of(b, HOME_SHARD, LANE_CATALOG);
}

static bool was_purged(const struct live_queue *q, uint32_t from_shard, const struct parcel *parcel) {
    return from_shard == HOME_SHARD && parcel->sequence < q->settings->store;
}

static bool address_sends(struct broker *b, uint32_t from_shard, const struct parcel *parcels, size_t count,
                          struct send *sends, size_t *send_count) {
    for (const struct parcel *p = parcels; p < parcels + count; p++) {
        const struct live_queue *q = destination_by_id(b, p->queue_id);
        if (!q && is_yet_to_come(b, p->queue_id)) return false;
        if (!q || was_purged(q, from_shard, p)) continue;
        bool moved = p->past.source.ptr || p->past.redriven_wall_ms;
        sends[(*send_count)++] = (struct send){q->document,
                                               p->content,
                                               p->group,
                                               moved || !q->settings->fifo ? NO_SLICE : p->deduplication_id,
                                               USE_QUEUE_SETTING,
                                               .size = p->size,
                                               .past = moved ? &p->past : NULL};
    }
    return true;
}

static bool accept_messages(struct broker *b, struct arena *scratch, uint32_t from_shard, bool marks,
                            const struct parcel *parcels, size_t count, struct error *error) {
    struct send *sends = arena_alloc(scratch, count * sizeof *sends);
    size_t send_count = 0;
    broker_lock(b);
    bool addressed = address_sends(b, from_shard, parcels, count, sends, &send_count);
    broker_unlock(b);
    if (!addressed) return refuse(error, &ERROR_UNAVAILABLE, "This shard has yet to hear of a new queue.");
    if (!broker_send_fits(b, sends, send_count)) {
        ASSERT(count > 1);
        return accept_messages(b, scratch, from_shard, marks, parcels, count / 2, error) &&
               accept_messages(b, scratch, from_shard, marks, parcels + count / 2, count - count / 2, error);
    }
    struct record mark = describe_watermark(lane_id(from_shard, LANE_MESSAGES), parcels[count - 1].sequence);
    return send_and_record(b, scratch, sends, send_count, marks ? &mark : NULL) == BROKER_OK ||
           refuse(error, &ERROR_UNAVAILABLE, DISK_FULL_MESSAGE);
}

bool inbox_accept(struct broker *b, struct arena *scratch, uint32_t from_shard, enum lane lane,
                  const struct parcel *parcels, size_t count, struct error *error) {
    ASSERT(from_shard < SHARDS_MAX && (lane == LANE_MESSAGES || from_shard == HOME_SHARD));
    catalog_lock(b);
    for (; count && parcels->sequence <= watermark_of(b, from_shard, lane); count--) parcels++;
    bool accepted = count == 0 || (lane == LANE_CATALOG ? accept_changes(b, parcels, count, error)
                                                        : accept_messages(b, scratch, from_shard, true,
                                                                          parcels, count, error));
    catalog_unlock(b);
    return accepted;
}

bool inbox_inherit(struct broker *b, struct arena *scratch, uint32_t from_shard, const struct parcel *parcels,
                   size_t count, struct error *error) {
    return accept_messages(b, scratch, from_shard, false, parcels, count, error);
}
