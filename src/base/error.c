#include "base/error.h"

#include <stdio.h>

#include "base/encoding.h"

#define CORAL "com.amazon.coral.service#"

const struct error_kind ERROR_INTERNAL = {"InternalFailure", CORAL "InternalFailure", 500};
const struct error_kind ERROR_UNAVAILABLE = {"ServiceUnavailable", CORAL "ServiceUnavailableException", 503};
const struct error_kind ERROR_INVALID_PARAMETER = {"InvalidParameterValue",
                                                   CORAL "InvalidParameterValueException", 400};
const struct error_kind ERROR_MISSING_PARAMETER = {"MissingParameter",
                                                   CORAL "MissingRequiredParameterException", 400};
const struct error_kind ERROR_MALFORMED = {"MalformedInput", CORAL "SerializationException", 400, true};
const struct error_kind ERROR_INVALID_ACTION = {"InvalidAction", CORAL "UnknownOperationException", 400};
const struct error_kind ERROR_ACCESS_DENIED = {"AccessDenied", CORAL "AccessDeniedException", 403, true};

void error_set(struct error *error, const struct error_kind *kind, const char *format, ...) {
    /* Formatted apart, since a caller may quote the message that it replaces. */
    char text[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    /* Quoted input may not be UTF-8, and the cut may have split a character. */
    uint32_t ignored;
    for (struct slice rest = slice_of(text); rest.len;) {
        size_t at = (size_t)(rest.ptr - text);
        if (!utf8_next(&rest, &ignored)) text[at] = '?';
    }
    error->kind = kind;
    memcpy(error->message, text, strlen(text) + 1);
}
