/* SimulatePrincipalPolicy and SimulateCustomPolicy, on the evaluator that guards real calls. As at Amazon, a
 * resource's policy counts only if the request brings it. */
#include "api/access/inquiry.h"
#include "api/iam/handlers.h"
#include "base/clock.h"

enum { GIVEN_SIZE_MAX = 32 * KIB, ACTION_BYTES_MAX = 128, PAIRS_MAX = 10000, PAGE_MS = 250 };

struct simulation {
    struct request *request;
    struct inquiry inquiry;
    struct rights rights;
    struct value *sources; /* the name of each granted policy */
    struct value *missing; /* the keys that policies asked for in vain */
};

static const struct value *noting_key(struct policy_question *question, struct slice name) {
    struct simulation *s = CONTAINER_OF(question, struct simulation, inquiry.question);
    const struct value *key = condition_key(question, name);
    VALUE_EACH(noted, s->missing) {
        if (slice_equal_nocase(noted->text, name)) return key;
    }
    if (!key) value_add_text(s->request->arena, s->missing, NULL, name);
    return key;
}

/* Under SimulateCustomPolicy it is a user with no name and no policies. */
static void load_principal(struct simulation *s) {
    struct request *r = s->request;
    s->rights = (struct rights){{IDENTITY_USER}, {.account = slice_of(r->server->account)}};
    if (!r->resource) return;
    const struct value *entity = r->resource->value;
    struct identity who = {IDENTITY_USER, value_text(entity, "Id"), value_text(entity, "Name")};
    if (is_role(r->resource)) {
        who.kind = IDENTITY_SESSION;
        who.id = arena_printf(r->arena, "%.*s:simulation", SLICE_ARG(who.id));
    }
    s->rights = *rights_load(r->server, r->arena, &who);
    VALUE_EACH(policy, value_get(entity, "Inline")) value_add_text(r->arena, s->sources, NULL, policy->key);
    VALUE_EACH(arn, value_get(entity, "Attached"))
        value_add_text(r->arena, s->sources, NULL, slice_after_last(arn->text, '/'));
}

static bool read_policy(struct request *r, struct slice text, enum policy_kind kind, size_t *size_left,
                        const struct policy **policy) {
    if (!check_policy(r, text, kind, *size_left))
        return refuse(r->error, &IAM_INVALID_INPUT, "%s", r->error->message);
    *size_left -= policy_size(text);
    *policy = policy_load(r->arena, text, kind);
    return true;
}

static bool read_given_policies(struct simulation *s) {
    struct request *r = s->request;
    const struct value *texts = value_get(r->input, "PolicyInputList");
    struct slice of_resource = value_text(r->input, "ResourcePolicy");
    struct policies own = s->rights.granted, *all = &s->rights.granted;
    size_t size_left = GIVEN_SIZE_MAX;
    all->items = ARENA_ARRAY(r->arena, const struct policy *, own.count + value_count(texts));
    for (size_t i = 0; i < own.count; i++) all->items[i] = own.items[i];
    VALUE_EACH(text, texts) {
        if (!read_policy(r, text->text, POLICY_IDENTITY, &size_left, &all->items[all->count++])) return false;
        value_add_text(r->arena, s->sources, NULL,
                       arena_printf(r->arena, "PolicyInputList.%zu", all->count - own.count));
    }
    return !of_resource.ptr ||
           read_policy(r, of_resource, POLICY_RESOURCE, &size_left, &s->inquiry.resource_policy);
}

static const struct value *given_keys(struct request *r) {
    struct value *keys = value_new(r->arena, VALUE_OBJECT);
    VALUE_EACH(entry, value_get(r->input, "ContextEntries")) {
        const struct value *values = value_get(entry, "ContextKeyValues");
        if (value_count(values))
            value_append(keys, value_text(entry, "ContextKeyName"),
                         value_copy(r->arena, values->count == 1 ? values->first : values));
    }
    return keys;
}

