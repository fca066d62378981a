// Policies: their JSON editor, and a form for the usual grants on a queue or topic.
import type { JSX } from "preact";
import { arn } from "../lib/api";
import { parseJson, pretty } from "../lib/format";
import { listPrincipals } from "../access/model";
import { topicNames } from "../topics/model";
import { openForm } from "../ui/form";
import { Empty, Panel } from "../ui/layout";
import { Code } from "../ui/text";

export const policyOf = (...Statement: object[]): string =>
  JSON.stringify({ Version: "2012-10-17", Statement }, null, 2);

/** Adds a statement, unless the policy has it already. */
export function withStatement(policy: string | undefined, statement: object): string {
  const old = parseJson<{ Statement?: object | object[] }>(policy) ?? {};
  const others = [old.Statement ?? []].flat().filter((other) => JSON.stringify(other) !== JSON.stringify(statement));
  return JSON.stringify({ Version: "2012-10-17", ...old, Statement: [...others, statement] });
}

export const topicConsent = (queueArn: string, topicArn: string): object => ({
  Effect: "Allow",
  Principal: { Service: "sns.amazonaws.com" },
  Action: "sqs:SendMessage",
  Resource: queueArn,
  Condition: { ArnEquals: { "aws:SourceArn": topicArn } },
});

export function editPolicy(title: string, policy: string | undefined, save: (text: string) => Promise<unknown>): void {
  openForm({
    title,
    action: "Save",
    wide: true,
    initial: { text: pretty(policy) },
    fields: (f) => f.code("text", "Policy", { json: true, rows: 20 }),
    submit: ({ text }) => save(text.trim()).then(() => "Saved."),
  });
}

const GRANTS: Record<string, Record<string, string[]>> = {
  sqs: {
    Send: ["SendMessage", "GetQueueUrl", "GetQueueAttributes"],
    "Receive and delete": [
      "ReceiveMessage",
      "DeleteMessage",
      "ChangeMessageVisibility",
      "GetQueueUrl",
      "GetQueueAttributes",
    ],
    "Do anything": ["*"],
  },
  sns: { Publish: ["Publish"], Subscribe: ["Subscribe"] },
};

interface Props {
  service: "sqs" | "sns";
  name: string;
  policy?: string;
  save: (text: string) => Promise<unknown>;
}

function addGrant({ service, name, policy, save }: Props): void {
  const grants = GRANTS[service] ?? {};
  const principals = async (kind: "User" | "Role") =>
    (await listPrincipals(kind)).map((p): [string, string] => [p.Arn, p.name]);
  openForm({
    title: `Grant access to ${name}`,
    action: "Grant",
    initial: { kind: "User", who: "", what: Object.keys(grants)[0] ?? "" },
    fields: (f, { kind }) => (
      <>
        {f
          .also(() => ({ who: "" }))
          .select("kind", "To a", service === "sqs" ? ["User", "Role", "Topic"] : ["User", "Role"], { half: true })}
        {f.pick("who", "Name", () => (kind === "User" || kind === "Role" ? principals(kind) : topicNames()), {
          half: true,
          required: true,
          topic: kind,
        })}
        {kind !== "Topic" && f.select("what", "Who may", Object.keys(grants))}
      </>
    ),
    submit: async ({ kind, who, what }) => {
      const Resource = arn(service, name);
      const AWS = who.startsWith("arn:") ? who : arn("iam", `${kind.toLowerCase()}/${who}`);
      const Action = grants[what]?.map((action) => `${service}:${action}`);
      const grant = { Effect: "Allow", Principal: { AWS }, Action, Resource };
      await save(withStatement(policy, kind === "Topic" ? topicConsent(Resource, arn("sns", who)) : grant));
      return "Granted.";
    },
  });
}

export const PolicyPanel = (props: Props): JSX.Element => (
  <Panel
    title="Access policy"
    actions={
      <>
        <button onClick={() => addGrant(props)}>Grant access</button>
        <button onClick={() => editPolicy(`Policy of ${props.name}`, props.policy, props.save)}>Edit JSON</button>
      </>
    }
  >
    {props.policy ? (
      <Code text={pretty(props.policy)} what="the policy" />
    ) : (
      <Empty title="No policy">Only root, and users and roles whose own policies allow it, have access.</Empty>
    )}
  </Panel>
);
