"""Users, roles and policies, as tests make them."""

import contextlib
import json
import uuid

import pytest
from botocore.exceptions import ClientError

from support.queues import Queue
from support.server import ACCOUNT

ROOT = f"arn:aws:iam::{ACCOUNT}:root"
BUILT_IN = "arn:aws:iam::aws:policy/"


def some_name():
    return f"n-{uuid.uuid4().hex[:12]}"


def allow(action, resource="*", **more):
    return {"Effect": "Allow", "Action": action, "Resource": resource, **more}


def deny(action, resource="*", **more):
    return allow(action, resource, Effect="Deny", **more)


def policy(*statements):
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


def trusting(principal, **more):
    return policy({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": principal, **more})


@contextlib.contextmanager
def denied(*parts):
    """Expects a denial whose message has each of the parts."""
    with pytest.raises(ClientError) as caught:
        yield
    reply = caught.value.response
    assert (reply["Error"]["Code"], reply["ResponseMetadata"]["HTTPStatusCode"]) == ("AccessDenied", 403), (
        reply
    )
    for part in parts:
        assert part in reply["Error"]["Message"]


class Signer:
    def __init__(self, server, credentials):
        self.server = server
        self.key = credentials["AccessKeyId"]
        self.secret = credentials["SecretAccessKey"]
        self.token = credentials.get("SessionToken")

    def client(self, service="sqs", **options):
        return self.server.client(service, key=self.key, secret=self.secret, token=self.token, **options)

    def at(self, queue, **options):
        """The same queue, as this signer."""
        return Queue(self.client(**options), queue.url)

    def whoami(self):
        return self.client("sts").get_caller_identity()["Arn"]


class User(Signer):
    def __init__(self, server, *statements, name=None, **parameters):
        self.iam = server.client("iam")
        self.name = name or some_name()
        made = self.iam.create_user(UserName=self.name, **parameters)["User"]
        self.arn, self.id = made["Arn"], made["UserId"]
        super().__init__(server, self.iam.create_access_key(UserName=self.name)["AccessKey"])
        if statements:
            self.grant(*statements)

    def grant(self, *statements):
        """In place of what it had."""
        self.iam.put_user_policy(UserName=self.name, PolicyName="own", PolicyDocument=policy(*statements))


class Role:
    def __init__(self, server, trust, *statements):
        self.server = server
        self.iam = server.client("iam")
        self.name = some_name()
        self.arn = self.iam.create_role(RoleName=self.name, AssumeRolePolicyDocument=trust)["Role"]["Arn"]
        if statements:
            self.iam.put_role_policy(RoleName=self.name, PolicyName="own", PolicyDocument=policy(*statements))

    def assume(self, by=None, **parameters):
        sts = (by or self.server).client("sts")
        reply = sts.assume_role(RoleArn=self.arn, RoleSessionName="visit", **parameters)
        return Signer(self.server, reply["Credentials"])
