"""Starting and stopping, and what a server leaves behind."""

import os
import re
import resource
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import clients
from support.launching import (
    AWKWARD,
    GENERATED_KEY,
    MASTER_KEY,
    client_for,
    exported,
    files_in,
    ready_endpoint,
)
from support.queues import Queue, bodies, eventually, refused
from support.server import PATIENCE_S

# The start-up commands as boto3 would run them, with the same variables that the AWS CLI reads.
AWS_COMMAND = f"""#!{sys.executable}
import sys, boto3
flag, endpoint, service, action, *words = sys.argv[1:]
assert flag == "--endpoint-url" and endpoint.startswith("http://127.0.0.1:")
parameters = {{name.title().replace("-", ""): value for name, value in zip(words[::2], words[1::2])}}
print(getattr(boto3.client(service, endpoint_url=endpoint), action.replace("-", "_"))(**parameters))
"""


def paste_commands(server, directory):
    """Runs the start-up commands in a shell that shares nothing with the server's."""
    (directory / "aws").write_text(AWS_COMMAND)
    (directory / "aws").chmod(0o700)
    script = "\n".join(line for line in server.output.splitlines() if line.startswith("  "))
    variables = {"PATH": directory, "HOME": directory, "AWS_EC2_METADATA_DISABLED": "true"}
    shell = subprocess.run(
        ["/bin/sh", "-ec", script],
        env=variables,
        cwd=directory,
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
        check=False,
    )
    assert shell.returncode == 0, shell.stderr
    assert "'Body': 'Hello, Sluice'" in shell.stdout


def test_the_first_line_holds_the_real_port_of_a_healthy_server(launch):
    endpoint = ready_endpoint(launch("--memory"))
    assert clients.signed_request("GET", endpoint + "/health", signed=False).status_code == 200


def test_the_limit_on_open_files_is_raised(launch):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    process = launch("--memory", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard)))
    ready_endpoint(process)
    assert resource.prlimit(process.pid, resource.RLIMIT_NOFILE) == (hard, hard)


def test_a_taken_port_fails_before_anything_is_created(refusal, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert address in refusal("--listen", address)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_answers_parked_polls_and_exits_cleanly(own_server, runtime, stop):
    server = own_server()
    queue = Queue.create(server.client())
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(queue.receive, wait=20)
        time.sleep(1)  # a parked poll shows nowhere
        server.process.send_signal(stop)
        assert poll.result(timeout=15) == []
    assert server.wait() == 0
    assert not list(runtime.iterdir())


def test_a_signal_ends_a_start_that_is_taking_long(launch, tmp_path):
    os.mkfifo(tmp_path / "slow.yaml")
    process = launch("--config", "slow.yaml")
    with open(tmp_path / "slow.yaml", "w"):
        process.terminate()
        assert process.wait(PATIENCE_S) == 0


def test_a_closed_standard_output_does_not_end_the_server(launch, sluice):
    process = launch("--memory")
    process.stdout.close()
    process.stdout = None
    eventually(lambda: sluice("env").returncode == 0)
    process.terminate()
    assert process.wait(PATIENCE_S) == 0


def test_no_file_takes_the_place_of_a_standard_stream_that_was_never_open(launch, sluice):
    process = launch("--data", "data", preexec_fn=lambda: os.closerange(0, 3))
    eventually(lambda: sluice("env").returncode == 0)
    assert {os.readlink(f"/proc/{process.pid}/fd/{fd}") for fd in range(3)} == {os.devnull}
    process.terminate()
    assert process.wait(PATIENCE_S) == 0


def test_a_limit_on_file_size_costs_history_and_no_queue(own_server):
    server = own_server()
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (9 << 20, 9 << 20))
    logs, names = server.client("logs"), {"logGroupName": "g", "logStreamName": "s"}
    logs.create_log_group(logGroupName="g")
    logs.create_log_stream(**names)
    with refused("ServiceUnavailableException", status=503):
        for _ in range(100):
            event = {"timestamp": int(time.time() * 1000), "message": "x" * 200_000}
            logs.put_log_events(**names, logEvents=[event] * 4)
    Queue.create(server.client()).send()


def test_messages_deletes_and_the_generated_key_survive_kill_9(own_server, sluice):
    server = own_server(env=GENERATED_KEY)
    queue = Queue.create(client_for(server, exported(sluice("env"))))
    queue.send_all(["deleted", "kept"])
    queue.delete(queue.receive_one())
    server.crash_and_restart()
    assert bodies(queue.receive()) == ["kept"]


@pytest.mark.parametrize(
    ("flags", "env"),
    [
        ([], GENERATED_KEY),
        (["--memory"], GENERATED_KEY),
        (["--data", AWKWARD, "--account", "123456789012"], {"SLUICE_MASTER_KEY": MASTER_KEY}),
        (["--memory", "--runtime-dir", AWKWARD], {"SLUICE_SECRET_ACCESS_KEY": AWKWARD}),
    ],
)
def test_the_printed_commands_work_in_a_new_terminal(new_server, tmp_path, flags, env):
    new_server("--memory")  # which they must not pick
    paste_commands(new_server(*flags, env=env), tmp_path)


@pytest.mark.parametrize("trouble", ["missing", "shared", "link"])
def test_without_a_private_runtime_directory_it_serves_and_publishes_nothing(own_server, tmp_path, trouble):
    places = {name: tmp_path / name for name in ("shared", "link", "private")} | {
        "missing": tmp_path / "no" / "such"
    }
    places["private"].mkdir(0o700)
    places["link"].symlink_to(places["private"])
    places["shared"].mkdir()
    places["shared"].chmod(0o755)
    (tmp_path / "key").write_text(MASTER_KEY)
    server = own_server("--runtime-dir", places[trouble], "--key-file", tmp_path / "key", env=GENERATED_KEY)
    assert "warning 'sluice env' will not find this server" in server.log
    assert not files_in(places["shared"]) and not files_in(places["private"])
    paste_commands(server, tmp_path)


@pytest.mark.parametrize("root_key", [{}, GENERATED_KEY], ids=["given", "generated"])
def test_no_body_or_secret_is_on_disk_or_in_the_output(own_server, sluice, root_key):
    server = own_server(env={"SLUICE_MASTER_KEY": MASTER_KEY, **root_key})
    variables = exported(sluice("env"))
    queue = Queue.create(client_for(server, variables))
    queue.send(
        "private-body", MessageAttributes={"a": {"DataType": "String", "StringValue": "private-value"}}
    )
    with refused("InvalidMessageContents"):
        queue.send("private-body\0")
    queue.receive_one()
    server.stop()
    secrets = ["private-body", "private-value", variables["AWS_SECRET_ACCESS_KEY"], MASTER_KEY]
    files = files_in(server.home)
    assert any(path.parent.name == "journal" for path in files)
    for path, contents in files.items():
        for secret in [*map(str.encode, secrets), bytes.fromhex(MASTER_KEY)]:
            assert secret not in contents, path
    assert all(re.match(r"\d{4}-\S+Z (info|warning|audit) ", line) for line in server.log.splitlines())


def test_memory_leaves_nothing_behind(own_server):
    server = own_server("--memory", env={"SLUICE_DATA": "ignored"})
    Queue.create(server.client()).send()
    assert "QueueUrls" not in server.restart().client().list_queues()
    assert sorted(path.name for path in server.home.iterdir()) == ["stderr", "stdout"]
