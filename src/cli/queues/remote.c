#include "cli/queues/remote.h"

static const struct {
    const char *word, *name;
} STATES[] = {{"available", "Available"}, {"in-flight", "InFlight"}, {"delayed", "Delayed"}};

struct value *sqs_call(struct cli *cli, const char *action, const struct value *input) {
    return client_call(cli->client, cli->arena, &CLIENT_SQS, action, input, cli->error);
}

bool remote_queue_find(struct cli *cli, const char *text, struct remote_queue *q) {
    struct slice given = slice_of(text);
    bool is_url = strstr(text, "://");
    while (is_url && slice_ends_with(given, S("/"))) given.len--;
    *q = (struct remote_queue){cli, slice_after_last(given, is_url ? '/' : ':'), given};
    q->fifo = slice_ends_with(q->name, S(".fifo"));
    if (is_url) return true;

    struct value *input = value_new(cli->arena, VALUE_OBJECT);
    value_add_text(cli->arena, input, "QueueName", q->name);
    /* Without the ARN's account, Amazon would answer with the caller's own queue of that name. */
    if (slice_starts_with(given, S("arn:")))
        value_add_text(cli->arena, input, "QueueOwnerAWSAccountId",
                       slice_after_last(slice_head(given, given.len - q->name.len - 1), ':'));
    const struct value *output = sqs_call(cli, "GetQueueUrl", input);
    q->url = value_text(output, "QueueUrl");
    if (!output && cli->error->kind == &CLI_NOT_FOUND)
        error_set(cli->error, &CLI_NOT_FOUND, "There is no queue named %.*s on %s.", SLICE_ARG(q->name),
                  client_access(cli->client)->endpoint);
    return output;
}

struct value *remote_input(const struct remote_queue *q, struct arena *a) {
    struct value *input = value_new(a, VALUE_OBJECT);
    value_add_text(a, input, "QueueUrl", q->url);
    return input;
}

const struct value *remote_attributes(const struct remote_queue *q) {
    struct arena *a = q->cli->arena;
    struct value *input = remote_input(q, a);
    value_add_text(a, value_add(a, input, "AttributeNames", VALUE_LIST), NULL, S("All"));
    struct value *output = sqs_call(q->cli, "GetQueueAttributes", input);
    return output ? value_ensure(a, output, "Attributes", VALUE_OBJECT) : NULL;
}

const struct value *remote_attributes_if_allowed(const struct remote_queue *q) {
    const struct value *attributes = remote_attributes(q);
    return attributes || q->cli->error->kind != &CLI_DENIED ? attributes
                                                            : value_new(q->cli->arena, VALUE_OBJECT);
}

int64_t attribute_number(const struct value *attributes, const char *name, int64_t otherwise) {
    int64_t number;
    return slice_to_int(value_text(attributes, name), &number) ? number : otherwise;
}

int64_t attributes_depth(const struct value *attributes) {
    return attribute_number(attributes, "ApproximateNumberOfMessages", 0) +
           attribute_number(attributes, "ApproximateNumberOfMessagesNotVisible", 0) +
           attribute_number(attributes, "ApproximateNumberOfMessagesDelayed", 0);
}

bool split_pair(struct cli *cli, const char *flag, const char *text, struct slice *name,
                struct slice *value) {
    *value = slice_of(text);
    return (slice_next(value, '=', name) && name->len && value->ptr) ||
           refuse(cli->error, &CLI_USAGE, "%s takes NAME=VALUE, not '%s'.", flag, text);
}

bool conditions_given(const struct conditions *c) {
    return c->ids.count || c->state || c->text || c->pattern || c->attribute || c->group;
}

struct slice state_word(struct slice state) {
    for (size_t i = 0; i < COUNT_OF(STATES); i++)
        if (slice_is(state, STATES[i].name)) return slice_of(STATES[i].word);
    return state;
}

struct value *remote_search_input(const struct remote_queue *q, const struct conditions *c) {
    struct arena *a = q->cli->arena;
    struct value *input = remote_input(q, a);
    for (size_t i = 0; i < c->ids.count; i++)
        value_add_text(a, value_ensure(a, input, "MessageIds", VALUE_LIST), NULL, slice_of(c->ids.texts[i]));
    for (size_t i = 0; c->state && i < COUNT_OF(STATES); i++)
        if (strcasecmp(c->state, STATES[i].word) == 0 || strcasecmp(c->state, STATES[i].name) == 0)
            value_add_text(a, input, "State", slice_of(STATES[i].name));
    if (c->state && !value_get(input, "State")) {
        error_set(q->cli->error, &CLI_USAGE, "--state must be available, in-flight or delayed, not '%s'.",
                  c->state);
        return NULL;
    }
    struct slice value = slice_of(c->attribute), name = NO_SLICE;
    slice_next(&value, '=', &name);
    value_add_text(a, input, "AttributeName", name);
    value_add_text(a, input, "AttributeValue", value);
    value_add_text(a, input, "Text", slice_of(c->text));
    value_add_text(a, input, "Pattern", slice_of(c->pattern));
    value_add_text(a, input, "MessageGroupId", slice_of(c->group));
    return input;
}

struct value *remote_receive_input(const struct remote_queue *q, struct arena *a, int64_t max, int64_t wait_s,
                                   int64_t visibility_s) {
    struct value *input = remote_input(q, a);
    value_add_int(a, input, "MaxNumberOfMessages", MIN(max, RECEIVE_MAX));
    value_add_int(a, input, "WaitTimeSeconds", wait_s);
    if (visibility_s >= 0) value_add_int(a, input, "VisibilityTimeout", visibility_s);
    value_add_text(a, value_add(a, input, "AttributeNames", VALUE_LIST), NULL, S("All"));
    value_add_text(a, value_add(a, input, "MessageAttributeNames", VALUE_LIST), NULL, S("All"));
    return input;
}
