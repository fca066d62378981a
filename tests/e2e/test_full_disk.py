"""A full disk refuses sends, drains, and recovers by itself."""

import contextlib
import subprocess
from pathlib import Path

import pytest
from botocore.exceptions import ClientError

from support import server as server_module
from support.monitoring import now_ms
from support.queues import Queue, eventually
from support.storage import MIB, body, numbers

BODY_BYTES = 250_000


@pytest.fixture
def small_volume(new_server, monkeypatch):
    """A server whose data is on a tmpfs of 96 MiB, in a mount namespace that a waiting shell holds open."""
    server = new_server(start=False)
    volume = server.home / "volume"
    volume.mkdir()
    script = 'mount -t tmpfs -o size=96m tmpfs "$0" && echo mounted && read -r _'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, volume]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        if not keeper.stdout.readline():
            pytest.skip("this system allows no mount namespace")
        launcher = server.home / "sluice-on-volume"
        enter = f"nsenter --target {keeper.pid} --user --mount --preserve-credentials"
        launcher.write_text(f'#!/bin/sh\nexec {enter} "{server_module.BINARY}" "$@"\n')
        launcher.chmod(0o700)
        monkeypatch.setattr(server_module, "BINARY", launcher)
        server.data = volume / "data"
        server.filler = Path(f"/proc/{keeper.pid}/root{volume}/filler")
        yield server.start()


@pytest.fixture(params=["max-disk", "tmpfs"])
def cramped(request, new_server):
    return (
        new_server("--max-disk", "80M")
        if request.param == "max-disk"
        else request.getfixturevalue("small_volume")
    )


def try_send(queue, number):
    try:
        queue.send(body(number, BODY_BYTES))
    except ClientError as error:
        assert error.response["ResponseMetadata"]["HTTPStatusCode"] == 503
        assert "out of disk space" in error.response["Error"]["Message"]
        return False
    return True


def fill(queue):
    count = 0
    while try_send(queue, count):
        count += 1
        assert count * BODY_BYTES < 100 * MIB
    return count


def take_every_byte(server):
    with contextlib.suppress(OSError), server.filler.open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(MIB))


def test_it_drains_one_at_a_time_after_a_crash_and_takes_sends_again(cramped):
    old, queue = Queue.create(cramped.client()), Queue.create(cramped.client())
    old.send("left behind")
    count = fill(queue)
    assert count * BODY_BYTES > 30 * MIB
    cramped.crash_and_restart()

    drained = []
    for _ in range(count):
        drained.append(queue.receive_one())
        queue.delete(drained[-1])
    assert sorted(numbers(drained)) == list(range(count))
    eventually(lambda: try_send(queue, 0))
    assert old.receive_one()["Body"] == "left behind"


def test_a_purge_frees_it_after_a_restart(cramped):
    queue = Queue.create(cramped.client())
    fill(queue)
    cramped.restart()
    queue.purge()
    eventually(lambda: try_send(queue, 0))


def test_max_disk_is_kept_to(new_server):
    server = new_server("--max-disk", "80M")
    fill(Queue.create(server.client()))
    server.stop()
    assert sum(path.stat().st_size for path in (server.data / "journal").iterdir()) <= 80 * MIB


def log_stream(server):
    logs, names = server.client("logs"), {"logGroupName": "noise", "logStreamName": "s"}
    logs.create_log_group(logGroupName="noise")
    logs.create_log_stream(**names)

    def put(text):
        logs.put_log_events(**names, logEvents=[{"timestamp": now_ms(), "message": text}])

    return put, lambda: logs.get_log_events(**names, limit=1)["events"][0]["message"]


def test_logs_make_way_on_a_small_disk_and_leave_it_to_the_queues(small_volume):
    put, latest = log_stream(small_volume)
    for number in range(100):
        put(f"{number:<900000}")
    assert latest().strip() == "99"
    assert fill(Queue.create(small_volume.client())) * BODY_BYTES > 30 * MIB


def test_logs_on_a_disk_without_a_free_byte_stop_no_queue_and_recover(small_volume):
    server, queue = small_volume, Queue.create(small_volume.client())
    put, latest = log_stream(server)
    count = fill(queue)
    take_every_byte(server)
    with pytest.raises(ClientError, match="history cannot be used"):
        put("x" * 900_000)
    assert sorted(numbers(queue.drain())) == list(range(count))
    server.filler.unlink()
    put("again")
    assert latest() == "again"


def test_when_another_program_takes_every_byte_it_still_starts_drains_and_recovers(small_volume):
    server, queue = small_volume, Queue.create(small_volume.client())
    queue.send("first")
    server.restart()
    take_every_byte(server)
    server.crash_and_restart()
    count = fill(queue)
    server.crash_and_restart()
    queue.delete(queue.receive_one())
    assert queue.counts() == (count, 0, 0)

    server.filler.unlink()
    eventually(lambda: try_send(queue, count))
    assert sorted(numbers(queue.drain())) == list(range(count + 1))
