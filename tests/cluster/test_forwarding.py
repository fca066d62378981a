"""A standby gets a request served as if the owner had taken it."""

import http.server
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError, ReadTimeoutError
from rig.processes import ONE_TRY, wait_until

from support import clients
from support.identities import User, allow
from support.queues import Queue, bodies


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
