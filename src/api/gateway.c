#include "api/access.h"
#include "api/console/console.h"
#include "api/gateway/passage.h"
#include "api/plain_routes.h"
#include "api/routing.h"
#include "api/sns/links.h"
#include "http/limits.h"
#include "wire/gzip.h"

enum { BULKY_BYTES = MIB };

struct gateway *gateway_new(const struct gateway_options *options) {
    struct gateway *gateway =
        allocate_zeroed(sizeof *gateway + options->loop_count * sizeof(struct verifier));
    gateway->options = *options;
    return gateway;
}

void gateway_free(struct gateway *gateway) {
    for (size_t i = 0; i < gateway->options.loop_count; i++) verifier_free(&gateway->verifiers[i]);
    free(gateway);
}

/* The steps from a request to a call, in their order. */

static bool check_target(struct passage *p) {
    if (p->service) return true;
    /* Amazon gives no message to a caller who signed for the service but misspelt the target. */
    return refuse_unknown_service(p, "operation", p->claim.service.len ? NO_SLICE : p->request.target);
}

/* A compressed form does not show its service, so for those the signature's scope says. */
static bool expand_body(struct passage *p) {
    struct slice encoding = http_header(p->exchange, S("content-encoding"));
    if (!encoding.len || slice_equal_nocase(encoding, S("identity"))) return true;
    const struct service_wire *signed_for = service_of_scope(p->claim.service);
    if (slice_equal_nocase(encoding, S("gzip")) &&
        (p->service->takes_gzip || (signed_for && signed_for->takes_gzip)))
        return gunzip(p->call.arena, &p->request.body, HTTP_BODY_BYTES_MAX, &p->call.error);
    return refuse(&p->call.error, &ERROR_MALFORMED, "Sluice does not implement Content-Encoding: %.*s.",
                  SLICE_ARG(slice_head(encoding, QUOTED_MAX)));
}

static bool decode(struct passage *p) {
    struct slice version = NO_SLICE;
    if (!expand_body(p) || !p->protocol->decode(&p->request, &p->call, &version)) return false;
    if (p->call.dialect == DIALECT_QUERY) p->service = service_of_query(version, p->claim.service);
    return p->service || refuse_unknown_service(p, "API of Version", version);
}

static void abandon(struct http_exchange *x) {
    struct passage *p = x->context;
    p->dispatcher->abandon(p->dispatcher, &p->call);
}

static void dispatch(struct passage *p) {
    struct http_exchange *x = p->exchange;
    p->dispatcher = p->gateway->options.dispatcher;
    p->call.executor = x->executor;
    p->call.service = slice_of(p->service->name);
    p->call.path = sigv4_normal_path(x->arena, x->path);
    p->call.trace_header = http_header(x, S("x-amzn-trace-id"));
    p->call.request_id = slice_at(p->request_id, UUID_TEXT_LEN);
    p->call.done = passage_respond;
    x->context = p;
    x->on_client_left = abandon;
    p->dispatcher->call(p->dispatcher, &p->call);
}

/* A function's code or payload may be tens of megabytes, which are hashed and parsed away from the loop. The
 * gateway lasts until such a request is answered. */

static void dispatch_bulky(struct task *task) {
    struct passage *p = CONTAINER_OF(task, struct passage, task);
    if (p->call.error.kind)
        passage_respond(&p->call);
    else
        dispatch(p);
}

static void read_bulky(struct task *task) {
    struct passage *p = CONTAINER_OF(task, struct passage, task);
    struct verifier verifier = {0};
    bool is_call = caller_verify(p, &verifier) && decode(p) && caller_check_scope(p);
    ASSERT(is_call || p->call.error.kind);
    verifier_free(&verifier);
    task->run = dispatch_bulky;
    p->exchange->executor->post(p->exchange->executor, task);
}

static void take_bulky(struct passage *p) {
    p->task.run = read_bulky;
    if (passage_find_endpoint(p) && caller_identify(p))
        p->exchange->executor->offload(p->exchange->executor, &p->task);
    else
        passage_respond(&p->call);
}

