/* The part of fitting an input to its shape that concerns one value with no children. */
#pragma once

#include "base/call.h"

struct fitting {
    struct arena *arena;
    enum dialect dialect;
    struct error *error;
};

/* A new node of that type, or NULL. Errors call the value by `name`. */
struct value *scalar_fit(const struct fitting *f, struct slice name, enum value_type type,
                         const struct value *given);
/* Sets the error for a value that cannot become that type, and returns NULL. */
struct value *refuse_type(const struct fitting *f, struct slice name, enum value_type type,
                          const struct value *given);
