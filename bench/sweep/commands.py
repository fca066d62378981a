"""Every command of the command line, and the server's start, reload, reset and stop."""

import contextlib
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator

import servers
from settings import BenchError
from sweep import estate
from sweep.client import UnavailableError
from sweep.meter import Meter, Step

TRIVIAL = "sluice pause"
# `install-sdks` waits for package registries, and `bench` runs for as long as it is told.
TIMED_ELSEWHERE = {"serve", "check", "rotate-key", "install-sdks", "bench"}
DECLARING_ITEMS = 25  # a resource in the config file: a few calls, made twice
RESOURCES = sum([estate.QUEUES, estate.SUBSCRIBERS, estate.USERS, estate.ROLES, estate.ALARMS])
RESOURCES += 3 * (estate.TOPICS + estate.FUNCTIONS)
STORED = 3 * RESOURCES + estate.MESSAGES  # in items, of which a document is a few


def _children_cpu_ms() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000


def _run(meter: Meter, line: str, stdout: int = subprocess.DEVNULL) -> float:
    """Returns the command's CPU time in ms."""
    server, before = meter.estate.server, _children_cpu_ms()
    variables = servers.environment() | {
        "AWS_ENDPOINT_URL": server.endpoint,
        "SLUICE_RUNTIME_DIR": str(server.runtime),
    }
    command = [str(server.settings.build / "sluice"), *line.format(data=server.data).split()]
    with open(meter.estate.folder / "lines", "a+") as lines:
        lines.seek(0)
        ran = subprocess.run(
            command,
            cwd=meter.estate.folder,
            env=variables,
            stdin=lines,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
    if ran.returncode:
        raise BenchError(f"sluice {line}: {ran.stderr.strip()}")
    return _children_cpu_ms() - before


def _time(meter: Meter, line: str, items: int = 0, stdout: int = subprocess.DEVNULL) -> None:
    name = " ".join(
        word
        for i, word in enumerate(line.split())
        if i == 0 or word in ("--text", "--all", "--filter", "log-0")
    )
    with meter.step(f"sluice {name}", items * meter.estate.scale) as step:
        step.cpu_ms = _run(meter, line, stdout)


def _reload(meter: Meter) -> None:
    server = meter.estate.server
    with (
        meter.step("reload an unchanged config file", RESOURCES * DECLARING_ITEMS * meter.estate.scale),
        server.log.open() as log,
    ):
        log.seek(0, os.SEEK_END)
        os.kill(server.pid, signal.SIGHUP)
        while server.pid and "Applied" not in log.read():
            time.sleep(0.002)


def tour(meter: Meter) -> None:
    folder, scale, count = meter.estate.folder, meter.estate.scale, 2000
    (folder / "lines").write_text("".join(f"order {i}\n" for i in range(count * scale)))
    for line, items in [
        ("create new", 0),
        ("pause new", 0),
        ("resume new", 0),
        ("send new", count),
        ("export new exported", 2 * count),
        (f"work new --max {10 * scale} -- true", 10 * 500),
        ("import new exported", 2 * count),
        ("delete new --text 7 --yes", 2 * count),
        ("redrive new --to idle --text order", 2 * count),
        ("receive idle --all --delete", 4 * count),
        ("purge new --yes", 0),
        ("delete-queue new --yes", 0),
        ("peek deep", 0),
        ("peek deep.fifo --text 999", estate.MESSAGES // 10),
        ("blocked deep.fifo", 10),
        ("queues", 4 * estate.QUEUES),
        ("top --count 1", 4 * estate.QUEUES),
        ("cost", estate.QUEUES),
        ("logs", estate.LOG_GROUPS),
        ("logs log-0", estate.LOG_LINES),
        ("logs log-0 --filter 199", estate.LOG_LINES // 5),
        ("env", 0),
        ("completion bash", 0),
        ("config check sluice.yaml", RESOURCES * DECLARING_ITEMS),
        ("backup --data {data} --with-key backup", STORED),
        ("restore --data restored backup", STORED),
    ]:
        _time(meter, line, items)
    for copy in ("backup", "restored"):
        shutil.rmtree(folder / copy)
    terminal = pty.openpty()
    _time(meter, "console", stdout=terminal[1])
    for end in terminal:
        os.close(end)
    _reload(meter)

    listed = subprocess.check_output([meter.estate.server.settings.build / "sluice", "--help"], text=True)
    timed = {name.split()[1] for name in meter.steps} | TIMED_ELSEWHERE
    if missing := set(re.findall(r"^  (\S+)", listed, re.MULTILINE)) - timed:
        raise BenchError(f"The sweep has no case for the commands {', '.join(sorted(missing))}.")


@contextlib.contextmanager
def _apart(meter: Meter, name: str, items: int) -> Iterator[Step]:
    """A step that the server does not live through."""
    step = Step(time.monotonic(), items * meter.estate.scale)
    yield step
    step.ended = time.monotonic()
    meter.steps[name].append(step)


def life(meter: Meter) -> None:
    server = meter.estate.server
    _time(meter, "pause idle")
    with _apart(meter, "stop", STORED) as step:
        before = _children_cpu_ms() + server.cpu_seconds() * 1000
        server.stop()
        step.cpu_ms = _children_cpu_ms() - before
    with _apart(meter, "sluice check", STORED) as step:
        step.cpu_ms = _run(meter, "check --data {data}")
    with _apart(meter, "sluice rotate-key", 0) as step:
        step.cpu_ms = _run(meter, "rotate-key --data {data}")
    for name in ("start with the config file", "the same after kill -9"):
        server.kill()
        with _apart(meter, name, STORED + RESOURCES * DECLARING_ITEMS) as step:
            server.start()
            step.cpu_ms = server.cpu_seconds() * 1000
    server.stop()
    configured, server.program = server.program, servers.sluice(server.settings)
    with _apart(meter, "start without it", STORED) as step:
        server.start()
        step.cpu_ms = server.cpu_seconds() * 1000
    server.program = configured


def reset(meter: Meter) -> None:
    _time(meter, "pause idle")
    with meter.step("ResetServer", RESOURCES * DECLARING_ITEMS * meter.estate.scale):
        call = meter.estate.client()
        call("sqs", "ResetServer")
        while True:
            with contextlib.suppress(UnavailableError):
                call("sqs", "GetQueueUrl", QueueName="idle")  # waits for the reset to end
                break
