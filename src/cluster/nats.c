#include "cluster/nats.h"

#include <inttypes.h>
#include <nats/nats.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/crypto.h"
#include "base/json.h"
#include "base/log.h"

enum { SERVERS_MAX = 16, RECONNECT_MS = 250, STRAGGLERS_MS = 50 };

/* A subscription on each connection. They last as long as those, since libnats 3.4 may abort if one is
 * destroyed while a message for it is arriving. */
struct inbox {
    natsSubscription *subscriptions[SERVERS_MAX];
    natsMsg *latest;
};

struct nats {
    int64_t timeout_ms;
    size_t count;
    natsConnection *connections[SERVERS_MAX];
    _Atomic size_t current;
    struct inbox announcements, replies;

    /* Of the latest nats_ask_many. */
    uint64_t asker, question;
    size_t asked;
    char reply_to[64];
};

#define EVEN_IF_UNUSED "{\"include_unused\":true}"
const struct nats_request WHO_IS_THERE = {"$SYS.REQ.ACCOUNT.PING.STATZ",
                                          {EVEN_IF_UNUSED, sizeof EVEN_IF_UNUSED - 1}};

static const char *cause_of(natsStatus status) {
    natsStatus latest;
    const char *text = nats_GetLastError(&latest);
    const char *after_place = text && latest == status ? strstr(text, "): ") : NULL;
    return after_place ? after_place + 3 : natsStatus_GetText(status);
}

static void ignore_event(UNUSED natsConnection *connection, UNUSED void *context) {}

static void log_trouble(natsConnection *connection, UNUSED natsSubscription *subscription, natsStatus status,
                        UNUSED void *context) {
    const char *text = NULL;
    natsConnection_GetLastError(connection, &text);
    log_warning("NATS: %s", text && *text ? text : natsStatus_GetText(status));
}

static natsStatus set_security(natsOptions *o, const struct nats_options *given) {
    const struct nats_login *login = &given->login;
    natsStatus s = NATS_OK;
    if (login->user) s = natsOptions_SetUserInfo(o, login->user, login->password);
    if (!s && login->token) s = natsOptions_SetToken(o, login->token);
    if (!s && login->credentials_file)
        s = natsOptions_SetUserCredentialsFromFiles(o, login->credentials_file, NULL);
    if (!s && (given->ca_file || given->certificate_file)) s = natsOptions_SetSecure(o, true);
    if (!s && given->ca_file) s = natsOptions_LoadCATrustedCertificates(o, given->ca_file);
    if (!s && given->certificate_file)
        s = natsOptions_LoadCertificatesChain(o, given->certificate_file, given->key_file);
    return s;
}

static natsStatus set_behaviour(natsOptions *o, const struct nats_options *given) {
    natsStatus s = natsOptions_SetName(o, "sluice");
    if (!s) s = natsOptions_SetTimeout(o, given->timeout_ms);
    if (!s) s = natsOptions_SetWriteDeadline(o, given->timeout_ms);
    if (!s) s = natsOptions_SetPingInterval(o, given->timeout_ms);
    if (!s) s = natsOptions_SetMaxReconnect(o, -1);
    if (!s) s = natsOptions_SetReconnectWait(o, RECONNECT_MS);
    if (!s) s = natsOptions_SetReconnectJitter(o, RECONNECT_MS, RECONNECT_MS);
    if (!s) s = natsOptions_SetFailRequestsOnDisconnect(o, true);
    if (!s) s = natsOptions_SetSendAsap(o, true);
    if (!s) s = natsOptions_SetIgnoreDiscoveredServers(o, strchr(given->urls, ',') != NULL);
    return s ? s : natsOptions_SetErrorHandler(o, log_trouble, NULL);
}

static bool is_unreachable(natsStatus s) {
    return s == NATS_NO_SERVER || s == NATS_TIMEOUT || s == NATS_IO_ERROR || s == NATS_SYS_ERROR ||
           s == NATS_CONNECTION_CLOSED;
}

/* A server that is down is tried for ever in the background, but a refusal is reported. */
static bool add_server(struct nats *n, const struct nats_options *given, const char *url,
                       struct error *error) {
    const char *shown = slice_after_last(slice_of(url), '@').ptr;
    natsConnection **connection = &n->connections[n->count];
    natsOptions *o = NULL;
    natsStatus s = natsOptions_Create(&o);
    if (!s) s = natsOptions_SetURL(o, url);
    if (!s) s = set_behaviour(o, given);
    if (!s) s = set_security(o, given);
    if (!s && slice_starts_with(slice_of(url), S("tls://"))) s = natsOptions_SetSecure(o, true);
    if (!s && is_unreachable(s = natsConnection_Connect(connection, o))) {
        error_set(error, &ERROR_UNAVAILABLE, "Cannot reach NATS at %s: %s.", shown, cause_of(s));
        s = natsOptions_SetRetryOnFailedConnect(o, true, ignore_event, NULL);
        if (!s) s = natsConnection_Connect(connection, o);
    }
    bool added = s == NATS_OK || s == NATS_NOT_YET_CONNECTED;
    if (!added) error_set(error, &ERROR_INTERNAL, "Cannot use NATS at %s: %s.", shown, cause_of(s));
    natsOptions_Destroy(o);
    n->count += added;
    return added;
}

