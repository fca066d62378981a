"""The config file's `users:` and `roles:`."""

import pytest

from support.identities import BUILT_IN, Signer, denied
from support.queues import refused
from support.server import run_sluice

FILE = """
users:
  shipper:
    SecretAccessKey: ${SECRET}
    ManagedPolicyArns: [AmazonSQSReadOnlyAccess]
    Tags: {team: red}
    Policies:
      own:
        Statement: {Effect: Allow, Action: "sqs:*", Resource: "arn:aws:sqs:*:*:${aws:username}-*"}
roles:
  shop:
    AssumeRolePolicyDocument: lambda.amazonaws.com
    Description: Takes orders
    MaxSessionDuration: 7200
    ManagedPolicyArns: AWSLambdaRole
"""


@pytest.fixture
def server(new_server):
    return new_server("--config", "sluice.yaml", env={"SECRET": "first"}, start=False)


def apply(server, text):
    if server.running:
        server.stop()
    (server.home / "sluice.yaml").write_text(text)
    return server.start().client("iam")


def signer(server, key="shipper", secret="first"):
    return Signer(server, {"AccessKeyId": key, "SecretAccessKey": secret})


def assert_disabled(who):
    with refused("InvalidClientTokenId", status=403):
        who.whoami()


def test_users_and_roles_are_made_once(server):
    iam = apply(server, FILE)
    sqs = signer(server).client()
    sqs.create_queue(QueueName="shipper-orders")
    sqs.list_queues()
    with denied():
        sqs.create_queue(QueueName="orders")
    assert iam.list_user_tags(UserName="shipper")["Tags"] == [{"Key": "team", "Value": "red"}]
    role = iam.get_role(RoleName="shop")["Role"]
    assert role["AssumeRolePolicyDocument"]["Statement"][0]["Principal"] == {
        "Service": "lambda.amazonaws.com"
    }
    assert (role["Description"], role["MaxSessionDuration"]) == ("Takes orders", 7200)

    changes = server.log.count("audit changed")
    assert server.log.count('"who":"config file","action":"iam:CreateUser"') == 1
    apply(server, FILE)
    assert server.log.count("audit changed") == changes
    assert "first" not in server.log


def test_what_the_file_no_longer_grants_is_taken_back(server):
    iam = apply(server, FILE)
    iam.attach_user_policy(UserName="shipper", PolicyArn=BUILT_IN + "IAMReadOnlyAccess")
    server.env["SECRET"] = "second"
    apply(server, "users: {Shipper: {AccessKeyId: renewed, SecretAccessKey: '${SECRET}'}}")
    assert_disabled(signer(server))
    theirs = signer(server, "renewed", "second").client("iam")
    assert theirs.list_user_policies(UserName="shipper")["PolicyNames"] == []
    attached = theirs.list_attached_user_policies(UserName="shipper")["AttachedPolicies"]
    assert [one["PolicyName"] for one in attached] == ["IAMReadOnlyAccess"]
    assert theirs.list_attached_role_policies(RoleName="shop")["AttachedPolicies"] == []


def test_taking_a_user_out_disables_it_and_no_other(server):
    iam = apply(server, FILE)
    iam.create_user(UserName="manual")
    extra, manual = (
        Signer(server, iam.create_access_key(UserName=n)["AccessKey"]) for n in ("shipper", "manual")
    )
    apply(server, "queues:\n")
    assert_disabled(signer(server))
    assert_disabled(extra)
    manual.whoami()
    apply(server, FILE)
    signer(server).whoami()


def test_a_restart_does_not_revive_a_disabled_key(server):
    apply(server, FILE).update_access_key(UserName="shipper", AccessKeyId="shipper", Status="Inactive")
    apply(server, FILE)
    assert_disabled(signer(server))
    server.env["SECRET"] = "second"
    apply(server, FILE)
    signer(server, secret="second").whoami()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (
            "users: {a: {SecretAccessKey: hunter2}}",
            "users.a.SecretAccessKey: A secret comes from the environment",
        ),
        ("users: {a: {SecretAccessKey: '${UNSET}'}}", "The environment variable UNSET is not set."),
        ("users: {test-root-key: {SecretAccessKey: '${HOME}'}}", "already belongs to root"),
        ("users: {a: , A: }", "only in letter case"),
        ("users: {a b: }", "users.a b: The specified value for userName is invalid"),
        ("users: {a: {ManagedPolicyArns: [Nope]}}", "There is no managed policy Nope."),
        (
            "users: {a: {Policies: {p: {Statement: {Effect: Yes}}}}}",
            "users.a.Policies.p: A statement's Effect",
        ),
        ("roles: {r: }", "roles.r: A role needs an AssumeRolePolicyDocument."),
    ],
)
def test_a_mistake_names_its_place(tmp_path, text, complaint):
    (tmp_path / "f.yaml").write_text(text)
    result = run_sluice("serve", "--listen", "127.0.0.1:0", "--memory", "--config", "f.yaml", home=tmp_path)
    assert result.returncode == 1
    assert "f.yaml:1: " in result.stderr
    assert complaint in result.stderr
    assert "hunter2" not in result.stderr
