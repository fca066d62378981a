"""CloudWatch's metrics, through boto3 in each of its three protocols."""

import gzip
import io
import zipfile
from datetime import timedelta

import pytest

from support.functions import Functions
from support.monitoring import PROTOCOLS, cloudwatch_in, dimensions, minute, overall, query, scrape
from support.queues import Queue, eventually, invalid, refused, unique_name

CONTENT_TYPES = dict(
    zip(PROTOCOLS, ["application/x-amz-json-1.0", "text/xml", "application/cbor"], strict=True)
)


@pytest.fixture(params=PROTOCOLS)
def cloudwatch(server, request):
    client = cloudwatch_in(request.param, server)
    headers = client.describe_alarms(MaxRecords=1)["ResponseMetadata"]["HTTPHeaders"]
    assert headers["content-type"] == CONTENT_TYPES[request.param]
    return client


def of_queue(cloudwatch, queue, name, statistic="Sum"):
    return overall(cloudwatch, "AWS/SQS", name, statistic, QueueName=queue.name)


def test_a_queues_traffic_and_depth_show_at_once(server, cloudwatch):
    queue = Queue.create(server.client(), fifo=True, VisibilityTimeout=600)
    send = {"QueueUrl": queue.url, "MessageGroupId": "g"}
    assert of_queue(cloudwatch, queue, "NumberOfMessagesSent") == 0
    assert of_queue(cloudwatch, queue, "SentMessageSize") is None
    queue.sqs.receive_message(QueueUrl=queue.url)
    for body in ["hello", "hello", "hello again", "bye"]:
        queue.sqs.send_message(**send, MessageBody=body, MessageDeduplicationId=body.replace(" ", "-"))
    first, _ = queue.sqs.receive_message(QueueUrl=queue.url, MaxNumberOfMessages=2)["Messages"]
    queue.sqs.delete_message(QueueUrl=queue.url, ReceiptHandle=first["ReceiptHandle"])

    expected = {
        ("NumberOfMessagesSent", "Sum"): 3,
        ("NumberOfDeduplicatedSentMessages", "Sum"): 1,
        ("NumberOfMessagesReceived", "Sum"): 2,
        ("NumberOfMessagesDeleted", "Sum"): 1,
        ("NumberOfEmptyReceives", "Sum"): 1,
        ("SentMessageSize", "Sum"): 19,
        ("SentMessageSize", "Minimum"): 3,
        ("SentMessageSize", "Maximum"): 11,
        ("ApproximateNumberOfGroupsWithInflightMessages", "Maximum"): 1,
    }
    assert {key: of_queue(cloudwatch, queue, *key) for key in expected} == expected
    assert overall(cloudwatch, "AWS/SQS", "NumberOfMessagesSent") is None
    listed = cloudwatch.list_metrics(Namespace="AWS/SQS", Dimensions=dimensions(QueueName=queue.name))[
        "Metrics"
    ]
    assert {name for name, _ in expected} < {metric["MetricName"] for metric in listed}


def test_a_services_hidden_queue_has_no_metrics(new_server):
    server = new_server()
    Functions(server).create().send_event({})
    queue, cloudwatch = Queue.create(server.client()), server.client("cloudwatch")
    queue.send()
    assert of_queue(cloudwatch, queue, "NumberOfMessagesSent") == 1
    listed = cloudwatch.list_metrics(Namespace="AWS/SQS")["Metrics"]
    assert {metric["Dimensions"][0]["Value"] for metric in listed} == {queue.name}


def test_messages_that_show_by_themselves_and_empty_long_polls_are_noticed(server):
    queue = Queue.create(server.client())
    label = f'{{queue="{queue.name}"}}'
    scrape(server)
    queue.sqs.receive_message(QueueUrl=queue.url, WaitTimeSeconds=1)
    assert scrape(server)[f"sluice_queue_empty_receives_total{label}"] == 1
    queue.sqs.send_message(QueueUrl=queue.url, MessageBody="later", DelaySeconds=1)
    eventually(lambda: scrape(server)[f"sluice_queue_messages_visible{label}"] == 1)
    assert scrape(server)[f"sluice_queue_oldest_message_age_seconds{label}"] > 0.5


