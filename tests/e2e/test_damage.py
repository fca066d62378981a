"""Damage is named, never served. `sluice check` finds it, and `--salvage` gets past it."""

import json
import os
import random
import re
import shutil
import struct

import pytest
from botocore.exceptions import ClientError

from support.functions import ECHO, Functions, zipped
from support.queues import Queue, eventually
from support.server import server_in_own_home
from support.storage import MIB, body, fails, fingerprint, numbers, queue_named, refusal_to_start, succeeds

COUNT, BODY_BYTES = 56, 500_000
FIRST, MIDDLE, LAST = 1, 2, 4


@pytest.fixture(scope="module")
def original():
    """A directory of four segments, of which the middle two have summaries, and its messages' ids."""
    with server_in_own_home() as server:
        queue = Queue.create(server.start().client(), "orders", VisibilityTimeout=777)
        ids = [queue.send(body(number, BODY_BYTES))["MessageId"] for number in range(COUNT)]
        eventually((server.data / "journal" / "0000000003.summary").exists)
        server.stop()
        yield server.data, ids


@pytest.fixture
def stopped(original, new_server):
    server = new_server(start=False)
    shutil.copytree(original[0], server.data, ignore=shutil.ignore_patterns("000000000[6-9].journal"))
    return server


def segment(server, number):
    return server.data / "journal" / f"{number:010}.journal"


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def flip(path, offset):
    overwrite(path, offset, bytes([path.read_bytes()[offset] ^ 16]))


def check_fails(server, env=None):
    return fails(server, "check", "--data", server.data, env=env)


def salvage(server):
    """Starts the server on what is salvaged, and returns the report."""
    before, new = fingerprint(server.data), server.home / "salvaged"
    report = succeeds(server, "check", "--data", server.data, "--salvage", new)
    assert fingerprint(server.data) == before
    assert "is sound" in succeeds(server, "check", "--data", new)
    server.data = new
    server.start()
    return report


def missing_from(queue):
    return sorted(set(range(COUNT)) - set(numbers(queue.drain())))


def assert_lists_exactly_what_is_lost(server, ids):
    report = salvage(server)
    lost = missing_from(queue_named(server, "orders"))
    assert lost
    assert re.findall(r"Lost: message (\S+) of queue orders", report) == [ids[number] for number in lost]
    assert "Records were lost" not in report


def test_a_sound_directory_passes_unchanged(stopped):
    before = fingerprint(stopped.data)
    assert f"is sound: 1 queue(s), {COUNT} message(s)" in succeeds(stopped, "check", "--data", stopped.data)
    assert fingerprint(stopped.data) == before


def test_a_directory_in_use_is_not_checked(stopped):
    assert "in use by a Sluice server" in check_fails(stopped.start())


@pytest.mark.parametrize(("number", "offset"), [(FIRST, 20), (FIRST, 200), (LAST, 1), (LAST, 3 * MIB)])
def test_a_flipped_bit_stops_the_start_and_is_mended(stopped, number, offset):
    flip(segment(stopped, number), offset)
    assert f"{segment(stopped, number)}: damaged at offset" in refusal_to_start(stopped)
    assert f"{segment(stopped, number)}: a bit is flipped" in check_fails(stopped)
    assert "0 known message(s) were lost" in salvage(stopped)
    queue = queue_named(stopped, "orders")
    assert (queue.get("VisibilityTimeout"), missing_from(queue)) == ("777", [])


def test_a_flipped_bit_that_the_start_does_not_read_is_never_delivered(stopped):
    flip(segment(stopped, MIDDLE), 3 * MIB)
    assert f"{segment(stopped, MIDDLE)}: a bit is flipped" in check_fails(stopped)
    queue = queue_named(stopped.start(), "orders")
    assert len(missing_from(queue)) == 1
    assert re.search(rf"{segment(stopped, MIDDLE)} at offset \d+: its body is damaged", stopped.log)
    assert queue.counts() == (0, 1, 0)


