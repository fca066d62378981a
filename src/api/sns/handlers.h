/* The handlers that actions.c lists, and the helpers they have in common. */
#pragma once

#include "api/arn.h"
#include "api/sns/errors.h"
#include "api/sns/protocols.h"
#include "api/sns/state.h"

/* resources.c */
extern const struct resource_type TOPIC_BY_ARN, TOPIC_IF_ANY, TOPIC_TO_CREATE, TOPIC_TO_PUBLISH_TO,
    TOPIC_TO_SUBSCRIBE_TO, TOPIC_BY_RESOURCE_ARN, SUBSCRIPTION_BY_ARN, SUBSCRIPTION_IF_ANY, ALL_TOPICS;
/* Of a topic or a subscription, by the name of its document. */
struct slice sns_arn(const struct request *r, struct slice name);
MUST_USE bool save_topic(struct request *r, const struct value *topic);

/* One page of the documents of that kind, of one topic if that is given, with the output's NextToken. */
MUST_USE bool list_page(struct request *r, const char *kind, struct slice topic_name,
                        struct document_page *page);

/* settings.c: how the attributes of both topics and subscriptions are set. */

struct setting {
    const char *name;
    /* One of two words, a number in a range, or what `read` accepts and perhaps rewrites. */
    const char *words[2];
    int64_t min, max;
    bool (*read)(struct request *r, struct slice *text);
    const char *initial; /* what being unset amounts to */
};

/* `table` ends with {0}. Empty text unsets. */
MUST_USE bool settings_apply(struct request *r, const struct setting *table, struct value *attributes,
                             const struct value *given);
/* The AttributeName and AttributeValue of the input, as a map. */
const struct value *setting_given(const struct request *r);
/* Whether the two differ in any that was given. */
bool settings_differ(struct arena *a, const struct setting *table, const struct value *given,
                     const struct value *one, const struct value *other);
/* For one that Amazon has and Sluice does not. */
bool read_unsupported(struct request *r, struct slice *text);

/* topics.c */
bool sns_create_topic(struct request *r);
bool sns_delete_topic(struct request *r);
bool sns_list_topics(struct request *r);
bool sns_tag_resource(struct request *r);
bool sns_untag_resource(struct request *r);
bool sns_get_signing_certificate(struct request *r);

/* topic_attributes.c */
bool sns_get_topic_attributes(struct request *r);
bool sns_set_topic_attributes(struct request *r);
extern const struct setting TOPIC_SETTINGS[];
MUST_USE bool topic_attributes_apply(struct request *r, struct value *attributes, const struct value *given);

/* permissions.c */
bool sns_add_permission(struct request *r);
bool sns_remove_permission(struct request *r);
bool read_topic_policy(struct request *r, struct slice *text);
struct slice default_topic_policy(const struct request *r);

/* subscriptions.c */
bool sns_subscribe(struct request *r);
bool sns_declare_subscription(struct request *r);
bool sns_withdraw_subscription(struct request *r);
bool sns_unsubscribe(struct request *r);
/* With their hidden queues, in commits of some hundreds; the last of these also deletes the topic of that
 * name, if one is given. */
MUST_USE bool delete_subscriptions(struct request *r, struct document_page page, struct slice topic_name);
/* Whether one of these, or so many of them, rule out a MaximumMessageSize above the usual. */
bool rule_out_large_messages(struct document_page subscriptions);

/* subscription_lists.c */
bool sns_list_subscriptions(struct request *r);
bool sns_list_subscription_statuses(struct request *r);

/* subscription_attributes.c */
bool sns_get_subscription_attributes(struct request *r);
bool sns_set_subscription_attributes(struct request *r);
extern const struct setting SUBSCRIPTION_SETTINGS[];
/* Edits the value of a subscription's document. */
MUST_USE bool subscription_attributes_apply(struct request *r, struct value *subscription,
                                            const struct value *given);

/* confirmation.c */
bool sns_confirm_subscription(struct request *r);
/* Puts the value of a subscription's document in a status from which only its endpoint's token leads out. */
void await_confirmation(struct request *r, struct value *subscription, enum subscription_status status);
/* After that is committed: sends the endpoint its token. */
MUST_USE bool send_confirmation(struct request *r, struct slice subscription_name);
bool came_by_link(const struct request *r);
/* Of the links in what this request sends. Absent while the config file is applied at start. */
struct slice links_base_url(const struct request *r);

/* publish.c */
bool sns_publish(struct request *r);
bool sns_publish_batch(struct request *r);
