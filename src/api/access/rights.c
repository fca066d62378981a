/* From an identity to its policies, and from those to a decision. */
#include "api/access/inquiry.h"
#include "api/iam/entities.h"
#include "base/json.h"

static const void *compile_resource_policy(struct arena *a, const struct document *resource) {
    struct slice text = value_text(value_get(resource->value, "Attributes"), "Policy");
    if (!text.len) text = value_text(resource->value, "Policy");
    return text.len ? policy_load(a, text, POLICY_RESOURCE) : NULL;
}

static const void *compile_trust(struct arena *a, const struct document *role) {
    return policy_load(a, value_text(role->value, "Trust"), POLICY_TRUST);
}

static const void *compile_managed(struct arena *a, const struct document *policy) {
    return policy_load(a, managed_policy_text(policy->value), POLICY_IDENTITY);
}

static const void *compile_inline(struct arena *a, const struct document *entity) {
    const struct value *texts = value_get(entity->value, "Inline");
    const struct policy **policies = ARENA_ARRAY(a, const struct policy *, value_count(texts)),
                        **next = policies;
    VALUE_EACH(text, texts) *next++ = policy_load(a, text->text, POLICY_IDENTITY);
    return (const void *)policies;
}

const struct policy *policy_of_resource(const struct document *resource) {
    return resource && resource->kind ? document_compiled(resource, compile_resource_policy) : NULL;
}

const struct policy *trust_of_role(const struct document *role) {
    return is_role(role) ? document_compiled(role, compile_trust) : NULL;
}

static const struct policy *managed(struct broker *b, struct arena *a, struct slice arn) {
    const struct document *policy = managed_policy_get(b, a, arn);
    if (!policy) return NULL;
    return policy->kind ? document_compiled(policy, compile_managed) : compile_managed(a, policy);
}

static struct policies granted_to(struct broker *b, struct arena *a, const struct document *entity) {
    const struct value *attached = value_get(entity->value, "Attached");
    const struct policy *const *own = (const struct policy *const *)document_compiled(entity, compile_inline);
    size_t own_count = value_count(value_get(entity->value, "Inline"));
    struct policies all = {ARENA_ARRAY(a, const struct policy *, own_count + value_count(attached))};
    for (size_t i = 0; i < own_count; i++) all.items[all.count++] = own[i];
    VALUE_EACH(arn, attached) all.items[all.count++] = managed(b, a, arn->text);
    return all;
}

static struct policies narrowing(struct broker *b, struct arena *a, struct slice list) {
    struct error ignored;
    const struct value *texts = list.ptr ? json_parse(a, list, &ignored) : NULL;
    struct policies all = {ARENA_ARRAY(a, const struct policy *, value_count(texts))};
    VALUE_EACH(text, texts)
        all.items[all.count++] = slice_starts_with(text->text, S("arn:"))
                                     ? managed(b, a, text->text)
                                     : policy_load(a, text->text, POLICY_IDENTITY);
    return all;
}

static bool load_user(const struct api_options *server, struct arena *a, struct rights *rights) {
    const struct identity *who = &rights->identity;
    const struct document *user = entity_get(server->broker, a, &USER, who->name),
                          *key = catalog_get(server->broker, a, ACCESS_KEY_KIND, who->key_id);
    rights->principal.arn = entity_arn_or_guess(a, server, &USER, user, who->name);
    if (!user || !slice_equal(value_text(user->value, "Id"), who->id)) return false;
    rights->tags = value_get(user->value, "Tags");
    rights->granted = granted_to(server->broker, a, user);
    return !who->key_id.ptr || (key && value_bool(key->value, "Active", false));
}

static bool load_session(const struct api_options *server, struct arena *a, struct rights *rights) {
    const struct identity *who = &rights->identity;
    const struct document *role = entity_get(server->broker, a, &ROLE, who->name);
    struct slice session_name = who->id, role_id;
    if (!slice_next(&session_name, ':', &role_id)) return false;
    rights->principal.arn = arena_printf(a, "arn:aws:sts::%s:assumed-role/%.*s/%.*s", server->account,
                                         SLICE_ARG(who->name), SLICE_ARG(session_name));
    if (!role) return false;
    rights->principal.role_arn = entity_arn(a, server, &ROLE, role->value);
    rights->tags = value_get(role->value, "Tags");
    rights->granted = granted_to(server->broker, a, role);
    rights->narrowing = narrowing(server->broker, a, who->session_policies);
    if (!who->service.ptr) return slice_equal(value_text(role->value, "Id"), role_id);
    struct identity holder = {IDENTITY_SERVICE, who->service, .service = who->service,
                              .source_arn = who->source_arn};
    return role_trusts(server, a, role, &holder);
}

