/* `sluice work`: one loop that receives, runs a process for each message, and keeps those messages hidden. */
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"
#include "cli/queues/commands.h"
#include "cli/queues/job_process.h"

enum {
    DEFAULT_VISIBILITY_S = 30,
    BEATS_PER_TIMEOUT = 3,
    LAST_WAIT_S = 1,
    OUTAGE_PAUSE_MS = 1000,
    IDLE_MS = 60 * 1000
};

/* Free while it has no message; settling while it has a message but no process. */
struct job {
    struct work *work;
    struct arena memory, call_memory;
    const struct value *message;
    pid_t pid;
    int64_t beat_at_ms;
    struct client_call call;
};

struct work {
    struct cli cli;
    int64_t concurrency, visibility_s, max;
    bool until_empty;

    struct remote_queue queue;
    const char **command;
    struct job *jobs;
    struct client_call receive;
    struct arena receive_memory;
    int64_t receive_at_ms;
    int64_t started, active, failures, settled, settled_before_receive;
    bool stopping, broken; /* broken: with cli.error set */
    int interrupts;
};

#define AT(field) offsetof(struct work, field)
#define EACH_JOB(job, w) for (struct job *job = (w)->jobs; job < (w)->jobs + (w)->concurrency; job++)

static const struct option options[] = {
    {"concurrency", OPTION_NUMBER, AT(concurrency), "COUNT", NULL, "Commands at a time. Default: 1", .min = 1,
     .max = 256},
    {"visibility", OPTION_NUMBER, AT(visibility_s), "SECONDS", NULL,
     "How far ahead a message is kept hidden, and so how soon it is tried again. Default: the queue's",
     .min = 1, .max = 43000},
    {"max", OPTION_NUMBER, AT(max), "COUNT", NULL, "Stop after this many messages.", .min = 1},
    {"until-empty", OPTION_SWITCH, AT(until_empty), NULL, NULL, "Stop once no message is available."},
    CLI_SERVER_OPTIONS,
    {0},
};

static const struct usage usage = {
    "work",
    "Runs COMMAND for each message, with the body on its standard input. Exit 0 deletes the message.",
    options,
    "The command also gets SQS_QUEUE_URL, SQS_MESSAGE_ID, SQS_RECEIVE_COUNT, SQS_MESSAGE_GROUP_ID and\n"
    "SQS_MESSAGE_ATTRIBUTES (JSON). SIGTERM or Ctrl-C lets running commands finish; a second one is passed "
    "on\n"
    "to them, and a third kills them.",
    .operands = "QUEUE -- COMMAND [ARGUMENT...]",
    2};

static void stop(struct work *w) {
    w->stopping = true;
    client_cancel(w->cli.client, &w->receive);
}

static void give_up(struct work *w, const struct error *error) {
    if (!w->broken) *w->cli.error = *error;
    w->broken = true;
    stop(w);
}

static void on_settled(struct client_call *call) {
    struct job *job = CONTAINER_OF(call, struct job, call);
    struct work *w = job->work;
    if (!call->output) {
        print_note("sluice work: %s failed for message %.*s: %s", call->action,
                   SLICE_ARG(value_text(job->message, "MessageId")), call->error.message);
        /* Going on would do every job again and again. */
        if (call->error.kind == &CLI_DENIED) give_up(w, &call->error);
        w->failures += !job->pid;
    }
    if (job->pid) return;
    job->message = NULL;
    w->active--;
    w->settled++;
}

/* Deletes the message, or with a visibility of 0 or more changes that. Replaces the job's earlier call. */
static void settle(struct job *job, int64_t visibility_s) {
    struct work *w = job->work;
    struct arena *a = &job->call_memory;
    client_cancel(w->cli.client, &job->call);
    arena_free(a);
    struct value *input = remote_input(&w->queue, a);
    value_add_text(a, input, "ReceiptHandle", value_text(job->message, "ReceiptHandle"));
    if (visibility_s >= 0) value_add_int(a, input, "VisibilityTimeout", visibility_s);
    job->call =
        (struct client_call){a, &CLIENT_SQS, visibility_s < 0 ? "DeleteMessage" : "ChangeMessageVisibility",
                             json_text(a, input), on_settled};
    client_start(w->cli.client, &job->call);
}

static int64_t next_beat_ms(const struct work *w) {
    return system_steady_ms() + w->visibility_s * 1000 / BEATS_PER_TIMEOUT;
}

static void start_job(struct work *w, const struct value *message) {
    struct job *job = w->jobs;
    struct error error;
    while (job->message) job++;
    arena_free(&job->memory);
    job->work = w;
    job->message = value_copy(&job->memory, message);
    job->beat_at_ms = next_beat_ms(w);
    w->active++;
    w->started++;
    job->pid = job_process_start(&job->memory, w->command, &w->queue, job->message, &error);
    if (job->pid > 0) return;
    job->pid = 0;
    settle(job, 0);
    give_up(w, &error);
}

/* After an outage or a suspension, a message whose job still runs may come back. The job takes its new
 * handle. */
static bool renew_job(struct work *w, const struct value *message) {
    EACH_JOB(job, w) {
        if (!job->pid ||
            !slice_equal(value_text(job->message, "MessageId"), value_text(message, "MessageId")))
            continue;
        job->message = value_copy(&job->memory, message);
        return true;
    }
    return false;
}

