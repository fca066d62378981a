"""TLS, with real clients. test_http.py and test_http_floods.py hold the limits to it as well."""

import json
import signal
import ssl
import subprocess
from pathlib import Path

import pytest
from botocore.exceptions import SSLError

from support import clients
from support.certificates import make_pair, openssl
from support.raw_http import HEALTH, MIB, Connection, call, trusting, wait_until
from support.server import ACCOUNT, run_sluice


@pytest.fixture
def pair(tmp_path, monkeypatch):
    pair = make_pair(tmp_path)
    monkeypatch.setenv("AWS_CA_BUNDLE", str(pair.certificate))
    return pair


@pytest.fixture
def server(new_server, pair, tmp_path):
    return new_server(*pair.flags, env={"SLUICE_RUNTIME_DIR": tmp_path / "run"})


def sluice(server, *arguments, **env):
    return run_sluice(*arguments, home=server.home, env=server.env | env)


def subject(connection):
    return connection.socket.getpeercert()["subject"][0][0][1]


def reload(server, words):
    seen = len(server.log)
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: words in server.log[seen:])


@pytest.mark.parametrize("size", [1, 16_000, MIB])
def test_boto3_sends_and_receives(server, protocol, size):
    sqs = server.client(protocol=protocol)
    url = sqs.create_queue(QueueName="q")["QueueUrl"]
    assert url == f"https://127.0.0.1:{server.port}/{ACCOUNT}/q"
    sqs.send_message(QueueUrl=url, MessageBody="x" * size)
    assert sqs.receive_message(QueueUrl=url)["Messages"][0]["Body"] == "x" * size


def test_the_chain_is_served_and_one_file_may_hold_the_key_too(new_server, tmp_path, monkeypatch):
    root = make_pair(tmp_path, "root")
    middle = make_pair(tmp_path, "middle", issuer=root)
    leaf = make_pair(tmp_path, "leaf", issuer=middle, kind="rsa")
    both = tmp_path / "both.pem"
    text = "".join(path.read_text() for path in (leaf.key, leaf.certificate, middle.certificate))
    both.write_text("\ufeff" + text, newline="\r\n")
    server = new_server("--tls-cert", both, "--tls-key", both, env={"SLUICE_RUNTIME_DIR": tmp_path / "run"})
    monkeypatch.setenv("AWS_CA_BUNDLE", str(root.certificate))
    assert server.client().create_queue(QueueName="q")
    assert "AWS_CA_BUNDLE" not in sluice(server, "env").stdout

    monkeypatch.setenv("AWS_CA_BUNDLE", str(make_pair(tmp_path, "other").certificate))
    with pytest.raises(SSLError):
        server.client().list_queues()


@pytest.mark.parametrize(
    ("version", "cipher"),
    [
        (ssl.TLSVersion.TLSv1_2, "ECDHE-ECDSA-AES128-GCM-SHA256"),
        (ssl.TLSVersion.TLSv1_3, "TLS_AES_128_GCM_SHA256"),
    ],
)
def test_each_version_gets_the_cheapest_safe_cipher(server, pair, version, cipher):
    context = trusting(pair.certificate)
    context.maximum_version = version
    with Connection(server, tls=context) as connection:
        assert connection.ask(HEALTH).status == 200
        assert connection.socket.cipher()[0] == cipher


@pytest.mark.parametrize(
    ("flags", "alert"),
    [
        ("-tls1_1 -cipher ALL:@SECLEVEL=0", "protocol version"),
        ("-tls1_2 -cipher ECDHE-ECDSA-AES128-SHA", "handshake failure"),
    ],
)
def test_old_versions_and_weak_ciphers_are_refused(server, flags, alert):
    command = ["openssl", "s_client", "-connect", f"127.0.0.1:{server.port}", *flags.split()]
    result = subprocess.run(command, input="", capture_output=True, text=True, check=False, timeout=60)
    assert f"alert {alert}" in result.stderr


def test_plain_http_is_told_to_use_https(server):
    with Connection(server, tls=False) as connection:
        reply = connection.ask(call(server, "CreateQueue", {"QueueName": "q"}))
    assert reply.status == 400
    assert "Use https://" in reply.text
    assert not server.client().list_queues().get("QueueUrls")


def test_a_damaged_record_ends_only_its_connection(server):
    with Connection(server) as broken, Connection(server) as other:
        assert broken.ask(HEALTH).status == 200
        super(ssl.SSLSocket, broken.socket).send(b"\x17\x03\x03\x00\x20" + b"x" * 32)
        with pytest.raises(ssl.SSLError, match="BAD_RECORD_MAC"):
            broken.reply()
        assert other.ask(HEALTH).status == 200


