#include "support/test.h"

#include "auth/verifier.h"

#define TIME "20260102T030405Z"
#define SCOPE "20260102/us-east-1/sqs/aws4_request"
#define NAMES "SignedHeaders=content-type;host;x-amz-date;x-amz-target"
#define SIGNATURE "Signature=57a288188ec4b1db0326906b6b5f50e59f61ed2901e5cf7430ed553b1c9ccdba"
#define AUTHORIZATION "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/" SCOPE ", " NAMES ", " SIGNATURE

static const int64_t NOW_MS = 1767323045000, MINUTE_MS = 60000;

static struct arena arena;
static struct verifier verifier;
static struct claim claim;
static struct error error;

enum { HOST, TARGET, CONTENT_TYPE, UNDATED_COUNT, DATE = UNDATED_COUNT, AUTH, HEADER_COUNT };

static struct sigv4_request example(struct http_header headers[HEADER_COUNT]) {
    headers[HOST] = (struct http_header){S("host"), S("127.0.0.1:9324")};
    headers[TARGET] = (struct http_header){S("x-amz-target"), S("AmazonSQS.ListQueues")};
    headers[CONTENT_TYPE] = (struct http_header){S("content-type"), S("application/x-amz-json-1.0")};
    headers[DATE] = (struct http_header){S("x-amz-date"), S(TIME)};
    headers[AUTH] = (struct http_header){S("authorization"), S(AUTHORIZATION)};
    return (struct sigv4_request){S("POST"), S("/"), NO_SLICE, headers, HEADER_COUNT, S("{}")};
}

/* "OK", or the error's code. */
static const char *verify(const struct sigv4_request *request, const char *secret, int64_t now_ms) {
    bool right = claim_read(&arena, request, &claim, &error) &&
                 verifier_check(&verifier, request, &claim, slice_of(secret), now_ms, &error);
    return right ? "OK" : error.kind->code;
}

static const char *verify_with(int header, const char *value) {
    struct http_header headers[HEADER_COUNT];
    struct sigv4_request request = example(headers);
    headers[header].value = slice_of(value);
    return verify(&request, "secret", NOW_MS);
}

TEST(signs_as_botocore_does) {
    struct http_header headers[HEADER_COUNT];
    struct sigv4_request request = example(headers);
    struct sigv4_signer signer = {S("AKIDEXAMPLE"), S("secret"), S("us-east-1"), S("sqs")};
    struct buffer lines = {0};
    request.header_count = UNDATED_COUNT;
    sigv4_sign(&signer, &request, NOW_MS, &lines);
    assert_slice_equal(arena_take_buffer(&arena, &lines),
                       "X-Amz-Date: " TIME "\r\nAuthorization: " AUTHORIZATION "\r\n");
    sigv4_signer_free(&signer);
}

TEST(verifies_what_botocore_presigned) {
    struct http_header host = {S("host"), S("127.0.0.1:9324")};
    struct sigv4_request request = {
        S("GET"), S("/123456789012/q"),
        S("Action=SendMessage&MessageBody=a%20b&X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential="
          "AKIDEXAMPLE%2F20260102"
          "%2Fus-east-1%2Fsqs%2Faws4_request&X-Amz-Date=" TIME "&X-Amz-Expires=300&X-Amz-SignedHeaders=host"
          "&X-Amz-Signature=be27770e68a0aabe44827c622a621788c4f00be52e3853c03e4a9b2da8a14d5d"),
        &host, 1};
    assert_string_equal(verify(&request, "secret", NOW_MS), "OK");
    assert_slice_equal(claim.key_id, "AKIDEXAMPLE");
}

TEST(a_kept_key_serves_only_its_own_secret) {
    struct http_header headers[HEADER_COUNT];
    struct sigv4_request request = example(headers);
    assert_string_equal(verify(&request, "secret", NOW_MS), "OK");
    assert_string_equal(verify(&request, "secreT", NOW_MS), "SignatureDoesNotMatch");
    assert_string_equal(verify(&request, "secret", NOW_MS), "OK");
}

TEST(the_clocks_may_differ_by_fifteen_minutes_and_no_more) {
    struct http_header headers[HEADER_COUNT];
    struct sigv4_request request = example(headers);
    assert_string_equal(verify(&request, "secret", NOW_MS + 15 * MINUTE_MS), "OK");
    assert_string_equal(verify(&request, "secret", NOW_MS - 15 * MINUTE_MS), "OK");
    verify(&request, "secret", NOW_MS + 15 * MINUTE_MS + 1000);
    assert_string_equal(error.message, "Signature expired: " TIME
                                       " is now earlier than 20260102T030406Z (20260102T031906Z - 15 min.)");
    verify(&request, "secret", NOW_MS - 15 * MINUTE_MS - 1000);
    assert_string_equal(error.message, "Signature not yet current: " TIME
                                       " is still later than 20260102T030404Z (20260102T024904Z + 15 min.)");
}

