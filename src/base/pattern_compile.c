#include <math.h>

#include "base/bytes.h"
#include "base/json.h"
#include "base/pattern_tree.h"

/* Each clause holds its whole path, so an unbounded one would make memory grow with the square of the size.
 */
enum { PATH_BYTES_MAX = KIB, QUOTED_MAX = 200 };

/* Matching takes the product of the pattern's values and the subject's. Complexity does not bound the first:
 * it counts an anything-but as one however long its list, and a repeated key as a factor of one. */
enum { VALUES_MAX = 1000 };

#define reject(c, ...) refuse((c)->error, &ERROR_INVALID_PARAMETER, __VA_ARGS__)
#define QUOTED(text) SLICE_ARG(slice_head(text, QUOTED_MAX))

struct compiler {
    struct arena *arena;
    struct error *error;
    struct buffer paths; /* the slices of all keys that hold values */
    bool nested;
    size_t values;
};

/* Tests. */

static struct test *add_test(struct compiler *c, struct test **list) {
    struct test *test = ARENA_NEW(c->arena, struct test);
    test->next = *list;
    c->values++;
    return *list = test;
}

static struct bound *open_range(struct compiler *c, struct test *test) {
    struct bound *range = ARENA_ARRAY(c->arena, struct bound, 2);
    range[0] = (struct bound){-INFINITY, true};
    range[1] = (struct bound){INFINITY, true};
    test->kind = TEST_RANGE;
    test->range = range;
    return range;
}

static bool read_literal(struct compiler *c, const struct value *v, struct test *test) {
    if (v->type == VALUE_TEXT) {
        test->kind = TEST_TEXT;
        test->text = v->text;
    } else if (is_number(v)) {
        struct bound *range = open_range(c, test);
        range[0].at = range[1].at = number_of(v);
    } else if (v->type == VALUE_BOOL || v->type == VALUE_NULL) {
        test->kind = TEST_CONSTANT;
        test->constant = v;
    } else {
        return reject(c, "Match value must be String, number, true, false, or null");
    }
    return true;
}

/* Reads the operator at *rest and its operand. */
static bool read_bound(struct compiler *c, const struct value **rest, struct bound *bound) {
    const struct value *sign = *rest, *operand = sign->next;
    if (!is_number(operand))
        return reject(c, "Value of %.*s must be numeric",
                      SLICE_ARG(slice_is(sign->text, "=") ? S("equals") : sign->text));
    *bound = (struct bound){number_of(operand), slice_ends_with(sign->text, S("="))};
    *rest = operand->next;
    return true;
}

static bool is_sign(const struct value *v, const char *strict, const char *or_equal) {
    return slice_is(value_as_text(v), strict) || slice_is(value_as_text(v), or_equal);
}

static bool read_numeric(struct compiler *c, const struct value *list, struct test *test) {
    if (list->type != VALUE_LIST) return reject(c, "Value of numeric must be an array.");
    const struct value *rest = list->first;
    if (!rest || rest->type != VALUE_TEXT)
        return reject(c, "Invalid member in numeric match: %.*s",
                      QUOTED(rest ? json_text(c->arena, rest) : S("]")));
    struct bound *range = open_range(c, test);
    if (slice_is(rest->text, "=")) {
        if (!read_bound(c, &rest, &range[0])) return false;
        range[1] = range[0];
    } else if (is_sign(rest, "<", "<=")) {
        if (!read_bound(c, &rest, &range[1])) return false;
    } else if (is_sign(rest, ">", ">=")) {
        if (!read_bound(c, &rest, &range[0])) return false;
        if (rest && !is_sign(rest, "<", "<="))
            return reject(c, "Bad numeric range operator: %.*s",
                          QUOTED(rest->type == VALUE_TEXT ? rest->text : json_text(c->arena, rest)));
        if (rest && !read_bound(c, &rest, &range[1])) return false;
        if (range[0].at >= range[1].at) return reject(c, "Bottom must be less than top");
    } else {
        return reject(c, "Unrecognized numeric range operator: %.*s", QUOTED(rest->text));
    }
    return !rest || reject(c, "Too many elements in numeric expression");
}

static bool read_network(struct compiler *c, struct slice text, struct test *test) {
    if (!slice_contains(text, S("/"))) return reject(c, "Malformed CIDR, one '/' required");
    return ip_range_parse(text, &test->network) || reject(c, "Malformed CIDR: %.*s", QUOTED(text));
}

