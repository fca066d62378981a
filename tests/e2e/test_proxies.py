"""Forwarded addresses and schemes, as queue URLs and policies see them."""

import itertools
import json

import pytest
import requests

from support.certificates import make_pair
from support.identities import User, allow
from support.raw_http import Connection, call
from support.server import run_sluice, server_in_own_home

PROXY, STRANGER = "127.0.0.2", "127.0.0.9"


@pytest.fixture(scope="module")
def server():
    with server_in_own_home(
        "--trusted-proxy", "127.0.0.2/31, 10.0.0.0/8", "--trusted-proxy=fd00::/8"
    ) as server:
        yield server.start()


def ask(server, source, headers, action, **members):
    with Connection(server, source=source) as connection:
        return connection.ask(call(server, action, members, headers=headers))


def meets(server, source, headers, condition):
    """Whether a policy finds the condition true of such a request."""
    url = ask(server, source, {}, "CreateQueue", QueueName="q").json()["QueueUrl"]
    deny = {"Effect": "Deny", "Principal": "*", "Action": "sqs:SendMessage", "Resource": "*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [deny | {"Condition": condition}]})
    assert (
        ask(server, source, {}, "SetQueueAttributes", QueueUrl=url, Attributes={"Policy": policy}).status
        == 200
    )
    reply = ask(server, source, headers, "SendMessage", QueueUrl=url, MessageBody="x")
    assert reply.status == 200 or "AccessDenied" in reply.text
    return reply.status != 200


@pytest.mark.parametrize(
    ("source", "headers", "address"),
    [
        (PROXY, {}, PROXY),
        (STRANGER, {"X-Forwarded-For": "192.0.2.1", "Forwarded": "for=192.0.2.2"}, STRANGER),
        (PROXY, {"X-Forwarded-For": "192.0.2.1"}, "192.0.2.1"),
        (PROXY, {"X-Forwarded-For": "192.0.2.9, 192.0.2.1:4711, 10.1.1.1, fd00::1"}, "192.0.2.1"),
        (PROXY, {"X-Forwarded-For": "192.0.2.9", "x-forwarded-for": "192.0.2.1"}, "192.0.2.1"),
        (PROXY, {"X-Forwarded-For": "10.2.2.2, 10.1.1.1"}, "10.2.2.2"),
        (
            PROXY,
            {"Forwarded": 'for=192.0.2.9, For="[2001:db8::1]:80";proto=https, for=10.1.1.1'},
            "2001:db8::1",
        ),
        (PROXY, {"Forwarded": "for=192.0.2.1", "X-Forwarded-For": "::ffff:192.0.2.1"}, "192.0.2.1"),
    ],
)
def test_the_source_is_the_last_address_that_is_no_trusted_proxy(server, source, headers, address):
    assert meets(server, source, headers, {"IpAddress": {"aws:SourceIp": address}})
    assert not meets(server, source, headers, {"NotIpAddress": {"aws:SourceIp": address}})


def test_a_withheld_address_is_in_no_range(server):
    anywhere = {"IpAddress": {"aws:SourceIp": ["0.0.0.0/0", "::/0"]}}
    assert not meets(server, PROXY, {"X-Forwarded-For": "192.0.2.9, unknown"}, anywhere)


@pytest.mark.parametrize(
    ("source", "headers", "scheme"),
    [
        (PROXY, {}, "http"),
        (STRANGER, {"X-Forwarded-Proto": "https", "Forwarded": "proto=https"}, "http"),
        (PROXY, {"X-Forwarded-Proto": "HTTPS"}, "https"),
        (PROXY, {"X-Forwarded-Proto": "https, http"}, "http"),
        (PROXY, {"Forwarded": "for=192.0.2.1;proto=https"}, "https"),
        (PROXY, {"Forwarded": "proto=https, for=192.0.2.1"}, "http"),
        (PROXY, {"Forwarded": "proto=https", "X-Forwarded-Proto": "http"}, "http"),
    ],
)
def test_the_scheme_counts_only_from_a_trusted_proxy(server, source, headers, scheme):
    url = ask(server, source, headers, "CreateQueue", QueueName="q").json()["QueueUrl"]
    assert url.startswith(f"{scheme}://")
    assert meets(server, source, headers, {"Bool": {"aws:SecureTransport": "true"}}) == (scheme == "https")


def test_tls_is_secure_transport(new_server, tmp_path):
    server = new_server("--memory", *make_pair(tmp_path).flags)
    assert meets(server, STRANGER, {"X-Forwarded-Proto": "http"}, {"Bool": {"aws:SecureTransport": "true"}})


def test_headers_that_name_different_clients_are_refused(server):
    reply = ask(server, PROXY, {"Forwarded": "for=192.0.2.9", "X-Forwarded-For": "192.0.2.1"}, "ListQueues")
    assert (reply.status, "name different clients" in reply.text) == (400, True)


@pytest.mark.parametrize("text", ["proxy.test", "10.0.0.0/33", "10.0.0.0/"])
def test_a_bad_range_is_named(tmp_path, text):
    result = run_sluice(
        "serve", "--memory", "--listen", "127.0.0.1:0", "--trusted-proxy", text, home=tmp_path
    )
    assert (result.returncode, f"not '{text}'" in result.stderr) == (2, True)


@pytest.mark.parametrize(("scheme", "status"), [("http", 403), ("https", 200)])
def test_a_console_call_from_an_unknown_address_is_secure_only_over_tls(new_server, scheme, status):
    server = new_server("--memory", "--trusted-proxy", "127.0.0.1")
    user = User(server, allow("sqs:*", Condition={"Bool": {"aws:SecureTransport": "true"}}))
    with requests.Session() as browser:
        browser.trust_env = False
        browser.headers.update({"Origin": server.endpoint, "X-Sluice-Console": "none"})
        key = {"AccessKeyId": user.key, "SecretAccessKey": user.secret}
        ticket = browser.post(f"{server.endpoint}/console/sign-in", json=key, timeout=30).json()["Ticket"]
        browser.headers.update(
            {
                "Origin": server.endpoint.replace("http", scheme),
                "X-Sluice-Console": ticket,
                "X-Forwarded-For": "unknown",
                "X-Forwarded-Proto": scheme,
            }
        )
        reply = browser.post(f"{server.endpoint}/console/call/sqs/ListQueues", json={}, timeout=30)
    assert reply.status_code == status, reply.text


def test_an_earlier_verdict_holds_for_no_other_caller_address_scheme_action_or_queue(server):
    """Nothing is edited between the calls, and they share a connection, so that the server may remember."""
    mine, other = (ask(server, PROXY, {}, "CreateQueue", QueueName=n).json()["QueueUrl"] for n in ("a", "b"))
    office = {"IpAddress": {"aws:SourceIp": "192.0.2.1"}, "Bool": {"aws:SecureTransport": "true"}}
    user = User(server, allow("sqs:SendMessage", "arn:aws:sqs:*:*:a", Condition=office))
    stranger = User(server)
    right = (user, "192.0.2.1", "https", "SendMessage", mine)
    wrong = [[stranger], ["192.0.2.2", "unknown"], ["http"], ["PurgeQueue"], [other]]
    cases = list(itertools.product(*([one, *others] for one, others in zip(right, wrong, strict=True))))
    with Connection(server, source=PROXY) as connection:
        for case in cases + cases:
            who, address, scheme, action, url = case
            members = {"QueueUrl": url} | ({"MessageBody": "x"} if action == "SendMessage" else {})
            headers = {"X-Forwarded-For": address, "X-Forwarded-Proto": scheme}
            reply = connection.ask(
                call(server, action, members, headers=headers, key=who.key, secret=who.secret)
            )
            assert reply.status == (200 if case == right else 403), (case, reply.text)
