/* The `topics:` section. */
#include "api/sns/notification.h"
#include "api/tags.h"
#include "base/encoding.h"
#include "base/ordered.h"
#include "cli/config/remembered.h"
#include "cli/config/topic_consent.h"

#define REMEMBERED "subscriptions"

/* A subscription in the file. */
struct declaration {
    struct slice key;                       /* under which it is remembered */
    struct value *identity;                 /* an input that names it, which is what is remembered */
    const struct subscription_entry *entry; /* NULL once it is taken out */
};

static int by_key(const void *key, const void *item) {
    return slice_compare(((const struct declaration *)key)->key, ((const struct declaration *)item)->key);
}

static void call_sns(struct config_pass *pass, const char *action, struct value *input,
                     const struct value *source) {
    config_call(pass->calls, (struct config_call){"sns", action, input, source,
                                                  .blame_member = value_has_members(source)});
}

static struct declaration *declare(struct arena *a, const struct topic_entry *topic,
                                   const struct subscription_entry *s) {
    struct declaration *d = ARENA_NEW(a, struct declaration);
    uint8_t digest[SHA256_LEN];
    sha256(arena_printf(a, "%s %.*s %.*s", topic->arn.ptr, SLICE_ARG(s->protocol),
                        SLICE_ARG(s->queue.ptr ? s->queue : s->endpoint)),
           digest);
    *d = (struct declaration){hex_encode(a, slice_at(digest, sizeof digest)), value_new(a, VALUE_OBJECT), s};
    value_add_text(a, d->identity, "TopicArn", topic->arn);
    value_add_text(a, d->identity, "Protocol", s->protocol);
    value_add_text(a, d->identity, "Endpoint", s->endpoint);
    return d;
}

static bool gather(struct config_pass *pass, const struct topic_entry *topic, struct ordered *declarations) {
    for (size_t i = 0; i < topic->subscription_count; i++) {
        struct declaration *d = declare(pass->arena, topic, &topic->subscriptions[i]);
        if (ordered_find(declarations, d, by_key))
            return tree_refuse(pass->error, d->entry->source, "This endpoint is listed twice.");
        ordered_add(declarations, d, by_key);
    }
    return true;
}

/* A function agrees by a statement for each subscription. Does nothing for other subscribers. */
static void set_functions_consent(struct config_pass *pass, const struct declaration *d) {
    if (!slice_is(value_text(d->identity, "Protocol"), "lambda")) return;
    struct arena *a = pass->arena;
    struct value *input = value_new(a, VALUE_OBJECT);
    value_add_text(a, input, "FunctionName", value_text(d->identity, "Endpoint"));
    value_add_text(a, input, "StatementId", arena_printf(a, "TopicInConfigFile-%.*s", SLICE_ARG(d->key)));
    struct config_call call = {"lambda", "RemovePermission", input,
                               .harmless_error = "ResourceNotFoundException"};
    if (d->entry) {
        value_add_text(a, input, "Action", S("lambda:InvokeFunction"));
        value_add_text(a, input, "Principal", S(TOPIC_SERVICE));
        value_add_text(a, input, "SourceArn", value_text(d->identity, "TopicArn"));
        call = (struct config_call){"lambda", "AddPermission", input, d->entry->source,
                                    .harmless_error = "ResourceConflictException"};
    }
    config_call(pass->calls, call);
}

static bool withdraw_those_taken_out(struct config_pass *pass, const struct ordered *declarations) {
    const struct value *earlier = config_recall(pass, REMEMBERED, NULL);
    VALUE_EACH(note, earlier) {
        struct declaration gone = {note->key, note};
        if (ordered_find(declarations, &gone, by_key)) continue;
        call_sns(pass, "WithdrawSubscription", value_copy(pass->arena, note), NULL);
        set_functions_consent(pass, &gone);
    }
    if (!config_calls_wait(pass->calls, pass->error)) return false;
    VALUE_EACH(note, earlier) {
        if (!ordered_find(declarations, &(struct declaration){note->key}, by_key) &&
            !config_remember(pass, REMEMBERED, note->key, NULL))
            return false;
    }
    return true;
}

static void create(struct config_pass *pass, const struct topic_entry *topic) {
    struct arena *a = pass->arena;
    struct value *input = value_new(a, VALUE_OBJECT);
    bool fifo = slice_ends_with(topic->source->key, S(".fifo"));
    value_add_text(a, input, "Name", topic->source->key);
    if (fifo) value_add_text(a, value_add(a, input, "Attributes", VALUE_OBJECT), "FifoTopic", S("true"));
    config_call(pass->calls, (struct config_call){"sns", "CreateTopic", input, topic->source});
}

/* These actions write nothing if nothing differs. */
static void set_and_tag(struct config_pass *pass, const struct topic_entry *topic) {
    struct arena *a = pass->arena;
    VALUE_EACH(attribute, topic->attributes) {
        struct value *input = value_new(a, VALUE_OBJECT);
        value_add_text(a, input, "TopicArn", topic->arn);
        value_add_text(a, input, "AttributeName", attribute->key);
        value_add_text(a, input, "AttributeValue", attribute->text);
        call_sns(pass, "SetTopicAttributes", input, topic->source);
    }
    if (!topic->tags->count) return;
    struct value *input = value_new(a, VALUE_OBJECT);
    value_add_text(a, input, "ResourceArn", topic->arn);
    value_append(input, S("Tags"), tags_to_pairs(a, topic->tags));
    config_call(pass->calls, (struct config_call){"sns", "TagResource", input, topic->tags_source});
}

static bool apply_topics(struct config_pass *pass, const struct topic_entry *topics, size_t count) {
    for (size_t i = 0; i < count; i++) create(pass, &topics[i]);
    if (!config_calls_wait(pass->calls, pass->error)) return false;
    for (size_t i = 0; i < count; i++) set_and_tag(pass, &topics[i]);
    return config_calls_wait(pass->calls, pass->error);
}

static bool subscribe(struct config_pass *pass, const struct ordered *declarations) {
    struct ordered_cursor cursor = {0};
    bool remembered = true;
    for (const struct declaration *d; (d = ordered_next(declarations, &cursor));) {
        struct value *input = value_copy(pass->arena, d->identity);
        value_append(input, S("Attributes"), d->entry->attributes);
        remembered = config_remember(pass, REMEMBERED, d->key, d->identity);
        if (!remembered) break;
        set_functions_consent(pass, d);
        call_sns(pass, "DeclareSubscription", input, d->entry->source);
    }
    return config_calls_wait(pass->calls, pass->error) && remembered;
}

bool config_apply_topics(struct config_pass *pass, const struct value *entries) {
    struct topic_entry *topics = ARENA_ARRAY(pass->arena, struct topic_entry, value_count(entries));
    struct ordered declarations = {0};
    size_t count = 0;
    bool ok = true;
    for (const struct value *entry = value_first(entries); ok && entry; entry = entry->next, count++)
        ok = topic_entry_read(pass, entry, &topics[count]) && gather(pass, &topics[count], &declarations);
    /* Consent comes before the subscription that needs it. */
    ok = ok && withdraw_those_taken_out(pass, &declarations) && apply_topics(pass, topics, count) &&
         config_apply_consents(pass, topics, count) && subscribe(pass, &declarations);
    ordered_free(&declarations);
    return ok;
}
