#include "cli/bench/network.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "cli/files.h"

enum { WATCH_MS = 250, SPARE_FILES = 32 };

struct network {
    uv_loop_t loop;
    uv_timer_t watchdog;
    uv_signal_t interrupt, terminate;
    /* libuv's timers count whole milliseconds, which is longer than the latencies to be measured. */
    uv_poll_t alarm;
    int alarm_fd;
    void (*ring)(void *);
    void *ring_context, *context;

    const struct plan *plan;
    const struct target *target;
    struct protocol *protocol;
    struct connection *connections;
    size_t connection_count, awaiting;
    bool stopped;
    struct error failure, *error;
    struct buffer output, encrypted;
    char input[MIB], decrypted[MIB + TLS_RECORD_BYTES];
};

/* Apart from its connection, which may dial again while this is still closing. */
struct socket {
    uv_tcp_t tcp;
    uv_connect_t connect;
    struct tls_session *tls;
    struct connection *connection; /* NULL once closed */
};

struct late_write {
    uv_write_t request;
    char bytes[];
};

void network_stop(struct network *n) { n->stopped = true; }

void network_fail(struct network *n, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    if (!n->failure.kind) error_set(&n->failure, &ERROR_INTERNAL, "%.*s", SLICE_ARG(buffer_slice(&text)));
    buffer_free(&text);
    network_stop(n);
}

static void fail_with(struct connection *c, const char *attempt, int status) {
    network_fail(c->network, "%s %s: %s.", attempt, c->network->target->endpoint, uv_strerror(status));
}

static void free_socket(uv_handle_t *handle) {
    struct socket *s = CONTAINER_OF(handle, struct socket, tcp);
    tls_session_free(s->tls);
    free(s);
}

static connection_fn *stop_awaiting(struct connection *c) {
    connection_fn *done = c->done;
    if (done) c->network->awaiting--;
    c->done = NULL;
    return done;
}

void connection_end(struct connection *c) {
    stop_awaiting(c);
    if (!c->socket) return;
    c->socket->connection = NULL;
    /* A reset leaves no port in TIME_WAIT. With thousands there, the search for a free one sets the pace. */
    if (!c->network->plan->reconnect || uv_tcp_close_reset(&c->socket->tcp, free_socket) < 0)
        uv_close((uv_handle_t *)&c->socket->tcp, free_socket);
    c->socket = NULL;
}

static struct connection *connection_of(void *handle) {
    return CONTAINER_OF(handle, struct socket, tcp)->connection;
}

static void lend_input(uv_handle_t *handle, UNUSED size_t suggested, uv_buf_t *buf) {
    struct network *n = connection_of(handle)->network;
    *buf = uv_buf_init(n->input, sizeof n->input);
}

/* A write that fails shows as a failed read, after any refusal that the server sent first. */
static void on_written(uv_write_t *request, UNUSED int status) { free(request); }

static void write_and_empty(struct connection *c, struct buffer *bytes) {
    uv_stream_t *stream = (uv_stream_t *)&c->socket->tcp;
    if (!bytes->len) return;
    int written = uv_try_write(stream, &(uv_buf_t){.base = bytes->ptr, .len = bytes->len}, 1);
    struct slice rest = slice_skip(buffer_slice(bytes), MAX(written, 0));
    bytes->len = 0;
    if (!rest.len) return;
    struct late_write *late = allocate(sizeof *late + rest.len);
    memcpy(late->bytes, rest.ptr, rest.len);
    if (uv_write(&late->request, stream, &(uv_buf_t){.base = late->bytes, .len = rest.len}, 1, on_written) <
        0)
        free(late);
}

static void fail_in_tls(struct connection *c) {
    network_fail(c->network, "TLS with %s failed: %s. AWS_CA_BUNDLE names the certificates to trust.",
                 c->network->target->endpoint, tls_failure(c->socket->tls));
}

static void write_request(struct connection *c) {
    struct network *n = c->network;
    struct exchange *x = &c->exchange;
    n->output.len = x->input.len = 0;
    x->complete = x->closing = false;
    n->protocol->write(n->protocol, x, &n->output);
    if (c->socket->tls && !tls_encrypt(c->socket->tls, buffer_slice(&n->output), &n->encrypted))
        fail_in_tls(c);
    write_and_empty(c, c->socket->tls ? &n->encrypted : &n->output);
}

