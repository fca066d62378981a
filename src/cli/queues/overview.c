/* `sluice queues` and `sluice top`. */
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/queues/commands.h"
#include "cli/queues/summaries.h"

#define ENTER_SCREEN "\x1b[?1049h\x1b[?25l"
#define LEAVE_SCREEN "\x1b[?25h\x1b[?1049l"
#define CLEAR_SCREEN "\x1b[H\x1b[J"

enum { UNATTENDED_MS = 10 * 60 * 1000, LINES_BESIDE_ROWS = 4 };

struct overview_settings {
    struct cli cli;
    bool names;
    int64_t interval_s, count;
};

#define AT(field) offsetof(struct overview_settings, field)

static struct slice notes_on(struct arena *a, const struct value *queue) {
    struct buffer notes = {0};
    struct slice dead_letter_queue = value_text(queue, "DeadLetterQueue");
    int64_t idle_ms = value_int(queue, "SinceLastReceiveMs", 0), expired = value_int(queue, "Expired", 0);
    if (value_get(queue, "Unavailable"))
        buffer_printf(&notes, ", shard %" PRId64 " does not answer", value_int(queue, "Shard", 0));
    if (value_bool(queue, "Paused", false)) buffer_add(&notes, S(", paused"));
    if (idle_ms >= UNATTENDED_MS && value_int(queue, "Available", 0))
        buffer_printf(&notes, ", no receives for %s", duration_text(a, idle_ms).ptr);
    if (expired) buffer_printf(&notes, ", %" PRId64 " expired", expired);
    if (dead_letter_queue.len) buffer_printf(&notes, ", dead letters to %.*s", SLICE_ARG(dead_letter_queue));
    return notes.len ? slice_skip(arena_take_buffer(a, &notes), 2) : NO_SLICE;
}

static void add_depth_cells(struct arena *a, struct grid *grid, const struct value *queue) {
    static const char *const COUNTS[] = {"Available", "InFlight", "Delayed"};
    int64_t age_ms = value_int(queue, "OldestAgeMs", 0);
    grid_add(grid, value_text(queue, "QueueName"));
    for (size_t i = 0; i < COUNT_OF(COUNTS); i++) {
        if (value_get(queue, "Unavailable"))
            grid_add(grid, S("?"));
        else
            grid_add_int(grid, value_int(queue, COUNTS[i], 0));
    }
    grid_add(grid, age_ms ? duration_text(a, age_ms) : NO_SLICE);
}

#define DEPTH_COLUMNS \
    {"QUEUE"}, {"AVAILABLE", true}, {"IN FLIGHT", true}, {"DELAYED", true}, { "OLDEST", true }

static const char *prefix_of(const struct cli *cli) { return cli->operands.texts[0]; }

static bool list_queues(struct cli *cli) {
    static const struct grid_column columns[] = {DEPTH_COLUMNS, {"NOTES"}, {0}};
    bool names = CONTAINER_OF(cli, struct overview_settings, cli)->names;
    const struct value *queues = (names ? summaries_fetch_names : summaries_fetch)(cli, prefix_of(cli));
    if (!queues) return false;
    struct grid *grid = grid_new(cli->arena, columns);
    VALUE_EACH(queue, queues) {
        if (cli->json) {
            print_json(queue);
        } else if (names) {
            print_line(terminal_safe(cli->arena, value_text(queue, "QueueName")));
        } else {
            add_depth_cells(cli->arena, grid, queue);
            grid_add(grid, notes_on(cli->arena, queue));
        }
    }
    if (cli->json || names) return true;
    if (queues->count) grid_print(grid);
    if (!queues->count && output_is_terminal()) print_note("No queues. Make one with: sluice create NAME");
    return true;
}

int queues_command(int argc, char **argv) {
    static const struct option options[] = {
        {"names", OPTION_SWITCH, AT(names), NULL, NULL, "Print only their names."}, CLI_OPTIONS, {0}};
    static const struct usage usage = {
        "queues", "Lists queues with their depth and oldest message.", options, .operands = "[PREFIX]", 0, 1};
    struct overview_settings settings = {0};
    return cli_run(&usage, argc, argv, &settings.cli, list_queues);
}

static const struct {
    const char *counter, *rate;
} RATES[] = {{"Sent", "SentPerSecond"}, {"Received", "ReceivedPerSecond"}, {"Deleted", "DeletedPerSecond"}};

struct sample {
    struct arena memory;
    struct value *queues;
    int64_t taken_ms;
};

/* Both lists are in order of name. */
static void add_rates(struct sample *now, const struct sample *before) {
    const struct value *earlier = value_first(before->queues);
    int64_t elapsed_ms = MAX(now->taken_ms - before->taken_ms, 1);
    VALUE_EACH(queue, now->queues) {
        struct slice name = value_text(queue, "QueueName");
        while (earlier && slice_compare(value_text(earlier, "QueueName"), name) < 0) earlier = earlier->next;
        if (!slice_equal(value_text(earlier, "QueueName"), name) || !value_get(queue, "Sent") ||
            !value_get(earlier, "Sent"))
            continue;
        for (size_t i = 0; i < COUNT_OF(RATES); i++) {
            /* A restart of the server sets counters back. */
            int64_t count =
                MAX(value_int(queue, RATES[i].counter, 0) - value_int(earlier, RATES[i].counter, 0), 0);
            value_add_int(&now->memory, queue, RATES[i].rate, (count * 1000 + elapsed_ms / 2) / elapsed_ms);
        }
    }
}

struct ranked {
    const struct value *queue;
    int64_t traffic, depth;
    size_t place_by_name;
};

