"""Directories with several journals, as the commands make and meet them. No cluster runs here."""

import re
import shutil
import signal
import subprocess

import pytest

from support.queues import Queue
from support.server import BINARY, environment, server_in_own_home
from support.storage import body, fails, fingerprint, numbers, queue_named, refusal_to_start, succeeds

SHARDS, EACH = 3, 5
QUEUE_ON = {0: "mail", 1: "events", 2: "orders"}


def restore(server, source, shards, name):
    target = server.home / name
    succeeds(server, "restore", source, "--data", target, "--shards", shards)
    return target


@pytest.fixture(scope="module")
def original():
    with server_in_own_home() as server:
        sqs = server.start().client()
        for name in QUEUE_ON.values():
            Queue.create(sqs, name, VisibilityTimeout=777).send_all(body(n, 20_000) for n in range(EACH))
        server.stop()
        yield restore(server, server.data, SHARDS, "sharded")


@pytest.fixture
def server(new_server):
    return new_server(start=False)


@pytest.fixture
def sharded(original, server):
    spares = shutil.ignore_patterns("000000000[2-9].journal")
    return shutil.copytree(original, server.home / "sharded", ignore=spares)


def first_segment(directory, shard):
    return directory / (f"journal-{shard}" if shard else "journal") / "0000000001.journal"


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def served_from(server, directory):
    server.data = restore(server, directory, 1, "single")
    urls = server.start().client().list_queues()["QueueUrls"]
    names = [url.rpartition("/")[2] for url in urls]
    return {name: sorted(numbers(queue_named(server, name).drain())) for name in names}


def everything(**changes):
    return {name: list(range(EACH)) for name in QUEUE_ON.values()} | changes


def salvage(server, directory):
    before, new = fingerprint(directory), server.home / "salvaged"
    report = succeeds(server, "check", "--data", directory, "--salvage", new)
    assert fingerprint(directory) == before
    assert {path.name for path in new.iterdir()} == {path.name for path in directory.iterdir()}
    assert "is sound" in succeeds(server, "check", "--data", new)
    return report, new


def test_it_can_be_checked_backed_up_given_a_new_key_and_restored(server, sharded):
    before = fingerprint(sharded)
    assert f"3 queue(s), {3 * EACH} message(s)" in succeeds(server, "check", "--data", sharded)
    restore(server, sharded, 2, "two")
    succeeds(server, "backup", "--data", sharded, server.home / "backup", "--with-key")
    assert fingerprint(sharded) == before
    succeeds(server, "rotate-key", "--data", server.home / "backup")
    assert served_from(server, server.home / "backup") == everything()


def test_a_single_server_refuses_it_and_names_the_command(server, sharded):
    server.data = sharded
    assert f"sluice restore {sharded} --data" in refusal_to_start(server)
    assert served_from(server, sharded) == everything()


@pytest.mark.parametrize("kept", [1, 2])
def test_a_missing_journal_is_noticed(server, sharded, kept):
    shutil.rmtree(sharded / f"journal-{kept}")
    for command in (["check", "--data", sharded], ["restore", sharded, "--data", server.data]):
        assert "of 3" in fails(server, *command)
    assert not server.data.exists()


def test_a_server_refuses_one_journal_of_several(server, sharded):
    for shard in (1, 2):
        shutil.rmtree(sharded / f"journal-{shard}")
    server.data = sharded
    assert "shard 0 of 3" in refusal_to_start(server)


def test_swapped_journals_are_noticed(server, sharded):
    for old, new in (("1", "aside"), ("2", "1"), ("aside", "2")):
        (sharded / f"journal-{old}").rename(sharded / f"journal-{new}")
    assert "shard 2 of 3" in fails(server, "restore", sharded, "--data", server.data)


def test_damage_stops_a_restore_and_a_flipped_bit_is_put_right(server, sharded):
    segment = first_segment(sharded, 2)
    overwrite(segment, 50_000, bytes([segment.read_bytes()[50_000] ^ 4]))
    assert str(segment) in fails(server, "check", "--data", sharded)
    assert str(segment) in fails(server, "restore", sharded, "--data", server.data)
    assert not server.data.exists()
    report, new = salvage(server, sharded)
    assert "0 known message(s) were lost" in report
    assert served_from(server, new) == everything()


@pytest.mark.parametrize("shard", [0, 1])
def test_a_salvage_without_one_shards_records_keeps_the_others_queues(server, sharded, shard):
    overwrite(first_segment(sharded, shard), 0, bytes(4096))
    report, new = salvage(server, sharded)
    assert "Records were lost" in report
    kept = everything(**{QUEUE_ON[shard]: []})
    if shard == 0:  # only what another shard has messages of is known to exist
        del kept[QUEUE_ON[0]]
    assert served_from(server, new) == kept
    assert queue_named(server, QUEUE_ON[2]).get("VisibilityTimeout") == "777"


def test_an_empty_journal_is_not_taken_for_an_empty_shard(server, sharded):
    first_segment(sharded, 1).unlink()
    assert "journal-1 is empty" in fails(server, "restore", sharded, "--data", server.data)
    assert served_from(server, salvage(server, sharded)[1]) == everything(events=[])


@pytest.mark.parametrize("syncs_done", [0, 2, 4])
def test_a_restore_that_is_killed_leaves_nothing_that_opens(server, sharded, syncs_done):
    kill = f"inject=fdatasync:signal=KILL:when={syncs_done + 1}"
    command = [BINARY, "restore", sharded, "--data", server.data, "--shards", "4"]
    run = subprocess.run(
        ["strace", "-o", "/dev/null", "-e", kill, *command], env=environment(server.home), check=False
    )
    assert run.returncode == -signal.SIGKILL
    assert "is not a Sluice data directory" in fails(server, "check", "--data", server.data)
    assert re.search("is missing, but|is not a Sluice data directory", refusal_to_start(server))
