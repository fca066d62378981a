"""Identities, topics, functions, groups and alarms are the same from every node, and run on the owner."""

from pathlib import Path

import pytest
from rig.processes import wait_until

from support.functions import PYTHON, Functions
from support.groups import IDLE, Group, configure
from support.monitoring import alarm, dimensions
from support.queues import Queue
from support.topics import Topic


def has_children(node):
    return any(path.read_text() for path in Path(f"/proc/{node.process.pid}/task").glob("*/children"))


@pytest.mark.slow
def test_a_trigger_moves_with_the_shard_and_back(new_cluster):
    cluster = new_cluster("--lease", "8").start(2)
    first, second = cluster.roles()
    functions, topic = Functions(second), Topic(first)
    queue = topic.willing_queue(VisibilityTimeout=60)
    topic.subscribe(queue.arn)
    function = functions.create("def handler(event, context): pass", PYTHON)
    functions.api.create_event_source_mapping(FunctionName=function.name, EventSourceArn=queue.arn)

    def runs_only_on(owner, standby):
        wait_until(lambda: not has_children(standby), "the standby runs no function")
        topic.publish()
        wait_until(lambda: queue.counts() == (0, 0, 0), "the function has taken the message")
        assert has_children(owner)
        assert not has_children(standby)

    runs_only_on(first, second)
    first.pause()
    wait_until(lambda: cluster.owner(asking=second) is second, "the standby has taken over")
    first.resume()
    cluster.await_service()
    runs_only_on(second, first)
    second.stop()
    second.start()
    assert cluster.await_service().owner() is first
    runs_only_on(first, second)
    first.stop()
    second.stop()


def test_a_worker_group_runs_on_the_owner_and_moves_when_that_dies(new_cluster):
    cluster = new_cluster("--config", "sluice.yaml")
    for _ in range(2):
        node = cluster.add_node()
        configure(node, {"crew": {"command": IDLE, "MaxSize": 4}})
        node.start()
    owner, standby = cluster.await_service().roles()
    group = Group(standby)
    group.resize(2)
    group.settled(2)
    assert has_children(owner)
    assert not has_children(standby)

    owner.kill()
    cluster.await_service()
    group.settled(2)
    assert has_children(standby)
    standby.stop()


@pytest.mark.slow
def test_an_alarm_set_on_one_owner_is_raised_by_the_next(new_cluster):
    cluster = new_cluster().start(2)
    owner, standby = cluster.roles()
    watched, topic = Queue.create(standby.client()), Topic(standby)
    pages = topic.subscribed_queue()
    depth = {
        "Namespace": "AWS/SQS",
        "MetricName": "ApproximateNumberOfMessagesVisible",
        "Dimensions": dimensions(QueueName=watched.name),
    }
    settings = alarm(**depth, Statistic="Maximum", Period=10, Threshold=0, AlarmActions=[topic.arn])
    standby.client("cloudwatch").put_metric_alarm(**settings)
    owner.kill()
    cluster.await_service()
    watched.send("backlog")
    [page] = wait_until(lambda: pages.receive(wait=5), "the alarm is raised")
    assert settings["AlarmName"] in page["Body"]
