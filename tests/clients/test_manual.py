"""The commands and fixtures that the manual shows."""

import re
import shutil
import sys

from support.server import BINARY, REPOSITORY

FIXTURES = REPOSITORY / "examples/test-fixtures"


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)


def test_the_readmes_commands_reach_a_first_message(shell):
    set_up, *for_a_terminal = shell_blocks("README.md")
    targets = re.findall(r"^make ([\w-]+)", set_up, re.MULTILINE)
    assert targets == ["run", "test"]
    shell.run("make", "--directory", REPOSITORY, "--dry-run", "--no-print-directory", "test")

    (shell.home / "build").mkdir()
    (shell.home / "build/sluice").symlink_to(BINARY)
    shell.variables = {"PATH": shell.variables["PATH"], "SLUICE_DATA": shell.server.data}
    script = "".join(for_a_terminal).replace("127.0.0.1:9324", f"127.0.0.1:{shell.server.port}")
    output = shell.run("bash", "-eo", "pipefail", "-c", script)
    assert "Hello, Sluice" in output.splitlines() and '"Body": "Hello, SDK"' in output


def test_every_link_between_pages_leads_somewhere():
    pages = [
        REPOSITORY / "README.md",
        *REPOSITORY.glob("docs/*.md"),
        *REPOSITORY.glob("examples/*/README.md"),
    ]
    broken = []
    for page in pages:
        for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            headings = (
                re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                if heading and target.is_file()
                else []
            )
            anchors = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            if not target.exists() or (heading and heading not in anchors):
                broken.append(f"{page.name}: {path}#{heading}")
    assert broken == []


def test_messages_are_copied_from_another_server_as_shown(new_shell):
    shell, old = new_shell(), new_shell("--no-auth")
    attributes = {"kind": {"DataType": "String", "StringValue": "order"}}
    for server in (shell.server, old.server):
        server.client().create_queue(QueueName="orders")
    for i in range(25):
        old.server.client().send_message(
            QueueUrl="orders", MessageBody=f"order {i}", MessageAttributes=attributes
        )

    (shell.home / ".aws").mkdir()
    (shell.home / ".aws/credentials").write_text(
        "[amazon]\naws_access_key_id = old\naws_secret_access_key = old\n"
    )
    (shell.home / "sluice").symlink_to(BINARY)
    shell.variables["PATH"] += f":{shell.home}"
    [script] = shell_blocks("docs/moving.md")
    script, replaced = re.subn(r"https://\S+", old.server.endpoint, script)
    assert replaced == 1
    shell.run("bash", "-ec", script.replace("--wait 20", "--wait 1"))

    assert (shell.depths(), old.depths()) == ({"orders": 25}, {"orders": 0})
    [first] = shell.server.client().receive_message(QueueUrl="orders", MessageAttributeNames=["All"])[
        "Messages"
    ]
    assert (first["Body"], first["MessageAttributes"]) == ("order 0", attributes)


def use_fixtures(shell):
    shutil.copytree(FIXTURES, shell.home, dirs_exist_ok=True)
    shell.variables["SLUICE"] = BINARY


def test_the_pytest_fixture_gives_each_test_a_fresh_server(shell):
    use_fixtures(shell)
    (shell.home / "test_it.py").write_text("""
import boto3, pytest
from sluice_fixture import sluice, sluice_endpoint

@pytest.mark.parametrize("body", ["first", "second"])
def test_one(sluice, body):
    sqs = boto3.client("sqs")
    sqs.send_message(QueueUrl="orders", MessageBody=body)
    reply = sqs.receive_message(QueueUrl="orders", MaxNumberOfMessages=10, VisibilityTimeout=0)
    assert [m["Body"] for m in reply["Messages"]] == [body]
""")
    assert "2 passed" in shell.run(sys.executable, "-m", "pytest", "test_it.py")


def test_the_node_fixture_gives_each_test_a_fresh_server(shell):
    use_fixtures(shell)
    (shell.home / "node_modules").symlink_to(shell.installed / "node/node_modules")
    (shell.home / "it.test.mjs").write_text("""
import './sluice-fixture.mjs';
import assert from 'node:assert/strict';
import test from 'node:test';
import { SQS } from '@aws-sdk/client-sqs';

for (const MessageBody of ['first', 'second']) test(MessageBody, async () => {
  const sqs = new SQS();
  const { QueueUrl } = await sqs.getQueueUrl({ QueueName: 'orders' });
  await sqs.sendMessage({ QueueUrl, MessageBody });
  const { Messages } = await sqs.receiveMessage({ QueueUrl, MaxNumberOfMessages: 10, VisibilityTimeout: 0 });
  assert.deepEqual(Messages.map(({ Body }) => Body), [MessageBody]);
});
""")
    assert "# pass 2" in shell.run("node", "--test", "--test-reporter=tap", "it.test.mjs")
