"""`sluice bench` against the real server, and against small fakes that misbehave."""

import contextlib
import http.server
import json
import signal
import socket
import subprocess
import sys
import threading
import time
from xml.etree import ElementTree

import pytest

from support.clients import ACCESS_KEY, SECRET_KEY
from support.queues import eventually
from support.server import BINARY, REPOSITORY, environment, run_sluice

KEYS = {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY}


@pytest.fixture
def bench(tmp_path):
    """No variable or default leads it to a server other than the one that the test names."""

    def run(flags, **env):
        return run_sluice(
            "bench", *flags.split(), home=tmp_path, env={"SLUICE_RUNTIME_DIR": tmp_path / "run", **env}
        )

    return run


@pytest.fixture
def measure(bench, server, protocol):
    def run(flags):
        query = "--query" if protocol == "query" else ""
        result = bench(f"--endpoint {server.endpoint} --json --timeout 60 {query} {flags}", **KEYS)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return run


def assert_fails(result, words, status=1):
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert words in result.stderr


@pytest.mark.parametrize(
    "flags",
    [
        "--workload single",
        "--workload busy",
        "--workload batch",
        "--workload large",
        "--groups 3",
        "--bytes 1",
        "--non-ascii --attributes 10",
        "--reconnect",
        "--rate 500",
        "--mode split --connections 2 --consumers 3",
    ],
)
def test_counts_agree_with_the_server(measure, queue, flags):
    result = measure(f"{flags} --queue {queue.name} --messages 95")
    assert result["sent"] == 95
    assert result["messages"] == result["deleted"] == result["received"] == 95
    assert queue.counts() == (0, 0, 0)
    send = result["latency_ms"]["send"]
    assert 0 < send["p50"] <= send["p99"] <= send["max"] <= result["seconds"] * 1000


def test_messages_are_as_the_flags_say(measure, fifo):
    flags = "--messages 9 --groups 3 --bytes 333 --non-ascii --attributes 2"
    measure(f"--mode fill --queue {fifo.name} {flags}")
    messages = fifo.drain()
    assert len(messages) == 9
    assert len({message["Attributes"]["MessageGroupId"] for message in messages}) == 3
    for message in messages:
        assert len(message["Body"]) < len(message["Body"].encode()) == 333
        assert len(message["MessageAttributes"]) == 2


def test_fill_receive_and_drain_move_exact_numbers(measure, queue):
    assert measure(f"--queue {queue.name} --mode fill --messages 105")["messages"] == 105
    assert measure(f"--queue {queue.name} --mode fill --messages 7 --delay 900")["messages"] == 7
    assert measure(f"--queue {queue.name} --mode receive --messages 23 --visibility 900")["messages"] == 23
    assert queue.counts() == (82, 23, 7)
    assert measure(f"--queue {queue.name} --mode drain")["messages"] == 82
    assert queue.counts() == (0, 23, 7)


def test_drain_visits_every_queue(measure, sqs, queue):
    flags = f"--queue {queue.name} --queues 5 --connections 2"
    measure(f"{flags} --mode fill --messages 200")
    assert len(sqs.list_queues(QueueNamePrefix=f"{queue.name}-")["QueueUrls"]) == 5
    assert measure(f"{flags} --mode drain")["messages"] == 200


def test_long_polls_end_with_the_run(measure):
    result = measure("--mode receive --wait 20 --seconds 1")
    assert (result["messages"], result["empty_receives"]) == (0, 0)


def test_a_strangers_message_is_not_deleted(bench, server, queue):
    queue.send("an order")
    result = bench(f"--endpoint {server.endpoint} --queue {queue.name} --mode drain", **KEYS)
    assert_fails(result, "Received a body of 8 bytes instead of 1024.")
    assert sum(queue.counts()) == 1


def test_finds_the_local_server_and_leaves_no_queue(bench, new_server, tmp_path):
    server = new_server(env={"SLUICE_RUNTIME_DIR": tmp_path / "run"})
    result = bench("--workload fifo --queues 3 --seconds 1", AWS_ACCESS_KEY_ID="for-another-server")
    assert result.returncode == 0, result.stderr
    assert server.endpoint in result.stdout
    assert "messages a second" in result.stdout
    assert not server.client().list_queues().get("QueueUrls")


def test_an_interrupted_run_removes_its_queue(new_server, tmp_path):
    server = new_server()
    sqs = server.client()
    command = [BINARY, "bench", "--rate", "100", "--seconds", "60"]
    env = environment(tmp_path, {"AWS_ENDPOINT_URL": server.endpoint, **KEYS})
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        [url] = eventually(lambda: sqs.list_queues().get("QueueUrls"))
        time.sleep(1)  # the server lists the queue a moment before its creator hears of it
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == "sluice bench: Interrupted.\n"
    assert url not in sqs.list_queues().get("QueueUrls", [])


@pytest.fixture
def redis_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = str(placeholder.getsockname()[1])
    # Debian's redis-tools holds the server, which acts as one when it is called by that name.
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with subprocess.Popen(command, executable="redis-check-rdb", cwd=tmp_path) as process:
        try:
            eventually(lambda: ask_redis(port, "ping") == "PONG")
            yield port
        finally:
            process.kill()


def ask_redis(port, command):
    words = ["redis-cli", "-h", "127.0.0.1", "-p", port, *command.split()]
    return subprocess.run(words, capture_output=True, text=True, check=False).stdout.strip()


