/* A subcommand's flags as a table, which yields the parser, the SLUICE_* variables and the help. */
#pragma once

#include <stdio.h>

#include "base/error.h"

enum { EXIT_USAGE = 2 };

enum option_type {
    OPTION_SWITCH, /* bool: --flag, or --flag=true and the like */
    OPTION_TEXT,   /* const char *, never empty; borrowed from argv or the environment */
    OPTION_NUMBER, /* int64_t */
    OPTION_SIZE,   /* int64_t bytes: 512M, 1.5G, 10GiB. Units are powers of 1024 */
    OPTION_LIST,   /* struct option_list: a text whose flag may be given several times */
};

struct option_list {
    const char *texts[256];
    size_t count;
};

struct option {
    const char *flag; /* without its dashes */
    enum option_type type;
    size_t offset;           /* of its field in the command's settings */
    const char *placeholder; /* for the value in the help, such as "DIR"; NULL for a switch */
    const char *variable;    /* read if the flag is absent; NULL for none. An empty one counts as unset */
    const char *help;
    int64_t min, max; /* of a number or size; a max of 0 is no limit */
    bool once;        /* refused the second time, where otherwise the last wins */
};

struct usage {
    const char *command; /* "serve" */
    const char *summary;
    const struct option *options; /* at most 64, then {0} */
    const char *notes;            /* follow the options in the help; may be NULL */

    /* For a command that takes more than flags, whose settings then begin with a struct option_list. */
    const char *operands;              /* for the help: "QUEUE [FILE]" */
    size_t operands_min, operands_max; /* a max of 0 is as many as fit */
};

enum options_result { OPTIONS_READ, OPTIONS_HELP, OPTIONS_WRONG };

/* Overwrites the defaults in `settings` with what was given. argv[0] is the subcommand's name. */
enum options_result options_parse(const struct usage *usage, int argc, char **argv, void *settings,
                                  struct error *error);
/* Prints what could stand in place of the last of the arguments, a line each: flags with their help after a
 * tab, or ":queues" or ":files". options_read does this when argv[1] is OPTIONS_COMPLETE. */
void options_print_completions(const struct usage *usage, int argc, char **argv, FILE *out);
#define OPTIONS_COMPLETE "--complete"
void options_print_help(const struct usage *usage, FILE *out);

/* options_parse for a command's first line. False, having printed the help or the mistake, when the command
 * should return *status. */
MUST_USE bool options_read(const struct usage *usage, int argc, char **argv, void *settings, int *status);

/* Prints a mistake on the command line, and where to find help. Returns EXIT_USAGE. */
PRINTF_LIKE(2) int usage_error(const struct usage *usage, const char *format, ...);

/* Whether an OPTION_TEXT's value came from its variable rather than its flag. */
static inline bool option_is_from_variable(const char *value, const char *variable) {
    return value == getenv(variable);
}

/* true, yes, on or 1, and their opposites, in any letter case. */
MUST_USE bool switch_from_text(struct slice text, bool *out);
