"""Alarms as clients see them. Their timing is tested on a fake clock, in tests/unit/test_monitor.c."""

import json
import re

import pytest

from support import clients
from support.identities import User, allow, denied
from support.monitoring import PROTOCOLS, alarm, cloudwatch_in, dimensions, query
from support.queues import Queue, eventually, refused, unique_name

POLICY = (
    "arn:aws:autoscaling:us-east-1:000000000000:scalingPolicy:1:autoScalingGroupName/none:policyName/grow"
)


@pytest.fixture(params=PROTOCOLS)
def cloudwatch(server, request):
    return cloudwatch_in(request.param, server)


def described(cloudwatch, given):
    [found] = cloudwatch.describe_alarms(AlarmNames=[given["AlarmName"]])["MetricAlarms"]
    return found


def history(cloudwatch, given, kind):
    items = cloudwatch.describe_alarm_history(AlarmName=given["AlarmName"], HistoryItemType=kind)
    return [item["HistorySummary"] for item in items["AlarmHistoryItems"]]


def topic_with_inbox(server):
    sns, inbox = server.client("sns"), Queue.create(server.client())
    topic = sns.create_topic(Name=unique_name())["TopicArn"]
    policy = {"Statement": [allow("sqs:SendMessage", Principal={"Service": "sns.amazonaws.com"})]}
    inbox.sqs.set_queue_attributes(QueueUrl=inbox.url, Attributes={"Policy": json.dumps(policy)})
    sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=inbox.arn)
    return topic, inbox


def next_notification(inbox):
    [message] = eventually(
        lambda: inbox.sqs.receive_message(QueueUrl=inbox.url, WaitTimeSeconds=5).get("Messages"), 60
    )
    return json.loads(message["Body"])


def test_an_alarm_reads_back_as_it_was_put(cloudwatch):
    plain = alarm(
        AlarmName=unique_name() + " <é>",
        AlarmDescription="",
        Dimensions=dimensions(b="2", a="1"),
        DatapointsToAlarm=1,
        Unit="Count",
        AlarmActions=[POLICY],
    )
    math = alarm(
        **dict.fromkeys(["Namespace", "MetricName", "Statistic", "Period"]),
        Metrics=[
            query("m", "Shop", "Nothing", returns=False),
            {"Id": "e", "Expression": "m * 2", "ReturnData": True},
        ],
    )
    for given in plain, math:
        cloudwatch.put_metric_alarm(**given, Tags=[{"Key": "team", "Value": "shop"}])
        found = described(cloudwatch, given)
        assert given.items() <= found.items()
        assert (found["StateValue"], found["ActionsEnabled"], found["OKActions"]) == (
            "INSUFFICIENT_DATA",
            True,
            [],
        )
        arn = {"ResourceARN": found["AlarmArn"]}
        cloudwatch.tag_resource(**arn, Tags=[{"Key": "tier", "Value": "1"}])
        cloudwatch.untag_resource(**arn, TagKeys=["team"])
        assert cloudwatch.list_tags_for_resource(**arn)["Tags"] == [{"Key": "tier", "Value": "1"}]

    watching = cloudwatch.describe_alarms_for_metric(
        Namespace="Shop", MetricName="Nothing", Dimensions=dimensions(a="1", b="2")
    )
    assert [found["AlarmName"] for found in watching["MetricAlarms"]] == [plain["AlarmName"]]
    cloudwatch.delete_alarms(AlarmNames=[plain["AlarmName"], math["AlarmName"], "never-was"])
    assert (
        cloudwatch.describe_alarms(AlarmNames=[plain["AlarmName"], math["AlarmName"]])["MetricAlarms"] == []
    )
    assert [line.split()[-1] for line in history(cloudwatch, math, "ConfigurationUpdate")] == [
        "deleted",
        "created",
    ]


