"""Worker groups: real processes, kept at the size that is asked for."""

import os
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import pytest

from support.functions import Functions
from support.groups import IDLE, Group, configure, reconfigure, start_group
from support.monitoring import overall, scrape
from support.queues import Queue, eventually, refused
from support.server import BINARY, run_sluice

ORDERS = {"queues": {"orders": {}}}


def is_alive(pid):
    return Path(f"/proc/{pid}").exists()


def orders(server):
    return Queue.create(server.client(), "orders")


def test_a_group_runs_as_many_processes_as_desired(new_server):
    group = start_group(
        new_server, command="echo pid $$; exec sleep 600", MinSize=1, MaxSize=3, Tags={"team": "a"}
    )
    (first,) = group.settled(1)
    assert is_alive(group.said("pid "))
    group.resize(3)
    assert group.settled(3)[0] == first
    pids = eventually(lambda: len(lines := group.output()) == 3 and [line.split()[1] for line in lines])
    with refused("ValidationError"):
        group.resize(4)
    with refused("ScalingActivityInProgress"):
        group.resize(2, HonorCooldown=True)

    shown = group.describe()
    assert (shown["MinSize"], shown["MaxSize"], shown["DefaultCooldown"]) == (1, 3, 300)
    assert [(tag["Key"], tag["Value"]) for tag in shown["Tags"]] == [("team", "a")]
    assert scrape(group.server)['sluice_group_workers_in_service{group="crew"}'] == 3
    cloudwatch = group.server.client("cloudwatch")
    eventually(
        lambda: (
            overall(
                cloudwatch,
                "AWS/AutoScaling",
                "GroupInServiceInstances",
                "Maximum",
                AutoScalingGroupName="crew",
            )
            == 3
        )
    )

    group.call("update_auto_scaling_group", MaxSize=1)
    assert group.settled(1) == [first]
    assert sum(map(is_alive, pids)) == 1
    activities = group.activities()
    assert [item["Description"].split()[0] for item in activities] == ["Terminating"] * 2 + ["Launching"] * 3
    assert {item["StatusCode"] for item in activities} == {"Successful"}
    assert "changing the desired capacity from 3 to 1" in activities[0]["Cause"]
    pages = group.client.get_paginator("describe_scaling_activities").paginate(
        PaginationConfig={"PageSize": 2}
    )
    assert [item for page in pages for item in page["Activities"]] == activities


def test_size_and_activities_outlive_the_server_and_workers_do_not(new_server):
    group = start_group(new_server, command="echo pid $$; exec sleep 600")
    group.resize(1)
    (before,) = group.settled(1)
    pid = group.said("pid ")
    group.resize(1)  # a reply, so the activity is durable
    group.server.crash_and_restart()
    eventually(lambda: not is_alive(pid))
    assert group.settled(1) != [before]
    assert group.activities()[-1]["Description"].endswith(before)


def test_a_worker_that_keeps_dying_is_replaced_ever_more_slowly(new_server):
    group = start_group(new_server, command="exit 3", MinSize=1)
    ended = eventually(lambda: len(found := [a for a in group.activities() if "EndTime" in a]) >= 3 and found)
    starts = sorted(
        item["StartTime"].timestamp() for item in ended if item["Description"].startswith("Launching")
    )
    assert all(later - earlier >= 0.99 * 2**i for i, (earlier, later) in enumerate(pairwise(starts)))
    assert "The worker exited with status 3." in [item.get("StatusMessage") for item in ended]
    assert "exited with status 3" in group.server.log


def test_a_program_that_is_missing_is_named(new_server):
    group = start_group(new_server, command=["no-such-program"], MinSize=1)
    assert "no-such-program" in group.said("worker ")


def test_an_instance_can_be_replaced_or_taken_out(new_server):
    group = start_group(new_server, DesiredCapacity=2)
    first, second = group.settled(2)
    terminate = group.client.terminate_instance_in_auto_scaling_group
    activity = terminate(InstanceId=first, ShouldDecrementDesiredCapacity=False)["Activity"]
    eventually(lambda: first not in group.workers())
    _, third = group.settled(2)
    assert (
        len(group.call("describe_scaling_activities", ActivityIds=[activity["ActivityId"]])["Activities"])
        == 1
    )
    terminate(InstanceId=second, ShouldDecrementDesiredCapacity=True)
    assert group.settled(1) == [third]
    assert [
        i["InstanceId"] for i in group.client.describe_auto_scaling_instances()["AutoScalingInstances"]
    ] == [third]
    with refused("ValidationError"):
        terminate(InstanceId=second, ShouldDecrementDesiredCapacity=False)


