// A group's scaling policies.
import type { JSX } from "preact";
import { editAlarm } from "../alarms/form";
import { subjectOf } from "../alarms/model";
import { useLive } from "../lib/live";
import { DEPTH, metric, WORKERS } from "../lib/metrics";
import { queueNames } from "../queues/model";
import { type Choices, type Fields, numberIn } from "../ui/fields";
import { confirm, openForm } from "../ui/form";
import { Empty, Link, Loaded, Panel } from "../ui/layout";
import { buttons, type Column, Table } from "../ui/table";
import { listScalingPolicies, scaling, type ScalingPolicy } from "./model";

const [TRACKING, SIMPLE, STEPS] = ["TargetTrackingScaling", "SimpleScaling", "StepScaling"];

const TYPES: Choices = [
  [TRACKING, "Track the backlog"],
  [SIMPLE, "One change, on an alarm"],
  [STEPS, "Steps, on an alarm"],
];
const ADJUSTMENTS: Choices = [
  ["ChangeInCapacity", "Add workers"],
  ["PercentChangeInCapacity", "Add a percentage"],
  ["ExactCapacity", "Set the count"],
];

const trackedBy = (p?: ScalingPolicy) => p?.TargetTrackingConfiguration?.CustomizedMetricSpecification;

function queueOf(p?: ScalingPolicy): string {
  const metrics = trackedBy(p)?.Metrics?.map((query) => query.MetricStat?.Metric) ?? [trackedBy(p)];
  return metrics.map(subjectOf).find((found) => found?.subject === "queues")?.name ?? "";
}

function valuesOf(p?: ScalingPolicy) {
  const text = (n?: number) => String(n ?? "");
  return {
    name: p?.PolicyName ?? "",
    type: p?.PolicyType ?? TRACKING,
    adjustment: p?.AdjustmentType ?? "ChangeInCapacity",
    amount: text(p?.ScalingAdjustment ?? 1),
    cooldown: text(p?.Cooldown),
    warmup: text(p?.EstimatedInstanceWarmup),
    queue: queueOf(p),
    target: text(p?.TargetTrackingConfiguration?.TargetValue ?? 100),
    onlyOut: p?.TargetTrackingConfiguration?.DisableScaleIn ?? false,
    steps: (p?.StepAdjustments?.length
      ? p.StepAdjustments
      : [{ MetricIntervalLowerBound: 0, ScalingAdjustment: 1 }]
    ).map((step) => ({
      from: text(step.MetricIntervalLowerBound),
      to: text(step.MetricIntervalUpperBound),
      amount: text(step.ScalingAdjustment),
    })),
  };
}
type Values = ReturnType<typeof valuesOf>;

const backlogPerWorker = (queue: string, group: string) => ({
  Metrics: [
    { Id: "backlog", MetricStat: { Metric: metric("queues", queue, DEPTH), Stat: "Average" }, ReturnData: false },
    { Id: "workers", MetricStat: { Metric: metric("groups", group, WORKERS), Stat: "Average" }, ReturnData: false },
    { Id: "each", Expression: "backlog / workers", ReturnData: true },
  ],
});

function inputOf(v: Values, group: string, old?: ScalingPolicy): object {
  const EstimatedInstanceWarmup = numberIn(v.warmup);
  if (v.type === TRACKING) {
    const CustomizedMetricSpecification =
      (v.queue === queueOf(old) && trackedBy(old)) || backlogPerWorker(v.queue, group);
    const TargetTrackingConfiguration = {
      TargetValue: Number(v.target),
      DisableScaleIn: v.onlyOut,
      CustomizedMetricSpecification,
    };
    return { TargetTrackingConfiguration, EstimatedInstanceWarmup };
  }
  const how = {
    AdjustmentType: v.adjustment,
    MinAdjustmentMagnitude: v.adjustment === old?.AdjustmentType ? old.MinAdjustmentMagnitude : undefined,
  };
  if (v.type === SIMPLE) return { ...how, ScalingAdjustment: Number(v.amount), Cooldown: numberIn(v.cooldown) };
  const StepAdjustments = v.steps.map((step) => ({
    MetricIntervalLowerBound: numberIn(step.from),
    MetricIntervalUpperBound: numberIn(step.to),
    ScalingAdjustment: Number(step.amount),
  }));
  return { ...how, StepAdjustments, EstimatedInstanceWarmup };
}

