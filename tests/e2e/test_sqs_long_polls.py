"""A waiting receive wakes on every cause.

Polls wait 20 s and must return well before that, so a slow machine cannot fail them.
"""

import contextlib
import http.client
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import clients
from support.queues import Queue, bodies, refused

pytestmark = pytest.mark.threads
TIME_TO_PARK_S = 0.5


@contextlib.contextmanager
def waking(queue, expected):
    """The block, or what came before it, must wake a poll that is already waiting."""
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(queue.receive, wait=20)
        time.sleep(TIME_TO_PARK_S)
        yield
        assert bodies(poll.result(timeout=12)) == expected


def seconds_taken(call, *arguments, **parameters):
    start = time.monotonic()
    assert not call(*arguments, **parameters)
    return time.monotonic() - start


def test_empty_poll_is_held_for_its_wait(queue):
    assert seconds_taken(queue.receive, wait=1) > 0.95


def test_queues_wait_applies_unless_the_call_gives_one(queue):
    queue.set(ReceiveMessageWaitTimeSeconds=1)
    assert seconds_taken(queue.call, "receive_message") > 0.95
    queue.set(ReceiveMessageWaitTimeSeconds=20)
    assert seconds_taken(queue.receive, wait=0) < 12


def test_send_wakes_a_poll_without_filling_its_batch(either_queue):
    with waking(either_queue, ["a"]):
        either_queue.send("a")


def test_end_of_a_delay_wakes_a_poll(either_queue):
    either_queue.set(DelaySeconds=1)
    with waking(either_queue, ["a"]):
        start = time.monotonic()
        either_queue.send("a")
    assert time.monotonic() - start > 0.95


def test_earlier_deadline_replaces_the_one_a_poll_waits_for(queue):
    queue.send("late", DelaySeconds=900)
    with waking(queue, ["soon"]):
        queue.send("soon", DelaySeconds=1)


def test_shortened_fifo_delay_wakes_a_poll(fifo):
    fifo.set(DelaySeconds=900)
    fifo.send("a")
    with waking(fifo, ["a"]):
        fifo.set(DelaySeconds=0)


def test_end_of_a_visibility_timeout_wakes_a_poll(either_queue):
    either_queue.send("a")
    with waking(either_queue, bodies(either_queue.receive(VisibilityTimeout=2))):
        pass


@pytest.mark.parametrize("seconds", [0, 1])
def test_shortened_visibility_wakes_a_poll(either_queue, seconds):
    either_queue.send("a")
    message = either_queue.receive_one()
    with waking(either_queue, ["a"]):
        either_queue.hide(message, seconds)


def test_delete_that_frees_a_group_wakes_a_poll(fifo):
    fifo.send_all("ab")
    head = fifo.receive_one()
    with waking(fifo, ["b"]):
        fifo.delete(head)


def test_dead_letter_and_its_return_each_wake_a_poll(sqs, new_queue):
    dead = new_queue(VisibilityTimeout=0)
    source = new_queue(RedrivePolicy=dead.redrive_policy())
    source.send("a")
    source.receive_one(VisibilityTimeout=0)
    with waking(dead, ["a"]):
        assert source.receive() == []
    with waking(source, ["a"]):
        sqs.start_message_move_task(SourceArn=dead.arn)


def test_each_waiting_poll_gets_a_message_of_its_own(queue):
    with ThreadPoolExecutor(8) as pool:
        polls = [pool.submit(queue.receive_one, wait=20) for _ in range(8)]
        time.sleep(TIME_TO_PARK_S)
        queue.send_all("abcdefgh")
        assert sorted(bodies(poll.result(timeout=12) for poll in polls)) == list("abcdefgh")


def test_deleting_the_queue_ends_its_polls(queue):
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(queue.receive, wait=20)
        time.sleep(TIME_TO_PARK_S)
        queue.destroy()
        with refused("~NonExistentQueue"):
            poll.result(timeout=12)


def test_poll_whose_client_left_takes_nothing(server):
    queue = Queue.create(server.client(), VisibilityTimeout=600)
    request = clients.json_request("ReceiveMessage", {"QueueUrl": queue.url, "WaitTimeSeconds": 20})
    headers = clients.sign("POST", server.endpoint + "/", **request)
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=12)) as connection:
        connection.request("POST", "/", request["body"], headers)
        time.sleep(TIME_TO_PARK_S)
        connection.sock.shutdown(socket.SHUT_WR)
        while connection.sock.recv(4096):  # until the server has noticed and hung up too
            pass
    time.sleep(TIME_TO_PARK_S)
    queue.send()
    assert queue.receive_one()["Attributes"]["ApproximateReceiveCount"] == "1"
