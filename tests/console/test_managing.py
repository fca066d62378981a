"""Creating, editing and deleting each kind of thing, checked through the SDK."""

import json

from playwright.sync_api import expect
from scenery import arn, lived_in

from support.console import fill
from support.functions import zipped
from support.identities import User, allow, policy
from support.monitoring import alarm, dimensions
from support.queues import Queue


def test_every_attribute_of_a_queue_can_be_set_and_cleared(console):
    sqs = console.server.client("sqs")
    console.server.client("iam").create_user(UserName="sender")
    sqs.create_queue(QueueName="dead")
    console.do("Create queue", {"Name": "plain"})
    sqs.create_queue(QueueName="plain")  # refused if the console had set anything of its own
    queue = Queue(sqs, "plain")

    console.follow("Settings")
    numbers = {
        "VisibilityTimeout": ("Visibility timeout (s)", "45"),
        "MessageRetentionPeriod": ("Message retention period (s)", "7200"),
        "DelaySeconds": ("Delivery delay (s)", "3"),
        "ReceiveMessageWaitTimeSeconds": ("Receive wait time (s)", "20"),
        "MaximumMessageSize": ("Maximum message size (bytes)", "2048"),
        "KmsDataKeyReusePeriodSeconds": ("Data key reuse period (s)", "600"),
    }
    choices = {
        "Encryption at rest": "Named key (SSE-KMS)",
        "Allow long delays": True,
        "Dead-letter queue": "dead",
        "May take dead letters from": "No queue",
    }
    console.do("Edit attributes", choices | dict(numbers.values()))
    got = queue.attributes("All")
    assert {name: got[name] for name in numbers} == {name: value for name, (_, value) in numbers.items()}
    assert (got["KmsMasterKeyId"], got["LongDelaysEnabled"]) == ("alias/aws/sqs", "true")
    assert json.loads(got["RedrivePolicy"]) == {
        "deadLetterTargetArn": arn("sqs", "dead"),
        "maxReceiveCount": 5,
    }
    assert "denyAll" in got["RedriveAllowPolicy"]

    expect(console.panel("Attributes")).to_contain_text("denyAll")
    cleared = {
        "Encryption at rest": "None",
        "Dead-letter queue": "None",
        "May take dead letters from": "Any queue",
    }
    console.do("Edit attributes", cleared)
    assert not {"KmsMasterKeyId", "RedrivePolicy", "RedriveAllowPolicy"} & set(queue.attributes("All"))

    console.do("Grant access", {"Name": "sender"})
    expect(console.panel("Access policy")).to_contain_text("user/sender")
    console.open("Edit JSON", {"Policy": '{"Statement": 7}'})
    console.send()
    expect(console.dialog.get_by_role("alert")).to_be_visible()
    fill(console.dialog, {"Policy": ""})
    console.send()
    expect(console.panel("Access policy")).to_contain_text("No policy")

    queue.send_all(["one", "two"])
    expect(console.main).to_contain_text("Oldest message")
    console.open("Purge queue")
    expect(console.dialog).to_contain_text("its 2 messages")
    expect(console.dialog.get_by_role("button", name="Purge queue")).to_be_disabled()
    console.click("Cancel")
    console.do("Purge queue", {"Type plain to confirm": "plain"})
    assert sum(queue.counts()) == 0
    console.do("Delete queue", {"Type plain to confirm": "plain"})
    expect(console.rows("queues")).to_have_count(1)


def test_browsing_pages_and_searches_and_changes_nothing(console):
    queue = Queue.create(console.server.client("sqs"), "many")
    queue.send_all([f"message {number}" for number in range(60)])
    console.go("Queues", "many")
    expect(console.rows("messages")).to_have_count(50)
    console.click("Next")
    expect(console.rows("messages")).to_have_count(10)
    fill(console.main, {"Select all": True})
    console.do("Delete selected")
    fill(console.main, {"Search messages": "message 4"})
    console.click("Search")
    console.page.reload()
    expect(console.rows("messages")).to_have_count(11)
    console.do("Delete all matches", {"Type many to confirm": "many"})
    left = queue.drain()
    assert len(left) == 39
    assert {message["Attributes"]["ApproximateReceiveCount"] for message in left} == {"1"}


