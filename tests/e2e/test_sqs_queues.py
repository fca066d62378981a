"""Creating, finding, listing, configuring and removing queues."""

import json
import time

import pytest

from support.queues import Queue, bodies, invalid, refused, unique_name
from support.server import ACCOUNT

DEFAULTS = {
    "ApproximateNumberOfMessages": "0",
    "ApproximateNumberOfMessagesDelayed": "0",
    "ApproximateNumberOfMessagesNotVisible": "0",
    "DelaySeconds": "0",
    "MaximumMessageSize": "1048576",
    "MessageRetentionPeriod": "345600",
    "ReceiveMessageWaitTimeSeconds": "0",
    "SqsManagedSseEnabled": "true",
    "VisibilityTimeout": "30",
}
FIFO_DEFAULTS = {
    "ContentBasedDeduplication": "false",
    "DeduplicationScope": "queue",
    "FifoQueue": "true",
    "FifoThroughputLimit": "perQueue",
}
RANGES = [
    ("DelaySeconds", 0, 900),
    ("MaximumMessageSize", 1024, 1048576),
    ("MessageRetentionPeriod", 60, 1209600),
    ("ReceiveMessageWaitTimeSeconds", 0, 20),
    ("VisibilityTimeout", 0, 43200),
    ("KmsDataKeyReusePeriodSeconds", 60, 86400),
]
HANDLE = {"ReceiptHandle": "AQEB"}
CALLS_ON_A_QUEUE = {
    "add_permission": {"Label": "a", "AWSAccountIds": [ACCOUNT], "Actions": ["SendMessage"]},
    "change_message_visibility": {**HANDLE, "VisibilityTimeout": 1},
    "change_message_visibility_batch": {"Entries": [{"Id": "a", **HANDLE, "VisibilityTimeout": 1}]},
    "delete_message": HANDLE,
    "delete_message_batch": {"Entries": [{"Id": "a", **HANDLE}]},
    "delete_queue": {},
    "get_queue_attributes": {"AttributeNames": ["All"]},
    "list_dead_letter_source_queues": {},
    "list_queue_tags": {},
    "purge_queue": {},
    "receive_message": {},
    "remove_permission": {"Label": "a"},
    "send_message": {"MessageBody": "a"},
    "send_message_batch": {"Entries": [{"Id": "a", "MessageBody": "a"}]},
    "set_queue_attributes": {"Attributes": {"DelaySeconds": "1"}},
    "tag_queue": {"Tags": {"a": "b"}},
    "untag_queue": {"TagKeys": ["a"]},
}


def no_such_queue(protocol):
    ending = {"json": ".", "query": " for this wsdl version."}[protocol]
    return refused("~NonExistentQueue", "The specified queue does not exist" + ending)


def unknown_attribute(name):
    return refused("InvalidAttributeName", f"Unknown Attribute {name}.")


def bad_attribute_value(name, reason=None):
    text = f"Invalid value for the parameter {name}."
    return refused("InvalidAttributeValue", f"{text} Reason: {reason}" if reason else text)


def test_new_queue_has_amazons_defaults(server, new_queue, is_fifo):
    before = int(time.time())
    queue = new_queue(fifo=is_fifo)
    attributes = queue.attributes()
    assert queue.url == f"{server.endpoint}/{ACCOUNT}/{queue.name}"
    assert attributes.pop("QueueArn") == f"arn:aws:sqs:us-east-1:{ACCOUNT}:{queue.name}"
    for name in ["CreatedTimestamp", "LastModifiedTimestamp"]:
        assert before - 1 <= int(attributes.pop(name)) <= time.time() + 1
    assert attributes == DEFAULTS | (FIFO_DEFAULTS if is_fifo else {})


def test_name_may_be_80_characters_with_the_suffix(sqs, new_queue, is_fifo):
    name = unique_name(is_fifo).rjust(80, "_")
    assert new_queue(name, fifo=is_fifo).url == sqs.get_queue_url(QueueName=name)["QueueUrl"]
    with invalid():
        new_queue("x" + name, fifo=is_fifo)


@pytest.mark.parametrize(
    ("name", "fifo"),
    [
        ("two words", False),
        ("a.b", False),
        ("a/b", False),
        ("größe", False),
        ("standard.fifo", False),
        ("no-suffix", True),
        ("a.b.fifo", True),
        ("upper.FIFO", True),
    ],
)
def test_bad_name_is_refused(new_queue, name, fifo):
    with invalid():
        new_queue(name, fifo=fifo)


