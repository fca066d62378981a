"""Short seeded runs of chaos.py. `make chaos` is the long one."""

import subprocess
import sys
from pathlib import Path

import pytest
from rig.faults import FAULTS
from rig.namespaces import missing_right

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


def chaos(*arguments):
    if reason := missing_right():
        pytest.skip(reason)
    command = [sys.executable, Path(__file__).with_name("chaos.py"), *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as run:
        try:
            return run.communicate()[0], run.returncode
        finally:
            run.terminate()


def test_no_kind_of_fault_breaks_a_promise():
    said, status = chaos("--seed", "1")
    assert status == 0, said
    assert all(name in said for name in FAULTS)


def test_the_checker_catches_a_build_without_the_fence():
    said, status = chaos("--seed", "1", "--shards", "1", "--without-fence")
    assert any(f"\n{kind}: " in said for kind in ("stale", "returned", "held twice", "out of order")), said
    assert status == 1, said
