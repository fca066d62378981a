"""Signature Version 4, as botocore's own signer makes it, and what stands in for it under --no-auth."""

import hashlib
import http.client
import re
import subprocess
from datetime import UTC, datetime, timedelta
from unittest import mock
from urllib.parse import urlsplit

import pytest
from botocore.auth import SigV4Auth, SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from support.clients import ACCESS_KEY, REGION, SECRET_KEY, TIMEOUT_S, json_request, query_request
from support.queues import Queue, refused

LIST_JSON = json_request("ListQueues", {})
LIST_QUERY = query_request("ListQueues", {})
MISMATCH = "The request signature we calculated does not match the signature you provided."


def signed(server, method="POST", path="/", *, headers=None, body=b"", params=None, **options):
    """Options: signer, token, service, region, and minutes by which the client's clock is ahead."""
    request = AWSRequest(method, server.endpoint + path, headers=headers, data=body, params=params)
    credentials = Credentials(ACCESS_KEY, SECRET_KEY, options.get("token"))
    signer = options.get("signer", SigV4Auth)(
        credentials, options.get("service", "sqs"), options.get("region", REGION)
    )
    now = datetime.now(UTC).replace(tzinfo=None) + timedelta(minutes=options.get("minutes", 0))
    with mock.patch("botocore.auth.get_current_datetime", return_value=now):
        signer.add_auth(request)
    url = urlsplit(request.prepare().url)
    target = url.path + (f"?{url.query}" if url.query else "")
    return {"method": method, "target": target, "headers": list(request.headers.items()), "body": body}


