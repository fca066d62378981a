"""Opens two pizza shops, closes one mid-batch, and checks from the logs that no order suffered."""

import io
import json
import sys
import time
import uuid
import zipfile
from collections.abc import Callable
from typing import NamedTuple

import boto3  # type: ignore[import-untyped]

SHOPS = ("pizza-shop-1", "pizza-shop-2")
RUN = uuid.uuid4().hex[:8]

functions, logs, sqs = boto3.client("lambda"), boto3.client("logs"), boto3.client("sqs")


class Pizza(NamedTuple):
    made_at: str
    shop: str
    batch: str
    group: str
    order: int


def check(holds: bool, claim: str) -> None:
    if not holds:
        sys.exit(f"Not true: {claim}")
    print(claim)


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("Gave up waiting.")
        time.sleep(0.02)


def open_shop(name: str, role: str) -> None:
    code = io.BytesIO()
    with zipfile.ZipFile(code, "w") as archive:
        archive.write("shop/index.js", "index.js")
    functions.create_function(
        FunctionName=name,
        Role=role,
        Runtime="nodejs22.x",
        Handler="index.handler",
        Timeout=60,
        Code={"ZipFile": code.getvalue()},
    )
    functions.put_function_concurrency(FunctionName=name, ReservedConcurrentExecutions=1)


def pizzas(shop: str) -> list[Pizza]:
    """A shop's log outlives it."""
    try:
        events = logs.filter_log_events(logGroupName=f"/aws/lambda/{shop}", filterPattern=f'"Made {RUN}"')[
            "events"
        ]
    except logs.exceptions.ResourceNotFoundException:
        return []
    lines = [
        event["message"].split() for event in events
    ]  # time, request id, level, "Made", run, group, order
    return [Pizza(words[0], shop, words[1], words[5], int(words[6])) for words in lines]


def is_early_in_a_batch(shop: str) -> bool:
    made = pizzas(shop)
    return bool(made) and sum(pizza.batch == made[-1].batch for pizza in made) <= 5


def main() -> None:
    url = sqs.get_queue_url(QueueName="pizza-orders.fifo")["QueueUrl"]

    def queue_attributes() -> dict[str, str]:
        return dict(sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"])

    reply = functions.invoke(FunctionName="pizza-backend", Payload=json.dumps({"queueUrl": url, "run": RUN}))
    print(json.load(reply["Payload"]))

    role = functions.get_function_configuration(FunctionName="pizza-backend")["Role"]
    for shop in SHOPS:
        open_shop(shop, role)
    arn = queue_attributes()["QueueArn"]
    triggers = [
        functions.create_event_source_mapping(FunctionName=shop, EventSourceArn=arn, BatchSize=10)
        for shop in SHOPS
    ]

    closing, staying = SHOPS
    wait_until(lambda: pizzas(staying) and is_early_in_a_batch(closing))
    functions.delete_function(FunctionName=closing)
    made_when_closed = len(pizzas(closing))
    print(f"Both shops have orders. Deleted {closing}, and left its trigger in place")

    counters = ("ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible")
    wait_until(lambda: all(queue_attributes()[counter] == "0" for counter in counters))
    wait_until(lambda: len(pizzas(closing) + pizzas(staying)) >= 100)
    made = sorted(pizzas(closing) + pizzas(staying))
    check(
        made_when_closed < len(pizzas(closing)) == (made_when_closed // 10 + 1) * 10,
        "It finished the batch it was on, and took no other",
    )
    check(
        {pizza.group for pizza in pizzas(staying)} == {"Group1", "Group2"}, f"{staying} took over its group"
    )
    for group, first in ("Group1", 1000), ("Group2", 1001):
        orders = [pizza.order for pizza in made if pizza.group == group]
        check(orders == list(range(first, 1100, 2)), f"Each order of {group} was made once, in order")

    functions.delete_function(FunctionName=staying)
    for trigger in triggers:
        functions.delete_event_source_mapping(UUID=trigger["UUID"])


main()
