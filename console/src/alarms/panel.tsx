// Alarms where they matter: in a table, and as thresholds on a queue's depth.
import type { JSX } from "preact";
import { listGroups } from "../groups/model";
import { SLOWLY, useLive } from "../lib/live";
import { DEPTH, metric, peak, WORKERS } from "../lib/metrics";
import { Chart, type Line } from "../ui/chart";
import { Badge, Empty, Link, Loaded, Panel } from "../ui/layout";
import { buttons, type Column, Table } from "../ui/table";
import { deleteAlarm, editAlarm } from "./form";
import { actionWords, type Alarm, conditionWords, groupsOf, listAlarms, onlyScales, queueOf, subjectOf } from "./model";

export function AlarmState({ alarm }: { alarm: Alarm }): JSX.Element {
  if (alarm.StateValue === "ALARM") return <Badge tone={onlyScales(alarm) ? "warn" : "bad"}>in alarm</Badge>;
  return alarm.StateValue === "OK" ? <Badge tone="good">OK</Badge> : <Badge>no data</Badge>;
}

export function Watched({ alarm }: { alarm: Alarm }): JSX.Element {
  const { subject = "queues", name = queueOf(alarm) } = subjectOf(alarm) ?? {};
  return name ? <Link to={subject} name={name} /> : <>{alarm.Namespace}</>;
}

const nameOf = (a: Alarm) => a.AlarmName;

const COLUMNS: Column<Alarm>[] = [
  { title: "Alarm", sortBy: nameOf, cell: (a) => <Link to="alarms" name={a.AlarmName} /> },
  { title: "State", kind: "tight", sortBy: (a) => a.StateValue, cell: (a) => <AlarmState alarm={a} /> },
  { title: "Watches", kind: "minor", cell: (a) => <Watched alarm={a} /> },
  { title: "Condition", kind: "minor", cell: conditionWords },
  { title: "Then", kind: "minor", cell: (a) => a.AlarmActions?.map(actionWords).join(", ") },
  buttons(nameOf, (a) => ({ Edit: () => editAlarm(a), Delete: () => deleteAlarm(a.AlarmName) })),
];

export const AlarmTable = ({ alarms, filter }: { alarms: Alarm[]; filter?: boolean }): JSX.Element => (
  <Table
    of="alarms"
    rows={alarms}
    id={nameOf}
    columns={COLUMNS}
    filter={filter}
    empty={<Empty title="No alarms">An alarm watches a metric, and publishes to a topic or scales a group.</Empty>}
  />
);

interface Scope {
  queue?: string;
  group?: string;
}

const useAlarms = ({ queue, group }: Scope) =>
  useLive(() => listAlarms({ QueueName: queue, AutoScalingGroupName: group }), [queue, group], 5000);

export function AlarmsPanel(scope: Scope): JSX.Element {
  const create = () => editAlarm(scope.queue ? metric("queues", scope.queue, DEPTH) : {});
  return (
    <Panel title="Alarms" actions={<button onClick={create}>Create alarm</button>}>
      <Loaded live={useAlarms(scope)}>{(alarms) => <AlarmTable alarms={alarms} />}</Loaded>
    </Panel>
  );
}

const unique = (names: (string | undefined)[]) => [...new Set(names.filter((name) => name !== undefined))].slice(0, 3);

/** Of a queue, or of the queues that a group scales with: depth, the thresholds on it, and the count of workers. */
export function DepthChart(scope: Scope): JSX.Element {
  const alarms = useAlarms(scope).data ?? [];
  const only = { AutoScalingGroupNames: scope.group && [scope.group] };
  const followers = (useLive(() => listGroups(only), [only], SLOWLY).data ?? []).filter(
    (g) => scope.group ?? g.Follow?.Queue === scope.queue,
  );
  const queues = unique([scope.queue, ...followers.map((g) => g.Follow?.Queue), ...alarms.map(queueOf)]);
  const groups = scope.group
    ? [scope.group]
    : unique([...followers.map((g) => g.AutoScalingGroupName), ...alarms.flatMap(groupsOf)]);
  const lines: Line[] = [
    ...queues.map((queue) => ({
      label: scope.queue ? "Available" : queue,
      colour: "available",
      source: peak("queues", queue, DEPTH),
    })),
    ...(scope.queue
      ? [
          {
            label: "In flight",
            colour: "in-flight",
            source: peak("queues", scope.queue, "ApproximateNumberOfMessagesNotVisible"),
          },
        ]
      : []),
    ...alarms
      .filter((a) => a.MetricName === DEPTH)
      .map((a) => ({ label: a.AlarmName, colour: "bad", source: a.Threshold })),
    ...groups.map((group) => ({
      label: `Workers in ${group}`,
      colour: "good",
      source: peak("groups", group, WORKERS),
      right: true,
    })),
  ];
  return <Chart title={groups.length ? "Depth, and workers" : "Depth"} lines={lines} />;
}
