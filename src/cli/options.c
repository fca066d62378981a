#include "cli/options.h"

#include <inttypes.h>
#include <stdarg.h>

#define wrong(error, ...) refuse(error, &ERROR_INVALID_PARAMETER, __VA_ARGS__)

bool switch_from_text(struct slice text, bool *out) {
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (!slice_equal_nocase(text, slice_of(words[i]))) continue;
        *out = i % 2;
        return true;
    }
    return false;
}

static bool parse_size(const char *text, int64_t *out) {
    static const char prefixes[] = "KMGT";
    char *unit;
    double bytes = strtod(text, &unit);
    if (unit == text || (size_t)(unit - text) != strspn(text, "0123456789.")) return false;
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, *unit & ~0x20) : NULL;
    if (prefix) {
        bytes *= (double)(INT64_C(1) << (10 * (prefix - prefixes + 1)));
        unit += strcasecmp(unit + 1, "i") == 0 || strcasecmp(unit + 1, "iB") == 0 ? 2 : 1;
    }
    if ((*unit && strcasecmp(unit, "B") != 0) || bytes >= 0x1p63) return false;
    *out = (int64_t)bytes;
    return true;
}

static bool check_range(const struct option *option, const char *source, int64_t number,
                        struct error *error) {
    bool low = number < option->min;
    if (!low && (!option->max || number <= option->max)) return true;
    int64_t limit = low ? option->min : option->max;
    bool in_mib = option->type == OPTION_SIZE && limit && limit % MIB == 0;
    return wrong(error, "%s must be at %s %" PRId64 "%s.", source, low ? "least" : "most",
                 in_mib ? limit / MIB : limit, in_mib ? "M" : "");
}

/* `source` is the flag or variable, as the user wrote it. */
static bool store(const struct option *option, const char *source, const char *text, void *settings,
                  struct error *error) {
    void *field = (char *)settings + option->offset;
    if (!*text) return wrong(error, "%s needs a value.", source);
    switch (option->type) {
    case OPTION_TEXT: *(const char **)field = text; return true;
    case OPTION_LIST: {
        struct option_list *list = field;
        if (list->count == COUNT_OF(list->texts))
            return wrong(error, "%s may be given at most %zu times.", source, list->count);
        list->texts[list->count++] = text;
        return true;
    }
    case OPTION_SWITCH:
        return switch_from_text(slice_of(text), field) ||
               wrong(error, "%s must be true or false, not '%s'.", source, text);
    case OPTION_NUMBER:
        if (!slice_to_int(slice_of(text), field))
            return wrong(error, "%s must be a whole number, not '%s'.", source, text);
        break;
    case OPTION_SIZE:
        if (!parse_size(text, field))
            return wrong(error, "%s must be a size such as 512M or 10G, not '%s'.", source, text);
        break;
    }
    return check_range(option, source, *(int64_t *)field, error);
}

static const struct option *find_option(const struct usage *usage, struct slice flag) {
    for (const struct option *option = usage->options; option->flag; option++)
        if (slice_is(flag, option->flag)) return option;
    return NULL;
}

static uint64_t bit_of(const struct usage *usage, const struct option *option) {
    ASSERT(option - usage->options < 64);
    return UINT64_C(1) << (option - usage->options);
}

static bool add_operand(const struct usage *usage, struct option_list *operands, const char *text,
                        struct error *error) {
    if (operands->count == (usage->operands_max ? usage->operands_max : COUNT_OF(operands->texts)))
        return wrong(error, "Unexpected argument '%s': the most is %zu.", text, operands->count);
    operands->texts[operands->count++] = text;
    return true;
}

static bool read_flags(const struct usage *usage, int argc, char **argv, void *settings, uint64_t *given,
                       struct error *error) {
    bool past_flags = false;
    for (int i = 1; i < argc; i++) {
        if (usage->operands && (past_flags || argv[i][0] != '-' || !argv[i][1])) {
            if (!add_operand(usage, settings, argv[i], error)) return false;
            continue;
        }
        past_flags = usage->operands && strcmp(argv[i], "--") == 0;
        if (past_flags) continue;
        const char *equals = strchr(argv[i], '=');
        struct slice word = slice_at(argv[i], strcspn(argv[i], "=")), flag = word;
        if (argv[i][0] != '-') return wrong(error, "Unexpected argument '%s'.", argv[i]);
        const struct option *option = slice_take_prefix(&flag, S("--")) ? find_option(usage, flag) : NULL;
        if (!option) return wrong(error, "Unknown flag '%.*s'.", SLICE_ARG(word));

        if (option->once && (*given & bit_of(usage, option)))
            return wrong(error, "--%s may be given only once.", option->flag);

        const char *text = "";
        if (equals)
            text = equals + 1;
        else if (option->type == OPTION_SWITCH)
            text = "true";
        else if (i + 1 < argc && strncmp(argv[i + 1], "--", 2) != 0)
            text = argv[++i];

        char source[64];
        snprintf(source, sizeof source, "--%s", option->flag);
        if (!store(option, source, text, settings, error)) return false;
        *given |= bit_of(usage, option);
    }
    return !usage->operands || ((struct option_list *)settings)->count >= usage->operands_min ||
           wrong(error, "Expected %s.", usage->operands);
}

