#include "support/test.h"

#include "auth/sigv4.h"

TEST(signs_as_botocore_does) {
    const struct http_header headers[] = {{S("x-amz-target"), S("AmazonSQS.ListQueues")},
                                          {S("host"), S("127.0.0.1:9324")},
                                          {S("content-type"), S("application/x-amz-json-1.0")}};
    struct sigv4_request request = {S("POST"), S("/"), NO_SLICE, headers, COUNT_OF(headers), S("{}")};
    struct sigv4_signer signer = {S("AKIDEXAMPLE"), S("secret"), S("us-east-1"), S("sqs")};
    struct buffer lines = {0};

    sigv4_sign(&signer, &request, 1767323045000, &lines);
    assert_slice_equal(
        buffer_slice(&lines),
        "X-Amz-Date: 20260102T030405Z\r\n"
        "Authorization: AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20260102/us-east-1/sqs/aws4_request, "
        "SignedHeaders=content-type;host;x-amz-date;x-amz-target, "
        "Signature=57a288188ec4b1db0326906b6b5f50e59f61ed2901e5cf7430ed553b1c9ccdba\r\n");
    buffer_free(&lines);
    sigv4_signer_free(&signer);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(signs_as_botocore_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
