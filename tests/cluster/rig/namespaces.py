"""A private network of one namespace for each process. It goes when they have all ended."""

import os
import subprocess
import sys

INSIDE = "SLUICE_TEST_IN_NAMESPACE"
UNSHARE = ["unshare", "--net", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]
SET_UP = "mount -t tmpfs none /run && ip link add hub type bridge"
os.environ["PATH"] += ":/usr/sbin:/sbin"


def missing_right():
    """Why namespaces cannot be made here, or None if they can."""
    trial = subprocess.run([*UNSHARE, "sh", "-c", SET_UP], capture_output=True, text=True, check=False)
    if trial.returncode == 0:
        return None
    return (
        f"Partitions need network namespaces: run as root, or allow user namespaces. {trial.stderr.strip()}"
    )


def enter():
    """Starts this program anew, with a network and mounts of its own."""
    if INSIDE in os.environ:
        return
    if reason := missing_right():
        sys.exit(reason)
    script = f'{SET_UP} && exec "$@"'
    command = [*UNSHARE, "sh", "-c", script, "sh", sys.executable, *sys.argv]
    os.execvpe(command[0], command, os.environ | {INSIDE: "1"})


def ip(*commands, host=None):
    where = ["-netns", host] if host else []
    subprocess.run(["ip", *where, "-batch", "-"], input="\n".join(commands), text=True, check=True)


class Namespaces:
    def __init__(self):
        assert INSIDE in os.environ
        ip("link set lo up", "address add 10.0.0.254/24 dev hub", "link set hub up")
        self._count = 0
        self._holes = []

    def new_address(self):
        self._count += 1
        address, cable = f"10.0.0.{self._count}", f"cable{self._count}"
        ip(
            f"netns add {address}",
            f"link add {cable} type veth peer name eth0 netns {address}",
            f"link set {cable} master hub up",
        )
        ip("link set lo up", f"address add {address}/24 dev eth0", "link set eth0 up", host=address)
        return address

    def launcher(self, address):
        return ["ip", "netns", "exec", address]

    def mute(self, senders, receivers):
        """Drops packets in this one direction, silently: they go to a hardware address that nobody has."""
        for sender in senders:
            lines = [f"neigh replace {r.address} lladdr 02:00:00:00:00:01 dev eth0" for r in receivers]
            ip(*lines, host=sender.address)
            self._holes += [(sender.address, receiver.address) for receiver in receivers]

    def partition(self, one_side, other_side):
        self.mute(one_side, other_side)
        self.mute(other_side, one_side)

    def heal(self):
        for sender, receiver in self._holes:
            ip(f"neigh del {receiver} dev eth0", host=sender)
        self._holes = []
