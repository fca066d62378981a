"""IAM's and STS's actions, as the AWS CLI and Terraform call them."""

import datetime
import json
import re

import pytest

from support.identities import (
    BUILT_IN,
    ROOT,
    Role,
    Signer,
    User,
    allow,
    denied,
    deny,
    policy,
    some_name,
    trusting,
)
from support.queues import refused
from support.server import ACCOUNT

ANYTHING = policy(allow("*"))
LAMBDA = trusting({"Service": "lambda.amazonaws.com"})


@pytest.fixture
def iam(server, shared_client):
    return shared_client("iam")


def missing():
    return refused("NoSuchEntity", status=404)


def conflict(code="DeleteConflict"):
    return refused(code, status=409)


def unknown_key():
    return refused("InvalidClientTokenId", status=403)


def test_a_role_reads_back_as_terraform_needs_and_is_deleted_last(iam):
    name, tags = some_name(), [{"Key": "team", "Value": "a b"}]
    tricky = policy(allow("sqs:*", Condition={"StringEquals": {"aws:userid": "a+b %41 é"}}))
    made = iam.create_role(RoleName=name, Path="/a/", AssumeRolePolicyDocument=LAMBDA, Tags=tags)["Role"]
    assert re.fullmatch("AROA[A-Z2-7]{17}", made["RoleId"])
    assert made["Arn"] == f"arn:aws:iam::{ACCOUNT}:role/a/{name}"
    assert (made["AssumeRolePolicyDocument"], made["Tags"]) == (json.loads(LAMBDA), tags)
    assert iam.get_role(RoleName=name.upper())["Role"] == made
    with conflict("EntityAlreadyExists"):
        iam.create_role(RoleName=name.upper(), AssumeRolePolicyDocument=LAMBDA)

    iam.update_role(RoleName=name, MaxSessionDuration=7200)
    iam.update_role_description(RoleName=name, Description="<shop>")
    iam.untag_role(RoleName=name, TagKeys=["team"])
    role = iam.get_role(RoleName=name)["Role"]
    assert (role["MaxSessionDuration"], role["Description"], role.get("Tags")) == (7200, "<shop>", None)

    managed = BUILT_IN + "service-role/AWSLambdaSQSQueueExecutionRole"
    iam.put_role_policy(RoleName=name, PolicyName="logs", PolicyDocument=tricky)
    iam.attach_role_policy(RoleName=name, PolicyArn=managed)
    assert iam.list_role_policies(RoleName=name)["PolicyNames"] == ["logs"]
    assert iam.get_role_policy(RoleName=name, PolicyName="logs")["PolicyDocument"] == json.loads(tricky)
    assert iam.list_attached_role_policies(RoleName=name)["AttachedPolicies"] == [
        {"PolicyName": "AWSLambdaSQSQueueExecutionRole", "PolicyArn": managed}
    ]
    assert iam.list_instance_profiles_for_role(RoleName=name)["InstanceProfiles"] == []
    with conflict():
        iam.delete_role(RoleName=name)
    iam.delete_role_policy(RoleName=name, PolicyName="logs")
    with conflict():
        iam.delete_role(RoleName=name)
    iam.detach_role_policy(RoleName=name, PolicyArn=managed)
    iam.delete_role(RoleName=name)
    with missing():
        iam.get_role(RoleName=name)


def test_a_users_keys_are_made_disabled_and_deleted(server, iam):
    user, other = User(server), User(server)
    assert user.whoami() == user.arn
    second = Signer(server, iam.create_access_key(UserName=user.name)["AccessKey"])
    with conflict("LimitExceeded"):
        iam.create_access_key(UserName=user.name)
    with missing():
        iam.delete_access_key(UserName=other.name, AccessKeyId=user.key)

    iam.update_access_key(UserName=user.name, AccessKeyId=user.key, Status="Inactive")
    listed = iam.list_access_keys(UserName=user.name)["AccessKeyMetadata"]
    assert [(key["AccessKeyId"], key["Status"]) for key in listed] == [
        (user.key, "Inactive"),
        (second.key, "Active"),
    ]
    with unknown_key():
        user.whoami()
    with refused("SignatureDoesNotMatch", status=403):
        server.client("sts", key=second.key, secret=user.secret).get_caller_identity()

    iam.update_user(UserName=user.name, NewUserName=user.name + "2", NewPath="/moved/")
    name = user.name + "2"
    assert second.whoami() == f"arn:aws:iam::{ACCOUNT}:user/moved/{name}"
    with conflict():
        iam.delete_user(UserName=name)
    for key in (user.key, second.key):
        iam.delete_access_key(UserName=name, AccessKeyId=key)
    with unknown_key():
        second.whoami()
    assert iam.list_groups_for_user(UserName=name)["Groups"] == []
    assert iam.list_mfa_devices(UserName=name)["MFADevices"] == []
    iam.delete_user(UserName=name)


def test_a_user_may_be_left_to_manage_its_own_keys(server):
    user, other = User(server, allow("iam:*AccessKey*", "arn:aws:iam::*:user/${aws:username}")), User(server)
    assert user.client("iam").create_access_key()["AccessKey"]["UserName"] == user.name
    with denied("iam:CreateAccessKey", other.arn):
        user.client("iam").create_access_key(UserName=other.name)


