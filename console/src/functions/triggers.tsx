import type { JSX } from "preact";
import { arn, call, nameIn } from "../lib/api";
import { useLive } from "../lib/live";
import { queueNames } from "../queues/model";
import { type Fields, numberIn, Section } from "../ui/fields";
import { confirm, openForm } from "../ui/form";
import { Badge, Empty, Link, Loaded, Notice, Panel } from "../ui/layout";
import { buttons, type Column, Table } from "../ui/table";
import { act } from "../ui/toast";
import { functionNames, listTriggers, type Trigger } from "./model";

const PARTIAL = "ReportBatchItemFailures";

function valuesOf(queue: string, name: string, t?: Trigger) {
  return {
    queue,
    name,
    batch: String(t?.BatchSize ?? 10),
    window: String(t?.MaximumBatchingWindowInSeconds ?? 0),
    concurrency: String(t?.ScalingConfig?.MaximumConcurrency ?? ""),
    partial: t?.FunctionResponseTypes?.includes(PARTIAL) ?? false,
    filters: t?.FilterCriteria?.Filters ?? [],
  };
}
type Values = ReturnType<typeof valuesOf>;

const inputOf = (v: Values) => ({
  BatchSize: Number(v.batch),
  MaximumBatchingWindowInSeconds: Number(v.window),
  ScalingConfig: { MaximumConcurrency: numberIn(v.concurrency) },
  FunctionResponseTypes: v.partial ? [PARTIAL] : [],
  FilterCriteria: { Filters: v.filters },
});

const batchFields = (f: Fields<Values>, v: Values) => (
  <>
    <Notice>
      When the function succeeds, the whole batch is deleted{v.partial && ", except for the messages it reports"}. So
      its handler must loop over every one of the Records. When it fails, the whole batch comes back.
    </Notice>
    <div class="row">
      {f.number("batch", "Batch size", { min: 1, max: 10000, required: true })}
      {f.number("window", "Batch window (s)", { min: 0, max: 300, required: true })}
      {f.number("concurrency", "Maximum concurrency", { min: 2, max: 1000, placeholder: "No limit" })}
    </div>
    {f.check(
      "partial",
      "Report batch item failures",
      "The handler may return batchItemFailures, to get only those back.",
    )}
    <Section title="Filters" />
    {v.filters.length > 0 && <Notice tone="warn">Messages that match no filter are deleted unprocessed.</Notice>}
    {f.rows("filters", "filter", { Pattern: "" }, (row) =>
      row.text("Pattern", "Pattern", { required: true, placeholder: '{"body": {"kind": ["pizza"]}}' }),
    )}
  </>
);

function addTrigger(queue: string, name: string): void {
  openForm({
    title: "Add trigger",
    action: "Add trigger",
    initial: valuesOf(queue, name),
    fields: (f, v) => [
      queue
        ? f.pick("name", "Function", functionNames, { required: true })
        : f.pick("queue", "Queue", queueNames, { required: true }),
      batchFields(f, v),
    ],
    submit: async (v) => {
      await call("lambda", "CreateEventSourceMapping", {
        FunctionName: v.name,
        EventSourceArn: arn("sqs", v.queue),
        ...inputOf(v),
      });
      return "Added the trigger.";
    },
  });
}

function actionsOf(t: Trigger): Record<string, () => void> {
  const update = (input: object) => call("lambda", "UpdateEventSourceMapping", { UUID: t.UUID, ...input });
  const Enabled = t.State !== "Enabled";
  return {
    Edit: () =>
      openForm({
        title: "Edit trigger",
        action: "Save",
        initial: valuesOf("", "", t),
        fields: batchFields,
        submit: (v) => update(inputOf(v)).then(() => "Saved."),
      }),
    [Enabled ? "Enable" : "Disable"]: () => act(update({ Enabled })),
    Remove: () =>
      confirm({
        title: "Remove trigger",
        action: "Remove",
        text: `${nameIn(t.FunctionArn)} will get no more messages from ${nameIn(t.EventSourceArn)}.`,
        run: () => call("lambda", "DeleteEventSourceMapping", { UUID: t.UUID }).then(() => "Removed the trigger."),
      }),
  };
}

/** Of one queue, or of one function. */
export function TriggersPanel({ queue = "", name = "" }: { queue?: string; name?: string }): JSX.Element {
  const only = queue ? { EventSourceArn: arn("sqs", queue) } : { FunctionName: name };
  const otherEnd = (t: Trigger) => nameIn(queue ? t.FunctionArn : t.EventSourceArn);
  const columns: Column<Trigger>[] = [
    {
      title: queue ? "Function" : "Queue",
      cell: (t) => <Link to={queue ? "functions" : "queues"} name={otherEnd(t)} />,
    },
    {
      title: "State",
      cell: (t) => <Badge tone={t.State === "Enabled" ? "good" : "plain"}>{t.State.toLowerCase()}</Badge>,
    },
    { title: "Batch size", kind: "number", cell: (t) => t.BatchSize },
    {
      title: "Filters",
      kind: "minor",
      cell: (t) => t.FilterCriteria?.Filters?.map((f, i) => <code key={i}>{f.Pattern} </code>),
    },
    buttons(otherEnd, actionsOf),
  ];
  const empty = <Empty title="No triggers">A trigger hands a queue's messages to a function, in batches.</Empty>;
  return (
    <Panel title="Triggers" actions={<button onClick={() => addTrigger(queue, name)}>Add trigger</button>}>
      <Loaded live={useLive(() => listTriggers(only), [only], 5000)}>
        {(rows) => <Table of="triggers" rows={rows} id={(t) => t.UUID} columns={columns} empty={empty} />}
      </Loaded>
    </Panel>
  );
}