static void begin_using(struct connection *c) {
    if (c->asking)
        write_request(c);
    else
        stop_awaiting(c)(c);
}

/* With no input and a status below 0 when the connection has ended. */
static void take_reply(struct connection *c, struct slice input, int status) {
    struct network *n = c->network;
    struct exchange *x = &c->exchange;
    struct error error;
    if (!c->done) {
        connection_end(c); /* servers may drop an idle connection */
    } else if (!n->protocol->read(n->protocol, x, input, &error)) {
        network_fail(n, "%s", error.message);
    } else if (x->complete) {
        connection_fn *done = stop_awaiting(c);
        if (status < 0 || x->closing || n->plan->reconnect) connection_end(c);
        done(c);
    } else if (status < 0) {
        fail_with(c, "Lost a connection to", status);
    }
}

static void take_encrypted(struct connection *c, struct slice input) {
    struct network *n = c->network;
    struct tls_session *tls = c->socket->tls;
    bool was_established = tls_is_established(tls);
    enum tls_status status = tls_decrypt(tls, input, n->decrypted, &input, &n->encrypted);
    write_and_empty(c, &n->encrypted);
    if (status == TLS_FAILED)
        fail_in_tls(c);
    else if (!was_established && tls_is_established(tls))
        begin_using(c);
    else if (input.len)
        take_reply(c, input, 0);
}

static void on_read(uv_stream_t *stream, ssize_t len, const uv_buf_t *buf) {
    struct connection *c = connection_of(stream);
    if (len < 0)
        take_reply(c, NO_SLICE, (int)len);
    else if (len > 0 && c->socket->tls)
        take_encrypted(c, slice_at(buf->base, len));
    else if (len > 0)
        take_reply(c, slice_at(buf->base, len), 0);
}

static void on_connected(uv_connect_t *request, int status) {
    struct connection *c = connection_of(request->handle);
    if (!c) return;
    struct network *n = c->network;
    if (status == 0) status = uv_read_start(request->handle, lend_input, on_read);
    if (status < 0) {
        fail_with(c, "Cannot connect to", status);
    } else if (n->target->tls) {
        c->socket->tls = tls_connect(n->target->tls, n->target->host, &n->encrypted);
        write_and_empty(c, &n->encrypted);
    } else {
        begin_using(c);
    }
}

static void dial(struct connection *c) {
    struct socket *s = c->socket = NEW(struct socket);
    s->connection = c;
    uv_tcp_init(&c->network->loop, &s->tcp);
    uv_tcp_nodelay(&s->tcp, true);
    int status = uv_tcp_connect(&s->connect, &s->tcp, (const struct sockaddr *)&c->network->target->address,
                                on_connected);
    if (status < 0) fail_with(c, "Cannot connect to", status);
}

static void await(struct connection *c, connection_fn *done, bool asking) {
    const struct plan *plan = c->network->plan;
    int64_t patience_s = plan->timeout_s + (asking && c->exchange.step == STEP_RECEIVE ? plan->wait_s : 0);
    ASSERT(!c->done);
    c->done = done;
    c->asking = asking;
    c->deadline_ns = (int64_t)uv_hrtime() + patience_s * NS_PER_S;
    c->network->awaiting++;
}

void connection_dial(struct connection *c, connection_fn *done) {
    connection_end(c);
    await(c, done, false);
    dial(c);
}

void connection_ask(struct connection *c, connection_fn *done) {
    await(c, done, true);
    if (c->socket)
        write_request(c);
    else
        dial(c);
}

static void watch(uv_timer_t *timer) {
    struct network *n = CONTAINER_OF(timer, struct network, watchdog);
    int64_t now_ns = (int64_t)uv_hrtime();
    for (struct connection *c = n->connections; c < n->connections + n->connection_count; c++) {
        if (!c->done || now_ns < c->deadline_ns) continue;
        network_fail(n, "%s has stalled: no answer in %d s (--timeout).", n->target->endpoint,
                     (int)n->plan->timeout_s);
        return;
    }
}

