"""Topics and subscriptions as resources: attributes, tags, permissions, paging and refusals."""

import json
import re

import pytest

from support import clients
from support.queues import refused, unique_name
from support.topics import Topic, invalid_parameter

QUEUE = "arn:aws:sqs:us-east-1:000000000000:some-queue"


@pytest.fixture
def sns(server, shared_client):
    return shared_client("sns")


@pytest.fixture
def topic(server, sns, shared_client):
    return Topic(server, sns=sns, sqs=shared_client("sqs"))


def subscription_attributes(sns, arn):
    return sns.get_subscription_attributes(SubscriptionArn=arn)["Attributes"]


def test_a_new_topic_has_amazons_defaults(topic):
    attributes = topic.attributes()
    [statement] = json.loads(attributes.pop("Policy"))["Statement"]
    assert statement["Resource"] == topic.arn == f"arn:aws:sns:us-east-1:000000000000:{topic.name}"
    assert statement["Condition"] == {"StringEquals": {"AWS:SourceOwner": "000000000000"}}
    retries = json.loads(attributes.pop("EffectiveDeliveryPolicy"))["http"]["defaultHealthyRetryPolicy"]
    assert (retries["numRetries"], retries["minDelayTarget"], retries["backoffFunction"]) == (3, 20, "linear")
    counts = {f"Subscriptions{state}": "0" for state in ("Confirmed", "Pending", "Deleted")}
    assert attributes == {"TopicArn": topic.arn, "Owner": "000000000000", "DisplayName": "", **counts}


def test_attributes_read_back_and_empty_text_unsets_them(topic):
    given = {
        "DisplayName": "Größe <&>",
        "SignatureVersion": "2",
        "MaximumMessageSize": "2048",
        "KmsMasterKeyId": "alias/aws/sns",
        "TracingConfig": "Active",
        "SQSSuccessFeedbackSampleRate": "0",
        "DeliveryPolicy": '{"http": {"defaultThrottlePolicy": {"maxReceivesPerSecond": 3}}}',
    }
    before = topic.attributes()
    topic.set(**given)
    assert topic.attributes().items() >= given.items()
    topic.set(**dict.fromkeys(given, ""), Policy="")
    assert topic.attributes() == before


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("Colour", "red", "AttributeName"),
        ("Owner", "1", "AttributeName"),
        ("FifoTopic", "true", "AttributeName"),
        ("ContentBasedDeduplication", "true", "ContentBasedDeduplication can only be set for FIFO topics"),
        (
            "MaximumMessageSize",
            "1023",
            "MaximumMessageSize: Invalid value [1023]. Must be from 1024 to 1048576.",
        ),
        (
            "ArchivePolicy",
            '{"MessageRetentionPeriod":1}',
            "ArchivePolicy: Sluice does not implement this attribute.",
        ),
        ("DeliveryPolicy", '{"http":{"retries":1}}', 'DeliveryPolicy: Unrecognized field "retries"'),
        (
            "Policy",
            '{"Statement":{"Effect":"Allow","Principal":"*","Action":"sqs:SendMessage","Resource":"*"}}',
            "Policy: Policy statement action out of service scope!",
        ),
    ],
)
def test_a_bad_attribute_changes_nothing(topic, name, value, reason):
    before = topic.attributes()
    with invalid_parameter(reason):
        topic.set(**{name: value})
    assert topic.attributes() == before


def test_creating_again_must_agree(sns):
    name, tags = unique_name(), [{"Key": "team", "Value": "shop"}]
    arn = sns.create_topic(Name=name, Attributes={"DisplayName": "a"}, Tags=tags)["TopicArn"]
    assert sns.create_topic(Name=name)["TopicArn"] == arn
    assert sns.create_topic(Name=name, Attributes={"SignatureVersion": "1"}, Tags=tags)["TopicArn"] == arn
    with invalid_parameter("Attributes Reason: Topic already exists with different attributes"):
        sns.create_topic(Name=name, Attributes={"DisplayName": "b"})
    with invalid_parameter("Tags Reason: Topic already exists with different tags"):
        sns.create_topic(Name=name, Tags=[{"Key": "team", "Value": "other"}])


@pytest.mark.parametrize("name", ["", "a b", "a:b", "x" * 257, "plain.fifo"])
def test_bad_names_are_refused(sns, name):
    with invalid_parameter("Topic Name"):
        sns.create_topic(Name=name)


def test_arns_are_checked_and_only_their_names_count(sns, topic):
    with invalid_parameter("TopicArn Reason: An ARN must have at least 6 elements, not 1"):
        sns.get_topic_attributes(TopicArn="orders")
    with invalid_parameter("SubscriptionArn Reason: An ARN must have at least 6 elements, not 3"):
        sns.unsubscribe(SubscriptionArn="arn:aws:sns")
    with refused("NotFound", "Topic does not exist", 404):
        sns.get_topic_attributes(TopicArn=topic.arn + "x")
    with refused("ResourceNotFound", status=404):
        sns.list_tags_for_resource(ResourceArn=topic.arn + "x")
    elsewhere = f"arn:aws:sns:eu-west-1:123456789012:{topic.name}"
    assert sns.get_topic_attributes(TopicArn=elsewhere)["Attributes"]["TopicArn"] == topic.arn


