/* Turning taken messages into deliveries, outside the lock: read what is not cached, decrypt, make the
 * handles. */
#include "base/log.h"
#include "broker/poll.h"
#include "broker/tokens.h"

static bool decrypt(const struct poll *poll, const struct taken *taken, struct delivery *delivery) {
    const struct broker *b = poll->broker;
    delivery->content = open_taken(b, taken);
    if (delivery->content.ptr) return true;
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
    ASSERT(poll->taken || !poll->taken_count);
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
    read_payloads(poll->broker, poll->taken, poll->taken_count, true);
    task->run = finish_task;
    poll->receive->executor->post(poll->receive->executor, task);
}

void deliver(struct poll *poll) {
    if (!poll->taken) {
        finish(poll);
        return;
    }
    arena_defer(poll->receive->arena, free, poll->taken);
    if (is_charged(poll)) budget_refund_with(poll->receive->budget, poll->receive->arena, poll->taken_bytes);
    plan_reads(poll->broker, poll->receive->arena, poll->taken, poll->taken_count);
    if (read_payloads(poll->broker, poll->taken, poll->taken_count, false)) {
        finish(poll);
        return;
    }
    poll->task.run = read_cold;
    poll->receive->executor->offload(poll->receive->executor, &poll->task);
}
