"""Senders and readers, who write all that they do into the books."""

import json
import random
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from books import Book, body_of, label_of, twins_differ
from scene import arn
from support.queues import Queue, bodies, numbered
from support.topics import follow

KEPT_MESSAGES = 1000


def opened(body):
    return json.loads(body)["Message"]


class Sender:
    """An ordered one repeats a batch until it is acknowledged, and relies on deduplication."""

    def __init__(self, send, books, most=10, sizes=(20, 200, 2000), delays=(0,)):
        self.send, self.books, self.most, self.sizes, self.delays = send, books, most, sizes, delays
        self.ordered = books[0].ordered
        self.numbers = Counter()
        self.batch = []

    def _entry(self, draw):
        group = draw.choice("abcde")
        label = f"{group}.{self.numbers[group]}"
        self.numbers[group] += 1
        entry = {"MessageBody": body_of(label, draw.choice(self.sizes))}
        if self.ordered:
            return entry | {"MessageGroupId": group, "MessageDeduplicationId": label}
        return entry | ({"DelaySeconds": delay} if (delay := draw.choice(self.delays)) else {})

    def __call__(self, draw):
        if not (self.ordered and self.batch):
            self.batch = [self._entry(draw) for _ in range(draw.randint(1, self.most))]
        labels = [label_of(entry["MessageBody"]) for entry in self.batch]
        for book in self.books:
            book.offer(labels)
        reply = self.send(self.batch)
        assert not reply.get("Failed"), reply
        for book in self.books:
            book.acknowledge(labels)
        self.batch = []