def test_alarms_are_filtered_and_paged(cloudwatch):
    prefix = unique_name()
    for i in range(7):
        cloudwatch.put_metric_alarm(**alarm(AlarmName=f"{prefix}-{i}"))
        cloudwatch.set_alarm_state(
            AlarmName=f"{prefix}-{i}", StateValue=["OK", "ALARM"][i % 2], StateReason="test"
        )
    pages = cloudwatch.get_paginator("describe_alarms").paginate(
        AlarmNamePrefix=prefix, StateValue="OK", MaxRecords=3
    )
    assert [[a["AlarmName"][-1] for a in page["MetricAlarms"]] for page in pages] == [["0", "2", "4"], ["6"]]
    pages = cloudwatch.get_paginator("describe_alarms").paginate(
        AlarmNames=[f"{prefix}-{end}" for end in ["5", "1", "2", "1", "15", "3"]],
        StateValue="ALARM",
        MaxRecords=2,
    )
    assert [[a["AlarmName"][-1] for a in page["MetricAlarms"]] for page in pages] == [["1", "3"], ["5"]]
    pages = cloudwatch.get_paginator("describe_alarms").paginate(StateValue="ALARM", MaxRecords=2)
    names = [a["AlarmName"] for page in pages for a in page["MetricAlarms"]]
    assert [name[-1] for name in names if name.startswith(prefix)] == ["1", "3", "5"]
    pages = cloudwatch.get_paginator("describe_alarm_history").paginate(AlarmName=f"{prefix}-1", MaxRecords=1)
    assert [i["HistoryItemType"] for p in pages for i in p["AlarmHistoryItems"]] == [
        "StateUpdate",
        "ConfigurationUpdate",
    ]


def test_alarms_are_found_by_their_queue_group_or_action(server):
    cloudwatch, queue, group = server.client("cloudwatch"), unique_name(), unique_name()
    depth = "ApproximateNumberOfMessagesVisible"
    plain = alarm(Namespace="AWS/SQS", MetricName=depth, Dimensions=dimensions(QueueName=queue))
    math = alarm(
        **dict.fromkeys(["Namespace", "MetricName", "Statistic", "Period"]),
        Metrics=[
            query("m", "AWS/SQS", depth, returns=False, QueueName=queue),
            {"Id": "e", "Expression": "m*2"},
        ],
        AlarmActions=[POLICY.replace("/none:", f"/{group}:")],
    )
    for given in (plain, math, alarm(Dimensions=dimensions(QueueName=queue), AlarmActions=[POLICY])):
        cloudwatch.put_metric_alarm(**given)

    def ask(**only):
        form = clients.query_request("DescribeAlarms", {"Version": "2010-08-01", **only})
        return server.request(service="monitoring", **form).text

    def found(**only):
        return set(re.findall("<AlarmName>(.*?)<", ask(**only)))

    assert found(QueueName=queue) == {plain["AlarmName"], math["AlarmName"]}
    assert found(AutoScalingGroupName=group, MaxRecords=5) == {math["AlarmName"]}
    assert found(ActionPrefix=math["AlarmActions"][0][:-2]) == {math["AlarmName"]}
    assert math["AlarmName"] in found(ActionPrefix="arn:aws:auto") - found(ActionPrefix="arn:aws:sns:")
    assert "must be the only filter" in ask(QueueName=queue, AlarmNamePrefix="x")
    cloudwatch.delete_alarms(AlarmNames=[math["AlarmName"]])
    assert found(QueueName=queue) == {plain["AlarmName"]}


def test_what_cannot_work_is_refused(cloudwatch):
    for changes in [
        {"DatapointsToAlarm": 2},
        {"EvaluationPeriods": 2000},
        {"ComparisonOperator": "LessThanLowerThreshold"},
        {"Statistic": None, "ExtendedStatistic": "p99"},
        {"Threshold": None},
        {"Metrics": [query("m", "Shop", "Nothing")]},
        {"AlarmActions": ["arn:aws:automate:us-east-1:ec2:stop"]},
    ]:
        with refused("ValidationError"):
            cloudwatch.put_metric_alarm(**alarm(**changes))
    with refused("ResourceNotFound", status=404):
        cloudwatch.set_alarm_state(AlarmName="never-was", StateValue="OK", StateReason="test")


