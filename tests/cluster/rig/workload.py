"""Producers, consumers, a writer and readers, all with boto3, each call to a node picked at random."""

import hashlib
import itertools
import random
import threading
import time

from botocore.exceptions import ClientError, ConnectionError, HTTPClientError

from rig.history import Delete, Delivery, History, Read, Send, Write
from rig.processes import ONE_TRY, wait_until

VISIBILITY_S = 4
GROUPS = 3
PAUSE_S = 0.05
COUNTS = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]


def body_of(name):
    """One in a hundred nearly fills a request, so that frames go in pieces and segments get trimmed."""
    digest = hashlib.sha256(name.encode())
    return f"{name} " + digest.hexdigest() * (16300 if digest.digest()[0] < 3 else 4)


class Workload:
    def __init__(self, cluster, seed):
        self.history = History(VISIBILITY_S)
        self.surprises = []  # answers that no fault excuses
        self._clients = [node.client(connect_timeout=1, read_timeout=6, **ONE_TRY) for node in cluster.nodes]
        self._producing = self._consuming = True
        self._seed = seed
        setup = cluster.nodes[0].client()
        attributes = {"VisibilityTimeout": str(VISIBILITY_S)}
        self._standard = setup.create_queue(QueueName="jobs", Attributes=attributes)["QueueUrl"]
        attributes["FifoQueue"] = "true"
        self._fifo = setup.create_queue(QueueName="jobs.fifo", Attributes=attributes)["QueueUrl"]

        self._producers = [
            *(self._spawn(self._produce, f"s{i}") for i in range(3)),
            *(self._spawn(self._produce_group, f"g{i}") for i in range(GROUPS)),
            self._spawn(self._write, "writer"),
            *(self._spawn(self._read, f"reader{i}") for i in range(2)),
        ]
        urls = [self._standard, self._fifo] * 3
        self._consumers = [self._spawn(self._consume, f"c{i}", url) for i, url in enumerate(urls)]

    def _spawn(self, run, name, *arguments):
        def guarded():
            try:
                run(random.Random(f"{self._seed} {name}"), name, *arguments)
            except Exception as error:
                self.surprises.append(f"{name}: {error!r}")

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread

    def _call(self, draw, action, *, excused=(), **members):
        """The start, the end, and the result or None."""
        start, result = time.monotonic(), None
        try:
            result = getattr(draw.choice(self._clients), action)(**members)
        except (ConnectionError, HTTPClientError):
            pass
        except ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] != 503:
                code = error.response["Error"]["Code"]
                if code in excused:
                    return start, time.monotonic(), code
                self.surprises.append(f"{action}: {error}")
        end = time.monotonic()
        if result is None:
            time.sleep(PAUSE_S)
        return start, end, result

    def _send(self, draw, url, name, **members):
        start, end, result = self._call(
            draw, "send_message", QueueUrl=url, MessageBody=body_of(name), **members
        )
        self.history.calls.append(Send(start, end, result is not None, name))
        time.sleep(PAUSE_S * draw.random() * 2)
        return result is not None

    def _produce(self, draw, producer):
        for number in itertools.takewhile(lambda _: self._producing, itertools.count()):
            self._send(draw, self._standard, f"{producer}-{number}")

    def _produce_group(self, draw, group):
        for number in itertools.takewhile(lambda _: self._producing, itertools.count()):
            name = f"{group}/{number}"
            while not self._send(draw, self._fifo, name, MessageGroupId=group, MessageDeduplicationId=name):
                continue

    def _write(self, draw, _name):
        for value in itertools.takewhile(lambda _: self._producing, itertools.count(1)):
            # A tag of its own, since a write that timed out may still land after the next.
            tags, result = {f"slot{value % 40}": str(value)}, None
            while result is None:
                start, end, result = self._call(draw, "tag_queue", QueueUrl=self._standard, Tags=tags)
                self.history.calls.append(Write(start, end, result is not None, value))
            time.sleep(PAUSE_S * 2)

    def _read(self, draw, _name):
        while self._producing:
            start, end, result = self._call(draw, "list_queue_tags", QueueUrl=self._standard)
            if result:
                value = max(map(int, result.get("Tags", {}).values()), default=0)
                self.history.calls.append(Read(start, end, True, value))
            time.sleep(PAUSE_S * 2)

    def _receive(self, draw, url):
        start, end, result = self._call(
            draw,
            "receive_message",
            QueueUrl=url,
            MaxNumberOfMessages=draw.randint(1, 10),
            WaitTimeSeconds=1,
            MessageSystemAttributeNames=["ApproximateReceiveCount"],
        )
        latest_of_group = {}
        for message in (result or {}).get("Messages", []):
            name = message["Body"].partition(" ")[0]
            group, count = name.partition("/")[0], int(message["Attributes"]["ApproximateReceiveCount"])
            intact, behind = message["Body"] == body_of(name), latest_of_group.get(group)
            latest_of_group[group] = name
            self.history.calls.append(
                Delivery(start, end, True, name, message["MessageId"], count, intact, behind)
            )
            yield name, message["ReceiptHandle"]

    def _delete(self, draw, url, name, handle):
        """False if a FIFO queue says that the handle has expired."""
        result = None
        while result is None:
            start, end, result = self._call(
                draw, "delete_message", QueueUrl=url, ReceiptHandle=handle, excused=["InvalidParameterValue"]
            )
            if not isinstance(result, str):
                self.history.calls.append(Delete(start, end, result is not None, name))
        return not isinstance(result, str)

    def _consume(self, draw, _name, url):
        while self._consuming:
            for name, handle in list(self._receive(draw, url)):
                walks_away = self._producing and draw.random() < 0.005
                if walks_away or not self._delete(draw, url, name, handle):
                    break

    def _is_drained(self):
        draw = random.Random()
        for url in (self._standard, self._fifo):
            result = self._call(draw, "get_queue_attributes", QueueUrl=url, AttributeNames=COUNTS)[2]
            if not result or any(result["Attributes"][name] != "0" for name in COUNTS):
                return False
        return True

    def await_progress(self):
        """Until a send and a delivery that began from now on have succeeded."""
        now, seen = time.monotonic(), len(self.history.calls)

        def kinds():
            return {type(call) for call in self.history.calls[seen:] if call.ok and call.start > now}

        wait_until(lambda: kinds() >= {Send, Delivery}, "messages flow again")

    def finish(self):
        """Stops producing, and drains both queues."""
        self._producing = False
        wait_until(lambda: not any(thread.is_alive() for thread in self._producers), "the producers stop")
        wait_until(self._is_drained, "the queues are empty", patience_s=300)
        self._consuming = False
        wait_until(lambda: not any(thread.is_alive() for thread in self._consumers), "the consumers stop")
        return self.history