def test_a_message_that_failed_three_times_leaves_the_age(server):
    queue = Queue.create(server.client(), VisibilityTimeout=0)
    age = f'sluice_queue_oldest_message_age_seconds{{queue="{queue.name}"}}'
    queue.sqs.send_message(QueueUrl=queue.url, MessageBody="poison")
    for _ in range(3):
        eventually(lambda: scrape(server)[age] > 0)
        assert queue.sqs.receive_message(QueueUrl=queue.url)["Messages"]
    assert scrape(server)[age] == 0


def test_topics_are_counted(server, cloudwatch):
    sns, name = server.client("sns"), unique_name()
    sns.publish(TopicArn=sns.create_topic(Name=name)["TopicArn"], Message="hello")
    eventually(lambda: overall(cloudwatch, "AWS/SNS", "NumberOfMessagesPublished", TopicName=name) == 1)


def test_each_form_of_datum_adds_up_whatever_the_order_of_dimensions(cloudwatch):
    space, then = unique_name(), minute(5)
    common = {"MetricName": "Latency", "Timestamp": then, "Unit": "Seconds"}
    cloudwatch.put_metric_data(
        Namespace=space,
        MetricData=[
            {**common, "Dimensions": dimensions(a="1", b="2"), "Value": 0.5},
            {**common, "Dimensions": dimensions(b="2", a="1"), "Values": [-1, 2], "Counts": [2, 3]},
            {
                **common,
                "Dimensions": dimensions(a="1", b="2"),
                "StatisticValues": {"SampleCount": 4, "Sum": 20, "Minimum": 1, "Maximum": 9},
            },
            {**common, "Dimensions": dimensions(a="1"), "Value": 1000},
        ],
    )
    asked = {
        "Namespace": space,
        "MetricName": "Latency",
        "Dimensions": dimensions(b="2", a="1"),
        "StartTime": then - timedelta(minutes=2),
        "EndTime": minute(),
        "Period": 60,
        "Statistics": ["SampleCount", "Average", "Sum", "Minimum", "Maximum"],
    }
    assert cloudwatch.get_metric_statistics(**asked)["Datapoints"] == [
        {
            "Timestamp": then,
            "SampleCount": 10,
            "Average": 2.45,
            "Sum": 24.5,
            "Minimum": -1,
            "Maximum": 9,
            "Unit": "Seconds",
        }
    ]
    assert cloudwatch.get_metric_statistics(**asked, Unit="Bytes")["Datapoints"] == []
    assert cloudwatch.get_metric_statistics(**asked | {"EndTime": then})["Datapoints"] == []


def test_expressions_are_paged_without_gaps_or_repeats(cloudwatch):
    space, start = unique_name(), minute(30)
    times = [start + timedelta(minutes=i) for i in range(10)]
    data = [{"MetricName": "Depth", "Timestamp": t, "Value": 100 * i} for i, t in enumerate(times)]
    data += [{"MetricName": "Workers", "Timestamp": t, "Value": 4} for t in times[2:]]
    cloudwatch.put_metric_data(Namespace=space, MetricData=data)
    asked = {
        "MetricDataQueries": [
            {"Id": "each", "Expression": "m1 / m2", "Label": "a <worker>"},
            query("m1", space, "Depth", returns=False),
            query("m2", space, "Workers", "Average", returns=False),
        ],
        "StartTime": start + timedelta(seconds=25),
        "EndTime": minute(),
    }
    expected = [(times[i], 25 * i) for i in range(2, 10)]
    for order, points in [("TimestampAscending", expected), ("TimestampDescending", expected[::-1])]:
        pages = list(
            cloudwatch.get_paginator("get_metric_data").paginate(**asked, ScanBy=order, MaxDatapoints=3)
        )
        results = [result for page in pages for result in page["MetricDataResults"]]
        assert [p for r in results for p in zip(r["Timestamps"], r["Values"], strict=True)] == points
        assert [r["StatusCode"] for r in results] == ["PartialData"] * (len(pages) - 1) + ["Complete"]
        assert {r["Label"] for r in results} == {"a <worker>"}


