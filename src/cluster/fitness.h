/* Refuses a NATS set-up that could lose acknowledged messages. These block, and fail with ERROR_UNAVAILABLE when
 * they could not find out. */
#pragma once

#include "cluster/stream.h"

/* Their version and payload limit. */
MUST_USE bool check_servers(struct nats *nats, struct error *error);
/* That each syncs before it acknowledges. Only NATS's system account may ask. */
MUST_USE bool check_sync_setting(struct nats *as_system, struct error *error);
/* `config` is from the stream's description. */
MUST_USE bool check_stream(const struct value *config, struct error *error);
