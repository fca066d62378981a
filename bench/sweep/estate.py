"""A server with some of everything in it: a large firm's worth at scale 1, and ten times that at 10."""

import contextlib
import io
import json
import random
import tempfile
import time
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import load
import servers
from settings import Settings
from sweep.client import Client, Map

# At scale 1. Each function has a trigger, so twice as many long polls are parked as there are functions.
QUEUES, TOPICS, USERS, ROLES, POLICIES, FUNCTIONS, ALARMS = 1000, 100, 500, 100, 100, 100, 500
SUBSCRIBERS, GROUPS, METRICS, LOG_GROUPS, LOG_LINES, MESSAGES = 500, 10, 1000, 100, 20_000, 10_000
HANDLER = "def handler(event, context):\n    return 1\n"
ROLE = "arn:aws:iam::000000000000:role/role-0"


def arn(service: str, name: str) -> str:
    return f"arn:aws:{service}:{'' if service == 'iam' else 'us-east-1'}:000000000000:{name}"


def policy(statements: int, **more: object) -> str:
    each = {"Effect": "Allow", "Action": "sqs:SendMessage", **more}
    listed = [each | {"Resource": arn("sqs", f"queue-{i}")} for i in range(statements)]
    return json.dumps({"Version": "2012-10-17", "Statement": listed})


def code(padding_bytes: int = 0, files: int = 1) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("index.py", HANDLER)
        for i in range(files if padding_bytes else 0):
            archive.writestr(f"lib/{i}.txt", random.Random(i).randbytes(padding_bytes // files // 2).hex())
    return out.getvalue()


def metric(i: int) -> dict[str, Any]:
    return {"MetricName": f"metric-{i % 10}", "Dimensions": [{"Name": "Host", "Value": f"host-{i // 10}"}]}


def alarm(i: int) -> dict[str, Any]:
    rule = {"Statistic": "Sum", "Period": 300, "EvaluationPeriods": 1, "Threshold": 1e9}
    return {"Namespace": "Shop", **metric(i), **rule, "ComparisonOperator": "GreaterThanThreshold"}


def log_events(count: int) -> list[dict[str, object]]:
    now_ms = int(time.time() * 1000)
    return [
        {"timestamp": now_ms, "message": f"INFO order {i} was packed by robot {i % 97}"} for i in range(count)
    ]


def configuration(scale: int) -> dict[str, Any]:
    def many(name: str, count: int) -> Iterator[tuple[int, str]]:
        return ((i, f"{name}-{i}") for i in range(count * scale))

    def subscription(i: int, queue: str) -> dict[str, object]:
        return {"Endpoint": queue, "RawMessageDelivery": True, "FilterPolicy": {"shop": [f"shop-{i}"]}}

    function = {"code": "code", "Runtime": "python3.12", "Handler": "index.handler", "Role": "role-0"}
    role = {
        "AssumeRolePolicyDocument": "lambda.amazonaws.com",
        "ManagedPolicyArns": ["AWSLambdaSQSQueueExecutionRole"],
    }
    return {
        "queues": {"dead": None, "deep": None, "deep.fifo": None, "idle": None}
        | {
            name: {"RedrivePolicy": {"deadLetterTargetArn": f"dead-{i // 100}", "maxReceiveCount": 5}}
            for i, name in many("queue", QUEUES)
        }
        | {name: None for _, name in many("dead", QUEUES // 100)}
        | {name: None for _, name in many("work", FUNCTIONS)},
        "topics": {
            name: {"Subscriptions": [f"queue-{i}", f"queue-{i + 1}"]} for i, name in many("topic", TOPICS)
        }
        | {"wide": {"Subscriptions": [subscription(i, name) for i, name in many("queue", SUBSCRIBERS)]}},
        "users": {
            name: {"SecretAccessKey": "${SLUICE_SECRET_ACCESS_KEY}", "Policies": {"send": policy(2)}}
            for _, name in many("user", USERS)
        },
        "roles": {name: role for _, name in many("role", ROLES)},
        "functions": {
            name: function | {"triggers": {f"work-{i}": None}} for i, name in many("function", FUNCTIONS)
        },
        "groups": {name: {"command": ["sleep", "1000"], "MaxSize": 2} for _, name in many("group", GROUPS)},
        "alarms": {name: alarm(i) for i, name in many("alarm", ALARMS)},
    }


@dataclass
class Estate:
    server: servers.Server
    scale: int
    folder: Path  # holds the config file, and whatever commands write

    def client(self) -> Client:
        return Client(self.server.settings.build, self.server.port)

    def fill(self, queue: str, count: int, flags: str = "") -> None:
        load.run(self.server, f"--mode fill --queue {queue} --bytes 200 --messages {count} {flags}")


def _add_what_no_file_declares(estate: Estate) -> None:
    call, scale = estate.client(), estate.scale
    for i in range(POLICIES * scale):
        made = call("iam", "CreatePolicy", PolicyName=f"policy-{i}", PolicyDocument=policy(5))
        call("iam", "AttachUserPolicy", UserName=f"user-{i}", PolicyArn=made.one("Arn"))
    for i in range(LOG_GROUPS * scale):
        call("logs", "CreateLogGroup", logGroupName=f"log-{i}")
        call("logs", "CreateLogStream", logGroupName="log-0", logStreamName=f"stream-{i}")
        events = log_events(LOG_LINES // LOG_GROUPS)
        call("logs", "PutLogEvents", logGroupName="log-0", logStreamName=f"stream-{i}", logEvents=events)
    for first in range(0, METRICS * scale, 1000):
        for minutes in range(5):
            at = datetime.now(UTC) - timedelta(minutes=minutes)
            data = [metric(i) | {"Value": 1.0, "Timestamp": at} for i in range(first, first + 1000)]
            call("monitoring", "PutMetricData", Namespace="Shop", MetricData=data)
    estate.fill("deep", MESSAGES * scale)
    for first in range(0, MESSAGES * scale // 10, 10):
        entries = [
            {
                "Id": f"e{i}",
                "MessageBody": str(i),
                "MessageGroupId": f"g{i // 5}",
                "MessageDeduplicationId": str(i),
            }
            for i in range(first, first + 10)
        ]
        call("sqs", "SendMessageBatch", QueueUrl="deep.fifo", Entries=entries)
    for _ in range(10 * scale):
        call("sqs", "ReceiveMessage", QueueUrl="deep.fifo", VisibilityTimeout=3600)
    call("sqs", "CreateQueue", QueueName="bystander", Attributes=Map())


@contextlib.contextmanager
def built(settings: Settings, scale: int, *flags: str) -> Iterator[Estate]:
    with tempfile.TemporaryDirectory(prefix="sluice-bench-", dir=settings.directory) as name:
        folder = Path(name)
        (folder / "code").mkdir()
        (folder / "code/index.py").write_text(HANDLER)
        (folder / "sluice.yaml").write_text(json.dumps(configuration(scale), indent=1))
        program = servers.sluice(settings, "--config", str(folder / "sluice.yaml"), *flags)
        with servers.running(program, settings) as server:
            estate = Estate(server, scale, folder)
            _add_what_no_file_declares(estate)
            server.settle()
            yield estate
