"""The console's files, sessions and guards, over plain HTTP requests."""

import base64
import contextlib
import gzip
import re

import pytest
import requests

from support import clients
from support.certificates import make_pair
from support.commands import Commands
from support.functions import ECHO, zipped
from support.identities import ROOT, Role, User, allow, trusting
from support.queues import Queue

FILES = ["/", "/console/main.js", "/console/main.css", "/console/icon.svg"]


class Visitor:
    """Sends what the console's page would."""

    def __init__(self, server, verify=True):
        self.server = server
        self.verify = verify
        self.cookie, self.ticket = None, "none"

    def post(self, route, headers=None, **members):
        own = {"Origin": self.server.endpoint, "Cookie": self.cookie, "X-Sluice-Console": self.ticket}
        url = f"{self.server.endpoint}/console/{route}"
        return requests.post(url, json=members, headers=own | (headers or {}), verify=self.verify, timeout=60)

    def try_sign_in(self, **proof):
        reply = self.post("sign-in", **proof)
        if reply.ok:
            self.cookie, self.ticket = reply.headers["Set-Cookie"].split(";")[0], reply.json()["Ticket"]
        return reply

    def sign_in(self, key=clients.ACCESS_KEY, secret=clients.SECRET_KEY, **more):
        self.try_sign_in(AccessKeyId=key, SecretAccessKey=secret, **more).raise_for_status()
        return self

    def status(self, headers=None):
        return self.post("call/sqs/ListQueues", headers).status_code


