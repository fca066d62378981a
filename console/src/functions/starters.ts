// What a new function and its test event begin as.
import { arn } from "../lib/api";

const NODE = `exports.handler = async (event) => {
  for (const record of event.Records) {
    console.log("Processing", record.messageId, record.body);
  }
  // Returning deletes the whole batch. Throwing brings all of it back.
};
`;

const PYTHON = `def handler(event, context):
    for record in event["Records"]:
        print("Processing", record["messageId"], record["body"])
    # Returning deletes the whole batch. Raising brings all of it back.
`;

export const INTERPRETED = ["nodejs22.x", "python3.13"];
export const RUNTIMES = [...INTERPRETED, "provided.al2023"];
export const starterFor = (runtime: string): string => (runtime.startsWith("python") ? PYTHON : NODE);

export function fileNameFor(runtime: string, handler: string, source: string): string {
  const extension = runtime.startsWith("python") ? "py" : /^(import|export)\s/m.test(source) ? "mjs" : "js";
  return `${handler.replace(/\..*/, "")}.${extension}`;
}

export function sampleEvent(): string {
  const record = {
    messageId: "test-1",
    body: "Hello",
    attributes: { ApproximateReceiveCount: "1" },
    messageAttributes: {},
    eventSource: "aws:sqs",
    eventSourceARN: arn("sqs", "test"),
  };
  return JSON.stringify({ Records: [record] }, null, 2);
}
