"""Gives several servers the same work in turns, so that a slow minute falls on all of them."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import load
import servers
from results import CPU, RATE, Figures, Row
from settings import BenchError, Settings

Case = Callable[[Settings], list[Row]]


@dataclass(frozen=True)
class Entrant:
    program: servers.Program
    flags: str
    prepare: Callable[[servers.Server], object] = lambda _: None
    # Takes the place of a run of `flags`, for so many seconds.
    measure: Callable[[servers.Server, int], Figures] | None = None


def speed(outcome: load.Outcome) -> Figures:
    return {RATE: outcome.per_second, CPU: outcome.cpu_us, "p99 ms": outcome.latency_ms["request"]["p99"]}


@contextlib.contextmanager
def noting_failure(row: Row) -> Iterator[None]:
    """One server's failure leaves the others' figures standing."""
    try:
        yield
    except BenchError as error:
        row.error = str(error)


def compare(
    settings: Settings, entrants: list[Entrant], figures: Callable[[load.Outcome], Figures] = speed
) -> list[Row]:
    def run(entrant: Entrant, server: servers.Server, seconds: int) -> Figures:
        if entrant.measure:
            return entrant.measure(server, seconds)
        return figures(load.run(server, f"{entrant.flags} --seconds {seconds}"))

    entrants = [entrant for entrant in entrants if entrant.program.name not in settings.without]
    rows = [Row(entrant.program.name) for entrant in entrants]
    with contextlib.ExitStack() as stack:
        started = []
        for entrant, row in zip(entrants, rows, strict=True):
            with noting_failure(row):
                server = stack.enter_context(servers.running(entrant.program, settings))
                entrant.prepare(server)
                if settings.warm_up:
                    run(entrant, server, settings.warm_up)
                server.settle()
                started.append((server, entrant, row))
        for _ in range(settings.runs):
            for server, entrant, row in started:
                if row.error:
                    server.kill()
                    continue
                with noting_failure(row):
                    row.samples.append(run(entrant, server, settings.seconds))
                    server.settle()
    return rows
