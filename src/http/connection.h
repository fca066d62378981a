/* What this folder's server files share. connection.c has a connection's life, transport.c its bytes,
 * request.c the parser, reply.c the way back, and timeouts.c the clock. */
#pragma once

#include <llhttp.h>
#include <stdatomic.h>

#include "base/list.h"
#include "http/burst.h"
#include "http/limits.h"
#include "http/server.h"

enum { READ_BUFFER_BYTES = 64 * KIB };

/* The server's part on one loop. */
struct http_worker {
    struct http_server *server;
    struct loop *loop;
    size_t index;
    struct list connections;
    struct list replying; /* those whose replies `send_replies` is posted to send */
    struct task send_replies;
    struct burst_sender sender;
    uv_timer_t sweep; /* runs only while there are connections */
    struct exchange *spare_exchanges;
    size_t spare_count;
    time_t date_second;
    char date[40];
    bool draining, closing;
    struct buffer encrypted; /* empty between uses */
    char read_buffer[READ_BUFFER_BYTES], decrypted[READ_BUFFER_BYTES + TLS_RECORD_BYTES];
};

struct listener {
    struct http_server *server;
    struct sockaddr_storage address;
    int socket;
    uv_poll_t poll;
    uv_timer_t pause;
};

struct http_server {
    struct http_server_options options;
    struct listener listeners[2]; /* under TLS the second is the plain one */
    size_t listener_count;
    struct budget deliveries;
    size_t accepted, connections_max;
    _Atomic size_t connections, open_handles, buffered_bytes;
    struct http_worker workers[];
};

struct exchange {
    struct http_exchange public;
    struct connection *connection;
    struct exchange *next_spare;
    struct arena arena;
    struct buffer head; /* the target, then each header's name and value, each ended by a NUL */
    struct buffer body, reply_head;
    size_t head_strings, trailer_bytes;
    size_t body_limit;   /* 0 until the handler has been asked */
    struct slice unsent; /* of the reply's body, and not yet given to the socket */
    size_t unread_bytes; /* of the reply, at the last look */
    uint64_t began_ms;   /* the request, and later the reply */
    bool head_complete, keep_alive;
    int refusal_status; /* 0 unless it is to be rejected */
    const char *refusal;
};

enum connection_state {
    CONNECTION_READING,  /* idle, or part-way through a request */
    CONNECTION_HANDLING, /* the handler has the exchange */
    CONNECTION_WRITING,
    CONNECTION_RESUMING, /* its task, or the sending of its reply, is posted */
    CONNECTION_LINGERING,
    CONNECTION_CLOSED,
};

struct connection {
    uv_tcp_t tcp;
    struct tls_session *tls;
    llhttp_t parser;
    struct http_worker *worker;
    struct link link, replying;
    struct task task;
    int socket;
    char peer[INET6_ADDRSTRLEN];
    enum connection_state state;
    struct exchange *exchange;
    struct buffer pipelined; /* read, but not yet parsed */
    size_t counted_bytes;
    uint64_t progress_ms;
    bool wants_tls, from_proxy, over_limit; /* as it was accepted */
    bool heard, served, client_ended, broken, paused, input_dropped;
};

enum sending { SEND_DONE, SEND_QUEUED, SEND_FAILED };

static inline uv_stream_t *stream_of(struct connection *c) { return (uv_stream_t *)&c->tcp; }
static inline void note_progress(struct connection *c) { c->progress_ms = uv_now(c->tcp.loop); }

/* connection.c */

/* On the accepting thread: hands the socket to the worker's loop. */
void connection_start(struct http_worker *worker, int socket, struct in6_addr peer, bool wants_tls);
/* Now, or as soon as the handler has responded. */
void connection_close(struct connection *c);
/* Counts what the connection now holds against the server's budget. False if it is too much to go on with. */
bool connection_count_bytes(struct connection *c);
/* Gives the handler the complete or refused exchange. */
void connection_hand_over(struct connection *c);
/* Sends the exchange's `head` and `unsent`, then goes on to the next request. */
void connection_send_reply(struct connection *c);
void connection_wrote(struct connection *c, enum sending result);

/* transport.c */

uv_buf_t transport_read_room(struct connection *c);
/* Replaces what was read with the HTTP that it holds, which lasts until the loop's next read. */
enum tls_status transport_receive(struct connection *c, struct slice *bytes);
/* For one to BURST_MAX connections of a worker. connection_wrote hears of each, and after SEND_QUEUED again.
 */
void transport_send_replies(struct connection *const *connections, size_t count);
void transport_send_interim(struct connection *c, struct slice text);
void transport_end(struct connection *c);

/* timeouts.c */

/* `closely` when a connection begins to wait for its client. */
void timeouts_watch(struct http_worker *worker, bool closely);

/* request.c */

void request_parser_init(struct connection *c);
/* Takes bytes from *input up to the end of one request. True when c->exchange is complete or refused. */
bool request_parse(struct connection *c, struct slice *input);
/* Room at the end of the body being read, so that a large one is not copied. May be empty. */
uv_buf_t request_body_room(const struct connection *c);
/* Marks c->exchange to be rejected. */
PRINTF_LIKE(3) void request_refuse(struct connection *c, int status, const char *format, ...);
void exchange_release(struct connection *c);
void exchange_free_spares(struct http_worker *worker);
