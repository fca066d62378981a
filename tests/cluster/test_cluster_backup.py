"""Backups of a cluster, and restores into any number of shards."""

import collections
import itertools
import shutil
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from rig.processes import LOGINS, MASTER_KEY, wait_until

from support.identities import User, allow
from support.queues import Queue, bodies
from support.server import Server, run_sluice
from support.storage import queue_named
from support.topics import Topic, envelopes

KEYED = {"SLUICE_MASTER_KEY": MASTER_KEY}


@pytest.fixture
def sluice(home):
    def run(*arguments, env=None, status=0):
        result = run_sluice(*arguments, home=home, env=env)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run


@pytest.fixture
def new_single(home, stack):
    def create(name):
        (home / name).mkdir()
        server = Server(home / name, env=KEYED)
        stack.callback(server.kill)
        return server

    return create


def from_nats(cluster):
    return ["--cluster", cluster.nats.urls, "--cluster-name", cluster.name]


def names_on_each(shards, suffix=""):
    names = (f"q{number}{suffix}" for number in range(200))
    return list({zlib.crc32(name.encode()) % shards: name for name in names}.values())


def found(cluster, sluice, backup):
    founder = cluster.add_node()
    sluice("restore", backup, "--data", founder.data, "--shards", cluster.shards, env=KEYED)
    wait_until(founder.start().is_healthy, "the first node serves")
    return founder


def test_a_server_becomes_four_shards_then_three_and_a_server_again(new_cluster, new_single, sluice, home):
    before, after = new_single("before").start(), new_single("after")
    names = names_on_each(12, ".fifo")
    topic, user = Topic(before, fifo=True), User(before, allow("sqs:*"))
    sent, held = collections.defaultdict(list), {}
    for name in names:
        queue = Queue.create(before.client(), name, fifo=True, Policy=topic.consent(), VisibilityTimeout=600)
        topic.subscribe(queue.arn, RawMessageDelivery=True)
        queue.send("held", group="held")
        held[name] = queue.receive_one()

    def send_round(server, text):
        user.server = server
        for name in names:
            queue = user.at(queue_named(server, name))
            for earlier in sent[name]:
                assert queue.send("repeated", dedup=earlier["Body"])["MessageId"] == earlier["MessageId"]
            sent[name].append({"Body": text, "MessageId": queue.send(text, dedup=text)["MessageId"]})
        for _ in range(2):
            server.client("sns").publish(
                TopicArn=topic.arn, Message=text, MessageGroupId="topic", MessageDeduplicationId=f"t-{text}"
            )

    send_round(before, "one")
    sluice("backup", "--data", before.data, home / "backup-one")
    for text, earlier, shards in (("four", "one", 4), ("three", "four", 3)):
        cluster = new_cluster(shards=shards)
        founder = found(cluster, sluice, home / f"backup-{earlier}")
        other = cluster.add_node().start()
        cluster.await_balance()
        send_round(other, text)
        said = sluice(
            "backup", "--data", founder.data, "--runtime-dir", founder.home / "run", home / f"backup-{text}"
        )
        assert f"Backed up the cluster '{cluster.name}'" in said
        cluster.close()

    sluice("restore", home / "backup-three", "--data", after.data, env=KEYED)
    after.start()
    for name in names:
        queue = queue_named(after, name)
        groups = collections.defaultdict(list)
        for message in queue.drain():
            groups[message["Attributes"]["MessageGroupId"]].append(message)
        assert [{key: m[key] for key in ("Body", "MessageId")} for m in groups.pop("group")] == sent[name]
        assert bodies(groups.pop("topic")) == ["one", "four", "three"]
        assert not groups
        queue.release(held[name])
        again = queue.receive_one()
        assert (again["MessageId"], again["Attributes"]["ApproximateReceiveCount"]) == (
            held[name]["MessageId"],
            "2",
        )