static void add_if_decisive(struct simulation *s, const struct policy *policy, struct slice source,
                            enum verdict decisive, struct value *matched) {
    struct arena *a = s->request->arena;
    if (policy_evaluate(policy, &s->inquiry.question) == decisive && decisive != VERDICT_SILENT)
        value_add_text(a, value_add(a, matched, NULL, VALUE_OBJECT), "SourcePolicyId", source);
}

static void evaluate(struct simulation *s, struct slice action, struct slice resource, struct value *out) {
    static const char *const DECISIONS[] = {
        [VERDICT_SILENT] = "implicitDeny", [VERDICT_ALLOWS] = "allowed", [VERDICT_DENIES] = "explicitDeny"};
    struct arena *a = s->request->arena;
    s->inquiry.question = (struct policy_question){a, .action = lower_case(a, action), resource};
    enum decision decision = decide(&s->inquiry);
    enum verdict verdict = decision >= IDENTITY_DENIES ? VERDICT_DENIES : VERDICT_SILENT;
    if (decision == ALLOWED) verdict = VERDICT_ALLOWS;
    value_add_text(a, out, "EvalActionName", action);
    value_add_text(a, out, "EvalResourceName", resource);
    value_add_text(a, out, "EvalDecision", slice_of(DECISIONS[verdict]));

    struct value *matched = value_add(a, out, "MatchedStatements", VALUE_LIST),
                 *source = value_first(s->sources);
    s->missing = value_add(a, out, "MissingContextValues", VALUE_LIST);
    s->inquiry.question.key = noting_key;
    for (size_t i = 0; i < s->rights.granted.count && source; i++, source = source->next)
        add_if_decisive(s, s->rights.granted.items[i], source->text, verdict, matched);
    add_if_decisive(s, s->inquiry.resource_policy, S("ResourcePolicy"), verdict, matched);
}

static bool check_input(struct request *r, const struct value *actions, const struct value *resources) {
    static const char *const UNIMPLEMENTED[] = {"PermissionsBoundaryPolicyInputList", "CallerArn",
                                                "ResourceHandlingOption", "ResourceOwner"};
    for (size_t i = 0; i < COUNT_OF(UNIMPLEMENTED); i++)
        if (value_get(r->input, UNIMPLEMENTED[i]))
            return refuse(r->error, &IAM_INVALID_INPUT, "Sluice does not implement %s.", UNIMPLEMENTED[i]);
    VALUE_EACH(action, actions) {
        if (action->text.len > ACTION_BYTES_MAX)
            return refuse_member(r, "ActionNames", "hold names of at most 128 bytes");
    }
    return (value_count(actions) * value_count(resources) <= PAIRS_MAX &&
            value_count(value_get(r->input, "ContextEntries")) <= 100) ||
           refuse(r->error, &IAM_INVALID_INPUT,
                  "A simulation takes at most 10,000 pairs of action and resource, and 100 context entries.");
}

bool iam_simulate(struct request *r) {
    const struct value *actions = value_get(r->input, "ActionNames");
    struct value *resources = value_ensure(r->arena, r->input, "ResourceArns", VALUE_LIST);
    if (!resources->count) value_add_text(r->arena, resources, NULL, S("*"));
    struct simulation s = {r,
                           {.server = r->server, .rights = &s.rights, .given_keys = given_keys(r)},
                           .sources = value_new(r->arena, VALUE_LIST)};
    struct listing listing;
    load_principal(&s);
    if (!check_input(r, actions, resources) || !read_given_policies(&s) ||
        !listing_begin(r, "EvaluationResults", &listing))
        return false;

    /* A slow page ends early, so that it holds up no other client. */
    int64_t until_ms = system_steady_ms() + PAGE_MS;
    VALUE_EACH(action, actions) {
        VALUE_EACH(resource, resources) {
            if (!listing_takes(&listing, NO_SLICE)) continue;
            evaluate(&s, action->text, resource->text, listing_add(&listing));
            if (system_steady_ms() > until_ms) listing.room = 0;
        }
    }
    return true;
}
