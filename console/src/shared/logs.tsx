// Following a log group.
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { ApiError, call } from "../lib/api";
import { now } from "../lib/clock";
import { time } from "../lib/format";
import { useLive } from "../lib/live";
import { useParam } from "../lib/route";
import { Empty, Loaded, Panel } from "../ui/layout";

interface LogEvent {
  eventId: string;
  timestamp: number;
  message: string;
}

const SHOWN_MAX = 1000;
/** An event can be stored a little after its time. */
const LATE_MS = 5000;
const LOOKING_BACK_MS = [1e3, 6e4, 36e5, 864e5, Infinity];

/** The latest events from `startTime` on, as far as a bounded number of pages reach. */
async function eventsSince(logGroupName: string, startTime: number, filterPattern?: string): Promise<LogEvent[]> {
  let events: LogEvent[] = [];
  let page: { events?: LogEvent[]; nextToken?: string } = {};
  let pagesLeft = 10;
  do {
    page = await call("logs", "FilterLogEvents", { logGroupName, startTime, filterPattern, nextToken: page.nextToken });
    events = events.concat(page.events ?? []).slice(-SHOWN_MAX);
  } while (page.nextToken && --pagesLeft);
  return events;
}

async function follow(group: string, filter: string, shown?: LogEvent[]): Promise<LogEvent[]> {
  const pattern = filter ? `"${filter.replace(/["\\]/g, "\\$&")}"` : undefined;
  try {
    if (shown?.length) {
      const since = Math.max((shown.at(-1)?.timestamp ?? 0) - LATE_MS, shown[0]?.timestamp ?? 0);
      const fresh = await eventsSince(group, since, pattern);
      return [...shown.filter((event) => event.timestamp < since), ...fresh].slice(-SHOWN_MAX);
    }
    // The API reads forwards only, so the end is found by looking ever further back.
    let events: LogEvent[] = [];
    for (const backMs of LOOKING_BACK_MS)
      if (events.length < SHOWN_MAX / 2) events = await eventsSince(group, Math.max(now() - backMs, 0), pattern);
    return events;
  } catch (error) {
    if (error instanceof ApiError && error.code.startsWith("ResourceNotFound")) return [];
    throw error;
  }
}

/** Keeps to the end, unless the user has scrolled up. */
function Lines({ events }: { events: LogEvent[] }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  });
  const onScroll = ({ currentTarget: e }: { currentTarget: HTMLElement }) =>
    (atEnd.current = e.scrollHeight - e.scrollTop - e.clientHeight < 30);
  return (
    <div class="log" ref={box} onScroll={onScroll} tabIndex={0} role="group" aria-label="Log lines">
      {events.map(({ eventId, timestamp, message }) => (
        <div
          key={eventId}
          class={/^(START|END|REPORT|INIT_START) /.test(message) ? "muted" : /\bERROR\b/.test(message) ? "bad" : ""}
        >
          <time>{time(timestamp)}</time>
          <span>{message.trimEnd()}</span>
        </div>
      ))}
    </div>
  );
}

export function LogsPanel({ group }: { group: string }): JSX.Element {
  const [filter, setFilter] = useParam("q");
  const live = useLive<LogEvent[]>((shown) => follow(group, filter, shown), [group, filter], 1000);
  const search = (
    <input
      type="search"
      aria-label="Filter the log"
      placeholder="Filter the log"
      value={filter}
      onInput={(event) => setFilter(event.currentTarget.value)}
    />
  );
  return (
    <Panel title="Logs" note={`Following ${group}`} actions={search}>
      <Loaded live={live}>
        {(events) =>
          events.length ? (
            <Lines events={events} />
          ) : (
            <Empty title="No lines">{!filter && "They appear as they are written, if the role may write logs."}</Empty>
          )
        }
      </Loaded>
    </Panel>
  );
}
