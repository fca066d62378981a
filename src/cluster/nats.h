/* Requests to a NATS cluster, over a connection to each of its servers. One of those is in use, and a request
 * that goes unanswered moves all threads on to the next. Safe on any thread; everything may block. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/value.h"

/* The strings are borrowed, and NULL where nothing was given. */
struct nats_login {
    const char *user, *password, *token, *credentials_file;
};

struct nats_options {
    const char *urls; /* separated by commas */
    struct nats_login login;
    const char *ca_file, *certificate_file, *key_file;
    int64_t timeout_ms; /* of a request */
};

struct nats;

/* Fails with ERROR_UNAVAILABLE if no server can be reached, and with another kind if trying again is no use.
 */
struct nats *nats_connect(const struct nats_options *options, struct error *error);
/* The same, until the arena is freed. */
struct nats *nats_connect_in(struct arena *a, const struct nats_options *options, struct error *error);
void nats_close(struct nats *nats);

/* The least that any connected server takes. */
size_t nats_payload_max(struct nats *nats);
/* Moves on to the next server. */
void nats_distrust(struct nats *nats);
/* Moves to the server of that id, if it is connected. */
bool nats_prefer(struct nats *nats, struct slice server_id);

struct nats_request {
    const char *subject;
    struct slice body;
    const char *header, *header_value; /* optional */
};

/* Any account may ask this, and each server answers with a "server" that has its name, id and version. */
extern const struct nats_request WHO_IS_THERE;

/* The reply, which is JSON. NULL, with ERROR_UNAVAILABLE, if none came. */
struct value *nats_ask(struct nats *nats, struct arena *a, const struct nats_request *request,
                       struct error *error);
/* The JSON replies of all who answer, as a list. Waits the whole timeout only if there are fewer than
 * expected. */
struct value *nats_survey(struct nats *nats, struct arena *a, const struct nats_request *request,
                          size_t expected);
/* At most once. */
void nats_announce(struct nats *nats, const char *subject, struct slice body);

/* All of it is borrowed until the next is taken in the same way. */
struct nats_message {
    struct slice body;
    void *whole;
};

struct slice nats_header(const struct nats_message *message, const char *name);

/* The next that was announced since the first call, perhaps more than once; false if there is none. For one
 * thread and one subject. */
MUST_USE bool nats_hear(struct nats *nats, const char *subject, struct nats_message *message);

/* For a request that has several replies. One thread at a time may use these two and nats_survey. */
MUST_USE bool nats_ask_many(struct nats *nats, const struct nats_request *request, struct error *error);
/* Waits longer than for other replies: these are large, and asking again would only add to the load. */
MUST_USE bool nats_await(struct nats *nats, struct nats_message *message, struct error *error);
