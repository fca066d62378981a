"""Three Sluice nodes on three NATS servers that sync every write, all on this machine."""

import contextlib
import functools
import itertools
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import load
import servers
from compare import Case, noting_failure
from results import RATE, Figures, Row
from servers import Program, Server
from settings import BenchError, Settings
from topics import attribute, sqs

ALL_CPU = "all servers' CPU us/message"
BATCH = "--workload batch"
MOVED = 50_000
IMPATIENT = ["--max-time", "0.5"]  # curl's flags
# Connections and messages a batch: the workload's own shape, and larger ones than SQS allows.
WORK_QUEUE_SHAPES = [(64, 10), (16, 100), (4, 1000)]


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with contextlib.suppress(BenchError):
            if condition():
                return
        time.sleep(0.01)
    raise BenchError(f"Gave up waiting until {what}.")


@dataclass
class Cluster:
    settings: Settings
    shards: int
    nats: list[Server]
    nodes: list[Server]  # in the order of their first shards

    @property
    def nats_urls(self) -> str:
        return ",".join(server.endpoint for server in self.nats)

    def cpu_seconds(self) -> float:
        return sum(server.cpu_seconds() for server in self.nats + self.nodes)

    def owners(self) -> list[str]:
        return [shard.get("Owner", "") for shard in sqs(self.nodes[0], "DescribeCluster")["Shards"]]

    def settle(self) -> None:
        def is_even() -> bool:
            owners = self.owners()
            counts = [owners.count(node.endpoint) for node in self.nodes]
            return sum(counts) == self.shards and max(counts) - min(counts) < 2

        wait_until(is_even, "the shards are spread")
        order = self.owners() + [node.endpoint for node in self.nodes]
        self.nodes.sort(key=lambda node: order.index(node.endpoint))

    def queue_on(self, shard: int, stem: str = "load") -> str:
        names = (f"{stem}-{number}" for number in itertools.count())
        return next(name for name in names if zlib.crc32(name.encode()) % self.shards == shard)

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
def running(settings: Settings, shards: int) -> Iterator[Cluster]:
    with contextlib.ExitStack() as stack:
        home = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="sluice-bench-", dir=settings.directory))
        )
        key = home / "master.key"
        key.write_text(os.urandom(32).hex())
        nats = [stack.enter_context(servers.running(program, settings)) for program in nats_programs(home)]
        cluster = Cluster(settings, shards, nats, [])
        flags = ["--cluster", cluster.nats_urls, "--shards", str(shards), "--key-file", str(key)]
        flags += ["--advertise", "http://127.0.0.1:{port}"]
        for i in range(3):
            program = servers.sluice(settings, *flags, name=f"node-{i}")
            cluster.nodes.append(stack.enter_context(servers.running(program, settings)))
        cluster.settle()
        if settings.warm_up:
            cluster.run_load(1, f"{BATCH} --queues 16", settings.warm_up)
        yield cluster


def interleave(
    settings: Settings, shards: int, measures: dict[str, Callable[[Cluster], Figures]]
) -> list[Row]:
    rows = [Row(name) for name in measures]
    with noting_failure(rows[0]), running(settings, shards) as cluster:
        for _ in range(settings.runs):
            for row in rows:
                with noting_failure(row):
                    row.samples.append(measures[row.name](cluster))
    return rows


def through(node: int, flags: str, shard: int | None = None) -> Callable[[Cluster], Figures]:
    def measure(cluster: Cluster) -> Figures:
        before = cluster.cpu_seconds()
        outcome = cluster.run_load(
            node, flags if shard is None else f"{flags} --queue {cluster.queue_on(shard)}"
        )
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


def batch(shards: int, ours: dict[str, Callable[[Cluster], Figures]]) -> Case:
    theirs = {f"work queue, {count} x {size}": work_queue(count, size) for count, size in WORK_QUEUE_SHAPES}
    return lambda settings: interleave(settings, shards, ours | theirs)


def forwarding(flags: str) -> Case:
    """With two shards, so that the third node has none."""
    ways = {
        "at the owner": through(0, flags, shard=0),
        "forwarded whole, by a node with no shard": through(2, flags, shard=0),
        "as a call, by another shard's owner": through(1, flags, shard=0),
        "by a node with no shard, to shard 1": through(2, flags, shard=1),
    }
    return lambda settings: interleave(settings, 2, ways)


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


def usage_during(cluster: Cluster, work: Callable[[], int]) -> list[Figures]:
    """For each message: that of the nodes, and then that of the NATS servers with the busiest first."""
    everyone = cluster.nodes + cluster.nats
    before = [usage_of(server) for server in everyone]
    messages = work()
    used = [
        {column: (value - earlier[column]) / messages for column, value in usage_of(server).items()}
        for server, earlier in zip(everyone, before, strict=True)
    ]
    return used[:3] + sorted(used[3:], key=lambda figures: -figures["CPU us/message"])


