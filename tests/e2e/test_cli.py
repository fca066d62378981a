"""The commands that act on queues, as scripts and people use them."""

import contextlib
import http.server
import json
import os
import select
import signal
import socket
import subprocess
import termios
import threading
import time
from pathlib import Path

import pytest

from support import clients
from support.commands import Commands
from support.extensions import browse, dead_letters
from support.queues import Queue, bodies, eventually, unique_name

USAGE, NOT_FOUND, DENIED, UNREACHABLE, NO_MESSAGE, UNSUPPORTED = range(2, 8)
NO_SETTINGS = dict.fromkeys(["AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
HOSTILE = "a\x9b31m\x7f\u202eb\rc"


@pytest.fixture
def protocol():
    return "json"


@pytest.fixture
def sluice(server, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Commands(server, tmp_path, stack)


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


@contextlib.contextmanager
def plain_sqs(server, failures=0, calls=None):
    """The endpoint of a proxy that knows only standard actions, fails at first, and records `calls`."""
    left = [failures]

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            action = self.headers["X-Amz-Target"].partition(".")[2]
            members = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            left[0] -= 1
            if calls is not None:
                calls.append(members)
            if left[0] >= 0:
                status, body = 503, b"busy"
            elif action in server.client().meta.service_model.operation_names:
                reply = server.json_call(action, **members)
                status, body = reply.status_code, reply.content
            else:
                status, body = 400, b'{"__type": "com.amazon.coral.service#UnknownOperationException"}'
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}"
        finally:
            proxy.shutdown()


def test_a_queue_lives_and_dies_by_commands(sluice, sqs, queue):
    name = unique_name()
    url = sluice(
        "create", name, "--visibility", 600, "--dead-letter", queue.name, "--tag", "team=a=b"
    ).strip()
    made = Queue(sqs, url)
    assert (json.loads(made.get("RedrivePolicy")), made.tags()) == (queue.redrive_policy(5), {"team": "a=b"})
    attributes = ["--attribute", "n:Number=7", "--attribute", "b:Binary=AAE="]
    message_id = sluice("send", name, *attributes, "--", "--hello").strip()
    sluice("send", url, "two", "three")
    assert sluice("queues", name).split("\t")[:4] == [name, "3", "0", "0"]

    [first] = json_lines(sluice("receive", name, "--json"))
    assert (first["MessageId"], first["Body"]) == (message_id, "--hello")
    assert first["MessageAttributes"]["b"] == {"DataType": "Binary", "BinaryValue": "AAE="}
    sluice("pause", name)
    assert "no message" in sluice("receive", name, "--wait", 0, status=NO_MESSAGE)
    assert "paused" in sluice("queues", name)
    sluice("resume", name)
    assert sluice("receive", name, "--all", "--delete", "--wait", 0) == "two\nthree\n"
    assert "give --yes" in sluice("purge", name, status=USAGE)
    assert made.counts() == (0, 1, 0)
    sluice("purge", name, "--yes")
    assert made.counts() == (0, 0, 0)
    sluice("delete-queue", name, "--yes")
    assert f"no queue named {name}" in sluice("peek", name, status=NOT_FOUND)


def test_the_endpoint_is_the_flag_then_the_variable_then_the_local_server(sluice, new_server, queue):
    assert "Start one with" in sluice("queues", env=NO_SETTINGS, status=UNREACHABLE)
    local = new_server(env={"SLUICE_RUNTIME_DIR": sluice.home / "run"})
    sluice("create", "local", env=NO_SETTINGS)
    assert sluice("queues", "--names", "--endpoint", local.endpoint + "/") == "local\n"
    assert queue.name in sluice("queues", "--names")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert f"Cannot reach {endpoint}" in sluice("queues", "--endpoint", endpoint, status=UNREACHABLE)


def test_keys_come_from_the_environment_or_the_credentials_file(sluice, server, queue):
    sluice("peek", queue.name, env={"AWS_SECRET_ACCESS_KEY": "wrong"}, status=DENIED)
    (sluice.home / ".aws").mkdir()
    (sluice.home / ".aws" / "credentials").write_bytes(
        f"\ufeff[default]\r\naws_access_key_id=x\r\naws_secret_access_key=y\r\n\r\n# note\r\n[ mine ]\r\n"
        f"AWS_ACCESS_KEY_ID = {clients.ACCESS_KEY}\r\naws_secret_access_key = {clients.SECRET_KEY}\r\n"
        f"endpoint_url = {server.endpoint}".encode()
    )
    no_key = NO_SETTINGS | {"AWS_ENDPOINT_URL": server.endpoint}
    sluice("send", queue.name, "a", env=no_key, status=DENIED)
    sluice("send", queue.name, "b", env=no_key | {"AWS_PROFILE": "mine"})
    sluice("send", queue.name, "c", "--profile", "mine", env=NO_SETTINGS)
    assert "profile 'other'" in sluice("queues", "--profile", "other", status=1)
    assert bodies(queue.drain()) == ["b", "c"]


def test_standard_commands_work_on_any_sqs_and_retry(sluice, server, new_queue):
    source, dead = dead_letters(new_queue, ["a"])
    with plain_sqs(server, failures=2) as endpoint:
        sluice.variables["AWS_ENDPOINT_URL"] = endpoint
        assert sluice("queues", dead.name) == f"{dead.name}\t1\t0\t0\t-\t-\n"
        assert "BrowseMessages" in sluice("peek", dead.name, status=UNSUPPORTED)
        assert json.loads(sluice("redrive", dead.name, "--json"))["Moved"] == 1
        sluice("import", source.name, stdin='{"Body": "b"}')
        assert sluice("work", source.name, "--max", 2, "--", "cat") == "ab"


def test_an_arn_names_the_queue_of_its_own_account(sluice, server, queue):
    with plain_sqs(server, calls=(calls := [])) as endpoint:
        sluice("purge", f"arn:aws:sqs:us-east-1:111122223333:{queue.name}", "--yes", "--endpoint", endpoint)
    assert calls[0] == {"QueueName": queue.name, "QueueOwnerAWSAccountId": "111122223333"}


def test_a_url_may_end_in_a_slash(sluice, fifo):
    assert f"Purge {fifo.name}, losing" in sluice("purge", f"{fifo.url}/", status=USAGE)
    sluice("send", f"{fifo.url}/", "--group", "g", "a")


def test_piped_lines_all_arrive_and_a_fifo_group_keeps_its_order(sluice, server, either_queue):
    texts = [f"line {n % 3000}" for n in range(4000)]
    data = "\ufeff" + "\r\n\r\n".join(texts)
    assert json.loads(sluice("send", either_queue.name, "--group", "g", "--json", stdin=data)) == {
        "Sent": 4000
    }
    arrived = bodies(browse(server, either_queue, MaxResults=1000))
    assert arrived == texts if either_queue.fifo else sorted(arrived) == sorted(texts)


def test_a_slow_pipe_is_sent_line_by_line(sluice, queue):
    process = sluice.start("send", queue.name)
    process.stdin.write(b"first\nunfinished")
    process.stdin.flush()
    assert bodies(queue.receive(wait=20)) == ["first"]
    process.communicate()
    assert (process.returncode, bodies(queue.receive())) == (0, ["unfinished"])


@pytest.mark.parametrize(
    ("line", "words"),
    [(b"\xe9t\xe9", "not UTF-8"), (b"bell\x07", "U+0007"), (b"x" * 1_100_000, "1100000 bytes")],
    ids=["latin-1", "control", "long"],
)
def test_sending_stops_at_a_bad_line_and_names_it(sluice, queue, line, words):
    errors = sluice("send", queue.name, stdin=b"one\n\ntwo\n" + line + b"\nthree\n", status=1)
    assert all(part in errors for part in ("Line 4:", words, "Sent 2 message"))
    assert bodies(queue.drain()) == ["one", "two"]


def test_export_and_import_keep_attributes_groups_and_order(sluice, server, new_queue, is_fifo):
    source, copy = (new_queue(fifo=is_fifo) for _ in range(2))
    attributes = {
        "raw": {"DataType": "Binary.gif", "BinaryValue": b"\0\xff"},
        "n": {"DataType": "Number", "StringValue": "1.5"},
    }
    for n in range(25):
        source.send(f"{n % 20}\r\n{HOSTILE} 🍕", group=f"g{n % 3}", MessageAttributes=attributes)
    source.receive_one()
    sluice("export", source.name, "out.jsonl")
    assert source.counts() == (24, 1, 0)
    assert (sluice.home / "out.jsonl").stat().st_mode & 0o777 == 0o600
    sluice("import", copy.name, "out.jsonl")

    def kept(queue):
        return [
            (m["Body"], m["MessageAttributes"], m["Attributes"]["MessageGroupId"])
            for m in browse(server, queue)
        ]

    assert kept(copy) == kept(source)
    sluice("import", source.name, stdin=sluice("export", source.name))
    assert kept(source) == kept(copy) * 2


def test_an_export_is_written_through_a_link_to_a_new_file(sluice, queue):
    queue.send("a")
    (sluice.home / "latest").symlink_to("today")
    sluice("export", queue.name, "latest")
    target = sluice.home / "today"
    assert (bodies(json_lines(target.read_text())), target.stat().st_mode & 0o777) == (["a"], 0o600)


def test_an_import_keeps_what_is_left_of_a_delay(sluice, new_queue, queue):
    source, copy = (new_queue(LongDelaysEnabled=True) for _ in range(2))
    source.send("tomorrow", DelaySeconds=86400)
    exported = sluice("export", source.name)
    assert "the queue takes 900" in sluice("import", queue.name, stdin=exported, status=1)
    sluice("import", copy.name, stdin=exported)
    assert copy.counts() == (0, 0, 1)


def test_an_import_file_may_be_saved_or_typed_loosely(sluice, queue):
    data = '\ufeff{"body": "a"}\r\n\r\n \t\r\n{"MessageBody": "b", "delayseconds": "0"}\r\n{"BODY": {"c": 1}}'
    sluice("import", queue.name, stdin=data)
    assert bodies(queue.drain()) == ["a", "b", '{"c":1}']
    assert "UTF-16" in sluice("import", queue.name, stdin=data.encode("utf-16"), status=1)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"Body": "cut', "JSON"),
        ('["a"]', "Expected an object"),
        ('{"Bdoy": "a"}', "Bdoy"),
        ('{"Body": "a", "body": "b"}', "twice"),
        ('{"Body": ""}', "empty"),
        ('{"Body": "a", "MessageAttributes": {"n": {"DataType": "Number", "StringValue": "x"}}}', "number"),
        ('[\n{"Body": "a"}\n]', "one whole JSON object"),
    ],
)
def test_one_bad_line_is_named_and_nothing_is_imported(sluice, queue, line, words):
    errors = sluice("import", queue.name, stdin='{"Body": "fine"}\n' * 30 + "\n" + line, status=1)
    assert all(part in errors for part in ("Line 32:", words, "Nothing was imported"))
    assert queue.counts() == (0, 0, 0)


