/* Puts a test's journal on real JetStream, with the test's disk as the node's copy. The NATS servers are
 * those in TEST_NATS_URLS, which tests/cluster/test_journal_contract.py starts. */
#pragma once

#include "cluster/lease.h"
#include "journal/disk.h"
#include "journal/replica.h"

struct jetstream;

bool jetstream_is_given(void);

/* Waits for the servers that are given. */
struct nats *jetstream_connect(void);

/* A new stream; NULL if no NATS is given. */
struct jetstream *jetstream_new(uint32_t segment_bytes);
/* Deletes the stream. Takes NULL too. */
void jetstream_free(struct jetstream *js);

const struct shard *jetstream_shard(const struct jetstream *js);

/* As a node does: brings the copy on `disk` up to date, and claims the stream. NULL if the disk fails. The
 * result lasts until the second takeover after this one, so that a test can go on as a deposed owner. */
struct replica *jetstream_take_over(struct jetstream *js, struct disk *disk, struct error *error);
/* Removes from the stream what the journal has trimmed. A takeover begins with this too. */
void jetstream_purge(struct jetstream *js);

void jetstream_lose_copy(struct disk *disk);
