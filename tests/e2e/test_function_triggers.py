"""Queues feed functions: a message leaves only after success, and throttling costs it nothing."""

import json
import time

import pytest

from support.functions import PYTHON, Functions
from support.queues import eventually, refused

NOTE_BATCHES = (
    "exports.handler = async (e) => console.log('note', JSON.stringify(e.Records.map((r) => r.body)))"
)
NOTE_WORK = """import json, time
def handler(event, context):
    start = time.time()
    time.sleep(0.05)
    for r in event.get("Records", []):
        count = int(r["attributes"]["ApproximateReceiveCount"])
        print("note", json.dumps({"body": r["body"], "count": count, "start": start, "end": time.time()}))
"""


def drained(queue):
    eventually(lambda: queue.counts() == (0, 0, 0), timeout_s=100)


def most_at_once(notes):
    spans = {note["start"]: note["end"] for note in notes}
    return max(sum(start <= moment < end for start, end in spans.items()) for moment in spans)


@pytest.mark.threads
def test_a_record_is_as_amazon_writes_it(functions):
    f = functions.create("exports.handler = async (e) => console.log('note', JSON.stringify(e))")
    queue = functions.queue(fifo=True)
    f.trigger(queue)
    attributes = {
        "n": {"DataType": "Number", "StringValue": "6"},
        "b": {"DataType": "Binary", "BinaryValue": b"\0\1"},
    }
    sent = queue.send('é"\n', "g", "d", MessageAttributes=attributes)
    [[record]] = [note["Records"] for note in f.notes(1)]
    lists = {"stringListValues": [], "binaryListValues": []}
    assert record.pop("receiptHandle")
    assert record.pop("attributes").keys() == {
        "ApproximateReceiveCount",
        "SentTimestamp",
        "SenderId",
        "SequenceNumber",
        "ApproximateFirstReceiveTimestamp",
        "MessageGroupId",
        "MessageDeduplicationId",
    }
    assert record == {
        "messageId": sent["MessageId"],
        "body": 'é"\n',
        "md5OfBody": sent["MD5OfMessageBody"],
        "md5OfMessageAttributes": sent["MD5OfMessageAttributes"],
        "messageAttributes": {
            "n": {"stringValue": "6", "dataType": "Number", **lists},
            "b": {"binaryValue": "AAE=", "dataType": "Binary", **lists},
        },
        "eventSource": "aws:sqs",
        "eventSourceARN": queue.arn,
        "awsRegion": "us-east-1",
    }
    drained(queue)


def test_a_batch_goes_when_it_is_full_or_its_window_ends(functions):
    f, queue = functions.create(NOTE_BATCHES), functions.queue()
    trigger = f.trigger(queue, BatchSize=25, MaximumBatchingWindowInSeconds=300)
    queue.send_all(map(str, range(50)))
    assert [len(batch) for batch in f.notes(2)] == [25, 25]
    f.api.update_event_source_mapping(UUID=trigger, MaximumBatchingWindowInSeconds=1)
    queue.send_all("abc")
    assert sorted(f.notes(3)[2]) == ["a", "b", "c"]
    drained(queue)


@pytest.mark.parametrize("settings", [{}, {"BatchSize": 100, "MaximumBatchingWindowInSeconds": 1}])
def test_an_event_stays_within_six_mib_and_costs_no_message_a_receive(functions, settings):
    code = """exports.handler = async (e) => {
        const size = JSON.stringify(e).length;
        for (const r of e.Records)
            console.log("note", JSON.stringify([size, r.attributes.ApproximateReceiveCount]));
    }"""
    f, queue = functions.create(code, MemorySize=512), functions.queue(MaximumMessageSize=1 << 20)
    for size in [1 << 20, 400_000] * 4:
        queue.send('"' * size)
    f.trigger(queue, **settings)
    sizes, counts = zip(*f.notes(8), strict=True)
    assert 4 << 20 < max(sizes) <= 6 << 20
    assert counts == ("1",) * 8


def test_a_failing_message_is_retried_and_then_dead_lettered(functions):
    dead = functions.queue()
    queue = functions.queue(VisibilityTimeout=2, RedrivePolicy=dead.redrive_policy(2))
    functions.create("def handler(e, c): raise ValueError", PYTHON, Timeout=2).trigger(queue)
    queue.send("poison")
    eventually(lambda: dead.counts() == (1, 0, 0))


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        ("{batchItemFailures: [{itemIdentifier: e.Records[1].messageId}]}", 1),
        ("undefined", 0),
        ("{batchItemFailures: null}", 0),
        ("{batchItemFailures: [{itemIdentifier: 'other'}]}", 3),
        ("{batchItemFailures: [{id: e.Records[1].messageId}]}", 3),
        ("'text'", 3),
    ],
)
def test_a_partial_failure_keeps_only_what_it_names(functions, answer, kept):
    f = functions.create(f"exports.handler = async (e) => {{ console.log('note 1'); return {answer} }}")
    queue = functions.queue(fifo=True)
    queue.send_all("abc")
    trigger = f.trigger(queue, FunctionResponseTypes=["ReportBatchItemFailures"])
    eventually(lambda: any(line.startswith("REPORT") for line in f.lines()))
    f.api.delete_event_source_mapping(UUID=trigger)
    assert queue.counts() == (0, kept, 0)


