/** @type {number[]} */
const delays = [];

exports.empty = async () => {};

/** Notes how old each message is, in ms, and hands the notes to a direct invocation.
 * @param {{ Records?: { body: string }[] }} event */
exports.timing = async (event) => {
  const now = process.hrtime.bigint();
  if (!event.Records) return delays.splice(0);
  for (const record of event.Records) delays.push(Number(now - BigInt(record.body)) / 1e6);
};
