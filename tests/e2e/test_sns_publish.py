"""Publishing to queues: envelopes, raw delivery, consent, filters, FIFO topics and durability."""

import base64
import functools
import hashlib
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.queues import Queue, bodies, refused
from support.topics import Topic, envelopes, invalid_parameter, signature_is_valid, typed


@pytest.fixture
def new_topic(server, shared_client):
    return functools.partial(Topic, server, sns=shared_client("sns"), sqs=shared_client("sqs"))


@pytest.fixture
def topic(new_topic):
    return new_topic()


def dead_letters_to(queue):
    return {"RedrivePolicy": {"deadLetterTargetArn": queue.arn}}


def assert_is_own_envelope(message, queue):
    assert message["MD5OfBody"] == hashlib.md5(message["Body"].encode()).hexdigest()
    assert json.loads(message["Body"])["UnsubscribeURL"].endswith(f"SubscriptionArn={queue.subscription}")


@pytest.mark.parametrize("version", ["1", "2"])
def test_the_envelope_is_amazons_and_its_signature_verifies(server, new_topic, version):
    topic = new_topic(SignatureVersion=version)
    queue = topic.subscribed_queue()
    text = '{"quote": "é😀"}\n\x01'
    reply = topic.publish(text, Subject="Order", MessageAttributes=typed(price=1.5, seal=b"\0\xff"))
    message = queue.receive_one()
    envelope = json.loads(message["Body"])
    assert "MessageAttributes" not in message
    assert list(envelope.items()) == [
        ("Type", "Notification"),
        ("MessageId", reply["MessageId"]),
        ("TopicArn", topic.arn),
        ("Subject", "Order"),
        ("Message", text),
        ("Timestamp", envelope["Timestamp"]),
        ("SignatureVersion", version),
        ("Signature", envelope["Signature"]),
        ("SigningCertURL", envelope["SigningCertURL"]),
        ("UnsubscribeURL", f"{server.endpoint}/?Action=Unsubscribe&SubscriptionArn={queue.subscription}"),
        (
            "MessageAttributes",
            {
                "price": {"Type": "Number", "Value": "1.5"},
                "seal": {"Type": "Binary", "Value": base64.b64encode(b"\0\xff").decode()},
            },
        ),
    ]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", envelope["Timestamp"])
    assert signature_is_valid(envelope)
    assert not signature_is_valid(envelope | {"Message": "forged"})


@pytest.mark.threads
def test_first_publishes_that_come_together_share_one_key(new_server):
    topic = Topic(new_server())
    queue = topic.subscribed_queue()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(topic.publish, "abcdefgh"))
    received = envelopes(queue.drain())
    assert len({envelope["SigningCertURL"] for envelope in received}) == 1
    assert [signature_is_valid(envelope) for envelope in received] == [True] * 8


def test_raw_delivery_keeps_attributes_digit_for_digit(topic):
    queue = topic.raw_queue()
    numbers = {
        f"n{i}": {"DataType": "Number", "StringValue": text} for i, text in enumerate(["0.00002", "19.90"])
    }
    attributes = typed(big=123456789012, seal=b"\0", tags=["a"]) | numbers
    topic.sns.publish(
        TargetArn=topic.arn,
        Message="bare",
        Subject="lost",
        MessageAttributes=attributes,
        MessageGroupId="shop",
    )
    message = queue.receive_one()
    assert (message["Body"], message["MessageAttributes"]) == ("bare", attributes)
    assert message["MD5OfBody"] == hashlib.md5(b"bare").hexdigest()
    assert message["Attributes"]["MessageGroupId"] == "shop"


def test_an_envelope_stays_its_subscribers_own_through_moves_and_a_crash(new_server):
    server = new_server()
    topic = Topic(server)
    queues = [topic.subscribed_queue() for _ in range(3)]
    dead = Queue.create(topic.sqs)
    topic.publish()
    queues[1].set(RedrivePolicy=dead.redrive_policy())
    first = queues[1].receive_one(VisibilityTimeout=0)
    assert queues[1].receive() == []
    server.crash_and_restart()
    assert dead.receive_one()["Body"] == first["Body"]
    assert_is_own_envelope(first, queues[1])
    topic.publish()
    for queue in queues:
        messages = queue.drain()
        assert len(messages) == (1 if queue is queues[1] else 2)
        for message in messages:
            assert_is_own_envelope(message, queue)
    before, after = envelopes(messages)
    assert signature_is_valid(before | {"SigningCertURL": after["SigningCertURL"]})


