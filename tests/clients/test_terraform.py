"""OpenTofu with the AWS provider, on examples/terraform."""

import shutil
import time

import pytest

from support.server import PATIENCE_S, REPOSITORY

EXAMPLE = REPOSITORY / "examples/terraform"


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_example_applies_plans_empty_takes_an_update_and_destroys(new_shell):
    shell = new_shell("--config", EXAMPLE / "sluice.yaml")
    shutil.copytree(EXAMPLE, shell.home, dirs_exist_ok=True)
    # The installed provider is filed under its publisher's registry, and OpenTofu looks under its own.
    [provider] = (shell.installed / "programs/plugins").glob("*/hashicorp")
    main = shell.home / "main.tf"
    main.write_text(main.read_text().replace('"hashicorp/aws"', f'"{provider.parent.name}/hashicorp/aws"'))
    shell.variables["TF_VAR_endpoint"] = shell.server.endpoint

    def tofu(*arguments):
        return shell.run("tofu", *arguments, "-no-color", "-input=false", timeout=600)

    tofu("init", f"-plugin-dir={provider.parent.parent}")
    tofu("apply", "-auto-approve")
    tofu("plan", "-detailed-exitcode")

    sns, logs = shell.server.client("sns"), shell.server.client("logs")
    [topic] = sns.list_topics()["Topics"]
    kind = {"kind": {"DataType": "String", "StringValue": "order"}}
    sns.publish(TopicArn=topic["TopicArn"], Message="one pizza", MessageAttributes=kind)
    deadline = time.monotonic() + PATIENCE_S
    while not logs.filter_log_events(logGroupName="/aws/lambda/shop", filterPattern='"Got one pizza"')[
        "events"
    ]:
        assert time.monotonic() < deadline
        time.sleep(0.2)

    shell.variables |= {"TF_VAR_timeout": 90, "TF_VAR_backlog": 500}
    assert "0 added, 3 changed, 0 destroyed" in tofu("apply", "-auto-approve")
    tofu("plan", "-detailed-exitcode")

    tofu("destroy", "-auto-approve")
    assert shell.depths() == {}
    assert sns.list_topics()["Topics"] == shell.server.client("lambda").list_functions()["Functions"] == []
