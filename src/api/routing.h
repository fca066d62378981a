/* Which service an HTTP request is for. Each of these gives NULL if it is none of ours. */
#pragma once

#include "base/slice.h"
#include "wire/rest.h"

const struct service_wire *service_of_target(struct slice target); /* "AmazonSQS.SendMessage" */
const struct service_wire *service_of_cbor(struct slice target_prefix);
const struct service_wire *service_of_scope(struct slice scope_service);
/* For a Query request, either of which may be absent. With neither, the first service. */
const struct service_wire *service_of_query(struct slice version, struct slice scope_service);
/* For a REST request. Sets *route. */
const struct service_wire *service_of_path(struct slice method, struct slice path,
                                           const struct rest_route **route);

/* How long a known caller's request to it may be. NULL gives the common limit. */
size_t service_body_limit(const struct service_wire *service);
