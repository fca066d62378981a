/* A statement's Condition: every operator, read and evaluated. */

#include "auth/statement.h"
#include "auth/wildcard.h"
#include "base/clock.h"
#include "base/ip.h"
#include "base/json.h"

enum family { EXACT, ANY_CASE, LIKE, ARN, NUMBER, DATE, BOOLEAN, BINARY, ADDRESS, PRESENCE };
enum order { LESS = 1, EQUAL = 2, GREATER = 4 };

// clang-format off
#define COMPARISONS(prefix, family)                                                            \
    {prefix "Equals", family, false, EQUAL}, {prefix "NotEquals", family, true, EQUAL},        \
    {prefix "LessThan", family, false, LESS}, {prefix "LessThanEquals", family, false, LESS | EQUAL}, \
    {prefix "GreaterThan", family, false, GREATER}, {prefix "GreaterThanEquals", family, false, GREATER | EQUAL}

static const struct test {
    const char *name;
    enum family family;
    bool negated;
    unsigned orders;
} TESTS[] = {
    {"StringEquals", EXACT}, {"StringNotEquals", EXACT, true},
    {"StringEqualsIgnoreCase", ANY_CASE}, {"StringNotEqualsIgnoreCase", ANY_CASE, true},
    {"StringLike", LIKE}, {"StringNotLike", LIKE, true},
    {"ArnEquals", ARN}, {"ArnNotEquals", ARN, true}, {"ArnLike", ARN}, {"ArnNotLike", ARN, true},
    COMPARISONS("Numeric", NUMBER), COMPARISONS("Date", DATE),
    {"Bool", BOOLEAN}, {"BinaryEquals", BINARY},
    {"IpAddress", ADDRESS}, {"NotIpAddress", ADDRESS, true}, {"Null", PRESENCE},
};
// clang-format on

struct operand {
    struct template template;
    double number;
    struct ip_range range;
};

struct condition {
    const struct condition *next;
    const struct test *test;
    bool if_exists, for_all, for_any;
    struct slice key;
    struct operand *operands;
    size_t count;
};

/* Reads what a policy or a request gives, for a family that does not compare text. */
static bool read_typed(enum family family, struct slice text, struct operand *operand) {
    switch (family) {
    case NUMBER: return slice_to_real(text, &operand->number);
    case DATE: return slice_to_real(text, &operand->number) || iso_time_read(text, true, &operand->number);
    case ADDRESS: return ip_range_parse(text, &operand->range);
    case BOOLEAN:
    case PRESENCE: return slice_equal_nocase(text, S("true")) || slice_equal_nocase(text, S("false"));
    default: return true;
    }
}

static bool read_operator(struct slice given, struct condition *c, struct error *error) {
    struct slice name = given;
    c->for_all = slice_take_prefix(&name, S("ForAllValues:"));
    c->for_any = !c->for_all && slice_take_prefix(&name, S("ForAnyValue:"));
    c->if_exists = slice_ends_with(name, S("IfExists"));
    if (c->if_exists) name.len -= strlen("IfExists");
    for (c->test = TESTS; c->test < TESTS + COUNT_OF(TESTS); c->test++)
        if (slice_is(name, c->test->name) && (c->test->family != PRESENCE || name.len == given.len))
            return true;
    return malformed(error, "The condition operator %.*s is not known.", QUOTED(given));
}

static bool read_operands(struct arena *a, const struct value *key, bool variables_allowed,
                          struct condition *c, struct error *error) {
    c->key = key->key;
    c->operands = ARENA_ARRAY(a, struct operand, MAX(key->count, 1));
    ONE_OR_EACH(given, key) {
        struct operand *operand = &c->operands[c->count++];
        struct slice text = given->type == VALUE_TEXT ? given->text : json_text(a, given);
        if (given->type == VALUE_NULL || given->type >= VALUE_LIST ||
            !template_read(text, variables_allowed && c->test->family <= ARN, &operand->template) ||
            !read_typed(c->test->family, text, operand))
            return malformed(error, "%.*s is not a valid value for the condition operator %s.", QUOTED(text),
                             c->test->name);
    }
    return c->count || malformed(error, "The condition key %.*s has no value.", QUOTED(c->key));
}

