"""The command line, start-up and shut-down, the data directory and its keys, and `sluice env`."""

import configparser
import functools
import json
import os
import re
import resource
import signal
import socket
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import clients
from support.queues import Queue, bodies, eventually, refused
from support.server import BINARY, PATIENCE_S, REPOSITORY, environment, run_sluice
from support.topics import Topic

GENERATED_KEY = {"SLUICE_ACCESS_KEY_ID": None, "SLUICE_SECRET_ACCESS_KEY": None}
MASTER_KEY = "0f" * 32
AWKWARD = 'it\'s a "dir" $(false) `false` \\ é;*'

# The start-up commands as boto3 would run them, with the same variables that the AWS CLI reads.
AWS_COMMAND = f"""#!{sys.executable}
import sys, boto3
flag, endpoint, service, action, *words = sys.argv[1:]
assert flag == "--endpoint-url" and endpoint.startswith("http://127.0.0.1:")
parameters = {{name.title().replace("-", ""): value for name, value in zip(words[::2], words[1::2])}}
print(getattr(boto3.client(service, endpoint_url=endpoint), action.replace("-", "_"))(**parameters))
"""


@pytest.fixture
def runtime(tmp_path):
    return tmp_path / "runtime"


@pytest.fixture
def own_server(new_server, runtime):
    """new_server, in a runtime directory where `sluice env` sees no other test's servers."""

    def create(*flags, env=None, start=True):
        return new_server(*flags, env={"SLUICE_RUNTIME_DIR": runtime, **(env or {})}, start=start)

    return create


@pytest.fixture
def sluice(tmp_path, runtime):
    def run(*arguments, env=None):
        return run_sluice(
            *arguments, home=tmp_path, env={"SLUICE_RUNTIME_DIR": runtime, **GENERATED_KEY, **(env or {})}
        )

    return run


@pytest.fixture
def refusal(sluice):
    """Starts a server that must not start, and gives what it said."""

    def run(*flags, env=None, status=1):
        result = sluice("serve", "--listen", "127.0.0.1:0", *flags, env=env)
        assert (result.returncode, result.stdout) == (status, "")
        return result.stderr

    return run


@pytest.fixture
def stopped(own_server):
    """A server that is not running, with one message in the queue `kept`."""
    server = own_server()
    Queue.create(server.client(), "kept").send("still here")
    server.stop()
    return server


def assert_kept(server):
    assert bodies(Queue.create(server.start().client(), "kept").receive()) == ["still here"]


