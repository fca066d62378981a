"""Whole jobs, done by clicking alone from an empty server."""

import re

from playwright.sync_api import expect

from support.console import fill
from support.functions import installed_sdks
from support.queues import eventually

PLACE_ORDERS = """
const AWS = require("aws-sdk");
const sqs = new AWS.SQS();
exports.handler = async ({ QueueUrl }) => {
  for (let order = 1000; order < 1100; order++) {
    const ids = { MessageGroupId: `Group${order % 2}`, MessageDeduplicationId: `${order}` };
    await sqs.sendMessage({ QueueUrl, MessageBody: `${order}`, ...ids }).promise();
  }
  return "Placed 100 orders";
};
"""

MAKE_PIZZAS = """
exports.handler = async (event) => {
  for (const record of event.Records) {
    await new Promise((baked) => setTimeout(baked, 20));
    console.log(`Made ${record.attributes.MessageGroupId} ${record.body} at ${Date.now()}`);
  }
};
"""


def test_pizza_shops_make_each_order_once_and_in_its_groups_order(new_console, new_server):
    console = new_console(new_server("--sdk-dir", installed_sdks())).sign_in()
    console.do(
        "Create queue",
        {"Name": "orders", "Type": "FIFO: ordered, no duplicates", "Visibility timeout (s)": 60},
    )
    console.expect_page("orders.fifo")
    console.click("Pause deliveries")
    console.follow("Settings")
    url = console.main.locator("code", has_text=re.compile("^http")).inner_text()

    console.go("Access", "Roles")
    policies = [("policy", {"Policy": name}) for name in ("AmazonSQSFullAccess", "CloudWatchLogsFullAccess")]
    console.do("Create role", {"Name": "pizza"}, policies)

    shops = ["shop-one", "shop-two"]
    for shop in shops:
        console.go("Functions")
        settings = {"Role": "pizza", "Timeout (s)": 60, "Reserved concurrency": 1}
        console.do("Create function", {"Name": shop, "Source": MAKE_PIZZAS, **settings})
        console.follow("Triggers")
        console.open("Add trigger")
        expect(console.dialog).to_contain_text("When the function succeeds, the whole batch is deleted")
        console.click("Cancel")
        console.do("Add trigger", {"Queue": "orders.fifo", "Batch size": 10})

    console.go("Functions")
    console.do(
        "Create function", {"Name": "customer", "Source": PLACE_ORDERS, "Role": "pizza", "Timeout (s)": 60}
    )
    console.follow("Test")
    fill(console.main, {"Event": f'{{"QueueUrl": "{url}"}}'})
    console.click("Run test")
    expect(console.panel("Result")).to_contain_text("Placed 100 orders")

    console.go("Overview")
    expect(console.panel("Needs attention")).to_contain_text(
        "orders.fifo is paused, with 100 messages waiting"
    )
    expect(console.panel("Map")).to_contain_text(re.compile("orders.fifo.*feeds shop-..., shop-..."))
    console.follow("orders.fifo")
    console.click("Resume deliveries")
    expect(console.main.get_by_role("button", name="All 0")).to_be_visible()

    def made_at(shop):
        console.go("Functions", shop, "Logs")
        expect(console.panel("Logs")).to_contain_text("Made ")
        return re.findall(r"Made (Group\d) (\d+) at (\d+)", console.panel("Logs").inner_text())

    # Lines reach the log a moment after their batch has ended.
    made = eventually(lambda: len(lines := made_at(shops[0]) + made_at(shops[1])) >= 100 and lines)
    for parity in (0, 1):
        in_time_order = sorted(
            (int(at), int(order)) for group, order, at in made if group == f"Group{parity}"
        )
        assert [order for _, order in in_time_order] == list(range(1000 + parity, 1100, 2))

    console.follow("Settings")
    console.do("Delete function", {"Type shop-two to confirm": "shop-two"})
    console.go("Queues", "orders.fifo")
    for group in ("Group0", "Group1"):
        console.do(
            "Send message", {"Message body": "late", "Message group id": group, "Deduplication id": group}
        )
    console.go("Functions", "shop-one", "Logs")
    expect(console.panel("Logs").get_by_text(re.compile(r"Made Group\d late"))).to_have_count(2)


