// Passes on what it is given, to the FIFO queue in RESULTS. Now and then it fails, crashes, hangs or leaves a child.
const { spawn } = require("node:child_process");
const { createHash, createHmac } = require("node:crypto");
const http = require("node:http");

const { env } = process;
const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const hmac = (key, text) => createHmac("sha256", key).update(text).digest();

// An SDK would take most of the run's CPU, in loading after each kill.
function signed(body) {
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
  const headers = {
    host: new URL(env.AWS_ENDPOINT_URL).host,
    "x-amz-date": time,
    "x-amz-security-token": env.AWS_SESSION_TOKEN,
    "x-amz-target": "AmazonSQS.SendMessage",
  };
  const names = Object.keys(headers).join(";");
  const lines = Object.entries(headers).map((header) => header.join(":"));
  const request = ["POST", "/", "", ...lines, "", names, sha256(body)].join("\n");
  const scope = `${time.slice(0, 8)}/${env.AWS_REGION}/sqs/aws4_request`;
  const key = scope.split("/").reduce(hmac, `AWS4${env.AWS_SECRET_ACCESS_KEY}`);
  const signature = hmac(key, ["AWS4-HMAC-SHA256", time, scope, sha256(request)].join("\n")).toString("hex");
  const proof = `Credential=${env.AWS_ACCESS_KEY_ID}/${scope}, SignedHeaders=${names}, Signature=${signature}`;
  return { ...headers, "content-type": "application/x-amz-json-1.0", authorization: `AWS4-HMAC-SHA256 ${proof}` };
}

const send = (labels) =>
  new Promise((resolve, reject) => {
    const message = { QueueUrl: env.RESULTS, MessageBody: JSON.stringify(labels) };
    const body = JSON.stringify({ ...message, MessageGroupId: "all", MessageDeduplicationId: `${Math.random()}` });
    const answered = (reply) =>
      reply.resume().on("end", () => (reply.statusCode === 200 ? resolve() : reject(new Error(reply.statusCode))));
    http.request(env.AWS_ENDPOINT_URL, { method: "POST", headers: signed(body) }, answered).on("error", reject).end(body);
  });

let child;

exports.handler = async ({ Records }) => {
  child ??= spawn("sleep", ["86400"], { detached: true, stdio: "ignore" });
  const reliable = "Sns" in Records[0]; // a failed event would come back only after minutes
  const luck = reliable ? 1 : Math.random();
  if (luck < 0.01) process.exit(1);
  if (luck < 0.015) await new Promise((resolve) => setTimeout(resolve, 60000));
  // In a FIFO queue, all that follows a failure must fail too.
  const handled = luck < 0.2 ? Math.floor(Math.random() * Records.length) : Records.length;
  const labels = Records.slice(0, handled).map((record) => (record.body ?? record.Sns.Message).split(" ")[0]);
  console.log("relayed", labels.join(" "));
  await send(labels);
  return { batchItemFailures: Records.slice(handled).map((record) => ({ itemIdentifier: record.messageId })) };
};
