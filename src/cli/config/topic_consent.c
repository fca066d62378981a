#include "cli/config/topic_consent.h"

#include "api/arn.h"
#include "api/sns/notification.h"
#include "api/statements.h"
#include "auth/policy.h"
#include "base/json.h"
#include "cli/config/remembered.h"

#define LABEL S("TopicsInConfigFile")
#define REMEMBERED "topic-consents"

static struct value *consent_in(struct arena *a, struct slice policy) {
    return statement_labelled(value_get(policy_tree(a, policy), "Statement"), LABEL);
}

/* `consent` may be NULL. Text that is no policy stays as it is, for the API to refuse. */
static struct slice policy_with(struct arena *a, struct slice text, struct value *consent) {
    struct value *policy =
        policy_tree(a, text.len ? text : S("{\"Version\":\"2012-10-17\",\"Statement\":[]}"));
    struct value *statements = value_get(policy, "Statement"),
                 *earlier = statement_labelled(statements, LABEL);
    if (!policy || (consent && earlier ? value_equal(consent, earlier) : consent == earlier)) return text;
    value_remove(statements, earlier);
    if (consent) value_append(statements, NO_SLICE, consent);
    return statements->count ? json_text(a, policy) : S("");
}

struct slice policy_keeping_consent(struct arena *a, struct slice wanted, struct slice current) {
    struct value *consent = consent_in(a, current);
    return consent ? policy_with(a, wanted, consent) : wanted;
}

/* That a queue must agree to a topic. */
struct need {
    struct slice queue, topic_arn; /* with no topic: the queue agreed to some at an earlier start */
    const struct value *source;
    struct config_pass *pass;
    struct slice policy; /* the queue's, in the first of its needs; absent if there is no such queue */
};

/* A queue's needs for topics come before the one for none. */
static int in_order(const void *one, const void *other) {
    const struct need *a = one, *b = other;
    int order = slice_compare(a->queue, b->queue);
    return order ? order : slice_compare(b->topic_arn, a->topic_arn);
}

static void add_need(struct buffer *needs, struct need need) {
    if (need.queue.ptr) buffer_add(needs, slice_at(&need, sizeof need));
}

static struct need *list_needs(struct config_pass *pass, const struct topic_entry *topics, size_t topic_count,
                               size_t *count) {
    struct buffer found = {0};
    for (const struct topic_entry *t = topics; t < topics + topic_count; t++) {
        for (const struct subscription_entry *s = t->subscriptions;
             s < t->subscriptions + t->subscription_count; s++) {
            add_need(&found, (struct need){s->queue, t->arn, s->source, pass});
            add_need(&found, (struct need){s->dead_letter_queue, t->arn, s->redrive_source, pass});
        }
    }
    VALUE_EACH(queue, config_recall(pass, REMEMBERED, NULL))
        add_need(&found, (struct need){queue->key, .pass = pass});
    *count = found.len / sizeof(struct need);
    struct need *needs = (struct need *)arena_take_buffer(pass->arena, &found).ptr;
    qsort(needs, *count, sizeof *needs, in_order);
    return needs;
}

static struct value *queue_input(const struct need *need) {
    struct arena *a = config_calls_arena(need->pass->calls);
    struct value *input = value_new(a, VALUE_OBJECT);
    value_add_text(a, input, "QueueUrl", need->queue);
    return input;
}

static void keep_policy(void *context, const struct value *output) {
    struct need *need = context;
    struct slice policy = value_text(value_get(output, "Attributes"), "Policy");
    need->policy = policy.ptr ? arena_copy(need->pass->arena, policy) : S("");
}

/* Each step gets all the needs of one queue. */

static bool fetch_policy(struct need *first, UNUSED const struct need *end) {
    struct arena *a = config_calls_arena(first->pass->calls);
    struct value *input = queue_input(first);
    value_add_text(a, value_add(a, input, "AttributeNames", VALUE_LIST), NULL, S("Policy"));
    config_call(first->pass->calls,
                (struct config_call){"sqs", "GetQueueAttributes", input, first->source,
                                     .harmless_error = "AWS.SimpleQueueService.NonExistentQueue",
                                     .on_output = keep_policy, .context = first});
    return true;
}

static struct value *consent_to(const struct need *first, const struct need *end) {
    struct arena *a = first->pass->arena;
    struct value *statement = value_new(a, VALUE_OBJECT);
    value_add_text(a, statement, "Sid", LABEL);
    value_add_text(a, statement, "Effect", S("Allow"));
    value_add_text(a, value_add(a, statement, "Principal", VALUE_OBJECT), "Service", S(TOPIC_SERVICE));
    value_add_text(a, statement, "Action", S("sqs:SendMessage"));
    value_add_text(a, statement, "Resource", arn_make(a, first->pass->server, "sqs", first->queue));
    struct value *test =
        value_add(a, value_add(a, statement, "Condition", VALUE_OBJECT), "ArnEquals", VALUE_OBJECT);
    struct value *arns = value_add(a, test, "aws:SourceArn", VALUE_LIST);
    for (const struct need *need = first; need < end; need++)
        if (!slice_equal(need->topic_arn, value_as_text(arns->last)))
            value_add_text(a, arns, NULL, need->topic_arn);
    return statement;
}

static bool set_policy(struct need *first, const struct need *end) {
    struct config_pass *pass = first->pass;
    bool agrees = first->topic_arn.ptr;
    if (!first->policy.ptr)
        return !agrees ||
               tree_refuse(pass->error, first->source, "There is no queue named %.*s. Add it under queues:.",
                           SLICE_ARG(first->queue));
    if (agrees && !config_remember(pass, REMEMBERED, first->queue, value_new(pass->arena, VALUE_OBJECT)))
        return false;
    struct slice wanted = policy_with(pass->arena, first->policy, agrees ? consent_to(first, end) : NULL);
    if (slice_equal(wanted, first->policy)) return true;
    struct arena *a = config_calls_arena(pass->calls);
    struct value *input = queue_input(first);
    value_add_text(a, value_add(a, input, "Attributes", VALUE_OBJECT), "Policy", wanted);
    config_call(pass->calls, (struct config_call){"sqs", "SetQueueAttributes", input, first->source});
    return true;
}

static bool forget_if_unneeded(struct need *first, UNUSED const struct need *end) {
    return first->topic_arn.ptr || config_remember(first->pass, REMEMBERED, first->queue, NULL);
}

bool config_apply_consents(struct config_pass *pass, const struct topic_entry *topics, size_t topic_count) {
    static bool (*const STEPS[])(struct need *, const struct need *) = {fetch_policy, set_policy,
                                                                        forget_if_unneeded};
    size_t count;
    struct need *needs = list_needs(pass, topics, topic_count, &count);
    bool ok = true;
    for (size_t step = 0; ok && step < COUNT_OF(STEPS); step++) {
        for (struct need *first = needs, *end = first; ok && first < needs + count; first = end) {
            while (end < needs + count && slice_equal(end->queue, first->queue)) end++;
            ok = STEPS[step](first, end);
        }
        ok = config_calls_wait(pass->calls, pass->error) && ok;
    }
    return ok;
}
