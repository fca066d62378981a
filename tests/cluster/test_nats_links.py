"""How a node logs in to NATS, and stays connected."""

import select
import signal
import socket

from rig.operator import Key, Operator
from rig.processes import ACCOUNTS, LOGINS, NATS_PORT, wait_until

from support.process import PATIENCE_S
from support.queues import Queue, bodies

NO_LOGINS = dict.fromkeys(LOGINS)


def assert_serves(node):
    wait_until(node.start().is_healthy, "the node serves")
    queue = Queue.create(node.client())
    queue.send("through NATS")
    assert bodies(queue.receive()) == ["through NATS"]


def test_a_node_logs_in_with_creds_files(new_cluster, new_nats, home):
    operator = Operator(home)
    cluster = new_cluster(nats=new_nats(logins=operator.logins), env=NO_LOGINS)
    own, system, stranger = map(
        operator.credentials_file, (operator.account, operator.system, Key(home, "account"))
    )
    own.write_bytes(own.read_bytes().replace(b"\n", b"\r\n"))
    assert "Authorization Violation" in cluster.add_node("--nats-credentials", stranger).refusal()
    for path, said in [
        (home / "missing.creds", "missing.creds: No such file"),
        (__file__, "lacks a user's JWT"),
    ]:
        assert said in cluster.add_node("--nats-credentials", path).refusal()

    node = cluster.add_node("--nats-credentials", own, "--nats-system-credentials", system)
    assert_serves(node)
    assert "cannot check" not in node.log


def test_a_node_logs_in_with_a_token(new_cluster, new_nats):
    cluster = new_cluster(nats=new_nats(logins="authorization { token: made-up }"), env=NO_LOGINS)
    said = cluster.add_node(env={"SLUICE_NATS_TOKEN": "not-that-one"}).refusal()
    assert "Authorization Violation" in said
    assert "not-that-one" not in said
    assert_serves(cluster.add_node(env={"SLUICE_NATS_TOKEN": "made-up"}))


def test_a_node_comes_back_after_nats_has_refused_its_login_for_a_while(new_cluster, new_nats):
    nats = new_nats()
    [node] = new_cluster("--lease", "60", nats=nats).start(1).nodes
    queue = Queue.create(node.client())

    def reload(logins):
        for server in nats.servers:
            server.configure(nats.servers, logins=logins)
            server.process.send_signal(signal.SIGHUP)

    reload(ACCOUNTS.replace("password: made-up}", "password: mistyped}"))
    wait_until(
        lambda: all(server.log.count("authentication error") > 4 for server in nats.servers),
        "every server has refused the node again and again",
    )
    reload(ACCOUNTS)
    wait_until(node.is_healthy, "the node serves again")
    queue.send()
    node.stop()


def test_a_nats_server_that_hangs_holds_up_no_append(new_cluster, new_nats):
    cluster = new_cluster("--lease", "100", nats=new_nats()).start(1)
    queue = Queue.create(cluster.nodes[0].client())
    leader = cluster.nats_leader()
    follower = next(server for server in cluster.nats.servers if server is not leader)
    follower.kill()
    with socket.create_server((follower.address, NATS_PORT)) as mute:
        mute.settimeout(PATIENCE_S)
        with mute.accept()[0] as attempt:
            queue.send()
            has_given_up, _, _ = select.select([attempt], [], [], 0.5)
            assert not has_given_up
