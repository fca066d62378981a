"""The actions and the attribute that Sluice adds to SQS."""

import functools
import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import clients
from support.extensions import browse, call, dead_letters, pages, refusal
from support.queues import Queue, bodies, eventually, invalid, refused, unique_name

DAY = 86400


@pytest.fixture
def protocol():
    return "json"


def test_browsing_shows_each_state_and_changes_nothing(server, queue):
    held = queue.send("held")["MessageId"]
    queue.receive_one()
    attributes = {"kind": {"DataType": "String", "StringValue": "pizza"}}
    queue.send("waiting", MessageAttributes=attributes)
    queue.send("later", DelaySeconds=600)

    first, second, third = browse(server, queue)
    assert [m["State"] for m in (first, second, third)] == ["InFlight", "Available", "Delayed"]
    assert (first["MessageId"], first["Attributes"]["ApproximateReceiveCount"]) == (held, "1")
    assert first["VisibleTimestamp"] - first["LastReceiveTimestamp"] == 600_000
    assert (second["MessageAttributes"], second["BodyBytes"]) == (attributes, 7)
    assert "ApproximateFirstReceiveTimestamp" not in second["Attributes"]
    assert not any("ReceiptHandle" in m for m in (first, second, third))
    assert bodies(browse(server, queue, State="Delayed")) == ["later"]
    assert queue.counts() == (1, 1, 1)
    assert queue.receive_one()["Attributes"]["ApproximateReceiveCount"] == "1"


def test_every_condition_must_hold(server, either_queue):
    queue = either_queue
    size = {"size": {"DataType": "Number", "StringValue": "12"}}
    texts = ['{"total": 50, "dish": "soup"}', '{"total": 150, "dish": "soup"}', "soup, not JSON"]
    ids = [
        queue.send(texts[0], group="a")["MessageId"],
        queue.send(texts[1], group="b", MessageAttributes=size)["MessageId"],
        queue.send(texts[2], group="a")["MessageId"],
    ]
    for conditions, expected in [
        ({"Text": "soup"}, [0, 1, 2]),
        ({"Text": "Soup"}, []),
        ({"Pattern": '{"total": [{"numeric": [">", 100]}]}'}, [1]),
        ({"AttributeName": "size"}, [1]),
        ({"AttributeName": "size", "AttributeValue": "12"}, [1]),
        ({"AttributeName": "size", "AttributeValue": "1"}, []),
        ({"MessageGroupId": "a"}, [0, 2]),
        ({"MessageGroupId": "a", "Text": "total"}, [0]),
        ({"MessageIds": [ids[2].upper(), ids[0], ids[0], str(uuid.uuid4()), "x"]}, [0, 2]),
        ({"MessageIds": [str(uuid.uuid4())]}, []),
    ]:
        assert bodies(browse(server, queue, **conditions)) == [texts[i] for i in expected], conditions


def test_pages_neither_skip_nor_repeat_and_leave_out_later_arrivals(server, queue):
    texts = [f"message {n}" for n in range(2500)]
    queue.send_all(texts)
    for size in (1000, 333):
        found = pages(server, "BrowseMessages", queue, MaxResults=size, Text="5")
        assert [m["Body"] for page in found for m in page["Messages"]] == [t for t in texts if "5" in t]
        assert sum(page["Scanned"] for page in found) == len(texts)

    first = call(server, "BrowseMessages", queue, MaxResults=1000)
    queue.send("latecomer")
    second = call(server, "BrowseMessages", queue, MaxResults=1000, NextToken=first["NextToken"])
    last = call(server, "BrowseMessages", queue, MaxResults=1000, NextToken=second["NextToken"])
    assert bodies(first["Messages"] + second["Messages"] + last["Messages"]) == texts
    assert "NextToken" not in last


def test_large_bodies_make_short_pages_and_previews_end_on_a_character(server, queue):
    for _ in range(6):
        queue.send("é" * 500_000)
    assert len(call(server, "BrowseMessages", queue)["Messages"]) < 6
    previews = browse(server, queue, MaxBodyBytes=5)
    assert [(m["Body"], m["BodyBytes"]) for m in previews] == [("éé", 1_000_000)] * 6


