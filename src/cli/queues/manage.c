/* Creating, pausing, purging and deleting a queue. */
#include <inttypes.h>

#include "base/json.h"
#include "cli/client/pages.h"
#include "cli/queues/commands.h"
#include "cli/queues/remote.h"

enum { UNSET = -1, DEFAULT_MAX_RECEIVES = 5 };

struct create_settings {
    struct cli cli;
    struct option_list attributes, tags;
    int64_t visibility_s, delay_s, retention_s, max_receives;
    const char *dead_letter_queue;
};

#define AT(field) offsetof(struct create_settings, field)

static const struct option create_options[] = {
    {"visibility", OPTION_NUMBER, AT(visibility_s), "SECONDS", NULL,
     "How long a received message is hidden."},
    {"delay", OPTION_NUMBER, AT(delay_s), "SECONDS", NULL, "How long a new message is hidden."},
    {"retention", OPTION_NUMBER, AT(retention_s), "SECONDS", NULL, "How long a message is kept."},
    {"dead-letter", OPTION_TEXT, AT(dead_letter_queue), "QUEUE", NULL, "Where failing messages go."},
    {"max-receives", OPTION_NUMBER, AT(max_receives), "COUNT", NULL,
     "Receives before a message goes there. Default: 5", .min = 1},
    {"attribute", OPTION_LIST, AT(attributes), "NAME=VALUE", NULL, "Any attribute of SQS. May be repeated."},
    {"tag", OPTION_LIST, AT(tags), "NAME=VALUE", NULL, "May be repeated."},
    CLI_OPTIONS,
    {0},
};

static bool add_pairs(struct cli *cli, const char *flag, const struct option_list *pairs, struct value *map) {
    struct slice name, value;
    for (size_t i = 0; i < pairs->count; i++) {
        if (!split_pair(cli, flag, pairs->texts[i], &name, &value)) return false;
        value_set(map, name, value_new_text(cli->arena, value));
    }
    return true;
}

static bool add_redrive_policy(struct create_settings *s, struct value *attributes) {
    struct arena *a = s->cli.arena;
    struct remote_queue dead;
    if (!s->dead_letter_queue)
        return !s->max_receives || refuse(s->cli.error, &CLI_USAGE, "--max-receives needs --dead-letter.");
    const struct value *target =
        remote_queue_find(&s->cli, s->dead_letter_queue, &dead) ? remote_attributes(&dead) : NULL;
    if (!target) return false;
    struct value *policy = value_new(a, VALUE_OBJECT);
    value_add_text(a, policy, "deadLetterTargetArn", value_text(target, "QueueArn"));
    value_add_int(a, policy, "maxReceiveCount", s->max_receives ? s->max_receives : DEFAULT_MAX_RECEIVES);
    value_add_text(a, attributes, "RedrivePolicy", json_text(a, policy));
    return true;
}

static void add_seconds(struct arena *a, struct value *attributes, const char *name, int64_t seconds) {
    if (seconds != UNSET) value_add_text(a, attributes, name, arena_int(a, seconds));
}

static bool create(struct cli *cli) {
    struct create_settings *s = CONTAINER_OF(cli, struct create_settings, cli);
    struct arena *a = cli->arena;
    struct slice name = slice_of(cli->operands.texts[0]);
    struct value *input = value_new(a, VALUE_OBJECT),
                 *attributes = value_add(a, input, "Attributes", VALUE_MAP);
    value_add_text(a, input, "QueueName", name);
    if (slice_ends_with(name, S(".fifo"))) value_add_text(a, attributes, "FifoQueue", S("true"));
    add_seconds(a, attributes, "VisibilityTimeout", s->visibility_s);
    add_seconds(a, attributes, "DelaySeconds", s->delay_s);
    add_seconds(a, attributes, "MessageRetentionPeriod", s->retention_s);
    if (!add_redrive_policy(s, attributes) || !add_pairs(cli, "--attribute", &s->attributes, attributes) ||
        (s->tags.count && !add_pairs(cli, "--tag", &s->tags, value_add(a, input, "tags", VALUE_MAP))))
        return false;
    const struct value *output = sqs_call(cli, "CreateQueue", input);
    if (output) cli->json ? print_json(output) : print_line(value_text(output, "QueueUrl"));
    return output;
}

int create_command(int argc, char **argv) {
    static const struct usage usage = {
        "create",
        "Creates a queue and prints its URL. A name that ends in .fifo makes a FIFO queue.",
        create_options,
        .operands = "NAME",
        1,
        1};
    struct create_settings settings = {.visibility_s = UNSET, .delay_s = UNSET, .retention_s = UNSET};
    return cli_run(&usage, argc, argv, &settings.cli, create);
}

static const struct option destroying_options[] = {CLI_YES_OPTION, CLI_OPTIONS, {0}};
static const struct option plain_options[] = {CLI_OPTIONS, {0}};

static bool act(const struct remote_queue *q, const char *action, const char *done) {
    struct cli *cli = q->cli;
    struct value *input = remote_input(q, cli->arena);
    if (!pages_next(&(struct pages){cli, &CLIENT_SQS, action, input})) return false;
    cli->json ? print_json(input) : print_note("%s %.*s.", done, SLICE_ARG(q->name));
    return true;
}

static bool destroy(struct cli *cli, const char *action, const char *verb, const char *done) {
    struct remote_queue q;
    if (!remote_queue_find(cli, cli->operands.texts[0], &q)) return false;
    const struct value *attributes = remote_attributes_if_allowed(&q);
    if (!attributes) return false;
    const char *count = attributes->count
                            ? arena_printf(cli->arena, "%" PRId64, attributes_depth(attributes)).ptr
                            : "all its";
    return cli_confirm(cli, "%s %.*s, losing %s message(s),", verb, SLICE_ARG(q.name), count) &&
           act(&q, action, done);
}

static bool purge(struct cli *cli) { return destroy(cli, "PurgeQueue", "Purge", "Purged"); }
static bool delete_queue(struct cli *cli) {
    return destroy(cli, "DeleteQueue", "Delete the queue", "Deleted");
}

static bool pause_queue(struct cli *cli) {
    struct remote_queue q;
    return remote_queue_find(cli, cli->operands.texts[0], &q) && act(&q, "PauseQueue", "Paused");
}

static bool resume_queue(struct cli *cli) {
    struct remote_queue q;
    return remote_queue_find(cli, cli->operands.texts[0], &q) && act(&q, "ResumeQueue", "Resumed");
}

int purge_command(int argc, char **argv) {
    static const struct usage usage = {
        "purge", "Deletes all of a queue's messages.", destroying_options, .operands = "QUEUE", 1, 1};
    return cli_run(&usage, argc, argv, &(struct cli){0}, purge);
}

int delete_queue_command(int argc, char **argv) {
    static const struct usage usage = {
        "delete-queue", "Deletes a queue and its messages.", destroying_options, .operands = "QUEUE", 1, 1};
    return cli_run(&usage, argc, argv, &(struct cli){0}, delete_queue);
}

int pause_command(int argc, char **argv) {
    static const struct usage usage = {"pause",
                                       "Stops a queue's deliveries. Sends and retention go on.",
                                       plain_options,
                                       .operands = "QUEUE",
                                       1,
                                       1};
    return cli_run(&usage, argc, argv, &(struct cli){0}, pause_queue);
}

int resume_command(int argc, char **argv) {
    static const struct usage usage = {
        "resume", "Restarts a paused queue's deliveries.", plain_options, .operands = "QUEUE", 1, 1};
    return cli_run(&usage, argc, argv, &(struct cli){0}, resume_queue);
}
