#include "api/gateway.h"

#include <ctype.h>

#include "api/access.h"
#include "api/access/guard.h"
#include "api/console/console.h"
#include "api/plain_routes.h"
#include "api/routing.h"
#include "api/sns/links.h"
#include "auth/browser.h"
#include "auth/verifier.h"
#include "base/clock.h"
#include "base/encoding.h"
#include "http/limits.h"
#include "wire/gzip.h"
#include "wire/protocol.h"

enum { HOST_LEN_MAX = 260, QUOTED_MAX = 100 };

struct gateway {
    struct gateway_options options;
    struct verifier verifiers[]; /* one for each loop */
};

/* One exchange on its way through. Lives in the exchange's arena. */
struct passage {
    struct gateway *gateway;
    struct http_exchange *exchange;
    struct sigv4_request http;
    struct wire_request request;
    const struct protocol *protocol;
    const struct service_wire *service; /* the best guess, until the request is decoded */
    struct claim claim;
    struct slice secret; /* of the claim's key */
    bool is_link;
    char request_id[UUID_TEXT_LEN];
    struct dispatcher *dispatcher; /* which may outlast the gateway */
    struct call call;
};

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

static struct slice request_header(const struct wire_request *request, struct slice name) {
    return http_header(CONTAINER_OF(request, struct passage, request)->exchange, name);
}

/* A route comes first: the payload of an Invoke may have any content type. */
static void find_route(struct passage *p) {
    p->request.header = request_header;
    const struct service_wire *service =
        service_of_path(p->request.method, p->request.path, &p->request.route);
    if (!service) return;
    p->protocol = &PROTOCOL_REST_JSON;
    p->service = service;
}

static const struct service_wire *first_guess_of_service(const struct passage *p) {
    if (p->protocol == &PROTOCOL_JSON) return service_of_target(p->request.target);
    if (p->protocol == &PROTOCOL_CBOR) return service_of_cbor(cbor_service_of(p->request.path));
    return p->protocol == &PROTOCOL_PROMETHEUS ? service_of_scope(S("monitoring")) : api_service_wire(0);
}

static struct passage *passage_new(struct gateway *gateway, struct http_exchange *x) {
    struct passage *p = ARENA_NEW(x->arena, struct passage);
    p->gateway = gateway;
    p->exchange = x;
    p->http = (struct sigv4_request){x->method, x->path, x->query, x->headers, x->header_count, x->body};
    p->request = (struct wire_request){.method = x->method,
                                       .query = x->query,
                                       .path = x->path,
                                       .body = x->body,
                                       .content_type = wire_media_type(http_header(x, S("content-type"))),
                                       .accept = wire_media_type(http_header(x, S("accept"))),
                                       .target = http_header(x, S("x-amz-target"))};
    p->protocol = protocol_of(&p->request);
    p->service = first_guess_of_service(p);
    find_route(p);
    p->call.arena = x->arena;
    p->call.source_ip = x->client_address;
    p->call.secure = x->secure;
    p->call.delivery_budget = x->delivery_budget;
    return p;
}

static struct passage *passage_begin(struct gateway *gateway, struct http_exchange *x) {
    struct passage *p = passage_new(gateway, x);
    uint8_t random[16];
    random_bytes(random, sizeof random);
    uuid_write(p->request_id, random);
    http_add_reply_header(x, S("x-amzn-RequestId"), slice_at(p->request_id, UUID_TEXT_LEN));
    return p;
}

static void respond(struct call *call) {
    struct passage *p = CONTAINER_OF(call, struct passage, call);
    if (p->is_link && call->error.kind) audit_stranger(call, NO_SLICE);
    struct http_exchange *x = p->exchange;
    struct wire_reply reply = {.request = &p->request,
                               .service = p->service,
                               .action = call->action,
                               .request_id = slice_at(p->request_id, UUID_TEXT_LEN),
                               .arena = x->arena,
                               .body = &x->reply};
    if (call->error.kind)
        p->protocol->write_error(&reply, &call->error);
    else
        p->protocol->write_result(&reply, call->output);
    http_add_reply_header(x, S("Content-Type"), reply.content_type);
    if (reply.header_name.ptr) http_add_reply_header(x, reply.header_name, reply.header_value);
    VALUE_EACH(header, reply.headers) http_add_reply_header(x, header->key, header->text);
    http_respond(x, call->error.kind ? call->error.kind->status : reply.status ? reply.status : 200);
}

/* Requests that are for no service of ours. */

static bool is_signed_for_another_service(const struct passage *p) {
    return p->claim.service.len && !service_of_scope(p->claim.service);
}

