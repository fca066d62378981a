"""Fixtures for tests that drive the binary named by SLUICE_BINARY."""

import contextlib
import functools
import os

import pytest

pytest.register_assert_rewrite("support")

from support.functions import functions, shared_functions  # noqa: E402, F401
from support.queues import Queue  # noqa: E402
from support.server import assert_no_sanitizer_report, server_in_own_home  # noqa: E402


def pytest_configure():
    """Keeps the user's own AWS set-up away from every client."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    os.environ["AWS_CONFIG_FILE"] = os.environ["AWS_SHARED_CREDENTIALS_FILE"] = os.devnull


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("slow") is None)


@pytest.fixture(scope="session")
def shared_server():
    with server_in_own_home() as server:
        yield server


@pytest.fixture
def server(shared_server):
    """A server with default settings that other tests use too: give what you create a unique name."""
    if not shared_server.running:
        shared_server.start()
    seen = len(shared_server.log)
    yield shared_server
    log = shared_server.log
    assert_no_sanitizer_report(log[seen:])
    assert shared_server.running, log[seen:]


@pytest.fixture
def new_server():
    """new_server(*flags, env={}, start=True) gives a server of the test's own."""
    with contextlib.ExitStack() as stack:

        def create(*flags, env=None, start=True):
            server = stack.enter_context(server_in_own_home(*flags, env=env))
            return server.start() if start else server

        yield create


@pytest.fixture(params=["json", "query"])
def protocol(request):
    return request.param


@pytest.fixture(scope="session")
def shared_client(shared_server):
    return functools.cache(shared_server.client)


@pytest.fixture
def sqs(server, shared_client, protocol):
    """boto3's SQS client for the shared server. A test that uses it runs once for each protocol."""
    return shared_client("sqs", protocol=protocol)


@pytest.fixture
def new_queue(sqs):
    """new_queue(name=None, fifo=False, **attributes) gives a Queue on the shared server."""
    return functools.partial(Queue.create, sqs)


@pytest.fixture
def queue(new_queue):
    return new_queue(VisibilityTimeout=600)


@pytest.fixture
def fifo(new_queue):
    return new_queue(fifo=True, VisibilityTimeout=600)


@pytest.fixture(params=["standard", "fifo"])
def is_fifo(request):
    return request.param == "fifo"


@pytest.fixture
def either_queue(new_queue, is_fifo):
    return new_queue(fifo=is_fifo, VisibilityTimeout=600)
