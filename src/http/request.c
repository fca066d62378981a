/* From bytes to an exchange. */
#include "http/connection.h"
#include "http/proxy.h"

enum { SPARES_MAX = 128, SPARE_BUFFER_BYTES_MAX = 32 * KIB, FIRST_BODY_BYTES = 64 * KIB };

static struct connection *connection_of(llhttp_t *parser) {
    return CONTAINER_OF(parser, struct connection, parser);
}

static void keep_if_small(struct buffer *b) {
    if (b->capacity > SPARE_BUFFER_BYTES_MAX) buffer_free(b);
    b->len = 0;
}

static void exchange_free(struct exchange *x) {
    struct buffer *buffers[] = {&x->head, &x->body, &x->reply_head, &x->public.reply};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buffer_free(buffers[i]);
    free(x);
}

void exchange_release(struct connection *c) {
    struct exchange *x = c->exchange;
    struct http_worker *worker = c->worker;
    if (!x) return;
    c->exchange = NULL;
    arena_free(&x->arena);
    if (worker->spare_count == SPARES_MAX) {
        exchange_free(x);
        return;
    }
    struct buffer *buffers[] = {&x->head, &x->body, &x->reply_head, &x->public.reply};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) keep_if_small(buffers[i]);
    x->next_spare = worker->spare_exchanges;
    worker->spare_exchanges = x;
    worker->spare_count++;
}

static struct exchange *take_spare(struct http_worker *worker) {
    struct exchange *x = worker->spare_exchanges;
    if (!x) return NULL;
    worker->spare_exchanges = x->next_spare;
    worker->spare_count--;
    return x;
}

void exchange_free_spares(struct http_worker *worker) {
    for (struct exchange *x; (x = take_spare(worker));) exchange_free(x);
}

static struct exchange *exchange_of(struct connection *c) {
    if (c->exchange) return c->exchange;
    struct exchange *x = take_spare(c->worker);
    if (!x) x = NEW(struct exchange);
    note_progress(c);
    *x = (struct exchange){
        .public = {.method = S(""),
                   .path = S(""),
                   .body = S(""),
                   .client_address = slice_of(c->peer),
                   .https = c->tls,
                   /* The plain port of a server with TLS is on loopback. */
                   .secure = c->tls || (c->worker->server->options.tls && !c->wants_tls),
                   .arena = &x->arena,
                   .executor = loop_executor(c->worker->loop),
                   .delivery_budget = &c->worker->server->deliveries,
                   .loop_index = c->worker->index,
                   .reply = x->public.reply},
        .connection = c,
        .head = x->head,
        .body = x->body,
        .reply_head = x->reply_head,
        .began_ms = c->progress_ms,
    };
    return c->exchange = x;
}

static void read_target(struct http_exchange *x, struct slice target) {
    /* A proxy's absolute form has a scheme and a host in front. */
    if (slice_take_prefix(&target, S("http://")) || slice_take_prefix(&target, S("https://")))
        target = slice_skip(target, strcspn(target.ptr, "/?"));
    slice_next(&target, '?', &x->path);
    x->query = target.ptr ? target : S("");
    if (x->path.len == 0) x->path = S("/");
}

/* With as much as has been read. */
static void finish_head(struct connection *c) {
    struct exchange *x = c->exchange;
    if (x->head_complete) return;
    x->head_complete = true;
    if (x->head_strings == 0) return;

    struct slice rest = buffer_slice(&x->head), target = NO_SLICE;
    slice_next(&rest, '\0', &target);
    read_target(&x->public, target);
    x->public.method = slice_of(llhttp_method_name((llhttp_method_t)c->parser.method));

    size_t count = (x->head_strings - 1) / 2;
    struct http_header *headers = arena_alloc(&x->arena, count * sizeof *headers);
    for (struct http_header *h = headers; h < headers + count; h++) {
        slice_next(&rest, '\0', &h->name);
        slice_next(&rest, '\0', &h->value);
        h->value = slice_trim(h->value);
    }
    x->public.headers = headers;
    x->public.header_count = count;
}

