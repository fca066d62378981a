#include "http/client.h"

#include <ctype.h>
#include <netinet/tcp.h>
#include <stdio.h>

#include "base/ip.h"
#include "http/libcurl.h"

struct http_client {
    CURLM *multi;
    uv_timer_t timer;
};

struct watched_socket {
    uv_poll_t poll;
    curl_socket_t socket;
    int events;
    struct http_client *client;
};

struct http_flight {
    CURL *curl;
    struct curl_slist *header_lines;
    struct buffer reply;
    bool forbade, allowed; /* some address of the host */
    bool is_paused;
};

bool http_client_may_reach(const struct sockaddr *address) {
    /* The last is no link-local address, but serves EC2's credentials over IPv6. */
    static const char *const FORBIDDEN[] = {"169.254.0.0/16", "fe80::/10", "fd00:ec2::/32"};
    struct in6_addr ip = ip_of_socket(address);
    for (size_t i = 0; i < COUNT_OF(FORBIDDEN); i++) {
        struct ip_range range;
        if (!ip_range_parse(slice_of(FORBIDDEN[i]), &range) || ip_in_range(&ip, &range)) return false;
    }
    return true;
}

bool http_url_is_valid(const char *url) {
    CURLU *parsed = libcurl()->url();
    bool valid = (strncasecmp(url, "http://", strlen("http://")) == 0 ||
                  strncasecmp(url, "https://", strlen("https://")) == 0) &&
                 libcurl()->url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK;
    libcurl()->url_cleanup(parsed);
    return valid;
}

/* Ending transfers. */

void http_client_cancel(struct http_client *client, struct http_transfer *transfer) {
    struct http_flight *flight = transfer->in_progress;
    libcurl()->multi_remove_handle(client->multi, flight->curl);
    libcurl()->easy_cleanup(flight->curl);
    libcurl()->slist_free_all(flight->header_lines);
    buffer_free(&flight->reply);
    transfer->in_progress = NULL;
}

static void keep_reply(struct http_transfer *t, struct http_flight *flight) {
    struct buffer headers = {0};
    for (struct curl_header *h = NULL; (h = libcurl()->easy_nextheader(flight->curl, CURLH_HEADER, -1, h));) {
        struct http_header kept = {arena_copy(t->arena, slice_of(h->name)),
                                   arena_copy(t->arena, slice_of(h->value))};
        for (char *at = (char *)kept.name.ptr; *at; at++) *at = (char)tolower((uint8_t)*at);
        buffer_add(&headers, slice_at(&kept, sizeof kept));
        t->reply_header_count++;
    }
    t->reply_headers = (const struct http_header *)arena_take_buffer(t->arena, &headers).ptr;
    t->reply = arena_take_buffer(t->arena, &flight->reply);
}

static bool has_sent_any(const struct http_flight *flight) {
    long bytes = 0;
    libcurl()->easy_getinfo(flight->curl, CURLINFO_REQUEST_SIZE, &bytes);
    return bytes > 0;
}

static void describe_result(struct http_transfer *t, CURLcode result) {
    struct http_flight *flight = t->in_progress;
    long status = 0;
    libcurl()->easy_getinfo(flight->curl, CURLINFO_RESPONSE_CODE, &status);
    t->status = (int)status;
    t->outcome = result == CURLE_OK                    ? HTTP_ANSWERED
                 : flight->forbade && !flight->allowed ? HTTP_FORBIDDEN_ADDRESS
                 : has_sent_any(flight)                ? HTTP_BROKEN
                                                       : HTTP_NOT_SENT;
    if (t->outcome == HTTP_FORBIDDEN_ADDRESS)
        snprintf(t->cause, sizeof t->cause, "Its address is link-local");
    else if (!t->cause[0])
        snprintf(t->cause, sizeof t->cause, "%s", libcurl()->easy_strerror(result));
    if (t->outcome == HTTP_ANSWERED && t->reply_bytes_max) keep_reply(t, flight);
}

static void advance(struct http_client *client, curl_socket_t socket, int events) {
    int count;
    libcurl()->multi_socket_action(client->multi, socket, events, &count);
    for (const CURLMsg *message; (message = libcurl()->multi_info_read(client->multi, &count));) {
        char *private;
        libcurl()->easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &private);
        struct http_transfer *transfer = (struct http_transfer *)private;
        describe_result(transfer, message->data.result);
        http_client_cancel(client, transfer);
        transfer->done(transfer);
    }
}

/* libcurl's sockets and timer, on the loop. */

static void on_timer(uv_timer_t *timer);

