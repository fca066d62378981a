/* The listening socket, which deals connections out to the loops, and the server's life. */
#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "http/connection.h"

enum {
    ACCEPTS_PER_TURN = 64,
    ACCEPT_PAUSE_MS = 100,
    /* Past the limit, this many at a time are told why; the rest wait to be accepted. */
    REFUSED_CONNECTIONS_MAX = 32,
    /* Left alone, the kernel holds megabytes for each client that does not read, outside every budget. */
    UNSENT_IN_KERNEL_BYTES_MAX = 256 * KIB,
    CLOSE_GRACE_MS = 2000,
};

static void on_acceptable(uv_poll_t *poll, int status, int events);

static void resume_accepting(uv_timer_t *timer) {
    uv_poll_start(&CONTAINER_OF(timer, struct listener, pause)->poll, UV_READABLE, on_acceptable);
}

static void on_acceptable(uv_poll_t *poll, UNUSED int status, UNUSED int events) {
    struct listener *listener = CONTAINER_OF(poll, struct listener, poll);
    struct http_server *server = listener->server;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        struct sockaddr_in6 peer = {0};
        socklen_t peer_len = sizeof peer;
        bool full = server->connections >= server->connections_max + REFUSED_CONNECTIONS_MAX;
        int socket = full ? -1
                          : accept4(listener->socket, (struct sockaddr *)&peer, &peer_len,
                                    SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0 && (full || (errno != EAGAIN && errno != ECONNABORTED))) {
            /* The socket stays readable, so without a pause this would spin. */
            uv_poll_stop(poll);
            uv_timer_start(&listener->pause, resume_accepting, ACCEPT_PAUSE_MS, 0);
        }
        if (socket < 0) return;
        struct http_worker *worker = &server->workers[server->accepted++ % server->options.loop_count];
        connection_start(worker, socket, ip_of_socket((struct sockaddr *)&peer),
                         server->options.tls && listener == server->listeners);
    }
}

static int listen_at(const struct addrinfo *address) {
    int on = 1, fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) return -errno;
    /* Accepted sockets inherit these. */
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
        setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){UNSENT_IN_KERNEL_BYTES_MAX}, sizeof(int)) ==
            0 &&
        bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int failure = -errno;
    close(fd);
    return failure;
}

static int open_socket(const char *listen, struct error *error) {
    struct arena a = {0};
    struct slice port = slice_after_last(slice_of(listen), ':');
    struct slice host =
        slice_head(slice_of(listen), port.ptr == listen ? 0 : (size_t)(port.ptr - listen) - 1);
    if (slice_take_prefix(&host, S("[")) && host.len) host.len--;

    struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM},
                    *addresses = NULL;
    int unresolved = getaddrinfo(host.len ? arena_copy(&a, host).ptr : NULL, port.ptr, &hints, &addresses);
    int fd = unresolved ? -1 : listen_at(addresses);
    if (fd < 0)
        error_set(error, &ERROR_INTERNAL, "Cannot listen on %s: %s.", listen,
                  unresolved ? gai_strerror(unresolved) : strerrordesc_np(-fd));
    if (addresses) freeaddrinfo(addresses);
    arena_free(&a);
    return fd;
}

static void on_each_loop(struct http_server *server, void (*run)(void *worker)) {
    for (size_t i = 0; i < server->options.loop_count; i++)
        loop_run_and_wait(server->workers[i].loop, run, &server->workers[i]);
}

static void open_handles(void *argument) {
    struct http_worker *worker = argument;
    struct http_server *server = worker->server;
    uv_loop_t *loop = loop_uv(worker->loop);
    burst_sender_open(&worker->sender);
    uv_timer_init(loop, &worker->sweep);
    server->open_handles++;
    for (size_t i = 0; worker->index == 0 && i < server->listener_count; i++) {
        uv_timer_init(loop, &server->listeners[i].pause);
        uv_poll_init_socket(loop, &server->listeners[i].poll, server->listeners[i].socket);
        server->open_handles += 2;
    }
}

