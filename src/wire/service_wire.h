/* How one AWS service appears on the wire. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A list or map that XML shows as repeated elements with no wrapper. */
struct xml_flattening {
    const char *action; /* NULL for every action */
    const char *member, *element;
    const char *key_element;   /* for a map; the value's element is always Value */
    const char *in_query_json; /* the member's name when a Query request is answered in JSON, if it differs */
};

struct service_wire {
    const char *name; /* as in a signature's scope and in a call: "sqs" */
    const char
        *target_prefix; /* of X-Amz-Target, without the dot; NULL if the service has no JSON protocol */
    const char *json_content_type;
    const char *query_version; /* NULL if it has no Query protocol */
    const char *xml_namespace;
    const struct xml_flattening *flattenings; /* ends with {0}; may be NULL */
    size_t body_bytes_max;                    /* of a request; 0 for HTTP_BODY_BYTES_MAX */
    const struct rest_route *routes;          /* NULL unless it speaks REST */
    bool speaks_cbor;
    bool takes_gzip; /* in a request */
};
