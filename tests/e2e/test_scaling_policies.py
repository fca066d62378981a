"""Scaling policies, and the alarms that run them."""

import pytest

from support.groups import IDLE, configure, start_group
from support.identities import User, allow, denied, deny
from support.monitoring import alarm, dimensions
from support.queues import eventually, refused

GROW = {"AdjustmentType": "ChangeInCapacity", "ScalingAdjustment": 2}


def step(lower, upper, amount):
    members = {
        "MetricIntervalLowerBound": lower,
        "MetricIntervalUpperBound": upper,
        "ScalingAdjustment": amount,
    }
    return {key: value for key, value in members.items() if value is not None}


def steps(*items, **more):
    return {
        "PolicyType": "StepScaling",
        "AdjustmentType": "ChangeInCapacity",
        "StepAdjustments": list(items),
        **more,
    }


def tracking(target=100.0, **more):
    metric = {"Namespace": "Shop", "MetricName": "Load", "Statistic": "Average", "Period": 10}
    return {
        "PolicyType": "TargetTrackingScaling",
        "EstimatedInstanceWarmup": 0,
        "TargetTrackingConfiguration": {
            "CustomizedMetricSpecification": metric,
            "TargetValue": target,
            **more,
        },
    }


@pytest.fixture
def group(new_server):
    return start_group(new_server, Tags={"tier": "gold"})


def alarm_names(server):
    return [found["AlarmName"] for found in server.client("cloudwatch").describe_alarms()["MetricAlarms"]]


def test_a_simple_policy_reads_back_obeys_its_cooldown_and_is_clamped(group):
    arn = group.put(**GROW, Cooldown=600)["PolicyARN"]
    assert group.call("describe_policies", PolicyNames=[arn])["ScalingPolicies"] == [
        GROW
        | {
            "AutoScalingGroupName": "crew",
            "PolicyName": "policy",
            "PolicyARN": arn,
            "PolicyType": "SimpleScaling",
        }
        | {"Cooldown": 600, "Enabled": True, "StepAdjustments": [], "Alarms": []}
    ]
    assert group.execute(HonorCooldown=True) == 2
    with refused("ScalingActivityInProgress"):
        group.execute(HonorCooldown=True)
    assert group.put(**GROW | {"ScalingAdjustment": 50}, Cooldown=0)["PolicyARN"] == arn
    group.client.execute_policy(PolicyName=arn)
    assert group.desired == 10
    group.put(AdjustmentType="PercentChangeInCapacity", ScalingAdjustment=-75)
    assert group.execute(HonorCooldown=True) == 3
    group.put(**GROW, Enabled=False)
    with refused("ValidationError", "The policy policy is disabled."):
        group.execute()
    group.call("delete_policy", PolicyName="policy")
    assert group.call("describe_policies")["ScalingPolicies"] == []


def test_a_step_policy_goes_by_the_breach_and_waits_for_warm_up(group):
    ladder = step(None, -10, -3), step(-10, 0, -1), step(0, 10, 1), step(10, None, 3)
    group.put(**steps(*ladder))
    assert [group.execute(MetricValue=v, BreachThreshold=50) for v in (50, 59, 60, 99, 0)] == [1, 1, 3, 3, 3]
    group.put(**steps(*ladder, EstimatedInstanceWarmup=0))
    assert [group.execute(MetricValue=v, BreachThreshold=50) for v in (60, 41, 40)] == [6, 5, 2]
    with refused("ValidationError"):
        group.execute()


def test_target_tracking_owns_its_alarms_and_follows_a_real_metric(group):
    group.resize(2)
    names = [found["AlarmName"] for found in group.put(**tracking())["Alarms"]]
    assert [name.split("-")[2] for name in names] == ["AlarmHigh", "AlarmLow"]
    assert alarm_names(group.server) == names
    cloudwatch = group.server.client("cloudwatch")

    def has_grown():
        cloudwatch.put_metric_data(
            Namespace="Shop", MetricData=[{"MetricName": "Load", "Value": 250, "StorageResolution": 1}]
        )
        return group.desired > 2

    eventually(has_grown, timeout_s=90)
    assert group.desired == 5
    assert (
        f"alarm {names[0]} triggered policy policy"
        in eventually(lambda: [a["Cause"] for a in group.activities() if "alarm" in a["Cause"]])[0]
    )
    group.put(**tracking(DisableScaleIn=True))
    assert alarm_names(group.server) == names[:1]
    group.call("delete_policy", PolicyName="policy")
    assert alarm_names(group.server) == []


def test_target_tracking_takes_the_backlog_per_instance_expression(group):
    def metric(id_, namespace, name, **names):
        stat = {
            "Metric": {"Namespace": namespace, "MetricName": name, "Dimensions": dimensions(**names)},
            "Stat": "Average",
        }
        return {"Id": id_, "MetricStat": stat, "ReturnData": False}

    metrics = [
        metric("m1", "AWS/SQS", "ApproximateNumberOfMessagesVisible", QueueName="orders"),
        metric("m2", "AWS/AutoScaling", "GroupInServiceInstances", AutoScalingGroupName="crew"),
        {"Id": "e1", "Expression": "m1 / m2", "ReturnData": True},
    ]
    policy = tracking(CustomizedMetricSpecification={"Metrics": metrics})
    group.put(**policy)
    assert policy.items() <= group.call("describe_policies")["ScalingPolicies"][0].items()