def test_dead_letters_are_searched_deleted_and_redriven(sluice, new_queue):
    source, dead = dead_letters(new_queue, ['{"n": 1}', '{"n": 2}', "junk", "last"])
    assert sluice("peek", dead.name, "--bodies", "--pattern", '{"n": [2]}') == '{"n": 2}\n'
    sluice("peek", dead.name, "--state", "in-flight", status=NO_MESSAGE)
    junk = sluice("peek", dead.name, "--text", "junk").split("\t")[0]
    assert "Choose messages" in sluice("delete", dead.name, "--yes", status=USAGE)
    sluice("delete", dead.name, "--id", junk, "--yes")
    sluice("delete", dead.name, "--id", junk, "--yes", status=NO_MESSAGE)
    assert json.loads(sluice("redrive", dead.name, "--text", '"n"', "--json"))["Moved"] == 2
    sluice("redrive", dead.name)
    assert bodies(source.drain()) == ['{"n": 1}', '{"n": 2}', "last"]


def test_a_repeated_condition_is_refused_rather_than_dropped(sluice, queue):
    queue.send("b")
    assert "only once" in sluice("delete", queue.name, "--text", "a", "--text", "b", "--yes", status=USAGE)
    assert queue.counts() == (1, 0, 0)
    ids = [word for body in "cd" for word in ("--id", queue.send(body)["MessageId"])]
    assert sluice("peek", queue.name, "--bodies", *ids) == "c\nd\n"