static int set_timer(UNUSED CURLM *multi, long timeout_ms, void *context) {
    struct http_client *client = context;
    return timeout_ms < 0 ? uv_timer_stop(&client->timer)
                          : uv_timer_start(&client->timer, on_timer, (uint64_t)timeout_ms, 0);
}

/* The loop's clock is coarse, so this may run early, and libcurl promises to call set_timer only when the
 * time changes. */
static void on_timer(uv_timer_t *timer) {
    struct http_client *client = CONTAINER_OF(timer, struct http_client, timer);
    long left_ms;
    advance(client, CURL_SOCKET_TIMEOUT, 0);
    libcurl()->multi_timeout(client->multi, &left_ms);
    set_timer(client->multi, left_ms, client);
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    struct watched_socket *watched = CONTAINER_OF(poll, struct watched_socket, poll);
    /* On a socket's error libuv stops watching. libcurl must still read, since an answer may precede a reset.
     */
    if (status < 0) {
        events = watched->events;
        uv_poll_start(poll, events, on_ready);
    }
    advance(watched->client, watched->socket,
            (events & UV_READABLE ? CURL_CSELECT_IN : 0) | (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static void free_watched(uv_handle_t *poll) { free(CONTAINER_OF(poll, struct watched_socket, poll)); }

static int watch_socket(UNUSED CURL *curl, curl_socket_t socket, int what, void *context, void *assigned) {
    struct http_client *client = context;
    struct watched_socket *watched = assigned;
    if (what == CURL_POLL_REMOVE) {
        if (watched) uv_close((uv_handle_t *)&watched->poll, free_watched);
        return 0;
    }
    if (!watched) {
        watched = NEW(struct watched_socket);
        *watched = (struct watched_socket){.socket = socket, .client = client};
        int failure = uv_poll_init_socket(client->timer.loop, &watched->poll, socket);
        ASSERT(!failure);
        libcurl()->multi_assign(client->multi, socket, watched);
    }
    watched->events = (what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0);
    uv_poll_start(&watched->poll, watched->events, on_ready);
    return 0;
}

struct http_client *http_client_new(struct loop *loop) {
    struct http_client *client = NEW(struct http_client);
    client->multi = libcurl()->multi_init();
    ASSERT(client->multi);
    uv_timer_init(loop_uv(loop), &client->timer);
    libcurl()->multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    libcurl()->multi_setopt(client->multi, CURLMOPT_SOCKETDATA, client);
    libcurl()->multi_setopt(client->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    libcurl()->multi_setopt(client->multi, CURLMOPT_TIMERDATA, client);
    /* By default the idle connections kept are a multiple of the transfers of the moment, often none. */
    libcurl()->multi_setopt(client->multi, CURLMOPT_MAXCONNECTS, 256L);
    return client;
}

static void free_client(uv_handle_t *timer) { free(CONTAINER_OF(timer, struct http_client, timer)); }

void http_client_free(struct http_client *client) {
    libcurl()->multi_cleanup(client->multi);
    uv_close((uv_handle_t *)&client->timer, free_client);
}

/* Starting transfers. */

/* libcurl calls this for each address that a name resolved to, so no answer from DNS gets past the check. */
static curl_socket_t open_socket(void *context, UNUSED curlsocktype purpose, struct curl_sockaddr *to) {
    struct http_flight *flight = context;
    bool allowed = http_client_may_reach(&to->addr);
    flight->allowed |= allowed;
    flight->forbade |= !allowed;
    return allowed ? socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol) : CURL_SOCKET_BAD;
}

static int limit_silence(void *transfer, curl_socket_t socket, UNUSED curlsocktype purpose) {
    const int silence_ms = ((const struct http_transfer *)transfer)->silence_s * 1000;
    return setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &silence_ms, sizeof silence_ms)
               ? CURL_SOCKOPT_ERROR
               : CURL_SOCKOPT_OK;
}

/* The probes give the other machine something to acknowledge while its reply is awaited. */
static void watch_for_silence(CURL *curl, struct http_transfer *t) {
    libcurl()->easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, t->silence_s * 1000L / 3);
    libcurl()->easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    libcurl()->easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, (t->silence_s + 1L) / 2);
    libcurl()->easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, 1L);
    libcurl()->easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, limit_silence);
    libcurl()->easy_setopt(curl, CURLOPT_SOCKOPTDATA, t);
}

