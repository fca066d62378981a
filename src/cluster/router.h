/* The call interface across a cluster: each call goes to the shard that it is for, on this node or another.
 */
#pragma once

#include "base/call.h"
#include "cluster/doors.h"

struct router;

/* Both are borrowed. Calls must come from the doors' loops. */
struct router *router_new(struct node *node, struct doors *doors);
void router_free(struct router *router);

/* For clients' calls. */
struct dispatcher *router_dispatcher(struct router *router);
/* For a shard's own services. What they ask of that shard goes to their own API, even while it starts or
 * stops, and never to its successor. */
struct dispatcher *router_dispatcher_of(struct router *router, uint32_t shard);

/* For a request whose voucher has been accepted: whether it is another node's call, and serving that. */
bool router_takes(const struct http_exchange *x);
void router_handle(struct router *router, struct http_exchange *x);
