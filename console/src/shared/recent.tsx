// A column of a metric's sum over the last hour, loaded in one call for the rows on show.
import { createContext, type JSX } from "preact";
import { useContext } from "preact/hooks";
import { count } from "../lib/format";
import { useLive } from "../lib/live";
import { type Subject, sum, totals } from "../lib/metrics";
import type { Column } from "../ui/table";

const Sums = createContext<Map<string, number | undefined> | undefined>(undefined);

interface Props {
  subject: Subject;
  names: string[];
  metrics: string[];
  children: JSX.Element;
}

export function WithRecent({ subject, names, metrics, children }: Props): JSX.Element {
  const pairs = names.flatMap((name) => metrics.map((metric) => [name, metric] as const));
  const load = async () => {
    const sources = pairs.map(([name, metric]) => sum(subject, name, metric));
    const sums = await totals(sources, 3600, 300);
    return new Map(pairs.map((pair, i) => [pair.join(), sums[i]]));
  };
  return <Sums.Provider value={useLive(load, pairs, 5000).data}>{children}</Sums.Provider>;
}

function Sum({ id, bad }: { id: string; bad: boolean }): JSX.Element {
  const n = useContext(Sums)?.get(id);
  return <span class={!n ? "muted" : bad ? "bad" : ""}>{n === undefined ? "–" : count(n)}</span>;
}

export function recent<T>(title: string, metric: string, name: (row: T) => string, bad = false): Column<T> {
  return { title: `${title}, 1 h`, kind: "number", cell: (row) => <Sum id={`${name(row)},${metric}`} bad={bad} /> };
}
