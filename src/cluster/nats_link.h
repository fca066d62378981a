/* Keeps one NATS server connected for as long as the link lasts. Safe on any thread. */
#pragma once

#include <nats/nats.h>

#include "cluster/nats.h"

enum nats_inbox { NATS_ANNOUNCEMENTS, NATS_REPLIES, NATS_INBOXES };

/* It lasts as long as its link. So do the subscriptions that are put here, since libnats 3.4 aborts if one
 * is destroyed while a message for it is arriving. */
struct nats_session {
    natsConnection *connection;
    natsSubscription *inboxes[NATS_INBOXES];
    struct nats_session *older;
};

struct nats_link;

/* A server that is down is tried in the background, and *error tells of it. A refusal gives NULL. */
struct nats_link *nats_link_open(const struct nats_options *options, const char *url, struct error *error);
/* Blocks. */
void nats_link_close(struct nats_link *link);

/* NULL while the server is not connected. libnats holds a connection's lock through each attempt to
 * reconnect, so any call on it would then wait for a server that may be hung. */
struct nats_session *nats_link_session(struct nats_link *link);
/* As of the latest time that it was connected; SIZE_MAX if it never was. */
size_t nats_link_payload_max(struct nats_link *link);
