"""Strikes a cluster with faults while clients work, and exits with 1 if they saw a promise broken."""

import argparse
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from rig import namespaces
from rig.faults import FAULTS, LEASE_S, NODES_MAX, put_on_other_machines
from rig.history import Delivery, Rejection, Send, Write, violations
from rig.processes import Cluster, NatsCluster
from rig.workload import Workload

from support.server import BINARY

FENCE = b"Nats-Expected-Last-Sequence"
CHECK_EVERY = 10  # faults, so that a long run ends near the one that did harm


def build_without_fence(home):
    """NATS ignores a header that it does not know."""
    program = BINARY.read_bytes()
    assert FENCE in program
    copy = home / "sluice-without-fence"
    copy.write_bytes(program.replace(FENCE, FENCE.replace(b"Nats", b"Void")))
    copy.chmod(0o700)
    return copy


def schedule(names, count, draw):
    """Every kind comes up once before any comes up again."""
    rounds = [draw.sample(names, len(names)) for _ in range(0, count, len(names))]
    return [name for order in rounds for name in order][:count]


def strike(cluster, workload, arguments):
    draw = random.Random(arguments.seed)
    names = arguments.only or list(FAULTS)
    deadline = time.monotonic() + arguments.minutes * 60
    for number, name in enumerate(schedule(names, arguments.faults or len(names), draw), 1):
        workload.await_progress()
        time.sleep(draw.random())
        began = time.monotonic()
        FAULTS[name](cluster, draw)
        cluster.await_service(patience_s=120)
        print(f"{number:4} {name}: {time.monotonic() - began:.1f} s", flush=True)
        harmed = number % CHECK_EVERY == 0 and violations(workload.history, drained=False)
        if harmed or workload.surprises or time.monotonic() > deadline:
            return


def strike_until_harm(cluster, workload, arguments):
    """An owner that was paused in mid-append gives up when it wakes, with or without a fence."""
    draw = random.Random(arguments.seed)
    for number in range(1, (arguments.faults or 20) + 1):
        cluster.await_service()
        workload.await_progress()
        FAULTS["pause_owner_until_replaced"](cluster, draw)
        print(f"{number:4} pause_owner_until_replaced", flush=True)
        if violations(workload.history, drained=False):
            return


def run(home, arguments):
    network = namespaces.Namespaces()
    nats = NatsCluster(home, network)
    cluster = Cluster(home, network, nats, flags=["--lease", str(LEASE_S)], shards=arguments.shards)
    try:
        nats.start()
        put_on_other_machines([cluster.add_node() for _ in range(NODES_MAX)], home)
        binary = build_without_fence(home) if arguments.without_fence else BINARY
        for node in cluster.nodes:
            node.binary = binary
        for node in cluster.nodes[: 2 if arguments.without_fence else 3]:
            node.start()
            cluster.await_service()
        workload = Workload(cluster, arguments.seed)
        (strike_until_harm if arguments.without_fence else strike)(cluster, workload, arguments)
        if problems := violations(workload.history, drained=False) + workload.surprises:
            return workload.history, problems
        history = workload.finish()
        for node in cluster.live_nodes:
            node.stop()
        return history, violations(history) + workload.surprises
    except AssertionError:
        cluster.show_logs()
        raise
    finally:
        cluster.close()
        nats.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, help="how many; default: one of each kind")
    parser.add_argument("--minutes", type=float, default="inf", help="start no more faults after this long")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--shards", type=int, default=4, help="default: 4")
    parser.add_argument("--only", nargs="+", choices=FAULTS, metavar="KIND", help=", ".join(FAULTS))
    parser.add_argument("--without-fence", action="store_true", help="to see the checker catch that")
    parser.add_argument("--keep", action="store_true", help="leave the logs and data behind")
    arguments = parser.parse_args()
    namespaces.enter()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the cluster is stopped too
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    os.environ["AWS_CONFIG_FILE"] = os.environ["AWS_SHARED_CREDENTIALS_FILE"] = os.devnull

    home = Path(tempfile.mkdtemp(prefix="sluice-chaos-"))
    print(f"Seed {arguments.seed}, in {home}", flush=True)
    try:
        history, problems = run(home, arguments)
    finally:
        if not arguments.keep:
            shutil.rmtree(home)
    sends = history.of(Send)
    print(
        f"{len(history.calls)} calls: {sum(send.ok for send in sends)} sends acknowledged, "
        f"{sum(not send.ok for send in sends)} failed, {len(history.of(Write))} edits, "
        f"{len(history.of(Rejection))} rejections"
    )
    print("Deliveries:", dict(Counter(delivery.queue for delivery in history.of(Delivery))))
    print(*problems[:50], f"{len(problems)} violations", sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
