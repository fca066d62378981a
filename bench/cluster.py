"""Three Sluice nodes on three NATS servers that sync every write, all on this machine."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import load
import servers
from compare import Case, noting_failure
from results import RATE, Figures, Row
from servers import Program, Server
from settings import BenchError, Settings

ALL_CPU = "all servers' CPU us/message"
BATCH = "--workload batch"
# Connections and messages a batch: the workload's own shape, and larger ones than SQS allows.
WORK_QUEUE_SHAPES = [(64, 10), (16, 100), (4, 1000)]


@dataclass
class Cluster:
    settings: Settings
    nats: list[Server]
    nodes: list[Server]  # the owner first

    @property
    def nats_urls(self) -> str:
        return ",".join(server.endpoint for server in self.nats)

    def cpu_seconds(self) -> float:
        return sum(server.cpu_seconds() for server in self.nats + self.nodes)

    def run_load(self, node: int, flags: str, seconds: int | None = None) -> load.Outcome:
        outcome = load.run(
            self.nodes[node], f"{flags} --timeout 60 --seconds {seconds or self.settings.seconds}"
        )
        time.sleep(0.5)  # for the standbys to catch up
        return outcome


def nats_programs(home: Path) -> list[Program]:
    with contextlib.ExitStack() as stack:
        ports = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(3)
        ]
    config = home / "nats.conf"
    config.write_text("jetstream { sync_interval: always }\n")
    routes = ",".join(f"nats://127.0.0.1:{port}" for port in ports)
    program = os.environ.get("NATS_SERVER", "nats-server")
    common = [
        program,
        "-c",
        str(config),
        "-a",
        "127.0.0.1",
        "-p",
        "{port}",
        "-sd",
        "{data}",
        "--routes",
        routes,
    ]
    return [
        Program(
            f"nats-{i}",
            [*common, "-n", f"nats-{i}", "--cluster_name", "bench", "--cluster", f"nats://127.0.0.1:{port}"],
            b"",
            b"INFO",
            "nats",
        )
        for i, port in enumerate(ports)
    ]


@contextlib.contextmanager
def running(settings: Settings) -> Iterator[Cluster]:
    with contextlib.ExitStack() as stack:
        home = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="sluice-bench-", dir=settings.directory))
        )
        key = home / "master.key"
        key.write_text(os.urandom(32).hex())
        nats = [stack.enter_context(servers.running(program, settings)) for program in nats_programs(home)]
        cluster = Cluster(settings, nats, [])
        flags = [
            "--cluster",
            cluster.nats_urls,
            "--advertise",
            "http://127.0.0.1:{port}",
            "--key-file",
            str(key),
        ]
        for i in range(3):
            program = servers.sluice(settings, *flags, name=f"node-{i}")
            cluster.nodes.append(stack.enter_context(servers.running(program, settings)))
        if settings.warm_up:
            cluster.run_load(1, BATCH, settings.warm_up)
        yield cluster


def interleave(settings: Settings, measures: dict[str, Callable[[Cluster], Figures]]) -> list[Row]:
    rows = [Row(name) for name in measures]
    with noting_failure(rows[0]), running(settings) as cluster:
        for _ in range(settings.runs):
            for row in rows:
                with noting_failure(row):
                    row.samples.append(measures[row.name](cluster))
    return rows


def through(node: int, flags: str) -> Callable[[Cluster], Figures]:
    def measure(cluster: Cluster) -> Figures:
        before = cluster.cpu_seconds()
        outcome = cluster.run_load(node, flags)
        return {
            RATE: outcome.per_second,
            ALL_CPU: (cluster.cpu_seconds() - before) / outcome.messages * 1e6,
            "send p50 ms": outcome.latency_ms["send"]["p50"],
        }

    return measure


def work_queue(connections: int, batch: int) -> Callable[[Cluster], Figures]:
    def measure(cluster: Cluster) -> Figures:
        shape = [connections, batch, 1024, cluster.settings.seconds]
        command = [str(cluster.settings.build / "work_queue"), cluster.nats_urls, *map(str, shape)]
        before = cluster.cpu_seconds()
        ran = subprocess.run(command, capture_output=True, text=True, check=False)
        if ran.returncode:
            raise BenchError(ran.stderr.strip())
        result = json.loads(ran.stdout)
        cpu_us = (cluster.cpu_seconds() - before) / max(result["messages"], 1) * 1e6
        return {RATE: result["messages_per_s"], ALL_CPU: cpu_us}

    return measure


def batch(settings: Settings) -> list[Row]:
    ours = {"Sluice": through(0, BATCH), "Sluice, forwarded": through(1, BATCH)}
    theirs = {f"work queue, {count} x {size}": work_queue(count, size) for count, size in WORK_QUEUE_SHAPES}
    return interleave(settings, ours | theirs)


def forwarding(workload: str) -> Case:
    flags = f"--workload {workload}"
    return lambda settings: interleave(
        settings, {"forwarded": through(1, flags), "at the owner": through(0, flags)}
    )


def usage_of(server: Server) -> Figures:
    """TCP bytes are those of the connections that are open, so of those between servers."""
    sockets = subprocess.run(
        ["ss", "-tinpHO"], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    own = "\n".join(line for line in sockets if f"pid={server.pid}," in line)
    disk = re.findall(r"^write_bytes: (\d+)", Path(f"/proc/{server.pid}/io").read_text(), re.MULTILINE)
    return {
        "CPU us/message": server.cpu_seconds() * 1e6,
        "bytes sent": sum(map(int, re.findall(r"bytes_acked:(\d+)", own))),
        "bytes received": sum(map(int, re.findall(r"bytes_received:(\d+)", own))),
        "bytes to disk": int(disk[0]),
    }


def roles(settings: Settings) -> list[Row]:
    """Every request enters at a standby. The NATS server that takes the most CPU is the stream's leader."""
    names = ["owner", "standby that forwards", "standby", "NATS leader", "NATS follower", "NATS follower"]
    rows = [Row(name) for name in names]
    with noting_failure(rows[0]), running(settings) as cluster:
        for _ in range(settings.runs):
            before = [usage_of(server) for server in cluster.nodes + cluster.nats]
            messages = cluster.run_load(1, BATCH).messages
            used = [
                {column: (value - earlier[column]) / messages for column, value in usage_of(server).items()}
                for server, earlier in zip(cluster.nodes + cluster.nats, before, strict=True)
            ]
            used[3:] = sorted(used[3:], key=lambda figures: -figures["CPU us/message"])
            for row, figures in zip(rows, used, strict=True):
                row.samples.append(figures)
    return rows


