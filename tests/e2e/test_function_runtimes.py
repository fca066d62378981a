"""Handlers run as they do on Amazon, within their limits, and reach nothing of the server's."""

import base64
import contextlib
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.functions import NODE, PROVIDED, PYTHON, Functions, allowing
from support.queues import eventually, refused


def processes_named(marker):
    def has_marker(path):
        try:
            return marker.encode() in path.read_bytes()
        except OSError:
            return False

    return [path for path in Path("/proc").glob("[0-9]*/cmdline") if has_marker(path)]


@pytest.mark.parametrize(
    ("files", "handler"),
    [
        ({"index.js": "exports.handler = async (e) => e.n + 1"}, "index.handler"),
        (
            {"index.js": "exports.handler = (e, c, callback) => setTimeout(callback, 5, null, e.n + 1)"},
            "index.handler",
        ),
        (
            {"index.js": "exports.handler = (e, c) => { setInterval(() => {}, 99); c.succeed(e.n + 1) }"},
            "index.handler",
        ),
        ({"a/b.cjs": "exports.x = { y: async (e) => e.n + 1 }"}, "a/b.x.y"),
        (
            {"index.mjs": "const one = await 1; export const handler = async (e) => e.n + one"},
            "index.handler",
        ),
        (
            {"package.json": '{"type":"module"}', "src/m.js": "export const go = async (e) => e.n + 1"},
            "src/m.go",
        ),
        ({"pkg/mod.py": "def run(e, c): return e['n'] + 1"}, "pkg/mod.run"),
        ({"pkg\\mod.py": "def run(e, c): return e['n'] + 1"}, "pkg.mod.run"),
    ],
)
def test_each_style_of_handler_runs_and_stays_warm(functions, files, handler):
    f = functions.create(files, PYTHON if handler.startswith("pkg") else NODE, Handler=handler)
    assert f.result({"n": 1}) == 2
    assert "Init Duration" in f.tail
    assert f.result({"n": 41}) == 42
    assert "Init Duration" not in f.tail


def test_a_callback_waits_for_the_event_loop_unless_told_not_to(functions):
    f = functions.create("""exports.handler = (wait, context, callback) => {
        if (wait === null) return;
        context.callbackWaitsForEmptyEventLoop = wait;
        setTimeout(() => console.log("late"), wait ? 50 : 600000);
        callback(null, "done");
    }""")
    assert f.result(None) is None
    assert f.result(True) == "done"
    assert "late" in f.tail
    assert f.result(False) == "done"


@pytest.mark.parametrize(
    ("runtime", "code"),
    [
        (
            NODE,
            """exports.handler = async (e, c) => [c.awsRequestId, c.invokedFunctionArn, c.memoryLimitInMB,
            c.getRemainingTimeInMillis(), c.clientContext.custom, process.env.GREETING, e]""",
        ),
        (
            PYTHON,
            "import os\ndef handler(e, c): return [c.aws_request_id, c.invoked_function_arn, "
            "c.memory_limit_in_mb,"
            "c.get_remaining_time_in_millis(), c.client_context.custom, os.environ['GREETING'], e]",
        ),
    ],
    ids=["node", "python"],
)
def test_a_handler_gets_its_context_and_a_large_event(functions, runtime, code):
    f = functions.create(code, runtime, env={"GREETING": "héllo"}, MemorySize=256)
    event, context = "é🍕" * 300_000, base64.b64encode(b'{"custom":\n{"k": "v"}}').decode()
    reply = f.api.invoke(
        FunctionName=f.arn, Payload=json.dumps(event, ensure_ascii=False).encode(), ClientContext=context
    )
    request_id, arn, memory, remaining_ms, *rest = json.load(reply["Payload"])
    assert (request_id, arn, memory) == (reply["ResponseMetadata"]["RequestId"], f.arn, "256")
    assert 0 < remaining_ms <= 60_000
    assert rest == [{"k": "v"}, "héllo", event]


