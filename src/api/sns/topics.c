/* Creating, listing, tagging and deleting topics. */
#include "api/access.h"
#include "api/sns/handlers.h"
#include "api/tags.h"
#include "monitor/metrics.h"

enum { NAME_CHARS_MAX = 256 };

static bool check_name(struct request *r, bool fifo) {
    struct slice name = r->resource_name, suffix = S(".fifo");
    if (!fifo) return is_plain_name(name, NAME_CHARS_MAX) || refuse_parameter(r->error, "Topic Name");
    return (slice_ends_with(name, suffix) &&
            is_plain_name(slice_head(name, name.len - suffix.len), NAME_CHARS_MAX - suffix.len)) ||
           refuse_parameter(r->error,
                            "Fifo Topic names must end with .fifo and must be made up of only uppercase and "
                            "lowercase ASCII letters, numbers, underscores, and hyphens, and must be between "
                            "1 and 256 characters long.");
}

static bool add_given_tags(struct request *r, struct value *topic) {
    const struct value *map = tags_from_pairs(r->arena, value_get(r->input, "Tags"));
    bool too_many = map->count > TAGS_MAX;
    for (const struct value *tag = value_first(map); tag && !too_many; tag = tag->next)
        if (value_find(map, tag->key) != tag)
            return refuse_parameter(r->error, "Duplicated keys are not allowed.");
    if (!too_many && tags_add(r, topic, map, &SNS_INVALID)) return true;
    return too_many || value_count(value_get(topic, "Tags")) > TAGS_MAX
               ? refuse(r->error, &SNS_TOO_MANY_TAGS,
                        "Could not complete request: tag quota of per resource exceeded")
               : refuse_under(r->error, "Tags Reason: ");
}

/* Only what was given is compared. */
static bool check_same_as_existing(struct request *r, const struct value *wanted) {
    const struct value *tags = value_get(wanted, "Tags");
    if (settings_differ(r->arena, TOPIC_SETTINGS, value_get(r->input, "Attributes"),
                        value_get(wanted, "Attributes"), value_get(r->resource->value, "Attributes")))
        return refuse_parameter(r->error,
                                "Attributes Reason: Topic already exists with different attributes");
    return !tags->count || value_equal(tags, tags_of(r->arena, r->resource)) ||
           refuse_parameter(r->error, "Tags Reason: Topic already exists with different tags");
}

bool sns_create_topic(struct request *r) {
    const struct value *given = value_get(r->input, "Attributes");
    struct slice arn = sns_arn(r, r->resource_name);
    bool fifo = slice_equal_nocase(value_text(given, "FifoTopic"), S("true")) ||
                (r->resource && topic_of(r->resource)->fifo);
    if (!check_name(r, fifo)) return false;
    if (value_text(r->input, "DataProtectionPolicy").len)
        return refuse_parameter(
            r->error, "DataProtectionPolicy Reason: Sluice does not implement data protection policies.");
    if (value_count(value_get(r->input, "Tags")) && !access_require(r, "sns:TagResource", arn, r->resource))
        return false;

    struct value *topic = value_new(r->arena, VALUE_OBJECT);
    if (!topic_attributes_apply(r, value_add(r->arena, topic, "Attributes", VALUE_OBJECT), given))
        return refuse_under(r->error, "Attributes Reason: ");
    if (!add_given_tags(r, topic)) return false;
    value_add_text(r->arena, r->output, "TopicArn", arn);
    if (r->resource) return check_same_as_existing(r, topic);
    value_add_int(r->arena, topic, "Id", catalog_new_id(r->broker));
    return save_topic(r, topic);
}

bool sns_delete_topic(struct request *r) {
    if (!r->resource) return true;
    if (!delete_subscriptions(r,
                              subscriptions_list(r->broker, r->arena, r->resource_name, NO_SLICE, SIZE_MAX),
                              r->resource_name))
        return false;
    metrics_forget(api_monitor(r->api), SUBJECT_TOPIC, r->resource_name);
    return true;
}

bool sns_list_topics(struct request *r) {
    struct value *topics = value_add(r->arena, r->output, "Topics", VALUE_LIST);
    struct document_page page;
    if (!list_page(r, TOPIC_KIND, NO_SLICE, &page)) return false;
    for (size_t i = 0; i < page.count; i++)
        value_add_text(r->arena, value_add(r->arena, topics, NULL, VALUE_OBJECT), "TopicArn",
                       sns_arn(r, page.documents[i]->name));
    return true;
}

static bool save_if_changed(struct request *r, const struct value *topic) {
    return value_equal(value_get(topic, "Tags"), value_get(r->resource->value, "Tags")) ||
           save_topic(r, topic);
}

bool sns_tag_resource(struct request *r) {
    struct value *topic = edit_resource(r);
    return add_given_tags(r, topic) && save_if_changed(r, topic);
}

bool sns_untag_resource(struct request *r) {
    struct value *topic = edit_resource(r);
    return tags_remove(r, topic, value_get(r->input, "TagKeys"), &SNS_INVALID)
               ? save_if_changed(r, topic)
               : refuse_under(r->error, "TagKeys Reason: ");
}

bool sns_get_signing_certificate(struct request *r) {
    struct slice certificate = signer_certificate(r->broker, r->arena, value_text(r->input, "Path"));
    value_add_text(r->arena, r->output, "Certificate", certificate);
    return certificate.ptr || refuse(r->error, &SNS_NOT_FOUND, "There is no such certificate.");
}
