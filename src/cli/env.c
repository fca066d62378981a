/* `sluice env`: points a shell, or a profile, at a server. */
#include <errno.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/files.h"
#include "cli/local_server.h"
#include "cli/options.h"
#include "cli/shell.h"

struct env_settings {
    struct local_server_choice server;
    bool profile;
};

#define AT(field) offsetof(struct env_settings, field)

static const struct option options[] = {
    {"data", OPTION_TEXT, AT(server.data), "DIR", "SLUICE_DATA", "Pick the server by its data directory."},
    {"listen", OPTION_TEXT, AT(server.listen), "HOST:PORT", "SLUICE_LISTEN",
     "Pick the server by its address."},
    {"profile", OPTION_SWITCH, AT(profile), NULL, NULL, "Print a section for ~/.aws/credentials instead."},
    {"key-file", OPTION_TEXT, AT(server.key_file), "FILE", "SLUICE_KEY_FILE",
     "The master key, for reading the data directory of a server that is not running."},
    {"runtime-dir", OPTION_TEXT, AT(server.runtime_directory), "DIR", "SLUICE_RUNTIME_DIR",
     "As given to the server. Default: /dev/shm/sluice-UID"},
    {0},
};

static const struct usage usage = {
    "env", "Prints the endpoint, region and root key for AWS tools. Use it as: eval \"$(sluice env)\"",
    options,
    "With no flag it picks the server of the default data directory, else the only one running.\n"
    "If that server is not running, it reads the data directory."};

static void print_exports(struct arena *a, const struct running_server *server) {
    const char *const exports[][2] = {
        {"AWS_ENDPOINT_URL", server->endpoint},
        {"AWS_REGION", server->region},
        {"AWS_DEFAULT_REGION", server->region},
        {"AWS_ACCESS_KEY_ID", server->root_key.id},
        {"AWS_SECRET_ACCESS_KEY", server->root_key.secret},
        {"AWS_CA_BUNDLE", server->ca_bundle},
        {"NODE_EXTRA_CA_CERTS", server->ca_bundle},
    };
    for (size_t i = 0; i < COUNT_OF(exports); i++)
        if (exports[i][1]) printf("export %s=%s;\n", exports[i][0], shell_word(a, exports[i][1]));
    /* In some SDK each of these outranks, or is mixed with, what was just set. */
    puts("unset AWS_SESSION_TOKEN AWS_SECURITY_TOKEN AWS_CREDENTIAL_EXPIRATION AWS_PROFILE "
         "AWS_DEFAULT_PROFILE;\n"
         "unset AWS_ENDPOINT_URL_SQS AWS_IGNORE_CONFIGURED_ENDPOINT_URLS;");
}

/* `eval` of nothing succeeds, and the commands after it would act on the user's real AWS account. */
static void print_dead_end(struct arena *a) {
    print_exports(a, &(struct running_server){.endpoint = "http://127.0.0.1:0",
                                              .region = "sluice-env-failed",
                                              .root_key = {"sluice-env-failed", "sluice-env-failed"}});
    puts("false");
}

/* A credentials file has no quoting. */
static bool fits_on_a_line(const char *text) {
    return !strpbrk(text, "\r\n") && slice_trim(slice_of(text)).len == strlen(text);
}

static bool print_profile(const struct running_server *server, struct error *error) {
    if (!fits_on_a_line(server->root_key.id) || !fits_on_a_line(server->root_key.secret))
        return complain(error,
                        "A credentials file cannot hold a key with a line break, or with spaces around it.");
    /* The empty line is for appending to a file that lacks its last line break. */
    printf("\n[sluice]\naws_access_key_id = %s\naws_secret_access_key = %s\nregion = %s\nendpoint_url = %s\n",
           server->root_key.id, server->root_key.secret, server->region, server->endpoint);
    if (server->ca_bundle && fits_on_a_line(server->ca_bundle)) printf("ca_bundle = %s\n", server->ca_bundle);
    return true;
}

static bool print_settings(struct arena *a, const struct env_settings *settings, struct error *error) {
    bool running;
    const struct running_server *server = local_server_find(a, settings->server, &running, error);
    if (!server) return false;
    if (!running)
        fprintf(stderr, "sluice env: Found no server running on %s. These settings are for one at %s.\n",
                server->data_path, server->endpoint);
    if (!settings->profile) print_exports(a, server);
    if (settings->profile && !print_profile(server, error)) return false;
    return fflush(stdout) == 0 || complain(error, "Cannot write to standard output: %s.", strerror(errno));
}

int env_command(int argc, char **argv) {
    struct env_settings settings = {0};
    struct arena a = {0};
    struct error error;
    int status;
    if (options_read(&usage, argc, argv, &settings, &status) && !print_settings(&a, &settings, &error)) {
        fprintf(stderr, "sluice env: %s\n", error.message);
        status = EXIT_FAILURE;
    }
    /* The flags may not have been read as far as --profile. */
    for (int i = 1; i < argc; i++) settings.profile |= strcmp(argv[i], "--profile") == 0;
    if (status != EXIT_SUCCESS && !settings.profile && !isatty(STDOUT_FILENO)) print_dead_end(&a);
    arena_free(&a);
    return status;
}
