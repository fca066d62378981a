"""Calls to a node picked at random, with their times, and without the SDK's own retries."""

import time
from dataclasses import dataclass

import requests
from botocore.exceptions import ClientError, ConnectionError, HTTPClientError

from rig.processes import ONE_TRY
from support import clients

CONNECT_S, READ_S = 1, 6
BACK_OFF_S = 0.2


@dataclass
class Outcome:
    start: float
    end: float
    result: dict | None = None
    refusal: str | None = None  # the code of an error that the caller excused

    @property
    def answered(self):
        return self.result is not None or self.refusal is not None


class Callers:
    def __init__(self, cluster):
        self.surprises = []  # answers that no fault excuses
        self._cluster = cluster
        options = {"connect_timeout": CONNECT_S, "read_timeout": READ_S, **ONE_TRY}
        self._clients = {
            (node, service): node.client(service, **options)
            for node in cluster.nodes
            for service in ("sqs", "sns", "iam")
        }

    def _ask(self, node, action, signing=None, **members):
        service, _, method = action.rpartition(".")
        if service:
            return getattr(self._clients[node, service], method)(**members)
        request = clients.json_request(action, members) | (signing or {})
        reply = node.request(timeout_s=(CONNECT_S, READ_S), **request)
        if reply.ok:
            return reply.json()
        error = {"Code": reply.headers.get("x-amzn-query-error", "").partition(";")[0], "Message": reply.text}
        raise ClientError({"Error": error, "ResponseMetadata": {"HTTPStatusCode": reply.status_code}}, action)

    def call(self, draw, action, excused=(), **members):
        """`action` is boto3's "SERVICE.METHOD", or an SQS action to be signed by hand."""
        node = draw.choice(self._cluster.live_nodes or self._cluster.nodes)
        start, result, refusal = time.monotonic(), None, None
        try:
            result = self._ask(node, action, **members)
        except (ConnectionError, HTTPClientError, requests.RequestException):
            pass
        except ClientError as error:
            if error.response["Error"]["Code"] in excused:
                refusal = error.response["Error"]["Code"]
            elif error.response["ResponseMetadata"]["HTTPStatusCode"] != 503:
                self.surprises.append(f"{action} at {node.name}: {error}")
        outcome = Outcome(start, time.monotonic(), result, refusal)
        if not outcome.answered:
            time.sleep(BACK_OFF_S)
        return outcome

    def insist(self, draw, action, excused=(), **members):
        while not (outcome := self.call(draw, action, excused, **members)).answered:
            continue
        return outcome
