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
    name: str  # "GROUP/NUMBER" in the FIFO queue, where a send is repeated until it succeeds


@dataclass
class Delivery(Call):
    name: str
    message_id: str
    count: int
    intact: bool = True
    behind: str | None = None  # the message of its group just before it in the same reply


@dataclass
class Delete(Call):
    name: str


@dataclass
class Write(Call):
    value: int  # rises, and one is written only when the one before has succeeded


@dataclass
class Read(Call):
    value: int


@dataclass
class History:
    visibility_s: float
    calls: list[Call] = field(default_factory=list)

    def of(self, kind):
        return [call for call in self.calls if isinstance(call, kind)]

    def by_name(self, kind):
        groups = defaultdict(list)
        for call in self.of(kind):
            groups[call.name].append(call)
        return groups


def _lost(sends, deletes):
    for name, tries in sends.items():
        if any(send.ok for send in tries) and name not in deletes:
            yield f"lost: {name} was acknowledged, and is gone though nobody deleted it"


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


def _stale(writes, reads):
    acknowledged = sorted((write for write in writes if write.ok), key=lambda write: write.end)
    latest = 0
    for read in sorted(reads, key=lambda read: read.start):
        while acknowledged and acknowledged[0].end < read.start:
            latest = acknowledged.pop(0).value
        if read.value < latest:
            yield f"stale: a read gave {read.value} after {latest} was acknowledged"


def violations(history, drained=True):
    """A loss shows only in a history that ends with both queues drained."""
    sends, deliveries, deletes = (history.by_name(kind) for kind in (Send, Delivery, Delete))
    return [
        *(_lost(sends, deletes) if drained else []),
        *_forged(sends, deliveries),
        *_returned(deliveries, deletes),
        *_held_twice(deliveries, history.visibility_s),
        *_out_of_order(deliveries, deletes),
        *_stale(history.of(Write), history.of(Read)),
    ]
