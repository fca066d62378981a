"""Each program checks what it receives, and must leave its queues empty."""

import json
import time
from pathlib import Path

import pytest

from support import clients

HERE = Path(__file__).parent
TOURED = {"t-plain": 0, "t.fifo": 0}


def test_javascript_v3_with_sqs_consumer(shell):
    shell.run("node", shell.installed / "node/v3.mjs", "t")
    assert shell.depths() == TOURED | {"t-consumed": 0}


def test_a_client_under_another_host_name_gets_urls_that_work(shell):
    """This SDK dials the host in the queue's URL."""
    endpoint = shell.variables["AWS_ENDPOINT_URL"] = f"http://localhost:{shell.server.port}"
    shell.run("node", shell.installed / "node/v3.mjs", "t")
    url = shell.run("aws", "sqs", "get-queue-url", "--queue-name", "t-plain", "--output", "text")
    assert url == f"{endpoint}/000000000000/t-plain\n"


@pytest.mark.parametrize(("package", "speaks"), [("aws-sdk", "json"), ("aws-sdk-query", "query")])
def test_javascript_v2_with_a_credentials_file_and_another_region(shell, package, speaks):
    (shell.home / ".aws").mkdir()
    (shell.home / ".aws/credentials").write_text(
        f"[sluice]\naws_access_key_id = {clients.ACCESS_KEY}\naws_secret_access_key = {clients.SECRET_KEY}\n"
    )
    shell.variables |= {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None, "AWS_REGION": None}
    shell.run("node", shell.installed / "node/v2.mjs", "t", package, speaks)
    assert shell.depths() == TOURED | {"t-consumed": 0}


def test_go(shell):
    shell.run(shell.installed / "go-tour", "t")
    assert shell.depths() == TOURED


@pytest.mark.parametrize("program", ["Tour.java", "Spring.java"])
def test_java(shell, program):
    shell.run("java", "-cp", shell.installed / "jars/*", HERE / "java" / program, "t")
    assert shell.depths() == TOURED


def test_ruby(shell):
    shell.run("ruby", HERE / "ruby/tour.rb", "t")
    assert shell.depths() == {"t-plain": 0}


def test_aws_cli(shell):
    def sqs(action, **members):
        return json.loads(shell.run("aws", "sqs", action, "--cli-input-json", json.dumps(members)) or "{}")

    def drain(url):
        messages = sqs("receive-message", QueueUrl=url, MaxNumberOfMessages=10)["Messages"]
        entries = [{"Id": m["MessageId"], "ReceiptHandle": m["ReceiptHandle"]} for m in messages]
        sqs("delete-message-batch", QueueUrl=url, Entries=entries)
        return "".join(m["Body"] for m in messages)

    url = sqs("create-queue", QueueName="t-plain")["QueueUrl"]
    attributes = {"photo": {"DataType": "Binary", "BinaryValue": "AP8Q"}}
    sqs("send-message", QueueUrl=url, MessageBody="crème\r\n🍕", MessageAttributes=attributes)
    [message] = sqs("receive-message", QueueUrl=url, MessageAttributeNames=["All"])["Messages"]
    assert (message["Body"], message["MessageAttributes"]) == ("crème\r\n🍕", attributes)
    sqs("delete-message", QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])

    url = sqs("create-queue", QueueName="t.fifo", Attributes={"FifoQueue": "true"})["QueueUrl"]
    entries = [
        {"Id": str(i), "MessageBody": body, "MessageGroupId": "g", "MessageDeduplicationId": body}
        for i, body in enumerate("aba")
    ]
    sqs("send-message-batch", QueueUrl=url, Entries=entries)
    assert drain(url) == "ab"
    assert "NonExistentQueue" in shell.run(
        "aws", "sqs", "get-queue-url", "--queue-name", "missing", status=254
    )
    assert shell.depths() == TOURED


def test_celery_runs_tasks_with_retries_and_a_countdown(shell):
    notes, python = shell.home / "notes", shell.installed / "python/bin/python"
    notes.touch()
    shell.variables |= {"NOTES": notes, "PYTHONPATH": HERE, "PYTHONDONTWRITEBYTECODE": 1}
    began = time.time()
    shell.run(python, HERE / "celery_tasks.py")
    worker = [
        "worker",
        "--queues",
        "celery,tasks.fifo",
        "--concurrency",
        "2",
        "--without-mingle",
        "--without-gossip",
    ]
    with shell.start(python, "-m", "celery", "--quiet", "--app", "celery_tasks", *worker) as process:
        try:
            while len(runs := [line.split() for line in notes.read_text().splitlines()]) < 6 or any(
                shell.depths().values()
            ):
                assert process.poll() is None
                time.sleep(0.2)
        finally:
            process.terminate()
    assert sorted(name for name, _ in runs) == ["later", "ordered", "plain", "retried", "retried", "retried"]
    assert float(dict(runs)["later"]) >= began + 3