def test_a_filter_drops_and_counts_what_does_not_match(functions):
    f, queue = functions.create(NOTE_BATCHES), functions.queue()
    patterns = [{"body": {"price": [{"numeric": [">", 10]}]}}, {"body": [{"prefix": "urgent"}]}]
    f.trigger(queue, FilterCriteria={"Filters": [{"Pattern": json.dumps(p)} for p in patterns]})
    queue.send_all(['{"price":  11}', '{"price": 9}', "urgent!", "plain", '{"other": 1}'])
    drained(queue)
    assert sorted(body for batch in f.notes(1) for body in batch) == ["urgent!", '{"price":  11}']
    cloudwatch = functions.server.client("cloudwatch")
    now = time.time()
    eventually(
        lambda: (
            sum(
                point["Sum"]
                for point in cloudwatch.get_metric_statistics(
                    Namespace="AWS/SQS",
                    MetricName="NumberOfMessagesFilteredOut",
                    Dimensions=[{"Name": "QueueName", "Value": queue.name}],
                    StartTime=now - 600,
                    EndTime=now + 600,
                    Period=60,
                    Statistics=["Sum"],
                )["Datapoints"]
            )
            == 3
        )
    )


@pytest.mark.threads
def test_triggers_and_events_share_one_slot_and_no_message_is_received_twice(functions):
    f, dead = functions.create(NOTE_WORK, PYTHON, reserved=1), functions.queue()
    queues = [functions.queue(RedrivePolicy=dead.redrive_policy(1)) for _ in range(3)]
    for queue in queues:
        f.trigger(queue, BatchSize=2)
    assert f.result({}) is None  # idle triggers throttle nothing
    for index, queue in enumerate(queues):
        queue.send_all(f"{index}-{n}" for n in range(10))
        f.send_event({"Records": [{"body": f"event-{index}", "attributes": {"ApproximateReceiveCount": 1}}]})
    notes = f.notes(33)
    assert len({note["body"] for note in notes}) == len(notes) == 33
    assert {note["count"] for note in notes} == {1}
    assert most_at_once(notes) == 1
    assert dead.counts() == (0, 0, 0)


def test_the_servers_own_limit_is_shared_by_all_functions(new_server):
    functions = Functions(new_server("--function-concurrency", 2))
    pairs = [(functions.create(NOTE_WORK, PYTHON), functions.queue()) for _ in range(3)]
    for f, queue in pairs:
        f.trigger(queue, BatchSize=1)
    for _, queue in pairs:
        queue.send_all("abcdef")
    notes = [note for f, _ in pairs for note in f.notes(6)]
    assert most_at_once(notes) <= 2
    assert [note["count"] for note in notes] == [1] * 18


def test_concurrency_grows_past_five_and_stops_at_the_maximum(functions):
    f, queue = functions.create("import time\ndef handler(e, c): time.sleep(50)", PYTHON), functions.queue()
    queue.send_all("x" * 9)
    trigger = f.trigger(queue, BatchSize=1, ScalingConfig={"MaximumConcurrency": 2})
    eventually(lambda: sum(line.startswith("START") for line in f.lines()) == 2)
    assert queue.counts() == (7, 2, 0)
    f.api.update_event_source_mapping(UUID=trigger, ScalingConfig={"MaximumConcurrency": 7})
    eventually(lambda: sum(line.startswith("START") for line in f.lines()) == 7)
    assert queue.counts() == (2, 7, 0)


def test_functions_on_one_fifo_queue_share_its_groups_in_order(functions):
    queue, shops = functions.queue(fifo=True), [functions.create(NOTE_WORK, PYTHON) for _ in range(2)]
    for shop in shops:
        shop.trigger(queue, BatchSize=3)
    for group in "abcd":
        queue.send_all((f"{group}{n:02}" for n in range(15)), group)
    drained(queue)
    notes = eventually(lambda: len(found := shops[0].notes(1) + shops[1].notes(1)) == 60 and found)
    for group in "abcd":
        of_group = sorted((n for n in notes if n["body"][0] == group), key=lambda note: note["start"])
        assert [note["body"] for note in of_group] == [f"{group}{n:02}" for n in range(15)]
        assert most_at_once(of_group) == 1


