"""Changing a running server: SIGHUP, ResetServer, and what checks a file first."""

import contextlib
import json
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.queues import Queue
from support.server import PATIENCE_S, REPOSITORY, run_sluice

CONFIG = "queues:\n  orders: {VisibilityTimeout: 60}\n"


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "sluice.yaml"
    path.write_text(CONFIG)
    return path


def timeouts(server):
    sqs = server.client()
    return {
        url.rpartition("/")[2]: sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"][
            "VisibilityTimeout"
        ]
        for url in sqs.list_queues().get("QueueUrls", [])
    }


def reload(server):
    """What the server logs about it."""
    seen = len(server.log)
    server.process.send_signal(signal.SIGHUP)
    deadline = time.monotonic() + PATIENCE_S
    while "the config file" not in server.log[seen:]:
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return server.log[seen:]


def test_sighup_applies_a_changed_file_and_keeps_the_messages(new_server, config):
    server = new_server("--config", config)
    sqs = server.client()
    sqs.send_message(QueueUrl="orders", MessageBody="kept")
    config.write_text("queues:\n  orders: {VisibilityTimeout: 61}\n  emails: {}\n")
    assert "Applied" in reload(server)
    assert timeouts(server) == {"orders": "61", "emails": "30"}
    assert sqs.receive_message(QueueUrl="orders")["Messages"][0]["Body"] == "kept"


def test_sighup_applies_nothing_of_a_faulty_file(new_server, config):
    server = new_server("--config", config)
    config.write_text("queues:\n  emails: {}\n  orders: {VisibilityTimeout: soon}\n")
    assert f"{config}:3" in reload(server)
    assert timeouts(server) == {"orders": "60"}


def test_check_names_the_line_and_the_key_of_a_mistake(config, tmp_path):
    assert run_sluice("config", "check", config, home=tmp_path).returncode == 0
    config.write_text(CONFIG + "  emails:\n    DelaySeconds: 901\n")
    result = run_sluice("config", "check", config, home=tmp_path)
    assert result.returncode == 1
    assert f"{config}:4" in result.stderr and "DelaySeconds" in result.stderr
    assert run_sluice("config", "mend", config, home=tmp_path).returncode == 2


@pytest.mark.parametrize("page", ["configuration", "functions", "scaling", "topics"])
def test_check_passes_the_files_in_the_manual(config, tmp_path, page):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/index.js").write_text("exports.handler = async () => {};")
    files = re.findall(r"```yaml\n(.*?)```", (REPOSITORY / f"docs/{page}.md").read_text(), re.DOTALL)
    assert files
    for text in files:
        config.write_text(text)
        result = run_sluice("config", "check", config, home=tmp_path, env={"SHIPPER_SECRET": "secret"})
        assert result.returncode == 0, result.stderr


def test_a_reset_leaves_only_what_the_config_file_makes(new_server, config):
    server = new_server("--memory", "--config", config)
    sqs, sns, iam = (server.client(service) for service in ("sqs", "sns", "iam"))
    sqs.send_message(QueueUrl="orders", MessageBody="gone")
    sqs.set_queue_attributes(QueueUrl="orders", Attributes={"VisibilityTimeout": "5"})
    sqs.create_queue(QueueName="extra")
    sns.create_topic(Name="extra")
    iam.create_user(UserName="extra")
    assert server.json_call("ResetServer").status_code == 200
    assert timeouts(server) == {"orders": "60"}
    assert "Messages" not in sqs.receive_message(QueueUrl="orders")
    assert sns.list_topics()["Topics"] == iam.list_users()["Users"] == []


def test_a_reset_revives_no_used_sign_in_link(new_server):
    server = new_server("--memory")
    target = {"Content-Type": "application/x-amz-json-1.0", "X-Amz-Target": "SluiceConsole.CreateSignInLink"}
    link = server.request(headers=target, body=b"{}", service="console").json()["Url"].rpartition("/")[2]

    def sign_in():
        page = {"Origin": server.endpoint, "X-Sluice-Console": "none"}
        body = json.dumps({"Link": link}).encode()
        return server.request("POST", "/console/sign-in", headers=page, body=body, signed=False).status_code

    assert (sign_in(), sign_in()) == (200, 401)
    assert server.json_call("ResetServer").status_code == 200
    assert sign_in() == 401


@pytest.mark.threads
def test_resets_amid_traffic_and_long_polls_fail_no_request(new_server, config):
    server = new_server("--memory", "--config", config)
    sqs = server.client()

    def work(_):
        for _ in range(30):
            sqs.send_message(QueueUrl="orders", MessageBody="x" * 20_000)
            sqs.receive_message(QueueUrl="orders", WaitTimeSeconds=1)

    with ThreadPoolExecutor(4) as pool:
        workers = [pool.submit(work, i) for i in range(4)]
        while not all(worker.done() for worker in workers):
            assert server.json_call("ResetServer").status_code == 200
            time.sleep(0.05)
    assert [worker.result() for worker in workers] == [None] * 4


def test_only_root_resets_and_only_a_server_in_memory(new_server, server):
    queue = Queue.create(server.client())
    refusal = server.json_call("ResetServer")
    assert refusal.status_code == 400 and "--memory" in refusal.text
    assert server.client().get_queue_url(QueueName=queue.name)["QueueUrl"] == queue.url

    in_memory = new_server("--memory")
    iam = in_memory.client("iam")
    iam.create_user(UserName="admin")
    iam.attach_user_policy(UserName="admin", PolicyArn="arn:aws:iam::aws:policy/AmazonSQSFullAccess")
    key = iam.create_access_key(UserName="admin")["AccessKey"]
    headers = {"Content-Type": "application/x-amz-json-1.0", "X-Amz-Target": "AmazonSQS.ResetServer"}
    assert (
        in_memory.request(headers=headers, key=key["AccessKeyId"], secret=key["SecretAccessKey"]).status_code
        == 403
    )
    assert len(iam.list_users()["Users"]) == 1


def test_systemd_hears_of_readiness_only_once_requests_are_served(new_server, tmp_path):
    with contextlib.closing(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(PATIENCE_S)
        server = new_server(env={"NOTIFY_SOCKET": tmp_path / "notify"})
        assert systemd.recv(100) == b"READY=1"
        assert server.request("GET", "/health", signed=False).status_code == 200
        server.stop()
        assert systemd.recv(100) == b"STOPPING=1"
