/* Evaluates as it parses. After a fault the rest of the text is dropped, so the descent unwinds by itself. */
#include "monitor/expression.h"

#include <ctype.h>
#include <math.h>

enum { DEPTH_MAX = 32 };

/* A scalar has the same value at every point, but does not by itself make a point exist. */
struct operand {
    double *values;
    bool is_scalar;
};

struct parser {
    const struct expression_scope *scope;
    struct arena arena;
    struct slice text, rest;
    int depth;
    bool failed;
};

#define EACH_POINT(i, p) for (size_t i = 0; i < (p)->scope->count; i++)

static struct operand scalar(struct parser *p, double number) {
    struct operand o = {arena_alloc(&p->arena, p->scope->count * sizeof(double)), true};
    EACH_POINT(i, p) o.values[i] = number;
    return o;
}

static struct operand fail(struct parser *p, const char *fault, struct slice detail) {
    if (!p->failed)
        error_set(p->scope->error, p->scope->invalid, "Error in expression '%.*s': %s%.*s.",
                  SLICE_ARG(slice_head(p->text, 200)), fault, SLICE_ARG(slice_head(detail, 40)));
    p->failed = true;
    p->rest = S("");
    return scalar(p, NAN);
}

static bool take(struct parser *p, const char *token) {
    p->rest = slice_trim(p->rest);
    return slice_take_prefix(&p->rest, slice_of(token));
}

static void expect(struct parser *p, const char *token) {
    if (!take(p, token)) fail(p, "expected ", slice_of(token));
}

enum operation { OR, AND, EQUAL, UNEQUAL, AT_MOST, AT_LEAST, LESS, MORE, PLUS, MINUS, TIMES, OVER, POWER };

static const struct {
    const char *token;
    enum operation operation;
    int precedence;
} OPERATORS[] = {
    {"||", OR, 1},      {"OR", OR, 1},      {"&&", AND, 2},      {"AND", AND, 2}, {"==", EQUAL, 3},
    {"!=", UNEQUAL, 3}, {"<=", AT_MOST, 3}, {">=", AT_LEAST, 3}, {"<", LESS, 3},  {">", MORE, 3},
    {"+", PLUS, 4},     {"-", MINUS, 4},    {"*", TIMES, 5},     {"/", OVER, 5},  {"^", POWER, 6},
};
enum { UNARY_PRECEDENCE = 6 };

static double calculate(enum operation operation, double a, double b) {
    switch (operation) {
    case OR: return a != 0 || b != 0;
    case AND: return a != 0 && b != 0;
    case EQUAL: return a == b;
    case UNEQUAL: return a != b;
    case AT_MOST: return a <= b;
    case AT_LEAST: return a >= b;
    case LESS: return a < b;
    case MORE: return a > b;
    case PLUS: return a + b;
    case MINUS: return a - b;
    case TIMES: return a * b;
    case OVER: return b == 0 ? NAN : a / b;
    default: return pow(a, b);
    }
}

/* Between two series, a point that only one of them lacks counts as 0 there. */
static struct operand combine(struct parser *p, enum operation operation, struct operand a,
                              struct operand b) {
    EACH_POINT(i, p) {
        double x = a.values[i], y = b.values[i];
        bool missing = a.is_scalar || b.is_scalar ? isnan(x) || isnan(y) : isnan(x) && isnan(y);
        double result = missing ? NAN : calculate(operation, isnan(x) ? 0 : x, isnan(y) ? 0 : y);
        a.values[i] = isfinite(result) ? result : NAN;
    }
    return (struct operand){a.values, a.is_scalar && b.is_scalar};
}

static struct operand parse(struct parser *p, int precedence);

/* Functions. Each starts after its opening parenthesis. */

struct function {
    const char *name;
    struct operand (*parse)(struct parser *, const struct function *);
    double (*each)(double);
    double (*fold)(double, double);
    bool divides;
};

static struct operand parse_each(struct parser *p, const struct function *f) {
    struct operand o = parse(p, 0);
    EACH_POINT(i, p) o.values[i] = f->each(o.values[i]);
    return o;
}

static double add(double a, double b) { return isnan(a) ? b : a + b; }

static void fold_in(const struct function *f, double value, double *total, double *count) {
    if (isnan(value)) return;
    *total = f->fold(*total, value);
    *count += 1;
}

/* Of a list, point by point; of one series, over all its points. */
static struct operand parse_fold(struct parser *p, const struct function *f) {
    if (!take(p, "[")) {
        double *values = parse(p, 0).values, total = NAN, count = 0;
        EACH_POINT(i, p) fold_in(f, values[i], &total, &count);
        return scalar(p, f->divides ? total / count : total);
    }
    struct operand totals = scalar(p, NAN), counts = scalar(p, 0);
    do {
        struct operand item = parse(p, 0);
        totals.is_scalar &= item.is_scalar;
        EACH_POINT(i, p) fold_in(f, item.values[i], &totals.values[i], &counts.values[i]);
    } while (take(p, ","));
    expect(p, "]");
    return f->divides ? combine(p, OVER, totals, counts) : totals;
}

