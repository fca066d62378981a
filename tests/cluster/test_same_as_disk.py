"""The single server's own tests of durability, with JetStream as the journal's back end."""

import os
import subprocess
import sys

import pytest
from rig.processes import LOGINS, MASTER_KEY

from support.server import BINARY, REPOSITORY

# Each server is a cluster of one node, which loses its disk at every start: all must come from the stream.
LAUNCHER = """#!/bin/sh
rm -rf "$HOME/data"
exec env {variables} "{binary}" "$@" --cluster {urls} --advertise http://127.0.0.1:1 --lease 8 \\
    --cluster-name "$(basename "$HOME")"
"""


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_the_durability_suite_passes(shared_nats, home):
    variables = " ".join(
        f"{name}={text}" for name, text in (LOGINS | {"SLUICE_MASTER_KEY": MASTER_KEY}).items()
    )
    launcher = home / "sluice"
    launcher.write_text(LAUNCHER.format(variables=variables, binary=BINARY, urls=shared_nats.urls))
    launcher.chmod(0o700)
    run = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-n",
            "2",
            "-p",
            "no:cacheprovider",
            "tests/e2e/test_sqs_durability.py",
        ],
        cwd=REPOSITORY,
        env=os.environ | {"SLUICE_BINARY": str(launcher)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout[-8000:]
