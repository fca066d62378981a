/* The table of Auto Scaling actions, with the shapes of their inputs. */
#include "api/autoscaling/engine.h"
#include "api/autoscaling/lookout.h"

// clang-format off
#define TEXT(name, ...) {name, VALUE_TEXT, __VA_ARGS__}
#define INT(name, ...) {name, VALUE_INT, __VA_ARGS__}
#define REAL(name, ...) {name, VALUE_REAL, __VA_ARGS__}
#define BOOL(name, ...) {name, VALUE_BOOL, __VA_ARGS__}
#define TEXTS(name) {name, VALUE_LIST, VALUE_TEXT}
#define TEXT_MAP(name) {name, VALUE_MAP, VALUE_TEXT}
#define OBJECT(name, shape, ...) {name, VALUE_OBJECT, .members = (shape), __VA_ARGS__}
#define OBJECTS(name, shape) {name, VALUE_LIST, VALUE_OBJECT, shape}
#define NEEDED .required = true

#define GROUP TEXT("AutoScalingGroupName", NEEDED)
#define POLICY TEXT("AutoScalingGroupName"), TEXT("PolicyName", NEEDED)
#define PAGE INT("MaxRecords"), TEXT("NextToken")
#define SETTINGS INT("MinSize"), INT("MaxSize"), INT("DesiredCapacity"), INT("DefaultCooldown"), INT("DefaultInstanceWarmup")

static const struct field DIMENSION[] = {TEXT("Name", NEEDED), TEXT("Value", NEEDED), {0}};
#define METRIC TEXT("Namespace"), TEXT("MetricName"), OBJECTS("Dimensions", DIMENSION)

static const struct field METRIC_STAT[] = {
    OBJECT("Metric", SHAPE(METRIC), NEEDED), TEXT("Stat", NEEDED), TEXT("Unit"), INT("Period"), {0}};
static const struct field QUERY[] = {
    TEXT("Id", NEEDED), TEXT("Expression"), OBJECT("MetricStat", METRIC_STAT), TEXT("Label"), INT("Period"), BOOL("ReturnData"), {0}};
static const struct field TRACKING[] = {
    OBJECT("CustomizedMetricSpecification", SHAPE(METRIC, TEXT("Statistic"), TEXT("Unit"), INT("Period"), OBJECTS("Metrics", QUERY))),
    OBJECT("PredefinedMetricSpecification", NULL), REAL("TargetValue", NEEDED), BOOL("DisableScaleIn"), {0}};
static const struct field STEP[] = {
    REAL("MetricIntervalLowerBound"), REAL("MetricIntervalUpperBound"), INT("ScalingAdjustment", NEEDED), {0}};
static const struct field PUT_POLICY[] = {
    GROUP, TEXT("PolicyName", NEEDED), TEXT("PolicyType"), TEXT("AdjustmentType"), INT("MinAdjustmentMagnitude"),
    INT("ScalingAdjustment"), INT("Cooldown"), TEXT("MetricAggregationType"), OBJECTS("StepAdjustments", STEP),
    INT("EstimatedInstanceWarmup"), OBJECT("TargetTrackingConfiguration", TRACKING), BOOL("Enabled"),
    INT("MinAdjustmentStep"), OBJECT("PredictiveScalingConfiguration", NULL), {0}};

/* What follows the settings is here to be refused. */
static const struct field UPDATE[] = {
    GROUP, SETTINGS, TEXT("LaunchConfigurationName"), OBJECT("LaunchTemplate", NULL), OBJECT("MixedInstancesPolicy", NULL),
    TEXTS("AvailabilityZones"), TEXT("HealthCheckType"), INT("HealthCheckGracePeriod"), TEXT("PlacementGroup"),
    TEXT("VPCZoneIdentifier"), TEXTS("TerminationPolicies"), BOOL("NewInstancesProtectedFromScaleIn"),
    TEXT("ServiceLinkedRoleARN"), INT("MaxInstanceLifetime"), BOOL("CapacityRebalance"), TEXT("DesiredCapacityType"),
    OBJECT("InstanceMaintenancePolicy", NULL), {0}};

static const struct field LAUNCH[] = {
    TEXTS("Command"), TEXT("Directory"), TEXT_MAP("Environment"), TEXTS("Writable"), TEXT("Role"), {0}};
static const struct field FOLLOW[] = {
    TEXT("Queue"), INT("BacklogPerWorker"), INT("MaxAge"), INT("MessagesPerWorker"), INT("ScaleInDelay"), {0}};

