"""Sending and receiving: bodies, sizes, delays, retention and what a message says about itself."""

import hashlib
import time
import uuid
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest

from support.queues import Queue, bodies, eventually, invalid, invalid_value, refused

MIB = 1024 * 1024
AWKWARD_BODIES = {
    "one byte": "x",
    "white space": " \ttab\r\nCRLF\rCR\n ",
    "markup": "<a b='c'>&quot;d&quot; \"e\" &amp;lt; &#xD; & <![CDATA[f]]></a>",
    "form syntax": "a+b=c&d=%20%zz;",
    "escapes": '{"a":"\\u0041\\n\\\\"}/',
    "range ends": "\x20\x7f\x80\x85\u2028\ud7ff\ue000\ufffd\U00010000\U0010ffff",
    "beyond the BMP": "sluice \U0001f4a7 \U00020bb7",
}


def md5(text):
    return hashlib.md5(text.encode()).hexdigest()


def too_large(limit):
    return invalid(f"One or more parameters are invalid. Reason: Message must be shorter than {limit} bytes.")


def test_message_is_sent_received_and_deleted(queue):
    sent = queue.send("message")
    assert sent == {
        "MessageId": str(uuid.UUID(sent["MessageId"])),
        "MD5OfMessageBody": "78e731027d8fd50ed642340b7c9a63b3",
    }
    assert queue.counts() == (1, 0, 0)
    [message] = queue.call("receive_message")["Messages"]
    assert message == {
        "MessageId": sent["MessageId"],
        "MD5OfBody": sent["MD5OfMessageBody"],
        "Body": "message",
        "ReceiptHandle": message["ReceiptHandle"],
    }
    assert queue.counts() == (0, 1, 0)
    queue.delete(message)
    assert queue.counts() == (0, 0, 0)
    assert queue.call("receive_message") == {}


@pytest.mark.parametrize("body", AWKWARD_BODIES.values(), ids=AWKWARD_BODIES)
def test_body_comes_back_byte_for_byte(queue, body):
    assert queue.send(body)["MD5OfMessageBody"] == md5(body)
    message = queue.receive_one()
    assert (message["Body"], message["MD5OfBody"]) == (body, md5(body))


def test_json_text_may_be_unescaped_utf8(server, queue):
    body = AWKWARD_BODIES["beyond the BMP"]
    reply = server.json_call("SendMessage", QueueUrl=queue.url, MessageBody=body)
    assert reply.json()["MD5OfMessageBody"] == md5(body)
    assert bodies(queue.receive()) == [body]


def test_request_path_can_name_the_queue(server, queue):
    reply = server.query_call("SendMessage", urlsplit(queue.url).path, MessageBody="by path")
    message = queue.receive_one()
    assert message["Body"] == "by path"
    assert message["MessageId"] == ElementTree.fromstring(reply.content).findtext(".//{*}MessageId")


@pytest.mark.parametrize("code_point", [0x0, 0x8, 0xB, 0xC, 0xE, 0x1F, 0xFFFE, 0xFFFF], ids=hex)
def test_forbidden_character_is_named(queue, code_point):
    text = (
        f"Invalid binary character '#x{code_point:X}' was found in the message body, the set of allowed "
        "characters is #x9 | #xA | #xD | [#x20-#xD7FF] | [#xE000-#xFFFD] | [#x10000-#x10FFFF]."
    )
    for before in ["", "a" * 100]:
        with refused("InvalidMessageContents", text):
            queue.send(f"{before}{chr(code_point)}after")
    assert queue.counts() == (0, 0, 0)


def test_empty_body_counts_as_missing(queue):
    with refused("MissingParameter", "The request must contain the parameter MessageBody."):
        queue.send("")