def files_in(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def after_eval(output, **before):
    """The AWS variables, and the status, that `eval` of this output leaves a shell with."""
    script = 'eval "$1"; status=$?; env -0; exit $status'
    shell = subprocess.run(
        ["/bin/sh", "-c", script, "sh", output], env=before, capture_output=True, text=True, check=False
    )
    pairs = (entry.split("=", 1) for entry in shell.stdout.split("\0") if entry.startswith("AWS_"))
    return dict(pairs), shell.returncode


def exported(result):
    assert result.returncode == 0, result.stderr
    return after_eval(result.stdout)[0]


def client_for(server, variables):
    return server.client(key=variables["AWS_ACCESS_KEY_ID"], secret=variables["AWS_SECRET_ACCESS_KEY"])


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


@pytest.fixture
def launch(tmp_path, runtime):
    """`sluice serve` with no flags added, for tests that read its output themselves."""
    processes = []

    def start(*flags, env=None, **options):
        variables = environment(
            tmp_path, {"SLUICE_LISTEN": "127.0.0.1:0", "SLUICE_RUNTIME_DIR": runtime, **(env or {})}
        )
        processes.append(
            subprocess.Popen(
                [BINARY, "serve", *flags],
                env=variables,
                cwd=tmp_path,
                stdout=subprocess.PIPE,
                text=True,
                **options,
            )
        )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def ready_endpoint(process):
    return re.fullmatch(r"Sluice is ready at (http://127\.0\.0\.1:[1-9]\d*)\n", process.stdout.readline())[1]


# The command line


def test_help_and_version(sluice):
    assert re.fullmatch(r"sluice \d+\.\d+\.\d+\n", sluice("--version").stdout)
    assert re.search(r"^  serve .*^  env ", sluice("--help").stdout, re.S | re.M)
    assert sluice("help", "env").stdout == sluice("env", "--help").stdout != ""
    assert sluice().returncode == 2
    unknown = sluice("srve")
    assert (unknown.returncode, "'srve'" in unknown.stderr) == (2, True)


def test_every_flag_has_a_variable_and_is_in_the_manual(sluice):
    manual = (REPOSITORY / "docs" / "configuration.md").read_text()
    flags = re.findall(r"^  --([a-z-]+)(.*)", sluice("serve", "--help").stdout, re.M)
    assert len(flags) >= 12
    for flag, rest in flags:
        variable = "SLUICE_" + flag.upper().replace("-", "_")
        assert f"[${variable}]" in rest
        assert re.search(rf"^\| `--{flag}[ `].*`{variable}`", manual, re.M)


@pytest.mark.parametrize(
    ("flags", "env", "cause"),
    [
        (["--lisen", "x"], {}, "Unknown flag '--lisen'"),
        (["--listen", "9324"], {}, "--listen must be HOST:PORT"),
        (["--account", "123"], {}, "--account must be 12 digits"),
        (["--region", "US East"], {}, "--region must be"),
        (["--public-url", "sqs.example.com"], {}, "--public-url must be"),
        (["--public-url", "https://example.com/sqs"], {}, "--public-url must be"),
        (["--max-disk", "10"], {}, "--max-disk must be at least 64M"),
        (["--memory", "--data", "d"], {}, "cannot go with --data"),
        ([], {"SLUICE_THREADS": "0"}, "SLUICE_THREADS must be at least 1"),
        ([], {"SLUICE_ACCESS_KEY_ID": "id"}, "SLUICE_SECRET_ACCESS_KEY is not"),
        ([], {"SLUICE_SECRET_ACCESS_KEY": "secret"}, "SLUICE_ACCESS_KEY_ID is not"),
    ],
)
def test_a_bad_setting_is_named_and_creates_nothing(refusal, tmp_path, flags, env, cause):
    assert cause in refusal(*flags, env=env, status=2)
    assert not list(tmp_path.iterdir())


def test_public_url_account_and_region_show_in_urls_and_arns(own_server):
    server = own_server(
        "--public-url=https://sqs.example.com/", "--account=123456789012", env={"SLUICE_REGION": "eu-west-3"}
    )
    queue = Queue.create(server.client(), "q")
    assert queue.url == "https://sqs.example.com/123456789012/q"
    assert queue.arn == "arn:aws:sqs:eu-west-3:123456789012:q"


def test_no_auth_and_strict_reach_the_api(own_server):
    queue = Queue.create(own_server("--memory", "--no-auth", "--strict").client(key="any", secret="any"))
    queue.purge()
    with refused("~PurgeQueueInProgress", status=403):
        queue.purge()


def test_max_disk_stops_sends_before_the_journal_passes_it(own_server):
    server = own_server("--max-disk", "64M")
    queue = Queue.create(server.client())
    with refused("ServiceUnavailable", status=503):
        for _ in range(70):
            queue.send("x" * 2**20)
    assert sum(path.stat().st_size for path in (server.data / "journal").iterdir()) <= 64 * 2**20


def test_threads_sets_the_number_of_loops(own_server):
    def loops(*flags):
        descriptors = Path(f"/proc/{own_server('--memory', *flags).process.pid}/fd")
        return sum("eventpoll" in os.readlink(path) for path in descriptors.iterdir())

    assert loops("--threads", 5) - loops("--threads", 1) == 4


# Starting and stopping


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


def test_envelopes_are_signed_with_no_descriptor_to_spare(own_server):
    server = own_server()
    topic = Topic(server)
    queue = topic.subscribed_queue()
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    topic.publish()
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, limits)
    assert len(queue.receive()) == 1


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


# The data directory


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


# The root key and `sluice env`


