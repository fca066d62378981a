/* Writes one new shard. Its messages are only recorded, not applied, so that it takes no memory for them.
 * Their payloads are sealed anew, since each old shard counted its own stamps. */
#include "broker/document.h"
#include "broker/payloads.h"
#include "broker/reshard_plan.h"

struct filling {
    const struct reshard *plan;
    struct broker *to, *from;
    uint64_t highest_sequence; /* of all the old shards */
    int64_t shift_ms;          /* from the time of `from` to that of `to` */
    struct buffer scratch, sharers;
    struct error *error;
};

static struct broker *old_shard(const struct filling *f, uint32_t shard) {
    return f->plan->given.old_shards[shard];
}

static bool is_here(const struct filling *f, const struct placement *p) {
    return p && p->new_shard == f->to->sharding.index;
}

static bool is_among(const struct filling *f, uint64_t heirs) { return heirs >> f->to->sharding.index & 1; }

/* 0 stands for "never", and stays. */
static void shift(const struct filling *f, uint64_t *time_ms) {
    if (*time_ms) *time_ms = (uint64_t)MAX((int64_t)*time_ms + f->shift_ms, 1);
}

static void shift_times(const struct filling *f, struct record *record) {
    shift(f, &record->time_ms);
    shift(f, &record->received_ms);
    shift(f, &record->visible_at_ms);
}

/* Writing. The broker's lock is not taken, since nothing else uses it. */

static bool write_out(struct filling *f) {
    journal_seal(f->to->journal);
    return journal_sync(f->to->journal, f->error);
}

static bool write_out_if_due(struct filling *f) {
    return journal_end(f->to->journal) - journal_durable(f->to->journal) < f->to->segment_bytes / 2 ||
           write_out(f);
}

static bool make_room(struct filling *f, size_t bytes) {
    if (!write_out_if_due(f)) return false;
    if (begin_records(f->to, bytes, JOURNAL_GROW)) return true;
    if (!write_out(f)) return false;
    while (journal_maintain(f->to->journal)) continue;
    return begin_records(f->to, bytes, JOURNAL_GROW) ||
           refuse(f->error, &ERROR_UNAVAILABLE, "There is too little disk space for the new directory.");
}

static bool add(struct filling *f, const struct record *record) {
    if (!make_room(f, RECORD_BYTES_MAX + record->text.len)) return false;
    add_record(f->to, record, NO_SLICE);
    return true;
}

/* The time is the old home shard's, since documents hold such times. */
static void take_counters(struct filling *f) {
    struct broker *to = f->to, *home = old_shard(f, HOME_SHARD);
    use_sequences_to(to, f->highest_sequence);
    to->steady_to_now_ms = home->steady_to_now_ms + MAX(FIRST_MS - home->now_ms, 0);
    to->now_ms = broker_now_ms(to);
    to->dedup.lead_ms = home->dedup.lead_ms;
}

/* Documents. */

static bool put_document(struct filling *f, struct change change) {
    struct stored_document *prepared = document_prepare(f->to, &change, f->error);
    if (!prepared) return false;
    if (!make_room(f, document_record_bytes(prepared))) {
        document_release(prepared);
        return false;
    }
    add_document_record(f->to, prepared);
    return true;
}

/* So that no queue seems yet to come. */
static bool mark_catalog_current(struct filling *f) {
    return add(f, &(struct record){RECORD_WATERMARK, .from_store = lane_id(HOME_SHARD, LANE_CATALOG),
                                   .from_sequence = f->highest_sequence});
}

static bool take_catalog(struct filling *f) {
    bool is_home = f->to->sharding.index == HOME_SHARD;
    struct ordered_cursor cursor = {0};
    for (const struct document *d;
         (d = ordered_next(&old_shard(f, HOME_SHARD)->documents_by_name, &cursor));) {
        bool wanted = is_home ? strcmp(d->kind, MOVE_TASKS_KIND) != 0
                              : strcmp(d->kind, QUEUE_KIND) == 0 || f->to->sharding.is_shared(d->kind);
        if (wanted && !put_document(f, (struct change){d->kind, d->name, d->value})) return false;
    }
    for (const struct adoption *adoption = f->plan->adoptions; adoption; adoption = adoption->next)
        if (!put_document(f, adoption->queue)) return false;
    return is_home || mark_catalog_current(f);
}

