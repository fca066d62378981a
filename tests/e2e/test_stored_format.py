"""A data directory that an earlier build wrote opens whole. stored/remake.py made it."""

import hashlib
import json
import tarfile
from pathlib import Path

import pytest

from support.extensions import call
from support.storage import queue_named, succeeds
from support.topics import envelopes

STORED = Path(__file__).parent / "stored"


def check_queue(server, name, stored):
    queue = queue_named(server, name)
    assert queue.attributes(*stored["attributes"]) == stored["attributes"]
    assert (queue.tags(), sum(queue.counts())) == (stored["tags"], stored["count"])
    if stored.get("long_delayed"):
        assert queue.counts() == (0, 0, 1)
    if stored.get("paused"):
        assert queue.receive() == []
        call(server, "ResumeQueue", queue)
    for handle in stored["handles"]:
        queue.release({"ReceiptHandle": handle})
    if not stored["messages"]:
        return  # a short delay may have ended, if this machine made the directory and has not rebooted
    received = {message["MessageId"]: message for message in queue.receive()}
    assert len(received) == len(stored["messages"])
    assert not queue.fifo or list(received) == [sent["MessageId"] for sent in stored["messages"]]
    for sent in stored["messages"]:
        message = received[sent["MessageId"]]
        found = message | message["Attributes"]
        found["MD5OfMessageBody"] = hashlib.md5(message["Body"].encode()).hexdigest()
        assert {key: found.get(key) for key in sent} == sent


def check_topic(server, stored):
    server.client("sns").publish(
        TopicArn=stored["arn"], Message="new", MessageGroupId="g", MessageDeduplicationId="new"
    )
    for name, subscription in stored["subscriptions"].items():
        found = envelopes(queue_named(server, name).receive())
        assert [envelope["Message"] for envelope in found] == ["stored", "new"]
        assert all(subscription.rpartition(":")[2] in envelope["UnsubscribeURL"] for envelope in found)


@pytest.mark.parametrize("restores", [(), (4, 3, 1)], ids=["as_it_is", "after_resharding"])
def test_format_1_opens_whole(new_server, restores):
    server, contents = new_server(start=False), json.loads((STORED / "format-1.json").read_text())
    with tarfile.open(STORED / "format-1.tar.xz") as archive:
        archive.extractall(server.home)
    for shards in restores:
        source, server.data = server.data, server.home / f"shards-{shards}"
        succeeds(server, "restore", source, "--data", server.data, "--shards", shards)
    queues = contents["queues"]
    total = sum(stored["count"] for stored in queues.values())
    assert f"{len(queues)} queue(s), {total} message(s)" in succeeds(server, "check", "--data", server.data)

    urls = server.start().client(**contents["user"]).list_queues()["QueueUrls"]
    assert sorted(url.rpartition("/")[2] for url in urls) == sorted(queues)
    for name, stored in queues.items():
        check_queue(server, name, stored)
    for topic in contents["topics"]:
        check_topic(server, topic)
    for name in contents["functions"]:
        assert server.client("lambda").invoke(FunctionName=name, Payload="7")["Payload"].read() == b"7"
