#include "api/sns/links.h"

#include "api/sns/sns.h"
#include "wire/form.h"

struct fetch {
    struct call call;
    struct http_exchange *exchange;
};

static void send_certificate(struct call *call) {
    struct http_exchange *x = CONTAINER_OF(call, struct fetch, call)->exchange;
    http_add_reply_header(x, S("Content-Type"), S("text/plain"));
    buffer_add(&x->reply,
               call->output ? value_text(call->output, "Certificate") : slice_of(call->error.message));
    http_respond(x, call->output ? 200 : call->error.kind->status);
}

bool topic_certificate_respond(struct dispatcher *dispatcher, struct http_exchange *x) {
    if (!slice_starts_with(x->path, S(CERTIFICATE_PATH_PREFIX)) ||
        !(slice_is(x->method, "GET") || slice_is(x->method, "HEAD")))
        return false;
    struct fetch *fetch = ARENA_NEW(x->arena, struct fetch);
    *fetch = (struct fetch){{.arena = x->arena,
                             .executor = x->executor,
                             .caller = {IDENTITY_SERVER},
                             .service = S("sns"),
                             .action = S("GetSigningCertificate"),
                             .input = value_new(x->arena, VALUE_OBJECT),
                             .done = send_certificate},
                            x};
    value_add_text(x->arena, fetch->call.input, "Path", x->path);
    dispatcher->call(dispatcher, &fetch->call);
    return true;
}

struct slice topic_link_action(const struct http_exchange *x) {
    if (!slice_is(x->method, "GET") || x->body.len) return NO_SLICE;
    struct slice named = form_find(x->query, S("Action"));
    for (const struct action *action = SNS_SERVICE.actions; action->name; action++)
        if (action->flags & ACTION_BY_LINK && slice_is(named, action->name)) return named;
    return NO_SLICE;
}
