"""What clients do during chaos: queues by themselves, behind dead-letter queues and behind topics, and edits.

Each step of a message's way is on another shard than the one before.
"""

import hashlib
import itertools
import math
import random
import threading
import time

from rig.callers import Callers
from rig.history import Delete, Delivery, History, Read, Rejection, Send, Write, violations
from rig.processes import wait_until
from support.identities import User, allow
from support.queues import COUNTERS
from support.topics import Topic

VISIBILITY_S = 4
PAUSE_S = 0.25
SETTLE_S = 30  # for what is on its way between shards, which no queue counts
NO_QUEUE, NO_KEY = "AWS.SimpleQueueService.NonExistentQueue", "InvalidClientTokenId"


def body_of(name):
    """One in a hundred nearly fills a request, so that frames go in pieces and segments get trimmed."""
    digest = hashlib.sha256(name.encode())
    return f"{name} " + digest.hexdigest() * (16300 if digest.digest()[0] < 3 else 4)


def pause(draw):
    time.sleep(2 * PAUSE_S * draw.random())


class Workload:
    def __init__(self, cluster, seed):
        self.history = History(VISIBILITY_S)
        self._callers = Callers(cluster)
        self.surprises = self._callers.surprises
        self._cluster, self._seed = cluster, seed
        self._node = cluster.live_nodes[0]
        self._sqs = self._node.client()
        self._producing = self._consuming = True
        self._producers, self._consumers = [], []
        self._queues, self._ends = [], set()
        self._shards = itertools.cycle(range(cluster.shards))
        for fifo in (False, True):
            self._start_plain(fifo)
            self._start_dead_letters(fifo)
            self._start_fan_out(fifo)
        self._start_edits()

    def _spawn(self, threads, run, *arguments):
        name = f"t{len(self._producers) + len(self._consumers)}"

        def guarded():
            try:
                run(random.Random(f"{self._seed} {name}"), *arguments)
            except Exception as error:
                self.surprises.append(f"{run.__name__}: {error!r}")

        threads.append(threading.Thread(target=guarded, daemon=True, name=name))
        threads[-1].start()

    def _numbers(self, first=0):
        return itertools.takewhile(lambda _: self._producing, itertools.count(first))

    def _record(self, kind, outcome, *members):
        self.history.calls.append(kind(outcome.start, outcome.end, outcome.answered, *members))

    def _change(self, draw, kind, about, action, excused=(), **members):
        """It counts as failed while it is under way, so that the history can be checked at any time."""
        call = kind(time.monotonic(), math.inf, False, *about)
        self.history.calls.append(call)
        outcome = self._callers.call(draw, action, excused, **members)
        if outcome.refusal and kind is Delete:
            call.refused = True
        else:
            call.end, call.ok = outcome.end, outcome.answered
        return outcome

    # The ways that messages take.

    def _new_queue(self, fifo, **attributes):
        attributes.setdefault("VisibilityTimeout", VISIBILITY_S)
        self._queues.append(self._cluster.queue_on(next(self._shards), self._sqs, fifo=fifo, **attributes))
        return self._queues[-1]

    def _new_end(self, label, fifo, consumers=1, **attributes):
        queue = self._new_queue(fifo, **attributes)
        queue.label = label + (".fifo" if fifo else "")
        self._ends.add(queue.label)
        for _ in range(consumers):
            self._spawn(self._consumers, self._consume, queue)
        return queue

    def _start_producers(self, ends, action, body_member, **members):
        for _ in range(2):
            self._spawn(self._producers, self._produce, ends, action, body_member, members)

    def _start_plain(self, fifo):
        queue = self._new_end("jobs", fifo, consumers=2)
        self._start_producers([queue], "sqs.send_message", "MessageBody", QueueUrl=queue.url)

    def _start_dead_letters(self, fifo):
        dead = self._new_queue(fifo)
        source = self._new_queue(fifo, VisibilityTimeout=0, RedrivePolicy=dead.redrive_policy())
        end = self._new_end("redriven", fifo)
        self._spawn(self._consumers, self._reject, source)
        self._spawn(self._consumers, self._redrive, dead.url, dead.arn, end.arn)
        self._start_producers([end], "sqs.send_message", "MessageBody", QueueUrl=source.url)

    def _start_fan_out(self, fifo):
        topic = Topic(self._node, fifo, MaximumMessageSize=2**20)
        ends = [self._new_end(label, fifo, Policy=topic.consent()) for label in ("fan-a", "fan-b")]
        for end in ends:
            topic.subscribe(end.arn, RawMessageDelivery=True)
        self._start_producers(ends, "sns.publish", "Message", TopicArn=topic.arn)

    def _produce(self, draw, ends, action, body_member, members):
        producer, fifo = threading.current_thread().name, ends[0].fifo
        for number in self._numbers():
            name = f"{producer}{'/' if fifo else '-'}{number}"
            message = members | {body_member: body_of(name)}
            if fifo:
                message |= {"MessageGroupId": producer, "MessageDeduplicationId": name}
            about = name, tuple(end.label for end in ends)
            while not self._change(draw, Send, about, action, **message).answered and fifo:
                continue
            pause(draw)

    def _receive(self, draw, queue):
        outcome = self._callers.call(
            draw,
            "sqs.receive_message",
            QueueUrl=queue.url,
            MaxNumberOfMessages=draw.randint(1, 10),
            WaitTimeSeconds=1,
            MessageSystemAttributeNames=["ApproximateReceiveCount"],
        )
        messages = (outcome.result or {}).get("Messages", [])
        return outcome, [(message["Body"].partition(" ")[0], message) for message in messages]

    def _delete(self, draw, queue, name, message):
        """False if a FIFO queue says that the handle has expired."""
        members = {"QueueUrl": queue.url, "ReceiptHandle": message["ReceiptHandle"]}
        delete = Delete, (name, queue.label), "sqs.delete_message", ["InvalidParameterValue"]
        while not (outcome := self._change(draw, *delete, **members)).answered:
            continue
        return not outcome.refusal

    def _consume(self, draw, queue):
        while self._consuming:
            outcome, messages = self._receive(draw, queue)
            latest_of_group = {}
            for name, message in messages:
                group, count = name.partition("/")[0], int(message["Attributes"]["ApproximateReceiveCount"])
                intact, behind = message["Body"] == body_of(name), latest_of_group.get(group)
                latest_of_group[group] = name
                self._record(
                    Delivery, outcome, name, message["MessageId"], count, intact, behind, queue.label
                )
            for name, message in messages:
                walks_away = self._producing and draw.random() < 0.005
                if walks_away or not self._delete(draw, queue, name, message):
                    break

    def _reject(self, draw, queue):
        while self._consuming:
            outcome, messages = self._receive(draw, queue)
            for name, _ in messages:
                self._record(Rejection, outcome, name)

    def _redrive(self, draw, dead_url, dead_arn, destination):
        while self._consuming:
            if draw.random() < 0.5:
                members = {"QueueUrl": dead_url, "All": True}
                self._callers.call(draw, "RedriveMatchingMessages", DestinationArn=destination, **members)
            else:
                one_is_running = ["InvalidParameterValue"]
                members = {"SourceArn": dead_arn, "DestinationArn": destination}
                self._callers.call(draw, "sqs.start_message_move_task", one_is_running, **members)
            pause(draw)

    # Edits, which are made on one shard and must hold on all.

    def _start_edits(self):
        tagged = self._queues[0]
        self._spawn(self._producers, self._write_tags, tagged)
        self._spawn(self._producers, self._read_tags, tagged)
        self._spawn(self._producers, self._come_and_go_as_queue)
        self._spawn(self._producers, self._come_and_go_as_key, User(self._node, allow("sqs:SendMessage")))

    def _write(self, draw, register, value, action, excused=(), **members):
        """Gives the number of tries."""
        for tries in itertools.count(1):
            if self._change(draw, Write, (value, register), action, excused, **members).answered:
                return tries

    def _write_tags(self, draw, queue):
        for value in self._numbers(1):
            # A tag of its own, since a write that timed out may still land after the next.
            tags = {f"slot{value % 40}": str(value)}
            self._write(draw, "tags", value, "sqs.tag_queue", QueueUrl=queue.url, Tags=tags)
            pause(draw)

    def _read_tags(self, draw, queue):
        while self._producing:
            outcome = self._callers.call(draw, "sqs.list_queue_tags", QueueUrl=queue.url)
            if outcome.result:
                self._record(
                    Read, outcome, max(map(int, outcome.result.get("Tags", {}).values()), default=0), "tags"
                )
            time.sleep(PAUSE_S / 2)

    def _read_by_sending(self, draw, register, url, refusal, if_refused, **signing):
        """A register is 0 before its queue or key is made, 1 while that exists, and 2 afterwards."""
        outcome = self._callers.insist(
            draw, "SendMessage", [refusal], QueueUrl=url, MessageBody="x", signing=signing
        )
        self._record(Read, outcome, if_refused if outcome.refusal else 1, register)

    def _come_and_go_as_queue(self, draw):
        while self._producing:
            name = self._cluster.name_on(draw.randrange(self._cluster.shards))
            tries = self._write(draw, name, 1, "sqs.create_queue", QueueName=name)
            self._read_by_sending(draw, name, name, NO_QUEUE, if_refused=0)
            self._write(draw, name, 2, "sqs.delete_queue", [NO_QUEUE], QueueUrl=name)
            if tries == 1:  # else an earlier try may still land, and bring it back
                self._read_by_sending(draw, name, name, NO_QUEUE, if_refused=2)
            pause(draw)

    def _come_and_go_as_key(self, draw, user):
        urls = [self._cluster.queue_on(k, self._sqs).url for k in range(self._cluster.shards)]
        while self._producing:
            made = self._callers.call(draw, "iam.create_access_key", ["LimitExceeded"], UserName=user.name)
            new = (made.result or {}).get("AccessKey", {})
            key, signing = (
                new.get("AccessKeyId"),
                {"key": new.get("AccessKeyId"), "secret": new.get("SecretAccessKey")},
            )
            if key:
                self._record(Write, made, 1, key)
                self._read_by_sending(draw, key, draw.choice(urls), NO_KEY, if_refused=0, **signing)
            listed = self._callers.insist(draw, "iam.list_access_keys", UserName=user.name)
            for each in (each["AccessKeyId"] for each in listed.result["AccessKeyMetadata"]):
                self._write(
                    draw,
                    each,
                    2,
                    "iam.delete_access_key",
                    ["NoSuchEntity"],
                    UserName=user.name,
                    AccessKeyId=each,
                )
            if key:
                self._read_by_sending(draw, key, draw.choice(urls), NO_KEY, if_refused=2, **signing)
            pause(draw)

    # Progress and the end.

    def await_progress(self):
        """Until each queue at the end of a way has delivered to a receive that began from now on."""
        now, seen = time.monotonic(), len(self.history.calls)

        def flowing():
            calls = self.history.calls[seen:]
            return {call.queue for call in calls if isinstance(call, Delivery) and call.start > now}

        try:
            wait_until(lambda: flowing() == self._ends, "messages flow again")
        except AssertionError as error:
            error.add_note(f"Nothing came from {self._ends - flowing()}. Surprises: {self.surprises[:5]}")
            raise

    def _is_empty(self, queue):
        members = {"QueueUrl": queue.url, "AttributeNames": COUNTERS}
        result = self._callers.call(random.Random(), "sqs.get_queue_attributes", **members).result
        return result and set(result["Attributes"].values()) == {"0"}

    def finish(self):
        """Stops producing, and drains every queue."""
        self._producing = False
        wait_until(lambda: not any(thread.is_alive() for thread in self._producers), "the producers stop")
        wait_until(lambda: all(map(self._is_empty, self._queues)), "the queues are empty", patience_s=300)
        for _ in range(SETTLE_S):
            if not any(text.startswith("lost") for text in violations(self.history)):
                break
            time.sleep(1)
        self._consuming = False
        wait_until(lambda: not any(thread.is_alive() for thread in self._consumers), "the consumers stop")
        return self.history
