"""Redrive policies, the move to a dead-letter queue, and the tasks that move messages back."""

import base64
import json
import time
import uuid

import pytest

from support.queues import Queue, bodies, eventually, invalid, invalid_value, refused
from support.server import ACCOUNT

ABSENT_ARN = f"arn:aws:sqs:us-east-1:{ACCOUNT}:absent"
CANNOT_ALLOW = "Amazon SQS can't create the redrive allow policy"


@pytest.fixture
def dead(new_queue):
    return new_queue(VisibilityTimeout=600)


@pytest.fixture
def source(new_queue, dead):
    return new_queue(RedrivePolicy=dead.redrive_policy())


def fail_all(source):
    """Receives without deleting until everything has gone to the dead-letter queue."""
    for _ in range(50):
        source.receive(VisibilityTimeout=0)
        if source.counts() == (0, 0, 0):
            return
    raise AssertionError(f"messages stay on the source: {source.counts()}")


def start_task(dead, **parameters):
    return dead.sqs.start_message_move_task(SourceArn=dead.arn, **parameters)["TaskHandle"]


def tasks(dead, **parameters):
    return dead.sqs.list_message_move_tasks(SourceArn=dead.arn, **parameters).get("Results", [])


def ended_task(dead):
    eventually(lambda: tasks(dead)[0]["Status"] not in ("RUNNING", "CANCELLING"))
    return tasks(dead)[0]


def wait_for_progress(dead):
    eventually(lambda: tasks(dead)[0]["ApproximateNumberOfMessagesMoved"])


def not_found(text):
    return refused("ResourceNotFoundException", text, status=404)


@pytest.mark.parametrize("count", [1, "7", 1000])
def test_policy_reads_back_compact_with_a_number(queue, dead, count):
    queue.set(RedrivePolicy={"maxReceiveCount": count, "deadLetterTargetArn": dead.arn})
    assert queue.get("RedrivePolicy") == f'{{"deadLetterTargetArn":"{dead.arn}","maxReceiveCount":{count}}}'


def test_bad_redrive_policy_is_refused(queue, fifo, dead):
    for policy in [
        dead.redrive_policy(0),
        dead.redrive_policy(1001),
        {"deadLetterTargetArn": dead.arn},
        {"maxReceiveCount": 1},
        {"deadLetterTargetArn": ABSENT_ARN, "maxReceiveCount": 1},
    ]:
        with invalid():
            queue.set(RedrivePolicy=policy)
    with refused("InvalidAttributeValue"):
        queue.set(RedrivePolicy="{")
    for one, other in [(queue, fifo), (fifo, queue)]:
        policy = json.dumps(other.redrive_policy())
        reason = "Dead-letter queue must be same type of queue as the source.."
        with invalid_value("RedrivePolicy", policy, reason):
            one.set(RedrivePolicy=policy)
        assert one.get("RedrivePolicy") is None


def test_target_is_found_by_name_whatever_its_account_and_region(queue, dead):
    pasted = f"arn:aws:sqs:eu-west-1:123456789012:{dead.name}"
    queue.set(RedrivePolicy={"deadLetterTargetArn": pasted, "maxReceiveCount": 1})
    queue.send()
    fail_all(queue)
    assert dead.counts() == (1, 0, 0)


def test_queue_may_be_its_own_target_and_loses_nothing(queue):
    queue.set(RedrivePolicy=queue.redrive_policy())
    queue.send()
    for _ in range(4):
        queue.receive(VisibilityTimeout=0)
    assert queue.counts() == (1, 0, 0)


