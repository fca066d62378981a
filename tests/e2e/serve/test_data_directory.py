"""The data directory and its master key."""

import functools
import json
import stat
import subprocess

import pytest

from support.launching import (
    MASTER_KEY,
    files_in,
    ready_endpoint,
)
from support.queues import Queue, bodies


@pytest.fixture
def stopped(own_server):
    """A server that is not running, with one message in the queue `kept`."""
    server = own_server()
    Queue.create(server.client(), "kept").send("still here")
    server.stop()
    return server


def assert_kept(server):
    assert bodies(Queue.create(server.start().client(), "kept").receive()) == ["still here"]


@pytest.mark.parametrize(
    ("state", "expected"), [(None, ".local/state"), ("relative", ".local/state"), ("{}/xdg", "xdg")]
)
def test_the_default_data_directory_is_printed(launch, tmp_path, state, expected):
    process = launch(env={"XDG_STATE_HOME": state and state.format(tmp_path)})
    ready_endpoint(process)
    assert str(tmp_path / expected / "sluice") in process.stdout.readline()
    assert (tmp_path / expected / "sluice" / "sluice.json").exists()


def test_the_data_and_runtime_directories_are_private(own_server, runtime):
    server = own_server(start=False)
    server.data.mkdir()
    server.data.chmod(0o777)
    Queue.create(server.start().client()).send()
    for path in [server.data, *server.data.rglob("*"), runtime, *runtime.iterdir()]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path


def test_a_second_server_is_locked_out(own_server, refusal):
    first = own_server()
    assert f"{first.data} is in use by another Sluice server" in refusal("--data", first.data)
    Queue.create(first.client()).send()


def test_of_servers_that_start_together_on_a_new_directory_one_wins(launch):
    racers = [launch("--data", "new", stderr=subprocess.PIPE) for _ in range(6)]
    losers = [racer for racer in racers if not racer.stdout.readline()]
    assert len(losers) == 5
    assert all("in use by another" in loser.stderr.read() for loser in losers)


@pytest.mark.parametrize("name", ["notes.txt", ".git", "journal/diary.txt"])
def test_someone_elses_directory_is_left_alone(refusal, tmp_path, name):
    theirs = tmp_path / "theirs"
    (theirs / name).parent.mkdir(parents=True)
    (theirs / name).write_text("mine")
    theirs.chmod(0o755)
    assert str(theirs) in refusal("--data", theirs)
    assert files_in(theirs) == {theirs / name: b"mine"}
    assert stat.S_IMODE(theirs.stat().st_mode) == 0o755


@pytest.mark.parametrize("steps", range(7))
def test_a_first_start_goes_on_from_wherever_it_crashed(own_server, steps):
    server = own_server(start=False)
    (server.data / "lost+found").mkdir(parents=True)
    at = server.data.joinpath
    for step in [
        at("sluice.lock").touch,
        functools.partial(at("master.key.new").write_text, MASTER_KEY[:9]),
        functools.partial(at("master.key.new").write_text, MASTER_KEY),
        functools.partial(at("master.key.new").rename, at("master.key")),
        at("journal").mkdir,
        functools.partial(at("sluice.json.new").write_text, '{"Format":1,"Acc'),
    ][:steps]:
        step()
    Queue.create(server.start().client(), "kept").send("still here")
    server.kill()
    assert_kept(server)


def test_a_newer_format_is_refused_by_name(stopped, refusal):
    (stopped.data / "sluice.json").write_text(json.dumps({"Format": 2}))
    assert f"{stopped.data}/sluice.json has format version 2" in refusal("--data", stopped.data)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("sluice.json", "sluice.json is missing"),
        ("journal", "journal is missing"),
        ("master.key", "put back the master.key"),
    ],
)
def test_a_missing_part_is_named_and_never_made_anew(stopped, refusal, tmp_path, name, cause):
    (stopped.data / name).rename(tmp_path / name)
    before = files_in(stopped.data)
    assert cause in refusal("--data", stopped.data)
    assert files_in(stopped.data) == before
    (tmp_path / name).rename(stopped.data / name)
    assert_kept(stopped)


def test_a_bad_master_key_is_named_and_harms_nothing(stopped, refusal, tmp_path):
    attempt = functools.partial(refusal, "--data", stopped.data)
    key_file = tmp_path / "other.key"
    assert f"Cannot read {key_file}: No such file" in attempt("--key-file", key_file)
    key_file.write_text(MASTER_KEY)
    assert (
        f"Wrong master key: the one in {key_file} is not the one that {stopped.data}/sluice.json"
        in attempt("--key-file", key_file)
    )
    assert "not both" in attempt("--key-file", key_file, env={"SLUICE_MASTER_KEY": MASTER_KEY})
    said = attempt(env={"SLUICE_MASTER_KEY": "hunter2"})
    assert "SLUICE_MASTER_KEY must be 64 hex digits" in said and "hunter2" not in said
    assert_kept(stopped)


def test_the_generated_master_key_can_move_out_and_be_saved_by_any_editor(stopped, tmp_path):
    key = (stopped.data / "master.key").read_text().strip()
    (stopped.data / "master.key").unlink()
    (tmp_path / "key").write_bytes(f"\ufeff{key.upper()}\r\n\r\n".encode())
    stopped.flags += ["--key-file", tmp_path / "key"]
    assert_kept(stopped)
    assert not (stopped.data / "master.key").exists()


def test_account_and_region_are_fixed_at_the_first_start(own_server, refusal):
    server = own_server("--account", "123456789012", "--region", "eu-west-3")
    server.restart().stop()
    assert "account 123456789012, which cannot change to 000000000000" in refusal(
        "--data", server.data, "--account", "0" * 12
    )
    assert "region eu-west-3, which cannot change to us-east-1" in refusal(
        "--data", server.data, "--region", "us-east-1"
    )
    server.flags = []
    assert Queue.create(server.start().client(), "q").arn == "arn:aws:sqs:eu-west-3:123456789012:q"
