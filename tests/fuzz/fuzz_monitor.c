/* The same bytes as metric math, as a log filter and as a stored row. */
#include <math.h>

#include "monitor/expression.h"
#include "monitor/log_filter.h"
#include "monitor/row.h"

static const double *find_series(UNUSED void *context, UNUSED struct slice id) {
    static const double POINTS[] = {1, NAN, 0, -1e300};
    return POINTS;
}

/* What passes the check must evaluate, since alarms count on that. */
static void try_expression(struct slice text) {
    struct error error;
    double values[4];
    struct expression_scope scope = {0, 60, find_series, NULL, &ERROR_MALFORMED, &error};
    bool valid = expression_evaluate(&scope, text, NULL);
    scope.count = COUNT_OF(values);
    ASSERT(expression_evaluate(&scope, text, values) == valid);
    for (size_t i = 0; i < COUNT_OF(values); i++) ASSERT(!isinf(values[i]));
}

static void try_filter(struct slice text) {
    struct arena a = {0};
    const char *fault;
    const struct log_filter *filter = log_filter_parse(&a, text, &fault);
    ASSERT(!filter == (fault != NULL));
    if (filter) log_filter_matches(filter, S("at {\"a\":[1,{\"b\":\"x\"},null],\"c\":true,\"d\":1.5}"));
    arena_free(&a);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    try_expression(slice_at(data, size));
    try_filter(slice_at(data, size));
    row_decode(slice_at(data, size), &(struct row){0});
    return 0;
}
