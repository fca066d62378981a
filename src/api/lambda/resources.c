/* How a request names a function or a trigger, and how a change to one is saved. */
#include "api/lambda/engine.h"
#include "api/lambda/handlers.h"
#include "base/json.h"

enum { FUNCTION_NAME_MAX = 64, CHANGES_MAX = 4 };

#define TRIGGER_PREFIX "event-source-mapping:"

static struct slice split_reference(struct slice reference, struct slice *qualifier) {
    struct arn arn;
    struct slice name = NO_SLICE, after_account = reference, account;
    if (arn_parse(reference, &arn)) {
        reference = slice_is(arn.service, "lambda") ? arn.resource : NO_SLICE;
        if (!slice_take_prefix(&reference, S("function:"))) return NO_SLICE;
    } else if (slice_next(&after_account, ':', &account) && is_digits(account) &&
               slice_take_prefix(&after_account, S("function:"))) {
        reference = after_account;
    }
    slice_next(&reference, ':', &name);
    *qualifier = reference;
    return is_plain_name(name, FUNCTION_NAME_MAX) ? name : NO_SLICE;
}

static bool is_latest(struct slice qualifier) { return !qualifier.ptr || slice_is(qualifier, "$LATEST"); }

struct slice function_name_in(struct slice reference) {
    struct slice qualifier = NO_SLICE, name = split_reference(reference, &qualifier);
    return is_latest(qualifier) ? name : NO_SLICE;
}

struct slice function_arn(struct arena *a, const struct api_options *server, struct slice name) {
    return arn_make(a, server, "lambda", arena_printf(a, "function:%.*s", SLICE_ARG(name)));
}

struct slice trigger_arn(const struct request *r, struct slice uuid) {
    return arn_make(r->arena, r->server, "lambda",
                    arena_printf(r->arena, TRIGGER_PREFIX "%.*s", SLICE_ARG(uuid)));
}

bool read_function_name(struct request *r, struct slice reference, struct slice *name) {
    struct slice qualifier = NO_SLICE;
    *name = split_reference(reference, &qualifier);
    if (!name->ptr)
        return refuse_constraint(r, "FunctionName", reference,
                                 "be 1 to 64 letters, digits, hyphens and underscores, or a function's ARN");
    return (is_latest(qualifier) && is_latest(value_text(r->input, "Qualifier"))) ||
           refuse(r->error, &LAMBDA_INVALID,
                  "Sluice does not implement aliases or versions: the only qualifier is $LATEST.");
}

static bool look_up(struct request *r, const char *kind, struct slice name) {
    r->resource_name = name;
    r->resource = catalog_get(r->broker, r->arena, kind, name);
    return true;
}

static bool locate_function_by(struct request *r, const char *member) {
    struct slice name;
    return read_function_name(r, value_text(r->input, member), &name) && look_up(r, FUNCTION_KIND, name);
}

static bool locate_function(struct request *r) { return locate_function_by(r, "FunctionName"); }
static bool locate_trigger(struct request *r) {
    return look_up(r, TRIGGER_KIND, value_text(r->input, "UUID"));
}

static struct slice arn_of_function(const struct request *r) {
    return function_arn(r->arena, r->server, r->resource_name);
}
static struct slice arn_of_trigger(const struct request *r) { return trigger_arn(r, r->resource_name); }

static bool refuse_no_function(struct request *r) {
    return refuse(r->error, &LAMBDA_NOT_FOUND, "Function not found: %s", arn_of_function(r).ptr);
}

static bool refuse_no_trigger(struct request *r) {
    return refuse(r->error, &LAMBDA_NOT_FOUND, "The resource you requested does not exist.");
}

/* Absent if the resource to tag is a function. */
static struct slice tagged_trigger(const struct request *r) {
    struct arn arn;
    bool is_trigger = arn_parse(value_text(r->input, "Resource"), &arn) &&
                      slice_take_prefix(&arn.resource, S(TRIGGER_PREFIX));
    return is_trigger ? arn.resource : NO_SLICE;
}

static bool locate_tagged(struct request *r) {
    return tagged_trigger(r).ptr ? look_up(r, TRIGGER_KIND, tagged_trigger(r))
                                 : locate_function_by(r, "Resource");
}

static bool refuse_no_tagged(struct request *r) {
    return tagged_trigger(r).ptr ? refuse_no_trigger(r) : refuse_no_function(r);
}
static struct slice arn_of_tagged(const struct request *r) {
    return tagged_trigger(r).ptr ? arn_of_trigger(r) : arn_of_function(r);
}

static void add_principal_key(const struct request *r, struct value *keys) {
    value_add_text(r->arena, keys, "lambda:Principal", value_text(r->input, "Principal"));
}

static void add_function_key(const struct request *r, struct value *keys) {
    struct slice name = function_name_in(value_text(r->input, "FunctionName"));
    if (!name.ptr && r->resource) name = value_text(r->resource->value, "Function");
    if (name.ptr)
        value_add_text(r->arena, keys, "lambda:FunctionArn", function_arn(r->arena, r->server, name));
}

const struct resource_type FUNCTION_BY_NAME = {locate_function, refuse_no_function, arn_of_function,
                                               add_principal_key};
const struct resource_type FUNCTION_TO_CREATE = {locate_function, NULL, arn_of_function};
const struct resource_type TRIGGER_BY_UUID = {locate_trigger, refuse_no_trigger, arn_of_trigger,
                                              add_function_key};
const struct resource_type TRIGGER_TO_CREATE = {NULL, .condition_keys = add_function_key};
const struct resource_type TAGGED_BY_ARN = {locate_tagged, refuse_no_tagged, arn_of_tagged};

bool is_needless(struct request *r, const struct value *edited) {
    return r->call->dialect == DIALECT_CONFIG && r->resource && edited &&
           slice_equal(json_text(r->arena, edited), json_text(r->arena, r->resource->value));
}

static void follow_function(struct visit *visit) {
    engine_follow_function(visit->engine, visit->request->resource_name);
    visit_end(visit);
}

static void follow_trigger(struct visit *visit) {
    engine_follow_trigger(visit->engine, visit->request->resource_name);
    visit_end(visit);
}

bool save_resource(struct request *r, const char *kind, const struct value *value,
                   const struct change *others, size_t other_count) {
    struct change changes[CHANGES_MAX] = {{kind, r->resource_name, value}};
    ASSERT(other_count < CHANGES_MAX);
    for (size_t i = 0; i < other_count; i++) changes[i + 1] = others[i];
    if (!is_needless(r, value) && !catalog_commit(r->broker, changes, other_count + 1, r->error))
        return false;
    if (!visit_start(r, strcmp(kind, FUNCTION_KIND) == 0 ? follow_function : follow_trigger))
        request_finish(r);
    return true;
}