class Hook(ThreadingHTTPServer):
    """A topic's HTTP subscriber, which fails now and then."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            size = int(self.headers["Content-Length"])
            if len(body := self.rfile.read(size)) == size:
                self.send_response(self.server.take(json.loads(body)))
                self.send_header("Content-Length", "0")
                self.end_headers()

        def log_message(self, *_):
            pass

    request_queue_size = 1024

    def __init__(self, seed):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.book, self.draw, self.confirmed = Book("topic to HTTP"), random.Random(seed), False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def take(self, envelope):
        if envelope["Type"] == "SubscriptionConfirmation":
            self.confirmed = self.confirmed or follow(envelope["SubscribeURL"]).ok
            return 200
        status = self.draw.choices([200, 503, 404], [8, 1, 1])[0]
        self.book.receive([envelope["Message"]])
        if status == 200:
            self.book.handle([label_of(envelope["Message"])])
        return status

    def handle_error(self, *_):
        """A killed server resets its connections. What it did not deliver, the book misses."""


class Traffic:
    def __init__(self, stage, hook):
        self.stage, self.hook = stage, hook
        self.sqs, self.sns = stage.server.client(), stage.server.client("sns")
        self.books = [hook.book]
        self.dead = self.queue("dead")

    def book(self, name, ordered=False):
        self.books.append(Book(name, ordered))
        return self.books[-1]

    def queue(self, name):
        return Queue(self.sqs, self.sqs.get_queue_url(QueueName=name)["QueueUrl"])

    def send_to(self, name, book, every_s, **options):
        sender = Sender(self.queue(name).send_batch, [book], **options)
        self.stage.cast(f"send {name}", sender, every_s, sends=True, rushes=True)

    def publish_to(self, name, books, every_s, **options):
        def publish(entries):
            renamed = [{k.removesuffix("Body"): v for k, v in entry.items()} for entry in entries]
            return self.sns.publish_batch(
                TopicArn=arn(name, "sns"), PublishBatchRequestEntries=numbered(renamed)
            )

        self.stage.cast(
            f"publish {name}", Sender(publish, books, **options), every_s, sends=True, rushes=True
        )

    def consume(self, name, take, every_s=0.3):
        """`take(queue, messages, draw)` gets what each receive brings. A backlog is read without a pause."""
        queue = self.queue(name)

        def step(draw):
            while messages := queue.call("receive_message", MaxNumberOfMessages=10, WaitTimeSeconds=2).get(
                "Messages"
            ):
                take(queue, messages, draw)
                if len(messages) < 10:
                    break

        self.stage.cast(f"read {name}", step, every_s, rushes=True)

    def read(self, name, book, unwrap=str, failing=0.05, once=True):
        """The only reader of its queue, so each handle is the latest, and a delete that succeeds is final."""

        def take(queue, messages, draw):
            texts = [unwrap(body) for body in bodies(messages)]
            book.receive(texts)
            if draw.random() < failing and not self.stage.winding_down.is_set():
                entries = [{"ReceiptHandle": m["ReceiptHandle"], "VisibilityTimeout": 0} for m in messages]
                queue.call("change_message_visibility_batch", Entries=numbered(entries))
                return
            book.handle([label_of(text) for text in texts])
            deleted = queue.delete_batch(messages).get("Successful", [])
            if once:
                book.delete([label_of(texts[int(entry["Id"])]) for entry in deleted])
            self.stage.counts[f"deleted from {name}"] += len(deleted)

        self.consume(name, take)

    def read_results(self, name, book):
        """Each message lists what one run of a function handled."""

        def take(queue, messages, _):
            for labels in map(json.loads, bodies(messages)):
                book.see(labels)
                book.handle(labels)
            queue.delete_batch(messages)

        self.consume(name, take, 1)

    def start(self):
        self._start_queues()
        self._start_topics()
        self._start_functions()
        self._start_jobs()

    def _start_queues(self):
        plain, ordered, fragile = self.book("standard"), self.book("FIFO", True), self.book("dead letters")
        self.send_to("plain", plain, 0.25, sizes=(20, 200, 2000, 2000, 40000), delays=(0, 0, 0, 3))
        self.read("plain", plain)
        self.send_to("ordered.fifo", ordered, 0.4)
        self.read("ordered.fifo", ordered)
        self.send_to("fragile", fragile, 1)
        self.read("fragile", fragile, failing=0.6)
        self.stage.cast("redrive", self._redrive, 3)

        # These wait for the end, so that reclaiming has to carry them forward all along.
        self.kept = self.book("kept to the end")
        keep, draw = Sender(self.queue("kept").send_batch, [self.kept]), random.Random(self.stage.seed)
        while len(self.kept.acknowledged) < KEPT_MESSAGES:
            keep(draw)

    def _redrive(self, draw):
        tasks = self.sqs.list_message_move_tasks(SourceArn=arn("dead")).get("Results", [])
        waiting = self.dead.counts()[0]
        if waiting and not any(task["Status"] == "RUNNING" for task in tasks):
            self.sqs.start_message_move_task(
                SourceArn=arn("dead"), MaxNumberOfMessagesPerSecond=draw.choice([10, 500])
            )
            self.stage.counts["redrives"] += 1

    def _start_topics(self):
        enveloped, raw, fanned = self.book("topic"), self.book("raw topic"), self.book("FIFO topic", True)
        self.publish_to("news", [enveloped, raw, self.hook.book], 1, most=5)
        self.read("enveloped", enveloped, opened)
        self.read("raw", raw)
        self.read("undelivered", self.hook.book, opened, failing=0, once=False)
        self.publish_to("news.fifo", [fanned], 1)
        self.read("fanned.fifo", fanned)
        self.twins = enveloped, raw

    def _start_functions(self):
        loose, strict = self.book("trigger"), self.book("FIFO trigger", True)
        listener = self.book("topic to function")
        self.send_to("to-loose", loose, 1)
        self.read_results("from-loose.fifo", loose)
        self.send_to("to-strict.fifo", strict, 1)
        self.read_results("from-strict.fifo", strict)
        self.publish_to("events", [listener], 2, most=2)
        self.read_results("from-listener.fifo", listener)

    def _start_jobs(self):
        """In bursts, between which the workers go and the alarms change their minds."""
        jobs = self.book("workers")
        send = Sender(self.queue("jobs").send_batch, [jobs])
        self.stage.cast("send jobs", lambda draw: [send(draw) for _ in range(4)], 25, sends=True)
        done = (self.stage.server.home / "work" / "done").open("a+")
        done.seek(0)

        def collect(_):
            labels = done.read().split()
            jobs.see(labels)
            jobs.handle(labels)

        self.stage.cast("collect jobs", collect, 1)

    def wind_down(self):
        self.read("kept", self.kept)

    def not_empty(self):
        summaries = self.stage.server.json_call("ListQueueSummaries").json()["Queues"]
        names = [q["QueueName"] for q in summaries if q["Available"] + q["InFlight"] + q["Delayed"]]
        return [name for name in names if name != "notices" and not name.startswith("q-")]

    def is_settled(self):
        return not any(book.owed() for book in self.books) and not self.not_empty()

    def close(self):
        for book in self.books:
            book.close()
        self.twins[0].faults += twins_differ(*self.twins)
