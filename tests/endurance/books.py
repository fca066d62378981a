"""What was sent, what came out, and whether that keeps the promises. It knows nothing of servers."""

import threading
from collections import Counter, defaultdict


def body_of(label, size):
    """A label is `GROUP.NUMBER`. The rest follows from the first line, so any change shows."""
    head = f"{label} {size}\n"
    return head + (f"{label}é"[::-1] * size)[:size]


def label_of(body):
    return body.partition(" ")[0]


def is_intact(body):
    label, _, size = body.partition("\n")[0].partition(" ")
    return size.isdigit() and body == body_of(label, int(size))


class Book:
    """One way from a sender to a reader. In an ordered one, each group's numbers count up from 0."""

    def __init__(self, name, ordered=False):
        self.name, self.ordered = name, ordered
        self.lock = threading.Lock()
        self.offered, self.acknowledged, self.handled, self.deleted = set(), set(), set(), set()
        self.next_in_group = defaultdict(int)
        self.repeats = 0
        self.faults = []

    def offer(self, labels):
        """Before the request, which may take effect with no reply."""
        with self.lock:
            self.offered.update(labels)

    def acknowledge(self, labels):
        with self.lock:
            self.acknowledged.update(labels)

    def receive(self, bodies):
        """What one delivery held, in its order."""
        self._fault("changed", [label_of(body) for body in bodies if not is_intact(body)])
        self.see([label_of(body) for body in bodies])

    def see(self, labels):
        with self.lock:
            self._fault("never sent", [label for label in labels if label not in self.offered])
            self._fault("back after its delete", [label for label in labels if label in self.deleted])
            self.repeats += sum(label in self.handled for label in labels)
            if self.ordered:
                self._fault("out of order", list(self._overtakers(labels)))

    def _overtakers(self, labels):
        """A group resumes no later than at its first unhandled message, and goes on without a gap."""
        latest = {}
        for label in labels:
            group, number = label.split(".")
            if group in latest:
                in_order = int(number) == latest[group] + 1
            else:
                in_order = int(number) <= self.next_in_group[group]
            latest[group] = int(number)
            if not in_order:
                yield label

    def handle(self, labels):
        """The reader is done with them. They may come again until `delete`."""
        with self.lock:
            self.handled.update(labels)
            for group, number in (label.split(".") for label in labels):
                self.next_in_group[group] = max(self.next_in_group[group], int(number) + 1)

    def delete(self, labels):
        with self.lock:
            self.deleted.update(labels)

    def owed(self):
        with self.lock:
            return self.acknowledged - self.handled

    def close(self):
        self._fault("lost", sorted(self.owed()))
        if not self.acknowledged:
            self.faults.append(f"{self.name}: nothing was acknowledged")

    def _fault(self, what, labels):
        if labels:
            self.faults.append(f"{self.name}: {len(labels)} {what}: {' '.join(labels[:5])}")

    def figures(self):
        unanswered = self.offered - self.acknowledged
        return Counter(
            acknowledged=len(self.acknowledged),
            handled=len(self.handled & self.acknowledged),
            unanswered=len(unanswered),
            of_those_stored=len(unanswered & self.handled),
            repeats=self.repeats,
        )


def twins_differ(one, other):
    """Of two queues on one topic, both get a publish or neither does, even one that got no reply."""
    partly = one.handled ^ other.handled
    return [f"{len(partly)} publishes reached only one of two queues"] if partly else []