def test_several_targets_scale_out_if_any_asks_and_in_if_all_do(group):
    group.resize(4)
    group.put("a", **tracking())
    group.put("b", **tracking())
    assert group.execute("a", MetricValue=200) == 8
    assert group.execute("a", MetricValue=50) == 8
    assert group.execute("b", MetricValue=10) == 4


@pytest.mark.parametrize(
    ("policy", "complaint"),
    [
        ({"ScalingAdjustment": 1}, "AdjustmentType is required"),
        (GROW | {"AdjustmentType": "More"}, "AdjustmentType must be"),
        (GROW | {"PolicyType": "PredictiveScaling"}, "PolicyType must be"),
        (GROW | {"EstimatedInstanceWarmup": 5}, "not supported for a SimpleScaling"),
        (steps(step(0, 5, 1), step(6, None, 2)), "overlap or have a gap"),
        (steps(step(0, 5, 1)), "no outer bound"),
        (tracking(0), "TargetValue"),
        (tracking(CustomizedMetricSpecification={"MetricName": "Load"}), "needs either Metrics"),
        (
            tracking(PredefinedMetricSpecification={"PredefinedMetricType": "ASGAverageCPUUtilization"}),
            "Predefined",
        ),
    ],
)
def test_a_bad_policy_is_refused_and_leaves_nothing(group, policy, complaint):
    with pytest.raises(group.client.exceptions.ClientError, match=f"ValidationError.*{complaint}"):
        group.put(**policy)
    assert group.call("describe_policies")["ScalingPolicies"] == alarm_names(group.server) == []


def test_an_alarm_runs_a_policy_only_if_whoever_set_it_could(group):
    arn = group.put(**GROW)["PolicyARN"]
    definition = alarm(AlarmActions=[arn])
    own = "arn:aws:autoscaling:*:*:autoScalingGroup:*:autoScalingGroupName/crew"
    gold = {"StringEquals": {"autoscaling:ResourceTag/tier": "gold"}}
    user = User(group.server)
    for statements in [
        [allow("autoscaling:PutScalingPolicy")],
        [allow("autoscaling:*", own + "2"), allow("autoscaling:PutScalingPolicy")],
        [allow("autoscaling:*"), deny("autoscaling:ExecutePolicy", Condition=gold)],
        [allow("autoscaling:*"), deny("autoscaling:ExecutePolicy", group.describe()["AutoScalingGroupARN"])],
    ]:
        user.grant(allow("cloudwatch:*"), *statements)
        with denied("autoscaling:ExecutePolicy"):
            user.client("cloudwatch").put_metric_alarm(**definition)
        with denied("autoscaling:ExecutePolicy"):
            user.client("autoscaling").put_scaling_policy(
                AutoScalingGroupName="crew", PolicyName="t", **tracking()
            )

    user.grant(allow("cloudwatch:*"), allow("autoscaling:ExecutePolicy", own))
    cloudwatch = user.client("cloudwatch")
    cloudwatch.put_metric_alarm(**definition)
    cloudwatch.set_alarm_state(AlarmName=definition["AlarmName"], StateValue="ALARM", StateReason="a drill")
    group.settled(2)
    assert [a["AlarmName"] for a in group.call("describe_policies")["ScalingPolicies"][0]["Alarms"]] == [
        definition["AlarmName"]
    ]


def test_policies_and_alarms_come_and_go_with_the_config_file(new_server):
    deep = alarm(
        AlarmName=None, AlarmActions=["crew/grow", "news"], Dimensions={"Shop": "north"}, Tags={"a": "b"}
    )
    sections = {"alarms": {"deep": deep}, "topics": {"news": {}}}
    group = start_group(new_server, Policies={"grow": GROW, "track": tracking()}, sections=sections)
    server = group.server
    (shown,) = server.client("cloudwatch").describe_alarms(AlarmNames=["deep"])["MetricAlarms"]
    assert shown["Dimensions"] == dimensions(Shop="north")
    assert shown["AlarmActions"] == [
        group.put("grow", **GROW)["PolicyARN"],
        "arn:aws:sns:us-east-1:000000000000:news",
    ]
    group.put("by-hand", **GROW)

    changes = server.log.count("config file")
    server.restart()
    assert server.log.count("config file") == changes > 0
    configure(server, {"crew": {"command": IDLE, "MaxSize": 1}})
    server.restart()
    assert [policy["PolicyName"] for policy in group.call("describe_policies")["ScalingPolicies"]] == [
        "by-hand"
    ]
    assert alarm_names(server) == []
