"""Too many clients, too many bytes and too slow a disk: memory stays bounded, and nothing is lost."""

import contextlib
import resource
import select
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import pytest

from support import server as server_module
from support.certificates import make_pair
from support.queues import Queue, eventually
from support.raw_http import HEALTH, KIB, MIB, Connection, call, open_files, peak_mib, signed
from support.storage import body as numbered_body
from support.storage import numbers

MEMORY_CAP_MIB = 800
SLOW_DISK = """
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <unistd.h>
int fdatasync(int fd) {
    while (access("stalled", F_OK) == 0) usleep(10000);
    return syscall(SYS_fdatasync, fd);
}
"""


@pytest.fixture(params=["plain", "tls"])
def start(request, new_server, tmp_path):
    """Starts a server that is killed if it passes the cap on memory."""
    flags = make_pair(tmp_path).flags if request.param == "tls" else []
    finished = threading.Event()

    def enforce_cap(server):
        with contextlib.suppress(OSError, TypeError, AttributeError):  # it has ended
            while not finished.wait(0.1):
                if peak_mib(server) > MEMORY_CAP_MIB:
                    server.process.kill()

    def start(**env):
        env["ASAN_OPTIONS"] = "quarantine_size_mb=8:verify_asan_link_order=0"
        server = new_server("--threads", 2, "--max-disk", "1G", *flags, env=env)
        threading.Thread(target=enforce_cap, args=[server]).start()
        return server

    yield start
    finished.set()


@pytest.fixture
def connect():
    with contextlib.ExitStack() as stack:
        yield lambda server, **options: stack.enter_context(Connection(server, **options))


def ask(server, action, **members):
    with Connection(server) as connection:
        reply = connection.ask(call(server, action, members))
    assert reply.status == 200, reply
    return reply.json()


def counts(server, url):
    found = ask(server, "GetQueueAttributes", QueueUrl=url, AttributeNames=["All"])["Attributes"]
    return int(found["ApproximateNumberOfMessages"]), int(found["ApproximateNumberOfMessagesNotVisible"])


def fill(server, name, count):
    url = ask(server, "CreateQueue", QueueName=name)["QueueUrl"]
    request = call(server, "SendMessage", {"QueueUrl": url, "MessageBody": "x" * MIB})
    with Connection(server) as connection:
        for _ in range(count):
            assert connection.ask(request).status == 200
    return url


def test_uploads_past_the_budget_get_a_503_and_stalled_ones_make_way(start, connect):
    server = start()
    head, body = signed(server, "ListQueues", body=b"{}".ljust(8 * MIB))
    stalled = [connect(server).send(head) for _ in range(24)]
    with ThreadPoolExecutor(len(stalled)) as pool:
        list(pool.map(lambda connection: connection.send(body[: 5 * MIB]), stalled))
        ask(server, "ListQueues")
        answers = [pool.submit(connection.reply) for connection in stalled]
        replies = {}
        for answer in as_completed(answers):
            replies[answer.result().status] = answer.result().text
            if {408, 503} <= replies.keys():
                break
        for connection in stalled:
            with contextlib.suppress(OSError):  # the server has closed it
                connection.end_sending()
    assert "limit of 256 MiB of buffered requests and replies" in replies[503]
    assert "may pause for 2 seconds" in replies[408]
    assert connect(server).ask(head + body).status == 200


def test_clients_that_never_read_hold_a_bounded_share_of_the_messages(start, connect):
    server = start()
    url = fill(server, "large", 12)
    small = ask(server, "CreateQueue", QueueName="small")["QueueUrl"]
    # With no timeout each of them could take the same 10 MiB: a gibibyte in all.
    receive = call(
        server, "ReceiveMessage", {"QueueUrl": url, "MaxNumberOfMessages": 10, "VisibilityTimeout": 0}
    )
    for connection in [connect(server, window=4 * KIB) for _ in range(100)]:
        connection.send(receive)

    ask(server, "SendMessage", QueueUrl=small, MessageBody="passes")
    assert ask(server, "ReceiveMessage", QueueUrl=small)["Messages"][0]["Body"] == "passes"
    assert ask(server, "ReceiveMessage", QueueUrl=url)["Messages"][0]["Body"] == "x" * MIB
    assert sum(counts(server, url)) == 12
    assert peak_mib(server) < 500


