"""JSON and Query as they appear on the wire, byte for byte where Amazon's replies are known."""

import re
import uuid
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest

from support.clients import json_request, query_request
from support.queues import Queue, refused, unique_name
from support.server import ACCOUNT

JSON = "application/x-amz-json-1.0"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
NAMESPACE = "http://queue.amazonaws.com/doc/2012-11-05/"
UNKNOWN_OPERATION = {"__type": "com.amazon.coral.service#UnknownOperationException"}


@pytest.fixture
def q(server):
    return Queue.create(server.client())


def path_of(queue):
    return urlsplit(queue.url).path


def xml_result(reply, action, result):
    metadata = (
        f"<ResponseMetadata><RequestId>{reply.headers['x-amzn-RequestId']}</RequestId></ResponseMetadata>"
    )
    return f'<?xml version="1.0"?><{action}Response xmlns="{NAMESPACE}">{result}{metadata}</{action}Response>'


def found(reply, path):
    return [
        element.text
        for element in ElementTree.fromstring(reply.content).iterfind(f".//{path}", {"": NAMESPACE})
    ]


def xml_error(reply):
    return reply.status_code, *found(reply, "Code"), *found(reply, "Message")


def assert_no_operation(reply):
    assert (reply.status_code, reply.text.strip()) == (404, "<UnknownOperationException/>")
    assert "Content-Type" not in reply.headers


def test_every_reply_has_its_own_request_id_and_a_date(server):
    replies = [
        server.json_call("ListQueues"),
        server.query_call("ListQueues"),
        server.json_call("Nope"),
        server.request("GET"),
    ]
    assert len({uuid.UUID(reply.headers["x-amzn-RequestId"]) for reply in replies}) == len(replies)
    assert all(parsedate_to_datetime(reply.headers["Date"]) for reply in replies)


@pytest.mark.parametrize(("method", "text"), [("GET", "ok\n"), ("HEAD", "")])
def test_health_is_open(server, method, text):
    reply = server.request(method, "/health", signed=False)
    assert (reply.status_code, reply.text) == (200, text)


def test_a_json_error_carries_both_of_its_names(server):
    for reply in server.json_call("GetQueueUrl", QueueName="nope"), server.json_call("ReceiveMessage"):
        assert (reply.status_code, reply.headers["Content-Type"]) == (400, JSON)
        assert reply.headers["x-amzn-query-error"] == "AWS.SimpleQueueService.NonExistentQueue;Sender"
        assert "x-amzn-errortype" not in reply.headers
        assert reply.json() == {
            "__type": "com.amazonaws.sqs#QueueDoesNotExist",
            "message": "The specified queue does not exist.",
        }


def test_a_json_action_with_no_result_has_no_body(server, q):
    reply = server.json_call("PurgeQueue", QueueUrl=q.url)
    assert (reply.status_code, reply.headers["Content-Type"], reply.headers["Content-Length"]) == (
        200,
        JSON,
        "0",
    )


def test_empty_json_collections_are_left_out(server, q):
    assert server.json_call("ReceiveMessage", QueueUrl=q.url).text == "{}"
    assert server.json_call("ListQueues", QueueNamePrefix=unique_name()).text == "{}"
    assert server.json_call("ListQueueTags", QueueUrl=q.url).text == "{}"
    assert server.json_call("GetQueueAttributes", QueueUrl=q.url).text == "{}"
    sent = server.json_call("SendMessageBatch", QueueUrl=q.url, Entries=[{"Id": "a", "MessageBody": "x"}])
    assert list(sent.json()) == ["Successful"]
    assert server.json_call("ListDeadLetterSourceQueues", QueueUrl=q.url).json() == {"queueUrls": []}


def test_json_members_come_in_alphabetical_order(server, q):
    entries = [{"Id": "a", "MessageBody": "x"}, {"Id": "b", "MessageBody": "\0"}]
    assert list(server.json_call("SendMessageBatch", QueueUrl=q.url, Entries=entries).json()) == [
        "Failed",
        "Successful",
    ]
    [message] = server.json_call("ReceiveMessage", QueueUrl=q.url, AttributeNames=["All"]).json()["Messages"]
    assert list(message) == ["Attributes", "Body", "MD5OfBody", "MessageId", "ReceiptHandle"]
    assert all(isinstance(value, str) for value in message["Attributes"].values())


