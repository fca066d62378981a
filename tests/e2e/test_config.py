"""The config file's `queues:` section."""

import json
import time

import pytest

from support.queues import Queue, bodies
from support.server import ACCOUNT, REPOSITORY, run_sluice

ARN = f"arn:aws:sqs:us-east-1:{ACCOUNT}:"

EVERYTHING = """\
queues:
  orders:
    VisibilityTimeout: 60
    SqsManagedSseEnabled: false
    LongDelaysEnabled: true
    RedrivePolicy: {deadLetterTargetArn: orders-dead, maxReceiveCount: 5}
    Tags: {team: billing, cost-centre: 007, empty: }
    Policy:
      Version: 2012-10-17
      Statement:
        - Effect: Allow
          Principal: {AWS: "111122223333"}
          Action: sqs:SendMessage
          Condition: {NumericLessThan: {aws:EpochTime: 2000000000}, Bool: {aws:SecureTransport: true}}
  orders-dead:
    MessageRetentionPeriod: 1209600
    RedriveAllowPolicy: {redrivePermission: byQueue, sourceQueueArns: [orders]}
  payments.fifo: {ContentBasedDeduplication: true, DeduplicationScope: messageGroup}
  emails:
"""


class Configured:
    """A server, and the file that it reads at each start."""

    def __init__(self, server):
        self.server = server

    def write(self, text):
        (self.server.home / "sluice.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())

    def apply(self, text):
        if self.server.running:
            self.server.stop()
        self.write(text)
        self.sqs = self.server.start().client()
        return self

    def refusal(self, text):
        if self.server.running:
            self.server.stop()
        self.write(text)
        flags = ["--listen", "127.0.0.1:0", "--data", self.server.data, *self.server.flags]
        result = run_sluice("serve", *flags, home=self.server.home)
        assert (result.returncode, result.stdout) == (1, "")
        return result.stderr

    def queue(self, name):
        return Queue(self.sqs, self.sqs.get_queue_url(QueueName=name)["QueueUrl"])

    def names(self):
        pages = self.sqs.get_paginator("list_queues").paginate(PaginationConfig={"PageSize": 1000})
        return [url.rpartition("/")[2] for page in pages for url in page.get("QueueUrls", [])]

    def state(self, times=True):
        def describe(queue):
            attributes = queue.attributes()
            return {
                name: attributes[name] for name in attributes if times or "Timestamp" not in name
            }, queue.tags()

        return {name: describe(self.queue(name)) for name in self.names()}


@pytest.fixture
def new_config(new_server):
    return lambda: Configured(new_server("--config", "sluice.yaml", start=False))


@pytest.fixture
def config(new_config):
    return new_config()


def test_queues_are_there_at_the_first_request(config):
    assert config.apply(EVERYTHING).names() == ["emails", "orders", "orders-dead", "payments.fifo"]
    orders = config.queue("orders")
    assert orders.get("VisibilityTimeout") == "60"
    assert json.loads(orders.get("RedrivePolicy")) == {
        "deadLetterTargetArn": ARN + "orders-dead",
        "maxReceiveCount": 5,
    }
    assert orders.tags() == {"team": "billing", "cost-centre": "007", "empty": ""}
    policy = json.loads(orders.get("Policy"))
    assert policy["Version"] == "2012-10-17"
    assert policy["Statement"][0]["Condition"] == {
        "NumericLessThan": {"aws:EpochTime": 2000000000},
        "Bool": {"aws:SecureTransport": True},
    }
    assert json.loads(config.queue("orders-dead").get("RedriveAllowPolicy"))["sourceQueueArns"] == [
        ARN + "orders"
    ]
    assert config.queue("payments.fifo").get("FifoQueue") == "true"
    assert config.queue("emails").get("VisibilityTimeout") == "30"


def test_the_manuals_example_works(config):
    manual = (REPOSITORY / "docs" / "configuration.md").read_text()
    assert "orders-dead" in config.apply(manual.split("```yaml\n")[1].split("```")[0]).names()


def test_listed_settings_win_others_stay_and_no_queue_is_deleted(config):
    orders = config.apply(EVERYTHING).queue("orders")
    orders.set(VisibilityTimeout=5, DelaySeconds=0, MaximumMessageSize=2048)
    orders.call("tag_queue", Tags={"team": "changed", "added": "by hand"})
    config.queue("emails").send("kept")
    Queue.create(config.sqs, "by-hand")

    config.apply("""
        queues:
          orders: {VisibilityTimeout: 61, Policy: "", Tags: {team: billing}}
          new: {RedrivePolicy: {deadLetterTargetArn: by-hand, maxReceiveCount: 1}}
    """)
    assert orders.attributes("VisibilityTimeout", "MaximumMessageSize", "Policy") == {
        "VisibilityTimeout": "61",
        "MaximumMessageSize": "2048",
    }
    assert orders.tags() == {"team": "billing", "cost-centre": "007", "empty": "", "added": "by hand"}
    assert bodies(config.queue("emails").receive()) == ["kept"]
    assert "by-hand" in config.queue("new").get("RedrivePolicy")


def test_an_unchanged_file_changes_nothing(config):
    text = (
        EVERYTHING
        + """\
  as-text:
    Policy: '{ "Statement": [{"Effect": "Deny", "Principal": "*", "Action": "sqs:*"}] }'
    RedrivePolicy: |
      {"maxReceiveCount": "3", "deadLetterTargetArn": "arn:aws:sqs:eu-west-1:111122223333:emails"}
    KmsDataKeyReusePeriodSeconds: 0600
    KmsMasterKeyId: ""
  quoted-count:
    RedrivePolicy: {deadLetterTargetArn: emails, maxReceiveCount: "2"}
"""
    )
    before = config.apply(text).state()
    time.sleep(1.1)  # LastModifiedTimestamp counts seconds
    assert config.apply(text).state() == before


def test_applied_settings_survive_kill_9_without_the_file(config):
    before = config.apply(EVERYTHING).state()
    config.write("")
    config.server.crash_and_restart()
    assert config.state() == before


def test_two_queues_can_swap_roles(config):
    template = """
        queues:
          {0}: {{RedrivePolicy: {{deadLetterTargetArn: {1}, maxReceiveCount: 1}}}}
          {1}: {{RedrivePolicy: ""}}
    """
    config.apply(template.format("a", "b")).apply(template.format("b", "a"))
    assert config.queue("a").get("RedrivePolicy") is None
    assert ARN + "a" in config.queue("b").get("RedrivePolicy")


def test_a_file_as_people_type_it_gives_the_same_queues(new_config):
    typed = EVERYTHING
    for clean, messy in {
        "queues:": "---\n# ours\nQueues:\n",
        "VisibilityTimeout: 60": "visibilitytimeout: ' 60'  ",
        "maxReceiveCount: 5": 'MaxReceiveCount: "5"',
        "deadLetterTargetArn: ": f"DeadLetterTargetARN: {ARN}",
        "[orders]": "orders",
        "Tags": "tags",
        "Enabled: false": "Enabled: No",
        "Deduplication: true": "Deduplication: 'True', FifoQueue: yes",
        "emails:": "emails: {FifoQueue: false}",
        "\n": "\r\n",
    }.items():
        assert clean in typed
        typed = typed.replace(clean, messy)
    expected = new_config().apply(EVERYTHING).state(times=False)
    for encoding in ("utf-8-sig", "utf-16"):
        assert new_config().apply(typed.encode(encoding)).state(times=False) == expected


def test_anchors_share_settings(config):
    config.apply("""
        queues:
          a: &slow {VisibilityTimeout: 600, DelaySeconds: 5}
          b: *slow
          c: {<<: *slow, DelaySeconds: 1}
    """)
    assert config.queue("b").get("DelaySeconds") == "5"
    assert config.queue("c").attributes("VisibilityTimeout", "DelaySeconds") == {
        "VisibilityTimeout": "600",
        "DelaySeconds": "1",
    }


VALID_START = "queues:\n  old: {VisibilityTimeout: 1, Tags: {a: b}}\n  new:\n"

MISTAKES = [
    (
        "  q:\n    DelaySeconds: 1\n    VisibilityTimeout: 99999",
        "6: queues.q.VisibilityTimeout: Invalid value",
    ),
    ("  q:\n    VisibilityTimout: 1", "5: queues.q.VisibilityTimout: Unknown key"),
    ("  q:\n    DelaySeconds: 30s", "5: queues.q.DelaySeconds: Expected a whole number"),
    ("  q:\n    DelaySeconds:", "5: queues.q.DelaySeconds: Needs a value"),
    (
        "  q:\n    DelaySeconds: 1\n    delayseconds: 2",
        "6: queues.q.delayseconds: Duplicate key; the first is on line 5",
    ),
    ("  new:", "4: queues.new: Duplicate key; the first is on line 3"),
    ("  q: [a]", "4: queues.q: Expected a mapping"),
    ("  not a name:", "4: queues.not a name: "),
    ("  x/old: {DelaySeconds: 9}", "4: queues.x/old: "),
    ("  q: {FifoQueue: true}", "4: queues.q.FifoQueue: A queue is FIFO if"),
    (
        "  q: {ContentBasedDeduplication: true}",
        "4: queues.q.ContentBasedDeduplication: Only for a FIFO queue",
    ),
    ("  q:\n    Policy: '{oops'", "5: queues.q.Policy: "),
    (
        "  q:\n    RedrivePolicy: {deadLetterTargetArn: nowhere, maxReceiveCount: 1}",
        "5: queues.q.RedrivePolicy: ",
    ),
    (
        "  q.fifo:\n    RedrivePolicy: {deadLetterTargetArn: old, maxReceiveCount: 1}",
        "5: queues.q.fifo.RedrivePolicy: ",
    ),
    ("  q:\n    RedrivePolicy:\n      maxReceives: 1", "6: queues.q.RedrivePolicy.maxReceives: Unknown key"),
    # A mistake only because of what the server already holds.
    ("  held.fifo:\n    DeduplicationScope: queue", "5: queues.held.fifo"),
    ("  q:\n    Tags: {" + "k" * 200 + ": v}", "5: queues.q.Tags: "),
    ("  q:\n    Tags: [a]", "5: queues.q.Tags: Expected a mapping"),
    ("  q:\n\tDelaySeconds: 1", "5: Not valid YAML"),
    ("queus:", "4: queus: Unknown key"),
]


def test_a_mistake_names_file_line_and_key_and_nothing_is_applied(config):
    config.apply("""
        queues:
          old:
          held.fifo: {DeduplicationScope: messageGroup, FifoThroughputLimit: perMessageGroupId}
    """)
    before = config.state()
    for mistake, message in MISTAKES:
        assert f"error sluice.yaml:{message}" in config.refusal(VALID_START + mistake)
    assert config.apply("").state() == before


def test_a_file_that_is_missing_or_explodes_is_refused(config):
    levels = "".join(f"  q{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20))
    assert "With its aliases expanded" in config.refusal("queues:\n  q0: &a0 x\n" + levels)
    assert "sluice.yaml is larger than" in config.refusal("#" * (2**25 + 1))
    config.server.flags = ["--config", "absent.yaml"]
    assert "Cannot read absent.yaml: No such file" in config.refusal("")
    assert not config.server.data.exists()


def test_ten_thousand_queues(config):
    entry = "  q{0:05}: {{RedrivePolicy: {{deadLetterTargetArn: z, maxReceiveCount: 3}}, Tags: {{n: {0}}}}}\n"
    text = "queues:\n" + "".join(map(entry.format, range(10000))) + "  z:\n"
    assert len(config.apply(text).names()) == 10001
    assert config.apply(text).queue("q09999").tags() == {"n": "9999"}