/* The metrics are always on. */
static bool enable_metrics(UNUSED struct request *r) { return true; }

#define ACTION(name, handler, shape, resource, flags) {name, handler, shape, name, resource, flags}
#define EDITS (ACTION_EDITS_CATALOG | ACTION_NO_RESULT)

static const struct action ACTIONS[] = {
    ACTION("DescribeAutoScalingGroups", scaling_describe_groups,
           SHAPE(PAGE, TEXTS("AutoScalingGroupNames"), BOOL("IncludeInstances"), OBJECTS("Filters", NULL)), NULL, 0),
    ACTION("DescribeAutoScalingInstances", scaling_describe_instances, SHAPE(PAGE, TEXTS("InstanceIds")), NULL, 0),
    ACTION("DescribeScalingActivities", scaling_describe_activities,
           SHAPE(PAGE, TEXT("AutoScalingGroupName"), TEXTS("ActivityIds"), OBJECTS("Filters", NULL)), NULL, 0),
    ACTION("DescribePolicies", scaling_describe_policies,
           SHAPE(PAGE, TEXT("AutoScalingGroupName"), TEXTS("PolicyNames"), TEXTS("PolicyTypes")), NULL, 0),
    ACTION("ExecutePolicy", scaling_execute_policy,
           SHAPE(POLICY, BOOL("HonorCooldown"), REAL("MetricValue"), REAL("BreachThreshold"), TEXT("AlarmName")),
           &GROUP_OF_POLICY, EDITS),
    ACTION("SetDesiredCapacity", scaling_set_desired_capacity,
           SHAPE(GROUP, INT("DesiredCapacity", NEEDED), BOOL("HonorCooldown")), &GROUP_BY_NAME, EDITS),
    ACTION("UpdateAutoScalingGroup", scaling_update_group, UPDATE, &GROUP_BY_NAME, EDITS),
    ACTION("TerminateInstanceInAutoScalingGroup", scaling_terminate_instance,
           SHAPE(TEXT("InstanceId", NEEDED), BOOL("ShouldDecrementDesiredCapacity", NEEDED)), &GROUP_OF_INSTANCE,
           ACTION_EDITS_CATALOG),
    ACTION("PutScalingPolicy", scaling_put_policy, PUT_POLICY, &GROUP_BY_NAME, ACTION_EDITS_CATALOG | ACTION_DEFERRED),
    ACTION("DeletePolicy", scaling_delete_policy, SHAPE(POLICY), &GROUP_OF_POLICY, EDITS | ACTION_DEFERRED),
    ACTION("DeleteAutoScalingGroup", scaling_delete_group, SHAPE(GROUP), &GROUP_BY_NAME, EDITS | ACTION_DEFERRED),
    ACTION("EnableMetricsCollection", enable_metrics, SHAPE(GROUP), &GROUP_BY_NAME, ACTION_NO_RESULT),
    ACTION("CreateAutoScalingGroup", scaling_refuse_creation, NULL, NULL, ACTION_NO_RESULT),
    ACTION("CreateLaunchConfiguration", scaling_refuse_creation, NULL, NULL, ACTION_NO_RESULT),

    /* The config file's. No other action takes a command. */
    {"DeclareGroup", scaling_declare_group,
     SHAPE(GROUP, SETTINGS, TEXT_MAP("Tags"), OBJECT("Launch", LAUNCH, NEEDED), OBJECT("Follow", FOLLOW), INT("GracePeriod")),
     NULL, &GROUP_TO_DECLARE, EDITS | ACTION_INTERNAL},
    {"DisableGroup", scaling_disable_group, SHAPE(GROUP), NULL, &GROUP_TO_DECLARE, EDITS | ACTION_INTERNAL},

    /* What a group asks of its queue's shard. */
    {"GetBacklog", scaling_get_backlog, SHAPE(TEXT("QueueName", NEEDED), BOOL("AwaitMessage")),
     .flags = ACTION_INTERNAL | ACTION_DEFERRED | ACTION_LONG_POLL},
    {0},
};
// clang-format on

const struct service AUTOSCALING_SERVICE = {
    {"autoscaling", .query_version = "2011-01-01",
     .xml_namespace = "http://autoscaling.amazonaws.com/doc/2011-01-01/"},
    ACTIONS,
    groups_start,
    groups_stop,
    .drain = groups_drain,
    .succeeded = groups_notice,
};