static bool take_move_tasks(struct filling *f, struct slice queue_name) {
    const struct document *tasks = document_find(f->from, MOVE_TASKS_KIND, queue_name);
    if (!tasks) return true;
    struct arena a = {0};
    struct value *value = value_copy(&a, tasks->value);
    value_set_int(&a, value, "NextStep", value_int(value, "NextStep", 0) + f->shift_ms);
    bool put = put_document(f, (struct change){MOVE_TASKS_KIND, queue_name, value});
    arena_free(&a);
    return put;
}

/* After the messages, since the old shard may not have heard of a new delay yet. */
static bool finish_queues(struct filling *f) {
    LIST_EACH(link, &f->from->all_stores) {
        const struct live_queue *old = CONTAINER_OF(link, struct store, of_broker)->owner;
        if (!old || !is_here(f, placement_of_queue(f->plan, old->settings->id))) continue;
        const struct queue_settings *now = live_queue_of(f->to, old->document)->settings;
        struct record delay = {RECORD_DELAY, .store = now->store, .delay_ms = now->delay_s * 1000UL,
                               .time_ms = f->to->now_ms};
        if (now->fifo && now->delay_s != old->settings->delay_s && !add(f, &delay)) return false;
        if (!now->hidden && !take_move_tasks(f, old->document->name)) return false;
    }
    return true;
}

/* Messages. */

static bool report_unreadable(struct filling *f, const struct message *m) {
    struct audit *salvage = f->plan->given.salvage;
    if (salvage) {
        report_unreadable_message(f->from, salvage, m);
        return true;
    }
    char place[1024];
    journal_describe(f->from->journal, m->payload_at, place, sizeof place);
    return refuse(f->error, &ERROR_INTERNAL,
                  "%s: a message is damaged. 'sluice check --salvage' keeps what is readable.", place);
}

static void write_sharers(struct filling *f, const struct message *const *sharers, size_t count,
                          uint64_t stamp, struct slice sealed) {
    struct journal_record holder = {0};
    record_own_epoch(f->to);
    for (size_t i = 0; i < count; i++) {
        struct record copy = describe_message(sharers[i]);
        shift_times(f, &copy);
        copy.stamp = stamp + copy.stamp % VARIANTS;
        copy.payload_at = holder.payload_at;
        copy.payload_len = holder.payload_len;
        struct journal_record written = write_record(f->to, &copy, i ? NO_SLICE : sealed);
        if (i == 0) holder = written;
    }
}

/* The messages that were gathered, which have one payload. */
static bool copy_sharers(struct filling *f) {
    const struct message *const *sharers = (const struct message *const *)f->sharers.ptr;
    size_t count = f->sharers.len / sizeof(void *);
    f->sharers.len = f->scratch.len = 0;
    if (count == 0) return true;
    struct taken taken = hold_message(f->from, sharers[0]);
    taken.stamp -= taken.stamp % VARIANTS;
    if (!read_taken(f->from, &taken, &f->scratch)) {
        while (count--)
            if (!report_unreadable(f, sharers[count])) return false;
        return true;
    }
    struct arena a = {0};
    uint64_t stamp;
    struct slice sealed = seal_payload(f->to, &a, buffer_slice(&f->scratch), &stamp);
    bool has_room = make_room(f, sealed.len + (count + 1) * RECORD_BYTES_MAX);
    if (has_room) write_sharers(f, sharers, count, stamp, sealed);
    arena_free(&a);
    return has_room;
}

/* In the order of their payloads, so that the old journal is read from end to end. */
static bool take_messages(struct filling *f) {
    struct ordered_cursor cursor = {0};
    uint64_t gathered_at = 0;
    for (const struct message *m; (m = ordered_next(&f->from->messages_by_payload, &cursor));) {
        const struct store *store = store_of(m);
        bool is_whole = store->owner || store->is_blob || store->orphaned; /* not purged, and partly freed */
        if (!is_whole || !is_here(f, placement_of_store(f->plan, store->id))) continue;
        if (m->payload_at != gathered_at && !copy_sharers(f)) return false;
        gathered_at = m->payload_at;
        buffer_add(&f->sharers, slice_at(&m, sizeof(void *)));
    }
    return copy_sharers(f);
}