def test_message_moves_on_the_receive_after_its_last(new_queue, is_fifo):
    dead = new_queue(fifo=is_fifo)
    source = new_queue(fifo=is_fifo, RedrivePolicy=dead.redrive_policy(2))
    trace = {"DataType": "String", "StringValue": "Root=1-5759e988-bd862e3fe1be46a994272793"}
    source.send(
        "poison",
        MessageAttributes={"a": {"DataType": "Binary", "BinaryValue": b"\x00"}},
        MessageSystemAttributes={"AWSTraceHeader": trace},
    )
    first = source.receive_one(VisibilityTimeout=0)
    source.receive_one(VisibilityTimeout=0)
    assert dead.counts() == (0, 0, 0)
    source.send("next")
    assert bodies(source.receive()) == ["next"]
    assert source.counts() == (0, 1, 0)

    letter = dead.receive_one()
    for member in ["MessageId", "Body", "MD5OfBody", "MessageAttributes", "MD5OfMessageAttributes"]:
        assert letter[member] == first[member]
    expected = first["Attributes"] | {"ApproximateReceiveCount": "3", "DeadLetterQueueSourceArn": source.arn}
    if is_fifo:
        expected["MessageDeduplicationId"] = first["MessageId"]
        expected["SequenceNumber"] = letter["Attributes"]["SequenceNumber"]
    assert letter["Attributes"] == expected


def test_targets_delay_and_size_limit_do_not_stop_a_move(source, dead):
    dead.set(DelaySeconds=900, MaximumMessageSize=1024)
    source.send("a" * 2000)
    fail_all(source)
    assert bodies(dead.receive()) == ["a" * 2000]


@pytest.mark.parametrize("obstacle", ["deleted", "denied"])
def test_message_stays_deliverable_when_it_cannot_move(source, dead, obstacle):
    source.send("a")
    if obstacle == "deleted":
        dead.destroy()
    else:
        dead.set(RedriveAllowPolicy={"redrivePermission": "denyAll"})
    for _ in range(3):
        assert bodies(source.receive(VisibilityTimeout=0)) == ["a"]


def test_allow_policy_decides_who_may_name_the_queue(new_queue, dead):
    listed, unlisted = new_queue(), new_queue()
    printed = f"RedrivePolicy(maxReceiveCount=1, deadLetterTargetArn={dead.arn})"
    reason = (
        "The value for the dead-letter queue's RedriveAllowPolicy attribute "
        "prevents you from completing this request."
    )
    for policy, allowed in [
        ({"redrivePermission": "denyAll"}, []),
        ({"redrivePermission": "byQueue", "sourceQueueArns": [ABSENT_ARN, listed.arn]}, [listed]),
        ({"redrivePermission": "allowAll"}, [listed, unlisted]),
    ]:
        dead.set(RedriveAllowPolicy=policy)
        for queue in [listed, unlisted]:
            if queue in allowed:
                queue.set(RedrivePolicy=dead.redrive_policy())
            else:
                with invalid_value("RedrivePolicy", printed, reason):
                    queue.set(RedrivePolicy=dead.redrive_policy())


@pytest.mark.parametrize(
    ("permission", "arns", "reason"),
    [
        ("byQueue", 11, "The maximum number of source queue ARNs you can specify is 10."),
        (
            "byQueue",
            0,
            "When you specify the byQueue permission type, "
            "you must also specify one or more sourceQueueArns values.",
        ),
        (
            "allowAll",
            1,
            "To specify one or more source queue ARNs, you must set redrivePermission to byQueue.",
        ),
    ],
)
def test_allow_policy_lists_1_to_10_queues_and_only_by_queue(dead, permission, arns, reason):
    listed = {"sourceQueueArns": [f"{ABSENT_ARN}{index}" for index in range(arns)]} if arns else {}
    policy = json.dumps({"redrivePermission": permission, **listed})
    with invalid_value("RedriveAllowPolicy", policy, f"{CANNOT_ALLOW}. {reason}"):
        dead.set(RedriveAllowPolicy=policy)


def test_unknown_redrive_permission_is_refused(dead):
    reason = f"{CANNOT_ALLOW}, as it’s in an unsupported format."
    text = f"Invalid value for the parameter RedriveAllowPolicy. Reason: {reason}"
    with refused("InvalidAttributeValue", text):
        dead.set(RedriveAllowPolicy={"redrivePermission": "some"})


