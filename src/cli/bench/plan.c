#include "cli/bench/plan.h"

#include "base/crypto.h"
#include "base/encoding.h"
#include "cli/bench/payload.h"
#include "cli/files.h"
#include "cli/options.h"

#define AT(field) offsetof(struct plan, field)

enum { UNSET = -1, DEFAULT_SECONDS = 5, WAIT_S_MAX = 20 };

static const struct option options[] = {
    {"endpoint", OPTION_TEXT, AT(endpoint), "URL", "AWS_ENDPOINT_URL",
     "http://HOST:PORT, or redis://HOST:PORT for Redis streams. Default: the server that 'sluice env' finds"},
    {"workload", OPTION_TEXT, AT(workload), "NAME", NULL,
     "Sets the defaults of the next five flags; see below. Default: batch"},
    {"connections", OPTION_NUMBER, AT(connections), "COUNT", NULL, "Each has one request open at a time.",
     .min = 1, .max = 50000},
    {"batch", OPTION_NUMBER, AT(batch), "COUNT", NULL, "Messages a request.", .min = 1, .max = BATCH_MAX},
    {"bytes", OPTION_SIZE, AT(bytes), "SIZE", NULL, "Of each body.", .min = 1, .max = MIB},
    {"fifo", OPTION_SWITCH, AT(fifo), NULL, NULL, "Use a FIFO queue."},
    {"groups", OPTION_NUMBER, AT(groups), "COUNT", NULL,
     "Message groups to take turns with. Without --fifo they make a fair queue.", .min = 1},
    {"mode", OPTION_TEXT, AT(mode_name), "NAME", NULL, "What the connections do; see below. Default: cycle"},
    {"seconds", OPTION_NUMBER, AT(seconds), "COUNT", NULL,
     "Start no more work after this long. Default: 5, unless the work ends by itself", .min = 1,
     .max = 1000000},
    {"messages", OPTION_NUMBER, AT(messages), "COUNT", NULL, "Stop after this many.", .min = 1},
    {"rate", OPTION_NUMBER, AT(rate), "COUNT", NULL,
     "Send this many messages a second, and count latency from when each was due. Default: no pause",
     .min = 1, .max = 100000000},
    {"consumers", OPTION_NUMBER, AT(consumers), "COUNT", NULL,
     "Long-polling connections in split mode. Default: as many as --connections", .min = 1, .max = 50000},
    {"queue", OPTION_TEXT, AT(queue), "NAME", NULL,
     "Use this queue, creating it if need be, and keep it. Default: a new one, removed afterwards"},
    {"queues", OPTION_NUMBER, AT(queues), "COUNT", NULL, "Spread the work over this many queues.", .min = 1,
     .max = 1000000},
    {"topic", OPTION_TEXT, AT(topic), "ARN", NULL, "Publish to this topic instead. Needs --mode fill."},
    {"query", OPTION_SWITCH, AT(query), NULL, NULL, "Speak the Query protocol instead of JSON."},
    {"non-ascii", OPTION_SWITCH, AT(non_ascii), NULL, NULL, "Send accents, Japanese and emoji."},
    {"attributes", OPTION_NUMBER, AT(attributes), "COUNT", NULL, "Attributes on each message.",
     .max = ATTRIBUTES_MAX},
    {"reconnect", OPTION_SWITCH, AT(reconnect), NULL, NULL, "Open a connection for each request."},
    {"delay", OPTION_NUMBER, AT(delay_s), "SECONDS", NULL, "DelaySeconds of each message.", .max = 900},
    {"wait", OPTION_NUMBER, AT(wait_s), "SECONDS", NULL,
     "WaitTimeSeconds of each receive. Default: 20 in split mode, else 0", .max = WAIT_S_MAX},
    {"visibility", OPTION_NUMBER, AT(visibility_s), "SECONDS", NULL,
     "VisibilityTimeout of each receive. Default: the queue's", .min = 1, .max = 43200},
    {"timeout", OPTION_NUMBER, AT(timeout_s), "SECONDS", NULL,
     "Fail once a reply, a message or the schedule is this late. Default: 10", .min = 1, .max = 3600},
    {"json", OPTION_SWITCH, AT(json), NULL, NULL, "Print the result as one line of JSON."},
    {0},
};