/* A backslash makes the star or backslash after it plain. */
static bool read_wildcard(struct compiler *c, struct slice text, struct test *test) {
    size_t stars = 0;
    for (size_t i = 0; i < text.len; i++) stars += text.ptr[i] == '*';
    struct slice *parts = ARENA_ARRAY(c->arena, struct slice, stars + 1), *part = parts;
    char *out = arena_alloc(c->arena, text.len);
    part->ptr = out;
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '*') {
            if (part > parts && !part->len) return reject(c, "Consecutive wildcard characters at pos %zu", i);
            (++part)->ptr = out;
            continue;
        }
        if (text.ptr[i] == '\\' && (++i == text.len || (text.ptr[i] != '*' && text.ptr[i] != '\\')))
            return reject(c, "Invalid escape character at pos %zu", i - 1);
        *out++ = text.ptr[i];
        part->len++;
    }
    test->wildcard.parts = parts;
    test->wildcard.count = (size_t)(part - parts) + 1;
    return true;
}

static bool read_plain(UNUSED struct compiler *c, struct slice text, struct test *test) {
    test->text = text;
    return true;
}

static const struct text_operator {
    const char *name;
    enum test_kind kind;
    bool (*read)(struct compiler *, struct slice, struct test *);
    bool negatable;
} TEXT_OPERATORS[] = {
    {"prefix", TEST_PREFIX, read_plain, true},
    {"suffix", TEST_SUFFIX, read_plain, true},
    {"wildcard", TEST_WILDCARD, read_wildcard, true},
    {"equals-ignore-case", TEST_ANY_CASE, read_plain},
    {"cidr", TEST_NETWORK, read_network},
};

static const struct text_operator *text_operator(struct slice name) {
    for (size_t i = 0; i < COUNT_OF(TEXT_OPERATORS); i++)
        if (slice_is(name, TEXT_OPERATORS[i].name)) return &TEXT_OPERATORS[i];
    return NULL;
}

static bool read_text_test(struct compiler *c, const struct text_operator *how, const struct value *operand,
                           struct test *test) {
    if (operand->type != VALUE_TEXT) return reject(c, "%s match pattern must be a string", how->name);
    test->kind = how->kind;
    return how->read(c, operand->text, test);
}

static bool check_one_member(struct compiler *c, const struct value *expression) {
    if (!expression->count) return reject(c, "Empty objects are not allowed");
    return expression->count == 1 || reject(c, "Only one key allowed in match expression");
}

static bool read_exclusion(struct compiler *c, const struct text_operator *how, const struct value *v,
                           struct test *none_of) {
    struct test *test = add_test(c, &none_of->none_of);
    return how ? read_text_test(c, how, v, test) : read_literal(c, v, test);
}

static bool read_anything_but(struct compiler *c, const struct value *operand, struct test *test) {
    const struct text_operator *how = NULL;
    test->kind = TEST_NONE_OF;
    if (operand->type == VALUE_OBJECT) {
        if (!check_one_member(c, operand)) return false;
        operand = operand->first;
        how = text_operator(operand->key);
        if (!how || !how->negatable)
            return reject(c, "Unsupported anything-but pattern: %.*s", QUOTED(operand->key));
    }
    if (operand->type != VALUE_LIST) return read_exclusion(c, how, operand, test);
    VALUE_EACH(item, operand) {
        if (!read_exclusion(c, how, item, test)) return false;
    }
    return operand->count || reject(c, "Empty arrays are not allowed");
}

static bool read_expression(struct compiler *c, const struct value *expression, struct clause *clause) {
    if (!check_one_member(c, expression)) return false;
    const struct value *operand = expression->first;
    if (slice_is(operand->key, "exists")) {
        if (operand->type != VALUE_BOOL)
            return reject(c, "exists match pattern must be either true or false.");
        if (operand->boolean) add_test(c, &clause->tests)->kind = TEST_PRESENT;
        clause->or_absent |= !operand->boolean;
        c->values += !operand->boolean;
        return true;
    }
    struct test *test = add_test(c, &clause->tests);
    if (slice_is(operand->key, "numeric")) return read_numeric(c, operand, test);
    if (slice_is(operand->key, "anything-but")) return read_anything_but(c, operand, test);
    const struct text_operator *how = text_operator(operand->key);
    return how ? read_text_test(c, how, operand, test)
               : reject(c, "Unrecognized match type %.*s", QUOTED(operand->key));
}

/* Clauses. Each reader also gives its part's complexity, which stops growing at UINT32_MAX. */

struct place {
    struct slice path; /* absent at the root */
    uint64_t depth;
};

static bool read_members(struct compiler *c, const struct value *object, struct place place,
                         struct clause **clauses, uint64_t *complexity);

