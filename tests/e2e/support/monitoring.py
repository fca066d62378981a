"""Helpers for CloudWatch, its Logs and /metrics."""

import time
from datetime import UTC, datetime, timedelta
from unittest import mock

from support.queues import unique_name

PROTOCOLS = ["json", "query", "smithy-rpc-v2-cbor"]
TOKEN = "a-made-up-scrape-token"


def cloudwatch_in(protocol, signer, **options):
    """boto3's client, held to one of the three protocols that it can speak."""
    with mock.patch("botocore.model.PRIORITY_ORDERED_SUPPORTED_PROTOCOLS", [protocol]):
        return signer.client("cloudwatch", **options)


def minute(ago=0):
    return datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(minutes=ago)


def dimensions(**values):
    return [{"Name": name, "Value": value} for name, value in values.items()]


def overall(cloudwatch, namespace, name, statistic="Sum", **names):
    """The statistic over the last hour, or None."""
    start = minute(50)
    points = cloudwatch.get_metric_statistics(
        Namespace=namespace,
        MetricName=name,
        Dimensions=dimensions(**names),
        StartTime=start,
        EndTime=start + timedelta(hours=1),
        Period=3600,
        Statistics=[statistic],
    )["Datapoints"]
    return points[0][statistic] if points else None


def query(id_, namespace, name, stat="Sum", period=60, returns=True, **names):
    metric = {"Namespace": namespace, "MetricName": name, "Dimensions": dimensions(**names)}
    return {
        "Id": id_,
        "MetricStat": {"Metric": metric, "Period": period, "Stat": stat},
        "ReturnData": returns,
    }


def alarm(**changes):
    """PutMetricAlarm's input, on a metric with no data, which is never judged. None takes a member out."""
    members = {
        "AlarmName": unique_name(),
        "Namespace": "Shop",
        "MetricName": "Nothing",
        "Statistic": "Maximum",
        "Period": 60,
        "EvaluationPeriods": 1,
        "Threshold": 3.0,
        "ComparisonOperator": "GreaterThanThreshold",
        "TreatMissingData": "ignore",
        **changes,
    }
    return {key: value for key, value in members.items() if value is not None}


def now_ms():
    return int(time.time() * 1000)


def scrape(server):
    """/metrics, as a dictionary from a sample's name and labels to its value."""
    reply = server.request("GET", "/metrics", service="monitoring")
    assert reply.status_code == 200, reply.text
    samples = (line.rpartition(" ") for line in reply.text.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, _, value in samples}
