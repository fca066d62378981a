#include "support/test.h"

#include "auth/policy.h"
#include "auth/wildcard.h"
#include "base/json.h"

#define JSON(...) #__VA_ARGS__
#define QUEUE "arn:aws:sqs:us-east-1:000000000000:orders"

static const struct policy_principal ALICE = {{"000000000000", 12},
                                              {"arn:aws:iam::000000000000:user/alice", 36}},
                                     SESSION = {{"000000000000", 12},
                                                {"arn:aws:sts::000000000000:assumed-role/shop/s1", 46},
                                                {"arn:aws:iam::000000000000:role/shop", 35}},
                                     TOPICS = {.service = {"sns.amazonaws.com", 17}};

struct asking {
    struct policy_question question;
    const struct value *keys;
};

static const struct value *given_key(struct policy_question *question, struct slice name) {
    VALUE_EACH(key, CONTAINER_OF(question, struct asking, question)->keys) {
        if (slice_equal_nocase(key->key, name)) return key;
    }
    return NULL;
}

/* Whether `who` may send to the queue, under these statements and condition keys. */
static enum verdict ask(const char *statements, enum policy_kind kind, const struct policy_principal *who,
                        const char *keys) {
    struct arena a = {0};
    struct error error;
    const struct policy *policy = policy_parse(
        &a, arena_printf(&a, "{\"Version\":\"2012-10-17\",\"Statement\":[%s]}", statements), kind, &error);
    if (!policy) fail_msg("%s: %s", statements, error.message);
    struct asking asking = {{&a, who, S("sqs:sendmessage"), S(QUEUE), given_key},
                            json_parse(&a, slice_of(keys), &error)};
    assert_non_null(asking.keys);
    enum verdict verdict = policy_evaluate(policy, &asking.question);
    arena_free(&a);
    return verdict;
}

static void expect_allows(const char *members, const char *keys, bool expected) {
    struct arena a = {0};
    const char *statement = arena_printf(&a, "{\"Effect\":\"Allow\",%s}", members).ptr;
    if (ask(statement, POLICY_IDENTITY, &ALICE, keys) != (expected ? VERDICT_ALLOWS : VERDICT_SILENT))
        fail_msg("%s with %s should give %d", members, keys, expected);
    arena_free(&a);
}

// clang-format off
static const struct { const char *members; bool allows; } SCOPES[] = {
    {JSON("Action":"sqs:SendMessage","Resource":"*"), true},
    {JSON("Action":"SQS:sendMESSAGE","Resource":"*"), true},
    {JSON("Action":["sns:*","sqs:S?nd*"],"Resource":"*"), true},
    {JSON("Action":"sqs:Send","Resource":"*"), false},
    {JSON("NotAction":"sqs:Receive*","Resource":"*"), true},
    {JSON("NotAction":["iam:*","sqs:*"],"Resource":"*"), false},
    {JSON("Action":"*","Resource":"arn:aws:sqs:us-east-1:000000000000:orders"), true},
    {JSON("Action":"*","Resource":"arn:aws:sqs:eu-west-1:123456789012:orders"), true},
    {JSON("Action":"*","Resource":"arn:aws:sqs:*"), true},
    {JSON("Action":"*","Resource":"arn:aws:sqs:*:*:Orders"), false},
    {JSON("Action":"*","Resource":"arn:aws:sqs:*:*:order"), false},
    {JSON("Action":"*","Resource":"arn:aws:sns:*:*:orders"), false},
    {JSON("Action":"*","NotResource":"arn:aws:sqs:*:*:ord*"), false},
    {JSON("Action":"*","NotResource":"arn:aws:sqs:*:*:other"), true},
    {JSON("Action":"*","Resource":"arn:aws:sqs:*:*:${team}*"), true},
    {JSON("Action":"*","Resource":"arn:aws:sqs:*:*:${star}"), false},
    {JSON("Action":"*","Resource":"arn:aws:sqs:*:*:ord${*}"), false},
    {JSON("Action":"*","Resource":"arn:aws:sqs:*:*:${absent}*"), false},
    {"\"Action\":\"*\",\"Resource\":\"arn:aws:sqs:*:*:${absent, 'orders'}\"", true},
};

