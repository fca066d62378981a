/* Lambda's runtimes, as this machine's interpreters provide them. */
#pragma once

#include "base/value.h"
#include "workers/process.h"

enum language { LANGUAGE_NODE, LANGUAGE_PYTHON, LANGUAGE_PROVIDED, LANGUAGES };

/* For a name such as "nodejs22.x". False for a runtime that Sluice does not have. */
MUST_USE bool runtime_language(struct slice runtime, enum language *language);
/* Fails, saying what to install, if the language's interpreter is not on the server's PATH. */
MUST_USE bool runtime_check_installed(enum language language, struct error *error);

/* What is on the PATH may be a version manager's script, which could not run confined. */
struct interpreter {
    const char *executable, *prefixes[2];
};

/* Asks the interpreter where it really is. `found` runs once, later, with NULL and an error if that failed.
 * The result lives in `a`. */
typedef void interpreter_found(void *context, enum language language, const struct interpreter *interpreter,
                               const struct error *error);
MUST_USE bool interpreter_find(struct loop *loop, struct arena *a, enum language language,
                               interpreter_found *found, void *context, struct error *error);

/* One function's files. */
struct installation {
    enum language language;
    const char *path; /* holds task/, with the code, and the shims */
    const char *tmp;
};

/* Blocks. Makes both directories. */
MUST_USE bool installation_write(const struct installation *installation, struct slice zip,
                                 const struct code_policy *policy, struct error *error);

/* How to run the function. `variables` is a map of those that do not depend on the runtime; this adds the
 * rest. `interpreter` is NULL for LANGUAGE_PROVIDED. */
struct process_options runtime_process(struct arena *a, const struct installation *installation,
                                       const struct interpreter *interpreter,
                                       const struct code_policy *policy, int memory_mb,
                                       struct value *variables);
