// One queue.
import type { JSX } from "preact";
import { TriggersPanel } from "../functions/triggers";
import { call, nameIn, optional } from "../lib/api";
import { bytes, date, duration, plural, seconds } from "../lib/format";
import { useLive } from "../lib/live";
import { go, href, useParam } from "../lib/route";
import { PolicyPanel } from "../shared/policy";
import { TagsPanel } from "../shared/tags";
import { QueueSubscriptions } from "../topics/subscriptions";
import { SpanSwitch } from "../ui/chart";
import { confirm } from "../ui/form";
import { Badge, DangerZone, Facts, Link, Loaded, Notice, Page, Panel, Tabs } from "../ui/layout";
import { Id } from "../ui/text";
import { act } from "../ui/toast";
import { BlockedGroups, Browser } from "./browse";
import { MessageDialog } from "./message";
import {
  type Attributes,
  attributesOf,
  blockedGroups,
  depthOf,
  isFifo,
  isStuck,
  sqs,
  type Summary,
  troubleOf,
} from "./model";
import { Monitoring, QueueCharts } from "./monitoring";
import { redriveAll, RedriveProgress } from "./redrive";
import { editQueue } from "./settings-form";
import { pollMessages, sendMessage } from "./traffic";

interface Details {
  summary: Summary;
  attributes: Attributes;
  sources: string[];
  stuckGroups: number;
}

async function load(name: string): Promise<Details> {
  const [attributes, { Queues }, { queueUrls = [] }, groups] = await Promise.all([
    attributesOf(name),
    call<{ Queues: Summary[] }>("sqs", "ListQueueSummaries", { QueueNamePrefix: name, MaxResults: 1 }),
    optional(sqs<{ queueUrls?: string[] }>("ListDeadLetterSourceQueues", name), { queueUrls: [] }),
    isFifo(name) ? optional(blockedGroups(name), []) : [],
  ]);
  if (Queues[0]?.QueueName !== name) throw new Error("The queue does not exist.");
  if (Queues[0].Unavailable) throw new Error(Queues[0].Unavailable);
  return { summary: Queues[0], attributes, sources: queueUrls.map(nameIn), stuckGroups: groups.filter(isStuck).length };
}

function destroy(queue: Summary, verb: "Purge" | "Delete"): void {
  const name = queue.QueueName;
  confirm({
    title: `${verb} ${name}`,
    action: `${verb} queue`,
    text: `This deletes ${verb === "Delete" ? "the queue and " : ""}its ${plural(depthOf(queue), "message")} for good.`,
    name,
    run: async () => {
      await sqs(`${verb}Queue`, name);
      if (verb === "Delete") go("queues");
      return `${verb}d ${name}.`;
    },
  });
}

function Settings({ summary, attributes: a }: Details): JSX.Element {
  const name = summary.QueueName;
  return (
    <>
      <Panel title="Attributes" actions={<button onClick={() => editQueue(name, a)}>Edit attributes</button>}>
        <Facts
          rows={{
            URL: <Id text={summary.QueueUrl} what="URL" />,
            ARN: <Id text={a.QueueArn ?? ""} what="ARN" />,
            VisibilityTimeout: seconds(a.VisibilityTimeout),
            MessageRetentionPeriod: seconds(a.MessageRetentionPeriod),
            DelaySeconds: seconds(a.DelaySeconds),
            ReceiveMessageWaitTimeSeconds: seconds(a.ReceiveMessageWaitTimeSeconds),
            MaximumMessageSize: bytes(Number(a.MaximumMessageSize)),
            LongDelaysEnabled: a.LongDelaysEnabled,
            ContentBasedDeduplication: a.ContentBasedDeduplication,
            DeduplicationScope: a.DeduplicationScope,
            FifoThroughputLimit: a.FifoThroughputLimit,
            SqsManagedSseEnabled: a.SqsManagedSseEnabled,
            KmsMasterKeyId: a.KmsMasterKeyId,
            KmsDataKeyReusePeriodSeconds: a.KmsDataKeyReusePeriodSeconds && seconds(a.KmsDataKeyReusePeriodSeconds),
            RedrivePolicy: a.RedrivePolicy && <code>{a.RedrivePolicy}</code>,
            RedriveAllowPolicy: a.RedriveAllowPolicy && <code>{a.RedriveAllowPolicy}</code>,
            Shard: summary.Shard,
            Created: date(Number(a.CreatedTimestamp) * 1000),
          }}
        />
      </Panel>
      <PolicyPanel
        service="sqs"
        name={name}
        policy={a.Policy}
        save={(Policy) => sqs("SetQueueAttributes", name, { Attributes: { Policy } })}
      />
      <TagsPanel
        load={async () => (await sqs<{ Tags?: Record<string, string> }>("ListQueueTags", name)).Tags}
        add={(Tags) => sqs("TagQueue", name, { Tags })}
        remove={(TagKeys) => sqs("UntagQueue", name, { TagKeys })}
      />
      <DangerZone>
        {(["Purge", "Delete"] as const).map((verb) => (
          <button key={verb} class="danger" onClick={() => destroy(summary, verb)}>
            {verb} queue
          </button>
        ))}
      </DangerZone>
    </>
  );
}

