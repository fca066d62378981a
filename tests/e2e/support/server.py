"""Runs the real binary."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from support import clients
from support.process import PATIENCE_S, Process, assert_no_sanitizer_report

REPOSITORY = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("SLUICE_BINARY", REPOSITORY / "build" / "sluice")).resolve()
ACCOUNT = "000000000000"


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
        "TZ": "UTC0",  # else mktime reloads the zone each time, under a lock that ThreadSanitizer cannot see
        **(changes or {}),
    }
    return {name: str(value) for name, value in variables.items() if value is not None}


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


class Endpoint:
    """The ways to call whatever serves at `self.endpoint`."""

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


class Server(Process, Endpoint):
    """`sluice serve` on a free loopback port. Its clients follow it to the new port after a restart."""

    def __init__(self, home, *flags, env=None):
        super().__init__(home)
        self.flags = [str(flag) for flag in flags]
        self.env = dict(env or {})
        self.endpoint = None

    @property
    def port(self):
        return int(self.endpoint.rpartition(":")[2])

    def start(self):
        storage = [] if {"--memory", "--data"} & set(self.flags) else ["--data", self.data]
        command = [BINARY, "serve", "--listen", "127.0.0.1:0", *storage, *self.flags]
        self.launch(command, environment(self.home, self.env))
        deadline = time.monotonic() + PATIENCE_S
        while not (found := re.search(r"(https?://(?:127\.0\.0\.1|localhost):\d+)\D", self.output)):
            if not self.running or time.monotonic() > deadline:
                self.kill()
                raise AssertionError(f"The server did not start:\n{self.log}")
            time.sleep(0.02)
        self.endpoint = found[1]
        return self

    def restart(self):
        self.stop()
        return self.start()

    def crash_and_restart(self):
        self.kill()
        return self.start()


@contextlib.contextmanager
def server_in_own_home(*flags, env=None):
    server = Server(tempfile.mkdtemp(prefix="sluice-test-"), *flags, env=env)
    try:
        yield server
    finally:
        try:
            if server.process:
                server.stop()
        finally:
            shutil.rmtree(server.home)
