/* The JetStream stream that holds a shard: its journal's frames, each segment's under a subject of its own,
 * and the owners' leases. Or one that holds a file of history. Safe on any thread; everything may block. What
 * fails with ERROR_UNAVAILABLE may pass. */
#pragma once

#include "cluster/nats.h"

enum { STREAM_REPLICAS = 3, STREAM_NAME_MAX = 40, STREAM_PAYLOAD_MIN = 64 * KIB };

/* All are borrowed. */
struct stream {
    struct nats *nats;
    const char *name; /* the cluster's */
    uint32_t shard;
    const char *history; /* if set, the stream is that file's and not a shard's */
};

/* An entry's subject: a segment's number, or this. History numbers its subjects from 1. */
enum { STREAM_LEASES = 0 };
/* In place of a subject, to read or purge. */
#define STREAM_ALL UINT64_MAX

struct stream_entry {
    uint64_t sequence;
    bool is_lease;
    struct slice bytes;
    struct slice stored_at; /* in RFC 3339, by a NATS server's clock */
};

/* The stream's description, as its leader has it, or a null value if there is no such stream. NULL on
 * failure. */
struct value *stream_describe(const struct stream *s, struct arena *a, struct error *error);
/* Succeeds also if another node was first. `metadata` is an object of text, which it takes. */
MUST_USE bool stream_create(const struct stream *s, struct arena *a, struct value *metadata,
                            struct error *error);
MUST_USE bool stream_update(const struct stream *s, struct arena *a, const struct value *config,
                            struct error *error);

/* The most bytes that an entry can hold. */
size_t stream_entry_max(const struct stream *s);

enum append_result { APPEND_DURABLE, APPEND_FENCED, APPEND_UNKNOWN };

/* Appends only if *sequence is still the stream's last, and then advances it. The bytes must be such that no
 * other writer has the same: after APPEND_UNKNOWN, repeating the call finds out whether they got there. */
enum append_result stream_append(const struct stream *s, uint64_t *sequence, uint64_t subject,
                                 struct slice bytes, struct error *error);

/* These two ask the leader. An entry that does not exist has the sequence 0. */
MUST_USE bool stream_first_of(const struct stream *s, struct arena *a, uint64_t subject,
                              struct stream_entry *entry, struct error *error);
MUST_USE bool stream_last_of(const struct stream *s, struct arena *a, uint64_t subject,
                             struct stream_entry *entry, struct error *error);

/* Passes on some of the entries from `sequence` on, until `take` returns false. Any replica may answer, so
 * they are all committed but perhaps not the latest. *more says whether it has others. As for nats_ask_many,
 * one thread at a time. */
MUST_USE bool stream_read(const struct stream *s, uint64_t subject, uint64_t sequence,
                          bool (*take)(void *context, const struct stream_entry *entry), void *context,
                          bool *more, struct error *error);

/* Removes what lies before `sequence`. */
MUST_USE bool stream_purge(const struct stream *s, uint64_t subject, uint64_t sequence, struct error *error);
