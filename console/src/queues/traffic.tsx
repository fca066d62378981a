// Sending, and really receiving.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { plural } from "../lib/format";
import { BLANK_DRAFT, draftFields, draftInput } from "../shared/message-fields";
import { openDialog } from "../ui/dialog";
import { numberIn } from "../ui/fields";
import { Form, openForm } from "../ui/form";
import { Empty, Notice } from "../ui/layout";
import { buttons, Table } from "../ui/table";
import { act } from "../ui/toast";
import { MessageDetails } from "./message";
import { isFifo, type Message, receivesOf, sqs } from "./model";

export function sendMessage(queue: string): void {
  const fifo = isFifo(queue);
  openForm({
    title: `Send a message to ${queue}`,
    action: "Send",
    initial: BLANK_DRAFT,
    fields: (f) =>
      draftFields(f, fifo, !fifo && f.number("extra", "Delay (s)", { min: 0, placeholder: "The queue's" })),
    submit: async (draft) => {
      const input = { ...draftInput(draft), MessageBody: draft.body, DelaySeconds: numberIn(draft.extra) };
      return `Sent ${(await sqs<Message>("SendMessage", queue, input)).MessageId}.`;
    },
  });
}

function Poll({ queue }: { queue: string }): JSX.Element {
  const [held, setHeld] = useState<Message[]>();
  const settle = (m: Message, action: string, input: object, done: string) => () =>
    act(
      sqs(action, queue, { ReceiptHandle: m.ReceiptHandle, ...input }).then(() =>
        setHeld((now) => now?.filter((other) => other !== m)),
      ),
      done,
    );
  const inspect = (m: Message) => () =>
    openDialog(
      "Message",
      () => (
        <div class="content">
          <MessageDetails message={m} />
        </div>
      ),
      true,
    );
  return (
    <>
      <Form
        action="Poll"
        initial={{ count: "10", wait: "5", visibility: "30" }}
        fields={(f) => (
          <>
            <Notice>
              This is a real receive. It hides messages from your consumers, and counts towards dead-lettering. To only
              look, use the Messages tab.
            </Notice>
            <div class="row">
              {f.number("count", "Messages", { min: 1, max: 10, required: true })}
              {f.number("wait", "Wait up to (s)", { min: 0, max: 20, required: true })}
              {f.number("visibility", "Hide for (s)", { min: 0, max: 43200, required: true })}
            </div>
          </>
        )}
        submit={async (v, job) => {
          const input = {
            MaxNumberOfMessages: Number(v.count),
            WaitTimeSeconds: Number(v.wait),
            VisibilityTimeout: Number(v.visibility),
            AttributeNames: ["All"],
            MessageAttributeNames: ["All"],
          };
          job.report("Waiting for messages");
          const { Messages = [] } = await sqs<{ Messages?: Message[] }>("ReceiveMessage", queue, input, job.signal);
          setHeld((now = []) => [
            ...Messages,
            ...now.filter((m) => !Messages.some((n) => n.MessageId === m.MessageId)),
          ]);
          return `Received ${plural(Messages.length, "message")}.`;
        }}
      />
      {held && (
        <div class="content">
          <Table
            of="received messages"
            rows={held}
            id={(m) => m.MessageId}
            empty={<Empty title="No messages in hand" />}
            columns={[
              { title: "Body", kind: "wide clipped", cell: (m) => <span class="preview">{m.Body.slice(0, 200)}</span> },
              { title: "Receives", kind: "number minor", cell: receivesOf },
              buttons<Message>(
                (m) => m.MessageId,
                (m) => ({
                  Inspect: inspect(m),
                  Release: settle(m, "ChangeMessageVisibility", { VisibilityTimeout: 0 }, "Released."),
                  Delete: settle(m, "DeleteMessage", {}, "Deleted."),
                }),
              ),
            ]}
          />
        </div>
      )}
    </>
  );
}

export const pollMessages = (queue: string): void => openDialog(`Poll ${queue}`, () => <Poll queue={queue} />, true);
