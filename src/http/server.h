/* An HTTP/1.1 server spread over event loops. It handles one request at a time on each connection. */
#pragma once

#include "base/arena.h"
#include "base/budget.h"
#include "base/error.h"
#include "base/ip.h"
#include "base/loop.h"
#include "http/tls.h"

struct http_header {
    struct slice name; /* in lower case */
    struct slice value;
};

/* One request and its reply. All of it lives, on one loop's thread, until http_respond; the arena lasts
 * until the client has taken the reply. */
struct http_exchange {
    struct slice method;
    struct slice path, query; /* as sent, still percent-encoded; the query has no "?" */
    const struct http_header *headers;
    size_t header_count;
    struct slice body;
    /* The client as the socket shows it, or as a trusted proxy does. */
    struct slice client_address; /* absent if the proxy withheld it */
    bool https;                  /* the scheme of the URL that it used */
    bool secure;                 /* nobody on the way could read the request */

    struct arena *arena; /* the handler may use it too */
    struct executor *executor;
    struct budget *delivery_budget; /* the server's, for what a handler fetches to reply with */
    size_t loop_index;              /* for state that a handler keeps for each loop */

    struct buffer reply; /* the handler writes the reply's body here */

    /* The handler's. If set, `on_client_left` runs at most once, when the connection closes or the client
     * ends its side before the reply. The handler must still respond, from there or later. */
    void (*on_client_left)(struct http_exchange *);
    void *context;

    _Atomic size_t *unanswered; /* if set, http_respond takes one from it */
};

/* The first header of that lower-case name, or an absent slice. */
struct slice http_header(const struct http_exchange *x, struct slice name);
/* Copies both. The server adds Date, Content-Length and Connection itself. */
void http_add_reply_header(struct http_exchange *x, struct slice name, struct slice value);
/* Sends the reply, in one write where it can, and ends the exchange. */
void http_respond(struct http_exchange *x, int status);

struct trusted_proxies {
    const struct ip_range *ranges; /* borrowed */
    size_t count;
};

struct http_server_options {
    const char *listen; /* HOST:PORT or [IPV6]:PORT; port 0 takes a free one */
    struct loop **loops;
    size_t loop_count;
    /* Borrowed; NULL for plain HTTP. With it, a free loopback port takes this machine's plain requests. */
    struct tls *tls;
    struct trusted_proxies proxies;
    /* Gets the head of a request whose body passes HTTP_UNCOUNTED_BYTES, and says how long that may be.
     * If NULL, HTTP_BODY_BYTES_MAX. */
    size_t (*body_limit)(void *context, struct http_exchange *x);
    /* Gets each complete request, and responds now or later. */
    void (*handle)(void *context, struct http_exchange *x);
    /* Gets a request that passed a limit or is not HTTP, with as much of its head as was read,
     * and responds with that status and reason in the client's protocol. */
    void (*reject)(void *context, struct http_exchange *x, int status, const char *reason);
    void *context;
};

struct http_server;

/* These are for a thread that is not one of the loops. */

/* Binds, but accepts nothing yet. NULL on failure. */
struct http_server *http_server_listen(const struct http_server_options *options, struct error *error);
const struct sockaddr *http_server_address(const struct http_server *server); /* with the port really taken */
const struct sockaddr *
http_server_plain_address(const struct http_server *server); /* the same, without TLS */
void http_server_start(struct http_server *server, size_t connections_max);
/* Stops accepting and closes each connection once it is idle. Returns at once. */
void http_server_drain(struct http_server *server);
/* Waits for the handler's outstanding responses, and briefly for clients to read them, then frees the server.
 */
void http_server_close(struct http_server *server);
