#include <ctype.h>

#include "api/access.h"
#include "api/arn.h"
#include "api/logs/handlers.h"
#include "api/paging.h"
#include "api/tags.h"

enum { NAME_BYTES_MAX = 512, PAGE_MAX = 50, SCAN_MAX = 2000 };

struct slice log_group_arn(const struct request *r, struct slice name, struct slice suffix) {
    return arn_make(r->arena, r->server, "logs",
                    arena_printf(r->arena, "log-group:%.*s%.*s", SLICE_ARG(name), SLICE_ARG(suffix)));
}

/* From a name or an ARN. */
static struct slice group_name(struct slice identifier) {
    struct arn arn;
    struct slice name = identifier;
    if (arn_parse(identifier, &arn) && slice_take_prefix(&arn.resource, S("log-group:")))
        slice_next(&arn.resource, ':', &name);
    return name;
}

static bool look_up(struct request *r, struct slice name) {
    bool valid = name.len && name.len <= NAME_BYTES_MAX;
    for (size_t i = 0; valid && i < name.len; i++)
        valid = isalnum((uint8_t)name.ptr[i]) || memchr("_-/.#", name.ptr[i], 5);
    if (!valid)
        return refuse(r->error, &LOGS_INVALID,
                      "A log group's name must be 1 to %d letters, digits and the characters _ - / . #",
                      NAME_BYTES_MAX);
    r->resource_name = name;
    r->resource = catalog_get(r->broker, r->arena, LOG_GROUP_KIND, name);
    return true;
}

static bool locate(struct request *r) {
    struct slice name = value_text(r->input, "logGroupName"),
                 identifier = value_text(r->input, "logGroupIdentifier");
    if (!name.ptr == !identifier.ptr)
        return refuse(r->error, &LOGS_INVALID, "Give either logGroupName or logGroupIdentifier.");
    return look_up(r, name.ptr ? name : group_name(identifier));
}

static bool locate_by_arn(struct request *r) {
    struct slice arn = value_text(r->input, "resourceArn"), name = group_name(arn);
    return name.len < arn.len
               ? look_up(r, name)
               : refuse(r->error, &LOGS_INVALID, "resourceArn must be the ARN of a log group.");
}

static bool refuse_no_group(struct request *r) {
    return refuse(r->error, &LOGS_NOT_FOUND, "The specified log group does not exist.");
}

/* Amazon checks a group's actions against this form, so that "log-group:NAME:*" covers them too. */
static struct slice arn_with_stream(const struct request *r) {
    return log_group_arn(
        r, r->resource_name,
        arena_printf(r->arena, ":log-stream:%.*s", SLICE_ARG(value_text(r->input, "logStreamName"))));
}

static struct slice bare_arn(const struct request *r) { return log_group_arn(r, r->resource_name, S("")); }

const struct resource_type LOG_GROUP = {locate, refuse_no_group, arn_with_stream};
const struct resource_type LOG_GROUP_TO_CREATE = {locate, NULL, arn_with_stream};
const struct resource_type LOG_GROUP_BY_ARN = {locate_by_arn, refuse_no_group, bare_arn};
const struct resource_type ALL_LOG_GROUPS = {NULL, NULL, arn_with_stream};

bool read_page_limit(struct request *r, int64_t max, size_t *limit) {
    int64_t given = value_int(r->input, "limit", max);
    *limit = (size_t)given;
    return (given >= 1 && given <= max) ||
           refuse(r->error, &LOGS_INVALID, "The limit must be from 1 to %ld.", max);
}

bool refuse_token(struct request *r) {
    return refuse(r->error, &LOGS_INVALID, "The specified nextToken is invalid.");
}

struct logs_work {
    bool (*run)(struct request *);
};

static bool run_with_logs(struct request *r) {
    logs_begin(api_monitor(r->api));
    bool done = ((struct logs_work *)r->state)->run(r);
    return logs_end(api_monitor(r->api), r->error) && done;
}

bool finish_with_logs(struct request *r, bool (*work)(struct request *)) {
    struct logs_work *state = r->state = ARENA_NEW(r->arena, struct logs_work);
    state->run = work;
    return finish_on_monitor(r, run_with_logs);
}

static bool save(struct request *r, const struct value *group) {
    return catalog_put(r->broker, LOG_GROUP_KIND, r->resource_name, group, r->error);
}

static bool is_standard_class(const struct request *r) {
    struct slice class = value_text(r->input, "logGroupClass");
    return !class.ptr || slice_is(class, "STANDARD");
}