@pytest.fixture
def commands(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda server: Commands(server, tmp_path, stack)


def link_in(text):
    return re.search(r"/#/sign-in/(\S+)", text)[1]


def test_all_of_the_console_is_under_200_kb_compressed(server):
    total = 0
    for path in FILES:
        packed = requests.get(
            server.endpoint + path, headers={"Accept-Encoding": "gzip"}, stream=True
        ).raw.read()
        plain = requests.get(server.endpoint + path, headers={"Accept-Encoding": "identity"})
        assert gzip.decompress(packed) == plain.content
        total += len(packed)
    assert total < 200_000
    assert set(re.findall(r'(?:src|href)="(.*?)"', requests.get(server.endpoint).text)) == set(FILES[1:])


def test_an_unchanged_file_is_not_sent_again(server):
    tags = [requests.get(server.endpoint + path).headers["ETag"] for path in FILES]
    for path, tag in zip(FILES, tags, strict=True):
        assert requests.get(server.endpoint + path, headers={"If-None-Match": tag}).status_code == 304
    assert requests.get(server.endpoint, headers={"If-None-Match": tags[1]}).status_code == 200


def test_the_content_policy_allows_nothing_inline_or_foreign(server):
    policy = requests.get(server.endpoint).headers["Content-Security-Policy"]
    directives = dict(part.split(None, 1) for part in policy.split("; "))
    assert set(directives.values()) == {"'none'", "'self'", "'script'"}
    assert directives["default-src"] == directives["frame-ancestors"] == "'none'"


def test_sdk_requests_to_the_same_path_still_reach_the_api(server):
    assert "<ListQueuesResponse" in server.request("GET", "/?Action=ListQueues").text
    assert requests.get(f"{server.endpoint}/?Action=ListQueues").status_code == 403


def test_the_cookie_is_http_only_and_same_site_and_secure_under_tls(server, new_server, tmp_path):
    key = {"AccessKeyId": clients.ACCESS_KEY, "SecretAccessKey": clients.SECRET_KEY}
    assert Visitor(server).try_sign_in(**key).headers["Set-Cookie"].endswith("; HttpOnly; SameSite=Strict")
    pair = make_pair(tmp_path)
    visitor = Visitor(new_server(*pair.flags), verify=pair.certificate)
    assert visitor.try_sign_in(**key).headers["Set-Cookie"].endswith("; HttpOnly; SameSite=Strict; Secure")
    assert visitor.status() == 200


@pytest.mark.parametrize(
    "proof",
    [
        {},
        {"AccessKeyId": clients.ACCESS_KEY},
        {"AccessKeyId": clients.ACCESS_KEY, "SecretAccessKey": "wrong"},
        {"AccessKeyId": "AKIAUNKNOWN", "SecretAccessKey": ""},
        {"AccessKeyId": 7, "SecretAccessKey": []},
        {"Link": ""},
        {"Link": "A" * 200},
    ],
)
def test_a_wrong_proof_signs_nobody_in(server, proof):
    reply = Visitor(server).try_sign_in(**proof)
    assert reply.status_code == 401
    assert "Set-Cookie" not in reply.headers


def test_a_session_needs_both_its_halves_and_its_own_origin(server):
    visitor, other = Visitor(server).sign_in(), Visitor(server).sign_in()
    assert visitor.status() == 200
    for half in ({"Cookie": None}, {"Cookie": other.cookie}, {"X-Sluice-Console": visitor.ticket[:-4]}):
        assert visitor.status(half) == 401
    for origin in (
        None,
        "null",
        "http://example.test",
        "http://127.0.0.1:1",
        f"{server.endpoint}.example.test",
    ):
        assert visitor.status({"Origin": origin}) == 403
    assert visitor.status({"X-Sluice-Console": None}) == 403
    assert Visitor(server).try_sign_in(Link=visitor.ticket).status_code == 401


def test_a_session_has_its_identitys_permissions_of_the_moment(server):
    user = User(server)
    visitor = Visitor(server).sign_in(user.key, user.secret)
    assert visitor.post("session").json()["Arn"] == user.arn
    assert "sqs:listqueues" in visitor.post("call/sqs/ListQueues").json()["message"].lower()
    user.grant(allow("sqs:ListQueues"))
    assert visitor.status() == 200
    user.iam.update_access_key(UserName=user.name, AccessKeyId=user.key, Status="Inactive")
    assert visitor.status() == 401


def test_a_roles_session_ends_with_the_role(server):
    role = Role(server, trusting({"AWS": ROOT}))
    signer = role.assume()
    visitor = Visitor(server).sign_in(signer.key, signer.secret, SessionToken=signer.token)
    assert role.name in visitor.post("session").json()["Arn"]
    role.iam.delete_role(RoleName=role.name)
    assert visitor.post("session").json()["__type"] == "InvalidClientTokenId"


def test_a_session_reaches_no_internal_action_and_makes_no_link(server):
    visitor = Visitor(server).sign_in()
    key = {"UserName": User(server).name, "AccessKeyId": "AKIAMINE", "SecretAccessKey": "mine"}
    assert visitor.post("call/iam/PutAccessKey", **key).status_code == 403
    assert visitor.post("call/console/CreateSignInLink").status_code == 403


def test_sessions_outlive_a_restart_but_not_a_sign_out_or_a_new_root_secret(new_server):
    server = new_server()
    staying, leaving = Visitor(server).sign_in(), Visitor(server).sign_in()
    assert "Max-Age=0" in leaving.post("sign-out").headers["Set-Cookie"]
    server.crash_and_restart()
    for visitor in (staying, leaving):
        visitor.cookie = re.sub(r"^sluice-\d+", f"sluice-{server.port}", visitor.cookie)
    assert (staying.status(), leaving.status()) == (200, 401)

    server.env["SLUICE_SECRET_ACCESS_KEY"] = "changed"
    server.restart()
    staying.cookie = re.sub(r"^sluice-\d+", f"sluice-{server.port}", staying.cookie)
    assert staying.status() == 401


def test_a_sign_out_still_holds_after_many_more(server):
    user = User(server, allow("sqs:ListQueues"))
    visitors = []
    for _ in range(110):
        visitors.append(Visitor(server).sign_in(user.key, user.secret))
        visitors[-1].post("sign-out").raise_for_status()
    assert {visitor.status() for visitor in visitors} == {401}
    assert Visitor(server).sign_in(user.key, user.secret).status() == 200


def test_only_a_session_may_send_a_large_body(server, shared_client):
    message = {"QueueUrl": Queue.create(shared_client("sqs")).url, "MessageBody": "x" * 200_000}
    assert Visitor(server).post("call/sqs/SendMessage", **message).status_code == 413
    assert Visitor(server).sign_in().post("call/sqs/SendMessage", **message).ok


def test_reading_a_functions_code_takes_the_right_to_get_the_function(server, functions):
    code = zipped({"index.js": ECHO})
    name = functions.create(code).name
    user = User(server, allow("lambda:GetFunctionConfiguration"))
    visitor = Visitor(server).sign_in(user.key, user.secret)
    assert visitor.post("call/lambda/GetFunctionCode", FunctionName=name).status_code == 403
    user.grant(allow("lambda:GetFunction"))
    assert (
        base64.b64decode(visitor.post("call/lambda/GetFunctionCode", FunctionName=name).json()["ZipFile"])
        == code
    )


def test_a_link_is_shown_only_on_a_terminal_and_works_once_as_its_maker(server, commands):
    user = User(server)
    sluice = commands(server)
    sluice.variables |= {"AWS_ACCESS_KEY_ID": user.key, "AWS_SECRET_ACCESS_KEY": user.secret}
    assert "only on a terminal" in sluice("console", status=1)
    assert "sign-in/" not in server.output + server.log

    link = link_in(sluice.on_terminal("console").finish()[1])
    visitor = Visitor(server)
    assert visitor.try_sign_in(Link=link).ok
    assert visitor.post("session").json()["Arn"] == user.arn
    assert Visitor(server).try_sign_in(Link=link).status_code == 401


def test_a_server_on_a_terminal_greets_with_a_link_that_signs_a_browser_in(server, commands, new_console):
    terminal = commands(server).on_terminal("serve", "--memory", "--listen", "127.0.0.1:0")
    terminal.expect("Try it")
    url = re.search(r"http://\S+/#/sign-in/\S+", terminal.shown.decode())[0]
    first, second = new_console(None), new_console(None)
    first.page.goto(url)
    first.expect_page("Overview")
    assert "sign-in" not in first.page.url
    assert first.page.evaluate("document.cookie") == ""
    second.page.goto(url)
    second.page.get_by_text("This link has been used or has expired.").wait_for()


def test_without_authentication_other_pages_and_rebound_names_stay_out(new_server, new_console):
    server = new_server("--no-auth", "--public-url", "http://queues.example.test")
    new_console(server).visit().expect_page("Overview")

    def status_at(host):
        return Visitor(server).status({"Host": host, "Origin": f"http://{host}"})

    assert {status_at(host) for host in ("localhost:1", "[::1]:1", "10.0.0.7", "queues.example.test")} == {
        200
    }
    assert {status_at(host) for host in ("example.test", "127.0.0.1.example.test", "notlocalhost")} == {403}
    assert Visitor(server).status({"Origin": "http://example.test"}) == 403
