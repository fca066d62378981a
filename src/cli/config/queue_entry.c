#include "cli/config/queue_entry.h"

#include "base/json.h"
#include "cli/config/readers.h"

static struct slice read_redrive_policy(struct config_pass *pass, const struct value *node) {
    static const char *const names[] = {"deadLetterTargetArn", "maxReceiveCount"};
    const struct value *found[COUNT_OF(names)];
    if (node->type != VALUE_OBJECT) return read_policy(pass, node);
    struct value *policy = value_new(pass->arena, VALUE_OBJECT);
    if (!tree_members(node, names, COUNT_OF(names), found, pass->error) ||
        !add_read(pass, policy, names[0], read_queue_arn, found[0]))
        return NO_SLICE;
    int64_t count;
    if (found[1] && !slice_to_int(read_number(pass, found[1]), &count)) return NO_SLICE;
    if (found[1]) value_add_int(pass->arena, policy, names[1], count);
    return json_text(pass->arena, policy);
}

static struct slice read_redrive_allow_policy(struct config_pass *pass, const struct value *node) {
    static const char *const names[] = {"redrivePermission", "sourceQueueArns"};
    const struct value *found[COUNT_OF(names)];
    if (node->type != VALUE_OBJECT) return read_policy(pass, node);
    struct value *policy = value_new(pass->arena, VALUE_OBJECT);
    if (!tree_members(node, names, COUNT_OF(names), found, pass->error) ||
        !add_read(pass, policy, names[0], read_text, found[0]))
        return NO_SLICE;
    if (found[1]) {
        struct value *arns = value_add(pass->arena, policy, names[1], VALUE_LIST);
        if (found[1]->type != VALUE_LIST && !add_read(pass, arns, NULL, read_queue_arn, found[1]))
            return NO_SLICE;
        VALUE_EACH(queue, found[1]) {
            if (!add_read(pass, arns, NULL, read_queue_arn, queue)) return NO_SLICE;
        }
    }
    return json_text(pass->arena, policy);
}

static const struct attribute {
    const char *name;
    setting_reader *read;
    bool fifo_only;
} attributes[] = {
    {"DelaySeconds", read_number},
    {"MaximumMessageSize", read_number},
    {"MessageRetentionPeriod", read_number},
    {"ReceiveMessageWaitTimeSeconds", read_number},
    {"VisibilityTimeout", read_number},
    {"Policy", read_policy},
    {"RedrivePolicy", read_redrive_policy},
    {"RedriveAllowPolicy", read_redrive_allow_policy},
    {"SqsManagedSseEnabled", read_boolean},
    {"LongDelaysEnabled", read_boolean},
    {"KmsMasterKeyId", read_text},
    {"KmsDataKeyReusePeriodSeconds", read_number},
    {"ContentBasedDeduplication", read_boolean, .fifo_only = true},
    {"DeduplicationScope", read_text, .fifo_only = true},
    {"FifoThroughputLimit", read_text, .fifo_only = true},
};

/* An entry's keys are the attributes and then these. */
enum { KEY_FIFO = COUNT_OF(attributes), KEY_TAGS, KEY_COUNT };

bool queue_entry_read(struct config_pass *pass, const struct value *source, struct queue_entry *entry) {
    const char *names[KEY_COUNT] = {[KEY_FIFO] = "FifoQueue", [KEY_TAGS] = "Tags"};
    const struct value *found[KEY_COUNT];
    for (size_t i = 0; i < COUNT_OF(attributes); i++) names[i] = attributes[i].name;
    if (!tree_members(source, names, KEY_COUNT, found, pass->error)) return false;

    *entry = (struct queue_entry){.source = source,
                                  .attributes = value_new(pass->arena, VALUE_OBJECT),
                                  .tags = value_new(pass->arena, VALUE_OBJECT),
                                  .tags_source = found[KEY_TAGS]};
    bool fifo = slice_ends_with(source->key, S(".fifo"));
    if (!check_fifo(pass, found[KEY_FIFO], source->key, "queue")) return false;
    if (fifo) value_add_text(pass->arena, entry->attributes, "FifoQueue", S("true"));
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        if (found[i] && attributes[i].fifo_only && !fifo)
            return tree_refuse(pass->error, found[i], "Only for a FIFO queue, whose name ends in .fifo.");
        if (!add_read(pass, entry->attributes, names[i], attributes[i].read, found[i])) return false;
        if (attributes[i].read == read_redrive_policy) entry->redrive_source = found[i];
    }
    return read_tags(pass, entry->tags_source, entry->tags);
}
