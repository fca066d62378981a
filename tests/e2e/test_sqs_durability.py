"""Whatever was acknowledged is still so after a restart, and the books balance under load."""

import itertools
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import BotoCoreError

from support.queues import Queue, bodies, eventually, refused


@pytest.fixture
def server(new_server):
    return new_server()


@pytest.fixture
def sqs(server):
    return server.client()


@pytest.fixture(params=["crash_and_restart", "restart"])
def restart(request, server):
    """A crash is recovered from the journal alone, a clean stop perhaps from a checkpoint."""
    return getattr(server, request.param)


def test_messages_keep_their_content_order_and_state(either_queue, restart):
    attributes = {"a": {"DataType": "Binary", "BinaryValue": b"\x00\xff"}}
    for body in ["deleted", "held", "released", "é" * 200_000]:
        either_queue.send(body, group=body[0].encode().hex(), MessageAttributes=attributes)
    deleted, held, *released = either_queue.receive()
    either_queue.delete(deleted)
    for message in released:
        either_queue.release(message)

    restart()
    assert either_queue.counts() == (2, 1, 0)
    for before, after in zip(released, either_queue.drain(), strict=True):
        before["Attributes"]["ApproximateReceiveCount"] = "2"
        assert after == before | {"ReceiptHandle": after["ReceiptHandle"]}
    either_queue.delete(held)
    restart()
    assert either_queue.counts() == (0, 0, 0)


def test_delays_and_timeouts_run_on(queue, restart):
    queue.send_all(["extended", "lapses"])
    extended, _ = queue.receive(VisibilityTimeout=2)
    queue.hide(extended, 600)
    queue.send("soon", DelaySeconds=2)
    queue.send("late", DelaySeconds=900)
    restart()
    eventually(lambda: queue.counts() == (2, 1, 1))
    assert sorted(bodies(queue.receive())) == ["lapses", "soon"]


def test_fifo_keeps_its_locks_attempts_and_deduplication(fifo, restart):
    gone = fifo.send("gone", dedup="gone")
    fifo.drain()
    fifo.send("head")
    last = fifo.send("follower")
    head = fifo.receive_one(ReceiveRequestAttemptId="attempt")

    restart()
    assert fifo.receive() == []
    assert fifo.receive_one(ReceiveRequestAttemptId="attempt") == head
    assert fifo.send("gone", dedup="gone") == gone
    fifo.delete(head)
    assert bodies(fifo.drain()) == ["follower"]
    restart()
    assert int(fifo.send()["SequenceNumber"]) > int(last["SequenceNumber"])


def test_settings_tags_and_permissions_stay(new_queue, either_queue, restart):
    dead = new_queue(fifo=either_queue.fifo)
    either_queue.set(DelaySeconds=7, MaximumMessageSize=2048, RedrivePolicy=dead.redrive_policy(4))
    either_queue.call("tag_queue", Tags={"kept": "é", "dropped": "a"})
    either_queue.call("untag_queue", TagKeys=["dropped"])
    either_queue.call("add_permission", Label="a", AWSAccountIds=["111111111111"], Actions=["SendMessage"])
    before = either_queue.attributes()
    restart()
    assert either_queue.attributes() == before
    assert either_queue.tags() == {"kept": "é"}


def test_purged_and_deleted_things_stay_gone(new_queue, restart):
    purged, deleted, remade = queues = [new_queue() for _ in range(3)]
    for queue in queues:
        queue.send("old")
    purged.purge()
    deleted.destroy()
    remade.destroy()
    remade = new_queue(remade.name)
    for queue in [purged, remade]:
        queue.send("new")
    restart()
    assert bodies(purged.receive()) == bodies(remade.receive()) == ["new"]
    with refused("~NonExistentQueue"):
        deleted.counts()


def test_dead_letter_is_in_exactly_one_queue(new_queue, restart):
    dead = new_queue()
    source = new_queue(RedrivePolicy=dead.redrive_policy())
    source.send("poison")
    source.receive_one(VisibilityTimeout=0)
    restart()
    assert source.receive() == []
    restart()
    assert source.counts() == (0, 0, 0)
    letter = dead.receive_one()
    assert (letter["Body"], letter["Attributes"]["DeadLetterQueueSourceArn"]) == ("poison", source.arn)


@pytest.mark.threads
def test_concurrent_clients_get_each_message_once_and_groups_in_order(server, either_queue):
    producers, each = 4, 150
    sent = {f"p{p}": [f"p{p}:{n}" for n in range(each)] for p in range(producers)}
    ends = [Queue(server.client(protocol=protocol), either_queue.url) for protocol in ["json", "query"]]
    received = []
    deadline = time.monotonic() + 120

    def consume(queue):
        while len(received) < producers * each and time.monotonic() < deadline:
            if messages := queue.receive(limit=7, wait=1):
                received.extend(bodies(messages))  # before the delete lets the group move on
                assert "Failed" not in queue.delete_batch(messages)

    with ThreadPoolExecutor(2 * producers) as pool:
        jobs = [pool.submit(consume, queue) for queue in ends * 2]
        for queue, group in zip(itertools.cycle(ends), sent):
            jobs.append(pool.submit(queue.send_all, sent[group], group))
        for job in jobs:
            job.result()

    assert Counter(received) == Counter(itertools.chain(*sent.values()))
    assert either_queue.counts() == (0, 0, 0)
    if either_queue.fifo:
        assert {group: [body for body in received if body.startswith(group)] for group in sent} == sent


@pytest.mark.threads
def test_crashes_under_load_lose_no_send_and_undo_no_delete(server, new_queue):
    queue = new_queue(VisibilityTimeout=2)
    numbers = itertools.count()
    offered, acknowledged, delete_offered, deleted = set(), set(), set(), set()

    def produce():
        body = str(next(numbers))
        offered.add(body)
        queue.send(body)
        acknowledged.add(body)

    def consume():
        gone_before = set(deleted)
        for message in queue.receive(limit=1):
            assert message["Body"] not in gone_before
            delete_offered.add(message["Body"])
            queue.delete(message)
            deleted.add(message["Body"])

    def until_the_crash(step, stop):
        while not stop.is_set():
            try:
                step()
            except BotoCoreError:
                return

    for goal in [30, 60, 90]:
        stop = threading.Event()
        with ThreadPoolExecutor(5) as pool:
            jobs = [pool.submit(until_the_crash, step, stop) for step in [produce] * 3 + [consume] * 2]
            try:
                eventually(lambda goal=goal: len(deleted) >= goal)
                server.kill()
            finally:
                stop.set()
            for job in jobs:
                job.result()
        server.start()

    eventually(lambda: queue.counts()[1] == 0)
    left = bodies(queue.drain())
    assert len(left) == len(set(left))
    assert acknowledged - delete_offered <= set(left) <= offered - deleted