def test_a_backup_under_load_has_each_message_once(new_cluster, new_single, sluice, home):
    cluster = new_cluster(shards=4).start(2)
    cluster.await_balance()
    node = cluster.nodes[0]
    topic, dead = Topic(node), cluster.queue_on(3, VisibilityTimeout=600)
    work = cluster.queue_on(
        1, Policy=topic.consent(), RedrivePolicy=dead.redrive_policy(), VisibilityTimeout=0
    )
    copies = cluster.queue_on(2, Policy=topic.consent())
    for queue in (work, copies):
        topic.subscribe(queue.arn)
    published, done, backups = [], threading.Event(), []

    def publish():
        for number in itertools.takewhile(
            lambda _: not done.is_set() and len(published) < 1500, itertools.count()
        ):
            topic.publish(str(number))
            published.append(number)

    def fail_to_process():
        while not done.is_set():
            work.receive()

    with ThreadPoolExecutor() as pool:
        load = [pool.submit(publish), pool.submit(fail_to_process)]
        try:
            wait_until(lambda: sum(dead.counts()) > 10, "dead letters cross shards")
            for number in range(3):
                backups.append((home / f"backup-{number}", len(published)))
                sluice("backup", *from_nats(cluster), backups[-1][0], env=LOGINS)
        finally:
            done.set()
    for task in load:
        task.result()

    for backup, acknowledged in backups:
        server = new_single(f"from-{backup.name}")
        sluice("restore", backup, "--data", server.data, env=KEYED)
        server.start()

        def numbers_in(*queues, server=server):
            messages = [message for queue in queues for message in queue_named(server, queue.name).drain()]
            return sorted(int(envelope["Message"]) for envelope in envelopes(messages))

        copied = numbers_in(copies)
        assert copied == list(range(max(len(copied), acknowledged)))
        assert numbers_in(work, dead) == copied
        server.kill()


def test_a_backup_needs_no_node_and_holds_what_was_trimmed_around(new_cluster, new_single, sluice, home):
    cluster = new_cluster(shards=2).start(1)
    [node] = cluster.nodes
    kept, churn = cluster.queue_on(1), cluster.queue_on(1)
    kept.send("kept")

    def trim():
        churn.send("x" * 1_000_000)
        churn.drain()
        return cluster.stream(1)["state"]["first_seq"] > 10

    wait_until(trim, "the stream is trimmed")
    node.stop()
    assert "--cluster" in sluice("backup", "--data", node.data, home / "backup", status=1)
    assert "cluster node's copy" in sluice("restore", node.data, "--data", home / "copy", env=KEYED, status=1)
    assert "is sound" in sluice("check", "--data", node.data, env=KEYED)
    assert "master key" in sluice(
        "backup", *from_nats(cluster), "--with-key", home / "backup", env=LOGINS, status=1
    )
    sluice("backup", *from_nats(cluster), "--with-key", home / "backup", env=LOGINS | KEYED)

    server = new_single("single")
    assert "2 queue(s) and 1 message(s)" in sluice("restore", home / "backup", "--data", server.data)
    assert bodies(queue_named(server.start(), kept.name).drain()) == ["kept"]


def test_a_cluster_that_has_stored_nothing_is_backed_up_and_an_unknown_one_is_not(new_cluster, sluice, home):
    cluster = new_cluster(shards=3)
    assert "no cluster" in sluice("backup", *from_nats(cluster), home / "backup", env=LOGINS, status=1)
    assert not (home / "backup").exists()
    cluster.start(1)
    sluice("backup", *from_nats(cluster), home / "backup", env=LOGINS)
    assert "0 queue(s)" in sluice("restore", home / "backup", "--data", home / "restored", env=KEYED)


def test_journals_of_different_times_found_no_cluster_until_they_are_salvaged(new_cluster, sluice, home):
    old, new = new_cluster(shards=2).start(1), new_cluster(shards=2)
    early = old.queue_on(0)
    sluice("backup", *from_nats(old), home / "early", env=LOGINS)
    late = old.queue_on(1)
    late.send("kept")
    sluice("backup", *from_nats(old), home / "mixed", env=LOGINS)
    old.close()
    shutil.rmtree(home / "mixed" / "journal")
    (home / "early" / "journal").rename(home / "mixed" / "journal")

    founder = new.add_node()
    salvaged, founder.data = founder.data, home / "mixed"
    assert "is older than the journals beside it" in founder.refusal()
    assert "is older" in sluice("restore", founder.data, "--data", salvaged, env=KEYED, status=1)
    assert "not of one moment" in sluice("check", "--data", founder.data, "--salvage", salvaged, env=KEYED)
    founder.data = salvaged
    wait_until(founder.start().is_healthy, "the first node serves")
    assert queue_named(founder, early.name).counts() == (0, 0, 0)
    assert bodies(queue_named(founder, late.name).drain()) == ["kept"]