static struct operand parse_change(struct parser *p, const struct function *f) {
    struct operand o = parse(p, 0);
    double previous = NAN, seconds = 0;
    EACH_POINT(i, p) {
        double value = o.values[i];
        seconds += (double)p->scope->period_s;
        if (isnan(value)) continue;
        o.values[i] = (value - previous) / (f->divides ? seconds : 1);
        previous = value;
        seconds = 0;
    }
    return o;
}

static struct operand parse_fill(struct parser *p, UNUSED const struct function *f) {
    double *values = parse(p, 0).values;
    expect(p, ",");
    const double *filler = take(p, "REPEAT") ? NULL : parse(p, 0).values;
    EACH_POINT(i, p) {
        if (isnan(values[i])) values[i] = filler ? filler[i] : i ? values[i - 1] : NAN;
    }
    return (struct operand){values};
}

static struct operand parse_if(struct parser *p, UNUSED const struct function *f) {
    double *values = parse(p, 0).values;
    expect(p, ",");
    const double *yes = parse(p, 0).values, *no = (take(p, ",") ? parse(p, 0) : scalar(p, NAN)).values;
    EACH_POINT(i, p) {
        if (!isnan(values[i])) values[i] = values[i] != 0 ? (isnan(yes[i]) ? 0 : yes[i]) : no[i];
    }
    return (struct operand){values};
}

static struct operand parse_period(struct parser *p, UNUSED const struct function *f) {
    parse(p, 0);
    return scalar(p, (double)p->scope->period_s);
}

static const struct function FUNCTIONS[] = {
    {"ABS", parse_each, fabs},
    {"CEIL", parse_each, ceil},
    {"FLOOR", parse_each, floor},
    {"SUM", parse_fold, .fold = add},
    {"AVG", parse_fold, .fold = add, .divides = true},
    {"MIN", parse_fold, .fold = fmin},
    {"MAX", parse_fold, .fold = fmax},
    {"DIFF", parse_change},
    {"RATE", parse_change, .divides = true},
    {"FILL", parse_fill},
    {"IF", parse_if},
    {"PERIOD", parse_period},
};

static struct operand parse_call(struct parser *p, struct slice name) {
    for (const struct function *f = FUNCTIONS; f < FUNCTIONS + COUNT_OF(FUNCTIONS); f++) {
        if (!slice_is(name, f->name)) continue;
        expect(p, "(");
        struct operand result = f->parse(p, f);
        expect(p, ")");
        return result;
    }
    return fail(p, "Sluice does not implement ", name);
}

static struct operand parse_name(struct parser *p) {
    size_t len = 0;
    while (len < p->rest.len && (isalnum((uint8_t)p->rest.ptr[len]) || p->rest.ptr[len] == '_')) len++;
    struct slice name = slice_head(p->rest, len);
    p->rest = slice_skip(p->rest, len);
    if (!len) return fail(p, "expected a number, an id or a function", NO_SLICE);
    if (!islower((uint8_t)*name.ptr)) return parse_call(p, name);

    const double *found = p->scope->find(p->scope->context, name);
    p->failed |= !found;
    if (!found) return fail(p, "", NO_SLICE);
    struct operand series = {scalar(p, 0).values};
    EACH_POINT(i, p) series.values[i] = found[i];
    return series;
}

static struct operand parse_operand(struct parser *p) {
    if (take(p, "-")) return combine(p, TIMES, parse(p, UNARY_PRECEDENCE), scalar(p, -1));
    if (take(p, "(")) {
        struct operand inner = parse(p, 0);
        expect(p, ")");
        return inner;
    }
    if (!p->rest.len || !(isdigit((uint8_t)*p->rest.ptr) || *p->rest.ptr == '.')) return parse_name(p);
    char *end;
    double number = strtod(p->rest.ptr, &end); /* the text is our own copy, which ends in a NUL */
    p->rest = slice_skip(p->rest, (size_t)(end - p->rest.ptr));
    return isfinite(number) ? scalar(p, number) : fail(p, "a number is too large", NO_SLICE);
}

static struct operand parse(struct parser *p, int precedence) {
    if (++p->depth > DEPTH_MAX) return fail(p, "it is nested too deeply", NO_SLICE);
    struct operand left = parse_operand(p);
    for (size_t i = 0; i < COUNT_OF(OPERATORS); i++) {
        if (OPERATORS[i].precedence < precedence || !take(p, OPERATORS[i].token)) continue;
        left = combine(p, OPERATORS[i].operation, left, parse(p, OPERATORS[i].precedence + 1));
        i = SIZE_MAX; /* so that the next operator is looked for from the top */
    }
    p->depth--;
    return left;
}

bool expression_evaluate(const struct expression_scope *scope, struct slice text, double *values) {
    struct parser p = {scope};
    p.text = p.rest = arena_copy(&p.arena, text);
    if (text.len > EXPRESSION_BYTES_MAX) fail(&p, "it is longer than 2048 bytes", NO_SLICE);
    struct operand result = parse(&p, 0);
    if (slice_trim(p.rest).len) fail(&p, "unexpected ", slice_trim(p.rest));
    EACH_POINT(i, &p) values[i] = isfinite(result.values[i]) ? result.values[i] : NAN;
    arena_free(&p.arena);
    return !p.failed;
}
