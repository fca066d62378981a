#include "cli/functions.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/embedded.h"
#include "cli/allowance.h"
#include "cli/files.h"
#include "cli/server.h"

enum { USUAL_FUNCTION_BYTES = 128 * MIB, CONCURRENCY_MIN = 4, CONCURRENCY_MAX = 1000 };

extern const struct embedded_file SDK_LISTS[];

static const char *sdk_path(struct arena *a, const char *given) {
    const char *data_home = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (given) return path_absolute(a, given);
    if (!data_home || *data_home != '/') data_home = path_join(a, home ? home : "", ".local/share");
    return path_absolute(a, path_join(a, data_home, "sluice/sdk"));
}

/* As many functions of the usual size as fit in half of the memory. */
static int64_t default_concurrency(void) {
    uint64_t bytes = allowance_of_process().memory_bytes;
    return (int64_t)MAX(MIN(bytes / 2 / USUAL_FUNCTION_BYTES, CONCURRENCY_MAX), CONCURRENCY_MIN);
}

static const char *const *secrets_of(struct arena *a, const struct server_settings *s,
                                     const char *data_path) {
    const char *given[] = {data_path,
                           s->key_file,
                           s->config,
                           s->tls_key,
                           s->cluster.nats.login.credentials_file,
                           s->cluster.system_login.credentials_file,
                           s->cluster.nats.key_file,
                           running_directory(a, s->runtime_directory)};
    const char **secrets = ARENA_ARRAY(a, const char *, COUNT_OF(given) + 1);
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(given); i++)
        if (given[i]) secrets[count++] = path_absolute(a, given[i]);
    return secrets;
}

const struct code_policy *code_policy_new(struct arena *a, const struct server_settings *s,
                                          const char *data_path, bool listens_on_loopback) {
    const struct function_settings *given = &s->functions;
    struct code_policy *policy = ARENA_NEW(a, struct code_policy);
    *policy =
        (struct code_policy){.secrets = secrets_of(a, s, data_path),
                             .unconfined = !confinement_available(),
                             .has_config_file = s->config,
                             .sdk_path = sdk_path(a, given->sdk_directory),
                             .concurrency = given->concurrency ? given->concurrency : default_concurrency()};
    if (policy->unconfined && !given->allow_unconfined)
        policy->refusal =
            "This kernel cannot confine code (that needs Landlock, in Linux 6.2 or later), so it could read "
            "the server's data and keys. To run it anyway, start Sluice with --allow-unconfined-code.";
    else if (s->no_auth && !listens_on_loopback && !given->allow_anonymous)
        policy->refusal =
            "Under --no-auth, anyone who can reach this address could run code on the server. Listen on "
            "127.0.0.1, or start Sluice with --allow-anonymous-code.";
    return policy;
}

/* `sluice install-sdks` */

static const struct option options[] = {
    {"sdk-dir", OPTION_TEXT, offsetof(struct function_settings, sdk_directory), "DIR", "SLUICE_SDK_DIR",
     "Where to put them. Default: $XDG_DATA_HOME/sluice/sdk, else ~/.local/share/sluice/sdk"},
    {0},
};

static const struct usage usage = {
    "install-sdks", "Installs, with npm and pip, the AWS SDKs that functions expect to find.", options};

static bool run_installer(const char *path, struct error *error) {
    if (!directory_make(path, error)) return false;
    if (chdir(path) != 0) return complain(error, "Cannot enter %s: %s.", path, strerror(errno));
    /* The lock passes to the script, so two installers take turns. */
    int lock = open(".", O_RDONLY | O_DIRECTORY);
    if (lock < 0 || flock(lock, LOCK_EX) != 0)
        return complain(error, "Cannot lock %s: %s.", path, strerror(errno));
    struct arena a = {0};
    bool written = true;
    for (const struct embedded_file *file = SDK_LISTS; written && file->name; file++)
        written = file_replace(path_join(&a, path, file->name), file->bytes, error);
    arena_free(&a);
    if (!written) return false;
    execl("/bin/sh", "sh", "install-sdks.sh", NULL);
    return complain(error, "Cannot run /bin/sh: %s.", strerror(errno));
}

int install_sdks_command(int argc, char **argv) {
    struct function_settings settings = {0};
    int status;
    if (!options_read(&usage, argc, argv, &settings, &status)) return status;
    struct arena a = {0};
    struct error error;
    if (!run_installer(sdk_path(&a, settings.sdk_directory), &error))
        fprintf(stderr, "sluice: %s\n", error.message);
    arena_free(&a);
    return EXIT_FAILURE;
}
