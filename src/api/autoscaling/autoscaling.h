/* Auto Scaling: groups whose instances are processes on this machine. */
#pragma once

#include "api/action.h"

extern const struct service AUTOSCALING_SERVICE;

/* What a group's role must trust, as that of an instance does on Amazon. */
#define WORKER_PRINCIPAL "ec2.amazonaws.com"

enum { GROUP_NAME_MAX = 50 };

/* A group's document, under its name. Times whose names end in At are by broker_now_ms.
 *
 *   Launch        Command, Directory, Environment, Writable and Role; absent once the group is disabled
 *   GracePeriod   seconds from SIGTERM to SIGKILL, if set
 *   Follow        Queue, BacklogPerWorker, MaxAge, MessagesPerWorker and ScaleInDelay, if it follows a queue
 *
 * Those three are written by DeclareGroup alone, which only the config file can call.
 *
 *   MinSize, MaxSize, DesiredCapacity, DefaultCooldown, DefaultInstanceWarmup, Tags, CreatedMs
 *   Resizes, Cause   how often DesiredCapacity was set, and why it last was
 *   CooledAt         when the cooldown ends
 *   Dismissed        by their ids, the workers that a user has asked to end
 *   Rises            the latest scale-outs, each At and By, for warm-up */
#define GROUP_KIND "scaling-group"

/* Under GROUP/NAME: Definition, which is PutScalingPolicy's input. A target-tracking policy may also have
 * Vote, the smaller Size that it last asked for and At. */
#define SCALING_POLICY_KIND "scaling-policy"

/* The ids in these follow from the names, so an ARN is known before its resource exists. */
struct slice group_arn(struct arena *a, const struct api_options *server, struct slice name);
struct slice scaling_policy_arn(struct arena *a, const struct api_options *server, struct slice group,
                                struct slice policy);
/* The names in a policy's ARN, whatever its id: from the ARN's last part, or from the whole. */
bool scaling_policy_names(struct slice resource, struct slice *group, struct slice *policy);
MUST_USE bool scaling_policy_in_arn(struct slice arn, struct slice *group, struct slice *policy);