static int busiest_first(const void *one, const void *other) {
    const struct ranked *a = one, *b = other;
    return a->traffic != b->traffic ? COMPARE(b->traffic, a->traffic)
           : a->depth != b->depth   ? COMPARE(b->depth, a->depth)
                                    : COMPARE(a->place_by_name, b->place_by_name);
}

static void draw(struct cli *cli, const struct value *queues, bool on_screen) {
    static const struct grid_column columns[] = {DEPTH_COLUMNS,   {"SENT/S", true}, {"RECV/S", true},
                                                 {"DEL/S", true}, {"NOTES"},        {0}};
    struct arena *a = cli->arena;
    struct ranked *ranked = ARENA_ARRAY(a, struct ranked, queues->count);
    size_t count = 0;
    int64_t messages = 0;
    VALUE_EACH(queue, queues) {
        struct ranked *r = &ranked[count];
        *r = (struct ranked){queue, .place_by_name = count++};
        r->depth = value_int(queue, "Available", 0) + value_int(queue, "InFlight", 0) +
                   value_int(queue, "Delayed", 0);
        for (size_t i = 0; i < COUNT_OF(RATES); i++) r->traffic += value_int(queue, RATES[i].rate, 0);
        messages += r->depth;
    }
    qsort(ranked, count, sizeof *ranked, busiest_first);
    if (on_screen) {
        printf(CLEAR_SCREEN "%s: %zu queue(s), %" PRId64 " message(s). Press q to quit.\n\n",
               terminal_safe(a, slice_of(client_access(cli->client)->endpoint)).ptr, count, messages);
        if (terminal_rows() > LINES_BESIDE_ROWS)
            count = MIN(count, (size_t)terminal_rows() - LINES_BESIDE_ROWS);
    }
    struct grid *grid = grid_new(a, columns);
    for (const struct ranked *r = ranked; r < ranked + count; r++) {
        add_depth_cells(a, grid, r->queue);
        for (size_t i = 0; i < COUNT_OF(RATES); i++) {
            int64_t rate = value_int(r->queue, RATES[i].rate, -1);
            grid_add(grid, rate < 0 ? NO_SLICE : arena_int(a, rate));
        }
        grid_add(grid, notes_on(a, r->queue));
    }
    grid_print(grid);
}

/* False once the user wants to stop. `keys` is -1 if none are read. */
static bool wait_for_next(int signals, int keys, int64_t until_ms) {
    struct pollfd sources[] = {{signals, POLLIN}, {keys, POLLIN}};
    for (char key; poll(sources, COUNT_OF(sources), (int)MAX(until_ms - system_steady_ms(), 0)) > 0;)
        if (sources[0].revents || read(keys, &key, 1) != 1 || key == 'q' || key == 'Q') return false;
    return true;
}

static bool refresh(const struct overview_settings *s, int signals, int keys, bool on_screen) {
    struct sample samples[2] = {0};
    bool ok = true;
    for (int64_t round = 0; ok; round++) {
        struct sample *now = &samples[round % 2];
        struct cli cli = s->cli;
        arena_free(cli.arena = &now->memory);
        now->taken_ms = system_steady_ms();
        now->queues = summaries_fetch(&cli, prefix_of(&cli));
        if (now->queues) {
            add_rates(now, &samples[(round + 1) % 2]);
            cli.json ? print_json(now->queues) : draw(&cli, now->queues, on_screen);
        } else if (on_screen && round && cli.error->kind == &CLI_UNREACHABLE) {
            printf(CLEAR_SCREEN "%s\nStill trying. Press q to quit.\n",
                   terminal_safe(cli.arena, slice_of(cli.error->message)).ptr);
        } else {
            ok = false;
        }
        ok = ok && cli_flush(&cli);
        if (!ok || round + 1 == s->count ||
            !wait_for_next(signals, keys, now->taken_ms + s->interval_s * 1000))
            break;
    }
    for (size_t i = 0; i < COUNT_OF(samples); i++) arena_free(&samples[i].memory);
    return ok;
}

static bool top(struct cli *cli) {
    const struct overview_settings *s = CONTAINER_OF(cli, struct overview_settings, cli);
    bool on_screen = output_is_terminal() && !cli->json && !s->count;
    int signals = cli_catch_signals(cli, (const int[]){SIGINT, SIGTERM, SIGHUP, SIGQUIT, 0});
    struct termios usual, by_key;
    bool has_keys = on_screen && tcgetattr(STDIN_FILENO, &usual) == 0;
    if (has_keys) {
        by_key = usual;
        by_key.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        by_key.c_cc[VMIN] = 1;
        by_key.c_cc[VSUSP] = _POSIX_VDISABLE; /* a suspended command could not put the screen back */
        tcsetattr(STDIN_FILENO, TCSANOW, &by_key);
    }
    if (on_screen) fputs(ENTER_SCREEN, stdout);
    bool ok = refresh(s, signals, has_keys ? STDIN_FILENO : -1, on_screen);
    if (on_screen) fputs(LEAVE_SCREEN, stdout);
    if (has_keys) tcsetattr(STDIN_FILENO, TCSANOW, &usual);
    return ok;
}

int top_command(int argc, char **argv) {
    static const struct option options[] = {
        {"interval", OPTION_NUMBER, AT(interval_s), "SECONDS", NULL, "Between refreshes. Default: 1",
         .min = 1, .max = 86400},
        {"count", OPTION_NUMBER, AT(count), "COUNT", NULL, "Print this many tables, and stop.", .min = 1},
        CLI_OPTIONS,
        {0},
    };
    static const struct usage usage = {
        "top", "Shows the busiest queues with their rates, live.", options, .operands = "[PREFIX]", 0, 1};
    struct overview_settings settings = {.interval_s = 1};
    return cli_run(&usage, argc, argv, &settings.cli, top);
}
