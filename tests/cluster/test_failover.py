"""What survives a change of owner, and what clients see meanwhile."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError
from rig.faults import put_on_other_machines
from rig.processes import ONE_TRY, wait_until

MIB = 1024 * 1024


def create(sqs, name, **attributes):
    attributes = {"VisibilityTimeout": "600", **attributes}
    if name.endswith(".fifo"):
        attributes["FifoQueue"] = "true"
    return sqs.create_queue(QueueName=name, Attributes=attributes)["QueueUrl"]


def receive(sqs, url, count=10):
    return sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=count).get("Messages", [])


def bodies(messages):
    return [message["Body"] for message in messages]


def churn(sqs, mib):
    """Passes that much through a queue, which leaves only garbage."""
    url = create(sqs, "churn")
    for _ in range(mib):
        sqs.send_message(QueueUrl=url, MessageBody="x" * MIB)
    sqs.delete_queue(QueueUrl=url)


def replace_owner(cluster):
    cluster.owner().kill()
    return cluster.await_service().owner()


@pytest.mark.parametrize("how", ["kill", "stop"])
def test_messages_handles_deduplication_and_group_locks_survive_a_takeover(cluster, how):
    owner, standby, _ = cluster.roles()
    sqs = standby.client()
    url = create(sqs, "orders.fifo")

    def send(body, group):
        return sqs.send_message(
            QueueUrl=url, MessageBody=body, MessageGroupId=group, MessageDeduplicationId=body
        )

    first = send("a1", "a")
    send("a2", "a")
    [held] = receive(sqs, url, 1)
    send("b1", "b")

    getattr(owner, how)()
    cluster.await_service()
    assert cluster.owner() is not owner
    assert send("a1", "a")["MessageId"] == first["MessageId"]
    assert bodies(receive(sqs, url)) == ["b1"]
    sqs.delete_message(QueueUrl=url, ReceiptHandle=held["ReceiptHandle"])
    assert bodies(receive(sqs, url)) == ["a2"]


def test_a_new_owners_fast_clock_does_not_end_deduplication(new_cluster, home):
    cluster = new_cluster()
    slow, fast = cluster.add_node(env={"CLOCK_SKEW_S": -400}), cluster.add_node(env={"CLOCK_SKEW_S": 400})
    put_on_other_machines(cluster.nodes, home)
    wait_until(slow.start().is_healthy, "the first node serves")
    wait_until(fast.start().is_healthy, "the second node serves")
    sqs = fast.client()
    message = {"QueueUrl": create(sqs, "q.fifo"), "MessageBody": "x", "MessageGroupId": "g"}
    first = sqs.send_message(**message, MessageDeduplicationId="once")
    slow.stop()
    assert cluster.await_service().owner() is fast
    assert sqs.send_message(**message, MessageDeduplicationId="once")["MessageId"] == first["MessageId"]


def test_sigterm_hands_over_without_waiting_for_the_lease(new_cluster):
    cluster = new_cluster("--lease", "600").start(2)
    owner, standby = cluster.roles()
    sqs = standby.client()
    url = create(sqs, "q")
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(standby.client().receive_message, QueueUrl=url, WaitTimeSeconds=20)
        time.sleep(0.5)
        owner.stop()
        assert cluster.await_service().owner() is standby
        sqs.send_message(QueueUrl=url, MessageBody="after")
        assert bodies(poll.result().get("Messages", []) + receive(sqs, url)) == ["after"]


def test_a_replaced_owner_answers_nothing_from_stale_state(new_cluster):
    cluster = new_cluster("--lease", "3").start(2)
    old, new = cluster.roles()
    through_old, through_new = old.client(**ONE_TRY), new.client()
    url = create(through_new, "q")
    through_new.tag_queue(QueueUrl=url, Tags={"state": "old"})
    old.pause()
    wait_until(lambda: cluster.owner(asking=new) is new, "the standby has taken over")
    through_new.tag_queue(QueueUrl=url, Tags={"state": "new"})

    def read():
        try:
            return through_old.list_queue_tags(QueueUrl=url)["Tags"]["state"]
        except ClientError as error:
            return error.response["ResponseMetadata"]["HTTPStatusCode"]

    with ThreadPoolExecutor(8) as pool:
        waiting = [pool.submit(read) for _ in range(8)]
        time.sleep(0.5)
        old.resume()
        assert {answer.result() for answer in waiting} <= {"new", 503}
    wait_until(lambda: read() == "new", "the old owner forwards")


def test_without_a_quorum_clients_get_a_retryable_error_and_then_service_again(new_cluster, new_nats):
    cluster = new_cluster("--lease", "3", nats=new_nats()).start(2)
    url = create(cluster.nodes[0].client(), "q")
    cluster.nodes[0].client().send_message(QueueUrl=url, MessageBody="kept")
    for server in cluster.nats.servers[:2]:
        server.kill()

    for node in cluster.nodes:
        with pytest.raises(ClientError, match=r"The (cluster|shard)") as refusal:
            node.client(read_timeout=30, **ONE_TRY).get_queue_url(QueueName="q")
        assert refusal.value.response["ResponseMetadata"]["HTTPStatusCode"] == 503
        assert not node.is_healthy()

    cluster.nats.servers[0].start()
    sqs = cluster.await_service().nodes[1].client()
    wait_until(
        lambda: sqs.receive_message(QueueUrl=url, VisibilityTimeout=1).get("Messages"), "the message comes"
    )
    wait_until(
        lambda: cluster.describe()["Shards"][0].get("Quorum", {}).get("Healthy") is False,
        "the missing server shows",
    )


@pytest.mark.parametrize("mishap", ["lost its disk", "fell behind a trim", "has a damaged copy"])
def test_a_node_rebuilds_from_the_stream(new_cluster, mishap):
    cluster = new_cluster().start(2)
    owner, standby = cluster.roles()
    sqs = owner.client()
    url = create(sqs, "q")
    sent = [f"{i:02}" + "y" * (MIB - 2) for i in range(18 if mishap == "has a damaged copy" else 2)]
    for body in sent:
        sqs.send_message(QueueUrl=url, MessageBody=body)
    cluster.await_no_lag()
    standby.kill()

    if mishap == "lost its disk":
        standby.lose_disk()
    elif mishap == "has a damaged copy":
        (standby.data / "journal" / "0000000001.journal").unlink()
    else:
        churn(sqs, 40)
        wait_until(lambda: cluster.stream()["state"]["bytes"] < 20 * MIB, "the stream is trimmed")
    standby.start()
    owner.stop()
    cluster.await_service()

    received = []
    while batch := receive(standby.client(), url):
        received += bodies(batch)
    assert sorted(received) == sent
    assert ("rebuilt" in standby.log) == (mishap != "lost its disk")


def test_a_standby_trims_its_copy_too(new_cluster):
    cluster = new_cluster().start(2)
    owner, standby = cluster.roles()
    churn(owner.client(), 40)
    journal = standby.data / "journal"
    cluster.await_no_lag()
    wait_until(lambda: not (journal / "0000000003.journal").exists(), "old segments are gone")


def test_leases_do_not_pile_up_in_the_stream(new_cluster):
    cluster = new_cluster("--lease", "60").start(1)
    [owner] = cluster.nodes
    sqs = owner.client()
    url = create(sqs, "q")
    sqs.send_message(QueueUrl=url, MessageBody="kept")
    while (state := cluster.stream()["state"])["messages"] == state["last_seq"]:
        assert state["messages"] < 2000
        for _ in range(100):
            sqs.get_queue_url(QueueName="q")  # each is confirmed by a lease

    late = cluster.add_node().start()
    owner.stop()
    assert bodies(receive(cluster.await_service().owner().client(), url)) == ["kept"]
    assert "rebuilt" not in late.log


def test_sends_are_refused_before_jetstream_is_full_and_the_queue_drains(new_cluster, new_nats):
    [node] = new_cluster("--lease", "60", nats=new_nats(room="96MB")).start(1).nodes
    sqs = node.client(**ONE_TRY)
    url = create(sqs, "q")
    with pytest.raises(ClientError, match="out of disk space"):
        for _ in range(96):
            sqs.send_message(QueueUrl=url, MessageBody="x" * MIB)
    [message] = receive(sqs, url, 1)
    sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
    sqs.purge_queue(QueueUrl=url)

    def takes_a_send():
        with contextlib.suppress(ClientError):
            return sqs.send_message(QueueUrl=url, MessageBody="x" * MIB)

    wait_until(takes_a_send, "there is room again")


def test_writes_that_nats_has_lost_stop_a_takeover(new_cluster):
    cluster = new_cluster().start(1)
    [node] = cluster.nodes
    sqs = node.client()
    url = create(sqs, "q")
    sqs.send_message(QueueUrl=url, MessageBody="precious")
    node.stop()
    cluster.nats.ask(f"$JS.API.STREAM.PURGE.{cluster.name}-0", f'{{"filter": "{cluster.name}.0.frames.*"}}')

    empty = cluster.add_node()
    for each in (node, empty):
        each.start()
        wait_until(lambda each=each: "lacks writes" in each.log, "the loss is reported")
        assert not each.is_healthy()
        each.stop()
    (node.data / "cluster").unlink()
    node.flags += ["--cluster-name", cluster.name + "b"]
    wait_until(node.start().is_healthy, "a new cluster has the node's copy")
    assert bodies(receive(sqs, url)) == ["precious"]


def test_describe_cluster_shows_owner_lag_and_quorum(new_cluster):
    cluster = new_cluster("--lease", "40").start(3)
    owner, standby, other = cluster.roles()
    cluster.await_no_lag()
    standby.pause()
    create(owner.client(), "q")

    def shard():
        return cluster.describe(owner)["Shards"][0]

    def lagging():
        return [each["Url"] for each in shard()["Standbys"] if each["LagBytes"]]

    wait_until(lambda: lagging() == [standby.endpoint], "one standby lags")
    wait_until(lambda: shard().get("Quorum", {}).get("Healthy"), "every replica is up")
    assert sorted(server["Name"] for server in shard()["Quorum"]["Servers"]) == ["nats-0", "nats-1", "nats-2"]
    described = cluster.describe(owner)
    assert (described["Clustered"], described["Name"]) == (True, cluster.name)
    owned = {node["Url"]: node["Shards"] for node in described["Nodes"]}
    assert owned == {owner.endpoint: [0], standby.endpoint: [], other.endpoint: []}
