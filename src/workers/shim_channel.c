/* A socket to one of our shims, which costs a fraction of what the Runtime API's two HTTP requests do.
 * To the shim: "LENGTH REQUEST_ID DEADLINE_MS ARN TRACE CLIENT_CONTEXT\n", then the event. */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "workers/shim_frame.h"

enum { HEAD_LEN = 11, READ_BYTES = 16 * KIB };

struct channel {
    struct runtime_link link;
    uv_pipe_t pipe;
    int fd;
    struct buffer input;
    bool broken;
};

bool shim_frame_take(struct slice *rest, enum runtime_event *event, struct slice *body) {
    static const char KINDS[] = {
        [RUNTIME_READY] = 'R', [RUNTIME_RESULT] = 'V', [RUNTIME_ERROR] = 'E', [RUNTIME_INIT_ERROR] = 'I'};
    struct slice after = *rest, head;
    int64_t len;
    if (!slice_split(&after, HEAD_LEN, &head)) return false;
    const char *kind = memchr(KINDS, head.ptr[0], sizeof KINDS);
    *body = NO_SLICE;
    if (!kind || !slice_to_int(slice_skip(head, 1), &len) || len < 0)
        *event = RUNTIME_GARBLED;
    else if (len > RESULT_BYTES_MAX)
        *event = RUNTIME_TOO_LARGE;
    else if (slice_split(&after, (size_t)len, body))
        *event = (enum runtime_event)(kind - KINDS);
    else
        return false;
    *rest = after;
    return true;
}

static void deliver_frames(struct channel *c) {
    struct slice rest = buffer_slice(&c->input), body;
    for (enum runtime_event event; !c->broken && shim_frame_take(&rest, &event, &body);) {
        c->broken = event >= RUNTIME_TOO_LARGE;
        c->link.on_event(c->link.context, event, body);
    }
    if (rest.len && rest.len < c->input.len) memmove(c->input.ptr, rest.ptr, rest.len);
    c->input.len = rest.len;
    if (!rest.len && c->input.capacity > 4UL * READ_BYTES) buffer_free(&c->input);
}

static void make_room(uv_handle_t *pipe, UNUSED size_t suggested, uv_buf_t *room) {
    struct buffer *input = &CONTAINER_OF(pipe, struct channel, pipe)->input;
    room->base = buffer_room(input, READ_BYTES);
    room->len = input->capacity - input->len;
}

static void on_read(uv_stream_t *pipe, ssize_t len, UNUSED const uv_buf_t *room) {
    struct channel *c = CONTAINER_OF(pipe, struct channel, pipe);
    c->input.len += (size_t)MAX(len, 0);
    deliver_frames(c);
    if (len < 0 || c->broken) uv_read_stop(pipe);
}

static void send_event(struct runtime_link *link, const struct invocation *invocation,
                       int64_t deadline_wall_ms) {
    struct buffer frame = {0};
    buffer_printf(&frame, "%zu %.*s %lld %.*s %.*s %.*s\n", invocation->payload.len,
                  SLICE_ARG(invocation->request_id), (long long)deadline_wall_ms,
                  SLICE_ARG(invocation->function_arn), SLICE_ARG(invocation->trace_header),
                  SLICE_ARG(invocation->client_context));
    buffer_add(&frame, invocation->payload);
    stream_send((uv_stream_t *)&CONTAINER_OF(link, struct channel, link)->pipe, &frame);
}

static void on_closed(uv_handle_t *pipe) {
    struct channel *c = CONTAINER_OF(pipe, struct channel, pipe);
    buffer_free(&c->input);
    free(c);
}

static void close_channel(struct runtime_link *link) {
    struct channel *c = CONTAINER_OF(link, struct channel, link);
    for (ssize_t len; !c->broken && (len = recv(c->fd, buffer_room(&c->input, READ_BYTES), READ_BYTES,
                                                MSG_DONTWAIT)) > 0;) {
        c->input.len += (size_t)len;
        deliver_frames(c);
    }
    uv_close((uv_handle_t *)&c->pipe, on_closed);
}

struct runtime_link *shim_channel_open(struct loop *loop, int *their_end, struct error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        error_set(error, &ERROR_UNAVAILABLE, "Cannot open a socket: %s.", strerror(errno));
        return NULL;
    }
    struct channel *c = NEW(struct channel);
    *c = (struct channel){{send_event, close_channel}, .fd = ends[0]};
    *their_end = ends[1];
    uv_pipe_init(loop_uv(loop), &c->pipe, 0);
    uv_pipe_open(&c->pipe, c->fd);
    uv_read_start((uv_stream_t *)&c->pipe, make_room, on_read);
    return &c->link;
}
