"""Checks what clients saw against the promises. It knows nothing of the cluster but that.

All times are from one clock. A call that failed may have taken effect at any time after its start.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise


@dataclass
class Call:
    start: float
    end: float
    ok: bool


@dataclass
class Send(Call):
    name: str  # "GROUP/NUMBER" in a FIFO queue or topic, where a send is repeated until it succeeds
    queues: tuple[str, ...] = ("",)  # where it must end up, perhaps by way of a topic or a dead-letter queue


@dataclass
class Rejection(Call):
    """A receive from a queue that allows only one, so that the message must move on."""

    name: str


@dataclass
class Delivery(Call):
    name: str
    message_id: str
    count: int
    intact: bool = True
    behind: str | None = None  # the message of its group just before it in the same reply
    queue: str = ""


@dataclass
class Delete(Call):
    name: str
    queue: str = ""
    refused: bool = False  # and so it surely had no effect


@dataclass
class Write(Call):
    value: int  # rises, and one is written only when the one before has succeeded
    register: str = ""


@dataclass
class Read(Call):
    value: int
    register: str = ""


@dataclass
class History:
    visibility_s: float
    calls: list[Call] = field(default_factory=list)

    def of(self, kind):
        return [call for call in self.calls if isinstance(call, kind)]


def grouped(calls, member):
    groups = defaultdict(list)
    for call in calls:
        groups[getattr(call, member)].append(call)
    return groups


def _lost(sends, deletes, delivered_anywhere):
    for name, tries in sends.items():
        if name in deletes:
            continue
        if any(send.ok for send in tries):
            yield f"lost: {name} was acknowledged, and is gone though nobody deleted it"
        elif name in delivered_anywhere:
            yield f"lost: {name} was seen in another queue, and is gone though nobody deleted it"


def _forged(sends, deliveries):
    for name, copies in deliveries.items():
        if name not in sends or not all(copy.intact for copy in copies):
            yield f"forged: {name} was delivered with a body that was never sent"
        if len({copy.message_id for copy in copies}) > 1:
            yield f"duplicated: {name} was stored more than once"


def _returned(deliveries, deletes):
    for name, tries in deletes.items():
        for delete in (delete for delete in tries if delete.ok):
            if any(copy.start > delete.end for copy in deliveries.get(name, [])):
                yield f"returned: {name} was delivered after its delete was acknowledged"


def _held_twice(deliveries, visibility_s):
    for name, copies in deliveries.items():
        for first, second in pairwise(sorted(copies, key=lambda copy: copy.count)):
            # The server's clock counts whole milliseconds.
            if first.count == second.count or second.end < first.start + visibility_s - 0.002:
                yield f"held twice: {name} was delivered while another consumer had it"


def _out_of_order(deliveries, deletes):
    for name, copies in deliveries.items():
        group, _, number = name.rpartition("/")
        if not group or number == "0":
            continue
        earlier = f"{group}/{int(number) - 1}"
        freed_at = min((delete.start for delete in deletes.get(earlier, [])), default=math.inf)
        if any(copy.behind != earlier and copy.end < freed_at for copy in copies):
            yield f"out of order: {name} was delivered before {earlier} was deleted"


def _stayed(rejections):
    for name, copies in rejections.items():
        if len(copies) > 1:
            yield f"stayed: {name} was delivered again, and not moved to its dead-letter queue"


def _stale(writes, reads):
    acknowledged = sorted((write for write in writes if write.ok), key=lambda write: write.end)
    latest = 0
    for read in sorted(reads, key=lambda read: read.start):
        while acknowledged and acknowledged[0].end < read.start:
            latest = acknowledged.pop(0).value
        if read.value < latest:
            yield f"stale: a read of {read.register} gave {read.value} after {latest} was acknowledged"


def _in_queue(history, queue, drained):
    sends = grouped((send for send in history.of(Send) if queue in send.queues), "name")
    deliveries = grouped((call for call in history.of(Delivery) if call.queue == queue), "name")
    deletes = grouped(
        (call for call in history.of(Delete) if call.queue == queue and not call.refused), "name"
    )
    if drained:
        yield from _lost(sends, deletes, {call.name for call in history.of(Delivery | Rejection)})
    yield from _forged(sends, deliveries)
    yield from _returned(deliveries, deletes)
    yield from _held_twice(deliveries, history.visibility_s)
    yield from _out_of_order(deliveries, deletes)


def violations(history, drained=True):
    """A loss shows only in a history that ends with every queue drained."""
    history = History(history.visibility_s, list(history.calls))  # clients may still be adding to it
    queues = {queue for send in history.of(Send) for queue in send.queues}
    queues |= {delivery.queue for delivery in history.of(Delivery)}
    writes, reads = (grouped(history.of(kind), "register") for kind in (Write, Read))
    return [
        *(f"{text} ({queue})" for queue in sorted(queues) for text in _in_queue(history, queue, drained)),
        *_stayed(grouped(history.of(Rejection), "name")),
        *(text for register in reads for text in _stale(writes[register], reads[register])),
    ]
