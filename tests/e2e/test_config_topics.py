"""The `topics:` section of the config file."""

import io
import json
import re
import zipfile

import pytest

from support.queues import Queue, bodies, refused
from support.server import run_sluice
from support.topics import envelopes, typed

ARN = "arn:aws:sns:us-east-1:000000000000:"
QUEUES = """
queues:
  audit:
  dead:
  ledger.fifo:
  billing:
    Policy: {Statement: {Sid: Own, Effect: Deny, Principal: "*", Action: "sqs:PurgeQueue", Resource: "*"}}
"""
TOPICS = """
topics:
  payments.fifo: {ContentBasedDeduplication: yes, Subscriptions: [ledger.fifo]}
  orders:
    displayname: Orders
    Tags: {team: shop}
    Subscriptions:
      - audit
      - Endpoint: billing
        RawMessageDelivery: true
        FilterPolicy: {price: [{numeric: [">", 10]}]}
        RedrivePolicy: {deadLetterTargetArn: dead}
"""


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "sluice.yaml"
    path.write_text(QUEUES + TOPICS)
    return path


def queue_of(server, name):
    return Queue(server.client(), f"{server.endpoint}/000000000000/{name}")


def endpoints(sns):
    return sorted(s["Endpoint"].rpartition(":")[2] for s in sns.list_subscriptions()["Subscriptions"])


def test_declared_subscriptions_deliver_with_no_policy_written_by_hand(new_server, config):
    server = new_server("--config", config)
    sns = server.client("sns")
    assert sns.get_topic_attributes(TopicArn=ARN + "orders")["Attributes"]["DisplayName"] == "Orders"
    assert sns.list_tags_for_resource(ResourceArn=ARN + "orders")["Tags"] == [
        {"Key": "team", "Value": "shop"}
    ]
    for price in (5, 50):
        sns.publish(TopicArn=ARN + "orders", Message=str(price), MessageAttributes=typed(price=price))
    sns.publish(TopicArn=ARN + "payments.fifo", Message="paid", MessageGroupId="g")
    assert bodies(queue_of(server, "billing").drain()) == ["50"]
    assert queue_of(server, "audit").counts() == (2, 0, 0)
    assert envelopes(queue_of(server, "ledger.fifo").drain())[0]["Message"] == "paid"
    queue_of(server, "billing").destroy()
    sns.publish(TopicArn=ARN + "orders", Message="stray", MessageAttributes=typed(price=99))
    assert bodies(queue_of(server, "dead").drain()) == ["stray"]


def test_an_unchanged_file_changes_nothing(new_server, config):
    server = new_server("--config", config)
    changes = server.log.count('"who":"config file"')
    server.restart()
    assert server.log.count('"who":"config file"') == changes > 0


def test_what_is_taken_out_is_unsubscribed_and_loses_its_consent(new_server, config):
    server = new_server("--config", config)
    sns = server.client("sns")
    sns.subscribe(
        TopicArn=ARN + "orders", Protocol="sqs", Endpoint="arn:aws:sqs:us-east-1:000000000000:by-hand"
    )
    config.write_text(
        QUEUES + "topics:\n  orders:\n    Subscriptions: [{Endpoint: audit, RawMessageDelivery: true}]"
    )
    server.restart()
    assert endpoints(sns) == ["audit", "by-hand"]
    sns.publish(TopicArn=ARN + "orders", Message="now raw")
    assert bodies(queue_of(server, "audit").drain()) == ["now raw"]
    assert [s["Sid"] for s in json.loads(queue_of(server, "billing").get("Policy"))["Statement"]] == ["Own"]
    assert queue_of(server, "dead").get("Policy") is None
    config.write_text("")
    server.restart()
    assert (endpoints(sns), len(sns.list_topics()["Topics"])) == (["by-hand"], 2)


def test_a_declared_function_agrees_for_as_long_as_it_is_declared(new_server, config):
    server = new_server("--config", config, "--no-auth")
    functions, code = server.client("lambda"), io.BytesIO()
    with zipfile.ZipFile(code, "w") as archive:
        archive.writestr("main.py", "def handle(event, context): pass")
    functions.create_function(
        FunctionName="ship",
        Runtime="python3.11",
        Handler="main.handle",
        Role="arn:aws:iam::000000000000:role/any",
        Code={"ZipFile": code.getvalue()},
    )
    config.write_text("topics: {orders: {Subscriptions: [{Protocol: lambda, Endpoint: ship}]}}")
    server.restart().restart()
    [statement] = json.loads(functions.get_policy(FunctionName="ship")["Policy"])["Statement"]
    assert statement["Principal"] == {"Service": "sns.amazonaws.com"}
    assert statement["Condition"] == {"ArnLike": {"AWS:SourceArn": ARN + "orders"}}
    assert endpoints(server.client("sns")) == ["ship"]
    config.write_text("")
    server.restart()
    with refused("ResourceNotFoundException", status=404):
        functions.get_policy(FunctionName="ship")


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("{Subscriptions: [biling]}", "There is no queue named biling"),
        ("{Subscriptions: [audit, {endpoint: audit}]}", "listed twice"),
        ("{Subscriptions: audit}", "Expected a list"),
        ("{Subscriptions: [{RawMessageDelivery: true}]}", "Needs an Endpoint"),
        ("{Subscriptions: [{Endpoint: audit, FilterPolicy: {a: b}}]}", 'FilterPolicy: "a" must be an object'),
        ("{Subscriptions: [{Protocol: email, Endpoint: a@example.test}]}", "does not implement email"),
        ("{Subscriptions: [ledger.fifo]}", "FIFO SQS Queues can not be subscribed"),
        ("{FifoTopic: true}", "its name ends in .fifo"),
        ("{SignatureVersion: 3}", r"orders\.SignatureVersion: "),
    ],
)
def test_a_mistake_is_named_with_its_line(config, tmp_path, entry, complaint):
    config.write_text(f"{QUEUES}topics:\n  orders: {entry}\n")
    result = run_sluice("serve", "--memory", "--listen", "127.0.0.1:0", "--config", config, home=tmp_path)
    assert result.returncode != 0
    assert re.search(rf"sluice\.yaml:9: .*{complaint}", result.stderr), result.stderr
