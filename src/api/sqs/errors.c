#include "api/sqs/errors.h"

#include <inttypes.h>
#include <stdio.h>

/* So that the reason still fits in the message. */
enum { QUOTED_MAX = 1100 };

#define DEFINE_ERROR(constant, type, code, status) \
    const struct error_kind constant = {code, "com.amazonaws.sqs#" type, status};
SQS_ERRORS(DEFINE_ERROR)

bool refuse_missing(struct error *error, const char *parameter) {
    return refuse(error, &ERROR_MISSING_PARAMETER, "The request must contain the parameter %s.", parameter);
}

bool refuse_value(struct error *error, struct slice value, const char *parameter, const char *reason, ...) {
    char text[sizeof error->message];
    va_list arguments;
    va_start(arguments, reason);
    vsnprintf(text, sizeof text, reason, arguments);
    va_end(arguments);
    return refuse(error, &ERROR_INVALID_PARAMETER, "Value %.*s%sfor parameter %s is invalid. Reason: %s",
                  SLICE_ARG(slice_head(value, QUOTED_MAX)), value.ptr ? " " : "", parameter, text);
}

bool refuse_number(struct error *error, int64_t value, const char *parameter, const char *reason) {
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    return refuse_value(error, slice_of(text), parameter, "%s", reason);
}

bool refuse_no_queue(struct request *r) {
    return refuse(r->error, &SQS_NO_QUEUE, "The specified queue does not exist%s.",
                  r->call->dialect == DIALECT_QUERY ? " for this wsdl version" : "");
}

bool refuse_status(struct request *r, enum broker_status status) {
    if (status == BROKER_NO_QUEUE) return refuse_no_queue(r);
    if (status == BROKER_DISK_FULL) return refuse(r->error, &ERROR_UNAVAILABLE, DISK_FULL_MESSAGE);
    ASSERT(status == BROKER_UNREADABLE);
    return refuse(r->error, &ERROR_INTERNAL,
                  "A stored message cannot be read. The server's log names the file and the cause.");
}
