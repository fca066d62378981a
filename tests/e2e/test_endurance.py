"""A short endurance run, and that each check of it can fail."""

import os
import shutil
import subprocess
import sys
import tempfile

import pytest

import vitals
from books import Book, body_of, twins_differ
from support.server import BINARY, REPOSITORY


@pytest.fixture
def endure():
    """endure(*flags, program=) gives the exit status and the report."""
    home = tempfile.mkdtemp(prefix="sluice-test-")

    def run(*flags, program=BINARY):
        command = [sys.executable, REPOSITORY / "tests/endurance/run.py", "--no-browser", "--seed=1"]
        variables = os.environ | {"SLUICE_BINARY": str(program), "TMPDIR": home}
        result = subprocess.run(
            [*command, "--seconds=20", *flags], env=variables, capture_output=True, text=True, check=False
        )
        return result.returncode, result.stdout + result.stderr

    yield run
    shutil.rmtree(home)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_books_balance_under_kill_9(endure):
    status, report = endure()
    assert status == 0, report


@pytest.mark.parametrize(
    ("before_start", "finding"),
    [
        ("[ -e once ] || { touch once; setsid sleep 600 & }", "An orphan: ['sleep', '600'"),
        # Each start is from the journal that the second one found.
        (
            "if [ -d old ]; then rm -rf data/journal; cp -a old data/journal;"
            "elif [ -d data ]; then cp -a data/journal new && mv new old; fi",
            "back after its delete|out of order|lost",
        ),
    ],
    ids=["orphan", "rollback"],
)
def test_a_faulty_server_is_caught(endure, tmp_path, before_start, finding):
    program = tmp_path / "faulty"
    program.write_text(f'#!/bin/sh\nif [ "$1" = serve ]; then {before_start}; fi\nexec {BINARY} "$@"\n')
    program.chmod(0o700)
    status, report = endure("--patience=30", program=program)
    assert status == 1
    assert any(words in report for words in finding.split("|")), report


def book_after(*steps):
    book = Book("b", ordered=True)
    book.offer(["a.0", "a.1", "a.2"])
    book.acknowledge(["a.0", "a.1"])
    for step in steps:
        method, *labels = step.split()
        getattr(book, method)(labels)
    book.close()
    return book


ALL = ["see a.0 a.1", "handle a.0 a.1"]


@pytest.mark.parametrize(
    ("steps", "faults"),
    [
        (["see a.0", *ALL, "delete a.0", "see a.1 a.2"], []),
        (["see a.0", "handle a.0"], ["b: 1 lost: a.1"]),
        ([*ALL, "delete a.0", "see a.0"], ["b: 1 back after its delete: a.0"]),
        ([*ALL, "see z.0"], ["b: 1 never sent: z.0"]),
        (["see a.0", "see a.1", *ALL], ["b: 1 out of order: a.1"]),
        ([*ALL, "see a.0 a.2"], ["b: 1 out of order: a.2"]),
    ],
)
def test_a_book_names_each_broken_promise(steps, faults):
    assert book_after(*steps).faults == faults


def test_a_book_notices_a_changed_body_and_half_a_publish():
    book = book_after(*ALL)
    book.receive([body_of("a.0", 50), body_of("a.1", 50)[:-1]])
    assert book.faults == ["b: 1 changed: a.1"]
    assert not twins_differ(book, book_after(*ALL))
    assert twins_differ(book, book_after(*ALL, "handle a.2"))


LEAKS = {
    "memory": "bytearray(b'x' * (4 << 20))",
    "mappings": "[mmap.mmap(-1, 1) for _ in range(20)]",
    "descriptors": "[os.dup(0) for _ in range(10)]",
    "threads": "[threading.Thread(target=time.sleep, args=[99], daemon=True).start() for _ in range(3)]",
    "children": "[subprocess.Popen('true') for _ in range(4)]",
    "disk": "open('big', 'ab').write(os.urandom(8 << 20))",
    "files": "[tempfile.mkdtemp(dir='.') for _ in range(20)]",
    None: "None",
}


@pytest.mark.parametrize("leak", LEAKS)
def test_each_kind_of_leak_is_noticed(tmp_path, leak):
    program = f"""import mmap, os, subprocess, sys, tempfile, threading, time
kept = [({LEAKS[leak]}, print(flush=True)) for _ in sys.stdin]"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, bufsize=0, **pipes) as process:
        samples = []
        for _ in range(9):
            process.stdin.write(b"\n")
            process.stdout.readline()
            samples.append(vitals.measure(process.pid, tmp_path))
    (tmp_path / "big").unlink(missing_ok=True)
    grown = [fault.split()[0] for fault in vitals.growth(samples)]
    assert leak in grown if leak else not grown
