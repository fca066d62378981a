import type { JSX } from "preact";
import { nameIn, optional } from "../lib/api";
import { ago, count } from "../lib/format";
import { ONLY_ON_CHANGE, SLOWLY, useLive } from "../lib/live";
import { Badge, Empty, Link, Loaded, Panel } from "../ui/layout";
import { buttons, type Column, Table } from "../ui/table";
import { act } from "../ui/toast";
import {
  listStatuses,
  listSubscriptions,
  type Subscription,
  subscriptionAttributes,
  type SubscriptionStatus,
} from "./model";
import { addConsent, editSubscription, subscribe, unsubscribe } from "./subscription-forms";

const PAGES: Record<string, string> = { sqs: "queues", lambda: "functions" };
const endpointName = (s: { Protocol: string; Endpoint: string }) =>
  s.Protocol in PAGES ? nameIn(s.Endpoint) : s.Endpoint;

function Delivery({ id }: { id: string }): JSX.Element {
  const a = useLive(() => optional(subscriptionAttributes(id), undefined), [id], ONLY_ON_CHANGE).data;
  return (
    <div class="named">
      {a && (a.RawMessageDelivery === "true" ? "Raw" : "Wrapped")}
      {a?.FilterPolicy && a.FilterPolicy !== "{}" && <code>{a.FilterPolicy}</code>}
    </div>
  );
}

function Health({ topic, status: s }: { topic: string; status: SubscriptionStatus }): JSX.Element {
  if (/pending/i.test(s.Status)) return <Badge tone="warn">awaits confirmation</Badge>;
  if (!s.LastFailureReason) return <Badge tone="good">no failures</Badge>;
  const lacksConsent = s.LastFailureReason.startsWith(`The policy of the queue ${endpointName(s)} does not allow`);
  return (
    <>
      <div class="named">
        <Badge tone="bad">{count(s.FailedDeliveries ?? 0)} failed</Badge>
        <span class="muted">last {ago(s.LastFailureTimestamp ?? 0)}</span>
        {!!s.PendingDeliveries && <Badge tone="warn">{count(s.PendingDeliveries)} to retry</Badge>}
        {!!s.DeadLettered && <Badge>{count(s.DeadLettered)} dead-lettered</Badge>}
        {lacksConsent && (
          <button
            class="small"
            onClick={() => act(addConsent(topic, endpointName(s)), "The queue now allows this topic.")}
          >
            Add consent
          </button>
        )}
      </div>
      <small>{s.LastFailureReason}</small>
    </>
  );
}

function sharedColumns<T extends Omit<Subscription, "TopicArn">>(
  topicOf: (s: T) => string,
  name: (s: T) => string,
): Column<T>[] {
  return [
    { title: "Delivery and filter", kind: "minor", cell: (s) => <Delivery id={s.SubscriptionArn} /> },
    buttons(name, (s) => ({
      Edit: () => editSubscription(topicOf(s), s.SubscriptionArn),
      Unsubscribe: () => unsubscribe(topicOf(s), s.SubscriptionArn, endpointName(s)),
    })),
  ];
}

export function TopicSubscriptions({ topic }: { topic: string }): JSX.Element {
  const columns: Column<SubscriptionStatus>[] = [
    {
      title: "Subscriber",
      sortBy: endpointName,
      cell: (s) => (s.Protocol in PAGES ? <Link to={PAGES[s.Protocol] ?? ""} name={endpointName(s)} /> : s.Endpoint),
    },
    { title: "Deliveries", cell: (s) => <Health topic={topic} status={s} /> },
    ...sharedColumns<SubscriptionStatus>(() => topic, endpointName),
  ];
  const empty = <Empty title="No subscriptions">What is published now goes nowhere.</Empty>;
  return (
    <Panel title="Subscriptions" actions={<button onClick={() => subscribe({ topic })}>Add subscription</button>}>
      <Loaded live={useLive(() => listStatuses(topic), [topic])}>
        {(rows) => (
          <Table of="subscriptions" rows={rows} id={(s) => s.Protocol + s.Endpoint} columns={columns} empty={empty} />
        )}
      </Loaded>
    </Panel>
  );
}

export function QueueSubscriptions({ queue }: { queue: string }): JSX.Element {
  const topicOf = (s: Subscription) => nameIn(s.TopicArn);
  const columns: Column<Subscription>[] = [
    { title: "Topic", cell: (s) => <Link to="topics" name={topicOf(s)} /> },
    ...sharedColumns(topicOf, topicOf),
  ];
  return (
    <Panel title="Subscriptions" actions={<button onClick={() => subscribe({ queue })}>Subscribe to a topic</button>}>
      <Loaded live={useLive(() => listSubscriptions({ QueueName: queue }), [queue], SLOWLY)}>
        {(rows) => <Table of="subscriptions" rows={rows} id={topicOf} columns={columns} />}
      </Loaded>
    </Panel>
  );
}
