// Places 100 orders, in two groups by turns. Nothing here knows about Sluice.
const AWS = require("aws-sdk");

const sqs = new AWS.SQS();

/** @param {{ queueUrl: string, run: string }} event */
exports.handler = async (event) => {
  for (let order = 1000; order < 1100; order++) {
    const group = order % 2 === 0 ? "Group1" : "Group2";
    await sqs
      .sendMessage({
        QueueUrl: event.queueUrl,
        MessageBody: JSON.stringify({ run: event.run, order, pizza: "Margherita" }),
        MessageGroupId: group,
        // With the order number alone, a second run within five minutes would be dropped as a duplicate.
        MessageDeduplicationId: `${event.run}-${order}`,
      })
      .promise();
  }
  return "Placed 100 orders";
};
