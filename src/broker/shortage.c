/* Keeping a full disk draining.
 *
 * Draining costs space before it frees any. Each sync is padded to a block, and that padding lies behind all
 * that is live, so it comes back only by a rotation: a pass that carries the whole log. But a rotation may
 * itself make the log longer, since a message that has been received has a larger record, and copies may pack
 * less tightly than the originals. So room is kept for that growth. */
#include "broker/internal.h"

enum {
    RECEIVE_GROWTH = 22, /* the fields of a history */
    MOVE_GROWTH = 14,    /* and those of a move, without the source's name */
    GROWTH_MAX = RECEIVE_GROWTH + MOVE_GROWTH + QUEUE_NAME_MAX,
};

/* A payload's share of what the end of a segment, and the syncs while it is carried, may leave unused. */
static uint64_t packing_loss(const struct broker *b, uint64_t len) {
    return len * (len + len / 4 + 2 * DISK_BLOCK) >> __builtin_ctz(b->segment_bytes);
}

void note_growth(struct broker *b, const struct record *record, uint32_t payload_len) {
    bool is_send = record->kind == RECORD_MESSAGE && record->sequence >= b->next_sequence;
    if (is_send)
        b->shortage.later_growth += packing_loss(b, payload_len);
    else if (record->kind == RECORD_VISIBILITY && record->receive_count == 1)
        b->shortage.later_growth += RECEIVE_GROWTH;
    else if (record->kind == RECORD_MOVE)
        b->shortage.later_growth += MOVE_GROWTH + record->text.len;
}

/* Receives leave room for the growth that is coming, and sends also for all that receives could cause. */
static void keep_headroom(struct broker *b, enum journal_need need) {
    uint64_t possible = need == JOURNAL_GROW ? b->messages_by_payload.count * GROWTH_MAX : 0;
    possible += possible * 4 * DISK_BLOCK >> __builtin_ctz(b->segment_bytes); /* its copies' padding */
    uint64_t more = need == JOURNAL_GROW ? possible : b->shortage.rationed_bytes;
    journal_keep_headroom(b->journal, need, b->shortage.growth + b->shortage.later_growth + more);
}

static bool is_tight(const struct broker *b) {
    return b->shortage.drain_refused ||
           journal_end(b->journal) + b->segment_bytes / 2 > journal_limit(b->journal, JOURNAL_DRAIN);
}

bool take_room(struct broker *b, size_t bytes, enum journal_need need) {
    if (need == JOURNAL_CARRY) return journal_begin(b->journal, bytes, need);
    if (need != JOURNAL_DROP) keep_headroom(b, need);
    bool taken = journal_begin(b->journal, bytes, need);
    b->shortage.appends += taken;
    if (taken) mark_once_quiet(b);
    if (!taken && need != JOURNAL_GROW) {
        b->shortage.drain_refused = true;
        b->shortage.refused_limit = journal_limit(b->journal, JOURNAL_DRAIN);
    }
    if (!taken || is_tight(b)) broker_wake(b, BROKER_MAINTAIN);
    return taken;
}

/* Growth is on disk, or its message is gone, once the log is trimmed past the record that caused it. */
static void mark_growth(struct broker *b, uint64_t position) {
    b->shortage.growth += b->shortage.later_growth;
    b->shortage.later_growth = 0;
    b->shortage.growth_mark = position;
}

/* A rotation of a large log takes minutes, and may free nothing until its end. So the room that draining has
 * is given out evenly along the way: many short waits rather than one that no client would sit through. */
static void start_rationing(struct broker *b, const struct journal_usage *usage) {
    uint64_t taken = journal_end(b->journal) + b->segment_bytes,
             limit = journal_limit(b->journal, JOURNAL_DRAIN);
    uint64_t segments = (b->shortage.rotation_end - usage->start) / b->segment_bytes;
    b->shortage.ration_bytes = limit > taken ? (limit - taken) / segments : 0;
}

struct journal_usage weigh_space(struct broker *b) {
    uint64_t start = journal_usage(b->journal).start;
    uint64_t segments_left = (MAX(b->shortage.rotation_end, start) - start) / b->segment_bytes;
    b->shortage.rationed_bytes = segments_left * b->shortage.ration_bytes;
    if (start >= b->shortage.growth_mark) {
        b->shortage.growth = 0;
        mark_growth(b, journal_end(b->journal));
    }
    keep_headroom(b, JOURNAL_GROW);
    keep_headroom(b, JOURNAL_DRAIN);
    return journal_usage(b->journal);
}

/* What the traffic during the rotation left behind is not stubborn: another rotation would free it. */
static void end_rotation(struct broker *b, int64_t garbage) {
    int64_t freed = MAX((int64_t)(b->shortage.live_bytes_before - b->live_bytes), 0);
    b->shortage.stubborn_garbage = garbage - freed - (int64_t)b->shortage.appends * DISK_BLOCK;
    b->shortage.rotation_end = 0;
}

/* Live bytes are an estimate, and carrying makes padding of its own. So `garbage` may be negative, and says
 * something only beside what the last rotation left. */
bool is_rotating(struct broker *b, const struct journal_usage *usage, int64_t garbage) {
    bool can_carry = usage->start < usage->open_segment;
    if (can_carry && b->shortage.rotation_end > usage->start) return true;
    if (b->shortage.rotation_end) end_rotation(b, garbage);
    b->shortage.stubborn_garbage = MIN(b->shortage.stubborn_garbage, garbage);

    int64_t enough = b->shortage.stubborn_garbage + (is_tight(b) ? 0 : usage->segment_bytes / 2);
    if (!can_carry || !usage->short_of_space || garbage <= enough) return false;
    /* The open segment too, since that is where the latest padding lies. */
    b->shortage.rotation_end = usage->open_segment + usage->segment_bytes;
    b->shortage.live_bytes_before = b->live_bytes;
    b->shortage.appends = 0;
    mark_growth(b, b->shortage.rotation_end);
    start_rationing(b, usage);
    return true;
}

bool broker_await_room(struct broker *b, struct commit_wait *wait) {
    broker_lock(b);
    bool parked = !b->no_waiting;
    if (parked && !b->shortage.waits.first) b->shortage.retry_ms = b->now_ms + RETRY_MS;
    if (parked) list_push(&b->shortage.waits, &wait->link);
    broker_unlock(b);
    broker_wake(b, BROKER_MAINTAIN);
    return parked;
}

int64_t release_room_waits(struct broker *b) {
    if (journal_limit(b->journal, JOURNAL_DRAIN) > b->shortage.refused_limit)
        b->shortage.drain_refused = false;
    if (!b->shortage.waits.first) return BROKER_IDLE;
    if (b->shortage.drain_refused && b->now_ms < b->shortage.retry_ms)
        return b->shortage.retry_ms - b->now_ms;
    LIST_EACH(link, &b->shortage.waits) {
        struct commit_wait *wait = CONTAINER_OF(link, struct commit_wait, link);
        wait->executor->post(wait->executor, &wait->task);
    }
    b->shortage.waits = (struct list){0};
    return BROKER_IDLE;
}