@pytest.mark.slow
def test_a_deep_queue_sets_off_an_alarm_that_tells_a_topic(server):
    cloudwatch, queue = server.client("cloudwatch"), Queue.create(server.client())
    topic, inbox = topic_with_inbox(server)
    for _ in range(4):
        queue.sqs.send_message(QueueUrl=queue.url, MessageBody="order")
    given = alarm(
        Namespace="AWS/SQS",
        MetricName="ApproximateNumberOfMessagesVisible",
        Dimensions=dimensions(QueueName=queue.name),
        Period=10,
        AlarmActions=[topic],
    )
    cloudwatch.put_metric_alarm(**given)
    envelope = next_notification(inbox)
    message = json.loads(envelope["Message"])
    assert envelope["Subject"] == f'ALARM: "{given["AlarmName"]}" in us-east-1'
    assert message["NewStateReason"].startswith("Threshold Crossed: 1 datapoint [4.0 (")
    assert message["NewStateReason"].endswith(")] was greater than the threshold (3.0).")
    assert message["Trigger"]["Dimensions"] == [{"value": queue.name, "name": "QueueName"}]
    assert message["Trigger"]["Statistic"] == "MAXIMUM"
    eventually(lambda: described(cloudwatch, given)["StateValue"] == "ALARM")
    assert json.loads(described(cloudwatch, given)["StateReasonData"])["recentDatapoints"] == [4]
    cloudwatch.delete_alarms(AlarmNames=[given["AlarmName"]])


def test_actions_run_once_for_each_change_and_the_state_outlives_a_crash(new_server):
    server = new_server()
    cloudwatch = server.client("cloudwatch")
    topic, inbox = topic_with_inbox(server)
    given = alarm(AlarmActions=[topic, POLICY], OKActions=[topic])
    names = {"AlarmNames": [given["AlarmName"]]}

    def become(state):
        cloudwatch.set_alarm_state(AlarmName=given["AlarmName"], StateValue=state, StateReason="by hand")

    cloudwatch.put_metric_alarm(**given)
    cloudwatch.disable_alarm_actions(**names)
    become("OK")
    cloudwatch.enable_alarm_actions(**names)
    become("ALARM")
    become("ALARM")
    eventually(lambda: len(history(cloudwatch, given, "Action")) == 2)
    assert set(history(cloudwatch, given, "Action")) == {
        f"Successfully executed action {topic}",
        f"Failed to execute action {POLICY}",
    }
    server.crash_and_restart()
    cloudwatch.put_metric_alarm(**given | {"Threshold": 9})
    assert described(cloudwatch, given)["StateValue"] == "ALARM"
    [message] = inbox.sqs.receive_message(QueueUrl=inbox.url, MaxNumberOfMessages=10)["Messages"]
    assert json.loads(json.loads(message["Body"])["Message"])["OldStateValue"] == "OK"
    assert history(cloudwatch, given, "StateUpdate") == [
        "Alarm updated from OK to ALARM",
        "Alarm updated from INSUFFICIENT_DATA to OK",
    ]


def test_whoever_sets_an_action_must_be_allowed_to_do_it(server):
    topic, other = (server.client("sns").create_topic(Name=unique_name())["TopicArn"] for _ in range(2))
    own = allow("cloudwatch:*", "arn:aws:cloudwatch:*:*:alarm:own-*")
    cloudwatch = User(server, own, allow("sns:Publish", topic)).client("cloudwatch")
    given, roots = alarm(AlarmName=f"own-{unique_name()}"), alarm()
    cloudwatch.put_metric_alarm(**given, AlarmActions=[topic])
    with denied("Publish", other):
        cloudwatch.put_metric_alarm(**given, OKActions=[other])
    with denied("autoscaling:ExecutePolicy"):
        cloudwatch.put_metric_alarm(**given, AlarmActions=[POLICY])

    server.client("cloudwatch").put_metric_alarm(**roots)
    with denied("cloudwatch:DeleteAlarms", roots["AlarmName"]):
        cloudwatch.delete_alarms(AlarmNames=[given["AlarmName"], roots["AlarmName"]])
    assert described(server.client("cloudwatch"), given)["AlarmActions"] == [topic]
