/* What a topic tells a subscriber, and its forms: the JSON envelope, a queue's message, and the stored one.
 */
#pragma once

#include "api/sqs/content.h"
#include "base/value.h"

#define TOPIC_SERVICE "sns.amazonaws.com"

enum { NOTIFICATION_PARTS = 16 };

/* The same for all who get this message. What does not apply is absent. */
struct notification {
    union {
        struct {
            struct slice type, id, topic_arn, subject, message, timestamp;
            struct slice attributes; /* as message_attributes.h encodes them */
            struct slice sequence_number, group, deduplication_id, trace_header;
            struct slice base_url; /* of its links */
            struct slice token;    /* of a confirmation */
            /* Absent where the subscriber takes the bare message, and on FIFO topics. */
            struct slice signature_version, signature, certificate_url;
        };
        struct slice parts[NOTIFICATION_PARTS];
    };
};

/* For a hidden queue. The result of unpacking borrows from `packed`. */
struct slice notification_pack(struct arena *a, const struct notification *n);
struct notification notification_unpack(struct slice packed);

struct slice notification_timestamp(struct arena *a, int64_t wall_ms);
struct slice notification_subscribe_url(struct arena *a, const struct notification *n);
struct slice notification_unsubscribe_url(struct arena *a, const struct notification *n,
                                          struct slice subscription_id);
/* The envelope's MessageAttributes. */
struct value *notification_attributes(struct arena *a, const struct notification *n);

struct envelope {
    struct slice text;
    size_t subscription_id_at; /* unless it is a confirmation */
};

struct envelope notification_envelope(struct arena *a, const struct notification *n,
                                      struct slice subscription_id);

/* A message for a queue: the envelope if that is given, else the bare message with its attributes. */
struct queue_message {
    struct content content; /* without its digest and the time */
    size_t size;            /* as MaximumMessageSize counts it */
    const char *fault;      /* why no queue can take it; NULL if one can */
};

struct queue_message notification_for_queue(const struct notification *n, struct slice envelope,
                                            bool fifo_queue);
