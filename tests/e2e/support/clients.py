"""Real boto3 clients and hand-made signed requests, which can reach only the server under test."""

import functools
import json
import threading
from urllib.parse import urlencode, urlsplit

import boto3
import botocore.session
import requests
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials

from support.query_model import QueryLoader

ACCESS_KEY = "test-root-key"
SECRET_KEY = "test-root-secret"
REGION = "us-east-1"
TIMEOUT_S = 60

_session_lock = threading.Lock()  # clients may be shared between threads, but sessions may not


@functools.cache
def _session(protocol):
    core = botocore.session.Session()
    if protocol == "query":
        core.register_component("data_loader", QueryLoader())
    return boto3.Session(botocore_session=core)


def make_client(
    endpoint,
    service,
    *,
    protocol="json",
    key=ACCESS_KEY,
    secret=SECRET_KEY,
    token=None,
    region=REGION,
    **config,
):
    """`endpoint()` is asked before each call. `protocol` chooses between SQS's two.

    Parameters are not validated here, so that bad ones reach the server.
    """
    defaults = Config(
        retries={"total_max_attempts": 1},
        proxies={},
        read_timeout=TIMEOUT_S,
        parameter_validation=False,
        max_pool_connections=32,
    )
    with _session_lock:
        client = _session(protocol).client(
            service,
            endpoint_url=endpoint(),
            region_name=region,
            aws_access_key_id=key,
            aws_secret_access_key=secret,
            aws_session_token=token,
            config=defaults.merge(Config(**config)),
        )

    def follow(params, **_):
        params["url"] = urlsplit(params["url"])._replace(netloc=urlsplit(endpoint()).netloc).geturl()

    client.meta.events.register("before-call", follow)
    return client


def sign(method, url, *, headers=None, body=b"", service="sqs", key=ACCESS_KEY, secret=SECRET_KEY):
    """The headers, with a signature added."""
    request = AWSRequest(method, url, headers=headers, data=body)
    SigV4Auth(Credentials(key, secret), service, REGION).add_auth(request)
    return dict(request.headers)


def signed_request(method, url, *, headers=None, body=b"", signed=True, timeout_s=TIMEOUT_S, **signing):
    if signed:
        headers = sign(method, url, headers=headers, body=body, **signing)
    with requests.Session() as http:
        http.trust_env = False
        return http.request(method, url, headers=headers, data=body, timeout=timeout_s, allow_redirects=False)


def json_request(action, members):
    """Headers and body of an SQS call. Unlike boto3, this leaves text beyond ASCII unescaped."""
    return {
        "headers": {"Content-Type": "application/x-amz-json-1.0", "X-Amz-Target": f"AmazonSQS.{action}"},
        "body": json.dumps(members, ensure_ascii=False).encode(),
    }


def query_request(action, parameters):
    return {
        "headers": {"Content-Type": "application/x-www-form-urlencoded; charset=utf-8"},
        "body": urlencode({"Action": action, "Version": "2012-11-05", **parameters}).encode(),
    }