def test_zombie_store_order_arrives_wrapped_raw_filtered_and_only_with_consent(console):
    for queue in ("wrapped", "raw", "expensive", "unwilling"):
        console.go("Queues")
        console.do("Create queue", {"Name": queue})
    console.go("Topics")
    console.do("Create topic", {"Name": "store"})
    console.do("Add subscription", {"Queue": "wrapped"})
    console.do("Add subscription", {"Queue": "unwilling", "Add its consent": False})
    expensive = '{"price": [{"numeric": [">", 100]}]}'
    console.do(
        "Add subscription", {"Queue": "expensive", "Raw message delivery": True, "Filter policy": expensive}
    )
    console.go("Queues", "raw", "Connections")
    console.do("Subscribe to a topic", {"Topic": "store", "Raw message delivery": True})

    console.follow("store")
    for item, price in (("crossbow", "249.5"), ("bandage", "3")):
        attributes = [
            ("name", "String", item),
            ("price", "Number", price),
            ("photo", "Binary (text)", "brains"),
        ]
        rows = [("attribute", dict(zip(("Name", "Type", "Value"), row, strict=True))) for row in attributes]
        console.do("Publish message", {"Message body": f"One {item}"}, rows)
    refused = console.rows("subscriptions").filter(has_text="unwilling")
    expect(refused).to_contain_text("2 failed")
    expect(refused).to_contain_text("The policy of the queue unwilling does not allow sqs:SendMessage")

    console.go("Queues", "wrapped")
    expect(console.rows("messages")).to_have_count(2)
    console.rows("messages").first.get_by_role("link").click()
    expect(console.dialog).to_contain_text('"Type": "Notification"')
    expect(console.dialog).to_contain_text('"Message": "One crossbow"')
    console.click("Close")

    console.go("Queues", "raw", "One crossbow")
    expect(console.dialog).to_contain_text("nameStringcrossbow")
    expect(console.dialog).to_contain_text("priceNumber249.5")
    expect(console.dialog).to_contain_text("photoBinaryYnJhaW5z (6 bytes: brains)")
    console.click("Close")

    console.go("Queues", "expensive")
    expect(console.rows("messages")).to_contain_text(["One crossbow"])
    expect(console.rows("messages")).to_have_count(1)
    console.go("Topics")
    expect(console.rows("topics").get_by_role("cell")).to_have_text(["store", "2", "5", "1", "2"])
    console.go("Queues", "unwilling")
    expect(console.main).to_contain_text("No messages")

    console.go("Topics", "store")
    console.click("Add consent")
    expect(console.toast).to_contain_text("now allows")
    console.do("Publish message", {"Message body": "One axe"})
    console.go("Queues", "unwilling")
    expect(console.rows("messages")).to_have_count(1)


def test_dead_letters_are_noticed_examined_and_rescued(console):
    console.do("Create queue", {"Name": "jobs", "Dead-letter queue": "Create one", "Maximum receives": 1})
    for body in ('{"job": 1}', '{"job": 2}', '{"job": 3}', "poison"):
        console.do("Send message", {"Message body": body})
    expect(console.rows("messages")).to_have_count(4)
    console.open("Poll", {"Hide for (s)": 0, "Wait up to (s)": 0})
    console.send()
    expect(console.rows("received messages")).to_have_count(4)
    console.send()
    expect(console.toast).to_contain_text("Received 0 messages")
    console.click("Close")

    console.go("Overview")
    expect(console.panel("Needs attention")).to_contain_text("jobs-dead holds 4 dead letters from jobs.")
    console.follow("jobs-dead", "poison")
    expect(console.dialog).to_contain_text("Dead letter fromjobs")
    console.do("Delete")
    expect(console.rows("messages")).to_have_count(3)

    fill(console.main, {"Search by": "JSON pattern", "Search messages": '{"job": [2]}'})
    console.click("Search")
    expect(console.rows("messages")).to_have_count(1)
    console.do("Redrive all matches")
    expect(console.toast).to_contain_text("Moved 1 message.")

    expect(console.main).to_contain_text("holds 2 dead letters")
    console.do("Redrive all")
    expect(console.main).to_contain_text("Redrive completed: moved 2 messages back.")
    console.follow("jobs")
    expect(console.rows("messages")).to_contain_text(['{"job": 2}', '{"job": 1}', '{"job": 3}'])
    console.follow("Monitoring")
    expect(console.panel("Left unprocessed")).to_contain_text("Moved to dead letters4")
    console.go("Overview")
    expect(console.main).to_contain_text("Nothing is stuck.")