def test_redis_streams_get_the_same_work(bench, redis_port):
    def messages(flags):
        result = bench(f"--endpoint redis://127.0.0.1:{redis_port} --json {flags}")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)["messages"]

    for flags in ["--attributes 10 --non-ascii", "--workload large", "--mode split --queues 3"]:
        assert messages(f"{flags} --messages 95") == 95
    assert ask_redis(redis_port, "dbsize") == "0"
    messages("--queue kept --mode fill --messages 95")
    assert ask_redis(redis_port, "xlen kept") == "95"
    assert messages("--queue kept --mode drain") == 95
    assert ask_redis(redis_port, "xlen kept") == "0"
    assert ask_redis(redis_port, "xpending kept bench") == "0"


def test_a_wrong_key_is_reported(bench, server):
    result = bench(f"--endpoint {server.endpoint}", **KEYS | {"AWS_SECRET_ACCESS_KEY": "wrong"})
    assert_fails(result, "CreateQueue was refused (HTTP 403)")


@pytest.mark.parametrize(
    ("flags", "words", "status"),
    [
        ("", "name one with --endpoint", 1),
        ("--endpoint ftp://127.0.0.1:1", "must be http[s]://", 1),
        ("--endpoint 127.0.0.1:1", "must be http[s]://HOST:PORT", 1),
        ("--endpoint http://127.0.0.1:1/path", "must be http[s]://HOST:PORT", 1),
        ("--endpoint redis://127.0.0.1:1 --workload fifo", "Redis streams have no --fifo", 1),
        ("--workload huge", "--workload must be", 2),
        ("--mode drain", "needs a --queue", 2),
        ("--batch 11", "--batch must be at most 10", 2),
        ("--fifo --queue orders", "must end in .fifo", 2),
    ],
)
def test_mistakes_are_named(bench, flags, words, status):
    assert_fails(bench(flags), words, status)


def test_a_stalled_server_is_reported(bench):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        result = bench(f"--endpoint http://127.0.0.1:{silent.getsockname()[1]} --timeout 1")
    assert_fails(result, "has stalled")


@contextlib.contextmanager
def fake_sqs(**replies):
    """Holds one message. Each keyword names an action, and turns the body last sent into its reply."""
    body = ""
    replies = {"CreateQueue": lambda _: {"QueueUrl": "q"}, "ReceiveMessage": delivery} | replies

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            nonlocal body
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = request.get("MessageBody", body)
            reply = replies.get(self.headers["X-Amz-Target"].partition(".")[2], lambda _: {})(body)
            self.send_response(200)
            self.end_headers()  # with no length, so the reply ends with the connection
            self.wfile.write(json.dumps(reply, indent=1).encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as fake:
        threading.Thread(target=fake.serve_forever, args=[0.01]).start()
        try:
            yield f"--endpoint http://127.0.0.1:{fake.server_port} --workload single --reconnect"
        finally:
            fake.shutdown()


def delivery(body):
    return {"Messages": [{"Body": body, "ReceiptHandle": "r"}]}


def test_a_body_may_be_escaped_in_any_way(bench):
    with fake_sqs() as fake:
        assert json.loads(bench(f"{fake} --non-ascii --messages 3 --json").stdout)["deleted"] == 3


@pytest.mark.parametrize(
    ("flags", "action", "reply", "words"),
    [
        ("", "ReceiveMessage", lambda body: delivery(body[:-1]), "1023 bytes instead of 1024"),
        ("", "ReceiveMessage", lambda body: delivery(body + "x"), "1025 bytes instead of 1024"),
        ("", "ReceiveMessage", lambda body: delivery(body[:-1] + "~"), "differs from those sent"),
        ("", "ReceiveMessage", lambda body: {"Messages": [{"Body": body}]}, "without a body or receipt"),
        ("--batch 2", "SendMessageBatch", lambda _: {"Failed": [{"SenderFault": False}]}, "for an entry"),
        ("--mode split --timeout 2", "ReceiveMessage", lambda _: {}, "sent, but not delivered"),
    ],
)
def test_a_wrong_reply_fails_the_run(bench, flags, action, reply, words):
    with fake_sqs(**{action: reply}) as fake:
        assert_fails(bench(f"{fake} {flags} --messages 4"), words)


def test_open_loop_latency_includes_the_wait_to_be_sent(bench):
    with fake_sqs(SendMessage=lambda _: time.sleep(0.1)) as fake:
        result = json.loads(bench(f"{fake} --mode fill --rate 1000 --messages 10 --json").stdout)
    assert result["latency_ms"]["send"]["max"] > 990  # ten sends of 100 ms, the last due after 9 ms


def test_the_harness_reports_draws_and_cleans_up(tmp_path):
    report, picture, data = tmp_path / "report.json", tmp_path / "chart.svg", BINARY.parent / tmp_path.name
    harness = [sys.executable, REPOSITORY / "bench" / "run.py"]
    flags = ["--runs=1", "--seconds=1", "--warm-up=0", "--without=Redis", "--without=floor"]
    twin = f"--peer=<twin>='{BINARY}' serve --memory --listen 127.0.0.1:{{port}}"
    data.mkdir(exist_ok=True)
    paths = ["--build", BINARY.parent, "--directory", data, "--json", report]
    subprocess.run([*harness, "single", *flags, twin, *paths], check=True)
    data.rmdir()  # fails unless it is empty

    ours, theirs = json.loads(report.read_text())["cases"][0]["rows"]
    assert theirs["ratio"] == ours["medians"]["messages/s"] / theirs["medians"]["messages/s"]
    subprocess.run([*harness, "--chart", report, picture], check=True)
    assert "<twin>" in ElementTree.parse(picture).getroot().itertext()