@pytest.mark.parametrize("key", ["x", "team/app+1@example.com", "two words, é"])
def test_the_root_key_may_be_any_text(own_server, sluice, key):
    server = own_server(
        "--memory", env={"SLUICE_ACCESS_KEY_ID": key, "SLUICE_SECRET_ACCESS_KEY": AWKWARD + "\n"}
    )
    variables = exported(sluice("env"))
    assert (variables["AWS_ACCESS_KEY_ID"], variables["AWS_SECRET_ACCESS_KEY"]) == (key, AWKWARD + "\n")
    Queue.create(client_for(server, variables))


def test_a_given_root_key_displaces_the_generated_one(own_server, sluice):
    server = own_server(env=GENERATED_KEY)
    generated = client_for(server, exported(sluice("env")))
    server.env = {name: value for name, value in server.env.items() if name not in GENERATED_KEY}
    Queue.create(server.restart().client())
    with refused("InvalidClientTokenId", status=403) as caught:
        generated.list_queues()
    assert "sluice env" in str(caught.value) and "--no-auth" in str(caught.value)


def test_env_replaces_a_real_aws_set_up(own_server, sluice):
    server = own_server("--memory", "--region", "eu-west-3")
    real = dict.fromkeys(
        ["AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_ENDPOINT_URL_SQS", "AWS_ACCESS_KEY_ID"], "real"
    )
    expected = {
        "AWS_ENDPOINT_URL": server.endpoint,
        "AWS_REGION": "eu-west-3",
        "AWS_DEFAULT_REGION": "eu-west-3",
        "AWS_ACCESS_KEY_ID": clients.ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": clients.SECRET_KEY,
    }
    assert after_eval(sluice("env").stdout, **real) == (expected, 0)


@pytest.mark.parametrize("flags", [[], ["--data", "nowhere"], ["--no-such-flag"], ["--listen", "nonsense"]])
def test_a_failed_env_leaves_no_real_aws_set_up_in_use(sluice, flags):
    result = sluice("env", *flags)
    assert result.returncode != 0 and result.stderr
    real = dict.fromkeys(
        ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE"], "real"
    )
    variables, status = after_eval(result.stdout, **real)
    assert status != 0 and "real" not in variables.values()
    assert variables["AWS_ENDPOINT_URL"] == "http://127.0.0.1:0"
    assert sluice("env", *flags, "--profile").stdout == ""


def test_env_profile_is_a_credentials_file_section(own_server, sluice):
    server = own_server("--memory")
    credentials = configparser.ConfigParser()
    credentials.read_string("[default]\nregion = unfinished" + sluice("env", "--profile").stdout)
    assert dict(credentials["sluice"]) == {
        "aws_access_key_id": clients.ACCESS_KEY,
        "aws_secret_access_key": clients.SECRET_KEY,
        "region": "us-east-1",
        "endpoint_url": server.endpoint,
    }


def test_env_picks_among_running_servers(own_server, launch, sluice, tmp_path):
    def picked(*flags, env=None):
        return exported(sluice("env", *flags, env=env))["AWS_ENDPOINT_URL"]

    on_disk = own_server()
    assert picked() == on_disk.endpoint
    in_memory = own_server("--memory")
    ambiguous = sluice("env")
    assert ambiguous.returncode == 1
    assert all(f"--listen 127.0.0.1:{server.port}" in ambiguous.stderr for server in (on_disk, in_memory))

    (tmp_path / "link").symlink_to(on_disk.data)
    assert picked("--data", "link/") == picked(env={"SLUICE_DATA": on_disk.data}) == on_disk.endpoint
    assert (
        picked("--listen", f"localhost:{in_memory.port}", env={"SLUICE_DATA": on_disk.data})
        == in_memory.endpoint
    )
    assert ready_endpoint(launch()) == picked()


def test_env_forgets_a_killed_server_and_reads_its_directory(own_server, sluice, runtime):
    server = own_server(env=GENERATED_KEY)
    while_running = exported(sluice("env"))
    server.kill()
    assert len(list(runtime.iterdir())) == 1
    result = sluice("env", "--data", server.data)
    assert "no server running" in result.stderr
    assert exported(result) == while_running | {"AWS_ENDPOINT_URL": "http://127.0.0.1:9324"}
    assert not list(runtime.iterdir())
