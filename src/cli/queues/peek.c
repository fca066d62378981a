/* Looking at messages without receiving them: `sluice peek`, `export` and `blocked`. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/client/pages.h"
#include "cli/queues/commands.h"
#include "cli/queues/remote.h"

enum { PAGE_MAX = 1000, PREVIEW_BYTES = 1024, PEEK_DEFAULT = 20 };

struct peek_settings {
    struct cli cli;
    struct conditions conditions;
    int64_t max;
    bool all, bodies;
};

#define AT(field) offsetof(struct peek_settings, field)

/* A search for the queue that the first operand names. */
static bool start_search(struct peek_settings *s, const char *action, struct remote_queue *q,
                         struct pages *pages) {
    if (!remote_queue_find(&s->cli, s->cli.operands.texts[0], q)) return false;
    *pages = (struct pages){&s->cli, &CLIENT_SQS, action, remote_search_input(q, &s->conditions)};
    if (pages->input) value_add_int(s->cli.arena, pages->input, "MaxResults", PAGE_MAX);
    return pages->input;
}

static bool check_all_readable(struct cli *cli, int64_t unreadable) {
    return !unreadable ||
           complain(cli->error, "%" PRId64 " message(s) are damaged and were left out.", unreadable);
}

static void add_message_cells(struct arena *a, struct grid *grid, const struct value *message) {
    const struct value *attributes = value_get(message, "Attributes");
    int64_t age_ms = system_wall_ms() - attribute_number(attributes, "SentTimestamp", 0);
    grid_add(grid, value_text(message, "MessageId"));
    grid_add(grid, duration_text(a, MAX(age_ms, 0)));
    grid_add(grid, value_text(attributes, "ApproximateReceiveCount"));
}

#define MESSAGE_COLUMNS \
    {"ID"}, {"AGE", true}, { "RECEIVES", true }

static bool peek(struct cli *cli) {
    static const struct grid_column columns[] = {MESSAGE_COLUMNS, {"STATE"}, {"GROUP"}, {"BODY"}, {0}};
    struct peek_settings *s = CONTAINER_OF(cli, struct peek_settings, cli);
    struct remote_queue q;
    struct pages pages;
    struct progress progress = {0};
    int64_t max = s->all ? INT64_MAX : s->max, shown = 0, scanned = 0, unreadable = 0;
    bool in_grid = !cli->json && !s->bodies;
    if (!start_search(s, "BrowseMessages", &q, &pages)) return false;
    if (in_grid && output_is_terminal())
        value_add_int(cli->arena, pages.input, "MaxBodyBytes", PREVIEW_BYTES);

    while (shown < max) {
        value_set_int(cli->arena, pages.input, "MaxResults", MIN(max - shown, PAGE_MAX));
        const struct value *page = pages_next(&pages), *messages = value_get(page, "Messages");
        if (!page) break;
        struct grid *grid = grid_new(pages.memory, columns);
        if (value_count(messages)) progress_clear(&progress);
        VALUE_EACH(message, messages) {
            if (cli->json) print_json(message);
            if (!cli->json && s->bodies) print_line(value_text(message, "Body"));
            if (!in_grid) continue;
            add_message_cells(pages.memory, grid, message);
            grid_add(grid, state_word(value_text(message, "State")));
            grid_add(grid, value_text(value_get(message, "Attributes"), "MessageGroupId"));
            grid_add(grid, value_text(message, "Body"));
        }
        if (in_grid && value_count(messages)) grid_print(grid);
        if (!cli_flush(cli)) return false;
        shown += (int64_t)value_count(messages);
        unreadable += value_int(page, "Unreadable", 0);
        progress_show(&progress, "Searched", scanned += value_int(page, "Scanned", 0), 0);
    }
    progress_clear(&progress);
    if (pages.failed || !check_all_readable(cli, unreadable)) return false;
    if (pages.more && output_is_terminal())
        print_note("Stopped at %" PRId64 ". See more with --max or --all.", shown);
    return shown || refuse(cli->error, &CLI_NO_MESSAGE, "%.*s has no %smessages.", SLICE_ARG(q.name),
                           conditions_given(&s->conditions) ? "such " : "");
}

int peek_command(int argc, char **argv) {
    static const struct option options[] = {
        CONDITION_OPTIONS(struct peek_settings),
        {"max", OPTION_NUMBER, AT(max), "COUNT", NULL, "Show this many. Default: 20", .min = 1},
        {"all", OPTION_SWITCH, AT(all), NULL, NULL, "Show every match."},
        {"bodies", OPTION_SWITCH, AT(bodies), NULL, NULL, "Print whole bodies and nothing else."},
        CLI_OPTIONS,
        {0},
    };
    static const struct usage usage = {
        "peek",  "Shows or searches messages, oldest first, and changes nothing.",
        options, .operands = "QUEUE",
        1,       1};
    struct peek_settings settings = {.max = PEEK_DEFAULT};
    return cli_run(&usage, argc, argv, &settings.cli, peek);
}

