"""Servers with worker groups, whose workers are small shell scripts."""

import json
import signal

from support.queues import eventually

IDLE = ["sleep", "600"]


class Group:
    def __init__(self, server, name="crew", client=None):
        self.server, self.name = server, name
        self.client = client or server.client("autoscaling")

    def call(self, method, **parameters):
        return getattr(self.client, method)(AutoScalingGroupName=self.name, **parameters)

    def describe(self):
        return self.client.describe_auto_scaling_groups(AutoScalingGroupNames=[self.name])[
            "AutoScalingGroups"
        ][0]

    @property
    def desired(self):
        return self.describe()["DesiredCapacity"]

    def workers(self):
        return {worker["InstanceId"]: worker["LifecycleState"] for worker in self.describe()["Instances"]}

    def settled(self, count):
        """The ids, once there are that many workers and all are in service."""
        eventually(lambda: list(self.workers().values()) == ["InService"] * count)
        return list(self.workers())

    def resize(self, size, **parameters):
        self.call("set_desired_capacity", DesiredCapacity=size, **parameters)

    def activities(self):
        return self.call("describe_scaling_activities")["Activities"]

    def put(self, name="policy", **parameters):
        return self.call("put_scaling_policy", PolicyName=name, **parameters)

    def execute(self, name="policy", **parameters):
        """The desired size afterwards."""
        self.call("execute_policy", PolicyName=name, **parameters)
        return self.desired

    def output(self):
        logs, name = self.server.client("logs"), f"/sluice/groups/{self.name}"
        try:
            return [
                event["message"].rstrip("\n") for event in logs.filter_log_events(logGroupName=name)["events"]
            ]
        except logs.exceptions.ResourceNotFoundException:
            return []

    def said(self, start):
        """What follows `start` in the first line of output that has it, once there is one."""
        lines = eventually(lambda: [line for line in self.output() if line.startswith(start)])
        return lines[0].removeprefix(start)


def configure(server, groups, **sections):
    (server.home / "sluice.yaml").write_text(json.dumps({"groups": groups, **sections}, indent=1))


def reconfigure(server, groups, **sections):
    configure(server, groups, **sections)
    server.process.send_signal(signal.SIGHUP)


def start_group(new_server, *flags, env=None, sections=None, **settings):
    """A server whose one group is named crew."""
    server = new_server("--config", "sluice.yaml", *flags, env=env, start=False)
    configure(server, {"crew": {"command": IDLE, "MaxSize": 10, **settings}}, **(sections or {}))
    return Group(server.start())
