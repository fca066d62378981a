"""Message attributes: their rules, their digests and the filter on receive."""

import pytest

from support import clients
from support.queues import invalid

TRACE = "Root=1-5759e988-bd862e3fe1be46a994272793;Parent=53995c3f42cd8ad8;Sampled=1"
USER = "Message (user) attribute"
RESERVED = (
    "You can't use message attribute names beginning with 'AWS.' or 'Amazon'. "
    "These strings are reserved for internal use."
)
BAD_TYPE = (
    "The type of message (user) attribute 'a' is invalid. "
    "You must use only the following supported type prefixes: Binary, Number, String."
)
NOT_A_NUMBER = "Can't cast the value of message (user) attribute 'a' to a number."


def text(value="x", data_type="String"):
    return {"DataType": data_type, "StringValue": value}


def number(value):
    return text(value, "Number")


def binary(value, data_type="Binary"):
    return {"DataType": data_type, "BinaryValue": value}


GREETING = {"Help.Me": text("Me"), "Hello": text("There"), "General": text("Kenobi")}
DIGESTS = {
    "a45daa70926828a2f0a1db3418e6feb4": {"k": text("x")},
    "4c360f3fdafd970e05fae2f149d997f5": GREETING,
    "235c5c510d26fb653d073faed50ae77c": {"timestamp": number("1493147359900")},
    "e5eafba39e2151f2eaf7dd951398bcbd": {
        "b": binary(b"\x00\xff\x10", "Binary.png"),
        "Z": text("-7", "Number.int"),
        "a": text("é\U0001f600"),
    },
}
ACCEPTED = {
    "ten": {f"a{index}": text() for index in range(10)},
    "longest name": {"n" * 256: text()},
    "longest type": {"a": text(data_type="String.".ljust(256, "t"))},
    "every kind of character": {"aZ0_-.b": text()},
    "letters beyond ASCII": {"attr.1øßä": text()},
    "nearly reserved": {"AWSx": text()},
    "names that differ in case": {"a": text("lower"), "A": text("upper")},
    "Java's label": {"a": text("7", "Number.java.lang.Integer")},
    "plain numbers": {f"n{i}": number(n) for i, n in enumerate(["-12.5", "0.000001", "987654321", "0"])},
    "38 digits": {"a": number("7" * 38)},
    "every byte": {"a": binary(bytes(range(256)))},
    "markup": {"a": text("<&amp;>\r\n\"'")},
}
REFUSED = {
    "eleven": (
        {f"a{index}": text() for index in range(11)},
        "Number of message attributes [11] exceeds the allowed maximum [10].",
    ),
    "long name": ({"n" * 257: text()}, f"{USER} name must be shorter than 256 bytes."),
    "long type": (
        {"a": text(data_type="String.".ljust(257, "t"))},
        f"{USER} type must be shorter than 256 bytes.",
    ),
    "space": (
        {"a b": text()},
        f"{USER} name contains invalid non-alphanumeric character '#x20'. "
        "You can use only alphanumeric characters, hyphens (-), underscores (_), or periods (.).",
    ),
    "symbol": ({"a§": text()}, None),
    "AWS.": ({"aWs.a": text()}, RESERVED),
    "Amazon.": ({"AMAZON.a": text()}, RESERVED),
    "first period": ({".a": text()}, f"{USER} name must not begin with character '.'."),
    "last period": ({"a.": text()}, f"{USER} name must not end with character '.'."),
    "two periods": ({"a..b": text()}, f"{USER} name must not have successive '.' characters."),
    "unknown type": ({"a": text(data_type="Text")}, BAD_TYPE),
    "lower-case type": ({"a": text(data_type="string")}, BAD_TYPE),
    "longer type": ({"a": text(data_type="Strings")}, BAD_TYPE),
    "empty label": ({"a": text(data_type="String.")}, BAD_TYPE),
    "empty value": ({"a": text("")}, f"{USER} 'a' must contain a non-empty value of type 'String'."),
    "word for a number": ({"a": number("seven")}, NOT_A_NUMBER),
    "space before a number": ({"a": number(" 7")}, NOT_A_NUMBER),
    "39 digits": (
        {"a": number("7" * 39)},
        f"{USER} 'a' number value [{'7' * 39}] must contain fewer than 38 precision digits.",
    ),
    "huge number": ({"a": number("1e127")}, None),
    "tiny number": ({"a": number("1e-129")}, None),
    "bytes for a string": ({"a": binary(b"x", "String")}, None),
    "string for bytes": ({"a": text("x", "Binary")}, None),
    "forbidden character": ({"a": text("\x01")}, None),
}


