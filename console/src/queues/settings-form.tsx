// Creating a queue and editing its attributes.
import { arn, call, nameIn } from "../lib/api";
import { parseJson } from "../lib/format";
import { go } from "../lib/route";
import { type Choices, type Fields, Section } from "../ui/fields";
import { onceEach, openForm } from "../ui/form";
import { type Attributes, isFifo, queueNames, redriveIn, sqs } from "./model";

const NEW_QUEUE = "(new)";

function valuesOf(name: string, a: Attributes) {
  const allowed = parseJson<{ redrivePermission?: string; sourceQueueArns?: string[] }>(a.RedriveAllowPolicy);
  return {
    name,
    type: isFifo(name) ? "fifo" : "standard",
    visibility: a.VisibilityTimeout ?? "30",
    retention: a.MessageRetentionPeriod ?? "345600",
    delay: a.DelaySeconds ?? "0",
    wait: a.ReceiveMessageWaitTimeSeconds ?? "0",
    size: a.MaximumMessageSize ?? "1048576",
    longDelays: a.LongDelaysEnabled === "true",
    byContent: a.ContentBasedDeduplication === "true",
    scope: a.DeduplicationScope ?? "queue",
    throughput: a.FifoThroughputLimit ?? "perQueue",
    encryption: a.KmsMasterKeyId ? "kms" : a.SqsManagedSseEnabled === "false" ? "none" : "sqs",
    kmsKey: a.KmsMasterKeyId ?? "alias/aws/sqs",
    kmsReuse: a.KmsDataKeyReusePeriodSeconds ?? "300",
    deadLetters: redriveIn(a.RedrivePolicy).queue,
    receives: redriveIn(a.RedrivePolicy).receives,
    permission: allowed?.redrivePermission ?? "allowAll",
    sources: allowed?.sourceQueueArns?.map(nameIn).join(", ") ?? "",
  };
}
type Values = ReturnType<typeof valuesOf>;

const withSuffix = (v: Values, base: string) => (v.type === "fifo" && !isFifo(base) ? `${base}.fifo` : base);
const fullName = (v: Values) => withSuffix(v, v.name.trim());
const deadLetterName = (v: Values) =>
  v.deadLetters === NEW_QUEUE ? withSuffix(v, `${v.name.trim().replace(/\.fifo$/, "")}-dead`) : v.deadLetters;

/** An empty one is not set. */
function attributesOf(v: Values): Record<string, string> {
  const sourceQueueArns = v.sources.match(/[^\s,]+/g)?.map((name) => arn("sqs", name));
  const redrive = { deadLetterTargetArn: arn("sqs", deadLetterName(v)), maxReceiveCount: Number(v.receives) };
  const allowed = { redrivePermission: v.permission, ...(v.permission === "byQueue" && { sourceQueueArns }) };
  return {
    VisibilityTimeout: v.visibility,
    MessageRetentionPeriod: v.retention,
    DelaySeconds: v.delay,
    ReceiveMessageWaitTimeSeconds: v.wait,
    MaximumMessageSize: v.size,
    RedrivePolicy: v.deadLetters && JSON.stringify(redrive),
    RedriveAllowPolicy: v.permission === "allowAll" ? "" : JSON.stringify(allowed),
    SqsManagedSseEnabled: String(v.encryption === "sqs"),
    KmsMasterKeyId: v.encryption === "kms" ? v.kmsKey : "",
    ...(v.encryption === "kms" && { KmsDataKeyReusePeriodSeconds: v.kmsReuse }),
    ...(v.type === "fifo"
      ? {
          ContentBasedDeduplication: String(v.byContent),
          DeduplicationScope: v.scope,
          FifoThroughputLimit: v.throughput,
        }
      : { LongDelaysEnabled: String(v.longDelays) }),
  };
}

/** Only these are sent, so that a queue made here equals one that an SDK makes with the same settings. */
function changes(from: Values, to: Values): Record<string, string> {
  const before = attributesOf({ ...from, type: to.type });
  return Object.fromEntries(Object.entries(attributesOf(to)).filter(([name, value]) => before[name] !== value));
}

const ENCRYPTIONS: Choices = [
  ["sqs", "Server's key (SSE-SQS)"],
  ["kms", "Named key (SSE-KMS)"],
  ["none", "None"],
];
const PERMISSIONS: Choices = [
  ["allowAll", "Any queue"],
  ["byQueue", "Named queues"],
  ["denyAll", "No queue"],
];