bool conditions_read(struct arena *a, const struct value *block, bool variables_allowed,
                     const struct condition **first, struct error *error) {
    if (block && !value_has_members(block)) return malformed(error, "Condition must be an object.");
    VALUE_EACH(keys, block) {
        struct condition shared = {0};
        if (!read_operator(keys->key, &shared, error)) return false;
        if (!value_has_members(keys))
            return malformed(error, "The condition operator %.*s must hold an object.", QUOTED(keys->key));
        VALUE_EACH(key, keys) {
            struct condition *c = ARENA_NEW(a, struct condition);
            *c = shared;
            c->next = *first;
            *first = c;
            if (!read_operands(a, key, variables_allowed, c, error)) return false;
        }
    }
    return true;
}

/* Lookups ignore an ARN's account and region, so whichever operator asks, these must too. Another account's
 * user must not let ours in, but a pasted Deny still keeps ours out. */
static bool ignores_account(const struct condition *c, bool of_deny) {
    return !slice_equal_nocase(c->key, S("aws:PrincipalArn")) || (of_deny && !c->test->negated);
}

static bool holds_resource_arn(struct slice key) {
    static const char *const KEYS[] = {"aws:SourceArn", "aws:PrincipalArn", "sns:Endpoint",
                                       "lambda:FunctionArn", "iam:PolicyARN"};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (slice_equal_nocase(key, slice_of(KEYS[i]))) return true;
    return false;
}

static bool text_matches(const struct condition *c, const struct template *t, struct evaluation *e,
                         struct slice text, bool of_deny) {
    enum family family = c->test->family;
    struct slice wanted = template_expand(t, e, family == LIKE);
    if (!wanted.ptr) return false;
    struct arn_parts arn = arn_split(text);
    if (arn.service.ptr && holds_resource_arn(c->key) && ignores_account(c, of_deny)) {
        struct arn_parts pattern = arn_split(wanted);
        if (slice_equal(pattern.service, arn.service) && !names_built_in_policy(&pattern, &arn)) {
            wanted = pattern.resource;
            text = arn.resource;
        }
    }
    if (family == LIKE) return wildcard_matches(wanted, text);
    return family == EXACT || family == BINARY ? slice_equal(wanted, text) : slice_equal_nocase(wanted, text);
}

static bool any_operand_matches(const struct condition *c, struct evaluation *e, struct slice text,
                                bool of_deny) {
    enum family family = c->test->family;
    struct operand given = {0};
    if (!read_typed(family, text, &given)) return false;
    struct arn_parts arn = family == ARN ? arn_split(text) : (struct arn_parts){0};
    for (const struct operand *o = c->operands; o < c->operands + c->count; o++) {
        bool matches;
        if (family == NUMBER || family == DATE)
            matches = c->test->orders >> (1 + COMPARE(given.number, o->number)) & 1;
        else if (family == ADDRESS)
            matches = ip_in_range(&given.range.first, &o->range);
        else if (family == ARN)
            matches = template_matches_arn(&o->template, e, text, &arn, !ignores_account(c, of_deny));
        else
            matches = text_matches(c, &o->template, e, text, of_deny);
        if (matches) return true;
    }
    return false;
}

static bool condition_holds(const struct condition *c, struct evaluation *e, bool of_deny) {
    const struct value *key = evaluation_key(e, c->key);
    if (c->test->family == PRESENCE) return any_operand_matches(c, e, key ? S("false") : S("true"), of_deny);
    bool needs_all = c->for_all || (c->test->negated && !c->for_any);
    if (!key) return c->if_exists || needs_all;
    ONE_OR_EACH(item, key) {
        bool passes = any_operand_matches(c, e, item->text, of_deny) != c->test->negated;
        if (passes != needs_all) return passes;
    }
    return needs_all;
}

bool conditions_hold(const struct condition *first, struct evaluation *e, bool of_deny) {
    for (const struct condition *c = first; c; c = c->next)
        if (!condition_holds(c, e, of_deny)) return false;
    return true;
}
