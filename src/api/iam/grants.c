/* The policies that a user or role has: its inline ones, and the managed ones attached to it. */
#include "api/iam/handlers.h"
#include "broker/index.h"
#include "broker/messages.h"

enum { INLINE_SIZE_MAX = 10240, ATTACHED_MAX = 20 };

static struct value *inline_named(const struct request *r, const struct value *entity) {
    VALUE_EACH(policy, value_get(entity, "Inline")) {
        if (slice_equal_nocase(policy->key, value_text(r->input, "PolicyName"))) return policy;
    }
    return NULL;
}

static bool refuse_no_inline(struct request *r) {
    return refuse(r->error, &IAM_NO_ENTITY, "The %s policy with name %.*s cannot be found.", type_of(r)->word,
                  SLICE_ARG(value_text(r->input, "PolicyName")));
}

bool iam_put_inline_policy(struct request *r) {
    struct slice text = value_text(r->input, "PolicyDocument");
    if (!iam_check_name(r, "PolicyName", 1, MANAGED_POLICY.name_max) ||
        !check_policy(r, text, POLICY_IDENTITY, INLINE_SIZE_MAX))
        return false;
    struct value *entity = edit_resource(r), *policies = value_ensure(r->arena, entity, "Inline", VALUE_MAP);
    const struct value *old = inline_named(r, entity);
    value_set(policies, old ? old->key : value_text(r->input, "PolicyName"), value_new_text(r->arena, text));
    size_t size = 0;
    VALUE_EACH(policy, policies) size += policy_size(policy->text);
    if (size > INLINE_SIZE_MAX)
        return refuse(r->error, &IAM_LIMIT, "Maximum policy size of %d bytes exceeded for %s %.*s",
                      INLINE_SIZE_MAX, type_of(r)->word, SLICE_ARG(r->resource_name));
    return save_entity(r, entity);
}

bool iam_get_inline_policy(struct request *r) {
    const struct value *policy = inline_named(r, r->resource->value);
    if (!policy) return refuse_no_inline(r);
    value_add_text(r->arena, r->output, type_of(r)->name_member, value_text(r->resource->value, "Name"));
    value_add_text(r->arena, r->output, "PolicyName", policy->key);
    add_policy_text(r, r->output, "PolicyDocument", policy->text);
    return true;
}

bool iam_delete_inline_policy(struct request *r) {
    struct value *entity = edit_resource(r), *policy = inline_named(r, entity);
    value_remove(value_get(entity, "Inline"), policy);
    return policy ? save_entity(r, entity) : refuse_no_inline(r);
}

bool iam_list_inline_policies(struct request *r) {
    struct listing listing;
    if (!listing_begin(r, "PolicyNames", &listing)) return false;
    VALUE_EACH(policy, value_get(r->resource->value, "Inline")) {
        if (listing_takes(&listing, NO_SLICE)) value_add_text(r->arena, listing.items, NULL, policy->key);
    }
    return true;
}

/* The ARN under which the input's policy is attached; absent if there is no such policy. */
static struct slice given_policy(struct request *r) {
    const struct document *policy =
        managed_policy_get(r->broker, r->arena, value_text(r->input, "PolicyArn"));
    return policy ? arn_of(r, &MANAGED_POLICY, policy->value) : NO_SLICE;
}

static struct value *attachment(const struct value *entity, struct slice arn) {
    VALUE_EACH(attached, value_get(entity, "Attached")) {
        if (slice_equal(attached->text, arn)) return attached;
    }
    return NULL;
}

bool iam_attach_policy(struct request *r) {
    struct slice arn = given_policy(r);
    if (!arn.ptr)
        return refuse(r->error, &IAM_NO_ENTITY, "Policy %.*s does not exist or is not attachable.",
                      SLICE_ARG(value_text(r->input, "PolicyArn")));
    if (attachment(r->resource->value, arn)) return true;
    struct value *entity = edit_resource(r),
                 *attached = value_ensure(r->arena, entity, "Attached", VALUE_LIST);
    if (attached->count == ATTACHED_MAX)
        return refuse(r->error, &IAM_LIMIT, "Cannot exceed quota for PoliciesPer%s: %d", type_of(r)->title,
                      ATTACHED_MAX);
    value_add_text(r->arena, attached, NULL, arn);
    return save_entity(r, entity);
}

