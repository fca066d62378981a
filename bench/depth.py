"""The cases in which the server holds a great deal: --messages bodies of 1 KiB, unless one says otherwise."""

import contextlib
import http.client
import json
import time
from collections.abc import Callable
from typing import Any

import load
import machine
import servers
from compare import Case, Entrant, compare, noting_failure, speed
from results import Figures, Row
from servers import Server
from settings import BenchError, Settings

MILLION = 1_000_000
DEEP = "--queue deep"
DEEP_FIFO = "--workload fifo --queue deep.fifo"
HIDE = "--mode receive --visibility 43200"
BYSTANDER = "--workload single --connections 8 --rate 200"  # another client, on a queue of its own
DEDUPLICATION_WINDOW_S = 300
SHORTEST_RETENTION_S = 60
POLLS = 10_000


def move(server: Server, flags: str, count: int) -> None:
    moved = load.run(server, f"{flags} --messages {count}").messages
    if moved != count:
        raise BenchError(f"'{flags}' reached {moved} of {count} messages.")


def fill(server: Server, flags: str = DEEP, count: int | None = None) -> None:
    move(server, f"{flags} --mode fill", count or server.settings.messages)
    server.settle(patience_s=60)


def crash_and_restart(server: Server) -> None:
    server.kill()
    server.start()


def once(program: servers.Program, measure: Callable[[Server], Figures], settings: Settings) -> Row:
    row = Row(program.name)
    with noting_failure(row), servers.running(program, settings) as server:
        row.samples.append(measure(server))
    return row


def alone(measure: Callable[[Server], Figures], *flags: str) -> Case:
    """One long measurement of Sluice, with nothing to compare."""
    return lambda settings: [once(servers.sluice(settings, *flags), measure, settings)]


def backlog(settings: Settings) -> list[Row]:
    """Memory, and the time from kill -9 to serving. Redis holds all in memory, so gets at most a million."""
    counts = [
        (servers.sluice(settings), settings.messages),
        (servers.redis(), min(settings.messages, MILLION)),
    ]
    counts = [(program, count) for program, count in counts if program.name not in settings.without]
    rows = [Row(program.name) for program, _ in counts]
    with contextlib.ExitStack() as stack:
        filled = []
        for (program, count), row in zip(counts, rows, strict=True):
            with noting_failure(row):
                server = stack.enter_context(servers.running(program, settings))
                fill(server, count=count)
                filling = machine.peak_memory_mib(server.pid)
                time.sleep(1)  # the cache of recent bodies goes once the traffic has
                memory = server.memory_mib()
                held = {"messages": count, "peak MiB": filling, "MiB": memory}
                held["MiB a million"] = memory * MILLION / count
                filled.append((server, held | {"disk MiB": machine.disk_mib(server.data)}, row))
        for _ in range(settings.runs):
            for server, held, row in filled:
                with noting_failure(row):
                    crash_and_restart(server)
                    server.settle()
                    row.samples.append(
                        {
                            "restart ms": server.ready_ms,
                            **held,
                            "peak MiB after": machine.peak_memory_mib(server.pid),
                        }
                    )
        for server, _, row in filled:
            with noting_failure(row):
                move(server, f"{DEEP} --mode drain", 1)  # a quick restart that lost the queue is no result
    return rows


def cold_reads(settings: Settings) -> list[Row]:
    """The oldest message goes first, so each run reads bodies that neither server nor kernel has cached."""
    deep, empty = Row("deep and cold"), Row("empty")
    program = servers.sluice(settings)
    timed = f"--seconds {settings.seconds}"
    with (
        noting_failure(deep),
        servers.running(program, settings) as deep_server,
        servers.running(program, settings) as empty_server,
    ):
        fill(deep_server)
        for _ in range(settings.runs):
            for server, row in ((deep_server, deep), (empty_server, empty)):
                crash_and_restart(server)
                server.settle()
                machine.evict_from_cache(server.data)
                with load.in_background(server, f"{BYSTANDER} {timed}") as finish:
                    # Past this many, it would be reading what it has just sent.
                    outcome = load.run(server, f"{DEEP} {timed} --messages {settings.messages}")
                    other = finish().latency_ms["request"]
                server.settle()
                row.samples.append(
                    speed(outcome) | {"bystander p99 ms": other["p99"], "bystander max ms": other["max"]}
                )
    return [deep, empty]


def against_empty(
    settings: Settings, flags: str, prepare: Callable[[Server], None], extra: str = ""
) -> list[Row]:
    deep = Entrant(servers.sluice(settings, name="deep"), f"{flags} {extra}", prepare)
    return compare(settings, [deep, Entrant(servers.sluice(settings, name="empty"), flags)])


def many_groups(settings: Settings) -> list[Row]:
    groups = f"--groups {settings.messages}"
    return against_empty(settings, DEEP_FIFO, lambda server: fill(server, f"{DEEP_FIFO} {groups}"), groups)


def blocked_group(settings: Settings) -> list[Row]:
    def prepare(server: Server) -> None:
        fill(server, f"{DEEP_FIFO} --groups 1")
        move(server, f"{DEEP_FIFO} {HIDE}", 1)

    return against_empty(settings, DEEP_FIFO, prepare)


