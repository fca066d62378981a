"""A server that looks lived in, with something on every page."""

import json

from support.functions import zipped
from support.identities import BUILT_IN, allow, policy, trusting
from support.server import ACCOUNT

CONFIG = """
queues:
  orders-dead: {MessageRetentionPeriod: 1209600}
  orders: {VisibilityTimeout: 60, RedrivePolicy: {deadLetterTargetArn: orders-dead, maxReceiveCount: 1}}
  emails: {}
  reports: {}
  thumbnails: {}
  payments.fifo: {FifoQueue: true, ContentBasedDeduplication: true}
groups:
  resizers: {command: [sleep, "3600"], MinSize: 1, MaxSize: 8}
"""

SOURCE = """def handler(event, context):
    for record in event["Records"]:
        print("Sent a receipt for", record["body"])
"""


def arn(service, name):
    return f"arn:aws:{service}:us-east-1:{ACCOUNT}:{name}"


def order(number):
    items = [{"sku": "PZ-MARGHERITA", "count": 1 + number % 3}]
    return json.dumps({"order": 48200 + number, "total": 18.5 + number, "items": items, "paid": True})


def add_messages(server):
    sqs = server.client("sqs")
    typed = {"channel": {"DataType": "String", "StringValue": "web"}}
    for number in range(6):
        sqs.send_message(QueueUrl="orders", MessageBody=order(number), MessageAttributes=typed)
        sqs.send_message(QueueUrl="payments.fifo", MessageBody=order(number), MessageGroupId="till-0")
        sqs.send_message(QueueUrl="reports", MessageBody=f"report {number}", DelaySeconds=900 * (number % 2))
    for _ in range(2):
        sqs.receive_message(QueueUrl="orders", MaxNumberOfMessages=10, VisibilityTimeout=0)
    for hidden_s in (0, 3600):
        sqs.receive_message(QueueUrl="payments.fifo", VisibilityTimeout=hidden_s)
    server.json_call("PauseQueue", QueueUrl="reports")


def add_topic(server):
    sns = server.client("sns")
    topic = sns.create_topic(Name="checkout")["TopicArn"]
    consent = policy(allow("sqs:SendMessage", Principal={"Service": "sns.amazonaws.com"}))
    for queue in ("orders", "emails"):
        server.client("sqs").set_queue_attributes(QueueUrl=queue, Attributes={"Policy": consent})
        raw = {"RawMessageDelivery": "true"}
        sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=arn("sqs", queue), Attributes=raw)


def add_function_and_user(server):
    iam, functions = server.client("iam"), server.client("lambda")
    trust = trusting({"Service": "lambda.amazonaws.com"})
    role = iam.create_role(RoleName="mailer", AssumeRolePolicyDocument=trust)["Role"]["Arn"]
    iam.attach_role_policy(
        RoleName="mailer", PolicyArn=f"{BUILT_IN}service-role/AWSLambdaSQSQueueExecutionRole"
    )
    code = {"ZipFile": zipped({"index.py": SOURCE})}
    functions.create_function(
        FunctionName="send-receipt",
        Runtime="python3.13",
        Handler="index.handler",
        Role=role,
        Code=code,
        Timeout=30,
    )
    functions.create_event_source_mapping(FunctionName="send-receipt", EventSourceArn=arn("sqs", "emails"))
    iam.create_user(UserName="storefront")
    iam.attach_user_policy(UserName="storefront", PolicyArn=f"{BUILT_IN}AmazonSNSFullAccess")
    iam.create_access_key(UserName="storefront")


def add_alarm(server):
    grow = server.client("autoscaling").put_scaling_policy(
        AutoScalingGroupName="resizers",
        PolicyName="grow",
        AdjustmentType="ChangeInCapacity",
        ScalingAdjustment=2,
    )
    server.client("cloudwatch").put_metric_alarm(
        AlarmName="thumbnail-backlog",
        Namespace="AWS/SQS",
        MetricName="ApproximateNumberOfMessagesVisible",
        Dimensions=[{"Name": "QueueName", "Value": "thumbnails"}],
        Statistic="Maximum",
        Period=10,
        EvaluationPeriods=1,
        Threshold=500,
        ComparisonOperator="GreaterThanThreshold",
        AlarmActions=[grow["PolicyARN"]],
    )


def lived_in(server):
    """Starts a server that has not started yet."""
    (server.home / "sluice.yaml").write_text(CONFIG)
    server.flags += ["--config", "sluice.yaml"]
    server.start()
    for add in (add_messages, add_topic, add_function_and_user, add_alarm):
        add(server)
    server.client("sns").publish(TopicArn=arn("sns", "checkout"), Message=order(7))
    return server


# Each view: its URL, words that show it has loaded, and the buttons that open its forms.
VIEWS = [
    ("overview", "blocked by a message", ["Create queue"]),
    ("queues", "6 dead letters", []),
    ("queues/orders-dead", "48205", ["Redrive all", "Send message", "Poll"]),
    ("queues/payments.fifo?tab=blocked-groups", "till-0", []),
    ("queues/emails?tab=connections", "Raw", ["Add trigger", "Subscribe to a topic"]),
    ("queues/thumbnails?tab=monitoring", "Scale resizers", []),
    ("queues/orders?tab=settings", "No tags", ["Grant access", "Purge queue"]),
    ("topics", "checkout", []),
    ("topics/checkout", "Raw", []),
    ("topics/checkout?tab=settings", "No tags", []),
    ("functions", "send-receipt", ["Create function"]),
    ("functions/send-receipt", "index.py", []),
    ("functions/send-receipt?tab=test", "No result yet", []),
    ("functions/send-receipt?tab=logs", "Sent a receipt", []),
    ("functions/send-receipt?tab=settings", "No tags", []),
    ("groups", "resizers", []),
    ("groups/resizers", "Scale resizers", ["Create scaling policy"]),
    ("groups/resizers?tab=activity", "Status", []),
    ("alarms", "thumbnail-backlog", ["Create alarm"]),
    ("alarms/thumbnail-backlog", "Scale resizers", []),
    ("cost", "orders", []),
    ("access", "storefront", []),
    ("access?tab=policies", "AdministratorAccess", []),
    ("users/storefront", "AKIA", []),
    ("roles/mailer", "AWSLambdaSQSQueueExecutionRole", []),
]