/* `named` is how the request names its service, apart from its signature. */
static bool refuse_service(struct passage *p, const char *what, struct slice named) {
    p->service = NULL;
    if (is_signed_for_another_service(p)) {
        what = "AWS service";
        named = p->claim.service;
    }
    if (!named.len) return refuse(&p->call.error, &ERROR_INVALID_ACTION, "%s", "");
    return refuse(&p->call.error, &ERROR_INVALID_ACTION, "Sluice does not implement the %s %.*s.", what,
                  SLICE_ARG(slice_head(named, QUOTED_MAX)));
}

static void respond_to_no_protocol(struct passage *p) {
    const struct service_wire *signed_for = service_of_scope(p->claim.service);
    if (signed_for && signed_for->routes) {
        p->protocol = &PROTOCOL_REST_JSON;
        refuse_service(p, "operation",
                       arena_printf(p->call.arena, "%.*s %.*s", SLICE_ARG(p->request.method),
                                    SLICE_ARG(p->request.path)));
        respond(&p->call);
        return;
    }
    if (p->request.target.ptr || !is_signed_for_another_service(p)) {
        buffer_add(&p->exchange->reply, S("<UnknownOperationException/>\n"));
        http_respond(p->exchange, 404);
        return;
    }
    struct slice name = p->claim.service;
    bool reads_xml = slice_is(name, "s3") || slice_is(name, "route53") || slice_is(name, "cloudfront");
    p->protocol = reads_xml ? &PROTOCOL_QUERY : &PROTOCOL_REST_JSON;
    refuse_service(p, "", NO_SLICE);
    respond(&p->call);
}

/* The steps from a request to a call, in their order. */

static bool check_target(struct passage *p) {
    if (p->service) return true;
    /* Amazon gives no message to a caller who signed for the service but misspelt the target. */
    return refuse_service(p, "operation", p->claim.service.len ? NO_SLICE : p->request.target);
}

static bool is_host(struct slice host) {
    for (size_t i = 0; i < host.len; i++)
        if (!isalnum((uint8_t)host.ptr[i]) && !memchr(".:-_[]", host.ptr[i], 6)) return false;
    return host.len && host.len <= HOST_LEN_MAX;
}

static bool set_endpoint(struct passage *p, struct slice host) {
    const struct slice scheme = p->exchange->https ? S("https://") : S("http://");
    p->call.endpoint = slice_of(p->gateway->options.public_url);
    if (p->call.endpoint.ptr) return true;
    if (!is_host(host))
        return refuse(&p->call.error, &ERROR_MALFORMED,
                      "The Host header must be a host name and an optional port.");
    char *endpoint = arena_alloc(p->call.arena, scheme.len + host.len);
    memcpy(mempcpy(endpoint, scheme.ptr, scheme.len), host.ptr, host.len);
    p->call.endpoint = slice_at(endpoint, scheme.len + host.len);
    return true;
}

static bool find_endpoint(struct passage *p) { return set_endpoint(p, http_header(p->exchange, S("host"))); }

/* A function's request that was meant for Amazon keeps the Host that it signed, and names the server in a
 * header that is not signed. So that counts only with a key lent to a process here, which crosses no network.
 */
static bool follow_redirection(struct passage *p) {
    if (!p->call.caller.service.ptr && !p->gateway->options.no_auth) return true;
    struct slice host = http_header(p->exchange, S("x-sluice-host"));
    return !host.ptr || set_endpoint(p, host);
}

static bool turn_away(struct passage *p) {
    audit_stranger(&p->call, p->claim.key_id);
    return false;
}

/* All of authentication that the head is enough for. */
static bool identify(struct passage *p) {
    const struct gateway_options *options = &p->gateway->options;
    struct error *error = &p->call.error;
    p->call.caller = api_root(options->api);
    if (options->no_auth)
        return !is_from_browser(&p->http) ||
               refuse(
                   error, &ERROR_ACCESS_DENIED,
                   "This request looks like a web browser's, and under --no-auth Sluice refuses those, since "
                   "any "
                   "page could send one. Use an SDK or curl, or run without --no-auth and sign the request.");
    if (!p->claim.key_id.ptr) return refuse_unsigned(error, p->call.endpoint);
    return access_find_key(options->api, p->exchange->executor, p->call.arena, p->claim.key_id,
                           p->claim.token, &p->call.caller, &p->secret, error);
}

