/* Amazon's managed policies, less what they grant in services that Sluice does not have. */
#include "api/iam/entities.h"

#define Q(...) #__VA_ARGS__
#define ALLOW_ON(resource, ...) Q({"Effect" : "Allow", "Action" : [__VA_ARGS__], "Resource" : resource})
#define ALLOW(...) ALLOW_ON("*", __VA_ARGS__)

#define LOGS_WRITE "logs:CreateLogGroup", "logs:CreateLogStream", "logs:PutLogEvents"
#define LOGS_READ                                                                           \
    "logs:Describe*", "logs:Get*", "logs:List*", "logs:FilterLogEvents", "logs:StartQuery", \
        "logs:StopQuery", "logs:TestMetricFilter", "logs:StartLiveTail", "logs:StopLiveTail"
#define POLICIES_READ "iam:GetRole", "iam:GetPolicy", "iam:GetPolicyVersion"
#define AROUND_FUNCTIONS                                                                                     \
    ALLOW(POLICIES_READ, "iam:GetRolePolicy", "iam:ListRoles", "iam:ListRolePolicies",                       \
          "iam:ListAttachedRolePolicies", "cloudwatch:ListMetrics", "cloudwatch:GetMetricData",              \
          "logs:DescribeLogGroups")                                                                          \
    "," ALLOW_ON("arn:aws:logs:*:*:log-group:/aws/lambda/*", "logs:DescribeLogStreams", "logs:GetLogEvents", \
                 "logs:FilterLogEvents")

static const struct built_in {
    const char *name, *statements;
    bool for_service_roles;
} POLICIES[] = {
    {"AWSDenyAll", Q({"Effect" : "Deny", "Action" : "*", "Resource" : "*"})},
    {"AWSLambdaBasicExecutionRole", ALLOW(LOGS_WRITE), true},
    {"AWSLambdaExecute", ALLOW_ON("arn:aws:logs:*:*:*", "logs:*")},
    {"AWSLambdaRole", ALLOW("lambda:InvokeFunction"), true},
    {"AWSLambdaSQSQueueExecutionRole",
     ALLOW("sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes", LOGS_WRITE), true},
    {"AWSLambda_FullAccess", ALLOW("lambda:*") "," AROUND_FUNCTIONS "," Q({
         "Effect" : "Allow",
         "Action" : "iam:PassRole",
         "Resource" : "*",
         "Condition" : {"StringEquals" : {"iam:PassedToService" : "lambda.amazonaws.com"}}
     })},
    {"AWSLambda_ReadOnlyAccess", ALLOW("lambda:Get*", "lambda:List*") "," AROUND_FUNCTIONS},
    {"AdministratorAccess", ALLOW("*")},
    {"AmazonSNSFullAccess", ALLOW("sns:*")},
    {"AmazonSNSReadOnlyAccess",
     ALLOW("sns:GetTopicAttributes", "sns:GetSubscriptionAttributes", "sns:List*")},
    {"AmazonSQSFullAccess", ALLOW("sqs:*")},
    {"AmazonSQSReadOnlyAccess",
     ALLOW("sqs:GetQueueAttributes", "sqs:GetQueueUrl", "sqs:ListDeadLetterSourceQueues", "sqs:ListQueues",
           "sqs:ListMessageMoveTasks", "sqs:ListQueueTags")},
    {"AutoScalingFullAccess", ALLOW("autoscaling:*", "cloudwatch:PutMetricAlarm")},
    {"CloudWatchFullAccess",
     ALLOW("cloudwatch:*", "logs:*", "sns:*", "autoscaling:Describe*", POLICIES_READ)},
    {"CloudWatchFullAccessV2",
     ALLOW("cloudwatch:*", "logs:*", "sns:CreateTopic", "sns:Subscribe", "sns:ListTopics",
           "sns:ListSubscriptions", "sns:ListSubscriptionsByTopic", "autoscaling:DescribeAutoScalingGroups",
           "autoscaling:DescribePolicies", POLICIES_READ)},
    {"CloudWatchLogsFullAccess", ALLOW("logs:*")},
    {"CloudWatchLogsReadOnlyAccess", ALLOW(LOGS_READ)},
    {"CloudWatchReadOnlyAccess", ALLOW("cloudwatch:Describe*", "cloudwatch:Get*", "cloudwatch:List*",
                                       "autoscaling:Describe*", LOGS_READ, "sns:Get*", "sns:List*")},
    {"IAMFullAccess", ALLOW("iam:*")},
    {"IAMReadOnlyAccess",
     ALLOW("iam:Get*", "iam:List*", "iam:SimulateCustomPolicy", "iam:SimulatePrincipalPolicy")},
    {"PowerUserAccess", Q({
         "Effect" : "Allow",
         "NotAction" : [ "iam:*", "organizations:*", "account:*" ],
         "Resource" : "*"
     }) "," ALLOW("iam:ListRoles")},
};

const struct document *built_in_policy_at(struct arena *a, size_t index) {
    if (index >= COUNT_OF(POLICIES)) return NULL;
    const struct built_in *row = &POLICIES[index];
    const char *path = row->for_service_roles ? "/service-role/" : "/";
    struct value *policy = value_new(a, VALUE_OBJECT);
    value_add_text(a, policy, "Name", slice_of(row->name));
    value_add_text(a, policy, "Id", arena_printf(a, "ANPABUILTINPOLICY%04zu", index));
    value_add_text(a, policy, "Path", slice_of(path));
    value_add_text(a, policy, "Arn", arena_printf(a, "arn:aws:iam::aws:policy%s%s", path, row->name));
    value_add_text(a, policy, "Default", S("v1"));
    struct value *version = value_add(a, value_add(a, policy, "Versions", VALUE_OBJECT), "v1", VALUE_OBJECT);
    value_add_text(a, version, "Document",
                   arena_printf(a, "{\"Version\":\"2012-10-17\",\"Statement\":[%s]}", row->statements));
    struct document *document = ARENA_NEW(a, struct document);
    *document = (struct document){NULL, slice_of(row->name), policy};
    return document;
}

const struct document *built_in_policy_named(struct arena *a, struct slice name) {
    size_t index = 0;
    while (index < COUNT_OF(POLICIES) && !slice_equal_nocase(name, slice_of(POLICIES[index].name))) index++;
    return built_in_policy_at(a, index);
}
