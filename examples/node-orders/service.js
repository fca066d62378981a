// Takes orders over HTTP, as a JSON list, and answers once they are safely on the queue. Prints its port.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { SQS } from '@aws-sdk/client-sqs';

const BATCH = Number(process.env.BATCH);
const sqs = new SQS();
const { QueueUrl } = await sqs.getQueueUrl({ QueueName: process.env.QUEUE });

/** @param {unknown[]} orders */
async function enqueue(orders) {
  for (let first = 0; first < orders.length; first += BATCH) {
    const Entries = orders.slice(first, first + BATCH).map((order, i) => ({ Id: `${i}`, MessageBody: JSON.stringify(order) }));
    const { Failed } = await sqs.sendMessageBatch({ QueueUrl, Entries });
    if (Failed?.length) throw new Error(Failed[0].Message);
  }
}

const server = createServer(async (request, response) => {
  const orders = await json(request).catch(() => null);
  if (!Array.isArray(orders)) return response.writeHead(400).end('Send a JSON list of orders.\n');
  await enqueue(orders).then(
    () => response.writeHead(202).end(),
    (error) => response.writeHead(503).end(`${error.message}\n`),
  );
});
server.listen(0, '127.0.0.1', () => console.log(/** @type {import('node:net').AddressInfo} */ (server.address()).port));