def test_a_client_that_pipelines_and_never_reads_is_held_back(start, connect):
    server = start()
    flooding = connect(server, window=4 * KIB)
    flooding.socket.settimeout(1)
    with pytest.raises(TimeoutError):
        for _ in range(100):
            flooding.send(HEALTH * 32 * KIB)
    assert connect(server).ask(HEALTH).status == 200


@pytest.fixture
def stall_disk(tmp_path):
    """A library under which no sync ends while the server's home has a file named "stalled"."""
    library = tmp_path / "slow_disk.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"], input=SLOW_DISK.encode(), check=True
    )
    return library


def test_a_stalled_disk_holds_senders_back(start, stall_disk):
    server = start(LD_PRELOAD=stall_disk)
    url = ask(server, "CreateQueue", QueueName="q")["QueueUrl"]
    request = call(server, "SendMessage", {"QueueUrl": url, "MessageBody": "x" * MIB})
    statuses = []

    def send(_):
        with Connection(server) as connection:
            statuses.append(connection.ask(request).status)

    (server.home / "stalled").touch()
    with ThreadPoolExecutor(100) as pool:
        results = pool.map(send, range(100))
        time.sleep(3)
        acknowledged_early = statuses.count(200)
        (server.home / "stalled").unlink()
        list(results)
    assert acknowledged_early == 0
    assert set(statuses) <= {200, 503}
    assert counts(server, url) == (statuses.count(200), 0)
    assert statuses.count(200) > 0


def test_connections_past_the_limit_get_a_503_and_the_journal_keeps_its_files(
    start, connect, tmp_path, monkeypatch
):
    limited = tmp_path / "limited"
    limited.write_text(f'#!/bin/sh\nulimit -n 282 && exec "{server_module.BINARY}" "$@"\n')
    limited.chmod(0o700)
    monkeypatch.setattr(server_module, "BINARY", limited)
    server = start()
    held = [connect(server) for _ in range(64)]
    assert all(connection.ask(HEALTH).status == 200 for connection in held)

    reply = connect(server).ask(HEALTH)
    assert reply.status == 503
    assert "limit of 64 connections" in reply.text
    for _ in range(200):
        connect(server, tls=False)
    assert held[0].ask(call(server, "CreateQueue", {"QueueName": "q"})).status == 200
    assert open_files(server) < 282 - 64


def test_the_journal_opens_its_files_when_no_descriptor_is_left(new_server):
    server = new_server()
    queue = Queue.create(server.client(), "q", VisibilityTimeout=600)
    queue.send(numbered_body(0, MIB))
    highest = max(int(path.name) for path in Path(f"/proc/{server.process.pid}/fd").iterdir())
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (highest + 1, limits[1]))
    count = 120  # more segments than descriptors are held back
    with contextlib.ExitStack() as stack:
        for _ in range(highest):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        eventually(lambda: open_files(server) > highest)
        for number in range(1, count):
            queue.send(numbered_body(number, MIB))
        assert numbers([queue.receive_one() for _ in range(count)]) == list(range(count))
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, limits)
    assert "Too many open files" not in server.log


def test_running_out_of_descriptors_only_delays_new_clients(start, connect):
    server = start()
    held = connect(server)
    assert held.ask(HEALTH).status == 200
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (8, limits[1]))
    waiting = connect(server, tls=False).send(HEALTH)
    assert not select.select([waiting.socket], [], [], 0.5)[0]
    assert held.ask(HEALTH).status == 200
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, limits)
    assert waiting.reply().status == (400 if "--tls-cert" in server.flags else 200)
