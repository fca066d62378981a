#include "cluster/nats_link.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/log.h"

enum { RECONNECT_MS = 250 };

struct nats_link {
    natsOptions *options;
    _Atomic(struct nats_session *) up;
    _Atomic size_t payload_max;

    pthread_mutex_t mutex; /* of all below. libnats reports every event on one thread of its own. */
    pthread_cond_t changed;
    struct nats_session *latest;
    bool is_open, was_up; /* the latest: libnats has yet to report its end; others may have seen it */
    bool closing;
};

static const char *cause_of(natsStatus status) {
    natsStatus latest;
    const char *text = nats_GetLastError(&latest);
    const char *after_place = text && latest == status ? strstr(text, "): ") : NULL;
    return after_place ? after_place + 3 : natsStatus_GetText(status);
}

static void log_trouble(natsConnection *connection, UNUSED natsSubscription *subscription, natsStatus status,
                        UNUSED void *context) {
    const char *text = NULL;
    natsConnection_GetLastError(connection, &text);
    log_warning("NATS: %s", text && *text ? text : natsStatus_GetText(status));
}

static void mark_up(struct nats_link *link) {
    link->payload_max = (size_t)natsConnection_GetMaxPayload(link->latest->connection);
    link->was_up = true;
    link->up = link->latest;
}

static natsStatus open_session(struct nats_link *link) {
    natsConnection *connection = NULL;
    natsStatus s = natsConnection_Connect(&connection, link->options);
    if (!connection) return s;
    struct nats_session *session = NEW(struct nats_session);
    *session = (struct nats_session){connection, .older = link->latest};
    link->latest = session;
    link->is_open = true;
    link->was_up = false;
    if (s == NATS_OK) mark_up(link);
    return NATS_OK;
}

static void drop_latest_session(struct nats_link *link) {
    struct nats_session *session = link->latest;
    link->latest = session->older;
    for (int i = 0; i < NATS_INBOXES; i++) natsSubscription_Destroy(session->inboxes[i]);
    natsConnection_Destroy(session->connection);
    free(session);
}

static void on_connected(UNUSED natsConnection *connection, void *context) {
    struct nats_link *link = context;
    pthread_mutex_lock(&link->mutex);
    mark_up(link);
    pthread_mutex_unlock(&link->mutex);
}

static void on_disconnected(UNUSED natsConnection *connection, void *context) {
    struct nats_link *link = context;
    pthread_mutex_lock(&link->mutex);
    link->up = NULL;
    pthread_mutex_unlock(&link->mutex);
}

static natsStatus open_in_background(struct nats_link *link) {
    natsStatus s = natsOptions_SetRetryOnFailedConnect(link->options, true, on_connected, link);
    return s ? s : open_session(link);
}

/* libnats gives a connection up for good after two refused logins, or any error that it does not know. */
static void on_closed(UNUSED natsConnection *connection, void *context) {
    struct nats_link *link = context;
    natsStatus s = NATS_OK;
    pthread_mutex_lock(&link->mutex);
    link->up = NULL;
    link->is_open = false;
    if (!link->closing) {
        if (!link->was_up) drop_latest_session(link);
        s = open_in_background(link);
    }
    pthread_cond_signal(&link->changed);
    pthread_mutex_unlock(&link->mutex);
    if (s) log_warning("Cannot connect to a NATS server again: %s.", cause_of(s));
}

/* libnats's own reader takes no CRLF. The file is read at each login, so a renewed one needs no restart. */
static natsStatus find_credential(const char *path, const char *prefix, char **found, char **problem) {
    FILE *file = fopen(path, "re");
    const char *cause = file ? "it lacks a user's JWT or seed" : strerror(errno);
    char *line = NULL;
    size_t room = 0;
    *found = NULL;
    while (file && !*found && getline(&line, &room, file) >= 0) {
        struct slice text = slice_trim(slice_of(line));
        if (slice_starts_with(text, slice_of(prefix))) *found = strndup(text.ptr, text.len);
    }
    free(line);
    if (file) fclose(file);
    if (*found) return NATS_OK;
    return asprintf(problem, "cannot log in with %s: %s", path, cause) < 0 ? NATS_NO_MEMORY : NATS_ERR;
}