@pytest.mark.parametrize(
    ("runtime", "code", "error_type", "words"),
    [
        (NODE, "exports.handler = async () => { throw new TypeError('no') }", "TypeError", "no"),
        (NODE, "exports.handler = (e, c, callback) => callback('no')", "string", "no"),
        (NODE, "exports.handler = () => new Promise(() => {})", "Runtime.NodeJsExit", "never settle"),
        (NODE, "exports.other = 1", "Runtime.HandlerNotFound", "index.handler is undefined"),
        (NODE, "exports.handler = {{", "Runtime.UserCodeSyntaxError", "SyntaxError"),
        (NODE, "require('aws-sdk')", "Runtime.ImportModuleError", "sluice install-sdks"),
        (
            NODE,
            "exports.handler = (e, c, cb) => { Promise.reject('no') }",
            "Runtime.UnhandledPromiseRejection",
            "no",
        ),
        (NODE, "exports.handler = () => process.exit(3)", "Runtime.ExitError", "exit status 3"),
        (NODE, "exports.handler = async () => 'x'.repeat(7e6)", "Function.ResponseSizeTooLarge", "6291556"),
        (
            NODE,
            "exports.handler = async () => { require('fs').writeSync(3, 'not a frame at all');"
            "await new Promise((r) => setTimeout(r, 5e4)) }",
            "Runtime.ExitError",
            "killed",
        ),
        (PYTHON, "def handler(e, c): raise KeyError('no')", "KeyError", "no"),
        (PYTHON, "import nothing_there", "Runtime.ImportModuleError", "nothing_there"),
        (PYTHON, "def handler(e, c): return {1}", "Runtime.MarshalError", "set"),
        (
            PYTHON,
            "import os\ndef handler(e, c): os._exit(0)",
            "Runtime.ExitError",
            "without providing a reason",
        ),
        (PROVIDED, "", "Runtime.InvalidEntrypoint", "bootstrap"),
    ],
)
def test_a_failure_is_lambdas_error_each_time(functions, runtime, code, error_type, words):
    f = functions.create(code, runtime)
    for _ in range(2):
        body = f.failure()
        assert body["errorType"] == error_type
        assert words in body["errorMessage"]


def test_a_fork_that_returns_from_the_handler_answers_for_nobody(functions):
    code = """import os
def handler(event, context):
    if os.fork():
        os.wait()
        raise KeyError(event)
"""
    f = functions.create(code, PYTHON)
    assert [f.failure(n)["errorMessage"] for n in (1, 2)] == ["1", "2"]


def test_output_is_logged_between_start_and_end_and_outlives_the_function(functions):
    f = functions.create(
        "import logging\nlogging.getLogger().setLevel('INFO')\n"
        "def handler(e, c): print('one'); logging.info('two\\nlines'); print('open', end='')",
        PYTHON,
    )
    f.result()
    f.call("delete_function")
    lines = eventually(lambda: len(found := f.lines()) == 7 and found)
    assert lines[0].startswith("INIT_START")
    assert "".join(lines[1:]) == f.tail
    assert re.fullmatch(
        r"START RequestId: (\S+) Version: \$LATEST\none\n\[INFO\]\t\S+Z\t\1\ttwo\nlines\n"
        r"openEND RequestId: \1\n"
        r"REPORT RequestId: \1\tDuration: [\d.]+ ms\tBilled Duration: \d+ ms\tMemory Size: 128 MB\t"
        r"Max Memory Used: [1-9]\d* MB\tInit Duration: [\d.]+ ms\t\n",
        f.tail,
    )


def test_output_is_logged_only_while_the_role_allows_it(functions):
    role = functions.new_role()
    policy = {"RoleName": role.rpartition("/")[2], "PolicyName": "logs"}
    f = functions.create("def handler(event, context): print('note', event)", PYTHON, Role=role)
    f.result(1)
    assert "note 1" in f.tail
    [explanation] = f.lines()
    assert "lacks logs:PutLogEvents" in explanation

    own_group = f"arn:aws:logs:*:*:log-group:/aws/lambda/{f.name}:*"
    functions.iam.put_role_policy(**policy, PolicyDocument=allowing("logs:PutLogEvents", resource=own_group))
    f.result(2)
    functions.iam.delete_role_policy(**policy)
    f.result(3)
    assert f.notes() == [2]


