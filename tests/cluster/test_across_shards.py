"""The API holds whichever shards a call touches, and whichever node takes it."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError, ReadTimeoutError
from rig.processes import ONE_TRY, wait_until

from support import clients
from support.extensions import browse, call, pages
from support.functions import PYTHON, Functions
from support.identities import ROOT, Role, User, allow, denied, deny, policy, trusting
from support.queues import Queue, bodies, refused
from support.topics import Topic, envelopes, typed

SHARDS = range(3)
TEXTS = [f"m{number:02}" for number in range(25)]
BALANCER = "127.0.0.99"
HIDDEN = {"VisibilityTimeout": 600}


@pytest.fixture(scope="module")
def cluster(new_module_cluster):
    """Each shard is on a node of its own, and a fourth node has none."""
    cluster = new_module_cluster("--lease", "60", "--trusted-proxy", BALANCER, shards=len(SHARDS)).start(
        len(SHARDS) + 1
    )
    cluster.await_balance()
    return cluster


@pytest.fixture(params=["shard 0", "shard 1", "no shard"])
def node(request, cluster):
    owners = cluster.owners()
    [idle] = (node for node in cluster.nodes if node not in owners)
    yield {"shard 0": owners[0], "shard 1": owners[1], "no shard": idle}[request.param]
    for each in cluster.nodes:
        each.assert_alive()


@pytest.fixture
def queue_on(cluster, node):
    sqs = node.client()
    return lambda shard, **attributes: cluster.queue_on(shard, sqs, **HIDDEN | attributes)


def await_count(queue, count):
    wait_until(lambda: queue.counts()[0] >= count, f"{count} messages have arrived")


def dead_letters(queue_on, fifo, on=(1, 2)):
    """A source queue, and a dead-letter queue that has all of TEXTS from it."""
    dead = queue_on(on[1], fifo=fifo)
    source = queue_on(on[0], fifo=fifo, RedrivePolicy=dead.redrive_policy())
    source.send_all(TEXTS)
    while source.counts() != (0, 0, 0):
        source.receive(VisibilityTimeout=0)
    await_count(dead, len(TEXTS))
    return source, dead


def assert_holds(queue, texts):
    await_count(queue, len(texts))
    found = bodies(queue.drain())
    assert (found if queue.fifo else sorted(found)) == texts


def test_messages_and_errors_reach_every_shard_in_both_protocols(cluster, node, protocol):
    sqs, ids = node.client(protocol=protocol), set()
    body, attributes = "é<&" * 200_000, typed(text="ü", number=7, raw=b"\0\xff")
    for shard in SHARDS:
        queue = cluster.queue_on(shard, sqs, **HIDDEN)
        assert queue.url.startswith(node.endpoint)
        ids.add(queue.send(body, MessageAttributes=attributes)["MessageId"])
        message = queue.receive_one()
        assert (message["Body"], message["MessageAttributes"]) == (body, attributes)
        assert queue.counts() == (0, 1, 0)
        queue.release(message)
        assert bodies(queue.drain()) == [body]

        reply = queue.send_batch([{"MessageBody": "good"}, {"MessageBody": "\0"}])
        assert [each["Id"] for each in reply["Successful"]] == ["0"]
        assert [each["Code"] for each in reply["Failed"]] == ["InvalidMessageContents"]
        with refused("ReceiptHandleIsInvalid", status=404):
            queue.delete({"ReceiptHandle": "made-up"})
        with refused("~NonExistentQueue"):
            Queue(sqs, cluster.name_on(shard)).send()
    assert len(ids) == len(SHARDS)


def test_a_query_call_may_name_its_queue_by_the_path_alone(node, queue_on):
    for queue in map(queue_on, SHARDS):
        reply = node.query_call("SendMessage", queue.url.removeprefix(node.endpoint), MessageBody="by path")
        assert reply.status_code == 200, reply.text
        assert bodies(queue.receive()) == ["by path"]


def test_a_call_that_names_two_queues_goes_to_the_shard_of_the_one_that_counts(node, queue_on):
    passed_over, meant = queue_on(1), queue_on(2)
    request = clients.json_request(
        "SendMessage", {"QueueUrl": meant.url, "MessageBody": "x", "DelaySeconds": 900}
    )
    request["body"] = f'{{"QueueUrl": "{passed_over.url}", '.encode() + request["body"][1:]
    assert node.request(**request).status_code == 200
    assert (passed_over.counts(), meant.counts()) == ((0, 0, 0), (0, 0, 1))


def test_a_dead_letter_keeps_its_id_attributes_and_source(queue_on, is_fifo):
    dead = queue_on(0, fifo=is_fifo, DelaySeconds=900, MaximumMessageSize=1024)
    source = queue_on(2, fifo=is_fifo, RedrivePolicy=dead.redrive_policy())
    assert dead.call("list_dead_letter_source_queues")["queueUrls"] == [source.url]
    source.send("x" * 2000, MessageAttributes=typed(kind="poison"))
    before = source.receive_one(VisibilityTimeout=0)
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(dead.receive_one, wait=20)
        assert source.receive() == []
        after = poll.result()
    for member in ("MessageId", "Body", "MessageAttributes"):
        assert after[member] == before[member]
    assert after["Attributes"]["DeadLetterQueueSourceArn"] == source.arn
    assert after["Attributes"].get("MessageGroupId") == before["Attributes"].get("MessageGroupId")
    assert source.counts() == (0, 0, 0)


def test_a_move_task_returns_dead_letters_in_order(queue_on, is_fifo):
    source, dead = dead_letters(queue_on, is_fifo)
    dead.sqs.start_message_move_task(SourceArn=dead.arn)
    assert_holds(source, TEXTS)

    def task():
        return dead.sqs.list_message_move_tasks(SourceArn=dead.arn)["Results"][0]

    wait_until(lambda: task()["Status"] == "COMPLETED", "the task is done")
    assert task()["ApproximateNumberOfMessagesMoved"] == len(TEXTS)
    assert dead.counts() == (0, 0, 0)


def test_a_cancelled_move_task_leaves_each_message_in_one_place(queue_on):
    _, dead = dead_letters(queue_on, fifo=True)
    target = queue_on(0, fifo=True)
    slowly = {"SourceArn": dead.arn, "DestinationArn": target.arn, "MaxNumberOfMessagesPerSecond": 1}
    handle = dead.sqs.start_message_move_task(**slowly)["TaskHandle"]
    await_count(target, 1)
    dead.sqs.cancel_message_move_task(TaskHandle=handle)
    left = bodies(dead.drain())
    assert left == TEXTS[-len(left) :]
    assert_holds(target, TEXTS[: -len(left)])


def test_chosen_messages_are_browsed_redriven_and_deleted(node, queue_on, is_fifo):
    source, dead = dead_letters(queue_on, is_fifo, on=(0, 2))
    elsewhere = queue_on(1, fifo=is_fifo)
    assert bodies(browse(node, dead, MaxResults=10)) == TEXTS

    def total(action, member, **conditions):
        return sum(page[member] for page in pages(node, action, dead, **conditions))

    assert total("RedriveMatchingMessages", "Moved", Text="m0") == 10
    assert total("RedriveMatchingMessages", "Moved", Text="m1", DestinationArn=elsewhere.arn) == 10
    assert total("DeleteMatchingMessages", "Deleted", Text="m24") == 1
    assert_holds(source, TEXTS[:10])
    assert_holds(elsewhere, TEXTS[10:20])
    assert_holds(dead, TEXTS[20:24])


def test_a_topic_fans_out_to_every_shard_by_its_filters_and_their_consent(node, queue_on):
    topic = Topic(node)
    wrapped, raw, picky = (queue_on(shard, Policy=topic.consent()) for shard in (1, 0, 2))
    unwilling = queue_on(2)
    topic.subscribe(wrapped.arn)
    topic.subscribe(raw.arn, RawMessageDelivery=True)
    topic.subscribe(unwilling.arn)
    topic.subscribe(picky.arn, RawMessageDelivery=True, FilterPolicy={"odd": [1]})
    for number, text in enumerate(TEXTS):
        topic.publish(text, MessageAttributes=typed(odd=number % 2))

    assert_holds(raw, TEXTS)
    assert_holds(picky, TEXTS[1::2])
    await_count(wrapped, len(TEXTS))
    assert sorted(each["Message"] for each in envelopes(wrapped.drain())) == TEXTS
    assert unwilling.counts() == (0, 0, 0)


def test_a_fifo_topic_fans_out_in_order_and_once(node, queue_on):
    topic = Topic(node, fifo=True)
    queues = [queue_on(shard, fifo=True, Policy=topic.consent()) for shard in SHARDS]
    for queue in queues:
        topic.subscribe(queue.arn, RawMessageDelivery=True)
    queues[2].send(TEXTS[0], group="g", dedup=TEXTS[0])  # which the queue's own deduplication knows
    for text in itertools.chain(TEXTS[:-1], TEXTS):
        topic.publish(text, MessageGroupId="g", MessageDeduplicationId=text)
    for queue in queues:
        wait_until(lambda queue=queue: browse(node, queue, Text=TEXTS[-1]), "the last has arrived")
        assert_holds(queue, TEXTS)


def test_pausing_purging_and_deleting_take_effect_at_once(node, queue_on):
    queue = queue_on(2)
    queue.send_all(TEXTS)
    call(node, "PauseQueue", queue)
    assert queue.receive() == []
    call(node, "ResumeQueue", queue)
    held = queue.receive_one()
    queue.purge()
    assert queue.counts() == (0, 0, 0)

    queue.send("of the old queue")
    queue.destroy()
    with refused("~NonExistentQueue"):
        queue.send()
    again = Queue.create(queue.sqs, queue.name)
    again.send("of the new queue")
    with pytest.raises(ClientError):
        again.hide(held, 5)
    assert bodies(again.drain()) == ["of the new queue"]


def test_deleting_a_queue_ends_its_polls_and_keeps_dead_letters_at_their_source(queue_on):
    dead = queue_on(2)
    source = queue_on(1, RedrivePolicy=dead.redrive_policy())
    source.send("a")
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(dead.receive, wait=20)
        time.sleep(0.3)
        dead.destroy()
        with refused("~NonExistentQueue"):
            poll.result()
    for _ in range(3):
        assert bodies(source.receive(VisibilityTimeout=0)) == ["a"]


def test_a_long_poll_is_woken_and_one_whose_client_leaves_takes_nothing(node, queue_on):
    queue = queue_on(2)
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(queue.receive, wait=20)
        time.sleep(3)  # longer than a call waits for an owner
        queue.send("first")
        assert bodies(poll.result()) == ["first"]

    with pytest.raises(ReadTimeoutError):
        Queue(node.client(read_timeout=1, **ONE_TRY), queue.url).receive(wait=20)

    def is_polled():
        [summary] = call(node, "ListQueueSummaries", QueueNamePrefix=queue.name)["Queues"]
        return summary["SinceLastReceiveMs"] == 0

    wait_until(lambda: not is_polled(), "the poll has ended", patience_s=15)
    queue.send("second")
    assert bodies(queue.receive()) == ["second"]


def test_users_and_roles_have_the_same_rights_on_every_shard(node, queue_on):
    user = User(node, allow("sqs:SendMessage"))
    session = Role(node, trusting({"AWS": ROOT}), allow("sqs:ReceiveMessage")).assume()
    for queue in map(queue_on, SHARDS):
        user.at(queue).send()
        with denied(user.arn):
            user.at(queue).receive()
        with denied("assumed-role/"):
            session.at(queue).send()
        assert session.at(queue).receive_one()["Attributes"]["SenderId"] == user.id


def test_the_callers_address_counts_on_every_shard(node, queue_on):
    def only_from(network):
        return User(node, allow("sqs:*", Condition={"IpAddress": {"aws:SourceIp": network}}))

    here, elsewhere = only_from("127.0.0.77/32"), only_from("127.0.0.1/32")
    for queue in map(queue_on, SHARDS):
        send = {"QueueUrl": queue.url, "MessageBody": "x"}
        assert node.status_from("127.0.0.77", "SendMessage", send, here) == 200
        assert node.status_from("127.0.0.77", "SendMessage", send, elsewhere) == 403


def test_a_caller_is_secure_on_every_shard_unless_its_request_is_forwarded_in_the_clear(
    cluster, node, queue_on
):
    secure_and_far = {"Bool": {"aws:SecureTransport": True}, "IpAddress": {"aws:SourceIp": "192.0.2.7/32"}}
    user = User(node, allow("sqs:*", Condition=secure_and_far))
    for queue in map(queue_on, SHARDS):
        send = {"QueueUrl": queue.url, "MessageBody": "x"}
        for source, scheme, passes in [
            (BALANCER, "https", node in cluster.owners()),
            (BALANCER, "http", False),
            ("127.0.0.77", "https", False),
        ]:
            headers = {"X-Forwarded-For": "192.0.2.7", "X-Forwarded-Proto": scheme}
            assert node.status_from(source, "SendMessage", send, user, headers) == (200 if passes else 403)


@pytest.mark.parametrize("revocation", ["key", "user's policy", "queue's policy"])
def test_a_revocation_reaches_a_poll_that_is_parked_on_another_shard(node, queue_on, revocation):
    user, queue = User(node, allow("sqs:ReceiveMessage")), queue_on(2)
    mine = user.at(queue)
    mine.receive()
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(mine.receive, wait=20)
        time.sleep(0.3)  # should it not have parked yet, it is refused all the same
        if revocation == "key":
            user.iam.delete_access_key(UserName=user.name, AccessKeyId=user.key)
        elif revocation == "user's policy":
            user.iam.delete_user_policy(UserName=user.name, PolicyName="own")
        else:
            queue.set(Policy=policy(deny("sqs:*", Principal={"AWS": user.arn})))
        queue.send()
        with refused("InvalidClientTokenId" if revocation == "key" else "AccessDenied", status=403):
            poll.result()
    assert queue.counts() == (1, 0, 0)


SHOW_CREDENTIALS = """
import os
def handler(event, context):
    return [os.environ[f"AWS_{name}"] for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN")]
"""


def test_a_functions_own_credentials_and_its_trigger_work_on_every_shard(node, queue_on):
    functions, queues = Functions(node), [queue_on(shard) for shard in SHARDS]
    forbidden = queue_on(2)
    role = functions.new_role("sqs:*", resource=[queue.arn for queue in queues])
    function = functions.create(SHOW_CREDENTIALS, PYTHON, Role=role)
    key, secret, token = function.result()
    sqs = node.client(key=key, secret=secret, token=token)
    with denied("assumed-role/"):
        Queue(sqs, forbidden.url).send()
    for queue in queues:
        Queue(sqs, queue.url).send()
        assert queue.counts() == (1, 0, 0)
        function.trigger(queue)
    wait_until(lambda: all(queue.counts() == (0, 0, 0) for queue in queues), "the triggers have run")
    function.call("delete_function")
