"""The Lambda API, the zips that it takes, and the config file's `functions:`."""

import base64
import hashlib
import io
import json
import random
import stat
import zipfile
import zlib

import pytest

from support.functions import ECHO, PYTHON, Functions, allowing, zipped
from support.identities import User, allow, deny
from support.queues import Queue, eventually, refused
from support.server import run_sluice

INVALID = "InvalidParameterValueException"


def test_a_function_is_created_read_updated_and_deleted(functions):
    code = zipped({"index.js": "exports.handler = async () => process.env.WORD ?? 'none'"})
    f = functions.create(code, Tags={"team": "shop"}, reserved=3)
    assert f.configuration["CodeSha256"] == base64.b64encode(hashlib.sha256(code).digest()).decode()
    f.api.get_waiter("function_active_v2").wait(FunctionName=f.name)
    found = f.api.get_function(FunctionName=f"{f.arn}:$LATEST")
    assert (found["Tags"], found["Concurrency"]) == ({"team": "shop"}, {"ReservedConcurrentExecutions": 3})
    assert f.call("list_versions_by_function")["Versions"][0]["FunctionArn"] == f"{f.arn}:$LATEST"
    assert f.result() == "none"

    f.call("update_function_configuration", Environment={"Variables": {"WORD": "set"}})
    assert f.result() == "set"
    with refused("PreconditionFailedException", status=412):
        f.call("update_function_code", ZipFile=code, RevisionId=f.configuration["RevisionId"])
    f.call("update_function_code", ZipFile=zipped({"index.js": ECHO}))
    assert f.result(7) == 7
    with refused("ResourceConflictException", status=409):
        functions.create(FunctionName=f.name)

    f.api.tag_resource(Resource=f.arn, Tags={"a b": "1", "c": "2"})
    f.api.untag_resource(Resource=f.arn, TagKeys=["a b", "team"])
    assert f.api.list_tags(Resource=f.arn)["Tags"] == {"c": "2"}
    f.call("delete_function")
    with refused("ResourceNotFoundException", f"Function not found: {f.arn}", 404):
        f.result()


def test_listings_come_in_pages(functions):
    made, queue = [functions.create() for _ in range(3)], functions.queue()
    triggers = {f.trigger(queue, Enabled=False) for f in made}
    small = {"PaginationConfig": {"PageSize": 2}}
    names = list(
        functions.api.get_paginator("list_functions").paginate(**small).search("Functions[].FunctionName")
    )
    assert sorted(set(names)) == names
    assert {f.name for f in made} <= set(names)
    pages = functions.api.get_paginator("list_event_source_mappings").paginate(
        EventSourceArn=queue.arn, **small
    )
    assert set(pages.search("EventSourceMappings[].UUID")) == triggers