def send(server, method, target, headers=(), body=b""):
    """Sends exactly this, with nothing tidied, and returns the status and the text."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=TIMEOUT_S)
    connection.putrequest(method, target, skip_host="Host" in dict(headers), skip_accept_encoding=True)
    for name, value in [*headers, ("Content-Length", len(body))]:
        connection.putheader(name, value)
    connection.endheaders(body)
    with connection.getresponse() as reply:
        answer = reply.status, reply.read().decode()
    connection.close()
    return answer


def with_header(request, name, value):
    """None takes the header out."""
    others = [header for header in request["headers"] if header[0] != name]
    return request | {"headers": others if value is None else [*others, (name, value)]}


def assert_accepted(server, request):
    status, text = send(server, **request)
    assert status == 200, text


def assert_refused(server, request, status, *parts):
    actual_status, text = send(server, **request)
    assert actual_status == status, text
    for part in parts:
        assert part in text
    return text


@pytest.fixture
def plain_queue(server):
    return Queue.create(server.client())


@pytest.mark.parametrize(
    ("wrong", "code", "message"),
    [
        ({"key": "other"}, "InvalidClientTokenId", "The security token included in the request is invalid."),
        ({"secret": "other"}, "SignatureDoesNotMatch", MISMATCH),
    ],
)
def test_a_wrong_key_gets_amazons_error_and_a_hint(server, protocol, wrong, code, message):
    with refused(code, status=403) as caught:
        server.client(protocol=protocol, **wrong).list_queues()
    text = caught.value.response["Error"]["Message"]
    assert text.startswith(message)
    assert "sluice env" in text
    assert "--no-auth" in text


def test_an_unsigned_request_is_refused_before_its_body_is_parsed(server):
    reply = server.request(headers=LIST_JSON["headers"], body=b"{not json", signed=False)
    assert reply.status_code == 403
    assert reply.headers["x-amzn-query-error"] == "MissingAuthenticationToken;Sender"
    assert reply.json()["message"].startswith(f"Access to the resource {server.endpoint}/ is denied.")


def test_a_key_may_be_any_text(new_server):
    key, secret = "a/b, c=d", "pässword with / and " + "x" * 100
    server = new_server("--memory", env={"SLUICE_ACCESS_KEY_ID": key, "SLUICE_SECRET_ACCESS_KEY": secret})
    assert "QueueUrls" not in server.client(key=key, secret=secret).list_queues()


def test_any_region_may_sign(server):
    for number in range(40):
        assert_accepted(server, signed(server, **LIST_JSON, region=f"region-{number % 20}"))
    assert_refused(server, signed(server, **LIST_JSON, region=""), 403, "scoped to a valid region, not ''. ")


@pytest.mark.parametrize("call", [LIST_JSON, LIST_QUERY])
def test_the_scope_must_name_the_service(server, call):
    request = signed(server, **call, service="sns")
    assert_refused(server, request, 403, "Credential should be scoped to correct service: 'sqs'. ")


@pytest.mark.parametrize("minutes", [-14, -6, 6, 14])
def test_a_clock_within_fifteen_minutes_will_do(server, minutes):
    assert_accepted(server, signed(server, **LIST_JSON, minutes=minutes))


def test_a_clock_further_off_is_refused(server):
    time = r"\d{8}T\d{6}Z"
    old = assert_refused(server, signed(server, **LIST_JSON, minutes=-16), 403, "#InvalidSignatureException")
    assert re.search(rf'"Signature expired: {time} is now earlier than {time} \({time} - 15 min\.\)"', old)
    request = signed(server, **LIST_QUERY, minutes=16)
    assert_refused(server, request, 403, "<Code>SignatureDoesNotMatch</Code>", "Signature not yet current: ")


def test_the_time_may_come_from_the_date_header(server):
    request = signed(server, headers=LIST_JSON["headers"] | {"Date": "to be replaced"}, body=b"{}")
    assert "X-Amz-Date" not in dict(request["headers"])
    assert_accepted(server, request)


def test_the_spaces_after_the_commas_are_optional(server):
    request = signed(server, **LIST_JSON)
    tight = dict(request["headers"])["Authorization"].replace(", ", ",")
    assert_accepted(server, with_header(request, "Authorization", tight))


@pytest.mark.parametrize("value", ["Bearer x", "AWS4-HMAC-SHA256 Credential=a/b", ""])
def test_a_malformed_authorization_header_is_incomplete(server, value):
    request = with_header(signed(server, **LIST_QUERY), "Authorization", value)
    assert_refused(server, request, 400, "<Code>IncompleteSignature</Code>")


def test_a_session_token_is_just_another_signed_header(server):
    request = signed(server, **LIST_JSON, token="left over")
    assert_accepted(server, request)
    assert_refused(server, with_header(request, "X-Amz-Security-Token", "other"), 403, MISMATCH)


def test_header_values_are_trimmed_collapsed_and_joined(server):
    request = signed(server, headers=LIST_JSON["headers"] | {"X-Note": "a b,c"}, body=b"{}")
    request = with_header(request, "X-Note", " a \t  b ")
    request["headers"].append(("x-NOTE", "c"))
    assert_accepted(server, request)


def test_a_declared_digest_is_checked_against_the_body(server):
    def declaring(digest):
        return signed(server, headers=LIST_JSON["headers"] | {"X-Amz-Content-SHA256": digest}, body=b"{}")

    request = declaring(hashlib.sha256(b"{}").hexdigest())
    assert_accepted(server, request)
    assert_refused(server, request | {"body": b"{ }"}, 403, "x-amz-content-sha256")
    assert_refused(server, declaring("UNSIGNED-PAYLOAD"), 403, "The body must be signed")


@pytest.mark.parametrize("path", ["/000000000000/a%20b", "//000000000000/./x/../q/"])
def test_the_path_is_normalised_and_encoded_twice(server, plain_queue, path):
    assert_accepted(
        server, signed(server, path=path, **json_request("GetQueueUrl", {"QueueName": plain_queue.name}))
    )


def test_a_query_is_signed_either_encoded_afresh_or_as_written(server, plain_queue):
    path = urlsplit(plain_queue.url).path
    from_parameters = signed(server, "GET", path, params={"MessageBody": "a b~é", "Action": "SendMessage"})
    assert "a+b" in from_parameters["target"]
    assert_accepted(server, from_parameters)
    assert_accepted(server, signed(server, "GET", f"{path}?MessageBody=c+d:%c3%a9&Action=SendMessage&bare"))
    assert [message["Body"] for message in plain_queue.drain()] == ["a b~é", "c d:é"]


def test_a_presigned_link_lasts_fifteen_minutes_whatever_it_says(server):
    def link(minutes, expires):
        def signer(*arguments):
            return SigV4QueryAuth(*arguments, expires=expires)

        return signed(server, "GET", "/?Action=ListQueues", signer=signer, minutes=minutes, token="t")

    assert link(0, 1)["headers"] == []
    assert_accepted(server, link(-6, 1))
    assert_refused(server, link(-16, 3600), 403, "Signature expired")
    request = link(0, 300)
    assert_refused(server, request | {"target": request["target"] + "&MaxResults=1"}, 403, MISMATCH)


def test_curl_can_sign(server):
    command = ["curl", "-qsS", "--noproxy", "*", "--aws-sigv4", f"aws:amz:{REGION}:sqs"]
    command += ["--user", f"{ACCESS_KEY}:{SECRET_KEY}", "-d", "Action=ListQueues", f"{server.endpoint}/"]
    assert "<ListQueuesResponse" in subprocess.check_output(command, text=True, timeout=TIMEOUT_S)


def test_no_signed_part_can_change(server):
    request = signed(server, **LIST_JSON)
    for changed in [
        request | {"body": b"{ }"},
        request | {"target": "/000000000000/q"},
        request | {"target": "/?a=b"},
        with_header(request, "X-Amz-Target", "AmazonSQS.CreateQueue"),
        with_header(request, "Host", "elsewhere"),
    ]:
        assert_refused(server, changed, 403, MISMATCH)


def test_an_unsigned_target_is_refused(server):
    request = signed(server, headers={"Content-Type": "application/x-amz-json-1.0"}, body=b"{}")
    assert_refused(server, with_header(request, "X-Amz-Target", "AmazonSQS.ListQueues"), 400, "x-amz-target")


def test_an_unsigned_content_type_cannot_turn_a_message_into_a_form(server, plain_queue):
    text = f"&Action=DeleteQueue&QueueUrl={plain_queue.url}&"
    call = json_request("SendMessage", {"QueueUrl": plain_queue.url, "MessageBody": text})
    request = signed(server, headers={"X-Amz-Target": "AmazonSQS.SendMessage"}, body=call["body"])
    assert_refused(server, with_header(request, "Content-Type", "application/x-www-form-urlencoded"), 404)
    assert_accepted(server, with_header(request, "Content-Type", "application/x-amz-json-1.0"))
    assert plain_queue.receive_one()["Body"] == text


def test_an_unsigned_content_type_cannot_hide_a_form(server):
    request = signed(server, path="/?Action=ListQueues", body=b"QueueNamePrefix=x")
    assert_refused(server, with_header(request, "Content-Type", "text/plain"), 404)


def test_dot_segments_cannot_aim_a_request_at_another_queue(server, plain_queue):
    other = Queue.create(server.client())
    request = signed(
        server, path=urlsplit(plain_queue.url).path, **query_request("SendMessage", {"MessageBody": "x"})
    )
    assert_accepted(server, request | {"target": f"{request['target']}/000000000000/{other.name}/../.."})
    assert (plain_queue.counts(), other.counts()) == ((1, 0, 0), (0, 0, 0))


FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
PAGES = {
    "cross-origin form": ("POST", {"Origin": "http://page.test"}),
    "sandboxed frame": ("POST", {"Origin": "null"}),
    "form in an old browser": ("POST", {"User-Agent": FIREFOX, "Accept-Language": "en"}),
    "image on localhost": ("GET", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"}),
    "image on plain http": ("GET", {"Host": "0.0.0.0", "User-Agent": FIREFOX}),
    "rebound name": (
        "GET",
        {"Host": "page.test", "User-Agent": "Boto3", "Accept-Language": "*", "Authorization": "x"},
    ),
    "rebound name, blank language": (
        "GET",
        {"Host": "page.test", "User-Agent": "curl", "Accept-Language": ""},
    ),
}
PROGRAMS = {
    "curl": ("GET", {"Host": "sluice.internal:9324", "User-Agent": "curl/8.5.0"}),
    "a signature that makes no sense": ("POST", {"Authorization": "AWS4-HMAC-SHA256 x"}),
    "Node's fetch": ("GET", {"User-Agent": "node", "Accept-Language": "*", "Sec-Fetch-Mode": "cors"}),
    "PowerShell": ("POST", {"User-Agent": "Mozilla/5.0 (Linux) PowerShell/7.4.0"}),
}


def test_no_auth_takes_any_program_and_no_web_page(new_server, protocol):
    server = new_server("--memory", "--no-auth")
    sqs = server.client(protocol=protocol, key="any", secret="thing")
    for client, (method, headers) in (PAGES | PROGRAMS).items():
        status, text = send(server, method, "/?Action=CreateQueue&QueueName=made", list(headers.items()))
        assert status == (403 if client in PAGES else 200), (client, text)
        assert ("QueueUrls" in sqs.list_queues()) == (client in PROGRAMS), client


def test_a_preflight_gets_no_cors_header(new_server):
    headers = {"Origin": "http://page.test", "Access-Control-Request-Method": "POST"}
    reply = new_server("--memory", "--no-auth").request("OPTIONS", headers=headers, signed=False)
    assert reply.status_code == 404
    assert not [name for name in reply.headers if name.lower().startswith("access-control")]


def test_each_refused_signature_has_an_audit_line(new_server):
    server = new_server("--memory")
    good = signed(server, **LIST_JSON)
    too_large = LIST_JSON | {"body": b" " * 100_000}
    for number, (why, request) in enumerate(
        [
            ("IncompleteSignature", with_header(good, "Authorization", "AWS4-HMAC-SHA256 nonsense")),
            ("MissingAuthenticationToken", with_header(good, "Authorization", None)),
            ("SignatureDoesNotMatch", signed(server, service="sns", **LIST_JSON)),
            ("SignatureDoesNotMatch", signed(server, minutes=20, **LIST_JSON)),
            ("MissingAuthenticationToken", with_header(signed(server, **too_large), "Authorization", None)),
            (
                "IncompleteSignature",
                {"method": "GET", "target": "/metrics", "headers": [("Authorization", "AWS4-HMAC-SHA256 x")]},
            ),
        ]
    ):
        assert send(server, **request)[0] in (400, 403)
        assert re.findall(r'audit refused {"why":"(\w+)"', server.log)[number:] == [why]


def test_an_unsigned_header_cannot_change_where_urls_lead(server):
    queue = Queue.create(server.client())
    request = signed(server, **json_request("GetQueueUrl", {"QueueName": queue.name}))
    status, text = send(server, **with_header(request, "X-Sluice-Host", "elsewhere.invalid"))
    assert status == 200 and f'"{queue.url}"' in text
