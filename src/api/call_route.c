#include "api/call_route.h"

#include "api/iam/iam.h"
#include "api/sqs/sqs.h"

struct call_route call_route(const struct call *call, uint32_t shard_count) {
    const struct service *service = NULL;
    const struct action *action = api_find_action(call, &service);
    if (call->shard) return (struct call_route){MIN(call->shard - 1, shard_count - 1), .may_wait = true};
    if (!action) return (struct call_route){HOME_SHARD};

    const struct resource_type *type = action->resource;
    bool edits = action->flags & ACTION_EDITS_CATALOG && !(action->flags & ACTION_EDITS_OWN_SHARD);
    if (!edits && type && type->queue_name)
        return (struct call_route){shard_of_queue(type->queue_name(call), shard_count),
                                   .may_wait = action->flags & ACTION_LONG_POLL};
    if (action->flags & ACTION_CONCERNS_ONE_SHARD && type && type->queue_name)
        return (struct call_route){HOME_SHARD, shard_bit(shard_of_queue(type->queue_name(call), shard_count)),
                                   edits};
    return (struct call_route){HOME_SHARD,
                               service == &SQS_SERVICE || service == &IAM_SERVICE ? ALL_SHARDS : 0, edits};
}

bool is_shared_kind(const char *kind) { return slice_starts_with(slice_of(kind), S("iam-")); }
