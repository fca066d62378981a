/* A chunk holds neighbouring events of one stream, in order of time, encrypted together. Each is the
 * milliseconds since the chunk's first (2 bytes), a length (4 bytes) and the message. */
#pragma once

#include "broker/catalog.h"
#include "monitor/internal.h"

/* The bound on a chunk's span is what lets a search find by index all the chunks that reach a given time. */
enum { CHUNK_SPAN_MS = 10 * 1000, CHUNK_BYTES = 64 * KIB, OFFSET_WIDTH = 2, LENGTH_WIDTH = 4 };

/* Nonces are random, so each stream changes its key every day. The key also ties a chunk to its stream. */
void chunk_key(const struct monitor *m, int64_t stream, int64_t ingested_ms, uint8_t key[KEY_LEN]);
/* When the group's oldest events that have not lapsed were written. */
int64_t log_group_horizon_ms(const struct monitor *m, const struct document *group);

static inline int64_t log_group_id(const struct document *group) { return value_int(group->value, "Id", 0); }
