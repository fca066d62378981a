/* `sluice logs`: what functions and workers have printed. */
#include <poll.h>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/table.h"
#include "cli/client/pages.h"
#include "cli/commands.h"

enum {
    POLL_MS = 1000,
    LATENESS_MS = 5000, /* an event may be stored this long after a later one, and still be followed */
};

static const struct client_service LOGS = {"logs", "Logs_20140328", "application/x-amz-json-1.1"};

struct logs_settings {
    struct cli cli;
    const char *since, *filter;
    bool follow;
};

#define AT(field) offsetof(struct logs_settings, field)

static const struct option options[] = {
    {"since", OPTION_TEXT, AT(since), "TIME", NULL,
     "How far back to go, such as 90s, 15m, 2h or 7d. Default: 1h"},
    {"filter", OPTION_TEXT, AT(filter), "PATTERN", NULL,
     "Only events that match this CloudWatch Logs pattern."},
    {"follow", OPTION_SWITCH, AT(follow), NULL, NULL, "Go on printing new events until interrupted."},
    CLI_OPTIONS,
    {0},
};

static const struct usage usage = {
    "logs",  "Prints the log of a function, a worker group or any log group. With no NAME it lists the logs.",
    options, .operands = "[NAME]",
    0,       1};

static struct pages groups_of(struct cli *cli) {
    return (struct pages){cli, &LOGS, "DescribeLogGroups", value_new(cli->arena, VALUE_OBJECT)};
}

static bool list_groups(struct cli *cli) {
    struct pages pages = groups_of(cli);
    for (const struct value *page; (page = pages_next(&pages));) {
        VALUE_EACH(group, value_get(page, "logGroups"))
            cli->json ? print_json(group) : print_line(value_text(group, "logGroupName"));
    }
    return !pages.failed;
}

/* The group of that name, else the one whose name ends in "/NAME". Absent on failure. */
static struct slice find_group(struct cli *cli, struct slice name) {
    if (name.len && name.ptr[0] == '/') return name;
    struct slice found = NO_SLICE, other = NO_SLICE;
    struct pages pages = groups_of(cli);
    for (const struct value *page; (page = pages_next(&pages));) {
        VALUE_EACH(group, value_get(page, "logGroups")) {
            struct slice whole = value_text(group, "logGroupName");
            if (slice_equal(whole, name)) return name;
            if (slice_equal(slice_after_last(whole, '/'), name))
                *(found.ptr ? &other : &found) = arena_copy(cli->arena, whole);
        }
    }
    if (pages.failed) return NO_SLICE;
    if (other.ptr)
        error_set(cli->error, &CLI_USAGE, "That could be %s or %s. Give the whole name.", found.ptr,
                  other.ptr);
    else if (!found.ptr)
        error_set(cli->error, &CLI_NOT_FOUND, "There is no log named %s. 'sluice logs' lists them.",
                  name.ptr);
    return other.ptr ? NO_SLICE : found;
}

static void print_event(const struct cli *cli, struct arena *a, const struct value *event) {
    char time[ISO_TIME_SIZE];
    struct slice message = value_text(event, "message");
    while (slice_ends_with(message, S("\n")) || slice_ends_with(message, S("\r"))) message.len--;
    iso_time_write(time, value_int(event, "timestamp", 0));
    cli->json ? print_json(event) : print_line(arena_printf(a, "%s %.*s", time, SLICE_ARG(message)));
}

/* The events that one reading met, since the next overlaps it. */
struct reading {
    struct arena memory;
    struct table ids;
};

static void reading_free(struct reading *reading) {
    table_free(&reading->ids);
    reading->ids = (struct table){0};
    arena_free(&reading->memory);
}

/* Prints what `before` did not meet, and moves the input's startTime on. */
static bool read_events(const struct logs_settings *s, struct value *input, const struct reading *before,
                        struct reading *now) {
    static const uint8_t key[HASH_KEY_LEN];
    struct cli cli = s->cli;
    cli.arena = &now->memory;
    struct pages pages = {&cli, &LOGS, "FilterLogEvents", value_copy(cli.arena, input)};
    struct value *start = value_get(input, "startTime");
    for (const struct value *page; (page = pages_next(&pages));) {
        VALUE_EACH(event, value_get(page, "events")) {
            uint64_t id = keyed_hash(key, value_text(event, "eventId"));
            if (!table_find(&before->ids, id)) print_event(&cli, pages.memory, event);
            if (s->follow) table_add(&now->ids, ARENA_NEW(cli.arena, struct table_link), id);
            int64_t time_ms = MIN(value_int(event, "timestamp", 0), system_wall_ms());
            start->integer = MAX(start->integer, time_ms - LATENESS_MS);
        }
        if (!cli_flush(&cli)) return false;
    }
    return !pages.failed;
}

static bool logs(struct cli *cli) {
    const struct logs_settings *s = CONTAINER_OF(cli, struct logs_settings, cli);
    int64_t since_ms;
    if (!cli_read_since(&s->cli, s->since, &since_ms)) return false;
    if (!cli->operands.count) return list_groups(cli);
    struct slice group = find_group(cli, slice_of(cli->operands.texts[0]));
    if (!group.ptr) return false;

    struct value *input = value_new(cli->arena, VALUE_OBJECT);
    value_add_text(cli->arena, input, "logGroupName", group);
    value_add_text(cli->arena, input, "filterPattern", slice_of(s->filter));
    value_add_int(cli->arena, input, "startTime", MAX(system_wall_ms() - since_ms, 0));
    struct reading readings[2] = {0};
    bool ok;
    for (size_t now = 0; (ok = read_events(s, input, &readings[!now], &readings[now])) && s->follow;
         now = !now) {
        reading_free(&readings[!now]);
        poll(NULL, 0, POLL_MS);
    }
    for (size_t i = 0; i < COUNT_OF(readings); i++) reading_free(&readings[i]);
    return ok;
}

int logs_command(int argc, char **argv) {
    struct logs_settings settings = {.since = "1h"};
    return cli_run(&usage, argc, argv, &settings.cli, logs);
}
