#include "base/encoding.h"
#include "base/json.h"
#include "wire/rest.h"

#define EACH_BINDING(binding, list) \
    for (const struct rest_binding *binding = (list); binding && binding->name; binding++)

static bool decode_text(struct call *call, struct slice encoded, bool in_query, struct slice *text) {
    return (percent_decode(call->arena, encoded, in_query, text) && utf8_valid(*text)) ||
           refuse(&call->error, &ERROR_MALFORMED,
                  "The request's path or query is not percent-encoded UTF-8.");
}

/* With a call, also adds the path's members to its input. */
static bool match_path(const char *pattern, struct slice path, struct call *call) {
    struct slice expected = slice_of(pattern), wanted, given;
    if (slice_ends_with(path, S("/"))) path.len--;
    while (slice_next(&expected, '/', &wanted)) {
        if (!slice_next(&path, '/', &given)) return false;
        if (!slice_take_prefix(&wanted, S("{"))) {
            if (!slice_equal(wanted, given)) return false;
        } else if (call) {
            if (!decode_text(call, given, false, &given)) return false;
            value_set(call->input, slice_before(wanted, '}'), value_new_text(call->arena, given));
        }
    }
    return !path.ptr;
}

const struct rest_route *rest_route_find(const struct rest_route *routes, struct slice method,
                                         struct slice path) {
    for (; routes && routes->method; routes++)
        if (slice_is(method, routes->method) && match_path(routes->path, path, NULL)) return routes;
    return NULL;
}

static bool bind_parameter(struct call *call, const struct rest_binding *binding, struct slice encoded) {
    struct slice text;
    int64_t number;
    if (!decode_text(call, encoded, true, &text)) return false;
    if (binding->type == VALUE_LIST)
        value_add_text(call->arena, value_ensure(call->arena, call->input, binding->member, VALUE_LIST), NULL,
                       text);
    else if (binding->type == VALUE_INT && slice_to_int(text, &number))
        value_set_int(call->arena, call->input, binding->member, number);
    else
        value_set_text(call->arena, call->input, binding->member, text);
    return true;
}

static bool bind_query(const struct wire_request *request, struct call *call) {
    for (struct slice rest = request->query, pair, name; slice_next(&rest, '&', &pair);) {
        if (!slice_next(&pair, '=', &name) || !pair.len) continue;
        EACH_BINDING(binding, request->route->query) {
            if (slice_is(name, binding->name) && !bind_parameter(call, binding, pair)) return false;
        }
    }
    return true;
}

static bool read_body(const struct wire_request *request, struct call *call) {
    const char *payload = request->route->payload;
    if (request->body.len && !payload) {
        call->input = json_parse(call->arena, request->body, &call->error);
        return call->input &&
               (value_has_members(call->input) ||
                refuse(&call->error, &ERROR_MALFORMED, "The request's body must be a JSON object."));
    }
    call->input = value_new(call->arena, VALUE_OBJECT);
    if (request->body.len) value_add(call->arena, call->input, payload, VALUE_BYTES)->text = request->body;
    return true;
}

static bool decode(const struct wire_request *request, struct call *call, UNUSED struct slice *version) {
    call->action = slice_of(request->route->action);
    call->dialect = DIALECT_TYPED;
    if (!read_body(request, call)) return false;
    EACH_BINDING(binding, request->route->headers) {
        struct slice text = request->header(request, slice_of(binding->name));
        if (text.ptr && utf8_valid(text)) value_set_text(call->arena, call->input, binding->member, text);
    }
    return bind_query(request, call) && match_path(request->route->path, request->path, call);
}

static void write_result(struct wire_reply *reply, const struct value *output) {
    const struct rest_route *route = reply->request->route;
    reply->content_type = S("application/json");
    reply->status = (int)value_int(output, "StatusCode", route->status);
    reply->headers = value_new(reply->arena, VALUE_MAP);
    EACH_BINDING(binding, route->reply_headers)
    value_add_text(reply->arena, reply->headers, binding->name, value_text(output, binding->member));
    if (route->payload)
        buffer_add(reply->body, value_text(output, route->payload));
    else if (output)
        json_write(reply->body, output);
}

static void write_error(struct wire_reply *reply, const struct error *error) {
    struct arena *a = reply->arena;
    reply->content_type = S("application/json");
    reply->header_name = S("x-amzn-ErrorType");
    reply->header_value = slice_after_last(slice_of(error->kind->type), '#');

    struct value body = {.type = VALUE_OBJECT};
    value_add_text(a, &body, "__type", slice_of(error->kind->type));
    value_add_text(a, &body, "Type", error->kind->status >= 500 ? S("Service") : S("User"));
    /* The models spell it one way for some errors, and the other way for the rest. */
    value_add_text(a, &body, "message", slice_of(error->message));
    value_add_text(a, &body, "Message", slice_of(error->message));
    if (error->kind->status == 429) value_add_text(a, &body, "Reason", slice_of(error->kind->code));
    json_write(reply->body, &body);
}

const struct protocol PROTOCOL_REST_JSON = {
    .decode = decode, .write_result = write_result, .write_error = write_error};
