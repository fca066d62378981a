"""Where queues and shards live, and how they move."""

import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError, ReadTimeoutError
from rig.processes import ONE_TRY, STANDBYS, kill_all, shard_of_queue, wait_until

from support.extensions import call, pages
from support.queues import Queue, bodies, refused
from support.raw_http import MIB
from support.server import ACCOUNT


def stock(cluster):
    """A queue on each shard, with its own name as its one message."""
    queues = [cluster.queue_on(shard, fifo=True) for shard in range(cluster.shards)]
    for queue in queues:
        queue.send(queue.name)
    return queues


def assert_stocked(queues, nodes):
    for node in nodes:
        sqs = node.client()
        for queue in queues:
            assert bodies(Queue(sqs, queue.url).receive(VisibilityTimeout=0)) == [queue.name]


def moves(before, after):
    return sum(old is not new for old, new in zip(before, after, strict=True))


def test_queues_spread_over_shards_and_shards_over_nodes(new_cluster):
    cluster = new_cluster(shards=4).start(2)
    assert sorted(Counter(cluster.await_balance()).values()) == [2, 2]
    names = sorted(f"orders-{number}" for number in range(12))
    size = 200_000
    for name in names:
        Queue.create(cluster.nodes[0].client(), name).send("x" * size)

    held = Counter(shard_of_queue(name, 4) for name in names)
    assert len(held) == 4
    assert [cluster.stream(shard)["state"]["bytes"] // size for shard in range(4)] == [
        held[k] for k in range(4)
    ]
    for node in cluster.nodes:
        assert [url.rpartition("/")[2] for url in node.client().list_queues()["QueueUrls"]] == names
        summaries = [
            each for page in pages(node, "ListQueueSummaries", MaxResults=5) for each in page["Queues"]
        ]
        assert [(each["QueueName"], each["Available"]) for each in summaries] == [(name, 1) for name in names]


def test_shards_rebalance_as_nodes_join_and_leave(new_cluster):
    cluster = new_cluster("--lease", "8", shards=6).start(1)
    queues, owners = stock(cluster), cluster.await_balance()
    for share in (3, 2):
        newcomer = cluster.add_node().start()
        before, owners = owners, cluster.await_balance()
        assert owners.count(newcomer) == moves(before, owners) == share
        assert_stocked(queues, [newcomer])

    first, second, third = cluster.nodes
    first.stop()
    assert Counter(cluster.await_balance()) == {second: 3, third: 3}
    assert_stocked(queues, [second])
    second.kill()
    assert cluster.await_balance() == [third] * 6
    first.start()
    assert Counter(cluster.await_balance()) == {first: 3, third: 3}
    assert_stocked(queues, [first, third])


def test_nodes_that_join_at_once_get_their_shares_without_waiting_for_a_lease(new_cluster):
    cluster = new_cluster("--lease", "600", shards=10).start(1)
    for _ in range(4):
        cluster.add_node().start()
    assert set(Counter(cluster.await_balance()).values()) == {2}


def test_sigterm_hands_several_shards_over_without_waiting_for_a_lease(new_cluster):
    """The benchmark cluster-failover has the seconds that it takes."""
    cluster = new_cluster("--lease", "300", shards=4).start(2)
    cluster.await_balance()
    queues = stock(cluster)
    leaver, stayer = cluster.roles()
    idle = [cluster.queue_on(shard, stayer.client()) for shard in range(4)]
    with ThreadPoolExecutor(4) as pool:
        polls = [pool.submit(queue.receive, wait=20) for queue in idle]
        time.sleep(0.5)
        leaver.stop()
        assert cluster.await_balance() == [stayer] * 4
        for queue, poll in zip(idle, polls, strict=True):
            queue.send("after")
            assert bodies(poll.result() + queue.receive()) == ["after"]
    assert_stocked(queues, [stayer])


