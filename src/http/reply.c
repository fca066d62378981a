/* From a handler's answer to bytes. */
#include <time.h>

#include "http/connection.h"

static struct exchange *exchange_of(struct http_exchange *x) {
    return CONTAINER_OF(x, struct exchange, public);
}

void http_add_reply_header(struct http_exchange *x, struct slice name, struct slice value) {
    struct buffer *head = &exchange_of(x)->reply_head;
    if (value.len == 0) return;
    buffer_add(head, name);
    buffer_add(head, S(": "));
    /* A control character could end the header and start another. */
    char *to = buffer_room(head, value.len);
    for (size_t i = 0; i < value.len; i++) to[i] = (char)((uint8_t)value.ptr[i] < 0x20 ? ' ' : value.ptr[i]);
    head->len += value.len;
    buffer_add(head, S("\r\n"));
}

static struct slice date_of(struct http_worker *worker) {
    time_t now = time(NULL);
    struct tm parts;
    if (now != worker->date_second)
        strftime(worker->date, sizeof worker->date, "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&now, &parts));
    worker->date_second = now;
    return slice_of(worker->date);
}

static const char *reason_phrase(int status) {
    static const struct {
        int status;
        const char *phrase;
    } PHRASES[] = {
        {200, "OK"},
        {201, "Created"},
        {202, "Accepted"},
        {204, "No Content"},
        {304, "Not Modified"},
        {400, "Bad Request"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {408, "Request Timeout"},
        {409, "Conflict"},
        {413, "Content Too Large"},
        {414, "URI Too Long"},
        {429, "Too Many Requests"},
        {431, "Request Header Fields Too Large"},
        {500, "Internal Server Error"},
        {503, "Service Unavailable"},
    };
    for (size_t i = 0; i < COUNT_OF(PHRASES); i++)
        if (PHRASES[i].status == status) return PHRASES[i].phrase;
    return "";
}

void http_respond(struct http_exchange *public, int status) {
    struct exchange *x = exchange_of(public);
    struct connection *c = x->connection;
    if (public->unanswered) (*public->unanswered)--;
    bool is_head = slice_is(public->method, "HEAD");
    if (c->worker->draining || c->input_dropped) x->keep_alive = false;
    http_add_reply_header(public, S("Date"), date_of(c->worker));
    if (!x->keep_alive || c->parser.http_minor == 0)
        http_add_reply_header(public, S("Connection"), x->keep_alive ? S("keep-alive") : S("close"));

    /* The request's head has served its purpose, and its buffer takes the reply's. */
    struct buffer *head = &x->head;
    head->len = 0;
    buffer_add(head, S("HTTP/1.1 "));
    buffer_add_int(head, status);
    buffer_add_char(head, ' ');
    buffer_add(head, slice_of(reason_phrase(status)));
    buffer_add(head, S("\r\n"));
    buffer_add(head, buffer_slice(&x->reply_head));
    if (status != 204 && status != 304) {
        buffer_add(head, S("Content-Length: "));
        buffer_add_int(head, (int64_t) public->reply.len);
        buffer_add(head, S("\r\n"));
    }
    buffer_add(head, S("\r\n"));
    x->unsent = is_head ? NO_SLICE : buffer_slice(&public->reply);
    connection_send_reply(c);
}
