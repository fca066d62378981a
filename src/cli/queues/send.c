/* `sluice send`. */
#include <unistd.h>

#include "base/encoding.h"
#include "cli/queues/commands.h"
#include "cli/queues/lines.h"
#include "cli/queues/sender.h"

struct send_settings {
    struct cli cli;
    struct option_list attributes;
    const char *file, *group, *deduplication_id;
    int64_t delay_s;
    bool ordered;

    struct sender *sender;
    struct outgoing_message common;
    bool needs_ids;
};

#define AT(field) offsetof(struct send_settings, field)

static const struct option options[] = {
    {"file", OPTION_TEXT, AT(file), "FILE", NULL,
     "Send this whole file as one message; - is standard input."},
    {"group", OPTION_TEXT, AT(group), "GROUP", NULL, "The message group, which a FIFO queue needs."},
    {"deduplication-id", OPTION_TEXT, AT(deduplication_id), "ID", NULL,
     "For one message to a FIFO queue. Default: a new one, unless the queue deduplicates by content"},
    {"delay", OPTION_NUMBER, AT(delay_s), "SECONDS", NULL, "Hide each message for this long."},
    {"attribute", OPTION_LIST, AT(attributes), "NAME[:TYPE]=VALUE", NULL,
     "A message attribute: String, Number, or Binary in base64. May be repeated."},
    {"ordered", OPTION_SWITCH, AT(ordered), NULL, NULL,
     "Keep the order of a long input, at the cost of speed."},
    CLI_OPTIONS,
    {0},
};

static const struct usage usage = {"send",
                                   "Sends each BODY as a message, or with none each line of standard input.",
                                   options, .operands = "QUEUE [BODY...]", 1};

static bool read_attributes(struct send_settings *s) {
    struct arena *a = s->cli.arena;
    struct value *map = value_new(a, VALUE_MAP);
    for (size_t i = 0; i < s->attributes.count; i++) {
        struct slice name, type, text;
        if (!split_pair(&s->cli, "--attribute", s->attributes.texts[i], &type, &text)) return false;
        slice_next(&type, ':', &name);
        struct value *attribute = value_set(map, name, value_new(a, VALUE_OBJECT));
        if (!type.ptr) type = S("String");
        value_add_text(a, attribute, "DataType", type);
        if (!slice_starts_with(type, S("Binary")))
            value_add_text(a, attribute, "StringValue", text);
        else if (!base64_decode(a, text, &value_add(a, attribute, "BinaryValue", VALUE_BYTES)->text))
            return refuse(s->cli.error, &CLI_USAGE, "The value of the attribute %.*s is not base64.",
                          SLICE_ARG(name));
    }
    s->common.attributes = map->count ? map : NULL;
    return true;
}

static struct outgoing_message message_of(const struct send_settings *s, int64_t number, struct slice body) {
    struct outgoing_message m = s->common;
    m.number = number;
    m.body = body;
    /* With an id, a batch that is tried again is stored once. */
    if (s->needs_ids) m.deduplication_id = sender_unique_id(s->sender, number);
    return m;
}

static bool send_one(const struct send_settings *s, int64_t number, struct slice body) {
    struct outgoing_message m = message_of(s, number, body);
    return sender_check(s->sender, &m) && sender_add(s->sender, &m);
}

static bool send_lines(const struct send_settings *s) {
    struct lines lines = {STDIN_FILENO};
    bool ok = true;
    if (isatty(STDIN_FILENO)) print_note("Each line is a message. End with Ctrl-D.");
    while (ok && !lines.ended) {
        ok = sender_wait_for(s->sender, STDIN_FILENO) && lines_read(&lines, s->cli.error);
        for (struct slice line; ok && lines_next(&lines, &line);) ok = send_one(s, lines.number, line);
    }
    buffer_free(&lines.bytes);
    return ok;
}

static bool send_operands(const struct send_settings *s) {
    const struct option_list *operands = &s->cli.operands;
    bool ok = true;
    for (size_t i = 1; ok && i < operands->count; i++) {
        struct outgoing_message m = message_of(s, (int64_t)i, slice_of(operands->texts[i]));
        ok = sender_check(s->sender, &m);
    }
    for (size_t i = 1; ok && i < operands->count; i++)
        ok = send_one(s, (int64_t)i, slice_of(operands->texts[i]));
    return ok;
}

static bool send_file(const struct send_settings *s) {
    struct slice body;
    bool has_body = strcmp(s->file, "-") == 0 ? file_read_rest(s->cli.arena, STDIN_FILENO, "standard input",
                                                               MIB, &body, s->cli.error)
                                              : file_read(s->cli.arena, s->file, MIB, &body, s->cli.error);
    return has_body && send_one(s, 1, body);
}

static bool send_messages(struct cli *cli) {
    struct send_settings *s = CONTAINER_OF(cli, struct send_settings, cli);
    size_t bodies = cli->operands.count - 1;
    struct remote_queue q;
    if (s->file && bodies) return refuse(cli->error, &CLI_USAGE, "Give either --file or a BODY.");
    if (s->deduplication_id && !s->file && bodies != 1)
        return refuse(cli->error, &CLI_USAGE,
                      "--deduplication-id is for one message; the rest would be dropped.");
    s->common = (struct outgoing_message){.group = slice_of(s->group),
                                          .deduplication_id = slice_of(s->deduplication_id),
                                          .delay_s = s->delay_s};
    if (!read_attributes(s) || !remote_queue_find(cli, cli->operands.texts[0], &q)) return false;
    if (q.fifo && !s->group) return refuse(cli->error, &CLI_USAGE, "A FIFO queue needs a --group.");
    s->sender = sender_open(&q, s->ordered, s->file || bodies ? "Message" : "Line");
    if (!s->sender) return false;
    s->needs_ids = q.fifo && !s->deduplication_id && !sender_deduplicates_by_content(s->sender);
    return sender_finish(s->sender, s->file ? send_file(s) : bodies ? send_operands(s) : send_lines(s));
}

int send_command(int argc, char **argv) {
    struct send_settings settings = {.delay_s = NO_DELAY};
    return cli_run(&usage, argc, argv, &settings.cli, send_messages);
}
