"""Metrics, the bill, alarms, groups and triggers see the queues of every shard."""

import json
import sys

import pytest
from rig.processes import wait_until

from support import clients
from support.functions import PYTHON, Functions
from support.groups import IDLE, Group, configure
from support.monitoring import alarm, dimensions, overall, scrape
from support.queues import Queue
from support.server import run_sluice

SHARDS = 3
CONSUMER = """
import os, boto3
sqs, url = boto3.client("sqs"), os.environ["QUEUE_URL"]
while True:
    for message in sqs.receive_message(QueueUrl=url, WaitTimeSeconds=20).get("Messages", []):
        sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
"""


@pytest.fixture
def spread(new_cluster):
    """Three nodes, each with one shard."""
    cluster = new_cluster(shards=SHARDS).start()
    cluster.await_balance()
    return cluster


def sample(node, name, queue):
    return scrape(node).get(f'sluice_queue_{name}{{queue="{queue.name}"}}')


def await_depth(node, queue, depth):
    wait_until(lambda: sample(node, "messages_visible", queue) == depth, f"the depth reads {depth}")


def summaries(node, **input_):
    reply = node.json_call("ListQueueSummaries", **input_)
    assert reply.status_code == 200, reply.text
    return reply.json()


def sluice(node, *arguments):
    keys = {"AWS_ACCESS_KEY_ID": clients.ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": clients.SECRET_KEY}
    result = run_sluice(*arguments, home=node.home, env={"AWS_ENDPOINT_URL": node.endpoint, **keys})
    assert result.returncode == 0, result.stderr
    return result.stdout


def await_owners(cluster):
    wait_until(lambda: set(cluster.owners()) <= set(cluster.live_nodes), "every shard has a live owner")
    cluster.await_balance()


def test_every_queue_is_counted_once_wherever_it_lives(spread):
    node = spread.nodes[0]
    queues = [spread.queue_on(shard) for shard in range(SHARDS)]
    for count, queue in enumerate(queues, 2):
        for _ in range(count):
            queue.send("four")
        queue.receive(1, VisibilityTimeout=600)

    cloudwatch = node.client("cloudwatch")
    for count, queue in enumerate(queues, 2):
        await_depth(node, queue, count - 1)
        wait_until(lambda: sample(node, "billable_standard_requests_total", queue) >= count + 1, "billed")  # noqa: B023
        assert sample(node, "messages_in_flight", queue) == 1
        assert 0 < sample(node, "oldest_message_age_seconds", queue) < 600
        assert overall(cloudwatch, "AWS/SQS", "NumberOfMessagesSent", QueueName=queue.name) == count
        assert overall(cloudwatch, "AWS/SQS", "SentMessageSize", "Maximum", QueueName=queue.name) == 4
    billed = json.loads(sluice(node, "cost", "--json"))["Queues"]
    assert {queue["QueueName"] for queue in billed} == {queue.name for queue in queues}

    samples = scrape(node)
    for shard, owner in enumerate(spread.owners()):
        sends = f'service="sqs",action="SendMessage",shard="{shard}"'
        assert samples[f"sluice_request_duration_seconds_count{{{sends}}}"] == shard + 2
        assert samples[f'sluice_shard_up{{shard="{shard}"}}'] == 1
        assert samples[f'sluice_journal_live_bytes{{shard="{shard}"}}'] > 0
        assert samples[f'sluice_disk_size_bytes{{node="{owner.endpoint}"}}'] > 0

    first = summaries(node, MaxResults=2)
    listed = first["Queues"] + summaries(node, NextToken=first["NextToken"])["Queues"]
    assert {q["QueueName"]: (q["Shard"], q["Available"], q["InFlight"]) for q in listed} == {
        queue.name: (shard, shard + 1, 1) for shard, queue in enumerate(queues)
    }

    node.client().delete_queue(QueueUrl=queues[1].url)
    await_depth(node, queues[1], None)


def test_only_the_clusters_own_parts_may_ask_a_shard(new_cluster):
    node = new_cluster(shards=2).start(1).nodes[0]
    assert node.json_call("CountQueues", QueueNames=["any"]).status_code in (400, 403)


@pytest.mark.parametrize("shard", [0, 1], ids=["the home shard", "the queue's shard"])
def test_a_quiet_queues_gauges_are_right_after_a_takeover_of(spread, shard):
    doomed, witness, _ = spread.roles(shard)
    quiet, deleted = (spread.queue_on(1, witness.client()) for _ in range(2))
    quiet.send("one")
    await_depth(witness, quiet, 1)
    await_depth(witness, deleted, 0)
    quiet.send("two")
    witness.client().delete_queue(QueueUrl=deleted.url)
    doomed.kill()
    await_owners(spread)
    await_depth(witness, quiet, 2)
    await_depth(witness, deleted, None)
    quiet.send("three")
    await_depth(witness, quiet, 3)


def test_a_shard_that_cannot_answer_is_named_and_not_shown_as_empty(new_cluster):
    cluster = new_cluster("--lease", "30", shards=2).start(2)
    home, other = cluster.await_balance()
    here, there = (cluster.queue_on(shard, home.client()) for shard in range(2))
    there.send("unseen")
    other.pause()
    listed = {queue["QueueName"]: queue for queue in summaries(home)["Queues"]}
    assert listed[here.name]["Available"] == 0
    assert "Available" not in listed[there.name]
    assert listed[there.name]["Unavailable"]
    assert scrape(home)['sluice_shard_up{shard="1"}'] == 0
    [line] = [line for line in sluice(home, "queues").splitlines() if there.name in line]
    assert "shard 1 does not answer" in line
    assert "0" not in line.split()


def test_a_group_wakes_from_zero_for_a_queue_on_another_shard(new_cluster):
    cluster = new_cluster("--config", "sluice.yaml", shards=SHARDS)
    name = cluster.name_on(1)
    crew = {"command": [sys.executable, "-c", CONSUMER], "MaxSize": 2, "queue": name, "BacklogPerWorker": 100}
    for _ in range(SHARDS):
        node = cluster.add_node()
        configure(node, {"crew": {**crew, "ScaleInDelay": 1}}, queues={name: {}})
        node.start()
    home, holder, _ = cluster.await_service().await_balance()
    group, queue = Group(home), Queue.create(home.client(), name)

    def wakes_and_rests():
        wait_until(lambda: group.desired == 0 and not group.workers(), "the group is at rest")
        queue.send("work")
        wait_until(lambda: queue.counts() == (0, 0, 0), "a worker has taken the message")

    wakes_and_rests()
    wakes_and_rests()
    holder.stop()
    await_owners(cluster)
    wakes_and_rests()
    for node in cluster.live_nodes:
        node.stop()


def test_a_group_keeps_its_size_while_its_queues_shard_is_silent(new_cluster):
    cluster = new_cluster("--config", "sluice.yaml", "--lease", "30", shards=2)
    name = cluster.name_on(1)
    crew = {
        "command": ["sleep", "600"],
        "MaxSize": 2,
        "queue": name,
        "BacklogPerWorker": 1,
        "ScaleInDelay": 1,
    }
    for _ in range(2):
        node = cluster.add_node()
        configure(node, {"crew": crew}, queues={name: {}})
        node.start()
    home, holder = cluster.await_service().await_balance()
    group, queue = Group(home), Queue.create(home.client(), name)
    for _ in range(2):
        queue.send("work")
    workers = group.settled(2)
    holder.pause()
    for _ in range(2):
        assert "Unavailable" in summaries(home)["Queues"][0]
    assert group.settled(2) == workers
    home.stop()


@pytest.mark.slow
def test_target_tracking_follows_the_backlog_of_a_queue_on_another_shard(new_cluster):
    cluster = new_cluster("--config", "sluice.yaml", shards=2)
    for _ in range(2):
        node = cluster.add_node()
        configure(node, {"crew": {"command": IDLE, "MinSize": 1, "MaxSize": 10}})
        node.start()
    home, holder = cluster.await_service().await_balance()
    group, queue = Group(holder), cluster.queue_on(1)
    queue.send_all(map(str, range(30)))
    backlog = {
        "Namespace": "AWS/SQS",
        "MetricName": "ApproximateNumberOfMessagesVisible",
        "Dimensions": dimensions(QueueName=queue.name),
        "Statistic": "Maximum",
        "Period": 10,
    }
    tracking = {"CustomizedMetricSpecification": backlog, "TargetValue": 10}
    group.put(
        PolicyType="TargetTrackingScaling", TargetTrackingConfiguration=tracking, EstimatedInstanceWarmup=0
    )
    wait_until(lambda: any("from 1 to 3" in each["Cause"] for each in group.activities()), "it grows", 120)
    home.stop()


@pytest.mark.slow
def test_an_alarm_and_a_trigger_act_on_queues_of_other_shards(spread):
    home, holder, _ = spread.owners()
    watched, consumed = (
        spread.queue_on(2, home.client()),
        spread.queue_on(1, home.client(), VisibilityTimeout=60),
    )
    settings = alarm(
        Namespace="AWS/SQS",
        MetricName="ApproximateNumberOfMessagesVisible",
        Dimensions=dimensions(QueueName=watched.name),
        Period=10,
        Threshold=0,
    )
    cloudwatch, functions = home.client("cloudwatch"), Functions(home)
    cloudwatch.put_metric_alarm(**settings)
    watched.send("backlog")
    function = functions.create("def handler(event, context): pass", PYTHON)
    functions.api.create_event_source_mapping(FunctionName=function.name, EventSourceArn=consumed.arn)

    def is_consumed():
        consumed.send("work")
        wait_until(lambda: consumed.counts() == (0, 0, 0), "the function has taken the message")

    is_consumed()
    holder.kill()
    await_owners(spread)
    is_consumed()
    wait_until(lambda: cloudwatch.describe_alarms(StateValue="ALARM")["MetricAlarms"], "the alarm is raised")
    for node in spread.live_nodes:
        node.stop()
