/* What users, roles and managed policies have in common: making, describing, tagging and deleting. */
#include "api/iam/handlers.h"
#include "api/tags.h"
#include "base/encoding.h"

static bool add_tags(struct request *r, struct value *entity) {
    return tags_add(r, entity, tags_from_pairs(r->arena, value_get(r->input, "Tags")), &IAM_INVALID_INPUT);
}

struct value *new_entity(struct request *r) {
    struct arena *a = r->arena;
    const struct entity_type *type = type_of(r);
    struct slice path = value_text(r->input, "Path");
    struct value *entity = value_new(a, VALUE_OBJECT);
    value_add_text(a, entity, "Name", r->resource_name);
    value_add_text(a, entity, "Id", random_id(a, type->id_prefix, ENTITY_ID_LEN));
    value_add_text(a, entity, "Path", path.ptr ? path : S("/"));
    value_add_int(a, entity, "Created", broker_wall_ms(r->broker));

    if (r->resource)
        error_set(r->error, &IAM_EXISTS, "%s with name %.*s already exists.", type->title,
                  SLICE_ARG(value_text(r->resource->value, "Name")));
    else if (value_get(r->input, "PermissionsBoundary"))
        error_set(r->error, &IAM_INVALID_INPUT, "Sluice does not implement PermissionsBoundary.");
    else if ((!value_count(value_get(r->input, "Tags")) ||
              access_require(r, arena_printf(a, "iam:Tag%s", type->title).ptr, arn_of(r, type, entity),
                             NULL)) &&
             add_tags(r, entity) && set_description(r, entity))
        return entity;
    return NULL;
}

bool set_description(struct request *r, struct value *entity) {
    struct slice text = value_text(r->input, "Description");
    if (text.ptr) value_set_text(r->arena, entity, "Description", text);
    return utf8_length(text) <= 1000 || refuse_member(r, "Description", "have at most 1000 characters");
}

static void describe_tag(struct arena *a, const struct value *tag, struct value *out) {
    value_add_text(a, out, "Key", tag->key);
    value_add_text(a, out, "Value", tag->text);
}

static void describe_role(struct request *r, const struct value *role, struct value *out, bool in_full) {
    add_policy_text(r, out, "AssumeRolePolicyDocument", value_text(role, "Trust"));
    value_add_int(r->arena, out, "MaxSessionDuration", value_int(role, "MaxSessionDuration", 0));
    if (in_full) value_add(r->arena, out, "RoleLastUsed", VALUE_OBJECT);
}

static void describe_policy(struct request *r, const struct value *policy, struct value *out) {
    const struct value *versions = value_get(policy, "Versions");
    value_add_text(r->arena, out, "DefaultVersionId", value_text(policy, "Default"));
    value_add_int(r->arena, out, "AttachmentCount", attachment_count(r, policy));
    value_add_int(r->arena, out, "PermissionsBoundaryUsageCount", 0);
    value_add_bool(r->arena, out, "IsAttachable", true);
    add_time(r, out, "UpdateDate", versions ? versions->last : NULL);
}

void describe_entity(struct request *r, const struct value *entity, struct value *out, bool in_full) {
    struct arena *a = r->arena;
    const struct entity_type *type = type_of(r);
    value_add_text(a, out, "Path", value_text(entity, "Path"));
    value_add_text(a, out, type->name_member, value_text(entity, "Name"));
    value_add_text(a, out, type->id_member, value_text(entity, "Id"));
    value_add_text(a, out, "Arn", arn_of(r, type, entity));
    add_time(r, out, "CreateDate", entity);
    value_add_text(a, out, "Description", value_text(entity, "Description"));
    if (type == &ROLE) describe_role(r, entity, out, in_full);
    if (type == &MANAGED_POLICY) describe_policy(r, entity, out);
    VALUE_EACH(tag, in_full ? value_get(entity, "Tags") : NULL)
        describe_tag(a, tag, value_add(a, value_ensure(a, out, "Tags", VALUE_LIST), NULL, VALUE_OBJECT));
}

static bool reply_with(struct request *r, const struct value *entity) {
    describe_entity(r, entity, value_add(r->arena, r->output, type_of(r)->title, VALUE_OBJECT), true);
    return true;
}

bool save_and_describe(struct request *r, const struct value *entity) {
    return save_entity(r, entity) && reply_with(r, entity);
}

bool iam_get_entity(struct request *r) { return reply_with(r, r->resource->value); }

bool iam_delete_principal(struct request *r) {
    static const char *const OBSTACLES[][2] = {
        {"Keys", "delete access keys"}, {"Inline", "delete policies"}, {"Attached", "detach all policies"}};
    for (size_t i = 0; i < COUNT_OF(OBSTACLES); i++)
        if (value_count(value_get(r->resource->value, OBSTACLES[i][0])))
            return refuse(r->error, &IAM_DELETE_CONFLICT, "Cannot delete entity, must %s first.",
                          OBSTACLES[i][1]);
    return save_entity(r, NULL);
}

bool iam_list_principals(struct request *r) {
    struct listing listing;
    if (!listing_begin(r, type_of(r) == &USER ? "Users" : "Roles", &listing)) return false;
    list_entities(&listing, NULL);
    return true;
}

bool iam_tag(struct request *r) {
    struct value *entity = edit_resource(r);
    return add_tags(r, entity) && save_entity(r, entity);
}

bool iam_untag(struct request *r) {
    struct value *entity = edit_resource(r);
    return tags_remove(r, entity, value_get(r->input, "TagKeys"), &IAM_INVALID_INPUT) &&
           save_entity(r, entity);
}

bool iam_list_tags(struct request *r) {
    struct listing listing;
    if (!listing_begin(r, "Tags", &listing)) return false;
    VALUE_EACH(tag, value_get(r->resource->value, "Tags")) {
        if (listing_takes(&listing, NO_SLICE)) describe_tag(r->arena, tag, listing_add(&listing));
    }
    return true;
}
