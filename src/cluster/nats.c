#include "cluster/nats.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/crypto.h"
#include "base/json.h"
#include "cluster/nats_link.h"

enum { SERVERS_MAX = 16, STRAGGLERS_MS = 50 };

struct choice {
    size_t server;
    struct nats_session *session;
};

struct nats {
    int64_t timeout_ms;
    size_t count;
    struct nats_link *links[SERVERS_MAX];
    _Atomic size_t current;
    natsMsg *latest[NATS_INBOXES];

    /* Of the latest nats_ask_many. */
    uint64_t asker, question;
    struct choice asked;
    char reply_to[64];
};

#define EVEN_IF_UNUSED "{\"include_unused\":true}"
const struct nats_request WHO_IS_THERE = {"$SYS.REQ.ACCOUNT.PING.STATZ",
                                          {EVEN_IF_UNUSED, sizeof EVEN_IF_UNUSED - 1}};

static bool add_server(struct nats *n, const struct nats_options *given, const char *url,
                       struct error *error) {
    struct nats_link *link = nats_link_open(given, url, error);
    if (link) n->links[n->count++] = link;
    return link != NULL;
}

static void move_on_from(struct nats *n, size_t server) {
    atomic_compare_exchange_strong(&n->current, &server, (server + 1) % n->count);
}

void nats_distrust(struct nats *n) { move_on_from(n, n->current); }

static bool choose(struct nats *n, struct choice *c) {
    for (size_t tries = 0; tries < n->count; tries++) {
        c->server = n->current;
        c->session = nats_link_session(n->links[c->server]);
        if (c->session) return true;
        move_on_from(n, c->server);
    }
    return false;
}

static bool none_connected(struct error *error) {
    return refuse(error, &ERROR_UNAVAILABLE, "no NATS server is connected");
}

struct nats *nats_connect(const struct nats_options *options, struct error *error) {
    struct nats *n = NEW(struct nats);
    struct arena a = {0};
    struct slice rest = slice_of(options->urls), url;
    bool ok = true;
    n->timeout_ms = options->timeout_ms;
    random_bytes(&n->asker, sizeof n->asker);
    none_connected(error);
    while (ok && slice_next(&rest, ',', &url)) {
        url = slice_trim(url);
        if (n->count == SERVERS_MAX || !url.len)
            ok = refuse(error, &ERROR_INTERNAL, "--cluster takes 1 to %d URLs with commas between them.",
                        SERVERS_MAX);
        else
            ok = add_server(n, options, arena_copy(&a, url).ptr, error);
    }
    arena_free(&a);
    struct choice c;
    if (ok && choose(n, &c)) return n;
    nats_close(n);
    return NULL;
}

void nats_close(struct nats *n) {
    for (int i = 0; i < NATS_INBOXES; i++) natsMsg_Destroy(n->latest[i]);
    for (size_t i = 0; i < n->count; i++) nats_link_close(n->links[i]);
    free(n);
}

static void close_with_arena(void *nats) { nats_close(nats); }

struct nats *nats_connect_in(struct arena *a, const struct nats_options *options, struct error *error) {
    struct nats *n = nats_connect(options, error);
    if (n) arena_defer(a, close_with_arena, n);
    return n;
}

size_t nats_payload_max(struct nats *n) {
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < n->count; i++) least = MIN(least, nats_link_payload_max(n->links[i]));
    return least;
}

bool nats_prefer(struct nats *n, struct slice server_id) {
    char id[128];
    for (size_t i = 0; i < n->count; i++) {
        const struct nats_session *session = nats_link_session(n->links[i]);
        if (!session || natsConnection_GetConnectedServerId(session->connection, id, sizeof id) || !id[0] ||
            !slice_is(server_id, id))
            continue;
        n->current = i;
        return true;
    }
    return false;
}

static natsStatus compose(natsMsg **message, const struct nats_request *request, const char *reply_to) {
    natsStatus s =
        natsMsg_Create(message, request->subject, reply_to, request->body.ptr, (int)request->body.len);
    return s || !request->header ? s : natsMsgHeader_Set(*message, request->header, request->header_value);
}

static struct slice body_of(natsMsg *message) {
    return slice_at(natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message));
}

static bool unanswered(struct nats *n, size_t server, natsStatus status, struct error *error) {
    move_on_from(n, server);
    return refuse(error, &ERROR_UNAVAILABLE, "%s",
                  status == NATS_NO_RESPONDERS ? "JetStream has no leader, or is not enabled"
                  : status == NATS_TIMEOUT     ? "JetStream did not answer in time"
                                               : natsStatus_GetText(status));
}

