/* Picks the subcommand. */
#include "cli/bench/bench.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "workers/keeper.h"

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv); /* argv[0] is the name; returns the exit status */
    const char *summary;
} commands[] = {
    {"serve", serve_command, "Run the server"},
    {"env", env_command, "Print the settings that point AWS tools at the server"},
    {"backup", backup_command, "Copy the data directory, even of a running server"},
    {"restore", restore_command, "Make a data directory from a backup"},
    {"check", check_command, "Verify a data directory, or salvage a damaged one"},
    {"rotate-key", rotate_key_command, "Change the master key"},
    {"bench", bench_command, "Measure the speed of an SQS endpoint"},
    {0},
};

static void print_help(FILE *out) {
    fputs("Sluice is Amazon SQS that you run yourself.\n\nUsage: sluice COMMAND [flags]\n\nCommands:\n", out);
    for (const struct command *command = commands; command->name; command++)
        fprintf(out, "  %-11s %s\n", command->name, command->summary);
    fputs("\nRun 'sluice COMMAND --help' for a command's flags, and 'sluice --version' for the version.\n",
          out);
}

static int run(int argc, char **argv) {
    for (const struct command *command = commands; command->name; command++)
        if (strcmp(argv[0], command->name) == 0) return command->run(argc, argv);
    fprintf(stderr, "sluice: Unknown command '%s'.\nRun 'sluice --help' for the commands.\n", argv[0]);
    return EXIT_USAGE;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    struct slice word = slice_of(argv[1]);
    if (slice_is(word, KEEPER_COMMAND)) keeper_main();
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