def test_scale_in_lets_a_job_finish_and_kills_one_that_will_not(new_server):
    patient = (
        "sh -c 'trap \"sleep 1; echo finished; exit\" TERM; echo ready; while :; do sleep 0.1; done'; true"
    )
    group = start_group(new_server, command=patient, DesiredCapacity=1)
    group.said("ready")
    group.resize(0)
    group.said("finished")

    group = start_group(
        new_server, command="trap '' TERM; echo ready; sleep 600", DesiredCapacity=1, GracePeriod=1
    )
    group.said("ready")
    group.resize(0)
    group.settled(0)
    assert "killed after its grace period of 1 seconds" in group.activities()[0]["StatusMessage"]


def test_a_reset_does_not_wait_for_workers(new_server):
    stubborn = "trap '' TERM; echo pid $$; exec sleep 600"
    group = start_group(new_server, "--memory", command=stubborn, MinSize=1, GracePeriod=600)
    pid = group.said("pid ")
    assert group.server.json_call("ResetServer").status_code == 200
    assert group.said("pid ") != pid  # the next request waits for the reset
    assert not is_alive(pid)
    group.server.kill()


def test_workers_can_reach_a_server_that_is_stopping(new_server):
    script = (
        "import os, signal, boto3\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])\n"
        "print('ready'); signal.sigwait([signal.SIGTERM])\n"
        "sqs = boto3.client('sqs')\n"
        "url = sqs.get_queue_url(QueueName='orders')['QueueUrl']\n"
        "sqs.send_message(QueueUrl=url, MessageBody='last words')"
    )
    roles = {
        "sender": {
            "AssumeRolePolicyDocument": "ec2.amazonaws.com",
            "ManagedPolicyArns": "AmazonSQSFullAccess",
        }
    }
    group = start_group(
        new_server,
        command=[sys.executable, "-c", script],
        DesiredCapacity=1,
        Role="sender",
        sections=ORDERS | {"roles": roles},
    )
    group.said("ready")
    group.server.restart()
    assert orders(group.server).receive_one()["Body"] == "last words"
    group.server.kill()


def test_a_worker_cannot_reach_a_functions_code_when_there_is_no_data_directory(new_server):
    script = """
        echo ready
        until [ -s out/path ]; do sleep 0.1; done
        code=$(cat out/path)/index.js
        cat "$code" && echo read
        echo >>"$code" && echo wrote
        echo done; exec sleep 600"""
    server = new_server("--config", "sluice.yaml", "--memory", start=False)
    (server.home / "out").mkdir()
    configure(server, {"crew": {"command": script, "MinSize": 1, "MaxSize": 1}})
    group = Group(server.start())
    group.said("ready")
    path = Functions(server).create("exports.handler = async () => __dirname;").result()
    assert os.path.exists(f"{path}/index.js")
    (server.home / "out/path").write_text(path)
    group.said("done")
    assert not {"read", "wrote"} & set(group.output())


def test_a_worker_has_semaphores_but_not_the_runtime_directory(new_server):
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"], check=False).returncode:
        pytest.skip("this kernel allows no mount namespaces")
    script = (
        "import multiprocessing, os, time\n"
        "print('found', os.listdir('/dev/shm'), multiprocessing.Pool(1).map(abs, [-1]))\n"
        "time.sleep(600)"
    )
    group = start_group(new_server, command=[sys.executable, "-c", script], DesiredCapacity=1)
    assert group.said("found ") == "[] [1]"


