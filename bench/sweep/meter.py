"""Times each step, and ranks the steps by how far they are from what their work should cost."""

import bisect
import contextlib
import multiprocessing
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from compare import Case, noting_failure
from machine import own_cpu_seconds
from results import Row
from settings import Settings
from sweep import estate as estates
from sweep.estate import Estate

SCALES = (1, 10)
# What work should cost beyond a trivial step: a byte that is parsed, hashed and stored or the reverse, and
# an item that is examined, made or delivered.
BYTE_MS, ITEM_MS = 10e-6, 2e-3


@dataclass
class Step:
    began: float
    items: int
    ended: float = 0
    cpu_ms: float = 0  # the server's, and a command's own
    size: int = 0  # bytes in and out
    pause_ms: float = 0

    @property
    def work_ms(self) -> float:
        return self.size * BYTE_MS + self.items * ITEM_MS


def _is_runnable(pid: int) -> bool:
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):
            if b") R " in (thread / "stat").read_bytes():
                return True
    return False


class Meter:
    def __init__(self, estate: Estate) -> None:
        self.estate = estate
        self.steps: dict[str, list[Step]] = defaultdict(list)
        self.beside_traffic = False

    def _cpu_at_rest(self) -> float:
        """Work that goes on after the reply is the step's too."""
        pid = self.estate.server.pid
        last, cpu = -1.0, own_cpu_seconds(pid)
        while not self.beside_traffic and (cpu - last > 20e-6 or _is_runnable(pid)):
            time.sleep(0.0005)
            last, cpu = cpu, own_cpu_seconds(pid)
        return cpu

    @contextlib.contextmanager
    def step(self, name: str, items: int = 0) -> Iterator[Step]:
        before = self._cpu_at_rest()
        step = Step(time.monotonic(), items)
        yield step
        step.ended = time.monotonic()
        step.cpu_ms += (self._cpu_at_rest() - before) * 1000
        self.steps[name].append(step)
        if self.beside_traffic:
            time.sleep(0.003)


def _go_about_business(estate: Estate, parent: Connection) -> None:
    call, times = estate.client(), [time.monotonic()]
    while not parent.poll():
        call("sqs", "SendMessage", QueueUrl="bystander", MessageBody="x")
        times.append(time.monotonic())
        handle = call("sqs", "ReceiveMessage", QueueUrl="bystander").one("ReceiptHandle")
        times.append(time.monotonic())
        call("sqs", "DeleteMessage", QueueUrl="bystander", ReceiptHandle=handle)
        times.append(time.monotonic())
    parent.send(times)


@contextlib.contextmanager
def _bystander(meter: Meter) -> Iterator[None]:
    """Gives each step the longest request of a client that sends, receives and deletes meanwhile."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(
        target=_go_about_business, args=(meter.estate, theirs)
    )
    process.start()
    theirs.close()
    meter.beside_traffic = True
    try:
        yield
        ours.send("stop")
        times = ours.recv()
    finally:
        process.kill()
        process.join()
    for step in (step for steps in meter.steps.values() for step in steps):
        during = range(
            max(bisect.bisect(times, step.began), 1), min(bisect.bisect(times, step.ended) + 2, len(times))
        )
        step.pause_ms = max((times[i] - times[i - 1] for i in during), default=0) * 1000


def _least(steps: list[Step], figure: Callable[[Step], float]) -> float:
    """Whatever else the server or the machine does only ever adds."""
    return min(map(figure, steps))


def _rank(
    settings: Settings, tour: Callable[[Meter], None], trivial: str, flags: tuple[str, ...], watch: bool
) -> list[Row]:
    """Goes on the tour at each scale, and at the last again beside traffic. The worst step comes first."""
    alone = []
    for scale in SCALES:
        with estates.built(settings, scale, *flags) as estate:
            alone.append(Meter(estate))
            for _ in range(settings.runs):
                tour(alone[-1])
            watched = Meter(estate)
            if watch and scale == SCALES[-1]:
                with _bystander(watched):
                    for _ in range(settings.runs):
                        tour(watched)

    def cpu_ms(meter: Meter, name: str) -> float:
        return _least(meter.steps[name], lambda step: step.cpu_ms)

    def distance(meter: Meter, name: str) -> float:
        return cpu_ms(meter, name) / (
            cpu_ms(alone[0], trivial) + _least(meter.steps[name], lambda step: step.work_ms)
        )

    small, large = alone
    rows = []
    for name, steps in large.steps.items():
        figures = {
            "CPU / due": distance(large, name),
            "growth / job's": distance(large, name) / distance(small, name),
            "CPU ms": cpu_ms(small, name),
            "at 10x": cpu_ms(large, name),
            "wall ms": _least(steps, lambda step: step.ended - step.began) * 1000,
        }
        if name in watched.steps:
            figures["others' pause ms"] = _least(watched.steps[name], lambda step: step.pause_ms)
        rows.append(Row(name, [figures], compared=False))
    return sorted(rows, key=lambda row: -row.medians["CPU / due"])


def ranking(tour: Callable[[Meter], None], trivial: str, *flags: str, watch: bool = True) -> Case:
    def case(settings: Settings) -> list[Row]:
        failure = Row("Sluice")
        with noting_failure(failure):
            return _rank(settings, tour, trivial, flags, watch)
        return [failure]

    return case