@pytest.mark.parametrize(
    ("action", "members", "words"),
    [
        ("BrowseMessages", {"State": "Gone"}, "Available, InFlight or Delayed"),
        ("BrowseMessages", {"Pattern": '{"a": []}'}, "Pattern"),
        ("BrowseMessages", {"MaxResults": 1001}, "from 1 to 1000"),
        ("BrowseMessages", {"NextToken": "AAAA"}, "next token"),
        ("BrowseMessages", {"AttributeValue": "x"}, "AttributeName"),
        ("DeleteMatchingMessages", {"Txet": "x"}, "must contain a condition"),
        ("DeleteMatchingMessages", {"Text": ""}, "must not be empty"),
        ("DeleteMatchingMessages", {"Pattern": "{}"}, "Pattern"),
        ("DeleteMatchingMessages", {"MessageIds": []}, "MessageIds"),
        ("RedriveMatchingMessages", {}, "must contain a condition"),
        ("ListBlockedGroups", {}, "Only a FIFO queue"),
    ],
)
def test_a_bad_search_is_refused_and_takes_nothing(server, queue, action, members, words):
    queue.send('{"a": 1}')
    assert words in refusal(server, action, queue, **members)
    assert queue.counts() == (1, 0, 0)


def test_deleting_takes_only_what_matches(server, either_queue):
    either_queue.send_all(f"{'bad' if n % 3 == 0 else 'good'} {n}" for n in range(1500))
    assert sum(p["Deleted"] for p in pages(server, "DeleteMatchingMessages", either_queue, Text="bad")) == 500
    assert bodies(browse(server, either_queue)) == [f"good {n}" for n in range(1500) if n % 3]
    assert sum(p["Deleted"] for p in pages(server, "DeleteMatchingMessages", either_queue, All=True)) == 1000


def test_chosen_dead_letters_go_back_to_their_own_queues(server, new_queue, is_fifo):
    one, dead = dead_letters(new_queue, ["a1", "b1"], fifo=is_fifo)
    two, _ = dead_letters(new_queue, ["a2", "b2"], dead, fifo=is_fifo)
    dead.send("a3, which is no dead letter")
    result = call(server, "RedriveMatchingMessages", dead, Text="a")
    assert (result["Moved"], result["Skipped"]) == (2, 1)
    assert (bodies(one.drain()), bodies(two.drain())) == (["a1"], ["a2"])

    [letter] = browse(server, dead, Text="b2")
    chosen = {"MessageIds": [letter["MessageId"]], "DestinationArn": one.arn}
    assert call(server, "RedriveMatchingMessages", dead, **chosen)["Moved"] == 1
    moved = one.receive_one()
    assert (moved["Body"], moved["Attributes"]["ApproximateReceiveCount"]) == ("b2", "1")
    other_type = new_queue(fifo=not is_fifo).arn
    assert "same queue type" in refusal(
        server, "RedriveMatchingMessages", dead, All=True, DestinationArn=other_type
    )


def test_a_redrive_leaves_messages_in_flight_and_ends_when_it_feeds_itself(server, queue):
    queue.send_all(map(str, range(1200)))
    queue.receive_one()
    found = pages(server, "RedriveMatchingMessages", queue, All=True, DestinationArn=queue.arn)
    assert [sum(page[name] for page in found) for name in ("Moved", "Skipped")] == [1199, 1]
    assert queue.counts() == (1199, 1, 0)


def test_a_redrive_lets_no_message_overtake_one_of_its_group_that_is_in_flight(server, fifo, new_queue):
    target = new_queue(fifo=True)
    fifo.send_all(["a0", "a1"], group="a")
    fifo.send_all(["b0"], group="b")
    held = fifo.receive_one()
    result = call(server, "RedriveMatchingMessages", fifo, All=True, DestinationArn=target.arn)
    assert (result["Moved"], result["Skipped"]) == (1, 2)
    fifo.release(held)
    call(server, "RedriveMatchingMessages", fifo, All=True, DestinationArn=target.arn)
    assert [message["Body"] for message in target.receive()] == ["b0", "a0", "a1"]


def test_blocked_groups_name_their_blockers(server, fifo):
    for group, count in [("a", 3), ("b", 1), ("c", 2), ("d", 2)]:
        fifo.send_all([f"{group}{n}" for n in range(count)], group=group)
    for _ in range(3):
        fifo.receive_one()
    groups = [g for page in pages(server, "ListBlockedGroups", fifo, MaxResults=1) for g in page["Groups"]]
    assert [(g["MessageGroupId"], g["Waiting"], g["Message"]["Body"]) for g in groups] == [
        ("a", 2, "a0"),
        ("c", 1, "c0"),
    ]
    call(server, "DeleteMatchingMessages", fifo, MessageIds=[groups[0]["Message"]["MessageId"]])
    assert sorted(bodies(fifo.receive())) == ["a1", "a2", "d0", "d1"]


