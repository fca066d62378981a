/* Prometheus's scrape, which is one action with a result in plain text. */
#include "wire/protocol.h"

static bool recognises(const struct wire_request *request) {
    return slice_is(request->path, "/metrics") &&
           (slice_is(request->method, "GET") || slice_is(request->method, "HEAD"));
}

static bool decode(UNUSED const struct wire_request *request, struct call *call,
                   UNUSED struct slice *version) {
    call->action = S("GetPrometheusMetrics");
    call->dialect = DIALECT_TYPED;
    return true;
}

static void write_result(struct wire_reply *reply, const struct value *output) {
    reply->content_type = S("text/plain; version=0.0.4; charset=utf-8");
    buffer_add(reply->body, value_text(output, "Text"));
}

static void write_error(struct wire_reply *reply, const struct error *error) {
    reply->content_type = S("text/plain; charset=utf-8");
    reply->header_name = S("X-Content-Type-Options");
    reply->header_value = S("nosniff");
    buffer_printf(reply->body, "%s: %s\n", error->kind->code, error->message);
}

const struct protocol PROTOCOL_PROMETHEUS = {recognises, decode, write_result, write_error};
