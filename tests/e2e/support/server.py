"""Runs the real binary."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

from support import clients

REPOSITORY = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("SLUICE_BINARY", REPOSITORY / "build" / "sluice")).resolve()
ACCOUNT = "000000000000"
PATIENCE_S = 60
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL|SUMMARY): \w+Sanitizer|: runtime error: ")


def environment(home, changes=None):
    """Ours, less whatever could configure Sluice or an SDK. A change to None takes a variable out."""
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("SLUICE_", "AWS_", "XDG_"))}
    variables |= {
        "HOME": str(home),
        "AWS_EC2_METADATA_DISABLED": "true",
        "SLUICE_ACCESS_KEY_ID": clients.ACCESS_KEY,
        "SLUICE_SECRET_ACCESS_KEY": clients.SECRET_KEY,
        "SLUICE_THREADS": 2,  # several loops, however few cores there are
        "UBSAN_OPTIONS": "print_stacktrace=1",
        "TSAN_OPTIONS": f"suppressions={Path(__file__).with_name('tsan.supp')}",
        **(changes or {}),
    }
    return {name: str(value) for name, value in variables.items() if value is not None}


def assert_no_sanitizer_report(text):
    found = SANITIZER_REPORT.search(text)
    assert not found, text[max(found.start() - 500, 0) :][:12000]


def run_sluice(*arguments, home, env=None):
    """Runs a command that ends by itself, and returns the CompletedProcess."""
    result = subprocess.run(
        [BINARY, *map(str, arguments)],
        env=environment(home, env),
        cwd=home,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
        check=False,
    )
    assert_no_sanitizer_report(result.stderr)
    return result


class Server:
    """`sluice serve` on a free loopback port. Its clients follow it to the new port after a restart."""

    def __init__(self, home, *flags, env=None):
        self.home = Path(home)
        self.data = self.home / "data"
        self.flags = [str(flag) for flag in flags]
        self.env = dict(env or {})
        self.process = None
        self.endpoint = None
        self._stdout = self.home / "stdout"
        self._stderr = self.home / "stderr"

    @property
    def port(self):
        return int(self.endpoint.rpartition(":")[2])

    @property
    def output(self):
        """Standard output of the latest start."""
        return self._stdout.read_text(errors="replace")

    @property
    def log(self):
        """Standard error of every start so far."""
        return self._stderr.read_text(errors="replace")

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def start(self):
        assert not self.running
        storage = [] if {"--memory", "--data"} & set(self.flags) else ["--data", self.data]
        with self._stdout.open("wb") as stdout, self._stderr.open("ab") as stderr:
            self.process = subprocess.Popen(
                [BINARY, "serve", "--listen", "127.0.0.1:0", *storage, *self.flags],
                env=environment(self.home, self.env),
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
        deadline = time.monotonic() + PATIENCE_S
        while not (found := re.search(r"(https?://(?:127\.0\.0\.1|localhost):\d+)\D", self.output)):
            if not self.running or time.monotonic() > deadline:
                self.kill()
                raise AssertionError(f"The server did not start:\n{self.log}")
            time.sleep(0.02)
        self.endpoint = found[1]
        return self

    def stop(self):
        """SIGTERM, after which the server must exit with 0."""
        self.process.send_signal(signal.SIGTERM)
        try:
            status = self.wait()
        finally:
            self.kill()
        assert status == 0, f"The server exited with {status}:\n{self.log[-4000:]}"

    def kill(self):
        """kill -9."""
        if self.process:
            self.process.kill()
            self.wait()

    def wait(self):
        """The exit status of a server that is expected to end."""
        status = self.process.wait(PATIENCE_S)
        self.process = None
        assert_no_sanitizer_report(self.log)
        return status

    def restart(self):
        self.stop()
        return self.start()

    def crash_and_restart(self):
        self.kill()
        return self.start()

    def client(self, service="sqs", **options):
        """A boto3 client; see clients.make_client for the options."""
        return clients.make_client(lambda: self.endpoint, service, **options)

    def request(self, method="POST", path="/", **options):
        """One signed HTTP request; see clients.signed_request for the options."""
        return clients.signed_request(method, self.endpoint + path, **options)

    def json_call(self, action, path="/", **members):
        return self.request("POST", path, **clients.json_request(action, members))

    def query_call(self, action, path="/", **parameters):
        return self.request("POST", path, **clients.query_request(action, parameters))
