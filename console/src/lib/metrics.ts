// Reading the history of metrics.
import { call } from "./api";
import { now } from "./clock";

export interface Metric {
  Namespace: string;
  MetricName: string;
  Dimensions?: { Name: string; Value: string }[];
}

/** One line of a chart: a statistic of a metric, or ready-made queries of which one returns data. */
export type Source = { metric: Metric; stat: string } | { queries: Query[] };

export interface Query {
  Id: string;
  MetricStat?: { Metric: Metric; Stat: string; Period?: number };
  Expression?: string;
  ReturnData?: boolean;
}

export const SUBJECTS = {
  queues: ["AWS/SQS", "QueueName"],
  topics: ["AWS/SNS", "TopicName"],
  functions: ["AWS/Lambda", "FunctionName"],
  groups: ["AWS/AutoScaling", "AutoScalingGroupName"],
} as const;
export type Subject = keyof typeof SUBJECTS;

export const DEPTH = "ApproximateNumberOfMessagesVisible";
export const WORKERS = "GroupInServiceInstances";

export function metric(subject: Subject, name: string, MetricName: string): Metric {
  const [Namespace, Name] = SUBJECTS[subject];
  return { Namespace, MetricName, Dimensions: [{ Name, Value: name }] };
}

export const sum = (subject: Subject, name: string, of: string): Source => ({
  metric: metric(subject, name, of),
  stat: "Sum",
});
export const peak = (subject: Subject, name: string, of: string): Source => ({
  metric: metric(subject, name, of),
  stat: "Maximum",
});

export interface History {
  /** The start of each period, in seconds. The last one is still under way. */
  times: number[];
  /** For each source. Null where there is no data. */
  lines: (number | null)[][];
}

interface Result {
  Id: string;
  Timestamps?: number[];
  Values?: number[];
}

export async function history(sources: Source[], spanS: number, Period: number): Promise<History> {
  const EndTime = (Math.floor(now() / 1000 / Period) + 1) * Period;
  const StartTime = Math.floor((EndTime - spanS) / Period) * Period;
  const times = Array.from({ length: (EndTime - StartTime) / Period }, (_, i) => StartTime + i * Period);
  const lines = sources.map(() => times.map<number | null>(() => null));
  if (!sources.length) return { times, lines };

  const lineOf = new Map<string, (number | null)[] | undefined>();
  const MetricDataQueries = sources.flatMap((source, i) => {
    const queries: Query[] =
      "queries" in source
        ? source.queries
        : [{ Id: `line${i}`, MetricStat: { Metric: source.metric, Stat: source.stat } }];
    for (const query of queries) if (query.ReturnData !== false) lineOf.set(query.Id, lines[i]);
    return queries.map(({ Id, Expression, ReturnData, MetricStat }) => ({
      Id,
      Expression,
      ReturnData,
      MetricStat: MetricStat && { ...MetricStat, Period },
    }));
  });
  const page = await call<{ MetricDataResults: Result[] }>("monitoring", "GetMetricData", {
    MetricDataQueries,
    StartTime,
    EndTime,
  });
  for (const { Id, Timestamps = [], Values = [] } of page.MetricDataResults) {
    const line = lineOf.get(Id) ?? [];
    Timestamps.forEach((at, i) => (line[Math.floor((at - StartTime) / Period)] = Values[i] ?? null));
  }
  return { times, lines };
}

/** The sum of each source over a span that ends now. */
export async function totals(sources: Source[], spanS: number, periodS: number): Promise<number[]> {
  const { lines } = await history(sources, spanS, periodS);
  return lines.map((line) => line.reduce<number>((total, value) => total + (value ?? 0), 0));
}

/** A second, over about the last minute. */
export async function rates(sources: Source[]): Promise<number[]> {
  const elapsedS = 50 + ((now() / 1000) % 10);
  return (await totals(sources, 60, 10)).map((total) => total / elapsedS);
}