/* The operator, the policy's value, and the request's; NULL for an absent key. */
static const struct { const char *test, *wanted, *given; bool holds; } CONDITIONS[] = {
    {"StringEquals", JSON(["a","b"]), JSON("b"), true}, {"StringEquals", JSON("a"), JSON("A"), false},
    {"StringEquals", JSON("a*"), JSON("ab"), false}, {"StringEquals", JSON("a"), NULL, false},
    {"StringEquals", JSON("${k}"), JSON("x"), true}, {"StringEquals", JSON(""), JSON(""), true},
    {"StringNotEquals", JSON(["a","b"]), JSON("b"), false}, {"StringNotEquals", JSON(["a","b"]), JSON("c"), true},
    {"StringNotEquals", JSON("a"), NULL, true},
    {"StringEqualsIgnoreCase", JSON("a"), JSON("A"), true}, {"StringNotEqualsIgnoreCase", JSON("a"), JSON("A"), false},
    {"StringLike", JSON("a?c*"), JSON("a\u00e9cd"), true}, {"StringLike", JSON("a?"), JSON("a"), false},
    {"StringNotLike", JSON("a*"), JSON("ab"), false}, {"StringNotLike", JSON("a*"), JSON("b"), true},
    {"StringEqualsIfExists", JSON("a"), NULL, true}, {"StringEqualsIfExists", JSON("a"), JSON("b"), false},
    {"ArnEquals", JSON("arn:aws:sns:*:*:t*"), JSON("arn:aws:sns:r:1:top"), true},
    {"ArnLike", JSON("arn:aws:sns:x:2:top"), JSON("arn:aws:sns:r:1:top"), true},
    {"ArnLike", JSON("arn:aws:sns:*:*:top"), JSON("arn:aws:sns:r:1:other:top"), false},
    {"ArnLike", JSON("arn:aws:iam::aws:policy/P"), JSON("arn:aws:iam::1:policy/P"), false},
    {"ArnNotEquals", JSON("arn:aws:sns:*:*:top"), JSON("arn:aws:sqs:r:1:top"), true},
    {"ArnNotLike", JSON("arn:aws:sns:*"), JSON("arn:aws:sns:r:1:top"), false},
    {"NumericEquals", "10", JSON("10.0"), true}, {"NumericEquals", "10", JSON("ten"), false},
    {"NumericNotEquals", JSON("10"), JSON("10"), false},
    {"NumericLessThan", "10", JSON("9"), true}, {"NumericLessThan", "10", JSON("10"), false},
    {"NumericLessThanEquals", "10", JSON("10"), true}, {"NumericLessThanEquals", "10", JSON("11"), false},
    {"NumericGreaterThan", "-1.5", JSON("-1"), true}, {"NumericGreaterThan", "10", JSON("10"), false},
    {"NumericGreaterThanEquals", "10", JSON("10"), true}, {"NumericGreaterThanEquals", "10", JSON("9"), false},
    {"DateEquals", JSON("2026-01-02T04:00:00+01:00"), JSON("2026-01-02T03:00:00Z"), true},
    {"DateEquals", "86400", JSON("1970-01-02"), true}, {"DateNotEquals", JSON("2026-01"), JSON("2026-01-01T00:00Z"), false},
    {"DateLessThan", JSON("2026-01-02T03:00:00.5Z"), JSON("2026-01-02T03:00:00Z"), true},
    {"DateLessThanEquals", JSON("2026-01-02"), JSON("2026-01-03"), false},
    {"DateGreaterThan", JSON("2026-01-02"), JSON("2026-01-02"), false},
    {"DateGreaterThanEquals", JSON("2026-01-02"), JSON("2026-01-02"), true},
    {"Bool", "false", JSON("false"), true}, {"Bool", JSON("True"), JSON("false"), false}, {"Bool", "false", NULL, false},
    {"BinaryEquals", JSON("QQ=="), JSON("QQ=="), true}, {"BinaryEquals", JSON("QQ=="), JSON("qq=="), false},
    {"IpAddress", JSON("10.0.0.0/9"), JSON("10.127.0.1"), true}, {"IpAddress", JSON("10.0.0.0/9"), JSON("10.128.0.1"), false},
    {"IpAddress", JSON("2001:db8::/32"), JSON("2001:db8::1"), true}, {"IpAddress", JSON("0.0.0.0/0"), JSON("::1"), false},
    {"NotIpAddress", JSON("10.0.0.1"), JSON("10.0.0.2"), true}, {"NotIpAddress", JSON("10.0.0.1"), NULL, true},
    {"Null", "true", NULL, true}, {"Null", "true", JSON("a"), false}, {"Null", "false", JSON("a"), true},
    {"ForAllValues:StringEquals", JSON(["a","b"]), JSON(["b","a"]), true},
    {"ForAllValues:StringEquals", JSON(["a","b"]), JSON(["a","c"]), false},
    {"ForAllValues:StringEquals", JSON("a"), NULL, true}, {"ForAllValues:StringNotLike", JSON("a*"), JSON(["b","ab"]), false},
    {"ForAnyValue:StringEquals", JSON("a"), JSON(["c","a"]), true}, {"ForAnyValue:StringEquals", JSON("a"), JSON([]), false},
    {"ForAnyValue:StringNotEquals", JSON("a"), JSON(["a","b"]), true}, {"ForAnyValue:StringNotEquals", JSON("a"), NULL, false},
};

