#include "api/sns/plan.h"

#include "api/sns/consent.h"
#include "api/sns/protocols.h"
#include "base/json.h"

/* One copy of an envelope serves at least this many, and more while their ids take less room than it does. So
 * neither the append nor a receive grows with the product of subscribers and size. */
enum { ENVELOPE_SHARERS_MIN = 32 };
_Static_assert((int)SUBSCRIPTIONS_MAX < (int)VARIANTS, "each sharer has a variant");

#define SOME_ID S("00000000-0000-0000-0000-000000000000")

struct consent {
    bool asked;
    struct slice refusal;
};

enum form_kind { BARE, ENVELOPED, BARE_FOR_PUSH, ENVELOPED_FOR_PUSH };

struct taker {
    const struct document *queue;
    struct slice subscription_id;
    struct taker *next;
};

/* A message as it is stored, and all who take it so. */
struct form {
    struct rendition *rendition;
    enum form_kind kind;
    bool for_fifo_queues;
    struct envelope envelope;
    struct queue_message message;
    struct taker *takers;
    size_t taker_count;
    struct form *next;
};

struct draft {
    struct planner *planner;
    struct arena *arena;
    struct publication *publication;
    struct form *forms;
    struct plan plan;
};

void planner_init(struct planner *planner, struct request *r) {
    *planner = (struct planner){r, routes_of(r->broker, r->arena, r->resource)};
    planner->consents = ARENA_ARRAY(r->arena, struct consent, planner->routes->count);
}

/* Filtering. */

static struct rendition *rendition_for(struct draft *d, const struct subscription *s) {
    struct publication *p = d->publication;
    struct slice message = p->by_protocol ? value_text(p->by_protocol, s->protocol->name) : NO_SLICE;
    if (!message.ptr) message = p->notification.message;
    for (struct rendition *known = p->renditions; known; known = known->next)
        if (known->notification.message.ptr == message.ptr) return known;
    struct rendition *rendition = ARENA_NEW(d->arena, struct rendition);
    *rendition = (struct rendition){p->notification, .next = p->renditions};
    rendition->notification.message = message;
    return p->renditions = rendition;
}

static const struct value *parsed_body(struct arena *a, struct rendition *rendition) {
    if (!rendition->is_parsed) {
        const struct value *body = json_parse_payload(a, rendition->notification.message);
        rendition->body = value_has_members(body) ? body : NULL;
        rendition->is_parsed = true;
    }
    return rendition->body;
}

static bool passes_filter(struct draft *d, const struct subscription *s) {
    if (!s->filter) return true;
    const struct publication *p = d->publication;
    const struct value *subject =
        s->filters_body ? parsed_body(d->arena, rendition_for(d, s)) : p->filter_subject;
    if (pattern_matches(s->filter, subject)) return true;
    d->plan.filtered[s->filters_body    ? (subject ? BY_BODY : FOR_BAD_BODY)
                     : !subject         ? FOR_NO_ATTRIBUTES
                     : p->has_bad_array ? FOR_BAD_ATTRIBUTES
                                        : BY_ATTRIBUTES]++;
    return false;
}

/* Finding each subscriber's form and queue. */

static struct form *form_of(struct draft *d, struct rendition *rendition, enum form_kind kind, bool fifo) {
    for (struct form *form = d->forms; form; form = form->next)
        if (form->rendition == rendition && form->kind == kind && form->for_fifo_queues == fifo) return form;
    struct form *form = ARENA_NEW(d->arena, struct form);
    *form = (struct form){rendition, kind, fifo, .next = d->forms};
    if (kind == ENVELOPED)
        form->envelope = notification_envelope(d->arena, &rendition->notification, SOME_ID);
    if (kind == ENVELOPED || kind == BARE)
        form->message = notification_for_queue(&rendition->notification, form->envelope.text, fifo);
    return d->forms = form;
}

static void take(struct draft *d, struct form *form, const struct document *queue,
                 const struct subscription *s) {
    struct taker *taker = ARENA_NEW(d->arena, struct taker);
    *taker = (struct taker){queue, s->id, form->takers};
    form->takers = taker;
    form->taker_count++;
    const struct notification *n = &form->rendition->notification;
    bool enveloped = form->kind == ENVELOPED || form->kind == ENVELOPED_FOR_PUSH;
    if (enveloped && n->signature_version.ptr && !n->signature.ptr)
        d->plan.lacks_signature = form->rendition->needs_signature = true;
}

static struct slice refusal_of(struct draft *d, struct slice name, const struct document *queue) {
    return queue_refuses_topic(d->planner->request->api, d->arena, d->publication->notification.topic_arn,
                               name, queue);
}

