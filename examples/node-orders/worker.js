// Fulfils orders until SIGTERM, and prints the id of each.
import { SQS } from '@aws-sdk/client-sqs';
import { Consumer } from 'sqs-consumer';

const sqs = new SQS();
const { QueueUrl = '' } = await sqs.getQueueUrl({ QueueName: process.env.QUEUE });

/** @param {import('@aws-sdk/client-sqs').Message} message */
async function fulfil({ Body = '', ReceiptHandle }) {
  const order = JSON.parse(Body);
  if (order.quantity > 0) {
    console.log(order.id);
    return true;
  }
  // Retry at once, not after the visibility timeout. The third failure sends it to the dead-letter queue.
  await sqs.changeMessageVisibility({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 });
  return false;
}

const consumer = Consumer.create({
  sqs,
  queueUrl: QueueUrl,
  batchSize: Number(process.env.BATCH),
  waitTimeSeconds: 20,
  // Only the messages that this returns are deleted.
  handleMessageBatch: async (messages) => {
    const fulfilled = await Promise.all(messages.map(fulfil));
    return messages.filter((_, i) => fulfilled[i]);
  },
});
consumer.on('error', (error) => consumer.status.isRunning && console.error(error.message));
process.on('SIGTERM', () => consumer.stop({ abort: true }));
consumer.start();
