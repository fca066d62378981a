"""The root key and `sluice env`."""

import configparser

import pytest

from support import clients
from support.launching import (
    AWKWARD,
    GENERATED_KEY,
    after_eval,
    client_for,
    exported,
    ready_endpoint,
)
from support.queues import Queue, refused


@pytest.mark.parametrize("key", ["x", "team/app+1@example.com", "two words, é"])
def test_the_root_key_may_be_any_text(own_server, sluice, key):
    server = own_server(
        "--memory", env={"SLUICE_ACCESS_KEY_ID": key, "SLUICE_SECRET_ACCESS_KEY": AWKWARD + "\n"}
    )
    variables = exported(sluice("env"))
    assert (variables["AWS_ACCESS_KEY_ID"], variables["AWS_SECRET_ACCESS_KEY"]) == (key, AWKWARD + "\n")
    Queue.create(client_for(server, variables))


def test_a_given_root_key_displaces_the_generated_one(own_server, sluice):
    server = own_server(env=GENERATED_KEY)
    generated = client_for(server, exported(sluice("env")))
    server.env = {name: value for name, value in server.env.items() if name not in GENERATED_KEY}
    Queue.create(server.restart().client())
    with refused("InvalidClientTokenId", status=403) as caught:
        generated.list_queues()
    assert "sluice env" in str(caught.value) and "--no-auth" in str(caught.value)


def test_env_replaces_a_real_aws_set_up(own_server, sluice):
    server = own_server("--memory", "--region", "eu-west-3")
    real = dict.fromkeys(
        ["AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_ENDPOINT_URL_SQS", "AWS_ACCESS_KEY_ID"], "real"
    )
    expected = {
        "AWS_ENDPOINT_URL": server.endpoint,
        "AWS_REGION": "eu-west-3",
        "AWS_DEFAULT_REGION": "eu-west-3",
        "AWS_ACCESS_KEY_ID": clients.ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": clients.SECRET_KEY,
    }
    assert after_eval(sluice("env").stdout, **real) == (expected, 0)


@pytest.mark.parametrize("flags", [[], ["--data", "nowhere"], ["--no-such-flag"], ["--listen", "nonsense"]])
def test_a_failed_env_leaves_no_real_aws_set_up_in_use(sluice, flags):
    result = sluice("env", *flags)
    assert result.returncode != 0 and result.stderr
    real = dict.fromkeys(
        ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE"], "real"
    )
    variables, status = after_eval(result.stdout, **real)
    assert status != 0 and "real" not in variables.values()
    assert variables["AWS_ENDPOINT_URL"] == "http://127.0.0.1:0"
    assert sluice("env", *flags, "--profile").stdout == ""


def test_env_profile_is_a_credentials_file_section(own_server, sluice):
    server = own_server("--memory")
    credentials = configparser.ConfigParser()
    credentials.read_string("[default]\nregion = unfinished" + sluice("env", "--profile").stdout)
    assert dict(credentials["sluice"]) == {
        "aws_access_key_id": clients.ACCESS_KEY,
        "aws_secret_access_key": clients.SECRET_KEY,
        "region": "us-east-1",
        "endpoint_url": server.endpoint,
    }


def test_env_picks_among_running_servers(own_server, launch, sluice, tmp_path):
    def picked(*flags, env=None):
        return exported(sluice("env", *flags, env=env))["AWS_ENDPOINT_URL"]

    on_disk = own_server()
    assert picked() == on_disk.endpoint
    in_memory = own_server("--memory")
    ambiguous = sluice("env")
    assert ambiguous.returncode == 1
    assert all(f"--listen 127.0.0.1:{server.port}" in ambiguous.stderr for server in (on_disk, in_memory))

    (tmp_path / "link").symlink_to(on_disk.data)
    assert picked("--data", "link/") == picked(env={"SLUICE_DATA": on_disk.data}) == on_disk.endpoint
    assert (
        picked("--listen", f"localhost:{in_memory.port}", env={"SLUICE_DATA": on_disk.data})
        == in_memory.endpoint
    )
    assert ready_endpoint(launch()) == picked()


def test_env_forgets_a_killed_server_and_reads_its_directory(own_server, sluice, runtime):
    server = own_server(env=GENERATED_KEY)
    while_running = exported(sluice("env"))
    server.kill()
    assert len(list(runtime.iterdir())) == 1
    result = sluice("env", "--data", server.data)
    assert "no server running" in result.stderr
    assert exported(result) == while_running | {"AWS_ENDPOINT_URL": "http://127.0.0.1:9324"}
    assert not list(runtime.iterdir())
