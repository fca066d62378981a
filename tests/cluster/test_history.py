"""The checker finds each kind of broken promise, and passes what faults may cause."""

import pytest
from rig.history import Delete, Delivery, History, Read, Rejection, Send, Write, violations

SENT = Send(0, 1, True, "m")
TAKEN = Delivery(2, 3, True, "m", "id", 1)
DELETED = Delete(20, 21, True, "m")
GROUP = [
    Send(0, 1, True, "g/0"),
    Send(1, 2, True, "g/1"),
    Delete(8, 9, True, "g/0"),
    Delete(10, 11, True, "g/1"),
]
IN_A = [Delivery(2, 3, True, "m", "id", 1, queue="a"), Delete(4, 5, True, "m", "a")]
IN_B = [Delivery(6, 7, True, "m", "other", 1, queue="b"), Delete(8, 9, True, "m", "b")]
REJECTED = Rejection(1, 2, True, "m")


@pytest.mark.parametrize(
    ("kind", "calls"),
    [
        ("lost", [SENT]),
        ("lost", [SENT, TAKEN]),
        ("lost", [SENT, TAKEN, Delete(8, 9, False, "m", refused=True)]),
        ("forged", [TAKEN]),
        ("forged", [SENT, Delivery(2, 3, True, "m", "id", 1, intact=False), DELETED]),
        ("duplicated", [SENT, TAKEN, Delivery(9, 10, True, "m", "other", 2), DELETED]),
        ("returned", [SENT, TAKEN, DELETED, Delivery(22, 23, True, "m", "id", 2)]),
        ("held twice", [SENT, TAKEN, Delivery(4, 5, True, "m", "id", 2), DELETED]),
        ("held twice", [SENT, TAKEN, Delivery(9, 10, True, "m", "id", 1), DELETED]),
        ("out of order", [*GROUP, Delivery(3, 4, True, "g/1", "id", 1)]),
        ("stale", [Write(0, 1, True, 7), Read(2, 3, True, 6)]),
        ("lost", [Send(0, 1, True, "m", ("a", "b")), *IN_A]),
        ("lost", [Send(0, 1, False, "m", ("a", "b")), *IN_A]),
        ("lost", [Send(0, 1, False, "m"), REJECTED]),
        ("forged", [Send(0, 1, True, "m", ("a",)), *IN_A, *IN_B]),
        ("stayed", [SENT, REJECTED, REJECTED, TAKEN, DELETED]),
        ("stale", [Write(0, 1, True, 2, "key"), Write(0, 1, True, 1, "queue"), Read(2, 3, True, 1, "key")]),
    ],
)
def test_a_broken_promise_is_found(kind, calls):
    assert [text.partition(":")[0] for text in violations(History(4, calls))] == [kind]


@pytest.mark.parametrize(
    "calls",
    [
        [Send(0, 1, False, "m")],
        [Send(0, 1, False, "m"), TAKEN, DELETED],
        [SENT, TAKEN, Delete(4, 5, False, "m")],
        [SENT, TAKEN, Delete(4, 5, False, "m"), Delivery(5, 7, True, "m", "id", 3), DELETED],
        [*GROUP, Delivery(3, 4, True, "g/1", "id", 1, behind="g/0")],
        [*GROUP, Delivery(3, 8.5, True, "g/1", "id", 1)],
        [Write(0, 3, True, 7), Read(2, 4, True, 6)],
        [Send(0, 1, True, "m", ("a", "b")), *IN_A, *IN_B],
        [Send(0, 1, False, "m", ("a", "b"))],
        [SENT, REJECTED, TAKEN, DELETED],
        [Write(0, 1, True, 2, "key"), Read(2, 3, True, 1, "queue")],
    ],
)
def test_what_a_fault_excuses_is_passed(calls):
    assert violations(History(4, calls)) == []
