// What Amazon would charge for this traffic.
import type { JSX } from "preact";
import { call } from "../lib/api";
import { dollars, duration, short } from "../lib/format";
import { useLive } from "../lib/live";
import { Empty, Facts, Link, Loaded, Page, Panel, Stat } from "../ui/layout";
import { type Column, Table } from "../ui/table";

interface Line {
  QueueName: string;
  Requests: number;
  Cost: number;
  EmptyReceiveCost: number;
  LongPollingSavings: number;
  BatchingSavings: number;
}

interface Estimate {
  PricesAsOf: string;
  PricesRegion: string;
  WindowSeconds: number;
  MonthlyBill: number;
  MonthlyBillAfterSavings: number;
  Total: Line;
  Queues: Line[];
}

const useEstimate = (QueueNamePrefix?: string) =>
  useLive(() => call<Estimate>("monitoring", "GetCostEstimate", { QueueNamePrefix }), [QueueNamePrefix], 30_000);

const basis = (e: Estimate) => `The last ${duration(e.WindowSeconds * 1000)} of traffic, kept up for a month.`;

const PRICED = {
  "A month": "Cost",
  "Of that, empty receives": "EmptyReceiveCost",
  "Long polls would save": "LongPollingSavings",
  "Batches would save": "BatchingSavings",
} as const;

export function QueueCost({ queue }: { queue: string }): JSX.Element {
  const live = useEstimate(queue);
  const facts = (line?: Line) =>
    Object.fromEntries(Object.entries(PRICED).map(([label, key]) => [label, dollars(line?.[key] ?? 0)]));
  return (
    <Panel title="Cost at Amazon" note={live.data && basis(live.data)}>
      <Loaded live={live}>
        {({ Queues }) => <Facts rows={facts(Queues.find((line) => line.QueueName === queue))} />}
      </Loaded>
    </Panel>
  );
}

const COLUMNS: Column<Line>[] = [
  {
    title: "Queue",
    kind: "wide",
    sortBy: (line) => line.QueueName,
    cell: (line) => <Link to="queues" name={line.QueueName} />,
  },
  { title: "Requests", kind: "number", sortBy: (line) => line.Requests, cell: (line) => short(line.Requests) },
  ...Object.entries(PRICED).map(([title, key]): Column<Line> => ({
    title,
    kind: key === "Cost" ? "number" : "number minor",
    sortBy: (line) => line[key],
    cell: (line) => dollars(line[key]),
  })),
];

export const CostPage = (): JSX.Element => (
  <Page title="Cost">
    <Loaded live={useEstimate()}>
      {(e) => (
        <>
          <div class="stats">
            <Stat label="Amazon would charge, a month" value={dollars(e.MonthlyBill)} />
            <Stat label="With long polls and batches" value={dollars(e.MonthlyBillAfterSavings)} />
            <Stat label="Billable requests, a month" value={short(e.Total.Requests)} />
          </div>
          <Panel
            title="By queue"
            note={`${basis(e)} Prices of ${e.PricesRegion} as of ${e.PricesAsOf}, before the free tier.`}
          >
            <Table
              of="queues"
              rows={e.Queues}
              id={(line) => line.QueueName}
              columns={COLUMNS}
              filter
              empty={<Empty title="No traffic yet" />}
            />
          </Panel>
        </>
      )}
    </Loaded>
  </Page>
);
