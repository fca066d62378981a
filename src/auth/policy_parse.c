/* A policy's grammar. Whatever is not understood is refused, since to skip it could drop a restriction. */
#include <ctype.h>

#include "auth/statement.h"
#include "base/json.h"

struct parser {
    struct arena *arena;
    struct error *error;
    enum policy_kind kind;
    bool variables_allowed;
};

struct slice lower_case(struct arena *a, struct slice text) {
    char *lower = arena_alloc(a, text.len);
    for (size_t i = 0; i < text.len; i++) lower[i] = (char)tolower((uint8_t)text.ptr[i]);
    return slice_at(lower, text.len);
}

static bool check_members(struct parser *p, const struct value *object, const char *const *names) {
    VALUE_EACH(member, object) {
        const char *const *name = names;
        while (*name && !slice_is(member->key, *name)) name++;
        if (!*name) return malformed(p->error, "The element %.*s is not known here.", QUOTED(member->key));
        if (value_get(object, *name) != member) return malformed(p->error, "%s is given twice.", *name);
    }
    return true;
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef bool item_reader(struct parser *p, struct slice text, struct template *out);

static bool read_action(struct parser *p, struct slice text, struct template *out) {
    struct slice name = text, service;
    out->text = lower_case(p->arena, text);
    while (out->plain_len < text.len && !memchr("*?", text.ptr[out->plain_len], 2)) out->plain_len++;
    bool plain = slice_next(&name, ':', &service) && service.len && name.len && !slice_contains(name, S(":"));
    for (size_t i = 0; i < text.len; i++) plain &= isgraph((uint8_t)text.ptr[i]) && text.ptr[i] != ',';
    return plain || slice_is(text, "*") ||
           malformed(p->error, "The action %.*s must be * or have the form service:Name.", QUOTED(text));
}

static bool read_resource(struct parser *p, struct slice text, struct template *out) {
    if (!template_read(text, p->variables_allowed, out))
        return malformed(p->error, "The resource %.*s has a malformed variable.", QUOTED(text));
    return out->arn.service.len || slice_is(text, "*") ||
           malformed(p->error, "Resource %.*s must be in ARN format or \"*\".", QUOTED(text));
}

static bool is_account(struct slice text) {
    for (size_t i = 0; i < text.len; i++)
        if (!isdigit((uint8_t)text.ptr[i])) return false;
    return text.len == 12;
}

/* An account is kept as the ARN of its root. */
static bool read_aws_principal(struct parser *p, struct slice text, struct template *out) {
    if (is_account(text)) text = arena_printf(p->arena, "arn:aws:iam::%.*s:root", SLICE_ARG(text));
    *out = (struct template){text, false, arn_split(text)};
    return slice_is(text, "*") || (out->arn.service.len && !slice_contains(text, S("*"))) ||
           malformed(p->error, "Invalid principal in policy: %.*s", QUOTED(text));
}

static bool read_service_principal(struct parser *p, struct slice text, struct template *out) {
    out->text = text;
    return (text.len && !slice_contains(text, S("*"))) ||
           malformed(p->error, "Invalid principal in policy: %.*s", QUOTED(text));
}

/* Nobody who calls Sluice is of these kinds. */
static bool read_foreign_principal(UNUSED struct parser *p, UNUSED struct slice text, struct template *out) {
    out->text = NO_SLICE;
    return true;
}

static size_t item_count(const struct value *given) { return given->type == VALUE_LIST ? given->count : 1; }

static bool add_items(struct parser *p, const struct value *given, item_reader *read, struct templates *out) {
    if (!item_count(given)) return malformed(p->error, "%.*s must not be empty.", QUOTED(given->key));
    ONE_OR_EACH(item, given) {
        /* YAML takes an account for a number. */
        struct slice text = item->type == VALUE_INT ? json_text(p->arena, item) : value_as_text(item);
        if (!text.ptr)
            return malformed(p->error, "%.*s must be text or a list of texts.", QUOTED(given->key));
        if (!read(p, text, &out->items[out->count++])) return false;
    }
    return true;
}

static bool read_items(struct parser *p, const struct value *given, item_reader *read,
                       struct templates *out) {
    if (!given) return true;
    out->items = ARENA_ARRAY(p->arena, struct template, item_count(given));
    return add_items(p, given, read, out);
}

static bool read_principals(struct parser *p, const struct value *given, struct templates *out) {
    if (!given || slice_is(value_as_text(given), "*")) return read_items(p, given, read_aws_principal, out);
    if (!value_has_members(given) || !given->count)
        return malformed(p->error, "%.*s must be \"*\" or an object with AWS or Service.",
                         QUOTED(given->key));
    if (!check_members(p, given, NAMES("AWS", "Service", "Federated", "CanonicalUser"))) return false;
    size_t count = 0;
    VALUE_EACH(kind, given) count += item_count(kind);
    out->items = ARENA_ARRAY(p->arena, struct template, count);
    VALUE_EACH(kind, given) {
        item_reader *read = slice_is(kind->key, "Service") ? read_service_principal : read_foreign_principal;
        if (!add_items(p, kind, slice_is(kind->key, "AWS") ? read_aws_principal : read, out)) return false;
    }
    return true;
}

enum need { FORBIDDEN, OPTIONAL, REQUIRED };

/* Finds the element in its Not form, which is `not_name`, or in its plain one. */
static bool find_element(struct parser *p, const struct value *statement, const char *not_name,
                         enum need need, struct templates *element, const struct value **found) {
    const char *name = not_name + strlen("Not");
    const struct value *plain = value_get(statement, name), *negated = value_get(statement, not_name);
    *found = plain ? plain : negated;
    element->negated = negated;
    if (plain && negated)
        return malformed(p->error, "A statement cannot have both %s and %s.", name, not_name);
    if (*found && need == FORBIDDEN)
        return malformed(p->error, "This kind of policy cannot have a %s.", name);
    return *found || need != REQUIRED ||
           malformed(p->error, "A statement must have %s or %s.", name, not_name);
}

static bool read_statement(struct parser *p, const struct value *given, struct statement *s) {
    static const struct {
        enum need resource, principal;
    } NEEDS[] = {[POLICY_IDENTITY] = {REQUIRED, FORBIDDEN},
                 [POLICY_RESOURCE] = {OPTIONAL, OPTIONAL},
                 [POLICY_TRUST] = {FORBIDDEN, REQUIRED}};
    if (!value_has_members(given)) return malformed(p->error, "A statement must be an object.");
    if (!check_members(p, given,
                       NAMES("Sid", "Effect", "Action", "NotAction", "Resource", "NotResource", "Principal",
                             "NotPrincipal", "Condition")))
        return false;
    s->deny = slice_is(value_text(given, "Effect"), "Deny");
    if (!s->deny && !slice_is(value_text(given, "Effect"), "Allow"))
        return malformed(p->error, "A statement's Effect must be Allow or Deny.");

    const struct value *found;
    return find_element(p, given, "NotAction", REQUIRED, &s->actions, &found) &&
           read_items(p, found, read_action, &s->actions) &&
           find_element(p, given, "NotResource", NEEDS[p->kind].resource, &s->resources, &found) &&
           read_items(p, found, read_resource, &s->resources) &&
           find_element(p, given, "NotPrincipal", NEEDS[p->kind].principal, &s->principals, &found) &&
           read_principals(p, found, &s->principals) &&
           conditions_read(p->arena, value_get(given, "Condition"), p->variables_allowed, &s->conditions,
                           p->error);
}

static bool read_policy(struct parser *p, struct slice text, struct policy *policy) {
    if (text.len > POLICY_TEXT_MAX)
        return malformed(p->error, "A policy may have at most %d bytes.", POLICY_TEXT_MAX);
    const struct value *tree = json_parse(p->arena, text, p->error);
    if (!value_has_members(tree)) return malformed(p->error, "This policy contains invalid Json");
    if (!check_members(p, tree, NAMES("Version", "Id", "Statement"))) return false;

    const struct value *version = value_get(tree, "Version"), *statements = value_get(tree, "Statement");
    p->variables_allowed = slice_is(value_as_text(version), "2012-10-17");
    if (version && !p->variables_allowed && !slice_is(value_as_text(version), "2008-10-17"))
        return malformed(p->error, "Version must be 2012-10-17 or 2008-10-17.");
    if (!statements || (p->kind != POLICY_RESOURCE && !item_count(statements)))
        return malformed(p->error, "A policy must have a Statement.");

    *policy = (struct policy){p->kind, ARENA_ARRAY(p->arena, struct statement, item_count(statements))};
    ONE_OR_EACH(statement, statements) {
        if (!read_statement(p, statement, &policy->statements[policy->count++])) return false;
    }
    return true;
}

const struct policy *policy_parse(struct arena *a, struct slice text, enum policy_kind kind,
                                  struct error *error) {
    struct policy *policy = ARENA_NEW(a, struct policy);
    error->kind = NULL;
    return read_policy(&(struct parser){a, error, kind}, text, policy) ? policy : NULL;
}

const struct policy *policy_load(struct arena *a, struct slice text, enum policy_kind kind) {
    struct error ignored;
    const struct policy *policy = policy_parse(a, text, kind, &ignored);
    return policy ? policy
                  : policy_parse(a, S("{\"Statement\":{\"Effect\":\"Deny\",\"Action\":\"*\"}}"),
                                 POLICY_RESOURCE, &ignored);
}

struct value *policy_tree(struct arena *a, struct slice text) {
    struct error ignored;
    struct value *policy = json_parse(a, text, &ignored), *statements = value_get(policy, "Statement");
    if (value_has_members(statements)) {
        struct value *only = statements;
        statements = value_set(policy, S("Statement"), value_new(a, VALUE_LIST));
        value_append(statements, NO_SLICE, only);
    }
    return statements && statements->type == VALUE_LIST ? policy : NULL;
}
