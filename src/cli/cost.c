/* `sluice cost`: what the server's traffic would cost a month on Amazon. */
#include <math.h>

#include "cli/client/cli.h"
#include "cli/commands.h"

static const struct client_service CLOUDWATCH = {"monitoring", "GraniteServiceVersion20100801",
                                                 "application/x-amz-json-1.0"};

struct cost_settings {
    struct cli cli;
    const char *since;
};

static const struct option options[] = {
    {"since", OPTION_TEXT, offsetof(struct cost_settings, since), "TIME", NULL,
     "The traffic to go by, such as 10m, 2h or 7d. Default: 1d"},
    CLI_OPTIONS,
    {0},
};

static const struct usage usage = {
    "cost",  "Shows what each queue's recent traffic would cost a month on Amazon, and what could be saved.",
    options, .operands = "[PREFIX]",
    0,       1};

static const struct grid_column COLUMNS[] = {
    {"QUEUE"},           {"REQUESTS/MONTH", true},  {"COST", true},         {"EMPTY POLLS", true},
    {"UNBATCHED", true}, {"LONG POLLS SAVE", true}, {"BATCHES SAVE", true}, {0},
};

static double number_in(const struct value *object, const char *key) {
    const struct value *v = value_get(object, key);
    return v && v->type == VALUE_REAL ? v->real : (double)value_int(object, key, 0);
}

static void add_row(struct arena *a, struct grid *grid, const struct value *queue) {
    static const char *const AMOUNTS[] = {"Cost", "EmptyReceiveCost", "UnbatchedCost", "LongPollingSavings",
                                          "BatchingSavings"};
    grid_add(grid, value_text(queue, "QueueName"));
    grid_add_int(grid, llround(number_in(queue, "Requests")));
    for (size_t i = 0; i < COUNT_OF(AMOUNTS); i++)
        grid_add(grid,
                 arena_printf(a, "%s%.2f", output_is_terminal() ? "$" : "", number_in(queue, AMOUNTS[i])));
}

static void print_estimate(struct arena *a, const struct value *estimate) {
    struct slice window = duration_text(a, llround(number_in(estimate, "WindowSeconds")) * 1000);
    if (!value_int(estimate, "QueueCount", 0)) {
        print_note("No queue had a request in the last %.*s.", SLICE_ARG(window));
        return;
    }
    struct grid *grid = grid_new(a, COLUMNS);
    VALUE_EACH(queue, value_get(estimate, "Queues")) add_row(a, grid, queue);
    grid_print(grid);
    fflush(stdout);
    print_note("If the last %.*s went on for a month, Amazon would bill $%.2f for all queues, after the free "
               "million.",
               SLICE_ARG(window), number_in(estimate, "MonthlyBill"));
    print_note("With 20-second polls and full batches it would be $%.2f. Prices: %.*s, %.*s.",
               number_in(estimate, "MonthlyBillAfterSavings"),
               SLICE_ARG(value_text(estimate, "PricesRegion")),
               SLICE_ARG(value_text(estimate, "PricesAsOf")));
}

static bool run(struct cli *cli) {
    const struct cost_settings *s = CONTAINER_OF(cli, struct cost_settings, cli);
    int64_t window_ms;
    if (!cli_read_since(cli, s->since, &window_ms)) return false;
    struct value *input = value_new(cli->arena, VALUE_OBJECT);
    value_add_int(cli->arena, input, "WindowSeconds", window_ms / 1000);
    value_add_int(cli->arena, input, "MaxResults", INT32_MAX);
    if (cli->operands.count)
        value_add_text(cli->arena, input, "QueueNamePrefix", slice_of(cli->operands.texts[0]));
    const struct value *estimate =
        client_call(cli->client, cli->arena, &CLOUDWATCH, "GetCostEstimate", input, cli->error);
    if (!estimate) return false;
    if (cli->json)
        print_json(estimate);
    else
        print_estimate(cli->arena, estimate);
    return true;
}

int cost_command(int argc, char **argv) {
    struct cost_settings s = {.since = "1d"};
    return cli_run(&usage, argc, argv, &s.cli, run);
}
