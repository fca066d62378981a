"""Bodies that programs write and read as JSON, and that a strict or limited parser would not."""

import json

import pytest

from support.extensions import browse
from support.queues import bodies, eventually, refused
from support.topics import Topic

WANTED = {"kind": ["order"]}
UNUSUAL = {
    "huge integer": '"n": 115792089237316195423570985008687907853269984665640564039457584007913129639935',
    "very negative": '"n": [-9223372036854775809]',
    "half an emoji": r'"text": "cut \ud83d", "\uDE00": "\ud83d\ud83d\ude00 \\ud83d"',
    "deep": '"n": ' + "[" * 200 + "]" * 200,
    "many values": '"n": [' + "0," * 400_000 + "0]",
}


@pytest.fixture
def protocol():
    return "json"


@pytest.fixture(params=UNUSUAL)
def body(request):
    text = "{" + UNUSUAL[request.param] + ', "kind": "order"}'
    assert json.loads(text)["kind"] == "order"
    return text


def test_a_topics_filter_passes_it(server, body):
    topic = Topic(server, MaximumMessageSize=1 << 20)
    queue = topic.raw_queue(FilterPolicyScope="MessageBody", FilterPolicy=WANTED)
    topic.publish(body)
    assert bodies(queue.receive()) == [body]


def test_a_triggers_filter_does_not_delete_it(functions, body):
    f = functions.create("exports.handler = async (e) => console.log('note', e.Records[0].body.length);")
    queue = functions.queue()
    f.trigger(queue, FilterCriteria={"Filters": [{"Pattern": json.dumps({"body": WANTED})}]})
    queue.send(body)
    eventually(lambda: queue.counts() == (0, 0, 0))
    assert f.notes(1) == [len(body)]


def test_a_search_finds_it(server, queue, body):
    queue.send(body)
    assert len(browse(server, queue, Pattern=json.dumps(WANTED))) == 1


def test_a_huge_integer_compares_as_a_number_and_reaches_a_function(server, queue, functions):
    queue.send_all(['{"n": 100000000000000000000000}', '{"n": 5}', '{"n": 0100000000000000000000000}'])
    [found] = browse(server, queue, Pattern='{"n": [{"numeric": [">", 1e22]}]}')
    assert found["Body"] == '{"n": 100000000000000000000000}'
    assert functions.create().result(10**23) == 1e23


def test_an_event_may_hold_half_an_emoji_but_no_unknown_escape(functions):
    f = functions.create()
    assert f.result({"\ud83d": "\ud83d"}) == {"\ud83d": "\ud83d"}
    with refused("InvalidRequestContentException"):
        f.call("invoke", Payload=r'{"path": "C:\users"}')