static int forbid_repeat(void *flight, UNUSED char *to, UNUSED char *from, UNUSED int to_port,
                         UNUSED int from_port) {
    return has_sent_any(flight) ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

/* All of it at once, so that replies that have begun never wait for each other. */
static bool charge_reply(struct http_transfer *t) {
    curl_off_t len = 0;
    libcurl()->easy_getinfo(t->in_progress->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &len);
    if (len <= BUDGET_PETTY_BYTES) return true;
    if (t->reply_budget->level == BUDGET_SPENT) return false;
    budget_spend(t->reply_budget, (size_t)len);
    budget_refund_with(t->reply_budget, t->arena, (size_t)len);
    return true;
}

void http_client_resume(struct http_transfer *t) {
    struct http_flight *flight = t->in_progress;
    if (!flight->is_paused || t->reply_budget->level == BUDGET_SPENT) return;
    flight->is_paused = false;
    libcurl()->easy_pause(flight->curl, CURLPAUSE_CONT);
}

static size_t take_bytes(char *bytes, UNUSED size_t one, size_t len, void *context) {
    struct http_transfer *t = context;
    struct http_flight *flight = t->in_progress;
    if (!t->reply_bytes_max) return len;
    if (flight->reply.len + len > t->reply_bytes_max) return CURL_WRITEFUNC_ERROR;
    flight->is_paused = t->reply_budget && !flight->reply.len && !charge_reply(t);
    if (flight->is_paused) return CURL_WRITEFUNC_PAUSE;
    buffer_add(&flight->reply, slice_at(bytes, len));
    return len;
}

static struct curl_slist *header_lines(const struct http_transfer *t) {
    struct curl_slist *lines = NULL;
    for (const struct http_header *h = t->headers; h < t->headers + t->header_count; h++)
        lines = libcurl()->slist_append(lines, arena_printf(t->arena, "%.*s%s%.*s", SLICE_ARG(h->name),
                                                            h->value.len ? ": " : ";", SLICE_ARG(h->value))
                                                   .ptr);
    /* These keep libcurl from adding its own. */
    return libcurl()->slist_append(
        libcurl()->slist_append(libcurl()->slist_append(lines, "Expect:"), "Accept:"), "Content-Type:");
}

void http_client_send(struct http_client *client, struct http_transfer *t) {
    struct http_flight *flight = t->in_progress = ARENA_NEW(t->arena, struct http_flight);
    CURL *curl = flight->curl = libcurl()->easy_init();
    const char *authorities = secure_getenv("SSL_CERT_FILE");
    ASSERT(curl);
    t->cause[0] = '\0';
    t->reply_header_count = 0;
    flight->header_lines = header_lines(t);

    libcurl()->easy_setopt(curl, CURLOPT_PRIVATE, t);
    libcurl()->easy_setopt(curl, CURLOPT_URL, t->url);
    libcurl()->easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    libcurl()->easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    libcurl()->easy_setopt(curl, CURLOPT_PROXY,
                           ""); /* which would resolve names where the check cannot see */
    libcurl()->easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    libcurl()->easy_setopt(curl, CURLOPT_OPENSOCKETDATA, flight);
    if (authorities && *authorities) libcurl()->easy_setopt(curl, CURLOPT_CAINFO, authorities);
    libcurl()->easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    libcurl()->easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BASIC | CURLAUTH_DIGEST);
    libcurl()->easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)t->timeout_ms);
    libcurl()->easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    libcurl()->easy_setopt(curl, CURLOPT_QUICK_EXIT,
                           1L); /* or a timeout would block the loop on a slow resolver */
    libcurl()->easy_setopt(curl, CURLOPT_ERRORBUFFER, t->cause);
    libcurl()->easy_setopt(curl, CURLOPT_HTTPHEADER, flight->header_lines);
    libcurl()->easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_bytes);
    libcurl()->easy_setopt(curl, CURLOPT_WRITEDATA, t);
    if (t->silence_s) watch_for_silence(curl, t);
    if (t->at_most_once) {
        libcurl()->easy_setopt(curl, CURLOPT_PREREQFUNCTION, forbid_repeat);
        libcurl()->easy_setopt(curl, CURLOPT_PREREQDATA, flight);
    }
    if (t->body.ptr) {
        libcurl()->easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)t->body.len);
        libcurl()->easy_setopt(curl, CURLOPT_POSTFIELDS, t->body.ptr);
    }
    if (strcmp(t->method, "HEAD") == 0) libcurl()->easy_setopt(curl, CURLOPT_NOBODY, 1L);
    libcurl()->easy_setopt(curl, CURLOPT_CUSTOMREQUEST, t->method);
    libcurl()->multi_add_handle(client->multi, curl);
}

_Static_assert(HTTP_CAUSE_SIZE >= CURL_ERROR_SIZE, "libcurl writes the cause");