TEST(the_authorization_header_may_be_spelt_in_several_ways) {
    assert_string_equal(verify_with(AUTH, "AWS4-HMAC-SHA256 Credential=k/" SCOPE "," NAMES "," SIGNATURE),
                        "OK");
    assert_string_equal(verify_with(AUTH, "AWS4-HMAC-SHA256  " SIGNATURE ", " NAMES ", Credential=k/" SCOPE),
                        "OK");
    assert_string_equal(
        verify_with(AUTH, "AWS4-HMAC-SHA256 Credential=a/aws4_request, b=c/" SCOPE "," NAMES "," SIGNATURE),
        "OK");
    assert_slice_equal(claim.key_id, "a/aws4_request, b=c");
}

TEST(a_malformed_signature_is_incomplete) {
    static const char *const MALFORMED[] = {
        "",
        "Basic YTpi",
        "AWS4-HMAC-SHA256",
        AUTHORIZATION ", More=1",
        "AWS4-HMAC-SHA256 Credential=k/" SCOPE ", " NAMES,
        "AWS4-HMAC-SHA256 Credential=" SCOPE ", " NAMES ", " SIGNATURE,
        "AWS4-HMAC-SHA256 Credential=k/" SCOPE "s, " NAMES ", " SIGNATURE,
        "AWS4-HMAC-SHA256 Credential=k/" SCOPE ", SignedHeaders=x-amz-date;x-amz-target, " SIGNATURE,
        "AWS4-HMAC-SHA256 Credential=k/" SCOPE ", SignedHeaders=host;x-amz-date, " SIGNATURE,
    };
    for (size_t i = 0; i < COUNT_OF(MALFORMED); i++)
        assert_string_equal(verify_with(AUTH, MALFORMED[i]), "IncompleteSignature");
    assert_string_equal(verify_with(DATE, "2026-01-02T03:04"), "IncompleteSignature");
}

TEST(paths_lose_their_dot_segments_and_repeated_slashes) {
    assert_slice_equal(sigv4_normal_path(&arena, S("/a%20b//./c/../d/")), "/a%20b/d/");
    assert_slice_equal(sigv4_normal_path(&arena, S("/a/b/../../..")), "/");
    assert_slice_equal(sigv4_normal_path(&arena, S("/1/.q.fifo")), "/1/.q.fifo");
}

static struct slice random_word(struct rng *rng, const char *prefix) {
    char word[12] = {0};
    for (uint64_t n = 1 + rng_below(rng, sizeof word - 1); n; n--)
        word[n - 1] = (char)('a' + rng_below(rng, 3));
    return arena_printf(&arena, "%s%s", prefix, word);
}

static void sign_in_place(struct sigv4_request *request, struct http_header *headers,
                          struct sigv4_signer signer) {
    struct buffer out = {0};
    request->header_count = UNDATED_COUNT;
    sigv4_sign(&signer, request, NOW_MS, &out);
    request->header_count = HEADER_COUNT;
    struct slice lines = arena_take_buffer(&arena, &out);
    assert_true(slice_take_prefix(&lines, S("X-Amz-Date: " TIME "\r\nAuthorization: ")));
    headers[AUTH].value = slice_trim(lines);
    sigv4_signer_free(&signer);
}

TEST(what_is_signed_verifies_until_any_part_changes) {
    for (uint64_t seed = 1; seed <= 500; seed++) {
        struct rng rng = {seed};
        struct http_header headers[HEADER_COUNT];
        struct sigv4_request request = example(headers);
        struct slice *parts[] = {&request.method, &request.path,        &request.query,
                                 &request.body,   &headers[HOST].value, &headers[TARGET].value};
        for (size_t i = 0; i < COUNT_OF(parts); i++) *parts[i] = random_word(&rng, "/z=%20&");
        struct slice secret = random_word(&rng, "");
        sign_in_place(
            &request, headers,
            (struct sigv4_signer){random_word(&rng, "/, "), secret, random_word(&rng, ""), S("sqs")});
        if (strcmp(verify(&request, secret.ptr, NOW_MS), "OK") != 0)
            fail_msg("seed %d: %s", (int)seed, error.message);

        struct slice *changed = parts[rng_below(&rng, COUNT_OF(parts))];
        ((char *)changed->ptr)[rng_below(&rng, changed->len)] = 'X';
        if (strcmp(verify(&request, secret.ptr, NOW_MS), "SignatureDoesNotMatch") != 0)
            fail_msg("seed %d", (int)seed);
    }
}

static int free_all(UNUSED void **state) {
    verifier_free(&verifier);
    arena_free(&arena);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signs_as_botocore_does),
        cmocka_unit_test(verifies_what_botocore_presigned),
        cmocka_unit_test(a_kept_key_serves_only_its_own_secret),
        cmocka_unit_test(the_clocks_may_differ_by_fifteen_minutes_and_no_more),
        cmocka_unit_test(the_authorization_header_may_be_spelt_in_several_ways),
        cmocka_unit_test(a_malformed_signature_is_incomplete),
        cmocka_unit_test(paths_lose_their_dot_segments_and_repeated_slashes),
        cmocka_unit_test(what_is_signed_verifies_until_any_part_changes),
    };
    return cmocka_run_group_tests(tests, NULL, free_all);
}