@pytest.mark.parametrize("digest", DIGESTS)
def test_digest_is_the_one_that_sdks_compute(queue, digest):
    attributes = DIGESTS[digest]
    assert queue.send(MessageAttributes=attributes)["MD5OfMessageAttributes"] == digest
    [entry] = queue.send_batch([{"MessageBody": "body", "MessageAttributes": attributes}])["Successful"]
    assert entry["MD5OfMessageAttributes"] == digest
    received = [(m["MessageAttributes"], m["MD5OfMessageAttributes"]) for m in queue.receive()]
    assert received == [(attributes, digest)] * 2


@pytest.mark.parametrize("attributes", ACCEPTED.values(), ids=ACCEPTED)
def test_attributes_come_back_as_sent(queue, attributes):
    sent = queue.send(MessageAttributes=attributes)
    message = queue.receive_one()
    assert message["MessageAttributes"] == attributes
    assert message["MD5OfMessageAttributes"] == sent["MD5OfMessageAttributes"]


@pytest.mark.parametrize(("attributes", "message"), REFUSED.values(), ids=REFUSED)
def test_bad_attributes_are_refused(queue, attributes, message):
    with invalid(message):
        queue.send(MessageAttributes=attributes)
    assert queue.counts() == (0, 0, 0)


@pytest.mark.parametrize(("given", "tidied"), [("1e3", "1000"), ("007", "7"), ("1.500", "1.5")])
def test_number_is_tidied_and_each_digest_covers_what_its_client_sees(queue, given, tidied):
    untidy, tidy = (queue.send(MessageAttributes={"a": number(value)}) for value in (given, tidied))
    assert untidy["MD5OfMessageAttributes"] != tidy["MD5OfMessageAttributes"]
    message = queue.receive_one()
    assert message["MessageAttributes"] == {"a": number(tidied)}
    assert message["MD5OfMessageAttributes"] == tidy["MD5OfMessageAttributes"]


@pytest.mark.parametrize(
    ("asked", "names"),
    [
        (["All"], GREETING),
        ([".*"], GREETING),
        (["*"], GREETING),
        (["Hello"], ["Hello"]),
        (["Hello", "General", "Hello"], ["Hello", "General"]),
        (["Hel.*"], ["Hello", "Help.Me"]),
        (["Help.*"], ["Help.Me"]),
        ([], []),
        (["Hel", "hello", "AWS.illegal name"], []),
    ],
    ids=str,
)
def test_receive_returns_the_attributes_asked_for(queue, asked, names):
    queue.send(MessageAttributes=GREETING)
    message = queue.receive_one(MessageAttributeNames=asked)
    assert message.get("MessageAttributes") == ({name: GREETING[name] for name in names} or None)
    assert ("MD5OfMessageAttributes" in message) == bool(names)


def test_digest_on_receive_covers_only_what_is_returned(queue):
    queue.send(MessageAttributes=GREETING)
    message = queue.receive_one(MessageAttributeNames=["Hel.*"])
    assert message["MD5OfMessageAttributes"] == "83fee93c1bcd8b9a5a923ffacdc636c7"


def test_trace_header_has_a_digest_of_its_own(queue):
    sent = queue.send(
        MessageAttributes={"k": text()}, MessageSystemAttributes={"AWSTraceHeader": text(TRACE)}
    )
    assert sent["MD5OfMessageSystemAttributes"] == "5ae4d5d7636402d80f4eb6d213245a88"
    assert sent["MD5OfMessageAttributes"] == "a45daa70926828a2f0a1db3418e6feb4"
    message = queue.receive_one()
    assert message["Attributes"]["AWSTraceHeader"] == TRACE
    assert message["MessageAttributes"] == {"k": text()}


def test_malformed_trace_header_is_dropped(queue):
    queue.send(MessageSystemAttributes={"AWSTraceHeader": text("not a trace")})
    assert "AWSTraceHeader" not in queue.receive_one()["Attributes"]


@pytest.mark.parametrize("attributes", [{"SenderId": text()}, {"AWSTraceHeader": number("1")}], ids=str)
def test_sender_may_set_no_other_system_attribute(queue, attributes):
    with invalid():
        queue.send(MessageSystemAttributes=attributes)


def test_http_trace_header_becomes_the_messages(server, protocol, queue):
    build = {"json": clients.json_request, "query": clients.query_request}[protocol]
    request = build("SendMessage", {"QueueUrl": queue.url, "MessageBody": "traced"})
    request["headers"]["X-Amzn-Trace-Id"] = TRACE
    assert server.request(**request).status_code == 200
    assert queue.receive_one()["Attributes"]["AWSTraceHeader"] == TRACE