def test_names_and_prefixes_are_case_sensitive(sqs, new_queue):
    name = unique_name()
    lower, upper = new_queue(name), new_queue(name.upper())
    lower.send()
    assert upper.counts() == (0, 0, 0)
    assert sqs.list_queues(QueueNamePrefix=name[:-1])["QueueUrls"] == [lower.url]


@pytest.mark.parametrize("method", CALLS_ON_A_QUEUE)
def test_every_action_names_a_missing_queue(server, sqs, protocol, method):
    with no_such_queue(protocol):
        Queue(sqs, f"{server.endpoint}/{ACCOUNT}/absent").call(method, **CALLS_ON_A_QUEUE[method])


def test_missing_queue_is_the_sdks_own_exception(server):
    sqs = server.client()
    with pytest.raises(sqs.exceptions.QueueDoesNotExist):
        sqs.get_queue_url(QueueName="absent")


@pytest.mark.parametrize(
    ("method", "parameters"),
    [
        ("add_permission", {"AWSAccountIds": [ACCOUNT], "Actions": ["SendMessage"]}),
        ("change_message_visibility", {"VisibilityTimeout": 1}),
        ("delete_message", {}),
        ("remove_permission", {}),
        ("send_message", {}),
        ("set_queue_attributes", {}),
        ("tag_queue", {}),
        ("untag_queue", {}),
    ],
)
def test_required_member_cannot_be_left_out(queue, method, parameters):
    with refused("MissingParameter"):
        queue.call(method, **parameters)


@pytest.mark.parametrize("form", ["{}", "https://sqs.eu-west-1.elsewhere.invalid/123456789012/{}"])
def test_lookup_goes_by_name_alone(sqs, queue, form):
    Queue(sqs, form.format(queue.name)).send("found")
    assert bodies(queue.receive()) == ["found"]


def test_lookup_ignores_owner_and_signing_region(server, protocol, queue):
    abroad = server.client(protocol=protocol, region="eu-central-1")
    reply = abroad.get_queue_url(QueueName=queue.name, QueueOwnerAWSAccountId="123456789012")
    assert reply["QueueUrl"] == queue.url


@pytest.mark.parametrize(("name", "low", "high"), RANGES)
def test_attribute_takes_its_whole_range_and_no_more(new_queue, name, low, high):
    queue = new_queue(KmsMasterKeyId="alias/key", **{name: low})
    assert queue.get(name) == str(low)
    queue.set(**{name: high})
    for wrong in [low - 1, high + 1, 2**64 + low, "soon", "1.5"]:
        with bad_attribute_value(name):
            queue.set(**{name: wrong})
        with bad_attribute_value(name):
            new_queue(KmsMasterKeyId="alias/key", **{name: wrong})
    assert queue.get(name) == str(high)


def test_booleans_read_back_in_lower_case(new_queue):
    queue = new_queue(
        unique_name(fifo=True),
        FifoQueue="True",
        ContentBasedDeduplication="True",
        SqsManagedSseEnabled="False",
    )
    expected = {"FifoQueue": "true", "ContentBasedDeduplication": "true", "SqsManagedSseEnabled": "false"}
    assert queue.attributes(*expected) == expected


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("FifoQueue", "false"),
        ("ContentBasedDeduplication", "true"),
        ("ContentBasedDeduplication", "false"),
        ("QueueArn", "arn:aws:sqs:us-east-1:000000000000:other"),
        ("CreatedTimestamp", "1"),
        ("ApproximateNumberOfMessages", "1"),
        ("Colour", "red"),
    ],
)
def test_standard_queue_does_not_know_the_attribute(new_queue, queue, name, value):
    with unknown_attribute(name):
        new_queue(**{name: value})
    with unknown_attribute(name):
        queue.set(**{name: value})


@pytest.mark.parametrize("name", ["DeduplicationScope", "FifoThroughputLimit"])
def test_throughput_settings_need_a_fifo_queue(new_queue, name):
    with refused("InvalidAttributeName", f"You can specify the {name} only when FifoQueue is set to true."):
        new_queue(**{name: FIFO_DEFAULTS[name]})


def test_queue_type_is_fixed(fifo):
    fifo.set(FifoQueue=True)
    with bad_attribute_value("FifoQueue", "Modifying queue type is not supported."):
        fifo.set(FifoQueue=False)


