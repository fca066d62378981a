"""The cases that begin with an empty server."""

import time

import load
import servers
from compare import Case, Entrant, compare, noting_failure
from results import CPU, RATE, Figures, Row
from settings import Settings


def throughput(flags: str, *, redis: bool = True, floor: bool = True) -> Case:
    """Redis has no groups. The floor keeps no state, so it bounds only work in which no receive is empty."""

    def case(settings: Settings) -> list[Row]:
        programs = [
            servers.sluice(settings),
            *([servers.redis()] if redis else []),
            *servers.peers(settings),
            *([servers.floor(settings)] if floor else []),
        ]
        return compare(settings, [Entrant(program, flags) for program in programs])

    return case


def single_in_memory(settings: Settings) -> list[Row]:
    programs = [
        servers.sluice(settings, "--memory", name="Sluice --memory"),
        *servers.peers(settings),
        servers.floor(settings, synced=False),
    ]
    return compare(settings, [Entrant(program, "--workload single") for program in programs])


def query_against_json(workload: str) -> Case:
    def case(settings: Settings) -> list[Row]:
        entrants = [
            Entrant(servers.sluice(settings, name="Query"), f"--workload {workload} --query"),
            Entrant(servers.sluice(settings, name="JSON"), f"--workload {workload}"),
        ]
        return compare(settings, entrants, lambda outcome: {CPU: outcome.cpu_us, RATE: outcome.per_second})

    return case


def latency(flags: str, span: str) -> Case:
    def figures(outcome: load.Outcome) -> Figures:
        return {
            f"{name} {percentile} ms": outcome.latency_ms[name][percentile]
            for name in (span, "send")
            for percentile in ("p99", "p50")
        } | {RATE: outcome.per_second}

    def case(settings: Settings) -> list[Row]:
        programs = [servers.sluice(settings), servers.redis(), *servers.peers(settings)]
        return compare(settings, [Entrant(program, flags) for program in programs], figures)

    return case


def start(settings: Settings) -> list[Row]:
    programs = [servers.sluice(settings), servers.redis(), *servers.peers(settings)]
    rows = [(program, Row(program.name)) for program in programs if program.name not in settings.without]
    for _ in range(settings.runs):
        for program, row in rows:
            with noting_failure(row), servers.running(program, settings) as server:
                time.sleep(1)
                row.samples.append({"ready ms": server.ready_ms, "idle MiB": server.memory_mib()})
    return [row for _, row in rows]


WORKLOADS: dict[str, Case] = {
    "single": throughput("--workload single"),
    "busy": throughput("--workload busy"),
    "batch": throughput("--workload batch"),
    "fifo": throughput("--workload fifo", redis=False),
    "large": throughput("--workload large"),
    "single-in-memory": single_in_memory,
}

LATENCY: dict[str, Case] = {
    "busy-at-2000": latency("--workload busy --rate 2000", "cycle"),
    "busy-at-8000": latency("--workload busy --rate 8000", "cycle"),
    "batch-at-30000": latency("--workload batch --rate 30000", "cycle"),
    "parked-receiver": latency("--workload single --mode split --rate 200", "delivery"),
}

SHAPES: dict[str, Case] = {
    "20-bytes": throughput("--bytes 20"),
    "1-mib": throughput("--workload large --bytes 1M"),
    "non-ascii": throughput("--non-ascii"),
    "10-attributes": throughput("--attributes 10", floor=False),
    "1000-connections": throughput("--workload busy --connections 1000"),
    "reconnecting": throughput("--workload busy --reconnect"),
    "1000-queues": throughput("--queues 1000 --queue many"),
    "one-group": throughput(
        "--workload fifo --groups 1 --connections 8 --mode split", redis=False, floor=False
    ),
    "long-polling": throughput("--mode split --connections 32", floor=False),
    "query-busy": query_against_json("busy"),
    "query-batch": query_against_json("batch"),
}

START: dict[str, Case] = {"start": start}