static bool add_listener(struct http_server *server, const char *listen, struct error *error) {
    struct listener *listener = &server->listeners[server->listener_count];
    *listener = (struct listener){server, .socket = open_socket(listen, error)};
    if (listener->socket < 0) return false;
    getsockname(listener->socket, (struct sockaddr *)&listener->address,
                &(socklen_t){sizeof listener->address});
    server->listener_count++;
    return true;
}

struct http_server *http_server_listen(const struct http_server_options *options, struct error *error) {
    struct http_server *server =
        allocate_zeroed(sizeof *server + options->loop_count * sizeof(struct http_worker));
    if (!add_listener(server, options->listen, error) ||
        (options->tls && !add_listener(server, "127.0.0.1:0", error))) {
        if (server->listener_count) close(server->listeners[0].socket);
        free(server);
        return NULL;
    }
    server->options = *options;
    budget_init(&server->deliveries, HTTP_DELIVERING_BYTES_MAX);
    server->connections_max = HTTP_CONNECTIONS_MAX;
    for (size_t i = 0; i < options->loop_count; i++) {
        server->workers[i].server = server;
        server->workers[i].loop = options->loops[i];
        server->workers[i].index = i;
    }
    on_each_loop(server, open_handles);
    return server;
}

const struct sockaddr *http_server_address(const struct http_server *server) {
    return (const struct sockaddr *)&server->listeners[0].address;
}

const struct sockaddr *http_server_plain_address(const struct http_server *server) {
    return (const struct sockaddr *)&server->listeners[server->listener_count - 1].address;
}

static void start_accepting(void *argument) {
    struct http_server *server = argument;
    for (size_t i = 0; i < server->listener_count; i++) resume_accepting(&server->listeners[i].pause);
}

void http_server_start(struct http_server *server, size_t connections_max) {
    server->connections_max = connections_max;
    loop_run_and_wait(server->workers[0].loop, start_accepting, server);
}

static void count_closed(uv_handle_t *handle) { ((struct http_server *)handle->data)->open_handles--; }

static void close_handle(struct http_server *server, void *handle) {
    ((uv_handle_t *)handle)->data = server;
    uv_close(handle, count_closed);
}

static void drain_worker(void *argument) {
    struct http_worker *worker = argument;
    struct http_server *server = worker->server;
    if (worker->draining) return;
    worker->draining = true;
    for (size_t i = 0; worker->index == 0 && i < server->listener_count; i++) {
        close_handle(server, &server->listeners[i].poll);
        close_handle(server, &server->listeners[i].pause);
        close(server->listeners[i].socket);
    }
    LIST_EACH(link, &worker->connections) {
        struct connection *c = CONTAINER_OF(link, struct connection, link);
        if (c->state == CONNECTION_READING && !c->exchange) connection_close(c);
    }
}

void http_server_drain(struct http_server *server) { on_each_loop(server, drain_worker); }

/* A request with the handler still gets its reply, if the socket takes it at once. */
static void close_slow_connections(void *argument) {
    struct http_worker *worker = argument;
    worker->closing = true;
    LIST_EACH(link, &worker->connections) {
        struct connection *c = CONTAINER_OF(link, struct connection, link);
        if (c->state != CONNECTION_HANDLING) connection_close(c);
    }
}

static void close_worker(void *argument) {
    struct http_worker *worker = argument;
    exchange_free_spares(worker);
    buffer_free(&worker->encrypted);
    burst_sender_close(&worker->sender);
    close_handle(worker->server, &worker->sweep);
}

void http_server_close(struct http_server *server) {
    http_server_drain(server);
    for (int waited_ms = 0; server->connections && waited_ms < CLOSE_GRACE_MS; waited_ms++) uv_sleep(1);
    on_each_loop(server, close_slow_connections);
    while (server->connections) uv_sleep(1);
    on_each_loop(server, close_worker);
    while (server->open_handles) uv_sleep(1);
    free(server);
}
