#include "api/lambda/engine.h"
#include "api/lambda/handlers.h"
#include "base/encoding.h"
#include "base/json.h"
#include "base/json_string.h"
#include "base/simdjson_bridge.h"

enum { PAYLOAD_BYTES_MAX = 6 * MIB, EVENT_BYTES_MAX = MIB, CLIENT_CONTEXT_MAX = 3583 };

struct invoking {
    struct invocation invocation;
    struct visit *visit;
};

struct escapes {
    struct arena *arena;
    bool malformed;
};

static void *check_escapes(void *context, UNUSED void *parent, const struct json_event *event) {
    struct escapes *e = context;
    struct slice text = slice_at(event->escaped, event->escaped_len);
    if (event->type == JSON_TEXT && slice_contains(text, S("\\")))
        e->malformed |= !json_unescape(e->arena, text).ptr;
    return e;
}

static bool check_payload(struct request *r, struct slice payload, size_t max) {
    if (payload.len > max)
        return refuse(r->error, &LAMBDA_TOO_LARGE,
                      "Request must be smaller than %zu bytes for the InvokeFunction operation", max);
    struct arena a = {0};
    struct escapes escapes = {&a};
    payload = json_mend_surrogates(&a, payload);
    const char *fault = json_walk(payload.ptr, payload.len, PAYLOAD_DEPTH_MAX, check_escapes, &escapes);
    arena_free(&a);
    if (!fault && escapes.malformed) fault = "A string has a malformed escape";
    return !fault ||
           refuse(r->error, &LAMBDA_BAD_CONTENT, "Could not parse request body into json: %s", fault);
}

/* Written anew, so that it holds no line break. */
static bool read_client_context(struct request *r, struct slice *context) {
    struct slice given = value_text(r->input, "ClientContext"), text;
    if (!given.len) return true;
    const struct value *parsed = given.len <= CLIENT_CONTEXT_MAX && base64_decode(r->arena, given, &text)
                                     ? json_parse(r->arena, text, r->error)
                                     : NULL;
    if (!value_has_members(parsed))
        return refuse(r->error, &LAMBDA_BAD_CONTENT,
                      "Client context must be a valid Base64-encoded JSON object.");
    *context = base64_encode(r->arena, json_text(r->arena, parsed));
    return true;
}

static void on_invoked(struct invocation *invocation) {
    struct visit *visit = CONTAINER_OF(invocation, struct invoking, invocation)->visit;
    struct request *r = visit->request;
    value_add(r->arena, r->output, "Payload", VALUE_BYTES)->text = invocation->result;
    value_add_text(r->arena, r->output, "ExecutedVersion", S("$LATEST"));
    if (invocation->failed) value_add_text(r->arena, r->output, "FunctionError", S("Unhandled"));
    if (invocation->log_tail.len)
        value_add_text(r->arena, r->output, "LogResult", base64_encode(r->arena, invocation->log_tail));
    visit_end(visit);
}

static void start_invocation(struct visit *visit) {
    struct request *r = visit->request;
    struct invoking *invoking = r->state;
    invoking->visit = visit;
    if (!engine_invoke(visit->engine, r->resource_name, &invoking->invocation, r->error)) visit_end(visit);
}

static bool finish_with(struct request *r, int status) {
    value_add_int(r->arena, r->output, "StatusCode", status);
    request_finish(r);
    return true;
}

bool lambda_invoke(struct request *r) {
    struct slice type = value_text(r->input, "InvocationType"), log_type = value_text(r->input, "LogType"),
                 payload = value_text(r->input, "Payload");
    struct slice request_id = r->call->request_id.ptr ? r->call->request_id : uuid_random(r->arena);
    bool is_event = slice_is(type, "Event"), is_dry_run = slice_is(type, "DryRun"),
         wants_tail = slice_is(log_type, "Tail");
    if (type.ptr && !is_event && !is_dry_run && !slice_is(type, "RequestResponse"))
        return refuse_constraint(r, "InvocationType", type,
                                 "satisfy enum value set: [RequestResponse, Event, DryRun]");
    if (log_type.ptr && !wants_tail && !slice_is(log_type, "None"))
        return refuse_constraint(r, "LogType", log_type, "satisfy enum value set: [Tail, None]");
    if (!payload.len) payload = S("{}");
    if (!check_payload(r, payload, is_event ? EVENT_BYTES_MAX : PAYLOAD_BYTES_MAX)) return false;
    if (is_dry_run) return finish_with(r, 204);
    if (is_event) return event_enqueue(r, request_id, payload) && finish_with(r, 202);

    struct invoking *invoking = r->state = ARENA_NEW(r->arena, struct invoking);
    invoking->invocation =
        (struct invocation){r->arena, request_id, .payload = payload, wants_tail, on_invoked};
    return read_client_context(r, &invoking->invocation.client_context) &&
           (visit_start(r, start_invocation) ||
            refuse(r->error, &ERROR_UNAVAILABLE, "Functions are not running yet."));
}
