#include "cli/bench/bench.h"

#include <stdio.h>

#include "cli/bench/chores.h"
#include "cli/bench/report.h"

/* Errors quote the server, whose words must not steer the terminal. */
static bool print_error(const struct error *error) {
    fputs("sluice bench: ", stderr);
    for (const char *c = error->message; *c; c++)
        fputc((unsigned char)*c < ' ' || *c == 0x7f ? ' ' : *c, stderr);
    fputc('\n', stderr);
    return false;
}

static void name_leftovers(const struct plan *plan, const struct bench_queue *queues) {
    for (int64_t i = 0; i < plan->queues; i++) {
        if (!queues[i].reference.ptr) continue;
        fprintf(stderr, "sluice bench: Could not remove the queue %s%s.\n", queues[i].name.ptr,
                plan->queues > 1 ? " and others like it" : "");
        return;
    }
}

static bool run(struct arena *a, const struct plan *plan) {
    struct error error;
    struct target *target = ARENA_NEW(a, struct target);
    if (!target_find(a, plan->endpoint, target, &error)) return print_error(&error);
    if (target->redis && plan->topic) {
        error_set(&error, &ERROR_INVALID_PARAMETER, "Redis has no --topic.");
        return print_error(&error);
    }
    struct protocol *protocol = (target->redis ? redis_protocol : sqs_protocol)(a, plan, target, &error);
    if (!protocol) return print_error(&error);
    struct network *network =
        network_open(a, plan, target, protocol, plan->connections + plan->consumers, &error);
    if (!network) return print_error(&error);

    struct bench_queue *queues = bench_queues_name(a, plan);
    struct tally *tally = ARENA_NEW(a, struct tally);
    bool ok = (plan->topic || bench_queues_create(network, plan, queues)) &&
              (plan->reconnect || bench_connect_all(network, plan)) &&
              load_run(a, network, plan, queues, tally);
    if (ok)
        report_print(plan, target, protocol, tally);
    else
        print_error(&error);

    if (plan->queue || bench_queues_remove(network, plan, queues)) return ok;
    if (ok) print_error(&error);
    name_leftovers(plan, queues);
    return false;
}

int bench_command(int argc, char **argv) {
    struct plan plan;
    struct arena a = {0};
    int status;
    if (plan_read(&plan, argc, argv, &status) && !run(&a, &plan)) status = EXIT_FAILURE;
    arena_free(&a);
    return status;
}
