"""Calls to the actions that Sluice adds, which boto3 does not know."""


def call(server, action, queue=None, **members):
    reply = server.json_call(action, **({"QueueUrl": queue.url} if queue else {}), **members)
    assert reply.status_code == 200, reply.text
    return reply.json() if reply.content else {}


def refusal(server, action, queue=None, **members):
    """The error's type and message."""
    reply = server.json_call(action, **({"QueueUrl": queue.url} if queue else {}), **members)
    assert reply.status_code == 400, reply.text
    return reply.text


def pages(server, action, queue=None, **members):
    found = [call(server, action, queue, **members)]
    while token := found[-1].get("NextToken"):
        found.append(call(server, action, queue, NextToken=token, **members))
    return found


def browse(server, queue, **members):
    return [m for page in pages(server, "BrowseMessages", queue, **members) for m in page["Messages"]]


def dead_letters(new_queue, texts, dead=None, fifo=False):
    """A source queue, and its dead-letter queue with these messages in it."""
    dead = dead or new_queue(fifo=fifo)
    source = new_queue(fifo=fifo, RedrivePolicy=dead.redrive_policy())
    for text in texts:
        source.send(text)
        source.release(source.receive_one())
        assert source.receive() == []
    return source, dead
