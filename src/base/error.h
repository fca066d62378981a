/* A failure as its caller will see it. The code that knows the cause names it; wire/ renders it. */
#pragma once

#include "base/slice.h"

struct error_kind {
    const char *code; /* as the Query protocol spells it */
    const char *type; /* the JSON protocols' __type, with its namespace */
    int status;
    bool capital_message; /* JSON names the text "Message", not "message" */
};

struct error {
    const struct error_kind *kind; /* NULL while nothing has failed */
    char message[1400];            /* valid UTF-8; a longer one is cut */
};

/* Fills *error and returns false, so that a check reads `return refuse(...)`. */
#define refuse(error, ...) (error_set(error, __VA_ARGS__), false)
/* Cold, so that the compiler lays every refusal out of the way of success. */
__attribute__((cold))
PRINTF_LIKE(3) void error_set(struct error *error, const struct error_kind *kind, const char *format, ...);

/* The kinds that all services share. */
extern const struct error_kind ERROR_INTERNAL;          /* 500; also for faults that no client sees */
extern const struct error_kind ERROR_UNAVAILABLE;       /* 503, which SDKs retry */
extern const struct error_kind ERROR_INVALID_PARAMETER; /* InvalidParameterValue */
extern const struct error_kind ERROR_MISSING_PARAMETER;
extern const struct error_kind ERROR_MALFORMED; /* undecodable input, or a member of the wrong type */
extern const struct error_kind ERROR_INVALID_ACTION;
extern const struct error_kind ERROR_ACCESS_DENIED;