function typeFields(f: Fields<Values>, v: Values, old?: ScalingPolicy) {
  const warmup = f.number("warmup", "Warm-up (s)", { min: 0, placeholder: "The group's" });
  if (v.type === TRACKING)
    return [
      f.pick("queue", "Queue", queueNames, { half: true, required: !trackedBy(old) }),
      f.number("target", "Messages for each worker", {
        required: true,
        real: true,
        hint: "It cannot scale up from zero workers.",
      }),
      warmup,
      f.check("onlyOut", "Never scale in"),
    ];
  const how = f.select("adjustment", "Change", ADJUSTMENTS, {
    half: true,
    hint: "A negative amount takes workers away.",
  });
  if (v.type === SIMPLE)
    return [
      how,
      f.number("amount", "Amount", { required: true }),
      f.number("cooldown", "Cooldown (s)", { min: 0, placeholder: "The group's" }),
    ];
  const open = { real: true, placeholder: "No bound" };
  const steps = f.rows("steps", "step", { from: "", to: "", amount: "1" }, (row) => [
    row.number("from", "From threshold +", open),
    row.number("to", "To threshold +", open),
    row.number("amount", "Amount", { required: true }),
  ]);
  return [how, warmup, steps];
}

function editPolicy(group: string, old?: ScalingPolicy): void {
  openForm({
    title: old ? `Edit ${old.PolicyName}` : "Create scaling policy",
    action: old ? "Save" : "Create policy",
    initial: valuesOf(old),
    fields: (f, v) => (
      <>
        {f.text("name", "Name", { half: true, required: true, disabled: !!old })}
        {f.select("type", "Type", TYPES, { half: true, disabled: !!old })}
        {typeFields(f, v, old)}
      </>
    ),
    submit: async (v) => {
      if (!old && (await listScalingPolicies(group)).some((p) => p.PolicyName === v.name))
        throw new Error("A policy of that name exists already.");
      await scaling("PutScalingPolicy", group, {
        PolicyName: v.name,
        PolicyType: v.type,
        Enabled: old?.Enabled,
        ...inputOf(v, group, old),
      });
      return `Saved ${v.name}.`;
    },
  });
}

function words(p: ScalingPolicy): string {
  if (p.PolicyType === TRACKING)
    return `Keeps ${queueOf(p) || "its metric"} at ${p.TargetTrackingConfiguration?.TargetValue} for each worker`;
  const amounts =
    p.PolicyType === STEPS
      ? (p.StepAdjustments ?? []).map((step) => step.ScalingAdjustment)
      : [p.ScalingAdjustment ?? 0];
  if (p.AdjustmentType === "ExactCapacity") return `Sets the count to ${amounts.join(" or ")}`;
  const unit = p.AdjustmentType === "PercentChangeInCapacity" ? "%" : "";
  return `Changes the count by ${amounts.map((n) => `${n > 0 ? "+" : ""}${n}${unit}`).join(" or ")}`;
}

export function PoliciesPanel({ group }: { group: string }): JSX.Element {
  const remove = ({ PolicyName }: ScalingPolicy) =>
    confirm({
      title: `Delete ${PolicyName}`,
      action: "Delete policy",
      text: `It will scale ${group} no more.`,
      run: () => scaling("DeletePolicy", group, { PolicyName }).then(() => `Deleted ${PolicyName}.`),
    });
  const alarms = ({ Alarms = [] }: ScalingPolicy) => (
    <div class="named">
      {Alarms.map(({ AlarmName }) => (
        <Link key={AlarmName} to="alarms" name={AlarmName} />
      ))}
      {!Alarms.length && <span class="muted">No alarm yet</span>}
    </div>
  );
  const columns: Column<ScalingPolicy>[] = [
    { title: "Policy", cell: (p) => p.PolicyName },
    { title: "What it does", cell: words },
    { title: "Run by", kind: "minor", cell: alarms },
    buttons(
      (p) => p.PolicyName,
      (p) => ({
        ...(p.PolicyType !== TRACKING && { "Add alarm": () => editAlarm({ AlarmActions: [p.PolicyARN] }) }),
        Edit: () => editPolicy(group, p),
        Delete: () => remove(p),
      }),
    ),
  ];
  const empty = (
    <Empty title="No scaling policies">A policy changes the count of workers when an alarm goes off.</Empty>
  );
  return (
    <Panel title="Scaling policies" actions={<button onClick={() => editPolicy(group)}>Create scaling policy</button>}>
      <Loaded live={useLive(() => listScalingPolicies(group), [group], 5000)}>
        {(rows) => <Table of="scaling policies" rows={rows} id={(p) => p.PolicyName} columns={columns} empty={empty} />}
      </Loaded>
    </Panel>
  );
}
