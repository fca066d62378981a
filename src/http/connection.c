/* One connection's socket and its life: read a request, hand it over, write the reply, and again. */
#include "http/connection.h"

#include <unistd.h>

#include "http/proxy.h"

enum { SWEEP_MS = 1000 };

static uv_stream_t *stream_of(struct connection *c) { return (uv_stream_t *)&c->tcp; }
static void note_progress(struct connection *c) { c->progress_ms = uv_now(c->tcp.loop); }

bool connection_count_bytes(struct connection *c) {
    const struct exchange *x = c->exchange;
    size_t held =
        c->pipelined.len + (x ? x->head.len + (x->body.len ? x->body.capacity : 0) + x->public.reply.len : 0);
    bool large = held > HTTP_UNCOUNTED_BYTES && (!x || x->head.len + x->body.len > HTTP_UNCOUNTED_BYTES);
    size_t counted = large || (x && x->public.reply.len > HTTP_UNCOUNTED_BYTES) ? held : 0;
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
    c->state = CONNECTION_CLOSED;
    uv_close((uv_handle_t *)&c->tcp, on_closed);
}

static void hand_over(struct connection *c) {
    const struct http_server_options *options = &c->worker->server->options;
    struct exchange *x = c->exchange;
    c->state = CONNECTION_HANDLING;
    if (x->refusal_status)
        options->reject(options->context, &x->public, x->refusal_status, x->refusal);
    else
        options->handle(options->context, &x->public);
    if (c->client_ended) tell_handler_client_left(c);
}

static void keep_for_later(struct connection *c, struct slice input) {
    buffer_add(&c->pipelined, input);
    if (c->pipelined.len <= HTTP_PIPELINED_BYTES_MAX) return;
    c->paused = true;
    uv_read_stop(stream_of(c));
}

static void on_alloc(uv_handle_t *handle, UNUSED size_t suggested, uv_buf_t *buffer) {
    struct connection *c = CONTAINER_OF(handle, struct connection, tcp);
    *buffer = request_body_room(c);
    if (!buffer->len) *buffer = uv_buf_init(c->worker->read_buffer, READ_BUFFER_BYTES);
}

/* Reading goes on while a request is handled, which is how a client's leaving is noticed. */
static void on_read(uv_stream_t *stream, ssize_t len, const uv_buf_t *buffer) {
    struct connection *c = CONTAINER_OF(stream, struct connection, tcp);
    if (len == UV_EOF && c->state != CONNECTION_READING && c->state != CONNECTION_LINGERING) {
        c->client_ended = true;
        tell_handler_client_left(c);
    } else if (len < 0) {
        connection_close(c);
    } else if (c->state == CONNECTION_READING && len > 0) {
        struct slice input = slice_at(buffer->base, (size_t)len);
        note_progress(c);
        if (!request_parse(c, &input)) return;
        keep_for_later(c, input);
        hand_over(c);
    } else if (c->state != CONNECTION_LINGERING) {
        keep_for_later(c, slice_at(buffer->base, (size_t)len));
    }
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
        hand_over(c);
    else if (c->broken || c->client_ended)
        connection_close(c);
}

/* Closing with unread input resets the connection, which can destroy the reply on its way. */
static void linger(struct connection *c) {
    c->state = CONNECTION_LINGERING;
    buffer_free(&c->pipelined);
    shutdown(c->socket, SHUT_WR);
    read_on(c);
}

static void reply_written(struct connection *c) {
    bool keep_alive = c->exchange->keep_alive && !c->worker->draining;
    bool more_input = c->exchange->refusal_status || c->pipelined.len;
    exchange_release(c);
    connection_count_bytes(c);
    note_progress(c);
    c->state = CONNECTION_READING;
    if (keep_alive && c->pipelined.len) {
        /* As a task, so that handlers which respond at once do not nest. */
        struct executor *executor = loop_executor(c->worker->loop);
        c->state = CONNECTION_RESUMING;
        c->task.run = parse_pipelined;
        executor->post(executor, &c->task);
    } else if (more_input && !c->client_ended && !c->worker->closing) {
        linger(c);
    } else if (!keep_alive || c->client_ended) {
        connection_close(c);
    }
}

static void on_written(uv_write_t *write, int status) {
    struct connection *c = CONTAINER_OF(write, struct connection, write);
    if (status < 0 || c->state == CONNECTION_CLOSED)
        connection_close(c);
    else
        reply_written(c);
}