def is_served(node: Server) -> bool:
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"{node.endpoint}/health", timeout=0.2
        ):
            return True
    except OSError:
        time.sleep(0.01)
        return False


def outage_s(settings: Settings, blow: signal.Signals) -> float:
    """A standby forwards its health check, so once the owner is silent only a new one can pass it."""
    with running(settings) as cluster:
        owner, standby, _ = cluster.nodes
        load.run(owner, f"{BATCH} --mode fill --queue backlog --messages 100000 --timeout 60")
        time.sleep(1)
        began = time.monotonic()
        os.kill(owner.pid, blow)
        while is_served(owner):
            time.sleep(0.01)
        while not is_served(standby):
            if time.monotonic() - began > 120:
                raise BenchError("No node took over.")
        return time.monotonic() - began


def failover(settings: Settings) -> list[Row]:
    """With 100,000 messages queued. A stopped process is as silent as a lost machine."""
    blows = {"SIGTERM": signal.SIGTERM, "kill -9": signal.SIGKILL, "lost machine": signal.SIGSTOP}
    rows = [Row(name) for name in blows]
    for _ in range(settings.runs):
        for row in rows:
            with noting_failure(row):
                row.samples.append({"seconds without service": outage_s(settings, blows[row.name])})
    return rows


CLUSTER: dict[str, Case] = {
    "cluster-batch": batch,
    "cluster-forwarding": forwarding("single"),
    "cluster-roles": roles,
    "cluster-failover": failover,
}
