#include "api/sns/errors.h"

#define DEFINE_SNS_ERROR(constant, code, status) \
    const struct error_kind constant = {code, "com.amazonaws.sns#" code, status};
SNS_ERRORS(DEFINE_SNS_ERROR)

bool refuse_under(struct error *error, const char *heading) {
    const struct error inner = *error;
    struct slice reason = slice_of(inner.message);
    slice_take_prefix(&reason, S("Invalid parameter: "));
    return refuse_parameter(error, "%s%.*s", heading, SLICE_ARG(reason));
}
