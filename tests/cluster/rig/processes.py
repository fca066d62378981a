"""The processes of a test cluster."""

import contextlib
import http.client
import json
import os
import random
import shutil
import signal
import socket
import ssl
import time
import urllib.request
import zlib
from pathlib import Path

import requests

from support import clients
from support.process import PATIENCE_S, Process
from support.queues import Queue, unique_name
from support.server import BINARY, REPOSITORY, Endpoint, environment

NATS_SERVER = Path(os.environ.get("NATS_SERVER", REPOSITORY / "build" / "bin" / "nats-server")).resolve()
MASTER_KEY = "5a" * 32
NATS_PORT, ROUTE_PORT, NODE_PORT = 14222, 16222, 19324
STANDBYS = 2  # of each shard
HISTORY_STREAMS = ("history-metrics", "history-logs")  # each stands where a shard's number would
ONE_TRY = {"retries": {"total_max_attempts": 1}}
SHOW_EVERY_CRASH = "handle_abort=1:handle_sigill=1:handle_sigtrap=1"  # libnats aborts without a word
LOGINS = {
    "SLUICE_NATS_USER": "sluice",
    "SLUICE_NATS_PASSWORD": "made-up",
    "SLUICE_NATS_SYSTEM_USER": "system",
    "SLUICE_NATS_SYSTEM_PASSWORD": "made-up-too",
}
ACCOUNTS = """
    accounts {
      SLUICE { jetstream: enabled, users: [{user: sluice, password: made-up}] }
      SYSTEM { users: [{user: system, password: made-up-too}] }
    }
    system_account: SYSTEM
"""


def wait_until(condition, what, patience_s=PATIENCE_S):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting until {what}."
        time.sleep(0.05)
    return result


def shard_of_queue(name, shards):
    """As docs/cluster.md gives it. Stored data depends on it, so it must never change."""
    return zlib.crc32(name.encode()) % shards


class Loopback:
    """Gives each process an address of its own, so that its ports are free and stay the same at a restart."""

    def __init__(self):
        draw = random.SystemRandom()
        self._prefix = f"127.{draw.randrange(1, 255)}.{draw.randrange(256)}"
        self._count = 0

    def new_address(self):
        self._count += 1
        return f"{self._prefix}.{self._count}"

    def launcher(self, _address):
        return []


class Machine(Process):
    """A process with an address of its own. It is a failure if one ends unasked."""

    def __init__(self, home, network):
        super().__init__(home)
        self.home.mkdir(parents=True)
        self.network = network
        self.address = network.new_address()

    def launch(self, command, env):
        return super().launch([*self.network.launcher(self.address), *command], env)

    def assert_alive(self):
        assert self.running, self.obituary(self.wait())

    def kill(self):
        status = super().kill()
        assert status in (None, -signal.SIGKILL), self.obituary(status)

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def lose_disk(self):
        self.kill()
        shutil.rmtree(self.data)


def kill_all(machines):
    """All at once, and every one even if another turns out to have crashed."""
    with contextlib.ExitStack() as stack:
        for machine in (machine for machine in machines if machine.process):
            machine.process.kill()
            stack.callback(machine.kill)


class NatsServer(Machine):
    @property
    def url(self):
        return f"nats://{self.address}:{NATS_PORT}"

    def configure(self, peers, *, sync="always", room="2GB", logins=ACCOUNTS, extra=""):
        routes = ", ".join(f"nats://{peer.address}:{ROUTE_PORT}" for peer in peers)
        (self.home / "nats.conf").write_text(f"""
            server_name: {self.name}
            listen: {self.address}:{NATS_PORT}
            jetstream {{ store_dir: "{self.data}", sync_interval: {sync}, max_file_store: {room} }}
            cluster {{ name: test, listen: {self.address}:{ROUTE_PORT}, routes: [{routes}] }}
            {logins}
            {extra}
        """)

    def start(self):
        return self.launch(
            [NATS_SERVER, "-c", "nats.conf"], {"PATH": os.environ["PATH"], "GOMEMLIMIT": "512MiB"}
        )

    def ask(self, subject, body=""):
        """One request in NATS's own protocol. None if there is no answer."""
        login = json.dumps({"user": "sluice", "pass": "made-up", "verbose": False})
        text = f"CONNECT {login}\r\nSUB reply 1\r\nPUB {subject} reply {len(body)}\r\n{body}\r\n"
        try:
            with socket.create_connection((self.address, NATS_PORT), timeout=2) as connection:
                lines = connection.makefile("rb")
                lines.readline()
                connection.sendall(text.encode())
                for line in lines:
                    if line.startswith(b"MSG "):
                        return json.loads(lines.read(int(line.split()[-1])))
        except OSError:
            pass
        return None