def roles(settings: Settings) -> list[Row]:
    """Of shard 0, which both other nodes follow. The busiest NATS server is its stream's leader."""
    roles_by_entry = [
        {0: "owner", 2: "standby", 3: "NATS leader", 4: "NATS follower", 5: "other NATS follower"},
        {0: "owner, taking calls", 1: "standby that makes calls"},
        {0: "owner, taking forwarded requests", 2: "standby that forwards"},
    ]
    rows = {name: Row(name) for names in roles_by_entry for name in names.values()}
    with noting_failure(rows["owner"]), running(settings, 2) as cluster:

        def cycle(entry: int) -> int:
            return cluster.run_load(entry, f"{BATCH} --queue {cluster.queue_on(0)}").messages

        for _ in range(settings.runs):
            for entry, names in enumerate(roles_by_entry):
                used = usage_during(cluster, functools.partial(cycle, entry))
                for index, name in names.items():
                    rows[name].samples.append(used[index])
    return list(rows.values())


def move_to(shard: int) -> Callable[[Cluster], Figures]:
    """A move task from a queue on shard 0."""

    def measure(cluster: Cluster) -> Figures:
        node, stem = cluster.nodes[0], os.urandom(4).hex()
        dead, target = cluster.queue_on(0, f"dead-{stem}"), cluster.queue_on(shard, f"target-{stem}")
        load.run(node, f"{BATCH} --mode fill --queue {dead} --messages {MOVED} --timeout 60")
        dead_arn = attribute(node, dead, "QueueArn")
        policy = json.dumps({"deadLetterTargetArn": dead_arn, "maxReceiveCount": 1})
        sqs(node, "CreateQueue", QueueName=target, Attributes={"RedrivePolicy": policy})
        task = {"SourceArn": dead_arn, "DestinationArn": attribute(node, target, "QueueArn")}
        time.sleep(0.5)  # for the standbys to catch up
        figures = {}

        def move() -> int:
            began = time.monotonic()
            sqs(node, "StartMessageMoveTask", **task)
            wait_until(
                lambda: attribute(node, target, "ApproximateNumberOfMessages") == str(MOVED), "all have moved"
            )
            figures[RATE] = MOVED / (time.monotonic() - began)
            time.sleep(0.5)
            return MOVED

        used = usage_during(cluster, move)
        for name in (dead, target):
            sqs(node, "DeleteQueue", QueueUrl=name)
        return figures | {
            f"all servers' {column}": sum(each[column] for each in used)
            for column in used[0]
            if column != "bytes received"
        }

    return measure


def moves(settings: Settings) -> list[Row]:
    return interleave(settings, 2, {"to another shard": move_to(1), "within a shard": move_to(0)})


def outage_s(settings: Settings, shards: int, blow: signal.Signals) -> float:
    """Until another node has each of the first node's shards, and a call to every shard succeeds."""
    with running(settings, shards) as cluster:
        victim, witness, _ = cluster.nodes
        queues = [cluster.queue_on(shard) for shard in range(shards)]
        for queue in queues:
            load.run(
                victim, f"{BATCH} --mode fill --queue {queue} --messages {100_000 // shards} --timeout 60"
            )
        time.sleep(1)

        def is_served() -> bool:
            described = sqs(witness, "DescribeCluster", *IMPATIENT)
            if any(shard.get("Owner") in (None, victim.endpoint) for shard in described["Shards"]):
                return False
            return all(sqs(witness, "ReceiveMessage", *IMPATIENT, QueueUrl=queue) for queue in queues)

        began = time.monotonic()
        os.kill(victim.pid, blow)
        wait_until(is_served, "other nodes have taken over")
        return time.monotonic() - began


def failover(shards: int) -> Case:
    """With 100,000 messages queued. A stopped process is as silent as a lost machine."""
    blows = {"SIGTERM": signal.SIGTERM, "kill -9": signal.SIGKILL, "lost machine": signal.SIGSTOP}

    def case(settings: Settings) -> list[Row]:
        rows = [Row(name) for name in blows]
        for _ in range(settings.runs):
            for row in rows:
                with noting_failure(row):
                    row.samples.append(
                        {"seconds without service": outage_s(settings, shards, blows[row.name])}
                    )
        return rows

    return case


CLUSTER: dict[str, Case] = {
    "cluster-batch": batch(1, {"Sluice": through(0, BATCH), "Sluice, forwarded": through(1, BATCH)}),
    "cluster-batch-shards": batch(3, {"Sluice, 16 queues on 3 shards": through(0, f"{BATCH} --queues 16")}),
    "cluster-forwarding": forwarding("--workload single"),
    "cluster-forwarding-batch": forwarding(BATCH),
    "cluster-roles": roles,
    "cluster-moves": moves,
    "cluster-failover": failover(1),
    "cluster-failover-shards": failover(12),
}
