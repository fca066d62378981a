"""FIFO queues: ids, deduplication, group locking and receive attempts. Also fair standard queues."""

import hashlib
import string

import pytest

from support.queues import bodies, eventually, invalid, invalid_value, refused

WIDEST_ID = (string.ascii_letters + string.digits + string.punctuation).ljust(128, "x")
WRONG_TYPE = "The request include parameter that is not valid for this queue type."


def bad_id(parameter, value):
    reason = f"{parameter} can only include alphanumeric and punctuation characters. 1 to 128 in length."
    return invalid_value(parameter, value, reason)


def test_send_needs_a_group_and_a_deduplication_id(fifo):
    with refused("MissingParameter", "The request must contain the parameter MessageGroupId."):
        fifo.call("send_message", MessageBody="a", MessageDeduplicationId="d")
    with invalid(
        "The queue should either have ContentBasedDeduplication enabled "
        "or MessageDeduplicationId provided explicitly"
    ):
        fifo.call("send_message", MessageBody="a", MessageGroupId="g")


def test_ids_may_be_128_printable_characters(fifo):
    fifo.send(group=WIDEST_ID, dedup=WIDEST_ID)
    attributes = fifo.receive_one(ReceiveRequestAttemptId=WIDEST_ID)["Attributes"]
    assert attributes["MessageGroupId"] == attributes["MessageDeduplicationId"] == WIDEST_ID


@pytest.mark.parametrize("value", ["", "x" * 129, "a b", "é"], ids=["empty", "long", "space", "accent"])
def test_other_ids_are_refused(queue, fifo, value):
    for parameter in ["MessageGroupId", "MessageDeduplicationId"]:
        ids = {"MessageGroupId": "g", "MessageDeduplicationId": "d", parameter: value}
        with bad_id(parameter, value):
            fifo.call("send_message", MessageBody="a", **ids)
    with bad_id("MessageGroupId", value):
        queue.send(group=value)


def test_attempt_id_follows_the_same_rule(fifo):
    with invalid():
        fifo.receive(ReceiveRequestAttemptId="x" * 129)


def test_only_the_queue_can_delay_a_fifo_message(fifo):
    with invalid_value("DelaySeconds", 1, WRONG_TYPE):
        fifo.send(DelaySeconds=1)
    fifo.set(DelaySeconds=900)
    fifo.send(DelaySeconds=0)
    assert fifo.counts() == (0, 0, 1)


def test_sequence_numbers_rise_and_come_back_on_receive(fifo):
    numbers = [fifo.send()["SequenceNumber"] for _ in range(5)]
    assert [int(number) for number in numbers] == sorted({int(number) for number in numbers})
    assert [message["Attributes"]["SequenceNumber"] for message in fifo.receive()] == numbers


def test_duplicate_gets_the_originals_ids_and_its_own_digest(fifo):
    original = fifo.send("first", dedup="d")
    duplicate = fifo.send("second", dedup="d")
    assert duplicate == original | {"MD5OfMessageBody": hashlib.md5(b"second").hexdigest()}
    assert bodies(fifo.receive()) == ["first"]


def test_duplicate_inside_a_batch_is_stored_once(fifo):
    ids = {"MessageGroupId": "g", "MessageDeduplicationId": "d"}
    first, second = fifo.send_batch({"MessageBody": body, **ids} for body in "ab")["Successful"]
    assert first["MessageId"] == second["MessageId"]
    assert bodies(fifo.receive()) == ["a"]


def test_deduplication_outlives_the_message_but_not_a_purge(fifo):
    fifo.send("original", dedup="d")
    assert bodies(fifo.drain()) == ["original"]
    fifo.send("duplicate", dedup="d")
    fifo.send("other", dedup="e")
    assert bodies(fifo.drain()) == ["other"]
    fifo.purge()
    fifo.send("after the purge", dedup="d")
    assert bodies(fifo.drain()) == ["after the purge"]


def test_content_id_is_the_bodys_sha256_and_shares_a_space_with_explicit_ids(fifo):
    digest = "ca0df2c95aa144c1d0ff2ff3c8f967fdc1de9ef0c4120b3726416701b519d619"
    fifo.set(ContentBasedDeduplication=True)
    by_content = {"MessageBody": "m1", "MessageGroupId": "group"}
    fifo.call("send_message", **by_content)
    fifo.call(
        "send_message", **by_content, MessageAttributes={"a": {"DataType": "String", "StringValue": "b"}}
    )
    fifo.send("another body", dedup=digest)
    fifo.send("m1", dedup="explicit")
    received = [(m["Body"], m["Attributes"]["MessageDeduplicationId"]) for m in fifo.receive()]
    assert received == [("m1", digest), ("m1", "explicit")]


@pytest.mark.parametrize(
    ("scope", "limit", "stored"),
    [
        ("queue", "perQueue", ["a:bc"]),
        ("messageGroup", "perQueue", ["a:bc", "b:bc"]),
        ("messageGroup", "perMessageGroupId", ["a:bc", "b:bc"]),
    ],
)
def test_scope_decides_whether_groups_share_ids(new_queue, scope, limit, stored):
    fifo = new_queue(fifo=True, DeduplicationScope=scope, FifoThroughputLimit=limit)
    for group, dedup in [("a", "bc"), ("a", "bc"), ("b", "bc"), ("ab", "c")]:
        fifo.send(f"{group}:{dedup}", group, dedup)
    assert bodies(fifo.drain()) == [*stored, "ab:c"]