class Node(Machine, Endpoint):
    def __init__(self, home, network, flags, env):
        super().__init__(home, network)
        self.flags = list(flags)
        self.env = {"SLUICE_MASTER_KEY": MASTER_KEY, "SLUICE_RUNTIME_DIR": self.home / "run", **LOGINS}
        self.env |= {"ASAN_OPTIONS": SHOW_EVERY_CRASH, **env}
        self.binary = BINARY
        self.authority = None  # of its certificate
        self.endpoint = f"http://{self.address}:{NODE_PORT}"

    def start(self):
        """Returns at once."""
        own = ["--listen", f"{self.address}:{NODE_PORT}", "--data", self.data]
        env = environment(self.home, {"SLUICE_ADVERTISE": self.endpoint, **self.env})
        return self.launch([self.binary, "serve", *own, *self.flags], env)

    def refusal(self):
        """The log of a start that must fail."""
        assert self.start().wait() != 0, self.log
        return self.log

    def is_healthy(self):
        self.assert_alive()
        trust = ssl.create_default_context(cafile=self.authority) if self.authority else None
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
        )
        try:
            with opener.open(f"{self.endpoint}/health", timeout=5):
                return True
        except (OSError, http.client.HTTPException):
            return False

    def client(self, service="sqs", **options):
        """It retries as applications do, since a busy machine can make any owner look silent."""
        options.setdefault("retries", {"total_max_attempts": 10, "mode": "standard"})
        return super().client(service, **options)

    def status_from(self, source, action, members, signer, extra_headers=None):
        """Of an SQS call that comes from that address."""
        request = clients.json_request(action, members)
        headers = clients.sign("POST", self.endpoint + "/", **request, key=signer.key, secret=signer.secret)
        connection = http.client.HTTPConnection(self.address, NODE_PORT, source_address=(source, 0))
        with contextlib.closing(connection):
            connection.request("POST", "/", request["body"], headers | (extra_headers or {}))
            return connection.getresponse().status

    def describe(self):
        """DescribeCluster's result, or None if the cluster cannot answer."""
        try:
            reply = self.request(timeout_s=5, **clients.json_request("DescribeCluster", {}))
        except requests.RequestException:
            return None
        return reply.json() if reply.status_code == 200 else None


class NatsCluster:
    def __init__(self, home, network, count=3, **settings):
        self.servers = [NatsServer(Path(home) / f"nats-{i}", network) for i in range(count)]
        for server in self.servers:
            server.configure(self.servers, **settings)

    @property
    def urls(self):
        return ",".join(server.url for server in self.servers)

    def start(self):
        for server in self.servers:
            server.start()
        return self

    def ask(self, subject, body=""):
        def answer():
            answers = (server.ask(subject, body) for server in self.servers if server.running)
            return next((a for a in answers if a and a.get("error", {}).get("code") != 503), None)

        return wait_until(answer, f"NATS answers {subject}")

    def close(self):
        kill_all(self.servers)


class Cluster:
    def __init__(self, home, network, nats, name="sluice", flags=(), env=None, shards=1):
        self.home, self.network, self.nats, self.name = Path(home), network, nats, name
        self.flags = ["--cluster", nats.urls, "--cluster-name", name, "--shards", str(shards), *flags]
        self.shards = shards
        self.env = env or {}
        self.nodes = []

    def add_node(self, *flags, env=None):
        """Not yet started. Its own flags come last, and so win."""
        home = self.home / f"node-{len(self.nodes)}"
        self.nodes.append(Node(home, self.network, [*self.flags, *flags], self.env | (env or {})))
        return self.nodes[-1]

    def start(self, count=3):
        for _ in range(count):
            self.add_node().start()
        return self.await_service()

    @property
    def live_nodes(self):
        return [node for node in self.nodes if node.process]

    def await_service(self, patience_s=PATIENCE_S):
        wait_until(
            lambda: all(node.is_healthy() for node in self.live_nodes), "every node serves", patience_s
        )
        return self

    def describe(self, node=None):
        return wait_until((node or self.live_nodes[0]).describe, "the cluster describes itself")

    def owners(self, asking=None):
        """Of each shard in turn, with None for one that has no owner."""
        nodes = {node.endpoint: node for node in self.nodes}
        return [nodes.get(shard.get("Owner")) for shard in self.describe(asking)["Shards"]]

    def owner(self, shard=0, asking=None):
        return wait_until(lambda: self.owners(asking)[shard], f"shard {shard} has an owner")

    def roles(self, shard=0):
        """The shard's owner, and then the other nodes."""
        owner = self.owner(shard)
        return owner, *(node for node in self.live_nodes if node is not owner)

    def await_balance(self):
        """Until every shard has a live owner, and no node has two more than another. Gives the owners."""

        def balanced():
            owners = self.owners()
            counts = [owners.count(node) for node in self.live_nodes]
            return sum(counts) == self.shards and max(counts) - min(counts) < 2 and owners

        owners = wait_until(balanced, "the shards are spread evenly")
        self.await_service()
        return owners

    def await_no_lag(self):
        def caught_up(shard):
            live = {node.endpoint for node in self.live_nodes}
            lags = [standby["LagBytes"] for standby in shard["Standbys"] if standby["Url"] in live]
            return len(lags) >= min(STANDBYS, len(live) - 1) and not any(lags)

        wait_until(lambda: all(map(caught_up, self.describe()["Shards"])), "every standby has caught up")

    def name_on(self, shard, fifo=False):
        """A new name for a queue that is to live on that shard."""
        names = iter(lambda: unique_name(fifo), None)
        return next(name for name in names if shard_of_queue(name, self.shards) == shard)

    def queue_on(self, shard, sqs=None, *, fifo=False, **attributes):
        sqs = sqs or self.live_nodes[0].client()
        return Queue.create(sqs, self.name_on(shard, fifo), fifo=fifo, **attributes)

    def stream(self, shard=0):
        return self.nats.ask(f"$JS.API.STREAM.INFO.{self.name}-{shard}")

    def delete_streams(self):
        for label in (*range(self.shards), *HISTORY_STREAMS):
            self.nats.ask(f"$JS.API.STREAM.DELETE.{self.name}-{label}")

    def nats_leader(self, shard=0):
        name = wait_until(lambda: self.stream(shard)["cluster"].get("leader"), "the stream has a leader")
        return next(server for server in self.nats.servers if server.name == name)

    def close(self):
        kill_all(self.nodes)

    def show_logs(self):
        for node in self.nodes:
            lines = [line for line in node.log.splitlines() if line.startswith("2") and " audit " not in line]
            print(node.name, *lines[-15:], sep="\n  ")
