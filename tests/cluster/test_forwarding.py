"""A standby gets a request served as if the owner had taken it."""

import contextlib
import http.server
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError, ReadTimeoutError
from rig.processes import NODE_PORT, ONE_TRY, SHOW_EVERY_CRASH, wait_until
from rig.wire import Wire, deafen

from support import clients
from support.identities import User, allow
from support.queues import Queue, bodies
from support.raw_http import KIB, MIB, Connection, call, peak_mib

SMALL_QUARANTINE = {"ASAN_OPTIONS": f"{SHOW_EVERY_CRASH}:quarantine_size_mb=8"}


@pytest.fixture
def pair(new_cluster):
    return new_cluster("--lease", "60").start(2).roles()


def test_requests_and_errors_pass_through_in_both_protocols(pair):
    _, standby = pair
    for protocol in ("json", "query"):
        sqs = standby.client(protocol=protocol)
        queue = Queue.create(sqs)
        assert queue.url.startswith(standby.endpoint)
        body = "é" * 500_000
        queue.send(body)
        assert bodies(queue.drain()) == [body]
        with pytest.raises(ClientError, match="NonExistentQueue"):
            sqs.get_queue_url(QueueName="missing")
        with pytest.raises(ClientError, match="SignatureDoesNotMatch"):
            standby.client(protocol=protocol, secret="wrong").list_queues()
    assert clients.signed_request("HEAD", standby.endpoint + "/health", signed=False).status_code == 200
    listed = clients.signed_request("GET", standby.endpoint + "/?Action=ListQueues&Version=2012-11-05")
    assert listed.text.count("<QueueUrl>") == 2


def test_a_long_poll_is_woken_and_one_that_is_abandoned_takes_nothing(pair):
    owner, standby = pair
    queue = Queue.create(owner.client(), VisibilityTimeout=600)
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(standby.client().receive_message, QueueUrl=queue.url, WaitTimeSeconds=20)
        time.sleep(3)  # longer than a request waits for an owner
        queue.send("first")
        assert bodies(poll.result()["Messages"]) == ["first"]

    with pytest.raises(ReadTimeoutError):
        standby.client(read_timeout=1, **ONE_TRY).receive_message(QueueUrl=queue.url, WaitTimeSeconds=20)
    for _ in range(3):  # each goes round the loops that are to notice
        standby.client().list_queues()
    queue.send("second")
    assert bodies(queue.receive()) == ["second"]


def test_the_caller_and_its_address_are_kept_and_cannot_be_forged(pair):
    owner, standby = pair
    only_there = {"IpAddress": {"aws:SourceIp": "127.0.0.77/32"}}
    user, queue = User(standby, allow("sqs:SendMessage", Condition=only_there)), Queue.create(owner.client())

    send = {"QueueUrl": queue.url, "MessageBody": "hello"}
    forged = {"X-Sluice-Forwarded": "0" * 80 + "00127.0.0.77"}
    assert standby.status_from("127.0.0.78", "SendMessage", send, user) == 403
    assert standby.status_from("127.0.0.78", "SendMessage", send, user, forged) == 403
    assert owner.status_from("127.0.0.78", "SendMessage", send, user, forged) == 403
    assert standby.status_from("127.0.0.77", "SendMessage", send, user) == 200
    # The standby vouches for whatever it forwards, which must not make a client's request a node's call.
    for node in pair:
        reply = node.request("POST", "/cluster/call", body=b"x" * 100, signed=False)
        assert reply.status_code in (403, 404), reply.text
    assert [message["Attributes"]["SenderId"] for message in queue.receive()] == [user.id]


class Impostor(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def test_an_answer_from_what_is_not_a_node_is_not_passed_on(new_cluster, stack):
    impostor = stack.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Impostor))
    threading.Thread(target=impostor.serve_forever).start()
    stack.callback(impostor.shutdown)
    cluster = new_cluster()
    owner = cluster.add_node(env={"SLUICE_ADVERTISE": f"http://127.0.0.1:{impostor.server_port}"})
    wait_until(owner.start().is_healthy, "the owner serves")
    standby = cluster.add_node().start()
    wait_until(lambda: "is ready" in standby.output, "the standby listens")

    def answer():
        reply = clients.signed_request("GET", standby.endpoint + "/health", signed=False)
        assert reply.status_code == 503
        return reply.text

    wait_until(lambda: "something else answers" in answer(), "the standby says what is wrong")


@pytest.fixture
def wired(new_cluster, stack):
    """A queue through a standby that has a connection to its owner, and the wire between the two."""
    cluster = new_cluster("--lease", "120")
    owner = cluster.add_node()
    wire = stack.enter_context(contextlib.closing(Wire(owner)))
    wait_until(owner.start().is_healthy, "the owner serves")
    standby = cluster.add_node("--threads", "1").start()
    cluster.await_service()
    return Queue.create(standby.client(read_timeout=40, **ONE_TRY)), wire


def test_a_request_whose_reply_is_lost_between_nodes_gets_a_503_and_is_not_repeated(wired):
    forwarded, wire = wired
    for mishap in ("silence", "cut"):
        wire.mishaps.append(mishap)
        with pytest.raises(ClientError, match="may or may not have taken effect"):
            forwarded.send(mishap)
        assert bodies(forwarded.drain()) == [mishap]


def test_an_owner_that_takes_no_connection_gets_a_request_a_503(wired):
    forwarded, wire = wired
    deafen(wire.listener)
    wire.mishaps.append("cut")  # the connection that is kept
    for said in ("may or may not have taken effect", "cannot be reached"):
        with pytest.raises(ClientError, match=said):
            forwarded.counts()


def test_clients_that_never_read_hold_a_bounded_share_of_a_forwarders_memory(new_cluster, stack):
    cluster = new_cluster("--lease", "120", shards=2, env=SMALL_QUARANTINE).start(2)
    cluster.await_balance()
    owner, forwarder = cluster.roles()
    queue = cluster.queue_on(0, owner.client())
    for _ in range(4):
        queue.send("x" * MIB)
    members = {"QueueUrl": queue.url, "MaxNumberOfMessages": 10, "VisibilityTimeout": 0}
    receive = call(forwarder, "ReceiveMessage", members)
    for _ in range(200):
        connection = Connection(forwarder, host=forwarder.address, port=NODE_PORT, window=4 * KIB)
        stack.enter_context(connection).send(receive)
        time.sleep(0.01)
    assert Queue(forwarder.client(), queue.url).receive(VisibilityTimeout=0)[0]["Body"] == "x" * MIB
    assert peak_mib(forwarder) < 600


def test_calls_that_wait_for_a_dead_owner_take_no_more_memory_with_each_try(new_cluster):
    cluster = new_cluster("--lease", "120", shards=2, env=SMALL_QUARANTINE).start(2)
    home, other = cluster.await_balance()
    queue = Queue(home.client(**ONE_TRY), cluster.queue_on(1).url)
    other.kill()
    before = peak_mib(home)
    with ThreadPoolExecutor(4) as pool:
        for send in [pool.submit(queue.send, "x" * MIB) for _ in range(4)]:
            with pytest.raises(ClientError, match="cannot be reached"):
                send.result()
    assert peak_mib(home) - before < 80
