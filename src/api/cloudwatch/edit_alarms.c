/* The actions that change alarms. */
#include <math.h>

#include "api/access.h"
#include "api/arn.h"
#include "api/cloudwatch/alarm.h"
#include "api/cloudwatch/cloudwatch.h"
#include "api/tags.h"
#include "base/encoding.h"
#include "base/json.h"

enum {
    NAME_CHARS_MAX = 255,
    DESCRIPTION_CHARS_MAX = 1024,
    REASON_CHARS_MAX = 1023,
    REASON_DATA_CHARS_MAX = 4000
};
enum { ACTIONS_MAX = 5, NAMES_MAX = 100 };

static bool look_up(struct request *r, struct slice name) {
    bool printable = true;
    for (size_t i = 0; i < name.len; i++) printable &= (uint8_t)name.ptr[i] >= ' ';
    if (!name.len || utf8_length(name) > NAME_CHARS_MAX || !printable)
        return refuse(r->error, &CW_VALIDATION,
                      "An alarm's name must be 1 to %d characters, none of them a control character.",
                      NAME_CHARS_MAX);
    r->resource_name = name;
    r->resource = catalog_get(r->broker, r->arena, ALARM_KIND, name);
    return true;
}

static bool locate(struct request *r) { return look_up(r, value_text(r->input, "AlarmName")); }

static bool locate_by_arn(struct request *r) {
    struct arn arn;
    if (!arn_parse(value_text(r->input, "ResourceARN"), &arn) ||
        !slice_take_prefix(&arn.resource, S("alarm:")))
        return refuse(r->error, &CW_INVALID_VALUE, "ResourceARN must be the ARN of an alarm.");
    return look_up(r, arn.resource);
}

static bool locate_first(struct request *r) {
    const struct value *names = value_get(r->input, "AlarmNames");
    if (value_count(names) < 1 || names->count > NAMES_MAX)
        return refuse(r->error, &CW_VALIDATION, "AlarmNames must hold 1 to %d names.", NAMES_MAX);
    return look_up(r, names->first->text);
}

/* With no name it stands for all alarms. */
static bool locate_to_read(struct request *r) {
    const struct value *first = value_first(value_get(r->input, "AlarmNames"));
    r->resource_name = first ? first->text : value_text(r->input, "AlarmName");
    if (!r->resource_name.ptr)
        r->resource_name = S("*");
    else
        r->resource = catalog_get(r->broker, r->arena, ALARM_KIND, r->resource_name);
    return true;
}

static bool refuse_no_alarm(struct request *r) {
    return refuse(r->error, value_get(r->input, "ResourceARN") ? &CW_NO_RESOURCE : &CW_NOT_FOUND,
                  "The alarm %.*s does not exist.", SLICE_ARG(r->resource_name));
}

static struct slice arn_of(const struct request *r) {
    return alarm_arn(r->arena, r->server, r->resource_name);
}

const struct resource_type ALARM_BY_NAME = {locate, refuse_no_alarm, arn_of};
const struct resource_type ALARM_TO_PUT = {locate, NULL, arn_of};
const struct resource_type ALARM_BY_ARN = {locate_by_arn, refuse_no_alarm, arn_of};
const struct resource_type ALARMS_BY_NAMES = {locate_first, NULL, arn_of};
const struct resource_type ALARMS_TO_READ = {locate_to_read, NULL, arn_of};

bool check_each_alarm_is_allowed(struct request *r) {
    const char *permission = arena_printf(r->arena, "cloudwatch:%s", r->action->permission).ptr;
    VALUE_EACH(name, value_get(r->input, "AlarmNames")) {
        if (!access_require(r, permission, alarm_arn(r->arena, r->server, name->text),
                            catalog_get(r->broker, r->arena, ALARM_KIND, name->text)))
            return false;
    }
    return true;
}

static bool save(struct request *r, const struct value *alarm) {
    return (r->resource && value_equal(r->resource->value, alarm)) ||
           catalog_put(r->broker, ALARM_KIND, r->resource_name, alarm, r->error);
}

static bool check_length(struct request *r, const char *parameter, size_t max) {
    return utf8_length(value_text(r->input, parameter)) <= max ||
           refuse(r->error, &CW_VALIDATION, "%s must be at most %zu characters long.", parameter, max);
}

