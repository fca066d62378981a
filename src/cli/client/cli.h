/* The frame of a command that talks to a server: its common flags, its client, its error and exit status. */
#pragma once

#include "cli/client/client.h"
#include "cli/client/grid.h"
#include "cli/client/terminal.h"
#include "cli/options.h"

/* The first member of the command's settings. */
struct cli {
    struct option_list operands;
    struct server_choice choice;
    bool json, yes;

    /* Set by cli_run. */
    struct arena *arena;
    struct client *client;
    struct error *error;
};

/* Rows for the command's table of options. */
#define CLI_SERVER_OPTIONS                                                                                \
    {"endpoint", OPTION_TEXT,        offsetof(struct cli, choice.endpoint),                               \
     "URL",      "AWS_ENDPOINT_URL", "The server. Default: the one running on this machine"},             \
        {"profile", OPTION_TEXT, offsetof(struct cli, choice.profile),                                    \
         "NAME",    NULL,        "Sign with this profile of ~/.aws/credentials."},                        \
    {                                                                                                     \
        "region", OPTION_TEXT, offsetof(struct cli, choice.region), "NAME", NULL, "Sign for this region." \
    }
#define CLI_OPTIONS \
    {"json", OPTION_SWITCH, offsetof(struct cli, json), NULL, NULL, "Print JSON."}, CLI_SERVER_OPTIONS
#define CLI_YES_OPTION \
    { "yes", OPTION_SWITCH, offsetof(struct cli, yes), NULL, NULL, "Do not ask for confirmation." }

/* Reads the flags into the settings that begin with `cli`, opens the client and calls `run`, which is false
 * with cli->error set. Returns the exit status. */
int cli_run(const struct usage *usage, int argc, char **argv, struct cli *cli, bool (*run)(struct cli *));

/* Asks on the terminal, naming the endpoint, unless --yes was given. With no terminal it refuses. */
PRINTF_LIKE(2) MUST_USE bool cli_confirm(struct cli *cli, const char *question, ...);
/* Fails if anything printed so far could not be written. */
MUST_USE bool cli_flush(struct cli *cli);
/* From now on these signals, which end with 0, only make the returned signalfd readable. */
int cli_catch_signals(struct cli *cli, const int *signals);
/* The value of a --since flag, such as 90s or 2h. */
MUST_USE bool cli_read_since(const struct cli *cli, const char *since, int64_t *ms);
