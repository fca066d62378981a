/* One connection's socket and its life: read a request, hand it over, write the reply, and again. */
#include "http/connection.h"

#include <unistd.h>

#include "http/proxy.h"

bool connection_count_bytes(struct connection *c) {
    const struct exchange *x = c->exchange;
    size_t input = c->pipelined.len + (x ? x->head.len + x->body.len : 0),
           output = x ? x->public.reply.len : 0;
    size_t spare_room = x && x->body.len ? x->body.capacity - x->body.len : 0;
    bool large = input > HTTP_UNCOUNTED_BYTES;
    size_t counted = large || output > HTTP_UNCOUNTED_BYTES ? input + spare_room + output : 0;
    _Atomic size_t *total = &c->worker->server->buffered_bytes;
    if (counted != c->counted_bytes) *total += counted - c->counted_bytes;
    c->counted_bytes = counted;
    return *total <= (large ? HTTP_BUFFERED_BYTES_MAX / 2 : HTTP_BUFFERED_BYTES_MAX);
}

static void on_closed(uv_handle_t *handle) {
    struct connection *c = CONTAINER_OF(handle, struct connection, tcp);
    struct http_worker *worker = c->worker;
    exchange_release(c);
    buffer_free(&c->pipelined);
    connection_count_bytes(c);
    list_remove(&worker->connections, &c->link);
    if (!worker->connections.first) uv_timer_stop(&worker->sweep);
    tls_session_free(c->tls);
    free(c);
    worker->server->connections--;
}

static void tell_handler_client_left(struct connection *c) {
    if (c->state != CONNECTION_HANDLING) return;
    struct http_exchange *x = &c->exchange->public;
    void (*on_client_left)(struct http_exchange *) = x->on_client_left;
    x->on_client_left = NULL;
    if (on_client_left) on_client_left(x);
}

void connection_close(struct connection *c) {
    if (c->state == CONNECTION_CLOSED) return;
    c->broken = true;
    if (c->state == CONNECTION_HANDLING || c->state == CONNECTION_RESUMING) {
        uv_read_stop(stream_of(c));
        tell_handler_client_left(c);
        return;
    }
    if (c->state == CONNECTION_READING) transport_end(c);
    c->state = CONNECTION_CLOSED;
    uv_close((uv_handle_t *)&c->tcp, on_closed);
}

void connection_hand_over(struct connection *c) {
    const struct http_server_options *options = &c->worker->server->options;
    struct exchange *x = c->exchange;
    c->state = CONNECTION_HANDLING;
    c->served = true;
    if (x->refusal_status)
        options->reject(options->context, &x->public, x->refusal_status, x->refusal);
    else
        options->handle(options->context, &x->public);
    if (c->client_ended || c->broken) tell_handler_client_left(c);
}

/* Reading, handling and writing are each done for all connections in turn, so the processor keeps one kind of
 * code at hand. And handlers that respond at once do not nest. */
static void continue_with(struct connection *c, void (*step)(struct task *)) {
    struct executor *executor = loop_executor(c->worker->loop);
    c->state = CONNECTION_RESUMING;
    c->task.run = step;
    executor->post(executor, &c->task);
}

static void hand_over(struct task *task) {
    connection_hand_over(CONTAINER_OF(task, struct connection, task));
}

static void keep_for_later(struct connection *c, struct slice input) {
    if (input.len == 0 || c->input_dropped) return;
    buffer_add(&c->pipelined, input);
    /* With no room for them, the requests that follow are left unanswered, and the client sends them anew. */
    if (!connection_count_bytes(c) && c->pipelined.len > HTTP_UNCOUNTED_BYTES) {
        c->input_dropped = true;
        buffer_free(&c->pipelined);
        connection_count_bytes(c);
    }
    if (c->pipelined.len <= HTTP_PIPELINED_BYTES_MAX && !c->input_dropped) return;
    c->paused = true;
    uv_read_stop(stream_of(c));
}

static void on_alloc(uv_handle_t *handle, UNUSED size_t suggested, uv_buf_t *buffer) {
    *buffer = transport_read_room(CONTAINER_OF(handle, struct connection, tcp));
}

static void take_input(struct connection *c, struct slice input) {
    if (c->state != CONNECTION_READING) {
        keep_for_later(c, input);
    } else if (request_parse(c, &input)) {
        keep_for_later(c, input);
        continue_with(c, hand_over);
    } else if (c->exchange) {
        timeouts_watch(c->worker, true);
    }
}

static void end_input(struct connection *c) {
    c->client_ended = true;
    if (c->state == CONNECTION_READING || c->state == CONNECTION_LINGERING)
        connection_close(c);
    else
        tell_handler_client_left(c);
}

