#include "api/sns/pusher.h"
#include "http/client.h"
#include "http/libcurl.h"

enum { TIMEOUT_MS = 15 * 1000, HEADERS_MAX = 9 };

struct posting {
    struct push *push;
    struct http_transfer transfer;
    struct http_header headers[HEADERS_MAX];
};

static void on_posted(struct http_transfer *t) {
    struct push *push = CONTAINER_OF(t, struct posting, transfer)->push;
    if (t->outcome != HTTP_ANSWERED)
        push_done(push, t->outcome == HTTP_FORBIDDEN_ADDRESS ? PUSH_REFUSED : PUSH_FAILED,
                  arena_printf(push->arena, "The endpoint gave no answer: %s.", t->cause));
    else if (t->status / 100 == 2)
        push_done(push, PUSH_DELIVERED, NO_SLICE);
    else
        push_done(push, t->status >= 500 || t->status == 429 ? PUSH_FAILED : PUSH_REFUSED,
                  arena_printf(push->arena, "The endpoint answered %d.%s", t->status,
                               t->status / 100 == 3 ? " Redirects are not followed." : ""));
}

static void cancel(struct push *push) {
    http_client_cancel(pusher_http_client(push->sns->pusher), push->state);
    push_done(push, PUSH_CANCELLED, NO_SLICE);
}

static void add_header(struct posting *p, const char *name, struct slice text) {
    if (text.ptr) p->headers[p->transfer.header_count++] = (struct http_header){slice_of(name), text};
}

void push_over_http(struct push *push) {
    struct error error;
    if (!libcurl_load(&error)) {
        push_done(push, PUSH_FAILED, arena_copy(push->arena, slice_of(error.message)));
        return;
    }
    const struct notification *n = &push->notification;
    struct slice id = push->subscription->id;
    bool raw = !n->signature.ptr;
    struct posting *p = ARENA_NEW(push->arena, struct posting);
    p->push = push;
    p->transfer =
        (struct http_transfer){.arena = push->arena,
                               .method = "POST",
                               .url = push->subscription->endpoint.ptr,
                               .headers = p->headers,
                               .body = raw ? n->message : notification_envelope(push->arena, n, id).text,
                               .timeout_ms = TIMEOUT_MS,
                               .done = on_posted};
    add_header(p, "x-amz-sns-message-type", n->type);
    add_header(p, "x-amz-sns-message-id", n->id);
    add_header(p, "x-amz-sns-topic-arn", n->topic_arn);
    if (!slice_is(n->type, "SubscriptionConfirmation"))
        add_header(p, "x-amz-sns-subscription-arn",
                   arena_printf(push->arena, "%.*s:%.*s", SLICE_ARG(n->topic_arn), SLICE_ARG(id)));
    if (raw) add_header(p, "x-amz-sns-rawdelivery", S("true"));
    add_header(p, "X-Amzn-Trace-Id", n->trace_header);
    add_header(p, "Content-Type", push->policy.content_type);
    add_header(p, "User-Agent", S("Amazon Simple Notification Service Agent"));
    add_header(p, "Accept-Encoding", S("gzip,deflate"));
    push->state = &p->transfer;
    push->cancel = cancel;
    http_client_send(pusher_http_client(push->sns->pusher), &p->transfer);
}
