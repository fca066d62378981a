/* POST /console/sign-in, /console/session, /console/sign-out and /console/call/SERVICE/ACTION, all in JSON.
 * Each ends in one call through the dispatcher. */
#include "api/access.h"
#include "api/access/guard.h"
#include "api/console/browser.h"
#include "api/console/console.h"
#include "api/routing.h"
#include "base/json.h"
#include "http/limits.h"

#define PREFIX "/console/"

/* Lives in the exchange's arena. */
struct visit {
    const struct gateway_options *options;
    struct http_exchange *exchange;
    struct call call;
    struct identity visitor;
    void (*on_success)(struct visit *); /* may add to the output */
};

bool console_takes(const struct http_exchange *x) {
    return slice_starts_with(x->path, S(PREFIX)) && slice_is(x->method, "POST") &&
           !slice_starts_with(http_header(x, S("authorization")), S("AWS"));
}

static void respond(struct call *call) {
    struct visit *v = CONTAINER_OF(call, struct visit, call);
    struct http_exchange *x = v->exchange;
    const struct error_kind *failure = call->error.kind;
    if (!call->output) call->output = value_new(x->arena, VALUE_OBJECT);
    if (failure) {
        value_add_text(x->arena, call->output, "__type", slice_of(failure->code));
        value_add_text(x->arena, call->output, "message", slice_of(call->error.message));
    } else if (v->on_success) {
        v->on_success(v);
    }
    json_write(&x->reply, call->output);
    http_add_reply_header(x, S("Content-Type"), S("application/json"));
    http_add_reply_header(x, S("Cache-Control"), S("no-store"));
    http_add_reply_header(x, S("X-Content-Type-Options"), S("nosniff"));
    http_respond(x, failure ? failure->status : 200);
}

static void aim(struct visit *v, struct identity caller, struct slice service, struct slice action) {
    v->call.caller = caller;
    v->call.service = service;
    v->call.action = action;
}

static void aim_at_spending(struct visit *v, const struct ticket *ticket) {
    struct arena *a = v->call.arena;
    aim(v, api_self(v->options->api), S("console"), S("SpendTicket"));
    v->call.input = value_new(a, VALUE_OBJECT);
    value_add_text(a, v->call.input, "Id", ticket->id);
    value_add_text(a, v->call.input, "Owner", ticket->owner);
    value_add_int(a, v->call.input, "IssuedMs", ticket->issued_ms);
}

static bool identify(const struct gateway_options *options, const struct http_exchange *x,
                     struct identity *identity, struct error *error) {
    struct ticket ticket = {api_root(options->api)};
    if (!options->no_auth && !session_find(options->api, x, &ticket, error)) return false;
    *identity = ticket.identity;
    return true;
}

/* The routes. Each aims the call, or fails. */

static void hand_out_session(struct visit *v) {
    value_add_text(v->call.arena, v->call.output, "Ticket",
                   session_begin(v->options->api, v->exchange, &v->visitor));
}

static bool sign_in_by_link(struct visit *v, struct slice link) {
    struct ticket ticket;
    struct ticket_office office = {v->options->api, v->call.arena, v->exchange->executor};
    if (!ticket_open(office, link, LINK_BINDING, LINK_LIFE_MS, &ticket)) {
        error_set(&v->call.error, &ERROR_SIGNED_OUT,
                  "This link has been used or has expired. Run 'sluice console' for a new one.");
        audit_stranger(&v->call, NO_SLICE);
        return false;
    }
    v->visitor = ticket.identity;
    aim_at_spending(v, &ticket);
    return true;
}

static bool sign_in_by_key(struct visit *v) {
    struct call *call = &v->call;
    struct slice key_id = value_text(call->input, "AccessKeyId"), secret;
    if (!key_id.len ||
        !access_find_key(v->options->api, v->exchange->executor, call->arena, key_id,
                         value_text(call->input, "SessionToken"), &v->visitor, &secret, &call->error) ||
        !secret_equal(secret, value_text(call->input, "SecretAccessKey"))) {
        error_set(&call->error, &ERROR_SIGNED_OUT,
                  "The access key or its secret is wrong, disabled or expired.");
        audit_stranger(call, key_id);
        return false;
    }
    aim(v, v->visitor, S("sts"), S("GetCallerIdentity"));
    return check_may_sign_in(&v->visitor, &call->error);
}

