#include "api/sns/consent.h"

#include "api/access.h"
#include "api/arn.h"
#include "broker/queue_settings.h"

struct slice queue_refuses_topic(struct api *api, struct arena *a, struct slice topic_arn,
                                 struct slice queue_name, const struct document *queue) {
    if (!queue) return arena_printf(a, "The queue %.*s does not exist.", SLICE_ARG(queue_name));
    struct identity topic = identity_of_service(TOPIC_SERVICE, topic_arn);
    if (access_admits(api, &topic, "sqs:SendMessage", arn_make(a, api_options(api), "sqs", queue_name),
                      queue))
        return NO_SLICE;
    return arena_printf(
        a, "The policy of the queue %.*s does not allow sqs:SendMessage to " TOPIC_SERVICE " for %.*s.",
        SLICE_ARG(queue_name), SLICE_ARG(topic_arn));
}

struct slice queue_refuses_message(struct arena *a, const struct document *queue,
                                   const struct queue_message *m) {
    int max = queue_settings(queue)->max_message_bytes;
    if (m->size <= (size_t)max) return slice_of(m->fault);
    return arena_printf(a, "The message takes %zu bytes, and the MaximumMessageSize of the queue %.*s is %d.",
                        m->size, SLICE_ARG(queue->name), max);
}

struct slice both_refusals(struct arena *a, struct slice first, struct slice of_dead_letter_queue) {
    return arena_printf(a, "%.*s The dead-letter queue failed too. %.*s", SLICE_ARG(first),
                        SLICE_ARG(of_dead_letter_queue));
}
