"""A topic as the tests see it, and the check of an envelope's signature."""

import base64
import json
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from support import clients
from support.queues import Queue, as_attributes, numbered, refused, unique_name

SIGNED_FIELDS = ["Message", "MessageId", "Subject", "SubscribeURL", "Timestamp", "Token", "TopicArn", "Type"]


def invalid_parameter(reason):
    return refused("InvalidParameter", f"Invalid parameter: {reason}")


def typed(**values):
    """Message attributes, each of the type that suits its Python value."""

    def attribute(value):
        if isinstance(value, bytes):
            return {"DataType": "Binary", "BinaryValue": value}
        if isinstance(value, str):
            return {"DataType": "String", "StringValue": value}
        kind = "String.Array" if isinstance(value, list) else "Number"
        return {"DataType": kind, "StringValue": json.dumps(value)}

    return {name: attribute(value) for name, value in values.items()}


def envelopes(messages):
    return [json.loads(message["Body"]) for message in messages]


def follow(link):
    """An unsigned GET, as an endpoint makes it."""
    return clients.signed_request("GET", link, signed=False)


def signature_is_valid(envelope):
    """By the openssl command, against the certificate that the envelope names."""
    certificate = follow(envelope["SigningCertURL"])
    assert certificate.status_code == 200
    text = "".join(f"{name}\n{envelope[name]}\n" for name in SIGNED_FIELDS if name in envelope)
    digest = {"1": "sha1", "2": "sha256"}[envelope["SignatureVersion"]]
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "certificate").write_text(certificate.text)
        Path(directory, "signature").write_bytes(base64.b64decode(envelope["Signature"]))
        command = (
            f"openssl pkeyutl -verify -certin -inkey certificate -sigfile signature -rawin -digest {digest}"
        )
        Path(directory, "text").write_bytes(text.encode())
        verdict = subprocess.run(
            [*command.split(), "-in", "text"], cwd=directory, capture_output=True, check=False
        )
    assert b"Signature Verif" in verdict.stdout, verdict.stderr
    return verdict.returncode == 0


class Topic:
    """Thin wrappers over boto3: keyword arguments are the API's own parameters or attributes."""

    def __init__(self, server, fifo=False, sns=None, sqs=None, **attributes):
        self.server = server
        self.sns = sns or server.client("sns")
        self.sqs = sqs or server.client("sqs")
        self.name = unique_name(fifo)
        if fifo:
            attributes["FifoTopic"] = True
        self.arn = self.sns.create_topic(Name=self.name, Attributes=as_attributes(attributes))["TopicArn"]

    def attributes(self):
        return self.sns.get_topic_attributes(TopicArn=self.arn)["Attributes"]

    def set(self, **attributes):
        for name, value in as_attributes(attributes).items():
            self.sns.set_topic_attributes(TopicArn=self.arn, AttributeName=name, AttributeValue=value)

    def consent(self):
        """The policy by which a queue agrees to this topic."""
        statement = {
            "Effect": "Allow",
            "Principal": {"Service": "sns.amazonaws.com"},
            "Action": "sqs:SendMessage",
            "Resource": "*",
            "Condition": {"ArnEquals": {"aws:SourceArn": self.arn}},
        }
        return {"Version": "2012-10-17", "Statement": [statement]}

    def willing_queue(self, fifo=False, **attributes):
        return Queue.create(self.sqs, fifo=fifo, Policy=self.consent(), **attributes)

    def subscribe(self, endpoint, protocol="sqs", **attributes):
        return self.sns.subscribe(
            TopicArn=self.arn,
            Protocol=protocol,
            Endpoint=endpoint,
            Attributes=as_attributes(attributes),
            ReturnSubscriptionArn=True,
        )["SubscriptionArn"]

    def subscribed_queue(self, fifo=False, **attributes):
        queue = self.willing_queue(fifo)
        queue.subscription = self.subscribe(queue.arn, **attributes)
        return queue

    def raw_queue(self, fifo=False, **attributes):
        return self.subscribed_queue(fifo, RawMessageDelivery=True, **attributes)

    def publish(self, message="message", **parameters):
        return self.sns.publish(TopicArn=self.arn, Message=message, **parameters)

    def publish_batch(self, entries):
        return self.sns.publish_batch(TopicArn=self.arn, PublishBatchRequestEntries=numbered(entries))

    def status(self, subscription):
        """What ListSubscriptionStatuses, which no SDK knows, says of one subscription."""
        parameters = {"Version": "2010-03-31", "TopicArn": self.arn}
        reply = self.server.request(
            service="sns", **clients.query_request("ListSubscriptionStatuses", parameters)
        )
        for member in ElementTree.fromstring(reply.content).iterfind(".//{*}member"):
            fields = {field.tag.rpartition("}")[2]: field.text for field in member}
            if fields["SubscriptionArn"] == subscription:
                return fields
        raise AssertionError(reply.text)
