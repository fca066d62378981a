/* Nothing in a Runtime API request says who sends it, so each process has a listener of its own, and the
 * kernel is asked whose each connection is. */
#include <llhttp.h>

#include "base/encoding.h"
#include "base/log.h"
#include "workers/invocation.h"
#include "workers/peer_socket.h"
#include "workers/process.h"

enum { CLIENTS_MAX = 8, PATH_BYTES_MAX = 256, READ_BYTES = 16 * KIB };

struct client {
    uv_tcp_t tcp;
    struct runtime_api *api;
    struct link link;
    llhttp_t parser;
    struct buffer path, body;
};

struct runtime_api {
    struct runtime_link link;
    uv_tcp_t listener;
    llhttp_settings_t settings;
    struct list clients;
    size_t client_count;

    bool ready, warned;
    struct client *waiting;   /* for the next event */
    struct buffer event;      /* the reply to that request, once there is one */
    struct buffer request_id; /* of the invocation under way */
    char bytes[READ_BYTES];
};

static void on_client_closed(uv_handle_t *tcp) {
    struct client *c = CONTAINER_OF(tcp, struct client, tcp);
    buffer_free(&c->path);
    buffer_free(&c->body);
    free(c);
}

static void close_client(struct client *c) {
    if (c->api->waiting == c) c->api->waiting = NULL;
    list_remove(&c->api->clients, &c->link);
    c->api->client_count--;
    uv_close((uv_handle_t *)&c->tcp, on_client_closed);
}

static void reply(struct client *c, const char *status, const char *error_type) {
    struct buffer body = {0}, all = {0};
    if (error_type)
        buffer_printf(&body, "{\"errorMessage\":\"%s\",\"errorType\":\"%s\"}", status, error_type);
    else
        buffer_add(&body, S("{\"status\":\"OK\"}"));
    buffer_printf(&all, "HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n",
                  status, body.len);
    buffer_add(&all, buffer_slice(&body));
    buffer_free(&body);
    stream_send((uv_stream_t *)&c->tcp, &all);
}

static void hand_over_event(struct runtime_api *api) {
    if (!api->waiting || !api->event.len) return;
    stream_send((uv_stream_t *)&api->waiting->tcp, &api->event);
    api->waiting = NULL;
}

static void send_event(struct runtime_link *link, const struct invocation *invocation,
                       int64_t deadline_wall_ms) {
    struct runtime_api *api = CONTAINER_OF(link, struct runtime_api, link);
    struct slice context;
    api->request_id.len = api->event.len = 0;
    buffer_add(&api->request_id, invocation->request_id);
    buffer_printf(&api->event,
                  "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n"
                  "Lambda-Runtime-Aws-Request-Id: %.*s\r\nLambda-Runtime-Deadline-Ms: %lld\r\n"
                  "Lambda-Runtime-Invoked-Function-Arn: %.*s\r\nLambda-Runtime-Trace-Id: %.*s\r\n",
                  invocation->payload.len, SLICE_ARG(invocation->request_id), (long long)deadline_wall_ms,
                  SLICE_ARG(invocation->function_arn), SLICE_ARG(invocation->trace_header));
    if (invocation->client_context.len &&
        base64_decode(invocation->arena, invocation->client_context, &context))
        buffer_printf(&api->event, "Lambda-Runtime-Client-Context: %.*s\r\n", SLICE_ARG(context));
    buffer_add(&api->event, S("\r\n"));
    buffer_add(&api->event, invocation->payload);
    hand_over_event(api);
}

static void await_event(struct client *c) {
    struct runtime_api *api = c->api;
    api->waiting = c;
    if (api->ready) {
        hand_over_event(api);
        return;
    }
    api->ready = true;
    api->link.on_event(api->link.context, RUNTIME_READY, NO_SLICE);
}

static void take_outcome(struct client *c, enum runtime_event event) {
    struct runtime_api *api = c->api;
    bool too_large = c->body.len > RESULT_BYTES_MAX;
    reply(c, too_large ? "413 Payload Too Large" : "202 Accepted",
          too_large ? "RequestEntityTooLarge" : NULL);
    api->request_id.len = 0;
    api->link.on_event(api->link.context, too_large ? RUNTIME_TOO_LARGE : event, buffer_slice(&c->body));
}

static void route(struct client *c) {
    struct slice path = buffer_slice(&c->path), id = NO_SLICE;
    bool known = slice_take_prefix(&path, S("/2018-06-01/runtime/")), posts = c->parser.method == HTTP_POST;
    bool about_one =
        known && posts && slice_take_prefix(&path, S("invocation/")) && slice_next(&path, '/', &id);
    if (known && !posts && slice_is(path, "invocation/next"))
        await_event(c);
    else if (known && posts && slice_is(path, "init/error") && c->api->ready)
        reply(c, "403 Forbidden", "InvalidStateTransition");
    else if (known && posts && slice_is(path, "init/error"))
        take_outcome(c, RUNTIME_INIT_ERROR);
    else if (!about_one || (!slice_is(path, "response") && !slice_is(path, "error")))
        reply(c, "404 Not Found", "NotFound");
    else if (!id.len || !slice_equal(id, buffer_slice(&c->api->request_id)))
        reply(c, "400 Bad Request", "InvalidRequestID");
    else
        take_outcome(c, slice_is(path, "error") ? RUNTIME_ERROR : RUNTIME_RESULT);
}