@pytest.mark.parametrize("character", ["a", "é", "\x7f", "&"], ids=ascii)
def test_body_may_be_exactly_one_mebibyte_however_it_is_escaped(queue, character):
    body = character * (MIB // len(character.encode()))
    assert queue.send(body)["MD5OfMessageBody"] == md5(body)
    assert md5(queue.receive_one()["Body"]) == md5(body)
    with too_large(MIB):
        queue.send(body + "a")


def test_size_counts_attributes_but_not_system_attributes(new_queue):
    queue = new_queue(MaximumMessageSize=1024)
    extras = {
        "MessageAttributes": {"name": {"DataType": "String", "StringValue": "value"}},
        "MessageSystemAttributes": {
            "AWSTraceHeader": {
                "DataType": "String",
                "StringValue": "Root=1-5759e988-bd862e3fe1be46a994272793",
            }
        },
    }
    room = 1024 - len("name" + "String" + "value")
    queue.send("a" * room, **extras)
    with too_large(1024):
        queue.send("a" * (room + 1), **extras)
    assert queue.counts() == (1, 0, 0)


def test_receive_gives_the_oldest_first_and_one_by_default(queue):
    texts = [str(number) for number in range(25)]
    queue.send_all(texts)
    assert bodies(queue.call("receive_message")["Messages"]) == texts[:1]
    assert bodies(queue.receive(limit=3)) == texts[1:4]
    assert bodies(queue.drain()) == texts[4:]


@pytest.mark.parametrize(
    ("parameter", "values", "reason"),
    [
        ("MaxNumberOfMessages", [0, 11], "Must be between 1 and 10, if provided."),
        ("WaitTimeSeconds", [-1, 21], "Must be >= 0 and <= 20, if provided."),
        ("VisibilityTimeout", [-1, 43201], "Must be between 0 and 43200, if provided."),
    ],
)
def test_receive_out_of_range_takes_nothing(queue, parameter, values, reason):
    queue.send()
    for value in values:
        with invalid_value(parameter, value, reason):
            queue.call("receive_message", **{parameter: value})
    assert queue.counts() == (1, 0, 0)


@pytest.mark.parametrize("delay", [-1, 901])
def test_delay_is_from_0_to_900(queue, delay):
    with invalid_value("DelaySeconds", delay, "DelaySeconds must be >= 0 and <= 900."):
        queue.send(DelaySeconds=delay)


def test_messages_own_delay_replaces_the_queues(new_queue):
    queue = new_queue(DelaySeconds=900)
    queue.send("the queue's")
    queue.send("none", DelaySeconds=0)
    assert bodies(queue.drain()) == ["none"]
    queue.send("its own", DelaySeconds=1)
    assert queue.receive_one(wait=20)["Body"] == "its own"
    assert queue.counts() == (0, 1, 1)


def test_changed_delay_reaches_stored_messages_only_on_fifo(either_queue):
    either_queue.set(DelaySeconds=900)
    either_queue.send()
    either_queue.set(DelaySeconds=0)
    assert either_queue.counts() == ((1, 0, 0) if either_queue.fifo else (0, 0, 1))


def test_system_attributes_describe_the_message(either_queue):
    before_ms = time.time() * 1000 - 1000
    either_queue.send()
    first = either_queue.receive_one(VisibilityTimeout=0)["Attributes"]
    names = {"SenderId", "SentTimestamp", "ApproximateFirstReceiveTimestamp", "ApproximateReceiveCount"}
    if either_queue.fifo:
        names |= {"SequenceNumber", "MessageDeduplicationId", "MessageGroupId"}
    assert set(first) == names
    assert first["SenderId"]
    assert first["ApproximateReceiveCount"] == "1"
    sent_ms, received_ms = int(first["SentTimestamp"]), int(first["ApproximateFirstReceiveTimestamp"])
    assert before_ms <= sent_ms <= received_ms <= time.time() * 1000 + 1000
    assert either_queue.receive_one()["Attributes"] == first | {"ApproximateReceiveCount": "2"}


@pytest.mark.parametrize("parameter", ["AttributeNames", "MessageSystemAttributeNames"])
def test_system_attributes_that_do_not_apply_are_skipped(queue, parameter):
    queue.send()
    asked = ["ApproximateReceiveCount", "SequenceNumber", "AWSTraceHeader", "Colour"]
    [message] = queue.call("receive_message", **{parameter: asked})["Messages"]
    assert message["Attributes"] == {"ApproximateReceiveCount": "1"}


def test_both_lists_of_system_attributes_are_joined(server):
    queue = Queue.create(server.client())
    queue.send()
    message = queue.receive_one(AttributeNames=["SenderId"], MessageSystemAttributeNames=["SentTimestamp"])
    assert set(message["Attributes"]) == {"SenderId", "SentTimestamp"}


@pytest.mark.slow
def test_retention_ends_every_message_on_its_own_clock(new_server):
    """One test for all of retention, since the shortest period is a minute."""
    server = new_server()
    sqs = server.client()
    short = Queue.create(sqs, MessageRetentionPeriod=60, VisibilityTimeout=600)
    short.send_all(["in flight", "available"])
    short.send("delayed", DelaySeconds=900)
    held = short.receive_one()
    shortened, kept = Queue.create(sqs), Queue.create(sqs)
    shortened.send()
    kept.send()
    routes = []
    for fifo in [False, True]:
        dead = Queue.create(sqs, fifo=fifo, MessageRetentionPeriod=60)
        source = Queue.create(sqs, fifo=fifo, RedrivePolicy=dead.redrive_policy())
        source.send()
        source.receive_one(VisibilityTimeout=0)
        routes.append((source, dead))
    (_, standard_dead), (_, fifo_dead) = routes

    time.sleep(30)
    server.crash_and_restart()
    assert short.counts() == (1, 1, 1)
    for source, dead in routes:
        assert source.receive() == []
        assert dead.counts() == (1, 0, 0)
    time.sleep(25)

    eventually(lambda: standard_dead.counts() == (0, 0, 0))  # its minute began at the send
    assert fifo_dead.counts() == (1, 0, 0)  # and this one's at the move
    assert short.counts() == (0, 0, 0)
    assert short.receive() == []
    short.delete(held)
    shortened.set(MessageRetentionPeriod=60)
    assert shortened.receive() == []
    assert kept.counts() == (1, 0, 0)
