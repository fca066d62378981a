#include "cli/client/cli.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/files.h"

bool cli_flush(struct cli *cli) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return true;
    if (errno == EPIPE) {
        /* The reader has had enough, as `head` does: end as quietly as other tools. */
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
    }
    return complain(cli->error, "Cannot write to standard output: %s.", strerror(errno));
}

static void close_descriptor(void *fd) { close(*(int *)fd); }

int cli_catch_signals(struct cli *cli, const int *signals) {
    sigset_t set;
    sigemptyset(&set);
    for (; *signals; signals++) sigaddset(&set, *signals);
    /* A blocked signal is delivered even if it is ignored, which would undo nohup. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN) sigdelset(&set, SIGHUP);
    sigprocmask(SIG_BLOCK, &set, NULL);
    int *fd = ARENA_NEW(cli->arena, int);
    *fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    ASSERT(*fd >= 0);
    arena_defer(cli->arena, close_descriptor, fd);
    return *fd;
}

bool cli_confirm(struct cli *cli, const char *question, ...) {
    if (cli->yes) return true;
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, question);
    buffer_vprintf(&text, question, arguments);
    va_end(arguments);
    buffer_printf(&text, " on %s?", client_access(cli->client)->endpoint);
    const char *asked = terminal_safe(cli->arena, arena_take_buffer(cli->arena, &text)).ptr;
    if (!isatty(STDIN_FILENO))
        return refuse(cli->error, &CLI_USAGE, "%s There is no terminal to ask on, so give --yes.", asked);

    char line[16];
    fprintf(stderr, "%s [y/N] ", asked);
    struct slice answer = slice_trim(slice_of(fgets(line, sizeof line, stdin)));
    return slice_equal_nocase(answer, S("y")) || slice_equal_nocase(answer, S("yes")) ||
           complain(cli->error, "Nothing was changed.");
}

static bool connect_and_run(struct cli *cli, bool (*run)(struct cli *)) {
    struct server_access access;
    signal(SIGPIPE, SIG_IGN);
    if (!server_access_find(cli->arena, cli->choice, &access, cli->error)) return false;
    cli->client = client_open(cli->arena, &access, cli->error);
    return cli->client && run(cli) && cli_flush(cli);
}

int cli_run(const struct usage *usage, int argc, char **argv, struct cli *cli, bool (*run)(struct cli *)) {
    int status;
    if (!options_read(usage, argc, argv, cli, &status)) return status;
    struct arena a = {0};
    cli->arena = &a;
    cli->error = ARENA_NEW(&a, struct error);
    if (!connect_and_run(cli, run)) {
        print_note("sluice %s: %s", usage->command, cli->error->message);
        status = failure_exit_status(cli->error);
    }
    cli->arena = NULL;
    arena_free(&a);
    return status;
}

bool cli_read_since(const struct cli *cli, const char *since, int64_t *ms) {
    static const char units[] = "smhd";
    static const int64_t unit_s[] = {1, 60, 3600, 86400};
    struct slice text = slice_at(since, strlen(since));
    const char *unit = strchr(units, text.ptr[text.len - 1]);
    if (!unit || !slice_to_int(slice_head(text, text.len - 1), ms) || *ms < 0 || *ms > INT32_MAX)
        return refuse(cli->error, &CLI_USAGE, "--since must be a time such as 90s, 15m, 2h or 7d, not '%s'.",
                      since);
    *ms *= unit_s[unit - units] * 1000;
    return true;
}
