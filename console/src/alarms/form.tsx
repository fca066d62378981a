import { functionNames } from "../functions/model";
import { groupNames, listScalingPolicies } from "../groups/model";
import { arn, call, optional } from "../lib/api";
import { DEPTH, metric, type Subject, WORKERS } from "../lib/metrics";
import { go, route } from "../lib/route";
import { queueNames } from "../queues/model";
import { topicNames } from "../topics/model";
import { type Choices, type Fields, Section } from "../ui/fields";
import { confirm, openForm } from "../ui/form";
import { Notice } from "../ui/layout";
import { actionWords, type Alarm, COMPARISONS, listAlarms, periodOf, subjectOf } from "./model";

const WATCHABLE: Record<Subject, { noun: string; names: () => Promise<string[]>; metrics: string[] }> = {
  queues: {
    noun: "Queue",
    names: queueNames,
    metrics: [
      ...[DEPTH, "ApproximateAgeOfOldestMessage", "ApproximateNumberOfMessagesNotVisible"],
      ...["ApproximateNumberOfMessagesDelayed", "NumberOfMessagesSent", "NumberOfMessagesReceived"],
      ...[
        "NumberOfMessagesDeleted",
        "NumberOfMessagesExpired",
        "NumberOfMessagesDeadLettered",
        "NumberOfEmptyReceives",
      ],
    ],
  },
  topics: {
    noun: "Topic",
    names: topicNames,
    metrics: ["NumberOfNotificationsFailed", "NumberOfMessagesPublished", "NumberOfNotificationsDelivered"],
  },
  functions: {
    noun: "Function",
    names: functionNames,
    metrics: ["Errors", "Invocations", "Throttles", "Duration", "ConcurrentExecutions"],
  },
  groups: { noun: "Group", names: groupNames, metrics: [WORKERS, "GroupDesiredCapacity"] },
};

const MISSING: Choices = [
  ["missing", "Unknown"],
  ["notBreaching", "Good"],
  ["breaching", "Bad"],
  ["ignore", "No change"],
];

const usualStatistic = (name: string) => (/^(NumberOf|Errors|Invocations|Throttles)/.test(name) ? "Sum" : "Maximum");

function valuesOf(a: Partial<Alarm>) {
  const targets = (arns: string[] = []) => arns.map((target) => ({ target }));
  return {
    name: a.AlarmName ?? "",
    description: a.AlarmDescription ?? "",
    subject: subjectOf(a)?.subject ?? "queues",
    watched: subjectOf(a)?.name ?? "",
    metric: a.MetricName ?? DEPTH,
    statistic: a.Statistic ?? "Maximum",
    comparison: a.ComparisonOperator ?? "GreaterThanThreshold",
    threshold: String(a.Threshold ?? ""),
    period: String(periodOf(a as Alarm)),
    periods: String(a.EvaluationPeriods ?? 1),
    breaches: String(a.DatapointsToAlarm ?? a.EvaluationPeriods ?? 1),
    missing: a.TreatMissingData ?? "missing",
    enabled: a.ActionsEnabled ?? true,
    onAlarm: targets(a.AlarmActions),
    onOk: targets(a.OKActions),
  };
}
type Values = ReturnType<typeof valuesOf>;

async function actionChoices(): Promise<Choices> {
  const [topics, policies] = await Promise.all([optional(topicNames(), []), optional(listScalingPolicies(), [])]);
  const runnable = policies.filter((policy) => policy.PolicyType !== "TargetTrackingScaling");
  const arns = [...topics.map((topic) => arn("sns", topic)), ...runnable.map((policy) => policy.PolicyARN)];
  return arns.map((action) => [action, actionWords(action)]);
}

function metricFields(f: Fields<Values>, v: Values) {
  const { noun, names, metrics } = WATCHABLE[v.subject];
  const suited = (name = "") => ({ metric: name, statistic: usualStatistic(name) });
  const subjectField = f.also(({ subject }) => ({ watched: "", ...suited(WATCHABLE[subject].metrics[0]) }));
  const subjects = Object.entries(WATCHABLE).map(([key, kind]): [string, string] => [
    key,
    `A ${kind.noun.toLowerCase()}`,
  ]);
  return (
    <>
      {subjectField.select("subject", "Watch", subjects, { half: true })}
      {f.pick("watched", noun, names, { half: true, required: true, topic: v.subject })}
      {f.also((now) => suited(now.metric)).select("metric", "Metric", metrics)}
      {f.select("statistic", "Statistic", ["Maximum", "Average", "Minimum", "Sum", "SampleCount"])}
    </>
  );
}

/** With no name in `given`, it creates one. */
export function editAlarm(given: Partial<Alarm>): void {
  const isNew = !given.AlarmName;
  const keepsMetric = !isNew && !subjectOf(given);
  const actions = (f: Fields<Values>, name: "onAlarm" | "onOk", noun: string) =>
    f.rows(name, noun, { target: "" }, (row) => row.pick("target", "Action", actionChoices, { required: true }));
  openForm({
    title: isNew ? "Create alarm" : `Edit ${given.AlarmName}`,
    action: isNew ? "Create alarm" : "Save",
    initial: valuesOf(given),
    fields: (f, v) => (
      <>
        {isNew && f.text("name", "Name", { required: true })}
        {keepsMetric ? <Notice>Its formula or custom metric stays as it is.</Notice> : metricFields(f, v)}
        <div class="row">
          {f.select("comparison", "Alarm when", Object.entries(COMPARISONS))}
          {f.number("threshold", "Threshold", { required: true, real: true })}
          {f.select("missing", "No data counts as", MISSING)}
        </div>
        <div class="row">
          {f.number("breaches", "Datapoints to alarm", { min: 1, required: true })}
          {f.number("periods", "Out of periods", { min: 1, required: true })}
          {f.number("period", "Period (s)", { min: 10, required: true, disabled: !!given.Metrics?.length })}
        </div>
        <Section title="When it goes off" />
        {actions(f, "onAlarm", "action")}
        <Section title="When it recovers" />
        {actions(f, "onOk", "recovery action")}
        {f.check("enabled", "Actions enabled")}
        {f.text("description", "Description")}
      </>
    ),
    submit: async (v) => {
      if (isNew && (await optional(listAlarms({ AlarmNames: [v.name] }), [])).length)
        throw new Error("An alarm of that name exists already.");
      await call("monitoring", "PutMetricAlarm", {
        ...given,
        ...(!keepsMetric && { ...metric(v.subject, v.watched, v.metric), Statistic: v.statistic, Unit: undefined }),
        ...(!given.Metrics?.length && { Period: Number(v.period) }),
        AlarmName: v.name,
        AlarmDescription: v.description,
        ComparisonOperator: v.comparison,
        Threshold: Number(v.threshold),
        EvaluationPeriods: Number(v.periods),
        DatapointsToAlarm: Number(v.breaches),
        TreatMissingData: v.missing,
        ActionsEnabled: v.enabled,
        AlarmActions: v.onAlarm.map((row) => row.target),
        OKActions: v.onOk.map((row) => row.target),
      });
      return `Saved ${v.name}.`;
    },
  });
}

export function deleteAlarm(name: string): void {
  confirm({
    title: `Delete ${name}`,
    action: "Delete alarm",
    text: "Its actions will not run again.",
    run: async () => {
      await call("monitoring", "DeleteAlarms", { AlarmNames: [name] });
      if (route.value.parts[0] === "alarms") go("alarms");
      return `Deleted ${name}.`;
    },
  });
}
