"""A queue as the tests see it, and the ways they check and wait."""

import contextlib
import json
import time
import uuid

import pytest
from botocore.exceptions import ClientError

COUNTERS = [f"ApproximateNumberOfMessages{state}" for state in ("", "NotVisible", "Delayed")]


def unique_name(fifo=False):
    return f"q-{uuid.uuid4().hex}" + (".fifo" if fifo else "")


def as_attributes(values):
    """Queue attributes are all text on the wire; numbers, booleans and policies become JSON."""
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in values.items()}


def bodies(messages):
    return [message["Body"] for message in messages]


def numbered(entries):
    return [{"Id": str(index), **entry} for index, entry in enumerate(entries)]


def eventually(probe, timeout_s=30):
    """Asks until the answer is truthy, and returns it."""
    deadline = time.monotonic() + timeout_s
    while not (answer := probe()):
        assert time.monotonic() < deadline, f"still {answer!r} after {timeout_s} s"
        time.sleep(0.1)
    return answer


@contextlib.contextmanager
def refused(code, message=None, status=400):
    """Expects an AWS error. The prefix of SQS's older codes is written as `~`."""
    with pytest.raises(ClientError) as caught:
        yield caught
    reply = caught.value.response
    assert reply["Error"]["Code"] == code.replace("~", "AWS.SimpleQueueService."), reply["Error"]
    assert reply["ResponseMetadata"]["HTTPStatusCode"] == status
    if message is not None:
        assert reply["Error"]["Message"] == message


def invalid(message=None):
    return refused("InvalidParameterValue", message)


def invalid_value(parameter, value, reason):
    return invalid(f"Value {value} for parameter {parameter} is invalid. Reason: {reason}")


class Queue:
    """Thin wrappers over boto3: keyword arguments are the API's own parameters."""

    def __init__(self, sqs, url):
        self.sqs = sqs
        self.url = url
        self.name = url.rpartition("/")[2]
        self.fifo = self.name.endswith(".fifo")

    @classmethod
    def create(cls, sqs, name=None, *, fifo=False, **attributes):
        if fifo:
            attributes["FifoQueue"] = True
        reply = sqs.create_queue(QueueName=name or unique_name(fifo), Attributes=as_attributes(attributes))
        return cls(sqs, reply["QueueUrl"])

    def call(self, method, **parameters):
        reply = getattr(self.sqs, method)(QueueUrl=self.url, **parameters)
        del reply["ResponseMetadata"]
        return reply

    @property
    def arn(self):
        return self.get("QueueArn")

    def attributes(self, *names):
        return self.call("get_queue_attributes", AttributeNames=list(names or ["All"])).get("Attributes", {})

    def get(self, name):
        return self.attributes(name).get(name)

    def set(self, **attributes):
        self.call("set_queue_attributes", Attributes=as_attributes(attributes))

    def counts(self):
        """Available, in flight, delayed."""
        attributes = self.attributes(*COUNTERS)
        return tuple(int(attributes[name]) for name in COUNTERS)

    def tags(self):
        return self.call("list_queue_tags").get("Tags", {})

    def redrive_policy(self, max_receives=1):
        """The policy that makes this a dead-letter queue."""
        return {"deadLetterTargetArn": self.arn, "maxReceiveCount": max_receives}

    def _message(self, body, group=None, dedup=None):
        if self.fifo:
            group, dedup = group or "group", dedup or uuid.uuid4().hex
        members = {"MessageBody": body, "MessageGroupId": group, "MessageDeduplicationId": dedup}
        return {name: value for name, value in members.items() if value is not None}

    def send(self, body="body", group=None, dedup=None, **parameters):
        """On a FIFO queue, makes up the ids that are not given."""
        return self.call("send_message", **self._message(body, group, dedup), **parameters)

    def send_all(self, texts, group=None):
        texts = list(texts)
        for start in range(0, len(texts), 10):
            reply = self.send_batch(self._message(text, group) for text in texts[start : start + 10])
            assert "Failed" not in reply

    def send_batch(self, entries):
        return self.call("send_message_batch", Entries=numbered(entries))

    def receive(self, limit=10, wait=0, **parameters):
        """With all attributes of both kinds, unless told otherwise."""
        everything = {"MessageSystemAttributeNames": ["All"], "MessageAttributeNames": ["All"]}
        reply = self.call(
            "receive_message", MaxNumberOfMessages=limit, WaitTimeSeconds=wait, **everything | parameters
        )
        return reply.get("Messages", [])

    def receive_one(self, **parameters):
        [message] = self.receive(limit=1, **parameters)
        return message

    def delete(self, message):
        self.call("delete_message", ReceiptHandle=message["ReceiptHandle"])

    def delete_batch(self, messages):
        entries = numbered({"ReceiptHandle": message["ReceiptHandle"]} for message in messages)
        return self.call("delete_message_batch", Entries=entries)

    def hide(self, message, seconds):
        self.call(
            "change_message_visibility", ReceiptHandle=message["ReceiptHandle"], VisibilityTimeout=seconds
        )

    def release(self, message):
        self.hide(message, 0)

    def drain(self):
        """Receives and deletes all that is available."""
        drained = []
        while messages := self.receive(VisibilityTimeout=600):
            assert "Failed" not in self.delete_batch(messages)
            drained += messages
        return drained

    def purge(self):
        self.call("purge_queue")

    def destroy(self):
        self.call("delete_queue")
