/* Access control through the dispatcher, on a simulated clock. */
#include "support/world.h"

#include "api/access.h"
#include "api/iam/entities.h"
#include "auth/policy.h"
#include "base/json.h"

#define TRUSTING(principal) \
    ("{\"Statement\":{\"Effect\":\"Allow\",\"Action\":\"sts:AssumeRole\",\"Principal\":" principal "}}")

struct fixture {
    struct world *world;
    struct api *api;
    struct arena arena;
};

static int set_up(void **state) {
    struct fixture *f = *state = NEW(struct fixture);
    struct error error;
    f->world = world_new(1);
    assert_true(world_start(f->world, &error));
    f->api = api_new(
        &(struct api_options){.broker = f->world->broker, .account = "000000000000", .region = "us-east-1"});
    return 0;
}

static int tear_down(void **state) {
    struct fixture *f = *state;
    arena_free(&f->arena);
    api_free(f->api);
    world_free(f->world);
    free(f);
    return 0;
}

static void on_done(struct call *call) { call->done = NULL; }

static const struct call *call_with(struct fixture *f, struct identity who, const char *service,
                                    const char *action, struct value *input) {
    struct call *call = ARENA_NEW(&f->arena, struct call);
    *call = (struct call){.arena = &f->arena,
                          .executor = &f->world->executor,
                          .caller = who,
                          .service = slice_of(service),
                          .action = slice_of(action),
                          .input = input,
                          .done = on_done};
    api_dispatcher(f->api)->call(api_dispatcher(f->api), call);
    world_settle(f->world);
    assert_null(call->done);
    return call;
}

#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* `members` alternates names and texts. */
static const struct value *as_root(struct fixture *f, const char *service, const char *action,
                                   const char *const *members) {
    struct value *input = value_new(&f->arena, VALUE_OBJECT);
    for (; *members; members += 2) value_add_text(&f->arena, input, members[0], slice_of(members[1]));
    const struct call *call = call_with(f, api_root(f->api), service, action, input);
    if (call->error.kind) fail_msg("%s: %s", action, call->error.message);
    return call->output;
}

static const char *outcome_of(const struct error *error) { return error->kind ? error->kind->code : "OK"; }

static const char *listing_queues(struct fixture *f, struct identity who) {
    return outcome_of(&call_with(f, who, "sqs", "ListQueues", value_new(&f->arena, VALUE_OBJECT))->error);
}

static const char *signing_in(struct fixture *f, struct slice key_id, struct slice token) {
    struct error error = {0};
    struct identity identity;
    struct slice secret;
    bool found =
        access_find_key(f->api, &f->world->executor, &f->arena, key_id, token, &identity, &secret, &error);
    return found ? "OK" : outcome_of(&error);
}

