/* The `queues:` section. Each step is taken for all queues before the next, so their order does not matter.
 */
#include "base/json.h"
#include "cli/config/queue_entry.h"
#include "cli/config/topic_consent.h"

struct queue {
    struct queue_entry wanted; /* less what turns out to be so already */
    struct slice url;          /* absent while the queue does not exist */
    struct config_pass *pass;
};

static void keep_url(void *context, const struct value *output) {
    struct queue *q = context;
    q->url = arena_copy(q->pass->arena, value_text(output, "QueueUrl"));
}

/* An input that names the queue. */
static struct value *new_input(struct queue *q) {
    struct arena *a = config_calls_arena(q->pass->calls);
    struct value *input = value_new(a, VALUE_OBJECT);
    value_add_text(a, input, q->url.ptr ? "QueueUrl" : "QueueName",
                   q->url.ptr ? q->url : q->wanted.source->key);
    return input;
}

static void call_sqs(struct queue *q, struct config_call call) {
    call.service = "sqs";
    call.context = q;
    if (!call.source) call.source = q->wanted.source;
    config_call(q->pass->calls, call);
}

static void look_up(struct queue *q) {
    call_sqs(q, (struct config_call){.action = "GetQueueUrl",
                                     .input = new_input(q),
                                     .on_output = keep_url,
                                     .harmless_error = "AWS.SimpleQueueService.NonExistentQueue"});
}

/* An unset attribute equals "", and JSON is compared by meaning. */
static bool same_attribute(struct slice a, struct slice b) {
    if (slice_equal(a, b)) return true;
    if (!slice_starts_with(a, S("{")) || !b.ptr) return false;
    struct arena scratch = {0};
    struct error ignored;
    const struct value *parsed = json_parse(&scratch, a, &ignored);
    bool same = parsed && value_equal(parsed, json_parse(&scratch, b, &ignored));
    arena_free(&scratch);
    return same;
}

static bool same_tag(struct slice wanted, struct slice current) {
    return current.ptr && slice_equal(wanted, current);
}

static void drop_unchanged(struct value *wanted, const struct value *current,
                           bool (*same)(struct slice, struct slice)) {
    for (struct value *member = value_first(wanted), *next; member; member = next) {
        next = member->next;
        if (same(member->text, value_as_text(value_find(current, member->key)))) value_remove(wanted, member);
    }
}

static void compare_attributes(void *context, const struct value *output) {
    struct queue *q = context;
    const struct value *current = value_get(output, "Attributes");
    struct value *policy = value_get(q->wanted.attributes, "Policy");
    if (policy)
        policy->text = policy_keeping_consent(q->pass->arena, policy->text, value_text(current, "Policy"));
    drop_unchanged(q->wanted.attributes, current, same_attribute);
}

static void compare_tags(void *context, const struct value *output) {
    drop_unchanged(((struct queue *)context)->wanted.tags, value_get(output, "Tags"), same_tag);
}

static void compare(struct queue *q) {
    if (q->url.ptr && q->wanted.attributes->count) {
        struct arena *a = config_calls_arena(q->pass->calls);
        struct value *input = new_input(q);
        value_add_text(a, value_add(a, input, "AttributeNames", VALUE_LIST), NULL, S("All"));
        call_sqs(q, (struct config_call){
                        .action = "GetQueueAttributes", .input = input, .on_output = compare_attributes});
    }
    if (q->url.ptr && q->wanted.tags->count)
        call_sqs(q, (struct config_call){
                        .action = "ListQueueTags", .input = new_input(q), .on_output = compare_tags});
}

/* A new RedrivePolicy waits until its target exists, and allows it. */
static bool links_to_another(const struct value *attribute) {
    return slice_is(attribute->key, "RedrivePolicy") && attribute->text.len;
}

/* An input with the attributes that link to another queue, or with the others. */
static struct value *attributes_input(struct queue *q, bool linking) {
    struct arena *a = config_calls_arena(q->pass->calls);
    struct value *input = new_input(q);
    VALUE_EACH(attribute, q->wanted.attributes) {
        if (links_to_another(attribute) == linking)
            value_append(value_ensure(a, input, "Attributes", VALUE_OBJECT), attribute->key,
                         value_new_text(a, attribute->text));
    }
    return input;
}

static void create_or_update(struct queue *q) {
    struct value *input = attributes_input(q, false);
    if (!q->url.ptr)
        call_sqs(q,
                 (struct config_call){
                     .action = "CreateQueue", .input = input, .blame_member = true, .on_output = keep_url});
    else if (value_get(input, "Attributes"))
        call_sqs(q,
                 (struct config_call){.action = "SetQueueAttributes", .input = input, .blame_member = true});
}

static void link_and_tag(struct queue *q) {
    struct value *input = attributes_input(q, true);
    if (value_get(input, "Attributes"))
        call_sqs(q, (struct config_call){
                        .action = "SetQueueAttributes", .input = input, .source = q->wanted.redrive_source});
    if (!q->wanted.tags->count) return;
    input = new_input(q);
    value_append(input, S("Tags"), q->wanted.tags);
    call_sqs(q, (struct config_call){.action = "TagQueue", .input = input, .source = q->wanted.tags_source});
}

bool config_apply_queues(struct config_pass *pass, const struct value *entries) {
    static void (*const steps[])(struct queue *) = {look_up, compare, create_or_update, link_and_tag};
    struct queue *queues = ARENA_ARRAY(pass->arena, struct queue, value_count(entries));
    size_t count = 0;
    VALUE_EACH(entry, entries) {
        queues[count].pass = pass;
        if (!queue_entry_read(pass, entry, &queues[count++].wanted)) return false;
    }
    for (size_t step = 0; step < COUNT_OF(steps); step++) {
        for (size_t i = 0; i < count; i++) steps[step](&queues[i]);
        if (!config_calls_wait(pass->calls, pass->error)) return false;
    }
    return true;
}
