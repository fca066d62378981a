"""The history of metrics, alarms and logs is in JetStream, for whichever node owns shard 0."""

import json
import shutil
import socket
import time
import uuid

import pytest
from rig.processes import HISTORY_STREAMS, MASTER_KEY, NATS_PORT, wait_until

from support.monitoring import alarm, now_ms, overall
from support.queues import Queue
from support.server import Server

GROUP = {"logGroupName": "shop-in-plain-text"}
STREAM = {**GROUP, "logStreamName": "till"}
CHANGES = 2  # the subject
MIB = 1 << 20


def last_change(cluster, label):
    wanted = json.dumps({"last_by_subj": f"{cluster.name}.{label}.{CHANGES}"})
    answer = cluster.nats.ask(f"$JS.API.STREAM.MSG.GET.{cluster.name}-{label}", wanted)
    return answer.get("message", {}).get("seq", 0)


def await_stored(cluster, owner):
    """Changes go to the streams in order, so this makes some more and waits for those."""
    logs, cloudwatch, group = owner.client("logs"), owner.client("cloudwatch"), uuid.uuid4().hex
    logs.create_log_group(logGroupName=group)

    def change_both():
        logs.create_log_stream(logGroupName=group, logStreamName=uuid.uuid4().hex)
        cloudwatch.put_metric_data(Namespace="Other", MetricData=[{"MetricName": "Other", "Value": 1}])

    def have_grown(before):
        change_both()
        return all(last_change(cluster, label) > before[label] for label in HISTORY_STREAMS)

    for _ in ("the first entry may hold only a part", "the next has the rest before it"):
        change_both()
        before = {label: last_change(cluster, label) for label in HISTORY_STREAMS}
        wait_until(lambda before=before: have_grown(before), "the streams have the latest changes")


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
    await_stored(cluster, first)
    first.kill()
    second, third = cluster.await_service().roles()
    assert recorded(second) == (["one"], 7)

    log(second, "two")
    await_stored(cluster, second)
    second.kill()
    cluster.await_service()
    assert recorded(third) == (["one", "two"], 7)
    items = third.client("cloudwatch").describe_alarm_history(HistoryItemType="StateUpdate")
    assert ["a drill" in item["HistoryData"] for item in items["AlarmHistoryItems"]] == [True]


def test_a_handover_takes_along_what_was_not_yet_stored(new_cluster):
    cluster = new_cluster().start(2)
    owner, standby = cluster.roles()
    begin(owner, "one")
    await_stored(cluster, owner)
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
    with socket.create_connection((nats.servers[0].address, NATS_PORT), timeout=30) as listener:
        listener.sendall(b'CONNECT {"user":"sluice","pass":"made-up"}\r\nSUB > 1\r\nPING\r\n')
        begin(cluster.owner(), *lines[:4])
        cluster.owner().stop()
        owner = cluster.nodes[0].start()
        cluster.await_service()
        late = cluster.add_node().start()
        log(owner, *lines[4:])
        await_stored(cluster, owner)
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


def test_an_owner_that_lost_its_disk_gets_it_back_with_no_other_node_about(new_cluster):
    cluster = new_cluster().start(2)
    owner, standby = cluster.roles()
    begin(owner, "one")
    await_stored(cluster, owner)
    standby.kill()
    owner.lose_disk()
    wait_until(owner.start().is_healthy, "the empty node has taken over")
    assert recorded(owner) == (["one"], 7)


def test_a_replaced_owner_adds_nothing(new_cluster):
    cluster = new_cluster("--lease", "4").start(2)
    old, new = cluster.roles()
    begin(old, "one")
    await_stored(cluster, old)
    Queue.create(old.client()).send("its count is stored when the owner steps down")
    old.pause()
    wait_until(lambda: cluster.owner(asking=new) is new, "the standby has taken over")
    log(new, "two")
    await_stored(cluster, new)
    old.resume()
    cluster.await_service()
    log(new, "three")
    new.stop()
    cluster.await_service()
    assert recorded(old) == (["one", "two", "three"], 7)
    assert "another node has taken over" not in new.log
    assert "damaged" not in old.log


def test_it_keeps_to_an_eighth_of_jetstream_and_the_newest_survives(new_cluster, new_nats):
    cluster = new_cluster(nats=new_nats(room="128MB")).start(1)
    [node] = cluster.nodes
    begin(node, "the oldest")
    lines = [f"{i} {'x' * 100_000}" for i in range(240)]
    for at in range(0, len(lines), 4):
        log(node, *lines[at : at + 4])
        assert cluster.stream("history-logs")["state"]["bytes"] < 8 * MIB
    await_stored(cluster, node)
    kept, _ = recorded(node)
    assert 2 <= len(kept) < 21
    assert kept == lines[-len(kept) :]
    assert "each keep 2.0 MiB of history" in node.log

    node.lose_disk()
    wait_until(node.start().is_healthy, "the empty node has taken over")
    assert recorded(node) == (kept, 7)


def test_nothing_is_written_while_nothing_happens(new_cluster):
    cluster = new_cluster().start(1)
    [node] = cluster.nodes
    begin(node, "one")

    def sequences():
        return [cluster.stream(label)["state"]["last_seq"] for label in HISTORY_STREAMS]

    def is_still():
        before = sequences()
        time.sleep(2)
        return sequences() == before

    wait_until(is_still, "the streams stand still")


def test_a_stream_that_was_deleted_is_filled_again_from_the_owners_file(new_cluster):
    cluster = new_cluster().start(1)
    [node] = cluster.nodes
    begin(node, "one")
    await_stored(cluster, node)
    cluster.nats.ask(f"$JS.API.STREAM.DELETE.{cluster.name}-history-logs")
    log(node, "two")
    wait_until(lambda: "state" in cluster.stream("history-logs"), "the stream is back")
    await_stored(cluster, node)
    node.lose_disk()
    wait_until(node.start().is_healthy, "the empty node has taken over")
    assert recorded(node) == (["one", "two"], 7)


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
    await_stored(cluster, founder)
    founder.kill()
    cluster.await_service()
    assert recorded(other) == (["one"], 7)