#define ON_ALL(effect, ...) JSON({"Effect":effect,"Action":"*","Resource":"*",__VA_ARGS__})
#define FOREIGN_ALICE "arn:aws:iam::111122223333:user/alice"
static const struct { const char *statements; const struct policy_principal *who; enum verdict verdict; } PRINCIPALS[] = {
    {ON_ALL("Allow", "Principal":"*"), &TOPICS, VERDICT_ALLOWS},
    {ON_ALL("Allow", "Principal":{"AWS":"*"}), &ALICE, VERDICT_ALLOWS},
    {ON_ALL("Allow", "Principal":{"AWS":"arn:aws:iam::000000000000:user/alice"}), &ALICE, VERDICT_ALLOWS},
    {ON_ALL("Allow", "Principal":{"AWS":"arn:aws:iam::000000000000:user/alice"}), &SESSION, VERDICT_SILENT},
    {ON_ALL("Allow", "Principal":{"AWS":"arn:aws:iam::000000000000:role/shop"}), &SESSION, VERDICT_ALLOWS},
    {ON_ALL("Allow", "Principal":{"AWS":"arn:aws:sts::000000000000:assumed-role/shop/s2"}), &SESSION, VERDICT_SILENT},
    {ON_ALL("Allow", "Principal":{"AWS":"000000000000"}), &ALICE, VERDICT_ALLOWS_ACCOUNT},
    {ON_ALL("Allow", "Principal":{"AWS":"000000000000"}), &TOPICS, VERDICT_SILENT},
    {ON_ALL("Deny", "Principal":{"AWS":"arn:aws:iam::000000000000:root"}), &SESSION, VERDICT_DENIES},
    {ON_ALL("Deny", "Principal":{"AWS":"111122223333"}), &ALICE, VERDICT_SILENT},
    {ON_ALL("Allow", "Principal":{"AWS":FOREIGN_ALICE}), &ALICE, VERDICT_SILENT},
    {ON_ALL("Deny", "Principal":{"AWS":FOREIGN_ALICE}), &ALICE, VERDICT_DENIES},
    {ON_ALL("Deny", "NotPrincipal":{"AWS":FOREIGN_ALICE}), &ALICE, VERDICT_DENIES},
    {ON_ALL("Deny", "NotPrincipal":{"AWS":["000000000000","arn:aws:iam::000000000000:user/alice"]}), &ALICE, VERDICT_SILENT},
    {ON_ALL("Deny", "NotPrincipal":{"AWS":["000000000000","arn:aws:iam::000000000000:user/alice"]}), &SESSION, VERDICT_DENIES},
    {ON_ALL("Allow", "Principal":{"Service":"sns.amazonaws.com"}), &TOPICS, VERDICT_ALLOWS},
    {ON_ALL("Allow", "Principal":{"Service":"sns.amazonaws.com"}), &ALICE, VERDICT_SILENT},
    {ON_ALL("Allow", "Principal":{"Federated":"*"}), &ALICE, VERDICT_SILENT},
    {ON_ALL("Allow", "Sid":"nobody"), &ALICE, VERDICT_SILENT},
    {ON_ALL("Allow", "Principal":"*") "," ON_ALL("Deny", "Principal":"*"), &ALICE, VERDICT_DENIES},
    {ON_ALL("Deny", "Principal":"*") "," ON_ALL("Allow", "Principal":"*"), &ALICE, VERDICT_DENIES},
    {ON_ALL("Deny", "Principal":"*", "Condition":{"StringEquals":{"AWS:SourceArn":"arn:aws:sns:x:2:top"}}), &TOPICS, VERDICT_DENIES},
    {ON_ALL("Allow", "Principal":"*", "Condition":{"ArnLike":{"aws:PrincipalArn":FOREIGN_ALICE}}), &ALICE, VERDICT_SILENT},
    {ON_ALL("Allow", "Principal":"*", "Condition":{"StringEquals":{"aws:PrincipalArn":FOREIGN_ALICE}}), &ALICE, VERDICT_SILENT},
    {ON_ALL("Deny", "Principal":"*", "Condition":{"StringEquals":{"aws:PrincipalArn":FOREIGN_ALICE}}), &ALICE, VERDICT_DENIES},
    {ON_ALL("Deny", "Principal":"*", "Condition":{"StringNotEquals":{"aws:PrincipalArn":FOREIGN_ALICE}}), &ALICE, VERDICT_DENIES},
};