def test_with_more_nodes_than_shards_each_shard_has_two_standbys_and_any_node_serves(new_cluster):
    cluster = new_cluster("--lease", "8", shards=2).start(5)
    owners, queues = cluster.await_balance(), stock(cluster)
    assert_stocked(queues, cluster.nodes)

    def is_covered():
        live = {node.endpoint for node in cluster.live_nodes}
        shards = cluster.describe()["Shards"]
        return all(len({each["Url"] for each in shard["Standbys"]} & live) == STANDBYS for shard in shards)

    wait_until(is_covered, "each shard has its standbys")
    described = {node["Url"]: node["Shards"] for node in cluster.describe()["Nodes"]}
    assert described == {node.endpoint: [k for k in (0, 1) if owners[k] is node] for node in cluster.nodes}

    standbys = {each["Url"] for each in cluster.describe()["Shards"][1]["Standbys"]}
    for node in [owners[1], *(node for node in cluster.nodes if node.endpoint in standbys)]:
        node.kill()
    cluster.await_balance()
    assert_stocked(queues, cluster.live_nodes)


def test_a_shard_without_an_owner_holds_up_only_its_own_queues_and_edits(new_cluster):
    cluster = new_cluster("--lease", "120", shards=2).start(2)
    home, other = cluster.await_balance()
    impatient = home.client(read_timeout=3, **ONE_TRY)
    near, far = cluster.queue_on(0, home.client()), cluster.queue_on(1, home.client())
    source = cluster.queue_on(0, home.client(), RedrivePolicy=far.redrive_policy())
    other.pause()

    near.send("served")
    assert bodies(near.receive()) == ["served"]
    source.send("poison")
    source.release(source.receive_one())
    assert source.receive() == []
    with pytest.raises((ClientError, ReadTimeoutError)):
        impatient.set_queue_attributes(
            QueueUrl=far.url, Attributes={"DelaySeconds": "0", "VisibilityTimeout": "9"}
        )
    other.resume()
    assert bodies(far.receive(wait=20)) == ["poison"]


def test_only_edits_that_no_other_shard_acts_on_are_answered_while_one_is_down(new_cluster, tmp_path):
    config = tmp_path / "sluice.yaml"
    config.write_text("queues: {first: {}}")
    cluster = new_cluster("--lease", "120", "--config", config, shards=3).start(3)
    home, _, doomed = cluster.await_balance()
    near, far, down = (cluster.queue_on(shard, home.client(**ONE_TRY)) for shard in range(3))
    doomed.kill()
    for queue in (near, far):
        queue.send("purged")
        queue.purge()
        queue.send("kept")
        call(home, "PauseQueue", QueueUrl=queue.url)
        assert queue.receive() == []
        call(home, "ResumeQueue", QueueUrl=queue.url)
        assert bodies(queue.receive()) == ["kept"]

    config.write_text("queues: {second: {}}")
    home.process.send_signal(signal.SIGHUP)
    with ThreadPoolExecutor() as pool:
        for edit in [
            pool.submit(down.purge),
            pool.submit(far.set, RedriveAllowPolicy={"redrivePermission": "denyAll"}),
        ]:
            with pytest.raises(ClientError, match="Shard 2 cannot be reached"):
                edit.result()
    wait_until(lambda: "shard 2 has yet to get the changes" in home.log, "the reload names the shard")