static bool check_actions(struct request *r, const struct value *definition) {
    for (size_t i = 0; i < STATE_COUNT; i++) {
        const struct value *list = value_get(definition, ACTION_LISTS[i]);
        if (value_count(list) > ACTIONS_MAX)
            return refuse(r->error, &CW_VALIDATION, "%s may hold at most %d actions.", ACTION_LISTS[i],
                          ACTIONS_MAX);
        VALUE_EACH(arn, list) {
            if (!check_alarm_action(r, arn->text)) return false;
        }
    }
    return true;
}

static bool add_tags(struct request *r, struct value *alarm) {
    return tags_add(r, alarm, tags_from_pairs(r->arena, value_get(r->input, "Tags")), &CW_INVALID_VALUE);
}

static void note_change(struct request *r, struct slice name, const char *type, const char *done) {
    struct arena *a = r->arena;
    struct value *data = value_new(a, VALUE_OBJECT);
    value_add_text(a, data, "type", slice_of(type));
    if (!r->state) r->state = value_new(a, VALUE_LIST);
    value_append(r->state, NO_SLICE,
                 history_item(a, name, "ConfigurationUpdate",
                              arena_printf(a, "Alarm \"%.*s\" %s", SLICE_ARG(name), done), data));
}

static bool record_changes(struct request *r) {
    VALUE_EACH(item, r->state) record_alarm_event(r->api, item);
    struct evaluator *evaluator = service_state(r->api, &CLOUDWATCH_SERVICE);
    if (evaluator) evaluator_wake(evaluator);
    return true;
}

/* Before the services start, as when the config file is applied, there is only the catalog to change. */
bool alarms_finish_changes(struct request *r) {
    if (r->state && service_state(r->api, &CLOUDWATCH_SERVICE)) return finish_on_monitor(r, record_changes);
    request_finish(r);
    return true;
}

/* As on Amazon, tags count only when the alarm is new. */
static struct value *new_alarm(struct request *r, int64_t now_ms) {
    struct arena *a = r->arena;
    struct value *alarm = value_new(a, VALUE_OBJECT), *state = value_add(a, alarm, "State", VALUE_OBJECT);
    value_add_text(a, state, "Value", slice_of(STATE_NAMES[STATE_INSUFFICIENT_DATA]));
    value_add_text(a, state, "Reason", S("Unchecked: Initial alarm creation"));
    value_add_int(a, state, "Updated", now_ms);
    value_add_int(a, state, "Transitioned", now_ms);
    if (value_count(value_get(r->input, "Tags")) &&
        !access_require(r, "cloudwatch:TagResource", arn_of(r), NULL))
        return NULL;
    return add_tags(r, alarm) ? alarm : NULL;
}

const struct value *alarm_prepare(struct request *r, struct value *definition, const struct document *old) {
    struct arena *a = r->arena;
    struct alarm compiled;
    if (!alarm_compile(a, definition, &compiled, r->error) || !check_actions(r, definition)) return NULL;
    for (size_t i = 0; i < STATE_COUNT; i++) value_ensure(a, definition, ACTION_LISTS[i], VALUE_LIST);
    value_ensure(a, definition, "Dimensions", VALUE_LIST);
    if (!value_get(definition, "ActionsEnabled")) value_add_bool(a, definition, "ActionsEnabled", true);
    VALUE_EACH(query, value_get(definition, "Metrics")) {
        if (!value_get(query, "ReturnData")) value_add_bool(a, query, "ReturnData", true);
    }
    if (old && slice_equal(json_text(a, definition), json_text(a, value_get(old->value, "Definition"))))
        return old->value;

    int64_t now_ms = broker_wall_ms(r->broker);
    struct value *alarm = old ? value_copy(a, old->value) : new_alarm(r, now_ms);
    if (!alarm) return NULL;
    value_set(alarm, S("Definition"), definition);
    value_set_int(a, alarm, "ConfiguredMs", now_ms);
    note_change(r, value_text(definition, "AlarmName"), old ? "Update" : "Create",
                old ? "updated" : "created");
    return alarm;
}

bool cloudwatch_put_alarm(struct request *r) {
    struct value *definition = value_copy(r->arena, r->input);
    value_remove(definition, value_get(definition, "Tags"));
    if (!check_length(r, "AlarmDescription", DESCRIPTION_CHARS_MAX)) return false;
    const struct value *alarm = alarm_prepare(r, definition, r->resource);
    return alarm && save(r, alarm) && alarms_finish_changes(r);
}