static natsStatus give_jwt(char **jwt, char **problem, void *path) {
    return find_credential(path, "eyJ", jwt, problem);
}

static natsStatus sign_nonce(char **problem, unsigned char **signature, int *len, const char *nonce,
                             void *path) {
    char *seed;
    natsStatus s = find_credential(path, "SU", &seed, problem);
    if (!s) s = nats_Sign(seed, nonce, signature, len);
    free(seed);
    return s;
}

static natsStatus set_security(natsOptions *o, const struct nats_options *given) {
    const struct nats_login *login = &given->login;
    void *path = (void *)login->credentials_file;
    natsStatus s = NATS_OK;
    if (login->user) s = natsOptions_SetUserInfo(o, login->user, login->password);
    if (!s && login->token) s = natsOptions_SetToken(o, login->token);
    if (!s && path) s = natsOptions_SetUserCredentialsCallbacks(o, give_jwt, path, sign_nonce, path);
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

static natsStatus set_handlers(natsOptions *o, struct nats_link *link) {
    natsStatus s = natsOptions_SetReconnectedCB(o, on_connected, link);
    if (!s) s = natsOptions_SetDisconnectedCB(o, on_disconnected, link);
    return s ? s : natsOptions_SetClosedCB(o, on_closed, link);
}

static bool is_unreachable(natsStatus s) {
    return s == NATS_NO_SERVER || s == NATS_TIMEOUT || s == NATS_IO_ERROR || s == NATS_SYS_ERROR ||
           s == NATS_CONNECTION_CLOSED;
}

static void free_link(struct nats_link *link) {
    while (link->latest) drop_latest_session(link);
    natsOptions_Destroy(link->options);
    pthread_cond_destroy(&link->changed);
    pthread_mutex_destroy(&link->mutex);
    free(link);
}

struct nats_link *nats_link_open(const struct nats_options *given, const char *url, struct error *error) {
    const char *shown = slice_after_last(slice_of(url), '@').ptr;
    struct nats_link *link = NEW(struct nats_link);
    *link = (struct nats_link){
        .payload_max = SIZE_MAX, .mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    natsStatus s = natsOptions_Create(&link->options);
    natsOptions *o = link->options;
    if (!s) s = natsOptions_SetURL(o, url);
    if (!s) s = set_behaviour(o, given);
    if (!s) s = set_security(o, given);
    if (!s) s = set_handlers(o, link);
    if (!s && slice_starts_with(slice_of(url), S("tls://"))) s = natsOptions_SetSecure(o, true);
    pthread_mutex_lock(&link->mutex);
    if (!s && is_unreachable(s = open_session(link))) {
        error_set(error, &ERROR_UNAVAILABLE, "Cannot reach NATS at %s: %s.", shown, cause_of(s));
        s = open_in_background(link);
    }
    pthread_mutex_unlock(&link->mutex);
    if (!s) return link;
    error_set(error, &ERROR_INTERNAL, "Cannot use NATS at %s: %s.", shown, cause_of(s));
    free_link(link);
    return NULL;
}

/* The end of a connection is the last event that it reports. */
void nats_link_close(struct nats_link *link) {
    pthread_mutex_lock(&link->mutex);
    link->closing = true;
    if (link->is_open) natsConnection_Close(link->latest->connection);
    while (link->is_open) pthread_cond_wait(&link->changed, &link->mutex);
    pthread_mutex_unlock(&link->mutex);
    free_link(link);
}

struct nats_session *nats_link_session(struct nats_link *link) {
    return link->up;
}
size_t nats_link_payload_max(struct nats_link *link) { return link->payload_max; }
