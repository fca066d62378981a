/* Metrics, alarms and logs through the real API and the monitor's own thread (pthread), on a clock of ours.
 */

#include "api/cloudwatch/alarm.h"
#include "api/cloudwatch/cloudwatch.h"
#include "base/json.h"
#include "monitor/internal.h"
#include "monitor/log_writer.h"
#include "support/test.h"

enum { MINUTE = 60, HOUR = 3600, DAY = 24 * HOUR, START_S = 20833 * DAY };

struct rig {
    struct clock clock;
    _Atomic int64_t now_s;
    struct broker *broker;
    struct api *api;
    struct monitor *monitor;
    struct surroundings surroundings;
    struct arena arena;
    struct call call;
    uv_sem_t answered;
};

static int64_t read_clock(const struct clock *clock) {
    return CONTAINER_OF(clock, struct rig, clock)->now_s * 1000;
}

static int set_up(void **state) {
    struct rig *r = *state = NEW(struct rig);
    struct error error;
    *r = (struct rig){{read_clock, read_clock}, START_S};
    uv_sem_init(&r->answered, 0);
    r->broker = broker_open(&(struct broker_options){.clock = &r->clock}, &error);
    r->api = api_new(&(struct api_options){r->broker, "000000000000", "us-east-1", .no_auth = true,
                                           .root_key_id = "key", .root_secret = "secret"});
    r->monitor = api_monitor(r->api);
    r->surroundings =
        (struct surroundings){loop_start(NULL, NULL), api_dispatcher(r->api), .endpoint = "http://127.0.0.1",
                              .public_endpoint = "http://127.0.0.1"};
    return api_start(r->api, &r->surroundings, &error) ? 0 : -1;
}

static int tear_down(void **state) {
    struct rig *r = *state;
    api_stop(r->api);
    loop_stop(r->surroundings.loop);
    arena_free(&r->arena);
    api_free(r->api);
    broker_close(r->broker);
    uv_sem_destroy(&r->answered);
    free(r);
    return 0;
}

static void on_answer(struct call *call) { uv_sem_post(&CONTAINER_OF(call, struct rig, call)->answered); }

static void dispatch(void *rig) {
    struct rig *r = rig;
    r->surroundings.dispatcher->call(r->surroundings.dispatcher, &r->call);
}

/* The JSON has ' for ". */
PRINTF_LIKE(4)
static const struct value *call(struct rig *r, const char *service, const char *action, const char *format,
                                ...) {
    struct buffer json = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&json, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < json.len; i++)
        if (json.ptr[i] == '\'') json.ptr[i] = '"';
    r->call = (struct call){.arena = &r->arena,
                            .executor = loop_executor(monitor_loop(r->monitor)),
                            .caller = api_root(r->api),
                            .service = slice_of(service),
                            .action = slice_of(action),
                            .done = on_answer};
    r->call.input = json_parse(&r->arena, buffer_slice(&json), &r->call.error);
    buffer_free(&json);
    assert_non_null(r->call.input);
    loop_run_and_wait(monitor_loop(r->monitor), dispatch, r);
    uv_sem_wait(&r->answered);
    if (r->call.error.kind) fail_msg("%s: %s", action, r->call.error.message);
    return r->call.output;
}

/* Does what the timers would, at the end of each stretch. */
static void end_slot(void *rig) {
    struct rig *r = rig;
    plan_metrics(r->monitor);
    r->now_s += SLOT_S;
    store_metrics(r->monitor);
    evaluator_run(service_state(r->api, &CLOUDWATCH_SERVICE));
}

static void pass(struct rig *r, int64_t seconds) {
    for (; seconds > 0; seconds -= SLOT_S) loop_run_and_wait(monitor_loop(r->monitor), end_slot, r);
}

static void leap(struct rig *r, int64_t seconds) {
    pass(r, SLOT_S);
    r->now_s += seconds - 2L * SLOT_S;
    pass(r, SLOT_S);
}

#define QUEUE "'QueueUrl':'/000000000000/q'"
#define OF_QUEUE(name) \
    "'Namespace':'AWS/SQS','MetricName':'" name "','Dimensions':[{'Name':'QueueName','Value':'q'}]"
#define DEPTH OF_QUEUE("ApproximateNumberOfMessagesVisible")
#define AGE OF_QUEUE("ApproximateAgeOfOldestMessage")
#define SENT OF_QUEUE("NumberOfMessagesSent")

static void create_queue(struct rig *r) {
    call(r, "sqs", "CreateQueue", "{'QueueName':'q','Attributes':{'MessageRetentionPeriod':'1209600'}}");
}

static void send_some(struct rig *r, uint64_t count) {
    while (count--) call(r, "sqs", "SendMessage", "{" QUEUE ",'MessageBody':'x'}");
}

