#include "monitor/log_filter.h"

#include <ctype.h>

#include "base/json.h"

enum node_kind { ALL, ANY, HAS, LACKS, COMPARES };
enum comparison { NOT_EQUAL, AT_MOST, AT_LEAST, EQUAL, LESS, MORE, IS_NULL, IS_TRUE, IS_FALSE, NOT_EXISTS };
static const char *const COMPARISONS[] = {"!=", "<=",      ">=",      "=",        "<",
                                          ">",  "IS NULL", "IS TRUE", "IS FALSE", "NOT EXISTS"};

struct node {
    enum node_kind kind;
    struct node *children, *next;
    struct slice text, path;
    enum comparison comparison;
    bool is_number;
    double number;
};

struct log_filter {
    struct node *root;
    bool of_json;
};

struct parser {
    struct arena *arena;
    struct slice rest;
    const char *fault;
};

static bool take(struct parser *p, const char *token) {
    p->rest = slice_trim(p->rest);
    return slice_take_prefix(&p->rest, slice_of(token));
}

static struct node *fail(struct parser *p, const char *fault) {
    if (!p->fault) p->fault = fault;
    p->rest = S("");
    return ARENA_NEW(p->arena, struct node);
}

static struct node *node_new(struct parser *p, enum node_kind kind) {
    struct node *n = ARENA_NEW(p->arena, struct node);
    n->kind = kind;
    return n;
}

static void adopt(struct node *parent, struct node *child) {
    child->next = parent->children;
    parent->children = child;
}

static struct slice take_word(struct parser *p, const char *stops) {
    size_t len = 0;
    while (len < p->rest.len && !isspace((uint8_t)p->rest.ptr[len]) && !strchr(stops, p->rest.ptr[len]))
        len++;
    struct slice word = slice_head(p->rest, len);
    p->rest = slice_skip(p->rest, len);
    if (!len) fail(p, "a term is missing");
    return word;
}

static struct slice take_text(struct parser *p, const char *stops) {
    if (take(p, "%")) fail(p, "Sluice does not implement regular expressions");
    if (!take(p, "\"")) return take_word(p, stops);
    struct buffer text = {0};
    for (struct slice c; !slice_take_prefix(&p->rest, S("\""));) {
        slice_take_prefix(&p->rest, S("\\"));
        if (!slice_split(&p->rest, 1, &c)) {
            fail(p, "a quotation does not end");
            break;
        }
        buffer_add(&text, c);
    }
    return arena_take_buffer(p->arena, &text);
}

/* As on Amazon, optional terms count only when there are no others. */
static struct node *parse_terms(struct parser *p) {
    struct node *required = node_new(p, ALL), *optional = node_new(p, ANY);
    while (slice_trim(p->rest).len) {
        struct node *parent = take(p, "?") ? optional : required,
                    *term = node_new(p, take(p, "-") ? LACKS : HAS);
        term->text = take_text(p, "");
        adopt(parent, term);
    }
    return optional->children && !required->children ? optional : required;
}

static struct node *parse_joined(struct parser *p, enum node_kind kind);

static struct node *parse_comparison(struct parser *p) {
    if (take(p, "(")) {
        struct node *inner = parse_joined(p, ANY);
        return take(p, ")") ? inner : fail(p, "a ) is missing");
    }
    struct node *n = node_new(p, COMPARES);
    if (!take(p, "$")) return fail(p, "a selector must start with $");
    n->path = take_word(p, "=!<>");
    if (slice_contains(n->path, S("*"))) return fail(p, "Sluice does not implement * in a selector");
    while (n->comparison <= NOT_EXISTS && !take(p, COMPARISONS[n->comparison])) n->comparison++;
    if (n->comparison > NOT_EXISTS) return fail(p, "an operator is missing");
    if (n->comparison >= IS_NULL) return n;

    bool quoted = slice_starts_with(slice_trim(p->rest), S("\""));
    n->text = arena_copy(p->arena, take_text(p, ")}&|"));
    char *end = NULL;
    if (n->text.len) n->number = strtod(n->text.ptr, &end);
    n->is_number = !quoted && end && !*end;
    return n->is_number || n->comparison == EQUAL || n->comparison == NOT_EQUAL
               ? n
               : fail(p, "only numbers can be greater or less");
}

