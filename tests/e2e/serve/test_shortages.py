"""A server that the system grudges descriptors or threads refuses to start and says why, or else goes on."""

import contextlib
import itertools
import re
import resource
import subprocess

from support.launching import ready_endpoint
from support.queues import Queue, bodies, eventually, refused
from support.server import PATIENCE_S
from support.topics import Topic, typed

FEW_THREADS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
int pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *argument) {
    static _Atomic int started;
    __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
    return started++ < atoi(getenv("THREADS_ALLOWED")) ? real(thread, how, run, argument) : EAGAIN;
}
"""


@contextlib.contextmanager
def no_descriptors(server):
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    yield
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, limits)


def test_a_low_limit_on_open_files_is_refused_with_one_that_will_do(launch, tmp_path):
    def start(limit, *flags):
        def lower():
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))

        return launch("--data", "data", *flags, preexec_fn=lower, stderr=subprocess.PIPE)

    def needed(limit, *flags):
        process = start(limit, *flags)
        assert process.wait(PATIENCE_S) == 1
        return int(re.search(rf"needs (\d+) open files, .* allows it {limit}\.", process.stderr.read())[1])

    least = needed(8)
    assert needed(least - 1) == least
    assert needed(least, "--threads", "64") > least
    node = ["--cluster", "nats://127.0.0.1:0", "--advertise", "http://127.0.0.1:1", "--shards", "64"]
    assert needed(1024, *node, "--key-file", "none") > 64 * 32
    assert not list(tmp_path.iterdir())
    ready_endpoint(start(least))


def test_a_server_has_all_the_threads_it_needs_once_it_is_ready(own_server, tmp_path):
    library = tmp_path / "few_threads.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"], input=FEW_THREADS.encode(), check=True
    )
    for allowed in itertools.count():
        env = {"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0", "THREADS_ALLOWED": allowed}
        server = own_server(env=env, start=False)
        try:
            server.start()
            break
        except AssertionError:
            assert "the system allows no more threads" in server.log
    queue = Queue.create(server.client())
    queue.send("needle" * 20_000)
    assert len(server.json_call("BrowseMessages", QueueUrl=queue.url, Text="needle").json()["Messages"]) == 1


def test_envelopes_are_signed_with_no_descriptor_to_spare(own_server):
    server = own_server()
    topic = Topic(server)
    queue = topic.subscribed_queue()
    with no_descriptors(server):
        topic.publish()
    assert len(queue.receive()) == 1


def test_letters_are_known_with_no_descriptor_to_spare(own_server):
    server = own_server()
    topic = Topic(server)
    queue = topic.willing_queue()
    with no_descriptors(server):
        queue.sqs.tag_queue(QueueUrl=queue.url, Tags={"équipe": "é"})
        topic.subscribe(queue.arn, RawMessageDelivery=True, FilterPolicy={"a": [{"equals-ignore-case": "É"}]})
        topic.publish("matches", MessageAttributes=typed(a="é"))
    assert bodies(queue.receive()) == ["matches"]


def test_the_first_outgoing_call_waits_for_a_descriptor(own_server):
    server = own_server()
    topic = Topic(server)
    with no_descriptors(server), refused("ServiceUnavailable", status=503):
        topic.subscribe("http://127.0.0.1:0/hook", "http")
    subscription = topic.subscribe("http://127.0.0.1:0/hook", "http")
    assert eventually(lambda: topic.status(subscription)["FailedDeliveries"])
