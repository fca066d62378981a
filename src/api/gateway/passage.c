#include "api/gateway/passage.h"

#include "api/access/guard.h"
#include "api/routing.h"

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

struct passage *passage_new(struct gateway *gateway, struct http_exchange *x) {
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

struct passage *passage_begin(struct gateway *gateway, struct http_exchange *x) {
    struct passage *p = passage_new(gateway, x);
    uint8_t random[16];
    random_bytes(random, sizeof random);
    uuid_write(p->request_id, random);
    http_add_reply_header(x, S("x-amzn-RequestId"), slice_at(p->request_id, UUID_TEXT_LEN));
    return p;
}

void passage_respond(struct call *call) {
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