static uv_buf_t buf_of(struct slice bytes) { return uv_buf_init((char *)bytes.ptr, (unsigned)bytes.len); }

void connection_send_reply(struct connection *c, struct slice head, struct slice body) {
    c->state = CONNECTION_WRITING;
    int result = c->broken
                     ? UV_EPIPE
                     : uv_try_write(stream_of(c), (uv_buf_t[]){buf_of(head), buf_of(body)}, body.len ? 2 : 1);
    size_t written = (size_t)MAX(result, 0);
    if (written == head.len + body.len) {
        reply_written(c);
        return;
    }
    uv_buf_t rest[] = {buf_of(slice_skip(head, written)),
                       buf_of(slice_skip(body, written - MIN(written, head.len)))};
    if ((result < 0 && result != UV_EAGAIN) || c->worker->closing ||
        uv_write(&c->write, stream_of(c), rest, 2, on_written) < 0) {
        connection_close(c);
        return;
    }
    /* Only the reply has to wait for the client. */
    arena_free(&c->exchange->arena);
    buffer_free(&c->exchange->body);
    connection_count_bytes(c);
    note_progress(c);
}

static void on_interim_written(uv_write_t *write, UNUSED int status) { free(write); }

void connection_send_interim(struct connection *c, struct slice lasting_text) {
    uv_write_t *write = NEW(uv_write_t);
    if (uv_write(write, stream_of(c), (uv_buf_t[]){buf_of(lasting_text)}, 1, on_interim_written) < 0)
        free(write);
}

static void enforce_time_limits(struct connection *c, uint64_t now_ms, uint64_t stall_ms) {
    size_t unwritten = uv_stream_get_write_queue_size(stream_of(c));
    if (unwritten != c->unwritten_bytes) note_progress(c);
    c->unwritten_bytes = unwritten;

    uint64_t quiet_ms = now_ms - c->progress_ms;
    if (c->state == CONNECTION_READING && c->exchange) {
        if (quiet_ms <= (c->counted_bytes ? stall_ms : HTTP_STALL_MS) &&
            now_ms - c->exchange->began_ms <= HTTP_REQUEST_MS)
            return;
        request_refuse(c, 408,
                       "The request arrived too slowly: it may pause for %d seconds, and take %d in all.",
                       (int)(stall_ms / 1000), HTTP_REQUEST_MS / 1000);
        hand_over(c);
    } else if ((c->state == CONNECTION_READING &&
                quiet_ms > (c->over_limit ? HTTP_LINGER_MS : HTTP_IDLE_MS)) ||
               (c->state == CONNECTION_WRITING && quiet_ms > stall_ms) ||
               (c->state == CONNECTION_LINGERING && quiet_ms > HTTP_LINGER_MS)) {
        connection_close(c);
    }
}

static void sweep(uv_timer_t *timer) {
    struct http_worker *worker = CONTAINER_OF(timer, struct http_worker, sweep);
    bool under_pressure = worker->server->buffered_bytes > HTTP_BUFFERED_BYTES_MAX / 4;
    LIST_EACH(link, &worker->connections) {
        enforce_time_limits(CONTAINER_OF(link, struct connection, link), uv_now(timer->loop),
                            under_pressure ? HTTP_STALL_UNDER_PRESSURE_MS : HTTP_STALL_MS);
    }
}

static void open_on_loop(struct task *task) {
    struct connection *c = CONTAINER_OF(task, struct connection, task);
    struct http_worker *worker = c->worker;
    uv_tcp_init(loop_uv(worker->loop), &c->tcp);
    request_parser_init(c);
    note_progress(c);
    if (!worker->connections.first) uv_timer_start(&worker->sweep, sweep, SWEEP_MS, SWEEP_MS);
    list_push(&worker->connections, &c->link);

    bool opened = uv_tcp_open(&c->tcp, c->socket) == 0;
    if (!opened) close(c->socket);
    if (!opened || worker->draining || uv_read_start(stream_of(c), on_alloc, on_read) < 0)
        connection_close(c);
}

void connection_start(struct http_worker *worker, int socket, struct in6_addr peer, bool over_limit) {
    struct connection *c = NEW(struct connection);
    struct executor *executor = loop_executor(worker->loop);
    c->worker = worker;
    c->socket = socket;
    ip_write(c->peer, &peer);
    c->from_proxy = proxy_is_trusted(&worker->server->options.proxies, &peer);
    c->over_limit = over_limit;
    c->task.run = open_on_loop;
    worker->server->connections++;
    executor->post(executor, &c->task);
}