def test_sources_are_listed_in_pages_while_they_are_sources(new_queue, dead):
    def listed(**parameters):
        return dead.call("list_dead_letter_source_queues", **parameters)

    assert listed().get("queueUrls", []) == []
    sources = [new_queue(RedrivePolicy=dead.redrive_policy()) for _ in range(3)]
    first = listed(MaxResults=2)
    last = listed(MaxResults=2, NextToken=first["NextToken"])
    assert first["queueUrls"] + last["queueUrls"] == sorted(source.url for source in sources)
    assert "NextToken" not in last
    sources[0].set(RedrivePolicy="")
    sources[1].destroy()
    assert listed() == {"queueUrls": [sources[2].url]}


@pytest.mark.threads
def test_task_returns_each_message_to_its_own_source_as_new(new_queue, is_fifo):
    dead = new_queue(fifo=is_fifo)
    sources = [new_queue(fifo=is_fifo, RedrivePolicy=dead.redrive_policy()) for _ in range(2)]
    attributes = {"a": {"DataType": "String", "StringValue": "b"}}
    sent = []
    for source in sources:
        sent += [source.send(f"{source.name}{n}", "g", MessageAttributes=attributes) for n in range(3)]
        fail_all(source)
    time.sleep(0.01)
    started_ms = int(time.time() * 1000)
    handle = json.loads(base64.b64decode(start_task(dead)))
    assert handle == {"taskId": str(uuid.UUID(handle["taskId"])), "sourceArn": dead.arn}

    task = ended_task(dead)
    assert abs(task.pop("StartedTimestamp") - started_ms) < 60_000
    assert task == {
        "Status": "COMPLETED",
        "SourceArn": dead.arn,
        "ApproximateNumberOfMessagesMoved": 6,
        "ApproximateNumberOfMessagesToMove": 6,
    }
    assert dead.counts() == (0, 0, 0)
    for source in sources:
        messages = source.receive()
        assert bodies(messages) == [f"{source.name}{n}" for n in range(3)]
        for message in messages:
            assert message["MessageId"] not in [reply["MessageId"] for reply in sent]
            assert message["MessageAttributes"] == attributes
            assert message["Attributes"]["ApproximateReceiveCount"] == "1"
            assert message["Attributes"]["MessageGroupId"] == "g"
            assert int(message["Attributes"]["SentTimestamp"]) >= started_ms - 5
            assert "DeadLetterQueueSourceArn" not in message["Attributes"]


def test_task_keeps_to_its_rate_and_destination(source, dead, queue):
    dead.set(RedriveAllowPolicy={"redrivePermission": "denyAll"})
    texts = [str(number) for number in range(15)]
    dead.send_all(texts)
    start = time.monotonic()
    start_task(dead, DestinationArn=queue.arn, MaxNumberOfMessagesPerSecond=5)
    task = ended_task(dead)
    assert time.monotonic() - start > 1.9
    assert task["Status"] == "COMPLETED"
    assert (task["DestinationArn"], task["MaxNumberOfMessagesPerSecond"]) == (queue.arn, 5)
    assert bodies(queue.drain()) == texts
    assert source.counts() == (0, 0, 0)


@pytest.mark.usefixtures("source")
def test_cancelled_task_leaves_messages_where_they_are(sqs, dead, queue):
    texts = [str(number) for number in range(60)]
    dead.send_all(texts)
    handle = start_task(dead, DestinationArn=queue.arn, MaxNumberOfMessagesPerSecond=1)
    [running] = tasks(dead)
    assert (running["Status"], running["TaskHandle"]) == ("RUNNING", handle)
    with invalid(
        "There is already a task running. "
        "Only one active task is allowed for a source queue arn at a given time."
    ):
        start_task(dead)
    wait_for_progress(dead)
    dead.send("late")

    reported = sqs.cancel_message_move_task(TaskHandle=handle)["ApproximateNumberOfMessagesMoved"]
    task = ended_task(dead)
    assert (task["Status"], task["ApproximateNumberOfMessagesToMove"]) == ("CANCELLED", 60)
    assert "TaskHandle" not in task
    moved = task["ApproximateNumberOfMessagesMoved"]
    assert 0 < reported <= moved < 60
    with pytest.raises(sqs.exceptions.ClientError):
        sqs.cancel_message_move_task(TaskHandle=handle)
    time.sleep(1.5)
    assert bodies(queue.drain()) == texts[:moved]
    assert bodies(dead.drain()) == [*texts[moved:], "late"]