bool iam_detach_policy(struct request *r) {
    struct value *entity = edit_resource(r), *attached = attachment(entity, given_policy(r));
    value_remove(value_get(entity, "Attached"), attached);
    return attached ? save_entity(r, entity)
                    : refuse(r->error, &IAM_NO_ENTITY, "Policy %.*s was not found.",
                             SLICE_ARG(value_text(r->input, "PolicyArn")));
}

bool iam_list_attached_policies(struct request *r) {
    struct listing listing;
    if (!listing_begin(r, "AttachedPolicies", &listing)) return false;
    VALUE_EACH(arn, value_get(r->resource->value, "Attached")) {
        const struct document *policy = managed_policy_get(r->broker, r->arena, arn->text);
        if (!policy || !is_under_path_prefix(r, policy->value) || !listing_takes(&listing, NO_SLICE))
            continue;
        struct value *out = listing_add(&listing);
        value_add_text(r->arena, out, "PolicyName", value_text(policy->value, "Name"));
        value_add_text(r->arena, out, "PolicyArn", arn->text);
    }
    return true;
}

static void add_attached(struct arena *a, const struct document *entity, struct value *keys) {
    VALUE_EACH(arn, value_get(entity->value, "Attached")) value_add_text(a, keys, NULL, arn->text);
}

/* Each index is by the ARNs of attached policies. */
static const struct {
    const struct entity_type *type;
    struct index index;
} HOLDERS[] = {{&ROLE, {ROLE_KIND, add_attached}}, {&USER, {USER_KIND, add_attached}}};

int64_t attachment_count(struct request *r, const struct value *policy) {
    struct slice arn = arn_of(r, &MANAGED_POLICY, policy);
    size_t count = 0;
    for (size_t t = 0; t < COUNT_OF(HOLDERS); t++) count += index_count(r->broker, &HOLDERS[t].index, arn);
    return (int64_t)count;
}

static int by_name_in_any_case(const void *name, const void *entity) {
    const struct slice *a = name, *b = &(*(const struct document *const *)entity)->name;
    int order = strncasecmp(a->ptr, b->ptr, MIN(a->len, b->len));
    return order ? order : (a->len > b->len) - (a->len < b->len);
}

/* A session can be narrowed by a policy that is not attached to its role. */
static bool may_hold(const struct identity *caller, const void *holders) {
    const struct document_page *page = holders;
    if (caller->session_policies.ptr) return true;
    for (size_t t = 0; t < COUNT_OF(HOLDERS); t++)
        if (page[t].count && bsearch(&caller->name, (const void *)page[t].documents, page[t].count,
                                     sizeof(void *), by_name_in_any_case))
            return true;
    return false;
}

void recheck_holders_polls(struct request *r, const struct value *policy) {
    struct document_page holders[COUNT_OF(HOLDERS)];
    for (size_t t = 0; t < COUNT_OF(HOLDERS); t++)
        holders[t] = index_list(r->broker, r->arena, &HOLDERS[t].index, arn_of(r, &MANAGED_POLICY, policy),
                                NO_SLICE, SIZE_MAX);
    broker_recheck_polls(r->broker, may_hold, holders);
}

bool iam_list_entities_for_policy(struct request *r) {
    struct slice arn = arn_of(r, &MANAGED_POLICY, r->resource->value),
                 only = value_text(r->input, "EntityFilter");
    struct listing listing;
    if (!listing_begin(r, "PolicyGroups", &listing)) return false;
    if (slice_is(value_text(r->input, "PolicyUsageFilter"), "PermissionsBoundary")) only = S("none");
    for (size_t t = 0; t < COUNT_OF(HOLDERS); t++) {
        const struct entity_type *type = HOLDERS[t].type;
        struct document_page page =
            index_list(r->broker, r->arena, &HOLDERS[t].index, arn, NO_SLICE, SIZE_MAX);
        listing.items =
            value_add(r->arena, r->output, type == &USER ? "PolicyUsers" : "PolicyRoles", VALUE_LIST);
        for (size_t i = 0; i < page.count && (!only.ptr || slice_is(only, type->title)); i++) {
            const struct value *entity = page.documents[i]->value;
            if (!is_under_path_prefix(r, entity) ||
                !listing_takes(&listing,
                               arena_printf(r->arena, "%zu%.*s", t, SLICE_ARG(page.documents[i]->name))))
                continue;
            struct value *out = listing_add(&listing);
            value_add_text(r->arena, out, type->name_member, value_text(entity, "Name"));
            value_add_text(r->arena, out, type->id_member, value_text(entity, "Id"));
        }
    }
    return true;
}
