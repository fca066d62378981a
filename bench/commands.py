"""The command line at scale: piping --messages lines into `sluice send`, and searching a queue that deep."""

import json
import subprocess
import time
from typing import IO

import depth
import load
import servers
from compare import Case, noting_failure
from results import CPU, RATE, Figures, Row
from servers import Server
from settings import BenchError, Settings

NEEDLE = '{"needle": true}'


def sluice(server: Server, *arguments: str, stdin: IO[bytes] | None = None) -> str:
    command = [str(server.settings.build / "sluice"), *arguments, "--endpoint", server.endpoint]
    result = subprocess.run(
        command, env=servers.environment(), stdin=stdin, capture_output=True, text=True, check=False
    )
    if result.returncode:
        raise BenchError(result.stderr.strip())
    return result.stdout


def pipe_lines(server: Server, size: int) -> Figures:
    count = server.settings.messages
    sluice(server, "create", "piped")
    cpu_before, began = server.cpu_seconds(), time.monotonic()
    with (
        subprocess.Popen(["yes", "x" * size], stdout=subprocess.PIPE) as endless,
        subprocess.Popen(["head", "-n", str(count)], stdin=endless.stdout, stdout=subprocess.PIPE) as lines,
    ):
        sent = json.loads(sluice(server, "send", "piped", "--json", stdin=lines.stdout))["Sent"]
    elapsed = time.monotonic() - began
    if sent != count:
        raise BenchError(f"It sent {sent} of {count} lines.")
    return {RATE: count / elapsed, CPU: (server.cpu_seconds() - cpu_before) / count * 1e6}


def generate(server: Server, size: int) -> Figures:
    outcome = load.run(
        server, f"--mode fill --queue made --bytes {size} --messages {server.settings.messages}"
    )
    return {RATE: outcome.per_second, CPU: outcome.cpu_us}


def send(size: int) -> Case:
    def case(settings: Settings) -> list[Row]:
        rows = [(Row("sluice send"), pipe_lines), (Row("sluice bench"), generate)]
        for _ in range(settings.runs):
            for row, measure in rows:
                with noting_failure(row), servers.running(servers.sluice(settings), settings) as server:
                    row.samples.append(measure(server, size))
        return [row for row, _ in rows]

    return case


def search(server: Server) -> Figures:
    """Finds the last message of the backlog, while another client goes about its business."""
    depth.fill(server)
    needle_id = sluice(server, "send", "deep", NEEDLE).strip()

    def seconds_to_find(*condition: str) -> float:
        began = time.monotonic()
        if sluice(server, "peek", "deep", "--bodies", *condition).strip() != NEEDLE:
            raise BenchError("The search found something else.")
        return time.monotonic() - began

    by_text_s, by_id_s = seconds_to_find("--text", "needle"), seconds_to_find("--id", needle_id)
    watched_s = max(3, round(by_text_s))
    undisturbed = load.run(server, f"{depth.BYSTANDER} --seconds {watched_s}")
    with load.in_background(server, f"{depth.BYSTANDER} --seconds {watched_s}") as finish:
        deadline = time.monotonic() + watched_s
        while time.monotonic() < deadline:
            seconds_to_find("--text", "needle")
        disturbed = finish()
    return {
        "searched messages/s": server.settings.messages / by_text_s,
        "by id ms": by_id_s * 1000,
        "others' p99 ms": disturbed.latency_ms["cycle"]["p99"],
        "their p99 ms with no search": undisturbed.latency_ms["cycle"]["p99"],
    }


COMMANDS: dict[str, Case] = {
    "send-lines": send(100),
    "send-1-kib-lines": send(1024),
    "search": depth.alone(search),
}
