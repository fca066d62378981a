"""The processes of a test cluster."""

import http.client
import json
import os
import random
import shutil
import signal
import socket
import ssl
import subprocess
import time
import urllib.request
from pathlib import Path

import requests

from support import clients
from support.server import BINARY, PATIENCE_S, REPOSITORY, assert_no_sanitizer_report, environment

NATS_SERVER = Path(os.environ.get("NATS_SERVER", REPOSITORY / "build" / "bin" / "nats-server")).resolve()
MASTER_KEY = "5a" * 32
NATS_PORT, ROUTE_PORT, NODE_PORT = 14222, 16222, 19324
ONE_TRY = {"retries": {"total_max_attempts": 1}}
LOGINS = {
    "SLUICE_NATS_USER": "sluice",
    "SLUICE_NATS_PASSWORD": "made-up",
    "SLUICE_NATS_SYSTEM_USER": "system",
    "SLUICE_NATS_SYSTEM_PASSWORD": "made-up-too",
}


def wait_until(condition, what, patience_s=PATIENCE_S):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting until {what}."
        time.sleep(0.05)
    return result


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


class Process:
    def __init__(self, home, network):
        self.home = Path(home)
        self.home.mkdir(parents=True)
        self.name = self.home.name
        self.network = network
        self.address = network.new_address()
        self.data = self.home / "data"
        self.process = None

    @property
    def log(self):
        return (self.home / "log").read_text(errors="replace")

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def launch(self, command, env):
        assert not self.running
        with (self.home / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [*self.network.launcher(self.address), *map(str, command)],
                env=env,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self

    def wait(self):
        status = self.process.wait(PATIENCE_S)
        self.process = None
        assert_no_sanitizer_report(self.log)
        return status

    def kill(self):
        if self.process:
            self.process.kill()
            self.wait()

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def lose_disk(self):
        self.kill()
        shutil.rmtree(self.data)


class NatsServer(Process):
    @property
    def url(self):
        return f"nats://{self.address}:{NATS_PORT}"

    def configure(self, peers, *, sync="always", room="2GB", extra=""):
        routes = ", ".join(f"nats://{peer.address}:{ROUTE_PORT}" for peer in peers)
        (self.home / "nats.conf").write_text(f"""
            server_name: {self.name}
            listen: {self.address}:{NATS_PORT}
            jetstream {{ store_dir: "{self.data}", sync_interval: {sync}, max_file_store: {room} }}
            cluster {{ name: test, listen: {self.address}:{ROUTE_PORT}, routes: [{routes}] }}
            accounts {{
              SLUICE {{ jetstream: enabled, users: [{{user: sluice, password: made-up}}] }}
              SYSTEM {{ users: [{{user: system, password: made-up-too}}] }}
            }}
            system_account: SYSTEM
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


class Node(Process):
    def __init__(self, home, network, flags, env):
        super().__init__(home, network)
        self.flags = list(flags)
        self.env = {"SLUICE_MASTER_KEY": MASTER_KEY, "SLUICE_RUNTIME_DIR": self.home / "run", **LOGINS, **env}
        self.binary = BINARY
        self.authority = None  # of its certificate
        self.endpoint = f"http://{self.address}:{NODE_PORT}"

    def start(self):
        """Returns at once."""
        own = ["--listen", f"{self.address}:{NODE_PORT}", "--data", self.data]
        env = environment(self.home, {"SLUICE_ADVERTISE": self.endpoint, **self.env})
        return self.launch([self.binary, "serve", *own, *self.flags], env)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        try:
            status = self.wait()
        finally:
            self.kill()
        assert status == 0, f"{self.name} exited with {status}:\n{self.log[-4000:]}"

    def refusal(self):
        """The log of a start that must fail."""
        assert self.start().wait() != 0, self.log
        return self.log

    def is_healthy(self):
        assert self.running, f"{self.name} has ended with {self.process.returncode}:\n{self.log[-4000:]}"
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
        return clients.make_client(lambda: self.endpoint, service, **options)

    def describe(self):
        """DescribeCluster's result, or None if the cluster cannot answer."""
        try:
            request = clients.json_request("DescribeCluster", {})
            reply = clients.signed_request("POST", self.endpoint + "/", timeout_s=5, **request)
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
        for server in self.servers:
            server.kill()


class Cluster:
    def __init__(self, home, network, nats, name="sluice", flags=(), env=None):
        self.home, self.network, self.nats, self.name = Path(home), network, nats, name
        self.flags = ["--cluster", nats.urls, "--cluster-name", name, *flags]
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

    def owner(self, asking=None):
        url = self.describe(asking)["Shards"][0]["Owner"]
        return next(node for node in self.nodes if node.endpoint == url)

    def roles(self):
        """The owner, and then the standbys."""
        owner = self.owner()
        return owner, *(node for node in self.live_nodes if node is not owner)

    def await_no_lag(self):
        def caught_up():
            lags = {node["Url"]: node["LagBytes"] for node in self.describe()["Nodes"]}
            return all(lags.get(node.endpoint) == 0 for node in self.live_nodes)

        wait_until(caught_up, "every standby has caught up")

    def stream(self):
        return self.nats.ask(f"$JS.API.STREAM.INFO.{self.name}-0")

    def nats_leader(self):
        name = wait_until(lambda: self.stream()["cluster"].get("leader"), "the stream has a leader")
        return next(server for server in self.nats.servers if server.name == name)

    def close(self):
        for node in self.nodes:
            if node.process:
                node.process.kill()
        for node in self.nodes:
            node.kill()

    def show_logs(self):
        for node in (node for node in self.nodes if (node.home / "log").exists()):
            lines = [line for line in node.log.splitlines() if line.startswith("2") and " audit " not in line]
            print(node.name, *lines[-15:], sep="\n  ")
