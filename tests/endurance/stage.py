"""What the actors share: the server, a clock, and the difference between a crash and a surprise."""

import random
import threading
import time
import traceback
from collections import Counter

import requests
from botocore.exceptions import ClientError, HTTPClientError
from botocore.exceptions import ConnectionError as CannotConnect

TICK_S = 0.1
STALL_S = 2


def was_cut_off(error):
    """By a kill, or by a request's time limit while this program was suspended."""
    if isinstance(error, ClientError):
        return error.response["ResponseMetadata"]["HTTPStatusCode"] == 408
    return isinstance(error, CannotConnect | HTTPClientError | requests.RequestException)


class Stage:
    def __init__(self, server, seed):
        self.server, self.seed = server, seed
        self.up, self.winding_down, self.over = threading.Event(), threading.Event(), threading.Event()
        self.rush = threading.Event()
        self.now = 0.0  # leaves out the time for which this program was suspended
        self.interruptions = 0
        self.counts = Counter()
        self.surprises = []
        self.senders, self.others = [], []
        threading.Thread(target=self._keep_time, daemon=True).start()

    def _keep_time(self):
        before = time.monotonic()
        while True:
            time.sleep(TICK_S)
            passed = time.monotonic() - before
            before += passed
            if passed < STALL_S:
                self.now += passed
            else:
                self.interruptions += 1

    def wait_for(self, probe, seconds):
        deadline = self.now + seconds
        while not (answer := probe()) and self.now < deadline:
            time.sleep(TICK_S)
        return answer

    def attempt(self, step):
        """False if a crash cut it short. Any other failure is a surprise."""
        before = self.interruptions
        self.up.wait()
        try:
            step()
        except Exception as error:
            time.sleep(3 * TICK_S)
            if was_cut_off(error) and (self.interruptions != before or not self.up.is_set()):
                self.counts["calls cut off"] += 1
            else:
                self.surprises.append(traceback.format_exc())
            return False
        return True

    def cast(self, name, step, every_s, sends=False, rushes=False):
        """Repeats `step(draw)` on a thread. A sender stops when the run winds down."""
        draw, end = random.Random(f"{self.seed} {name}"), self.winding_down if sends else self.over

        def act():
            while not end.is_set():
                self.attempt(lambda: step(draw))
                (self.rush if rushes else end).wait(every_s * draw.uniform(0.5, 1.5))

        thread = threading.Thread(target=act, name=name, daemon=True)
        (self.senders if sends else self.others).append(thread)
        thread.start()
