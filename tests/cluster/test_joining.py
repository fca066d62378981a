"""What a node needs to join, what it refuses, and how data gets into a cluster and out."""

import json

import pytest
from rig.processes import LOGINS, MASTER_KEY, wait_until

from support.certificates import make_pair
from support.queues import Queue, bodies
from support.server import Server, run_sluice

NOWHERE = ["--cluster", "nats://127.0.0.1:1"]  # never dialled: the flags are checked first
ADVERTISE = ["--advertise", "http://127.0.0.1:1"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ([*NOWHERE, *ADVERTISE, "--shards", "65"], "--shards"),
        (["--shards", "2"], "only with --cluster"),
        (NOWHERE, "--cluster needs --advertise"),
        (ADVERTISE, "only with --cluster"),
        ([*NOWHERE, "--advertise", "node1:9324"], "--advertise must be a scheme and a host"),
        ([*NOWHERE, *ADVERTISE, "--memory"], "--memory cannot go with --cluster"),
        ([*NOWHERE, *ADVERTISE, "--cluster-name", "a.b"], "--cluster-name must be"),
        ([*NOWHERE, *ADVERTISE], "--cluster needs the master key"),
    ],
)
def test_flags_that_cannot_work_are_refused(home, flags, said):
    result = run_sluice("serve", "--listen", "127.0.0.1:0", *flags, home=home)
    assert result.returncode != 0
    assert said in result.stderr


def test_a_node_that_differs_from_its_cluster_is_refused(new_cluster):
    cluster = new_cluster().start(1)
    for said, flags, env in [
        ("Wrong master key", [], {"SLUICE_MASTER_KEY": "11" * 32}),
        ("root key", [], {"SLUICE_SECRET_ACCESS_KEY": "another"}),
        ("--no-auth", ["--no-auth"], {}),
        ("region us-east-1", ["--region", "eu-west-1"], {}),
        ("Authorization Violation", [], {"SLUICE_NATS_PASSWORD": "wrong"}),
    ]:
        node = cluster.add_node(*flags, env=env)
        assert said.lower() in node.refusal().lower()
        assert not node.data.exists()

    twin = cluster.add_node(env={"SLUICE_ADVERTISE": cluster.nodes[0].endpoint})
    assert "Each needs a URL of its own" in twin.refusal()


@pytest.mark.parametrize(
    ("settings", "said"),
    [({"sync": "2m"}, "sync_interval: always"), ({"extra": "max_payload: 32KB"}, "max_payload of 32768")],
)
def test_nats_servers_that_are_unfit_are_refused(new_cluster, new_nats, settings, said):
    assert said in new_cluster(nats=new_nats(**settings)).add_node().refusal()


@pytest.mark.parametrize(
    ("change", "said"), [({"num_replicas": 1}, "1 replica"), ({"max_age": 10**15}, "max_age set to")]
)
def test_a_stream_that_could_lose_messages_is_refused(new_cluster, change, said):
    cluster = new_cluster().start(1)
    cluster.nodes[0].stop()
    config = cluster.stream()["config"] | change
    assert "error" not in cluster.nats.ask(f"$JS.API.STREAM.UPDATE.{cluster.name}-0", json.dumps(config))
    assert said in cluster.nodes[0].refusal()


def test_a_sync_setting_that_cannot_be_checked_is_warned_of(new_cluster):
    cluster = new_cluster(env={name: None for name in LOGINS if "SYSTEM" in name}).start(1)
    assert "cannot check that each NATS server has 'sync_interval: always'" in cluster.nodes[0].log


def test_nats_and_the_other_nodes_are_reached_over_tls(new_cluster, new_nats, home, monkeypatch):
    authority = make_pair(home, "authority")
    client = make_pair(home, "client", issuer=authority)
    tls = f'tls {{ cert_file: own.crt, key_file: own.key, ca_file: "{authority.certificate}", verify: true }}'
    nats = new_nats(extra=tls, start=False)
    for server in nats.servers:
        make_pair(server.home, "own", names=f"IP:{server.address}", issuer=authority)
    cluster = new_cluster("--nats-cert", client.certificate, "--nats-key", client.key, nats=nats.start())

    stranger = make_pair(home, "stranger")
    assert "Cannot use NATS" in cluster.add_node("--nats-ca", stranger.certificate).refusal()
    for _ in range(2):
        node = cluster.add_node(
            "--nats-ca", authority.certificate, env={"SSL_CERT_FILE": authority.certificate}
        )
        node.flags += make_pair(node.home, names=f"IP:{node.address}", issuer=authority).flags
        node.endpoint, node.authority = node.endpoint.replace("http", "https"), authority.certificate
        wait_until(node.start().is_healthy, "the node serves")
    assert "owns shard" not in node.log
    monkeypatch.setenv("AWS_CA_BUNDLE", str(authority.certificate))
    assert Queue.create(node.client()).url.startswith(node.endpoint)


