/* The commit rule at the call interface: `done` never runs before what the result reflects is on disk. */
#include "api/api.h"
#include "base/json.h"
#include "support/scenario.h"

struct test_call {
    struct call call;
    struct world *w;
    struct dispatcher *dispatcher;
    bool done;
    uint64_t syncs_when_done;
};

static void note_done(struct call *call) {
    struct test_call *c = CONTAINER_OF(call, struct test_call, call);
    assert_false(c->done);
    c->done = true;
    c->syncs_when_done = c->w->disk->syncs;
}

static void free_api(void *api) { api_free(api); }

/* `members` is JSON with single quotes. The queue is q.fifo. Nothing is synced. */
static struct test_call *start(struct world *w, const char *action, const char *members) {
    struct api *api = api_new(&(struct api_options){w->broker, "000000000000", "us-east-1"});
    arena_defer(&w->arena, free_api, api);
    struct slice text = arena_printf(&w->arena, "{'QueueUrl':'http://localhost/000000000000/q.fifo'%s%s}",
                                     *members ? "," : "", members);
    for (char *c = (char *)text.ptr; (c = strchr(c, '\''));) *c = '"';

    struct test_call *c = ARENA_NEW(&w->arena, struct test_call);
    c->w = w;
    c->call = (struct call){.arena = &w->arena,
                            .executor = &w->executor,
                            .caller = api_root(api),
                            .service = S("sqs"),
                            .action = slice_of(action),
                            .input = json_parse(&w->arena, text, &c->call.error),
                            .endpoint = S("http://localhost"),
                            .done = note_done};
    assert_non_null(c->call.input);
    c->dispatcher = api_dispatcher(api);
    c->dispatcher->call(c->dispatcher, &c->call);
    assert_false(c->done);
    world_run_tasks(w);
    return c;
}

static const struct call *finish(struct world *w, const char *action, const char *members) {
    struct test_call *c = start(w, action, members);
    world_settle(w);
    assert_true(c->done);
    return &c->call;
}

#define CREATE "'QueueName':'q.fifo','Attributes':{'FifoQueue':'true'}"
#define SEND(id) "'MessageBody':'b','MessageGroupId':'" id "','MessageDeduplicationId':'" id "'"
#define HANDLE "'ReceiptHandle':'%s'"

static const char *handle_from(struct world *w, const struct call *receive) {
    if (receive->error.kind) fail_msg("%s", receive->error.message);
    VALUE_EACH(message, value_get(receive->output, "Messages")) {
        return arena_copy(&w->arena, value_text(message, "ReceiptHandle")).ptr;
    }
    return NULL;
}

static struct test_call *start_with(struct world *w, const char *action, const char *members,
                                    const char *handle) {
    const char *gap = strstr(members, "%s");
    if (gap)
        members = arena_printf(&w->arena, "%.*s%s%s", (int)(gap - members), members, handle, gap + 2).ptr;
    return start(w, action, members);
}

/* A change, and a call whose result reflects it. The queue holds one message in flight and one available. */
static const struct pair {
    const char *change, *change_members, *witness, *witness_members;
    bool witness_fails;
} PAIRS[] = {
    {"SendMessage", SEND("new"), "SendMessage", SEND("new")},
    {"SendMessage", SEND("new"), "ReceiveMessage", "'MaxNumberOfMessages':10"},
    {"SendMessage", SEND("new"), "GetQueueAttributes", "'AttributeNames':['All']"},
    {"SendMessageBatch", "'Entries':[{'Id':'a'," SEND("new") "}]", "SendMessage", SEND("new")},
    {"ReceiveMessage", "", "ReceiveMessage", ""},
    {"ReceiveMessage", "'ReceiveRequestAttemptId':'a'", "ReceiveMessage", "'ReceiveRequestAttemptId':'a'"},
    {"DeleteMessage", HANDLE, "DeleteMessage", HANDLE},
    {"DeleteMessageBatch", "'Entries':[{'Id':'a'," HANDLE "}]", "DeleteMessage", HANDLE},
    {"DeleteMessage", HANDLE, "ChangeMessageVisibility", HANDLE ",'VisibilityTimeout':5", true},
    {"ChangeMessageVisibility", HANDLE ",'VisibilityTimeout':0", "DeleteMessage", HANDLE, true},
    {"PurgeQueue", "", "ReceiveMessage", ""},
    {"DeleteQueue", "", "SendMessage", SEND("new"), true},
    {"DeleteQueue", "", "ListQueues", ""},
    {"CreateQueue", "'QueueName':'new'", "CreateQueue", "'QueueName':'new'"},
    {"CreateQueue", "'QueueName':'new'", "GetQueueUrl", "'QueueName':'new'"},
    {"CreateQueue", "'QueueName':'new'", "CreateQueue", "'QueueName':'new','Attributes':{'DelaySeconds':'1'}",
     true},
    {"SetQueueAttributes", "'Attributes':{'DelaySeconds':'1'}", "GetQueueAttributes", ""},
    {"TagQueue", "'Tags':{'a':'b'}", "ListQueueTags", ""},
};

