"""HTTP as odd and faulty clients speak it. Each test runs in plain and over TLS."""

import socket
import struct
import time
import uuid

import pytest

from support.certificates import make_pair
from support.raw_http import HEALTH, KIB, MIB, Connection, call, chunked, open_files, signed, wait_until
from support.server import server_in_own_home

CHUNKED = {"Content-Length": None, "Transfer-Encoding": "chunked"}


@pytest.fixture(scope="module", params=["plain", "tls"])
def server(request, tmp_path_factory):
    flags = make_pair(tmp_path_factory.mktemp("tls")).flags if request.param == "tls" else []
    with server_in_own_home(*flags) as server:
        yield server.start()


@pytest.fixture
def connection(server):
    with Connection(server) as connection:
        yield connection


@pytest.fixture
def in_queue(server):
    """in_queue(action, **members) is a request about a new queue."""
    with Connection(server) as own:
        url = own.ask(call(server, "CreateQueue", {"QueueName": uuid.uuid4().hex})).json()["QueueUrl"]
    return lambda action, **members: call(server, action, {"QueueUrl": url, **members})


def assert_refused(connection, status, words):
    reply = connection.reply()
    assert (reply.status, reply.headers["connection"]) == (status, "close"), reply
    assert words in reply.text
    assert connection.has_ended()


def with_headers(*lines):
    return b"GET /health HTTP/1.1\r\n" + b"".join(line + b"\r\n" for line in lines) + b"\r\n"


@pytest.mark.parametrize(
    ("request_bytes", "status", "words"),
    [
        pytest.param(b"GET /" + b"a" * 256 * KIB, 414, "limit of 262144 bytes", id="target"),
        pytest.param(with_headers(b"A: " + b"a" * 256 * KIB), 431, "limit of 262144 bytes", id="value"),
        pytest.param(with_headers(b"a" * 256 * KIB + b": 1"), 431, "limit of 262144 bytes", id="name"),
        pytest.param(with_headers(*[b"A: 1"] * 101), 431, "limit of 100 headers", id="count"),
        pytest.param(
            with_headers(*[b"A:"] * 101, b"Expect: 100-continue"), 431, "limit of 100 headers", id="empty"
        ),
        pytest.param(
            with_headers(b"Transfer-Encoding: chunked") + b"0\r\n" + b"A: 1\r\n" * 256 * KIB,
            431,
            "limit of 262144 bytes",
            id="trailers",
        ),
        (b"GET /health HTTP/2.0\r\n\r\n", 505, "Only HTTP/1.0 and HTTP/1.1"),
        (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 400, "not valid HTTP"),
        (b"\x00\x01\x02", 400, "not valid HTTP"),
        (with_headers(b"A: b\x00c"), 400, "not valid HTTP"),
        (with_headers(b"Host : x"), 400, "not valid HTTP"),
        (with_headers(b"Content-Length: -1"), 400, "not valid HTTP"),
        (with_headers(b"Content-Length: " + b"9" * 30), 400, "not valid HTTP"),
        (with_headers(b"Content-Length: 1", b"Content-Length: 2"), 400, "not valid HTTP"),
        (with_headers(b"Content-Length: 1", b"Transfer-Encoding: chunked"), 400, "not valid HTTP"),
        (with_headers(b"Transfer-Encoding: gzip"), 400, "Transfer-Encoding"),
        (with_headers(b"Transfer-Encoding: gzip, chunked") + b"0\r\n\r\n", 400, "Transfer-Encoding"),
        (with_headers(b"Transfer-Encoding: chunked") + b"zz\r\n", 400, "not valid HTTP"),
        (with_headers(b"Transfer-Encoding: chunked") + b"1\r\naXX0\r\n\r\n", 400, "not valid HTTP"),
    ],
)
def test_what_passes_a_limit_or_is_not_http_is_refused_by_name(connection, request_bytes, status, words):
    assert_refused(connection.send(request_bytes), status, words)


@pytest.mark.parametrize(
    "request_bytes",
    [
        pytest.param(with_headers(*[b"A: 1"] * 100), id="count"),
        pytest.param(with_headers(b"A: " + b"a" * 255 * KIB), id="size"),
        b"\r\n" + HEALTH,
        b"GET http://x/health?a HTTP/1.1\r\n\r\n",
        with_headers(b"Connection: Upgrade, HTTP2-Settings", b"Upgrade: h2c", b"HTTP2-Settings: AA"),
    ],
)
def test_what_is_odd_but_within_the_limits_is_served(connection, request_bytes):
    assert connection.ask(request_bytes).text == "ok\n"
    assert connection.ask(HEALTH).text == "ok\n"


@pytest.mark.parametrize("odd", [{"A": "", "B": ""}, {"Connection": "Upgrade", "Upgrade": "h2c"}])
def test_odd_headers_disturb_neither_the_others_nor_the_body(server, connection, odd):
    head, body = signed(server, "ListQueues")
    first, rest = head.split(b"\r\n", 1)
    lines = "".join(f"\r\n{name}:{value}" for name, value in odd.items()).encode()
    assert connection.ask(first + lines + b"\r\n" + rest + body).status == 200


def test_a_body_may_reach_its_limit(server, connection):
    assert connection.ask(call(server, "ListQueues", body=b"{}".ljust(8 * MIB))).status == 200


def test_a_longer_body_is_refused_from_its_head(server, connection):
    head, _ = signed(server, "ListQueues", headers={"Content-Length": 8 * MIB + 1, "Expect": "100-continue"})
    assert_refused(connection.send(head), 413, "limit of 8388608 bytes")


