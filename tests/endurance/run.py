"""Keeps all of one server busy and kills it at random. Exits with 1 if it breaks a promise or leaks."""

import argparse
import json
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import scene
import vitals
from onlookers import Onlookers
from stage import Stage
from support.server import BINARY, Server, environment
from traffic import Hook, Traffic

# The share of the run that some short lives take, and that of the long one after them.
ACTS = [(0.15, 0.2), (0.15, 0.35), (0.15, 0)]
SHORT_LIFE_S = (0.5, 20)
SAMPLES = 1200
WARM_S = 300  # in less, caches and pools still grow
ORPHANS_S = 10
EXPECTED = ["redrives", "console calls", "log lines read", "workers launching", "workers terminating"]
EXPECTED += ["alarms busy", "deleted from undelivered", "calls cut off"]


def lives(seconds, draw):
    """Pairs of a length, and whether it is a long one."""
    for short, long in ACTS:
        left = short * seconds
        while left > 0:
            length = min(draw.uniform(*SHORT_LIFE_S), left)
            left -= length
            yield length, False
        if long:
            yield long * seconds, True


class Run:
    def __init__(self, home, arguments):
        self.arguments = arguments
        self.draw = random.Random(arguments.seed)
        flags = ["--config", "sluice.yaml", "--max-disk", "1G", "--runtime-dir", home / "data" / "run"]
        self.server = Server(home, *flags)
        self.stage = Stage(self.server, arguments.seed)
        self.samples, self.faults = [], []
        self.cut_short = False
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "cut_short", True))

    def begin(self):
        hook = Hook(self.arguments.seed)
        scene.set_up(self.server, hook.url)
        self.server.start()
        assert self.stage.wait_for(lambda: hook.confirmed, 60), self.server.log
        self.stage.up.set()
        self.traffic = Traffic(self.stage, hook)
        self.traffic.start()
        self.onlookers = Onlookers(self.stage, self.traffic)
        self.onlookers.start()

    def failures(self):
        return self.faults + self.stage.surprises + [f for book in self.traffic.books for f in book.faults]

    def live(self, seconds, is_long):
        began, first = self.stage.now, len(self.samples)
        if is_long and self.arguments.browser:
            self.stage.attempt(self.onlookers.visit_in_browser)
        while self.stage.now < began + seconds and self.server.running:
            if self.cut_short or self.failures():
                break
            self.samples.append(vitals.measure(self.server.process.pid, self.server.data))
            print(json.dumps({"at": round(self.stage.now), **self.samples[-1]}), file=self.record, flush=True)
            time.sleep(max(self.arguments.seconds / SAMPLES, 0.2))
        self.judge("a life", self.stage.now - began, self.samples[first:])

    def judge(self, what, seconds, samples):
        if seconds >= WARM_S and not self.failures():
            what = f"{what} of {seconds:.0f} s"
            print(f"{what}: {vitals.summary(samples)}", flush=True)
            self.faults += [f"In {what}, {fault}" for fault in vitals.growth(samples)]

    def kill(self):
        self.stage.up.clear()
        self.stage.interruptions += 1
        if (status := self.server.kill()) != -signal.SIGKILL:
            self.faults.append(self.server.obituary(status))
        self.stage.counts["kills"] += 1
        self.expect_no_orphans()

    def expect_no_orphans(self):
        self.stage.wait_for(lambda: not vitals.orphans(), ORPHANS_S)
        for pid in vitals.orphans():
            self.faults.append(f"An orphan: {Path(f'/proc/{pid}/cmdline').read_text().split(chr(0))}")
            os.kill(pid, signal.SIGKILL)

    def crash(self):
        self.stage.rush.set()  # so that the kill falls in the middle of calls
        time.sleep(self.draw.uniform(0.02, 0.2))
        self.kill()
        self.stage.rush.clear()
        while self.draw.random() < 0.3:  # and again, in the middle of its start
            command = [BINARY, "serve", "--listen", "127.0.0.1:0", "--data", self.server.data]
            self.server.launch([*command, *self.server.flags], environment(self.server.home))
            time.sleep(self.draw.uniform(0, 0.08))
            self.kill()
        self.server.start()
        self.stage.up.set()

    def unseen(self):
        return [what for what in EXPECTED if not self.stage.counts[what]]

    def settle(self):
        self.stage.wait_for(lambda: self.failures() or not self.unseen(), self.arguments.patience)
        self.faults += [f"No {what}" for what in self.unseen()]
        self.stage.winding_down.set()
        for sender in self.stage.senders:
            sender.join()
        self.traffic.wind_down()
        self.stage.wait_for(lambda: self.failures() or self.traffic.is_settled(), self.arguments.patience)
        if left := self.traffic.not_empty():
            self.faults.append(f"Messages are left in {left}")
        self.stage.over.set()
        for other in self.stage.others:
            other.join()
        self.traffic.close()
        self.server.stop()
        self.expect_no_orphans()

    def play(self):
        self.begin()
        with (self.server.home / "vitals.jsonl").open("w") as self.record:
            for seconds, is_long in list(lives(self.arguments.seconds, self.draw)):
                self.live(seconds, is_long)
                self.crash()
                if self.failures():
                    return self.failures()
                if self.cut_short:
                    break
        self.judge("the whole run", self.stage.now, self.samples)
        self.settle()
        for book in self.traffic.books:
            print(f"{book.name}: {dict(book.figures())}")
        print(dict(sorted(self.stage.counts.items())))
        return self.failures()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3600)
    parser.add_argument("--seed", type=int, default=int(time.time()))
    # An asynchronous invocation that fails is tried again after one minute, and then after two.
    parser.add_argument("--patience", type=float, default=300, help="seconds to wait for the last messages")
    parser.add_argument("--browser", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument(
        "--keep", action="store_true", help="keep the data, log and samples of a good run too"
    )
    arguments = parser.parse_args()
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    vitals.adopt_orphans()
    home = Path(tempfile.mkdtemp(prefix="sluice-endurance-"))
    print(f"seed {arguments.seed}, in {home}", flush=True)
    run = Run(home, arguments)
    try:
        failures = run.play()
    finally:
        run.server.kill()
    print(*failures[:20] or ["The books balance."], sep="\n")
    if not failures and not arguments.keep:
        shutil.rmtree(home)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