def test_a_function_is_uploaded_edited_and_tested(console):
    console.go("Functions")
    console.do("Create function", {"Name": "starter", "Runtime": "python3.13"})
    console.follow("Test")
    console.click("Run test")
    expect(console.panel("Result")).to_contain_text("Processing test-1 Hello")

    source = "import os\ndef handler(event, context):\n    return os.environ['WORD'] + ' one'\n"
    upload = {"name": "code.zip", "mimeType": "application/zip", "buffer": zipped({"index.py": source})}
    console.go("Functions")
    fields = {"Name": "zipped", "Runtime": "python3.13", "Code from": "Upload a zip", "Zip file": upload}
    console.do("Create function", {**fields, "Role": "starter-role", "Timeout (s)": 60})
    expect(console.main.get_by_label("index.py")).to_have_value(source)
    fill(console.main, {"index.py": source.replace("one", "twö")})
    console.click("Deploy")
    expect(console.toast).to_contain_text("Deployed")
    console.follow("Settings")
    console.do("Edit settings", {"Reserved concurrency": 2}, [("variable", {"Key": "WORD", "Value": "take"})])
    functions = console.server.client("lambda")
    assert json.load(functions.invoke(FunctionName="zipped")["Payload"]) == "take twö"
    assert functions.get_function_concurrency(FunctionName="zipped")["ReservedConcurrentExecutions"] == 2


def test_alarms_and_policies_scale_a_group_and_are_drawn_on_its_depth(new_console, new_server):
    server = lived_in(new_server(start=False))
    scaling, monitoring = server.client("autoscaling"), server.client("cloudwatch")
    console = new_console(server).sign_in()
    console.go("Workers", "resizers")
    console.do(
        "Create scaling policy",
        {"Name": "burst", "Type": "Steps, on an alarm", "Change": "Set the count", "Amount": 3},
    )
    console.do(
        "Add alarm burst", {"Name": "reports-wait", "Queue": "reports", "Threshold": 1, "Period (s)": 10}
    )
    console.do("Create scaling policy", {"Name": "track", "Queue": "thumbnails", "Never scale in": True})
    console.do("Edit track", {"Messages for each worker": 40})
    expect(console.panel("Scaling policies")).to_contain_text("Keeps thumbnails at 40 for each worker")
    expect(console.main.locator(".stat", has_text="Running")).to_have_text("Running3")

    console.do("Edit reports-wait", {"Threshold": 70})
    assert monitoring.describe_alarms(AlarmNames=["reports-wait"])["MetricAlarms"][0]["Threshold"] == 70
    console.do("Edit size", {"Maximum": 5})
    expect(console.main).to_contain_text("1 to 5")
    console.go("Queues", "reports")
    legend = console.main.locator(".u-legend").first
    expect(legend).to_contain_text("reports-wait")
    expect(legend).to_contain_text("Workers in resizers")

    console.go("Workers", "resizers")
    for name in ("reports-wait", "burst", "track"):
        console.do(f"Delete {name}")
    assert [p["PolicyName"] for p in scaling.describe_policies()["ScalingPolicies"]] == ["grow"]
    assert [a["AlarmName"] for a in monitoring.describe_alarms()["MetricAlarms"]] == ["thumbnail-backlog"]


def test_pages_ask_for_little_more_than_they_show(console):
    sns, monitoring = console.server.client("sns"), console.server.client("cloudwatch")
    queue = Queue.create(console.server.client("sqs"), "watched")
    for i in range(301):
        topic = sns.create_topic(Name=f"topic-{i:03}")["TopicArn"]
        monitoring.put_metric_alarm(**alarm(AlarmName=f"alarm-{i:03}"))
        sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=queue.arn + ("" if i == 300 else "-other"))
    watching = {"MetricName": "NumberOfMessagesSent", "Dimensions": dimensions(QueueName="watched")}
    monitoring.put_metric_alarm(**alarm(AlarmName="last", Namespace="AWS/SQS", **watching))
    monitoring.set_alarm_state(AlarmName="last", StateValue="ALARM", StateReason="test")
    paged = []
    console.page.on("request", lambda request: paged.append(request.post_data_json or {}))

    console.visit("queues/watched?tab=connections")
    expect(console.rows("subscriptions")).to_contain_text(["topic-300"])
    console.visit("queues/watched?tab=monitoring")
    expect(console.rows("alarms")).to_contain_text(["last"])
    console.go("Overview")
    expect(console.panel("Needs attention")).to_contain_text("last is in alarm")
    expect(console.panel("Map")).to_contain_text("The first 40")
    assert len({asked["NextToken"] for asked in paged if "NextToken" in asked}) == 2  # of the map's lists


