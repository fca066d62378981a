/* The time limits. One timer a loop looks over its connections: each second while some are part-way through
 * a request or reply, and otherwise seldom. */
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "http/connection.h"

enum { OFTEN_MS = 1000, SELDOM_MS = 30 * 1000 };

/* The kernel's queue counts too, since it asks for more only once much of it has gone. */
static void note_reply_progress(struct connection *c) {
    int in_kernel = 0;
    ioctl(c->socket, SIOCOUTQ, &in_kernel);
    size_t unread =
        uv_stream_get_write_queue_size(stream_of(c)) + c->exchange->unsent.len + (size_t)in_kernel;
    if (unread != c->exchange->unread_bytes) note_progress(c);
    c->exchange->unread_bytes = unread;
}

/* A loop that waited for the disk may meet its timer before its input. That is no fault of the client's. */
static bool has_stalled(struct connection *c, uint64_t now_ms, uint64_t limit_ms) {
    int waiting = 0;
    if (now_ms - c->progress_ms <= limit_ms) return false;
    if (c->state == CONNECTION_READING) ioctl(c->socket, SIOCINQ, &waiting);
    return waiting == 0;
}

static void limit_exchange(struct connection *c, uint64_t now_ms, bool under_pressure) {
    const struct exchange *x = c->exchange;
    bool writing = c->state == CONNECTION_WRITING;
    if (writing) note_reply_progress(c);
    uint64_t stall_ms = under_pressure && c->counted_bytes ? HTTP_STALL_UNDER_PRESSURE_MS : HTTP_STALL_MS;
    size_t bytes = writing ? x->public.reply.len : x->body.len;
    uint64_t whole_ms = HTTP_TRANSFER_MS * (1 + bytes / HTTP_BODY_BYTES_MAX);
    if (!has_stalled(c, now_ms, stall_ms) && now_ms - x->began_ms <= whole_ms) return;
    if (writing) {
        /* A reset, or the kernel would keep offering what it holds of the reply. */
        setsockopt(c->socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
        connection_close(c);
        return;
    }
    request_refuse(c, 408, "The request arrived too slowly: it may pause for %d seconds, and take %d in all.",
                   (int)(stall_ms / 1000), (int)(whole_ms / 1000));
    connection_hand_over(c);
}

/* True if the connection needs another look soon. */
static bool limit(struct connection *c, uint64_t now_ms, bool under_pressure) {
    if (c->state == CONNECTION_WRITING || (c->state == CONNECTION_READING && c->exchange)) {
        limit_exchange(c, now_ms, under_pressure);
        return true;
    }
    if (c->state != CONNECTION_READING && c->state != CONNECTION_LINGERING) return false;
    bool leaving = c->state == CONNECTION_LINGERING || c->over_limit;
    uint64_t limit_ms = leaving ? HTTP_LINGER_MS : c->served ? HTTP_IDLE_MS : HTTP_FIRST_REQUEST_MS;
    if (has_stalled(c, now_ms, limit_ms)) connection_close(c);
    return leaving;
}

static void sweep(uv_timer_t *timer) {
    struct http_worker *worker = CONTAINER_OF(timer, struct http_worker, sweep);
    bool under_pressure = worker->server->buffered_bytes > HTTP_PRESSURE_BYTES, soon = false;
    LIST_EACH(link, &worker->connections) {
        soon |= limit(CONTAINER_OF(link, struct connection, link), uv_now(timer->loop), under_pressure);
    }
    timeouts_watch(worker, soon);
}

void timeouts_watch(struct http_worker *worker, bool closely) {
    uint64_t within_ms = closely ? OFTEN_MS : SELDOM_MS;
    if (!uv_is_active((uv_handle_t *)&worker->sweep) || uv_timer_get_due_in(&worker->sweep) > within_ms)
        uv_timer_start(&worker->sweep, sweep, within_ms, 0);
}
