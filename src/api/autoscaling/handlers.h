/* What the handlers of Auto Scaling share. */
#pragma once

#include "api/autoscaling/autoscaling.h"
#include "api/cloudwatch/alarm.h"
#include "workers/scaling.h"

enum { SECONDS_MAX = 86400, POLICIES_MAX = 50 };

/* resources.c */

extern const struct error_kind SCALING_INVALID, SCALING_IN_PROGRESS, SCALING_IN_USE, SCALING_LIMIT;
extern const struct resource_type GROUP_BY_NAME, GROUP_TO_DECLARE, GROUP_OF_POLICY, GROUP_OF_INSTANCE;

/* A UUID that is always the same for this text. */
struct slice id_from(struct arena *a, struct slice text);
/* An absent member passes. */
MUST_USE bool check_between(struct request *r, const struct value *object, const char *key, int64_t min,
                            int64_t max);
/* Refuses by name the first of these, a list that ends with NULL, that the object has. */
MUST_USE bool check_absent(struct request *r, const struct value *object, const char *const *unimplemented);
/* A stored number may have become an integer. */
double number_in(const struct value *object, const char *key, double otherwise);
/* A copy of the member, if there is one. */
void copy_member(struct arena *a, struct value *to, const struct value *from, const char *key);

/* One page of a listing whose items come in order of their keys. */
struct records {
    struct request *request;
    struct value *items;
    struct slice after, last;
    size_t limit;
};

MUST_USE bool records_start(struct request *r, const char *member, struct records *records);
/* An empty item to fill; NULL if that key is not on this page. */
struct value *records_add(struct records *records, struct slice key);

/* groups.c */

MUST_USE bool check_enabled(struct request *r);
MUST_USE bool check_cooled(struct request *r);
/* Both edit a copy of the located group's document. */
void group_resize(struct request *r, struct value *group, int size, struct slice why);
void group_start_cooldown(struct request *r, struct value *group, int64_t seconds);
MUST_USE bool group_save(struct request *r, const struct value *group);

bool scaling_refuse_creation(struct request *r);
bool scaling_declare_group(struct request *r);
bool scaling_disable_group(struct request *r);
bool scaling_update_group(struct request *r);
bool scaling_delete_group(struct request *r);
bool scaling_set_desired_capacity(struct request *r);
bool scaling_terminate_instance(struct request *r);

/* describe.c */

bool scaling_describe_groups(struct request *r);
bool scaling_describe_instances(struct request *r);

/* activities.c */

#define LAUNCHING "Launching a new worker"
#define TERMINATING "Terminating worker"
#define DISMISSAL "a user request took an instance out of service"

/* An activity's Cause. */
struct slice cause_now(struct arena *a, struct broker *b, struct slice why);
struct slice resize_cause(struct arena *a, struct broker *b, struct slice why, int before, int after);
/* One that has just begun. `what` is LAUNCHING or TERMINATING. */
struct value *activity_new(struct arena *a, struct broker *b, struct slice group, const char *what,
                           struct slice worker_id, struct slice cause);
/* Stores it as ended, and drops the group's oldest. Takes the catalog's lock. */
void activity_finish(struct broker *b, const struct value *activity, const char *status,
                     struct slice message);
struct document_page activities_of(struct broker *b, struct arena *holder, struct slice group);
void activity_describe(struct request *r, const struct value *activity, struct value *out);
bool scaling_describe_activities(struct request *r);

/* policies.c */

enum policy_type { SIMPLE_SCALING, STEP_SCALING, TARGET_TRACKING, POLICY_TYPES };

extern const char *const ADJUSTMENT_NAMES[ADJUSTMENT_TYPES];

enum policy_type type_of_policy(const struct value *definition);
struct document_page policies_of(struct request *r, struct slice group);
/* Of the located group, by the input's PolicyName. NULL with r->error set. */
const struct document *find_policy(struct request *r);
/* Adds its deletion and its alarms' to `changes`, which needs room for three. Returns how many. */
size_t stage_policy_deletion(struct request *r, const struct document *policy, struct change *changes);

bool scaling_put_policy(struct request *r);
bool scaling_delete_policy(struct request *r);
bool scaling_describe_policies(struct request *r);

/* tracking.c: the two alarms of a target-tracking policy. */

enum { TRACKING_ALARMS = 2 };

MUST_USE bool check_tracking(struct request *r, const struct value *definition);
/* Adds to `changes`, at *count, what turns the alarms of one definition into another's. Either may be NULL.
 */
MUST_USE bool stage_tracking_alarms(struct request *r, const struct value *before, const struct value *after,
                                    struct change *changes, size_t *count);

/* execute.c */

bool scaling_execute_policy(struct request *r);
