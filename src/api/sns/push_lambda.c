/* A topic delivers to a function by an asynchronous Invoke, after which the retries are Lambda's. */
#include "api/sns/pusher.h"
#include "base/json.h"

struct invoking {
    struct call call;
    struct push *push;
};

static void on_accepted(struct call *call) {
    struct push *push = CONTAINER_OF(call, struct invoking, call)->push;
    const struct error_kind *failure = call->error.kind;
    push_done(push,
              !failure                 ? PUSH_DELIVERED
              : failure->status >= 500 ? PUSH_FAILED
                                       : PUSH_REFUSED,
              failure ? slice_of(call->error.message) : NO_SLICE);
}

static struct slice event_of(const struct push *push) {
    const struct notification *n = &push->notification;
    struct arena *a = push->arena;
    struct value *event = value_new(a, VALUE_OBJECT),
                 *record = value_add(a, value_add(a, event, "Records", VALUE_LIST), NULL, VALUE_OBJECT);
    value_add_text(a, record, "EventSource", S("aws:sns"));
    value_add_text(a, record, "EventVersion", S("1.0"));
    value_add_text(a, record, "EventSubscriptionArn",
                   arena_printf(a, "%.*s:%.*s", SLICE_ARG(n->topic_arn), SLICE_ARG(push->subscription->id)));
    struct value *sns = value_add(a, record, "Sns", VALUE_OBJECT);
    value_add_text(a, sns, "Type", n->type);
    value_add_text(a, sns, "MessageId", n->id);
    value_add_text(a, sns, "TopicArn", n->topic_arn);
    value_add(a, sns, "Subject", n->subject.ptr ? VALUE_TEXT : VALUE_NULL)->text = n->subject;
    value_add_text(a, sns, "Message", n->message);
    value_add_text(a, sns, "Timestamp", n->timestamp);
    value_add_text(a, sns, "SignatureVersion", n->signature_version);
    value_add_text(a, sns, "Signature", n->signature);
    value_add_text(a, sns, "SigningCertUrl", n->certificate_url);
    value_add_text(a, sns, "UnsubscribeUrl", notification_unsubscribe_url(a, n, push->subscription->id));
    value_append(sns, S("MessageAttributes"), notification_attributes(a, n));
    return json_text(a, event);
}

void push_to_function(struct push *push) {
    const struct surroundings *surroundings = push->sns->surroundings;
    struct arena *a = push->arena;
    struct value *input = value_new(a, VALUE_OBJECT);
    value_add_text(a, input, "FunctionName", push->subscription->endpoint);
    value_add_text(a, input, "InvocationType", S("Event"));
    value_add(a, input, "Payload", VALUE_BYTES)->text = event_of(push);
    struct invoking *invoking = ARENA_NEW(a, struct invoking);
    *invoking = (struct invoking){{.arena = a,
                                   .executor = loop_executor(surroundings->loop),
                                   .caller = identity_of_service(TOPIC_SERVICE, push->notification.topic_arn),
                                   .service = S("lambda"),
                                   .action = S("Invoke"),
                                   .input = input,
                                   .done = on_accepted},
                                  push};
    surroundings->dispatcher->call(surroundings->dispatcher, &invoking->call);
}