static bool sign_in(struct visit *v) {
    struct slice link = value_text(v->call.input, "Link");
    if (v->options->no_auth)
        return refuse(&v->call.error, &ERROR_INVALID_ACTION, "Under --no-auth the console needs no sign-in.");
    v->on_success = hand_out_session;
    return link.ptr ? sign_in_by_link(v, link) : sign_in_by_key(v);
}

static void forget_session(struct visit *v) { session_forget(v->exchange); }

static bool sign_out(struct visit *v) {
    struct ticket ticket;
    if (!session_find(v->options->api, v->exchange, &ticket, &v->call.error)) return false;
    aim_at_spending(v, &ticket);
    v->on_success = forget_session;
    return true;
}

static void describe_server(struct visit *v) {
    const struct api_options *server = api_options(v->options->api);
    struct arena *a = v->call.arena;
    value_add_text(a, v->call.output, "Region", slice_of(server->region));
    value_add_text(a, v->call.output, "Version", S(SLUICE_VERSION));
    value_add_bool(a, v->call.output, "NoAuth", server->no_auth);
    value_add_bool(a, v->call.output, "Clustered", server->cluster != NULL);
}

static bool choose_call(struct visit *v) {
    struct slice route = slice_skip(v->exchange->path, sizeof PREFIX - 1);
    if (slice_is(route, "sign-in")) return sign_in(v);
    if (slice_is(route, "sign-out")) return sign_out(v);
    if (!identify(v->options, v->exchange, &v->visitor, &v->call.error)) return false;
    if (slice_is(route, "session")) {
        aim(v, v->visitor, S("sts"), S("GetCallerIdentity"));
        v->on_success = describe_server;
        return true;
    }
    if (!slice_take_prefix(&route, S("call/")))
        return refuse(&v->call.error, &ERROR_INVALID_ACTION, "The console has no such route.");
    aim(v, v->visitor, slice_before(route, '/'), slice_after_last(route, '/'));
    /* A link would let a script trade a session for one that outlives it, in another browser. */
    return !slice_is(v->call.service, "console") ||
           refuse(&v->call.error, &ERROR_ACCESS_DENIED, "A sign-in link takes a signed request.");
}

static bool read_input(struct visit *v) {
    struct call *call = &v->call;
    call->input = json_parse(call->arena, v->exchange->body, &call->error);
    return value_has_members(call->input) ||
           (call->input &&
            refuse(&call->error, &ERROR_MALFORMED, "The request's body must be a JSON object."));
}

static void abandon(struct http_exchange *x) {
    struct visit *v = x->context;
    v->options->dispatcher->abandon(v->options->dispatcher, &v->call);
}

void console_handle(const struct gateway_options *options, struct http_exchange *x,
                    const struct call *begun) {
    struct visit *v = ARENA_NEW(x->arena, struct visit);
    *v = (struct visit){options, x, *begun};
    v->call.executor = x->executor;
    v->call.path = S("/"); /* it names no queue, but shows that the call crossed a network */
    v->call.dialect = DIALECT_TYPED;
    v->call.done = respond;
    if (!check_origin(options, x, &v->call.error) || !read_input(v) || !choose_call(v)) {
        respond(&v->call);
        return;
    }
    x->context = v;
    x->on_client_left = abandon;
    options->dispatcher->call(options->dispatcher, &v->call);
}

size_t console_body_limit(const struct gateway_options *options, struct http_exchange *x) {
    struct slice route = x->path;
    struct identity identity;
    struct error ignored;
    if (!slice_take_prefix(&route, S(PREFIX "call/")) ||
        (options && !(check_origin(options, x, &ignored) && identify(options, x, &identity, &ignored))))
        return HTTP_STRANGERS_BODY_BYTES_MAX;
    return service_body_limit(service_of_scope(slice_before(route, '/')));
}
