import { createContext, type JSX } from "preact";
import { useContext } from "preact/hooks";
import { count, duration } from "../lib/format";
import { SLOWLY, useLive } from "../lib/live";
import { DEPTH, history, peak } from "../lib/metrics";
import { useChoice } from "../lib/route";
import { Sparkline } from "../ui/chart";
import { Badge, Empty, Link, Loaded, Page, Switch } from "../ui/layout";
import { type Column, Table } from "../ui/table";
import { Code } from "../ui/text";
import { createQueue } from "./settings-form";
import { depthOf, listQueues, type Queue } from "./model";

const Trends = createContext<Map<string, (number | null)[] | undefined> | undefined>(undefined);

/** One call draws the sparklines of all rows on show. Without the right to read metrics there are none. */
function WithTrends({ names, children }: { names: string[]; children: JSX.Element }): JSX.Element {
  const load = async () => {
    const { lines } = await history(
      names.map((name) => peak("queues", name, DEPTH)),
      900,
      30,
    );
    return new Map(names.map((name, i) => [name, lines[i]]));
  };
  return <Trends.Provider value={useLive(load, [...names].sort(), SLOWLY).data}>{children}</Trends.Provider>;
}

const Trend = ({ name }: { name: string }) => <Sparkline values={useContext(Trends)?.get(name)} />;

const DepthBar = ({ queue }: { queue: Queue }) => (
  <div class="depth" aria-hidden="true">
    {depthOf(queue) > 0 &&
      Object.entries({ available: queue.Available, "in-flight": queue.InFlight, delayed: queue.Delayed }).map(
        ([state, n]) => n > 0 && <i key={state} class={state} style={{ flexGrow: n }} />,
      )}
  </div>
);

function counted(title: string, of: (q: Queue) => number, kind = ""): Column<Queue> {
  return {
    title,
    kind: `number ${kind}`,
    sortBy: of,
    cell: (q) => <span class={of(q) ? "" : "muted"}>{q.Unavailable ? "?" : count(of(q))}</span>,
  };
}

const COLUMNS: Column<Queue>[] = [
  {
    title: "Queue",
    kind: "wide",
    sortBy: (q) => q.QueueName,
    cell: (q) => (
      <div class="named">
        <Link to="queues" name={q.QueueName} />
        {q.trouble && <Badge tone={q.trouble.tone}>{q.trouble.words}</Badge>}
      </div>
    ),
  },
  counted("Available", (q) => q.Available, "available"),
  counted("In flight", (q) => q.InFlight, "in-flight minor"),
  counted("Delayed", (q) => q.Delayed, "delayed minor"),
  { title: "Depth", kind: "minor", cell: (q) => <DepthBar queue={q} /> },
  {
    title: "Oldest",
    kind: "number",
    sortBy: (q) => q.OldestAgeMs,
    cell: (q) => (depthOf(q) ? duration(q.OldestAgeMs) : <span class="muted">{q.Unavailable ? "?" : "–"}</span>),
  },
  { title: "Last 15 min", kind: "minor", cell: (q) => <Trend name={q.QueueName} /> },
];

export const CreateQueueButton = (): JSX.Element => (
  <button class="primary" onClick={createQueue}>
    Create queue
  </button>
);

export const QueueTable = ({ queues }: { queues: Queue[] }): JSX.Element => (
  <Table
    of="queues"
    rows={queues}
    id={(q) => q.QueueName}
    columns={COLUMNS}
    filter
    around={(shown, table) => <WithTrends names={shown.map((q) => q.QueueName)}>{table}</WithTrends>}
    empty={
      <Empty title="No queues yet">
        <p>Create one here, or from a terminal. Queues that you may not read are not listed.</p>
        <Code
          what="the commands"
          text={`eval "$(sluice env)"\naws --endpoint-url ${location.origin} sqs create-queue --queue-name hello`}
        />
      </Empty>
    }
  />
);

const VIEWS: Record<string, [label: string, keep: (q: Queue) => unknown]> = {
  "": ["All", () => true],
  trouble: ["In trouble", (q) => q.trouble],
  dead: ["Dead-letter", (q) => q.sources],
};

export function QueuesPage(): JSX.Element {
  const [only, setOnly] = useChoice("only", VIEWS);
  const choices = Object.entries(VIEWS).map(([view, [label]]): [string, string] => [view, label]);
  const show = (all: Queue[]) => {
    const queues = all.filter((q) => VIEWS[only]?.[1](q));
    return all.length && !queues.length ? <Empty title="No such queues" /> : <QueueTable queues={queues} />;
  };
  const actions = (
    <>
      <Switch label="Show" value={only} choices={choices} onChange={setOnly} />
      <CreateQueueButton />
    </>
  );
  return (
    <Page title="Queues" actions={actions}>
      <div class="panel">
        <Loaded live={useLive(listQueues, [])}>{show}</Loaded>
      </div>
    </Page>
  );
}