def test_deleting_a_topic_takes_its_subscriptions_and_tags(sns, topic):
    subscription = topic.subscribe(QUEUE)
    sns.tag_resource(ResourceArn=topic.arn, Tags=[{"Key": "a", "Value": "1"}])
    sns.delete_topic(TopicArn=topic.arn)
    sns.delete_topic(TopicArn=topic.arn)
    sns.create_topic(Name=topic.name)
    with refused("NotFound", "Subscription does not exist", 404):
        subscription_attributes(sns, subscription)
    sns.unsubscribe(SubscriptionArn=subscription)
    assert sns.list_tags_for_resource(ResourceArn=topic.arn)["Tags"] == []


def test_tags(sns, topic):
    sns.tag_resource(ResourceArn=topic.arn, Tags=[{"Key": "a", "Value": "1"}, {"Key": "b", "Value": ""}])
    sns.untag_resource(ResourceArn=topic.arn, TagKeys=["a", "never"])
    with invalid_parameter("Duplicated keys are not allowed."):
        sns.tag_resource(ResourceArn=topic.arn, Tags=[{"Key": "c", "Value": "1"}] * 2)
    with refused("TagLimitExceeded"):
        sns.tag_resource(ResourceArn=topic.arn, Tags=[{"Key": f"k{i}", "Value": ""} for i in range(50)])
    assert sns.list_tags_for_resource(ResourceArn=topic.arn)["Tags"] == [{"Key": "b", "Value": ""}]


def test_permissions_are_statements_of_the_policy(sns, topic):
    before = topic.attributes()["Policy"]
    grant = {"TopicArn": topic.arn, "Label": "shop", "AWSAccountId": ["111122223333"]}
    with invalid_parameter("Policy statement action out of service scope!"):
        sns.add_permission(**grant, ActionName=["SendMessage"])
    sns.add_permission(**grant, ActionName=["Publish"])
    assert json.loads(topic.attributes()["Policy"])["Statement"][1] == {
        "Sid": "shop",
        "Effect": "Allow",
        "Principal": {"AWS": "arn:aws:iam::111122223333:root"},
        "Action": "SNS:Publish",
        "Resource": topic.arn,
    }
    with invalid_parameter("Statement already exists"):
        sns.add_permission(**grant, ActionName=["Publish"])
    sns.remove_permission(TopicArn=topic.arn, Label="shop")
    assert topic.attributes()["Policy"] == before
    sns.remove_permission(TopicArn=topic.arn, Label="__default_statement_ID")
    assert json.loads(topic.attributes()["Policy"])["Statement"] == []
    topic.publish()


def test_a_topics_policy_is_obeyed(topic):
    deny = {"Effect": "Deny", "Principal": "*", "Action": "sns:*", "Resource": topic.arn}
    topic.set(Policy={"Statement": [deny]})
    with refused("AuthorizationError", status=403):
        topic.publish()
    topic.set(Policy="")
    topic.publish()


def test_listings_come_in_pages_of_a_hundred(new_server):
    topic = Topic(new_server("--memory"))
    sns = topic.sns
    topics = {topic.arn} | {sns.create_topic(Name=f"t{i}")["TopicArn"] for i in range(100)}
    subscriptions = {topic.subscribe(f"{QUEUE}-{i}") for i in range(101)}
    sns.subscribe(TopicArn=min(topics - {topic.arn}), Protocol="sqs", Endpoint=QUEUE)

    def pages(method, key, **parameters):
        return [page[key] for page in sns.get_paginator(method).paginate(**parameters)]

    first, second = pages("list_topics", "Topics")
    assert (len(first), {item["TopicArn"] for item in first + second}) == (100, topics)
    first, second = pages("list_subscriptions_by_topic", "Subscriptions", TopicArn=topic.arn)
    assert (len(first), {item["SubscriptionArn"] for item in first + second}) == (100, subscriptions)
    assert [len(page) for page in pages("list_subscriptions", "Subscriptions")] == [100, 2]
    with invalid_parameter("NextToken"):
        sns.list_topics(NextToken="bm90IG91cnMgYXQgYWxs")
    with refused("InvalidParameter"):
        topic.set(MaximumMessageSize=262145)


