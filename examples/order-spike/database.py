"""A PostgreSQL of the example's own, in the folder that PGHOST names."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Self

import psycopg

# PostgreSQL refuses to run as root.
OWNER: dict[str, Any] = (
    {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.geteuid() == 0 else {}
)


def program(name: str) -> str:
    """Debian keeps the server's programs off the PATH."""
    return str(max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=name))


class Database:
    def __init__(self) -> None:
        self.home = Path(os.environ["PGHOST"])
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.home.mkdir()
        self.home.chmod(0o711)
        if OWNER:
            shutil.chown(self.home, OWNER["user"])
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.home)

    def create(self) -> None:
        password = self.home / "password"
        password.touch(0o600)
        password.write_text(os.environ["PGPASSWORD"])
        if OWNER:
            shutil.chown(password, OWNER["user"])
        options = [
            "--auth=scram-sha-256",
            f"--pwfile={password}",
            f"--username={os.environ['PGUSER']}",
            "--no-locale",
        ]
        command = [program("initdb"), "--no-sync", *options, "data"]
        subprocess.run(command, cwd=self.home, stdout=subprocess.DEVNULL, check=True, **OWNER)

    def start(self) -> None:
        log = self.home / "log"
        with log.open("ab") as output:
            command = [program("postgres"), "-D", "data", "-h", "", "-k", str(self.home)]
            self.process = subprocess.Popen(command, cwd=self.home, stdout=output, stderr=output, **OWNER)
        while self.process.poll() is None:
            try:
                psycopg.connect().close()
                return
            except psycopg.OperationalError:
                time.sleep(0.1)
        raise SystemExit(f"PostgreSQL did not start:\n{log.read_text()}")

    def stop(self) -> None:
        """At once, as in a crash: open transactions are lost."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()

    def run(self, statement: str) -> list[tuple[Any, ...]]:
        with psycopg.connect() as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []
