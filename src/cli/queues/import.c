/* `sluice import`: checks every line, and only then sends. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/queues/commands.h"
#include "cli/queues/import_line.h"
#include "cli/queues/lines.h"

struct import_settings {
    struct cli cli;
    const char *group;

    struct remote_queue queue;
    struct sender *sender;
    int64_t count;
};

static bool take_line(struct import_settings *s, struct arena *a, struct slice line, int64_t number,
                      bool sending) {
    struct outgoing_message m;
    /* A FIFO queue cannot delay single messages, so for it every exported delay is over. */
    int64_t wall_ms = s->queue.fifo ? INT64_MAX : system_wall_ms();
    if (!import_line_read(a, line, wall_ms, &m, s->cli.error)) return refuse_line(s->cli.error, number);
    m.number = number;
    if (!m.group.ptr) m.group = slice_of(s->group);
    /* Under the ids that they were exported with, the queue might drop them as duplicates. */
    if (s->queue.fifo && !m.deduplication_id.ptr) m.deduplication_id = sender_unique_id(s->sender, number);
    s->count += !sending;
    return sender_check(s->sender, &m) && (!sending || sender_add(s->sender, &m));
}

/* Copies what it reads to `copy`, unless that is -1. */
static bool take_lines(struct import_settings *s, int fd, int copy, bool sending) {
    struct lines lines = {fd};
    struct progress progress = {0};
    bool ok = true;
    while (ok && !lines.ended) {
        size_t kept = lines.bytes.len - lines.used;
        ok = lines_read(&lines, s->cli.error) &&
             (copy < 0 || file_write(copy, slice_skip(buffer_slice(&lines.bytes), kept)) ||
              complain(s->cli.error, "Cannot keep a copy of the input: %s.", strerror(errno)));
        for (struct slice line; ok && lines_next(&lines, &line);) {
            struct arena a = {0};
            ok = take_line(s, &a, line, lines.number, sending);
            arena_free(&a);
        }
        if (!sending) progress_show(&progress, "Checked", s->count, 0);
    }
    progress_clear(&progress);
    buffer_free(&lines.bytes);
    return ok;
}

static void close_file(void *file) { fclose(file); }

static bool import_messages(struct cli *cli) {
    struct import_settings *s = CONTAINER_OF(cli, struct import_settings, cli);
    const char *path = cli->operands.texts[1];
    int fd = path && strcmp(path, "-") != 0 ? file_open(cli->arena, path, O_RDONLY) : STDIN_FILENO;
    if (fd < 0) return complain(cli->error, "Cannot read %s: %s.", path, strerror(errno));
    if (!remote_queue_find(cli, cli->operands.texts[0], &s->queue)) return false;
    s->sender = sender_open(&s->queue, true, "Line");
    if (!s->sender) return false;

    /* A pipe can be read only once. */
    off_t start = lseek(fd, 0, SEEK_CUR);
    FILE *copy = start < 0 ? tmpfile() : NULL;
    if (start < 0 && !copy) return complain(cli->error, "Cannot make a temporary file: %s.", strerror(errno));
    if (copy) arena_defer(cli->arena, close_file, copy);
    if (!take_lines(s, fd, copy ? fileno(copy) : -1, false)) {
        struct error cause = *cli->error;
        return complain(cli->error, "%s Nothing was imported.", cause.message);
    }
    if (copy) fd = fileno(copy);
    lseek(fd, MAX(start, 0), SEEK_SET);
    sender_expect(s->sender, s->count);
    return sender_finish(s->sender, take_lines(s, fd, -1, true));
}

int import_command(int argc, char **argv) {
    static const struct option options[] = {
        {"group", OPTION_TEXT, offsetof(struct import_settings, group), "GROUP", NULL,
         "The message group for lines that have none."},
        CLI_OPTIONS,
        {0},
    };
    static const struct usage usage = {
        "import",
        "Sends the messages in a JSON Lines FILE, or on standard input, in order.",
        options,
        "Each line is as 'sluice export' writes it, or as simple as {\"Body\": \"hello\"}.\n"
        "If any line is bad, nothing is sent.",
        .operands = "QUEUE [FILE]",
        1,
        2};
    struct import_settings settings = {0};
    return cli_run(&usage, argc, argv, &settings.cli, import_messages);
}
