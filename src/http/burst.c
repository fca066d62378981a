#include "http/burst.h"

#include <errno.h>

enum { AT_ONCE = MSG_NOSIGNAL | MSG_DONTWAIT };

struct message {
    struct msghdr header;
    struct iovec parts[2];
};

void burst_sender_open(struct burst_sender *sender) {
    /* The flag also turns away kernels before 5.18. With it, one send's failure holds back no other. */
    sender->has_ring = io_uring_queue_init(BURST_MAX, &sender->ring, IORING_SETUP_SUBMIT_ALL) == 0;
    /* A sandbox may allow making a ring, but not using it. */
    if (sender->has_ring && io_uring_get_events(&sender->ring) < 0) burst_sender_close(sender);
}

void burst_sender_close(struct burst_sender *sender) {
    if (sender->has_ring) io_uring_queue_exit(&sender->ring);
    sender->has_ring = false;
}

static const struct msghdr *describe(struct message *m, const struct departure *d) {
    *m = (struct message){{.msg_iov = m->parts, .msg_iovlen = COUNT_OF(m->parts)},
                          {{(char *)d->first.ptr, d->first.len}, {(char *)d->second.ptr, d->second.len}}};
    return &m->header;
}

static void send_singly(struct departure *d) {
    struct message m;
    d->sent = sendmsg(d->socket, describe(&m, d), AT_ONCE);
    if (d->sent < 0) d->sent = -errno;
}

static void collect(struct io_uring *ring, unsigned count) {
    while (io_uring_cq_ready(ring) < count) {
        int result = io_uring_submit_and_wait(ring, count);
        ASSERT(result >= 0 || result == -EINTR || result == -EAGAIN);
    }
    unsigned head;
    const struct io_uring_cqe *done;
    io_uring_for_each_cqe(ring, head, done) {
        ((struct departure *)io_uring_cqe_get_data(done))->sent = done->res;
    }
    io_uring_cq_advance(ring, count);
}

void burst_send(struct burst_sender *sender, struct departure *departures, size_t count) {
    ASSERT(count <= BURST_MAX);
    struct message messages[BURST_MAX];
    unsigned queued = 0;
    for (struct departure *d = departures; d < departures + count; d++) {
        if (d->socket < 0) continue;
        if (count == 1 || !sender->has_ring) {
            send_singly(d);
            continue;
        }
        struct io_uring_sqe *entry = io_uring_get_sqe(&sender->ring);
        io_uring_prep_sendmsg(entry, d->socket, describe(&messages[queued++], d), AT_ONCE);
        io_uring_sqe_set_data(entry, d);
    }
    if (queued) collect(&sender->ring, queued);
}
