/* Taking messages out of a queue: `sluice delete` and `sluice redrive`. */
#include <inttypes.h>
#include <poll.h>
#include <signal.h>

#include "base/json.h"
#include "cli/client/pages.h"
#include "cli/queues/commands.h"
#include "cli/queues/remote.h"

enum { FIRST_LOOK_MS = 20, LOOK_MS_MAX = 500 };

struct rescue_settings {
    struct cli cli;
    struct conditions conditions;
    const char *to;
    int64_t rate;
};

#define AT(field) offsetof(struct rescue_settings, field)

/* `counted` is the member of the action's result that says how many it took. */
static void report(struct cli *cli, const char *counted, int64_t taken, int64_t skipped) {
    struct value *result = value_new(cli->arena, VALUE_OBJECT);
    value_add_int(cli->arena, result, counted, taken);
    value_add_int(cli->arena, result, "Skipped", skipped);
    cli->json ? print_json(result) : print_note("%s %" PRId64 " message(s).", counted, taken);
}

static bool take_matching(struct rescue_settings *s, const char *action, struct value *input,
                          const char *counted) {
    struct cli *cli = &s->cli;
    struct pages pages = {cli, &CLIENT_SQS, action, input};
    struct progress progress = {0};
    int64_t taken = 0, skipped = 0, scanned = 0;
    for (const struct value *page; (page = pages_next(&pages));) {
        taken += value_int(page, counted, 0);
        skipped += value_int(page, "Skipped", 0) + value_int(page, "Unreadable", 0);
        progress_show(&progress, "Searched", scanned += value_int(page, "Scanned", 0), 0);
    }
    progress_clear(&progress);
    if (taken || !pages.failed) report(cli, counted, taken, skipped);
    if (pages.failed) return false;
    if (skipped)
        return complain(cli->error,
                        "Left %" PRId64
                        " that are in flight, damaged, or have no queue to go back to (see --to).",
                        skipped);
    return taken || refuse(cli->error, &CLI_NO_MESSAGE, "No message matches.");
}

static bool delete_matching(struct cli *cli) {
    struct rescue_settings *s = CONTAINER_OF(cli, struct rescue_settings, cli);
    struct remote_queue q;
    if (!conditions_given(&s->conditions))
        return refuse(
            cli->error, &CLI_USAGE,
            "Choose messages with --id, --text or the like. For all of them use 'sluice purge', and for "
            "the queue 'sluice delete-queue'.");
    if (!remote_queue_find(cli, cli->operands.texts[0], &q)) return false;
    struct value *input = remote_search_input(&q, &s->conditions), *shown = value_copy(cli->arena, input);
    if (!input) return false;
    value_remove(shown, value_get(shown, "QueueUrl"));
    return cli_confirm(cli, "Delete the messages of %.*s that match %.*s", SLICE_ARG(q.name),
                       SLICE_ARG(json_text(cli->arena, shown))) &&
           take_matching(s, "DeleteMatchingMessages", input, "Deleted");
}

int delete_command(int argc, char **argv) {
    static const struct option options[] = {
        CONDITION_OPTIONS(struct rescue_settings), CLI_YES_OPTION, CLI_OPTIONS, {0}};
    static const struct usage usage = {
        "delete", "Deletes the messages that 'sluice peek' shows with the same conditions.",
        options,  .operands = "QUEUE",
        1,        1};
    struct rescue_settings settings = {0};
    return cli_run(&usage, argc, argv, &settings.cli, delete_matching);
}

static bool add_arn(const struct remote_queue *q, struct value *input, const char *name) {
    const struct value *attributes = remote_attributes(q);
    value_add_text(q->cli->arena, input, name, value_text(attributes, "QueueArn"));
    return attributes;
}

static bool add_destination(struct rescue_settings *s, struct value *input) {
    struct remote_queue to;
    return !s->to || (remote_queue_find(&s->cli, s->to, &to) && add_arn(&to, input, "DestinationArn"));
}

/* Until the queue's latest task ends. An interrupt cancels it. */
static bool follow_task(struct cli *cli, const struct value *source, const struct value *handle,
                        int signals) {
    struct progress progress = {0};
    for (int pause_ms = FIRST_LOOK_MS;; pause_ms = MIN(2 * pause_ms, LOOK_MS_MAX)) {
        const struct value *output = sqs_call(cli, "ListMessageMoveTasks", source);
        const struct value *task = value_first(value_get(output, "Results"));
        if (!output) return false;
        struct slice status = value_text(task, "Status"), reason = value_text(task, "FailureReason");
        int64_t moved = value_int(task, "ApproximateNumberOfMessagesMoved", 0);
        if (!slice_is(status, "RUNNING") && !slice_is(status, "CANCELLING")) {
            progress_clear(&progress);
            report(cli, "Moved", moved, 0);
            return slice_is(status, "COMPLETED") ||
                   complain(cli->error, "The task ended as %.*s. %.*s", SLICE_ARG(status), SLICE_ARG(reason));
        }
        progress_show(&progress, "Moved", moved, value_int(task, "ApproximateNumberOfMessagesToMove", 0));
        if (poll(&(struct pollfd){signals, POLLIN}, 1, pause_ms) <= 0) continue;
        signals = -1;
        if (!sqs_call(cli, "CancelMessageMoveTask", handle)) return false;
    }
}

static bool run_move_task(struct rescue_settings *s, const struct remote_queue *q) {
    struct cli *cli = &s->cli;
    struct value *source = value_new(cli->arena, VALUE_OBJECT);
    if (!add_arn(q, source, "SourceArn")) return false;
    struct value *input = value_copy(cli->arena, source);
    if (s->rate) value_add_int(cli->arena, input, "MaxNumberOfMessagesPerSecond", s->rate);
    if (!add_destination(s, input)) return false;
    int signals = cli_catch_signals(cli, (const int[]){SIGINT, 0});
    const struct value *handle = sqs_call(cli, "StartMessageMoveTask", input);
    return handle && follow_task(cli, source, handle, signals);
}

static bool redrive(struct cli *cli) {
    struct rescue_settings *s = CONTAINER_OF(cli, struct rescue_settings, cli);
    struct remote_queue q;
    if (!remote_queue_find(cli, cli->operands.texts[0], &q)) return false;
    if (!conditions_given(&s->conditions)) return run_move_task(s, &q);
    if (s->rate)
        return refuse(cli->error, &CLI_USAGE, "--rate is for a whole queue, and takes no conditions.");
    struct value *input = remote_search_input(&q, &s->conditions);
    return input && add_destination(s, input) && take_matching(s, "RedriveMatchingMessages", input, "Moved");
}

int redrive_command(int argc, char **argv) {
    static const struct option options[] = {
        {"to", OPTION_TEXT, AT(to), "QUEUE", NULL, "Default: the queue that each message came from"},
        {"rate", OPTION_NUMBER, AT(rate), "COUNT", NULL, "Messages a second. Default: as fast as possible",
         .min = 1, .max = 500},
        CONDITION_OPTIONS(struct rescue_settings),
        CLI_OPTIONS,
        {0},
    };
    static const struct usage usage = {"redrive",
                                       "Moves a dead-letter queue's messages back, or the chosen ones.",
                                       options,
                                       "Ctrl-C stops the move; what has moved stays moved.",
                                       .operands = "QUEUE",
                                       1,
                                       1};
    struct rescue_settings settings = {0};
    return cli_run(&usage, argc, argv, &settings.cli, redrive);
}