/* The values as JSON, oldest first. Times count from the start. */
static struct slice series(struct rig *r, const char *metric, const char *stat, int64_t from_s,
                           int64_t period_s, int64_t count) {
    const struct value *output =
        call(r, "monitoring", "GetMetricData",
             "{'MetricDataQueries':[{'Id':'m','MetricStat':{'Metric':{%s},'Period':%ld,'Stat':'%s'}}],"
             "'StartTime':%ld,'EndTime':%ld,'ScanBy':'TimestampAscending'}",
             metric, period_s, stat, START_S + from_s, START_S + from_s + count * period_s);
    return json_text(&r->arena, value_get(value_first(value_get(output, "MetricDataResults")), "Values"));
}

struct inquiry {
    struct database *database;
    const char *sql;
    int64_t answer;
};

static void inquire(void *inquiry) {
    struct inquiry *i = inquiry;
    database_begin(i->database);
    i->answer = database_run(i->database, i->sql, NULL);
    ASSERT(database_end(i->database, NULL));
}

static int64_t stored_rows(struct rig *r) {
    struct inquiry i = {&r->monitor->metrics, "SELECT count(*) FROM rows"};
    loop_run_and_wait(monitor_loop(r->monitor), inquire, &i);
    return i.answer;
}

TEST(a_quiet_queue_stores_nothing_yet_has_a_value_at_every_moment_of_its_life) {
    struct rig *r = *state;
    pass(r, MINUTE);
    create_queue(r);
    pass(r, 30);
    send_some(r, 4);
    pass(r, 150);
    assert_int_equal(stored_rows(r), 2);
    call(r, "sqs", "DeleteQueue", "{" QUEUE "}");
    pass(r, 2L * MINUTE);
    assert_slice_equal(series(r, DEPTH, "Average", 0, MINUTE, 4), "[2,4,4]");
    assert_slice_equal(series(r, DEPTH, "Sum", 2L * MINUTE, MINUTE, 10), "[4,4]");
    assert_slice_equal(series(r, SENT, "Sum", 0, MINUTE, 4), "[4,0,0]");
    assert_slice_equal(series(r, AGE, "Maximum", 0, MINUTE, 10), "[30,90,150]");
    assert_slice_equal(series(r, AGE, "Maximum", 80, SLOT_S, 3), "[0,10,20]");
}

TEST(rolling_up_changes_no_statistic) {
    static const char *const METRICS[] = {DEPTH, AGE, SENT}, *const STATS[] = {"Minimum", "Maximum", "Sum"};
    struct rig *r = *state;
    struct rng rng = {8};
    create_queue(r);
    for (int slot = 0; slot < 240; slot++) {
        if (rng_one_in(&rng, 9)) call(r, "sqs", "PurgeQueue", "{" QUEUE "}");
        if (slot / 30 % 2 == 0) send_some(r, rng_below(&rng, 3));
        pass(r, SLOT_S);
    }
    struct slice before[9];
    int64_t rows = stored_rows(r);
    for (size_t i = 0; i < COUNT_OF(before); i++)
        before[i] = series(r, METRICS[i / 3], STATS[i % 3], 0, MINUTE, 40);
    leap(r, 4L * HOUR);
    send_some(r, 1);
    pass(r, SLOT_S);
    assert_in_range(stored_rows(r), 20, rows / 2);
    for (size_t i = 0; i < COUNT_OF(before); i++)
        assert_slice_equal(series(r, METRICS[i / 3], STATS[i % 3], 0, MINUTE, 40), before[i].ptr);
}

TEST(history_lasts_fifteen_days_and_a_level_set_before_that_still_holds) {
    struct rig *r = *state;
    const char *custom = "'Namespace':'N','MetricName':'M'",
               *size =
                   "'Namespace':'AWS/AutoScaling',"
                   "'MetricName':'GroupMinSize','Dimensions':[{'Name':'AutoScalingGroupName','Value':'g'}]";
    metric_record(r->monitor, METRIC_GROUP_MIN_SIZE, S("g"), 2);
    call(r, "monitoring", "PutMetricData", "{'Namespace':'N','MetricData':[{'MetricName':'M','Value':7}]}");
    leap(r, 15L * DAY - HOUR);
    metric_record(r->monitor, METRIC_GROUP_MIN_SIZE, S("g"), 3);
    pass(r, SLOT_S);
    assert_slice_equal(series(r, custom, "Sum", 0, MINUTE, 1), "[7]");
    leap(r, 2L * DAY);
    metric_record(r->monitor, METRIC_GROUP_MIN_SIZE, S("g"), 4);
    pass(r, SLOT_S);
    assert_int_equal(stored_rows(r), 3);
    assert_slice_equal(series(r, size, "Maximum", 13L * DAY, DAY, 4), "[2,3,3,4]");
}