def test_throughput_limit_is_checked_against_the_merged_settings(fifo):
    reason = "To set FifoThroughputLimit to perMessageGroupId, the DeduplicationScope must be messageGroup."
    with bad_attribute_value("FifoThroughputLimit", reason):
        fifo.set(FifoThroughputLimit="perMessageGroupId")
    fifo.set(DeduplicationScope="messageGroup")
    fifo.set(FifoThroughputLimit="perMessageGroupId")
    with bad_attribute_value("FifoThroughputLimit", reason):
        fifo.set(DeduplicationScope="queue")


def test_only_the_attributes_asked_for_come_back(queue):
    assert queue.call("get_queue_attributes") == {}
    assert queue.attributes("DelaySeconds", "Policy", "RedrivePolicy") == {"DelaySeconds": "0"}
    with unknown_attribute("Colour"):
        queue.attributes("DelaySeconds", "Colour")


@pytest.mark.parametrize("name", ["Policy", "RedrivePolicy", "RedriveAllowPolicy"])
def test_policy_outlasts_other_changes_until_set_to_nothing(new_queue, queue, name):
    statement = {"Effect": "Allow", "Principal": "*", "Action": "sqs:SendMessage", "Resource": queue.arn}
    policy = {
        "Policy": {"Version": "2012-10-17", "Statement": [statement]},
        "RedrivePolicy": new_queue().redrive_policy(3),
        "RedriveAllowPolicy": {"redrivePermission": "denyAll"},
    }[name]
    queue.set(**{name: policy})
    queue.set(DelaySeconds=5)
    assert json.loads(queue.get(name)) == policy
    queue.set(**{name: ""})
    assert name not in queue.attributes()
    assert queue.get("DelaySeconds") == "5"


def test_change_moves_only_the_modified_time(queue):
    created = queue.get("CreatedTimestamp")
    time.sleep(1.1)
    queue.set(DelaySeconds=1)
    assert queue.get("CreatedTimestamp") == created
    assert int(queue.get("LastModifiedTimestamp")) > int(created)


def test_kms_key_replaces_managed_encryption(queue):
    queue.set(KmsMasterKeyId="alias/never-made")
    expected = {
        "KmsMasterKeyId": "alias/never-made",
        "KmsDataKeyReusePeriodSeconds": "300",
        "SqsManagedSseEnabled": "false",
    }
    assert queue.attributes(*expected) == expected
    queue.set(KmsMasterKeyId="")
    assert queue.attributes("KmsMasterKeyId", "SqsManagedSseEnabled") == {"SqsManagedSseEnabled": "false"}


def test_two_kinds_of_encryption_are_refused(queue):
    text = (
        "You can use one type of server-side encryption (SSE) at one time. "
        "You can either enable KMS SSE or SQS SSE."
    )
    with refused("InvalidAttributeName", text):
        queue.set(KmsMasterKeyId="alias/key", SqsManagedSseEnabled=True)


def test_refused_change_changes_nothing(sqs, protocol, new_queue, queue):
    half_right = {"DelaySeconds": 5, "VisibilityTimeout": 50000}
    before = queue.attributes()
    with bad_attribute_value("VisibilityTimeout"):
        queue.set(**half_right)
    assert queue.attributes() == before
    name = unique_name()
    with bad_attribute_value("VisibilityTimeout"):
        new_queue(name, **half_right)
    with invalid():
        sqs.create_queue(QueueName=name, tags={"aws:reserved": "a"})
    with no_such_queue(protocol):
        sqs.get_queue_url(QueueName=name)


def test_creating_again_compares_what_is_given_with_current_values(new_queue):
    queue = new_queue(DelaySeconds=0, VisibilityTimeout=10)
    queue.send()
    queue.set(VisibilityTimeout=20)
    for same in [{}, {"VisibilityTimeout": 20}, {"MessageRetentionPeriod": 345600}]:
        assert new_queue(queue.name, **same).url == queue.url
    text = "A queue already exists with the same name and a different value for attribute VisibilityTimeout"
    with refused("QueueAlreadyExists", text):
        new_queue(queue.name, VisibilityTimeout=10)
    assert queue.counts() == (1, 0, 0)


def test_creating_again_takes_an_unset_attribute_for_its_default(new_queue, queue):
    for same in [{"LongDelaysEnabled": False}, {"KmsDataKeyReusePeriodSeconds": 300}, {"Policy": ""}]:
        assert new_queue(queue.name, **same).url == queue.url
    with refused("QueueAlreadyExists"):
        new_queue(queue.name, LongDelaysEnabled=True)


