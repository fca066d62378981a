"""/metrics, the rules and dashboard that go with it, and the bill."""

import json
import re
import subprocess

import pytest

from support import clients
from support.identities import User, allow
from support.monitoring import TOKEN, scrape
from support.queues import Queue, unique_name
from support.server import REPOSITORY, run_sluice

RULES = REPOSITORY / "monitoring" / "alerts.yml"
DASHBOARD = REPOSITORY / "monitoring" / "grafana-dashboard.json"


@pytest.fixture(scope="session")
def promtool():
    path = subprocess.check_output([REPOSITORY / "scripts" / "find-promtool"], text=True).strip()

    def run(*arguments, text=""):
        result = subprocess.run([path, *arguments], input=text, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout + result.stderr

    return run


def test_promtool_passes_the_metrics_the_rules_and_the_dashboards_queries(server, promtool, tmp_path):
    Queue.create(server.client()).call("send_message", MessageBody="hello")
    sns = server.client("sns")
    sns.publish(TopicArn=sns.create_topic(Name=unique_name())["TopicArn"], Message="hello")
    promtool("check", "metrics", text=server.request("GET", "/metrics", service="monitoring").text)
    samples = scrape(server)
    assert samples['sluice_request_duration_seconds_count{service="sqs",action="SendMessage"}'] >= 1
    assert samples["sluice_sync_duration_seconds_count"] >= 1

    queries = [
        target["expr"] for panel in json.loads(DASHBOARD.read_text())["panels"] for target in panel["targets"]
    ]
    rules = [{"record": f"q{i}", "expr": q.replace("$__rate_interval", "1m")} for i, q in enumerate(queries)]
    (tmp_path / "dashboard.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    promtool("check", "rules", RULES, tmp_path / "dashboard.yml")
    text = server.request("GET", "/metrics", service="monitoring").text
    declared = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))
    used = set(re.findall(r"sluice_\w+", RULES.read_text() + DASHBOARD.read_text()))
    assert {name.removesuffix("_bucket") for name in used} <= declared


def test_metrics_need_a_token_or_a_permitted_signature_unless_opened(new_server):
    server = new_server(env={"SLUICE_METRICS_TOKEN": TOKEN})

    def status(authorization=None, **signing):
        headers = {"Authorization": authorization} if authorization else {}
        return server.request("GET", "/metrics", headers=headers, signed=bool(signing), **signing).status_code

    assert [status(), status("Bearer wrong"), status(f"Bearer {TOKEN}x"), status(f"Bearer {TOKEN}")] == [
        403,
        403,
        403,
        200,
    ]
    assert [status(service="aps"), status(secret="wrong")] == [200, 403]
    for statements, expected in [([], 403), ([allow("cloudwatch:GetMetricData")], 200)]:
        user = User(server, *statements)
        assert status(key=user.key, secret=user.secret) == expected
    listing = clients.json_request("ListQueues", {})
    listing["headers"]["Authorization"] = f"Bearer {TOKEN}"
    assert server.request(**listing, signed=False).status_code in (400, 403)

    server = new_server("--open-metrics", "--memory")
    assert status() == 200


def test_requests_are_billed_as_amazon_bills_them(new_server):
    server = new_server()
    plain, fifo = (
        Queue.create(server.client(), "plain"),
        Queue.create(server.client(), "orders.fifo", fifo=True),
    )
    for _ in range(20):
        plain.call("receive_message")
    plain.call("send_message", MessageBody="x" * (256 * 1024))
    plain.call("receive_message")
    plain.call("send_message_batch", Entries=[{"Id": str(i), "MessageBody": "x"} for i in range(10)])
    for i in range(10):
        fifo.call("send_message", MessageBody="x", MessageGroupId="g", MessageDeduplicationId=str(i))
    fifo.call("list_queue_tags")
    samples = scrape(server)
    assert [
        samples[f'sluice_queue_billable_{rate}_requests_total{{queue="{name}"}}']
        for name in ("plain", "orders.fifo")
        for rate in ("standard", "fifo")
    ] == [29, 0, 1, 10]

    def cost(*arguments):
        keys = {"AWS_ACCESS_KEY_ID": clients.ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": clients.SECRET_KEY}
        result = run_sluice("cost", "--endpoint", server.endpoint, *arguments, home=server.home, env=keys)
        assert result.returncode == 0, result.stderr
        return result

    server.restart()
    bill = json.loads(cost("--json").stdout)
    months = 730 * 3600 / bill["WindowSeconds"]
    first, second = bill["Queues"]
    assert (first["QueueName"], second["QueueName"]) == ("plain", "orders.fifo")
    assert first["Cost"] == pytest.approx(29 * months * 0.40 / 1e6)
    assert first["EmptyReceiveRequests"] == pytest.approx(20 * months)
    assert first["LongPollingSavedRequests"] == pytest.approx((20 - bill["WindowSeconds"] / 20) * months)
    assert second["Cost"] == pytest.approx((0.40 + 10 * 0.50) * months / 1e6)
    assert second["UnbatchedRequests"] == pytest.approx(10 * months)
    assert second["BatchingSavings"] == pytest.approx(9 * months * 0.50 / 1e6)
    assert bill["MonthlyBillAfterSavings"] <= bill["MonthlyBill"] < bill["Total"]["Cost"]

    table = cost("orders")
    assert [line.split("\t")[0] for line in table.stdout.splitlines()] == ["orders.fifo"]
    assert "Amazon would bill $" in table.stderr
