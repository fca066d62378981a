"""Makes any signed call in any of its service's protocols."""

import base64
import hashlib
import hmac
import http.client
import json
import re
import struct
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from servers import KEY
from settings import BenchError

PROTOCOLS = ("json", "query", "cbor", "rest")
# SQS's Query protocol repeats these names in the singular, with no "member" or "entry".
SQS_SINGULAR = {"Actions": "ActionName", "tags": "Tag"}


class UnavailableError(BenchError):
    """A 503, which an SDK would retry."""


class Map(dict[str, Any]):
    """As against a structure, which the Query protocol writes differently."""


@cache
def services(build: Path) -> dict[str, Any]:
    return dict(json.loads(subprocess.check_output([build / "action_table"])))


def _scalar(value: object) -> object:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.timestamp() if isinstance(value, datetime) else value


def _form(name: str, value: Any, sqs_action: str | None) -> Iterator[tuple[str, object]]:
    if isinstance(value, Map | list):
        parent, dot, last = name.rpartition(".")
        singular = f"{sqs_action}RequestEntry" if last == "Entries" else SQS_SINGULAR.get(last, last[:-1])
        name = parent + dot + singular if sqs_action else name + (".member", ".entry")[isinstance(value, Map)]
        if isinstance(value, Map):
            keys = ("Key" if singular == "Tag" else "Name", "Value") if sqs_action else ("key", "value")
            value = [dict(zip(keys, pair, strict=True)) for pair in value.items()]
        value = dict(enumerate(value, 1))
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _form(f"{name}.{key}".lstrip("."), member, sqs_action)
    elif isinstance(value, datetime):
        yield name, f"{value:%FT%TZ}"
    else:
        yield name, json.dumps(value) if isinstance(value, bool) else _scalar(value)


def _cbor(value: Any) -> bytes:
    def head(major: int, count: int) -> bytes:
        return struct.pack(">BQ", major << 5 | 27, count)

    match value:
        case bool():
            return b"\xf5" if value else b"\xf4"
        case int():
            return head(0, value)
        case float():
            return struct.pack(">Bd", 0xFB, value)
        case datetime():
            return b"\xc1" + _cbor(value.timestamp())
        case str():
            return head(3, len(value.encode())) + value.encode()
        case list():
            return head(4, len(value)) + b"".join(map(_cbor, value))
    return head(5, len(value)) + b"".join(_cbor(key) + _cbor(member) for key, member in value.items())


@dataclass
class Request:
    service: str
    method: str
    path: str
    headers: dict[str, str]
    body: bytes = b""
    query: str = ""

    def sign(self, host: str) -> None:
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        scope = f"{now[:8]}/us-east-1/{self.service}/aws4_request"
        self.headers |= {"host": host, "x-amz-date": now}
        names = sorted(self.headers)
        lines = [self.method, quote(self.path), self.query, *(f"{n}:{self.headers[n]}" for n in names), ""]
        canonical = "\n".join([*lines, ";".join(names), hashlib.sha256(self.body).hexdigest()])
        text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
        digest = f"AWS4{KEY}".encode()
        for part in [*scope.split("/"), text]:
            digest = hmac.digest(digest, part.encode(), "sha256")
        self.headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={KEY}/{scope}, SignedHeaders={';'.join(names)}, "
            f"Signature={digest.hex()}"
        )


def _rest(service: str, route: str, members: dict[str, Any]) -> Request:
    method, path = route.split()
    path = re.sub(r"\{(\w+)\}", lambda name: quote(members.pop(name[1]), safe=""), path)
    if method in ("GET", "DELETE"):
        pairs = sorted(
            (n, v) for n, all in members.items() for v in (all if isinstance(all, list) else [all])
        )
        return Request(service, method, path, {}, query=urlencode(pairs, quote_via=quote))
    headers = {"x-amz-invocation-type": members["InvocationType"]} if "InvocationType" in members else {}
    return Request(
        service, method, path, headers, json.dumps(members.get("Payload", members), default=_scalar).encode()
    )


class Reply(str):
    def all(self, member: str) -> list[str]:
        """The texts of that name, in JSON or XML."""
        return [a or b for a, b in re.findall(f'"{member}":"([^"]*)"|<{member}>([^<]*)<', self)]

    def one(self, member: str) -> str:
        return self.all(member)[0]


class Client:
    def __init__(self, build: Path, port: int) -> None:
        self.services = services(build)
        self._host = f"127.0.0.1:{port}"
        self._connection = http.client.HTTPConnection(self._host, timeout=120)

    def protocols(self, service: str) -> list[str]:
        return [protocol for protocol in PROTOCOLS if self.services[service].get(protocol)]

    def prepare(self, service: str, protocol: str, action: str, members: dict[str, Any]) -> Request:
        wire = self.services[service]
        if action == "GetPrometheusMetrics" and protocol == "json":
            request = Request(service, "GET", "/metrics", {})
        elif protocol == "rest":
            request = _rest(service, wire["actions"][action]["route"], dict(members))
        elif protocol == "json":
            headers = {"content-type": wire["json_type"], "x-amz-target": f"{wire['json']}.{action}"}
            request = Request(service, "POST", "/", headers, json.dumps(members, default=_scalar).encode())
        elif protocol == "cbor":
            headers = {"content-type": "application/cbor", "smithy-protocol": "rpc-v2-cbor"}
            request = Request(
                service, "POST", f"/service/{wire['json']}/operation/{action}", headers, _cbor(members)
            )
        else:
            members = {"Action": action, "Version": wire["query"], **members}
            body = urlencode(list(_form("", members, action if service == "sqs" else None)))
            request = Request(
                service, "POST", "/", {"content-type": "application/x-www-form-urlencoded"}, body.encode()
            )
        request.sign(self._host)
        return request

    def send(self, request: Request, *, refused: bool = False) -> bytes:
        target = f"{request.path}?{request.query}".rstrip("?")
        self._connection.request(request.method, target, request.body, request.headers)
        response = self._connection.getresponse()
        body = response.read()
        if response.status // 100 != (4 if refused else 2):
            asked = request.headers.get("x-amz-target", target), request.body[:60]
            kind = UnavailableError if response.status == 503 else BenchError
            raise kind(f"{asked} got {response.status}: {body[:500]!r}")
        return body

    def __call__(self, service: str, action: str, **members: object) -> Reply:
        request = self.prepare(service, self.protocols(service)[0], action, members)
        return Reply(self.send(request).decode(errors="replace"))