static bool is_alternatives(const struct value *member) {
    if (!slice_is(member->key, "$or") || member->type != VALUE_LIST || member->count < 2) return false;
    VALUE_EACH(branch, member) {
        if (branch->type != VALUE_OBJECT) return false;
        /* A key named $or, with a list of operators. */
        VALUE_EACH(inner, branch) {
            if (text_operator(inner->key) ? inner->type == VALUE_TEXT
                                          : slice_is(inner->key, "exists") && inner->type == VALUE_BOOL)
                return false;
        }
    }
    return true;
}

static bool read_alternatives(struct compiler *c, const struct value *branches, struct place place,
                              struct clause *clause, uint64_t *complexity) {
    struct clause **end = &clause->children;
    clause->kind = CLAUSE_ANY;
    *complexity = 0;
    VALUE_EACH(branch, branches) {
        uint64_t part;
        *end = ARENA_NEW(c->arena, struct clause);
        (*end)->kind = CLAUSE_ALL;
        if (!read_members(c, branch, place, &(*end)->children, &part)) return false;
        *complexity = MIN(*complexity + part, UINT32_MAX);
        end = &(*end)->next;
    }
    return true;
}

static bool read_member(struct compiler *c, const struct value *member, struct place place,
                        struct clause *clause, uint64_t *complexity) {
    if (is_alternatives(member)) return read_alternatives(c, member, place, clause, complexity);
    if (place.path.len + member->key.len > PATH_BYTES_MAX)
        return reject(c, "A key, with those around it, may take at most %d bytes", PATH_BYTES_MAX);
    clause->path = member->key;
    if (place.path.ptr) {
        char *path = arena_alloc(c->arena, place.path.len + 1 + member->key.len);
        char *end = put_bytes(put_bytes(put_bytes(path, place.path), S(".")), member->key);
        clause->path = slice_at(path, (size_t)(end - path));
    }
    if (member->type == VALUE_OBJECT) {
        clause->kind = CLAUSE_WITHIN;
        c->nested = true;
        return read_members(c, member, (struct place){clause->path, place.depth + 1}, &clause->children,
                            complexity);
    }
    if (member->type != VALUE_LIST)
        return reject(c, "\"%.*s\" must be an object or an array", QUOTED(member->key));
    if (!member->count) return reject(c, "Empty arrays are not allowed");
    VALUE_EACH(item, member) {
        if (!(item->type == VALUE_OBJECT ? read_expression(c, item, clause)
                                         : read_literal(c, item, add_test(c, &clause->tests))))
            return false;
    }
    buffer_add(&c->paths, slice_at(&clause->path, sizeof clause->path));
    *complexity = member->count * place.depth;
    return true;
}

static bool read_members(struct compiler *c, const struct value *object, struct place place,
                         struct clause **clauses, uint64_t *complexity) {
    if (!object->count) return reject(c, "Empty objects are not allowed");
    *complexity = 1;
    VALUE_EACH(member, object) {
        uint64_t part;
        *clauses = ARENA_NEW(c->arena, struct clause);
        if (!read_member(c, member, place, *clauses, &part)) return false;
        *complexity = MIN(*complexity * part, UINT32_MAX);
        clauses = &(*clauses)->next;
    }
    return true;
}

static int by_bytes(const void *a, const void *b) {
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

static size_t count_different(struct slice *paths, size_t count) {
    size_t different = 0;
    if (count) qsort(paths, count, sizeof *paths, by_bytes);
    for (size_t i = 0; i < count; i++) different += i == 0 || !slice_equal(paths[i - 1], paths[i]);
    return different;
}

static bool read_pattern(struct compiler *c, struct slice json, struct pattern *pattern) {
    struct error syntax;
    if (json.len > PATTERN_BYTES_MAX) return reject(c, "Filter may take at most %d bytes", PATTERN_BYTES_MAX);
    const struct value *root = json_parse(c->arena, json, &syntax);
    if (!root) return reject(c, "failed to parse JSON. %s", syntax.message);
    if (root->type != VALUE_OBJECT) return reject(c, "Filter is not an object");
    return !root->count ||
           read_members(c, root, (struct place){.depth = 1}, &pattern->clauses, &pattern->size.complexity);
}

const struct pattern *pattern_compile(struct arena *a, struct slice json, struct error *error) {
    struct compiler c = {a, error};
    struct pattern *pattern = ARENA_NEW(a, struct pattern);
    bool valid = read_pattern(&c, json, pattern) &&
                 (c.values <= VALUES_MAX || reject(&c, "Filter may hold at most %d values", VALUES_MAX));
    pattern->size.keys = count_different((struct slice *)c.paths.ptr, c.paths.len / sizeof(struct slice));
    pattern->size.nested = c.nested;
    buffer_free(&c.paths);
    return valid ? pattern : NULL;
}

struct pattern_size pattern_size(const struct pattern *pattern) {
    return pattern->size;
}
