"""CloudWatch Logs, through boto3."""

import random

import pytest

from support.identities import User, allow
from support.monitoring import now_ms
from support.queues import refused, unique_name

DAY_MS = 86_400_000


class Group:
    def __init__(self, logs, *streams):
        self.logs = logs
        self.named = {"logGroupName": f"/test/{unique_name()}"}
        logs.create_log_group(**self.named)
        for stream in streams:
            logs.create_log_stream(**self.named, logStreamName=stream)

    def put(self, stream, *events):
        events = [{"timestamp": time, "message": message} for time, message in events]
        return self.logs.put_log_events(**self.named, logStreamName=stream, logEvents=events)

    def events(self, **options):
        pages = self.logs.get_paginator("filter_log_events").paginate(**self.named, **options)
        return [event for page in pages for event in page["events"]]

    def messages(self, **options):
        return [event["message"] for event in self.events(**options)]

    def describe(self):
        [group] = self.logs.describe_log_groups(logGroupNamePrefix=self.named["logGroupName"])["logGroups"]
        return group


@pytest.fixture
def logs(server, shared_client):
    return shared_client("logs")


def test_a_group_has_retention_and_tags_and_takes_its_events_with_it(logs):
    group = Group(logs, "s")
    with refused("ResourceAlreadyExistsException", "The specified log group already exists"):
        logs.create_log_group(**group.named)
    group.put("s", (now_ms() - 2 * DAY_MS, "old"))
    group.put("s", (now_ms(), "new"))
    assert group.messages() == ["old", "new"]
    with refused("InvalidParameterException"):
        logs.put_retention_policy(**group.named, retentionInDays=2)
    logs.put_retention_policy(**group.named, retentionInDays=1)
    assert group.messages() == ["new"]

    shown = group.describe()
    assert (shown["retentionInDays"], shown["arn"]) == (1, shown["logGroupArn"] + ":*")
    assert shown["storedBytes"] > 0
    logs.tag_resource(resourceArn=shown["logGroupArn"], tags={"a": "1", "b": "2"})
    logs.untag_resource(resourceArn=shown["logGroupArn"], tagKeys=["a"])
    assert logs.list_tags_for_resource(resourceArn=shown["logGroupArn"])["tags"] == {"b": "2"}
    assert len(logs.filter_log_events(logGroupIdentifier=shown["logGroupArn"])["events"]) == 1
    logs.delete_retention_policy(**group.named)
    assert "retentionInDays" not in group.describe()

    logs.delete_log_group(**group.named)
    with refused("ResourceNotFoundException", "The specified log group does not exist."):
        group.messages()
    logs.create_log_group(**group.named)
    assert group.messages() == []


@pytest.mark.parametrize("limit", [1, 7, 10_000])
def test_overlapping_streams_read_in_order_with_each_event_once(logs, limit):
    rng, start = random.Random(limit), now_ms() - 100_000
    group, written = Group(logs, "a", "b", "c"), []
    for batch in range(12):
        stream = rng.choice("abc")
        times = sorted(start + rng.choice([0, rng.randrange(30) * 1000]) for _ in range(6))
        events = [(time, f"{stream} {batch:02} {i}") for i, time in enumerate(times)]
        group.put(stream, *events)
        written += events
    written.sort(key=lambda event: (event[0], event[1][2:]))
    found = group.events(limit=limit)
    assert [(event["timestamp"], event["message"]) for event in found] == written
    assert len({event["eventId"] for event in found}) == len(written)
    middle = written[40][0]
    assert group.messages(startTime=middle, limit=limit) == [text for time, text in written if time >= middle]
    of_b = [text for _, text in written if text[0] == "b"]
    assert group.messages(logStreamNames=["b"]) == of_b

    for from_head, token_name in [(True, "nextForwardToken"), (False, "nextBackwardToken")]:
        pages, token = [], {}
        while True:
            page = logs.get_log_events(
                **group.named, logStreamName="b", startFromHead=from_head, limit=limit, **token
            )
            pages.append([event["message"] for event in page["events"]])
            if page[token_name] == token.get("nextToken"):
                break
            token = {"nextToken": page[token_name]}
        assert [text for page in pages[:: 1 if from_head else -1] for text in page] == of_b