/* Reading goes on while a request is handled, which is how a client's leaving is noticed. */
static void on_read(uv_stream_t *stream, ssize_t len, const uv_buf_t *buffer) {
    struct connection *c = CONTAINER_OF(stream, struct connection, tcp);
    enum tls_status status = len >= 0 ? TLS_OPEN : len == UV_EOF ? TLS_ENDED : TLS_FAILED;
    if (len > 0 && c->state != CONNECTION_LINGERING) {
        struct slice input = slice_at(buffer->base, (size_t)len);
        status = transport_receive(c, &input);
        /* Neither a handshake nor empty lines keep a connection alive. */
        if (c->state == CONNECTION_READING && c->exchange) note_progress(c);
        if (input.len && status != TLS_FAILED) take_input(c, input);
    }
    if (status == TLS_ENDED) end_input(c);
    if (status == TLS_FAILED) connection_close(c);
}

static void read_on(struct connection *c) {
    if (c->paused && !c->client_ended) uv_read_start(stream_of(c), on_alloc, on_read);
    c->paused = false;
}

static void parse_pipelined(struct task *task) {
    struct connection *c = CONTAINER_OF(task, struct connection, task);
    struct slice input = buffer_slice(&c->pipelined);
    c->state = CONNECTION_READING;
    bool complete = !c->broken && request_parse(c, &input);
    if (input.len) memmove(c->pipelined.ptr, input.ptr, input.len);
    c->pipelined.len = input.len;
    if (input.len == 0) {
        buffer_free(&c->pipelined);
        read_on(c);
    }
    if (complete)
        connection_hand_over(c);
    else if (c->broken || c->client_ended)
        connection_close(c);
    else
        timeouts_watch(c->worker, true);
}

/* Closing with unread input resets the connection, which can destroy the reply on its way. */
static void linger(struct connection *c) {
    c->state = CONNECTION_LINGERING;
    buffer_free(&c->pipelined);
    connection_count_bytes(c);
    transport_end(c);
    shutdown(c->socket, SHUT_WR);
    timeouts_watch(c->worker, true);
    read_on(c);
}

static void reply_written(struct connection *c) {
    bool keep_alive = c->exchange->keep_alive && !c->worker->draining && !c->input_dropped;
    bool more_input = c->exchange->refusal_status || c->pipelined.len || c->input_dropped;
    exchange_release(c);
    connection_count_bytes(c);
    note_progress(c);
    c->state = CONNECTION_READING;
    if (keep_alive && c->pipelined.len) {
        continue_with(c, parse_pipelined);
    } else if (more_input && !c->client_ended && !c->worker->closing) {
        linger(c);
    } else if (!keep_alive || c->client_ended) {
        connection_close(c);
    }
}

void connection_wrote(struct connection *c, enum sending result) {
    if (result == SEND_DONE) {
        reply_written(c);
    } else if (result == SEND_FAILED) {
        connection_close(c);
    } else {
        connection_count_bytes(c);
        note_progress(c);
        timeouts_watch(c->worker, true);
    }
}

static void send_replies(struct task *task) {
    struct http_worker *worker = CONTAINER_OF(task, struct http_worker, send_replies);
    struct list all = worker->replying;
    worker->replying = (struct list){0};
    struct connection *burst[BURST_MAX];
    size_t count = 0;
    LIST_EACH(link, &all) {
        struct connection *c = burst[count++] = CONTAINER_OF(link, struct connection, replying);
        c->state = CONNECTION_WRITING;
        c->exchange->began_ms = uv_now(c->tcp.loop);
        if (count < BURST_MAX && link != all.last) continue;
        transport_send_replies(burst, count);
        count = 0;
    }
}

void connection_send_reply(struct connection *c) {
    struct http_worker *worker = c->worker;
    struct executor *executor = loop_executor(worker->loop);
    bool posted = worker->replying.first;
    c->state = CONNECTION_RESUMING;
    list_push(&worker->replying, &c->replying);
    worker->send_replies.run = send_replies;
    if (!posted) executor->post(executor, &worker->send_replies);
}

static void open_on_loop(struct task *task) {
    struct connection *c = CONTAINER_OF(task, struct connection, task);
    struct http_worker *worker = c->worker;
    uv_tcp_init(loop_uv(worker->loop), &c->tcp);
    request_parser_init(c);
    note_progress(c);
    timeouts_watch(worker, c->over_limit);
    list_push(&worker->connections, &c->link);

    bool opened = uv_tcp_open(&c->tcp, c->socket) == 0;
    if (!opened) close(c->socket);
    if (!opened || worker->draining || uv_read_start(stream_of(c), on_alloc, on_read) < 0)
        connection_close(c);
}

void connection_start(struct http_worker *worker, int socket, struct in6_addr peer, bool wants_tls) {
    struct connection *c = NEW(struct connection);
    struct executor *executor = loop_executor(worker->loop);
    c->worker = worker;
    c->socket = socket;
    ip_write(c->peer, &peer);
    c->wants_tls = wants_tls;
    c->from_proxy = proxy_is_trusted(&worker->server->options.proxies, &peer);
    c->over_limit = worker->server->connections++ >= worker->server->connections_max;
    c->task.run = open_on_loop;
    executor->post(executor, &c->task);
}