def test_a_flood_of_output_harms_no_other_function(functions):
    flood = functions.create("def handler(e, c):\n while True: print('x' * 50)", PYTHON, Timeout=3)
    quiet = functions.create("exports.handler = async () => console.log('note 1')")
    with ThreadPoolExecutor() as pool:
        flooding = pool.submit(flood.failure)
        for _ in range(5):
            quiet.result()
        assert flooding.result()["errorType"] == "Sandbox.Timedout"
    assert quiet.notes(5) == [1] * 5


# Starts a process that leaves the function's session and whose parent then exits.
WITH_A_STRAY = """
import os, subprocess, sys, time
def handler(event, context):
    code = f"import time; a = b'x' * {event.get('bytes', 0)}; time.sleep(300)"
    stray = [sys.executable, "-c", code, event["marker"]]
    if os.fork() == 0:
        subprocess.Popen(stray, start_new_session=True)
        os._exit(0)
    os.wait()
    if event.get("crash"): os.abort()
    time.sleep(event.get("sleep", 0))
"""


@pytest.mark.parametrize(
    ("event", "timeout_s", "error_type"),
    [
        ({"sleep": 99}, 2, "Sandbox.Timedout"),
        ({"crash": 1}, 60, "Runtime.ExitError"),
        ({"sleep": 99, "bytes": 200 << 20}, 60, "Runtime.OutOfMemory"),
    ],
)
def test_a_passed_limit_ends_the_whole_tree(functions, event, timeout_s, error_type):
    f, marker = functions.create(WITH_A_STRAY, PYTHON, Timeout=timeout_s), uuid.uuid4().hex
    assert f.failure({**event, "marker": marker})["errorType"] == error_type
    assert not processes_named(marker)
    assert re.search(r"Status: (timeout|error\tError Type: \S+)\n$", f.tail)


GREEDY = """
import os, tempfile, threading, time
def handler(event, context):
    threading.stack_size(65536)
    for _ in range(event.get("threads", 0)):
        threading.Thread(target=time.sleep, args=(600,), daemon=True).start()
    for megabytes in event.get("files", []):
        os.posix_fallocate(tempfile.mkstemp()[0], 0, megabytes << 20)
    time.sleep(event.get("sleep", 0))
    return sum(entry.is_file() for entry in os.scandir(tempfile.gettempdir()))
"""


def test_threads_and_temporary_files_have_amazons_limits(functions):
    f = functions.create(GREEDY, PYTHON, MemorySize=512)
    assert f.result({"threads": 1000, "files": [1], "sleep": 0.5}) == 1
    assert "more than 1024 processes and threads" in f.failure({"threads": 30, "sleep": 50})["errorMessage"]
    assert "File too large" in f.failure({"files": [513]})["errorMessage"]
    assert "more than 512 MB" in f.failure({"files": [500, 20], "sleep": 50})["errorMessage"]
    assert f.result({}) == 0
    f.call("update_function_configuration", EphemeralStorage={"Size": 600})
    assert f.result({"files": [520], "sleep": 0.5}) == 1
    with pytest.raises(f.api.exceptions.ClientError, match="512"):
        f.call("update_function_configuration", EphemeralStorage={"Size": 0})


def test_a_short_peak_of_memory_counts_and_garbage_does_not(functions):
    assert (
        functions.create("def handler(e, c): b'x' * (200 << 20)", PYTHON).failure()["errorType"]
        == "Runtime.OutOfMemory"
    )
    churning = functions.create("""exports.handler = async () => {
        const kept = [];
        for (let i = 0; i < 6e6; i++) kept[i % 2e5] = { i, text: "item " + i };
    }""")
    assert churning.result() is None


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_no_child_outlives_the_server(new_server, how):
    server, marker = new_server(), uuid.uuid4().hex
    Functions(server).create(WITH_A_STRAY, PYTHON).result({"marker": marker})
    [stray] = eventually(lambda: processes_named(marker))
    eventually(lambda: "State:\tT" in stray.with_name("status").read_text())  # frozen, since it is idle
    getattr(server, how)()
    eventually(lambda: not processes_named(marker) and not processes_named(str(server.data)))
    server.start()
    assert not list(server.data.glob("scratch*"))


def test_an_idle_process_wakes_with_its_state(functions):
    f = functions.create("let n = 0; exports.handler = async () => [++n, process.pid]")
    _, pid = f.result()
    eventually(lambda: "State:\tT" in Path(f"/proc/{pid}/status").read_text())
    assert f.result() == [2, pid]


