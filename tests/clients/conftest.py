"""Runs real clients, as `make test-clients` installed them, against a server of each test's own."""

import os
import subprocess
from pathlib import Path

import pytest

from support import clients
from support.server import REPOSITORY, environment

INSTALLED = Path(os.environ.get("SLUICE_CLIENTS", REPOSITORY / "build" / "clients")).resolve()


class Shell:
    """A user's shell that has the server's endpoint and key, and no other AWS setting."""

    def __init__(self, server):
        self.server = server
        self.installed = INSTALLED
        self.home = server.home
        self.variables = {
            "PATH": f"{INSTALLED}/programs/bin:{os.environ['PATH']}",
            "AWS_ENDPOINT_URL": server.endpoint,
            "AWS_REGION": clients.REGION,
            "AWS_ACCESS_KEY_ID": clients.ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": clients.SECRET_KEY,
            "LC_ALL": "C.UTF-8",
        }

    def start(self, *command, **options):
        env = environment(self.home, self.variables)
        return subprocess.Popen(list(map(str, command)), env=env, cwd=self.home, text=True, **options)

    def run(self, *command, status=0, timeout=170):
        """Standard output, or for a command that is meant to fail, standard error."""
        with self.start(
            *command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as process:
            try:
                output, errors = process.communicate(timeout=timeout)
            finally:
                process.kill()
        assert process.returncode == status, output + errors
        return errors if status else output

    def depths(self):
        """How many messages each queue holds, in any state."""
        sqs = self.server.client()
        attributes = {
            url.rpartition("/")[2]: sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])[
                "Attributes"
            ]
            for url in sqs.list_queues().get("QueueUrls", [])
        }
        return {
            name: sum(int(count) for key, count in all_of_them.items() if key.startswith("Approximate"))
            for name, all_of_them in attributes.items()
        }


@pytest.fixture
def new_shell(new_server):
    return lambda *flags: Shell(new_server(*flags))


@pytest.fixture
def shell(new_shell):
    return new_shell()
