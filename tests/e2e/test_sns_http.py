"""http and https subscriptions, against endpoints that the tests serve on loopback."""

import base64
import contextlib
import json
import os
import queue
import re
import signal
import socket
import ssl
import subprocess
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.queues import bodies, eventually, refused
from support.topics import Topic, envelopes, follow, invalid_parameter, signature_is_valid, typed

HANG = "hang"


@dataclass
class Post:
    path: str
    headers: dict
    body: str
    at: float

    @property
    def json(self):
        return json.loads(self.body)


class Endpoint(ThreadingHTTPServer):
    """Keeps each POST, and answers with the next of `statuses`, or else 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            status = self.server.statuses.pop(0) if self.server.statuses else 200
            headers = {name.lower(): value for name, value in self.headers.items()}
            self.server.posts.put(Post(self.path, headers, body, time.monotonic()))
            if status == HANG:
                self.server.closing.wait()
                return
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.send_header("WWW-Authenticate", 'Basic realm="shop"')
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    request_queue_size = 1024

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.statuses, self.posts, self.closing = [], queue.Queue(), threading.Event()
        self.protocol = "https" if certificate else "http"
        self.url = f"{self.protocol}://127.0.0.1:{self.server_port}/hook"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def next(self):
        return self.posts.get(timeout=60)

    def join(self, topic, **attributes):
        arn = topic.subscribe(self.url, self.protocol, **attributes)
        assert follow(self.next().json["SubscribeURL"]).status_code == 200
        return arn


@pytest.fixture
def new_endpoint():
    with contextlib.ExitStack() as stack:

        def create(certificate=None):
            endpoint = stack.enter_context(Endpoint(certificate))
            threading.Thread(target=endpoint.serve_forever, args=[0.02]).start()
            stack.callback(endpoint.shutdown)
            stack.callback(endpoint.closing.set)
            return endpoint

        yield create


@pytest.fixture
def endpoint(new_endpoint):
    return new_endpoint()


@pytest.fixture
def topic(server, shared_client):
    topic = Topic(server, sns=shared_client("sns"), sqs=shared_client("sqs"))
    yield topic
    topic.sns.delete_topic(TopicArn=topic.arn)  # so that no retry outlives its endpoint


def retries(**settings):
    return {"DeliveryPolicy": {"healthyRetryPolicy": settings}}


def listed(topic):
    return [
        s["SubscriptionArn"]
        for s in topic.sns.list_subscriptions_by_topic(TopicArn=topic.arn)["Subscriptions"]
    ]


def test_nothing_is_delivered_before_the_handshake(topic, endpoint):
    reply = topic.sns.subscribe(TopicArn=topic.arn, Protocol="http", Endpoint=endpoint.url)
    assert (reply["SubscriptionArn"], listed(topic)) == ("pending confirmation", ["PendingConfirmation"])
    request = endpoint.next()
    assert request.json["Type"] == request.headers["x-amz-sns-message-type"] == "SubscriptionConfirmation"
    assert "x-amz-sns-subscription-arn" not in request.headers
    assert signature_is_valid(request.json)
    topic.publish("too early")
    assert "<ConfirmSubscriptionResult>" in follow(request.json["SubscribeURL"]).text
    arn = topic.sns.confirm_subscription(TopicArn=topic.arn, Token=request.json["Token"])["SubscriptionArn"]
    assert listed(topic) == [arn]

    message_id = topic.publish("in time", MessageAttributes=typed(n=1))["MessageId"]
    post = endpoint.next()
    assert (post.path, post.json["Message"]) == ("/hook", "in time")
    assert post.json["MessageAttributes"] == {"n": {"Type": "Number", "Value": "1"}}
    assert signature_is_valid(post.json)
    assert post.headers.items() >= {
        ("x-amz-sns-message-type", "Notification"),
        ("x-amz-sns-message-id", message_id),
        ("x-amz-sns-topic-arn", topic.arn),
        ("x-amz-sns-subscription-arn", arn),
        ("content-type", "text/plain; charset=UTF-8"),
        ("user-agent", "Amazon Simple Notification Service Agent"),
    }


def test_a_link_needs_its_own_token_and_opens_nothing_else(server, topic, endpoint):
    topic.subscribe(endpoint.url, "http")
    token = endpoint.next().json["Token"]
    with invalid_parameter("Token"):
        topic.sns.confirm_subscription(TopicArn=topic.arn, Token=token[:-1] + "10"[token[-1] == "1"])
    with invalid_parameter("Token"):
        topic.sns.confirm_subscription(TopicArn=Topic(server).arn, Token=token)
    to_queue = topic.subscribed_queue().subscription
    for query, status in [
        (f"Action=Unsubscribe&SubscriptionArn={to_queue}", 403),
        (f"Action=DeleteTopic&Version=2010-03-31&TopicArn={topic.arn}", 403),
        (f"Action=Unsubscribe&Action=DeleteTopic&TopicArn={topic.arn}", 400),
    ]:
        refusals = server.log.count(" audit refused ")
        assert follow(f"{server.endpoint}/?{query}").status_code == status
        assert server.log.count(" audit refused ") == refusals + 1
    assert follow(f"{server.endpoint}/SimpleNotificationService-0.pem").status_code == 404
    assert sorted(listed(topic)) == ["PendingConfirmation", to_queue]


def test_the_unsubscribe_link_can_be_taken_back_or_turned_off(topic, endpoint):
    arn = endpoint.join(topic)
    topic.publish()
    link = endpoint.next().json["UnsubscribeURL"]
    assert follow(link).status_code == 200
    farewell = endpoint.next().json
    assert (farewell["Type"], listed(topic)) == ("UnsubscribeConfirmation", ["Deleted"])
    assert signature_is_valid(farewell)
    topic.publish("unheard")
    topic.sns.confirm_subscription(
        TopicArn=topic.arn, Token=farewell["Token"], AuthenticateOnUnsubscribe="true"
    )
    assert follow(link).status_code == 403
    topic.publish("heard")
    assert (endpoint.next().json["Message"], listed(topic)) == ("heard", [arn])


def test_raw_delivery_with_its_own_content_type_and_text(topic, endpoint):
    policy = {"requestPolicy": {"headerContentType": "application/json"}}
    arn = endpoint.join(topic, RawMessageDelivery=True, DeliveryPolicy=policy)
    topic.subscribed_queue()
    topic.publish(json.dumps({"default": "other", "http": "é" * 2000}), MessageStructure="json")
    post = endpoint.next()
    assert post.body == "é" * 2000
    assert (post.headers["x-amz-sns-rawdelivery"], post.headers["content-type"]) == (
        "true",
        "application/json",
    )
    attributes = topic.sns.get_subscription_attributes(SubscriptionArn=arn)["Attributes"]
    unset = dict.fromkeys(["healthyRetryPolicy", "sicklyRetryPolicy", "throttlePolicy"])
    assert json.loads(attributes["DeliveryPolicy"]) == policy | unset | {"guaranteed": False}
    assert json.loads(attributes["EffectiveDeliveryPolicy"])["healthyRetryPolicy"]["numRetries"] == 3


def test_an_answer_counts_even_if_a_reset_follows_it(new_server):
    server = new_server()
    topic = Topic(server)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        arn = topic.subscribe(f"http://127.0.0.1:{listener.getsockname()[1]}/", "http")
        with listener.accept()[0] as connection:
            request = b""
            while not request.rstrip().endswith(b"}"):
                request += connection.recv(65536)
        follow(json.loads(request.partition(b"\r\n\r\n")[2])["SubscribeURL"])
        topic.publish()
        while True:
            with listener.accept()[0] as connection:
                if b"Notification" not in connection.recv(65536, socket.MSG_PEEK):
                    continue
                # Stopped, the server meets the answer and the reset, which unread input causes, together.
                server.process.send_signal(signal.SIGSTOP)
                os.waitpid(server.process.pid, os.WUNTRACED)
                connection.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
                break
        server.process.send_signal(signal.SIGCONT)
    eventually(lambda: topic.status(arn).get("LastFailureReason") == "The endpoint answered 403.", 10)


def test_failures_are_retried_as_the_policy_says_and_then_dead_lettered(topic, endpoint):
    dead = topic.willing_queue()
    arn = endpoint.join(
        topic,
        RedrivePolicy={"deadLetterTargetArn": dead.arn},
        **retries(numRetries=2, numNoDelayRetries=1, minDelayTarget=1, maxDelayTarget=1),
    )
    endpoint.statuses += [500, 429, 503]
    topic.publish()
    posts = [endpoint.next() for _ in range(3)]
    assert posts[2].at - posts[1].at > 0.99
    assert {post.body for post in posts} == set(bodies(eventually(dead.drain)))
    status = topic.status(arn)
    assert (status["FailedDeliveries"], status["DeadLettered"], status["PendingDeliveries"]) == (
        "3",
        "1",
        "0",
    )
    assert status["LastFailureReason"] == "The endpoint answered 503."


@pytest.mark.parametrize("status", [307, 404])
def test_a_redirect_or_a_clients_error_is_final(topic, endpoint, status):
    dead = topic.willing_queue()
    endpoint.join(topic, RedrivePolicy={"deadLetterTargetArn": dead.arn}, **retries(numNoDelayRetries=3))
    endpoint.statuses.append(status)
    topic.publish("once")
    assert envelopes(eventually(dead.drain))[0]["Message"] == "once"
    assert endpoint.posts.qsize() == 1


def test_a_retry_policy_must_fit_an_hour(topic, endpoint):
    with refused("InvalidParameter") as caught:
        topic.subscribe(endpoint.url, "http", **retries(numRetries=100, minDelayTarget=37, maxDelayTarget=37))
    assert "3700 seconds" in str(caught.value)


def test_a_slow_endpoint_delays_no_other(topic, new_endpoint):
    slow, quick = new_endpoint(), new_endpoint()
    arn = slow.join(topic, RawMessageDelivery=True)
    quick.join(topic, RawMessageDelivery=True)
    slow.statuses += [HANG] * 40
    for _ in range(4):
        topic.publish_batch([{"Message": "m"}] * 10)
    assert [quick.next().body for _ in range(40)] == ["m"] * 40
    assert topic.status(arn)["PendingDeliveries"] == "40"


def test_an_endpoint_has_fifteen_seconds_to_answer(topic, endpoint):
    arn = endpoint.join(topic, RawMessageDelivery=True, **retries(numRetries=1, numNoDelayRetries=1))
    endpoint.statuses.append(HANG)
    began = time.monotonic()
    topic.publish("slow")
    first, second = endpoint.next(), endpoint.next()
    assert (first.body, second.body) == ("slow", "slow")
    assert second.at - began > 14.9
    # A lease that ran out would bring the second try too, but no failure.
    reason = topic.status(arn)["LastFailureReason"]
    assert int(re.search(r"no answer: .*timed out after (\d+) milliseconds", reason)[1]) >= 15000


def test_endpoints_that_hang_hold_a_bounded_number_of_requests(new_server, new_endpoint):
    topic, hanging, prompt = Topic(new_server("--memory")), new_endpoint(), new_endpoint()
    for i in range(40):
        topic.subscribe(f"{hanging.url}/{i}", "http", RawMessageDelivery=True)
        follow(hanging.next().json["SubscribeURL"])
    prompt.join(topic, RawMessageDelivery=True)
    hanging.statuses += [HANG] * 40 * 16
    began = time.monotonic()
    for _ in range(2):
        topic.publish_batch([{"Message": "m"}] * 8)
    assert [prompt.next().body for _ in range(16)] == ["m"] * 16
    eventually(lambda: len({post.path for post in list(hanging.posts.queue)}) == 40)
    time.sleep(2)  # for any request too many to arrive
    before_any_timeout = [post for post in list(hanging.posts.queue) if post.at < began + 15]
    assert len(before_any_timeout) <= 32 * 16 + 8


def test_a_throttle_spaces_deliveries(topic, endpoint):
    topic.set(DeliveryPolicy={"http": {"defaultThrottlePolicy": {"maxReceivesPerSecond": 5}}})
    endpoint.join(topic, RawMessageDelivery=True)
    began = time.monotonic()
    topic.publish_batch([{"Message": "m"}] * 8)
    assert max(endpoint.next().at for _ in range(8)) - began > 1.3


@pytest.mark.threads
def test_pending_deliveries_survive_a_crash_and_a_stop(new_server, endpoint):
    server = new_server()
    topic = Topic(server)
    arn = endpoint.join(topic, **retries(minDelayTarget=2, maxDelayTarget=2))
    endpoint.statuses += [500, HANG]
    topic.publish("patient")
    first = endpoint.next()
    eventually(lambda: topic.status(arn)["FailedDeliveries"] == "1")
    server.crash_and_restart()
    assert endpoint.next().body == first.body
    server.restart()
    assert endpoint.next().body == first.body
    eventually(lambda: topic.status(arn)["PendingDeliveries"] == "0")
    assert topic.sqs.list_queues().get("QueueUrls") is None


def test_https_checks_the_certificate_and_answers_a_challenge(new_server, new_endpoint, tmp_path):
    def certificate(name):
        command = "openssl req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        command += " -addext subjectAltName=IP:127.0.0.1"
        path = tmp_path / name
        subprocess.run(
            [*command.split(), "-subj", f"/CN={name}", "-keyout", path, "-out", path],
            check=True,
            capture_output=True,
        )
        return path

    trusted, stranger = new_endpoint(certificate("trusted")), new_endpoint(certificate("stranger"))
    server = new_server("--memory", env={"SSL_CERT_FILE": tmp_path / "trusted"})
    topic = Topic(server)
    doubted = topic.subscribe(stranger.url, "https")
    assert "certificate" in eventually(lambda: topic.status(doubted).get("LastFailureReason"))
    assert stranger.posts.empty()

    trusted.statuses.append(401)
    arn = topic.subscribe(trusted.url.replace("//", "//shop:sesame@"), "https")
    assert "authorization" not in trusted.next().headers
    assert trusted.next().headers["authorization"] == "Basic " + base64.b64encode(b"shop:sesame").decode()
    assert topic.status(arn)["Endpoint"] == trusted.url.replace("//", "//shop:****@")
    assert "sesame" not in server.log


def test_an_endpoint_in_the_config_file_is_asked_at_each_start_until_it_confirms(new_server, endpoint):
    server = new_server("--config", "sluice.yaml", start=False)
    declared = {"topics": {"news": {"Subscriptions": [{"Protocol": "http", "Endpoint": endpoint.url}]}}}
    (server.home / "sluice.yaml").write_text(json.dumps(declared))
    tokens = set()
    for start in (server.start, server.restart, server.restart):
        start()
        while (token := endpoint.next().json["Token"]) in tokens:
            continue  # the stop came before its delivery was noted
        tokens.add(token)