def test_subscriptions_are_listed_by_queue_and_statuses_in_pages_of_any_size(server, topic):
    other, queue = Topic(server), topic.subscribed_queue()
    other.subscribe(queue.arn)
    topic.subscribed_queue()

    def ask(action, **parameters):
        form = clients.query_request(action, {"Version": "2010-03-31", **parameters})
        return server.request(service="sns", **form).text

    listed = ask("ListSubscriptions", QueueName=queue.arn.rpartition(":")[2])
    assert sorted(re.findall("<TopicArn>(.*?)<", listed)) == sorted([topic.arn, other.arn])
    first = ask("ListSubscriptionStatuses", TopicArn=topic.arn, MaxResults=1)
    assert (first.count("<Status>"), first.count("<NextToken>")) == (1, 1)
    assert "from 1 to 1000" in ask("ListSubscriptionStatuses", TopicArn=topic.arn, MaxResults=0)


def test_a_subscription_reads_back(sns, topic):
    arn = topic.subscribe(QUEUE, FilterPolicyScope="MessageBody")
    plain = {
        "SubscriptionArn": arn,
        "TopicArn": topic.arn,
        "Owner": "000000000000",
        "Protocol": "sqs",
        "Endpoint": QUEUE,
        "SubscriptionPrincipal": "arn:aws:iam::000000000000:root",
        "PendingConfirmation": "false",
        "ConfirmationWasAuthenticated": "true",
        "RawMessageDelivery": "false",
    }
    assert subscription_attributes(sns, arn) == plain
    nested = '{"a": {"b": [1]}}'
    sns.set_subscription_attributes(SubscriptionArn=arn, AttributeName="FilterPolicy", AttributeValue=nested)
    assert subscription_attributes(sns, arn) == plain | {
        "FilterPolicy": nested,
        "FilterPolicyScope": "MessageBody",
    }
    sns.set_subscription_attributes(SubscriptionArn=arn, AttributeName="FilterPolicy", AttributeValue="")
    assert subscription_attributes(sns, arn) == plain
    assert topic.attributes()["SubscriptionsConfirmed"] == "1"


def test_subscribing_again_must_agree(topic):
    arn = topic.subscribe(QUEUE, FilterPolicy='{"a":[1],"b":[2]}')
    assert topic.subscribe(QUEUE) == arn
    assert topic.subscribe(QUEUE.replace("us-east-1", "eu-west-1"), RawMessageDelivery="False") == arn
    assert topic.subscribe(QUEUE, FilterPolicy='{"b": [2], "a": [1]}') == arn
    with invalid_parameter("Attributes Reason: Subscription already exists with different attributes"):
        topic.subscribe(QUEUE, RawMessageDelivery=True)


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("RawMessageDelivery", "yes", "RawMessageDelivery: Invalid value [yes]. Must be true or false."),
        (
            "RedrivePolicy",
            '{"deadLetterTargetArn":"x"}',
            "RedrivePolicy: deadLetterTargetArn is an invalid arn",
        ),
        ("FilterPolicy", '{"a":[]}', "FilterPolicy: Empty arrays are not allowed"),
        (
            "FilterPolicy",
            json.dumps({key: [1] for key in "abcdef"}),
            "FilterPolicy: Filter policy can not have more than 5 keys",
        ),
        ("FilterPolicy", json.dumps({"a": list(range(151))}), "FilterPolicy: Filter policy is too complex"),
        (
            "FilterPolicy",
            '{"a":{"b":[1]}}',
            "Filter policy scope MessageAttributes does not support nested filter policy",
        ),
        (
            "FilterPolicyScope",
            "Both",
            "FilterPolicyScope: Invalid value [Both]. Please use either MessageBody or MessageAttributes",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_bad_subscription_attributes_are_refused_either_way(sns, topic, name, value, reason):
    with invalid_parameter(f"Attributes Reason: {reason}"):
        topic.subscribe(QUEUE, **{name: value})
    assert sns.list_subscriptions_by_topic(TopicArn=topic.arn)["Subscriptions"] == []
    with invalid_parameter(reason):
        sns.set_subscription_attributes(
            SubscriptionArn=topic.subscribe(QUEUE), AttributeName=name, AttributeValue=value
        )


def test_subscribers_that_cannot_be_served_are_refused_by_name(sns, topic):
    for protocol in ["email", "email-json", "sms", "application", "firehose"]:
        with invalid_parameter(f"Protocol Reason: Sluice does not implement {protocol} subscriptions."):
            topic.subscribe("somebody", protocol)
    with invalid_parameter("Amazon SNS does not support this protocol string: pigeon"):
        topic.subscribe("somebody", "pigeon")
    with invalid_parameter("SQS endpoint ARN"):
        topic.subscribe("http://localhost/000000000000/some-queue")
    with invalid_parameter("Endpoint must match the specified protocol"):
        topic.subscribe("gopher://localhost/", "http")
    with refused("InvalidParameter") as caught:
        topic.subscribe(QUEUE + ".fifo")
    assert "FIFO SQS Queues can not be subscribed to standard SNS topics" in str(caught.value)
    with invalid_parameter("PhoneNumber Reason: Sluice does not implement SMS."):
        sns.publish(PhoneNumber="+15550100", Message="m")
    with refused("InvalidAction") as caught:
        sns.list_platform_applications()
    assert "ListPlatformApplications" in str(caught.value)
