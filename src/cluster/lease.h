/* A lease says which node should try to write a shard. Only the stream's fence says which can. */
#pragma once

#include "base/crypto.h"
#include "cluster/stream.h"

enum { NODE_URL_MAX = 300, LEASE_MS_DEFAULT = 15 * 1000 };

/* A shard as one node knows it. Never changes. */
struct shard {
    struct stream stream;
    uint32_t count;      /* of the cluster's shards */
    struct hmac_key key; /* that only the cluster's nodes have */
    const char *url;     /* this node's */
    uint64_t run;        /* drawn at this node's start */
    int64_t lease_ms;
    uint64_t seed_end; /* where the journal ended that the cluster was founded with; 0 if it was empty */
};

struct lease {
    char url[NODE_URL_MAX + 1];
    uint64_t run;
    uint64_t epoch; /* the sequence of the entry by which this owner took over */
    uint64_t end;   /* of the frames before this entry */
    int64_t lease_ms, since_wall_ms;
    bool released;
    uint64_t successor; /* the run that a released lease is meant for; 0 for whoever comes first */
};

/* All else that is timed follows from the lease. */

/* Between an owner's renewals. */
static inline int64_t lease_beat_ms(int64_t lease_ms) { return lease_ms / 15; }
/* After this much silence an owner gets no more requests, and is replaced if its process is gone. */
static inline int64_t lease_doubt_ms(int64_t lease_ms) { return lease_ms / 4; }
/* An owner that could not renew for this long stops, before another can start. */
static inline int64_t lease_give_up_ms(int64_t lease_ms) { return lease_ms * 2 / 3; }
/* A request that is sent during an election is never answered, so even a long lease waits only so long. */
static inline int64_t lease_request_ms(int64_t lease_ms) { return MIN(MAX(lease_ms / 10, 1000), 10000); }

/* For what nodes tell each other through NATS. A text that is signed for one purpose or shard passes for no
 * other. The second gives the text back, or an absent slice unless a node of this cluster signed it. */
struct slice cluster_sign(const struct shard *shard, struct arena *a, struct slice purpose,
                          struct slice text);
struct slice cluster_verify(const struct shard *shard, struct slice purpose, struct slice bytes);

/* This node's. */
struct lease lease_of(const struct shard *shard, uint64_t epoch, uint64_t end);
struct slice lease_encode(const struct shard *shard, struct arena *a, const struct lease *lease);
/* False unless a node of this cluster wrote it. */
MUST_USE bool lease_decode(const struct shard *shard, struct slice bytes, struct lease *lease);

/* A frame goes into the stream in pieces, each behind its owner's epoch (8 bytes), the frame's length (4) and
 * the piece's offset (4). The frame holds its own position, checksum and link to the one before. */
enum { PIECE_HEADER_BYTES = 16 };
