"""The history of metrics, alarms and logs follows the owner of shard 0."""

import contextlib
import shutil
import socket
import sqlite3
import tempfile
from pathlib import Path

import pytest
from rig.processes import MASTER_KEY, NATS_PORT, wait_until

from support.monitoring import alarm, now_ms, overall
from support.queues import Queue
from support.server import Server

GROUP = {"logGroupName": "shop-in-plain-text"}
STREAM = {**GROUP, "logStreamName": "till"}


def mark(node, file):
    """What a node's file has reached. It is read from a copy, since the node has it locked."""
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(OSError, sqlite3.Error):
        for path in sorted((node.data / "history").glob(f"{file}*")):
            shutil.copy(path, folder)
        with contextlib.closing(sqlite3.connect(Path(folder) / file)) as database:
            return database.execute("SELECT mark FROM lineage").fetchone()
    return None


def await_copies(owner, *others):
    for file in ("metrics.db", "logs.db"):
        wait_until(
            lambda file=file: (latest := mark(owner, file)) and all(mark(n, file) == latest for n in others),
            f"the other nodes have {file}",
        )


def log(node, *lines):
    events = [{"timestamp": now_ms(), "message": line} for line in lines]
    node.client("logs").put_log_events(**STREAM, logEvents=events)


def begin(node, *lines):
    node.client("logs").create_log_group(**GROUP)
    node.client("logs").create_log_stream(**STREAM)
    log(node, *lines)
    node.client("cloudwatch").put_metric_data(
        Namespace="Shop", MetricData=[{"MetricName": "Sold", "Value": 7}]
    )


def recorded(node):
    pages = node.client("logs").get_paginator("filter_log_events").paginate(**GROUP)
    lines = [event["message"] for page in pages for event in page["events"]]
    return lines, overall(node.client("cloudwatch"), "Shop", "Sold")


def test_it_survives_the_death_of_one_owner_after_another(cluster):
    first, *standbys = cluster.roles()
    begin(standbys[0], "one")
    settings = alarm()
    cloudwatch = standbys[0].client("cloudwatch")
    cloudwatch.put_metric_alarm(**settings)
    cloudwatch.set_alarm_state(AlarmName=settings["AlarmName"], StateValue="ALARM", StateReason="a drill")
    await_copies(first, *standbys)
    first.kill()
    second, third = cluster.await_service().roles()
    assert recorded(second) == (["one"], 7)

    log(second, "two")
    await_copies(second, third)
    second.kill()
    cluster.await_service()
    assert recorded(third) == (["one", "two"], 7)
    items = third.client("cloudwatch").describe_alarm_history(HistoryItemType="StateUpdate")
    assert ["a drill" in item["HistoryData"] for item in items["AlarmHistoryItems"]] == [True]


def test_a_handover_takes_along_what_was_not_yet_stored(new_cluster):
    cluster = new_cluster().start(2)
    owner, standby = cluster.roles()
    begin(owner, "one")
    await_copies(owner, standby)
    queue = Queue.create(owner.client())
    for _ in range(3):
        queue.send("counted")
    log(owner, "last words")
    owner.stop()
    cluster.await_service()
    assert recorded(standby) == (["one", "last words"], 7)
    assert overall(standby.client("cloudwatch"), "AWS/SQS", "NumberOfMessagesSent", QueueName=queue.name) == 3


def test_a_node_that_joins_late_gets_all_of_it_sealed_and_in_small_messages(new_nats, new_cluster):
    nats = new_nats(extra="max_payload: 64KB")
    cluster = new_cluster(nats=nats).start(1)
    lines = [f"{i} {'x' * 200_000}" for i in range(8)]
    begin(cluster.owner(), *lines[:4])
    cluster.owner().stop()
    owner = cluster.nodes[0].start()
    cluster.await_service()

    with socket.create_connection((nats.servers[0].address, NATS_PORT), timeout=30) as listener:
        listener.sendall(b'CONNECT {"user":"sluice","pass":"made-up"}\r\nSUB > 1\r\nPING\r\n')
        late = cluster.add_node().start()
        await_copies(owner, late)
        log(owner, *lines[4:])
        await_copies(owner, late)
        overheard = b""
        while len(overheard) < sum(map(len, lines)):
            overheard += listener.recv(1 << 20) or pytest.fail("NATS closed the connection.")
    assert f"{cluster.name}.history".encode() in overheard
    for secret in (b"SQLite format", b"INSERT", GROUP["logGroupName"].encode()):
        assert secret not in overheard
    assert cluster.stream()["state"]["bytes"] < len(lines[0])

    cluster.await_service()
    owner.kill()
    cluster.await_service()
    assert recorded(late) == (lines, 7)


def test_an_owner_that_lost_its_disk_gets_it_back_from_a_standby(new_cluster):
    cluster = new_cluster().start(2)
    owner, standby = cluster.roles()
    queue = Queue.create(owner.client())
    queue.send("counted")
    begin(owner, "one")
    await_copies(owner, standby)
    standby.pause()
    owner.lose_disk()
    wait_until(owner.start().is_healthy, "the empty node has taken over")
    assert owner.client("logs").describe_log_streams(**GROUP)["logStreams"] == []
    standby.resume()
    wait_until(lambda: recorded(owner)[0] == ["one"], "the logs are back")
    assert "which had more of it" in owner.log


def test_a_single_servers_history_comes_into_the_cluster(new_cluster, home, stack):
    single = Server(home, env={"SLUICE_MASTER_KEY": MASTER_KEY})
    stack.callback(single.kill)
    begin(single.start(), "one")
    single.stop()
    cluster = new_cluster()
    founder, other = cluster.add_node(), cluster.add_node()
    shutil.copytree(single.data, founder.data)
    wait_until(founder.start().is_healthy, "the first node serves")
    other.start()
    cluster.await_service()
    await_copies(founder, other)
    founder.kill()
    cluster.await_service()
    assert recorded(other) == (["one"], 7)
