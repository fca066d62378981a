/* CloudWatch's errors, and the small pieces of input and output that its actions share. */
#include "api/cloudwatch/handlers.h"
#include "api/paging.h"

#define OWN "com.amazonaws.cloudwatch.v2010_08_01#"

enum { RECORDS_MAX = 100 };

const struct error_kind CW_INVALID_VALUE = {"InvalidParameterValue", OWN "InvalidParameterValueException",
                                            400};
const struct error_kind CW_INVALID_COMBINATION = {"InvalidParameterCombination",
                                                  OWN "InvalidParameterCombinationException", 400};
const struct error_kind CW_MISSING = {"MissingParameter", OWN "MissingRequiredParameterException", 400};
const struct error_kind CW_VALIDATION = {"ValidationError", "com.amazon.coral.validate#ValidationException",
                                         400};
const struct error_kind CW_NOT_FOUND = {"ResourceNotFound", OWN "ResourceNotFound", 404};
const struct error_kind CW_NO_RESOURCE = {"ResourceNotFoundException", OWN "ResourceNotFoundException", 404};
const struct error_kind CW_INVALID_FORMAT = {"InvalidFormat", OWN "InvalidFormatFault", 400};
const struct error_kind CW_INVALID_TOKEN = {"InvalidNextToken", OWN "InvalidNextToken", 400};

size_t place_among(struct slice text, const char *const *names, size_t count) {
    size_t i = 0;
    while (i < count && !slice_is(text, names[i])) i++;
    return i;
}

void add_real(struct arena *a, struct value *parent, const char *key, double number) {
    value_add(a, parent, key, VALUE_REAL)->real = number;
}

void add_timestamp(struct arena *a, struct value *parent, const char *key, int64_t time_ms) {
    value_add(a, parent, key, VALUE_TIME)->integer = time_ms;
}

bool read_next_token(struct request *r, struct slice *position) {
    return page_token_read(r, value_text(r->input, "NextToken"), position) ||
           refuse(r->error, &CW_INVALID_TOKEN, "The NextToken is not one that this action gave.");
}

bool read_max_records(struct request *r, size_t *limit) {
    int64_t given = value_int(r->input, "MaxRecords", RECORDS_MAX);
    *limit = (size_t)given;
    return (given >= 1 && given <= RECORDS_MAX) ||
           refuse(r->error, &CW_VALIDATION, "MaxRecords must be from 1 to %d.", RECORDS_MAX);
}
