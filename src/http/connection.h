/* What this folder's files share. connection.c has the socket, request.c the parser, and reply.c the way
 * back. */
#pragma once

#include <llhttp.h>
#include <stdatomic.h>

#include "base/list.h"
#include "http/limits.h"
#include "http/server.h"

enum { READ_BUFFER_BYTES = 64 * KIB };

/* The server's part on one loop. */
struct http_worker {
    struct http_server *server;
    struct loop *loop;
    size_t index;
    struct list connections;
    uv_timer_t sweep; /* runs only while there are connections */
    struct exchange *spare_exchanges;
    size_t spare_count;
    time_t date_second;
    char date[40];
    bool draining, closing;
    char read_buffer[READ_BUFFER_BYTES];
};

struct http_server {
    struct http_server_options options;
    struct sockaddr_storage address;
    int socket;
    uv_poll_t listener;
    uv_timer_t accept_pause;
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
    size_t body_limit; /* 0 until the handler has been asked */
    uint64_t began_ms;
    bool head_complete, keep_alive;
    int refusal_status; /* 0 unless it is to be rejected */
    const char *refusal;
};

enum connection_state {
    CONNECTION_READING,  /* idle, or part-way through a request */
    CONNECTION_HANDLING, /* the handler has the exchange */
    CONNECTION_WRITING,
    CONNECTION_RESUMING, /* its task is posted */
    CONNECTION_LINGERING,
    CONNECTION_CLOSED,
};

struct connection {
    uv_tcp_t tcp;
    uv_write_t write;
    llhttp_t parser;
    struct http_worker *worker;
    struct link link;
    struct task task;
    int socket;
    char peer[INET6_ADDRSTRLEN];
    enum connection_state state;
    struct exchange *exchange;
    struct buffer pipelined; /* read, but not yet parsed */
    size_t counted_bytes, unwritten_bytes;
    uint64_t progress_ms;
    bool client_ended, broken, over_limit, paused, from_proxy;
};

/* connection.c */

/* On the accepting thread: hands the socket to the worker's loop. */
void connection_start(struct http_worker *worker, int socket, struct in6_addr peer, bool over_limit);
/* Now, or as soon as the handler has responded. */
void connection_close(struct connection *c);
/* Counts what the connection now holds against the server's budget. False if it is too much to go on with. */
bool connection_count_bytes(struct connection *c);
/* Sends the exchange's reply, then goes on to the next request. */
void connection_send_reply(struct connection *c, struct slice head, struct slice body);
void connection_send_interim(struct connection *c, struct slice lasting_text);

/* request.c */

void request_parser_init(struct connection *c);
/* Takes bytes from *input up to the end of one request. True when c->exchange is complete or refused. */
bool request_parse(struct connection *c, struct slice *input);
/* Room at the end of the body being read, so that a large one is not copied; empty if there is little. */
uv_buf_t request_body_room(const struct connection *c);
/* Marks c->exchange to be rejected. */
PRINTF_LIKE(3) void request_refuse(struct connection *c, int status, const char *format, ...);
void exchange_release(struct connection *c);
void exchange_free_spares(struct http_worker *worker);
