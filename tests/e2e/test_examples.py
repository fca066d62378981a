"""Runs every examples/NAME/run as a user does. It must succeed, and print its expected.txt if it has one."""

import contextlib
import os
import signal
import subprocess
import sys

import pytest

from support.functions import installed_sdks
from support.server import BINARY, REPOSITORY, assert_no_sanitizer_report, environment

EXAMPLES = sorted(script.parent for script in REPOSITORY.glob("examples/*/run"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_the_example_runs(example, tmp_path):
    if "install-sdks" in (example / "run").read_text():
        installed_sdks()  # here, where npm and pip have the user's own settings
    variables = environment(tmp_path, {"SLUICE_BINARY": BINARY, "EXAMPLE_PYTHON": sys.executable})
    with subprocess.Popen(
        [example / "run"],
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as process:
        try:
            output, errors = process.communicate(timeout=300)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert_no_sanitizer_report(errors)
    assert process.returncode == 0, output + errors
    if (expected := example / "expected.txt").exists():
        assert output == expected.read_text()