def test_a_worker_gets_its_role_and_nothing_of_the_servers(new_server):
    script = """
        env
        for path in data/* data/*/* sluice.yaml /proc/$PPID/environ; do
            cat $path >/dev/null 2>&1 && echo read $path
        done
        touch data/x 2>/dev/null && echo wrote data
        touch out/x && cat /etc/passwd >/dev/null && echo done
        exec sleep 600"""
    env = {
        "SLUICE_METRICS_TOKEN": "a-made-up-scrape-token",
        "ALICE_KEY": "alices-made-up-secret",
        "KEPT": "yes",
    }
    server = new_server("--config", "sluice.yaml", env=env, start=False)
    (server.home / "out").mkdir()
    crew = {
        "command": script,
        "MinSize": 1,
        "MaxSize": 1,
        "environment": {"OWN": 7},
        "queue": "orders",
        "MaxAge": 60,
    }
    configure(
        server,
        {"crew": crew},
        users={"alice": {"SecretAccessKey": "${ALICE_KEY}"}},
        queues={"orders": {}, "other": {}},
    )
    group = Group(server.start())
    group.said("done")
    output = group.output()
    assert not [line for line in output if line.startswith(("SLUICE_", "ALICE_KEY", "read ", "wrote "))]
    variables = dict(line.split("=", 1) for line in output if "=" in line)
    assert (variables["KEPT"], variables["OWN"], variables["AWS_ENDPOINT_URL"]) == (
        "yes",
        "7",
        server.endpoint,
    )

    (worker,) = group.settled(1)
    keys = {
        "key": variables["AWS_ACCESS_KEY_ID"],
        "secret": variables["AWS_SECRET_ACCESS_KEY"],
        "token": variables["AWS_SESSION_TOKEN"],
    }
    assert (
        server.client("sts", **keys)
        .get_caller_identity()["Arn"]
        .endswith(f"assumed-role/sluice-group-crew/{worker}")
    )
    sqs = server.client(**keys)
    sqs.receive_message(QueueUrl=variables["QUEUE_URL"])
    with pytest.raises(sqs.exceptions.ClientError, match="AccessDenied"):
        sqs.receive_message(QueueUrl=variables["QUEUE_URL"].replace("orders", "other"))
    group.client.terminate_instance_in_auto_scaling_group(
        InstanceId=worker, ShouldDecrementDesiredCapacity=False
    )
    eventually(lambda: worker not in group.workers())
    with pytest.raises(sqs.exceptions.ClientError, match="InvalidClientTokenId"):
        sqs.receive_message(QueueUrl=variables["QUEUE_URL"])

    printed = run_sluice(
        "logs",
        "crew",
        home=server.home,
        env={
            "AWS_ENDPOINT_URL": server.endpoint,
            **{"AWS_ACCESS_KEY_ID": "test-root-key", "AWS_SECRET_ACCESS_KEY": "test-root-secret"},
        },
    )
    assert " done\n" in printed.stdout


@pytest.mark.parametrize("flags", [(), ("--no-auth",)])
def test_no_client_can_give_a_command(new_server, flags):
    group = start_group(new_server, *flags, command="echo mine; exec sleep 600")
    with pytest.raises(group.client.exceptions.ClientError, match="config file"):
        group.client.create_auto_scaling_group(AutoScalingGroupName="new", MinSize=0, MaxSize=1)
    with refused("ValidationError", "Sluice does not implement LaunchTemplate."):
        group.call("update_auto_scaling_group", LaunchTemplate={"LaunchTemplateName": "other"})

    launch = {"Launch.Command.member.1": "echo", "Launch.Role": "sluice-group-crew", "Launch.Directory": "/"}
    for action, status in [("DeclareGroup", 403), ("DisableGroup", 403), ("UpdateAutoScalingGroup", 200)]:
        form = {
            "Action": action,
            "Version": "2011-01-01",
            "AutoScalingGroupName": "crew",
            "MinSize": 1,
            **launch,
        }
        reply = group.server.request(
            service="autoscaling",
            headers={"Content-Type": "application/x-www-form-urlencoded"},
            body="&".join(f"{key}={value}" for key, value in form.items()),
        )
        assert reply.status_code == status, reply.text
    group.said("mine")


def test_a_reload_replaces_workers_whose_command_changed_and_disables_a_removed_group(new_server):
    server = new_server("--config", "sluice.yaml", start=False)
    other = {"command": IDLE, "MinSize": 1, "MaxSize": 1}
    configure(server, {"crew": other, "other": other})
    group = Group(server.start())
    (old,), untouched = group.settled(1), Group(server, "other").settled(1)
    with refused("ResourceInUse"):
        group.call("delete_auto_scaling_group")

    reconfigure(server, {"crew": other | {"command": "echo new; exec sleep 600"}, "other": other})
    group.said("new")
    assert group.settled(1) != [old]
    reconfigure(server, {"other": other})
    group.settled(0)
    assert group.describe()["Status"].startswith("Disabled")
    with refused("ValidationError"):
        group.resize(1)
    assert Group(server, "other").workers() == dict.fromkeys(untouched, "InService")
    group.call("delete_auto_scaling_group")
    assert group.activities() == []

    server.flags = []
    server.restart()
    assert Group(server, "other").describe()["Status"].startswith("Disabled")
    assert Group(server, "other").workers() == {}


