"""Sends the orders, stops the database half-way, and checks the table at the end."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path

import boto3  # type: ignore[import-untyped]
from database import Database
from plot import Sample, draw

ORDERS = [(number, 100 + number * 37 % 9900) for number in range(5000)]
OUTAGE_SECONDS, PATIENCE_SECONDS = 5, 240
DEPTH = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]


class Shop:
    def __init__(self) -> None:
        self.sqs, self.scaling = boto3.client("sqs"), boto3.client("autoscaling")
        self.url = self.sqs.get_queue_url(QueueName="orders")["QueueUrl"]
        self.began = time.monotonic()
        self.samples: list[Sample] = []

    def look(self) -> Sample:
        counts = self.sqs.get_queue_attributes(QueueUrl=self.url, AttributeNames=DEPTH)["Attributes"]
        (group,) = self.scaling.describe_auto_scaling_groups()["AutoScalingGroups"]
        depth = sum(int(count) for count in counts.values())
        self.samples.append(Sample(time.monotonic() - self.began, depth, len(group["Instances"])))
        return self.samples[-1]

    def wait_until(self, condition: Callable[[Sample], bool]) -> Sample:
        while not condition(sample := self.look()):
            if sample.seconds > PATIENCE_SECONDS:
                raise SystemExit(f"Gave up at {sample}.")
            time.sleep(0.25)
        return sample

    def send_orders(self) -> None:
        entries = [
            {"Id": str(n), "MessageBody": json.dumps({"id": n, "cents": cents})} for n, cents in ORDERS
        ]
        for first in range(0, len(entries), 10):
            if self.sqs.send_message_batch(QueueUrl=self.url, Entries=entries[first : first + 10]).get(
                "Failed"
            ):
                raise SystemExit("An order was refused.")

    def alarm_behind_last_change(self) -> str:
        activities = self.scaling.describe_scaling_activities(AutoScalingGroupName="writers")["Activities"]
        return str(activities[0]["Cause"].partition(" alarm ")[2].partition(" ")[0])


def spike(database: Database) -> None:
    shop = Shop()
    shop.wait_until(lambda now: now.seconds > 2)
    shop.send_orders()
    print(f"{len(ORDERS)} orders have arrived.", flush=True)
    shop.wait_until(lambda now: now.workers > 1)
    print(f"The alarm {shop.alarm_behind_last_change()} has added writers.", flush=True)

    stopped = shop.wait_until(lambda now: now.depth <= len(ORDERS) / 2)
    database.stop()
    print("Half are written, and the database has stopped.", flush=True)
    if shop.wait_until(lambda now: now.seconds > stopped.seconds + OUTAGE_SECONDS).depth == 0:
        raise SystemExit("The orders left the queue while the database was down.")
    database.start()
    started = shop.look()
    print("The database is back, and the rest have waited in the queue.", flush=True)

    shop.wait_until(lambda now: now.depth == 0)
    end = shop.wait_until(lambda now: now.workers == 1)
    print(f"The queue is empty, and the alarm {shop.alarm_behind_last_change()} has left one writer.")
    if database.run("SELECT id, cents FROM orders ORDER BY id") != ORDERS:
        raise SystemExit("The table does not match the orders.")
    print(f"The table has each of the {len(ORDERS)} orders exactly once.")

    if path := os.environ.get("CHART"):
        shop.wait_until(lambda now: now.seconds > end.seconds + 3)
        Path(path).write_text(draw(shop.samples, (stopped.seconds, started.seconds)))


if __name__ == "__main__":
    with Database() as postgresql:
        postgresql.create()
        postgresql.start()
        postgresql.run("CREATE TABLE orders (id integer PRIMARY KEY, cents integer NOT NULL)")
        spike(postgresql)