@pytest.mark.parametrize(
    ("sent", "taken", "deleted", "timed_out", "then"),
    [
        ("1234", "1", "", "", ""),
        ("1234", "12", "1", "", ""),
        ("1234", "12", "2", "", ""),
        ("1234", "12", "12", "", "34"),
        ("1234", "12", "", "12", "1234"),
        ("12", "12", "", "1", "1"),
        ("123", "123", "", "23", ""),
        ("123", "123", "", "13", "1"),
        ("123", "123", "", "12", "12"),
    ],
)
def test_group_offers_the_visible_run_at_its_head(fifo, sent, taken, deleted, timed_out, then):
    fifo.send_all(sent)
    held = {message["Body"]: message for message in fifo.receive(limit=len(taken))}
    assert "".join(held) == taken
    for body in deleted:
        fifo.delete(held[body])
    for body in timed_out:
        fifo.hide(held[body], 1)
    in_flight = len(taken) - len(deleted) - len(timed_out)
    eventually(lambda: fifo.counts() == (len(sent) - len(deleted) - in_flight, in_flight, 0))
    assert "".join(bodies(fifo.receive())) == then


def test_released_head_brings_back_the_followers_it_held_up(fifo):
    fifo.send_all("123")
    head, *followers = fifo.receive()
    for message in followers:
        fifo.release(message)
    assert fifo.receive() == []
    fifo.release(head)
    assert bodies(fifo.receive()) == list("123")


def test_purge_unlocks_a_group(fifo):
    fifo.send_all(["in flight", "waiting"])
    fifo.receive_one()
    fifo.purge()
    fifo.send("new")
    assert bodies(fifo.receive()) == ["new"]


def test_receive_empties_one_group_before_the_next(fifo):
    for body in ["a1", "b1", "c1", "a2", "b2", "a3"]:
        fifo.send(body, group=body[0])
    assert bodies(fifo.receive(limit=4)) == ["a1", "a2", "a3", "b1"]
    assert bodies(fifo.receive()) == ["c1"]


def test_released_group_goes_behind_those_waiting(fifo):
    for group in "abc":
        fifo.send(group, group)
    served = []
    for _ in range(6):
        message = fifo.receive_one()
        served.append(message["Body"])
        fifo.release(message)
    assert served == list("abcabc")


def test_locked_backlog_does_not_hide_other_groups(fifo):
    fifo.send_all(map(str, range(300)), group="stuck")
    fifo.receive_one()
    fifo.send("free", group="other")
    assert bodies(fifo.receive()) == ["free"]


def test_retried_attempt_returns_the_same_messages_and_handles(fifo):
    for group in "abc":
        fifo.send(group, group)
    first = fifo.receive(limit=2, ReceiveRequestAttemptId="attempt")
    assert bodies(first) == ["a", "b"]
    assert fifo.receive(limit=2, ReceiveRequestAttemptId="attempt") == first
    assert bodies(fifo.receive(ReceiveRequestAttemptId="another")) == ["c"]


def test_retried_attempt_restarts_the_timeout(fifo):
    fifo.send()
    first = fifo.receive(VisibilityTimeout=4, ReceiveRequestAttemptId="attempt")
    assert fifo.receive(VisibilityTimeout=300, ReceiveRequestAttemptId="attempt") == first
    assert fifo.receive(wait=5) == []


@pytest.mark.parametrize("change", ["delete", "extend"])
def test_attempt_cannot_be_retried_once_a_message_was_touched(fifo, change):
    fifo.send_all("ab")
    fifo.send("c", group="other")
    touched, _ = fifo.receive(limit=2, ReceiveRequestAttemptId="attempt")
    if change == "delete":
        fifo.delete(touched)
    else:
        fifo.hide(touched, 300)
    reason = "The receiveRequestAttemptId is not valid anymore since the receive call is not retryable."
    with invalid_value("ReceiveRequestAttemptId", "attempt", reason):
        fifo.receive(limit=2, ReceiveRequestAttemptId="attempt")
    assert bodies(fifo.receive()) == ["c"]


def test_empty_attempt_is_not_remembered(fifo):
    assert fifo.receive(ReceiveRequestAttemptId="attempt") == []
    fifo.send("a")
    assert bodies(fifo.receive(ReceiveRequestAttemptId="attempt")) == ["a"]


def test_group_on_a_standard_queue_is_a_label_and_no_lock(queue):
    assert "SequenceNumber" not in queue.send(group="tenant")
    queue.send(group="tenant")
    for _ in range(2):
        attributes = queue.receive_one()["Attributes"]
        assert attributes["MessageGroupId"] == "tenant"
        assert "SequenceNumber" not in attributes


@pytest.mark.parametrize("quiet", ["quiet", None])
def test_flood_does_not_delay_a_quiet_tenant_and_is_not_throttled(queue, quiet):
    queue.send_all(["noise"] * 100, group="noisy")
    for _ in range(4):
        assert len(queue.receive()) == 10
    queue.send("urgent", group=quiet)
    assert queue.receive_one()["Body"] == "urgent"
    assert bodies(queue.drain()) == ["noise"] * 60


def test_noisy_tenant_with_fewest_in_flight_goes_first(queue):
    for tenant, count in [("louder", 50), ("loud", 30)]:
        queue.send_all([tenant] * count, group=tenant)
        while queue.receive():
            pass
    for tenant in ["louder", "loud"]:
        queue.send(tenant, group=tenant)
    assert queue.receive_one()["Body"] == "loud"
