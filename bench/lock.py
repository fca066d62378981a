"""How much of the server's work is done under the broker's lock, and what that predicts for more cores."""

import dataclasses
import sys

import load
import servers
from compare import Case, Entrant, compare
from results import CPU, Figures, Row
from settings import Settings

CORES = 16


def lock_share(workload: str) -> Case:
    def held_us(server: servers.Server) -> float:
        return int.from_bytes((server.data.parent / "lock-time").read_bytes(), sys.byteorder) / 1000

    def measure(server: servers.Server, seconds: int) -> Figures:
        before = held_us(server)
        outcome = load.run(server, f"--workload {workload} --seconds {seconds}")
        locked_us = (held_us(server) - before) / outcome.messages
        return {
            "locked us/message": locked_us,
            CPU: outcome.cpu_us,
            "share": locked_us / outcome.cpu_us,
            f"messages/s on {CORES} cores, at most": 1e6 / max(locked_us, outcome.cpu_us / CORES),
        }

    def case(settings: Settings) -> list[Row]:
        plain = servers.sluice(settings)
        preload = ["env", f"LD_PRELOAD={settings.build}/liblock_time.so", "LOCK_TIME_FILE=lock-time"]
        timed = dataclasses.replace(plain, command=preload + plain.command)
        return compare(settings, [Entrant(timed, "", measure=measure)])

    return case


LOCK: dict[str, Case] = {f"lock-{name}": lock_share(name) for name in ("busy", "batch", "fifo", "large")}