#define WITH(...) JSON({"Statement":{"Effect":"Allow","Action":"*","Resource":"*",__VA_ARGS__}})
static const char *const MISTAKES[][2] = {
    {"{", "invalid Json"}, {"{}", "must have a Statement"}, {JSON({"Version":"2020","Statement":[]}), "Version must"},
    {JSON({"Statement":{"Effect":"allow","Action":"*","Resource":"*"}}), "Effect must"},
    {JSON({"Statement":{"Effect":"Deny","Action":"*"}}), "Resource or NotResource"},
    {JSON({"Statement":{"Effect":"Deny","Action":"SendMessage","Resource":"*"}}), "service:Name"},
    {JSON({"Statement":{"Effect":"Deny","Action":"sqs: *","Resource":"*"}}), "service:Name"},
    {JSON({"Statement":{"Effect":"Allow","NotAction":[],"Resource":"*"}}), "must not be empty"},
    {JSON({"Statement":{"Effect":"Deny","Action":"*","Resource":"orders"}}), "ARN format"},
    {JSON({"Statement":{"Effect":"Deny","Action":"*","Resource":"arn:aws:sqs:*:orders"}}), "ARN format"},
    {JSON({"Version":"2012-10-17","Statement":{"Effect":"Deny","Action":"*","Resource":"arn:aws:sqs:::${a"}}), "variable"},
    {WITH("Effect":"Deny"), "given twice"}, {WITH("Conditions":{}), "Conditions is not known"},
    {WITH("NotAction":"*"), "cannot have both"}, {WITH("Principal":"*"), "cannot have a Principal"},
    {WITH("Condition":{"StringEqual":{"k":"v"}}), "StringEqual is not known"},
    {WITH("Condition":{"NullIfExists":{"k":"true"}}), "NullIfExists is not known"},
    {WITH("Condition":{"IpAddress":{"k":"10.0.0.0/33"}}), "not a valid value"},
    {WITH("Condition":{"DateEquals":{"k":"tomorrow"}}), "not a valid value"},
    {WITH("Condition":{"NumericEquals":{"k":"nan"}}), "not a valid value"},
    {WITH("Condition":{"Bool":{"k":"yes"}}), "not a valid value"},
    {WITH("Condition":{"StringNotEquals":{"k":[]}}), "has no value"},
};
// clang-format on

TEST(actions_and_resources_match_as_at_amazon) {
    for (size_t i = 0; i < COUNT_OF(SCOPES); i++)
        expect_allows(SCOPES[i].members, "{\"team\":\"ord\",\"star\":\"*\"}", SCOPES[i].allows);
}

