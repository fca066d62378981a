// Looking at a queue's messages, which changes nothing.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { count, plural } from "../lib/format";
import { useLive } from "../lib/live";
import { route, setParams, useChoice, useParam } from "../lib/route";
import { Empty, Loaded, Panel, Switch } from "../ui/layout";
import { type Column, Table } from "../ui/table";
import { type Choice, deleteMessages, redriveMessages } from "./bulk";
import { messageColumns, Preview, STATE_CLASSES, STATES } from "./message";
import { type BlockedGroup, blockedGroups, depthOf, type Message, receivesOf, sqs, type Summary } from "./model";

const PAGE = 50;
const PATIENCE_MS = 700;

const SEARCHES: Record<string, { label: string; example: string; conditions: (text: string) => object }> = {
  text: { label: "Body text", example: "Text in the body", conditions: (Text) => ({ Text }) },
  pattern: {
    label: "JSON pattern",
    example: '{"total": [{"numeric": [">", 100]}]}',
    conditions: (Pattern) => ({ Pattern }),
  },
  attribute: {
    label: "Attribute",
    example: "name or name=value",
    conditions: (text) => {
      const [AttributeName, ...value] = text.split("=");
      return { AttributeName, AttributeValue: value.length ? value.join("=") : undefined };
    },
  },
  group: { label: "Group", example: "Message group id", conditions: (MessageGroupId) => ({ MessageGroupId }) },
  id: { label: "Message id", example: "Message id", conditions: (id) => ({ MessageIds: [id.trim()] }) },
};

interface Found {
  Messages: Message[];
  Scanned: number;
  Unreadable: number;
  NextToken?: string;
}

/** Goes on until the page is full, or long enough that the user should see how far it has got. */
async function browse(queue: string, conditions: object, NextToken?: string): Promise<Found> {
  const found: Found = { Messages: [], Scanned: 0, Unreadable: 0, NextToken };
  const deadline = performance.now() + PATIENCE_MS;
  do {
    const input = {
      ...conditions,
      MaxBodyBytes: 200,
      MaxResults: PAGE - found.Messages.length,
      NextToken: found.NextToken,
    };
    const page = await sqs<Found>("BrowseMessages", queue, input);
    found.Messages.push(...page.Messages);
    found.Scanned += page.Scanned;
    found.Unreadable += page.Unreadable;
    found.NextToken = page.NextToken;
  } while (found.NextToken && found.Messages.length < PAGE && performance.now() < deadline);
  return found;
}

