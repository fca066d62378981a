/* Refuses a NATS set-up that could lose acknowledged messages. These block, and fail with ERROR_UNAVAILABLE
 * when they could not find out. */
#pragma once

#include "cluster/stream.h"

/* Their version and payload limit. */
MUST_USE bool check_servers(struct nats *nats, struct error *error);
/* These two also lower *room to the bytes that a stream can hold. */
MUST_USE bool check_account(struct nats *nats, int64_t *room, struct error *error);
/* That each server syncs before it acknowledges. Only NATS's system account may ask. */
MUST_USE bool check_settings_of_servers(struct nats *as_system, int64_t *room, struct error *error);
/* `config` is from the stream's description. */
MUST_USE bool check_stream(const struct value *config, struct error *error);