@pytest.mark.parametrize("remedy", ["rebuild", "purge"])
def test_a_damaged_message_between_shards_is_named_and_leaves_no_silent_gap(new_cluster, remedy):
    cluster = new_cluster("--lease", "8", shards=2).start(1)
    [node] = cluster.nodes
    dead, ballast = cluster.queue_on(1, fifo=True), cluster.queue_on(0)
    source = cluster.queue_on(0, fifo=True, RedrivePolicy=dead.redrive_policy())
    texts = ["before", "x" * MIB, "behind"]
    ids = [source.send(text)["MessageId"] for text in texts]
    assert len(source.receive(VisibilityTimeout=0)) == 3
    for _ in range(24):  # so that those are no longer cached
        ballast.send("x" * MIB)
    segment = node.data / "journal" / "0000000001.journal"
    with segment.open("r+b") as file:
        file.seek(MIB // 2)
        file.write(bytes(16))

    assert source.receive() == []
    wait_until(
        lambda: f"message {ids[1]} for queue {dead.name} cannot be read: {segment}" in node.log, "it is named"
    )
    assert bodies(dead.drain()) == ["before"]
    if remedy == "rebuild":
        node.lose_disk()
        wait_until(node.start().is_healthy, "the node serves")
    else:
        dead.purge()
    source.send("later")
    assert len(source.receive(VisibilityTimeout=0)) == 1
    assert source.receive() == []
    expected = [*texts[1:], "later"] if remedy == "rebuild" else ["later"]
    wait_until(lambda: dead.counts()[0] == len(expected), "the rest has arrived")
    assert bodies(dead.drain()) == expected
    assert ("drops a message" in node.log) == (remedy == "purge")


def test_a_node_with_no_shard_passes_a_dead_owner_by(new_cluster):
    cluster = new_cluster("--lease", "120", shards=2).start(3)
    home, other = cluster.await_balance()
    [idle] = set(cluster.nodes) - {home, other}
    queue = Queue(idle.client(**ONE_TRY), cluster.queue_on(0).url)
    other.kill()
    for _ in range(20):
        queue.send()
    assert queue.counts() == (20, 0, 0)


def test_a_newcomers_long_polls_outlast_the_moves_of_other_shards(new_cluster):
    cluster = new_cluster("--lease", "120", shards=2).start(1)
    queue, ballast = cluster.queue_on(0), cluster.queue_on(1)
    for _ in range(20):  # so that the polls are parked before the newcomer has its copy
        ballast.send("x" * MIB)
    newcomer = cluster.add_node()
    polled = Queue(newcomer.client(**ONE_TRY), queue.url)
    wait_until(newcomer.start().is_healthy, "the newcomer forwards")
    with ThreadPoolExecutor(8) as pool:
        polls = [pool.submit(polled.receive, 1, 20) for _ in range(8)]
        assert cluster.await_balance()[1] is newcomer
        time.sleep(1.5)  # longer than a former owner has to answer
        queue.send_all("abcdefgh")
        for poll in polls:
            poll.result()


def test_a_node_with_another_number_of_shards_is_refused(new_cluster):
    cluster = new_cluster(shards=2).start(1)
    for count in ("1", "3"):
        node = cluster.add_node("--shards", count)
        assert "has 2 shards" in node.refusal()
        assert not node.data.exists()
    assert cluster.stream(2)["error"]["code"] == 404


def test_everything_restarts_from_the_streams_alone(new_cluster):
    cluster = new_cluster("--lease", "8", shards=3).start(2)
    cluster.await_balance()
    queues = stock(cluster)
    for node in cluster.nodes:
        node.lose_disk()
    for node in cluster.nodes:
        node.start()
    cluster.await_balance()
    assert_stocked(queues, cluster.nodes)


def test_a_config_file_applies_to_every_shard_at_sighup_and_at_a_start(new_cluster, home):
    config = home / "sluice.yaml"
    cluster = new_cluster("--lease", "8", "--config", config, shards=3, env={"SECRET": "made-up"})
    names = [cluster.name_on(shard) for shard in range(3)]

    def write(delay_s, users):
        queues = "".join(f"  {name}: {{DelaySeconds: {delay_s}}}\n" for name in names)
        topics = f"topics:\n  news: {{Subscriptions: [{', '.join(names)}]}}\n"
        config.write_text(f"queues:\n{queues}{topics}{users}")

    write(0, "users:\n  shop: {SecretAccessKey: '${SECRET}', ManagedPolicyArns: [AmazonSQSFullAccess]}\n")
    owner, *_ = cluster.start(3).await_balance()
    shop = cluster.nodes[-1].client(key="shop", secret="made-up")
    for name in names:
        Queue(shop, name).send()

    write(900, "")
    seen = len(owner.log)
    for node in cluster.nodes:
        node.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "Applied the config file" in owner.log[seen:], "the file is applied")
    for name, node in zip(names, cluster.nodes, strict=True):
        queue = Queue(node.client(), name)
        queue.send()
        assert queue.counts() == (1, 0, 1)
        with refused("InvalidClientTokenId", status=403):
            Queue(shop, name).send()

    write(0, "")
    kill_all(cluster.nodes)
    for node in cluster.nodes:
        node.start()
    cluster.await_balance()
    owner.client("sns").publish(TopicArn=f"arn:aws:sns:us-east-1:{ACCOUNT}:news", Message="extra")
    for queue in (Queue(owner.client(), name) for name in names):
        wait_until(lambda queue=queue: queue.counts() == (2, 0, 1), "the topic has delivered")