def test_blocked_names_the_group_and_its_blocker(sluice, fifo):
    fifo.send_all(["stuck", "behind"], group="g")
    blocker = fifo.receive_one()["MessageId"]
    cells = sluice("blocked", fifo.name).rstrip().split("\t")
    assert cells[:3] + cells[4:] == ["g", "1", blocker, "1", "stuck"]


def test_work_passes_the_body_untouched_and_deletes_only_on_success(sluice, server, queue):
    trap = "$(touch pwned); `touch pwned` " + "x" * 200_000
    ids = [queue.send(body)["MessageId"] for body in (trap, "fail")]
    script = 'cat > "$SQS_MESSAGE_ID"; ! grep -q fail "$SQS_MESSAGE_ID"'
    errors = sluice("work", queue.name, "--until-empty", "--", "sh", "-c", script, status=1)
    assert f"{ids[1]} stays in the queue" in errors
    assert (sluice.home / ids[0]).read_text() == trap
    assert not (sluice.home / "pwned").exists()
    assert bodies(browse(server, queue)) == ["fail"]


def test_work_keeps_a_long_job_hidden_and_finishes_it_on_sigterm(sluice, server, queue):
    queue.send_all(["slow", "untouched"])
    script = "until [ -e go ]; do sleep 0.05; done; cat"
    process = sluice.start("work", queue.name, "--visibility", 3, "--", "sh", "-c", script)
    [job] = eventually(lambda: browse(server, queue, State="InFlight"))
    process.send_signal(signal.SIGTERM)

    def extended():
        [now] = browse(server, queue, Text="slow")
        return now.get("VisibleTimestamp", 0) > job["VisibleTimestamp"] + 500

    eventually(extended)
    (sluice.home / "go").touch()
    assert (process.communicate()[0], process.returncode) == (b"slow", 0)
    assert (bodies(browse(server, queue)), queue.counts()) == (["untouched"], (1, 0, 0))


