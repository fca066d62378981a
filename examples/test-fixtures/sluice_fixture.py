"""A pytest fixture: one Sluice for the whole run, reset to its config before each test."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from urllib.request import Request, urlopen

import pytest


@pytest.fixture(scope="session")
def sluice_endpoint() -> Iterator[str]:
    config = Path(__file__).with_name("queues.yaml")
    flags = ["--memory", "--no-auth", "--listen", "127.0.0.1:0", "--config", str(config)]
    with subprocess.Popen([os.getenv("SLUICE", "sluice"), "serve", *flags], stdout=subprocess.PIPE) as server:
        assert server.stdout
        yield server.stdout.readline().split()[-1].decode()  # Sluice is ready at http://127.0.0.1:PORT
        server.terminate()


@pytest.fixture
def sluice(sluice_endpoint: str, monkeypatch: pytest.MonkeyPatch) -> None:
    headers = {"Content-Type": "application/x-amz-json-1.0", "X-Amz-Target": "AmazonSQS.ResetServer"}
    urlopen(Request(sluice_endpoint, b"{}", headers)).close()
    monkeypatch.setenv("AWS_ENDPOINT_URL", sluice_endpoint)
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
