/* GetCostEstimate, Sluice's own action: the traffic of a recent window, as a month's bill from Amazon. */
#include "api/cloudwatch/handlers.h"
#include "monitor/bill.h"
#include "monitor/series.h"

enum { MINUTE_S = 60, DEFAULT_WINDOW_S = 24 * 3600, DEFAULT_QUEUES = 1000 };

enum share { ALL, EMPTY, UNBATCHED, SAVED_BY_LONG_POLLS, SAVED_BY_BATCHES, SHARES };

/* The names of a share's requests and of their price. */
static const char *const SHARE_NAMES[SHARES][2] = {{"Requests", "Cost"},
                                                   {"EmptyReceiveRequests", "EmptyReceiveCost"},
                                                   {"UnbatchedRequests", "UnbatchedCost"},
                                                   {"LongPollingSavedRequests", "LongPollingSavings"},
                                                   {"BatchingSavedRequests", "BatchingSavings"}};

/* In requests a month. */
struct line {
    struct slice queue;
    struct usage_count shares[SHARES];
    double cost;
};

struct estimate {
    struct request *request;
    struct monitor *monitor;
    int64_t from_s, to_s;
    double window_s;
    struct buffer lines; /* an array of struct line */
    struct line total;
};

static double sum_of(const struct estimate *e, enum metric metric, struct slice queue, uint32_t with_data) {
    if (!(with_data >> (metric - METRIC_QUEUE_VISIBLE) & 1)) return 0;
    struct arena a = {0};
    double sum =
        series_read(e->monitor, &a, (struct series_key){metric, queue}, e->from_s, e->to_s - e->from_s, 1)
            .periods->sum;
    arena_free(&a);
    return sum;
}

static bool add_line(void *estimate, struct slice queue, uint32_t with_data) {
    struct estimate *e = estimate;
    double scale = MONTH_S / e->window_s, standard = sum_of(e, METRIC_BILL_STANDARD, queue, with_data),
           fifo = sum_of(e, METRIC_BILL_FIFO, queue, with_data);
    if (standard + fifo == 0) return true;
    double empty = sum_of(e, METRIC_BILL_EMPTY, queue, with_data),
           waited_s = sum_of(e, METRIC_BILL_EMPTY_WAIT, queue, with_data);
    const double parts[SHARES] = {
        [EMPTY] = empty,
        [UNBATCHED] = sum_of(e, METRIC_BILL_UNBATCHED, queue, with_data),
        [SAVED_BY_LONG_POLLS] = empty - empty_with_long_polls(empty, waited_s, e->window_s),
        [SAVED_BY_BATCHES] = sum_of(e, METRIC_BILL_BATCHABLE, queue, with_data),
    };
    struct line line = {arena_copy(e->request->arena, queue), {{standard * scale, fifo * scale}}};
    for (enum share s = ALL; s < SHARES; s++) {
        *(fifo > 0 ? &line.shares[s].fifo : &line.shares[s].standard) += parts[s] * scale;
        e->total.shares[s].standard += line.shares[s].standard;
        e->total.shares[s].fifo += line.shares[s].fifo;
    }
    buffer_add(&e->lines, slice_at(&line, sizeof line));
    return true;
}

/* At the average prices of the whole server's traffic, before the free requests. */
static double cost_of(const struct estimate *e, struct usage_count requests) {
    struct usage_count all = e->total.shares[ALL], dollars = bill_before_credit(all);
    return (all.standard > 0 ? requests.standard * dollars.standard / all.standard : 0) +
           (all.fifo > 0 ? requests.fifo * dollars.fifo / all.fifo : 0);
}

static void describe_line(const struct estimate *e, struct value *shown, const struct line *line) {
    struct arena *a = e->request->arena;
    value_add_text(a, shown, "QueueName", line->queue);
    for (enum share s = ALL; s < SHARES; s++) {
        add_real(a, shown, SHARE_NAMES[s][0], line->shares[s].standard + line->shares[s].fifo);
        add_real(a, shown, SHARE_NAMES[s][1], cost_of(e, line->shares[s]));
    }
}

static int dearest_first(const void *left, const void *right) {
    const struct line *a = left, *b = right;
    return a->cost != b->cost ? COMPARE(b->cost, a->cost) : slice_compare(a->queue, b->queue);
}

static void describe_queues(const struct estimate *e, size_t limit) {
    struct request *r = e->request;
    struct line *lines = (struct line *)e->lines.ptr;
    size_t count = e->lines.len / sizeof *lines;
    for (size_t i = 0; i < count; i++) lines[i].cost = cost_of(e, lines[i].shares[ALL]);
    if (count) qsort(lines, count, sizeof *lines, dearest_first);
    value_add_int(r->arena, r->output, "QueueCount", (int64_t)count);
    struct value *list = value_add(r->arena, r->output, "Queues", VALUE_LIST);
    for (size_t i = 0; i < count && list->count < limit; i++)
        if (slice_starts_with(lines[i].queue, value_text(r->input, "QueueNamePrefix")))
            describe_line(e, value_add(r->arena, list, NULL, VALUE_OBJECT), &lines[i]);
}

static void describe_bill(const struct estimate *e) {
    struct arena *a = e->request->arena;
    struct value *output = e->request->output;
    const struct usage_count *shares = e->total.shares;
    struct usage_count thrifty = shares[ALL];
    for (enum share s = SAVED_BY_LONG_POLLS; s < SHARES; s++) {
        thrifty.standard -= shares[s].standard;
        thrifty.fifo -= shares[s].fifo;
    }
    value_add_text(a, output, "PricesAsOf", slice_of(PRICES.as_of));
    value_add_text(a, output, "PricesRegion", slice_of(PRICES.region));
    value_add_text(a, output, "Currency", S("USD"));
    add_real(a, output, "WindowSeconds", e->window_s);
    describe_line(e, value_add(a, output, "Total", VALUE_OBJECT), &e->total);
    add_real(a, output, "MonthlyBill", bill_total(shares[ALL]));
    add_real(a, output, "MonthlyBillAfterSavings", bill_total(thrifty));
}

static bool estimate_cost(struct request *r) {
    int64_t window_s = value_int(r->input, "WindowSeconds", DEFAULT_WINDOW_S),
            limit = value_int(r->input, "MaxResults", DEFAULT_QUEUES),
            now_s = broker_wall_ms(r->broker) / 1000;
    if (window_s < MINUTE_S || window_s > HISTORY_S)
        return refuse(r->error, &CW_INVALID_VALUE, "The window must be from one minute to 15 days long.");
    if (limit < 1) return refuse(r->error, &CW_INVALID_VALUE, "MaxResults must be at least 1.");

    struct estimate e = {r, api_monitor(r->api), .to_s = round_down(now_s, SLOT_S) + SLOT_S};
    series_begin(e.monitor);
    e.from_s = MAX(round_down(now_s - window_s, SLOT_S), series_first_s(e.monitor, SUBJECT_QUEUE));
    e.from_s = MIN(e.from_s, round_down(now_s - MINUTE_S, SLOT_S));
    e.window_s = (double)(now_s - e.from_s);
    series_list(e.monitor, SUBJECT_QUEUE, NO_SLICE, e.from_s, add_line, &e);
    describe_bill(&e);
    describe_queues(&e, (size_t)limit);
    buffer_free(&e.lines);
    return series_end(e.monitor, r->error);
}

bool cloudwatch_get_cost_estimate(struct request *r) { return finish_on_monitor(r, estimate_cost); }
