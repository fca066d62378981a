#include "cli/greeting.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>
#include <uv.h>

#include "cli/files.h"
#include "cli/shell.h"

static const char *own_path(struct arena *a) {
    char path[PATH_MAX];
    size_t size = sizeof path;
    return uv_exepath(path, &size) == 0 ? arena_copy(a, slice_at(path, size)).ptr : "sluice";
}

static void add_path_flag(struct arena *a, struct buffer *out, const char *flag, const char *path) {
    if (path) buffer_printf(out, " --%s %s", flag, shell_word(a, path_absolute(a, path)));
}

static void add_env_command(struct arena *a, struct buffer *out, const struct server_settings *settings,
                            const struct server_facts *facts) {
    const struct running_server *running = &facts->running;
    buffer_printf(out, "  eval \"$(%s env", shell_word(a, own_path(a)));
    add_path_flag(a, out, "data", running->data_path);
    if (!running->data_path || !facts->published)
        buffer_printf(out, " --listen %s", shell_word(a, running->address));
    if (facts->published)
        add_path_flag(a, out, "runtime-dir", settings->runtime_directory);
    else
        add_path_flag(a, out, "key-file", settings->key_file);
    buffer_add(out, S(")\"\n"));
    if (facts->published || !running->certificate_path) return;
    buffer_printf(out, "  export AWS_ENDPOINT_URL=%s", shell_word(a, running->endpoint));
    if (running->ca_bundle) buffer_printf(out, " AWS_CA_BUNDLE=%s", shell_word(a, running->ca_bundle));
    buffer_add_char(out, '\n');
}

/* Each names the endpoint, so that none reaches Amazon if the line before it fails or is left out. */
static void add_aws_commands(struct arena *a, struct buffer *out, const struct server_facts *facts) {
    const char *endpoint = facts->running.endpoint;
    const char *aws = arena_printf(a, "aws --endpoint-url %s sqs", shell_word(a, endpoint)).ptr;
    const char *queue = shell_word(a, arena_printf(a, "%s/%s/hello", endpoint, facts->account).ptr);
    buffer_printf(out, "  %s create-queue --queue-name hello\n", aws);
    buffer_printf(out, "  %s send-message --queue-url %s --message-body 'Hello, Sluice'\n", aws, queue);
    buffer_printf(out, "  %s receive-message --queue-url %s\n", aws, queue);
}

/* What `sluice env` cannot learn from the data directory alone. */
static void add_unpublished_advice(struct buffer *out, const struct server_settings *settings) {
    const char *master_key = getenv("SLUICE_MASTER_KEY");
    if (settings->root_key.id)
        buffer_add(
            out, S("First set SLUICE_ACCESS_KEY_ID and SLUICE_SECRET_ACCESS_KEY there as they are here.\n"));
    else if (settings->memory)
        buffer_add(out, S("First set SLUICE_ACCESS_KEY_ID and SLUICE_SECRET_ACCESS_KEY, both there and for "
                          "this server.\n"));
    if (!settings->memory && master_key && *master_key)
        buffer_add(out, S("First set SLUICE_MASTER_KEY there as it is here.\n"));
}

/* A link signs in whoever has it, so it stays out of log files. */
static void add_console(struct arena *a, struct buffer *out, const struct server_settings *settings,
                        const struct server_facts *facts) {
    const char *url = settings->public_url ? settings->public_url : facts->running.endpoint;
    if (settings->no_auth)
        buffer_printf(out, "Console: %s/\n", url);
    else if (facts->console_path && isatty(STDOUT_FILENO))
        buffer_printf(out, "Console (this link works once): %s%s\n", url, facts->console_path);
    else
        buffer_printf(out, "Console: %s/ (for a link that signs you in, run %s console)\n", url,
                      shell_word(a, own_path(a)));
}

void greeting_print(const struct server_settings *settings, const struct server_facts *facts) {
    struct arena a = {0};
    struct buffer out = {0};
    const char *data_path = facts->running.data_path;
    buffer_printf(&out, "Sluice is ready at %s\n", facts->running.endpoint);
    buffer_printf(&out, "Data: %s\n",
                  data_path ? shell_word(&a, data_path) : "in memory, and gone when the server stops");
    add_console(&a, &out, settings, facts);
    if (settings->no_auth)
        buffer_add(&out, S("Authentication is off: whoever reaches the port acts as root.\n"));
    buffer_add(&out, S("\nTry it in another terminal:\n"));
    if (!facts->published) add_unpublished_advice(&out, settings);
    add_env_command(&a, &out, settings, facts);
    add_aws_commands(&a, &out, facts);
    buffer_add_char(&out, '\n');

    fwrite(out.ptr, 1, out.len, stdout);
    fflush(stdout);
    buffer_free(&out);
    arena_free(&a);
}
