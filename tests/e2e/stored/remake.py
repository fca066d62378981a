"""Remakes the committed data directory, and the list of what it holds. Its keys are made up for it.

    SLUICE_BINARY=build/sluice PYTHONPATH=tests/e2e build/venv/bin/python tests/e2e/stored/remake.py

Once a format is released, keep its directory and add another.
"""

import json
import os
import tarfile
import tempfile
from pathlib import Path

from support.extensions import call
from support.functions import Functions
from support.queues import Queue
from support.server import Server
from support.storage import succeeds
from support.topics import Topic

HERE = Path(__file__).parent
KEPT = {"MessageRetentionPeriod": 1209600}
ATTRIBUTES = {
    "text": {"DataType": "String.custom", "StringValue": "grüß"},
    "number": {"DataType": "Number", "StringValue": "1.5"},
    "bytes": {"DataType": "Binary", "BinaryValue": b"\0\1\2"},
}


def record_of(queue, messages=(), handles=(), **facts):
    """`messages` are what a receive should give, once those with these handles are released."""
    return facts | {
        "attributes": {k: v for k, v in queue.attributes().items() if "Approximate" not in k},
        "tags": queue.tags(),
        "count": sum(queue.counts()),
        "handles": list(handles),
        "messages": list(messages),
    }


def counted(reply, receives):
    return reply | {"ApproximateReceiveCount": str(receives)}


def add_queues(server, prefix):
    """With a message in each state."""
    sqs = server.client()
    dead = Queue.create(sqs, f"{prefix}-dead", **KEPT)
    source = Queue.create(sqs, f"{prefix}-source", RedrivePolicy=dead.redrive_policy(1), **KEPT)
    fifo = Queue.create(sqs, f"{prefix}.fifo", fifo=True, **KEPT)
    delayed = Queue.create(sqs, f"{prefix}-delayed", **KEPT)
    scheduled = Queue.create(sqs, f"{prefix}-scheduled", LongDelaysEnabled=True, **KEPT)
    paused = Queue.create(sqs, f"{prefix}-paused", **KEPT)
    source.call("tag_queue", Tags={"team": "shipping"})
    source.call("add_permission", Label="senders", AWSAccountIds=["111122223333"], Actions=["SendMessage"])

    source.send("purged")
    source.purge()
    source.send("deleted")
    source.delete(source.receive_one())
    dead_letter = source.send("dead letter", MessageAttributes=ATTRIBUTES)
    source.receive_one(VisibilityTimeout=0)
    assert not source.receive()
    in_flight = dead.send("in flight", group="tenant")
    held = [message["ReceiptHandle"] for message in dead.receive(VisibilityTimeout=600)]
    waiting = source.send("waiting ✓", MessageAttributes=ATTRIBUTES)
    steps = [fifo.send(f"step {number}", group="order-17") for number in range(3)]
    fifo.receive(VisibilityTimeout=0, ReceiveRequestAttemptId="attempt")
    fifo.set(DelaySeconds=1)
    delayed.send("delayed", DelaySeconds=900)
    scheduled.send("in a fortnight", DelaySeconds=1209600)
    behind_pause = paused.send("behind a pause")
    call(server, "PauseQueue", paused)

    return {
        dead.name: record_of(dead, [counted(dead_letter, 3), counted(in_flight, 2)], held),
        source.name: record_of(source, [counted(waiting, 1)]),
        fifo.name: record_of(fifo, [counted(step, 2) for step in steps]),
        delayed.name: record_of(delayed),
        scheduled.name: record_of(scheduled, long_delayed=True),
        paused.name: record_of(paused, [counted(behind_pause, 1)], paused=True),
    }


def add_topic(server):
    """A FIFO one, whose two subscribers share the stored copy of one notification."""
    topic = Topic(server, fifo=True)
    queues = [topic.willing_queue(fifo=True, **KEPT) for _ in range(2)]
    subscriptions = {queue.name: topic.subscribe(queue.arn) for queue in queues}
    topic.publish("stored", MessageGroupId="g", MessageDeduplicationId="stored")
    return {"arn": topic.arn, "subscriptions": subscriptions}, {q.name: record_of(q) for q in queues}


def fill(server, contents, prefix):
    topic, subscribers = add_topic(server)
    contents["queues"] |= add_queues(server, prefix) | subscribers
    contents["topics"].append(topic)
    contents["functions"].append(Functions(server).create(FunctionName=prefix).name)


def carry_everything_forward(server):
    """Fills segments with padding, which compresses well, until the first has been reclaimed."""
    churn = Queue.create(server.client(), "churn")
    churn.send()
    while (server.data / "journal" / "0000000001.journal").exists():
        server.json_call("ReceiveMessage", QueueUrl=churn.url, VisibilityTimeout=0)
    churn.destroy()


def add_user(server):
    iam = server.client("iam")
    iam.create_user(UserName="reader")
    iam.attach_user_policy(UserName="reader", PolicyArn="arn:aws:iam::aws:policy/AmazonSQSReadOnlyAccess")
    key = iam.create_access_key(UserName="reader")["AccessKey"]
    return {"key": key["AccessKeyId"], "secret": key["SecretAccessKey"]}


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def main():
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    with tempfile.TemporaryDirectory() as home:
        server = Server(home).start()
        try:
            contents = {"user": add_user(server), "queues": {}, "topics": [], "functions": []}
            fill(server, contents, "carried")
            carry_everything_forward(server)
            server.restart()
            fill(server, contents, "fresh")
            succeeds(server, "backup", "--data", server.data, "--with-key", "copy")
        finally:
            server.stop()
        with tarfile.open(HERE / "format-1.tar.xz", "w:xz") as archive:
            archive.add(server.home / "copy", "data", filter=anonymous)
    (HERE / "format-1.json").write_text(json.dumps(contents, indent=1) + "\n")


if __name__ == "__main__":
    main()
