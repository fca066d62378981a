import type { JSX } from "preact";
import { arn, call } from "../lib/api";
import { pretty } from "../lib/format";
import { SLOWLY, useLive } from "../lib/live";
import { sum } from "../lib/metrics";
import { go, href } from "../lib/route";
import { type Attributes, isFifo } from "../queues/model";
import { BLANK_DRAFT, draftFields, draftInput } from "../shared/message-fields";
import { PolicyPanel } from "../shared/policy";
import { recent, WithRecent } from "../shared/recent";
import { fromTagList, type TagList, TagsPanel, toTagList } from "../shared/tags";
import { Chart, SpanSwitch } from "../ui/chart";
import { confirm, openForm } from "../ui/form";
import { Badge, DangerZone, Empty, Facts, Link, Loaded, Page, Panel, Tabs } from "../ui/layout";
import { Table } from "../ui/table";
import { Id } from "../ui/text";
import { sns, topicNames } from "./model";
import { TopicSubscriptions } from "./subscriptions";

const PUBLISHED = "NumberOfMessagesPublished";
const DELIVERED = "NumberOfNotificationsDelivered";
const FILTERED = "NumberOfNotificationsFilteredOut";
const FAILED = "NumberOfNotificationsFailed";

function createTopic(): void {
  openForm({
    title: "Create topic",
    action: "Create topic",
    initial: { name: "", fifo: false, byContent: false },
    fields: (f, v) => [
      f.text("name", "Name", { required: true }),
      f.check("fifo", "FIFO", "Keeps order and drops duplicates. “.fifo” is added to the name if missing."),
      v.fifo && f.check("byContent", "Content-based deduplication"),
    ],
    submit: async ({ name, fifo, byContent }) => {
      const Name = fifo && !isFifo(name.trim()) ? `${name.trim()}.fifo` : name.trim();
      const Attributes = fifo ? { FifoTopic: "true", ContentBasedDeduplication: String(byContent) } : {};
      await call("sns", "CreateTopic", { Name, Attributes });
      go("topics", Name);
      return `Created ${Name}.`;
    },
  });
}

export function TopicsPage(): JSX.Element {
  const same = (name: string) => name;
  const table = (names: string[]) => (
    <Table
      of="topics"
      rows={names}
      id={same}
      filter
      columns={[
        { title: "Topic", kind: "wide", sortBy: same, cell: (name) => <Link to="topics" name={name} /> },
        recent("Published", PUBLISHED, same),
        { ...recent("Delivered", DELIVERED, same), kind: "number minor" },
        { ...recent("Filtered out", FILTERED, same), kind: "number minor" },
        recent("Failed", FAILED, same, true),
      ]}
      around={(shown, rows) => (
        <WithRecent subject="topics" names={shown} metrics={[PUBLISHED, DELIVERED, FILTERED, FAILED]}>
          {rows}
        </WithRecent>
      )}
      empty={
        <Empty title="No topics yet">
          A topic copies each message to every queue, function or URL that subscribes.
        </Empty>
      }
    />
  );
  return (
    <Page
      title="Topics"
      actions={
        <button class="primary" onClick={createTopic}>
          Create topic
        </button>
      }
    >
      <div class="panel">
        <Loaded live={useLive(() => topicNames(), [], SLOWLY)}>{table}</Loaded>
      </div>
    </Page>
  );
}

function publish(topic: string): void {
  openForm({
    title: `Publish to ${topic}`,
    action: "Publish",
    initial: BLANK_DRAFT,
    fields: (f) =>
      draftFields(f, isFifo(topic), f.text("extra", "Subject", { half: true, placeholder: "Optional" }), [
        "String.Array",
      ]),
    submit: async (draft) => {
      const input = { ...draftInput(draft), Message: draft.body, Subject: draft.extra || undefined };
      return `Published ${(await sns<{ MessageId: string }>("Publish", topic, input)).MessageId}.`;
    },
  });
}