/* Nothing says which queue an entry or an attempt is for, so every heir of a FIFO queue gets them all. */
static bool take_windows(struct filling *f) {
    int64_t window_shift_ms = f->shift_ms + f->to->dedup.lead_ms - f->from->dedup.lead_ms;
    struct ordered_cursor cursor = {0};
    for (const struct pin *pin; (pin = ordered_next(&f->from->pins, &cursor));) {
        f->scratch.len = 0;
        struct record copy = pin->describe(pin, &f->scratch);
        if (copy.kind != RECORD_DEDUPLICATION && copy.kind != RECORD_ATTEMPT) continue;
        if (copy.kind == RECORD_DEDUPLICATION)
            dedup_shift_entries(f->scratch.ptr, copy.text.len, window_shift_ms);
        shift_times(f, &copy);
        if (!add(f, &copy)) return false;
    }
    return true;
}

static bool take_from(struct filling *f, uint32_t shard) {
    if (!is_among(f, f->plan->heirs[shard])) return true;
    f->from = old_shard(f, shard);
    f->shift_ms = f->to->steady_to_now_ms - f->from->steady_to_now_ms;
    return take_messages(f) && finish_queues(f) &&
           (!is_among(f, f->plan->fifo_heirs[shard]) || take_windows(f));
}

/* Parcels. */

static bool deliver(struct filling *f, struct arena *a, uint32_t receiver,
                    const struct consignment *consignment) {
    size_t count = 0;
    for (size_t i = 0; i < consignment->count; i++) {
        struct parcel parcel = consignment->parcels[i];
        if (!is_here(f, placement_of_queue(f->plan, parcel.queue_id))) continue;
        if (parcel.content.ptr) {
            f->plan->given.read_content(a, &parcel);
            consignment->parcels[count++] = parcel;
        } else if (!report_unreadable(f, queue_find(&outbox_of(f->from, receiver, LANE_MESSAGES)->messages,
                                                    parcel.sequence))) {
            return false;
        }
    }
    return count == 0 || (write_out_if_due(f) && inbox_inherit(f->to, a, f->from->sharding.index,
                                                               consignment->parcels, count, f->error));
}

/* What the old receiver had not had yet. */
static bool take_parcels(struct filling *f, uint32_t sender, uint32_t receiver) {
    f->from = old_shard(f, sender);
    uint64_t sequence = watermark_of(old_shard(f, receiver), sender, LANE_MESSAGES);
    for (bool more = true; more;) {
        struct arena a = {0};
        struct consignment consignment;
        struct error reported_for_each;
        UNUSED bool whole =
            outbox_read(f->from, &a, receiver, LANE_MESSAGES, sequence, &consignment, &reported_for_each);
        more = consignment.count;
        if (more) sequence = consignment.parcels[consignment.count - 1].sequence;
        bool delivered = deliver(f, &a, receiver, &consignment);
        arena_free(&a);
        if (!delivered) return false;
    }
    return true;
}

static bool fill(struct filling *f) {
    uint32_t old_count = f->plan->given.old_count;
    take_counters(f);
    if (!make_room(f, 0) || !take_catalog(f)) return false;
    for (uint32_t shard = 0; shard < old_count; shard++)
        if (!take_from(f, shard)) return false;
    for (uint32_t receiver = 0; receiver < old_count; receiver++)
        for (uint32_t sender = 0; sender < old_count && is_among(f, f->plan->heirs[receiver]); sender++)
            if (sender != receiver && !take_parcels(f, sender, receiver)) return false;
    return broker_checkpoint(f->to, f->error);
}

bool reshard_fill(struct reshard *r, struct broker *new_shard, struct error *error) {
    struct filling f = {r, new_shard, .error = error};
    for (uint32_t shard = 0; shard < r->given.old_count; shard++)
        f.highest_sequence = MAX(f.highest_sequence, old_shard(&f, shard)->next_sequence);
    bool filled = fill(&f);
    buffer_free(&f.scratch);
    buffer_free(&f.sharers);
    return filled;
}