static void on_received(struct client_call *call) {
    struct work *w = CONTAINER_OF(call, struct work, receive);
    const struct value *messages = value_get(call->output, "Messages");
    if (!call->output && call->error.kind == &CLI_UNREACHABLE && !w->until_empty) {
        print_note("sluice work: %s. Still trying.", call->error.message);
        w->receive_at_ms = system_steady_ms() + OUTAGE_PAUSE_MS;
    } else if (!call->output) {
        give_up(w, &call->error);
    }
    VALUE_EACH(message, messages) {
        if (!renew_job(w, message) && w->active < w->concurrency) start_job(w, message);
    }
    /* A job that ended during the receive may have unblocked its FIFO group. */
    bool empty = !value_count(messages) && !w->active && w->settled == w->settled_before_receive;
    if (w->started >= w->max || (w->until_empty && empty)) stop(w);
}

static void start_receive(struct work *w) {
    struct arena *a = &w->receive_memory;
    /* One receive of a FIFO queue may return several of a group, which must not run side by side. */
    int64_t max = w->queue.fifo ? 1 : MIN(w->concurrency - w->active, w->max - w->started);
    arena_free(a);
    const struct value *input = remote_receive_input(
        &w->queue, a, max, w->until_empty ? LAST_WAIT_S : WAIT_S_LONGEST, w->visibility_s);
    w->receive = (struct client_call){a, &CLIENT_SQS, "ReceiveMessage", json_text(a, input), on_received};
    w->settled_before_receive = w->settled;
    client_start(w->cli.client, &w->receive);
}

static void end_job(struct job *job, int status) {
    struct work *w = job->work;
    job->pid = 0;
    if (status == 0) {
        settle(job, -1);
        return;
    }
    print_note("sluice work: Message %.*s stays in the queue: %s %s %d.",
               SLICE_ARG(value_text(job->message, "MessageId")), w->command[0],
               WIFEXITED(status) ? "exited with" : "was killed by signal",
               WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    client_cancel(w->cli.client, &job->call);
    job->message = NULL;
    w->active--;
    w->failures++;
}

static void on_signal(struct work *w, int number) {
    int status;
    if (number != SIGCHLD) stop(w);
    if (number != SIGCHLD && ++w->interrupts == 1 && w->active)
        print_note("sluice work: Finishing, then stopping.");
    EACH_JOB(job, w) {
        if (job->pid && waitpid(job->pid, &status, WNOHANG) > 0) end_job(job, status);
        if (job->pid && number != SIGCHLD && w->interrupts > 1)
            kill(-job->pid, w->interrupts > 2 ? SIGKILL : number);
    }
}

/* Returns the milliseconds until the next is due. */
static int send_beats(struct work *w) {
    int64_t now_ms = system_steady_ms(), wait_ms = IDLE_MS;
    EACH_JOB(job, w) {
        if (!job->pid) continue;
        if (job->beat_at_ms <= now_ms) {
            settle(job, w->visibility_s);
            job->beat_at_ms = next_beat_ms(w);
        }
        wait_ms = MIN(wait_ms, job->beat_at_ms - now_ms);
    }
    return (int)wait_ms;
}

static void run_jobs(struct work *w, int signals) {
    while (!w->stopping || w->active) {
        int pause_ms = (int)MAX(w->receive_at_ms - system_steady_ms(), 0), wait_ms = send_beats(w);
        if (!pause_ms && !w->stopping && !w->receive.transfer && w->active < w->concurrency) start_receive(w);
        client_wait(w->cli.client, signals, pause_ms ? MIN(pause_ms, wait_ms) : wait_ms);
        for (struct signalfd_siginfo info; read(signals, &info, sizeof info) > 0;)
            on_signal(w, (int)info.ssi_signo);
    }
    EACH_JOB(job, w) {
        arena_free(&job->memory);
        arena_free(&job->call_memory);
    }
    arena_free(&w->receive_memory);
}

static bool work(struct cli *cli) {
    struct work *w = CONTAINER_OF(cli, struct work, cli);
    signal(SIGCHLD, SIG_DFL); /* were it inherited as ignored, no exit status would be kept */
    int signals = cli_catch_signals(cli, (const int[]){SIGCHLD, SIGTERM, SIGINT, SIGHUP, 0});
    if (!remote_queue_find(cli, cli->operands.texts[0], &w->queue)) return false;
    if (!w->visibility_s) {
        const struct value *attributes = remote_attributes_if_allowed(&w->queue);
        if (!attributes) return false;
        w->visibility_s = MIN(attribute_number(attributes, "VisibilityTimeout", 0), 43000);
        if (!w->visibility_s) w->visibility_s = DEFAULT_VISIBILITY_S;
    }
    w->command = ARENA_ARRAY(cli->arena, const char *, cli->operands.count);
    for (size_t i = 1; i < cli->operands.count; i++) w->command[i - 1] = cli->operands.texts[i];
    w->jobs = ARENA_ARRAY(cli->arena, struct job, (size_t)w->concurrency);
    run_jobs(w, signals);
    /* A worker that was told to stop has not failed for the jobs that did. */
    return !w->broken && (!w->failures || w->interrupts == 1 ||
                          complain(cli->error, "%ld of %ld job(s) failed.", w->failures, w->started));
}

int work_command(int argc, char **argv) {
    struct work settings = {.concurrency = 1, .max = INT64_MAX};
    return cli_run(&usage, argc, argv, &settings.cli, work);
}