static void try_pair(const struct pair *pair, bool sync_fails) {
    struct world *w = world_new(1);
    restart(w);
    assert_null(finish(w, "CreateQueue", CREATE)->error.kind);
    finish(w, "SendMessage", SEND("1"));
    finish(w, "SendMessage", SEND("2"));
    const char *handle = handle_from(w, finish(w, "ReceiveMessage", ""));

    uint64_t syncs = w->disk->syncs;
    struct test_call *change = start_with(w, pair->change, pair->change_members, handle);
    struct test_call *witness = start_with(w, pair->witness, pair->witness_members, handle);
    if (change->done || witness->done) fail_msg("%s, then %s: done too early", pair->change, pair->witness);
    if (sync_fails) w->disk->die_in = 2; /* the write goes through */
    broker_step(w->broker, BROKER_SYNC);
    world_settle(w);

    assert_int_equal(w->journal_failed, sync_fails);
    assert_int_equal(change->done + witness->done, sync_fails ? 0 : 2);
    if (!sync_fails) {
        assert_true(change->syncs_when_done > syncs && witness->syncs_when_done > syncs);
        assert_null(change->call.error.kind);
        assert_int_equal(witness->call.error.kind != NULL, pair->witness_fails);
    }
    world_free(w);
}

TEST(no_result_comes_before_the_sync) {
    for (size_t i = 0; i < COUNT_OF(PAIRS); i++) try_pair(&PAIRS[i], false);
}

TEST(no_result_comes_at_all_if_the_sync_fails) {
    for (size_t i = 0; i < COUNT_OF(PAIRS); i++) try_pair(&PAIRS[i], true);
}

SCENARIO(a_long_poll_that_a_send_wakes_waits_for_the_sync) {
    finish(w, "CreateQueue", CREATE);
    struct test_call *poll = start(w, "ReceiveMessage", "'WaitTimeSeconds':20");
    world_settle(w);
    start(w, "SendMessage", SEND("1"));
    assert_false(poll->done);
    world_settle(w);
    assert_non_null(handle_from(w, &poll->call));
}

/* Leaves one message in flight, and a receive that is waiting for room. */
static struct test_call *outrun_the_reclaimer(struct world *w, const char **in_flight) {
    world_kill(w);
    w->max_disk_bytes = 8UL * WORLD_SEGMENT_BYTES;
    restart(w);
    finish(w, "CreateQueue", CREATE);
    finish(w, "SendMessage", SEND("held"));
    *in_flight = handle_from(w, finish(w, "ReceiveMessage", ""));
    finish(w, "SendMessage", SEND("1"));
    for (int count = 0;; count++) {
        assert_true(count < 1000);
        struct test_call *receive = start(w, "ReceiveMessage", "'VisibilityTimeout':0");
        broker_step(w->broker, BROKER_SYNC);
        world_run_tasks(w);
        if (!receive->done) return receive;
        assert_non_null(handle_from(w, &receive->call));
    }
}

static void make_room(struct world *w) {
    world_settle(w);
    broker_flush(w->broker);
    world_run_tasks(w);
}

SCENARIO(on_a_full_disk_a_call_that_outruns_the_reclaimer_waits_for_it) {
    const char *in_flight;
    struct test_call *receive = outrun_the_reclaimer(w, &in_flight),
                     *send = start(w, "SendMessage", SEND("2"));
    assert_ptr_equal(send->call.error.kind, &ERROR_UNAVAILABLE);
    make_room(w);
    assert_true(receive->done);
    assert_non_null(handle_from(w, &receive->call));
}

/* A client that has ended its side of the connection may still read the reply. */
SCENARIO(a_waiting_delete_whose_client_left_is_done_as_it_says_and_a_receive_takes_nothing) {
    const char *in_flight;
    struct test_call *receive = outrun_the_reclaimer(w, &in_flight), *deletion;
    /* A delete needs less room than a receive, so what is left is used up first. */
    for (bool had_room = true; had_room; w->now_ms++) {
        struct test_call *other = start(w, "DeleteMessage", "'ReceiptHandle':'none'");
        broker_step(w->broker, BROKER_SYNC);
        world_run_tasks(w);
        had_room = other->done;
    }
    deletion = start_with(w, "DeleteMessage", HANDLE, in_flight);
    receive->dispatcher->abandon(receive->dispatcher, &receive->call);
    deletion->dispatcher->abandon(deletion->dispatcher, &deletion->call);
    make_room(w);
    assert_true(receive->done && deletion->done);
    assert_null(handle_from(w, &receive->call));
    assert_null(deletion->call.error.kind);
    assert_int_equal(stats_of(w, "q.fifo").traffic.deleted, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_result_comes_before_the_sync),
        cmocka_unit_test(no_result_comes_at_all_if_the_sync_fails),
        scenario(a_long_poll_that_a_send_wakes_waits_for_the_sync),
        scenario(on_a_full_disk_a_call_that_outruns_the_reclaimer_waits_for_it),
        scenario(a_waiting_delete_whose_client_left_is_done_as_it_says_and_a_receive_takes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
