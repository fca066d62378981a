#include "cli/client/failure.h"

#include "cli/options.h"

const struct error_kind CLI_USAGE = {.status = EXIT_USAGE};
const struct error_kind CLI_NOT_FOUND = {.status = 3};
const struct error_kind CLI_DENIED = {.status = 4};
const struct error_kind CLI_UNREACHABLE = {.status = 5};
const struct error_kind CLI_NO_MESSAGE = {.status = 6};
const struct error_kind CLI_UNSUPPORTED = {.status = 7};

int failure_exit_status(const struct error *error) {
    return error->kind->code ? EXIT_FAILURE : error->kind->status;
}
