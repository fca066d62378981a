"""The config file: everything that a server can run, at once."""

from pathlib import Path

from support.groups import configure
from support.server import ACCOUNT, BINARY

CODE = Path(__file__).with_name("code")
VISIBILITY_S = 4
QUEUES = """plain kept dead ordered.fifo enveloped raw fanned.fifo undelivered notices jobs
    to-loose to-strict.fifo from-loose.fifo from-strict.fifo from-listener.fifo"""
RETRIES = {"healthyRetryPolicy": {"minDelayTarget": 1, "maxDelayTarget": 1, "numRetries": 2}}
JOB = 'read -r label rest; cat >/dev/null; sleep 0.2; echo "did $label"; echo "$label" >>done'


def arn(name, service="sqs"):
    return f"arn:aws:{service}:us-east-1:{ACCOUNT}:{name}"


def queues():
    declared = {name: {} for name in QUEUES.split()}
    declared["fragile"] = {"RedrivePolicy": {"deadLetterTargetArn": arn("dead"), "maxReceiveCount": 2}}
    return {name: {"VisibilityTimeout": VISIBILITY_S, **settings} for name, settings in declared.items()}


def function(results, **settings):
    return {
        "code": str(CODE),
        "Runtime": "nodejs22.x",
        "Handler": "relay.handler",
        "Role": "relay",
        "Timeout": VISIBILITY_S,
        "MemorySize": 256,
        "ReservedConcurrentExecutions": 2,
        "Environment": {"Variables": {"RESULTS": f"http://localhost/{ACCOUNT}/{results}"}},
        **settings,
    }


def alarm(comparison, *actions):
    return {
        "Namespace": "AWS/SQS",
        "MetricName": "NumberOfMessagesSent",
        "Dimensions": {"QueueName": "jobs"},
        "Statistic": "Sum",
        "Period": 10,
        "EvaluationPeriods": 1,
        "ComparisonOperator": comparison,
        "Threshold": 1,
        "AlarmActions": actions,
    }


def set_up(server, hook_url):
    (server.home / "work").mkdir()
    hook = {
        "Endpoint": hook_url,
        "DeliveryPolicy": RETRIES,
        "RedrivePolicy": {"deadLetterTargetArn": "undelivered"},
    }
    raw = {"RawMessageDelivery": True}
    partial = {"BatchSize": 10, "FunctionResponseTypes": ["ReportBatchItemFailures"]}
    groups = {
        "crew": {
            "command": [str(BINARY), "work", "jobs", "--", "sh", "-c", JOB],
            "directory": "work",
            "MaxSize": 3,
            "queue": "jobs",
            "BacklogPerWorker": 5,
            "ScaleInDelay": 2,
        },
        "reserve": {
            "command": "setsid sleep 86400 & echo ready; exec sleep 86400",
            "directory": "work",
            "MaxSize": 2,
            "Policies": {
                name: {"AdjustmentType": "ExactCapacity", "ScalingAdjustment": size, "Cooldown": 0}
                for name, size in (("grow", 2), ("shrink", 0))
            },
        },
    }
    configure(
        server,
        groups,
        queues=queues(),
        topics={
            "news": {"Subscriptions": ["enveloped", {"Endpoint": "raw", **raw}, hook]},
            "news.fifo": {"Subscriptions": [{"Endpoint": "fanned.fifo", **raw}]},
            "events": {"Subscriptions": [{"Protocol": "lambda", "Endpoint": "listener"}]},
            "on-call": {"Subscriptions": ["notices"]},
        },
        roles={
            "relay": {
                "AssumeRolePolicyDocument": "lambda.amazonaws.com",
                "ManagedPolicyArns": ["AWSLambdaSQSQueueExecutionRole", "AmazonSQSFullAccess"],
            }
        },
        functions={
            "loose": function("from-loose.fifo", triggers={"to-loose": partial}),
            "strict": function("from-strict.fifo", triggers={"to-strict.fifo": partial}),
            "listener": function("from-listener.fifo"),
        },
        alarms={
            "busy": alarm("GreaterThanOrEqualToThreshold", "reserve/grow", "on-call"),
            "quiet": alarm("LessThanThreshold", "reserve/shrink", "on-call"),
        },
    )
