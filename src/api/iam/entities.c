#include "api/iam/entities.h"

#include "api/arn.h"
#include "auth/policy.h"

const struct entity_type USER = {USER_KIND, "user", "User", "UserName", "UserId", "AIDA", 64};
const struct entity_type ROLE = {ROLE_KIND, "role", "Role", "RoleName", "RoleId", "AROA", 64};
const struct entity_type MANAGED_POLICY = {"iam-policy", "policy", "Policy", "PolicyName",
                                           "PolicyId",   "ANPA",   128};

const struct document *entity_get(struct broker *b, struct arena *holder, const struct entity_type *type,
                                  struct slice name) {
    return name.len <= type->name_max ? catalog_get(b, holder, type->kind, lower_case(holder, name)) : NULL;
}

struct slice entity_name_in_arn(const struct entity_type *type, struct slice text) {
    struct arn arn;
    return arn_parse(text, &arn) && slice_is(arn.service, "iam") &&
                   slice_take_prefix(&arn.resource, slice_of(type->word)) &&
                   slice_starts_with(arn.resource, S("/"))
               ? slice_after_last(arn.resource, '/')
               : NO_SLICE;
}

static struct slice make_arn(struct arena *a, const struct api_options *server,
                             const struct entity_type *type, struct slice path, struct slice name) {
    return arena_printf(a, "arn:aws:iam::%s:%s%.*s%.*s", server->account, type->word, SLICE_ARG(path),
                        SLICE_ARG(name));
}

struct slice entity_arn(struct arena *a, const struct api_options *server, const struct entity_type *type,
                        const struct value *entity) {
    struct slice fixed = value_text(entity, "Arn");
    return fixed.ptr ? fixed
                     : make_arn(a, server, type, value_text(entity, "Path"), value_text(entity, "Name"));
}

struct slice entity_arn_or_guess(struct arena *a, const struct api_options *server,
                                 const struct entity_type *type, const struct document *entity,
                                 struct slice name) {
    return entity ? entity_arn(a, server, type, entity->value) : make_arn(a, server, type, S("/"), name);
}

struct identity role_session(struct arena *a, const struct document *role, struct slice role_name,
                             struct slice session_name) {
    struct slice id = role ? value_text(role->value, "Id") : slice_of(ROLE.id_prefix);
    return (struct identity){IDENTITY_SESSION,
                             arena_printf(a, "%.*s:%.*s", SLICE_ARG(id), SLICE_ARG(session_name)),
                             role ? value_text(role->value, "Name") : role_name};
}

bool is_role(const struct document *document) {
    return document && document->kind && strcmp(document->kind, ROLE.kind) == 0;
}

static bool is_built_in_arn(struct slice text) {
    struct arn arn;
    return arn_parse(text, &arn) && slice_is(arn.account, "aws");
}

const struct document *managed_policy_get(struct broker *b, struct arena *holder, struct slice arn) {
    struct slice name = entity_name_in_arn(&MANAGED_POLICY, arn);
    return is_built_in_arn(arn) ? built_in_policy_named(holder, name)
                                : entity_get(b, holder, &MANAGED_POLICY, name);
}

struct slice managed_policy_text(const struct value *policy) {
    return value_text(value_find(value_get(policy, "Versions"), value_text(policy, "Default")), "Document");
}

struct slice random_id(struct arena *a, const char *prefix, size_t len) {
    char *id = arena_alloc(a, len + 1);
    random_bytes(id, len);
    for (size_t i = 0; i < len; i++)
        id[i] = *(i < strlen(prefix) ? prefix + i : &"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"[(uint8_t)id[i] % 32]);
    id[len] = 0;
    return slice_at(id, len);
}
