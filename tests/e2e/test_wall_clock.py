"""A wrong wall clock neither expires messages nor freezes queues."""

import os
import subprocess
import time
from pathlib import Path

import pytest

from support.queues import Queue, bodies

YEAR_S = 365 * 24 * 3600


@pytest.fixture
def shifted(new_server):
    """A server, and a function that shifts its clock. Signatures bear the time, so none is checked."""
    server = new_server("--no-auth", start=False)
    library, setting = server.home / "wall_clock.so", server.home / "shift"
    source = Path(__file__).parent / "support" / "wall_clock.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    server.env |= {"LD_PRELOAD": library, "WALL_CLOCK_SHIFT": setting, "ASAN_OPTIONS": options}

    def shift(years):
        draft = setting.with_suffix(".new")
        draft.write_text(str(years * YEAR_S))
        draft.replace(setting)

    return server.start(), shift


@pytest.mark.parametrize("restart", [False, True], ids=["jumps", "wrong-at-start"])
def test_nothing_expires_shows_early_or_stays_hidden(shifted, restart):
    server, shift = shifted
    queue, held, probe = (Queue.create(server.client(), MessageRetentionPeriod=600) for _ in range(3))
    queue.send("kept")
    held.send("in flight")
    held.receive_one(VisibilityTimeout=500)

    for years in (30, -50, 0):
        assert bodies(queue.receive(VisibilityTimeout=1, wait=20)) == ["kept"]
        shift(years)
        if restart:
            server.crash_and_restart()
        probe.send("now", DelaySeconds=1)
        [message] = probe.receive(wait=20)
        probe.delete(message)
        sent_s = int(message["Attributes"]["SentTimestamp"]) / 1000
        assert abs(sent_s - time.time() - years * YEAR_S) < 3600, "the clock was not shifted"
        assert held.counts() == (0, 1, 0)
    assert bodies(queue.receive(wait=20)) == ["kept"]
