"""The tests in C that need JetStream, mostly the journal's own. tests/support/jetstream.h is their side."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from rig.processes import LOGINS

from support.server import BINARY


def passed_on_jetstream(nats, program, *arguments):
    run = subprocess.run(
        [Path(BINARY).parent / "tests" / program, *arguments],
        env=os.environ | LOGINS | {"TEST_NATS_URLS": nats.urls},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout[-2000:] + run.stderr[-6000:]
    return re.findall(r"OK \] (\w+)", run.stdout), run.stdout


@pytest.mark.timeout(600)
def test_the_journals_scenarios_pass_with_the_disk_kept_and_with_it_lost(shared_nats):
    passed, _ = passed_on_jetstream(shared_nats, "test_journal")
    assert passed.count("synced_records_survive_a_power_cut_and_unsynced_ones_do_not") == 2
    assert "a_replaced_owner_makes_nothing_durable" in passed


@pytest.mark.timeout(600)
def test_no_crash_breaks_a_promise_of_the_journal(shared_nats):
    passed, output = passed_on_jetstream(shared_nats, "test_journal_crashes", "12", "0")
    assert passed == ["no_crash_breaks_a_promise"], output


def test_a_shard_is_handed_to_a_node_that_has_stopped_following_it(shared_nats):
    passed, output = passed_on_jetstream(shared_nats, "test_seat")
    assert len(passed) == 1, output