static bool speaks_wrong_json(const struct passage *p) {
    return p->protocol == &PROTOCOL_JSON && p->service &&
           !slice_equal_nocase(p->request.content_type, slice_of(p->service->json_content_type));
}

size_t gateway_body_limit(void *gateway, struct http_exchange *x) {
    struct passage *p = passage_new(gateway, x);
    if (console_takes(x)) return console_body_limit(gateway ? &p->gateway->options : NULL, x);
    if (!caller_names_known_key(p)) return HTTP_STRANGERS_BODY_BYTES_MAX;
    return service_body_limit(service_of_scope(p->claim.service));
}

bool gateway_only_dispatches(struct http_exchange *x) {
    if (is_plain_route(x)) return true;
    struct passage *p = passage_new(NULL, x);
    UNUSED bool refused_by_any = claim_read(x->arena, &p->http, &p->claim, &p->call.error);
    const struct service_wire *queues = service_of_scope(S("sqs"));
    bool is_for_queues = p->protocol == &PROTOCOL_JSON
                             ? p->service == queues
                             : p->protocol == &PROTOCOL_QUERY && service_of_scope(p->claim.service) == queues;
    return is_for_queues && !console_takes(x) && !access_is_lent(p->claim.key_id);
}

/* A topic's link bears a token in place of a signature. */
static bool is_link(const struct passage *p) {
    return !p->claim.key_id.ptr && p->protocol != &PROTOCOL_JSON && topic_link_action(p->exchange).ptr;
}

static void follow_link(struct passage *p) {
    bool decoded = passage_find_endpoint(p) && decode(p);
    p->service = service_of_scope(S("sns"));
    p->is_link = true;
    p->call.caller = (struct identity){IDENTITY_NOBODY};
    p->call.action = topic_link_action(p->exchange); /* whatever a second Action says */
    if (decoded)
        dispatch(p);
    else
        passage_respond(&p->call);
}

void gateway_handle(void *gateway, struct http_exchange *x) {
    struct passage *p = passage_begin(gateway, x);
    if (plain_route_respond(x) || topic_certificate_respond(p->gateway->options.dispatcher, x)) return;
    if (p->protocol == &PROTOCOL_PROMETHEUS) {
        if (caller_may_scrape(p) && decode(p))
            dispatch(p);
        else
            passage_respond(&p->call);
        return;
    }

    if (console_takes(x) && passage_find_endpoint(p)) {
        console_handle(&p->gateway->options, x, &p->call);
        return;
    }

    bool claim_will_do = caller_read_claim(p);
    if (!p->protocol || speaks_wrong_json(p))
        respond_to_no_protocol(p);
    else if (claim_will_do && is_link(p))
        follow_link(p);
    else if (claim_will_do && p->request.route && x->body.len > BULKY_BYTES)
        take_bulky(p);
    else if (claim_will_do && check_target(p) && passage_find_endpoint(p) && caller_authenticate(p) &&
             decode(p) && caller_check_scope(p))
        dispatch(p);
    else
        passage_respond(&p->call);
}

void gateway_reject(void *gateway, struct http_exchange *x, int status, const char *reason) {
    struct error_kind kind = ERROR_MALFORMED;
    if (status == 413)
        kind = (struct error_kind){"RequestEntityTooLarge",
                                   "com.amazon.coral.service#RequestEntityTooLargeException"};
    if (status >= 500) kind = ERROR_UNAVAILABLE;
    kind.status = status;

    struct passage *p = passage_begin(gateway, x);
    if (!p->protocol) p->protocol = &PROTOCOL_QUERY;
    /* A stranger's limit is low, and what the caller has to mend is the key. */
    if (status != 413 || console_takes(x) || caller_names_known_key(p))
        error_set(&p->call.error, &kind, "%s", reason);
    else
        caller_turn_away(p);
    passage_respond(&p->call);
}