@pytest.mark.parametrize("obstacle", ["disabled", "no concurrency", "no function", "no trigger"])
def test_a_trigger_that_cannot_run_takes_nothing_until_it_can(functions, obstacle):
    f, queue = functions.create(NOTE_WORK, PYTHON), functions.queue()
    trigger = f.trigger(queue)
    block, unblock = {
        "disabled": [
            lambda on=on: f.api.update_event_source_mapping(UUID=trigger, Enabled=on) for on in (False, True)
        ],
        "no concurrency": [
            lambda: f.call("put_function_concurrency", ReservedConcurrentExecutions=0),
            lambda: f.call("delete_function_concurrency"),
        ],
        "no function": [
            lambda: f.call("delete_function"),
            lambda: functions.create(NOTE_WORK, PYTHON, FunctionName=f.name),
        ],
        "no trigger": [lambda: f.api.delete_event_source_mapping(UUID=trigger), lambda: f.trigger(queue)],
    }[obstacle]
    block()
    queue.send()
    assert queue.counts() == (1, 0, 0)
    unblock()
    assert f.notes(1)[0]["count"] == 1


def test_a_trigger_has_its_roles_rights_and_says_when_it_loses_them(functions):
    queue, role = functions.queue(), functions.new_role("sqs:*")
    with refused(
        "InvalidParameterValueException",
        "The function execution role does not have permissions to call DeleteMessage on SQS",
    ):
        functions.create(Role=functions.new_role("sqs:ReceiveMessage")).trigger(queue)
    f, name = functions.create(NOTE_BATCHES, Role=role), role.rpartition("/")[2]
    f.trigger(queue)
    functions.iam.delete_role_policy(RoleName=name, PolicyName="own")
    queue.send("waits")
    eventually(lambda: any("is not authorized to perform" in line for line in f.lines()))
    assert queue.counts() == (1, 0, 0)
    usual = "arn:aws:iam::aws:policy/service-role/AWSLambdaSQSQueueExecutionRole"
    functions.iam.attach_role_policy(RoleName=name, PolicyArn=usual)
    assert f.notes(1) == [["waits"]]


def test_code_triggers_and_events_survive_a_crash(new_server):
    functions = Functions(new_server())
    f, queue = functions.create(NOTE_BATCHES, reserved=0), functions.queue()
    f.trigger(queue)
    queue.send("message")
    f.send_event({"Records": [{"body": "event"}]})
    functions.server.crash_and_restart()
    f.call("delete_function_concurrency")
    assert sorted(f.notes(2)) == [["event"], ["message"]]


def test_a_stopping_server_lets_a_batch_finish(new_server):
    functions = Functions(new_server())
    f, queue = (
        functions.create("import time\ndef handler(e, c): print('note 1'); time.sleep(2)", PYTHON),
        functions.queue(),
    )
    f.trigger(queue)
    queue.send()
    f.notes(1)
    functions.server.restart()
    assert queue.counts() == (0, 0, 0)


@pytest.mark.slow
def test_a_failed_event_is_retried_and_then_goes_to_the_dead_letter_target(functions):
    dead = functions.queue()
    f = functions.create(
        "def handler(e, c): print('note', 1); raise ValueError('no\\0way')",
        PYTHON,
        DeadLetterConfig={"TargetArn": dead.arn},
    )
    f.call("put_function_event_invoke_config", MaximumRetryAttempts=1)
    f.send_event({"n": 1})
    [message] = eventually(lambda: dead.receive(wait=20), timeout_s=150)
    attributes = {name: value["StringValue"] for name, value in message["MessageAttributes"].items()}
    assert message["Body"] == '{"n": 1}'
    assert (attributes["ErrorCode"], attributes["ErrorMessage"]) == ("200", "no way")
    assert f.notes(2) == [1, 1]
    assert f.lines().count(f"START RequestId: {attributes['RequestID']} Version: $LATEST\n") == 2


def test_a_topic_delivers_to_a_function_that_permits_it(functions):
    f, sns = (
        functions.create("exports.handler = async (e) => console.log('note', JSON.stringify(e))"),
        functions.server.client("sns"),
    )
    topic, dead = sns.create_topic(Name=f.name)["TopicArn"], functions.queue()
    dead.set(
        Policy={
            "Statement": [{"Effect": "Allow", "Principal": "*", "Action": "sqs:SendMessage", "Resource": "*"}]
        }
    )
    redrive = {"RedrivePolicy": json.dumps({"deadLetterTargetArn": dead.arn})}
    subscription = sns.subscribe(TopicArn=topic, Protocol="lambda", Endpoint=f.arn, Attributes=redrive)[
        "SubscriptionArn"
    ]
    sns.publish(TopicArn=topic, Message="refused")
    eventually(lambda: dead.counts() == (1, 0, 0))
    f.call(
        "add_permission",
        StatementId="topic",
        Action="lambda:InvokeFunction",
        Principal="sns.amazonaws.com",
        SourceArn=topic,
    )
    sns.publish(
        TopicArn=topic, Message="hello", MessageAttributes={"k": {"DataType": "String", "StringValue": "v"}}
    )
    [[record]] = [note["Records"] for note in f.notes(1)]
    assert (record["EventSource"], record["EventSubscriptionArn"]) == ("aws:sns", subscription)
    assert (record["Sns"]["Message"], record["Sns"]["Subject"]) == ("hello", None)
    assert record["Sns"]["MessageAttributes"] == {"k": {"Type": "String", "Value": "v"}}