def test_a_large_put_is_gzipped_and_listed_in_pages(cloudwatch):
    space, encodings = unique_name(), []
    cloudwatch.meta.events.register(
        "before-send.cloudwatch.PutMetricData",
        lambda request, **_: encodings.append(request.headers.get("Content-Encoding")),
    )
    data = [{"MetricName": "Sold", "Dimensions": dimensions(Item=str(i)), "Value": i} for i in range(700)]
    cloudwatch.put_metric_data(Namespace=space, MetricData=data)
    assert encodings == [b"gzip"]
    pages = [page["Metrics"] for page in cloudwatch.get_paginator("list_metrics").paginate(Namespace=space)]
    assert [len(page) for page in pages] == [500, 200]
    assert sorted(int(m["Dimensions"][0]["Value"]) for page in pages for m in page) == list(range(700))


def test_metrics_are_listed_by_any_of_namespace_name_and_dimensions(server):
    cloudwatch, space = server.client("cloudwatch"), unique_name()
    hosts = [space + end for end in ("1", "12")]
    data = [
        {"MetricName": name, "Dimensions": dimensions(Host=host), "Value": 1}
        for name in ("Sold", "SoldOut")
        for host in hosts
    ]
    for name_space in (space, space + "/More"):
        cloudwatch.put_metric_data(Namespace=name_space, MetricData=data)
    queues = [Queue.create(server.client(), host) for host in hosts]

    def count(**only):
        return len(cloudwatch.list_metrics(**only)["Metrics"])

    assert count(Namespace=space) == count(Dimensions=dimensions(Host=hosts[0])) == 4
    assert count(Namespace=space, MetricName="Sold", Dimensions=[{"Name": "Host"}]) == 2
    assert count(Namespace=space, MetricName="Sold", Dimensions=dimensions(Host=hosts[1])) == 1
    for queue, host in zip(queues, hosts, strict=True):
        queue.send()
        only = {"MetricName": "NumberOfMessagesSent", "Dimensions": dimensions(QueueName=host)}
        eventually(lambda only=only: count(**only) == 1)


def test_bad_input_is_named_and_nothing_of_it_is_kept(cloudwatch):
    space, good = unique_name(), {"MetricName": "M", "Value": 1}

    def put(**datum):
        cloudwatch.put_metric_data(Namespace=space, MetricData=[good, {"MetricName": "M", **datum}])

    with refused(
        "InvalidParameterCombination",
        "The parameters MetricData.member.2.Value and MetricData.member.2.Values are mutually exclusive and "
        "you have specified both.",
    ):
        put(Value=1, Values=[1])
    with invalid(
        "The parameters MetricData.member.2.Values and MetricData.member.2.Counts must be of the same size."
    ):
        put(Values=[1, 2], Counts=[1])
    for datum in [{"Value": 1e200}, {**good, "Unit": "Pints"}, {**good, "Timestamp": minute(15 * 24 * 60)}]:
        with invalid():
            put(**datum)
    with invalid():
        cloudwatch.put_metric_data(Namespace="AWS/SQS", MetricData=[good])
    assert overall(cloudwatch, space, "M") is None

    span = {"StartTime": minute(2000), "EndTime": minute()}
    with refused("InvalidParameterCombination"):
        cloudwatch.get_metric_statistics(
            Namespace=space, MetricName="M", Period=60, Statistics=["Sum"], **span
        )
    for expression in ["e", "nobody", "1 +", "SEARCH(1)"]:
        with refused("ValidationError"):
            cloudwatch.get_metric_data(MetricDataQueries=[{"Id": "e", "Expression": expression}], **span)
    with refused("InvalidAction"):
        cloudwatch.list_dashboards()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (gzip.compress(b" " * 50_000_000), "expands to more than"),
        (gzip.compress(b"{}")[:-3], "not valid gzip"),
        (b"{}", "not valid gzip"),
    ],
    ids=["huge", "cut", "plain"],
)
def test_bad_gzip_is_refused(server, body, cause):
    headers = {
        "Content-Type": "application/x-amz-json-1.0",
        "X-Amz-Target": "GraniteServiceVersion20100801.PutMetricData",
        "Content-Encoding": "gzip",
    }
    reply = server.request(headers=headers, body=body, service="monitoring")
    assert reply.status_code == 400
    assert cause in reply.text


