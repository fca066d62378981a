#include "cli/bench/report.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"

static const char *const latency_names[LATENCY_COUNT] = {"send",    "receive", "delete",
                                                         "request", "cycle",   "delivery"};

static const struct percentile {
    const char *name;
    double share;
} percentiles[] = {{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p99.9", 0.999}, {"max", 1}};

/* Those that went through the mode's last step. */
static int64_t messages(const struct plan *plan, const struct tally *t) {
    return plan->mode == MODE_FILL ? t->sent : plan->mode == MODE_RECEIVE ? t->received : t->deleted;
}

static double seconds(const struct tally *t) { return (double)t->elapsed_ns / NS_PER_S; }
static double rate(const struct plan *plan, const struct tally *t) {
    return (double)messages(plan, t) / seconds(t);
}

static double milliseconds(const struct histogram *h, const struct percentile *percentile) {
    return (double)histogram_quantile(h, percentile->share) / 1e6;
}

static void print_table(const struct plan *plan, const struct target *target, const struct protocol *protocol,
                        const struct tally *t) {
    printf("%s at %s: %s, %" PRId64 " x %" PRId64 " x %" PRId64 " (connections x batch x bytes)\n\n",
           protocol->name, target->endpoint, plan->mode_name, plan->connections, plan->batch, plan->bytes);
    printf("%.0f messages a second\n", rate(plan, t));
    printf("%" PRId64 " sent, %" PRId64 " received and %" PRId64 " deleted in %.2f s; %" PRId64
           " empty receives\n",
           t->sent, t->received, t->deleted, seconds(t), t->empty_receives);
    printf("\n%-12s", "Latency, ms");
    for (size_t p = 0; p < COUNT_OF(percentiles); p++) printf(" %9s", percentiles[p].name);
    for (int i = 0; i < LATENCY_COUNT; i++) {
        if (!t->latencies[i].count) continue;
        printf("\n%-12s", latency_names[i]);
        for (size_t p = 0; p < COUNT_OF(percentiles); p++)
            printf(" %9.3f", milliseconds(&t->latencies[i], &percentiles[p]));
    }
    putchar('\n');
}

static void print_json(const struct plan *plan, const struct target *target, const struct protocol *protocol,
                       const struct tally *t) {
    struct arena a = {0};
    struct value *result = value_new(&a, VALUE_OBJECT);
    value_add_text(&a, result, "endpoint", slice_of(target->endpoint));
    value_add_text(&a, result, "protocol", slice_of(protocol->name));
    value_add_text(&a, result, "mode", slice_of(plan->mode_name));
    value_add_int(&a, result, "connections", plan->connections);
    value_add_int(&a, result, "batch", plan->batch);
    value_add_int(&a, result, "bytes", plan->bytes);
    value_add_int(&a, result, "sent", t->sent);
    value_add_int(&a, result, "received", t->received);
    value_add_int(&a, result, "deleted", t->deleted);
    value_add_int(&a, result, "empty_receives", t->empty_receives);
    value_add_int(&a, result, "messages", messages(plan, t));
    value_add(&a, result, "seconds", VALUE_REAL)->real = seconds(t);
    value_add(&a, result, "messages_per_s", VALUE_REAL)->real = rate(plan, t);
    struct value *latencies = value_add(&a, result, "latency_ms", VALUE_OBJECT);
    for (int i = 0; i < LATENCY_COUNT; i++) {
        if (!t->latencies[i].count) continue;
        struct value *row = value_add(&a, latencies, latency_names[i], VALUE_OBJECT);
        for (size_t p = 0; p < COUNT_OF(percentiles); p++)
            value_add(&a, row, percentiles[p].name, VALUE_REAL)->real =
                milliseconds(&t->latencies[i], &percentiles[p]);
    }
    puts(json_text(&a, result).ptr);
    arena_free(&a);
}

void report_print(const struct plan *plan, const struct target *target, const struct protocol *protocol,
                  const struct tally *tally) {
    (plan->json ? print_json : print_table)(plan, target, protocol, tally);
}
