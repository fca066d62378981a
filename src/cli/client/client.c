#include "cli/client/client.h"

#include <poll.h>

#include "auth/sigv4.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/list.h"
#include "http/libcurl.h"

enum {
    TRIES_MAX = 6,
    FIRST_PAUSE_MS = 100, /* doubles with each try */
    CONNECT_TIMEOUT_S = 10,
    CALL_TIMEOUT_S = 90,
    SOCKETS_MAX = 1024,
    REPLY_BYTES_MAX = 128 * MIB,
};

const struct client_service CLIENT_SQS = {"sqs", "AmazonSQS", "application/x-amz-json-1.0"};

/* One call's place on the wire, kept for the next. */
struct transfer {
    struct link link; /* among the idle, the running or the pausing */
    CURL *curl;
    struct client_call *call;
    struct buffer headers, reply;
    struct curl_slist header_lines[8];
    int tries;
    int64_t retry_at_ms; /* 0 unless it is pausing */
    char cause[CURL_ERROR_SIZE];
};

struct client {
    struct server_access access;
    struct slice host;
    CURLM *multi;
    struct sigv4_signer signer;
    struct list idle, running, pausing;

    /* What libcurl waits for. Telling it which socket is ready spares it from trying them all. */
    struct pollfd watched[SOCKETS_MAX];
    size_t watched_count;
    int64_t timer_ms;
};

static int on_watch(UNUSED CURL *curl, int fd, int what, void *client, UNUSED void *unused) {
    struct client *c = client;
    size_t i = 0;
    while (i < c->watched_count && c->watched[i].fd != fd) i++;
    if (what == CURL_POLL_REMOVE) {
        if (i < c->watched_count) c->watched[i] = c->watched[--c->watched_count];
        return 0;
    }
    if (i == SOCKETS_MAX) return -1;
    c->watched_count += i == c->watched_count;
    c->watched[i] = (struct pollfd){
        fd, (short)((what & CURL_POLL_IN ? POLLIN : 0) | (what & CURL_POLL_OUT ? POLLOUT : 0))};
    return 0;
}

static int on_timer(UNUSED CURLM *multi, long timeout_ms, void *client) {
    ((struct client *)client)->timer_ms = timeout_ms < 0 ? INT64_MAX : system_steady_ms() + timeout_ms;
    return 0;
}

static void client_close(void *client) {
    struct client *c = client;
    struct list *lists[] = {&c->idle, &c->running, &c->pausing};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        LIST_EACH(link, lists[i]) {
            struct transfer *t = CONTAINER_OF(link, struct transfer, link);
            libcurl()->multi_remove_handle(c->multi, t->curl);
            libcurl()->easy_cleanup(t->curl);
            buffer_free(&t->headers);
            buffer_free(&t->reply);
            free(t);
        }
    }
    libcurl()->multi_cleanup(c->multi);
    sigv4_signer_free(&c->signer);
}

struct client *client_open(struct arena *a, const struct server_access *access, struct error *error) {
    struct slice host = slice_of(access->endpoint);
    bool is_http = slice_take_prefix(&host, S("http://")) || slice_take_prefix(&host, S("https://"));
    if (!is_http || !host.len || strpbrk(host.ptr, "/@?# \r\n")) {
        error_set(error, &CLI_USAGE,
                  "The endpoint must be http://HOST[:PORT] or https://HOST[:PORT], with no path, user or "
                  "password.");
        return NULL;
    }
    if (!libcurl_load(error)) return NULL;
    struct client *c = ARENA_NEW(a, struct client);
    *c = (struct client){*access,
                         host,
                         libcurl()->multi_init(),
                         {slice_of(access->key.id), slice_of(access->key.secret), slice_of(access->region)}};
    ASSERT(c->multi);
    libcurl()->multi_setopt(c->multi, CURLMOPT_MAXCONNECTS, 256L);
    libcurl()->multi_setopt(c->multi, CURLMOPT_SOCKETFUNCTION, on_watch);
    libcurl()->multi_setopt(c->multi, CURLMOPT_SOCKETDATA, c);
    libcurl()->multi_setopt(c->multi, CURLMOPT_TIMERFUNCTION, on_timer);
    libcurl()->multi_setopt(c->multi, CURLMOPT_TIMERDATA, c);
    arena_defer(a, client_close, c);
    return c;
}

const struct server_access *client_access(const struct client *c) { return &c->access; }

static size_t on_reply_bytes(const char *bytes, UNUSED size_t one, size_t len, void *transfer) {
    struct transfer *t = transfer;
    if (t->reply.len + len > REPLY_BYTES_MAX) return 0;
    buffer_add(&t->reply, slice_at(bytes, len));
    return len;
}

static bool is_loopback(struct slice host) {
    return slice_starts_with(host, S("127.0.0.1:")) || slice_starts_with(host, S("localhost:")) ||
           slice_starts_with(host, S("[::1]:"));
}