/* The dead-letter queue gets what the queue would have, or the envelope if no queue can take that. */
static void fail(struct draft *d, const struct route *route, struct form *form, struct slice reason) {
    const struct subscription *s = route->subscription;
    struct mishap *mishap = ARENA_NEW(d->arena, struct mishap);
    *mishap = (struct mishap){s, reason, FATE_DROPPED, d->plan.mishaps};
    d->plan.mishaps = mishap;
    if (!s->dead_letter_queue.ptr) return;
    if (form->message.fault) form = form_of(d, form->rendition, ENVELOPED, form->for_fifo_queues);
    struct slice refusal = refusal_of(d, s->dead_letter_queue, route->dead_letter_queue);
    if (!refusal.ptr) refusal = queue_refuses_message(d->arena, route->dead_letter_queue, &form->message);
    mishap->fate = refusal.ptr ? FATE_DEAD_LETTER_REFUSED : FATE_DEAD_LETTERED;
    if (refusal.ptr)
        mishap->reason = both_refusals(d->arena, reason, refusal);
    else
        take(d, form, route->dead_letter_queue, s);
}

static void plan_delivery(struct draft *d, const struct route *route, struct consent *consent) {
    const struct subscription *s = route->subscription;
    struct rendition *rendition = rendition_for(d, s);
    if (s->protocol->attempt) {
        if (route->queue)
            take(d, form_of(d, rendition, s->raw ? BARE_FOR_PUSH : ENVELOPED_FOR_PUSH, false), route->queue,
                 s);
        return;
    }
    struct form *form =
        form_of(d, rendition, s->raw ? BARE : ENVELOPED, slice_ends_with(route->queue_name, S(".fifo")));
    if (!consent->asked) *consent = (struct consent){true, refusal_of(d, route->queue_name, route->queue)};
    struct slice refusal = consent->refusal.ptr
                               ? consent->refusal
                               : queue_refuses_message(d->arena, route->queue, &form->message);
    if (refusal.ptr) {
        fail(d, route, form, refusal);
        return;
    }
    take(d, form, route->queue, s);
    d->plan.delivered++;
}

/* Turning forms into sends. */

static void add_send(struct draft *d, const struct send *send) {
    buffer_add(&d->planner->sends, slice_at(send, sizeof *send));
    d->plan.send_count++;
}

static void send_to(struct draft *d, const struct form *form, const struct taker *taker, struct slice content,
                    size_t variant) {
    const struct content *c = &form->message.content;
    add_send(d, &(struct send){taker->queue, content, c->group, c->deduplication_id, USE_QUEUE_SETTING,
                               .variant = (uint16_t)variant,
                               .size = (uint32_t)(c->body.len + c->attributes.len)});
}

static void send_envelopes(struct draft *d, const struct form *form) {
    size_t sharers =
        MIN(MAX(ENVELOPE_SHARERS_MIN, form->envelope.text.len / UUID_TEXT_LEN), form->taker_count);
    struct slice *ids = ARENA_ARRAY(d->arena, struct slice, sharers);
    for (const struct taker *first = form->takers; first;) {
        struct content_blank blank = {form->envelope.subscription_id_at, ids};
        for (const struct taker *t = first; t && blank.count < sharers; t = t->next)
            ids[blank.count++] = t->subscription_id;
        struct slice content = content_pack_with_blank(d->arena, &form->message.content, &blank);
        for (size_t variant = 1; first && variant <= blank.count; variant++, first = first->next)
            send_to(d, form, first, content, variant);
    }
}

static struct slice shared_content(struct draft *d, struct form *form) {
    if (form->kind == BARE) {
        md5(form->message.content.body, form->message.content.body_md5);
        return content_pack(d->arena, &form->message.content);
    }
    struct notification n = form->rendition->notification;
    if (form->kind == BARE_FOR_PUSH) n.signature_version = n.signature = n.certificate_url = NO_SLICE;
    return notification_pack(d->arena, &n);
}

static void send_form(struct draft *d, struct form *form) {
    form->message.content.sent_wall_ms = broker_wall_ms(d->planner->request->broker);
    if (form->kind == ENVELOPED) {
        send_envelopes(d, form);
        return;
    }
    struct slice content = shared_content(d, form);
    for (const struct taker *taker = form->takers; taker; taker = taker->next)
        send_to(d, form, taker, content, 0);
}

struct plan plan_publication(struct planner *planner, struct publication *p, const struct send *gate) {
    struct draft d = {planner, planner->request->arena, p,
                      .plan = {planner->sends.len / sizeof(struct send)}};
    for (size_t i = 0; i < planner->routes->count; i++) {
        const struct route *route = &planner->routes->all[i];
        if (passes_filter(&d, route->subscription)) plan_delivery(&d, route, &planner->consents[i]);
    }
    if (d.plan.lacks_signature) return d.plan;
    if (gate) add_send(&d, gate);
    for (struct form *form = d.forms; form; form = form->next)
        if (form->takers) send_form(&d, form);
    return d.plan;
}
