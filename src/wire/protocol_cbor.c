/* Smithy's RPC v2 with CBOR: POST /service/SERVICE/operation/ACTION. */
#include "wire/cbor_value.h"
#include "wire/protocol.h"

struct slice cbor_service_of(struct slice path) {
    struct slice service, rest = path;
    bool valid = slice_take_prefix(&rest, S("/service/")) && slice_next(&rest, '/', &service) &&
                 slice_take_prefix(&rest, S("operation/")) && !slice_contains(rest, S("/"));
    return valid ? slice_after_last(service, '.') : NO_SLICE;
}

static bool recognises(const struct wire_request *request) {
    return slice_is(request->method, "POST") && !request->target.ptr && cbor_service_of(request->path).ptr &&
           (!request->body.len || slice_equal_nocase(request->content_type, S("application/cbor")));
}

static bool decode(const struct wire_request *request, struct call *call, UNUSED struct slice *version) {
    call->action = slice_after_last(request->path, '/');
    call->dialect = DIALECT_TYPED;
    call->input = request->body.len ? cbor_parse(call->arena, request->body, &call->error)
                                    : value_new(call->arena, VALUE_OBJECT);
    if (!call->input) return false;
    return value_has_members(call->input) ||
           refuse(&call->error, &ERROR_MALFORMED, "The request's body must be a CBOR map.");
}

static void write_result(struct wire_reply *reply, const struct value *output) {
    reply->content_type = S("application/cbor");
    reply->header_name = S("smithy-protocol");
    reply->header_value = S("rpc-v2-cbor");
    cbor_write(reply->body, output ? output : &(struct value){.type = VALUE_OBJECT});
}

static void write_error(struct wire_reply *reply, const struct error *error) {
    struct arena *a = reply->arena;
    struct value body = {.type = VALUE_OBJECT};
    value_add_text(a, &body, "__type", slice_of(error->kind->type));
    value_add_text(a, &body, "message", slice_of(error->message));
    write_result(reply, &body);
    reply->headers = value_new(a, VALUE_MAP);
    value_add_text(a, reply->headers, "x-amzn-query-error",
                   arena_printf(a, "%s;%s", error->kind->code, error_culprit(error->kind)));
}

const struct protocol PROTOCOL_CBOR = {recognises, decode, write_result, write_error};
