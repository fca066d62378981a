import type { JSX } from "preact";
import { AlarmsPanel, DepthChart } from "../alarms/panel";
import { QueueCost } from "../cost/page";
import { count } from "../lib/format";
import { useLive } from "../lib/live";
import { peak, sum, totals } from "../lib/metrics";
import { Chart } from "../ui/chart";
import { Facts, Loaded, Panel } from "../ui/layout";

const UNPROCESSED = {
  Expired: "NumberOfMessagesExpired",
  "Dropped as duplicates": "NumberOfDeduplicatedSentMessages",
  "Filtered out by a trigger": "NumberOfMessagesFilteredOut",
  "Moved to dead letters": "NumberOfMessagesDeadLettered",
};

export const QueueCharts = ({ queue }: { queue: string }): JSX.Element => (
  <div class="charts">
    <DepthChart queue={queue} />
    <Chart
      title="Sent against deleted, a minute"
      lines={[
        { label: "Sent", colour: "available", source: sum("queues", queue, "NumberOfMessagesSent") },
        { label: "Deleted", colour: "good", source: sum("queues", queue, "NumberOfMessagesDeleted") },
      ]}
    />
  </div>
);

function Unprocessed({ queue }: { queue: string }): JSX.Element {
  const sources = Object.values(UNPROCESSED).map((name) => sum("queues", queue, name));
  return (
    <Panel title="Left unprocessed" note="Messages that no consumer finished, in the last 24 hours.">
      <Loaded live={useLive(() => totals(sources, 86400, 3600), [queue], 5000)}>
        {(sums) => (
          <Facts rows={Object.fromEntries(Object.keys(UNPROCESSED).map((label, i) => [label, count(sums[i] ?? 0)]))} />
        )}
      </Loaded>
    </Panel>
  );
}

export const Monitoring = ({ queue }: { queue: string }): JSX.Element => (
  <>
    <div class="charts">
      <Chart
        title="Age of the oldest message, in seconds"
        lines={[
          { label: "Oldest", colour: "in-flight", source: peak("queues", queue, "ApproximateAgeOfOldestMessage") },
        ]}
      />
      <Chart
        title="Receives, a minute"
        lines={[
          { label: "Messages", colour: "available", source: sum("queues", queue, "NumberOfMessagesReceived") },
          { label: "Empty receives", colour: "muted", source: sum("queues", queue, "NumberOfEmptyReceives") },
        ]}
      />
    </div>
    <div class="pair">
      <Unprocessed queue={queue} />
      <QueueCost queue={queue} />
    </div>
    <AlarmsPanel queue={queue} />
  </>
);
