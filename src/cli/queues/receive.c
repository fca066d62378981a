/* `sluice receive`. */
#include <errno.h>
#include <unistd.h>

#include "cli/queues/commands.h"
#include "cli/queues/remote.h"

struct receive_settings {
    struct cli cli;
    int64_t max, wait_s, visibility_s;
    bool all, follow, deleting;
};

#define AT(field) offsetof(struct receive_settings, field)

static const struct option options[] = {
    {"max", OPTION_NUMBER, AT(max), "COUNT", NULL, "Stop after this many. Default: 1", .min = 1},
    {"all", OPTION_SWITCH, AT(all), NULL, NULL, "Go on until a receive finds nothing."},
    {"follow", OPTION_SWITCH, AT(follow), NULL, NULL, "Go on until interrupted."},
    {"wait", OPTION_NUMBER, AT(wait_s), "SECONDS", NULL, "How long a receive waits for a message. Default: 1",
     .max = WAIT_S_LONGEST},
    {"visibility", OPTION_NUMBER, AT(visibility_s), "SECONDS", NULL,
     "How long each stays hidden. Default: the queue's", .max = 43200},
    {"delete", OPTION_SWITCH, AT(deleting), NULL, NULL, "Delete each message once it is printed."},
    CLI_OPTIONS,
    {0},
};

static const struct usage usage = {"receive",
                                   "Receives messages and prints their bodies.",
                                   options,
                                   "Without --delete they come back when their visibility timeout ends.",
                                   .operands = "QUEUE",
                                   1,
                                   1};

static bool delete_all(const struct remote_queue *q, struct arena *a, const struct value *messages) {
    struct cli *cli = q->cli;
    struct value *input = remote_input(q, a), *entries = value_add(a, input, "Entries", VALUE_LIST);
    VALUE_EACH(message, messages) {
        struct value *entry = value_add(a, entries, NULL, VALUE_OBJECT);
        value_add_text(a, entry, "Id", arena_int(a, entries->count));
        value_add_text(a, entry, "ReceiptHandle", value_text(message, "ReceiptHandle"));
    }
    const struct value *output =
        client_call(cli->client, a, &CLIENT_SQS, "DeleteMessageBatch", input, cli->error);
    const struct value *failure = value_first(value_get(output, "Failed"));
    return output &&
           (!failure || complain(cli->error, "A message that was printed could not be deleted: %.*s",
                                 SLICE_ARG(value_text(failure, "Message"))));
}

/* A file that takes the output is about to be the only copy. Pipes and terminals cannot be synced. */
static bool sync_output(struct cli *cli) {
    return fdatasync(STDOUT_FILENO) == 0 || errno == EINVAL || errno == EROFS ||
           complain(cli->error, "Cannot write to standard output: %s.", strerror(errno));
}

/* Returns how many there were, or -1 on failure. */
static int64_t receive_once(const struct receive_settings *s, const struct remote_queue *q, struct arena *a,
                            int64_t max) {
    struct cli *cli = q->cli;
    const struct value *input =
        remote_receive_input(q, a, max, s->follow ? WAIT_S_LONGEST : s->wait_s, s->visibility_s);
    const struct value *output =
        client_call(cli->client, a, &CLIENT_SQS, "ReceiveMessage", input, cli->error);
    const struct value *messages = value_get(output, "Messages");
    VALUE_EACH(message, messages) cli->json ? print_json(message) : print_line(value_text(message, "Body"));
    bool ok = output && cli_flush(cli) &&
              (!s->deleting || !value_count(messages) || (sync_output(cli) && delete_all(q, a, messages)));
    return ok ? (int64_t)value_count(messages) : -1;
}

static bool receive_messages(struct cli *cli) {
    const struct receive_settings *s = CONTAINER_OF(cli, struct receive_settings, cli);
    struct remote_queue q;
    int64_t max = s->max ? s->max : s->all || s->follow ? INT64_MAX : 1, total = 0;
    if (!remote_queue_find(cli, cli->operands.texts[0], &q)) return false;
    while (total < max) {
        struct arena a = {0};
        int64_t count = receive_once(s, &q, &a, max - total);
        arena_free(&a);
        if (count < 0) return false;
        if (count == 0 && !s->follow) break;
        total += count;
    }
    return total || refuse(cli->error, &CLI_NO_MESSAGE, "%.*s has no message available.", SLICE_ARG(q.name));
}

int receive_command(int argc, char **argv) {
    struct receive_settings settings = {.wait_s = 1, .visibility_s = -1};
    return cli_run(&usage, argc, argv, &settings.cli, receive_messages);
}