def test_only_an_accepted_edit_costs_a_full_policy_its_oldest_version(console):
    iam = console.server.client("iam")
    document = policy(allow("sqs:SendMessage"))
    full = iam.create_policy(PolicyName="full", PolicyDocument=document)["Policy"]["Arn"]
    for _ in range(4):
        iam.create_policy_version(PolicyArn=full, PolicyDocument=document, SetAsDefault=True)

    def versions():
        return sorted(v["VersionId"] for v in iam.list_policy_versions(PolicyArn=full)["Versions"])

    console.go("Access", "Policies")
    console.open("Edit full", {"Policy": '{"Statement": 7}'})
    console.send()
    expect(console.dialog.get_by_role("alert")).to_be_visible()
    assert versions() == ["v1", "v2", "v3", "v4", "v5"]

    fill(console.dialog, {"Policy": policy(allow("sqs:*"))})
    console.send()
    expect(console.dialog).to_be_hidden()
    assert versions() == ["v2", "v3", "v4", "v5", "v6"]


def test_a_user_made_here_signs_in_with_just_the_rights_it_is_given(console, new_console):
    console.do("Create queue", {"Name": "secrets"})
    console.go("Access", "Policies")
    console.do("Create policy", {"Name": "looking", "Policy": policy(allow("sqs:GetQueueAttributes"))})
    console.follow("Users")
    console.do("Create user", {"Name": "reader"}, [("policy", {"Policy": "looking"})])
    console.open("Create access key")
    key, secret = console.dialog.locator("code").all_inner_texts()
    console.click("Close")

    reader = new_console(console.server).sign_in(key, secret)
    reader.follow("secrets")
    expect(reader.main.get_by_role("alert").filter(has_text="sqs:receivemessage")).to_be_visible()
    reader.open("Send message", {"Message body": "kept"})
    reader.send()
    expect(reader.dialog.get_by_role("alert")).to_contain_text("sqs:sendmessage", ignore_case=True)
    console.do("Edit looking", {"Policy": policy(allow("sqs:*"))})
    reader.send()
    expect(reader.rows("messages")).to_contain_text(["kept"])

    console.click(f"Deactivate {key}")
    expect(reader.main).to_contain_text("Sign in to Sluice")
    console.do("Add inline policy", {"Name": "extra"})
    console.do("Delete user", {"Type reader to confirm": "reader"})
    console.follow("Policies")
    console.do("Delete looking")
    iam = console.server.client("iam")
    assert iam.list_users()["Users"] == iam.list_policies(Scope="Local")["Policies"] == []
    console.click("Sign out")
    expect(console.main).to_contain_text("Sign in to Sluice")


def test_empty_pages_say_what_to_do_and_the_keyboard_is_enough(console):
    expect(console.main).to_contain_text("sqs create-queue")
    expect(console.page.get_by_role("link", name="Cluster")).to_have_count(0)
    console.go("Workers")
    (console.server.home / "pasted.yaml").write_text(console.main.locator("pre").inner_text())
    console.go("Overview")

    keys = console.page.keyboard
    expect(console.main).to_be_focused()
    keys.press("Tab")
    keys.press("Enter")
    expect(console.dialog.get_by_label("Name", exact=True)).to_be_focused()
    keys.type("typed\n")
    console.expect_page("typed")
    console.page.go_back()
    expect(console.rows("queues")).to_have_count(1)
    keys.type("/nothing")
    expect(console.main).to_contain_text("No queues match “nothing”")

    console.server.stop()
    expect(console.main.get_by_role("alert")).to_contain_text(
        "cannot be reached. What you see may be out of date"
    )
    console.server.flags += ["--config", "pasted.yaml"]
    groups = console.server.start().client("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]
    assert [group["MaxSize"] for group in groups] == [8]


def test_refreshing_can_be_paused_and_does_not_repeat_what_was_denied(new_console, new_server):
    server = new_server()
    queue = Queue.create(server.client("sqs"), "watched")
    user = User(server, allow("sqs:GetQueueAttributes"))
    console = new_console(server)
    console.page.clock.install()
    console.sign_in(user.key, user.secret)
    available = console.main.locator(".stat", has_text="Available")
    for count in (1, 2):
        queue.send()
        console.page.clock.run_for(11_000)
        expect(available).to_have_text(f"Available{count}")
    assert server.log.lower().count('"action":"sns:listtopics"') == 1

    console.click("Live")
    asked = []
    console.page.on("request", lambda request: asked.append(request.url))
    console.page.clock.run_for(30_000)
    queue.send()
    assert (
        len([url for url in asked if url.endswith("ListQueueSummaries")]) <= 1
    )  # one may have been under way
    console.click("Paused")
    expect(available).to_have_text("Available3")
