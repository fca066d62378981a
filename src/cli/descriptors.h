/* How the process's limit on open files is shared between its clients and the server's own needs. */
#pragma once

#include "base/error.h"

struct descriptor_needs {
    size_t loops, journals;
    const char *nats_urls; /* NULL on a single node */
};

/* How many connections the limit leaves room for. Fails, naming a limit that would do, if they are too few.
 */
MUST_USE bool descriptors_for_connections(struct descriptor_needs needs, size_t *connections,
                                          struct error *error);