struct value *nats_ask(struct nats *n, struct arena *a, const struct nats_request *request,
                       struct error *error) {
    struct choice c;
    if (!choose(n, &c)) return none_connected(error), NULL;
    natsMsg *message = NULL, *reply = NULL;
    natsStatus s = compose(&message, request, NULL);
    if (!s) s = natsConnection_RequestMsg(&reply, c.session->connection, message, n->timeout_ms);
    struct value *answer = s ? NULL : json_parse(a, body_of(reply), error);
    if (!answer) unanswered(n, c.server, s ? s : NATS_PROTOCOL_ERROR, error);
    natsMsg_Destroy(message);
    natsMsg_Destroy(reply);
    return answer;
}

void nats_announce(struct nats *n, const char *subject, struct slice body) {
    struct choice c;
    if (choose(n, &c)) natsConnection_Publish(c.session->connection, subject, body.ptr, (int)body.len);
}

static natsStatus subscribe(struct nats_session *session, enum nats_inbox inbox, const char *subject) {
    natsSubscription **subscription = &session->inboxes[inbox];
    return *subscription ? NATS_OK : natsConnection_SubscribeSync(subscription, session->connection, subject);
}

static natsStatus next_message(struct nats *n, struct nats_session *session, enum nats_inbox inbox,
                               int64_t wait_ms, struct nats_message *message) {
    natsMsg **latest = &n->latest[inbox];
    natsMsg_Destroy(*latest);
    *latest = NULL;
    natsStatus s = natsSubscription_NextMsg(latest, session->inboxes[inbox], wait_ms);
    if (!s) *message = (struct nats_message){body_of(*latest), *latest};
    return s;
}

bool nats_hear(struct nats *n, const char *subject, struct nats_message *message) {
    for (size_t i = 0; i < n->count; i++) {
        struct nats_session *session = nats_link_session(n->links[i]);
        if (session && !subscribe(session, NATS_ANNOUNCEMENTS, subject) &&
            !next_message(n, session, NATS_ANNOUNCEMENTS, 0, message))
            return true;
    }
    return false;
}

bool nats_ask_many(struct nats *n, const struct nats_request *request, struct error *error) {
    if (!choose(n, &n->asked)) return none_connected(error);
    char all[sizeof n->reply_to];
    natsMsg *message = NULL;
    snprintf(all, sizeof all, "_INBOX.%" PRIx64 ".%zu.*", n->asker, n->asked.server);
    snprintf(n->reply_to, sizeof n->reply_to, "_INBOX.%" PRIx64 ".%zu.%" PRIx64, n->asker, n->asked.server,
             ++n->question);
    natsStatus s = subscribe(n->asked.session, NATS_REPLIES, all);
    if (!s) s = compose(&message, request, n->reply_to);
    if (!s) s = natsConnection_PublishMsg(n->asked.session->connection, message);
    natsMsg_Destroy(message);
    return !s || unanswered(n, n->asked.server, s, error);
}

/* Passes over late replies to earlier questions. */
static natsStatus next_reply(struct nats *n, int64_t wait_ms, struct nats_message *message) {
    natsStatus s;
    do s = next_message(n, n->asked.session, NATS_REPLIES, wait_ms, message);
    while (!s && strcmp(natsMsg_GetSubject(message->whole), n->reply_to) != 0);
    return s;
}

bool nats_await(struct nats *n, struct nats_message *message, struct error *error) {
    natsStatus s = next_reply(n, 3 * n->timeout_ms, message);
    return !s || unanswered(n, n->asked.server, s, error);
}

struct slice nats_header(const struct nats_message *message, const char *name) {
    const char *value = NULL;
    return natsMsgHeader_Get(message->whole, name, &value) ? NO_SLICE : slice_of(value);
}

struct value *nats_survey(struct nats *n, struct arena *a, const struct nats_request *request,
                          size_t expected) {
    struct value *answers = value_new(a, VALUE_LIST);
    struct error ignored;
    struct nats_message message;
    bool asked = nats_ask_many(n, request, &ignored);
    while (asked && !next_reply(n, answers->count < expected ? n->timeout_ms : STRAGGLERS_MS, &message)) {
        struct value *answer = json_parse(a, message.body, &ignored);
        if (answer) value_append(answers, NO_SLICE, answer);
    }
    return answers;
}
