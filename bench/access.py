"""A user under a 20-statement policy against root. The ratio is the share of root's rate that it keeps."""

import dataclasses
from pathlib import Path

import servers
from compare import Case, Entrant, compare
from results import Row
from settings import Settings

CONFIG = Path(__file__).resolve().with_suffix(".yaml")


def user_against_root(workload: str) -> Case:
    def case(settings: Settings) -> list[Row]:
        user = servers.sluice(settings, "--config", str(CONFIG), name="user")
        # The load's key is the user's here, so root needs another.
        user = dataclasses.replace(user, command=["env", "SLUICE_ACCESS_KEY_ID=root", *user.command])
        programs = [user, servers.sluice(settings, name="root")]
        return compare(settings, [Entrant(program, f"--workload {workload}") for program in programs])

    return case


ACCESS: dict[str, Case] = {"user-batch": user_against_root("batch"), "user-busy": user_against_root("busy")}
