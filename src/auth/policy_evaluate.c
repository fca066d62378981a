#include "auth/statement.h"
#include "auth/wildcard.h"

#define EACH_ITEM(item, element) \
    for (const struct template *item = (element).items; item < (element).items + (element).count; item++)

static bool names_action(const struct template *item, struct slice action) {
    if (item->plain_len == item->text.len) return slice_equal(item->text, action);
    return slice_take_prefix(&action, slice_head(item->text, item->plain_len)) &&
           wildcard_matches(slice_skip(item->text, item->plain_len), action);
}

static bool covers_action(const struct statement *s, struct slice action) {
    EACH_ITEM(item, s->actions) {
        if (names_action(item, action)) return !s->actions.negated;
    }
    return s->actions.negated;
}

static bool covers_resource(const struct policy *policy, const struct statement *s, struct evaluation *e) {
    if (!s->resources.count) return s->deny || policy->kind == POLICY_TRUST;
    EACH_ITEM(item, s->resources) {
        if (template_matches_arn(item, e, e->question->resource, &e->resource, false))
            return !s->resources.negated;
    }
    return s->resources.negated;
}

static bool is_same_identity(const struct arn_parts *named, struct slice text, bool in_any_account) {
    struct arn_parts arn = arn_split(text);
    return arn.service.ptr && slice_equal(named->service, arn.service) &&
           slice_equal(named->resource, arn.resource) &&
           (in_any_account || slice_equal(named->account, arn.account));
}

static enum verdict naming(const struct template *item, const struct policy_principal *who,
                           bool in_any_account) {
    if (slice_is(item->text, "*")) return VERDICT_ALLOWS;
    if (who->service.len) return slice_equal(item->text, who->service) ? VERDICT_ALLOWS : VERDICT_SILENT;
    if (slice_is(item->arn.resource, "root"))
        return slice_equal(item->arn.account, who->account) ? VERDICT_ALLOWS_ACCOUNT : VERDICT_SILENT;
    return is_same_identity(&item->arn, who->arn, in_any_account) ||
                   is_same_identity(&item->arn, who->role_arn, in_any_account)
               ? VERDICT_ALLOWS
               : VERDICT_SILENT;
}

/* How far the statement would let the principal in, were it an Allow. */
static enum verdict reach(const struct policy *policy, const struct statement *s,
                          const struct policy_principal *who) {
    if (!s->principals.count)
        return s->deny || policy->kind == POLICY_IDENTITY ? VERDICT_ALLOWS : VERDICT_SILENT;
    enum verdict named = VERDICT_SILENT;
    EACH_ITEM(item, s->principals) {
        /* Another account's user must not let ours in, but a pasted Deny still keeps ours out. */
        enum verdict by_item = naming(item, who, s->deny && !s->principals.negated);
        named = MAX(named, by_item);
    }
    if (!s->principals.negated) return named;
    /* To escape a Deny one must be named; the account's name is only root's. */
    bool excepted = named == VERDICT_ALLOWS ||
                    (named == VERDICT_ALLOWS_ACCOUNT && (!s->deny || slice_ends_with(who->arn, S(":root"))));
    return excepted ? VERDICT_SILENT : VERDICT_ALLOWS;
}

enum verdict policy_evaluate(const struct policy *policy, struct policy_question *question) {
    if (!policy) return VERDICT_SILENT;
    if (question->resource.len > MATCHED_BYTES_MAX) return VERDICT_DENIES;
    struct evaluation e = {question, arn_split(question->resource)};
    enum verdict verdict = VERDICT_SILENT;
    for (const struct statement *s = policy->statements; s < policy->statements + policy->count; s++) {
        if ((!s->deny && verdict == VERDICT_ALLOWS) || !covers_action(s, question->action)) continue;
        enum verdict reached = reach(policy, s, question->principal);
        if (!reached || !covers_resource(policy, s, &e) || !conditions_hold(s->conditions, &e, s->deny))
            continue;
        if (s->deny) return VERDICT_DENIES;
        verdict = MAX(verdict, reached);
    }
    return e.too_large ? VERDICT_DENIES : verdict;
}
