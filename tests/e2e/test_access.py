"""What policies let users, sessions and root do with queues."""

import contextlib
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError

from support.certificates import make_pair
from support.identities import BUILT_IN, ROOT, Role, User, allow, denied, deny, policy, trusting
from support.queues import Queue, eventually, refused, unique_name
from support.server import ACCOUNT, run_sluice

DRAINING = ["sqs:*MessageMoveTask*", "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]


@pytest.fixture
def new_queue(server, shared_client):
    return lambda **attributes: Queue.create(shared_client("sqs"), **attributes)


def send(queue):
    queue.call("send_message", MessageBody="hello")


def test_a_denial_says_who_what_where_and_why(server, queue, protocol):
    user = User(server)
    message = (
        f"User: {user.arn} is not authorized to perform: sqs:sendmessage on resource: {queue.arn} "
        "because no identity-based policy allows the sqs:sendmessage action"
    )
    mine = user.at(queue, protocol=protocol)
    with refused("AccessDenied", message, 403):
        mine.call("send_message_batch", Entries=[{"Id": "1", "MessageBody": "a"}])
    assert queue.counts() == (0, 0, 0)
    with denied():
        mine.sqs.get_queue_url(QueueName="no-such-queue")

    user.grant(allow("sqs:SendMessage", queue.arn))
    send(mine)
    received = queue.call("receive_message", AttributeNames=["SenderId"])["Messages"]
    assert received[0]["Attributes"]["SenderId"] == user.id
    with denied("sqs:receivemessage"):
        mine.call("receive_message")


def test_either_policy_may_allow_and_any_deny_wins(server, queue):
    user = User(server)
    mine = user.at(queue)
    queue.call("add_permission", Label="account", AWSAccountIds=[ACCOUNT], Actions=["SendMessage"])
    with denied():
        send(mine)
    queue.set(Policy=policy(allow("sqs:SendMessage", queue.arn, Principal={"AWS": user.arn})))
    send(mine)
    user.grant(deny("sqs:SendMessage"))
    with denied("with an explicit deny in an identity-based policy"):
        send(mine)
    user.grant(allow("*"))
    pasted = f"arn:aws:sqs:eu-west-1:123456789012:{queue.name}"
    queue.set(Policy=policy(deny("sqs:*", pasted, Principal={"AWS": user.arn})))
    with denied("with an explicit deny in a resource-based policy"):
        send(mine)
    with denied():
        mine.sqs.send_message(QueueUrl=f"http://elsewhere/999999999999/{queue.name}/", MessageBody="a")


def test_conditions_see_the_real_request(server, queue):
    user = User(server, Tags=[{"Key": "team", "Value": "red"}])
    queue.call("tag_queue", Tags={"team": "red"})
    mine = user.at(queue)
    for test, key, right, wrong in [
        ("IpAddress", "aws:SourceIp", "127.0.0.0/8", "10.0.0.0/8"),
        ("Bool", "aws:SecureTransport", "false", "true"),
        ("DateGreaterThan", "aws:CurrentTime", "2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z"),
        ("NumericGreaterThan", "aws:EpochTime", 1_600_000_000, 99_000_000_000),
        ("StringEquals", "aws:ResourceTag/team", "${aws:PrincipalTag/team}", "blue"),
        ("StringEquals", "aws:PrincipalType", "User", "Account"),
        ("ArnEquals", "aws:PrincipalArn", user.arn, ROOT),
        ("StringEquals", "aws:RequestedRegion", "us-east-1", "eu-west-1"),
        ("Null", "aws:SourceArn", True, False),
    ]:
        user.grant(allow("sqs:*", Condition={test: {key: right}}))
        send(mine)
        user.grant(allow("sqs:*", Condition={test: {key: wrong}}))
        with denied():
            send(mine)


def test_a_grant_that_ends_at_a_time_ends_with_no_edit(new_server):
    server = new_server("--memory", "--threads", "1")
    queue = Queue.create(server.client())
    user = User(server)
    mine = user.at(queue)
    for seconds in (2, 20):  # the second for a machine so busy that the first passes unused
        end = int(time.time()) + seconds
        user.grant(allow("sqs:*", Condition={"NumericLessThan": {"aws:EpochTime": end}}))
        with contextlib.suppress(ClientError):
            send(mine)
            break
    assert queue.counts()[0] == 1
    eventually(lambda: time.time() > end)
    with denied():
        send(mine)


def test_a_policy_that_insists_on_tls_is_met_over_tls(new_server, tmp_path, monkeypatch):
    pair = make_pair(tmp_path)
    monkeypatch.setenv("AWS_CA_BUNDLE", str(pair.certificate))
    server = new_server("--memory", "--tls-cert", pair.certificate, "--tls-key", pair.key)
    insisting = deny("sqs:*", Principal="*", Condition={"Bool": {"aws:SecureTransport": False}})
    queue = Queue.create(server.client(), Policy=policy(insisting))
    send(Role(server, trusting({"AWS": ROOT}), allow("sqs:*")).assume().at(queue))
    with denied("no identity-based policy"):
        send(User(server).at(queue))


@pytest.mark.parametrize("operator", ["StringEquals", "StringLike", "ArnEquals"])
@pytest.mark.parametrize(
    ("service", "name", "spelling"),
    [("sqs", "vault", "vault"), ("lambda", "function:f", "function:f:$LATEST")],
)
def test_no_spelling_of_an_endpoint_gets_past_a_deny(server, operator, service, name, spelling):
    topic = server.client("sns").create_topic(Name=unique_name())["TopicArn"]
    pasted = {operator: {"sns:Endpoint": f"arn:aws:{service}:eu-west-1:111111111111:{name}"}}
    sns = User(server, allow("sns:*"), deny("sns:Subscribe", Condition=pasted)).client("sns")
    with refused("AuthorizationError", status=403):
        sns.subscribe(TopicArn=topic, Protocol=service, Endpoint=f"arn:aws:{service}:x:2:{spelling}")
    sns.subscribe(TopicArn=topic, Protocol=service, Endpoint=f"arn:aws:{service}:x:2:{name}-other")


@pytest.mark.parametrize(
    ("service", "method", "code", "status"),
    [
        ("sns", "list_topics", "AuthorizationError", 403),
        ("sns", "list_subscriptions", "AuthorizationError", 403),
        ("logs", "describe_log_groups", "AccessDeniedException", 400),
        ("cloudwatch", "describe_alarms", "AccessDenied", 403),
        ("cloudwatch", "describe_alarm_history", "AccessDenied", 403),
    ],
)
def test_a_statement_on_all_of_a_services_arns_covers_its_listings(server, service, method, code, status):
    everything = f"arn:aws:{service}:*:*:*"
    user = User(server, allow("*", everything))
    listing = getattr(user.client(service), method)
    listing()
    user.grant(allow("*"), deny("*", everything))
    with refused(code, status=status):
        listing()


def test_reading_alarms_by_name_takes_the_right_to_each(server):
    monitoring = User(server, allow("cloudwatch:*", "arn:aws:cloudwatch:*:*:alarm:own-*")).client(
        "cloudwatch"
    )
    monitoring.describe_alarms(AlarmNames=["own-1", "own-2"])
    monitoring.describe_alarm_history(AlarmName="own-1")
    with denied("alarm:other"):
        monitoring.describe_alarms(AlarmNames=["own-1", "other"])
    with denied("alarm:other"):
        monitoring.describe_alarm_history(AlarmName="other")


def test_a_denial_comes_before_any_word_on_whether_a_worker_exists(server):
    unknown = {"InstanceId": "i-0", "ShouldDecrementDesiredCapacity": False}
    with denied():
        User(server).client("autoscaling").terminate_instance_in_auto_scaling_group(**unknown)
    with refused("ValidationError") as caught:
        server.client("autoscaling").terminate_instance_in_auto_scaling_group(**unknown)
    assert "Instance Id not found" in str(caught.value)


def test_tagging_at_creation_takes_the_right_to_tag(server):
    user = User(server, allow("sqs:CreateQueue"))
    sqs = user.client()
    with denied("sqs:tagqueue"):
        sqs.create_queue(QueueName=unique_name(), tags={"team": "red"})
    only_red = {
        "StringEquals": {"aws:RequestTag/team": "red"},
        "ForAllValues:StringEquals": {"aws:TagKeys": "team"},
    }
    user.grant(allow("sqs:*", Condition=only_red))
    sqs.create_queue(QueueName=unique_name(), tags={"team": "red"})
    for tags in ({"team": "blue"}, {"team": "red", "admin": "yes"}):
        with denied():
            sqs.create_queue(QueueName=unique_name(), tags=tags)


def test_root_obeys_a_deny_but_can_always_repair_it(queue):
    arn = queue.arn
    queue.set(Policy=policy(deny("sqs:*", arn, Principal="*")))
    with denied(ROOT, "explicit deny"):
        send(queue)
    assert arn in queue.get("Policy")
    queue.set(Policy="")
    send(queue)


def test_no_policy_opens_a_queue_to_unsigned_requests(server, queue):
    queue.set(Policy=policy(allow("sqs:*", queue.arn, Principal="*")))
    body = f"Action=SendMessage&MessageBody=a&QueueUrl={queue.url}".encode()
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    assert server.request(headers=headers, body=body, signed=False).status_code == 403
    assert queue.counts() == (0, 0, 0)


def test_a_queue_policy_with_an_unknown_operator_is_refused(queue):
    reason = "Invalid value for the parameter Policy. The condition operator Maybe is not known."
    with refused("InvalidAttributeValue", reason):
        queue.set(Policy=policy(deny("sqs:*", Principal="*", Condition={"Maybe": {"a": "b"}})))


@pytest.mark.parametrize("revocation", ["user's policy", "queue's policy", "key"])
def test_a_revocation_ends_a_parked_long_poll(server, queue, revocation):
    user = User(server, allow("sqs:ReceiveMessage"))
    mine = user.at(queue)
    mine.call("receive_message")
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(mine.call, "receive_message", WaitTimeSeconds=20)
        time.sleep(0.3)  # should it not have parked yet, it is refused all the same
        if revocation == "key":
            user.iam.update_access_key(UserName=user.name, AccessKeyId=user.key, Status="Inactive")
        elif revocation == "user's policy":
            user.iam.delete_user_policy(UserName=user.name, PolicyName="own")
        else:
            queue.set(Policy=policy(deny("sqs:*", Principal={"AWS": user.arn})))
        send(queue)
        with refused("InvalidClientTokenId" if revocation == "key" else "AccessDenied", status=403):
            poll.result()
    assert queue.counts() == (1, 0, 0)


def test_rewriting_a_managed_policy_ends_the_long_poll_of_each_user_that_has_it(server, queue):
    iam, suffix = server.client("iam"), unique_name()
    arn = iam.create_policy(PolicyName=suffix, PolicyDocument=policy(allow("sqs:*")))["Policy"]["Arn"]
    users = [User(server, name=start + suffix) for start in ("Z", "a", "M", "_", "m2")]
    for user in users:
        iam.attach_user_policy(UserName=user.name, PolicyArn=arn)
    with ThreadPoolExecutor(len(users)) as pool:
        theirs = [user.at(queue) for user in users]
        polls = [pool.submit(one.call, "receive_message", WaitTimeSeconds=20) for one in theirs]
        time.sleep(0.5)
        iam.create_policy_version(PolicyArn=arn, PolicyDocument=policy(allow("sns:*")), SetAsDefault=True)
        for poll in polls:
            with refused("AccessDenied", status=403):
                poll.result()


@pytest.mark.parametrize("revocation", ["detached", "rewritten", "narrowing"])
def test_losing_a_managed_policy_ends_a_sessions_parked_long_poll(server, queue, revocation):
    role = Role(server, trusting({"AWS": ROOT}))
    made = role.iam.create_policy(PolicyName=role.name, PolicyDocument=policy(allow("sqs:ReceiveMessage")))
    arn = made["Policy"]["Arn"]
    if revocation == "narrowing":
        role.iam.put_role_policy(RoleName=role.name, PolicyName="all", PolicyDocument=policy(allow("sqs:*")))
        theirs = role.assume(PolicyArns=[{"arn": arn}]).at(queue)
    else:
        role.iam.attach_role_policy(RoleName=role.name, PolicyArn=arn)
        theirs = role.assume().at(queue)
    theirs.call("receive_message")
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(theirs.call, "receive_message", WaitTimeSeconds=20)
        time.sleep(0.3)
        if revocation == "detached":
            role.iam.detach_role_policy(RoleName=role.name, PolicyArn=arn)
        else:
            other = policy(allow("sqs:SendMessage"))
            role.iam.create_policy_version(PolicyArn=arn, PolicyDocument=other, SetAsDefault=True)
        send(queue)
        with refused("AccessDenied", status=403):
            poll.result()
    assert queue.counts() == (1, 0, 0)


def test_a_roles_older_sessions_can_be_revoked(server, queue):
    role = Role(server, trusting({"AWS": ROOT}))
    role.iam.attach_role_policy(RoleName=role.name, PolicyArn=BUILT_IN + "AmazonSQSFullAccess")
    theirs = role.assume().at(queue)
    send(theirs)
    older = deny("*", Condition={"DateLessThan": {"aws:TokenIssueTime": int(time.time()) + 60}})
    role.iam.put_role_policy(RoleName=role.name, PolicyName="revoke", PolicyDocument=policy(older))
    with denied(f"assumed-role/{role.name}/visit"):
        send(theirs)


def test_a_redrive_policy_is_no_way_into_a_queue(server, new_queue):
    own, guarded = new_queue(), new_queue()
    mine = User(server, allow("sqs:*", own.arn)).at(own)
    with denied("sqs:sendmessage", guarded.arn):
        mine.set(RedrivePolicy=guarded.redrive_policy())
    own.set(RedrivePolicy=guarded.redrive_policy())
    mine.set(RedrivePolicy=guarded.redrive_policy(5))


def fail_until(source, dead, count):
    def dead_letters():
        source.call("receive_message", MaxNumberOfMessages=10)
        return dead.counts()[0]

    eventually(lambda: dead_letters() == count)


@pytest.fixture
def dead_letter(new_queue):
    """A source queue, and its dead-letter queue with one message from it."""
    dead = new_queue()
    source = new_queue(RedrivePolicy=dead.redrive_policy(), VisibilityTimeout=0)
    send(source)
    fail_until(source, dead, 1)
    return source, dead


def finished_task(sqs, dead):
    def latest():
        task = sqs.list_message_move_tasks(SourceArn=dead.arn)["Results"][0]
        return task["Status"] != "RUNNING" and task

    return eventually(latest)


def test_a_move_task_is_no_way_into_or_out_of_a_queue(server, new_queue, dead_letter):
    (source, dead), other = dead_letter, new_queue()
    user = User(server, allow("sqs:StartMessageMoveTask"), allow("sqs:*", other.arn))
    sqs = user.client()
    with denied("sqs:receivemessage", dead.arn):
        sqs.start_message_move_task(SourceArn=dead.arn, DestinationArn=other.arn)
    user.grant(allow(DRAINING, dead.arn))
    with denied("sqs:sendmessage", other.arn):
        sqs.start_message_move_task(SourceArn=dead.arn, DestinationArn=other.arn)
    with denied("sqs:sendmessage", source.arn):
        sqs.start_message_move_task(SourceArn=dead.arn)

    user.grant(allow(DRAINING, dead.arn), allow("sqs:SendMessage", source.arn))
    sqs.start_message_move_task(SourceArn=dead.arn)
    assert finished_task(sqs, dead)["Status"] == "COMPLETED"
    assert source.counts()[0] == 1


def test_a_move_task_does_not_reach_a_former_source_either(server, new_queue, dead_letter):
    source, dead = dead_letter
    current = new_queue(RedrivePolicy=dead.redrive_policy())
    source.set(RedrivePolicy="")
    sqs = User(server, allow(DRAINING, dead.arn), allow("sqs:SendMessage", current.arn)).client()
    sqs.start_message_move_task(SourceArn=dead.arn)
    assert finished_task(sqs, dead)["FailureReason"] == "AccessDenied"
    assert (source.counts()[0], dead.counts()[0]) == (0, 1)
    dead.sqs.start_message_move_task(SourceArn=dead.arn)
    assert finished_task(sqs, dead)["Status"] == "COMPLETED"


@pytest.mark.parametrize(
    ("revoked", "to_source"), [("sending", True), ("draining", False), ("key", True), ("by the queue", False)]
)
def test_a_revocation_stops_a_running_move_task(new_server, revoked, to_source):
    server = new_server()
    sqs, iam = server.client(), server.client("iam")
    dead = Queue.create(sqs)
    source = Queue.create(sqs, RedrivePolicy=dead.redrive_policy(), VisibilityTimeout=0)
    for _ in range(10):
        source.call("send_message_batch", Entries=[{"Id": str(i), "MessageBody": "x"} for i in range(10)])
    fail_until(source, dead, 100)
    only_from_here = {"IpAddress": {"aws:SourceIp": "127.0.0.1"}, "Bool": {"aws:SecureTransport": False}}
    draining, sending = allow(DRAINING, dead.arn, Condition=only_from_here), allow("sqs:Send*", source.arn)
    user = User(server, draining, sending)
    destination = {} if to_source else {"DestinationArn": source.arn}
    user.client().start_message_move_task(SourceArn=dead.arn, MaxNumberOfMessagesPerSecond=1, **destination)
    server.crash_and_restart()
    before = source.counts()[0]
    eventually(lambda: source.counts()[0] > before)

    {
        "sending": lambda: user.grant(draining),
        "draining": lambda: user.grant(sending),
        "key": lambda: iam.update_access_key(UserName=user.name, AccessKeyId=user.key, Status="Inactive"),
        "by the queue": lambda: source.set(
            Policy=policy(deny("sqs:SendMessage", Principal={"AWS": user.arn}))
        ),
    }[revoked]()
    moved = source.counts()[0]
    task = finished_task(sqs, dead)
    assert (task["Status"], task["FailureReason"]) == ("FAILED", "AccessDenied")
    assert (source.counts()[0], dead.counts()[0]) == (moved, 100 - moved)
    assert f'audit denied {{"who":"{user.arn}"' in server.log


def test_a_move_task_holds_the_largest_session(server, dead_letter):
    source, dead = dead_letter
    role = Role(server, trusting({"AWS": ROOT}), allow("sqs:*"))
    sqs = role.assume(Policy=policy(allow("sqs:*", ["*", "arn:aws:sqs:*:*:" + '"' * 900]))).client()
    source.call("send_message", MessageBody="second")
    fail_until(source, dead, 2)
    sqs.start_message_move_task(SourceArn=dead.arn, MaxNumberOfMessagesPerSecond=10)
    assert finished_task(sqs, dead)["Status"] == "COMPLETED"


def test_denials_and_changes_are_audited_and_text_stays_text(new_server):
    server = new_server("--memory")
    user, queue = User(server), Queue.create(server.client())
    queue.set(VisibilityTimeout=5)
    send(queue)
    forged = 'x"}\n2027 audit changed {"who":"root' + "y" * 5000
    with denied():
        user.client().get_queue_url(QueueName=forged)
    with refused("InvalidClientTokenId", status=403):
        server.client(key="stranger").list_queues()

    lines = [
        (event, json.loads(facts)) for event, facts in re.findall(r"(?m)^\S+ audit (\w+) (.*)$", server.log)
    ]
    assert [(event, facts.get("who"), facts.get("action")) for event, facts in lines] == [
        ("changed", ROOT, "iam:CreateUser"),
        ("changed", ROOT, "iam:CreateAccessKey"),
        ("changed", ROOT, "sqs:CreateQueue"),
        ("changed", ROOT, "sqs:SetQueueAttributes"),
        ("denied", user.arn, "sqs:GetQueueUrl"),
        ("refused", None, None),
    ]
    assert (lines[1][1]["AccessKeyId"], lines[3][1]["Attributes"]) == (user.key, "VisibilityTimeout")
    assert forged[:50] in lines[4][1]["resource"]
    assert (lines[4][1]["from"], lines[5][1]["key"]) == ("127.0.0.1", "stranger")
    assert user.secret not in server.log


def test_no_policy_or_role_counts_without_authentication(new_server):
    server = new_server("--memory", "--no-auth")
    queue = Queue.create(server.client(), Policy=policy(deny("sqs:*", Principal="*")))
    send(User(server, deny("*")).at(queue))
    server.client("sts").assume_role(RoleArn=f"arn:aws:iam::{ACCOUNT}:role/absent", RoleSessionName="visit")


def test_a_login_is_refused_on_the_command_line_and_not_repeated(tmp_path):
    flags = ["--cluster", "nats://me:hunter2@127.0.0.1:1", "--advertise", "http://127.0.0.1:1"]
    result = run_sluice("serve", "--listen", "127.0.0.1:0", *flags, home=tmp_path)
    assert result.returncode == 2 and "SLUICE_NATS_PASSWORD" in result.stderr
    assert "hunter2" not in result.stderr