def test_resuming_wakes_a_long_poll(server, either_queue):
    call(server, "PauseQueue", either_queue)
    either_queue.send("held back")

    def summary():
        return call(server, "ListQueueSummaries", QueueNamePrefix=either_queue.name)["Queues"][0]

    with ThreadPoolExecutor() as pool:
        poll = pool.submit(either_queue.receive, wait=20)
        eventually(lambda: summary().get("SinceLastReceiveMs") == 0)
        assert (summary()["Paused"], summary()["Available"], poll.done()) == (True, 1, False)
        call(server, "ResumeQueue", either_queue)
        assert bodies(poll.result()) == ["held back"]


def test_pauses_long_delays_and_deletions_survive_a_crash(new_server):
    server = new_server()
    queue = Queue.create(server.client(), LongDelaysEnabled=True)
    cancelled = queue.send("cancelled", DelaySeconds=2 * DAY)["MessageId"]
    queue.send("in four days", DelaySeconds=4 * DAY)
    queue.send("now")
    assert call(server, "DeleteMatchingMessages", queue, MessageIds=[cancelled])["Deleted"] == 1
    call(server, "PauseQueue", queue)
    server.crash_and_restart()

    assert queue.receive() == []
    later, _ = browse(server, queue)
    assert later["ExpiresTimestamp"] - later["VisibleTimestamp"] == 4 * DAY * 1000
    assert later["VisibleTimestamp"] / 1000 - time.time() == pytest.approx(4 * DAY, abs=600)
    call(server, "ResumeQueue", queue)
    assert bodies(queue.drain()) == ["now"]


def test_long_delays_are_only_for_standard_queues_that_ask(new_queue, queue):
    assert queue.get("LongDelaysEnabled") is None
    with invalid():
        queue.send(DelaySeconds=901)
    queue.set(LongDelaysEnabled=True, MessageRetentionPeriod=DAY)
    queue.send(DelaySeconds=DAY)
    with invalid():
        queue.send(DelaySeconds=DAY + 1)
    with refused("InvalidAttributeValue"):
        new_queue(fifo=True, LongDelaysEnabled=True)


def test_summaries_count_everything_and_page(server, new_queue):
    prefix = unique_name()
    dead = new_queue(prefix + "-dead")
    queue = new_queue(prefix + "-live", RedrivePolicy=dead.redrive_policy(3), VisibilityTimeout=600)
    queue.send_all("abcd")
    queue.send("e", DelaySeconds=600)
    queue.delete(queue.receive_one())
    queue.receive_one()
    found = pages(server, "ListQueueSummaries", QueueNamePrefix=prefix, MaxResults=1)
    [idle], [busy] = (page["Queues"] for page in found)
    assert (idle["QueueUrl"], idle["OldestAgeMs"], "SinceLastReceiveMs" in idle) == (dead.url, 0, False)
    expected = {"Available": 2, "InFlight": 1, "Delayed": 1, "Sent": 5, "Received": 2, "Deleted": 1}
    expected |= {"DeadLetterQueue": dead.name, "MaxReceiveCount": 3, "FifoQueue": False, "Paused": False}
    assert {name: busy[name] for name in expected} == expected


def test_each_action_needs_its_rights(new_server):
    server = new_server()  # the shared one has queues that are open to every user
    source, dead = dead_letters(functools.partial(Queue.create, server.client()), ["secret"])
    iam, user = server.client("iam"), unique_name()
    iam.create_user(UserName=user)
    key = iam.create_access_key(UserName=user)["AccessKey"]

    def allow(*rights):
        statements = [{"Effect": "Allow", "Action": f"sqs:{right}", "Resource": q.arn} for right, q in rights]
        policy = json.dumps({"Version": "2012-10-17", "Statement": statements})
        iam.put_user_policy(UserName=user, PolicyName="rights", PolicyDocument=policy)

    def attempt(action, **members):
        request = clients.json_request(action, {"QueueUrl": dead.url, **members})
        return server.request(key=key["AccessKeyId"], secret=key["SecretAccessKey"], **request)

    allow(("GetQueueAttributes", dead), ("DeleteMessage", dead))
    assert [q["QueueName"] for q in attempt("ListQueueSummaries").json()["Queues"]] == [dead.name]
    for action in ("BrowseMessages", "DeleteMatchingMessages", "RedriveMatchingMessages", "PauseQueue"):
        assert "AccessDenied" in attempt(action, All=True).text, action

    reading = [("ReceiveMessage", dead), ("DeleteMessage", dead)]
    allow(*reading)
    assert bodies(attempt("BrowseMessages").json()["Messages"]) == ["secret"]
    assert "AccessDenied" in attempt("RedriveMatchingMessages", All=True).text
    assert "AccessDenied" in attempt("RedriveMatchingMessages", All=True, DestinationArn=source.arn).text
    assert dead.counts() == (1, 0, 0)
    allow(*reading, ("SendMessage", source))
    assert attempt("RedriveMatchingMessages", All=True).json()["Moved"] == 1
