/* The same bytes as metric math, as a log filter, as a stored row and as changes to a database. */
#include <math.h>

#include "monitor/changes.h"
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

/* What is read is written back the same. */
static void try_changes(struct slice bytes) {
    for (struct slice changes; transaction_read(&bytes, &changes);) {
        struct reader r = {changes};
        struct change change, again;
        while (change_read(&r, &change)) {
            struct buffer written = {0};
            change_write(&written, change.sql, change.parameters, change.count);
            ASSERT(change_read(&(struct reader){buffer_slice(&written)}, &again));
            ASSERT(strcmp(again.sql, change.sql) == 0 && again.count == change.count);
            for (size_t i = 0; i < change.count; i++)
                ASSERT(again.parameters[i].number == change.parameters[i].number &&
                       slice_equal(again.parameters[i].bytes, change.parameters[i].bytes));
            buffer_free(&written);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    try_expression(slice_at(data, size));
    try_filter(slice_at(data, size));
    try_changes(slice_at(data, size));
    row_decode(slice_at(data, size), &(struct row){0});
    return 0;
}