def test_json_takes_unknown_members_nulls_and_whole_reals(server, q):
    reply = server.json_call(
        "SendMessage", QueueUrl=q.url, MessageBody="x", DelaySeconds=600.0, MessageGroupId=None, New=[1]
    )
    assert reply.status_code == 200
    assert q.counts() == (0, 0, 1)


def test_an_unknown_json_action(server):
    reply = server.json_call("Frobnicate")
    assert (reply.status_code, reply.json()) == (400, UNKNOWN_OPERATION)
    assert reply.headers["x-amzn-query-error"] == "InvalidAction;Sender"


@pytest.mark.parametrize(
    "target", [{"X-Amz-Target": "AmazonSQX.ListQueues"}, {"X-Amz-Target": "ListQueues"}, {}]
)
def test_a_target_that_names_no_service(server, target):
    reply = server.request(headers={"Content-Type": JSON, **target}, body=b"{}")
    assert (reply.status_code, reply.json()) == (400, UNKNOWN_OPERATION)
    assert "x-amzn-query-error" not in reply.headers


@pytest.mark.parametrize("content_type", [{}, {"Content-Type": "application/x-amz-json-1.1"}])
def test_json_needs_its_content_type(server, content_type):
    assert_no_operation(
        server.request(headers={"X-Amz-Target": "AmazonSQS.ListQueues", **content_type}, body=b"{}")
    )


def test_a_string_is_not_an_integer(server, q):
    reply = server.json_call("ReceiveMessage", QueueUrl=q.url, MaxNumberOfMessages="5")
    assert (reply.status_code, reply.headers["x-amzn-query-error"]) == (400, "MalformedInput;Sender")
    assert reply.json() == {
        "__type": "com.amazon.coral.service#SerializationException",
        "Message": "STRING_VALUE cannot be converted to Integer",
    }


@pytest.mark.parametrize(
    ("body", "cause"), [(b"{", "not valid"), (b"[]", "object"), (b'{"a":"\xff"}', "UTF-8")]
)
def test_a_bad_json_body_is_malformed(server, body, cause):
    reply = server.request(**json_request("ListQueues", {}) | {"body": body})
    assert (reply.status_code, reply.headers["x-amzn-query-error"]) == (400, "MalformedInput;Sender")
    assert cause in reply.json()["Message"]


def test_query_results(server, q):
    for action, parameters, result in [
        (
            "GetQueueUrl",
            {"QueueName": q.name},
            f"<GetQueueUrlResult><QueueUrl>{q.url}</QueueUrl></GetQueueUrlResult>",
        ),
        (
            "ListQueues",
            {"QueueNamePrefix": q.name},
            f"<ListQueuesResult><QueueUrl>{q.url}</QueueUrl></ListQueuesResult>",
        ),
        ("ReceiveMessage", {"QueueUrl": q.url}, "<ReceiveMessageResult/>"),
        ("TagQueue", {"QueueUrl": q.url, "Tag.1.Key": "k", "Tag.1.Value": "v"}, ""),
        (
            "ListQueueTags",
            {"QueueUrl": q.url},
            "<ListQueueTagsResult><Tag><Key>k</Key><Value>v</Value></Tag></ListQueueTagsResult>",
        ),
    ]:
        reply = server.query_call(action, **parameters)
        assert (reply.headers["Content-Type"], reply.text) == ("text/xml", xml_result(reply, action, result))


def test_a_query_error(server):
    reply = server.query_call("GetQueueUrl", QueueName="nope")
    assert (reply.status_code, reply.headers["Content-Type"]) == (400, "text/xml")
    assert reply.text == (
        f'<?xml version="1.0"?><ErrorResponse xmlns="{NAMESPACE}"><Error><Type>Sender</Type>'
        "<Code>AWS.SimpleQueueService.NonExistentQueue</Code>"
        "<Message>The specified queue does not exist for this wsdl version.</Message><Detail/></Error>"
        f"<RequestId>{reply.headers['x-amzn-RequestId']}</RequestId></ErrorResponse>"
    )


