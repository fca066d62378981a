/* Picks the subcommand. */
#include <fcntl.h>
#include <unistd.h>

#include "cli/bench/bench.h"
#include "cli/commands.h"
#include "cli/functions.h"
#include "cli/options.h"
#include "cli/queues/commands.h"
#include "workers/keeper.h"

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv); /* argv[0] is the name; returns the exit status */
    const char *summary;
} commands[] = {
    {"serve", serve_command, "Run the server"},
    {"env", env_command, "Print the settings that point AWS tools at the server"},
    {"console", console_command, "Print a link that signs a browser in to the console"},
    {"queues", queues_command, "List queues with their depth"},
    {"top", top_command, "Watch the busiest queues"},
    {"create", create_command, "Create a queue"},
    {"send", send_command, "Send messages"},
    {"receive", receive_command, "Receive messages"},
    {"work", work_command, "Run a command for each message"},
    {"peek", peek_command, "Show or search messages without receiving them"},
    {"blocked", blocked_command, "List blocked FIFO groups"},
    {"redrive", redrive_command, "Move dead letters back"},
    {"delete", delete_command, "Delete chosen messages"},
    {"purge", purge_command, "Delete all of a queue's messages"},
    {"delete-queue", delete_queue_command, "Delete a queue"},
    {"pause", pause_command, "Stop a queue's deliveries"},
    {"resume", resume_command, "Restart a queue's deliveries"},
    {"export", export_command, "Write messages as JSON Lines"},
    {"import", import_command, "Send messages from JSON Lines"},
    {"cost", cost_command, "Show what the traffic would cost on Amazon"},
    {"logs", logs_command, "Print a function's or worker group's log"},
    {"config", config_command, "Check a config file"},
    {"backup", backup_command, "Copy the data directory, even of a running server"},
    {"restore", restore_command, "Make a data directory from a backup"},
    {"check", check_command, "Verify a data directory, or salvage a damaged one"},
    {"rotate-key", rotate_key_command, "Change the master key"},
    {"install-sdks", install_sdks_command, "Install the AWS SDKs that functions expect to find"},
    {"bench", bench_command, "Measure the speed of an SQS endpoint"},
    {"completion", completion_command, "Print a shell's completion script"},
    {0},
};

static void print_help(FILE *out) {
    fputs("Sluice is Amazon SQS that you run yourself.\n\nUsage: sluice COMMAND [flags]\n\nCommands:\n", out);
    for (const struct command *command = commands; command->name; command++)
        fprintf(out, "  %-13s %s\n", command->name, command->summary);
    fputs("\nRun 'sluice COMMAND --help' for a command's flags, and 'sluice --version' for the version.\n",
          out);
}

static int run(int argc, char **argv) {
    for (const struct command *command = commands; command->name; command++)
        if (strcmp(argv[0], command->name) == 0) return command->run(argc, argv);
    fprintf(stderr, "sluice: Unknown command '%s'.\nRun 'sluice --help' for the commands.\n", argv[0]);
    return EXIT_USAGE;
}

/* argv[0] is OPTIONS_COMPLETE, and the words typed so far follow. */
static int complete(int argc, char **argv) {
    for (const struct command *command = commands; argc <= 2 && command->name; command++)
        printf("%s\t%s\n", command->name, command->summary);
    if (argc <= 2) return EXIT_SUCCESS;
    argv[0] = argv[1];
    argv[1] = OPTIONS_COMPLETE;
    return run(argc, argv);
}

/* Else the first files opened would take their numbers, and our output. Using one still fails, as if closed.
 */
static void occupy_closed_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0) open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int main(int argc, char **argv) {
    occupy_closed_streams();
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    struct slice word = slice_of(argv[1]);
    if (slice_is(word, KEEPER_COMMAND)) keeper_main();
    if (slice_is(word, OPTIONS_COMPLETE)) return complete(argc - 1, argv + 1);
    if (slice_is(word, "--version")) {
        puts("sluice " SLUICE_VERSION);
        return EXIT_SUCCESS;
    }
    if (slice_is(word, "--help") || slice_is(word, "-h") || slice_is(word, "help")) {
        if (argc > 2) return run(2, (char *[]){argv[2], "--help", NULL});
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    return run(argc - 1, argv + 1);
}
