// The answer to "is anything stuck?", in words.
import type { JSX } from "preact";
import { conditionWords, onlyScales } from "../alarms/model";
import { optional } from "../lib/api";
import { plural } from "../lib/format";
import { useLive } from "../lib/live";
import { type Subject, sum, totals } from "../lib/metrics";
import { href } from "../lib/route";
import { blockedGroups, isStuck, type Queue } from "../queues/model";
import { Icon } from "../ui/icon";
import { Notice, Panel } from "../ui/layout";
import type { Wiring } from "./wiring";

interface Finding {
  tone: "bad" | "warn";
  name: string;
  link: string;
  sentence: string;
}

const SHOWN_MAX = 8;
const FIFO_EXAMINED_MAX = 10;

async function failing(
  subject: Subject,
  names: string[],
  metric: string,
  noun: string,
  tab: string,
): Promise<Finding[]> {
  const sources = names.map((name) => sum(subject, name, metric));
  const sums = await optional(totals(sources, 300, 60), []);
  return names.flatMap((name, i) =>
    sums[i]
      ? {
          tone: "bad",
          name,
          link: href([subject, name], { tab }),
          sentence: `had ${plural(sums[i], noun)} in the last 5 minutes.`,
        }
      : [],
  );
}

async function blocked(name: string): Promise<Finding[]> {
  const stuck = (await optional(blockedGroups(name), [])).filter(isStuck);
  const sentence = `has ${plural(stuck.length, "group")} blocked by a message that keeps coming back.`;
  return stuck.length
    ? [{ tone: "warn", name, link: href(["queues", name], { tab: "blocked-groups" }), sentence }]
    : [];
}

function evident(queues: Queue[], { sounding }: Wiring): Finding[] {
  const finding = (tone: Finding["tone"], page: string, name: string, sentence: string) => ({
    tone,
    name,
    link: href([page, name]),
    sentence,
  });
  return [
    ...queues.flatMap((q) => (q.trouble ? finding(q.trouble.tone, "queues", q.QueueName, q.trouble.sentence) : [])),
    ...sounding
      .filter((a) => !onlyScales(a))
      .map((a) => finding("bad", "alarms", a.AlarmName, `is in alarm: ${conditionWords(a)}.`)),
  ];
}

export function Stuck({ queues, wiring }: { queues: Queue[]; wiring: Wiring }): JSX.Element | null {
  const fifos = queues
    .filter((q) => q.FifoQueue && q.InFlight && q.Available)
    .sort((a, b) => b.OldestAgeMs - a.OldestAgeMs)
    .slice(0, FIFO_EXAMINED_MAX)
    .map((q) => q.QueueName);
  const failures = () => [
    failing("functions", wiring.functions, "Errors", "failed run", "logs"),
    failing("topics", wiring.topics, "NumberOfNotificationsFailed", "failed notification", "subscriptions"),
  ];
  const examined = useLive(() => Promise.all([...failures(), ...fifos.map(blocked)]), [], 5000).data;
  const found = [...evident(queues, wiring), ...(examined?.flat() ?? [])];
  if (!found.length) return queues.length && examined ? <Notice tone="good">Nothing is stuck.</Notice> : null;

  const worstFirst = [...found.filter((f) => f.tone === "bad"), ...found.filter((f) => f.tone === "warn")];
  return (
    <Panel title="Needs attention">
      <ul class="findings">
        {worstFirst.slice(0, SHOWN_MAX).map(({ tone, name, link, sentence }, i) => (
          <li key={i} class={`is-${tone}`}>
            <Icon name="trouble" />
            <span>
              <a href={link}>{name}</a> {sentence}
            </span>
          </li>
        ))}
        {found.length > SHOWN_MAX && <li class="muted">And {plural(found.length - SHOWN_MAX, "other")}.</li>}
      </ul>
    </Panel>
  );
}