READER = """
import os
def attempt(path):
    try:
        return os.listdir(path) if os.path.isdir(path) else open(path, "rb").read(8).hex()
    except OSError as error:
        return None
def handler(paths, context):
    open("/tmp/scratch" if os.environ["TMPDIR"] == "/tmp" else os.environ["TMPDIR"] + "/scratch", "w").close()
    return {"read": [p for p in paths if attempt(p) is not None], "env": dict(os.environ)}
"""


def test_a_function_reaches_nothing_of_the_servers_wherever_it_lies(new_server):
    server = new_server(start=False, env={"OPERATORS_SECRET": "hush"})
    shown = (
        server.home / "sdk"
    )  # functions may read this folder, so only the secrets in it are kept from them
    shown.mkdir()
    (shown / "key").write_text("ab" * 32)
    (shown / "sluice.yaml").write_text("queues: {}\n")
    (shown / "public").write_text("for all")
    server.flags += map(
        str,
        [
            "--sdk-dir",
            shown,
            "--data",
            shown / "data",
            "--key-file",
            shown / "key",
            "--config",
            shown / "sluice.yaml",
            "--runtime-dir",
            shown / "run",
        ],
    )
    for flag in ("nats-credentials", "nats-system-credentials", "nats-cert", "nats-key"):
        (shown / flag).write_text("hush")
        server.flags += [f"--{flag}", str(shown / flag)]
    functions = Functions(server.start())
    others_code = functions.create(READER, PYTHON).result([])["env"]["LAMBDA_TASK_ROOT"]
    secrets = [
        shown / "key",
        shown / "sluice.yaml",
        shown / "data",
        shown / "nats-credentials",
        shown / "nats-system-credentials",
        shown / "nats-key",
        shown / "data/sluice.json",
        server.home / "stderr",
        *(shown / "data/journal").iterdir(),
        *(shown / "run").iterdir(),
        Path(others_code, "index.py"),
    ]
    assert all(path.exists() for path in secrets)
    secrets += [f"/proc/{server.process.pid}/{entry}" for entry in ("environ", "mem", "maps", "cwd", "fd/2")]
    seen = functions.create(READER, PYTHON).result([*map(str, secrets), str(shown / "public")])
    assert seen["read"] == [str(shown / "public")]
    assert not [name for name in seen["env"] if name.startswith(("SLUICE", "OPERATORS"))]
    assert "test-root" not in json.dumps(seen["env"])


def test_a_function_cannot_change_its_code_or_dial_a_local_socket(functions):
    f = functions.create(
        "import socket\ndef handler(e, c): open('x', 'w') if e else socket.socket(socket.AF_UNIX)", PYTHON
    )
    assert f.failure(True)["errorType"] in ("PermissionError", "OSError")
    assert f.failure(False)["errorType"] == "PermissionError"


def test_a_function_gets_no_pair_of_sockets_that_could_send_elsewhere(functions):
    f = functions.create("import socket\ndef handler(kind, c): socket.socketpair(type=kind)", PYTHON)
    assert f.result(socket.SOCK_STREAM) is f.result(socket.SOCK_SEQPACKET) is None
    for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):
        assert f.failure(kind)["errorType"] == "PermissionError"


def test_a_function_can_set_no_limits_but_its_own(new_server):
    """A limit on CPU time or file size would have the kernel end the server."""
    server = new_server()
    source = "import resource as r\ndef handler(pid, c): r.prlimit(pid, r.RLIMIT_NOFILE, (200, 200))"
    f = Functions(server).create(source, PYTHON)
    assert f.failure(server.process.pid)["errorType"] == "PermissionError"
    assert f.result(0) is None


def test_a_missing_interpreter_is_named(new_server):
    server = new_server()
    functions = Functions(server)
    f = functions.create()
    server.env["PATH"] = "/nowhere"
    server.restart()
    assert "no 'node' on the server's PATH" in f.failure()["errorMessage"]
    with refused("InvalidParameterValueException") as caught:
        functions.create(runtime=PYTHON)
    assert "no 'python3'" in str(caught.value)


