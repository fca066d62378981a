/* An outbox is a store that no queue owns, with an id that no sequence reaches. A message in it has the id of
 * its queue in place of a group. */
#include <zlib.h>

#include "broker/payloads.h"

enum { CONSIGNMENT_PARCELS_MAX = 1000, CONSIGNMENT_BYTES = MIB };

uint32_t shard_of_queue(struct slice name, uint32_t shard_count) {
    return (uint32_t)(crc32_z(0, (const Bytef *)name.ptr, name.len) % MAX(shard_count, 1));
}

struct store *outbox_of(struct broker *b, uint32_t shard, enum lane lane) {
    return store_ensure(b, lane_id(shard, lane), false);
}

void note_parcel(struct broker *b, const struct store *outbox, uint64_t sequence) {
    size_t index = outbox->id - 1;
    b->outboxes.latest[index] = MAX(b->outboxes.latest[index], sequence);
    if (b->outboxes.on_parcel)
        b->outboxes.on_parcel(b->outboxes.context, (uint32_t)(index / LANES), (enum lane)(index % LANES));
}

void outbox_watch(struct broker *b, void (*on_parcel)(void *, uint32_t, enum lane), void *context) {
    broker_lock(b);
    b->outboxes.on_parcel = on_parcel;
    b->outboxes.context = context;
    broker_unlock(b);
}

uint64_t outbox_latest(const struct broker *b, uint32_t shard, enum lane lane) {
    return b->outboxes.latest[lane_id(shard, lane) - 1];
}

void post_to_all_shards(struct broker *b, struct slice sealed, uint64_t stamp) {
    struct journal_record holder = {0};
    record_own_epoch(b);
    for (uint32_t shard = HOME_SHARD + 1; shard < b->sharding.count; shard++) {
        struct record record = {RECORD_MESSAGE,
                                .store = lane_id(shard, LANE_CATALOG),
                                .sequence = b->next_sequence,
                                .time_ms = b->now_ms,
                                .stamp = stamp,
                                .payload_at = holder.payload_at,
                                .payload_len = holder.payload_len};
        if (holder.payload_at)
            add_record(b, &record, NO_SLICE);
        else
            holder = add_record(b, &record, sealed);
    }
}

static struct parcel describe_parcel(const struct broker *b, const struct message *m) {
    struct history history = message_history(m);
    return (struct parcel){
        .sequence = m->sequence,
        .queue_id = message_group(m),
        .past = {history.identity, history.source ? MAX(b->now_ms - (int64_t)m->enqueued_ms, 0) : 0,
                 history.first_received_wall_ms, history.redriven_wall_ms, history.receive_count,
                 slice_of(history.source)},
    };
}

static void describe_damage(struct broker *b, struct arena *a, enum lane lane, const struct taken *taken,
                            struct consignment *out, struct error *error) {
    const struct parcel *p = &out->parcels[out->sound_count];
    const char *what = "a change of settings";
    if (lane == LANE_MESSAGES) {
        const char *id = broker_message_id(b, a, p->past.identity ? p->past.identity : p->sequence).ptr;
        broker_lock(b);
        const struct live_queue *q = destination_by_id(b, p->queue_id);
        out->damaged_ones_store = q ? q->settings->store : 0;
        what = q ? arena_printf(a, "message %s for queue %.*s", id, SLICE_ARG(q->document->name)).ptr
                 : arena_printf(a, "message %s for a deleted queue", id).ptr;
        broker_unlock(b);
    }
    char place[1024];
    journal_describe(b->journal, taken->hold.position, place, sizeof place);
    error_set(error, &ERROR_INTERNAL, "%s cannot be read: %s: %s", what, place,
              taken->read_error ? strerrordesc_np(taken->read_error) : "it is damaged");
}

bool outbox_read(struct broker *b, struct arena *a, uint32_t shard, enum lane lane, uint64_t sequence,
                 struct consignment *out, struct error *error) {
    broker_lock(b);
    const struct queue *waiting = &outbox_of(b, shard, lane)->messages;
    size_t room = MIN(queue_size(waiting), CONSIGNMENT_PARCELS_MAX), bytes = 0;
    struct taken *taken = arena_alloc(a, room * sizeof *taken);
    *out = (struct consignment){arena_alloc(a, room * sizeof(struct parcel)), 0, broker_position(b)};
    struct queue_cursor cursor = queue_seek(waiting, sequence + 1);
    for (const struct message *m;
         out->count < room && bytes < CONSIGNMENT_BYTES && (m = queue_walk(waiting, &cursor));) {
        taken[out->count] = hold_message(b, m);
        out->parcels[out->count++] = describe_parcel(b, m);
        bytes += m->payload_len;
    }
    broker_unlock(b);

    bool whole = true;
    plan_reads(b, a, taken, out->count);
    read_payloads(b, taken, out->count, true);
    for (size_t i = 0; i < out->count; i++) {
        out->parcels[i].content = open_taken(b, &taken[i]);
        if (whole && !out->parcels[i].content.ptr) {
            whole = false;
            describe_damage(b, a, lane, &taken[i], out, error);
        }
        out->sound_count += whole;
        journal_release(b->journal, &taken[i].hold);
    }
    return whole;
}

bool outbox_release(struct broker *b, uint32_t shard, enum lane lane, uint64_t sequence) {
    broker_lock(b);
    const struct store *outbox = outbox_of(b, shard, lane);
    bool done = false;
    for (size_t i = 0; i < SLICE; i++) {
        const struct message *m = queue_walk(&outbox->messages, &(struct queue_cursor){0});
        done = !m || m->sequence > sequence;
        if (done || !add_lone_record(
                        b, &(struct record){RECORD_REMOVE, .store = outbox->id, .sequence = m->sequence}))
            break;
    }
    broker_unlock(b);
    return done;
}
