/* `sluice console`: a link that signs a browser in. */
#include "cli/client/cli.h"
#include "cli/commands.h"
#include "cli/files.h"

static const struct client_service CONSOLE = {"console", "SluiceConsole", "application/x-amz-json-1.0"};

static bool print_link(struct cli *cli) {
    if (!output_is_terminal())
        return complain(cli->error,
                        "The link signs in whoever has it, so it is shown only on a terminal. "
                        "Open %s and sign in with an access key instead.",
                        client_access(cli->client)->endpoint);
    const struct value *link = client_call(cli->client, cli->arena, &CONSOLE, "CreateSignInLink",
                                           value_new(cli->arena, VALUE_OBJECT), cli->error);
    if (!link) return false;
    print_line(value_text(link, "Url"));
    return cli_flush(cli);
}

int console_command(int argc, char **argv) {
    static const struct option options[] = {CLI_SERVER_OPTIONS, {0}};
    static const struct usage usage = {
        "console",
        "Prints a link that signs a browser in to the console, with the rights of this command's key.",
        options, "The link works once, within 15 minutes, and is shown only on a terminal."};
    return cli_run(&usage, argc, argv, &(struct cli){0}, print_link);
}