def test_a_client_that_sends_too_much_regardless_still_learns_why(server, connection):
    head, body = signed(server, "ListQueues", body=b" " * 9 * MIB, headers=CHUNKED)
    assert_refused(connection.send(head + chunked(body, MIB)), 413, "limit of 8388608 bytes")


@pytest.mark.parametrize(
    ("options", "words"),
    [({"key": "stranger"}, "UnrecognizedClient"), ({"headers": {"Authorization": None}}, "MissingAuth")],
)
def test_a_stranger_is_refused_before_a_large_body(server, connection, options, words):
    head, _ = signed(server, "ListQueues", body=b" " * (64 * KIB + 1), **options)
    assert_refused(connection.send(head), 403, words)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}", "deep"),
        (b'{"a":[' + b"1," * MIB + b"1]}", "values"),
    ],
    ids=["nesting", "values"],
)
def test_json_past_its_limits_is_refused_by_name(server, connection, body, words):
    reply = connection.ask(call(server, "ListQueues", body=body))
    assert reply.status == 400
    assert words in reply.text


@pytest.mark.parametrize(("length", "size"), [(10, 1), (300 * KIB, 7001)])
def test_a_chunked_body_is_read_whole(server, connection, length, size):
    head, body = signed(server, "ListQueues", body=b"{}".rjust(length), headers=CHUNKED)
    assert connection.ask(head + chunked(body, size)).status == 200
    assert connection.ask(HEALTH).status == 200


def test_a_client_that_expects_leave_to_continue_gets_it(server, connection):
    head, body = signed(server, "ListQueues", headers={"Expect": "100-Continue"})
    assert connection.ask(head).status == 100
    assert connection.ask(body).status == 200


def test_http_1_0_keeps_a_connection_only_if_asked(server, connection):
    keeping = {"Connection": "keep-alive", "Expect": "100-continue"}
    kept = connection.ask(call(server, "ListQueues", version="1.0", headers=keeping))
    assert (kept.status, kept.headers["connection"]) == (200, "keep-alive")
    assert connection.ask(call(server, "ListQueues", version="1.0")).headers["connection"] == "close"
    assert connection.has_ended()


def test_head_gets_the_length_and_no_body(connection):
    connection.send(HEALTH.replace(b"GET", b"HEAD") + HEALTH)
    assert connection.reply(has_body=False).headers["content-length"] == "3"
    assert connection.reply().text == "ok\n"


def test_a_request_may_arrive_a_byte_at_a_time(server, connection):
    for byte in call(server, "ListQueues"):
        connection.send(bytes([byte]))
        time.sleep(0.001)
    assert connection.reply().status == 200


def test_pipelined_requests_are_answered_in_order(connection, in_queue):
    bodies = [f"{i}".ljust(i * 997, "x") for i in range(1, 25)]
    receive = in_queue("ReceiveMessage")
    connection.send(b"".join(in_queue("SendMessage", MessageBody=body) + receive + HEALTH for body in bodies))
    for body in bodies:
        assert connection.reply().status == 200
        assert connection.reply().json()["Messages"][0]["Body"] == body
        assert connection.reply().text == "ok\n"


def test_nothing_is_served_after_a_request_to_close(server, connection, in_queue):
    closing = with_headers(b"Connection: close")
    assert connection.ask(closing + in_queue("SendMessage", MessageBody="late")).status == 200
    assert connection.has_ended()
    with Connection(server) as other:
        assert not other.ask(in_queue("ReceiveMessage")).json().get("Messages")


def test_a_half_closed_client_gets_every_reply(connection, in_queue):
    connection.send(in_queue("SendMessage", MessageBody="x" * MIB) + in_queue("ReceiveMessage")).end_sending()
    assert connection.reply().status == 200
    assert connection.reply().json()["Messages"][0]["Body"] == "x" * MIB
    assert connection.has_ended()


def test_a_half_closed_long_poll_ends_at_once(connection, in_queue):
    connection.socket.settimeout(15)
    reply = connection.send(in_queue("ReceiveMessage", WaitTimeSeconds=20)).end_sending().reply()
    assert reply.status == 200
    assert connection.has_ended()


def test_a_reply_larger_than_the_sockets_buffers_arrives_whole(server, in_queue):
    bodies = {str(i) * MIB for i in range(10)}
    with Connection(server, window=32 * KIB) as narrow:
        for body in bodies:
            assert narrow.ask(in_queue("SendMessage", MessageBody=body)).status == 200
        narrow.send(in_queue("ReceiveMessage", MaxNumberOfMessages=10) + HEALTH)
        time.sleep(0.2)
        assert {message["Body"] for message in narrow.reply().json()["Messages"]} == bodies
        assert narrow.reply().text == "ok\n"


@pytest.mark.threads
def test_clients_that_vanish_at_any_point_leave_nothing_open(server, connection, in_queue):
    assert connection.ask(in_queue("SendMessage", MessageBody="x" * MIB)).status == 200
    before = open_files(server)
    requests = in_queue("ReceiveMessage", VisibilityTimeout=0) * 2 + in_queue("GetQueueAttributes")
    for cut in range(0, len(requests), 41):
        with Connection(server, window=4 * KIB) as leaving:
            if cut % 2:
                leaving.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            leaving.send(requests[:cut])
    wait_until(lambda: open_files(server) <= before + 4)  # the journal may have opened some
    assert connection.ask(HEALTH).status == 200


@pytest.mark.slow
def test_a_request_that_stalls_gets_a_408(connection):
    assert_refused(connection.send(HEALTH[:-2]), 408, "may pause for 30 seconds")