/* libcurl's own would pass to the commands of `sluice work`. */
static curl_socket_t open_socket(UNUSED void *context, UNUSED curlsocktype purpose,
                                 struct curl_sockaddr *to) {
    return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

static struct transfer *new_transfer(const struct client *c) {
    struct transfer *t = NEW(struct transfer);
    t->curl = libcurl()->easy_init();
    ASSERT(t->curl);
    libcurl()->easy_setopt(t->curl, CURLOPT_URL, c->access.endpoint);
    libcurl()->easy_setopt(t->curl, CURLOPT_PRIVATE, t);
    libcurl()->easy_setopt(t->curl, CURLOPT_WRITEFUNCTION, on_reply_bytes);
    libcurl()->easy_setopt(t->curl, CURLOPT_WRITEDATA, t);
    libcurl()->easy_setopt(t->curl, CURLOPT_ERRORBUFFER, t->cause);
    libcurl()->easy_setopt(t->curl, CURLOPT_NOSIGNAL, 1L);
    libcurl()->easy_setopt(t->curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    libcurl()->easy_setopt(t->curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    libcurl()->easy_setopt(t->curl, CURLOPT_TIMEOUT, (long)CALL_TIMEOUT_S);
    libcurl()->easy_setopt(t->curl, CURLOPT_USERAGENT, "sluice/" SLUICE_VERSION);
    libcurl()->easy_setopt(t->curl, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    if (c->access.ca_bundle) { /* in place of the system's authorities, as with AWS's tools */
        libcurl()->easy_setopt(t->curl, CURLOPT_CAINFO, c->access.ca_bundle);
        libcurl()->easy_setopt(t->curl, CURLOPT_CAPATH, (char *)NULL);
    }
    if (is_loopback(c->host)) libcurl()->easy_setopt(t->curl, CURLOPT_PROXY, "");
    return t;
}

static void write_headers(struct client *c, struct transfer *t) {
    const struct client_call *call = t->call;
    const struct http_header headers[] = {
        {S("host"), c->host},
        {S("content-type"), slice_of(call->service->content_type)},
        {S("x-amz-target"), arena_printf(call->arena, "%s.%s", call->service->target, call->action)},
        {S("x-amz-security-token"), slice_of(c->access.session_token)},
    };
    struct sigv4_request request = {
        S("POST"), S("/"), S(""), headers, COUNT_OF(headers) - !c->access.session_token, call->input};
    if (!slice_is(c->signer.service, call->service->name)) {
        c->signer.service = slice_of(call->service->name);
        c->signer.scope.len = 0; /* has it derive another key */
    }
    t->headers.len = 0;
    buffer_add(&t->headers, S("Expect:\r\n"));
    for (size_t i = 0; i < request.header_count; i++) {
        const struct slice parts[] = {headers[i].name, S(": "), headers[i].value, S("\r\n")};
        for (size_t k = 0; k < COUNT_OF(parts); k++) buffer_add(&t->headers, parts[k]);
    }
    sigv4_sign(&c->signer, &request, system_wall_ms(), &t->headers);

    struct curl_slist *line = t->header_lines;
    for (char *at = t->headers.ptr, *end = at + t->headers.len; at < end; line++) {
        char *line_end = memchr(at, '\r', (size_t)(end - at));
        ASSERT(line_end && line < t->header_lines + COUNT_OF(t->header_lines));
        *line_end = '\0';
        *line = (struct curl_slist){at, line_end + 2 < end ? line + 1 : NULL};
        at = line_end + 2;
    }
}

static void try_call(struct client *c, struct transfer *t) {
    write_headers(c, t);
    t->tries++;
    t->retry_at_ms = 0;
    t->reply.len = 0;
    t->cause[0] = '\0';
    libcurl()->easy_setopt(t->curl, CURLOPT_HTTPHEADER, t->header_lines);
    libcurl()->easy_setopt(t->curl, CURLOPT_POSTFIELDSIZE, (long)t->call->input.len);
    libcurl()->easy_setopt(t->curl, CURLOPT_POSTFIELDS, t->call->input.ptr);
    libcurl()->multi_add_handle(c->multi, t->curl);
    list_push(&c->running, &t->link);
}

void client_start(struct client *c, struct client_call *call) {
    struct link *idle = c->idle.last;
    if (idle) list_remove(&c->idle, idle);
    struct transfer *t = call->transfer = idle ? CONTAINER_OF(idle, struct transfer, link) : new_transfer(c);
    t->call = call;
    t->tries = 0;
    call->output = NULL;
    try_call(c, t);
}

static void take_off_wire(struct client *c, struct transfer *t) {
    libcurl()->multi_remove_handle(c->multi, t->curl);
    list_remove(t->retry_at_ms ? &c->pausing : &c->running, &t->link);
}

void client_cancel(struct client *c, struct client_call *call) {
    if (!call->transfer) return;
    take_off_wire(c, call->transfer);
    list_push(&c->idle, &call->transfer->link);
    call->transfer = NULL;
}

static const struct error_kind *kind_of(long status, struct slice type) {
    static const struct {
        const char *part;
        const struct error_kind *kind;
    } KINDS[] = {
        {"Throttl", &CLI_UNREACHABLE},
        {"NotExist", &CLI_NOT_FOUND},
        {"NonExistent", &CLI_NOT_FOUND},
        {"NotFound", &CLI_NOT_FOUND},
        {"InvalidAction", &CLI_UNSUPPORTED},
        {"UnknownOperation", &CLI_UNSUPPORTED},
        {"AccessDenied", &CLI_DENIED},
        {"Signature", &CLI_DENIED},
        {"Token", &CLI_DENIED},
        {"UnrecognizedClient", &CLI_DENIED},
        {"InvalidSecurity", &CLI_DENIED},
    };
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (slice_contains(type, slice_of(KINDS[i].part))) return KINDS[i].kind;
    return status >= 500 || status == 429 ? &CLI_UNREACHABLE : &ERROR_INTERNAL;
}

/* Fills in the call's result. True if another try might go better. */
static bool read_reply(const struct client *c, struct transfer *t, CURLcode result) {
    struct client_call *call = t->call;
    if (result != CURLE_OK) {
        error_set(&call->error, &CLI_UNREACHABLE, "Cannot reach %s: %s", c->access.endpoint,
                  t->cause[0] ? t->cause : libcurl()->easy_strerror(result));
        return result != CURLE_PEER_FAILED_VERIFICATION && result != CURLE_URL_MALFORMAT &&
               result != CURLE_WRITE_ERROR;
    }
    long status = 0;
    libcurl()->easy_getinfo(t->curl, CURLINFO_RESPONSE_CODE, &status);
    struct value *body =
        json_parse(call->arena, t->reply.len ? buffer_slice(&t->reply) : S("{}"), &call->error);
    if (status == 200 && value_has_members(body)) {
        call->output = body;
        return false;
    }
    struct slice type = slice_after_last(value_text(body, "__type"), '#');
    struct slice message = value_text(body, value_get(body, "message") ? "message" : "Message");
    if (type.len)
        error_set(&call->error, kind_of(status, type), "%.*s%s(%.*s)", SLICE_ARG(message),
                  message.len ? " " : "", SLICE_ARG(type));
    else
        error_set(&call->error, kind_of(status, S("")),
                  "%s answered %s with HTTP %ld, and not in AWS's JSON protocol.", c->access.endpoint,
                  call->action, status);
    return call->error.kind == &CLI_UNREACHABLE;
}

static void end_calls(struct client *c) {
    int unused;
    for (CURLMsg *news; (news = libcurl()->multi_info_read(c->multi, &unused));) {
        struct transfer *t;
        libcurl()->easy_getinfo(news->easy_handle, CURLINFO_PRIVATE, &t);
        struct client_call *call = t->call;
        if (read_reply(c, t, news->data.result) && t->tries < TRIES_MAX) {
            uint8_t jitter;
            random_bytes(&jitter, 1);
            take_off_wire(c, t);
            t->retry_at_ms = system_steady_ms() + (FIRST_PAUSE_MS << (t->tries - 1)) * (256 + jitter) / 512;
            list_push(&c->pausing, &t->link);
            continue;
        }
        client_cancel(c, call);
        if (call->done) call->done(call);
    }
}

bool client_wait(struct client *c, int fd, int timeout_ms) {
    LIST_EACH(link, &c->pausing) {
        struct transfer *t = CONTAINER_OF(link, struct transfer, link);
        int64_t left_ms = MAX(t->retry_at_ms - system_steady_ms(), 0);
        timeout_ms = (int)MIN(timeout_ms, left_ms);
        if (left_ms) continue;
        list_remove(&c->pausing, link);
        try_call(c, t);
    }
    int unused;
    size_t count = c->watched_count;
    struct pollfd ready[SOCKETS_MAX + 1];
    memcpy(ready, c->watched, count * sizeof *ready);
    ready[count] = (struct pollfd){fd, POLLIN};
    poll(ready, count + 1, (int)MAX(MIN(timeout_ms, c->timer_ms - system_steady_ms()), 0));
    for (size_t i = 0; i < count; i++) {
        int events = (ready[i].revents & ~POLLOUT ? CURL_CSELECT_IN : 0) |
                     (ready[i].revents & POLLOUT ? CURL_CSELECT_OUT : 0);
        if (events) libcurl()->multi_socket_action(c->multi, ready[i].fd, events, &unused);
    }
    if (c->timer_ms <= system_steady_ms()) {
        /* libcurl does not ask again for a timer that it finds not quite due. */
        long left_ms;
        libcurl()->multi_socket_action(c->multi, CURL_SOCKET_TIMEOUT, 0, &unused);
        libcurl()->multi_timeout(c->multi, &left_ms);
        on_timer(c->multi, left_ms, c);
    }
    end_calls(c);
    return ready[count].revents;
}

struct value *client_call(struct client *c, struct arena *a, const struct client_service *service,
                          const char *action, const struct value *input, struct error *error) {
    struct client_call call = {a, service, action, json_text(a, input)};
    client_start(c, &call);
    while (call.transfer) client_wait(c, -1, 1000);
    if (!call.output) *error = call.error;
    return call.output;
}