const setAttribute = (topic: string, AttributeName: string, AttributeValue: string) =>
  sns("SetTopicAttributes", topic, { AttributeName, AttributeValue });

function editTopic(name: string, a: Attributes): void {
  const initial = {
    DisplayName: a.DisplayName ?? "",
    DeliveryPolicy: pretty(a.DeliveryPolicy),
    ContentBasedDeduplication: a.ContentBasedDeduplication === "true",
  };
  openForm({
    title: `Edit ${name}`,
    action: "Save",
    initial,
    fields: (f) => [
      f.text("DisplayName", "Display name"),
      isFifo(name)
        ? f.check("ContentBasedDeduplication", "Content-based deduplication")
        : f.code("DeliveryPolicy", "Delivery policy", { json: true, hint: "How deliveries to URLs are retried." }),
    ],
    submit: async (values) => {
      for (const key of Object.keys(initial) as (keyof typeof initial)[])
        if (values[key] !== initial[key]) await setAttribute(name, key, String(values[key]));
      return "Saved.";
    },
  });
}

function Settings({ name, attributes: a }: { name: string; attributes: Attributes }): JSX.Element {
  const ResourceArn = arn("sns", name);
  const remove = () =>
    confirm({
      title: `Delete ${name}`,
      action: "Delete topic",
      text: "This deletes the topic and its subscriptions. Queues keep what was delivered to them.",
      name,
      run: () => sns("DeleteTopic", name).then(() => (go("topics"), `Deleted ${name}.`)),
    });
  return (
    <>
      <Panel title="Attributes" actions={<button onClick={() => editTopic(name, a)}>Edit attributes</button>}>
        <Facts
          rows={{
            ARN: <Id text={ResourceArn} what="ARN" />,
            DisplayName: a.DisplayName,
            ContentBasedDeduplication: a.ContentBasedDeduplication,
            DeliveryPolicy: a.DeliveryPolicy && <code>{a.DeliveryPolicy}</code>,
          }}
        />
      </Panel>
      <PolicyPanel service="sns" name={name} policy={a.Policy} save={(text) => setAttribute(name, "Policy", text)} />
      <TagsPanel
        load={async () =>
          fromTagList((await call<{ Tags?: TagList }>("sns", "ListTagsForResource", { ResourceArn })).Tags)
        }
        add={(tags) => call("sns", "TagResource", { ResourceArn, Tags: toTagList(tags) })}
        remove={(TagKeys) => call("sns", "UntagResource", { ResourceArn, TagKeys })}
      />
      <DangerZone>
        <button class="danger" onClick={remove}>
          Delete topic
        </button>
      </DangerZone>
    </>
  );
}

export function TopicPage({ name }: { name: string }): JSX.Element {
  const live = useLive(() => sns<{ Attributes: Attributes }>("GetTopicAttributes", name), [name], SLOWLY);
  const line = (label: string, colour: string, metric: string) => ({
    label,
    colour,
    source: sum("topics", name, metric),
  });
  return (
    <Page
      title={name}
      parent={["Topics", href(["topics"])]}
      badges={<Badge>{isFifo(name) ? "FIFO" : "Standard"}</Badge>}
      actions={
        <>
          <SpanSwitch />
          <button class="primary" onClick={() => publish(name)}>
            Publish message
          </button>
        </>
      }
    >
      <Loaded live={live}>
        {({ Attributes }) => (
          <>
            <div class="charts">
              <Chart
                title="Published and delivered, a minute"
                lines={[line("Published", "available", PUBLISHED), line("Delivered", "good", DELIVERED)]}
              />
              <Chart
                title="Not delivered, a minute"
                lines={[line("Filtered out", "muted", FILTERED), line("Failed", "bad", FAILED)]}
              />
            </div>
            <Tabs
              views={{
                Subscriptions: <TopicSubscriptions topic={name} />,
                Settings: <Settings name={name} attributes={Attributes} />,
              }}
            />
          </>
        )}
      </Loaded>
    </Page>
  );
}
