// The map of topics, queues, functions and groups, with their rates.
import type { JSX } from "preact";
import { groupsOf, queueOf } from "../alarms/model";
import { workersOf } from "../groups/model";
import { nameIn } from "../lib/api";
import { plural, rate, short } from "../lib/format";
import { useLive } from "../lib/live";
import { rates, sum } from "../lib/metrics";
import { href } from "../lib/route";
import type { Queue } from "../queues/model";
import { Icon } from "../ui/icon";
import { Panel } from "../ui/layout";
import { type Flow, Graph, type Place } from "./graph";
import type { Wiring } from "./wiring";

const PLACES_MAX = 40;
const [COLUMN, ROW, BOX_HEIGHT, BOX_SHARE] = [100, 62, 50, 0.74];

const RATES: Record<Place["kind"], string[]> = {
  topics: ["NumberOfMessagesPublished"],
  queues: ["NumberOfMessagesSent", "NumberOfMessagesDeleted"],
  functions: ["Invocations", "Errors"],
  groups: [],
  endpoint: [],
};

function graphOf(queues: Queue[], wiring: Wiring): Graph {
  const graph = new Graph(PLACES_MAX);
  for (const { TopicArn, Protocol, Endpoint } of wiring.subscriptions) {
    const kind = Protocol === "sqs" ? "queues" : Protocol === "lambda" ? "functions" : "endpoint";
    graph.connect(["topics", nameIn(TopicArn)], [kind, kind === "endpoint" ? Endpoint : nameIn(Endpoint)]);
  }
  for (const t of wiring.triggers)
    if (wiring.functions.includes(nameIn(t.FunctionArn)))
      graph.connect(["queues", nameIn(t.EventSourceArn)], ["functions", nameIn(t.FunctionArn)]);
  for (const { Follow, AutoScalingGroupName: group } of wiring.groups)
    if (Follow) graph.connect(["queues", Follow.Queue], ["groups", group], "scales");
  for (const alarm of wiring.scalers) {
    const queue = queueOf(alarm);
    if (queue) for (const group of groupsOf(alarm)) graph.connect(["queues", queue], ["groups", group], "scales");
  }
  for (const q of queues)
    if (q.DeadLetterQueue) graph.connect(["queues", q.QueueName], ["queues", q.DeadLetterQueue], "dead");
  for (const name of wiring.topics) graph.add(["topics", name]);
  for (const name of wiring.functions) graph.add(["functions", name]);
  for (const group of wiring.groups) graph.add(["groups", group.AutoScalingGroupName]);
  return graph.arrange();
}

function useRates(places: Place[]): (place: Place) => number[] {
  const wanted = places.flatMap(({ id, kind, name }) =>
    kind === "endpoint" ? [] : RATES[kind].map((metric) => ({ id, source: sum(kind, name, metric) })),
  );
  const { data } = useLive(() => rates(wanted.map((one) => one.source)), wanted, 3000);
  return (place) => data?.filter((_, i) => wanted[i]?.id === place.id) ?? [];
}

function describe(place: Place, [first, second = 0]: number[], queue: Queue | undefined, wiring: Wiring): string {
  const group = wiring.groups.find((g) => g.AutoScalingGroupName === place.name);
  switch (place.kind) {
    case "topics":
      return first === undefined ? "topic" : rate(first, "published");
    case "functions":
      return first === undefined ? "function" : `${rate(first, "runs")}${second ? ` · ${rate(second, "errors")}` : ""}`;
    case "groups":
      return group ? `${plural(workersOf(group), "worker")} of at most ${group.MaxSize}` : "group";
    case "endpoint":
      return "HTTP";
    case "queues":
      if (!queue) return "missing, or not yours to read";
      if (queue.Unavailable) return "not answering";
      if (queue.sources && !first) return plural(queue.Available, "dead letter");
      return `${short(queue.Available)} waiting${first === undefined ? "" : ` · in ${rate(first)} · out ${rate(second)}`}`;
  }
}

function curve({ from, to }: Flow): string {
  const [x1, x2] = [(from.column + BOX_SHARE) * COLUMN, to.column * COLUMN];
  const [y1, y2] = [from.row * ROW + BOX_HEIGHT / 2, to.row * ROW + BOX_HEIGHT / 2];
  const bend = ((1 - BOX_SHARE) * COLUMN) / 2;
  return `M${x1} ${y1}C${x1 + bend} ${y1} ${x1 + bend} ${y2} ${x1 + 2 * bend} ${y2}L${x2} ${y2}`;
}

export function FlowMap({ queues, wiring }: { queues: Queue[]; wiring: Wiring }): JSX.Element | null {
  const graph = graphOf(queues, wiring);
  const places = [...graph.places.values()];
  const ratesOf = useRates(places);
  if (!places.length) return null;
  const width = Math.max(2, ...places.map((place) => place.column)) + BOX_SHARE;
  const height = Math.max(...places.map((place) => place.row)) * ROW + BOX_HEIGHT;
  const percent = (columns: number) => `${(100 * columns) / width}%`;

  const box = (place: Place) => {
    const queue = place.kind === "queues" ? queues.find((q) => q.QueueName === place.name) : undefined;
    const targets = graph.flows.filter((flow) => flow.from === place).map((flow) => flow.to.name);
    const link = place.kind === "endpoint" ? undefined : href([place.kind, place.name]);
    const style = { left: percent(place.column), width: percent(BOX_SHARE), top: place.row * ROW, height: BOX_HEIGHT };
    return (
      <a key={place.id} class={`place ${queue?.trouble?.tone ?? ""}`} href={link} style={style}>
        <Icon name={place.kind} />
        <strong>{place.name}</strong>
        <small>{describe(place, ratesOf(place), queue, wiring)}</small>
        {targets.length > 0 && <span class="unseen">, feeds {targets.join(", ")}</span>}
      </a>
    );
  };
  const legend = (
    <span class="legend">
      <i class="flow" /> messages <i class="dead" /> dead letters <i class="scales" /> scales
    </span>
  );
  return (
    <Panel title="Map" note={graph.full && `The first ${PLACES_MAX} things that are connected.`} actions={legend}>
      <div class="map">
        <div style={{ height, minWidth: width * 270 }}>
          <svg viewBox={`0 0 ${width * COLUMN} ${height}`} preserveAspectRatio="none" aria-hidden="true">
            {graph.flows.map((flow) => (
              <path
                key={flow.from.id + flow.to.id}
                class={`${flow.kind} ${ratesOf(flow.to)[0] ? "busy" : ""}`}
                d={curve(flow)}
              />
            ))}
          </svg>
          {places.map(box)}
        </div>
      </div>
    </Panel>
  );
}
