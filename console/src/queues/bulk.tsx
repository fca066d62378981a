// Deleting and redriving chosen messages, or all that match a search.
import { arn } from "../lib/api";
import { count, plural } from "../lib/format";
import type { Choices } from "../ui/fields";
import { confirm, type Job, openForm } from "../ui/form";
import { isFifo, queueNames, sqs } from "./model";

export interface Choice {
  queue: string;
  conditions: object;
  /** As in "3 messages". */
  what: string;
  after: () => void;
}

interface Progress {
  Deleted?: number;
  Moved?: number;
  Skipped?: number;
  Scanned: number;
  NextToken?: string;
}

async function throughQueue(action: string, choice: Choice, input: object, job: Job) {
  let [done, skipped, scanned] = [0, 0, 0];
  let NextToken: string | undefined;
  do {
    const page = await sqs<Progress>(action, choice.queue, { ...choice.conditions, ...input, NextToken });
    done += page.Deleted ?? page.Moved ?? 0;
    skipped += page.Skipped ?? 0;
    scanned += page.Scanned;
    NextToken = page.NextToken;
    job.report(`${count(done)} done, of ${count(scanned)} examined`);
  } while (NextToken && !job.signal.aborted);
  choice.after();
  return { done: plural(done, "message"), skipped };
}

export function deleteMessages(choice: Choice): void {
  confirm({
    title: "Delete messages",
    action: "Delete",
    text: `This deletes ${choice.what} in ${choice.queue} for good.`,
    name: "MessageIds" in choice.conditions ? "" : choice.queue,
    run: async (job) => `Deleted ${(await throughQueue("DeleteMatchingMessages", choice, {}, job)).done}.`,
  });
}

export const destinationsFor = (queue: string) => async (): Promise<Choices> => [
  ["", "The queue that each came from"],
  ...(await queueNames()).filter((name) => name !== queue && isFifo(name) === isFifo(queue)),
];

export function redriveMessages(choice: Choice): void {
  openForm({
    title: `Redrive ${choice.what}`,
    action: "Redrive",
    initial: { to: "" },
    fields: (f) => f.pick("to", "Destination", destinationsFor(choice.queue)),
    submit: async ({ to }, job) => {
      const input = { DestinationArn: to ? arn("sqs", to) : undefined };
      const { done, skipped } = await throughQueue("RedriveMatchingMessages", choice, input, job);
      if (skipped) throw new Error(`Moved ${done}. Left ${count(skipped)} that are in flight or have no source queue.`);
      return `Moved ${done}.`;
    },
  });
}
