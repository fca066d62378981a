// Queues as the server describes them, and what is wrong with them in words.
import { call, list, nameIn } from "../lib/api";
import { duration, parseJson, plural } from "../lib/format";

export interface Summary {
  QueueName: string;
  QueueUrl: string;
  FifoQueue: boolean;
  Paused: boolean;
  Available: number;
  InFlight: number;
  Delayed: number;
  OldestAgeMs: number;
  SinceLastReceiveMs?: number;
  DeadLetterQueue?: string;
  MaxReceiveCount?: number;
  Expired: number;
  /** In a cluster. */
  Shard?: number;
  /** Why its shard gave no counts. They are then zeroes, which are not to be shown. */
  Unavailable?: string;
}

export type Attributes = Record<string, string | undefined>;

export const sqs = <T = unknown>(action: string, queue: string, input = {}, signal?: AbortSignal): Promise<T> =>
  call<T>("sqs", action, { QueueUrl: queue, ...input }, signal);

const UNCOUNTED = { Available: 0, InFlight: 0, Delayed: 0, OldestAgeMs: 0, Expired: 0 };

export async function listSummaries(): Promise<Summary[]> {
  const queues = await list<Summary>("sqs", "ListQueueSummaries", "Queues", { MaxResults: 1000 });
  return queues.map((q) => (q.Unavailable ? { ...q, ...UNCOUNTED } : q));
}

export async function queueNames(): Promise<string[]> {
  return (await list<string>("sqs", "ListQueues", "QueueUrls", { MaxResults: 1000 })).map(nameIn);
}

export async function attributesOf(queue: string): Promise<Attributes> {
  return (await sqs<{ Attributes: Attributes }>("GetQueueAttributes", queue, { AttributeNames: ["All"] })).Attributes;
}

export const isFifo = (name: string): boolean => name.endsWith(".fifo");
export const depthOf = (q: Summary): number => q.Available + q.InFlight + q.Delayed;

export function redriveIn(policy?: string): { queue: string; receives: string } {
  const parsed = parseJson<{ deadLetterTargetArn?: string; maxReceiveCount?: number | string }>(policy);
  return { queue: nameIn(parsed?.deadLetterTargetArn ?? ""), receives: String(parsed?.maxReceiveCount ?? 5) };
}

export interface Trouble {
  tone: "bad" | "warn";
  /** To stand beside the name. */
  words: string;
  /** To follow the name in a sentence. */
  sentence: string;
}

const NEGLECTED_MS = 5 * 60_000;
const BEHIND_MS = 15 * 60_000;

/** `sources` are the queues whose dead letters it takes. */
export function troubleOf(q: Summary, sources: string[] = []): Trouble | undefined {
  if (q.Unavailable)
    return { tone: "bad", words: "not answering", sentence: `is on shard ${q.Shard}, which does not answer.` };
  const waiting = plural(q.Available, "message");
  if (sources.length && q.Available) {
    const words = plural(q.Available, "dead letter");
    const from = sources.length > 3 ? plural(sources.length, "queue") : sources.join(", ");
    return { tone: "bad", words, sentence: `holds ${words} from ${from}.` };
  }
  if (q.Paused) return { tone: "warn", words: "paused", sentence: `is paused, with ${waiting} waiting.` };
  if (!q.Available) return undefined;
  // The oldest message may be a delayed one, for which nobody could have asked yet.
  const idleMs = Math.min(q.SinceLastReceiveMs ?? Infinity, q.OldestAgeMs);
  if (idleMs >= NEGLECTED_MS) {
    const words = `no receives ${q.SinceLastReceiveMs === undefined ? "since the server started" : `for ${duration(idleMs)}`}`;
    return { tone: "warn", words, sentence: `has ${waiting} waiting, and ${words}.` };
  }
  if (q.OldestAgeMs < BEHIND_MS || q.Delayed) return undefined;
  const age = duration(q.OldestAgeMs);
  return { tone: "warn", words: `${age} behind`, sentence: `is behind: the oldest of its ${waiting} is ${age} old.` };
}

export type Queue = Summary & { sources?: string[]; trouble?: Trouble };

export async function listQueues(): Promise<Queue[]> {
  const queues: Queue[] = await listSummaries();
  const byName = new Map(queues.map((q) => [q.QueueName, q]));
  for (const q of queues) {
    const target = byName.get(q.DeadLetterQueue ?? "");
    if (target) (target.sources ??= []).push(q.QueueName);
  }
  for (const q of queues) q.trouble = troubleOf(q, q.sources);
  return queues;
}

export interface Message {
  MessageId: string;
  Body: string;
  BodyBytes?: number;
  State?: "Available" | "InFlight" | "Delayed";
  ReceiptHandle?: string;
  Attributes?: Attributes;
  MessageAttributes?: Record<string, { DataType: string; StringValue?: string; BinaryValue?: string }>;
  VisibleTimestamp?: number;
  LastReceiveTimestamp?: number;
  ExpiresTimestamp?: number;
}

export interface BlockedGroup {
  MessageGroupId: string;
  Waiting: number;
  Message: Message;
}

export async function blockedGroups(queue: string): Promise<BlockedGroup[]> {
  return (await sqs<{ Groups: BlockedGroup[] }>("ListBlockedGroups", queue, { MaxBodyBytes: 200 })).Groups;
}

export const receivesOf = (m: Message): number => Number(m.Attributes?.ApproximateReceiveCount ?? 0);
/** Every busy group waits behind a message. It is stuck only once that message has come back unprocessed. */
export const isStuck = (group: BlockedGroup): boolean => receivesOf(group.Message) > 1;
