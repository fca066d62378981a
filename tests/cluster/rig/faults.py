"""Each fault strikes a serving cluster, lasts a while, and is undone."""

import subprocess
import time
from pathlib import Path

from rig.processes import kill_all, wait_until

LEASE_S = 3
NODES_MIN, NODES_MAX = 2, 5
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


def some_shard(cluster, draw):
    return draw.randrange(cluster.shards)


def some_owner(cluster, draw):
    return cluster.owner(some_shard(cluster, draw))


def some_leader(cluster, draw):
    return cluster.nats_leader(some_shard(cluster, draw))


def others(processes, one):
    return [process for process in processes if process is not one]


@fault
def kill_owner(cluster, draw):
    owner = some_owner(cluster, draw)
    owner.kill()
    time.sleep(draw.uniform(0, LEASE_S))
    owner.start()


@fault
def stop_owner(cluster, draw):
    owner = some_owner(cluster, draw)
    owner.stop()
    owner.start()


@fault
def pause_owner(cluster, draw):
    owner = some_owner(cluster, draw)
    owner.pause()
    linger(draw)
    owner.resume()


@fault
def pause_owner_until_replaced(cluster, draw):
    shard = some_shard(cluster, draw)
    owner, standby, *_ = cluster.roles(shard)
    owner.pause()
    wait_until(lambda: cluster.owner(shard, asking=standby) is not owner, "another node has taken over")
    time.sleep(1)
    owner.resume()
    time.sleep(2)


@fault
def lose_a_disk(cluster, draw):
    node = draw.choice(cluster.live_nodes)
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
    leader = some_leader(cluster, draw)
    leader.kill()
    linger(draw)
    leader.start()


@fault
def pause_nats_leader(cluster, draw):
    leader = some_leader(cluster, draw)
    leader.pause()
    linger(draw)
    leader.resume()


@fault
def cut_owner_from_nats(cluster, draw):
    """Clients and the other nodes still reach it."""
    cluster.network.partition([some_owner(cluster, draw)], cluster.nats.servers)
    linger(draw)
    cluster.network.heal()


@fault
def cut_off_owner_with_nats_leader(cluster, draw):
    shard = some_shard(cluster, draw)
    owner, leader = cluster.owner(shard), cluster.nats_leader(shard)
    cluster.network.partition(
        [owner, leader], others(cluster.nodes, owner) + others(cluster.nats.servers, leader)
    )
    time.sleep(draw.uniform(1, 14))
    cluster.network.heal()


@fault
def cut_nats_leader_from_its_peers(cluster, draw):
    leader = some_leader(cluster, draw)
    cluster.network.partition([leader], others(cluster.nats.servers, leader))
    time.sleep(draw.uniform(1, 10))
    cluster.network.heal()


@fault
def lose_replies_to_appends(cluster, draw):
    shard = some_shard(cluster, draw)
    owner, leader = cluster.owner(shard), cluster.nats_leader(shard)
    cluster.network.mute(draw.choice([[leader], cluster.nats.servers]), [owner])
    time.sleep(draw.uniform(0.5, LEASE_S))
    cluster.network.heal()


@fault
def cut_owner_from_other_nodes(cluster, draw):
    """All still reach NATS, so each keeps its shards."""
    owner = some_owner(cluster, draw)
    cluster.network.partition([owner], others(cluster.nodes, owner))
    linger(draw)
    cluster.network.heal()


@fault
def kill_owner_while_its_replies_to_nodes_are_lost(cluster, draw):
    """So what it has taken from other shards is sent again, to the next owner."""
    owner = some_owner(cluster, draw)
    cluster.network.mute([owner], others(cluster.nodes, owner))
    time.sleep(draw.uniform(0.5, LEASE_S))
    owner.kill()
    cluster.network.heal()
    owner.start()


@fault
def join_or_leave(cluster, draw):
    count = len(cluster.live_nodes)
    if count < draw.randint(NODES_MIN + 1, NODES_MAX):
        draw.choice([node for node in cluster.nodes if not node.process]).start()
    else:
        leaver = draw.choice(cluster.live_nodes)
        draw.choice([leaver.stop, leaver.kill])()
    cluster.await_balance()


@fault
def kill_a_node_while_shards_move(cluster, draw):
    returner = some_owner(cluster, draw)
    returner.stop()
    returner.start()
    time.sleep(draw.uniform(0, 2))
    victim = draw.choice(cluster.live_nodes)
    victim.kill()
    victim.start()


@fault
def restart_everything(cluster, draw):
    everything = [*cluster.live_nodes, *cluster.nats.servers]
    kill_all(everything)
    for process in draw.sample(everything, len(everything)):
        process.start()