struct rights *rights_load(const struct api_options *server, struct arena *a,
                           const struct identity *identity) {
    struct rights *rights = ARENA_NEW(a, struct rights);
    *rights = (struct rights){*identity, {.account = slice_of(server->account)}};
    switch (identity->kind) {
    case IDENTITY_USER: rights->lapsed = !load_user(server, a, rights); break;
    case IDENTITY_SESSION: rights->lapsed = !load_session(server, a, rights); break;
    case IDENTITY_SERVICE: rights->principal = (struct policy_principal){.service = identity->service}; break;
    case IDENTITY_ROOT:
    case IDENTITY_SERVER:
        rights->principal.arn = arena_printf(a, "arn:aws:iam::%s:root", server->account);
        break;
    case IDENTITY_NOBODY: rights->lapsed = true;
    }
    return rights;
}

const struct rights *rights_of_caller(const struct request *r) {
    const struct identity *who = &r->call->caller;
    const int64_t numbers[] = {who->kind, who->issued_ms};
    const struct slice parts[] = {slice_at(numbers, sizeof numbers),
                                  who->id,
                                  who->name,
                                  who->key_id,
                                  who->service,
                                  who->source_arn,
                                  who->session_policies};
    struct memo *memo = memo_of(api_access(r->api), r->call->executor, r->arena, parts, COUNT_OF(parts));
    if (!memo->thing) {
        struct identity kept = identity_copy(memo->arena, who);
        struct rights *rights = rights_load(r->server, memo->arena, &kept);
        if (!*memo->verdicts) *memo->verdicts = recent_verdicts_new(memo->arena);
        rights->recent = *memo->verdicts;
        memo->thing = rights;
    }
    return memo->thing;
}

void inquiry_find_resource_policy(struct inquiry *q) {
    q->resource_must_allow = slice_is(q->question.action, "sts:assumerole");
    q->resource_policy =
        q->resource_must_allow ? trust_of_role(q->resource) : policy_of_resource(q->resource);
}

enum decision decide(struct inquiry *inquiry) {
    const struct rights *rights = inquiry->rights;
    struct policy_question *question = &inquiry->question;
    enum identity_kind kind = rights->identity.kind;
    question->principal = &rights->principal;
    question->key = condition_key;
    if (rights->lapsed) return NO_IDENTITY_ALLOWS;

    enum verdict own = kind == IDENTITY_ROOT ? VERDICT_ALLOWS : own_verdict(inquiry),
                 session = rights->identity.session_policies.ptr ? verdict_of(rights->narrowing, question)
                                                                 : VERDICT_ALLOWS,
                 resource = policy_evaluate(inquiry->resource_policy, question);
    if (own == VERDICT_DENIES) return IDENTITY_DENIES;
    if (resource == VERDICT_DENIES) return RESOURCE_DENIES;
    if (session == VERDICT_DENIES) return SESSION_DENIES;
    if (resource == VERDICT_SILENT && (inquiry->resource_must_allow || kind == IDENTITY_SERVICE))
        return NO_RESOURCE_ALLOWS;
    if (own != VERDICT_ALLOWS && resource != VERDICT_ALLOWS) return NO_IDENTITY_ALLOWS;
    return session == VERDICT_ALLOWS ? ALLOWED : NO_SESSION_ALLOWS;
}

bool role_trusts(const struct api_options *server, struct arena *a, const struct document *role,
                 const struct identity *service) {
    struct inquiry inquiry = {{a, .action = S("sts:assumerole"), entity_arn(a, server, &ROLE, role->value)},
                              server,
                              rights_load(server, a, service),
                              role,
                              trust_of_role(role)};
    return decide(&inquiry) == ALLOWED;
}