def test_the_largest_message_reaches_hundreds_of_queues(new_server):
    topic = Topic(new_server())
    queues = [topic.subscribed_queue() for _ in range(150)]
    texts = ["small", '"' * 262144]
    for text in texts:
        topic.publish(text)
    topic.server.crash_and_restart()
    assert {queue.counts() for queue in queues} == {(2, 0, 0)}
    for queue in queues[::30]:
        messages = queue.drain()
        assert sorted(envelope["Message"] for envelope in envelopes(messages)) == sorted(texts)
        for message in messages:
            assert_is_own_envelope(message, queue)


def test_a_batch_too_large_for_one_append_is_still_published(new_topic):
    topic = new_topic(fifo=True, MaximumMessageSize=1048576, ContentBasedDeduplication=True)
    queues = [topic.subscribed_queue(fifo) for fifo in (False, True)]
    entries = [{"Message": str(i) + "\x01" * 100000, "MessageGroupId": "g"} for i in range(10)]
    assert len(topic.publish_batch(entries)["Successful"]) == 10
    assert [queue.counts() for queue in queues] == [(10, 0, 0)] * 2


def test_each_protocol_gets_its_own_text_of_a_structured_message(topic):
    raw, wrapped = topic.raw_queue(), topic.subscribed_queue()
    for texts in [{"default": "any", "sqs": "queue"}, {"default": "queue", "sqs": 5, "http": "web"}]:
        topic.publish(json.dumps(texts), MessageStructure="json")
    assert bodies(raw.drain()) == ["queue", "queue"]
    assert [(e["Message"], signature_is_valid(e)) for e in envelopes(wrapped.drain())] == [
        ("queue", True)
    ] * 2


def test_a_queue_that_has_not_agreed_gets_nothing_and_the_reason_is_kept(server, new_topic):
    topic = new_topic()
    silent, anothers = Queue.create(topic.sqs), new_topic().willing_queue()
    subscriptions = [topic.subscribe(queue.arn, RawMessageDelivery=True) for queue in (silent, anothers)]
    topic.publish("one")
    topic.publish("two")
    assert silent.counts() == anothers.counts() == (0, 0, 0)
    status = topic.status(subscriptions[0])
    assert (status["FailedDeliveries"], status["DeadLettered"]) == ("2", "0")
    assert (
        f"The policy of the queue {silent.name} does not allow sqs:SendMessage" in status["LastFailureReason"]
    )
    assert status["LastFailureReason"] in server.log
    silent.set(Policy=topic.consent())
    topic.publish("three")
    assert bodies(silent.drain()) == ["three"]


def test_each_refusal_is_counted_and_audited_but_warnings_do_not_flood_the_log(new_server):
    server = new_server("--memory")
    topic = Topic(server)
    subscription = topic.subscribe(Queue.create(topic.sqs).arn, RawMessageDelivery=True)
    began = time.monotonic()
    for _ in range(60):
        topic.publish()
    periods = 1 + (time.monotonic() - began) // 10
    assert topic.status(subscription)["FailedDeliveries"] == "60"
    denials = [json.loads(facts) for facts in re.findall(r"(?m)^\S+ audit denied (.*)$", server.log)]
    assert {(facts["who"], facts["for"]) for facts in denials} == {("sns.amazonaws.com", topic.arn)}
    assert len(denials) == 60
    assert 1 <= server.log.count("a delivery to sqs subscription") <= periods


def test_the_latest_reason_survives_a_crash_and_a_restart(new_server):
    server = new_server()
    topic = Topic(server)
    queue = Queue.create(topic.sqs)
    subscription = topic.subscribe(queue.arn, RawMessageDelivery=True)

    def latest():
        status = topic.status(subscription)
        return status["LastFailureReason"], status["LastFailureTimestamp"]

    topic.publish()
    first = latest()
    server.crash_and_restart()
    assert latest() == first
    topic.publish()
    queue.destroy()
    topic.publish()
    last = latest()
    server.restart()
    assert latest() == last and last[0] != first[0]


def test_no_auth_asks_for_no_consent(new_server):
    topic = Topic(new_server("--memory", "--no-auth"))
    queue = Queue.create(topic.sqs)
    topic.subscribe(queue.arn, RawMessageDelivery=True)
    topic.publish("open")
    assert bodies(queue.drain()) == ["open"]


def test_refused_deliveries_go_to_a_dead_letter_queue_that_agrees(topic):
    dead, small = topic.willing_queue(), topic.willing_queue(MaximumMessageSize=1024)
    gone = topic.subscribed_queue(**dead_letters_to(dead))
    gone.destroy()
    too_small = topic.subscribe(small.arn, RawMessageDelivery=True, **dead_letters_to(dead))
    unwilling = Queue.create(topic.sqs)
    lost = topic.subscribe(small.arn + "x", **dead_letters_to(unwilling))
    topic.publish("x" * 1025)
    raw, wrapped = sorted(dead.drain(), key=lambda message: message["Body"])
    assert raw["Body"] == "x" * 1025
    assert_is_own_envelope(wrapped, gone)
    assert topic.status(gone.subscription)["LastFailureReason"] == f"The queue {gone.name} does not exist."
    assert topic.status(too_small)["DeadLettered"] == "1"
    assert "The dead-letter queue failed too" in topic.status(lost)["LastFailureReason"]
    assert unwilling.counts() == small.counts() == (0, 0, 0)


