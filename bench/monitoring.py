"""What metrics and alarms cost."""

import dataclasses
import http.client
import json
import time

import load
import servers
from compare import Case, Entrant, compare, noting_failure
from results import CPU, RATE, Figures, Row
from settings import BenchError, Settings

QUEUES, ALARMS, SLOT_S = 10_000, 1_000, 10
SQS, CLOUDWATCH = "AmazonSQS", "GraniteServiceVersion20100801"


def overhead(workload: str) -> Case:
    """History is stored every 10 seconds, so runs should add up to well over that."""

    def case(settings: Settings) -> list[Row]:
        usual = servers.sluice(settings)
        command = [str(settings.build / "sluice-unmetered"), *usual.command[1:]]
        programs = [usual, dataclasses.replace(usual, name="without metrics", command=command)]
        entrants = [Entrant(program, f"--workload {workload}") for program in programs]
        return compare(settings, entrants, lambda outcome: {CPU: outcome.cpu_us, RATE: outcome.per_second})

    return case


def call(connection: http.client.HTTPConnection, target: str, **members: object) -> None:
    headers = {"Content-Type": "application/x-amz-json-1.0", "X-Amz-Target": target}
    connection.request("POST", "/", json.dumps(members).encode(), headers)
    reply = connection.getresponse()
    text = reply.read()
    if reply.status != http.HTTPStatus.OK:
        raise BenchError(f"{target} failed: {text[:300]!r}")


def populate(server: servers.Server, queues: int, alarms: int) -> None:
    """Each alarm watches a queue with a message in it, at the shortest period."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    for i in range(queues):
        call(connection, f"{SQS}.CreateQueue", QueueName=f"q{i}")
    for i in range(alarms):
        call(connection, f"{SQS}.SendMessage", QueueUrl=f"/000000000000/q{i}", MessageBody="waiting")
        call(
            connection,
            f"{CLOUDWATCH}.PutMetricAlarm",
            AlarmName=f"a{i}",
            Namespace="AWS/SQS",
            MetricName="ApproximateAgeOfOldestMessage",
            Dimensions=[{"Name": "QueueName", "Value": f"q{i}"}],
            Statistic="Maximum",
            Period=SLOT_S,
            EvaluationPeriods=3,
            Threshold=86_400,
            ComparisonOperator="GreaterThanThreshold",
        )
    connection.close()


def watch(server: servers.Server) -> Figures:
    """First left alone, then asked 1,000 times a second; each covers a round of the alarms."""
    before = server.cpu_seconds()
    time.sleep(SLOT_S)
    share = (server.cpu_seconds() - before) / SLOT_S
    latency = load.run(server, f"--workload single --rate 333 --seconds {SLOT_S}").latency_ms["request"]
    return {
        "quiet, % of a core": share * 100,
        "longest request ms": latency["max"],
        "MiB": server.memory_mib(),
    }


def quiet(settings: Settings) -> list[Row]:
    rows = []
    for name, queues, alarms in [("10,000 queues, 1,000 alarms", QUEUES, ALARMS), ("empty", 0, 0)]:
        rows.append(row := Row(name))
        with noting_failure(row), servers.running(servers.sluice(settings, "--no-auth"), settings) as server:
            populate(server, queues, alarms)
            time.sleep(SLOT_S + 1)
            row.samples.extend(watch(server) for _ in range(settings.runs))
    return rows


MONITORING: dict[str, Case] = {
    "metrics-batch": overhead("batch"),
    "metrics-busy": overhead("busy"),
    "quiet-alarms": quiet,
}
