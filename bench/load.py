"""Runs `sluice bench` against a server."""

import contextlib
import json
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from servers import Server, environment
from settings import BenchError


@dataclass(frozen=True)
class Outcome:
    messages: int
    per_second: float
    server_cpu_s: float
    latency_ms: dict[str, dict[str, float]]

    @property
    def cpu_us(self) -> float:
        """The server's, for each message."""
        if not self.messages:
            raise BenchError("No message came through.")
        return self.server_cpu_s / self.messages * 1e6


@contextlib.contextmanager
def in_background(server: Server, flags: str) -> Iterator[Callable[[], Outcome]]:
    """Gives the function that waits for the outcome."""
    command = [str(server.settings.build / "sluice"), "bench", "--endpoint", server.endpoint, "--json"]
    if server.program.name in server.settings.query_only:
        command.append("--query")
    variables = environment() | {"AWS_CA_BUNDLE": str(server.certificate)}
    cpu_before = server.cpu_seconds()

    def finish() -> Outcome:
        output, errors = process.communicate()
        cpu = server.cpu_seconds() - cpu_before  # if the server has stopped, this says why
        if process.returncode:
            raise BenchError(
                errors.strip().partition("\n")[0] or f"The load ended with {process.returncode}."
            )
        result = json.loads(output)
        return Outcome(result["messages"], result["messages_per_s"], cpu, result["latency_ms"])

    with subprocess.Popen(
        command + flags.split(), env=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield finish
        finally:
            process.kill()


def run(server: Server, flags: str) -> Outcome:
    with in_background(server, flags) as finish:
        return finish()
