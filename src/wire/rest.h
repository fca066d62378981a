/* REST with JSON, in which a request's method and path name its action. */
#pragma once

#include "wire/protocol.h"

/* A member that travels outside the JSON body. */
struct rest_binding {
    const char *name; /* of a query parameter, or of a header (in lower case if it is a request's) */
    const char *member;
    enum value_type type; /* text, an integer, or a list of text for a parameter that repeats */
};

struct rest_route {
    const char *method;
    const char *path; /* a segment "{Name}" takes any text as that member */
    const char *action;
    int status; /* of a success, unless the output has a StatusCode */
    /* Each ends with {0}, or is NULL. */
    const struct rest_binding *query, *headers, *reply_headers;
    const char *payload; /* if set, the member that is the whole body, in both directions */
};

/* `routes` ends with {0}, or is NULL. NULL if none is for this request. */
const struct rest_route *rest_route_find(const struct rest_route *routes, struct slice method,
                                         struct slice path);