def test_nobody_chooses_a_key_through_the_api(server):
    members = {"UserName": User(server).name, "AccessKeyId": "mine", "SecretAccessKey": "mine"}
    body = "&".join(
        f"{k}={v}" for k, v in {"Action": "PutAccessKey", "Version": "2010-05-08", **members}.items()
    )
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    assert server.request(headers=headers, body=body.encode(), service="iam").status_code == 403


def test_a_managed_policys_default_version_is_the_one_in_force(server, iam):
    user = User(server)
    sqs = user.client()
    arn = iam.create_policy(PolicyName=some_name(), PolicyDocument=ANYTHING)["Policy"]["Arn"]
    iam.attach_user_policy(UserName=user.name, PolicyArn=arn)
    sqs.list_queues()
    iam.create_policy_version(PolicyArn=arn, PolicyDocument=policy(deny("*")), SetAsDefault=True)
    with denied("explicit deny in an identity-based policy"):
        sqs.list_queues()
    described = iam.get_policy(PolicyArn=arn)["Policy"]
    assert (described["DefaultVersionId"], described["AttachmentCount"]) == ("v2", 1)
    assert [v["VersionId"] for v in iam.list_policy_versions(PolicyArn=arn)["Versions"]] == ["v2", "v1"]
    assert iam.get_policy_version(PolicyArn=arn, VersionId="v1")["PolicyVersion"]["Document"] == json.loads(
        ANYTHING
    )
    assert [u["UserName"] for u in iam.list_entities_for_policy(PolicyArn=arn)["PolicyUsers"]] == [user.name]
    with conflict():
        iam.delete_policy_version(PolicyArn=arn, VersionId="v2")
    iam.set_default_policy_version(PolicyArn=arn, VersionId="v1")
    sqs.list_queues()
    iam.delete_policy_version(PolicyArn=arn, VersionId="v2")
    with conflict():
        iam.delete_policy(PolicyArn=arn)
    iam.detach_user_policy(UserName=user.name, PolicyArn=arn)
    iam.delete_policy(PolicyArn=arn)
    with missing():
        iam.attach_user_policy(UserName=user.name, PolicyArn=arn)


def test_built_in_policies_are_read_but_never_changed(iam):
    arn = BUILT_IN + "AmazonSQSFullAccess"
    version = iam.get_policy_version(PolicyArn=arn, VersionId="v1")["PolicyVersion"]
    assert version["Document"]["Statement"] == [allow(["sqs:*"])]
    with denied("built-in"):
        iam.create_policy_version(PolicyArn=arn, PolicyDocument=ANYTHING, SetAsDefault=True)
    pages = iam.get_paginator("list_policies").paginate(Scope="AWS", PaginationConfig={"PageSize": 4})
    assert len({p["Arn"] for page in pages for p in page["Policies"]}) == 21


def test_a_look_alike_policy_does_not_pass_for_the_one_that_may_be_attached(server, iam):
    allowed = BUILT_IN + "AmazonSNSReadOnlyAccess"
    user = User(server, allow("iam:AttachUserPolicy", Condition={"ArnEquals": {"iam:PolicyARN": allowed}}))
    twin = iam.create_policy(PolicyName="AmazonSNSReadOnlyAccess", PolicyDocument=ANYTHING)["Policy"]["Arn"]
    with denied():
        user.client("iam").attach_user_policy(UserName=user.name, PolicyArn=twin)
    user.client("iam").attach_user_policy(UserName=user.name, PolicyArn=allowed)
    iam.delete_policy(PolicyArn=twin)


def test_listings_come_in_pages(iam):
    path = f"/{some_name()}/"
    names = sorted(iam.create_user(UserName=some_name(), Path=path)["User"]["UserName"] for _ in range(5))
    pages = iam.get_paginator("list_users").paginate(PathPrefix=path, PaginationConfig={"PageSize": 2})
    assert [[user["UserName"] for user in page["Users"]] for page in pages] == [
        names[:2],
        names[2:4],
        names[4:],
    ]


def test_bad_input_is_refused_with_its_cause(server, iam):
    name = User(server).name
    unknown = policy(allow("*", Condition={"StringSoundsLike": {"aws:username": "a"}}))
    with refused("MalformedPolicyDocument", "The condition operator StringSoundsLike is not known."):
        iam.put_user_policy(UserName=name, PolicyName="p", PolicyDocument=unknown)
    with refused("MalformedPolicyDocument", "This policy contains invalid Json"):
        iam.create_role(RoleName=some_name(), AssumeRolePolicyDocument="{")
    with conflict("LimitExceeded"):
        iam.put_user_policy(UserName=name, PolicyName="p", PolicyDocument=policy(allow(["sqs:a"] * 2000)))
    with refused("ValidationError"):
        iam.create_user(UserName="a/b")
    with refused("InvalidInput", "Sluice does not implement PermissionsBoundary."):
        iam.create_user(UserName=some_name(), PermissionsBoundary=BUILT_IN + "AWSDenyAll")
    with refused("InvalidAction"):
        iam.create_group(GroupName="g")
    assert iam.list_user_policies(UserName=name)["PolicyNames"] == []