/* Absent for a member that is best left out. */
static struct slice plausible_text(struct arena *a, const struct service *service, struct slice member) {
    static const struct {
        const char *service, *member, *text;
    } SPECIAL[] = {
        {"iam", "PolicyArn", "arn:aws:iam::aws:policy/AWSDenyAll"},
        {"iam", "PolicySourceArn", "arn:aws:iam::1:role/thing"},
        {"iam", "Path", "/"},
        {"sts", "RoleArn", "arn:aws:iam::1:role/thing"},
        {"sqs", "TaskHandle", "eyJ0YXNrSWQiOiJ0Iiwic291cmNlQXJuIjoiYXJuOmF3czpzcXM6cjoxOnRoaW5nIn0="},
        {"sns", "PhoneNumber", NULL},
        {"sns", "TargetArn", NULL},
        {"sns", "SubscriptionArn", "arn:aws:sns:r:000000000000:thing:00000000-0000-4000-8000-000000000000"},
        {"logs", "logGroupIdentifier", NULL},
        {"logs", "resourceArn", "arn:aws:logs:r:1:log-group:thing"},
        {"monitoring", "ResourceARN", "arn:aws:cloudwatch:r:1:alarm:thing"},
        {"lambda", "Qualifier", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(SPECIAL); i++)
        if (strcmp(service->wire.name, SPECIAL[i].service) == 0 && slice_is(member, SPECIAL[i].member))
            return slice_of(SPECIAL[i].text);
    if (!slice_ends_with(lower_case(a, member), S("arn"))) return S("thing");
    return arena_printf(a, "arn:aws:%s:us-east-1:000000000000:thing", service->wire.name);
}

/* Every text and list of texts, and every other that is required. */
static struct value *plausible_input(struct arena *a, const struct service *service,
                                     const struct field *shape) {
    struct value *input = value_new(a, VALUE_OBJECT);
    for (const struct field *field = shape; field && field->name; field++) {
        struct slice name = slice_of(field->name);
        if (field->type == VALUE_TEXT)
            value_add_text(a, input, field->name, plausible_text(a, service, name));
        else if (field->type == VALUE_LIST && field->item_type == VALUE_TEXT)
            value_add_text(a, value_add(a, input, field->name, VALUE_LIST), NULL, S("thing"));
        else if (field->required && field->type == VALUE_OBJECT)
            value_append(input, name, plausible_input(a, service, field->members));
        else if (field->required)
            value_add(a, input, field->name, field->type == VALUE_TIME ? VALUE_INT : field->type);
    }
    return input;
}

/* Whether the input is refused before the question of access comes up. */
static bool fails_to_locate(struct fixture *f, const struct service *service, const struct action *action,
                            const struct call *call) {
    struct error error = {0};
    struct request r = {.api = f->api,
                        .server = api_options(f->api),
                        .broker = f->world->broker,
                        .action = action,
                        .call = call,
                        .arena = &f->arena,
                        .error = &error,
                        .service = service};
    r.input = shape_fit(r.arena, action->input, plausible_input(r.arena, service, action->input),
                        DIALECT_TYPED, &error);
    return !r.input || (action->resource && action->resource->locate && !action->resource->locate(&r));
}

/* Those that need no permission. They tell callers who they are, sign them in as themselves, or list what
 * they may read. */
static void expect_harmless(struct fixture *f, struct identity who, const struct service *service,
                            const struct action *action) {
    if (strcmp(action->name, "GetCallerIdentity") == 0 || strcmp(action->name, "CreateSignInLink") == 0)
        return;
    assert_string_equal(action->name, "ListQueueSummaries");
    const struct call *call =
        call_with(f, who, service->wire.name, action->name, value_new(&f->arena, VALUE_OBJECT));
    assert_non_null(call->output);
    assert_false(slice_contains(json_text(&f->arena, call->output), S("thing")));
}

static void every_row_of_every_service_is_guarded(void **state) {
    struct fixture *f = *state;
    const struct value *user =
        value_get(as_root(f, "iam", "CreateUser", TEXTS("UserName", "powerless")), "User");
    struct identity powerless = {IDENTITY_USER, value_text(user, "UserId"), S("powerless")};
    as_root(f, "sqs", "CreateQueue", TEXTS("QueueName", "thing"));
    size_t rows = 0, denied = 0;
    const struct service *service;
    for (size_t i = 0; (service = api_service(i)); i++) {
        for (const struct action *action = service->actions; action->name; action++, rows++) {
            if (action->flags & ACTION_ANY_CALLER) {
                expect_harmless(f, powerless, service, action);
                continue;
            }
            if (!action->permission && !(action->flags & ACTION_INTERNAL))
                fail_msg("%s has no permission", action->name);
            if (action->resource && action->resource->missing && !action->resource->arn)
                fail_msg("%s acts on a resource that policies cannot name", action->name);

            const struct call *call = call_with(f, powerless, service->wire.name, action->name,
                                                plausible_input(&f->arena, service, action->input));
            if (call->error.kind &&
                strstr(call->error.message, "user/powerless is not authorized to perform"))
                denied++;
            else if (call->error.kind && fails_to_locate(f, service, action, call))
                print_message("%s refused the input itself: %s\n", action->name, call->error.message);
            else
                fail_msg("%s:%s let a user with no rights in: %s", service->wire.name, action->name,
                         outcome_of(&call->error));
        }
    }
    print_message("%zu of %zu rows got as far as a denial\n", denied, rows);
    assert_true(denied > rows * 3 / 4);
}

static void every_built_in_policy_parses(void **state) {
    struct fixture *f = *state;
    struct error error;
    const struct document *policy;
    for (size_t i = 0; (policy = built_in_policy_at(&f->arena, i)); i++)
        assert_non_null(policy_parse(&f->arena, managed_policy_text(policy->value), POLICY_IDENTITY, &error));
    assert_non_null(built_in_policy_named(&f->arena, S("AmazonSQSFullAccess")));
}

static void a_session_ends_on_time(void **state) {
    struct fixture *f = *state;
    as_root(f, "iam", "CreateRole", TEXTS("RoleName", "shop", "AssumeRolePolicyDocument", TRUSTING("\"*\"")));
    const struct value *issued =
        value_get(as_root(f, "sts", "AssumeRole",
                          TEXTS("RoleArn", "arn:aws:iam::1:role/shop", "RoleSessionName", "s1")),
                  "Credentials");
    struct slice key_id = value_text(issued, "AccessKeyId"), token = value_text(issued, "SessionToken");
    world_advance(f->world, 3598L * 1000);
    assert_string_equal(signing_in(f, key_id, token), "OK");
    assert_string_equal(signing_in(f, S("ASIAANOTHERKEYID0000"), token), "InvalidClientTokenId");
    world_advance(f->world, 2000);
    assert_string_equal(signing_in(f, key_id, token), "ExpiredToken");
}

static void a_service_holds_a_role_for_as_long_as_it_is_trusted(void **state) {
    struct fixture *f = *state;
    struct error error;
    struct identity session,
        lambda = identity_of_service("lambda.amazonaws.com", S("arn:aws:lambda:r:1:function:f")),
        sns = identity_of_service("sns.amazonaws.com", NO_SLICE);
    assert_false(access_assume_role(f->api, &f->arena, &lambda, S("shop"), S("f"), &session, &error));
    as_root(f, "iam", "CreateRole",
            TEXTS("RoleName", "shop", "AssumeRolePolicyDocument",
                  TRUSTING("{\"Service\":\"lambda.amazonaws.com\"}")));
    assert_false(access_assume_role(f->api, &f->arena, &sns, S("shop"), S("f"), &session, &error));
    assert_true(access_assume_role(f->api, &f->arena, &lambda, S("shop"), S("f"), &session, &error));
    assert_string_equal(listing_queues(f, session), "AccessDenied");
    as_root(f, "iam", "AttachRolePolicy",
            TEXTS("RoleName", "shop", "PolicyArn", "arn:aws:iam::aws:policy/AmazonSQSFullAccess"));
    assert_string_equal(listing_queues(f, session), "OK");

    struct credentials kept = access_lend(f->api, &f->arena, &session),
                       returned = access_lend(f->api, &f->arena, &session);
    world_advance(f->world, 30L * 24 * 3600 * 1000);
    assert_string_equal(signing_in(f, returned.key_id, returned.token), "OK");
    access_withdraw(f->api, returned.key_id);
    assert_string_equal(signing_in(f, returned.key_id, returned.token), "InvalidClientTokenId");
    assert_string_equal(signing_in(f, kept.key_id, kept.token), "OK");

    as_root(f, "iam", "UpdateAssumeRolePolicy",
            TEXTS("RoleName", "shop", "PolicyDocument", TRUSTING("{\"Service\":\"sns.amazonaws.com\"}")));
    assert_string_equal(listing_queues(f, session), "InvalidClientTokenId");
    assert_string_equal(signing_in(f, kept.key_id, kept.token), "InvalidClientTokenId");
}

static void nobody_may_do_anything(void **state) {
    assert_string_equal(listing_queues(*state, (struct identity){0}), "InvalidClientTokenId");
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_FIXTURE(every_row_of_every_service_is_guarded),
        WITH_FIXTURE(every_built_in_policy_parses),
        WITH_FIXTURE(a_session_ends_on_time),
        WITH_FIXTURE(a_service_holds_a_role_for_as_long_as_it_is_trusted),
        WITH_FIXTURE(nobody_may_do_anything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