def test_what_no_queue_can_take_raw_is_dead_lettered_in_an_envelope(topic):
    dead = topic.willing_queue()
    queue = topic.raw_queue(**dead_letters_to(dead))
    topic.publish("many", MessageAttributes=typed(**{f"a{i}": i for i in range(11)}))
    topic.publish("bell\x07")
    assert queue.counts() == (0, 0, 0)
    assert sorted(envelope["Message"] for envelope in envelopes(dead.drain())) == ["bell\x07", "many"]


def test_the_queues_delay_applies(topic):
    queue = topic.raw_queue()
    queue.set(DelaySeconds=900)
    topic.publish()
    assert queue.counts() == (0, 0, 1)


def test_filters_on_attributes(topic):
    published = {
        "dear": typed(kind="order", price=150.5),
        "cheap": typed(kind="order", price=5, tags=["red", 7]),
        "text": typed(kind="refund", price="150"),
        "binary": typed(kind=b"order"),
        "bare": {},
    }
    expected = [
        ({}, set(published)),
        ({"kind": ["order"]}, {"dear", "cheap"}),
        ({"kind": ["order", "refund"], "price": [5.0, "150"]}, {"cheap", "text"}),
        ({"price": [{"numeric": [">", 100]}]}, {"dear"}),
        ({"tags": [7]}, {"cheap"}),
        ({"kind": [{"exists": False}]}, {"binary"}),
        ({"kind": [{"anything-but": "order"}]}, {"text"}),
        ({"$or": [{"tags": ["red"]}, {"kind": [{"prefix": "ref"}]}]}, {"cheap", "text"}),
    ]
    queues = [topic.raw_queue(FilterPolicy=policy) for policy, _ in expected]
    topic.publish_batch({"Message": body, "MessageAttributes": given} for body, given in published.items())
    assert [set(bodies(queue.drain())) for queue in queues] == [names for _, names in expected]


def test_a_publish_follows_each_change_of_subscribers_and_their_queues(topic):
    first = topic.raw_queue()
    topic.publish("a")
    topic.sns.unsubscribe(SubscriptionArn=first.subscription)
    second = topic.raw_queue()  # so there are as many as before
    topic.publish("b")
    assert [queue.receive_one()["Body"] for queue in (first, second)] == ["a", "b"]
    policy = second.sqs.get_queue_attributes(QueueUrl=second.url, AttributeNames=["Policy"])["Attributes"]
    second.sqs.delete_queue(QueueUrl=second.url)
    topic.publish("lost")
    second.sqs.create_queue(QueueName=second.name, Attributes=policy)
    topic.publish("c")
    assert second.receive_one()["Body"] == "c"


def test_filters_on_the_body_search_arrays_and_change_at_once(topic):
    queue = topic.raw_queue(FilterPolicyScope="MessageBody", FilterPolicy={"order": {"shelves": ["b"]}})
    hits = ['{"order": {"shelves": ["a", "b"]}}', '{"order": [{"shelves": "b"}]}']
    for text in [*hits, '{"order": {"shelves": ["a"]}}', "not JSON", "[]"]:
        topic.publish(text)
    assert sorted(bodies(queue.drain())) == sorted(hits)
    topic.sns.set_subscription_attributes(SubscriptionArn=queue.subscription, AttributeName="FilterPolicy")
    topic.publish("not JSON")
    topic.sns.unsubscribe(SubscriptionArn=queue.subscription)
    topic.publish("too late")
    assert bodies(queue.drain()) == ["not JSON"]


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ({"Message": ""}, "Empty message"),
        ({"Message": "x" * 262140, "MessageAttributes": typed(a="b")}, "Message too long"),
        ({"Subject": ""}, "Subject"),
        ({"Subject": "two\nlines"}, "Subject"),
        ({"Subject": "x" * 101}, "Subject"),
        ({"MessageStructure": "json"}, "Message Structure - JSON message body failed to parse"),
        (
            {"MessageStructure": "json", "Message": '{"default":"a","default":"b"}'},
            "Message Structure - JSON message body failed to parse",
        ),
        (
            {"MessageStructure": "json", "Message": '{"sqs":"a"}'},
            "Message Structure - No default entry in JSON message body",
        ),
        (
            {"MessageDeduplicationId": "d"},
            "MessageDeduplicationId Reason: The request includes MessageDeduplicationId parameter that is "
            "not valid for this topic type",
        ),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_message_is_refused(topic, parameters, reason):
    with invalid_parameter(reason):
        topic.sns.publish(TopicArn=topic.arn, **{"Message": "m"} | parameters)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        (
            typed(a=""),
            "'a' must contain non-empty message attribute value for message attribute type 'String'.",
        ),
        (
            {"a": {"DataType": "Number", "BinaryValue": b"1"}},
            "'a' with type 'Number' must use field 'String'.",
        ),
        ({"a": {"DataType": "String.", "StringValue": "x"}}, "'a' has an invalid message attribute type"),
        ({"a": {"DataType": "Number", "StringValue": "x"}}, "'a' to a number."),
        (typed(**{"x" * 257: "v"}), "Length of message attribute name must be less than 256 bytes."),
        (typed(**{f"a{i}": i for i in range(1001)}), "A message may have at most 1000 attributes."),
        (typed(**{".a": "v"}), "Invalid message attribute name starting with character '.' was found."),
        (typed(**{"a..b": "v"}), "Message attribute name can not have successive '.' character."),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_attribute_fails_a_whole_batch(topic, attributes, message):
    queue = topic.raw_queue()
    with refused("ParameterValueInvalid") as caught:
        topic.publish_batch([{"Message": "good"}, {"Message": "bad", "MessageAttributes": attributes}])
    assert message in caught.value.response["Error"]["Message"]
    assert queue.counts() == (0, 0, 0)


