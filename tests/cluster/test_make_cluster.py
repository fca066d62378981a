"""The script that `make cluster` runs."""

import re

from rig.processes import NATS_SERVER, Loopback, wait_until

from support.process import Process
from support.queues import Queue, bodies
from support.server import BINARY, REPOSITORY, Endpoint, environment


def test_it_runs_three_nodes_on_fit_nats_servers_and_stops_them(home, stack):
    host, script = Loopback().new_address(), Process(home)
    env = {"CLUSTER_DIR": home / "cluster", "CLUSTER_HOST": host, "NATS_SERVER": NATS_SERVER}
    env |= {"SLUICE_BINARY": BINARY, "SLUICE_RUNTIME_DIR": home / "run"}
    script.launch([REPOSITORY / "scripts" / "cluster"], environment(home, env))
    stack.callback(script.stop)
    wait_until(lambda: "is ready" in script.output or not script.running, "the first node is ready")
    assert script.running, script.log

    first, *others = nodes = [Endpoint() for _ in range(3)]
    for node, url in zip(nodes, re.findall(r"node-\d: (\S+), process \d+", script.output), strict=True):
        node.endpoint = url
    patient = {"retries": {"total_max_attempts": 10, "mode": "standard"}}
    queue = Queue.create(first.client(**patient), VisibilityTimeout=0)
    queue.send("everywhere")
    for node in others:
        assert set(bodies(Queue(node.client(**patient), queue.url).receive())) == {"everywhere"}
    assert "sync_interval" not in script.log