static bool is_connected(const struct nats *n, size_t server) {
    return natsConnection_Status(n->connections[server]) == NATS_CONN_STATUS_CONNECTED;
}

static void move_on_from(struct nats *n, size_t server) {
    atomic_compare_exchange_strong(&n->current, &server, (server + 1) % n->count);
}

void nats_distrust(struct nats *n) { move_on_from(n, n->current); }

static bool choose(struct nats *n, size_t *server) {
    for (size_t tries = 0; tries < n->count; tries++) {
        if (is_connected(n, *server = n->current)) return true;
        move_on_from(n, *server);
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
    size_t server;
    if (ok && choose(n, &server)) return n;
    nats_close(n);
    return NULL;
}

void nats_close(struct nats *n) {
    natsMsg_Destroy(n->announcements.latest);
    natsMsg_Destroy(n->replies.latest);
    for (size_t i = 0; i < n->count; i++) {
        natsConnection_Close(n->connections[i]);
        natsSubscription_Destroy(n->announcements.subscriptions[i]);
        natsSubscription_Destroy(n->replies.subscriptions[i]);
        natsConnection_Destroy(n->connections[i]);
    }
    free(n);
}

size_t nats_payload_max(struct nats *n) {
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < n->count; i++) {
        int64_t limit = natsConnection_GetMaxPayload(n->connections[i]);
        if (limit > 0) least = MIN(least, (size_t)limit);
    }
    return least;
}

bool nats_prefer(struct nats *n, struct slice server_id) {
    char id[128];
    for (size_t i = 0; i < n->count; i++) {
        if (natsConnection_GetConnectedServerId(n->connections[i], id, sizeof id) || !id[0] ||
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
    size_t server;
    if (!choose(n, &server)) return none_connected(error), NULL;
    natsMsg *message = NULL, *reply = NULL;
    natsStatus s = compose(&message, request, NULL);
    if (!s) s = natsConnection_RequestMsg(&reply, n->connections[server], message, n->timeout_ms);
    struct value *answer = s ? NULL : json_parse(a, body_of(reply), error);
    if (!answer) unanswered(n, server, s ? s : NATS_PROTOCOL_ERROR, error);
    natsMsg_Destroy(message);
    natsMsg_Destroy(reply);
    return answer;
}

void nats_announce(struct nats *n, const char *subject, struct slice body) {
    size_t server;
    if (choose(n, &server)) natsConnection_Publish(n->connections[server], subject, body.ptr, (int)body.len);
}

static natsStatus subscribe(struct nats *n, struct inbox *inbox, size_t server, const char *subject) {
    natsSubscription **subscription = &inbox->subscriptions[server];
    return *subscription ? NATS_OK
                         : natsConnection_SubscribeSync(subscription, n->connections[server], subject);
}

static natsStatus next_message(struct inbox *inbox, size_t server, int64_t wait_ms,
                               struct nats_message *message) {
    natsMsg_Destroy(inbox->latest);
    inbox->latest = NULL;
    natsStatus s = natsSubscription_NextMsg(&inbox->latest, inbox->subscriptions[server], wait_ms);
    if (!s) *message = (struct nats_message){body_of(inbox->latest), inbox->latest};
    return s;
}

bool nats_hear(struct nats *n, const char *subject, struct nats_message *message) {
    for (size_t server = 0; server < n->count; server++)
        if (!subscribe(n, &n->announcements, server, subject) &&
            !next_message(&n->announcements, server, 0, message))
            return true;
    return false;
}

bool nats_ask_many(struct nats *n, const struct nats_request *request, struct error *error) {
    if (!choose(n, &n->asked)) return none_connected(error);
    char all[sizeof n->reply_to];
    natsMsg *message = NULL;
    snprintf(all, sizeof all, "_INBOX.%" PRIx64 ".%zu.*", n->asker, n->asked);
    snprintf(n->reply_to, sizeof n->reply_to, "_INBOX.%" PRIx64 ".%zu.%" PRIx64, n->asker, n->asked,
             ++n->question);
    natsStatus s = subscribe(n, &n->replies, n->asked, all);
    if (!s) s = compose(&message, request, n->reply_to);
    if (!s) s = natsConnection_PublishMsg(n->connections[n->asked], message);
    natsMsg_Destroy(message);
    return !s || unanswered(n, n->asked, s, error);
}

/* Passes over late replies to earlier questions. */
static natsStatus next_reply(struct nats *n, int64_t wait_ms, struct nats_message *message) {
    natsStatus s;
    do s = next_message(&n->replies, n->asked, wait_ms, message);
    while (!s && strcmp(natsMsg_GetSubject(message->whole), n->reply_to) != 0);
    return s;
}

bool nats_await(struct nats *n, struct nats_message *message, struct error *error) {
    natsStatus s = next_reply(n, 3 * n->timeout_ms, message);
    return !s || unanswered(n, n->asked, s, error);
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