static struct node *parse_joined(struct parser *p, enum node_kind kind) {
    struct node *n = node_new(p, kind);
    do adopt(n, kind == ANY ? parse_joined(p, ALL) : parse_comparison(p));
    while (take(p, kind == ANY ? "||" : "&&"));
    return n;
}

const struct log_filter *log_filter_parse(struct arena *a, struct slice pattern, const char **fault) {
    struct parser p = {a, pattern};
    struct log_filter *filter = ARENA_NEW(a, struct log_filter);
    if (pattern.len > LOG_FILTER_BYTES_MAX) fail(&p, "it is longer than 1024 bytes");
    if (take(&p, "[")) fail(&p, "Sluice does not implement space-delimited patterns");
    filter->of_json = take(&p, "{");
    filter->root = filter->of_json ? parse_joined(&p, ANY) : parse_terms(&p);
    if (filter->of_json && (!take(&p, "}") || p.rest.len)) fail(&p, "it must end with its }");
    *fault = p.fault;
    return p.fault ? NULL : filter;
}

/* A path is ".name", "[2]" and so on. */
static const struct value *follow(const struct value *v, struct slice path) {
    for (struct slice step, key; v && slice_next(&path, '.', &step);) {
        if (slice_next(&step, '[', &key) && key.len) v = value_has_members(v) ? value_find(v, key) : NULL;
        for (int64_t index; v && slice_next(&step, '[', &key);) {
            bool indexes = v->type == VALUE_LIST && slice_to_int(slice_head(key, key.len - 1), &index);
            for (v = indexes && index >= 0 ? v->first : NULL; v && index > 0; index--) v = v->next;
        }
    }
    return v;
}

static bool matches_stars(struct slice pattern, struct slice text) {
    bool any_start = slice_take_prefix(&pattern, S("*")), any_end = slice_ends_with(pattern, S("*"));
    pattern.len -= any_end;
    if (any_start) return any_end ? slice_contains(text, pattern) : slice_ends_with(text, pattern);
    return any_end ? slice_starts_with(text, pattern) : slice_equal(text, pattern);
}

static bool compares(const struct node *n, const struct value *v) {
    if (!v || n->comparison == NOT_EXISTS) return !v && n->comparison == NOT_EXISTS;
    if (n->comparison == IS_NULL) return v->type == VALUE_NULL;
    if (n->comparison > IS_NULL) return v->type == VALUE_BOOL && v->boolean == (n->comparison == IS_TRUE);
    if (v->type == VALUE_TEXT)
        return (n->comparison == EQUAL || n->comparison == NOT_EQUAL) &&
               matches_stars(n->text, v->text) == (n->comparison == EQUAL);
    if (!n->is_number || (v->type != VALUE_INT && v->type != VALUE_REAL)) return false;
    int order = COMPARE(v->type == VALUE_INT ? (double)v->integer : v->real, n->number);
    const bool results[] = {order != 0, order <= 0, order >= 0, order == 0, (order < 0), (order > 0)};
    return results[n->comparison];
}

static bool holds(const struct node *n, struct slice message, const struct value *json) {
    if (n->kind == COMPARES) return compares(n, follow(json, n->path));
    if (n->kind == HAS || n->kind == LACKS) return slice_contains(message, n->text) == (n->kind == HAS);
    for (const struct node *child = n->children; child; child = child->next)
        if (holds(child, message, json) == (n->kind == ANY)) return n->kind == ANY;
    return n->kind == ALL;
}

bool log_filter_matches(const struct log_filter *filter, struct slice message) {
    if (!filter->of_json) return holds(filter->root, message, NULL);
    /* A function's line has a time and a request id before its JSON. */
    const char *brace = message.len ? memchr(message.ptr, '{', message.len) : NULL;
    if (!brace) return false;
    struct arena a = {0};
    const struct value *json = json_parse_payload(&a, slice_skip(message, (size_t)(brace - message.ptr)));
    bool matches = json && holds(filter->root, message, json);
    arena_free(&a);
    return matches;
}
