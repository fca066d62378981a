/* How a request names its user, role or policy. */
#include "api/iam/handlers.h"
#include "broker/messages.h"

const struct entity_type *type_of(const struct request *r) {
    const struct entity_type *type = CONTAINER_OF(r->action->resource, struct iam_resource, base)->type;
    if (type) return type;
    return entity_name_in_arn(&ROLE, value_text(r->input, "PolicySourceArn")).ptr ? &ROLE : &USER;
}

struct slice arn_of(const struct request *r, const struct entity_type *type, const struct value *entity) {
    return entity_arn(r->arena, r->server, type, entity);
}

struct change entity_change(struct request *r, struct slice name, const struct value *entity) {
    return (struct change){type_of(r)->kind, lower_case(r->arena, name), entity};
}

static bool has_name(const struct identity *caller, const void *name) {
    return slice_equal_nocase(caller->name, *(const struct slice *)name);
}

static void recheck_polls(struct request *r, const struct value *edited) {
    const struct value *before = r->resource->value;
    if (type_of(r) != &MANAGED_POLICY) {
        struct slice name = value_text(before, "Name");
        broker_recheck_polls(r->broker, has_name, &name);
    } else if (!edited || !slice_equal(managed_policy_text(before), managed_policy_text(edited))) {
        recheck_holders_polls(r, before);
    }
}

bool iam_commit(struct request *r, const struct change *changes, size_t count) {
    if (r->resource && !r->resource->kind)
        return refuse(r->error, &ERROR_ACCESS_DENIED, "A built-in policy cannot be changed.");
    if (!catalog_commit(r->broker, changes, count, r->error)) return false;
    if (r->resource) recheck_polls(r, changes[0].value);
    return true;
}

bool save_entity(struct request *r, const struct value *entity) {
    if (entity && r->resource && r->resource->kind && value_equal(entity, r->resource->value)) return true;
    struct change change = entity_change(r, r->resource_name, entity);
    return iam_commit(r, &change, 1);
}

static bool look_up(struct request *r, struct slice name) {
    r->resource_name = name;
    r->resource = entity_get(r->broker, r->arena, type_of(r), name);
    return true;
}

static bool locate_by_name(struct request *r) {
    const struct entity_type *type = type_of(r);
    return iam_check_name(r, type->name_member, 1, type->name_max) &&
           look_up(r, value_text(r->input, type->name_member));
}

static bool locate_new(struct request *r) { return locate_by_name(r) && check_path(r, "Path"); }

static bool is_roots_own(const struct request *r) {
    return r->action->resource == &USER_OR_CALLER.base && !r->resource_name.ptr;
}

static bool locate_user_or_caller(struct request *r) {
    const struct identity *caller = &r->call->caller;
    if (value_get(r->input, "UserName")) return locate_by_name(r);
    if (caller->kind == IDENTITY_USER) return look_up(r, caller->name);
    return caller->kind == IDENTITY_ROOT ||
           refuse(r->error, &IAM_VALIDATION, "Must specify userName when calling with non-User credentials");
}

static bool refuse_arn(struct request *r) {
    return refuse(r->error, &IAM_VALIDATION, "Invalid ARN:  Could not be parsed!");
}

static bool locate_policy(struct request *r) {
    struct slice arn = value_text(r->input, "PolicyArn");
    r->resource_name = entity_name_in_arn(&MANAGED_POLICY, arn);
    r->resource = managed_policy_get(r->broker, r->arena, arn);
    return r->resource_name.len || refuse_arn(r);
}

static bool locate_principal(struct request *r) {
    struct slice name = entity_name_in_arn(type_of(r), value_text(r->input, "PolicySourceArn"));
    return name.len ? look_up(r, name) : refuse_arn(r);
}

static bool missing(struct request *r) {
    if (is_roots_own(r))
        return r->action->handle == iam_get_user
                   ? iam_get_user(r)
                   : refuse(r->error, &IAM_VALIDATION,
                            "Give a UserName. Root's key is set by SLUICE_ACCESS_KEY_ID and "
                            "SLUICE_SECRET_ACCESS_KEY, not through IAM.");
    if (type_of(r) == &MANAGED_POLICY)
        return refuse(r->error, &IAM_NO_ENTITY, "Policy %.*s was not found.",
                      SLICE_ARG(value_text(r->input, "PolicyArn")));
    return refuse(r->error, &IAM_NO_ENTITY, "The %s with name %.*s cannot be found.", type_of(r)->word,
                  SLICE_ARG(r->resource_name));
}

static struct slice located_arn(const struct request *r) {
    return entity_arn_or_guess(r->arena, r->server, type_of(r), r->resource, r->resource_name);
}

/* With the path that is asked for; with no name, it stands for a listing. */
static struct slice wanted_arn(const struct request *r) {
    struct slice path = value_text(r->input, "Path");
    struct value *wanted = value_new(r->arena, VALUE_OBJECT);
    value_add_text(r->arena, wanted, "Path", path.ptr ? path : S("/"));
    value_add_text(r->arena, wanted, "Name", r->resource_name);
    return arn_of(r, type_of(r), wanted);
}

/* As the policy is really called, since a lookup forgives any path, account and letter case. */
static void policy_arn_key(const struct request *r, struct value *keys) {
    struct slice given = value_text(r->input, "PolicyArn");
    const struct document *policy = managed_policy_get(r->broker, r->arena, given);
    value_add_text(r->arena, keys, "iam:PolicyARN",
                   policy ? arn_of(r, &MANAGED_POLICY, policy->value) : given);
}

const struct iam_resource A_USER = {{locate_by_name, missing, located_arn, policy_arn_key}, &USER};
const struct iam_resource USER_OR_CALLER = {{locate_user_or_caller, missing, located_arn}, &USER};
const struct iam_resource NEW_USER = {{locate_new, NULL, wanted_arn}, &USER};
const struct iam_resource ALL_USERS = {{NULL, NULL, wanted_arn}, &USER};
const struct iam_resource A_ROLE = {{locate_by_name, missing, located_arn, policy_arn_key}, &ROLE};
const struct iam_resource NEW_ROLE = {{locate_new, NULL, wanted_arn}, &ROLE};
const struct iam_resource ALL_ROLES = {{NULL, NULL, wanted_arn}, &ROLE};
const struct iam_resource A_POLICY = {{locate_policy, missing, located_arn}, &MANAGED_POLICY};
const struct iam_resource NEW_POLICY = {{locate_new, NULL, wanted_arn}, &MANAGED_POLICY};
const struct iam_resource ALL_POLICIES = {{NULL, NULL, wanted_arn}, &MANAGED_POLICY};
const struct iam_resource A_PRINCIPAL = {{locate_principal, missing, located_arn}};
