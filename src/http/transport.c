/* Bytes to and from a connection's socket, through TLS if it has that. */
#include "http/connection.h"

/* A reply is encrypted a piece at a time, as the socket takes it, so that it is never held twice. */
enum { PIECE_BYTES = 16 * TLS_RECORD_BYTES };

struct queued_write {
    uv_write_t request;
    struct connection *of_reply; /* NULL if nothing waits for it */
    char copy[];
};

static uv_buf_t buf_of(struct slice bytes) { return uv_buf_init((char *)bytes.ptr, (unsigned)bytes.len); }

static enum sending send_on(struct connection *c);

static void on_written(uv_write_t *request, int status) {
    struct connection *c = CONTAINER_OF(request, struct queued_write, request)->of_reply;
    free(request);
    if (c) connection_wrote(c, status < 0 || c->state == CONNECTION_CLOSED ? SEND_FAILED : send_on(c));
}

/* Nothing may overtake what is queued. */
static struct departure departure_of(struct connection *c, struct slice fleeting, struct slice lasting) {
    return (struct departure){uv_stream_get_write_queue_size(stream_of(c)) ? -1 : c->socket, fleeting,
                              lasting, -EAGAIN};
}

/* What the socket did not take at once is queued: the first part as a copy, the second as it is. */
static enum sending queue_rest(struct connection *c, const struct departure *d, bool of_reply) {
    size_t written = (size_t)MAX(d->sent, 0);
    if (written == d->first.len + d->second.len) return SEND_DONE;
    if ((d->sent < 0 && d->sent != -EAGAIN) || c->worker->closing) return SEND_FAILED;

    struct slice fleeting = slice_skip(d->first, written),
                 lasting = slice_skip(d->second, written - MIN(written, d->first.len));
    struct queued_write *write = allocate(sizeof *write + fleeting.len);
    write->of_reply = of_reply ? c : NULL;
    memcpy(write->copy, fleeting.ptr, fleeting.len);
    uv_buf_t rest[] = {buf_of(slice_at(write->copy, fleeting.len)), buf_of(lasting)};
    if (uv_write(&write->request, stream_of(c), rest, lasting.len ? 2 : 1, on_written) == 0)
        return SEND_QUEUED;
    free(write);
    return SEND_FAILED;
}

static enum sending put(struct connection *c, struct slice bytes, bool of_reply) {
    if (bytes.len == 0) return SEND_DONE;
    struct departure d = departure_of(c, bytes, NO_SLICE);
    burst_send(&c->worker->sender, &d, 1);
    return queue_rest(c, &d, of_reply);
}

static enum sending put_encrypted(struct connection *c, bool of_reply) {
    struct slice bytes = buffer_slice(&c->worker->encrypted);
    c->worker->encrypted.len = 0;
    return put(c, bytes, of_reply);
}

static enum sending send_piece(struct connection *c, struct slice plain) {
    bool encrypted = tls_encrypt(c->tls, plain, &c->worker->encrypted);
    enum sending result = put_encrypted(c, encrypted);
    return encrypted ? result : SEND_FAILED;
}

static struct slice take_unsent(struct connection *c, size_t most) {
    struct slice piece = slice_head(c->exchange->unsent, most);
    c->exchange->unsent = slice_skip(c->exchange->unsent, piece.len);
    return piece;
}

static enum sending send_on(struct connection *c) {
    enum sending result = SEND_DONE;
    while (result == SEND_DONE && c->exchange->unsent.len)
        result = send_piece(c, take_unsent(c, PIECE_BYTES));
    return result;
}

static struct departure begin_reply(struct connection *c) {
    struct exchange *x = c->exchange;
    if (c->broken) return (struct departure){-1};
    if (!c->tls) return departure_of(c, buffer_slice(&x->head), take_unsent(c, SIZE_MAX));
    /* The head shares its record with the body, since much of a record's cost is fixed. */
    buffer_add(&x->head, take_unsent(c, TLS_RECORD_BYTES - MIN(x->head.len, TLS_RECORD_BYTES)));
    struct buffer *record = &x->reply_head; /* which the head has taken in */
    record->len = 0;
    c->broken = !tls_encrypt(c->tls, buffer_slice(&x->head), record);
    return departure_of(c, buffer_slice(record), NO_SLICE);
}

void transport_send_replies(struct connection *const *connections, size_t count) {
    struct departure departures[BURST_MAX];
    for (size_t i = 0; i < count; i++) departures[i] = begin_reply(connections[i]);
    burst_send(&connections[0]->worker->sender, departures, count);
    for (size_t i = 0; i < count; i++) {
        struct connection *c = connections[i];
        enum sending result = c->broken ? SEND_FAILED : queue_rest(c, &departures[i], true);
        connection_wrote(c, result == SEND_DONE ? send_on(c) : result);
    }
}

/* If these fail, so does the next read. */

void transport_send_interim(struct connection *c, struct slice text) {
    if (!c->tls)
        put(c, text, false);
    else if (tls_encrypt(c->tls, text, &c->worker->encrypted))
        put_encrypted(c, false);
}

void transport_end(struct connection *c) {
    if (!c->tls) return;
    tls_end(c->tls, &c->worker->encrypted);
    put_encrypted(c, false);
}

uv_buf_t transport_read_room(struct connection *c) {
    uv_buf_t room = request_body_room(c);
    return !c->tls && room.len >= READ_BUFFER_BYTES ? room
                                                    : uv_buf_init(c->worker->read_buffer, READ_BUFFER_BYTES);
}

enum tls_status transport_receive(struct connection *c, struct slice *bytes) {
    struct http_worker *worker = c->worker;
    /* Plain HTTP on the TLS port is read as such, so that its sender can be told. */
    if (!c->heard && c->wants_tls && bytes->ptr[0] == TLS_HANDSHAKE_BYTE)
        c->tls = tls_accept(worker->server->options.tls);
    c->heard = true;
    if (!c->tls) return TLS_OPEN;

    uv_buf_t body = request_body_room(c);
    char *room = body.len >= bytes->len + TLS_RECORD_BYTES ? body.base : worker->decrypted;
    enum tls_status status = tls_decrypt(c->tls, *bytes, room, bytes, &worker->encrypted);
    put_encrypted(c, false);
    return status;
}
