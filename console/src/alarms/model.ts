import { list, nameIn } from "../lib/api";
import { duration } from "../lib/format";
import { type Metric, type Query, type Source, type Subject, SUBJECTS } from "../lib/metrics";

export interface Alarm extends Partial<Metric> {
  AlarmName: string;
  AlarmDescription?: string;
  StateValue: "OK" | "ALARM" | "INSUFFICIENT_DATA";
  StateReason?: string;
  StateUpdatedTimestamp?: number;
  ActionsEnabled?: boolean;
  AlarmActions?: string[];
  OKActions?: string[];
  InsufficientDataActions?: string[];
  Statistic?: string;
  Period?: number;
  Unit?: string;
  Metrics?: Query[];
  Threshold: number;
  ComparisonOperator: string;
  EvaluationPeriods: number;
  DatapointsToAlarm?: number;
  TreatMissingData?: string;
}

export const COMPARISONS: Record<string, string> = {
  GreaterThanThreshold: "above",
  GreaterThanOrEqualToThreshold: "at least",
  LessThanThreshold: "below",
  LessThanOrEqualToThreshold: "at most",
};

export const listAlarms = (only = {}, enough?: number): Promise<Alarm[]> =>
  list("monitoring", "DescribeAlarms", "MetricAlarms", { MaxRecords: 100, ...only }, enough);

export function subjectOf(m: Partial<Metric> = {}): { subject: Subject; name: string } | undefined {
  const subject = (Object.keys(SUBJECTS) as Subject[]).find((key) => SUBJECTS[key][0] === m.Namespace);
  return subject && m.Dimensions?.[0] && { subject, name: m.Dimensions[0].Value };
}

/** The queue that it watches, alone or in a formula. */
export function queueOf(alarm: Alarm): string | undefined {
  const metrics = alarm.Metrics?.length ? alarm.Metrics.map((query) => query.MetricStat?.Metric) : [alarm];
  return metrics.map(subjectOf).find((found) => found?.subject === "queues")?.name;
}

/** The group and the scaling policy that an action's ARN names, if it names one. */
export function scalingIn(action: string): { group: string; policy: string } | undefined {
  const [, group, policy] = /:autoScalingGroupName\/(.*?):policyName\/(.*)$/.exec(action) ?? [];
  return group && policy ? { group, policy } : undefined;
}

export const groupsOf = (alarm: Alarm): string[] =>
  (alarm.AlarmActions ?? []).flatMap((a) => scalingIn(a)?.group ?? []);

export function actionWords(action: string): string {
  const scaling = scalingIn(action);
  return scaling ? `Scale ${scaling.group} by ${scaling.policy}` : `Publish to ${nameIn(action)}`;
}

export function sourceOf({
  Metrics,
  Namespace = "",
  MetricName = "",
  Dimensions,
  Statistic = "Maximum",
}: Alarm): Source {
  return Metrics?.length ? { queries: Metrics } : { metric: { Namespace, MetricName, Dimensions }, stat: Statistic };
}

export const periodOf = (alarm: Alarm): number =>
  alarm.Period ?? alarm.Metrics?.find((query) => query.MetricStat)?.MetricStat?.Period ?? 60;

export function conditionWords(a: Alarm): string {
  const what =
    a.MetricName?.replace(/^(Approximate)?(NumberOf)?/, "") ?? a.Metrics?.find((q) => q.Expression)?.Expression;
  const { EvaluationPeriods: all, DatapointsToAlarm: some = all } = a;
  const periodMs = periodOf(a) * 1000;
  const when =
    some === all ? `for ${duration(all * periodMs)}` : `in ${some} of ${all} periods of ${duration(periodMs)}`;
  return `${what} ${COMPARISONS[a.ComparisonOperator]} ${a.Threshold.toLocaleString("en")} ${when}`;
}

/** An alarm that only scales a group is doing its job, and is no trouble. */
export const onlyScales = (a: Alarm): boolean => !!a.AlarmActions?.length && a.AlarmActions.every(scalingIn);