void request_refuse(struct connection *c, int status, const char *format, ...) {
    struct exchange *x = exchange_of(c);
    struct buffer reason = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&reason, format, arguments);
    va_end(arguments);
    finish_head(c);
    x->refusal = arena_take_buffer(&x->arena, &reason).ptr;
    x->refusal_status = status;
}

#define REFUSE(c, ...) (request_refuse(c, __VA_ARGS__), -1)

static int check_budget(struct connection *c) {
    if (connection_count_bytes(c)) return 0;
    return REFUSE(c, 503, "The server is at its limit of %d MiB of buffered requests and replies. Try again.",
                  HTTP_BUFFERED_BYTES_MAX / MIB);
}

static int check_body_length(struct connection *c, uint64_t len) {
    const struct http_server_options *options = &c->worker->server->options;
    struct exchange *x = c->exchange;
    if (len <= HTTP_UNCOUNTED_BYTES) return 0;
    if (!x->body_limit)
        x->body_limit =
            options->body_limit ? options->body_limit(options->context, &x->public) : HTTP_BODY_BYTES_MAX;
    if (len <= x->body_limit) return 0;
    return REFUSE(c, 413, "The request's body is longer than the limit of %zu bytes.", x->body_limit);
}

static int on_message_begin(llhttp_t *parser) {
    exchange_of(connection_of(parser));
    return 0;
}

/* Trailers are counted and dropped. */
static int on_head_text(llhttp_t *parser, const char *at, size_t len) {
    struct connection *c = connection_of(parser);
    struct exchange *x = c->exchange;
    if (x->head.len + x->trailer_bytes + len > HTTP_HEAD_BYTES_MAX)
        return REFUSE(c, x->head_strings ? 431 : 414,
                      "The request's target and headers are longer than the limit of %d bytes.",
                      HTTP_HEAD_BYTES_MAX);
    if (x->head_complete)
        x->trailer_bytes += len;
    else
        buffer_add(&x->head, slice_at(at, len));
    return x->head.len > HTTP_UNCOUNTED_BYTES ? check_budget(c) : 0;
}

static int on_header_name(llhttp_t *parser, const char *at, size_t len) {
    struct exchange *x = connection_of(parser)->exchange;
    size_t start = x->head.len;
    int result = on_head_text(parser, at, len);
    for (char *c = x->head.ptr + start, *end = x->head.ptr + x->head.len; c < end; c++)
        *c = (char)(*c + ((uint8_t)(*c - 'A') < 26) * ('a' - 'A')); /* tolower, with no call or branch */
    return result;
}

static int on_head_text_complete(llhttp_t *parser) {
    struct connection *c = connection_of(parser);
    struct exchange *x = c->exchange;
    if (x->head_complete) return 0;
    if (x->head_strings > 2 * (size_t)HTTP_HEADERS_MAX)
        return REFUSE(c, 431, "The request has more than the limit of %d headers.", HTTP_HEADERS_MAX);
    buffer_add_char(&x->head, '\0');
    x->head_strings++;
    return 0;
}

static int on_headers_complete(llhttp_t *parser) {
    struct connection *c = connection_of(parser);
    finish_head(c);
    parser->upgrade = 0; /* no other protocol is on offer, so the request is an ordinary one */
    if (parser->http_major != 1) return REFUSE(c, 505, "Only HTTP/1.0 and HTTP/1.1 are served.");
    if (c->wants_tls && !c->tls)
        return REFUSE(c, 400,
                      "This port speaks TLS, and the request was plain HTTP. Use https:// in the URL.");
    if (c->over_limit)
        return REFUSE(c, 503, "The server is at its limit of %zu connections. Try again.",
                      c->worker->server->connections_max);
    struct slice coding = http_header(&c->exchange->public, S("transfer-encoding"));
    if (coding.ptr && !slice_equal_nocase(coding, S("chunked")))
        return REFUSE(c, 400, "The only Transfer-Encoding that is served is chunked.");
    if (c->from_proxy && !proxy_read_headers(&c->worker->server->options.proxies, &c->exchange->public))
        return REFUSE(c, 400, "The Forwarded and X-Forwarded-For headers name different clients.");
    if (check_body_length(c, parser->content_length) || check_budget(c)) return -1;
    if (parser->http_minor &&
        slice_equal_nocase(http_header(&c->exchange->public, S("expect")), S("100-continue")))
        transport_send_interim(c, S("HTTP/1.1 100 Continue\r\n\r\n"));
    return 0;
}

