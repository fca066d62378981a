"""Each fault strikes a serving cluster, lasts a while, and is undone."""

import subprocess
import time
from pathlib import Path

from rig.processes import kill_all, wait_until

LEASE_S = 3
SKEW_S_MAX = 600  # more than a deduplication window, and less than a signature allows
FAULTS = {}


def fault(function):
    FAULTS[function.__name__] = function
    return function


def put_on_other_machines(nodes, home):
    """Gives each node a boot of its own, and a wall clock that its CLOCK_SKEW_S sets."""
    library = Path(home) / "other_machine.so"
    source = Path(__file__).with_name("other_machine.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source], check=True)
    for node in nodes:
        node.env["LD_PRELOAD"] = library
        node.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"


def linger(draw):
    """Sometimes too short for a takeover, and mostly long enough."""
    time.sleep(draw.uniform(0.2, 2 * LEASE_S))


def others(processes, one):
    return [process for process in processes if process is not one]


@fault
def kill_owner(cluster, draw):
    owner = cluster.owner()
    owner.kill()
    time.sleep(draw.uniform(0, LEASE_S))
    owner.start()


@fault
def stop_owner(cluster, _draw):
    owner = cluster.owner()
    owner.stop()
    owner.start()


@fault
def pause_owner(cluster, draw):
    owner = cluster.owner()
    owner.pause()
    linger(draw)
    owner.resume()


@fault
def pause_owner_until_replaced(cluster, _draw):
    owner, standby, *_ = cluster.roles()
    owner.pause()
    wait_until(lambda: cluster.owner(asking=standby) is not owner, "another node has taken over")
    time.sleep(1)
    owner.resume()
    time.sleep(2)


@fault
def lose_a_disk(cluster, draw):
    node = draw.choice(cluster.nodes)
    node.lose_disk()
    node.start()


@fault
def skew_clocks(cluster, draw):
    for node in reversed(cluster.roles()):
        node.kill()
        node.env["CLOCK_SKEW_S"] = draw.randint(-SKEW_S_MAX, SKEW_S_MAX)
        node.start()
        wait_until(node.is_healthy, f"{node.name} serves")


@fault
def kill_nats_leader(cluster, draw):
    leader = cluster.nats_leader()
    leader.kill()
    linger(draw)
    leader.start()


@fault
def pause_nats_leader(cluster, draw):
    leader = cluster.nats_leader()
    leader.pause()
    linger(draw)
    leader.resume()


@fault
def cut_owner_from_nats(cluster, draw):
    """Clients and the other nodes still reach it."""
    cluster.network.partition([cluster.owner()], cluster.nats.servers)
    linger(draw)
    cluster.network.heal()


@fault
def cut_off_owner_with_nats_leader(cluster, draw):
    owner, leader = cluster.owner(), cluster.nats_leader()
    cluster.network.partition(
        [owner, leader], others(cluster.nodes, owner) + others(cluster.nats.servers, leader)
    )
    time.sleep(draw.uniform(1, 14))
    cluster.network.heal()


@fault
def cut_nats_leader_from_its_peers(cluster, draw):
    leader = cluster.nats_leader()
    cluster.network.partition([leader], others(cluster.nats.servers, leader))
    time.sleep(draw.uniform(1, 10))
    cluster.network.heal()


@fault
def lose_replies_to_appends(cluster, draw):
    owner = cluster.owner()
    cluster.network.mute(draw.choice([[cluster.nats_leader()], cluster.nats.servers]), [owner])
    time.sleep(draw.uniform(0.5, LEASE_S))
    cluster.network.heal()


@fault
def restart_everything(cluster, draw):
    everything = [*cluster.nodes, *cluster.nats.servers]
    kill_all(everything)
    for process in draw.sample(everything, len(everything)):
        process.start()