@pytest.mark.usefixtures("source")
def test_tasks_are_listed_newest_first_and_one_by_default(dead, queue):
    assert tasks(dead) == []
    for count in [1, 2, 3]:
        dead.send_all("x" * count)
        start_task(dead, DestinationArn=queue.arn)
        ended_task(dead)
    for parameters, counts in [({}, [3]), ({"MaxResults": 2}, [3, 2]), ({"MaxResults": 10}, [3, 2, 1])]:
        assert [task["ApproximateNumberOfMessagesMoved"] for task in tasks(dead, **parameters)] == counts


@pytest.mark.usefixtures("source")
def test_task_fails_when_its_destination_is_deleted(dead, queue):
    dead.send_all("x" * 60)
    start_task(dead, DestinationArn=queue.arn, MaxNumberOfMessagesPerSecond=1)
    queue.destroy()
    task = ended_task(dead)
    assert (task["Status"], task["FailureReason"]) == ("FAILED", "AWS.SimpleQueueService.NonExistentQueue")
    assert dead.counts() == (60 - task["ApproximateNumberOfMessagesMoved"], 0, 0)


@pytest.mark.usefixtures("source")
def test_task_fails_on_a_message_that_came_from_no_queue(dead):
    dead.send("direct")
    start_task(dead)
    task = ended_task(dead)
    assert (task["Status"], task["FailureReason"]) == ("FAILED", "CouldNotDetermineMessageSource")
    assert bodies(dead.receive()) == ["direct"]


def test_task_needs_a_dead_letter_queue_and_a_like_destination(sqs, source, dead, fifo):
    with invalid("Source queue must be configured as a Dead Letter Queue."):
        start_task(source)
    with invalid("The source queue and destination queue must be of the same queue type."):
        start_task(dead, DestinationArn=fifo.arn)
    with not_found("The resource that you specified for the DestinationArn parameter doesn't exist."):
        start_task(dead, DestinationArn=ABSENT_ARN)
    for method in [sqs.start_message_move_task, sqs.list_message_move_tasks]:
        with not_found("The resource that you specified for the SourceArn parameter doesn't exist."):
            method(SourceArn=ABSENT_ARN)
    assert tasks(dead) == []


@pytest.mark.usefixtures("source")
@pytest.mark.parametrize(
    ("call", "parameter", "highest"),
    [(start_task, "MaxNumberOfMessagesPerSecond", 500), (tasks, "MaxResults", 10)],
)
def test_task_parameters_have_ranges(dead, call, parameter, highest):
    reason = f"You must enter a number that's between 1 and {highest}."
    for value in [0, highest + 1]:
        with invalid(f"Value for parameter {parameter} is invalid. Reason: {reason}"):
            call(dead, **{parameter: value})


@pytest.mark.usefixtures("source")
def test_cancel_needs_a_real_task(sqs, dead):
    with invalid("Value for parameter TaskHandle is invalid."):
        sqs.cancel_message_move_task(TaskHandle="nonsense")
    handle = json.dumps({"taskId": str(uuid.uuid4()), "sourceArn": dead.arn}, separators=(",", ":"))
    with not_found("Task does not exist."):
        sqs.cancel_message_move_task(TaskHandle=base64.b64encode(handle.encode()).decode())


@pytest.mark.threads
def test_task_resumes_after_a_crash_and_moves_each_message_once(new_server):
    server = new_server()
    dead = Queue.create(server.client())
    source = Queue.create(dead.sqs, RedrivePolicy=dead.redrive_policy())
    texts = [str(number) for number in range(30)]
    source.send_all(texts)
    fail_all(source)
    order = bodies(dead.receive(VisibilityTimeout=0))
    start_task(dead, MaxNumberOfMessagesPerSecond=5)
    wait_for_progress(dead)
    server.crash_and_restart()
    task = ended_task(dead)
    assert (task["Status"], task["ApproximateNumberOfMessagesMoved"]) == ("COMPLETED", 30)
    returned = bodies(source.drain())
    assert returned[:10] == order
    assert sorted(returned) == sorted(texts)
    assert dead.counts() == (0, 0, 0)
