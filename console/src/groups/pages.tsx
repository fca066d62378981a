import type { JSX } from "preact";
import { AlarmsPanel, DepthChart } from "../alarms/panel";
import { count, date, plural, seconds } from "../lib/format";
import { useLive } from "../lib/live";
import { href } from "../lib/route";
import { LogsPanel } from "../shared/logs";
import { SpanSwitch } from "../ui/chart";
import { openForm } from "../ui/form";
import { Badge, Empty, Link, Loaded, Notice, Page, Panel, Stat, Tabs } from "../ui/layout";
import { type Column, Table } from "../ui/table";
import { Code } from "../ui/text";
import { type Group, listGroups, scaling, workersOf } from "./model";
import { PoliciesPanel } from "./policies";

const EXAMPLE = `queues:
  orders:
groups:
  writers:
    command: [python3, writer.py]
    MaxSize: 8
    queue: orders
    BacklogPerWorker: 100`;

const nameOf = (g: Group) => g.AutoScalingGroupName;

const COLUMNS: Column<Group>[] = [
  { title: "Group", kind: "wide", sortBy: nameOf, cell: (g) => <Link to="groups" name={nameOf(g)} /> },
  { title: "Running", kind: "number", sortBy: workersOf, cell: workersOf },
  { title: "Desired", kind: "number", cell: (g) => g.DesiredCapacity },
  { title: "Limits", kind: "number", cell: (g) => `${g.MinSize} to ${g.MaxSize}` },
];

const NoGroups = () => (
  <Empty title="No worker groups yet">
    <p>
      A group runs as many copies of your command as its backlog needs. Commands never come over the network, so paste
      this into <code>sluice.yaml</code> and restart the server.
    </p>
    <Code text={EXAMPLE} what="the YAML" />
  </Empty>
);

export const GroupsPage = (): JSX.Element => (
  <Page title="Worker groups">
    <div class="panel">
      <Loaded live={useLive(() => listGroups(), [])}>
        {(groups) => <Table of="groups" rows={groups} id={nameOf} columns={COLUMNS} filter empty={<NoGroups />} />}
      </Loaded>
    </div>
  </Page>
);

function editSize(group: Group): void {
  const { MinSize, MaxSize, DesiredCapacity, DefaultCooldown } = group;
  const asText = Object.entries({ MinSize, MaxSize, DesiredCapacity, DefaultCooldown }).map(
    ([key, n]) => [key, String(n)] as const,
  );
  const initial = Object.fromEntries(asText);
  const whole = { min: 0, required: true };
  openForm({
    title: `Size of ${nameOf(group)}`,
    action: "Save",
    initial,
    fields: (f) => [
      f.number("MinSize", "Minimum", whole),
      f.number("MaxSize", "Maximum", whole),
      f.number("DesiredCapacity", "Desired", whole),
      f.number("DefaultCooldown", "Cooldown (s)", whole),
    ],
    submit: async (values) => {
      // A policy may have changed the desired count while the form was open.
      const changed = Object.entries(values).filter(([key, text]) => text !== initial[key]);
      await scaling(
        "UpdateAutoScalingGroup",
        nameOf(group),
        Object.fromEntries(changed.map(([key, text]) => [key, Number(text)])),
      );
      return "Saved.";
    },
  });
}

interface Activity {
  ActivityId: string;
  StartTime: number;
  Description: string;
  Cause: string;
  StatusCode: string;
  StatusMessage?: string;
}

const ACTIVITY_COLUMNS: Column<Activity>[] = [
  { title: "When", kind: "tight minor", cell: (a) => date(a.StartTime * 1000) },
  {
    title: "What",
    kind: "wide",
    cell: (a) => (
      <>
        {a.Description}
        <small>{a.StatusMessage ?? a.Cause}</small>
      </>
    ),
  },
  {
    title: "Status",
    kind: "tight",
    cell: (a) => <Badge tone={a.StatusCode === "Failed" ? "bad" : "plain"}>{a.StatusCode}</Badge>,
  },
];

function Activities({ group }: { group: string }): JSX.Element {
  const live = useLive(() => scaling<{ Activities?: Activity[] }>("DescribeScalingActivities", group), [group]);
  return (
    <Panel title="Activity">
      <Loaded live={live}>
        {({ Activities: rows = [] }) => (
          <Table of="activities" rows={rows} id={(a) => a.ActivityId} columns={ACTIVITY_COLUMNS} />
        )}
      </Loaded>
    </Panel>
  );
}

export function GroupPage({ name }: { name: string }): JSX.Element {
  const load = async () => {
    const [group] = await listGroups({ AutoScalingGroupNames: [name] });
    if (!group) throw new Error("The group does not exist.");
    return group;
  };
  const live = useLive(load, [name]);
  const group = live.data;
  const actions = group && (
    <>
      <SpanSwitch />
      <button class="primary" onClick={() => editSize(group)}>
        Edit size
      </button>
    </>
  );
  return (
    <Page title={name} parent={["Worker groups", href(["groups"])]} actions={actions}>
      <Loaded live={live}>
        {(g) => (
          <>
            <div class="stats">
              <Stat label="Running" value={count(workersOf(g))} />
              <Stat label="Desired" value={count(g.DesiredCapacity)} />
              <Stat label="Limits" value={`${g.MinSize} to ${g.MaxSize}`} />
              <Stat label="Cooldown" value={`${count(g.DefaultCooldown)} s`} />
            </div>
            {g.Status && <Notice tone="warn">{g.Status}.</Notice>}
            {g.Follow && (
              <Notice>
                As the config file says, it follows <Link to="queues" name={g.Follow.Queue} />
                {!!g.Follow.BacklogPerWorker &&
                  `, with a worker for every ${plural(g.Follow.BacklogPerWorker, "message")}`}
                {!!g.Follow.MaxAge && `, and grows when a message has waited ${seconds(g.Follow.MaxAge)}`}.
              </Notice>
            )}
            <DepthChart group={name} />
            <Tabs
              views={{
                Scaling: [<PoliciesPanel key="policies" group={name} />, <AlarmsPanel key="alarms" group={name} />],
                Activity: <Activities group={name} />,
                Logs: <LogsPanel group={`/sluice/groups/${name}`} />,
              }}
            />
          </>
        )}
      </Loaded>
    </Page>
  );
}
