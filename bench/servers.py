"""Starts the servers, on loopback and with temporary data, and keeps them within the caps."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import machine
from settings import BenchError, Settings

KEY = "bench"
START_PATIENCE_S = 300
CERTIFICATE = "tls.pem"  # with its key, in a server's home
HEALTH = b"GET /health HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n"


@dataclass(frozen=True)
class Program:
    """In the command, {port} and {data} are filled in. It is ready when `probe` gets `answer`."""

    name: str
    command: list[str]
    probe: bytes = HEALTH
    answer: bytes = b"HTTP/"
    scheme: str = "http"


def sluice(settings: Settings, *flags: str, name: str = "Sluice") -> Program:
    storage = [] if "--memory" in flags else ["--data", "{data}"]
    command = [str(settings.build / "sluice"), "serve", "--listen", "127.0.0.1:{port}", *storage, *flags]
    return Program(name, command, answer=b"HTTP/1.1 200")


def sluice_with_tls(settings: Settings) -> Program:
    """The probe is plain HTTP, which it answers with a refusal."""
    command = sluice(settings, "--tls-cert", CERTIFICATE, "--tls-key", CERTIFICATE).command
    return Program("TLS", command, scheme="https")


def redis() -> Program:
    flags = "--bind 127.0.0.1 --port {port} --dir {data} --appendonly yes --appendfsync always --save"
    return Program("Redis", ["redis-server", *flags.split(), ""], b"PING\r\n", b"+PONG", "redis")


def floor(settings: Settings, *, synced: bool = True) -> Program:
    command = [str(settings.build / "floor"), "{port}", *(["{data}/log"] if synced else [])]
    return Program("floor" if synced else "floor, unsynced", command, b"", b"")


def peers(settings: Settings) -> list[Program]:
    return [Program(name, command) for name, command in settings.peers.items()]


def environment() -> dict[str, str]:
    """The user's own settings and keys reach neither a server nor the load."""
    kept = {name: text for name, text in os.environ.items() if not name.startswith(("AWS_", "SLUICE_"))}
    keys = [
        f"{owner}_{part}" for owner in ("AWS", "SLUICE") for part in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY")
    ]
    return kept | dict.fromkeys(keys, KEY) | {"AWS_EC2_METADATA_DISABLED": "true"}


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _make_certificate(path: Path) -> None:
    command = "openssl req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=bench"
    contents = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", str(path), "-out", str(path)]
    subprocess.run(command.split() + contents, check=True, capture_output=True)


class Server:
    def __init__(self, program: Program, settings: Settings, home: Path) -> None:
        self.program = program
        self.settings = settings
        self.data = home / "data"
        self.data.mkdir()
        self.log, self.runtime = home / "log", home / "run"
        self.peak_disk_mib = 0.0
        self._home = home
        self._max_disk_mib = min(settings.max_disk, shutil.disk_usage(home).free * 0.9 / machine.MIB)
        self._cap_passed = ""
        self._process: subprocess.Popen[bytes] | None = None
        self.certificate = home / CERTIFICATE
        if program.scheme == "https":
            _make_certificate(self.certificate)

    @property
    def pid(self) -> int:
        if not self._process or self._process.poll() is not None:
            log = self.log.read_bytes()[-600:].decode(errors="replace").strip() or "it logged nothing"
            raise BenchError(f"{self.program.name} {self._cap_passed or f'has stopped: {log}'}")
        return self._process.pid

    @property
    def endpoint(self) -> str:
        return f"{self.program.scheme}://127.0.0.1:{self.port}"

    def start(self) -> None:
        self.port = _free_port()
        command = [
            word.replace("{port}", str(self.port)).replace("{data}", str(self.data))
            for word in self.program.command
        ]
        began = time.monotonic()
        with self.log.open("ab") as log:
            try:
                self._process = subprocess.Popen(
                    command,
                    cwd=self._home,
                    env=environment() | {"SLUICE_RUNTIME_DIR": str(self.runtime)},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    process_group=0,
                )
            except OSError as error:
                raise BenchError(f"Cannot run {command[0]}: {error.strerror}.") from error
        while self.pid and not self._answers():
            waited = time.monotonic() - began
            if waited > START_PATIENCE_S:
                raise BenchError(f"{self.program.name} was not ready in {START_PATIENCE_S} s.")
            time.sleep(max(0.0002, waited / 100))
        self.ready_ms = (time.monotonic() - began) * 1000

    def _answers(self) -> bool:
        try:
            with socket.create_connection(("127.0.0.1", self.port), START_PATIENCE_S) as connection:
                connection.sendall(self.program.probe)
                return not self.program.answer or connection.recv(64).startswith(self.program.answer)
        except OSError:
            return False

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.terminate()
            process.wait()

    def kill(self) -> None:
        """kill -9, along with its children."""
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def cpu_seconds(self) -> float:
        return machine.cpu_seconds(self.pid)

    def memory_mib(self) -> float:
        return machine.memory_mib(self.pid)

    def settle(self, patience_s: float = 3) -> None:
        """Lets it finish work in the background, which would otherwise slow whatever runs next."""
        deadline = time.monotonic() + patience_s
        while time.monotonic() < deadline:
            before = self.cpu_seconds()
            time.sleep(0.1)
            if self.cpu_seconds() - before < 0.003 and not machine.has_children(self.pid):
                return

    def enforce_caps(self, finished: threading.Event) -> None:
        """By watching, since a limit on address space would stop Go and Java from starting."""
        while not finished.wait(0.5):
            self.peak_disk_mib = max(self.peak_disk_mib, machine.disk_mib(self._home))
            with contextlib.suppress(BenchError, OSError):
                if self.memory_mib() > self.settings.max_memory:
                    self._cap_passed = f"was stopped at {self.settings.max_memory} MiB (--max-memory)."
                if self.peak_disk_mib > self._max_disk_mib:
                    self._cap_passed = f"was stopped at {self._max_disk_mib:.0f} MiB on disk (--max-disk)."
                if self._cap_passed:
                    self.kill()


@contextlib.contextmanager
def running(program: Program, settings: Settings) -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="sluice-bench-", dir=settings.directory) as home:
        server = Server(program, settings, Path(home))
        finished = threading.Event()
        watcher = threading.Thread(target=server.enforce_caps, args=[finished])
        watcher.start()
        try:
            server.start()
            yield server
        finally:
            finished.set()
            watcher.join()
            server.kill()
