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

static bool read_flags(const struct usage *usage, int argc, char **argv, void *settings, uint64_t *given,
                       struct error *error) {
    for (int i = 1; i < argc; i++) {
        const char *equals = strchr(argv[i], '=');
        struct slice word = slice_at(argv[i], strcspn(argv[i], "=")), flag = word;
        if (argv[i][0] != '-') return wrong(error, "Unexpected argument '%s'.", argv[i]);
        const struct option *option = slice_take_prefix(&flag, S("--")) ? find_option(usage, flag) : NULL;
        if (!option) return wrong(error, "Unknown flag '%.*s'.", SLICE_ARG(word));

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
    return true;
}

enum options_result options_parse(const struct usage *usage, int argc, char **argv, void *settings,
                                  struct error *error) {
    for (int i = 1; i < argc; i++)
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
    fprintf(out, "Usage: sluice %s [flags]\n\n%s\n\nFlags:\n", usage->command, usage->summary);
    for (const struct option *option = usage->options; option->flag; option++) {
        fprintf(out, "  --%s", option->flag);
        if (option->placeholder) fprintf(out, " %s", option->placeholder);
        if (option->variable) fprintf(out, "  [$%s]", option->variable);
        fprintf(out, "\n        %s\n", option->help);
    }
    if (usage->notes) fprintf(out, "\n%s\n", usage->notes);
}

bool options_read(const struct usage *usage, int argc, char **argv, void *settings, int *status) {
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