static const struct usage usage = {
    "bench", "Loads an SQS endpoint, and prints messages a second and latency percentiles.", options,
    "Workloads, as connections x batch x bytes:\n"
    "  single   1 x 1 x 1024\n"
    "  busy     64 x 1 x 1024\n"
    "  batch    64 x 10 x 1024\n"
    "  fifo     64 x 10 x 1024, on a FIFO queue with 1000 groups\n"
    "  large    8 x 1 x 200000\n\n"
    "Modes:\n"
    "  cycle    each connection sends, receives, deletes what it got, and repeats\n"
    "  split    the connections send, while --consumers long-poll and delete\n"
    "  fill     only send\n"
    "  receive  only receive, until the queue is empty; with --wait, until the time is up\n"
    "  drain    the same, and delete\n\n"
    "Requests are signed with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a local server's root key.\n"
    "A message that this command did not send, with the same --bytes and --non-ascii, stops the run\n"
    "and is not deleted."};

static const struct workload {
    const char *name;
    int64_t connections, batch, bytes;
    bool fifo;
} workloads[] = {
    {"single", 1, 1, KIB},       {"busy", 64, 1, KIB},    {"batch", 64, 10, KIB},
    {"fifo", 64, 10, KIB, true}, {"large", 8, 1, 200000},
};

static const char *const modes[] = {[MODE_CYCLE] = "cycle",
                                    [MODE_SPLIT] = "split",
                                    [MODE_FILL] = "fill",
                                    [MODE_RECEIVE] = "receive",
                                    [MODE_DRAIN] = "drain"};

static bool apply_workload(struct plan *p, struct error *error) {
    for (const struct workload *w = workloads; w < workloads + COUNT_OF(workloads); w++) {
        if (strcmp(w->name, p->workload) != 0) continue;
        if (!p->connections) p->connections = w->connections;
        if (!p->batch) p->batch = w->batch;
        if (!p->bytes) p->bytes = w->bytes;
        p->fifo |= w->fifo || slice_ends_with(slice_of(p->queue), S(".fifo"));
        if (p->fifo && !p->groups) p->groups = 1000;
        return true;
    }
    return complain(error, "--workload must be single, busy, batch, fifo or large, not '%s'.", p->workload);
}

static bool apply_mode(struct plan *p, struct error *error) {
    while (p->mode < COUNT_OF(modes) && strcmp(modes[p->mode], p->mode_name) != 0) p->mode++;
    if (p->mode == COUNT_OF(modes))
        return complain(error, "--mode must be cycle, split, fill, receive or drain, not '%s'.",
                        p->mode_name);
    bool split = p->mode == MODE_SPLIT, sends = p->mode <= MODE_FILL;
    if (p->wait_s == UNSET) p->wait_s = split ? WAIT_S_MAX : 0;
    if (split && !p->consumers) p->consumers = p->connections;
    if (!p->seconds && (sends ? !p->messages : p->wait_s > 0)) p->seconds = DEFAULT_SECONDS;

    if (!split && p->consumers) return complain(error, "--consumers needs --mode split.");
    if (!sends && p->rate)
        return complain(error, "--rate paces sends, and --mode %s has none.", p->mode_name);
    if (!sends && !p->queue && !p->wait_s)
        return complain(error, "--mode %s needs a --queue that --mode fill has filled.", p->mode_name);
    if (split && p->consumers < p->queues)
        return complain(error, "--mode split needs at least as many --consumers as --queues.");
    if (split && p->bytes < STAMP_LEN)
        return complain(error, "--mode split needs at least %d --bytes, to hold the time of sending.",
                        STAMP_LEN);
    return true;
}

static bool check_queue(const struct plan *p, struct error *error) {
    if (p->topic && (p->mode != MODE_FILL || p->queue || p->delay_s))
        return complain(error, "--topic needs --mode fill, and takes no --queue or --delay.");
    if (!p->queue) return true;
    if (strchr(p->queue, '/')) return complain(error, "--queue takes a queue's name, not its URL.");
    return !p->fifo || slice_ends_with(slice_of(p->queue), S(".fifo")) ||
           complain(error, "The name of a FIFO --queue must end in .fifo.");
}

bool plan_read(struct plan *plan, int argc, char **argv, int *status) {
    *plan = (struct plan){
        .workload = "batch", .mode_name = "cycle", .queues = 1, .wait_s = UNSET, .timeout_s = 10};
    char random[sizeof plan->run_id / 2];
    random_bytes(random, sizeof random);
    hex_write(plan->run_id, slice_at(random, sizeof random));

    struct error error;
    if (!options_read(&usage, argc, argv, plan, status)) return false;
    if (apply_workload(plan, &error) && apply_mode(plan, &error) && check_queue(plan, &error)) return true;
    *status = usage_error(&usage, "%s", error.message);
    return false;
}
