#include <fnmatch.h>
#include <unistd.h>

#include "workers/runtime.h"

enum { ANSWER_LINES = 3 };
#define ANSWER_MARK "found "

static const struct {
    const char *runtimes[2], *name, *question[4];
} LANGUAGE_TABLE[LANGUAGES] = {
    [LANGUAGE_NODE] = {{"nodejs[1-9][0-9].x"},
                       "Node.js",
                       {"node", "-e",
                        "const prefix = path.resolve(process.execPath, '../..');"
                        "for (const line of [process.execPath, prefix, prefix]) console.log('" ANSWER_MARK
                        "' + line)"}},
    [LANGUAGE_PYTHON] = {{"python3.[0-9]", "python3.[1-9][0-9]"},
                         "Python 3",
                         {"python3", "-Ic",
                          "import sys\n"
                          "for line in sys.executable, sys.prefix, sys.base_prefix: print('" ANSWER_MARK
                          "' + line)"}},
    [LANGUAGE_PROVIDED] = {{"provided", "provided.al[0-9]*"}},
};

bool runtime_language(struct slice runtime, enum language *language) {
    char name[32] = "";
    if (runtime.len >= sizeof name || !runtime.len || memchr(runtime.ptr, '\0', runtime.len)) return false;
    memcpy(name, runtime.ptr, runtime.len);
    for (*language = 0; *language < LANGUAGES; ++*language) {
        const char *const *patterns = LANGUAGE_TABLE[*language].runtimes;
        if (fnmatch(patterns[0], name, 0) == 0 || (patterns[1] && fnmatch(patterns[1], name, 0) == 0))
            return true;
    }
    return false;
}

bool runtime_check_installed(enum language language, struct error *error) {
    const char *program = LANGUAGE_TABLE[language].question[0];
    struct arena a = {0};
    bool found = !program;
    for (struct slice rest = slice_of(getenv("PATH")), directory;
         !found && slice_next(&rest, ':', &directory);)
        found = access(arena_printf(&a, "%.*s/%s", SLICE_ARG(directory), program).ptr, X_OK) == 0;
    arena_free(&a);
    return found ||
           refuse(error, &ERROR_INVALID_PARAMETER,
                  "This runtime needs %s, and there is no '%s' on the server's PATH. Install it there.",
                  LANGUAGE_TABLE[language].name, program);
}

struct search {
    struct arena *arena;
    enum language language;
    interpreter_found *found;
    void *context;
    const char *answers[ANSWER_LINES], *complaint;
    size_t count;
};

static void on_line(void *context, struct slice line) {
    struct search *s = context;
    if (s->count < ANSWER_LINES && slice_take_prefix(&line, S(ANSWER_MARK)))
        s->answers[s->count++] = arena_copy(s->arena, slice_trim(line)).ptr;
    else if (!s->complaint)
        s->complaint = arena_copy(s->arena, slice_trim(line)).ptr;
}

static void on_end(void *context, const struct process_end *end) {
    struct search *s = context;
    struct error error;
    if (s->count == ANSWER_LINES) {
        struct interpreter *interpreter = ARENA_NEW(s->arena, struct interpreter);
        *interpreter = (struct interpreter){s->answers[0], {s->answers[1], s->answers[2]}};
        s->found(s->context, s->language, interpreter, NULL);
        return;
    }
    const char *cause = end->start_failure ? end->start_failure : s->complaint;
    error_set(&error, &ERROR_INVALID_PARAMETER, "The '%s' on the server's PATH does not work: %s",
              LANGUAGE_TABLE[s->language].question[0], cause ? cause : "It gave no answer.");
    s->found(s->context, s->language, NULL, &error);
}

bool interpreter_find(struct loop *loop, struct arena *a, enum language language, interpreter_found *found,
                      void *context, struct error *error) {
    if (!runtime_check_installed(language, error)) return false;
    struct search *s = ARENA_NEW(a, struct search);
    *s = (struct search){a, language, found, context};
    size_t count;
    struct process_options options = {.command = LANGUAGE_TABLE[language].question,
                                      .environment = process_inherited_environment(a, 0, &count),
                                      .on_line = on_line,
                                      .on_end = on_end,
                                      .context = s};
    return process_start(loop, &options, error) != NULL;
}
