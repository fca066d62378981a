"""The flags and variables of `sluice serve`."""

import os
import re
from pathlib import Path

import pytest

from support.queues import Queue, refused
from support.server import REPOSITORY


def test_help_and_version(sluice):
    assert re.fullmatch(r"sluice \d+\.\d+\.\d+\n", sluice("--version").stdout)
    assert re.search(r"^  serve .*^  env ", sluice("--help").stdout, re.S | re.M)
    assert sluice("help", "env").stdout == sluice("env", "--help").stdout != ""
    assert sluice().returncode == 2
    unknown = sluice("srve")
    assert (unknown.returncode, "'srve'" in unknown.stderr) == (2, True)


def test_every_flag_has_a_variable_and_is_in_the_manual(sluice):
    manual = (REPOSITORY / "docs" / "configuration.md").read_text()
    flags = re.findall(r"^  --([a-z-]+)(.*)", sluice("serve", "--help").stdout, re.M)
    assert len(flags) >= 12
    for flag, rest in flags:
        variable = "SLUICE_" + flag.upper().replace("-", "_")
        assert f"[${variable}]" in rest
        assert re.search(rf"^\| `--{flag}[ `].*`{variable}`", manual, re.M)


@pytest.mark.parametrize(
    ("flags", "env", "cause"),
    [
        (["--lisen", "x"], {}, "Unknown flag '--lisen'"),
        (["--listen", "9324"], {}, "--listen must be HOST:PORT"),
        (["--account", "123"], {}, "--account must be 12 digits"),
        (["--region", "US East"], {}, "--region must be"),
        (["--public-url", "sqs.example.com"], {}, "--public-url must be"),
        (["--public-url", "https://example.com/sqs"], {}, "--public-url must be"),
        (["--max-disk", "10"], {}, "--max-disk must be at least 64M"),
        (["--memory", "--data", "d"], {}, "cannot go with --data"),
        ([], {"SLUICE_THREADS": "0"}, "SLUICE_THREADS must be at least 1"),
        ([], {"SLUICE_ACCESS_KEY_ID": "id"}, "SLUICE_SECRET_ACCESS_KEY is not"),
        ([], {"SLUICE_SECRET_ACCESS_KEY": "secret"}, "SLUICE_ACCESS_KEY_ID is not"),
    ],
)
def test_a_bad_setting_is_named_and_creates_nothing(refusal, tmp_path, flags, env, cause):
    assert cause in refusal(*flags, env=env, status=2)
    assert not list(tmp_path.iterdir())


def test_public_url_account_and_region_show_in_urls_and_arns(own_server):
    server = own_server(
        "--public-url=https://sqs.example.com/", "--account=123456789012", env={"SLUICE_REGION": "eu-west-3"}
    )
    queue = Queue.create(server.client(), "q")
    assert queue.url == "https://sqs.example.com/123456789012/q"
    assert queue.arn == "arn:aws:sqs:eu-west-3:123456789012:q"


def test_no_auth_and_strict_reach_the_api(own_server):
    queue = Queue.create(own_server("--memory", "--no-auth", "--strict").client(key="any", secret="any"))
    queue.purge()
    with refused("~PurgeQueueInProgress", status=403):
        queue.purge()


def test_max_disk_stops_sends_before_the_journal_passes_it(own_server):
    server = own_server("--max-disk", "64M")
    queue = Queue.create(server.client())
    with refused("ServiceUnavailable", status=503):
        for _ in range(70):
            queue.send("x" * 2**20)
    assert sum(path.stat().st_size for path in (server.data / "journal").iterdir()) <= 64 * 2**20


def test_threads_sets_the_number_of_loops(own_server):
    def loops(*flags):
        descriptors = Path(f"/proc/{own_server('--memory', *flags).process.pid}/fd")
        return sum("eventpoll" in os.readlink(path) for path in descriptors.iterdir())

    assert loops("--threads", 5) - loops("--threads", 1) == 4
