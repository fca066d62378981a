"""Those who watch and administer while the traffic flows."""

import json
import shutil
import signal
import time

import requests
from playwright.sync_api import sync_playwright

from scene import arn
from support import clients
from support.console import QUIET, Console
from support.monitoring import query, scrape
from support.queues import Queue, bodies
from support.topics import Topic

LOG_GROUPS = ["/aws/lambda/loose", "/aws/lambda/strict", "/sluice/groups/crew"]


class Onlookers:
    def __init__(self, stage, traffic):
        self.stage, self.server, self.traffic = stage, stage.server, traffic
        self.browser = requests.Session()
        self.browser.trust_env = False
        self.signed_in_at = None
        self.activities = set()

    def start(self):
        self.stage.cast("console", self._look, 2)
        self.stage.cast("churn", self._churn, 5, sends=True, rushes=True)
        self.stage.cast("reload", self._reload, 120, sends=True)
        self.traffic.consume("notices", self._take_notices, 1)

    def _post(self, route, **members):
        url = f"{self.server.endpoint}/console/{route}"
        reply = self.browser.post(url, json=members, timeout=clients.TIMEOUT_S)
        if reply.status_code == 408:
            reply.raise_for_status()
        assert reply.ok or "ResourceNotFound" in reply.text, f"{route}: {reply.text}"
        self.stage.counts["console calls"] += 1
        return reply.json()

    def _look(self, draw):
        """What the console's pages ask, in a session of the console."""
        if self.signed_in_at != self.server.endpoint:
            self.browser.cookies.clear()
            self.browser.headers.update({"Origin": self.server.endpoint, "X-Sluice-Console": "none"})
            key = {"AccessKeyId": clients.ACCESS_KEY, "SecretAccessKey": clients.SECRET_KEY}
            self.browser.headers["X-Sluice-Console"] = self._post("sign-in", **key)["Ticket"]
            self.signed_in_at = self.server.endpoint
        now = int(time.time())
        queues = self._post("call/sqs/ListQueueSummaries")["Queues"]
        queue = draw.choice([queue for queue in queues if not queue["QueueName"].startswith("q-")])
        chart = query("sent", "AWS/SQS", "NumberOfMessagesSent", QueueName=queue["QueueName"])
        pages = {
            "sqs/BrowseMessages": {"QueueUrl": queue["QueueUrl"], "Text": "7"},
            "sqs/ListBlockedGroups": {
                "QueueUrl": queue["QueueUrl"].replace(queue["QueueName"], "ordered.fifo")
            },
            "sns/ListSubscriptionStatuses": {"TopicArn": arn("news", "sns")},
            "lambda/ListEventSourceMappings": {},
            "monitoring/DescribeAlarms": {},
            "monitoring/GetCostEstimate": {},
            "monitoring/GetMetricData": {
                "MetricDataQueries": [chart],
                "StartTime": now - 3600,
                "EndTime": now,
            },
            "iam/ListRoles": {},
        }
        for action in draw.sample(sorted(pages), 2):
            self._post(f"call/{action}", **pages[action])

        group = draw.choice(LOG_GROUPS)
        log = self._post(
            "call/logs/FilterLogEvents", logGroupName=group, startTime=(now - 20) * 1000, limit=20
        )
        self.stage.counts["log lines read"] += len(log.get("events", []))
        for activity in self._post("call/autoscaling/DescribeScalingActivities", MaxRecords=10)["Activities"]:
            if activity["ActivityId"] not in self.activities:
                self.activities.add(activity["ActivityId"])
                self.stage.counts[f"workers {activity['Description'].split()[0].lower()}"] += 1
        if draw.random() < 0.1:
            scrape(self.server)

    def _churn(self, draw):
        """Things with names of their own, which must leave nothing behind."""
        sns, sqs = self.traffic.sns, self.traffic.sqs
        for url in sqs.list_queues(QueueNamePrefix="q-").get("QueueUrls", []):
            Queue(sqs, url).destroy()
        for topic in sns.list_topics()["Topics"]:
            if ":q-" in topic["TopicArn"]:
                sns.delete_topic(TopicArn=topic["TopicArn"])
        topic = Topic(self.server, sns=sns, sqs=sqs)
        queue = topic.raw_queue(FilterPolicy={"kind": [{"exists": False}, "any"]})
        topic.publish()
        queue.send_all(["left behind"] * 5)
        if draw.random() < 0.5:
            queue.purge()
        self.stage.counts["queues and topics made"] += 2

    def _reload(self, _):
        if process := self.server.process:
            process.send_signal(signal.SIGHUP)

    def _take_notices(self, queue, messages, _):
        for body in bodies(messages):
            self.stage.counts[f"alarms {json.loads(json.loads(body)['Message'])['AlarmName']}"] += 1
        queue.delete_batch(messages)

    def visit_in_browser(self):
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
            console = Console(self.server, browser.new_page()).sign_in()
            for section, *links in [("Queues", "kept"), ("Topics", "news"), ("Functions", "loose")]:
                console.go(section, *links)
                console.settle()
            for section in ("Workers", "Alarms", "Cost"):
                console.go(section)
                console.settle()
            browser.close()
        assert not console.faults, console.faults
        self.stage.counts["browser visits"] += 1