def test_work_passes_none_of_its_connections_to_the_command(sluice, queue):
    queue.send()
    shown = sluice("work", queue.name, "--max", 1, "--", "sh", "-c", "ls -l /proc/$$/fd; cat /proc/net/tcp")
    descriptors, _, connections = shown.partition("inode")
    inodes = [line.split()[9] for line in connections.splitlines()[1:]]
    assert "memfd:message" in descriptors and inodes
    assert not [inode for inode in inodes if f"socket:[{inode}]" in descriptors]


def test_a_killed_work_takes_along_what_its_commands_started(sluice, queue):
    queue.send_all("ab")
    script = "sleep 600 & echo $!; wait"
    process = sluice.start("work", queue.name, "--concurrency", 2, "--", "sh", "-c", script)
    sleepers = [os.pidfd_open(int(process.stdout.readline())) for _ in "ab"]
    process.kill()
    for sleeper in sleepers:
        ended = select.select([sleeper], [], [], 30)[0]
        if not ended:
            signal.pidfd_send_signal(sleeper, signal.SIGKILL)
        os.close(sleeper)
        assert ended


def test_work_that_ends_by_itself_spares_what_a_command_left_running(sluice, queue):
    queue.send()
    script = "(until [ -e go ]; do sleep 0.05; done; touch done) > /dev/null 2>&1 &"
    sluice("work", queue.name, "--max", 1, "--", "sh", "-c", script)
    (sluice.home / "go").touch()
    eventually((sluice.home / "done").exists)


def test_send_takes_a_whole_body_from_a_socket_as_node_gives_its_children(sluice, queue):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(b"two\nlines")
        ours.shutdown(socket.SHUT_WR)
        assert sluice.start("send", queue.name, "--file", "-", stdin=theirs).wait() == 0
    assert bodies(queue.receive()) == ["two\nlines"]


