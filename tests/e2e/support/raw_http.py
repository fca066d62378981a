"""HTTP byte by byte, for what no client library will do."""

import json
import re
import socket
import ssl
import time
from dataclasses import dataclass
from pathlib import Path

from support import clients
from support.server import PATIENCE_S

KIB = 1024
MIB = 1024 * KIB
HEALTH = b"GET /health HTTP/1.1\r\nHost: x\r\n\r\n"


@dataclass
class Reply:
    status: int
    headers: dict
    text: str

    def json(self):
        return json.loads(self.text)


class Connection:
    """Over TLS if the server has it, unless `tls` is False. `tls` may also be an SSLContext."""

    def __init__(self, server, *, tls=None, window=None, source="127.0.0.1", host="127.0.0.1", port=None):
        self.socket = socket.socket()
        self.socket.settimeout(PATIENCE_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if window:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window)
        self.socket.bind((source, 0))
        self.socket.connect((host, port or server.port))
        if tls is None and "--tls-cert" in server.flags:
            tls = trusting(server.flags[server.flags.index("--tls-cert") + 1])
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname="127.0.0.1")
        self.input = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.input.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)
        return self

    def end_sending(self):
        socket.socket.shutdown(self.socket, socket.SHUT_WR)  # SSLSocket's own would stop decrypting
        return self

    def reply(self, *, has_body=True):
        line = self.input.readline()
        assert line.startswith(b"HTTP/1.1 "), line
        headers = {}
        while header := self.input.readline().decode().strip():
            name, _, value = header.partition(": ")
            headers[name.lower()] = value
        length = int(headers.get("content-length", 0)) if has_body else 0
        body = self.input.read(length)
        assert len(body) == length
        return Reply(int(line.split()[1]), headers, body.decode())

    def ask(self, data):
        return self.send(data).reply()

    def has_ended(self):
        return self.input.read(1) == b""


def trusting(bundle):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(bundle)
    return context


def signed(server, action, members=None, *, body=None, headers=None, version="1.1", **signing):
    """The head and the body of an SQS call. A header set to None is left out."""
    request = clients.json_request(action, members or {})
    body = request["body"] if body is None else body
    fields = clients.sign("POST", server.endpoint + "/", headers=request["headers"], body=body, **signing)
    fields |= {"Host": server.endpoint.partition("//")[2], "Content-Length": len(body), **(headers or {})}
    lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value is not None)
    return f"POST / HTTP/{version}\r\n{lines}\r\n".encode(), body


def call(server, action, members=None, **options):
    return b"".join(signed(server, action, members, **options))


def chunked(body, size):
    pieces = [body[at : at + size] for at in range(0, len(body), size)]
    return (
        b"".join(b"%x;note=1\r\n%s\r\n" % (len(piece), piece) for piece in pieces) + b"0\r\nLate: 1\r\n\r\n"
    )


def peak_mib(server):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) / KIB


def open_files(server):
    return len(list(Path(f"/proc/{server.process.pid}/fd").iterdir()))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(0.02)
