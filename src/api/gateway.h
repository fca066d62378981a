/* Turns HTTP requests into calls: protocol, signature, dispatch, and the reply in the caller's protocol. */
#pragma once

#include "api/api.h"
#include "http/server.h"

/* The strings are borrowed. */
struct gateway_options {
    struct dispatcher *dispatcher;
    struct api *api;           /* knows whose each key is */
    bool no_auth;              /* any key, or none, acts as root; web pages are still kept out */
    const char *public_url;    /* scheme://host for the URLs handed out; NULL takes each request's Host */
    const char *metrics_token; /* a bearer token for /metrics; may be NULL */
    bool open_metrics;
    size_t loop_count;
};

struct gateway;

struct gateway *gateway_new(const struct gateway_options *options);
void gateway_free(struct gateway *gateway);

/* An http_server's `body_limit`, `handle` and `reject`, with the gateway as their context. For the first and
 * last it may be NULL, as on a cluster's standby: then no caller counts as a stranger. */
size_t gateway_body_limit(void *gateway, struct http_exchange *x);
void gateway_handle(void *gateway, struct http_exchange *x);
void gateway_reject(void *gateway, struct http_exchange *x, int status, const char *reason);

/* Whether any shard of a cluster knows enough to take the request, and has done its part when gateway_handle
 * returns: a call to the queues, or a health check. */
bool gateway_only_dispatches(struct http_exchange *x);
