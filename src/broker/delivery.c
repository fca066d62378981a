/* Turning taken messages into deliveries, outside the lock: read what is not cached, decrypt, make the
 * handles. */
#include <errno.h>

#include "base/log.h"
#include "broker/poll.h"
#include "broker/tokens.h"

/* Payloads at most this far apart in a segment are fetched by one read. */
enum { READ_GAP_MAX = 4 * KIB };

static uint64_t payload_end(const struct taken *taken) { return taken->hold.position + taken->payload_len; }

static bool follows_closely(const struct broker *b, const struct taken *earlier, const struct taken *later) {
    uint64_t start = later->hold.position;
    return !later->hold.cached && start / b->segment_bytes == earlier->hold.position / b->segment_bytes &&
           start >= payload_end(earlier) && start - payload_end(earlier) <= READ_GAP_MAX;
}

static void plan_reads(struct poll *poll) {
    for (struct taken *first = poll->taken, *end = first + poll->taken_count; first < end;) {
        struct taken *last = first;
        while (!first->hold.cached && last + 1 < end && follows_closely(poll->broker, last, last + 1)) last++;
        uint64_t start = first->hold.position, len = payload_end(last) - start;
        char *bytes = arena_alloc(poll->receive->arena, len);
        if (!first->hold.cached) first->read_len = len;
        for (; first <= last; first++) first->bytes = bytes + (first->hold.position - start);
    }
}

/* False if some must wait for the device. */
static bool read_payloads(struct poll *poll, bool may_block) {
    for (struct taken *taken = poll->taken; taken < poll->taken + poll->taken_count; taken++) {
        if (!taken->read_len) continue;
        int result =
            journal_read(poll->broker->journal, &taken->hold, taken->bytes, taken->read_len, may_block);
        if (result == -EAGAIN && !may_block) return false;
        taken->read_error = -result;
        taken->read_len = 0;
    }
    return true;
}

static bool decrypt(const struct poll *poll, const struct taken *taken, struct delivery *delivery) {
    const struct broker *b = poll->broker;
    struct slice sealed =
        slice_at(taken->hold.cached ? taken->hold.cached : taken->bytes, taken->payload_len);
    if (!taken->read_error && open_payload(b, taken->stamp, sealed, taken->bytes)) {
        delivery->content = slice_at(taken->bytes, sealed.len - CIPHER_TAG_LEN);
        return true;
    }
    char place[1024];
    journal_describe(b->journal, taken->hold.position, place, sizeof place);
    log_error("queue %.*s: message %s cannot be delivered: %s: %s", SLICE_ARG(poll->receive->queue->name),
              broker_message_id(b, poll->receive->arena, delivery->identity).ptr, place,
              taken->read_error ? strerrordesc_np(taken->read_error) : "its body is damaged");
    return false;
}

/* An unreadable message stays in its queue. The others are delivered, unless they follow it in a FIFO group.
 */
static void finish(struct poll *poll) {
    struct receive *receive = poll->receive;
    const struct queue_settings *settings = queue_settings(receive->queue);
    const struct taken *unreadable = NULL;
    for (size_t i = 0; i < poll->taken_count; i++) {
        struct taken *taken = &poll->taken[i];
        struct delivery delivery = receive->deliveries[i];
        bool held_back =
            poll->put_back || (settings->fifo && unreadable && unreadable->group == taken->group);
        if (!held_back && decrypt(poll, taken, &delivery)) {
            struct receipt receipt = {settings->id, delivery.sequence, delivery.receive_count,
                                      taken->received_ms};
            delivery.receipt_handle = receipt_encode(poll->broker, receive->arena, &receipt);
            receive->deliveries[receive->count++] = delivery;
        } else if (!held_back) {
            unreadable = taken;
        }
        journal_release(poll->broker->journal, &taken->hold);
    }
    if (unreadable && receive->count == 0) receive->status = BROKER_UNREADABLE;
    receive->done(receive);
}

static void finish_task(struct task *task) { finish(CONTAINER_OF(task, struct poll, task)); }

static void read_cold(struct task *task) {
    struct poll *poll = CONTAINER_OF(task, struct poll, task);
    read_payloads(poll, true);
    task->run = finish_task;
    poll->receive->executor->post(poll->receive->executor, task);
}

void deliver(struct poll *poll) {
    if (is_charged(poll)) budget_refund_with(poll->receive->budget, poll->receive->arena, poll->taken_bytes);
    plan_reads(poll);
    if (read_payloads(poll, false)) {
        finish(poll);
        return;
    }
    poll->task.run = read_cold;
    poll->receive->executor->offload(poll->receive->executor, &poll->task);
}
