/* JSON 1.0 and 1.1. */
#include "base/json.h"
#include "wire/protocol.h"

#define JSON_1_0 "application/x-amz-json-1.0"
#define JSON_1_1 "application/x-amz-json-1.1"

static bool recognises(const struct wire_request *request) {
    return slice_is(request->method, "POST") &&
           (slice_equal_nocase(request->content_type, S(JSON_1_0)) ||
            (request->target.ptr && slice_equal_nocase(request->content_type, S(JSON_1_1))));
}

static bool decode(const struct wire_request *request, struct call *call, UNUSED struct slice *version) {
    call->action = slice_after_last(request->target, '.');
    call->dialect = DIALECT_TYPED;
    call->input = json_parse(call->arena, request->body.len ? request->body : S("{}"), &call->error);
    if (!call->input) return false;
    return value_has_members(call->input) ||
           refuse(&call->error, &ERROR_MALFORMED, "The request's body must be a JSON object.");
}

static void write_result(struct wire_reply *reply, const struct value *output) {
    reply->content_type = slice_of(reply->service->json_content_type);
    if (output) json_write(reply->body, output);
}

static void write_error_body(struct wire_reply *reply, const struct error_kind *kind, const char *message) {
    struct value body = {.type = VALUE_OBJECT};
    value_add_text(reply->arena, &body, "__type", slice_of(kind->type));
    if (*message)
        value_add_text(reply->arena, &body, kind->capital_message ? "Message" : "message", slice_of(message));
    json_write(reply->body, &body);
}

static void write_error(struct wire_reply *reply, const struct error *error) {
    const struct error_kind *kind = error->kind;
    /* A service that began with Query sends its old codes too, since users' programs test for those. */
    bool has_query_codes = reply->service && reply->service->query_version;
    if (has_query_codes) {
        reply->header_name = S("x-amzn-query-error");
        reply->header_value = arena_printf(reply->arena, "%s;%s", kind->code, error_culprit(kind));
    }
    reply->content_type =
        slice_equal_nocase(reply->request->content_type, S(JSON_1_1)) ? S(JSON_1_1) : S(JSON_1_0);
    write_error_body(reply, kind, has_query_codes && kind == &ERROR_INVALID_ACTION ? "" : error->message);
}

const struct protocol PROTOCOL_JSON = {recognises, decode, write_result, write_error};