def test_a_receive_of_only_a_damaged_body_fails(stopped):
    flip(segment(stopped, MIDDLE), 3 * MIB)
    queue = queue_named(stopped.start(), "orders")
    with pytest.raises(ClientError, match=r"damaged|cannot be read"):
        for _ in range(COUNT):
            queue.receive_one()


def test_a_bad_block_loses_only_the_body_in_it(stopped, original):
    overwrite(segment(stopped, MIDDLE), 3 * MIB, bytes(4096))
    assert f"{segment(stopped, MIDDLE)}: damaged from offset" in check_fails(stopped)
    assert_lists_exactly_what_is_lost(stopped, original[1])


def test_a_bad_block_in_the_code_of_a_function_names_the_function(new_server):
    server = new_server()
    code = {"index.js": ECHO, "ballast": random.Random(1).randbytes(17 * MIB)}
    function = Functions(server).create(code)
    eventually((server.data / "journal" / f"{MIDDLE:010}.summary").exists)
    server.stop()
    overwrite(segment(server, MIDDLE), 3 * MIB, bytes(4096))
    assert f"the code of function {function.name} cannot be read" in check_fails(server)
    assert f"Lost: the code of function {function.name}" in salvage(server)

    functions = server.client("lambda")
    functions.update_function_code(FunctionName=function.name, ZipFile=zipped({"index.js": ECHO}))
    assert functions.invoke(FunctionName=function.name, Payload="7")["Payload"].read() == b"7"


HARMS = {"cut short": lambda path: os.truncate(path, MIB + 5), "missing": os.unlink}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("number", [FIRST, MIDDLE, LAST])
def test_a_cut_or_missing_segment_is_named_and_the_rest_is_salvaged(stopped, original, number, harm):
    HARMS[harm](segment(stopped, number))
    cause = f"{segment(stopped, number)}: the segment is {harm}"
    assert cause in refusal_to_start(stopped)
    assert cause in check_fails(stopped)
    assert cause in fails(stopped, "backup", "--data", stopped.data, stopped.home / "backup")
    assert not (stopped.home / "backup").exists()
    if number == MIDDLE:
        assert_lists_exactly_what_is_lost(stopped, original[1])
        return

    report = salvage(stopped)
    assert cause in report
    assert "Records were lost" in report
    adopted = re.search(r"Queue (salvaged-\w+) now holds", report)
    assert bool(adopted) == ((number, harm) == (FIRST, "missing"))
    queue = queue_named(stopped, adopted[1] if adopted else "orders")
    assert queue.attributes()
    assert 0 < len(missing_from(queue)) <= 8 * MIB // BODY_BYTES + 1


@pytest.mark.parametrize("pattern", ["*", "*.journal", "000000000[1-4].*"])
def test_losing_every_segment_is_no_empty_start(stopped, pattern):
    for path in (stopped.data / "journal").glob(pattern):
        path.unlink()
    for message in (refusal_to_start(stopped), check_fails(stopped)):
        assert re.search(rf"{stopped.data}/journal.*: .*missing", message)


def test_a_wrong_master_key_is_named(stopped):
    env = {"SLUICE_MASTER_KEY": "ab" * 32}
    for message in (refusal_to_start(stopped, env=env), check_fails(stopped, env)):
        assert "Wrong master key" in message
        assert str(stopped.data / "sluice.json") in message


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def test_a_newer_format_is_named_and_left_alone(stopped):
    checked = struct.pack("<I", 2) + segment(stopped, LAST).read_bytes()[12:64]
    overwrite(segment(stopped, LAST), 4, struct.pack("<I", crc32c(checked)) + checked)
    before = fingerprint(stopped.data)
    salvaging = fails(stopped, "check", "--data", stopped.data, "--salvage", stopped.home / "new")
    for message in (refusal_to_start(stopped), check_fails(stopped), salvaging):
        assert f"{segment(stopped, LAST)}: written in format 2 by a newer Sluice" in message
    assert fingerprint(stopped.data) == before

    manifest = stopped.data / "sluice.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"Format": 2}))
    assert f"{manifest} has format version 2" in refusal_to_start(stopped)