def test_receive_deletes_nothing_that_its_output_could_not_sync(sluice, queue):
    library = sluice.home / "failing_sync.so"
    source = b"#include <errno.h>\nint fdatasync(int fd) { errno = EIO; return -1; }"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"], input=source, check=True)
    queue.send()
    env = {"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0"}
    sluice("receive", queue.name, "--delete", env=env, status=1)
    assert queue.counts() == (0, 1, 0)


def test_work_under_nohup_outlasts_a_hangup(sluice, queue):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    process = sluice.start("work", queue.name, "--max", 2, "--", "sh", "-c", "cat; kill -HUP $PPID")
    signal.signal(signal.SIGHUP, before)
    queue.send_all("aa")
    assert process.communicate()[0] == b"aa"


def test_work_runs_groups_side_by_side_and_each_in_order(sluice, fifo):
    for group in "ab":
        fifo.send_all("123", group=group)
    script = 'cat >> "$SQS_MESSAGE_GROUP_ID"; until [ -e a ] && [ -e b ]; do sleep 0.05; done'
    sluice("work", fifo.name, "--concurrency", 4, "--until-empty", "--", "sh", "-c", script)
    assert [(sluice.home / group).read_text() for group in "ab"] == ["123", "123"]


def test_work_starts_no_second_job_for_a_message_that_comes_back(sluice, server, either_queue):
    queue = either_queue
    queue.send("once")
    script = "touch began; until [ -e go ]; do sleep 0.05; done"
    process = sluice.start(
        "work", queue.name, "--concurrency", 2, "--visibility", 1, "--", "sh", "-c", script
    )
    eventually((sluice.home / "began").exists)
    process.send_signal(signal.SIGSTOP)

    def came_back(message):
        return message["Attributes"]["ApproximateReceiveCount"] != "1"

    def extended(message):
        return message.get("VisibleTimestamp", 0) > message["LastReceiveTimestamp"] + 1200

    eventually(lambda: [m for m in browse(server, queue) if came_back(m) or m["State"] == "Available"])
    process.send_signal(signal.SIGCONT)
    eventually(lambda: [m for m in browse(server, queue) if came_back(m) and extended(m)])
    jobs = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    (sluice.home / "go").touch()
    assert len(jobs) == 1
    eventually(lambda: queue.counts() == (0, 0, 0))


def test_work_gives_the_message_back_if_the_command_cannot_run(sluice, queue):
    queue.send()
    assert "Cannot run ./missing" in sluice("work", queue.name, "--", "./missing", status=1)
    assert queue.counts() == (1, 0, 0)


@pytest.mark.parametrize("command", ["peek", "peek --bodies", "peek --json", "export", "receive"])
def test_a_body_cannot_steer_a_terminal(sluice, queue, command):
    queue.send(HOSTILE)
    status, shown = sluice.on_terminal(*command.split(), queue.name).finish()
    assert (status, "a\\u009b31m\\u007f\\u202eb\\rc" in shown) == (0, True), shown
    assert not set(shown) & set("\x9b\x7f\u202e")


def test_a_pipe_gets_the_body_as_it_is(sluice, queue):
    queue.send(HOSTILE)
    assert sluice("receive", queue.name) == HOSTILE + "\n"


def test_tables_have_headings_and_fit_the_terminal(sluice, queue):
    queue.send("long " * 100)
    _, shown = sluice.on_terminal("peek", queue.name, columns=100).finish()
    heading, row = shown.splitlines()
    assert heading.split() == ["ID", "AGE", "RECEIVES", "STATE", "GROUP", "BODY"]
    assert (len(row), row[-1], row.index("long")) == (100, "…", heading.index("BODY"))