struct change alarm_prepare_deletion(struct request *r, const struct document *alarm) {
    note_change(r, alarm->name, "Delete", "deleted");
    return (struct change){ALARM_KIND, alarm->name};
}

enum alarm_change { DELETE, ENABLE, DISABLE };

static struct value *with_actions(struct request *r, const struct document *alarm, bool enabled) {
    struct value *edited = value_copy(r->arena, alarm->value);
    value_get(value_get(edited, "Definition"), "ActionsEnabled")->boolean = enabled;
    value_set_int(r->arena, edited, "ConfiguredMs", broker_wall_ms(r->broker));
    return edited;
}

/* All or none. Names that no alarm has are passed over. */
static bool change_each(struct request *r, enum alarm_change how) {
    struct change changes[NAMES_MAX];
    size_t count = 0;
    if (!check_each_alarm_is_allowed(r)) return false;
    VALUE_EACH(name, value_get(r->input, "AlarmNames")) {
        const struct document *alarm = catalog_get(r->broker, r->arena, ALARM_KIND, name->text);
        for (size_t i = 0; alarm && i < count; i++)
            if (slice_equal(changes[i].name, name->text)) alarm = NULL;
        if (!alarm) continue;
        if (how == ENABLE && !check_actions(r, alarm_of(alarm)->definition)) return false;
        if (how != DELETE) note_change(r, alarm->name, "Update", "updated");
        changes[count++] =
            how == DELETE ? alarm_prepare_deletion(r, alarm)
                          : (struct change){ALARM_KIND, alarm->name, with_actions(r, alarm, how == ENABLE)};
    }
    return (!count || catalog_commit(r->broker, changes, count, r->error)) && alarms_finish_changes(r);
}

bool cloudwatch_delete_alarms(struct request *r) { return change_each(r, DELETE); }
bool cloudwatch_enable_actions(struct request *r) { return change_each(r, ENABLE); }
bool cloudwatch_disable_actions(struct request *r) { return change_each(r, DISABLE); }

/* Read again here, since only the monitor's loop changes an alarm's state. */
static bool set_state(struct request *r) {
    struct transition *t = r->state;
    struct evaluator *evaluator = service_state(r->api, &CLOUDWATCH_SERVICE);
    if (!evaluator) return refuse(r->error, &ERROR_UNAVAILABLE, "Alarms are not being evaluated at present.");
    t->alarm = catalog_get(r->broker, r->arena, ALARM_KIND, r->resource_name);
    return t->alarm ? evaluator_apply(evaluator, t, r->error) : refuse_no_alarm(r);
}

bool cloudwatch_set_alarm_state(struct request *r) {
    struct transition *t = r->state = ARENA_NEW(r->arena, struct transition);
    *t = (struct transition){NULL,
                             place_among(value_text(r->input, "StateValue"), STATE_NAMES, STATE_COUNT),
                             value_text(r->input, "StateReason"),
                             value_text(r->input, "StateReasonData"),
                             broker_wall_ms(r->broker),
                             NAN};
    if (t->state == STATE_COUNT)
        return refuse(r->error, &CW_VALIDATION, "StateValue must be OK, ALARM or INSUFFICIENT_DATA.");
    if (!check_length(r, "StateReason", REASON_CHARS_MAX) ||
        !check_length(r, "StateReasonData", REASON_DATA_CHARS_MAX))
        return false;
    const struct value *data = t->reason_data.len ? json_parse(r->arena, t->reason_data, r->error) : NULL;
    if (r->error->kind) return refuse(r->error, &CW_INVALID_FORMAT, "StateReasonData must be JSON.");
    VALUE_EACH(point, value_get(data, "recentDatapoints")) {
        if (point->type == VALUE_INT) t->latest = (double)point->integer;
        if (point->type == VALUE_REAL) t->latest = point->real;
    }
    return finish_on_monitor(r, set_state);
}

bool cloudwatch_tag(struct request *r) {
    struct value *alarm = edit_resource(r);
    return add_tags(r, alarm) && save(r, alarm);
}

bool cloudwatch_untag(struct request *r) {
    struct value *alarm = edit_resource(r);
    return tags_remove(r, alarm, value_get(r->input, "TagKeys"), &CW_INVALID_VALUE) && save(r, alarm);
}