def test_a_simulation_gives_the_decision_and_the_policy_behind_it(server, iam):
    near = {"IpAddress": {"aws:SourceIp": "10.0.0.0/8"}}
    user = User(server, allow("sqs:Send*"), deny("sqs:Purge*"), allow("sqs:Receive*", Condition=near))
    actions = ["sqs:SendMessage", "sqs:PurgeQueue", "sqs:ReceiveMessage"]

    def simulate(**parameters):
        pages = iam.get_paginator("simulate_principal_policy").paginate(
            PolicySourceArn=user.arn, ActionNames=actions, **parameters
        )
        return [result for page in pages for result in page["EvaluationResults"]]

    results = simulate(PaginationConfig={"PageSize": 2})
    assert [result["EvalDecision"] for result in results] == ["allowed", "explicitDeny", "implicitDeny"]
    assert results[0]["MatchedStatements"] == [{"SourcePolicyId": "own"}]
    assert results[2]["MissingContextValues"] == ["aws:SourceIp"]
    entry = {"ContextKeyName": "aws:SourceIp", "ContextKeyValues": ["10.1.1.1"], "ContextKeyType": "ip"}
    assert simulate(ContextEntries=[entry])[2]["EvalDecision"] == "allowed"
    custom = iam.simulate_custom_policy(PolicyInputList=[ANYTHING], ActionNames=actions[:1])
    assert custom["EvaluationResults"][0]["EvalDecision"] == "allowed"


def test_anyone_with_a_key_may_ask_who_they_are(server, iam):
    assert server.client("sts").get_caller_identity()["Arn"] == iam.get_user()["User"]["Arn"] == ROOT
    user = User(server, deny("*"))
    identity = user.client("sts").get_caller_identity()
    assert (identity["Arn"], identity["UserId"], identity["Account"]) == (user.arn, user.id, ACCOUNT)


def test_a_role_is_assumed_only_with_its_trust(server):
    admin, plain = User(server, allow("*")), User(server)
    for by in (server, admin):
        with denied("sts:AssumeRole", "no resource-based policy"):
            Role(server, LAMBDA).assume(by)
    of_account = Role(server, trusting({"AWS": ROOT}))
    assert of_account.assume(admin).whoami() == f"arn:aws:sts::{ACCOUNT}:assumed-role/{of_account.name}/visit"
    with denied("no identity-based policy"):
        of_account.assume(plain)
    named = Role(server, trusting({"AWS": plain.arn}, Condition={"StringEquals": {"sts:ExternalId": "word"}}))
    named.assume(plain, ExternalId="word")
    with denied():
        named.assume(plain)
    with denied():
        server.client("sts").assume_role(RoleArn=named.arn + "x", RoleSessionName="visit")


def test_a_session_has_a_bounded_life_and_needs_its_token(server, iam):
    role = Role(server, trusting({"AWS": ROOT}))
    reply = server.client("sts").assume_role(RoleArn=role.arn, RoleSessionName="visit", DurationSeconds=900)
    left = reply["Credentials"]["Expiration"] - datetime.datetime.now(datetime.UTC)
    assert 600 < left.total_seconds() <= 900
    for seconds in (899, 3601):
        with refused("ValidationError"):
            role.assume(DurationSeconds=seconds)
    session = role.assume()
    for token in (None, "AAAA", reply["Credentials"]["SessionToken"]):
        with unknown_key():
            server.client("sts", key=session.key, secret=session.secret, token=token).get_caller_identity()

    session.whoami()
    iam.delete_role(RoleName=role.name)
    iam.create_role(RoleName=role.name, AssumeRolePolicyDocument=trusting({"AWS": ROOT}))
    with unknown_key():
        session.whoami()


def test_a_session_policy_only_narrows(server):
    role = Role(server, trusting({"AWS": ROOT}), allow(["sqs:ListQueues", "iam:ListUsers"]))
    for narrowing in (
        {"Policy": policy(allow("sqs:*"))},
        {"PolicyArns": [{"arn": BUILT_IN + "AmazonSQSFullAccess"}]},
    ):
        session = role.assume(**narrowing)
        session.client().list_queues()
        with denied("no session policy allows"):
            session.client("iam").list_users()
        with denied("no identity-based policy allows"):
            session.client().create_queue(QueueName="never")


def test_identities_survive_a_crash_and_their_secrets_are_not_on_disk(new_server):
    server = new_server()
    user = User(server, allow("sts:AssumeRole"))
    session = Role(server, trusting({"AWS": ROOT}), allow("sqs:*")).assume(user)
    server.crash_and_restart()
    assert user.whoami() == user.arn
    session.client().list_queues()
    server.stop()
    for path in filter(lambda path: path.is_file(), server.home.rglob("*")):
        content = path.read_bytes()
        assert not [s for s in (user.secret, session.secret, session.token) if s.encode() in content], path