TEST(a_full_history_grows_coarser_and_keeps_its_totals) {
    struct rig *r = *state;
    r->monitor->metrics.max_bytes = 256L * KIB;
    for (int slot = 0; slot < 4 * HOUR / SLOT_S; slot++) {
        for (const char *name = "abcdefghijklmnopqrst"; *name; name++)
            metric_record(r->monitor, METRIC_TOPIC_PUBLISHED, slice_at(name, 1), 1);
        pass(r, SLOT_S);
    }
    assert_true(r->monitor->sweep.pressure > 0);
    assert_slice_equal(series(r,
                              "'Namespace':'AWS/SNS','MetricName':'NumberOfMessagesPublished',"
                              "'Dimensions':[{'Name':'TopicName','Value':'k'}]",
                              "Sum", 0, HOUR, 4),
                       "[360,360,360,360]");
}

static struct slice state_of_alarm(struct rig *r) {
    return value_text(value_first(value_get(call(r, "monitoring", "DescribeAlarms", "{}"), "MetricAlarms")),
                      "StateValue");
}

/* Calls that were refused count too. */
static uint64_t calls_of(struct rig *r, const char *service_name, const char *name) {
    uint64_t count = 0;
    const struct service *service;
    for (size_t i = 0; (service = api_service(i)); i++) {
        for (const struct action *action = service->actions; action->name; action++) {
            if (strcmp(service->wire.name, service_name) != 0 || strcmp(action->name, name) != 0) continue;
            for (size_t b = 0; b <= LATENCY_BOUNDS; b++)
                count += api_action_record(r->api, service, action)->latency.buckets[b];
        }
    }
    return count;
}

TEST(two_of_three_periods_raise_the_alarm_and_a_topic_hears_of_it_once) {
    struct rig *r = *state;
    create_queue(r);
    call(r, "monitoring", "PutMetricAlarm",
         "{'AlarmName':'a'," DEPTH
         ",'Statistic':'Maximum','Period':10,'EvaluationPeriods':3,'DatapointsToAlarm':2,"
         "'Threshold':1,'ComparisonOperator':'GreaterThanThreshold','AlarmActions':['arn:aws:sns:r:1:t']}");
    assert_slice_equal(state_of_alarm(r), "INSUFFICIENT_DATA");
    pass(r, 30);
    send_some(r, 2);
    pass(r, 10);
    assert_slice_equal(state_of_alarm(r), "OK");
    pass(r, 10);
    assert_slice_equal(state_of_alarm(r), "ALARM");
    pass(r, 5L * MINUTE);
    call(r, "sqs", "PurgeQueue", "{" QUEUE "}");
    pass(r, 10);
    assert_slice_equal(state_of_alarm(r), "ALARM");
    pass(r, 10);
    assert_slice_equal(state_of_alarm(r), "OK");
    assert_int_equal(calls_of(r, "sns", "Publish"), 1);
    call(r, "sqs", "DeleteQueue", "{" QUEUE "}");
    pass(r, MINUTE);
    assert_slice_equal(state_of_alarm(r), "INSUFFICIENT_DATA");
}

static bool refuse_beginning(UNUSED struct database_observer *observer) { return false; }
static void ignore_ending(UNUSED struct database_observer *observer, UNUSED bool committed) {}

/* As for an owner that has yet to rebuild it from a cluster's streams. */
static void put_history_out_of_reach(void *monitor) {
    static struct database_observer refusing = {refuse_beginning, NULL, ignore_ending};
    ((struct monitor *)monitor)->metrics.observer = &refusing;
}

static struct slice alarms_in(struct rig *r, const char *state) {
    const struct value *found = call(r, "monitoring", "DescribeAlarms", "{'StateValue':'%s'}", state);
    struct value *names = value_new(&r->arena, VALUE_LIST);
    VALUE_EACH(alarm, value_get(found, "MetricAlarms"))
        value_add_text(&r->arena, names, NULL, value_text(alarm, "AlarmName"));
    return json_text(&r->arena, names);
}