function Situation({ summary: q, sources, stuckGroups }: Details): JSX.Element {
  const trouble = troubleOf(q, sources);
  return (
    <>
      {trouble && <Notice tone={trouble.tone}>This queue {trouble.sentence}</Notice>}
      {stuckGroups > 0 && (
        <Notice tone="warn">
          <a href={href(["queues", q.QueueName], { tab: "blocked-groups" })}>{plural(stuckGroups, "group")}</a> blocked
          by a message that keeps coming back.
        </Notice>
      )}
      {sources.length > 0 && <RedriveProgress queue={q.QueueName} />}
      <div class="byline">
        <p>
          <span>{depthOf(q) ? `Oldest message: ${duration(q.OldestAgeMs)}` : "Empty"}</span>
          {q.DeadLetterQueue && (
            <span>
              After {plural(q.MaxReceiveCount ?? 0, "receive")}: <Link to="queues" name={q.DeadLetterQueue} />
            </span>
          )}
          {sources.slice(0, 5).map((source) => (
            <span key={source}>
              Takes dead letters from <Link to="queues" name={source} />
            </span>
          ))}
        </p>
        <SpanSwitch />
      </div>
    </>
  );
}

function Actions({ summary, sources }: Details): JSX.Element {
  const name = summary.QueueName;
  const verb = summary.Paused ? "Resume" : "Pause";
  const rescuing = sources.length > 0 && summary.Available > 0;
  return (
    <>
      <button onClick={() => act(sqs(`${verb}Queue`, name), `${verb}d deliveries.`)}>{verb} deliveries</button>
      <button onClick={() => pollMessages(name)}>Poll</button>
      <button class={rescuing ? "" : "primary"} onClick={() => sendMessage(name)}>
        Send message
      </button>
      {rescuing && (
        <button class="primary" onClick={() => redriveAll(summary)}>
          Redrive all
        </button>
      )}
    </>
  );
}

export function QueuePage({ name }: { name: string }): JSX.Element {
  const live = useLive(() => load(name), [name]);
  const [message] = useParam("message");
  return (
    <Page
      title={name}
      parent={["Queues", href(["queues"])]}
      badges={<Badge>{isFifo(name) ? "FIFO" : "Standard"}</Badge>}
      actions={live.data && <Actions {...live.data} />}
    >
      <Loaded live={live}>
        {(details) => (
          <>
            <Situation {...details} />
            <QueueCharts queue={name} />
            <Tabs
              views={{
                Messages: <Browser queue={details.summary} />,
                "Blocked groups": isFifo(name) && <BlockedGroups queue={name} />,
                Connections: [
                  <TriggersPanel key="triggers" queue={name} />,
                  <QueueSubscriptions key="topics" queue={name} />,
                ],
                Monitoring: <Monitoring queue={name} />,
                Settings: <Settings {...details} />,
              }}
            />
            {message && <MessageDialog queue={name} id={message} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}
