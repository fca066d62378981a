"""A data directory that an earlier build wrote opens whole. stored/remake.py made it."""

import hashlib
import json
import tarfile
from pathlib import Path

from support.storage import queue_named, succeeds

STORED = Path(__file__).parent / "stored"


def test_format_1_opens_whole(new_server):
    server, contents = new_server(start=False), json.loads((STORED / "format-1.json").read_text())
    with tarfile.open(STORED / "format-1.tar.xz") as archive:
        archive.extractall(server.home)
    queues = contents["queues"]
    total = sum(stored["count"] for stored in queues.values())
    assert f"{len(queues)} queue(s), {total} message(s)" in succeeds(server, "check", "--data", server.data)

    urls = server.start().client(**contents["user"]).list_queues()["QueueUrls"]
    assert sorted(url.rpartition("/")[2] for url in urls) == sorted(queues)
    for name, stored in queues.items():
        queue = queue_named(server, name)
        assert queue.attributes(*stored["attributes"]) == stored["attributes"]
        assert (queue.tags(), sum(queue.counts())) == (stored["tags"], stored["count"])
        for handle in stored["handles"]:
            queue.release({"ReceiptHandle": handle})
        if not stored["messages"]:
            continue  # its message is delayed, or was if this machine made the directory and has not rebooted
        received = {message["MessageId"]: message for message in queue.receive()}
        assert len(received) == len(stored["messages"])
        assert not queue.fifo or list(received) == [sent["MessageId"] for sent in stored["messages"]]
        for sent in stored["messages"]:
            message = received[sent["MessageId"]]
            found = message | message["Attributes"]
            found["MD5OfMessageBody"] = hashlib.md5(message["Body"].encode()).hexdigest()
            assert {key: found.get(key) for key in sent} == sent