function SearchBox(): JSX.Element {
  const [by, setBy] = useChoice("by", SEARCHES);
  const [text, setText] = useState(route.value.params.get("q") ?? "");
  const search = (event: Event) => {
    event.preventDefault();
    setParams({ q: text });
  };
  return (
    <form class="search" role="search" onSubmit={search}>
      <select aria-label="Search by" value={by} onInput={(event) => setBy(event.currentTarget.value)}>
        {Object.entries(SEARCHES).map(([value, { label }]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      <input
        type="search"
        aria-label="Search messages"
        placeholder={SEARCHES[by]?.example}
        value={text}
        onInput={({ currentTarget: { value } }) => (setText(value), value || setParams({ q: "" }))}
      />
      <button>Search</button>
    </form>
  );
}

function tickColumn(messages: Message[], ticked: string[], setTicked: (ids: string[]) => void): Column<Message> {
  const box = (label: string, ids: string[]) => {
    const on = ids.every((id) => ticked.includes(id));
    const others = ticked.filter((id) => !ids.includes(id));
    return (
      <input
        type="checkbox"
        aria-label={label}
        checked={on}
        onChange={() => setTicked(on ? others : [...others, ...ids])}
      />
    );
  };
  const all = messages.map((m) => m.MessageId);
  return {
    title: "Select",
    kind: "tight",
    head: box("Select all", all),
    cell: (m) => box(`Select ${m.MessageId}`, [m.MessageId]),
  };
}

function Results({
  queue,
  conditions,
  searching,
}: {
  queue: string;
  conditions: object;
  searching: boolean;
}): JSX.Element {
  const [tokens, setTokens] = useState<string[]>([]);
  const [ticked, setTicked] = useState<string[]>([]);
  // A search may read every body, so it is not repeated unasked.
  const live = useLive(() => browse(queue, conditions, tokens.at(-1)), [tokens], searching ? Infinity : 2000);
  const turnTo = (next: string[]) => (setTokens(next), setTicked([]));

  const show = ({ Messages, NextToken, Scanned, Unreadable }: Found) => {
    const MessageIds = ticked.filter((id) => Messages.some((m) => m.MessageId === id));
    const after = () => setTicked([]);
    const choice: Choice = MessageIds.length
      ? { queue, conditions: { MessageIds }, what: plural(MessageIds.length, "message"), after }
      : { queue, conditions, what: "every message that matches the search", after };
    const scope = MessageIds.length ? "selected" : searching && Messages.length > 0 && "all matches";
    const nothing = NextToken
      ? `No match among ${plural(Scanned, "message")} so far`
      : searching
        ? "No message matches"
        : "No messages";
    return (
      <>
        <Table
          of="messages"
          rows={Messages}
          id={(m) => m.MessageId}
          columns={[tickColumn(Messages, MessageIds, setTicked), ...messageColumns(Messages)]}
          empty={<Empty title={nothing} />}
        />
        <div class={scope ? "pager sticky" : "pager"}>
          {scope && <button onClick={() => redriveMessages(choice)}>Redrive {scope}</button>}
          {scope && (
            <button class="danger" onClick={() => deleteMessages(choice)}>
              Delete {scope}
            </button>
          )}
          <span>
            {Unreadable > 0 && `${plural(Unreadable, "damaged message")} not shown. `}
            Looking here hides no message and counts as no receive.
          </span>
          {tokens.length > 0 && <button onClick={() => turnTo(tokens.slice(0, -1))}>Previous</button>}
          {NextToken && (
            <button onClick={() => turnTo([...tokens, NextToken])}>
              {Messages.length < PAGE ? "Search on" : "Next"}
            </button>
          )}
        </div>
      </>
    );
  };
  return <Loaded live={live}>{show}</Loaded>;
}

export function Browser({ queue }: { queue: Summary }): JSX.Element {
  const [state, setState] = useParam("state");
  const [[by], [text]] = [useChoice("by", SEARCHES), useParam("q")];
  const search = text ? SEARCHES[by]?.conditions(text) : undefined;
  const conditions = { State: state || undefined, ...search };
  const states = (["Available", "InFlight", "Delayed"] as const).map((name): [string, JSX.Element] => [
    name,
    <span key={name} class={`state ${STATE_CLASSES[name]}`}>
      {STATES[name]} {count(queue[name])}
    </span>,
  ]);
  return (
    <div class="panel">
      <div class="toolbar">
        <Switch
          label="State"
          value={state}
          choices={[["", `All ${count(depthOf(queue))}`], ...states]}
          onChange={setState}
        />
        <SearchBox />
      </div>
      <Results key={JSON.stringify(conditions)} queue={queue.QueueName} conditions={conditions} searching={!!search} />
    </div>
  );
}

export function BlockedGroups({ queue }: { queue: string }): JSX.Element {
  const columns: Column<BlockedGroup>[] = [
    { title: "Group", cell: (group) => group.MessageGroupId },
    { title: "Blocked by this message", kind: "wide clipped", cell: (group) => <Preview message={group.Message} /> },
    { title: "Its receives", kind: "number", cell: (group) => receivesOf(group.Message) },
    { title: "Waiting", kind: "number", cell: (group) => count(group.Waiting) },
  ];
  return (
    <Panel title="Blocked groups" note="While a group's first message is in flight, the rest of the group waits.">
      <Loaded live={useLive(() => blockedGroups(queue), [queue])}>
        {(groups) => <Table of="blocked groups" rows={groups} id={(group) => group.MessageGroupId} columns={columns} />}
      </Loaded>
    </Panel>
  );
}