def test_what_an_error_quotes_cannot_break_its_xml(server):
    reply = server.query_call("<a>&\x01\uffff")
    assert xml_error(reply) == (
        400,
        "InvalidAction",
        "The action <a>&\ufffd\ufffd is not valid for this endpoint.",
    )


@pytest.mark.parametrize(
    ("body", "code", "message"),
    [
        (b"Action=ListQueues&QueueNamePrefix=%FF", "MalformedInput", "QueueNamePrefix is not valid UTF-8"),
        (b"Action=ListQueues&QueueNamePrefix=\xff", "MalformedInput", "QueueNamePrefix is not valid UTF-8"),
        (b"Action=ListQueues&Action=CreateQueue", "MalformedInput", "Action is given twice"),
        (b"Action=ListQueues&MaxResults=ten", "InvalidParameterValue", "Must be an integer"),
        (b"Version=2012-11-05", "MissingAction", "Action"),
    ],
)
def test_a_bad_form_names_its_fault(server, body, code, message):
    status, actual_code, text = xml_error(server.request(headers=FORM, body=body))
    assert (status, actual_code) == (400, code)
    assert message in text


def test_query_works_by_get_with_no_version_and_merges_both_places_on_post(server, q):
    assert server.request("GET", f"{path_of(q)}?Action=SendMessage&MessageBody=a+b").status_code == 200
    assert server.request(
        "POST", f"{path_of(q)}?Action=SendMessage", headers=FORM, body=b"MessageBody=c+d"
    ).ok
    assert [message["Body"] for message in q.drain()] == ["a b", "c d"]


def test_a_query_batch_takes_gaps_and_any_order(server, q):
    entry = "SendMessageBatchRequestEntry"
    parameters = {
        f"{entry}.10.Id": "last",
        f"{entry}.10.MessageBody": "\0",
        f"{entry}.2.MessageAttribute.3.Value.BinaryValue": "AP8=",
        f"{entry}.2.MessageAttribute.3.Value.DataType": "Binary",
        f"{entry}.2.MessageAttribute.3.Name": "blob",
        f"{entry}.2.MessageBody": "x",
        f"{entry}.2.Id": "first",
    }
    sent = server.query_call("SendMessageBatch", QueueUrl=q.url, **parameters)
    assert found(sent, "SendMessageBatchResult/SendMessageBatchResultEntry/Id") == ["first"]
    assert found(sent, "SendMessageBatchResult/BatchResultErrorEntry/SenderFault") == ["true"]

    names = {"MessageAttributeName": "All", "MessageSystemAttributeName.1": "SenderId"}
    received = server.query_call("ReceiveMessage", QueueUrl=q.url, **names)
    assert found(received, "Message/MessageAttribute/Name") == ["blob"]
    assert found(received, "Message/MessageAttribute/Value/BinaryValue") == ["AP8="]
    assert found(received, "Message/Attribute/Name") == ["SenderId"]


@pytest.mark.parametrize(
    "body",
    ["a\r\nb\r", "&quot; &#xD; <![CDATA[]]> \"'", " é\U0001f600\uff01 + %41 ", "é" * 2**19],
    ids=range(4),
)
def test_bodies_cross_between_the_protocols_unchanged(server, queue, body):
    for protocol in "json", "query":
        queue.send(body)
        assert Queue(server.client(protocol=protocol), queue.url).receive_one()["Body"] == body


def test_query_answers_in_json_when_asked(server, q):
    def ask(action, **parameters):
        call = query_request(action, parameters)
        reply = server.request(headers=call["headers"] | {"Accept": "application/json"}, body=call["body"])
        assert reply.headers["Content-Type"] == "application/json"
        return reply.json(), {"RequestId": reply.headers["x-amzn-RequestId"]}

    document, request_id = ask("GetQueueUrl", QueueName=q.name)
    assert document == {
        "GetQueueUrlResponse": {"GetQueueUrlResult": {"QueueUrl": q.url}, "ResponseMetadata": request_id}
    }
    document, request_id = ask("Nope")
    message = "The action Nope is not valid for this endpoint."
    assert document == {
        "Error": {"Code": "InvalidAction", "Message": message, "Type": "Sender"},
        **request_id,
    }
    q.send("x")
    document, _ = ask("ReceiveMessage", QueueUrl=q.url)
    assert document["ReceiveMessageResponse"]["ReceiveMessageResult"]["messages"][0]["Body"] == "x"