def test_a_forward_token_picks_up_what_comes_later(logs):
    group = Group(logs, "s")
    stream = {**group.named, "logStreamName": "s"}
    token = logs.get_log_events(**stream)["nextForwardToken"]
    for text in "first", "second":
        group.put("s", (now_ms(), text))
        page = logs.get_log_events(**stream, nextToken=token)
        assert [event["message"] for event in page["events"]] == [text]
        token = page["nextForwardToken"]


def test_filter_patterns(logs):
    lines = [
        "ERROR disk full",
        "ERROR timed out",
        "WARN slow",
        '{"level":"info","ms":12,"user":{"ids":[7,8]}}',
    ]
    group = Group(logs, "s")
    group.put("s", *[(now_ms(), line) for line in lines])
    for pattern, expected in {
        "": [0, 1, 2, 3],
        'ERROR -"timed out"': [0],
        "?disk ?slow": [0, 2],
        "error": [],
        '{ $.level = "in*" && ($.ms > 20 || $.user.ids[1] = 8) }': [3],
        "{ $.ms != 12 }": [],
        "{ $.trace NOT EXISTS }": [3],
    }.items():
        assert group.messages(filterPattern=pattern) == [lines[i] for i in expected], pattern
    for pattern in ["[a, b]", "%a+%", "{ $.a }", '"open']:
        with refused("InvalidParameterException"):
            group.messages(filterPattern=pattern)


def test_streams_are_listed_in_either_order(logs):
    group = Group(logs, "a", "b", "ba", "c")
    for age, stream in enumerate(["b", "c", "a"]):
        group.put(stream, (now_ms() - age * 60_000, "line"))

    def names(**options):
        pages = logs.get_paginator("describe_log_streams").paginate(**group.named, limit=1, **options)
        return [stream["logStreamName"] for page in pages for stream in page["logStreams"]]

    assert names() == ["a", "b", "ba", "c"]
    assert names(logStreamNamePrefix="b", descending=True) == ["ba", "b"]
    assert names(orderBy="LastEventTime", descending=True) == ["b", "c", "a", "ba"]
    logs.delete_log_stream(**group.named, logStreamName="b")
    assert (names(), len(group.events())) == (["a", "ba", "c"], 2)


def test_bad_batches_are_refused_and_stray_times_reported(logs):
    group, now = Group(logs, "s"), now_ms()
    with refused("ResourceNotFoundException", "The specified log stream does not exist."):
        group.put("other", (now, "x"))
    for events in [[(now, "x"), (now - 1, "y")], [(now, "")], [(now, "x" * 600_000)] * 2, []]:
        with refused("InvalidParameterException"):
            group.put("s", *events)
    with refused("InvalidParameterException", "The specified nextToken is invalid."):
        logs.filter_log_events(**group.named, nextToken="made-up")
    reply = group.put("s", (0, "ancient"), (now, "kept"), (now + DAY_MS, "tomorrow"))
    assert reply["rejectedLogEventsInfo"] == {"tooOldLogEventEndIndex": 1, "tooNewLogEventStartIndex": 2}
    assert group.messages() == ["kept"]


def test_a_policy_on_one_group_covers_that_group_alone(server, logs):
    own, other = Group(logs, "s"), Group(logs, "s")
    own.logs = other.logs = User(server, allow("logs:*", own.describe()["arn"])).client("logs")
    own.put("s", (now_ms(), "mine"))
    assert own.messages() == ["mine"]
    with refused("AccessDeniedException"):
        other.messages()


def test_events_outlive_a_crash_and_are_encrypted(new_server):
    server = new_server()
    group = Group(server.client("logs"), "s")
    group.put("s", (now_ms(), "the card ends in 4242"))
    server.crash_and_restart()
    assert group.messages() == ["the card ends in 4242"]
    files = [path for path in server.data.rglob("*") if path.is_file()]
    assert not [path for path in files if b"card ends" in path.read_bytes()]
    assert {path.stat().st_mode & 0o077 for path in files} == {0}