static void on_signal(uv_signal_t *handle, UNUSED int number) {
    network_fail(CONTAINER_OF(handle->loop, struct network, loop), "Interrupted.");
}

static void on_alarm(uv_poll_t *poll, UNUSED int status, UNUSED int events) {
    struct network *n = CONTAINER_OF(poll, struct network, alarm);
    void (*ring)(void *) = n->ring;
    uint64_t expirations;
    if (read(n->alarm_fd, &expirations, sizeof expirations) < 0 || !ring) return;
    n->ring = NULL;
    ring(n->ring_context);
}

void network_set_alarm(struct network *n, int64_t at_ns, void (*ring)(void *), void *context) {
    struct itimerspec when = {.it_value = {at_ns / NS_PER_S, at_ns % NS_PER_S}};
    n->ring = ring;
    n->ring_context = context;
    ASSERT(timerfd_settime(n->alarm_fd, TFD_TIMER_ABSTIME, &when, NULL) == 0);
}

bool network_run(struct network *n) {
    while (!n->stopped && (n->awaiting || n->ring)) uv_run(&n->loop, UV_RUN_ONCE);
    for (size_t i = 0; i < n->connection_count; i++)
        if (n->connections[i].done) connection_end(&n->connections[i]);
    bool ok = !n->failure.kind;
    if (!ok) *n->error = n->failure;
    n->failure.kind = NULL;
    n->ring = NULL;
    n->stopped = false;
    return ok;
}

static void close_handle(uv_handle_t *handle, UNUSED void *unused) {
    if (!uv_is_closing(handle)) uv_close(handle, NULL);
}

static void network_close(void *network) {
    struct network *n = network;
    for (struct connection *c = n->connections; c < n->connections + n->connection_count; c++) {
        connection_end(c);
        buffer_free(&c->exchange.input);
        buffer_free(&c->exchange.receipts);
    }
    uv_walk(&n->loop, close_handle, NULL);
    uv_run(&n->loop, UV_RUN_DEFAULT);
    uv_loop_close(&n->loop);
    close(n->alarm_fd);
    buffer_free(&n->output);
    buffer_free(&n->encrypted);
}

static bool allow_files(size_t connection_count, struct error *error) {
    struct rlimit limit;
    ASSERT(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = limit.rlim_max;
    return (setrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur >= connection_count + SPARE_FILES) ||
           complain(error, "%zu connections need more open files than 'ulimit -Hn' allows.",
                    connection_count);
}

struct network *network_open(struct arena *a, const struct plan *plan, const struct target *target,
                             struct protocol *protocol, size_t connection_count, struct error *error) {
    if (!allow_files(connection_count, error)) return NULL;
    struct network *n = ARENA_NEW(a, struct network);
    n->alarm_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (n->alarm_fd < 0 || uv_loop_init(&n->loop) < 0) {
        error_set(error, &ERROR_INTERNAL, "Cannot start an event loop: %s.", strerror(errno));
        return NULL;
    }
    n->plan = plan;
    n->target = target;
    n->protocol = protocol;
    n->error = error;
    n->connections = ARENA_ARRAY(a, struct connection, connection_count);
    n->connection_count = connection_count;
    for (size_t i = 0; i < connection_count; i++) n->connections[i].network = n;

    signal(SIGPIPE, SIG_IGN);
    uv_timer_init(&n->loop, &n->watchdog);
    uv_timer_start(&n->watchdog, watch, WATCH_MS, WATCH_MS);
    uv_signal_init(&n->loop, &n->interrupt);
    uv_signal_start(&n->interrupt, on_signal, SIGINT);
    uv_signal_init(&n->loop, &n->terminate);
    uv_signal_start(&n->terminate, on_signal, SIGTERM);
    uv_poll_init(&n->loop, &n->alarm, n->alarm_fd);
    uv_poll_start(&n->alarm, UV_READABLE, on_alarm);
    arena_defer(a, network_close, n);
    return n;
}

struct connection *network_connections(struct network *n) {
    return n->connections;
}
void network_set_context(struct network *n, void *context) { n->context = context; }
void *connection_context(const struct connection *c) { return c->network->context; }
