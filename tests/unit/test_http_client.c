/* The rules that need no connection. Transfers are tested end to end, with topics. */
#include <netdb.h>

#include "http/client.h"
#include "http/libcurl.h"
#include "support/test.h"

static bool may_reach(const char *address) {
    struct addrinfo *found;
    assert_int_equal(getaddrinfo(address, NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found), 0);
    bool allowed = http_client_may_reach(found->ai_addr);
    freeaddrinfo(found);
    return allowed;
}

TEST(link_local_addresses_are_refused_however_they_are_spelt) {
    static const char *const REFUSED[] = {"169.254.0.0",        "169.254.255.255", "0xa9fe0101",
                                          "::ffff:169.254.1.1", "fe80::1",         "febf::1",
                                          "fd00:ec2::1"};
    static const char *const ALLOWED[] = {"169.253.255.255", "169.255.0.0", "127.0.0.1", "10.0.0.1", "::1",
                                          "fec0::1",         "fd00::1"};
    for (size_t i = 0; i < COUNT_OF(REFUSED); i++)
        if (may_reach(REFUSED[i])) fail_msg("%s is allowed", REFUSED[i]);
    for (size_t i = 0; i < COUNT_OF(ALLOWED); i++)
        if (!may_reach(ALLOWED[i])) fail_msg("%s is refused", ALLOWED[i]);
}

TEST(only_http_and_https_urls_are_valid) {
    assert_true(libcurl_load(&(struct error){0}));
    assert_true(http_url_is_valid("http://example.test"));
    assert_true(http_url_is_valid("HTTPS://user:secret@[::1]:8443/a?b=c"));
    assert_false(http_url_is_valid("ftp://example.test/"));
    assert_false(http_url_is_valid("example.test"));
    assert_false(http_url_is_valid("http://"));
    assert_false(http_url_is_valid("http://example.test/a b"));
    assert_false(http_url_is_valid("http://example.test/\r\nHost: other"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(link_local_addresses_are_refused_however_they_are_spelt),
        cmocka_unit_test(only_http_and_https_urls_are_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
