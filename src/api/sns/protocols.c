#include "api/sns/protocols.h"

#include "api/arn.h"
#include "api/lambda/lambda.h"
#include "api/sns/errors.h"
#include "api/sns/pusher.h"
#include "http/client.h"
#include "http/libcurl.h"

enum { QUEUE_NAME_CHARS_MAX = 80, URL_BYTES_MAX = 2 * KIB };

struct slice queue_name_in(struct slice text) {
    struct arn arn;
    if (!arn_parse(text, &arn) || !slice_is(arn.service, "sqs")) return NO_SLICE;
    struct slice stem = arn.resource;
    if (slice_ends_with(stem, S(".fifo"))) stem.len -= strlen(".fifo");
    return is_plain_name(stem, QUEUE_NAME_CHARS_MAX) ? arn.resource : NO_SLICE;
}

static bool check_queue(UNUSED const struct subscription_protocol *protocol, UNUSED struct arena *a,
                        struct slice endpoint, struct error *error) {
    return (endpoint.len <= URL_BYTES_MAX && queue_name_in(endpoint).ptr) ||
           refuse_parameter(error, "SQS endpoint ARN");
}

static bool check_url(const struct subscription_protocol *protocol, struct arena *a, struct slice endpoint,
                      struct error *error) {
    struct slice scheme = arena_printf(a, "%s://", protocol->name);
    if (!slice_equal_nocase(slice_head(endpoint, scheme.len), scheme))
        return refuse_parameter(error, "Endpoint must match the specified protocol");
    if (!libcurl_load(error)) return false;
    return (endpoint.len <= URL_BYTES_MAX && !memchr(endpoint.ptr, 0, endpoint.len) &&
            http_url_is_valid(arena_copy(a, endpoint).ptr)) ||
           refuse_parameter(error, "Endpoint Reason: It must be a URL of at most %d bytes", URL_BYTES_MAX);
}

static bool check_function(UNUSED const struct subscription_protocol *protocol, UNUSED struct arena *a,
                           struct slice endpoint, struct error *error) {
    return (endpoint.len <= URL_BYTES_MAX && slice_starts_with(endpoint, S("arn:")) &&
            function_name_in(endpoint).ptr) ||
           refuse_parameter(error, "Lambda endpoint ARN");
}

static const struct subscription_protocol PROTOCOLS[] = {
    {"sqs", check_queue, .may_be_raw = true, .takes_large_messages = true},
    {"http", check_url, push_over_http, .must_confirm = true, .may_be_raw = true},
    {"https", check_url, push_over_http, .must_confirm = true, .may_be_raw = true},
    {"lambda", check_function, push_to_function},
    {"email"},
    {"email-json"},
    {"sms"},
    {"application"},
    {"firehose"},
};

const struct subscription_protocol *protocol_named(struct slice name) {
    for (size_t i = 0; i < COUNT_OF(PROTOCOLS); i++)
        if (slice_equal_nocase(name, slice_of(PROTOCOLS[i].name))) return &PROTOCOLS[i];
    return NULL;
}