# The easy way.


def follower(new_server, *arguments, **settings):
    command = [str(BINARY), "work", "orders", "--", *arguments] if arguments else IDLE
    settings = {"queue": "orders", "BacklogPerWorker": 10, "ScaleInDelay": 1} | settings
    return start_group(new_server, command=command, sections=ORDERS, **settings)


def test_a_group_follows_its_queue_from_zero_and_back(new_server):
    group = follower(new_server, "sh", "-c", "sleep 0.05; cat; echo", MaxSize=3)
    queue = orders(group.server)
    assert group.workers() == {}
    queue.send_all([f"order {n}" for n in range(60)])
    eventually(lambda: group.desired == 3)
    eventually(lambda: queue.counts() == (0, 0, 0) and not group.workers(), timeout_s=60)
    assert {f"order {n}" for n in range(60)} <= set(group.output())
    assert "the queue orders had" in group.activities()[-1]["Cause"]


def test_a_delayed_message_wakes_a_group_when_it_is_due_and_messages_in_flight_keep_it(new_server):
    group = follower(new_server)
    queue = orders(group.server)
    sent = time.time()
    queue.send(DelaySeconds=2)
    group.settled(1)
    assert group.activities()[0]["StartTime"].timestamp() >= sent + 1.99

    queue.send_all(["more"] * 2)
    held = queue.receive(VisibilityTimeout=600)
    assert len(held) == 3
    group.resize(5)
    group.settled(3)
    time.sleep(2)
    assert group.desired == 3
    queue.delete_batch(held)
    group.settled(0)


def test_a_group_follows_a_queue_that_is_made_anew(new_server):
    group = follower(new_server)
    orders(group.server).destroy()
    orders(group.server).send()
    group.settled(1)


def test_a_server_whose_groups_are_idle_never_wakes(new_server):
    group = follower(new_server)
    tasks = Path(f"/proc/{group.server.process.pid}/task")

    def switches():
        lines = [
            line for task in os.listdir(tasks) for line in (tasks / task / "status").read_text().splitlines()
        ]
        return [line for line in lines if line.startswith("voluntary_ctxt")]

    def is_still():
        before = switches()
        time.sleep(3)
        return switches() == before

    eventually(is_still, timeout_s=60)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"command": []}, "groups.crew.command: Expected a program"),
        ({"command": ["a", ["b"]]}, "Expected a single value"),
        ({"MaxSize": 1001}, "groups.crew.MaxSize: MaxSize must be from 0 to 1000"),
        ({"MinSize": 3}, "must be at least MinSize 3"),
        ({"MinSize": "2x"}, "groups.crew.MinSize: Expected a whole number"),
        ({"Maxsize_": 1}, "groups.crew.Maxsize_"),
        ({"queue": "orders"}, "Needs a BacklogPerWorker or a MaxAge"),
        ({"MaxAge": 5}, "groups.crew.MaxAge: Needs a queue"),
        ({"queue": "oders", "MaxAge": 5}, "groups.crew.queue: The queue oders does not exist"),
        (
            {"queue": "orders", "BacklogPerWorker": 0},
            "groups.crew.BacklogPerWorker: BacklogPerWorker must be from 1",
        ),
        ({"Role": "nobody"}, "groups.crew.Role: The role nobody cannot be assumed"),
        ({"directory": "nowhere"}, "nowhere is not a directory"),
        ({"environment": {"A=B": "c"}}, "A variable's name"),
        ({"Policies": {"p": {"ScalingAdjustment": 1}}}, "groups.crew.Policies.p: AdjustmentType is required"),
    ],
)
def test_a_mistake_in_a_group_is_named(tmp_path, new_server, settings, complaint):
    server = new_server(start=False)
    configure(server, {"crew": {"command": IDLE, "MaxSize": 2} | settings}, **ORDERS)
    result = run_sluice(
        "serve", "--memory", "--listen", "127.0.0.1:0", "--config", server.home / "sluice.yaml", home=tmp_path
    )
    assert result.returncode != 0
    assert complaint in result.stderr