@pytest.mark.parametrize("scheme", ["nats", "tls"])
@pytest.mark.parametrize("names", ["IP:192.0.2.7", "DNS:elsewhere.test"])
def test_a_trusted_certificate_for_another_host_is_refused(new_cluster, new_nats, home, scheme, names):
    authority = make_pair(home, "authority")
    nats = new_nats(count=1, extra="tls { cert_file: own.crt, key_file: own.key }", start=False)
    make_pair(nats.servers[0].home, "own", names=names, issuer=authority)
    cluster = new_cluster("--cluster", nats.urls.replace("nats:", f"{scheme}:"), nats=nats.start())

    for node in (
        cluster.add_node("--nats-ca", authority.certificate),
        cluster.add_node(env={"SSL_CERT_FILE": authority.certificate}),
    ):
        assert "mismatch" in node.refusal()


def test_a_backup_restores_into_a_cluster_and_back(new_cluster, home, stack):
    keyed = {"SLUICE_MASTER_KEY": MASTER_KEY}

    def move(source, destination):
        backup = home / f"backup-of-{source.parent.name}"
        for command in (["backup", "--data", source, backup], ["restore", backup, "--data", destination]):
            result = run_sluice(
                *command, home=home, env=keyed | {"SLUICE_RUNTIME_DIR": source.parent / "run"}
            )
            assert result.returncode == 0, result.stderr

    def single(name):
        (home / name).mkdir()
        server = Server(home / name, env=keyed)
        stack.callback(server.kill)
        return server

    before, cluster, after = single("before").start(), new_cluster(), single("after")
    sent = [f"{i} {'z' * 1_000_000}" for i in range(10)]
    queue = Queue.create(before.client(), "orders.fifo", fifo=True)
    for body in sent:
        queue.send(body)
    founder, other = cluster.add_node(), cluster.add_node()
    move(before.data, founder.data)
    wait_until(founder.start().is_healthy, "the first node serves")
    other.start()
    founder.stop()
    cluster.await_service()
    queue.sqs = other.client()
    queue.send("sent in the cluster")

    move(other.data, after.data)
    queue.sqs = after.start().client()
    assert bodies(queue.drain()) == [*sent, "sent in the cluster"]


def test_data_of_another_history_is_refused_and_kept(new_cluster, home):
    cluster = new_cluster().start(2)
    owner, standby = cluster.roles()
    queue = Queue.create(owner.client())
    cluster.await_no_lag()
    standby.stop()
    flags, standby.flags, standby.env["SLUICE_ADVERTISE"] = standby.flags, [], None
    assert "is a cluster node's copy" in standby.refusal()

    (standby.data / "cluster").unlink()
    wait_until(standby.start().is_healthy, "the copy serves by itself")
    standby.client().send_message(QueueUrl=queue.url, MessageBody="apart")
    queue.send("together")
    standby.stop()
    standby.flags, standby.env["SLUICE_ADVERTISE"] = flags, standby.endpoint
    assert "holds writes that the cluster's stream does not" in standby.refusal()

    unrelated = new_cluster().start(1).nodes[0]
    unrelated.stop()
    unrelated.flags = flags
    assert "holds other data than the cluster" in unrelated.refusal()


def test_a_stream_that_is_gone_is_not_made_anew_by_itself(new_cluster):
    cluster = new_cluster().start(1)
    [node] = cluster.nodes
    node.stop()
    cluster.nats.ask(f"$JS.API.STREAM.DELETE.{cluster.name}-0")
    node.start()
    wait_until(lambda: "NATS has no stream for the cluster" in node.log, "the node says what is wrong")
    assert cluster.stream()["error"]["code"] == 404


def test_keys_change_with_new_keys(new_cluster, home):
    cluster = new_cluster().start(1)
    [node] = cluster.nodes
    Queue.create(node.client()).send("kept")
    node.stop()
    (home / "new.key").write_text("22" * 32)
    rotate = ["rotate-key", "--data", node.data, "--new-key-file", home / "new.key"]
    result = run_sluice(*rotate, home=home, env={"SLUICE_MASTER_KEY": MASTER_KEY})
    assert result.returncode == 0, result.stderr
    changed = {"SLUICE_MASTER_KEY": "22" * 32, "SLUICE_SECRET_ACCESS_KEY": "changed"}
    node.env |= changed
    assert "Wrong master key" in node.refusal()

    node.flags.append("--new-keys")
    wait_until(node.start().is_healthy, "the node serves")
    assert "Wrong master key" in cluster.add_node().refusal()
    newcomer = cluster.add_node(env=changed)
    wait_until(newcomer.start().is_healthy, "a node with the new keys serves")
    assert len(newcomer.client(secret="changed").list_queues()["QueueUrls"]) == 1