@pytest.mark.parametrize(("answer", "status", "left"), [("\n", 1, 2), ("\x04", 1, 2), ("Yes\n", 0, 0)])
def test_destroying_asks_first_and_names_the_endpoint(sluice, server, queue, answer, status, left):
    queue.send_all("ab")
    terminal = sluice.on_terminal("purge", queue.name)
    terminal.expect(f"Purge {queue.name}, losing 2 message(s), on {server.endpoint}? [y/N]")
    terminal.type(answer)
    assert (terminal.finish()[0], queue.counts()[0]) == (status, left)


def test_a_redrive_shows_progress_and_stops_on_ctrl_c(sluice, new_queue):
    source, dead = dead_letters(new_queue, [])
    dead.send_all(map(str, range(300)))
    terminal = sluice.on_terminal("redrive", dead.name, "--to", source.name, "--rate", 2)
    terminal.expect(" of 300 (")
    terminal.type("\x03")
    status, shown = terminal.finish()
    assert (status, "CANCELLED" in shown) == (1, True)
    assert f"Moved {source.counts()[0]} message(s)" in shown


@pytest.mark.parametrize("key", ["q", "\x03"])
def test_top_is_live_and_leaves_the_terminal_as_it_was(sluice, queue, key):
    terminal = sluice.on_terminal("top", queue.name)
    terminal.expect("1 queue(s), 0 message(s)")
    queue.send_all("abc")
    terminal.expect("1 queue(s), 3 message(s)")
    terminal.type(key)
    status, shown = terminal.finish()
    assert (status, shown.endswith("\x1b[?25h\x1b[?1049l")) == (0, True)
    assert termios.tcgetattr(terminal.fd)[3] & termios.ECHO


@pytest.mark.parametrize(
    ("shell", "set_up"),
    [
        ("bash --norc", "source <(sluice completion bash)"),
        ("zsh -f", "autoload -U compinit; compinit -u -D; source <(sluice completion zsh)"),
        ("fish --no-config", "sluice completion fish | source"),
    ],
)
def test_shells_complete_commands_flags_and_queues(sluice, queue, shell, set_up):
    queue.send("found by completion")
    program, *flags = shell.split()
    terminal = sluice.on_terminal(*flags, program=program, columns=200)
    terminal.type(f"{set_up}; echo ready | tr a-z A-Z\n")
    terminal.expect("READY")
    terminal.type(f"sluice pee\t--bod\t{queue.name[:-8]}\t| tr a-z A-Z\n")
    terminal.expect("FOUND BY COMPLETION\r\n")


def test_logs_are_found_by_short_name_filtered_and_followed(sluice, server):
    logs, name = server.client("logs"), unique_name()
    stream = {"logGroupName": f"/aws/lambda/{name}", "logStreamName": "s"}
    logs.create_log_group(logGroupName=stream["logGroupName"])
    logs.create_log_stream(**stream)

    def write(message, age_s=0):
        event = {"timestamp": int((time.time() - age_s) * 1000), "message": message}
        logs.put_log_events(**stream, logEvents=[event])

    write("long ago", age_s=7200)
    write("ERROR \x1b[2J first\n")
    assert stream["logGroupName"] in sluice("logs").split()
    assert [
        e["message"] for e in json_lines(sluice("logs", name, "--since", "3h", "--filter", "ago", "--json"))
    ] == ["long ago"]
    terminal = sluice.on_terminal("logs", name, "--follow")
    terminal.expect("Z ERROR \\u001b[2J first\r\n")
    write("second")
    terminal.expect("second")
    assert (terminal.shown.count(b"first"), terminal.shown.count(b"long ago")) == (1, 0)
    sluice("logs", unique_name(), status=NOT_FOUND)


def test_work_outlasts_a_restart_of_the_server(sluice, new_server):
    server = new_server()
    queue = Queue.create(server.client())
    process = sluice.start("work", queue.name, "--endpoint", server.endpoint, "--max", 2, "--", "cat")
    queue.send("before ")
    eventually(lambda: queue.counts() == (0, 0, 0))
    server.kill()
    assert b"Still trying" in next(line for line in process.stderr if b"DeleteMessage" not in line)
    server.flags += ["--listen", f"127.0.0.1:{server.port}"]
    server.start()
    queue.send("after")
    assert process.communicate(timeout=60)[0] == b"before after"