enum options_result options_parse(const struct usage *usage, int argc, char **argv, void *settings,
                                  struct error *error) {
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) return OPTIONS_HELP;

    uint64_t given = 0;
    if (!read_flags(usage, argc, argv, settings, &given, error)) return OPTIONS_WRONG;
    for (const struct option *option = usage->options; option->flag; option++) {
        const char *text =
            option->variable && !(given & bit_of(usage, option)) ? getenv(option->variable) : NULL;
        if (text && *text && !store(option, option->variable, text, settings, error)) return OPTIONS_WRONG;
    }
    return OPTIONS_READ;
}

void options_print_help(const struct usage *usage, FILE *out) {
    fprintf(out, "Usage: sluice %s [flags]%s%s\n\n%s\n\nFlags:\n", usage->command, usage->operands ? " " : "",
            usage->operands ? usage->operands : "", usage->summary);
    for (const struct option *option = usage->options; option->flag; option++) {
        fprintf(out, "  --%s", option->flag);
        if (option->placeholder) fprintf(out, " %s", option->placeholder);
        if (option->variable) fprintf(out, "  [$%s]", option->variable);
        fprintf(out, "\n        %s\n", option->help);
    }
    if (usage->notes) fprintf(out, "\n%s\n", usage->notes);
}

/* The placeholder of the value or operand that the last argument is; absent if it is neither. */
static struct slice placeholder_of_last(const struct usage *usage, int argc, char **argv) {
    struct slice operands = slice_of(usage->operands), next = NO_SLICE;
    for (int i = 0; i < argc; i++) {
        struct slice word = slice_of(argv[i]);
        const struct option *option = slice_take_prefix(&word, S("--")) ? find_option(usage, word) : NULL;
        if (i + 1 < argc && slice_is(slice_of(argv[i]), "--")) return S("FILE");
        if (option && option->placeholder && ++i == argc - 1) return slice_of(option->placeholder);
        if (option || argv[i][0] == '-' || !slice_next(&operands, ' ', &next)) next = NO_SLICE;
    }
    return next;
}

void options_print_completions(const struct usage *usage, int argc, char **argv, FILE *out) {
    struct slice placeholder = placeholder_of_last(usage, argc, argv);
    if (slice_contains(placeholder, S("QUEUE"))) fputs(":queues\n", out);
    if (slice_contains(placeholder, S("FILE")) || slice_contains(placeholder, S("DIR")))
        fputs(":files\n", out);
    for (struct slice choices = placeholder, choice;
         slice_contains(placeholder, S("|")) && slice_next(&choices, '|', &choice);)
        fprintf(out, "%.*s\n", SLICE_ARG(choice));
    for (const struct option *option = usage->options; !placeholder.ptr && option->flag; option++)
        fprintf(out, "--%s\t%.*s\n", option->flag, (int)strcspn(option->help, "\n"), option->help);
}

bool options_read(const struct usage *usage, int argc, char **argv, void *settings, int *status) {
    if (argc > 2 && strcmp(argv[1], OPTIONS_COMPLETE) == 0) {
        options_print_completions(usage, argc - 2, argv + 2, stdout);
        *status = EXIT_SUCCESS;
        return false;
    }
    struct error error;
    enum options_result result = options_parse(usage, argc, argv, settings, &error);
    if (result == OPTIONS_HELP) options_print_help(usage, stdout);
    *status = result == OPTIONS_WRONG ? usage_error(usage, "%s", error.message) : EXIT_SUCCESS;
    return result == OPTIONS_READ;
}

int usage_error(const struct usage *usage, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "sluice %s: ", usage->command);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, "\nRun 'sluice %s --help' for its flags.\n", usage->command);
    va_end(arguments);
    return EXIT_USAGE;
}
