/* They bring the other shards' metrics to the home shard's monitor. Each keeps a TakeMetrics call waiting at
 * its shard, so a quiet shard costs nothing, and a new owner at either end starts with the state of every
 * queue. */
#pragma once

#include "api/action.h"

struct collectors;

/* Both may block. */
struct collectors *collectors_start(struct api *api, const struct surroundings *surroundings);
void collectors_stop(struct collectors *all);

bool cloudwatch_take_metrics(struct request *r);
