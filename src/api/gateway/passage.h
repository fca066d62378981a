/* The gateway's parts. Each check that returns false has set the error of the passage's call. */
#pragma once

#include "api/gateway.h"
#include "auth/verifier.h"
#include "base/encoding.h"
#include "wire/protocol.h"

enum { QUOTED_MAX = 100 }; /* of the caller's text, in an error */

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
    struct task task;
};

/* passage.c: which protocol a request speaks, and the reply in it. `gateway` may be NULL. */

struct passage *passage_new(struct gateway *gateway, struct http_exchange *x);
/* The same for one that is to get a reply, and so has a request id. */
struct passage *passage_begin(struct gateway *gateway, struct http_exchange *x);
void passage_respond(struct call *call);

/* unknown.c: requests that are for no service of ours. */

/* `named` is how the request names its service, apart from its signature. */
bool refuse_unknown_service(struct passage *p, const char *what, struct slice named);
void respond_to_no_protocol(struct passage *p);

/* caller.c: who is calling, and by which address. A refusal is audited, unless it says otherwise. */

MUST_USE bool passage_find_endpoint(struct passage *p); /* not audited */
MUST_USE bool caller_read_claim(struct passage *p);
MUST_USE bool caller_authenticate(struct passage *p);
/* Its two halves, of which the second reads the whole body and may run on any thread. */
MUST_USE bool caller_identify(struct passage *p);
MUST_USE bool caller_verify(struct passage *p, struct verifier *verifier);
/* Once the request is decoded. */
MUST_USE bool caller_check_scope(struct passage *p);
/* In place of all of these, for /metrics. */
MUST_USE bool caller_may_scrape(struct passage *p);
/* From the head alone, and not audited. With no gateway, every key counts as known. */
MUST_USE bool caller_names_known_key(struct passage *p);
/* Audits the error that is set. */
bool caller_turn_away(struct passage *p);