def test_gzip_may_come_in_several_members(server):
    headers = {
        "Content-Type": "application/x-amz-json-1.0",
        "X-Amz-Target": "GraniteServiceVersion20100801.ListMetrics",
        "Content-Encoding": "gzip",
    }
    body = gzip.compress(b'{"Namespace"') + gzip.compress(b': "Nothing"}')
    assert server.request(headers=headers, body=body, service="monitoring").json() == {"Metrics": []}


def test_history_outlives_a_restart_and_its_damage_harms_no_queue(new_server):
    server = new_server()
    cloudwatch, queue = server.client("cloudwatch"), Queue.create(server.client())
    queue.sqs.send_message(QueueUrl=queue.url, MessageBody="kept")
    server.restart()
    assert of_queue(cloudwatch, queue, "NumberOfMessagesSent") == 1

    server.stop()
    (server.data / "history" / "metrics.db").write_bytes(b"not a database" * 1000)
    server.start()
    assert of_queue(cloudwatch, queue, "ApproximateNumberOfMessagesVisible", "Maximum") == 1
    assert "metrics.db is damaged" in server.log
    assert queue.sqs.receive_message(QueueUrl=queue.url)["Messages"][0]["Body"] == "kept"


def test_queues_work_where_history_cannot_be_written(new_server):
    server = new_server()
    server.stop()
    (server.data / "history" / "metrics.db").mkdir()
    server.start()
    queue = Queue.create(server.client())
    with refused("ServiceUnavailable", status=503):
        server.client("cloudwatch").put_metric_data(
            Namespace="N", MetricData=[{"MetricName": "M", "Value": 1}]
        )
    queue.sqs.send_message(QueueUrl=queue.url, MessageBody="fine")
    assert scrape(server)[f'sluice_queue_messages_visible{{queue="{queue.name}"}}'] == 1


def test_in_memory_history_leaves_no_file(new_server):
    server = new_server("--memory")
    cloudwatch = server.client("cloudwatch")
    cloudwatch.put_metric_data(Namespace="N", MetricData=[{"MetricName": "M", "Value": 7}])
    assert overall(cloudwatch, "N", "M") == 7
    assert not list(server.home.rglob("*.db*"))


def test_a_functions_runs_are_counted_and_its_output_is_kept(new_server):
    server = new_server("--no-auth")
    code = io.BytesIO()
    with zipfile.ZipFile(code, "w") as archive:
        archive.writestr("shop.py", "def handle(event, context):\n    print('baking')\n")
    functions, cloudwatch = server.client("lambda"), server.client("cloudwatch")
    functions.create_function(
        FunctionName="shop",
        Runtime="python3.12",
        Handler="shop.handle",
        Timeout=60,
        Role="arn:aws:iam::000000000000:role/any",
        Code={"ZipFile": code.getvalue()},
    )
    for _ in range(2):
        assert "FunctionError" not in functions.invoke(FunctionName="shop")
    for names in [{}, {"FunctionName": "shop"}, {"FunctionName": "shop", "Resource": "shop"}]:
        assert overall(cloudwatch, "AWS/Lambda", "Invocations", **names) == 2
        assert overall(cloudwatch, "AWS/Lambda", "ConcurrentExecutions", "Maximum", **names) == 1
    assert scrape(server)['sluice_function_duration_seconds_count{function="shop"}'] == 2
    events = server.client("logs").filter_log_events(logGroupName="/aws/lambda/shop", filterPattern="baking")
    assert len(events["events"]) == 2