@pytest.mark.parametrize(
    ("settings", "code", "words"),
    [
        ({"Layers": ["arn:aws:lambda:us-east-1:1:layer:x:1"]}, INVALID, "Layers"),
        ({"PackageType": "Image", "Code": {"ImageUri": "x"}}, INVALID, "Image"),
        ({"Code": {"S3Bucket": "b", "S3Key": "k"}}, INVALID, "S3Bucket"),
        ({"Publish": True}, INVALID, "Publish"),
        ({"Runtime": "java21"}, INVALID, "java21"),
        ({"Timeout": 901}, "ValidationException", "at 'timeout'"),
        ({"FunctionName": "a b"}, "ValidationException", "at 'functionName'"),
        ({"Role": "arn:aws:iam::000000000000:role/absent"}, INVALID, "cannot be assumed by Lambda"),
        ({"env": {"AWS_REGION": "x"}}, INVALID, "AWS_REGION"),
        ({"env": {"BIG": "x" * 5000}}, INVALID, "4KB"),
        ({"code": b"not a zip"}, INVALID, "Could not unzip"),
        ({"code": {"../escape": ""}}, INVALID, "leads out"),
        ({"code": {"a\\..\\..\\escape": ""}}, INVALID, "leads out"),
        ({"code": {"/escape": ""}}, INVALID, "absolute"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(functions, settings, code, words):
    with refused(code) as caught:
        functions.create(**settings)
    assert words in str(caught.value)


def test_aliases_and_unknown_paths_are_refused_by_name(functions):
    f = functions.create()
    for attempt, words in [
        (lambda: f.call("create_alias", Name="live", FunctionVersion="1"), "CreateAlias"),
        (lambda: f.result(Qualifier="live"), "aliases"),
        (f.api.list_code_signing_configs, "code-signing-configs"),
        (lambda: f.call("invoke", Payload="{"), "Could not parse"),
    ]:
        with pytest.raises(f.api.exceptions.ClientError, match=words) as caught:
            attempt()
        assert caught.value.response["ResponseMetadata"]["HTTPStatusCode"] == 400


def test_a_zip_writes_nothing_through_a_link_or_past_the_limit(functions, tmp_path):
    linking, bomb = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(linking, "w") as z:
        link = zipfile.ZipInfo("out")
        link.external_attr = (stat.S_IFLNK | 0o777) << 16
        z.writestr(link, str(tmp_path))
        z.writestr("out.js", "")
        z.writestr("./out/file", "")
    with (
        zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as z,
        z.open("zeroes", "w") as file,
    ):
        for _ in range(251):
            file.write(bytes(1 << 20))
    with refused(INVALID):
        functions.create(linking.getvalue())
    with refused(INVALID, "Unzipped size must be smaller than 262144000 bytes"):
        functions.create(bomb.getvalue())


def test_a_large_zip_is_kept_encrypted_and_its_space_is_given_back(new_server):
    functions = Functions(new_server("--max-disk", "200M"))
    ballast = random.Random(1).randbytes(49 << 20)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as z:
        z.writestr(
            "index.py", "import zlib\ndef handler(e, c): return zlib.crc32(open('ballast', 'rb').read())"
        )
        z.writestr("ballast", ballast)
    f = functions.create(archive.getvalue(), PYTHON)
    functions.server.crash_and_restart()
    for _ in range(3):  # four copies would not fit
        f.call("update_function_code", ZipFile=archive.getvalue())
    functions.server.kill()
    assert not any(
        b"import zlib" in path.read_bytes() for path in (functions.server.data / "journal").iterdir()
    )
    functions.server.start()
    assert f.result() == zlib.crc32(ballast)


def test_a_bulky_request_is_checked_like_any_other(functions):
    f = functions.create()
    payload = b'"' + b"x" * (2 << 20) + b'"'
    forger = functions.server.client("lambda", secret="wrong")
    with refused("InvalidSignatureException", status=403):
        forger.invoke(FunctionName=f.name, Payload=payload)
    with refused(INVALID):
        f.call("update_function_code", ZipFile=payload)


def test_a_reservation_throttles(functions):
    with refused("TooManyRequestsException", "Rate Exceeded.", 429) as caught:
        functions.create(reserved=0).result()
    assert caught.value.response["Reason"] == "ReservedFunctionConcurrentInvocationLimitExceeded"


def test_reservations_add_up_to_at_most_900(new_server):
    functions = Functions(new_server())
    first, second = functions.create(reserved=600), functions.create()
    with refused(INVALID) as caught:
        second.call("put_function_concurrency", ReservedConcurrentExecutions=301)
    assert "At most 300 can be reserved" in str(caught.value)
    first.call("put_function_concurrency", ReservedConcurrentExecutions=900)
    first.call("delete_function_concurrency")
    second.call("put_function_concurrency", ReservedConcurrentExecutions=900)


def test_a_mapping_is_checked_against_its_queue(functions):
    f, queue = functions.create(), functions.queue(VisibilityTimeout=60)
    with refused(INVALID, "Queue visibility timeout: 59 seconds is less than Function timeout: 60 seconds"):
        f.trigger(functions.queue(VisibilityTimeout=59))
    for bad in ({"BatchSize": 11}, {"FilterCriteria": {"Filters": [{"Pattern": '{"body": []}'}]}}):
        with refused(INVALID):
            f.trigger(queue, **bad)
    trigger = f.trigger(queue, ScalingConfig={"MaximumConcurrency": 2})
    with refused("ResourceConflictException", status=409):
        f.trigger(queue)
    assert "ScalingConfig" not in f.api.update_event_source_mapping(UUID=trigger, ScalingConfig={})
    assert f.api.delete_event_source_mapping(UUID=trigger)["State"] == "Deleting"
    with refused("ResourceNotFoundException", status=404):
        f.api.get_event_source_mapping(UUID=trigger)


@pytest.mark.parametrize("by_tag", [False, True])
def test_a_function_is_no_way_into_a_log_group_that_its_owner_is_denied(functions, by_tag):
    f = functions.create()
    group = f"/sealed/{f.name}"
    functions.server.client("logs").create_log_group(logGroupName=group, tags={"sealed": "yes"})
    sealed = (
        deny("logs:PutLogEvents", Condition={"StringEquals": {"aws:ResourceTag/sealed": "yes"}})
        if by_tag
        else deny("logs:PutLogEvents", f"arn:aws:logs:*:*:log-group:{group}:log-stream:*")
    )
    update = User(functions.server, allow("*"), sealed).client("lambda").update_function_configuration
    update(FunctionName=f.name, LoggingConfig={"LogGroup": f"{group}-not"})
    with refused("AccessDeniedException", status=403):
        update(FunctionName=f.name, LoggingConfig={"LogGroup": group})


def test_a_user_needs_pass_role_to_create_and_a_permission_to_invoke(functions):
    f, iam = functions.create(), functions.iam
    arn = iam.create_user(UserName=f.name)["User"]["Arn"]
    iam.put_user_policy(UserName=f.name, PolicyName="own", PolicyDocument=allowing("lambda:CreateFunction"))
    key = iam.create_access_key(UserName=f.name)["AccessKey"]
    as_user = functions.server.client("lambda", key=key["AccessKeyId"], secret=key["SecretAccessKey"])
    with refused("AccessDeniedException", status=403) as caught:
        as_user.create_function(
            FunctionName="x",
            Role=functions.role,
            Runtime=PYTHON,
            Handler="a.b",
            Code={"ZipFile": zipped({"a.py": ""})},
        )
    assert "iam:PassRole" in str(caught.value)
    f.call("add_permission", StatementId="user", Action="lambda:InvokeFunction", Principal=arn)
    assert json.loads(f.call("get_policy")["Policy"])["Statement"][0]["Principal"] == {"AWS": arn}
    assert as_user.invoke(FunctionName=f.name, InvocationType="DryRun")["StatusCode"] == 204
    f.call("remove_permission", StatementId="user")
    with refused("AccessDeniedException", status=403):
        as_user.invoke(FunctionName=f.name)


CONFIG = """
roles:
  shop:
    AssumeRolePolicyDocument: lambda.amazonaws.com
    ManagedPolicyArns: [arn:aws:iam::aws:policy/AmazonSQSFullAccess]
queues:
  orders: {VisibilityTimeout: 60}
functions:
  shop:
    code: .
    Runtime: python3.13
    Handler: index.handler
    Role: shop
    timeout: "60"
    ReservedConcurrentExecutions: 2
    Environment: {Variables: {PORT: 80}}
    Tags: {team: shop}
"""
EXTRAS = """
    permissions:
      topics: {Action: "lambda:InvokeFunction", Principal: sns.amazonaws.com}
    triggers:
      orders: {BatchSize: 5, FilterCriteria: {Filters: [{Pattern: {body: [keep]}}]}}
"""


def test_the_config_file_deploys_a_folder_and_changes_only_what_differs(new_server, tmp_path):
    config, code = tmp_path / "sluice.yaml", tmp_path / "index.py"
    config.write_text(CONFIG + EXTRAS)
    code.write_text("import os\ndef handler(e, c): return os.listdir(), os.environ['PORT']")
    server = new_server("--config", config)
    api, sqs = server.client("lambda"), server.client()

    def state():
        [mapping] = api.list_event_source_mappings()["EventSourceMappings"]
        return api.get_function(FunctionName="shop")["Configuration"], mapping

    def result():
        return json.load(api.invoke(FunctionName="shop")["Payload"])

    assert result() == [["index.py"], "80"]  # and not the config file
    sqs.send_message(QueueUrl="orders", MessageBody="keep")
    eventually(lambda: set(Queue(sqs, "orders").counts()) == {0})
    before = state()
    server.restart()
    assert state() == before

    config.write_text(CONFIG)
    code.write_text("def handler(e, c): return 'new'")
    server.restart()
    assert (result(), state()[1]["State"]) == ("new", "Disabled")
    with refused("ResourceNotFoundException", status=404):
        api.get_policy(FunctionName="shop")


def test_a_trigger_stays_enabled_when_the_config_file_respells_its_queue(new_server, tmp_path):
    config = tmp_path / "sluice.yaml"
    pasted = '"arn:aws:sqs:eu-west-1:111122223333:orders"'
    config.write_text(CONFIG + EXTRAS.replace("orders", pasted))
    (tmp_path / "index.py").write_text("")
    server = new_server("--config", config)
    config.write_text(CONFIG + EXTRAS)
    server.restart()
    [mapping] = server.client("lambda").list_event_source_mappings()["EventSourceMappings"]
    assert mapping["State"] == "Enabled"


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("code: .", "code: absent", ":10: functions.shop.code: Cannot read"),
        ("timeout:", "timeuot:", ":14: functions.shop.timeuot: Unknown"),
        ("orders: {Batch", "other: {Batch", "queue does not exist"),
    ],
)
def test_a_mistake_in_the_config_file_is_named(tmp_path, right, wrong, words):
    (tmp_path / "sluice.yaml").write_text((CONFIG + EXTRAS).replace(right, wrong))
    (tmp_path / "index.py").write_text("")
    result = run_sluice(
        "serve", "--memory", "--listen", "127.0.0.1:0", "--config", "sluice.yaml", home=tmp_path
    )
    assert result.returncode == 1
    assert words in result.stderr
