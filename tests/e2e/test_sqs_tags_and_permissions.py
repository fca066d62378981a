"""Tags, and how a queue's access policy is edited and checked."""

import json

import pytest

from support.queues import Queue, invalid, invalid_value, refused, unique_name

FRIEND, OTHER_FRIEND = "111111111111", "222222222222"
KEY_LENGTH = "Tag keys must be between 1 and 128 characters in length."


def allow(queue, label, accounts=(FRIEND,), actions=("SendMessage",)):
    queue.call("add_permission", Label=label, AWSAccountIds=list(accounts), Actions=list(actions))


def statements(queue):
    return json.loads(queue.get("Policy"))["Statement"]


def policy_of(count=1, **members):
    statement = {"Effect": "Allow", "Principal": "*", "Action": "sqs:SendMessage", **members}
    return {"Version": "2012-10-17", "Statement": [{"Sid": f"s{n}", **statement} for n in range(count)]}


def over_limit(text=None):
    return refused("OverLimit", text, status=403)


def test_tags_merge_overwrite_and_go(sqs):
    queue = Queue(sqs, sqs.create_queue(QueueName=unique_name(), tags={"team": "a", "tier": "1"})["QueueUrl"])
    queue.call("tag_queue", Tags={"team": "b", "Team": "c", "empty": ""})
    assert queue.tags() == {"team": "b", "Team": "c", "tier": "1", "empty": ""}
    queue.call("untag_queue", TagKeys=["team", "never set"])
    assert set(queue.tags()) == {"Team", "tier", "empty"}
    queue.call("untag_queue", TagKeys=list(queue.tags()))
    assert queue.call("list_queue_tags") == {}


def test_tag_lengths_are_in_characters(queue):
    tags = {"é" * 128: "ü" * 256, "a _.:/=+-@": "b _.:/=+-@"}
    queue.call("tag_queue", Tags=tags)
    assert queue.tags() == tags


def test_queue_takes_50_tags(queue):
    queue.call("tag_queue", Tags={f"key{n}": "value" for n in range(50)})
    assert len(queue.tags()) == 50


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("", "v", KEY_LENGTH),
        ("k" * 129, "v", KEY_LENGTH),
        ("k", "v" * 257, "Tag values must be between 0 and 256 characters in length."),
        ("aws:owner", "v", "Caller is an end user and not allowed to mutate system tags"),
        ("k<", "v", None),
    ],
    ids=["empty key", "long key", "long value", "reserved", "symbol"],
)
def test_bad_tag_fails_the_whole_call(queue, key, value, message):
    with invalid(message):
        queue.call("tag_queue", Tags={"fine": "v", key: value})
    assert queue.tags() == {}


def test_refused_untag_removes_nothing(queue):
    queue.call("tag_queue", Tags={"fine": "v"})
    with invalid():
        queue.call("untag_queue", TagKeys=["fine", "aws:owner"])
    assert queue.tags() == {"fine": "v"}


def test_first_permission_creates_the_policy_and_the_last_removes_it(queue):
    allow(queue, "readers", actions=["ReceiveMessage"])
    assert json.loads(queue.get("Policy")) == {
        "Version": "2008-10-17",
        "Id": f"{queue.arn}/SQSDefaultPolicy",
        "Statement": [
            {
                "Sid": "readers",
                "Effect": "Allow",
                "Principal": {"AWS": f"arn:aws:iam::{FRIEND}:root"},
                "Action": "SQS:ReceiveMessage",
                "Resource": queue.arn,
            }
        ],
    }
    queue.call("remove_permission", Label="readers")
    assert "Policy" not in queue.attributes()


def test_permission_joins_an_existing_policy(queue):
    queue.set(Policy=policy_of())
    allow(queue, "both", [FRIEND, OTHER_FRIEND], ["SendMessage", "DeleteMessage"])
    _, added = statements(queue)
    assert sorted(added["Principal"]["AWS"]) == [f"arn:aws:iam::{a}:root" for a in (FRIEND, OTHER_FRIEND)]
    assert sorted(added["Action"]) == ["SQS:DeleteMessage", "SQS:SendMessage"]
    queue.call("remove_permission", Label="both")
    assert statements(queue) == policy_of()["Statement"]


def test_label_is_well_formed_unique_and_must_exist(queue):
    allow(queue, "l" * 80, actions=["*"])
    with invalid_value("Label", "l" * 80, "Already exists."):
        allow(queue, "l" * 80)
    with invalid_value("Label", "absent", "can't find label."):
        queue.call("remove_permission", Label="absent")
    for label in ["l" * 81, "two words"]:
        with invalid():
            allow(queue, label)


def test_permissions_stop_at_20_statements_and_7_actions(queue):
    actions = ["SendMessage", "ReceiveMessage", "DeleteMessage", "ChangeMessageVisibility", "PurgeQueue"]
    actions += ["GetQueueUrl", "GetQueueAttributes", "ListDeadLetterSourceQueues"]
    with over_limit():
        allow(queue, "eight", actions=actions)
    allow(queue, "seven", actions=actions[:7])
    for number in range(19):
        allow(queue, str(number))
    with over_limit("21 Statements were found, maximum allowed is 20. "):
        allow(queue, "one-more")
    assert len(statements(queue)) == 20


@pytest.mark.parametrize("policy", ["{", "[]", "not JSON"])
def test_malformed_policy_is_refused(queue, policy):
    with refused("InvalidAttributeValue", "Invalid value for the parameter Policy."):
        queue.set(Policy=policy)


def test_policy_has_limits(new_queue, queue):
    text = "21 statements were found in the submitted policy, max allowed is 20"
    with over_limit(text):
        queue.set(Policy=policy_of(21))
    with invalid(text):
        new_queue(Policy=policy_of(21))
    with over_limit():
        queue.set(Policy=policy_of(Sid="s" * 8192))
    queue.set(Policy=policy_of(20))


@pytest.mark.parametrize("action", ["sqs:*", "sqs:sendmessage", "SQS:SendMessage", "*"])
def test_policy_takes_known_actions_in_any_case(queue, action):
    queue.set(Policy=policy_of(Action=action))
    assert statements(queue)[0]["Action"] == action


@pytest.mark.parametrize("action", ["sqs:Send*", "sqs:Juggle"])
def test_policy_refuses_unknown_actions(queue, action):
    reason = "Please refer to the appropriate WSDL for a list of valid actions."
    with invalid_value("ActionName", action, reason):
        queue.set(Policy=policy_of(Action=action))
