"""One worker. It deletes a message only after the insert of its order has committed."""

import json
import signal
import threading
import time
from typing import Any

import boto3  # type: ignore[import-untyped]
import psycopg

SECONDS_AN_ORDER = 0.02  # stands for the rest of a shop's work, such as charging a card
RETRY_SECONDS = 2

# A message comes again if its writer dies between the commit and the delete. The key makes that harmless.
INSERT = "INSERT INTO orders (id, cents) VALUES (%(id)s, %(cents)s) ON CONFLICT (id) DO NOTHING"


class Table:
    def __init__(self) -> None:
        self.connection: psycopg.Connection[Any] | None = None

    def commit(self, orders: list[dict[str, int]]) -> None:
        if self.connection is None or self.connection.closed:
            self.connection = psycopg.connect(autocommit=True)
        with self.connection.transaction():
            self.connection.cursor().executemany(INSERT, orders)


def main() -> None:
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    sqs, table = boto3.client("sqs"), Table()
    url = sqs.get_queue_url(QueueName="orders")["QueueUrl"]

    while not stopping.is_set():
        reply = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10, WaitTimeSeconds=1)
        if not (messages := reply.get("Messages")):
            continue
        entries = [{"Id": m["MessageId"], "ReceiptHandle": m["ReceiptHandle"]} for m in messages]
        time.sleep(SECONDS_AN_ORDER * len(messages))
        try:
            table.commit([json.loads(message["Body"]) for message in messages])
        except psycopg.OperationalError as error:
            print("Will retry:", str(error).partition("\n")[0])
            retries = [entry | {"VisibilityTimeout": RETRY_SECONDS} for entry in entries]
            sqs.change_message_visibility_batch(QueueUrl=url, Entries=retries)
            time.sleep(1)
        else:
            sqs.delete_message_batch(QueueUrl=url, Entries=entries)


if __name__ == "__main__":
    main()
