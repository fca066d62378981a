/* The two JetStream streams that hold the history of metrics and of logs. Their entries are encrypted, and
 * they have connections of their own, so that no append of a journal waits behind them. */
#pragma once

#include "cluster/lease.h"
#include "monitor/archive_store.h"

/* Blocks. */
MUST_USE bool history_streams_create(const struct shard *home, struct arena *a, struct error *error);
/* For monitor_start. They connect at first use, and last as long as `a`. They share `room_bytes`. The rest is
 * borrowed. */
const struct archive_stores *history_streams_open(struct arena *a, const struct shard *home,
                                                  const struct nats_options *nats, int64_t room_bytes);