TEST(history_that_is_out_of_reach_is_not_taken_for_missing_data_or_for_zeroes) {
    static const char *const ALARMS[] = {
        "'AlarmName':'custom','Namespace':'N','MetricName':'M','Period':60,'EvaluationPeriods':1",
        "'AlarmName':'count'," SENT ",'Period':60,'EvaluationPeriods':1",
        "'AlarmName':'long level'," DEPTH ",'Period':10,'EvaluationPeriods':30",
        "'AlarmName':'level'," DEPTH ",'Period':10,'EvaluationPeriods':1"};
    struct rig *r = *state;
    create_queue(r);
    for (size_t i = 0; i < COUNT_OF(ALARMS); i++)
        call(r, "monitoring", "PutMetricAlarm",
             "{%s,'Statistic':'Maximum','Threshold':1,'ComparisonOperator':'LessThanThreshold',"
             "'TreatMissingData':'breaching'}",
             ALARMS[i]);
    send_some(r, 1);
    call(r, "monitoring", "PutMetricData", "{'Namespace':'N','MetricData':[{'MetricName':'M','Value':7}]}");
    pass(r, MINUTE);
    assert_slice_equal(alarms_in(r, "ALARM"), "[]");

    loop_run_and_wait(monitor_loop(r->monitor), put_history_out_of_reach, r->monitor);
    send_some(r, 1);
    pass(r, 30);
    call(r, "sqs", "PurgeQueue", "{" QUEUE "}");
    pass(r, 30);
    assert_slice_equal(alarms_in(r, "ALARM"), "[\"level\"]");
}

struct spy {
    struct dispatcher dispatcher, *real;
    struct buffer inputs;
};

static void note_scaling(struct dispatcher *dispatcher, struct call *c) {
    struct spy *spy = CONTAINER_OF(dispatcher, struct spy, dispatcher);
    if (slice_is(c->action, "ExecutePolicy"))
        buffer_printf(&spy->inputs, "%.*s:%g ", SLICE_ARG(value_text(c->input, "PolicyName")),
                      value_get(c->input, "MetricValue")->real);
    spy->real->call(spy->real, c);
}

TEST(a_scaling_policy_runs_every_minute_and_a_state_set_by_hand_lasts_one_period) {
    struct rig *r = *state;
    struct spy spy = {{note_scaling}, r->surroundings.dispatcher};
    struct error error;
    api_stop(r->api);
    r->surroundings.dispatcher = &spy.dispatcher;
    assert_true(api_start(r->api, &r->surroundings, &error));
    create_queue(r);
    send_some(r, 3);
    call(r, "monitoring", "PutMetricAlarm",
         "{'AlarmName':'a','Metrics':[{'Id':'e','Expression':'m*10'},{'Id':'m','ReturnData':false,'"
         "MetricStat':"
         "{'Metric':{" DEPTH "},'Period':60,'Stat':'Sum'}}],'EvaluationPeriods':1,'Threshold':30,"
         "'ComparisonOperator':'GreaterThanOrEqualToThreshold','AlarmActions':"
         "['arn:aws:autoscaling:r:1:scalingPolicy:1:autoScalingGroupName/g:policyName/grow']}");
    pass(r, 2L * MINUTE);
    send_some(r, 1);
    call(r, "monitoring", "SetAlarmState", "{'AlarmName':'a','StateValue':'OK','StateReason':'test'}");
    pass(r, 50);
    assert_slice_equal(state_of_alarm(r), "OK");
    pass(r, 10);
    assert_slice_equal(state_of_alarm(r), "ALARM");
    api_stop(r->api);
    assert_slice_equal(buffer_slice(&spy.inputs), "grow:30 grow:30 grow:40 ");
    buffer_free(&spy.inputs);
}

static const struct value *log_events(struct rig *r, const char *group, const char *pattern) {
    return value_get(
        call(r, "logs", "FilterLogEvents", "{'logGroupName':'%s','filterPattern':'%s'}", group, pattern),
        "events");
}

static void flood(void *monitor) {
    static const char LINE[1000] = "noise";
    for (int i = 0; i < 10000; i++) log_write(monitor, S("loud"), S("s"), slice_at(LINE, sizeof LINE));
    store_logs(monitor);
}

TEST(a_flood_of_lines_costs_only_its_own_group) {
    struct rig *r = *state;
    r->monitor->logs.max_bytes = 8L * MIB;
    log_write(r->monitor, S("quiet"), S("s"), S("caf\xe9"));
    for (int i = 0; i < 6; i++) loop_run_and_wait(monitor_loop(r->monitor), flood, r->monitor);
    assert_in_range(value_count(log_events(r, "loud", "dropped")), 1, 2);
    assert_slice_equal(value_text(value_first(log_events(r, "quiet", "")), "message"), "caf\xef\xbf\xbd");
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        RIGGED(a_quiet_queue_stores_nothing_yet_has_a_value_at_every_moment_of_its_life),
        RIGGED(rolling_up_changes_no_statistic),
        RIGGED(history_lasts_fifteen_days_and_a_level_set_before_that_still_holds),
        RIGGED(a_full_history_grows_coarser_and_keeps_its_totals),
        RIGGED(two_of_three_periods_raise_the_alarm_and_a_topic_hears_of_it_once),
        RIGGED(history_that_is_out_of_reach_is_not_taken_for_missing_data_or_for_zeroes),
        RIGGED(a_scaling_policy_runs_every_minute_and_a_state_set_by_hand_lasts_one_period),
        RIGGED(a_flood_of_lines_costs_only_its_own_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