function settingFields(f: Fields<Values>, v: Values) {
  const fifo = v.type === "fifo";
  const needed = (min: number, max: number, hint: string) => ({ min, max, hint, required: true });
  const targets = async (): Promise<Choices> => [
    ["", "None"],
    [NEW_QUEUE, "Create one"],
    ...(await queueNames()).filter((name) => isFifo(name) === fifo && name !== v.name),
  ];
  return (
    <>
      <Section title="Timings and size" />
      {f.number("visibility", "Visibility timeout (s)", needed(0, 43200, "How long a received message stays hidden."))}
      {f.number("retention", "Message retention period (s)", needed(60, 1209600, "345600 is 4 days; at most 14."))}
      {f.number("delay", "Delivery delay (s)", needed(0, 900, "Before a new message can be received."))}
      {f.number("wait", "Receive wait time (s)", needed(0, 20, "20 makes every receive a long poll."))}
      {f.number("size", "Maximum message size (bytes)", needed(1024, 1048576, "From 1 KiB to 1 MiB."))}
      {!fifo && f.check("longDelays", "Allow long delays", "A message may be delayed for up to the retention period.")}
      {fifo && (
        <>
          <Section title="FIFO" />
          {f.check("byContent", "Content-based deduplication", "Equal bodies within 5 minutes count as one message.")}
          {f.select("scope", "Deduplication scope", ["queue", "messageGroup"], { half: true })}
          {f.select("throughput", "Throughput limit", ["perQueue", "perMessageGroupId"], { half: true })}
        </>
      )}
      <Section title="Dead letters" />
      {f.pick("deadLetters", "Dead-letter queue", targets, {
        half: true,
        topic: v.type,
        hint: v.deadLetters === NEW_QUEUE ? `It will be ${deadLetterName(v)}.` : "Takes messages that keep failing.",
      })}
      {v.deadLetters && f.number("receives", "Maximum receives", needed(1, 1000, "Before a message is moved there."))}
      {f.select("permission", "May take dead letters from", PERMISSIONS, { half: true })}
      {v.permission === "byQueue" &&
        f.text("sources", "Source queues", { required: true, hint: "Names, with commas between." })}
      <Section title="Encryption" />
      {f.select("encryption", "Encryption at rest", ENCRYPTIONS)}
      {v.encryption === "kms" && f.text("kmsKey", "Key id or alias", { half: true, required: true })}
      {v.encryption === "kms" && f.number("kmsReuse", "Data key reuse period (s)", needed(60, 86400, ""))}
    </>
  );
}

function create(QueueName: string, Attributes: Record<string, string>): Promise<unknown> {
  return call("sqs", "CreateQueue", {
    QueueName,
    Attributes: { ...Attributes, ...(isFifo(QueueName) && { FifoQueue: "true" }) },
  });
}

function withDeadLetterQueue(save: (v: Values) => Promise<string>): (v: Values) => Promise<string> {
  const once = onceEach();
  return async (v) => {
    const name = deadLetterName(v);
    if (v.deadLetters === NEW_QUEUE) await once(name, () => create(name, { MessageRetentionPeriod: "1209600" }));
    return save(v);
  };
}

export function createQueue(): void {
  const initial = valuesOf("", {});
  const types: Choices = [
    ["standard", "Standard"],
    ["fifo", "FIFO: ordered, no duplicates"],
  ];
  openForm({
    title: "Create queue",
    action: "Create queue",
    initial,
    fields: (f, v) => (
      <>
        {f.text("name", "Name", {
          required: true,
          half: true,
          hint: v.type === "fifo" && "“.fifo” is added if missing.",
        })}
        {f.also(() => ({ deadLetters: "" })).select("type", "Type", types, { half: true })}
        {settingFields(f, v)}
      </>
    ),
    submit: withDeadLetterQueue(async (v) => {
      if (v.type !== "fifo" && isFifo(fullName(v))) throw new Error("A name that ends in .fifo needs the type FIFO.");
      await create(fullName(v), changes(initial, v));
      go("queues", fullName(v));
      return `Created ${fullName(v)}.`;
    }),
  });
}

export function editQueue(name: string, attributes: Attributes): void {
  const initial = valuesOf(name, attributes);
  openForm({
    title: `Edit ${name}`,
    action: "Save",
    initial,
    fields: settingFields,
    submit: withDeadLetterQueue(async (v) => {
      const Attributes = changes(initial, v);
      if (Object.keys(Attributes).length) await sqs("SetQueueAttributes", name, { Attributes });
      return "Saved.";
    }),
  });
}
