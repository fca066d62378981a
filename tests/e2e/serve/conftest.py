"""Servers and commands that share one runtime directory, and no other test's."""

import subprocess

import pytest

from support.launching import GENERATED_KEY
from support.server import BINARY, environment, run_sluice


@pytest.fixture
def runtime(tmp_path):
    return tmp_path / "runtime"


@pytest.fixture
def own_server(new_server, runtime):
    """new_server, in a runtime directory where `sluice env` sees no other test's servers."""

    def create(*flags, env=None, start=True):
        return new_server(*flags, env={"SLUICE_RUNTIME_DIR": runtime, **(env or {})}, start=start)

    return create


@pytest.fixture
def sluice(tmp_path, runtime):
    def run(*arguments, env=None):
        return run_sluice(
            *arguments, home=tmp_path, env={"SLUICE_RUNTIME_DIR": runtime, **GENERATED_KEY, **(env or {})}
        )

    return run


@pytest.fixture
def refusal(sluice):
    """Starts a server that must not start, and gives what it said."""

    def run(*flags, env=None, status=1):
        result = sluice("serve", "--listen", "127.0.0.1:0", *flags, env=env)
        assert (result.returncode, result.stdout) == (status, "")
        return result.stderr

    return run


@pytest.fixture
def launch(tmp_path, runtime):
    """`sluice serve` with no flags added, for tests that read its output themselves."""
    processes = []

    def start(*flags, env=None, **options):
        variables = environment(
            tmp_path, {"SLUICE_LISTEN": "127.0.0.1:0", "SLUICE_RUNTIME_DIR": runtime, **(env or {})}
        )
        processes.append(
            subprocess.Popen(
                [BINARY, "serve", *flags],
                env=variables,
                cwd=tmp_path,
                stdout=subprocess.PIPE,
                text=True,
                **options,
            )
        )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()
