// One message, in a table's cells and in full.
import type { JSX } from "preact";
import { nameIn } from "../lib/api";
import { now } from "../lib/clock";
import { ago, bytes, bytesOfBase64, date, plural } from "../lib/format";
import { useLive } from "../lib/live";
import { href, route, setParams } from "../lib/route";
import { Dialog } from "../ui/dialog";
import { Empty, Facts, Link, Loaded } from "../ui/layout";
import { type Column, Table } from "../ui/table";
import { Body, Id } from "../ui/text";
import { deleteMessages, redriveMessages } from "./bulk";
import { type Message, receivesOf, sqs } from "./model";

export const STATES = { Available: "Available", InFlight: "In flight", Delayed: "Delayed" };
export const STATE_CLASSES = { Available: "available", InFlight: "in-flight", Delayed: "delayed" };

const State = ({ message: { State: state = "InFlight" } }: { message: Message }) => (
  <span class={`state ${STATE_CLASSES[state]}`}>{STATES[state]}</span>
);

export const Preview = ({ message }: { message: Message }): JSX.Element => (
  <a
    class="preview"
    href={href(route.value.parts, { ...Object.fromEntries(route.value.params), message: message.MessageId })}
  >
    {message.Body.trim() ? message.Body.slice(0, 200) : "(blank)"}
  </a>
);

export function messageColumns(messages: Message[]): Column<Message>[] {
  const group: Column<Message> = { title: "Group", kind: "minor", cell: (m) => m.Attributes?.MessageGroupId };
  return [
    { title: "Body", kind: "wide clipped", cell: (m) => <Preview message={m} /> },
    ...(messages.some((m) => m.Attributes?.MessageGroupId) ? [group] : []),
    { title: "State", kind: "tight", cell: (m) => <State message={m} /> },
    { title: "Receives", kind: "number minor", cell: receivesOf },
    { title: "Size", kind: "number minor", cell: (m) => bytes(m.BodyBytes ?? m.Body.length) },
    { title: "Sent", kind: "number minor", cell: (m) => ago(Number(m.Attributes?.SentTimestamp)) },
  ];
}

function Timeline({ message: m }: { message: Message }): JSX.Element {
  const first = Number(m.Attributes?.ApproximateFirstReceiveTimestamp);
  const events: [string, number | undefined][] = [
    ["Sent", Number(m.Attributes?.SentTimestamp)],
    ["First received", first],
    ["Last received", m.LastReceiveTimestamp === first ? undefined : m.LastReceiveTimestamp],
    ["Becomes available", m.VisibleTimestamp],
    ["Expires", m.ExpiresTimestamp],
  ];
  return (
    <ol class="timeline" aria-label="Timeline">
      {events.map(
        ([label, at]) =>
          !!at && (
            <li key={label} class={at > now() ? "ahead" : ""}>
              {label} <span class="muted">{date(at)}</span>
            </li>
          ),
      )}
    </ol>
  );
}

function BinaryValue({ base64 }: { base64: string }): JSX.Element {
  const data = bytesOfBase64(base64);
  const text = new TextDecoder().decode(data);
  return (
    <>
      <code>{base64}</code>{" "}
      <span class="muted">
        ({plural(data.length, "byte")}
        {!/[\p{Cc}\ufffd]/u.test(text) && `: ${text}`})
      </span>
    </>
  );
}

export function MessageDetails({ message: m }: { message: Message }): JSX.Element {
  const { MessageGroupId, MessageDeduplicationId, SequenceNumber, SenderId, DeadLetterQueueSourceArn } =
    m.Attributes ?? {};
  const attributes = Object.entries(m.MessageAttributes ?? {});
  return (
    <>
      <Body text={m.Body} what="the body" />
      {attributes.length > 0 && (
        <Table
          of="attributes"
          rows={attributes}
          id={([name]) => name}
          columns={[
            { title: "Attribute", cell: ([name]) => name },
            { title: "Type", cell: ([, a]) => a.DataType },
            {
              title: "Value",
              kind: "wide",
              cell: ([, a]) => a.StringValue ?? <BinaryValue base64={a.BinaryValue ?? ""} />,
            },
          ]}
        />
      )}
      <div class="pair">
        <Facts
          rows={{
            Id: <Id text={m.MessageId} what="message id" />,
            State: <State message={m} />,
            Receives: receivesOf(m),
            "Dead letter from": DeadLetterQueueSourceArn && (
              <Link to="queues" name={nameIn(DeadLetterQueueSourceArn)} />
            ),
            Group: MessageGroupId && <Id text={MessageGroupId} what="group id" />,
            "Deduplication id": MessageDeduplicationId && <Id text={MessageDeduplicationId} what="deduplication id" />,
            "Sequence number": SequenceNumber,
            Sender: SenderId,
          }}
        />
        <Timeline message={m} />
      </div>
    </>
  );
}

/** Each call looks at only part of a deep queue. */
async function find(queue: string, id: string): Promise<Message | null> {
  let page: { Messages?: Message[]; NextToken?: string } = {};
  do page = await sqs("BrowseMessages", queue, { MessageIds: [id], MaxResults: 1, NextToken: page.NextToken });
  while (page.NextToken && !page.Messages?.length);
  return page.Messages?.[0] ?? null;
}

export function MessageDialog({ queue, id }: { queue: string; id: string }): JSX.Element {
  const live = useLive(() => find(queue, id), [queue, id], 5000);
  const close = () => setParams({ message: "" });
  const choice = { queue, conditions: { MessageIds: [id] }, what: "this message", after: close };
  return (
    <Dialog title="Message" wide onClose={close}>
      <div class="content">
        <Loaded live={live}>
          {(m) => (m ? <MessageDetails message={m} /> : <Empty title="This message is no longer in the queue" />)}
        </Loaded>
      </div>
      {live.data && (
        <footer>
          <button class="danger" onClick={() => deleteMessages(choice)}>
            Delete
          </button>
          <button onClick={() => redriveMessages(choice)}>Redrive</button>
        </footer>
      )}
    </Dialog>
  );
}
