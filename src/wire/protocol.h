/* The AWS protocols: each reads an HTTP request into a call and writes the call's result. */
#pragma once

#include "base/call.h"
#include "wire/service_wire.h"

/* The parts of an HTTP request that say what it asks. A header that was not sent is absent. */
struct wire_request {
    struct slice method, query, body;
    struct slice content_type, accept; /* as wire_media_type gives them */
    struct slice target;               /* X-Amz-Target */

    /* For REST. */
    const struct rest_route *route;
    struct slice path;
    struct slice (*header)(const struct wire_request *, struct slice lower_case_name);
};

struct wire_reply {
    const struct wire_request *request;
    const struct service_wire *service; /* NULL only for an error that no service of ours is behind */
    struct slice action, request_id;
    struct arena *arena;
    struct buffer *body;

    /* Set by the protocol, if it has them. */
    struct slice content_type;
    struct slice header_name, header_value;
    struct value *headers; /* more of them, as a map */
    int status;            /* of a success, if not 200 */
};

struct protocol {
    bool (*recognises)(const struct wire_request *);
    /* Sets the call's action, input and dialect, or its error. Sets *version if the request names one. */
    bool (*decode)(const struct wire_request *, struct call *, struct slice *version);
    /* `output` is NULL for an action that has no result. */
    void (*write_result)(struct wire_reply *, const struct value *output);
    void (*write_error)(struct wire_reply *, const struct error *);
};

extern const struct protocol PROTOCOL_JSON;
extern const struct protocol PROTOCOL_CBOR;
extern const struct protocol PROTOCOL_PROMETHEUS;
extern const struct protocol PROTOCOL_QUERY;
extern const struct protocol PROTOCOL_QUERY_AS_JSON; /* Query, with Accept: application/json */
extern const struct protocol PROTOCOL_REST_JSON;     /* recognised by a route; see rest.h */

/* NULL if the request is in none of them. */
const struct protocol *protocol_of(const struct wire_request *request);
/* The service that a CBOR request's path names, as X-Amz-Target would; absent for any other path. */
struct slice cbor_service_of(struct slice path);
/* The first type that a Content-Type or Accept header names, without its parameters. */
struct slice wire_media_type(struct slice header);

static inline const char *error_culprit(const struct error_kind *kind) {
    return kind->status >= 500 ? "Receiver" : "Sender";
}
