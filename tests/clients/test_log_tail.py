"""The AWS CLI follows a function's log."""

import subprocess

from support.functions import PYTHON, Functions
from support.queues import eventually


def test_aws_logs_tail_follows_a_function_and_shows_each_line_once(shell):
    f = Functions(shell.server).create("def handler(event, context): print('note', event)", PYTHON)
    f.result(1)
    shown = shell.home / "shown"
    shell.variables["PYTHONUNBUFFERED"] = "1"
    command = ["aws", "logs", "tail", f"/aws/lambda/{f.name}", "--follow"]
    with shown.open("w") as output, shell.start(*command, stdin=subprocess.DEVNULL, stdout=output) as tail:
        try:
            eventually(lambda: "note 1" in shown.read_text(), timeout_s=100)
            f.result(2)
            eventually(lambda: shown.read_text().count("REPORT") == 2, timeout_s=100)
        finally:
            tail.kill()
    first_words = [line.split()[2] for line in shown.read_text().splitlines()]
    assert first_words == ["INIT_START", *["START", "note", "END", "REPORT"] * 2]
