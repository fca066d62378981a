/* Outgoing HTTP and HTTPS on one event loop, through libcurl. All of it is for that loop's thread.
 * It follows no redirect, uses no proxy, and never connects to a link-local address. Certificates are checked
 * against the system's authorities and those in the file that SSL_CERT_FILE names. Call libcurl_load first.
 */
#pragma once

#include "base/budget.h"
#include "http/server.h"

enum http_outcome {
    HTTP_ANSWERED,
    HTTP_FORBIDDEN_ADDRESS, /* the host has no address that http_client_may_reach */
    HTTP_NOT_SENT,          /* no connection was made */
    HTTP_BROKEN,            /* it timed out or was cut off: the server may have acted */
};

enum { HTTP_CAUSE_SIZE = 256 };

struct http_transfer {
    /* Set by the caller. All of it, and the transfer itself, must live until it ends. */
    struct arena *arena;
    const char *method;
    const char *url; /* a user and password in it answer a Basic or Digest challenge */
    const struct http_header *headers;
    size_t header_count;
    struct slice body;      /* may be absent */
    int timeout_ms;         /* for all of it; 0 for none */
    size_t reply_bytes_max; /* a longer reply breaks the transfer; 0 keeps neither its headers nor its body */
    void (*done)(struct http_transfer *); /* never inside http_client_send */

    /* Optional. */
    bool at_most_once; /* else it is sent again if a kept connection ends with no reply */
    /* For the other machine to acknowledge a packet, however long its reply takes. A connection has a third
     * of it. A kept connection has the limit of the transfer that made it. */
    int silence_s;
    /* Bears a large reply until the arena is freed. While it is spent, the reply waits for
     * http_client_resume. */
    struct budget *reply_budget;

    /* The result, in the arena. */
    enum http_outcome outcome;
    char cause[HTTP_CAUSE_SIZE]; /* unless it was answered */
    int status;
    const struct http_header *reply_headers;
    size_t reply_header_count;
    struct slice reply;

    struct http_flight *in_progress; /* the client's */
};

struct http_client;

struct http_client *http_client_new(struct loop *loop);
/* With no transfer under way, and not from inside a `done`. */
void http_client_free(struct http_client *client);

void http_client_send(struct http_client *client, struct http_transfer *transfer);
/* Ends a transfer that is under way, without its `done`. */
void http_client_cancel(struct http_client *client, struct http_transfer *transfer);
/* For one that is under way: reads on, if its reply waited for the budget and that has room again. */
void http_client_resume(struct http_transfer *transfer);

/* Whether it is an http or https URL with a host. On any thread. */
bool http_url_is_valid(const char *url);
/* False for link-local addresses, where clouds serve a machine's credentials. On any thread. */
bool http_client_may_reach(const struct sockaddr *address);
