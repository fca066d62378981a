import { functionArn, functionNames, lambda } from "../functions/model";
import { arn, call, optional } from "../lib/api";
import { pretty } from "../lib/format";
import { type Attributes, attributesOf, queueNames, redriveIn, sqs } from "../queues/model";
import { topicConsent, withStatement } from "../shared/policy";
import type { Choices, Fields } from "../ui/fields";
import { confirm, openForm } from "../ui/form";
import { act } from "../ui/toast";
import { sns, subscriptionAttributes, topicNames } from "./model";

function valuesOf(topic: string, protocol: string, endpoint: string, a: Attributes = {}) {
  return {
    topic,
    protocol,
    endpoint,
    consent: true,
    raw: a.RawMessageDelivery === "true",
    filter: a.FilterPolicy === "{}" ? "" : pretty(a.FilterPolicy),
    scope: a.FilterPolicyScope ?? "MessageAttributes",
    deadLetters: redriveIn(a.RedrivePolicy).queue,
  };
}
type Values = ReturnType<typeof valuesOf>;

function changes(from: Values, to: Values): [string, string][] {
  const attributes = (v: Values): Record<string, string> => ({
    RawMessageDelivery: String(v.raw && v.protocol !== "lambda"),
    FilterPolicyScope: v.scope,
    FilterPolicy: v.filter.trim(),
    RedrivePolicy: v.deadLetters && JSON.stringify({ deadLetterTargetArn: arn("sqs", v.deadLetters) }),
  });
  return Object.entries(attributes(to)).filter(([name, value]) => attributes(from)[name] !== value);
}

const SCOPES: Choices = [
  ["MessageAttributes", "Attributes"],
  ["MessageBody", "The JSON body"],
];

const deliveryFields = (f: Fields<Values>, v: Values) => (
  <>
    {v.protocol !== "lambda" && f.check("raw", "Raw message delivery", "The message itself, not wrapped in JSON.")}
    {f.code("filter", "Filter policy", {
      json: true,
      rows: 4,
      placeholder: '{"price": [{"numeric": [">", 100]}]}',
      hint: "Only messages that match are delivered. Leave it empty for all.",
    })}
    {f.select("scope", "Filter on", SCOPES, { half: true })}
    {f.pick("deadLetters", "Failed deliveries go to", async () => [["", "Nowhere"], ...(await queueNames())], {
      half: true,
      hint: v.deadLetters && "That queue's policy will be made to allow the topic.",
    })}
  </>
);

export async function addConsent(topic: string, queue: string): Promise<void> {
  const Policy = withStatement((await attributesOf(queue)).Policy, topicConsent(arn("sqs", queue), arn("sns", topic)));
  await sqs("SetQueueAttributes", queue, { Attributes: { Policy } });
}

async function addFunctionConsent(topic: string, name: string): Promise<void> {
  const StatementId = `topic-${topic.replace(".", "-")}`.slice(0, 100);
  const { Policy = "" } = await optional(lambda<{ Policy?: string }>("GetPolicy", name), { Policy: "" });
  if (Policy.includes(`"${StatementId}"`)) return;
  const grant = { StatementId, Action: "lambda:InvokeFunction", Principal: "sns.amazonaws.com" };
  await lambda("AddPermission", name, { ...grant, SourceArn: arn("sns", topic) });
}

function endpointFields(f: Fields<Values>, { protocol }: Values) {
  const protocols: Choices = [
    ["sqs", "A queue"],
    ["lambda", "A function"],
    ["http", "A URL"],
  ];
  const o = { half: true, required: true, topic: protocol };
  return (
    <>
      {f.also(() => ({ endpoint: "" })).select("protocol", "Deliver to", protocols, o)}
      {protocol === "sqs" && f.pick("endpoint", "Queue", queueNames, o)}
      {protocol === "lambda" && f.pick("endpoint", "Function", functionNames, o)}
      {protocol === "http" && f.text("endpoint", "URL", { ...o, hint: "It must confirm the subscription." })}
    </>
  );
}

/** From a topic's page or a queue's: the form asks for the other end. */
export function subscribe({ topic = "", queue = "" }): void {
  const initial = valuesOf(topic, "sqs", queue);
  openForm({
    title: topic ? `Subscribe to ${topic}` : `Subscribe ${queue} to a topic`,
    action: "Subscribe",
    initial,
    fields: (f, v) => (
      <>
        {topic ? endpointFields(f, v) : f.pick("topic", "Topic", topicNames, { required: true })}
        {v.protocol !== "http" &&
          f.check(
            "consent",
            "Add its consent",
            `Lets this topic into the ${v.protocol === "sqs" ? "queue" : "function"}'s policy. Without that, nothing is delivered.`,
          )}
        {deliveryFields(f, v)}
      </>
    ),
    submit: async (v) => {
      const Protocol = v.protocol === "http" && /^https:/i.test(v.endpoint) ? "https" : v.protocol;
      const Endpoint = { sqs: arn("sqs", v.endpoint), lambda: functionArn(v.endpoint) }[Protocol] ?? v.endpoint;
      await sns("Subscribe", v.topic, { Protocol, Endpoint, Attributes: Object.fromEntries(changes(initial, v)) });
      if (v.consent && Protocol === "sqs") await addConsent(v.topic, v.endpoint);
      if (v.consent && Protocol === "lambda") await addFunctionConsent(v.topic, v.endpoint);
      if (v.deadLetters) await addConsent(v.topic, v.deadLetters);
      return "Subscribed.";
    },
  });
}

export function editSubscription(topic: string, SubscriptionArn: string): void {
  const open = (a: Attributes) => {
    const initial = valuesOf(topic, a.Protocol ?? "", a.Endpoint ?? "", a);
    openForm({
      title: "Edit subscription",
      action: "Save",
      initial,
      fields: deliveryFields,
      submit: async (v) => {
        // A nested filter is valid only on the body, so the scope changes before such a filter comes or after it goes.
        const ordered = v.scope === "MessageBody" ? changes(initial, v) : changes(initial, v).reverse();
        for (const [AttributeName, AttributeValue] of ordered)
          await call("sns", "SetSubscriptionAttributes", { SubscriptionArn, AttributeName, AttributeValue });
        if (v.deadLetters && v.deadLetters !== initial.deadLetters) await addConsent(topic, v.deadLetters);
        return "Saved.";
      },
    });
  };
  act(subscriptionAttributes(SubscriptionArn).then(open));
}

export function unsubscribe(topic: string, SubscriptionArn: string, endpoint: string): void {
  confirm({
    title: "Unsubscribe",
    action: "Unsubscribe",
    text: `${endpoint} will get no more messages from ${topic}.`,
    run: () => call("sns", "Unsubscribe", { SubscriptionArn }).then(() => "Unsubscribed."),
  });
}
