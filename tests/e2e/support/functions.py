"""Functions as the tests see them."""

import base64
import contextlib
import io
import json
import subprocess
import uuid
import zipfile

import pytest

from support.queues import Queue, eventually
from support.server import BINARY, REPOSITORY

TRUST = {
    "Version": "2012-10-17",
    "Statement": [
        {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
    ],
}
NODE, PYTHON, PROVIDED = "nodejs22.x", "python3.13", "provided.al2023"
ECHO = "exports.handler = async (event) => event;"


def installed_sdks():
    """Installs them as `make run` does, but into the build directory. It is quick when they are there."""
    directory = REPOSITORY / "build" / "sdk"
    subprocess.run([BINARY, "install-sdks", "--sdk-dir", directory], check=True)
    return directory


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as z:
        for name, contents in files.items():
            z.writestr(name, contents)
    return archive.getvalue()


def allowing(*actions, resource="*"):
    return json.dumps(
        {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": actions, "Resource": resource}]}
    )


class Functions:
    """Makes functions, and what they need, on one server."""

    def __init__(self, server):
        self.server = server
        self.api, self.iam, self.sqs, self.logs = (
            server.client(name) for name in ("lambda", "iam", "sqs", "logs")
        )
        self.role = self.new_role("sqs:*", "sns:*", "logs:PutLogEvents")
        self.made = []

    def new_role(self, *actions, resource="*"):
        name = f"r-{uuid.uuid4().hex}"
        arn = self.iam.create_role(RoleName=name, AssumeRolePolicyDocument=json.dumps(TRUST))["Role"]["Arn"]
        if actions:
            self.iam.put_role_policy(
                RoleName=name, PolicyName="own", PolicyDocument=allowing(*actions, resource=resource)
            )
        return arn

    def queue(self, **attributes):
        return Queue.create(self.sqs, **{"VisibilityTimeout": 600, **attributes})

    def create(self, code=ECHO, runtime=NODE, *, env=None, reserved=None, **settings):
        """`code` is index.js or index.py, files by name, or a zip."""
        if isinstance(code, str):
            code = {"index.py" if runtime == PYTHON else "index.js": code}
        defaults = {
            "FunctionName": f"f-{uuid.uuid4().hex}",
            "Role": self.role,
            "Runtime": runtime,
            "Handler": "index.handler",
            "Timeout": 60,
            "Code": {"ZipFile": code if isinstance(code, bytes) else zipped(code)},
        }
        if env:
            defaults["Environment"] = {"Variables": env}
        function = Function(self, self.api.create_function(**defaults | settings))
        self.made.append(function)
        if reserved is not None:
            function.call("put_function_concurrency", ReservedConcurrentExecutions=reserved)
        return function


class Function:
    def __init__(self, functions, configuration):
        self.api, self.logs = functions.api, functions.logs
        self.configuration = configuration
        self.name, self.arn = configuration["FunctionName"], configuration["FunctionArn"]

    def call(self, method, **parameters):
        reply = getattr(self.api, method)(FunctionName=self.name, **parameters)
        del reply["ResponseMetadata"]
        return reply

    def invoke(self, event=None, **parameters):
        reply = self.call("invoke", Payload=json.dumps(event), LogType="Tail", **parameters)
        self.tail = (
            base64.b64decode(reply["LogResult"]).decode(errors="replace") if "LogResult" in reply else ""
        )
        return reply.get("FunctionError"), json.load(reply["Payload"])

    def result(self, event=None, **parameters):
        failure, body = self.invoke(event, **parameters)
        assert not failure, (body, self.tail)
        return body

    def failure(self, event=None):
        failure, body = self.invoke(event)
        assert failure == "Unhandled", body
        return body

    def send_event(self, event):
        assert self.call("invoke", Payload=json.dumps(event), InvocationType="Event")["StatusCode"] == 202

    def trigger(self, queue, **settings):
        return self.call("create_event_source_mapping", EventSourceArn=queue.arn, **settings)["UUID"]

    def lines(self):
        pages = self.logs.get_paginator("filter_log_events").paginate(logGroupName=f"/aws/lambda/{self.name}")
        try:
            return [event["message"] for page in pages for event in page["events"]]
        except self.logs.exceptions.ResourceNotFoundException:
            return []

    def notes(self, at_least=0):
        """What the handler logged as "note JSON", once there are that many."""

        def enough():
            notes = [json.loads(line.partition("note ")[2]) for line in self.lines() if "note " in line]
            return [notes] if len(notes) >= at_least else None

        return eventually(enough, timeout_s=100)[0]


@pytest.fixture(scope="module")
def shared_functions(shared_server):
    return Functions(shared_server if shared_server.running else shared_server.start())


@pytest.fixture
def functions(server, shared_functions):
    """On the shared server. Deletes them afterwards, so that their processes end."""
    yield shared_functions
    while shared_functions.made:
        with contextlib.suppress(shared_functions.api.exceptions.ResourceNotFoundException):
            shared_functions.made.pop().call("delete_function")