@pytest.mark.threads
def test_sighup_changes_the_certificate_and_drops_no_connection(server, pair, tmp_path):
    sqs = server.client()
    url = sqs.create_queue(QueueName="q")["QueueUrl"]
    with Connection(server) as parked:
        parked.send(call(server, "ReceiveMessage", {"QueueUrl": url, "WaitTimeSeconds": 20}))
        renewed = make_pair(tmp_path, "renewed")
        renewed.certificate.replace(pair.certificate)
        renewed.key.replace(pair.key)
        reload(server, "Reloaded the TLS certificate")
        with Connection(server) as later:
            assert subject(later) == "renewed"
        sqs.send_message(QueueUrl=url, MessageBody="still here")
        assert parked.reply().json()["Messages"][0]["Body"] == "still here"
        assert subject(parked) == "server"


def test_a_bad_reload_keeps_the_old_pair_and_says_why(server, pair, tmp_path):
    context = trusting(pair.certificate)
    make_pair(tmp_path, "renewed").certificate.replace(pair.certificate)
    reload(server, "does not belong to the first certificate")
    with Connection(server, tls=context) as connection:
        assert subject(connection) == "server"
        assert connection.ask(HEALTH).status == 200


@pytest.mark.parametrize(
    ("certificate", "key", "words"),
    [
        ("missing", "server.key", "Cannot read the TLS certificate missing: No such file"),
        ("server.crt", "missing", "Cannot read the TLS key missing: No such file"),
        ("server.key", "server.crt", "server.key holds no usable certificate"),
        ("server.crt", "server.crt", "server.crt holds no private key"),
        ("server.crt", "other.key", "other.key does not belong to the first certificate in server.crt"),
        ("server.crt", "locked.key", "locked.key has a passphrase"),
    ],
)
def test_a_bad_file_stops_the_start_and_is_named(pair, tmp_path, certificate, key, words):
    make_pair(tmp_path, "other")
    openssl("pkey", "-in", pair.key, "-aes128", "-passout", "pass:secret", "-out", tmp_path / "locked.key")
    flags = f"--listen 127.0.0.1:0 --data data --tls-cert {certificate} --tls-key {key}"
    result = run_sluice("serve", *flags.split(), home=tmp_path)
    assert (result.returncode, words in result.stderr) == (1, True), result.stderr
    assert not (tmp_path / "data").exists()


def test_a_key_alone_is_a_mistake(pair, tmp_path):
    result = run_sluice("serve", "--memory", "--listen", "127.0.0.1:0", "--tls-key", pair.key, home=tmp_path)
    assert (result.returncode, "go together" in result.stderr) == (2, True)


def test_env_gives_a_name_and_a_bundle_that_fit_the_certificate(new_server, tmp_path):
    pair = make_pair(tmp_path, names="DNS:*.example.test,DNS:localhost")
    server = new_server("--memory", *pair.flags, env={"SLUICE_RUNTIME_DIR": tmp_path / "run"})
    assert f"Sluice is ready at https://localhost:{server.port}\n" in server.output
    assert f"--listen 127.0.0.1:{server.port}" in server.output
    exports = sluice(server, "env", "--listen", f"127.0.0.1:{server.port}").stdout
    assert f"export AWS_ENDPOINT_URL=https://localhost:{server.port};" in exports
    assert f"export AWS_CA_BUNDLE={pair.certificate};" in exports
    assert f"ca_bundle = {pair.certificate}\n" in sluice(server, "env", "--profile").stdout


@pytest.mark.parametrize("workload", ["batch", "large", "single --reconnect"])
def test_bench_loads_a_server_over_tls(server, workload):
    result = sluice(server, "bench", "--json", "--messages", 40, "--workload", *workload.split())
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["messages"] == 40


def test_bench_refuses_a_certificate_that_it_does_not_trust(server, tmp_path):
    result = sluice(server, "bench", AWS_CA_BUNDLE=make_pair(tmp_path, "other").certificate)
    assert (result.returncode, "self-signed certificate" in result.stderr) == (1, True), result.stderr


def listening_addresses(server):
    own = {path.readlink().name for path in Path(f"/proc/{server.process.pid}/fd").iterdir()}
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return [row[1].split(":") for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own]


def test_child_processes_have_a_plain_port_on_loopback_that_is_still_signed(server):
    [(host, port)] = [each for each in listening_addresses(server) if int(each[1], 16) != server.port]
    assert host == "0100007F"
    endpoint = f"http://127.0.0.1:{int(port, 16)}"
    sqs = clients.make_client(lambda: endpoint, "sqs")
    assert sqs.create_queue(QueueName="q")["QueueUrl"] == f"{endpoint}/{ACCOUNT}/q"
    request = clients.json_request("ListQueues", {})
    assert clients.signed_request("POST", endpoint, signed=False, **request).status_code == 403