def in_flight(settings: Settings) -> list[Row]:
    def prepare(server: Server) -> None:
        fill(server)
        move(server, f"{DEEP} {HIDE}", settings.messages)

    return against_empty(settings, DEEP, prepare)


def delayed(settings: Settings) -> list[Row]:
    return against_empty(settings, DEEP, lambda server: fill(server, f"{DEEP} --delay 900"))


def many_queues(settings: Settings) -> list[Row]:
    many = Entrant(servers.sluice(settings, name="10,000 queues"), f"{DEEP} --queues 10000")
    return compare(settings, [many, Entrant(servers.sluice(settings, name="one queue"), DEEP)])


def deduplication(server: Server) -> Figures:
    """Ids pile up for five minutes and then expire as fast as they come."""
    soak = server.settings.soak
    filling = min(soak, DEDUPLICATION_WINDOW_S)
    load.run(server, f"{DEEP} --seconds 2")  # fills the caches and buffers, with no ids
    before = server.memory_mib()
    ids = load.run(server, f"{DEEP_FIFO} --seconds {filling}").messages
    full = server.memory_mib()
    figures = {"bytes an id": (full - before) * machine.MIB / ids, "ids": ids, f"MiB at {filling} s": full}
    if soak > filling:
        load.run(server, f"{DEEP_FIFO} --seconds {soak - filling}")
        figures[f"MiB at {soak} s"] = server.memory_mib()
    return figures


def parked_polls(server: Server) -> Figures:
    watched_s = 5
    flags = f"{DEEP} --mode receive --wait 20 --connections {POLLS} --seconds 12"
    with load.in_background(server, flags) as finish:
        deadline = time.monotonic() + 20
        while machine.open_files(server.pid) < POLLS and time.monotonic() < deadline:
            time.sleep(0.1)
        server.settle()
        before = server.cpu_seconds()
        time.sleep(watched_s)
        figures = {"MiB": server.memory_mib(), "CPU %": (server.cpu_seconds() - before) / watched_s * 100}
        held = machine.open_files(server.pid) >= POLLS
        finish()
    if not held:
        raise BenchError(f"The server did not hold all {POLLS} polls.")
    return figures


def reclaiming(share_left_behind: float) -> Case:
    """The floor takes the same traffic and reclaims nothing, so its pauses are the disk's own."""

    def traffic(server: Server) -> Figures:
        outcome = load.run(server, f"--messages {5 * server.settings.messages}")
        return {"longest request ms": outcome.latency_ms["request"]["max"]} | speed(outcome)

    def measure(server: Server) -> Figures:
        left = max(int(server.settings.messages * share_left_behind), 1)
        fill(server, count=left)
        figures = traffic(server)
        peak = max(server.peak_disk_mib, machine.disk_mib(server.data))
        move(server, f"{DEEP} --mode drain", left)
        return {"peak disk MiB": peak, "live MiB": left / 1024} | figures

    return lambda settings: [*alone(measure)(settings), once(servers.floor(settings), traffic, settings)]


def call(server: Server, queue: str, action: str, **members: object) -> Any:
    """It is unsigned, so the server must run with --no-auth."""
    headers = {"Content-Type": "application/x-amz-json-1.0", "X-Amz-Target": f"AmazonSQS.{action}"}
    body = json.dumps({"QueueUrl": f"{server.endpoint}/000000000000/{queue}", **members})
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        connection.request("POST", "/", body, headers)
        reply = connection.getresponse()
        if reply.status != 200:
            raise BenchError(f"{action} was refused: {reply.read().decode()}")
        return json.loads(reply.read() or b"{}")


def pause_from(action: str, age_s: int = 0, flags: str = DEEP, **members: object) -> Case:
    """What another client suffers while the action takes away or hides the whole backlog."""

    def measure(server: Server) -> Figures:
        watched_s, counter = 8, "ApproximateNumberOfMessages"
        queue = flags.split()[-1]
        fill(server, flags)
        time.sleep(age_s)
        with load.in_background(server, f"{BYSTANDER} --seconds {watched_s}") as finish:
            time.sleep(1)
            call(server, queue, action, **members)
            time.sleep(watched_s - 3)
            counts = call(server, queue, "GetQueueAttributes", AttributeNames=[counter])
            left = int(counts["Attributes"][counter])
            other = finish().latency_ms["request"]
        if left:
            raise BenchError(f"{left} messages were still there {watched_s - 3} s after {action}.")
        return {"bystander max ms": other["max"], "bystander p99 ms": other["p99"]}

    return alone(measure, "--no-auth")


DEPTH: dict[str, Case] = {
    "backlog": backlog,
    "cold-reads": cold_reads,
    "many-groups": many_groups,
    "blocked-group": blocked_group,
    "in-flight": in_flight,
    "delayed": delayed,
    "10000-queues": many_queues,
    "deduplication": alone(deduplication),
    "parked-polls": alone(parked_polls),
    "reclaiming-past-few": reclaiming(0.001),
    "reclaiming-past-many": reclaiming(1),
    "purge": pause_from("PurgeQueue"),
    "new-delay": pause_from("SetQueueAttributes", flags=DEEP_FIFO, Attributes={"DelaySeconds": "900"}),
    "expiry": pause_from(
        "SetQueueAttributes",
        SHORTEST_RETENTION_S,
        Attributes={"MessageRetentionPeriod": str(SHORTEST_RETENTION_S)},
    ),
}
