/* Writes a shard: the journal's JetStream back end. One append is in flight at a time, and each is fenced by
 * the sequence of the one before. Safe on any thread. */
#pragma once

#include "cluster/lease.h"
#include "journal/replica.h"

struct owner;

/* It holds nothing until a claim succeeds. */
struct owner *owner_new(const struct shard *shard);
void owner_free(struct owner *o);
struct replica *owner_replica(struct owner *o);

/* These block. */

/* Takes over, if `sequence` is still the stream's last entry. `end` is where its frames end. */
MUST_USE bool owner_claim(struct owner *o, uint64_t sequence, uint64_t end, struct error *error);
/* Renews the lease if that is due. */
void owner_renew(struct owner *o);
/* Lets another take over at once: the node with that run, or any if it is 0. */
void owner_release(struct owner *o, uint64_t successor);
/* Removes from the stream what the journal has trimmed, and old leases. One thread at a time. */
void owner_purge(struct owner *o, uint64_t stream_bytes);

/* These do not. */

/* From now on, an append that is not confirmed by then ends the tenure. */
void owner_hurry(struct owner *o, int64_t steady_ms);
/* From a claim until a release or a failed append. */
bool owner_holds(const struct owner *o);
/* It holds, and has proved that recently. */
bool owner_is_sure(const struct owner *o);
uint64_t owner_epoch(const struct owner *o);
int64_t owner_since_wall_ms(const struct owner *o);
uint64_t owner_end(const struct owner *o);
