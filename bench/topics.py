"""Publishing. What counts is what the queues hold afterwards, not what was acknowledged."""

import json
import re
import subprocess
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

import load
import servers
from compare import Case, Entrant, compare
from results import Figures, Row
from settings import BenchError, Settings

ATTRIBUTE, VALUE = "attribute-0", "4bf92f3577b34da6a3ce929d0e0e4736"  # what `--attributes 1` sends
RAW = {"RawMessageDelivery": "true"}


def post(server: servers.Server, service: str, body: str, *flags: str) -> str:
    signing = ["--aws-sigv4", f"aws:amz:us-east-1:{service}", "--user", f"{servers.KEY}:{servers.KEY}"]
    command = ["curl", "-sS", "--fail-with-body", "--noproxy", "*", *signing, *flags, "-d", body]
    reply = subprocess.run([*command, f"{server.endpoint}/"], capture_output=True, text=True, check=False)
    if reply.returncode:
        raise BenchError(f"{body[:60]} failed: {(reply.stdout or reply.stderr)[:300]}")
    return reply.stdout


def sqs(server: servers.Server, action: str, *flags: str, **members: object) -> Any:
    headers = ["-H", f"X-Amz-Target: AmazonSQS.{action}", "-H", "Content-Type: application/x-amz-json-1.0"]
    return json.loads(post(server, "sqs", json.dumps(members), *headers, *flags) or "{}")


def sns(server: servers.Server, action: str, **parameters: str) -> str:
    """Gives the ARN in the reply."""
    reply = post(server, "sns", urlencode({"Action": action, "Version": "2010-03-31", **parameters}))
    if not (found := re.search(">(arn:[^<]*)", reply)):
        raise BenchError(f"{action} gave no ARN: {reply[:300]}")
    return found[1]


def attribute(server: servers.Server, url: str, name: str) -> str:
    return str(sqs(server, "GetQueueAttributes", QueueUrl=url, AttributeNames=[name])["Attributes"][name])


def add_subscriber(server: servers.Server, topic: str, name: str, attributes: dict[str, str]) -> str:
    """Gives the queue's URL."""
    consent = {"Effect": "Allow", "Principal": {"Service": "sns.amazonaws.com"}, "Action": "sqs:SendMessage"}
    statement = consent | {"Resource": "*", "Condition": {"ArnEquals": {"aws:SourceArn": topic}}}
    policy = json.dumps({"Statement": [statement]})
    url = str(sqs(server, "CreateQueue", QueueName=name, Attributes={"Policy": policy})["QueueUrl"])
    entries = {
        f"Attributes.entry.{number}.{part}": text
        for number, pair in enumerate(attributes.items(), 1)
        for part, text in zip(("key", "value"), pair, strict=True)
    }
    sns(
        server,
        "Subscribe",
        TopicArn=topic,
        Protocol="sqs",
        Endpoint=attribute(server, url, "QueueArn"),
        **entries,
    )
    return url


@dataclass
class Work:
    """With no `receivers` it sends straight to a queue. `bystanders` are filtered out."""

    program: servers.Program
    flags: str
    receivers: list[dict[str, str]] = field(default_factory=list)
    bystanders: list[dict[str, str]] = field(default_factory=list)
    queues: list[str] = field(default_factory=list)

    def prepare(self, server: servers.Server) -> None:
        if not self.receivers:
            self.queues = [sqs(server, "CreateQueue", QueueName="direct")["QueueUrl"]]
            self.flags += " --queue direct"
            return
        topic = sns(server, "CreateTopic", Name="bench")
        subscribers = enumerate(self.receivers + self.bystanders)
        self.queues = [add_subscriber(server, topic, f"q{i}", given) for i, given in subscribers]
        del self.queues[len(self.receivers) :]
        self.flags += f" --topic {topic}"

    def measure(self, server: servers.Server, seconds: int) -> Figures:
        outcome = load.run(server, f"{self.flags} --mode fill --seconds {seconds}")
        held = 0
        for url in self.queues:
            held += int(attribute(server, url, "ApproximateNumberOfMessages"))
            sqs(server, "PurgeQueue", QueueUrl=url)
        if held != outcome.messages * len(self.queues):
            raise BenchError(f"The queues hold {held} of {outcome.messages * len(self.queues)} messages.")
        return {
            "deliveries/s": outcome.per_second * len(self.queues),
            "server CPU us/delivery": outcome.cpu_us / len(self.queues),
        }


def in_turns(settings: Settings, works: list[Work]) -> list[Row]:
    return compare(
        settings, [Entrant(work.program, work.flags, work.prepare, work.measure) for work in works]
    )


def raw_fan_out(settings: Settings) -> list[Row]:
    return in_turns(
        settings,
        [
            Work(servers.sluice(settings, name="10 raw subscribers"), "--workload batch", [RAW] * 10),
            Work(servers.sluice(settings, name="SendMessageBatch"), "--workload batch"),
        ],
    )


def filters(workload: str) -> Case:
    def wanting(value: str) -> dict[str, str]:
        return RAW | {"FilterPolicy": json.dumps({ATTRIBUTE: [value]})}

    def case(settings: Settings) -> list[Row]:
        flags = f"--workload {workload} --attributes 1"
        others = [wanting(f"{number:032x}") for number in range(199)]
        return in_turns(
            settings,
            [
                Work(servers.sluice(settings, name="200 filters"), flags, [wanting(VALUE)], others),
                Work(servers.sluice(settings, name="1 filter"), flags, [wanting(VALUE)]),
            ],
        )

    return case


def envelopes(settings: Settings) -> list[Row]:
    programs = [servers.sluice(settings), *servers.peers(settings)]
    return in_turns(settings, [Work(program, "--workload busy", [{}] * 10) for program in programs])


TOPICS: dict[str, Case] = {
    "raw-fan-out": raw_fan_out,
    "filters-busy": filters("busy"),
    "filters-batch": filters("batch"),
    "envelopes": envelopes,
}
