#!/usr/bin/env python3
"""Measures Sluice beside Redis streams, the floor and any other SQS servers.

Each server runs on loopback with temporary data. Runs are interleaved, and the tables show medians.
The ratio column divides a table's first figure in its first row by that in each other row.
"""

import argparse
import dataclasses
import datetime
import json
import resource
import shlex
import signal
import sys
from pathlib import Path
from typing import Any

import access
import chart
import cluster
import commands
import console
import depth
import functions
import lock
import machine
import monitoring
import results
import suites
import sweep
import tls
import topics
from compare import Case
from settings import Settings

BUILD = Path(__file__).resolve().parent.parent / "build"
SUITES = {
    "workloads": suites.WORKLOADS,
    "latency": suites.LATENCY,
    "shapes": suites.SHAPES,
    "tls": tls.TLS,
    "topics": topics.TOPICS,
    "functions": functions.FUNCTIONS,
    "access": access.ACCESS,
    "monitoring": monitoring.MONITORING,
    "lock": lock.LOCK,
    "start": suites.START,
    "depth": depth.DEPTH,
    "cluster": cluster.CLUSTER,
    "commands": commands.COMMANDS,
    "console": console.CONSOLE,
    "sweep": sweep.SWEEP,
}
CASES = {name: case for suite in SUITES.values() for name, case in suite.items()}


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def peer(text: str) -> tuple[str, list[str]]:
    name, _, command = text.partition("=")
    if not name or "{port}" not in command:
        raise argparse.ArgumentTypeError("expected NAME=COMMAND, with {port} in the command")
    return name, shlex.split(command)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="suites and their cases:\n"
        + "\n".join(f"  {name}: {' '.join(suite)}" for name, suite in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="suites or cases to run (default: workloads)")
    for flag, default, meaning in [
        ("--runs", 5, "how many runs a median is taken of"),
        ("--seconds", 2, "of each run"),
        ("--warm-up", 1, "seconds of uncounted load before a server's first run"),
        ("--messages", depth.MILLION, "the backlog in the depth cases"),
        ("--soak", 420, "seconds of the deduplication case"),
        ("--max-memory", 4096, "MiB at which a server is stopped"),
        ("--max-disk", 32768, "MiB on disk at which a server is stopped"),
    ]:
        kind = int if flag == "--warm-up" else count
        add(flag, type=kind, default=default, metavar="N", help=f"{meaning} (default: {default})")
    add(
        "--peer",
        type=peer,
        action="append",
        default=[],
        metavar="NAME=COMMAND",
        help="another SQS server. The command, with absolute paths, must be the server's own process and "
        "listen on 127.0.0.1:{port}; {data} is an empty directory",
    )
    add("--query-only", action="append", default=[], metavar="NAME", help="a peer that speaks no JSON")
    add("--without", action="append", default=[], metavar="NAME", help="leave out a server, such as Redis")
    add("--build", type=Path, default=BUILD, metavar="DIR", help="holds sluice and floor (default: build)")
    add("--directory", type=Path, metavar="DIR", help="on the disk to measure (default: the build directory)")
    add("--json", type=Path, metavar="FILE", help="also write the results, with every sample, here")
    add("--chart", type=Path, nargs=2, metavar=("JSON", "SVG"), help="draw earlier results; run nothing")
    return parser


def choose_cases(parser: argparse.ArgumentParser, names: list[str]) -> dict[str, Case]:
    chosen: dict[str, Case] = {}
    for name in names or ["workloads"]:
        if name not in SUITES and name not in CASES:
            parser.error(f"there is no suite or case named {name!r}; --help lists them")
        chosen |= SUITES.get(name) or {name: CASES[name]}
    return chosen


def make_settings(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> Settings:
    directory = (arguments.directory or arguments.build).resolve()
    if not directory.is_dir():
        parser.error(f"{directory} is not a directory")
    if machine.file_system(directory) in ("tmpfs", "ramfs"):
        parser.error(f"{directory} is in memory, where a sync costs nothing; give --directory on a disk")
    given: dict[str, Any] = vars(arguments) | {
        "build": arguments.build.resolve(),
        "directory": directory,
        "peers": dict(arguments.peer),
    }
    return Settings(**{field.name: given[field.name] for field in dataclasses.fields(Settings)})


def measure(cases: dict[str, Case], settings: Settings, json_path: Path | None) -> bool:
    """False if any server but a peer failed."""
    finished: list[dict[str, object]] = []
    report = {
        "date": str(datetime.date.today()),
        "hardware": machine.describe(settings.directory),
        "runs": settings.runs,
        "seconds": settings.seconds,
        "messages": settings.messages,
        "cases": finished,
    }
    print(f"{report['hardware']}; medians of {settings.runs} runs of {settings.seconds} s", flush=True)
    ok = True
    for name, case in cases.items():
        rows = case(settings)
        print(f"\n{results.as_table(name, rows)}", flush=True)
        finished.append(results.as_json(name, rows))
        if json_path:
            json_path.write_text(json.dumps(report, indent=1) + "\n")
        ok &= not any(row.error for row in rows if row.name not in settings.peers)
    return ok


def main() -> int:
    parser = make_parser()
    arguments = parser.parse_intermixed_args()
    # As exceptions, these stop the servers and delete their data on the way out.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    if arguments.chart:
        source, picture = arguments.chart
        picture.write_text(chart.draw(json.loads(source.read_text())))
        return 0
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # for the servers to inherit
    cases = choose_cases(parser, arguments.names)
    return 0 if measure(cases, make_settings(parser, arguments), arguments.json) else 1


if __name__ == "__main__":
    sys.exit(main())
