"""The SDKs inside a function reach Sluice, with the role's rights, even when the code names Amazon."""

import socket

import pytest

from support.functions import NODE, PYTHON, Functions, installed_sdks
from support.queues import bodies

# Each handler first makes every connection that is not to the server go to the stand-in, so that nothing can
# leave this machine even if the redirect fails.
NODE_GUARD = """
const net = process.getBuiltinModule?.("net") ?? require("net");
const connect = net.Socket.prototype.connect, server = new URL(process.env.AWS_ENDPOINT_URL);
net.Socket.prototype.connect = function (...given) {
    const [options, callback] = Array.isArray(given[0]) ? given[0] : given;
    const port = String(options.port) === server.port ? server.port : process.env.STAND_IN;
    return connect.call(this, { host: "127.0.0.1", port: Number(port) }, callback);
};
"""
ESM_GUARD = (
    'import { createRequire } from "module"; const require = createRequire(import.meta.url);' + NODE_GUARD
)
HANDLERS = {
    "v2": {
        "index.js": NODE_GUARD
        + """
        const sqs = new (require("aws-sdk").SQS)({ maxRetries: 0 });
        exports.handler = async ({ url, name }) => {
            await sqs.sendMessage({ QueueUrl: url, MessageBody: "hi" }).promise();
            return (await sqs.getQueueUrl({ QueueName: name }).promise()).QueueUrl;
        };"""
    },
    "v3": {
        "index.mjs": 'import { SQS } from "@aws-sdk/client-sqs";'
        + ESM_GUARD
        + """
        const sqs = new SQS({ maxAttempts: 1 });
        export const handler = async ({ url, name }) => {
            await sqs.sendMessage({ QueueUrl: url, MessageBody: "hi" });
            return (await sqs.getQueueUrl({ QueueName: name })).QueueUrl;
        };"""
    },
    "boto3": {
        "index.py": """
import os, socket
server, resolve = int(os.environ["AWS_ENDPOINT_URL"].rpartition(":")[2]), socket.getaddrinfo
socket.getaddrinfo = lambda host, port, *rest: resolve(
    "127.0.0.1", port if port == server else os.environ["STAND_IN"], *rest)
import boto3
def handler(event, context):
    boto3.client("sqs").send_message(QueueUrl=event["url"], MessageBody="hi")
    at_amazon = boto3.client("sqs", endpoint_url="https://sqs.us-east-1.amazonaws.com")
    return at_amazon.get_queue_url(QueueName=event["name"])["QueueUrl"]
"""
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("sdk", HANDLERS)
def test_a_hard_coded_amazon_url_reaches_sluice_with_the_roles_rights(new_server, sdk):
    functions = Functions(new_server("--sdk-dir", installed_sdks()))
    queue, other = functions.queue(), functions.queue()

    def event(target):
        return {"url": f"https://sqs.eu-west-1.amazonaws.com/123456789012/{target.name}", "name": target.name}

    with socket.create_server(("127.0.0.1", 0)) as stand_in:
        f = functions.create(
            HANDLERS[sdk],
            PYTHON if sdk == "boto3" else NODE,
            Timeout=50,
            env={"STAND_IN": str(stand_in.getsockname()[1])},
            Role=functions.new_role("sqs:*", resource=queue.arn),
        )
        assert f.result(event(queue)) == queue.url
        assert "Warning" not in f.tail
        assert "is not authorized to perform" in f.failure(event(other))["errorMessage"]
        stand_in.setblocking(False)
        with pytest.raises(BlockingIOError):
            stand_in.accept()
    assert bodies(queue.receive()) == ["hi"]