static struct client *client_of(llhttp_t *parser) { return CONTAINER_OF(parser, struct client, parser); }

static int on_url(llhttp_t *parser, const char *at, size_t len) {
    buffer_add(&client_of(parser)->path, slice_at(at, len));
    return client_of(parser)->path.len > PATH_BYTES_MAX ? -1 : 0;
}

/* Java's client offers HTTP/2 in each request, after which llhttp would parse no more. */
static int on_head(llhttp_t *parser) {
    parser->upgrade = 0;
    return 0;
}

static int on_body(llhttp_t *parser, const char *at, size_t len) {
    struct buffer *body = &client_of(parser)->body;
    if (body->len <= RESULT_BYTES_MAX) buffer_add(body, slice_at(at, len));
    return 0;
}

static int on_request(llhttp_t *parser) {
    struct client *c = client_of(parser);
    route(c);
    c->path.len = 0;
    buffer_free(&c->body);
    /* A client that sends requests and reads no replies must not fill our memory. */
    return uv_stream_get_write_queue_size((uv_stream_t *)&c->tcp) > 4UL * RESULT_BYTES_MAX ? -1 : 0;
}

static void make_room(uv_handle_t *tcp, UNUSED size_t suggested, uv_buf_t *room) {
    *room = (uv_buf_t){CONTAINER_OF(tcp, struct client, tcp)->api->bytes, READ_BYTES};
}

static void on_read(uv_stream_t *tcp, ssize_t len, const uv_buf_t *room) {
    struct client *c = CONTAINER_OF(tcp, struct client, tcp);
    if (len < 0 || llhttp_execute(&c->parser, room->base, (size_t)len) != HPE_OK) close_client(c);
}

/* Any program of the machine can dial the port, other functions too. */
static bool is_the_functions_own(struct client *c) {
    struct runtime_api *api = c->api;
    struct error error;
    ino_t peer;
    int fd;
    if (uv_fileno((uv_handle_t *)&c->tcp, &fd) != 0) return false;
    if (peer_socket(fd, &peer, &error)) return peer && process_holds_socket(api->link.process, peer);
    if (!api->warned) log_warning("Refused a connection to a function's Runtime API. %s", error.message);
    api->warned = true;
    return false;
}

static void on_connection(uv_stream_t *listener, int status) {
    if (status != 0) return;
    struct runtime_api *api = CONTAINER_OF(listener, struct runtime_api, listener);
    struct client *c = NEW(struct client);
    c->api = api;
    list_push(&api->clients, &c->link);
    llhttp_init(&c->parser, HTTP_REQUEST, &api->settings);
    uv_tcp_init(listener->loop, &c->tcp);
    bool has_room = ++api->client_count <= CLIENTS_MAX;
    if (uv_accept(listener, (uv_stream_t *)&c->tcp) != 0 || !has_room || !is_the_functions_own(c) ||
        uv_tcp_nodelay(&c->tcp, 1) != 0 || uv_read_start((uv_stream_t *)&c->tcp, make_room, on_read) != 0)
        close_client(c);
}

static void on_closed(uv_handle_t *listener) {
    struct runtime_api *api = CONTAINER_OF(listener, struct runtime_api, listener);
    buffer_free(&api->event);
    buffer_free(&api->request_id);
    free(api);
}

/* A process waits for the reply to what it posts, so nothing is left to deliver. */
static void close_api(struct runtime_link *link) {
    struct runtime_api *api = CONTAINER_OF(link, struct runtime_api, link);
    LIST_EACH(client, &api->clients) close_client(CONTAINER_OF(client, struct client, link));
    uv_close((uv_handle_t *)&api->listener, on_closed);
}

struct runtime_link *runtime_api_open(struct loop *loop, int *port, struct error *error) {
    struct runtime_api *api = NEW(struct runtime_api);
    api->link = (struct runtime_link){send_event, close_api};
    api->settings = (llhttp_settings_t){.on_url = on_url,
                                        .on_headers_complete = on_head,
                                        .on_body = on_body,
                                        .on_message_complete = on_request};
    uv_tcp_init(loop_uv(loop), &api->listener);

    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int size = sizeof address, failure = uv_tcp_bind(&api->listener, (struct sockaddr *)&address, 0);
    if (!failure) failure = uv_listen((uv_stream_t *)&api->listener, CLIENTS_MAX, on_connection);
    if (!failure) failure = uv_tcp_getsockname(&api->listener, (struct sockaddr *)&address, &size);
    *port = ntohs(address.sin_port);
    if (!failure) return &api->link;
    error_set(error, &ERROR_UNAVAILABLE, "Cannot listen for the Runtime API: %s.", uv_strerror(failure));
    close_api(&api->link);
    return NULL;
}
