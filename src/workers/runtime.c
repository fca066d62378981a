#include "workers/runtime.h"

#include <errno.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/embedded.h"
#include "workers/archive.h"
#include "workers/scratch.h"

enum { NODE_OWN_MB = 24 };

extern const struct embedded_file RUNTIME_SHIMS[];

/* Programs, libraries and the settings that they read. Not all of /etc or /usr: services keep keys in the
 * one, and images keep their applications in the other. */
#define SYSTEM_PATHS                                                                                       \
    "{/bin,/sbin,/lib*,/nix/store,/proc,/sys/devices/system/cpu,/sys/kernel/mm,/usr/{,local/"              \
    "}{bin,sbin,lib*,share},"                                                                              \
    "/etc/"                                                                                                \
    "{alternatives,ca-certificates,fonts,gai.conf,group,host.conf,hosts,ld.so.cache,localtime,mime.types," \
    "nsswitch.conf,os-release,passwd,pki/ca-trust,pki/tls/"                                                \
    "certs,protocols,python3*,resolv.conf,services,ssl/certs,"                                             \
    "ssl/openssl.cnf}}"

static const char *const DEVICES[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                      "/dev/random", "/dev/urandom", NULL};

bool installation_write(const struct installation *in, struct slice zip, const struct code_policy *policy,
                        struct error *error) {
    struct arena a = {0};
    const char *task = path_join(&a, in->path, "task");
    /* Node.js looks in the folders above the code, and for an ES module nowhere else. */
    bool ok = (mkdir(in->path, 0700) == 0 && mkdir(in->tmp, 0700) == 0 && mkdir(task, 0700) == 0 &&
               symlink(path_join(&a, policy->sdk_path, "node_modules"),
                       path_join(&a, in->path, "node_modules")) == 0) ||
              refuse(error, &ERROR_UNAVAILABLE, "Cannot create %s: %s.", task, strerror(errno));
    ok = ok && write_new_file(path_join(&a, in->path, "package.json"), S("{}"), error);
    for (const struct embedded_file *shim = RUNTIME_SHIMS; ok && shim->name; shim++)
        ok = write_new_file(path_join(&a, in->path, shim->name), shim->bytes, error);
    ok = ok && archive_unpack(zip, task, error);
    arena_free(&a);
    return ok;
}

static void push(struct buffer *list, const char *text) { buffer_add(list, slice_at(&text, sizeof text)); }

static const char *const *finish_list(struct arena *a, struct buffer *list) {
    push(list, NULL);
    return (const char *const *)arena_take_buffer(a, list).ptr;
}

static const struct confinement *confine(struct arena *a, const struct installation *in,
                                         const struct interpreter *interpreter,
                                         const struct code_policy *policy) {
    struct buffer readable = {0};
    glob_t system = {0};
    glob(SYSTEM_PATHS, GLOB_BRACE | GLOB_NOSORT, NULL, &system);
    for (size_t i = 0; i < system.gl_pathc; i++)
        push(&readable, arena_copy(a, slice_of(system.gl_pathv[i])).ptr);
    globfree(&system);
    push(&readable, in->path);
    push(&readable, policy->sdk_path);
    if (interpreter) push(&readable, interpreter->executable);
    for (size_t i = 0; interpreter && i < COUNT_OF(interpreter->prefixes); i++) {
        /* A prefix may be somebody's home, unless it is a virtual environment. */
        const char *prefix = interpreter->prefixes[i];
        if (access(path_join(a, prefix, "pyvenv.cfg"), F_OK) == 0) {
            push(&readable, prefix);
            continue;
        }
        push(&readable, path_join(a, prefix, "bin"));
        push(&readable, path_join(a, prefix, "lib"));
    }
    struct confinement *c = ARENA_NEW(a, struct confinement);
    *c = (struct confinement){finish_list(a, &readable), DEVICES, policy->secrets, in->tmp,
                              .filters_calls = true};
    return c;
}

static const char *const *command_for(struct arena *a, const struct installation *in,
                                      const struct interpreter *interpreter, int memory_mb) {
    struct buffer words = {0};
    push(&words, interpreter ? interpreter->executable : path_join(a, in->path, "task/bootstrap"));
    if (in->language == LANGUAGE_NODE) {
        /* V8 sizes its heap by the machine, and would pass the limit with garbage. */
        push(&words, arena_printf(a, "--max-old-space-size=%d", memory_mb * 7 / 8 - NODE_OWN_MB).ptr);
        push(&words, arena_printf(a, "--max-semi-space-size=%d", MIN(memory_mb / 32, 16)).ptr);
        push(&words, path_join(a, in->path, "sluice_runtime.cjs"));
    }
    if (in->language == LANGUAGE_PYTHON) push(&words, path_join(a, in->path, "sluice_runtime.py"));
    return finish_list(a, &words);
}

static void set_default(struct arena *a, struct value *variables, const char *name, const char *text) {
    if (!value_get(variables, name)) value_add_text(a, variables, name, slice_of(text));
}

struct process_options runtime_process(struct arena *a, const struct installation *in,
                                       const struct interpreter *interpreter,
                                       const struct code_policy *policy, int memory_mb,
                                       struct value *variables) {
    const char *task = path_join(a, in->path, "task");
    value_set_text(a, variables, "LAMBDA_TASK_ROOT", slice_of(task));
    value_set_text(a, variables, "LAMBDA_RUNTIME_DIR", slice_of(in->path));
    value_set_text(a, variables, "LAMBDA_SDK_DIR", slice_of(policy->sdk_path));
    set_default(a, variables, "TZ", ":UTC");
    set_default(a, variables, "LANG", "C.UTF-8");
    set_default(a, variables, "LD_LIBRARY_PATH", arena_printf(a, "%s:%s/lib", task, task).ptr);
    set_default(
        a, variables, "PATH",
        arena_printf(a, "%s/bin:/usr/local/bin:/usr/bin:/bin", interpreter ? interpreter->prefixes[0] : task)
            .ptr);
    if (policy->unconfined) set_default(a, variables, "TMPDIR", in->tmp);

    struct buffer environment = {0};
    VALUE_EACH(variable, variables)
        push(&environment,
             arena_printf(a, "%.*s=%.*s", SLICE_ARG(variable->key), SLICE_ARG(variable->text)).ptr);
    return (struct process_options){command_for(a, in, interpreter, memory_mb), finish_list(a, &environment),
                                    task, policy->unconfined ? NULL : confine(a, in, interpreter, policy),
                                    (uint64_t)memory_mb * MIB};
}