/* To standard output. */
static bool write_messages(struct pages *pages, int64_t total, int64_t *written) {
    struct progress progress = {0};
    int64_t unreadable = 0;
    for (const struct value *page; (page = pages_next(pages));) {
        VALUE_EACH(message, value_get(page, "Messages")) print_json(message);
        if (!cli_flush(pages->cli)) return false;
        *written += (int64_t)value_count(value_get(page, "Messages"));
        unreadable += value_int(page, "Unreadable", 0);
        if (!output_is_terminal()) progress_show(&progress, "Exported", *written, total);
    }
    progress_clear(&progress);
    return !pages->failed && check_all_readable(pages->cli, unreadable);
}

static bool refuse_file(struct cli *cli, const char *path) {
    return complain(cli->error, "Cannot write %s: %s.", path, strerror(errno));
}

/* A failed export leaves an earlier file as it was. Links, pipes and devices are written through. */
static bool write_file(struct pages *pages, const char *path, int64_t total, int64_t *written) {
    struct cli *cli = pages->cli;
    struct stat existing;
    bool in_place = lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode);
    char *draft = (char *)arena_printf(cli->arena, "%s.XXXXXX", path).ptr;
    int fd = in_place ? open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600) : mkstemp(draft);
    if (fd < 0) return refuse_file(cli, path);
    dup2(fd, STDOUT_FILENO);
    close(fd);
    bool ok = write_messages(pages, total, written);
    if (in_place) return ok;
    ok = ok && (fsync(STDOUT_FILENO) == 0 || refuse_file(cli, path)) && file_rename(draft, path, cli->error);
    if (!ok) unlink(draft);
    return ok;
}

static bool export_messages(struct cli *cli) {
    struct peek_settings *s = CONTAINER_OF(cli, struct peek_settings, cli);
    const char *path = cli->operands.texts[1];
    struct remote_queue q;
    struct pages pages;
    if (!start_search(s, "BrowseMessages", &q, &pages)) return false;
    int64_t written = 0;
    int64_t total = conditions_given(&s->conditions) ? 0 : attributes_depth(remote_attributes(&q));
    if (!(path && strcmp(path, "-") != 0 ? write_file(&pages, path, total, &written)
                                         : write_messages(&pages, total, &written)))
        return false;
    print_note("Exported %" PRId64 " message(s) from %.*s.", written, SLICE_ARG(q.name));
    return true;
}

int export_command(int argc, char **argv) {
    static const struct option options[] = {CONDITION_OPTIONS(struct peek_settings), CLI_OPTIONS, {0}};
    static const struct usage usage = {
        "export", "Writes messages in order as JSON Lines, to FILE or standard output. Removes nothing.",
        options,  .operands = "QUEUE [FILE]",
        1,        2};
    struct peek_settings settings = {0};
    return cli_run(&usage, argc, argv, &settings.cli, export_messages);
}

static bool list_blocked(struct cli *cli) {
    static const struct grid_column columns[] = {
        {"GROUP"}, {"WAITING", true}, MESSAGE_COLUMNS, {"BODY"}, {0}};
    struct remote_queue q;
    struct pages pages;
    size_t count = 0;
    if (!start_search(CONTAINER_OF(cli, struct peek_settings, cli), "ListBlockedGroups", &q, &pages))
        return false;
    if (!cli->json) value_add_int(cli->arena, pages.input, "MaxBodyBytes", PREVIEW_BYTES);
    struct grid *grid = grid_new(cli->arena, columns);
    for (const struct value *page; (page = pages_next(&pages));) {
        VALUE_EACH(group, value_get(page, "Groups")) {
            count++;
            if (cli->json) {
                print_json(group);
                continue;
            }
            grid_add(grid, value_text(group, "MessageGroupId"));
            grid_add_int(grid, value_int(group, "Waiting", 0));
            add_message_cells(pages.memory, grid, value_get(group, "Message"));
            grid_add(grid, value_text(value_get(group, "Message"), "Body"));
        }
    }
    if (pages.failed) return false;
    if (!cli->json) count ? grid_print(grid) : print_note("No group of %.*s is blocked.", SLICE_ARG(q.name));
    return true;
}

int blocked_command(int argc, char **argv) {
    static const struct option options[] = {CLI_OPTIONS, {0}};
    static const struct usage usage = {
        "blocked", "Lists the FIFO groups that wait behind a message in flight, with that message.",
        options,   .operands = "QUEUE",
        1,         1};
    struct peek_settings settings = {0};
    return cli_run(&usage, argc, argv, &settings.cli, list_blocked);
}
