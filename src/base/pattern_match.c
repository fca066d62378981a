#include <wctype.h>

#include "base/encoding.h"
#include "base/pattern_tree.h"
#include "base/unicode.h"

/* One value against its tests. */

static bool is_in_range(const struct bound *range, long double number) {
    return (range[0].included ? number >= range[0].at : number > range[0].at) &&
           (range[1].included ? number <= range[1].at : number < range[1].at);
}

static bool equal_in_any_case(struct slice a, struct slice b) {
    locale_t locale = unicode_locale();
    while (a.len && b.len) {
        uint32_t x = 0, y = 0;
        if (!utf8_next(&a, &x) || !utf8_next(&b, &y)) return false;
        if (x != y && towlower_l(towupper_l(x, locale), locale) != towlower_l(towupper_l(y, locale), locale))
            return false;
    }
    return a.len == b.len;
}

/* Taking each part at its first place never rules out a match, so there is no backtracking. */
static bool fits_wildcard(const struct slice *parts, size_t count, struct slice text) {
    if (count == 1) return slice_equal(text, parts[0]);
    if (!slice_take_prefix(&text, parts[0])) return false;
    for (size_t i = 1; i + 1 < count; i++) {
        const char *found = text.len ? memmem(text.ptr, text.len, parts[i].ptr, parts[i].len) : NULL;
        if (!found) return false;
        text = slice_skip(text, (size_t)(found - text.ptr) + parts[i].len);
    }
    return slice_ends_with(text, parts[count - 1]);
}

static bool is_in_network(const struct test *test, struct slice text) {
    struct in6_addr address;
    return ip_parse(text, &address) && ip_in_range(&address, &test->network);
}

static bool passes_one(const struct test *tests, const struct value *v);

static bool passes(const struct test *test, const struct value *v) {
    bool text = v->type == VALUE_TEXT;
    switch (test->kind) {
    case TEST_TEXT: return text && slice_equal(v->text, test->text);
    case TEST_CONSTANT: return value_equal(v, test->constant);
    case TEST_RANGE: return is_number(v) && is_in_range(test->range, number_of(v));
    case TEST_PREFIX: return text && slice_starts_with(v->text, test->text);
    case TEST_SUFFIX: return text && slice_ends_with(v->text, test->text);
    case TEST_ANY_CASE: return text && equal_in_any_case(v->text, test->text);
    case TEST_WILDCARD: return text && fits_wildcard(test->wildcard.parts, test->wildcard.count, v->text);
    case TEST_NETWORK: return text && is_in_network(test, v->text);
    case TEST_PRESENT: return true;
    case TEST_NONE_OF: return !passes_one(test->none_of, v);
    }
    return false;
}

static bool passes_one(const struct test *tests, const struct value *v) {
    for (const struct test *test = tests; test; test = test->next)
        if (passes(test, v)) return true;
    return false;
}

/* Finding the values. A key with dots means the same as nested keys, in the pattern and in the subject. */

/* An object of the subject, and how much of a clause's path leads to it. */
struct scope {
    const struct value *object;
    size_t path_len;
};

struct search {
    const struct clause *clause;
    bool found; /* something of the kind that the clause looks at */
};

static bool meets_all(const struct clause *clauses, struct scope scope);

static bool try_value(struct search *s, const struct value *v) {
    if (v->type == VALUE_LIST) {
        VALUE_EACH(item, v) {
            if (try_value(s, item)) return true;
        }
        return false;
    }
    const struct clause *clause = s->clause;
    if (value_has_members(v) != (clause->kind == CLAUSE_WITHIN)) return false;
    s->found = true;
    return clause->kind == CLAUSE_WITHIN
               ? meets_all(clause->children, (struct scope){v, clause->path.len + 1})
               : passes_one(clause->tests, v);
}

static bool try_path(struct search *s, const struct value *parent, struct slice path) {
    VALUE_EACH(child, parent) {
        struct slice rest = path;
        bool met = parent->type == VALUE_LIST              ? try_path(s, child, path)
                   : !slice_take_prefix(&rest, child->key) ? false
                   : rest.len == 0                         ? try_value(s, child)
                                   : *rest.ptr == '.' && try_path(s, child, slice_skip(rest, 1));
        if (met) return true;
    }
    return false;
}

static bool meets(const struct clause *clause, struct scope scope) {
    if (clause->kind == CLAUSE_ANY) {
        for (const struct clause *branch = clause->children; branch; branch = branch->next)
            if (meets_all(branch->children, scope)) return true;
        return false;
    }
    struct search search = {clause};
    if (try_path(&search, scope.object, slice_skip(clause->path, scope.path_len))) return true;
    if (search.found) return false;
    /* With no object there, the children may still ask for absence, or name keys that have dots. */
    return clause->kind == CLAUSE_WITHIN ? meets_all(clause->children, scope) : clause->or_absent;
}

static bool meets_all(const struct clause *clauses, struct scope scope) {
    for (const struct clause *clause = clauses; clause; clause = clause->next)
        if (!meets(clause, scope)) return false;
    return true;
}

bool pattern_matches(const struct pattern *pattern, const struct value *subject) {
    return !pattern->clauses ||
           (value_has_members(subject) && meets_all(pattern->clauses, (struct scope){subject}));
}
