"""Data directories as an operator meets them."""

import hashlib

from support.queues import Queue
from support.server import run_sluice

MIB = 1 << 20


def sluice(server, *arguments, env=None):
    return run_sluice(*arguments, home=server.home, env=env)


def succeeds(server, *arguments, env=None):
    result = sluice(server, *arguments, env=env)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def fails(server, *arguments, env=None):
    result = sluice(server, *arguments, env=env)
    assert result.returncode == 1, result.stdout + result.stderr
    return result.stdout + result.stderr


def refusal_to_start(server, *flags, env=None):
    return fails(server, "serve", "--listen", "127.0.0.1:0", "--data", server.data, *flags, env=env)


def body(number, size):
    return f"{number}:".ljust(size, chr(ord("a") + number % 26))


def numbers(messages):
    """Of messages that `body` made, each of which must be unchanged."""
    found = [int(message["Body"].partition(":")[0]) for message in messages]
    assert all(m["Body"] == body(n, len(m["Body"])) for n, m in zip(found, messages, strict=True))
    return found


def queue_named(server, name):
    sqs = server.client()
    return Queue(sqs, sqs.get_queue_url(QueueName=name)["QueueUrl"])


def fingerprint(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {path: hashlib.md5(path.read_bytes()).digest() for path in files}
