/* Whether a queue takes a topic's message. Each gives the reason why not, or an absent slice. */
#pragma once

#include "api/api.h"
#include "api/sns/notification.h"
#include "broker/catalog.h"

/* For any message. `queue` is NULL if there is none of that name. */
struct slice queue_refuses_topic(struct api *api, struct arena *a, struct slice topic_arn,
                                 struct slice queue_name, const struct document *queue);
struct slice queue_refuses_message(struct arena *a, const struct document *queue,
                                   const struct queue_message *m);

/* The reason for a failed delivery that the dead-letter queue refused too. */
struct slice both_refusals(struct arena *a, struct slice first, struct slice of_dead_letter_queue);
