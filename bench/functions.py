"""Empty handlers: a trigger beside sqs-consumer, cold starts, and the time from send to handler."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import load
import servers
from compare import Case, Entrant, compare
from results import Figures, Row
from settings import BenchError, Settings

SOURCE = Path(__file__).resolve().with_name("function-driver")
BACKLOG_PER_SECOND = 80_000


def install_driver(settings: Settings) -> Path:
    directory = settings.build / SOURCE.name
    shutil.copytree(SOURCE, directory, dirs_exist_ok=True)
    if not (directory / "node_modules").exists():
        subprocess.run(
            ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--silent"],
            cwd=directory,
            check=True,
        )
    return directory / "driver.mjs"


def case(task: str, subjects: dict[str, str]) -> Case:
    def run(settings: Settings) -> list[Row]:
        driver = install_driver(settings)

        def entrant(name: str, subject: str) -> Entrant:
            def measure(server: servers.Server, seconds: int) -> Figures:
                if task == "rate":
                    load.run(
                        server, f"--mode fill --queue backlog --messages {BACKLOG_PER_SECOND * (seconds + 1)}"
                    )
                variables = servers.environment() | {"AWS_ENDPOINT_URL": server.endpoint}
                command = ["node", "--no-warnings", str(driver), task, subject, str(seconds)]
                done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
                if done.returncode:
                    raise BenchError(done.stderr[-600:])
                return dict(json.loads(done.stdout))

            return Entrant(
                servers.sluice(settings, "--config", str(SOURCE / "sluice.yaml"), name=name),
                "",
                measure=measure,
            )

        return compare(settings, [entrant(name, subject) for name, subject in subjects.items()])

    return run


FUNCTIONS = {
    "trigger": case(
        "rate", {"Node.js trigger": "node", "sqs-consumer": "sqs-consumer", "Python trigger": "python"}
    ),
    "cold-node": case(
        "cold", {"Node.js function": "node", "bare node": shutil.which("node") or "/usr/bin/node"}
    ),
    "cold-python": case("cold", {"Python function": "python", "bare python3": sys.executable}),
    "send-to-handler": case("latency", {"Node.js": "node", "Python": "python"}),
}
