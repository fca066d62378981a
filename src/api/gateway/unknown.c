#include "api/gateway/passage.h"
#include "api/routing.h"

static bool is_signed_for_another_service(const struct passage *p) {
    return p->claim.service.len && !service_of_scope(p->claim.service);
}

bool refuse_unknown_service(struct passage *p, const char *what, struct slice named) {
    p->service = NULL;
    if (is_signed_for_another_service(p)) {
        what = "AWS service";
        named = p->claim.service;
    }
    if (!named.len) return refuse(&p->call.error, &ERROR_INVALID_ACTION, "%s", "");
    return refuse(&p->call.error, &ERROR_INVALID_ACTION, "Sluice does not implement the %s %.*s.", what,
                  SLICE_ARG(slice_head(named, QUOTED_MAX)));
}

void respond_to_no_protocol(struct passage *p) {
    const struct service_wire *signed_for = service_of_scope(p->claim.service);
    if (signed_for && signed_for->routes) {
        p->protocol = &PROTOCOL_REST_JSON;
        refuse_unknown_service(p, "operation",
                               arena_printf(p->call.arena, "%.*s %.*s", SLICE_ARG(p->request.method),
                                            SLICE_ARG(p->request.path)));
        passage_respond(&p->call);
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
    refuse_unknown_service(p, "", NO_SLICE);
    passage_respond(&p->call);
}
