"""Publishes two orders to one topic, and shows what each of four queues got."""

import json
from typing import Any

import boto3  # type: ignore[import-untyped]

sns = boto3.client("sns")
sqs = boto3.client("sqs")


def publish_order(topic: str, name: str, price: str, seal: bytes) -> None:
    sns.publish(
        TopicArn=topic,
        Message=f"One {name}, please",
        MessageAttributes={
            "name": {"DataType": "String", "StringValue": name},
            "price": {"DataType": "Number", "StringValue": price},
            "seal": {"DataType": "Binary", "BinaryValue": seal},
        },
    )


def url_of(queue: str) -> str:
    return str(sqs.get_queue_url(QueueName=queue)["QueueUrl"])


def receive(queue: str) -> list[dict[str, Any]]:
    """No need to wait: once a publish is acknowledged, every queue holds it."""
    reply = sqs.receive_message(QueueUrl=url_of(queue), MaxNumberOfMessages=10, MessageAttributeNames=["All"])
    return list(reply.get("Messages", []))


def show_wrapped(queue: str) -> None:
    for message in receive(queue):
        envelope = json.loads(message["Body"])
        attributes = {name: given["Value"] for name, given in envelope["MessageAttributes"].items()}
        print(f"{queue} got a {envelope['Type']}: {envelope['Message']} {attributes}")


def show_raw(queue: str) -> None:
    messages = receive(queue)
    for message in messages:
        attributes = {
            name: given.get("StringValue") or given["BinaryValue"]
            for name, given in message["MessageAttributes"].items()
        }
        print(f"{queue} got: {message['Body']} {attributes}")
    if not messages:
        print(f"{queue} got nothing")


def main() -> None:
    topic = sns.create_topic(Name="orders")["TopicArn"]  # sluice.yaml made it; this looks it up

    # Subscribing is not enough: the policy of this queue does not let the topic in.
    gossip = sqs.get_queue_attributes(QueueUrl=url_of("gossip"), AttributeNames=["QueueArn"])["Attributes"]
    sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=gossip["QueueArn"])

    publish_order(topic, "shambler", "19.90", b"\x00\x01")
    publish_order(topic, "sprinter", "250", b"\xde\xad")

    show_wrapped("fulfilment")
    for queue in ("billing", "big-spenders", "gossip"):
        show_raw(queue)


if __name__ == "__main__":
    main()
