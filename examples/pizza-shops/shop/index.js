// Makes each pizza of a batch. Returning deletes the whole batch, so it must not stop at the first.
const { setTimeout: sleep } = require("node:timers/promises");

const BAKING_MS = 100;

/** @param {{ Records: { body: string, attributes: Record<string, string> }[] }} event */
exports.handler = async (event) => {
  for (const record of event.Records) {
    const { run, order } = JSON.parse(record.body);
    await sleep(BAKING_MS);
    console.log(`Made ${run} ${record.attributes.MessageGroupId} ${order}`);
  }
};
