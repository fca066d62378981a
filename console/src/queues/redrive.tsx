// Redriving a whole dead-letter queue, as a move task on the server.
import type { JSX } from "preact";
import { arn, call, nameIn } from "../lib/api";
import { now } from "../lib/clock";
import { count, plural } from "../lib/format";
import { useLive } from "../lib/live";
import { numberIn } from "../ui/fields";
import { openForm } from "../ui/form";
import { Notice } from "../ui/layout";
import { act } from "../ui/toast";
import { destinationsFor } from "./bulk";
import type { Summary } from "./model";

interface Task {
  Status: string;
  TaskHandle?: string;
  DestinationArn?: string;
  FailureReason?: string;
  StartedTimestamp: number;
  ApproximateNumberOfMessagesMoved: number;
  ApproximateNumberOfMessagesToMove?: number;
}

const SHOWN_MS = 10 * 60_000;

export function redriveAll({ QueueName, Available }: Summary): void {
  openForm({
    title: `Redrive ${plural(Available, "dead letter")}`,
    action: "Start redrive",
    initial: { to: "", rate: "" },
    fields: (f) => [
      f.pick("to", "Destination", destinationsFor(QueueName), { half: true }),
      f.number("rate", "Messages a second", { min: 1, max: 500, placeholder: "No limit" }),
    ],
    submit: async ({ to, rate }) => {
      await call("sqs", "StartMessageMoveTask", {
        SourceArn: arn("sqs", QueueName),
        DestinationArn: to ? arn("sqs", to) : undefined,
        MaxNumberOfMessagesPerSecond: numberIn(rate),
      });
    },
  });
}

export function RedriveProgress({ queue }: { queue: string }): JSX.Element | null {
  const load = () => call<{ Results?: Task[] }>("sqs", "ListMessageMoveTasks", { SourceArn: arn("sqs", queue) });
  const task = useLive(load, [queue], 1000).data?.Results?.[0];
  if (!task) return null;
  const { ApproximateNumberOfMessagesMoved: moved, ApproximateNumberOfMessagesToMove: total = 0, Status } = task;
  const to = task.DestinationArn ? `to ${nameIn(task.DestinationArn)}` : "back";
  if (Status === "RUNNING" || Status === "CANCELLING") {
    const cancel = () => act(call("sqs", "CancelMessageMoveTask", { TaskHandle: task.TaskHandle }));
    return (
      <Notice>
        <span class="progress">
          Redriving: moved {count(moved)} of {count(total)} {to}.
          <progress aria-label="Redrive" value={moved} max={total} />
          <button class="small" onClick={cancel}>
            Cancel redrive
          </button>
        </span>
      </Notice>
    );
  }
  if (now() - task.StartedTimestamp > SHOWN_MS && Status !== "FAILED") return null;
  return (
    <Notice tone={Status === "FAILED" ? "bad" : Status === "COMPLETED" ? "good" : "plain"}>
      Redrive {Status.toLowerCase()}: moved {plural(moved, "message")} {to}. {task.FailureReason}
    </Notice>
  );
}