TEST(every_operator_holds_when_it_should) {
    struct arena a = {0};
    for (size_t i = 0; i < COUNT_OF(CONDITIONS); i++)
        expect_allows(arena_printf(&a,
                                   "\"Action\":\"*\",\"Resource\":\"*\",\"Condition\":{\"%s\":{\"K\":%s}}",
                                   CONDITIONS[i].test, CONDITIONS[i].wanted)
                          .ptr,
                      CONDITIONS[i].given ? arena_printf(&a, "{\"k\":%s}", CONDITIONS[i].given).ptr : "{}",
                      CONDITIONS[i].holds);
    arena_free(&a);
}

TEST(a_resource_policy_reaches_whom_it_names) {
    const char *keys = "{\"aws:SourceArn\":\"arn:aws:sns:us-east-1:000000000000:top\","
                       "\"aws:PrincipalArn\":\"arn:aws:iam::000000000000:user/alice\"}";
    for (size_t i = 0; i < COUNT_OF(PRINCIPALS); i++)
        if (ask(PRINCIPALS[i].statements, POLICY_RESOURCE, PRINCIPALS[i].who, keys) != PRINCIPALS[i].verdict)
            fail_msg("%s", PRINCIPALS[i].statements);
}

TEST(what_is_not_understood_is_refused_by_name) {
    struct arena a = {0};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(MISTAKES); i++)
        if (policy_parse(&a, slice_of(MISTAKES[i][0]), POLICY_IDENTITY, &error) ||
            !strstr(error.message, MISTAKES[i][1]))
            fail_msg("%s: %s", MISTAKES[i][0], error.message);
    arena_free(&a);
}

TEST(a_key_too_long_to_match_does_not_slip_past_a_deny) {
    struct arena a = {0};
    const char *statements = "{\"Effect\":\"Allow\",\"Action\":\"*\",\"Resource\":\"*\"},"
                             "{\"Effect\":\"Deny\",\"Action\":\"*\",\"Resource\":\"*\","
                             "\"Condition\":{\"StringLike\":{\"k\":\"*0\"}}}";
    assert_int_equal(ask(statements, POLICY_IDENTITY, &ALICE, arena_printf(&a, "{\"k\":\"%09000d\"}", 0).ptr),
                     VERDICT_DENIES);
    arena_free(&a);
}

static bool matches_by_definition(const char *pattern, const char *text) {
    if (*pattern == '*')
        return matches_by_definition(pattern + 1, text) ||
               (*text && matches_by_definition(pattern, text + 1));
    if (!*pattern || !*text) return *pattern == *text;
    return (*pattern == '?' || *pattern == *text) && matches_by_definition(pattern + 1, text + 1);
}

TEST(wildcards_agree_with_their_definition) {
    struct rng rng = {1};
    for (int round = 0; round < 100000; round++) {
        char pattern[9] = "", text[9] = "";
        for (size_t i = rng_below(&rng, sizeof pattern); i-- > 0;) pattern[i] = "ab*?"[rng_below(&rng, 4)];
        for (size_t i = rng_below(&rng, sizeof text); i-- > 0;) text[i] = "aab*"[rng_below(&rng, 4)];
        if (wildcard_matches(slice_of(pattern), slice_of(text)) != matches_by_definition(pattern, text))
            fail_msg("%s against %s", pattern, text);
    }
}

/* A matcher that retried every star would never finish. */
TEST(a_thousand_stars_are_no_trouble) {
    char pattern[2001], text[4000];
    for (size_t i = 0; i < sizeof pattern; i++) pattern[i] = i % 2 ? '*' : 'a';
    pattern[sizeof pattern - 1] = 'b';
    memset(text, 'a', sizeof text);
    assert_false(wildcard_matches(slice_at(pattern, sizeof pattern), slice_at(text, sizeof text)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(actions_and_resources_match_as_at_amazon),
        cmocka_unit_test(every_operator_holds_when_it_should),
        cmocka_unit_test(a_resource_policy_reaches_whom_it_names),
        cmocka_unit_test(what_is_not_understood_is_refused_by_name),
        cmocka_unit_test(a_key_too_long_to_match_does_not_slip_past_a_deny),
        cmocka_unit_test(wildcards_agree_with_their_definition),
        cmocka_unit_test(a_thousand_stars_are_no_trouble),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
