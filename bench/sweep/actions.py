"""Every action of every service, in each of its protocols. Inputs grow with the scale, `n`.

A tour leaves the estate as it found it. `items` is what the job must touch beyond its bytes.
"""

import json
import time
import uuid
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from settings import BenchError
from sweep import estate
from sweep.client import Client, Map, Reply, Request
from sweep.estate import ROLE, arn, policy
from sweep.meter import Meter
from sweep.webhook import webhook

TRIVIAL = "sqs CreateQueue [json]"  # one record and one sync
code = cache(estate.code)


class Call:
    """`call("Action, remark", Member=...)` is one step."""

    def __init__(self, meter: Meter, client: Client, service: str, protocol: str) -> None:
        self.meter, self.untimed, self.service, self.protocol = meter, client, service, protocol

    def __call__(self, name: str, items: int = 0, *, refused: bool = False, **members: Any) -> Reply:
        request = self.untimed.prepare(self.service, self.protocol, name.partition(",")[0], members)
        with self.meter.step(f"{self.service} {name} [{self.protocol}]", items) as step:
            body = self.untimed.send(request, refused=refused)
            step.size = len(request.body) + len(body)
        return Reply(body.decode(errors="replace"))

    def fetch(self, name: str, path: str) -> None:
        with self.meter.step(f"GET {name}"):
            self.untimed.send(Request(self.service, "GET", path, {}))

    def each(self, names: str, **members: Any) -> None:
        for name in names.split():
            self(name, **members)


def tags(n: int) -> Map:
    return Map({f"key-{i}": f"value-{i}" for i in range(5 * n)})


def pairs(n: int) -> list[dict[str, str]]:
    return [{"Key": key, "Value": value} for key, value in tags(n).items()]


