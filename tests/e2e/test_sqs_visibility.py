"""Receipt handles and visibility timeouts."""

import base64
import time

import pytest

from support.queues import bodies, eventually, invalid_value, refused

EXPIRED = "The receipt handle has expired."
GONE = "Message does not exist or is not available for visibility timeout change."


def handle_refused(message, reason):
    return invalid_value("ReceiptHandle", message["ReceiptHandle"], reason)


def handle_invalid(text=None):
    return refused("ReceiptHandleIsInvalid", text, status=404)


def latest(queue):
    return queue.receive_one()


def lapsed(queue):
    message = queue.receive_one(VisibilityTimeout=1)
    eventually(lambda: queue.counts() == (1, 0, 0))
    return message


def superseded(queue):
    message = queue.receive_one(VisibilityTimeout=0)
    queue.receive_one()
    return message


def deleted(queue):
    message = queue.receive_one()
    queue.delete(message)
    return message


def purged(queue):
    message = queue.receive_one()
    queue.purge()
    return message


def test_each_receive_issues_a_new_handle(either_queue):
    either_queue.send()
    handles = {either_queue.receive_one(VisibilityTimeout=0)["ReceiptHandle"] for _ in range(3)}
    assert len(handles) == 3
    for handle in handles:
        assert (handle[:4], len(handle)) == ("AQEB", 60)
        assert base64.b64decode(handle, validate=True)


@pytest.mark.parametrize("handle", [latest, lapsed, superseded])
def test_any_handle_hides_releases_and_deletes_a_standard_message(queue, handle):
    queue.send()
    message = handle(queue)
    for seconds, counts in [(300, (0, 1, 0)), (0, (1, 0, 0))]:
        queue.hide(message, seconds)
        assert queue.counts() == counts
    queue.delete(message)
    assert queue.counts() == (0, 0, 0)


@pytest.mark.parametrize("handle", [lapsed, superseded])
def test_fifo_handle_expires_with_its_timeout(fifo, handle):
    fifo.send()
    message = handle(fifo)
    counts = fifo.counts()
    with handle_refused(message, EXPIRED):
        fifo.delete(message)
    with handle_refused(message, EXPIRED):
        fifo.hide(message, 300)
    assert fifo.counts() == counts


@pytest.mark.parametrize("handle", [deleted, purged])
def test_message_that_is_gone_can_be_deleted_but_not_hidden(either_queue, handle):
    either_queue.send()
    message = handle(either_queue)
    either_queue.send("bystander")
    either_queue.delete(message)
    with handle_refused(message, GONE):
        either_queue.hide(message, 300)
    assert bodies(either_queue.receive()) == ["bystander"]


def test_malformed_handle_is_quoted_back(queue):
    text = 'The input receipt handle "<nonsense>" is not a valid receipt handle.'
    with handle_invalid(text):
        queue.delete({"ReceiptHandle": "<nonsense>"})
    with handle_invalid(text):
        queue.release({"ReceiptHandle": "<nonsense>"})


def test_handle_belongs_to_one_queue(new_queue, queue):
    other = new_queue()
    other.send()
    queue.send()
    message = other.receive_one()
    with handle_invalid(f'The receipt handle "{message["ReceiptHandle"]}" is not valid for this queue.'):
        queue.delete(message)
    assert queue.counts() == (1, 0, 0)


def test_handle_dies_with_its_queue(new_queue, queue):
    queue.send()
    message = queue.receive_one()
    queue.destroy()
    again = new_queue(queue.name)
    again.send()
    with handle_invalid():
        again.delete(message)
    assert again.counts() == (1, 0, 0)


def test_handle_tolerates_a_suffix_but_no_other_change(queue):
    queue.send()
    handle = queue.receive_one()["ReceiptHandle"]
    altered = [handle[:i] + ("B" if handle[i] == "A" else "A") + handle[i + 1 :] for i in range(0, 56, 5)]
    for wrong in ["AAAA" + handle, handle[:-4], *altered]:
        with handle_invalid():
            queue.delete({"ReceiptHandle": wrong})
    assert queue.counts() == (0, 1, 0)
    queue.delete({"ReceiptHandle": handle + "suffix"})
    assert queue.counts() == (0, 0, 0)


def test_timeout_of_zero_counts_as_a_receive_and_hides_nothing(either_queue):
    either_queue.send()
    for count in "123":
        [message] = either_queue.receive(VisibilityTimeout=0)
        assert message["Attributes"]["ApproximateReceiveCount"] == count
        assert either_queue.counts() == (1, 0, 0)


def test_change_counts_from_the_call(either_queue):
    either_queue.send()
    message = either_queue.receive_one()
    time.sleep(1)
    start = time.monotonic()
    either_queue.hide(message, 2)
    either_queue.receive_one(wait=20)
    assert time.monotonic() - start > 1.9


def test_changed_timeout_is_forgotten_at_the_next_receive(either_queue):
    either_queue.send()
    either_queue.release(either_queue.receive_one())
    either_queue.receive_one()
    assert either_queue.counts() == (0, 1, 0)


def test_extension_keeps_the_message_hidden_and_the_handle_alive(either_queue):
    either_queue.send()
    message = either_queue.receive_one(VisibilityTimeout=4)
    either_queue.hide(message, 300)
    assert either_queue.receive(wait=5) == []
    either_queue.delete(message)
    assert either_queue.counts() == (0, 0, 0)


def test_queues_new_timeout_spares_messages_in_flight(queue):
    queue.send_all("ab")
    queue.receive_one()
    queue.set(VisibilityTimeout=0)
    assert bodies(queue.receive() + queue.receive()) == ["b", "b"]


@pytest.mark.parametrize("seconds", [-1, 43201])
def test_timeout_is_from_0_to_12_hours(queue, seconds):
    queue.send()
    reason = "VisibilityTimeout must be an integer between 0 and 43200."
    with invalid_value("VisibilityTimeout", seconds, reason):
        queue.hide(queue.receive_one(), seconds)


def test_message_stays_hidden_at_most_12_hours_from_its_receive(either_queue):
    either_queue.send()
    message = either_queue.receive_one(VisibilityTimeout=43200)
    time.sleep(1.1)
    either_queue.hide(message, 43000)
    reason = "Total VisibilityTimeout for the message is beyond the limit [43200 seconds]."
    with invalid_value("VisibilityTimeout", 43200, reason):
        either_queue.hide(message, 43200)