def test_creating_again_compares_tags(sqs):
    name = unique_name()
    url = sqs.create_queue(QueueName=name, tags={"team": "red"})["QueueUrl"]
    assert sqs.create_queue(QueueName=name, tags={"team": "red"})["QueueUrl"] == url
    with refused("QueueAlreadyExists") as caught:
        sqs.create_queue(QueueName=name, tags={"team": "blue"})
    assert "a different value for tags" in caught.value.response["Error"]["Message"]


def test_creating_again_compares_policies_by_meaning(new_queue, queue):
    def policy(sid, action):
        return {"Statement": [{"Sid": sid, "Effect": "Allow", "Principal": "*", "Action": action}]}

    queue.set(Policy=policy("first", "sqs:SendMessage"))
    respelled = json.dumps(policy("second", "sqs:SendMessage"), indent=2, sort_keys=True)
    assert new_queue(queue.name, Policy=respelled).url == queue.url
    with refused("QueueAlreadyExists"):
        new_queue(queue.name, Policy=policy("first", "sqs:ReceiveMessage"))


def test_deleted_name_is_free_at_once_and_starts_empty(sqs, protocol, new_queue, queue):
    queue.send()
    queue.call("tag_queue", Tags={"a": "b"})
    queue.destroy()
    with no_such_queue(protocol):
        sqs.get_queue_url(QueueName=queue.name)
    again = new_queue(queue.name)
    assert (again.counts(), again.tags(), again.get("VisibilityTimeout")) == ((0, 0, 0), {}, "30")


def test_purge_takes_messages_in_every_state_and_spares_later_ones(queue):
    queue.send_all(["in flight", "available"])
    queue.send("delayed", DelaySeconds=900)
    queue.receive_one()
    assert queue.counts() == (1, 1, 1)
    queue.purge()
    assert queue.counts() == (0, 0, 0)
    queue.purge()
    queue.send("later")
    assert bodies(queue.receive()) == ["later"]


def test_strict_mode_has_amazons_lock_outs(new_server, protocol):
    sqs = new_server("--strict").client(protocol=protocol)
    queue = Queue.create(sqs, "orders")
    queue.purge()
    text = "Only one PurgeQueue operation on orders is allowed every 60 seconds."
    with refused("~PurgeQueueInProgress", text, status=403):
        queue.purge()
    queue.destroy()
    text = "You must wait 60 seconds after deleting a queue before you can create another with the same name."
    with refused("~QueueDeletedRecently", text):
        Queue.create(sqs, "orders")


@pytest.mark.parametrize(("page_size", "sizes"), [(2, [2, 2]), (3, [3, 1]), (4, [4]), (1000, [4])])
def test_listing_has_a_token_only_while_more_remain(sqs, new_queue, page_size, sizes):
    prefix = unique_name()
    urls = [new_queue(f"{prefix}-{letter}").url for letter in "dbca"]
    paginator = sqs.get_paginator("list_queues")
    pages = list(paginator.paginate(QueueNamePrefix=prefix, PaginationConfig={"PageSize": page_size}))
    assert [len(page["QueueUrls"]) for page in pages] == sizes
    assert [url for page in pages for url in page["QueueUrls"]] == sorted(urls)


def test_listing_without_a_match_has_no_member(sqs):
    assert "QueueUrls" not in sqs.list_queues(QueueNamePrefix=unique_name())


def test_unpaged_listing_stops_at_1000_without_a_token(new_server):
    server = new_server("--memory")
    sqs = server.client()
    for number in range(1001):
        sqs.create_queue(QueueName=f"q{number}")
    for client in [sqs, server.client(protocol="query")]:
        reply = client.list_queues(QueueNamePrefix="")
        assert len(reply["QueueUrls"]) == 1000
        assert "NextToken" not in reply
        assert "NextToken" in client.list_queues(MaxResults=1000)


@pytest.mark.parametrize("page_size", [0, 1001])
def test_page_size_is_from_1_to_1000(sqs, page_size):
    reason = "MaxResults must be an integer between 1 and 1000."
    with invalid(f"Value for parameter MaxResults is invalid. Reason: {reason}"):
        sqs.list_queues(MaxResults=page_size)


def test_made_up_page_token_is_refused(sqs):
    with invalid("Invalid or expired next token."):
        sqs.list_queues(MaxResults=1, NextToken="not a token")
