// Usage: driver.mjs TASK SUBJECT SECONDS. Prints one run's figures as JSON, for bench/functions.py.
import { fork, spawnSync } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Lambda } from "@aws-sdk/client-lambda";
import { SQS } from "@aws-sdk/client-sqs";
import { Consumer } from "sqs-consumer";

const PROCESSES = 2; // as the functions in sluice.yaml reserve
const WARM_UP_MS = 1000;

const [task, subject, seconds] = process.argv.slice(2);
const client = { endpoint: process.env.AWS_ENDPOINT_URL, region: "us-east-1" };
const [sqs, lambda] = [new SQS(client), new Lambda(client)];
const url = (name) => `${client.endpoint}/000000000000/${name}`;
const percentile = (numbers, share) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length * share)];

/** These two return the function that stops them. */
async function startConsumers() {
  const children = Array.from({ length: PROCESSES }, () => fork(process.argv[1], ["consume"]));
  await Promise.all(children.map((child) => once(child, "message")));
  return () => children.forEach((child) => child.kill());
}

async function startTrigger() {
  const EventSourceArn = "arn:aws:sqs:us-east-1:000000000000:backlog";
  const { UUID } = await lambda.createEventSourceMapping({ FunctionName: subject, EventSourceArn });
  return () => lambda.deleteEventSourceMapping({ UUID });
}

async function backlog() {
  const name = "ApproximateNumberOfMessages";
  const reply = await sqs.getQueueAttributes({ QueueUrl: url("backlog"), AttributeNames: [name] });
  return { left: Number(reply.Attributes[name]), ms: performance.now() };
}

async function rate() {
  const stop = await (subject === "sqs-consumer" ? startConsumers() : startTrigger());
  await sleep(WARM_UP_MS);
  const before = await backlog();
  await sleep(seconds * 1000);
  const after = await backlog();
  await stop();
  if (!after.left) throw new Error("The backlog ran out.");
  return { "messages/s": ((before.left - after.left) / (after.ms - before.ms)) * 1000 };
}

async function invoke(FunctionName) {
  const reply = await lambda.invoke({ FunctionName, Payload: "{}" });
  if (reply.FunctionError) throw new Error(reply.Payload.transformToString());
  return JSON.parse(reply.Payload.transformToString());
}

/** A whole Invoke, with the unpacking of the code; or, for a program's path, its run on an empty script. */
async function cold() {
  const isBare = subject.startsWith("/");
  const times = [];
  for (const end = Date.now() + seconds * 1000; Date.now() < end; ) {
    if (!isBare) await lambda.updateFunctionConfiguration({ FunctionName: subject });
    await sleep(50);
    const start = performance.now();
    if (isBare) spawnSync(subject, ["/dev/null"], { env: {} });
    else await invoke(subject);
    times.push(performance.now() - start);
  }
  return { "start ms": percentile(times, 0.5) };
}

/** From just before the SDK's send, one message at a time. */
async function latency() {
  const name = `${subject}-timing`;
  await invoke(name);
  for (const end = Date.now() + seconds * 1000; Date.now() < end; await sleep(5)) {
    await sqs.sendMessage({ QueueUrl: url(name), MessageBody: String(process.hrtime.bigint()) });
  }
  await sleep(500);
  const delays = await invoke(name);
  return { "p50 ms": percentile(delays, 0.5), "p99 ms": percentile(delays, 0.99) };
}

if (task === "consume") {
  Consumer.create({ sqs, queueUrl: url("backlog"), batchSize: 10, handleMessageBatch: async (all) => all }).start();
  process.on("disconnect", () => process.exit()).send("started");
} else {
  console.log(JSON.stringify(await { rate, cold, latency }[task]()));
}
