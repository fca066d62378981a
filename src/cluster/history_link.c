/* A question is a random salt and a box, and its answer is a box. Their key comes from the salt, so an answer
 * fits no other question. */
#include "cluster/history_link.h"

#include <pthread.h>
#include <stdatomic.h>
#include <uv.h>

#include "base/threads.h"
#include "broker/shards.h"
#include "monitor/mirror.h"

enum {
    POLL_MS = 250,
    ANSWER_MS = 3000,
    STEP_MS = 25, /* how soon a wait notices that the node is stopping */
    SALT_LEN = 16,
    PIECE_BYTES_MAX = 256 * KIB,
};

struct history_link {
    struct history_link_options options;
    struct clock clock;
    struct mirror *mirror;
    const char *subject;
    struct nats *nats;
    struct nats_service service;
    struct mirror_link link;
    pthread_t thread;
    atomic_bool stopping;
};

static void derive_key(const struct history_link *h, struct slice salt, uint8_t key[KEY_LEN]) {
    char purpose[sizeof "history" + SALT_LEN] = "history";
    memcpy(purpose + sizeof "history", salt.ptr, SALT_LEN);
    hmac_sign(&node_home(h->options.node)->key, slice_at(purpose, sizeof purpose), key);
}

static void seal(const uint8_t key[KEY_LEN], struct slice direction, struct slice plain, struct buffer *out) {
    box_seal(key, direction, plain, buffer_room(out, plain.len + BOX_OVERHEAD));
    out->len += plain.len + BOX_OVERHEAD;
}

static bool unseal(const uint8_t key[KEY_LEN], struct slice direction, struct slice box, struct buffer *out) {
    if (box.len < BOX_OVERHEAD || !box_open(key, direction, box, buffer_room(out, box.len))) return false;
    out->len += box.len - BOX_OVERHEAD;
    return true;
}

static struct seat_state home_seat(const struct history_link *h) {
    return seat_state(node_seat(h->options.node, HOME_SHARD));
}

static size_t piece_bytes(const struct history_link *h) {
    return MIN(nats_payload_max(h->nats) - SALT_LEN - BOX_OVERHEAD - MIRROR_OVERHEAD, PIECE_BYTES_MAX);
}

static bool answer_question(struct nats_service *service, struct slice request, struct buffer *reply) {
    struct history_link *h = CONTAINER_OF(service, struct history_link, service);
    struct buffer question = {0}, answer = {0};
    struct slice salt;
    uint8_t key[KEY_LEN];
    /* A deposed owner's monitor runs on for a moment. */
    if (!home_seat(h).owns || !slice_split(&request, SALT_LEN, &salt)) return false;
    derive_key(h, salt, key);
    bool answered = unseal(key, S("question"), request, &question) &&
                    mirror_answer(h->mirror, buffer_slice(&question), piece_bytes(h), &answer);
    if (answered) seal(key, S("answer"), buffer_slice(&answer), reply);
    buffer_free(&question);
    buffer_free(&answer);
    return answered;
}

static bool await_answer(struct history_link *h, const uint8_t key[KEY_LEN], struct buffer *answer) {
    struct nats_message message;
    for (int64_t until_ms = system_steady_ms() + ANSWER_MS; !h->stopping && system_steady_ms() < until_ms;)
        if (nats_await_briefly(h->nats, STEP_MS, &message) && unseal(key, S("answer"), message.body, answer))
            return true;
    nats_distrust(h->nats);
    return false;
}

static bool ask(struct mirror_link *link, struct slice question, struct buffer *answer) {
    struct history_link *h = CONTAINER_OF(link, struct history_link, link);
    struct buffer request = {0};
    struct error ignored;
    uint8_t key[KEY_LEN];
    random_bytes(buffer_room(&request, SALT_LEN), SALT_LEN);
    request.len = SALT_LEN;
    derive_key(h, buffer_slice(&request), key);
    seal(key, S("question"), question, &request);
    bool sent = nats_ask_many(h->nats, &(struct nats_request){h->subject, buffer_slice(&request)}, &ignored);
    buffer_free(&request);
    return sent && await_answer(h, key, answer);
}

static void pause_between_polls(const struct history_link *h) {
    for (int waited_ms = 0; waited_ms < POLL_MS && !h->stopping; waited_ms += STEP_MS) uv_sleep(STEP_MS);
}

static void *run(void *context) {
    struct history_link *h = context;
    struct error error;
    pthread_setname_np(pthread_self(), "history");
    /* The node's own connections report what is wrong with NATS. */
    while (!h->stopping && !(h->nats = nats_connect(h->options.nats, &error))) pause_between_polls(h);
    if (!h->nats) return NULL;
    while (!h->stopping) {
        nats_serve(h->nats, h->subject, &h->service);
        h->link.piece_bytes = piece_bytes(h);
        if (home_seat(h).end == NO_COPY || !mirror_follow(h->mirror, &h->link)) pause_between_polls(h);
    }
    nats_close(h->nats);
    return NULL;
}

static void stop(void *link) {
    struct history_link *h = link;
    h->stopping = true;
    pthread_join(h->thread, NULL);
    mirror_free(h->mirror);
}

struct mirror *history_link_start(struct arena *a, const struct history_link_options *options) {
    struct history_link *h = ARENA_NEW(a, struct history_link);
    *h = (struct history_link){*options, system_clock(), .service = {answer_question}, .link = {ask}};
    h->mirror = mirror_new(options->data_path, &h->clock);
    h->subject = arena_printf(a, "%s.history", node_home(options->node)->stream.name).ptr;
    h->thread = thread_start(run, h);
    arena_defer(a, stop, h);
    return h->mirror;
}