static int on_body(llhttp_t *parser, const char *at, size_t len) {
    struct connection *c = connection_of(parser);
    struct buffer *body = &c->exchange->body;
    size_t needed = body->len + len;
    if (check_body_length(c, needed)) return -1;
    bool in_place = needed <= body->capacity && at == body->ptr + body->len;
    /* Room follows what has arrived, not what was announced. llhttp's content_length is what is still to
     * come. */
    size_t wanted = parser->flags & F_CHUNKED
                        ? MIN(2 * needed, MAX(c->exchange->body_limit, HTTP_UNCOUNTED_BYTES))
                        : MIN(needed + parser->content_length, MAX(4 * needed, FIRST_BODY_BYTES));
    if (needed > body->capacity) {
        body->ptr = reallocate(body->ptr, wanted);
        body->capacity = wanted;
    }
    if (!in_place) memcpy(body->ptr + body->len, at, len);
    body->len = needed;
    return check_budget(c);
}

static int on_message_complete(llhttp_t *parser) {
    struct exchange *x = connection_of(parser)->exchange;
    x->public.body = buffer_slice(&x->body);
    x->keep_alive = llhttp_should_keep_alive(parser);
    return HPE_PAUSED;
}

void request_parser_init(struct connection *c) {
    static const llhttp_settings_t SETTINGS = {
        .on_message_begin = on_message_begin,
        .on_url = on_head_text,
        .on_url_complete = on_head_text_complete,
        .on_header_field = on_header_name,
        .on_header_field_complete = on_head_text_complete,
        .on_header_value = on_head_text,
        .on_header_value_complete = on_head_text_complete,
        .on_headers_complete = on_headers_complete,
        .on_body = on_body,
        .on_message_complete = on_message_complete,
    };
    llhttp_init(&c->parser, HTTP_REQUEST, &SETTINGS);
}

bool request_parse(struct connection *c, struct slice *input) {
    llhttp_errno_t result = llhttp_execute(&c->parser, input->ptr, input->len);
    bool refused = c->exchange && c->exchange->refusal_status;
    if (result == HPE_PAUSED && !refused) {
        *input = slice_skip(*input, (size_t)(llhttp_get_error_pos(&c->parser) - input->ptr));
        llhttp_resume(&c->parser);
        return true;
    }
    if (result != HPE_OK && !refused)
        request_refuse(c, 400, "The request is not valid HTTP: %s.", llhttp_get_error_reason(&c->parser));
    *input = NO_SLICE;
    return refused || result != HPE_OK;
}

uv_buf_t request_body_room(const struct connection *c) {
    const struct exchange *x = c->exchange;
    if (c->state != CONNECTION_READING || !x || !x->body.len || c->parser.flags & F_CHUNKED)
        return uv_buf_init(NULL, 0);
    return uv_buf_init(x->body.ptr + x->body.len,
                       (unsigned)MIN(x->body.capacity - x->body.len, c->parser.content_length));
}

struct slice http_header(const struct http_exchange *x, struct slice name) {
    for (const struct http_header *h = x->headers; h && h < x->headers + x->header_count; h++)
        if (slice_equal(h->name, name)) return h->value;
    return NO_SLICE;
}