def text(size: int) -> str:
    return ('{"a": "<é> & \\n"}\n' * size)[: size * 17 // 18]


def attributes(n: int) -> Map:
    return Map({f"a{i}": {"DataType": "String", "StringValue": "v" * 50} for i in range(n)})


def messages(call: Call, n: int) -> None:
    q: dict[str, Any] = {"QueueUrl": "idle"}
    call("SendMessage", **q, MessageBody=text(100_000 * n), MessageAttributes=attributes(n))
    got = call("ReceiveMessage", **q, MessageAttributeNames=["All"], AttributeNames=["All"])
    call("ChangeMessageVisibility", **q, ReceiptHandle=got.one("ReceiptHandle"), VisibilityTimeout=99)
    call("DeleteMessage", **q, ReceiptHandle=got.one("ReceiptHandle"))
    message = {"MessageBody": text(1000 * n), "MessageAttributes": attributes(n)}
    call("SendMessageBatch", **q, Entries=[{"Id": f"e{i}", **message} for i in range(10)])
    got = call("ReceiveMessage, ten", **q, MaxNumberOfMessages=10, MessageAttributeNames=["a.*", "a1"])
    entries = [{"Id": f"e{i}", "ReceiptHandle": h} for i, h in enumerate(got.all("ReceiptHandle"))]
    call("ChangeMessageVisibilityBatch", **q, Entries=[e | {"VisibilityTimeout": 99} for e in entries])
    call("DeleteMessageBatch", **q, Entries=entries)
    depth = estate.MESSAGES * n
    call("BrowseMessages", 100 * n, QueueUrl="deep", MaxResults=100 * n)
    for action in ("BrowseMessages, for nothing", "DeleteMatchingMessages", "RedriveMatchingMessages"):
        call(action, depth, QueueUrl="deep", Text="absent")
    call("ListBlockedGroups", 10 * n, QueueUrl="deep.fifo")


def queues(call: Call, n: int) -> None:
    q: dict[str, Any] = {"QueueUrl": "new"}
    redrive = json.dumps({"deadLetterTargetArn": arn("sqs", "dead"), "maxReceiveCount": 1})
    call("CreateQueue", QueueName="new")
    call(
        "SetQueueAttributes", **q, Attributes=Map(Policy=policy(2 * n, Principal="*"), RedrivePolicy=redrive)
    )
    call("GetQueueAttributes", QueueUrl="deep", AttributeNames=["All"])
    call("GetQueueUrl", QueueName="new")
    call("TagQueue", **q, Tags=tags(n))
    call.each("ListQueueTags PauseQueue ResumeQueue PurgeQueue", **q)
    call("UntagQueue", **q, TagKeys=list(tags(n)))
    call.untimed("sqs", "SetQueueAttributes", **q, Attributes={"Policy": ""})
    call("AddPermission", **q, Label="l", AWSAccountIds=["111111111111"], Actions=["SendMessage"])
    call("RemovePermission", **q, Label="l")
    call.each("ListQueues ListQueueSummaries DescribeCluster")
    call("ListDeadLetterSourceQueues", QueueUrl="dead")
    call.untimed(
        "sqs",
        "SendMessageBatch",
        QueueUrl="dead",
        Entries=[{"Id": f"e{i}", "MessageBody": "x"} for i in range(10)],
    )
    source = arn("sqs", "dead")
    task = call(
        "StartMessageMoveTask",
        SourceArn=source,
        DestinationArn=arn("sqs", "new"),
        MaxNumberOfMessagesPerSecond=1,
    )
    call("ListMessageMoveTasks", SourceArn=source, MaxResults=10)
    call("CancelMessageMoveTask", TaskHandle=task.one("TaskHandle"))
    call("StartMessageMoveTask, back", 100, SourceArn=arn("sqs", "dead-0"))
    call("DeleteQueue", **q)
    call("ResetServer", refused=True)  # timed in earnest among the commands


def topics(call: Call, n: int) -> None:
    t: dict[str, Any] = {"TopicArn": call("CreateTopic", Name="new").one("TopicArn")}
    wide: dict[str, Any] = {"TopicArn": arn("sns", "wide")}
    subscribers = estate.SUBSCRIBERS * n
    call("SetTopicAttributes", **t, AttributeName="DisplayName", AttributeValue="New")
    call("AddPermission", **t, Label="l", AWSAccountId=["111111111111"], ActionName=["Publish"])
    call("RemovePermission", **t, Label="l")
    call("TagResource", ResourceArn=t["TopicArn"], Tags=pairs(n))
    call("ListTagsForResource", ResourceArn=t["TopicArn"])
    call("UntagResource", ResourceArn=t["TopicArn"], TagKeys=list(tags(n)))
    s = call("Subscribe", **wide, Protocol="sqs", Endpoint=arn("sqs", "idle")).one("SubscriptionArn")
    wanted = json.dumps({"shop": [f"other-{i}" for i in range(15 * n)]})
    call("SetSubscriptionAttributes", SubscriptionArn=s, AttributeName="FilterPolicy", AttributeValue=wanted)
    call.each("GetSubscriptionAttributes Unsubscribe", SubscriptionArn=s)
    with webhook() as (url, posts):
        call("Subscribe, over HTTP", 350, **t, Protocol="http", Endpoint=url)
        asked = posts.get(timeout=30)
        call("ConfirmSubscription", **t, Token=asked["Token"])
        call("Publish, over HTTP", 350, **t, Message=text(20_000 * n))
        posts.get(timeout=30)
    call.fetch("the signing certificate", urlsplit(asked["SigningCertURL"]).path)
    call.each("GetTopicAttributes ListSubscriptionsByTopic ListSubscriptionStatuses", **wide)
    call.each("ListTopics ListSubscriptions")
    call("ListSubscriptions, of one queue", QueueName="queue-1")
    shop = Map(shop={"DataType": "String", "StringValue": "shop-1"})
    call.untimed("sns", "Publish", **wide, Message="x")
    call("Publish, to one filter of many", **wide, Message="x", MessageAttributes=shop)
    call.untimed("sqs", "TagQueue", QueueUrl="idle", Tags={"edit": uuid.uuid4().hex})
    call("Publish, after an unrelated edit", **wide, Message="x", MessageAttributes=shop)
    entries = [{"Id": f"e{i}", "Message": text(1000 * n), "MessageAttributes": shop} for i in range(10)]
    call("PublishBatch", **wide, PublishBatchRequestEntries=entries)
    call("Publish, signed", 350, TopicArn=arn("sns", "topic-0"), Message=text(20_000 * n))  # RSA
    for i in range(subscribers // 50):
        call.untimed("sns", "Subscribe", **t, Protocol="sqs", Endpoint=arn("sqs", f"queue-{i}"))
    call("DeleteTopic", subscribers // 50, **t)


def identities(call: Call, n: int) -> None:
    user: dict[str, Any] = {"UserName": "new"}
    role: dict[str, Any] = {"RoleName": "new"}
    trust = json.dumps(
        {"Statement": {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "*"}}}
    )
    managed: dict[str, Any] = {
        "PolicyArn": call("CreatePolicy", PolicyName="new", PolicyDocument=policy(5 * n)).one("Arn")
    }
    call("CreateUser", **user)
    call("CreateRole", **role, AssumeRolePolicyDocument=trust)
    call("UpdateUser", **user, NewPath="/moved/")
    call("UpdateRole", **role, MaxSessionDuration=7200)
    call("UpdateRoleDescription", **role, Description="New")
    call("UpdateAssumeRolePolicy", **role, PolicyDocument=trust + " ")
    key = call("CreateAccessKey", **user).one("AccessKeyId")
    call("UpdateAccessKey", **user, AccessKeyId=key, Status="Inactive")
    call.each("ListAccessKeys ListGroupsForUser ListSSHPublicKeys ListMFADevices", **user)
    call.each("ListSigningCertificates ListServiceSpecificCredentials ListVirtualMFADevices", **user)
    call.each("GetLoginProfile DeleteLoginProfile", **user, refused=True)
    call("DeleteAccessKey", **user, AccessKeyId=key)
    call("ListInstanceProfilesForRole", **role)
    call("CreatePolicyVersion", **managed, PolicyDocument=policy(5 * n))
    call.each("GetPolicyVersion SetDefaultPolicyVersion", **managed, VersionId="v2")
    call.each("ListPolicyVersions ListEntitiesForPolicy", **managed)
    call("DeletePolicyVersion", **managed, VersionId="v1")
    call("ListPolicies, attached", OnlyAttached=True, MaxItems=100 * n)
    asked: dict[str, Any] = {
        "ActionNames": ["sqs:SendMessage"],
        "ResourceArns": [arn("sqs", f"queue-{i}") for i in range(10 * n)],
    }
    call("SimulatePrincipalPolicy", PolicySourceArn=arn("iam", "user/user-0"), **asked)
    call("SimulateCustomPolicy", PolicyInputList=[policy(5 * n)], **asked)
    for kind, one in {"User": user, "Role": role, "Policy": managed}.items():
        call(f"Tag{kind}", **one, Tags=pairs(n))
        call.each(f"List{kind}Tags Get{kind}", **one)
        call(f"Untag{kind}", **one, TagKeys=list(tags(n)))
        call(f"List{kind}s".replace("ys", "ies"), MaxItems=100 * n)
        if one is not managed:
            call(f"Put{kind}Policy", **one, PolicyName="own", PolicyDocument=policy(n))
            call(f"Attach{kind}Policy", **one, **managed)
            call.each(f"List{kind}Policies ListAttached{kind}Policies", **one)
            call.each(f"Get{kind}Policy Delete{kind}Policy", **one, PolicyName="own")
            call(f"Detach{kind}Policy", **one, **managed)
        call(f"Delete{kind}", **one)


def sessions(call: Call, n: int) -> None:
    trust = json.dumps(
        {"Statement": {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "*"}}}
    )
    role = call.untimed("iam", "CreateRole", RoleName="assumed", AssumeRolePolicyDocument=trust).one("Arn")
    call("GetCallerIdentity")
    call("AssumeRole", RoleArn=role, RoleSessionName="sweep", Policy=policy(n))
    call.untimed("iam", "DeleteRole", RoleName="assumed")


def sign_in(call: Call, _: int) -> None:
    call("CreateSignInLink")
    call.fetch("/health", "/health")


def functions(call: Call, n: int) -> None:
    f: dict[str, Any] = {"FunctionName": "new"}
    package = code(5_000_000 * n, 100 * n)
    call(
        "CreateFunction",
        100 * n,
        **f,
        Role=ROLE,
        Runtime="python3.12",
        Handler="index.handler",
        Code={"ZipFile": package},
    )
    call("Invoke, cold", len(package) // 100, **f, Payload={})
    call("Invoke", **f, Payload=text(100_000 * n))
    call("Invoke, as an event", **f, Payload=text(10_000 * n), InvocationType="Event")
    call.meter.estate.server.settle(0.3)
    call("UpdateFunctionCode", 100 * n, **f, ZipFile=code())
    call.meter.estate.server.settle(0.5)  # the old code is removed once its process has ended
    call("UpdateFunctionConfiguration", **f, Environment={"Variables": {f"V{i}": "v" for i in range(20 * n)}})
    call("PutFunctionConcurrency", **f, ReservedConcurrentExecutions=1)
    call("PutFunctionEventInvokeConfig", **f, MaximumRetryAttempts=1)
    call("UpdateFunctionEventInvokeConfig", **f, MaximumRetryAttempts=0)
    call("AddPermission", **f, StatementId="s", Action="lambda:InvokeFunction", Principal="sns.amazonaws.com")
    call.each("GetFunction GetFunctionConfiguration GetFunctionCodeSigningConfig", **f)
    call.each("ListVersionsByFunction GetPolicy GetFunctionConcurrency DeleteFunctionConcurrency", **f)
    call.each(
        "GetFunctionEventInvokeConfig ListFunctionEventInvokeConfigs DeleteFunctionEventInvokeConfig", **f
    )
    call("RemovePermission", **f, StatementId="s")
    resource = arn("lambda", "function:new")
    call("TagResource", Resource=resource, Tags=tags(n))
    call("ListTags", Resource=resource)
    call("UntagResource", Resource=resource, tagKeys=list(tags(n)))
    trigger = call("CreateEventSourceMapping", **f, EventSourceArn=arn("sqs", "idle")).one("UUID")
    call("UpdateEventSourceMapping", UUID=trigger, BatchSize=5)
    call("ListEventSourceMappings, of one function", **f)
    call.each("GetEventSourceMapping DeleteEventSourceMapping", UUID=trigger)
    call.each("ListFunctions ListEventSourceMappings", MaxItems=100 * n)
    call("GetAccountSettings")
    call("DeleteFunction", **f)


def logs(call: Call, n: int) -> None:
    g: dict[str, Any] = {"logGroupName": "new"}
    full: dict[str, Any] = {"logGroupName": "log-0"}
    resource = arn("logs", "log-group:new")
    call("CreateLogGroup", **g)
    call("CreateLogStream", **g, logStreamName="s")
    call("PutLogEvents", **g, logStreamName="s", logEvents=estate.log_events(1000 * n))
    call("GetLogEvents", **g, logStreamName="s")
    call("GetLogEvents, of one stream of many", **full, logStreamName="stream-1")
    call("FilterLogEvents", **full, limit=1000 * n)
    call("FilterLogEvents, for nothing", estate.LOG_LINES * n // 10, **full, filterPattern="ERROR")
    call("DescribeLogGroups")
    call("DescribeLogGroups, by pattern", logGroupNamePattern="absent")
    call("DescribeLogStreams", **full, orderBy="LastEventTime", descending=True)
    call("PutRetentionPolicy", **g, retentionInDays=1)
    call("TagResource", resourceArn=resource, tags=tags(n))
    call("ListTagsForResource", resourceArn=resource)
    call("UntagResource", resourceArn=resource, tagKeys=list(tags(n)))
    call("TagLogGroup", **g, tags=tags(n))
    call.each("ListTagsLogGroup DeleteRetentionPolicy", **g)
    call("UntagLogGroup", **g, tags=list(tags(n)))
    call("DeleteLogStream", **g, logStreamName="s")
    call("DeleteLogGroup", **g)


def monitoring(call: Call, n: int) -> None:
    now = datetime.now(UTC)
    span: dict[str, Any] = {"StartTime": now - timedelta(hours=n), "EndTime": now}
    metrics = [estate.metric(i) for i in range(100 * n)]
    call("PutMetricData", 100 * n, Namespace="Shop", MetricData=[m | {"Value": 1.0} for m in metrics])
    queries = [
        {"Id": f"m{i}", "MetricStat": {"Metric": {"Namespace": "Shop", **m}, "Period": 60, "Stat": "Sum"}}
        for i, m in enumerate(metrics[::2])
    ]
    call("GetMetricData", 5 * len(queries), MetricDataQueries=queries, **span)
    call("GetMetricStatistics", Namespace="Shop", **metrics[0], **span, Period=60, Statistics=["Sum"])
    call("ListMetrics")
    call("ListMetrics, of one host", Namespace="Shop", Dimensions=metrics[0]["Dimensions"])
    call("PutMetricAlarm", AlarmName="new", **estate.alarm(0))
    call("SetAlarmState", AlarmName="new", StateValue="ALARM", StateReason="sweep")
    call("TagResource", ResourceARN=arn("cloudwatch", "alarm:new"), Tags=pairs(n))
    call("ListTagsForResource", ResourceARN=arn("cloudwatch", "alarm:new"))
    call("UntagResource", ResourceARN=arn("cloudwatch", "alarm:new"), TagKeys=list(tags(n)))
    call.each(
        "DisableAlarmActions EnableAlarmActions",
        AlarmNames=[f"alarm-{i}" for i in range(10 * n)],
        items=50 * n,
    )
    call.each("DescribeAlarms DescribeAlarmHistory GetPrometheusMetrics")
    call("GetCostEstimate", estate.QUEUES * n)
    call("DescribeAlarms, in alarm", StateValue="ALARM")
    call("DescribeAlarms, by name", AlarmNames=["new"])
    call("DescribeAlarms, of one queue", QueueName="deep")
    call("DescribeAlarms, that scale", ActionPrefix="arn:aws:autoscaling:")
    call("DescribeAlarmsForMetric", Namespace="Shop", **metrics[0])
    call("DeleteAlarms", AlarmNames=["new"])


def groups(call: Call, _: int) -> None:
    g: dict[str, Any] = {"AutoScalingGroupName": "group-0"}
    metric = {"Namespace": "Shop", **estate.metric(0), "Statistic": "Sum"}
    call("UpdateAutoScalingGroup", **g, DefaultCooldown=int(time.monotonic() * 1000) % 100)
    call("PutScalingPolicy", **g, PolicyName="up", AdjustmentType="ChangeInCapacity", ScalingAdjustment=1)
    call("ExecutePolicy", 500, **g, PolicyName="up")  # starts a process
    while not (instances := call.untimed("autoscaling", "DescribeAutoScalingInstances").all("InstanceId")):
        time.sleep(0.01)
    call.each(
        "DescribeAutoScalingGroups DescribeAutoScalingInstances DescribeScalingActivities DescribePolicies"
    )
    call("TerminateInstanceInAutoScalingGroup", InstanceId=instances[0], ShouldDecrementDesiredCapacity=True)
    call("SetDesiredCapacity", **g, DesiredCapacity=0)
    call("DeletePolicy", **g, PolicyName="up")
    tracking = {"CustomizedMetricSpecification": metric, "TargetValue": 1e9}
    call(
        "PutScalingPolicy, tracking",
        **g,
        PolicyName="track",
        PolicyType="TargetTrackingScaling",
        TargetTrackingConfiguration=tracking,
    )
    call("DeletePolicy, tracking", **g, PolicyName="track")
    call("EnableMetricsCollection", **g)
    call.each("DeleteAutoScalingGroup CreateAutoScalingGroup CreateLaunchConfiguration", **g, refused=True)
    while call.untimed("autoscaling", "DescribeAutoScalingInstances").all("InstanceId"):
        time.sleep(0.01)


TOURS: dict[str, list[Callable[[Call, int], None]]] = {
    "sqs": [messages, queues],
    "sns": [topics],
    "iam": [identities],
    "sts": [sessions],
    "console": [sign_in],
    "lambda": [functions],
    "logs": [logs],
    "monitoring": [monitoring],
    "autoscaling": [groups],
}


def tour(meter: Meter) -> None:
    client = meter.estate.client()
    for service, wire in client.services.items():
        for protocol in client.protocols(service):
            for part in TOURS.get(service, []):
                part(Call(meter, client, service, protocol), meter.estate.scale)
        timed = {name.split()[1].rstrip(",") for name in meter.steps if name.startswith(service)}
        # Only the console reaches a REST action that has no route, so its pages time that.
        reachable = {
            name for name, action in wire["actions"].items() if "route" in action or not wire["rest"]
        }
        if missing := reachable - timed:
            raise BenchError(f"The sweep has no case for {service}'s {', '.join(sorted(missing))}.")
