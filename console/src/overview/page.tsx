import type { JSX } from "preact";
import { count } from "../lib/format";
import { useLive } from "../lib/live";
import { href } from "../lib/route";
import { CreateQueueButton, QueueTable } from "../queues/list";
import { listQueues, type Queue } from "../queues/model";
import { Loaded, Page, Panel, Stat } from "../ui/layout";
import { FlowMap } from "./map";
import { Stuck } from "./stuck";
import { loadWiring } from "./wiring";

function Totals({ queues }: { queues: Queue[] }): JSX.Element {
  const total = (of: (q: Queue) => number) => queues.reduce((sum, q) => sum + of(q), 0);
  const shown = (n: number) => (queues.some((q) => q.Unavailable) ? `≥ ${count(n)}` : count(n));
  const by = (sort: string) => href(["queues"], { sort });
  const deadLetters = total((q) => (q.sources ? q.Available : 0));
  return (
    <div class="stats">
      <Stat label="Queues" value={count(queues.length)} link={by("")} />
      <Stat label="Available" mark="available" value={shown(total((q) => q.Available))} link={by("-available")} />
      <Stat label="In flight" mark="in-flight" value={shown(total((q) => q.InFlight))} link={by("-in-flight")} />
      <Stat label="Delayed" mark="delayed" value={shown(total((q) => q.Delayed))} link={by("-delayed")} />
      <Stat
        label="Dead letters"
        mark={deadLetters ? "bad" : ""}
        value={shown(deadLetters)}
        link={href(["queues"], { only: "dead" })}
      />
    </div>
  );
}

export function OverviewPage(): JSX.Element {
  const wiring = useLive(loadWiring, [], 5000).data;
  return (
    <Page title="Overview" actions={<CreateQueueButton />}>
      <Loaded live={useLive(listQueues, [])}>
        {(queues) => (
          <>
            <Totals queues={queues} />
            {wiring && <Stuck queues={queues} wiring={wiring} />}
            {wiring && <FlowMap queues={queues} wiring={wiring} />}
            <Panel title="Queues">
              <QueueTable queues={queues} />
            </Panel>
          </>
        )}
      </Loaded>
    </Page>
  );
}