bool logs_create_group(struct request *r) {
    const char *unknown =
        value_text(r->input, "kmsKeyId").len ? "kmsKeyId: logs are encrypted with its own key"
        : !is_standard_class(r)              ? "a logGroupClass other than STANDARD"
        : value_bool(r->input, "deletionProtectionEnabled", false) ? "deletionProtectionEnabled"
                                                                   : NULL;
    if (unknown) return refuse(r->error, &LOGS_INVALID, "Sluice does not implement %s.", unknown);
    if (r->resource) return refuse(r->error, &LOGS_EXISTS, "The specified log group already exists");
    struct value *group = log_group_new(r->broker, r->arena), *tags = value_get(r->input, "tags");
    if (value_count(tags) && !access_require(r, "logs:TagResource", bare_arn(r), NULL)) return false;
    return tags_add(r, group, tags, &LOGS_INVALID) && save(r, group);
}

/* The group is gone whether or not this frees its events: a later sweep will. */
static bool sweep(struct request *r) {
    logs_begin(api_monitor(r->api));
    logs_sweep(api_monitor(r->api));
    logs_end(api_monitor(r->api), NULL);
    return true;
}

bool logs_delete_group(struct request *r) { return save(r, NULL) && finish_on_monitor(r, sweep); }

bool logs_put_retention(struct request *r) {
    static const int64_t ALLOWED[] = {1,   3,   5,   7,   14,   30,   60,   90,   120,  150,  180,
                                      365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653};
    int64_t days = value_int(r->input, "retentionInDays", 0);
    struct buffer list = {0};
    bool allowed = false;
    for (size_t i = 0; i < COUNT_OF(ALLOWED); i++) {
        allowed |= ALLOWED[i] == days;
        buffer_printf(&list, "%s%ld", i ? ", " : "", ALLOWED[i]);
    }
    const char *valid = arena_take_buffer(r->arena, &list).ptr;
    if (!allowed)
        return refuse(r->error, &LOGS_INVALID, "Invalid retention value. Valid values are: [%s]", valid);
    struct value *group = edit_resource(r);
    value_set_int(r->arena, group, "RetentionDays", days);
    return save(r, group);
}

bool logs_delete_retention(struct request *r) {
    struct value *group = edit_resource(r);
    value_remove(group, value_get(group, "RetentionDays"));
    return save(r, group);
}

bool logs_tag(struct request *r) {
    struct value *group = edit_resource(r);
    return tags_add(r, group, value_get(r->input, "tags"), &LOGS_INVALID) && save(r, group);
}

bool logs_untag(struct request *r) {
    struct value *group = edit_resource(r), *keys = value_get(r->input, "tagKeys");
    return tags_remove(r, group, keys ? keys : value_get(r->input, "tags"), &LOGS_INVALID) && save(r, group);
}

bool logs_list_tags(struct request *r) {
    value_append(r->output, S("tags"), tags_of(r->arena, r->resource));
    return true;
}

static bool is_listed(const struct request *r, struct slice name) {
    const struct value *identifiers = value_get(r->input, "logGroupIdentifiers");
    struct slice pattern = value_text(r->input, "logGroupNamePattern");
    bool named = !value_count(identifiers);
    VALUE_EACH(identifier, identifiers) named |= slice_equal(group_name(identifier->text), name);
    return named && is_standard_class(r) && (!pattern.len || slice_contains(name, pattern));
}

static void describe_group(struct request *r, struct value *list, const struct document *group) {
    struct arena *a = r->arena;
    struct value *shown = value_add(a, list, NULL, VALUE_OBJECT);
    int64_t days = value_int(group->value, "RetentionDays", 0);
    value_add_text(a, shown, "logGroupName", group->name);
    value_add_int(a, shown, "creationTime", value_int(group->value, "CreationTime", 0));
    if (days) value_add_int(a, shown, "retentionInDays", days);
    value_add_int(a, shown, "metricFilterCount", 0);
    value_add_text(a, shown, "arn", log_group_arn(r, group->name, S(":*")));
    value_add_int(a, shown, "storedBytes", log_group_bytes(api_monitor(r->api), group));
    value_add_text(a, shown, "logGroupClass", S("STANDARD"));
    value_add_text(a, shown, "logGroupArn", log_group_arn(r, group->name, S("")));
}

static bool describe_groups(struct request *r) {
    size_t limit, at = 0;
    struct slice after;
    if (!read_page_limit(r, PAGE_MAX, &limit)) return false;
    if (!page_token_read(r, value_text(r->input, "nextToken"), &after)) return refuse_token(r);

    struct document_page page = catalog_list(r->broker, r->arena, LOG_GROUP_KIND,
                                             value_text(r->input, "logGroupNamePrefix"), after, SCAN_MAX);
    struct value *list = value_add(r->arena, r->output, "logGroups", VALUE_LIST);
    for (; at < page.count && list->count < limit; at++)
        if (is_listed(r, page.documents[at]->name)) describe_group(r, list, page.documents[at]);
    if (at && (at < page.count || page.more))
        value_add_text(r->arena, r->output, "nextToken", page_token_make(r, page.documents[at - 1]->name));
    return true;
}

bool logs_describe_groups(struct request *r) { return finish_with_logs(r, describe_groups); }
