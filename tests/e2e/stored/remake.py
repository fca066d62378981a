"""Remakes the committed data directory, and the list of what it holds. Its keys are made up for it.

    SLUICE_BINARY=build/sluice PYTHONPATH=tests/e2e build/venv/bin/python tests/e2e/stored/remake.py

Once a format is released, keep its directory and add another.
"""

import json
import os
import tarfile
import tempfile
from pathlib import Path

from support.queues import Queue
from support.server import Server
from support.storage import succeeds

HERE = Path(__file__).parent
KEPT = {"MessageRetentionPeriod": 1209600}
ATTRIBUTES = {
    "text": {"DataType": "String.custom", "StringValue": "grüß"},
    "number": {"DataType": "Number", "StringValue": "1.5"},
    "bytes": {"DataType": "Binary", "BinaryValue": b"\0\1\2"},
}


def fill(server, prefix):
    """Makes four queues, with a message in each state. Returns what a receive should give from each."""
    sqs = server.client()
    dead = Queue.create(sqs, f"{prefix}-dead", **KEPT)
    source = Queue.create(sqs, f"{prefix}-source", RedrivePolicy=dead.redrive_policy(1), **KEPT)
    fifo = Queue.create(sqs, f"{prefix}.fifo", fifo=True, **KEPT)
    delayed = Queue.create(sqs, f"{prefix}-delayed", **KEPT)
    source.call("tag_queue", Tags={"team": "shipping"})
    source.call("add_permission", Label="senders", AWSAccountIds=["111122223333"], Actions=["SendMessage"])

    source.send("purged")
    source.purge()
    source.send("deleted")
    source.delete(source.receive_one())
    sent = {dead.name: [source.send("dead letter", MessageAttributes=ATTRIBUTES)]}
    source.receive_one(VisibilityTimeout=0)
    assert not source.receive()
    sent[dead.name].append(dead.send("in flight", group="tenant"))
    held = dead.receive(VisibilityTimeout=600)
    sent[source.name] = [source.send("waiting ✓", MessageAttributes=ATTRIBUTES)]
    sent[fifo.name] = [fifo.send(f"step {number}", group="order-17") for number in range(3)]
    fifo.receive(VisibilityTimeout=0, ReceiveRequestAttemptId="attempt")
    fifo.set(DelaySeconds=1)
    delayed.send("delayed", DelaySeconds=900)

    receives = {dead.name: [3, 2], source.name: [1], fifo.name: [2, 2, 2]}
    return {
        queue.name: {
            "attributes": {k: v for k, v in queue.attributes().items() if "Approximate" not in k},
            "tags": queue.tags(),
            "count": sum(queue.counts()),
            "handles": [message["ReceiptHandle"] for message in held] if queue is dead else [],
            "messages": [
                reply | {"ApproximateReceiveCount": str(count)}
                for reply, count in zip(sent.get(queue.name, []), receives.get(queue.name, []), strict=True)
            ],
        }
        for queue in (dead, source, fifo, delayed)
    }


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
            contents = {"user": add_user(server), "queues": fill(server, "carried")}
            carry_everything_forward(server)
            server.restart()
            contents["queues"] |= fill(server, "fresh")
            succeeds(server, "backup", "--data", server.data, "--with-key", "copy")
        finally:
            server.stop()
        with tarfile.open(HERE / "format-1.tar.xz", "w:xz") as archive:
            archive.add(server.home / "copy", "data", filter=anonymous)
    (HERE / "format-1.json").write_text(json.dumps(contents, indent=1) + "\n")


if __name__ == "__main__":
    main()
