/* Topics and subscriptions as the catalog keeps them, and the forms that are compiled from that.
 *
 * A topic, under its name:
 *   Id          from catalog_new_id; tells it from an earlier one of the same name
 *   Attributes  the settable ones, as text
 *   Tags
 * A subscription, under TOPIC:ID, which is also the end of its ARN:
 *   Protocol, Endpoint, Principal, Attributes
 *   Status      one of STATUS_NAMES
 *   LapsesAt    unless it is confirmed: when it is forgotten, by broker_now_ms
 *   Protected   no unsigned link can end it
 *   Failure, FailedAt  the latest failed delivery that was saved, and when, since 1970 */
#pragma once

#include "api/sns/delivery_policy.h"
#include "base/pattern.h"
#include "broker/index.h"

#define TOPIC_KIND "topic"
#define SUBSCRIPTION_KIND "subscription"

enum {
    USUAL_MESSAGE_BYTES_MAX = 256 * KIB,
    /* With these two, one message's whole fan-out fits one append. */
    SUBSCRIPTIONS_MAX = 10000,
    LARGE_MESSAGE_SUBSCRIPTIONS_MAX = 100,
};

struct topic {
    int64_t id;
    bool fifo, content_based_deduplication, deduplicate_per_group;
    struct slice signature_version;
    size_t max_message_bytes;
    struct delivery_policy delivery;
};

/* A deleted one was ended by its link, and its endpoint may still restore it. */
enum subscription_status { SUBSCRIPTION_CONFIRMED, SUBSCRIPTION_PENDING, SUBSCRIPTION_DELETED, STATUSES };
extern const char *const STATUS_NAMES[STATUSES];

struct subscription {
    const struct document *document;
    struct slice topic_name, id, endpoint;
    const struct subscription_protocol *protocol;
    enum subscription_status status;
    bool raw, filters_body;
    const struct pattern *filter;   /* NULL lets everything through */
    struct slice dead_letter_queue; /* its name; absent without a RedrivePolicy */
    struct delivery_policy delivery;
};

/* Both live as long as the document. */
const struct topic *topic_of(const struct document *document);
const struct subscription *subscription_of(const struct document *document);

/* Those of one topic, or of all if the name is absent, in order and with any that have lapsed. */
struct document_page subscriptions_list(struct broker *b, struct arena *holder, struct slice topic_name,
                                        struct slice after, size_t limit);
/* These three have any that have lapsed too. */
size_t subscriptions_count(struct broker *b, struct arena *a, struct slice topic_name, bool confirmed);
struct document_page subscriptions_unconfirmed(struct broker *b, struct arena *holder,
                                               struct slice topic_name, struct slice after, size_t limit);
extern const struct index SUBSCRIPTIONS_BY_QUEUE;
/* NULL if there is none, or it has lapsed. */
const struct subscription *subscription_find(struct broker *b, struct arena *holder, struct slice topic_name,
                                             struct slice protocol, struct slice endpoint);
bool subscription_has_lapsed(const struct broker *b, const struct document *subscription);
/* The endpoint with any password in it masked. */
struct slice endpoint_shown(struct arena *a, const struct subscription *s);

/* The hidden queue in which a pushed subscription's deliveries wait is named this, then as its document. */
#define OUTBOX_PREFIX "sns/"
struct slice outbox_name(struct arena *a, struct slice subscription_name);
