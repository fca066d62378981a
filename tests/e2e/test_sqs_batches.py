"""What fails a whole batch, and what fails only its entry."""

import pytest

from support.queues import bodies, invalid, numbered, refused

MIB = 1024 * 1024
ENTRY_FOR = {
    "send_message_batch": {"MessageBody": "body"},
    "delete_message_batch": {"ReceiptHandle": "malformed"},
    "change_message_visibility_batch": {"ReceiptHandle": "malformed", "VisibilityTimeout": 0},
}
BAD_ID = (
    "~InvalidBatchEntryId",
    "A batch entry id can only contain alphanumeric characters, hyphens and underscores. "
    "It can be at most 80 letters long.",
)
WHOLE_BATCH_FAULTS = {
    "no entries": ([], ("~EmptyBatchRequest",)),
    "eleven entries": (
        list("abcdefghijk"),
        ("~TooManyEntriesInBatchRequest", "Maximum number of entries per request are 10. You have sent 11."),
    ),
    "empty id": (["a", ""], BAD_ID),
    "long id": (["a", "b" * 81], BAD_ID),
    "period in an id": (["a", "b.c"], BAD_ID),
    "repeated id": (["a", "b", "a"], ("~BatchEntryIdsNotDistinct",)),
}


def outcome(reply):
    """The ids that succeeded, and the code for each that failed."""
    assert all(entry["SenderFault"] is True and entry["Message"] for entry in reply.get("Failed", []))
    failed = {entry["Id"]: entry["Code"] for entry in reply.get("Failed", [])}
    return sorted(entry["Id"] for entry in reply.get("Successful", [])), failed


def change_visibility(queue, *changes):
    entries = ({"ReceiptHandle": m["ReceiptHandle"], "VisibilityTimeout": seconds} for m, seconds in changes)
    return queue.call("change_message_visibility_batch", Entries=numbered(entries))


@pytest.mark.parametrize("method", ENTRY_FOR)
@pytest.mark.parametrize(("ids", "error"), WHOLE_BATCH_FAULTS.values(), ids=WHOLE_BATCH_FAULTS)
def test_bad_ids_fail_the_whole_batch_before_any_entry_is_read(queue, method, ids, error):
    with refused(*error):
        queue.call(method, Entries=[{"Id": entry_id, **ENTRY_FOR[method]} for entry_id in ids])
    assert queue.counts() == (0, 0, 0)


def test_each_result_belongs_to_its_entry(queue):
    ids = ["a", "A", "0_-", "i" * 80, *"bcdefg"]
    reply = queue.call("send_message_batch", Entries=[{"Id": i, "MessageBody": i} for i in ids])
    assert "Failed" not in reply
    sent = {entry["Id"]: (entry["MessageId"], entry["MD5OfMessageBody"]) for entry in reply["Successful"]}
    messages = queue.receive()
    assert bodies(messages) == ids
    assert sent == {message["Body"]: (message["MessageId"], message["MD5OfBody"]) for message in messages}


@pytest.mark.parametrize(
    ("entry", "code"),
    [
        ({"MessageBody": "bell \x07"}, "InvalidMessageContents"),
        ({"MessageBody": ""}, "EmptyValue"),
        ({"MessageBody": "a", "DelaySeconds": 901}, "InvalidParameterValue"),
        (
            {"MessageBody": "a", "MessageAttributes": {"a": {"DataType": "Number", "StringValue": "x"}}},
            "InvalidParameterValue",
        ),
    ],
)
def test_bad_message_fails_only_its_entry(queue, entry, code):
    reply = queue.send_batch([{"MessageBody": "before"}, entry, {"MessageBody": "after"}])
    assert outcome(reply) == (["0", "2"], {"1": code})
    assert bodies(queue.receive()) == ["before", "after"]


def test_queues_size_limit_applies_to_each_entry_and_not_the_total(new_queue):
    queue = new_queue(MaximumMessageSize=1024)
    reply = queue.send_batch({"MessageBody": "a" * size} for size in [1024, 1025, 1024])
    assert outcome(reply) == (["0", "2"], {"1": "InvalidParameterValue"})
    assert reply["Failed"][0]["Message"] == (
        "One or more parameters cannot be validated. Reason: Message must be shorter than 1024 bytes."
    )


def test_batch_may_total_exactly_one_mebibyte(queue):
    half = "a" * (MIB // 2)
    text = f"Batch requests cannot be longer than {MIB} bytes. You have sent {MIB + 1} bytes."
    with refused("~BatchRequestTooLong", text):
        queue.send_all([half, half + "a"])
    queue.send_all([half, half])
    assert queue.counts() == (2, 0, 0)


def test_each_entry_has_its_own_delay(queue):
    queue.send_batch([{"MessageBody": "later", "DelaySeconds": 900}, {"MessageBody": "now"}])
    assert bodies(queue.receive()) == ["now"]
    assert queue.counts() == (0, 1, 1)


@pytest.mark.parametrize(
    ("left_out", "message"),
    [
        ("MessageGroupId", "The request must contain the parameter MessageGroupId."),
        (
            "MessageDeduplicationId",
            "The queue should either have ContentBasedDeduplication enabled "
            "or MessageDeduplicationId provided explicitly",
        ),
    ],
)
def test_fifo_entry_without_an_id_fails_the_whole_batch(fifo, left_out, message):
    whole = {"MessageBody": "a", "MessageGroupId": "g", "MessageDeduplicationId": "d"}
    with invalid(message):
        fifo.send_batch([whole, {name: value for name, value in whole.items() if name != left_out}])
    assert fifo.counts() == (0, 0, 0)


def test_bad_handle_fails_only_its_entry(new_queue, either_queue):
    other = new_queue()
    other.send()
    either_queue.send_all("ab")
    first, second = either_queue.receive()
    mixed = [first, {"ReceiptHandle": "malformed"}, other.receive_one(), second]
    expected = (["0", "3"], {"1": "ReceiptHandleIsInvalid", "2": "ReceiptHandleIsInvalid"})
    assert outcome(change_visibility(either_queue, *((message, 300) for message in mixed))) == expected
    assert outcome(either_queue.delete_batch(mixed)) == expected
    assert either_queue.counts() == (0, 0, 0)


def test_older_handle_in_a_batch_works_only_on_a_standard_queue(either_queue):
    either_queue.send()
    older = either_queue.receive_one(VisibilityTimeout=0)
    either_queue.receive_one()
    expected = ([], {"0": "InvalidParameterValue"}) if either_queue.fifo else (["0"], {})
    assert outcome(change_visibility(either_queue, (older, 300))) == expected
    assert outcome(either_queue.delete_batch([older])) == expected


@pytest.mark.parametrize(("timeouts", "counts"), [((0, 300), (0, 1, 0)), ((300, 0), (1, 0, 0))])
def test_last_entry_for_a_handle_wins(queue, timeouts, counts):
    queue.send()
    message = queue.receive_one()
    assert outcome(change_visibility(queue, *((message, seconds) for seconds in timeouts))) == (
        ["0", "1"],
        {},
    )
    assert queue.counts() == counts
    assert outcome(queue.delete_batch([message, message])) == (["0", "1"], {})


def test_bad_timeout_fails_only_its_entry(queue):
    queue.send_all("ab")
    first, second = queue.receive()
    reply = change_visibility(queue, (first, 43201), (second, 0))
    assert outcome(reply) == (["1"], {"0": "InvalidParameterValue"})
    assert bodies(queue.receive()) == ["b"]
