"""What `make install` and `make deb` give, built from a fresh clone that is then deleted."""

import io
import json
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
import zipfile

import pytest

from support import server as servers
from support.server import PATIENCE_S, REPOSITORY

pytestmark = [pytest.mark.xdist_group("packages"), pytest.mark.slow, pytest.mark.timeout(1200)]


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("packages")
    run("git", "clone", "--quiet", REPOSITORY, root / "clone")
    run("make", "-C", root / "clone", "install", "PREFIX=/opt/queues", f"DESTDIR={root}/staged")
    run("make", "-C", root / "clone", "deb")
    [package] = (root / "clone/build").glob("sluice_*.deb")
    shutil.move(package, root / "sluice.deb")
    shutil.rmtree(root / "clone")
    run("dpkg-deb", "--extract", root / "sluice.deb", root / "unpacked")
    yield root
    shutil.rmtree(root)


def serves_queues_and_the_console_and_runs_a_function(server):
    sqs, functions = server.client(), server.client("lambda")
    url = sqs.create_queue(QueueName="installed")["QueueUrl"]
    sqs.send_message(QueueUrl=url, MessageBody="hello")
    assert sqs.receive_message(QueueUrl=url)["Messages"][0]["Body"] == "hello"

    page = server.request("GET", "/", signed=False, headers={"Accept": "text/html"})
    [script] = re.findall(r'<script[^>]* src="([^"]+)"', page.text)
    assert len(server.request("GET", script, signed=False).content) > 10_000

    trust = {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
    role = server.client("iam").create_role(
        RoleName="r", AssumeRolePolicyDocument=json.dumps({"Statement": [trust]})
    )
    with zipfile.ZipFile(code := io.BytesIO(), "w") as archive:
        archive.writestr("index.js", "exports.handler = async (event) => event.n * 2;")
    functions.create_function(
        FunctionName="double",
        Runtime="nodejs20.x",
        Handler="index.handler",
        Timeout=PATIENCE_S,
        Role=role["Role"]["Arn"],
        Code={"ZipFile": code.getvalue()},
    )
    assert functions.invoke(FunctionName="double", Payload='{"n": 21}')["Payload"].read() == b"42"


@pytest.mark.parametrize("prefix", ["staged/opt/queues", "unpacked/usr"])
def test_the_installed_program_needs_no_checkout(built, prefix, new_server, monkeypatch):
    monkeypatch.setattr(servers, "BINARY", built / prefix / "bin/sluice")
    serves_queues_and_the_console_and_runs_a_function(new_server())

    manual = run("man", "--warnings", "--local-file", built / prefix / "share/man/man1/sluice.1.gz")
    assert "--max-disk" in manual and "rotate-key" in manual and "warning" not in manual
    assert "complete" in (built / prefix / "share/bash-completion/completions/sluice").read_text()


def test_the_package_depends_on_every_library_that_the_program_loads(built):
    depends = run("dpkg-deb", "--field", built / "sluice.deb", "Depends")
    needed = re.findall(r"NEEDED +(\S+)", run("objdump", "-p", built / "unpacked/usr/bin/sluice"))
    owners = {run("dpkg-query", "--search", f"*-linux-gnu/{library}").split(":")[0] for library in needed}
    assert len(owners) > 5 and owners <= set(re.findall(r"[\w.+-]+", depends))


def test_the_service_is_valid_hardened_and_comes_with_a_valid_config(built):
    unit = built / "unpacked/lib/systemd/system/sluice.service"
    run("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)
    run(built / "unpacked/usr/bin/sluice", "config", "check", built / "unpacked/etc/sluice/sluice.yaml")
    runnable = built / "sluice.service"
    runnable.write_text(unit.read_text().replace("/usr/bin/sluice", f"{built}/unpacked/usr/bin/sluice"))
    assert run("systemd-analyze", "verify", "--man=no", runnable) == ""


def test_a_function_runs_under_the_services_filter_of_system_calls(new_server, monkeypatch, tmp_path):
    unit = (REPOSITORY / "packaging/sluice.service").read_text()
    names, wanted = set(), re.search(r"^SystemCallFilter=(.*)", unit, re.MULTILINE)[1].split()
    while wanted:
        name = wanted.pop()
        if name.startswith("@") and name not in names:
            wanted += re.findall(
                r"^ +([@\w-]+)$", run("systemd-analyze", "syscall-filter", name), re.MULTILINE
            )
        names.add(name)
    launcher = tmp_path / "filtered"
    launcher.write_text(f"""#!{sys.executable}
import ctypes, errno, os, sys
ALLOW, FAIL = 0x7FFF0000, 0x50000 | errno.EPERM
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(FAIL))
for name in {sorted(names)}:
    seccomp.seccomp_rule_add(rules, ALLOW, seccomp.seccomp_syscall_resolve_name(name.encode()), 0)
assert seccomp.seccomp_load(rules) == 0
os.execv("{servers.BINARY}", sys.argv)
""")
    launcher.chmod(0o755)
    monkeypatch.setattr(servers, "BINARY", launcher)
    # The search for leaks needs ptrace.
    serves_queues_and_the_console_and_runs_a_function(new_server(env={"ASAN_OPTIONS": "detect_leaks=0"}))


def test_the_images_command_line_and_health_check_work(built, tmp_path):
    """As the Dockerfile has them, but on a free loopback port and in a temporary directory."""
    lines = (REPOSITORY / "Dockerfile").read_text().replace("\\\n", " ").splitlines()
    instruction = dict(line.split(" ", 1) for line in lines if line[:1].isupper())
    variables = dict(pair.split("=") for pair in shlex.split(instruction["ENV"]))
    assert variables["SLUICE_LISTEN"] == f"0.0.0.0:{instruction['EXPOSE']}"
    assert variables["SLUICE_DATA"].startswith(instruction["VOLUME"] + "/")
    user = instruction["USER"].partition(":")[0]
    assert int(user) > 0 and f"--uid {user} " in instruction["RUN"]

    with socket.create_server(("127.0.0.1", 0)) as free:
        variables |= {"SLUICE_LISTEN": f"127.0.0.1:{free.getsockname()[1]}", "SLUICE_DATA": tmp_path / "data"}
    env = servers.environment(tmp_path, variables | {"PATH": f"{built}/unpacked/usr/bin:/usr/bin:/bin"})

    def healthy():
        command = json.loads(instruction["HEALTHCHECK"].partition("CMD ")[2])
        return subprocess.run(command, env=env, check=False).returncode == 0

    assert not healthy()
    with subprocess.Popen(
        json.loads(instruction["ENTRYPOINT"]) + json.loads(instruction["CMD"]), env=env
    ) as server:
        try:
            while not healthy():
                assert server.poll() is None
                time.sleep(0.1)
        finally:
            server.terminate()
    assert server.returncode == 0
