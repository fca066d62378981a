/* AcceptParcels, by which one of a cluster's shards delivers its outbox to another. */
#pragma once

#include "api/action.h"
#include "broker/shards.h"

/* All of the call but its executor and `done`. It borrows the parcels' content. */
struct call parcels_call(struct arena *a, uint32_t from_shard, uint32_t to_shard, enum lane lane,
                         const struct consignment *consignment);

/* Fills in the fields that a message's parcel leaves to its receiver. */
void parcel_read_content(struct arena *a, struct parcel *parcel);

extern const struct field PARCELS_SHAPE[];
bool sqs_accept_parcels(struct request *r);