def test_a_go_binary_runs_through_the_runtime_api(functions, tmp_path):
    source = Path(__file__).with_name("go_function")
    go = shutil.which("go")
    assert go, "This test builds a function with Go."
    subprocess.run(
        [go, "build", "-buildvcs=false", "-tags=lambda.norpc", "-o", tmp_path / "bootstrap"],
        cwd=source,
        env=os.environ | {"CGO_ENABLED": "0"},
        check=True,
    )
    f = functions.create({"bootstrap": (tmp_path / "bootstrap").read_bytes()}, PROVIDED)
    assert f.result({"Records": [{"body": "hi"}]}) == {"Bodies": ["hi"], "Arn": f.arn, "Calls": 1}
    assert f.failure({"Records": []})["errorMessage"] == "no records"
    assert f.result({"Records": [{"body": "x" * 1_000_000}]})["Calls"] == 3
    queue = functions.queue()
    f.trigger(queue)
    queue.send("from a queue")
    eventually(lambda: queue.counts() == (0, 0, 0))
    eventually(lambda: "got 12 bytes\n" in f.lines())


BOOTSTRAP_THAT_FORKS = """#!/usr/bin/python3
import json, os, urllib.request
api = os.environ["AWS_LAMBDA_RUNTIME_API"]
url = f"http://{api}/2018-06-01/runtime/invocation"
while True:
    if os.fork() == 0:  # as a shell's curl would be
        with urllib.request.urlopen(f"{url}/next") as event:
            request_id, body = event.headers["Lambda-Runtime-Aws-Request-Id"], json.load(event)
        urllib.request.urlopen(f"{url}/{request_id}/response", json.dumps([api, body]).encode())
        os._exit(0)
    os.wait()
"""
ASK_FOR_A_REPLY = """import urllib.error, urllib.request
def handler(api, context):
    try:
        urllib.request.urlopen(f"http://{api}/2018-06-01/runtime/unknown")
    except urllib.error.HTTPError:
        return "answered"
    except OSError:
        return "hung up"
"""


def test_a_runtime_may_offer_http_2(functions):
    bootstrap = """#!/usr/bin/python3
import http.client, os
api = http.client.HTTPConnection(os.environ["AWS_LAMBDA_RUNTIME_API"])
offer = {"Connection": "Upgrade", "Upgrade": "h2c"}
def ask(method, path, body=None):
    api.request(method, f"/2018-06-01/runtime/invocation/{path}", body, offer)
    reply = api.getresponse()
    return reply.headers["Lambda-Runtime-Aws-Request-Id"], reply.read()
while True:
    request_id, event = ask("GET", "next")
    ask("POST", f"{request_id}/response", event)
"""
    f = functions.create({"bootstrap": bootstrap}, PROVIDED)
    assert [f.result(n) for n in (1, 2)] == [1, 2]


def test_the_runtime_api_serves_only_the_functions_own_processes(functions):
    f = functions.create({"bootstrap": BOOTSTRAP_THAT_FORKS}, PROVIDED)
    api, _ = f.result()
    assert functions.create(ASK_FOR_A_REPLY, PYTHON).result(api) == "hung up"
    with pytest.raises(ConnectionError), contextlib.closing(http.client.HTTPConnection(api)) as local_user:
        local_user.request("GET", "/2018-06-01/runtime/unknown")
        local_user.getresponse()
    assert f.result("its own") == [api, "its own"]


def test_code_needs_a_flag_where_the_kernel_cannot_confine_it(new_server, tmp_path):
    stand_in = tmp_path / "no_landlock.so"
    subprocess.run(
        [
            "cc",
            "-shared",
            "-fPIC",
            "-o",
            stand_in,
            Path(__file__).parent / "support/no_landlock.c",
            "-lseccomp",
        ],
        check=True,
    )
    server = new_server(env={"LD_PRELOAD": stand_in, "ASAN_OPTIONS": "verify_asan_link_order=0"})
    functions = Functions(server)
    with refused("InvalidParameterValueException") as caught:
        functions.create()
    assert "--allow-unconfined-code" in str(caught.value)
    server.flags.append("--allow-unconfined-code")
    server.restart()
    f = functions.create()
    assert f.result(1) == 1
    server.flags.pop()
    server.restart()
    assert "--allow-unconfined-code" in f.failure()["errorMessage"]
