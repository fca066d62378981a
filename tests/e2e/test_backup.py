"""`sluice backup`, `restore` and `rotate-key`."""

import itertools
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.queues import Queue, bodies, eventually
from support.server import BINARY, environment
from support.storage import body, fails, fingerprint, numbers, queue_named, refusal_to_start, succeeds


@pytest.fixture
def source(new_server):
    server = new_server()
    Queue.create(server.client(), "orders").send("ship #17")
    return server


def back_up(server, *flags, name="backup", env=None):
    return succeeds(server, "backup", "--data", server.data, server.home / name, *flags, env=env)


def assert_serves_the_order(server):
    assert bodies(queue_named(server, "orders").receive(VisibilityTimeout=0)) == ["ship #17"]


def test_the_key_is_left_out_and_a_restore_needs_it(source, new_server):
    said, backup, key = back_up(source), source.home / "backup", source.data / "master.key"
    assert "Without that key it cannot be restored" in said
    assert str(key) in said
    assert "Copied 8 of 8 MiB" in said
    assert sorted(path.name for path in backup.iterdir()) == ["journal", "sluice.json"]

    restored = new_server("--key-file", key, start=False)
    assert "master key" in fails(restored, "restore", backup, "--data", restored.data)
    assert not restored.data.exists()
    said = succeeds(restored, "restore", backup, "--data", restored.data, "--key-file", key)
    assert "Restored 1 queue(s) and 1 message(s)" in said
    assert_serves_the_order(restored.start())


@pytest.mark.parametrize("stop", ["stop", "kill"])
def test_with_the_key_a_backup_is_all_that_a_restore_needs(source, new_server, stop):
    getattr(source, stop)()
    assert "holds the master key" in back_up(source, "--with-key")
    before, restored = fingerprint(source.home / "backup"), new_server(start=False)
    succeeds(restored, "restore", source.home / "backup", "--data", restored.data)
    assert_serves_the_order(restored.start())
    assert fingerprint(source.home / "backup") == before


def test_nothing_is_overwritten(source):
    back_up(source, "--with-key")
    backup = source.home / "backup"
    assert "is not empty" in fails(source, "backup", "--data", source.data, backup)
    assert "is not empty" in fails(source, "restore", backup, "--data", source.data)
    assert "is inside" in fails(source, "backup", "--data", source.data, source.data / "backup")
    assert "not a Sluice data directory" in fails(source, "backup", "--data", source.home, source.home / "b")
    assert_serves_the_order(source)


def test_damage_to_a_backups_last_write_is_noticed(source):
    source.kill()
    back_up(source, "--with-key")
    segment = source.home / "backup" / "journal" / "0000000001.journal"
    data = bytearray(segment.read_bytes())
    last_write = data.rindex(b"SLJF", 0, data.rindex(b"SLJF"))
    data[last_write : last_write + 512] = bytes(512)
    segment.write_bytes(data)
    assert f"{segment}: damaged" in fails(
        source, "restore", source.home / "backup", "--data", source.home / "new"
    )
    assert not (source.home / "new").exists()


def test_a_backup_under_load_is_one_moment(source, new_server):
    """A FIFO queue is filled and emptied in order, so at any one moment it holds an unbroken run."""
    queue, stop = Queue.create(source.client(), "run.fifo", fifo=True), threading.Event()
    progress = {"sent": -1, "deleted": -1}

    def churn():
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            queue.send(body(number, 900_000))
            progress["sent"] = number
            if number >= 5:
                queue.delete(queue.receive_one(VisibilityTimeout=3))
                progress["deleted"] = number - 5

    moments = []
    with ThreadPoolExecutor() as pool:
        churning = pool.submit(churn)
        try:
            for round_ in range(3):
                eventually(lambda at_least=25 + 15 * round_: progress["sent"] > at_least, timeout_s=120)
                moments.append(dict(progress))
                back_up(source, "--with-key", name=f"backup-{round_}")
        finally:
            stop.set()
        churning.result()
    assert not (source.data / "journal" / "0000000001.journal").exists()

    for round_, before in enumerate(moments):
        restored = new_server(start=False)
        succeeds(restored, "restore", source.home / f"backup-{round_}", "--data", restored.data)
        assert_serves_the_order(restored.start())
        copy = queue_named(restored, "run.fifo")
        eventually(lambda copy=copy: copy.counts()[1] == 0)
        held = numbers(copy.drain())
        assert held in (list(range(held[0], held[0] + length)) for length in (5, 6))
        assert held[0] > before["deleted"]
        assert held[-1] >= before["sent"]


def rotate(server, *flags, env=None):
    return succeeds(server, "rotate-key", "--data", server.data, *flags, env=env)


def test_rotating_rewrites_no_message_and_retires_the_old_key(source):
    source.stop()
    old, journal = (source.data / "master.key").read_text(), fingerprint(source.data / "journal")
    rotate(source)
    assert fingerprint(source.data / "journal") == journal
    assert "Wrong master key" in refusal_to_start(source, env={"SLUICE_MASTER_KEY": old})
    assert_serves_the_order(source.start())


def test_a_running_server_carries_on_and_needs_the_new_key_at_its_next_start(source):
    first, second = source.home / "first.key", source.home / "second.key"
    first.write_text("1" * 64)
    second.write_text("2" * 64)
    assert "A running server carries on" in rotate(source, "--new-key-file", first)
    assert not (source.data / "master.key").exists()
    assert "--new-key-file" in fails(source, "rotate-key", "--data", source.data, "--key-file", first)
    for _ in range(2):
        rotate(source, "--key-file", first, "--new-key-file", second)
    assert_serves_the_order(source)

    source.stop()
    assert "Wrong master key" in refusal_to_start(source, "--key-file", first)
    source.flags += ["--key-file", str(second)]
    assert_serves_the_order(source.start())


def test_a_wrong_key_changes_nothing(source):
    source.stop()
    before = fingerprint(source.data)
    assert "Wrong master key" in fails(
        source, "rotate-key", "--data", source.data, env={"SLUICE_MASTER_KEY": "0" * 64}
    )
    assert fingerprint(source.data) == before


@pytest.mark.parametrize("renames_done", [0, 1, 2])
def test_a_rotation_that_is_killed_at_any_rename_loses_nothing(source, renames_done):
    source.stop()
    kill = f"inject=/^rename:signal=KILL:when={renames_done + 1}"
    for _ in range(2):
        command = ["strace", "-o", "/dev/null", "-e", kill, BINARY, "rotate-key", "--data", source.data]
        assert (
            subprocess.run(command, env=environment(source.home), check=False).returncode == -signal.SIGKILL
        )
        assert_serves_the_order(source.start())
        source.stop()
    rotate(source)
    source.flags += ["--key-file", str(source.data / "master.key")]
    assert_serves_the_order(source.start())