def test_batches_are_checked(topic):
    for ids, size, code in [
        ([], 1, "EmptyBatchRequest"),
        ("abcdefghijk", 1, "TooManyEntriesInBatchRequest"),
        ("aa", 1, "BatchEntryIdsNotDistinct"),
        ("a.", 1, "InvalidBatchEntryId"),
        ("ab", 131073, "BatchRequestTooLong"),
    ]:
        entries = [{"Id": name, "Message": "x" * size} for name in ids]
        with refused(code):
            topic.sns.publish_batch(TopicArn=topic.arn, PublishBatchRequestEntries=entries)


def test_a_fifo_topic_passes_its_ids_to_fifo_queues_only(new_topic):
    topic = new_topic(fifo=True)
    ordered, plain = topic.subscribed_queue(fifo=True), topic.raw_queue()
    with invalid_parameter("The MessageGroupId parameter is required for FIFO topics"):
        topic.publish()
    with refused("InvalidParameter"):
        topic.publish(MessageGroupId="g")
    topic.set(ContentBasedDeduplication=True)
    reply = topic.publish("text", MessageGroupId="g")
    message = ordered.receive_one()
    assert message["Attributes"]["MessageGroupId"] == "g"
    assert message["Attributes"]["MessageDeduplicationId"] == hashlib.sha256(b"text").hexdigest()
    envelope = json.loads(message["Body"])
    assert (envelope["MessageId"], envelope["SequenceNumber"]) == (
        reply["MessageId"],
        reply["SequenceNumber"],
    )
    assert "Signature" not in envelope
    assert "MessageGroupId" not in plain.receive_one()["Attributes"]


def test_a_fifo_topic_deduplicates_in_a_batch_and_across_a_crash(new_server):
    server = new_server()
    topic, by_group = Topic(server, fifo=True), Topic(server, fifo=True, FifoThroughputScope="MessageGroup")
    queue, by_group_queue = topic.raw_queue(), by_group.raw_queue()
    entries = [{"Message": text, "MessageGroupId": text, "MessageDeduplicationId": "d"} for text in "aab"]
    results = topic.publish_batch(entries)["Successful"]
    by_group.publish_batch(entries)
    server.crash_and_restart()
    late = topic.raw_queue()
    results += topic.publish_batch(entries)["Successful"]
    assert len({(result["MessageId"], result["SequenceNumber"]) for result in results}) == 1
    assert (bodies(queue.drain()), late.drain()) == (["a"], [])
    assert sorted(bodies(by_group_queue.drain())) == ["a", "b"]


@pytest.mark.threads
def test_every_fifo_queue_sees_the_order_of_the_sequence_numbers(new_topic):
    topic = new_topic(fifo=True, ContentBasedDeduplication=True)
    queues = [topic.raw_queue(fifo=True) for _ in range(2)]
    texts = [str(i) for i in range(100)]
    with ThreadPoolExecutor(8) as pool:
        numbers = pool.map(lambda text: int(topic.publish(text, MessageGroupId="g")["SequenceNumber"]), texts)
    in_order = [text for _, text in sorted(zip(numbers, texts, strict=True))]
    assert [bodies(queue.drain()) for queue in queues] == [in_order] * 2
