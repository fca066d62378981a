/* The part of Auto Scaling that runs by itself: it keeps each group's processes in line with the group's
 * document, on the services' loop. */
#pragma once

#include "api/autoscaling/handlers.h"

/* AUTOSCALING_SERVICE's hooks. */
void *groups_start(struct api *api, const struct surroundings *surroundings, struct error *error);
void groups_drain(void *engine);
void groups_stop(void *engine);
void groups_notice(const struct request *r);

/* On any thread. */

/* NULL if the group is disabled, as all are on a server with no config file. */
const struct value *group_launch(const struct api_options *server, const struct document *group);
/* The document's DesiredCapacity, unless the group follows a queue. That size is not stored, so that a full
 * disk cannot keep away the workers that would drain it. */
int desired_now(struct request *r, const struct document *group);
/* Of one group, or of all if the name is absent: InstanceId, AutoScalingGroupName, LifecycleState,
 * and Activity while one is under way. */
struct value *workers_now(struct request *r, struct slice group);

MUST_USE bool worker_session(struct api *api, struct arena *a, struct slice group, const struct value *launch,
                             struct slice session_name, struct identity *session, struct error *error);