static bool authenticate(struct passage *p) {
    const struct gateway_options *options = &p->gateway->options;
    bool genuine = identify(p) && (options->no_auth ||
                                   verifier_check(&p->gateway->verifiers[p->exchange->loop_index], &p->http,
                                                  &p->claim, p->secret, system_wall_ms(), &p->call.error));
    return genuine ? follow_redirection(p) : turn_away(p);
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
    return p->service || refuse_service(p, "API of Version", version);
}

static bool check_scope(struct passage *p) {
    if (p->gateway->options.no_auth || slice_is(p->claim.service, p->service->name)) return true;
    error_set(&p->call.error, &ERROR_SIGNATURE_MISMATCH,
              "Credential should be scoped to correct service: '%s'. ", p->service->name);
    return turn_away(p);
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
    p->call.done = respond;
    x->context = p;
    x->on_client_left = abandon;
    p->dispatcher->call(p->dispatcher, &p->call);
}

static bool speaks_wrong_json(const struct passage *p) {
    return p->protocol == &PROTOCOL_JSON && p->service &&
           !slice_equal_nocase(p->request.content_type, slice_of(p->service->json_content_type));
}

/* With no authentication a claim only helps to find the service, so a malformed one does no harm. */
static bool read_claim(struct passage *p) {
    if (!claim_read(p->call.arena, &p->http, &p->claim, &p->call.error) && !p->gateway->options.no_auth)
        return false;
    p->call.error.kind = NULL;
    return true;
}

static bool require_claim(struct passage *p) { return read_claim(p) || turn_away(p); }

static bool names_known_key(struct passage *p) {
    if (p->gateway) return read_claim(p) && find_endpoint(p) && identify(p);
    UNUSED bool names_service = claim_read(p->call.arena, &p->http, &p->claim, &p->call.error);
    return true;
}

size_t gateway_body_limit(void *gateway, struct http_exchange *x) {
    struct passage *p = passage_new(gateway, x);
    if (console_takes(x)) return console_body_limit(gateway ? &p->gateway->options : NULL, x);
    if (!names_known_key(p)) return HTTP_STRANGERS_BODY_BYTES_MAX;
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
    bool decoded = find_endpoint(p) && decode(p);
    p->service = service_of_scope(S("sns"));
    p->is_link = true;
    p->call.caller = (struct identity){IDENTITY_NOBODY};
    p->call.action = topic_link_action(p->exchange); /* whatever a second Action says */
    if (decoded)
        dispatch(p);
    else
        respond(&p->call);
}

/* Prometheus signs for Amazon's "aps", so here any scope will do. */
static bool admit_scraper(struct passage *p) {
    const struct gateway_options *options = &p->gateway->options;
    struct slice credentials = http_header(p->exchange, S("authorization")),
                 token = slice_of(options->metrics_token);
    bool has_token = slice_equal_nocase(slice_head(credentials, 7), S("Bearer "));
    p->call.caller = api_self(options->api);
    if (options->open_metrics ||
        (has_token && token.len && secret_equal(slice_trim(slice_skip(credentials, 7)), token)))
        return true;
    if (options->no_auth || (!has_token && (credentials.ptr || p->request.query.len)))
        return require_claim(p) && find_endpoint(p) && authenticate(p);
    error_set(&p->call.error, &ERROR_ACCESS_DENIED,
              "/metrics needs SLUICE_METRICS_TOKEN as a bearer token, or a signature, unless the server runs "
              "with --open-metrics.");
    return turn_away(p);
}

void gateway_handle(void *gateway, struct http_exchange *x) {
    struct passage *p = passage_begin(gateway, x);
    if (plain_route_respond(x) || topic_certificate_respond(p->gateway->options.dispatcher, x)) return;
    if (p->protocol == &PROTOCOL_PROMETHEUS) {
        if (admit_scraper(p) && decode(p))
            dispatch(p);
        else
            respond(&p->call);
        return;
    }

    if (console_takes(x) && find_endpoint(p)) {
        console_handle(&p->gateway->options, x, &p->call);
        return;
    }

    bool claim_will_do = require_claim(p);
    if (!p->protocol || speaks_wrong_json(p))
        respond_to_no_protocol(p);
    else if (claim_will_do && is_link(p))
        follow_link(p);
    else if (claim_will_do && check_target(p) && find_endpoint(p) && authenticate(p) && decode(p) &&
             check_scope(p))
        dispatch(p);
    else
        respond(&p->call);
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
    if (status != 413 || console_takes(x) || names_known_key(p))
        error_set(&p->call.error, &kind, "%s", reason);
    else
        turn_away(p);
    respond(&p->call);
}