def test_a_queues_path_stands_in_for_its_url_unless_one_is_given(server, q):
    other = Queue.create(server.client())
    server.query_call("SendMessage", path_of(q), MessageBody="x")
    server.json_call("SendMessage", path_of(q), QueueUrl=q.url, MessageBody="x")
    server.query_call("SendMessage", path_of(q), QueueUrl=other.url, MessageBody="x")
    assert (q.counts()[0], other.counts()[0]) == (2, 1)
    assert found(server.query_call("GetQueueUrl", path_of(q), QueueName=other.name), "QueueUrl") == [
        other.url
    ]


@pytest.mark.parametrize("action", ["CreateQueue", "ListQueues"])
def test_account_wide_actions_are_not_served_on_a_queues_path(server, q, action):
    reply = server.query_call(action, path_of(q), QueueName="x")
    assert xml_error(reply) == (400, "InvalidAction", f"The action {action} is not valid for this endpoint.")


@pytest.mark.parametrize("signed", [True, False])
def test_a_get_with_no_action_is_not_found(server, q, signed):
    assert_no_operation(server.request("GET", path_of(q), signed=signed))
    assert_no_operation(server.request("GET", f"{path_of(q)}?Version=2012-11-05", signed=signed))


def test_only_get_and_post_act(server, q):
    for method in "HEAD", "PUT", "DELETE":
        assert server.request(method, f"{path_of(q)}?Action=SendMessage&MessageBody=x").status_code == 404
    assert q.counts() == (0, 0, 0)


def test_a_queue_url_may_be_a_bare_name_but_its_account_must_be_a_number(server, q):
    assert server.query_call("PurgeQueue", QueueUrl=q.name).status_code == 200
    assert xml_error(server.query_call("PurgeQueue", QueueUrl=f"{server.endpoint}/word/{q.name}")) == (
        404,
        "InvalidAddress",
        f"The address {server.endpoint}/ is not valid for this endpoint.",
    )


def url_seen_from(server, host, name):
    call = json_request("CreateQueue", {"QueueName": name})
    return server.request(headers=call["headers"] | {"Host": host}, body=call["body"])


@pytest.mark.parametrize("host", ["queue.amazonaws.com", "my_queues:9324", "[::1]:9324"])
def test_queue_urls_follow_the_host_header(server, q, host):
    assert url_seen_from(server, host, q.name).json() == {"QueueUrl": f"http://{host}/{ACCOUNT}/{q.name}"}


def test_a_host_header_that_is_no_host_is_refused(server, q):
    reply = url_seen_from(server, "a/b?c", q.name)
    assert reply.status_code == 400
    assert "Host" in reply.json()["Message"]


def test_the_public_url_overrides_the_host_header(new_server):
    server = new_server("--memory", "--public-url", "https://queues.test")
    assert url_seen_from(server, "inner", "q").json() == {"QueueUrl": f"https://queues.test/{ACCOUNT}/q"}


@pytest.mark.parametrize(
    ("service", "method", "code"),
    [
        ("dynamodb", "list_tables", "UnknownOperationException"),
        ("kinesis", "list_streams", "UnknownOperationException"),
        ("rds", "describe_db_instances", "InvalidAction"),
        ("glacier", "list_vaults", "UnknownOperationException"),
        ("s3", "list_buckets", "InvalidAction"),
    ],
)
def test_another_aws_service_is_refused_by_name_in_its_own_protocol(server, service, method, code):
    with refused(code, f"Sluice does not implement the AWS service {service}."):
        getattr(server.client(service), method)()


def test_an_unsigned_call_to_another_service_is_not_taken_for_sqs(new_server):
    server = new_server("--memory", "--no-auth")
    reply = server.request("GET", "/?Action=AddPermission&Version=2014-10-31", signed=False)
    assert reply.status_code == 400
    assert re.search("<Message>Sluice does not implement .*2014-10-31", reply.text)


def test_a_compressed_body_is_refused_by_name(server):
    reply = server.request(headers=FORM | {"Content-Encoding": "br"}, body=b"Action=ListQueues")
    assert xml_error(reply) == (400, "MalformedInput", "Sluice does not implement Content-Encoding: br.")
