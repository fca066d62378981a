"""Fixtures for tests of a cluster. They need nats-server, which scripts/install-nats builds."""

import contextlib
import functools
import shutil
import tempfile
import uuid
from pathlib import Path

import pytest

pytest.register_assert_rewrite("rig")

from rig.processes import Cluster, Loopback, NatsCluster  # noqa: E402


def new_home(stack):
    home = Path(tempfile.mkdtemp(prefix="sluice-test-"))
    stack.callback(shutil.rmtree, home)
    return home


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def home(stack):
    return new_home(stack)


@pytest.fixture(scope="session")
def shared_nats():
    """For tests that leave NATS in peace."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context(contextlib.closing(NatsCluster(new_home(stack), Loopback()))).start()


@pytest.fixture
def new_nats(stack):
    """new_nats(start=True, count=3, **settings) gives the test its own NATS; see NatsServer.configure."""

    def create(start=True, **settings):
        nats = stack.enter_context(contextlib.closing(NatsCluster(new_home(stack), Loopback(), **settings)))
        return nats.start() if start else nats

    return create


def make_cluster(request, stack, *flags, nats=None, env=None, shards=1):
    servers = nats or request.getfixturevalue("shared_nats")
    cluster = Cluster(new_home(stack), Loopback(), servers, f"test{uuid.uuid4().hex[:8]}", flags, env, shards)
    if not nats:
        stack.callback(cluster.delete_streams)
    stack.callback(cluster.show_logs)  # pytest keeps them only for a failure
    return stack.enter_context(contextlib.closing(cluster))


@pytest.fixture
def new_cluster(request, stack):
    """new_cluster(*flags, nats=the shared one, env={}, shards=1) gives a cluster with no nodes yet."""
    return functools.partial(make_cluster, request, stack)


@pytest.fixture(scope="module")
def new_module_cluster(request):
    """The same, for a file's tests to share."""
    with contextlib.ExitStack() as stack:
        yield functools.partial(make_cluster, request, stack)


@pytest.fixture
def cluster(new_cluster):
    """Three nodes with default settings."""
    return new_cluster().start()
