// The tour, for any version of the JavaScript SDK.
import assert from 'node:assert/strict';
import { once } from 'node:events';

const BODY = 'pizza <&> "crème"\r\n🍕';

export async function tour(sqs, prefix, isMissingQueue) {
  const create = async (name, Attributes) => (await sqs('createQueue', { QueueName: prefix + name, Attributes })).QueueUrl;
  const receive = async (QueueUrl) =>
    (await sqs('receiveMessage', { QueueUrl, MaxNumberOfMessages: 10, MessageAttributeNames: ['All'], AttributeNames: ['All'] })).Messages;
  const deleteAll = async (QueueUrl, messages) => {
    const Entries = messages.map(({ MessageId, ReceiptHandle }) => ({ Id: MessageId, ReceiptHandle }));
    assert.equal((await sqs('deleteMessageBatch', { QueueUrl, Entries })).Successful.length, messages.length);
  };

  let QueueUrl = await create('-plain');
  const MessageAttributes = {
    name: { DataType: 'String', StringValue: 'margherita' },
    price: { DataType: 'Number.euro', StringValue: '9.5' },
    photo: { DataType: 'Binary', BinaryValue: Buffer.from([0, 255, 16]) },
  };
  await sqs('sendMessage', { QueueUrl, MessageBody: BODY, MessageAttributes });
  const [message] = await receive(QueueUrl);
  assert.equal(message.Body, BODY);
  assert.equal(message.Attributes.ApproximateReceiveCount, '1');
  assert.equal(message.MessageAttributes.price.StringValue, '9.5');
  assert.deepEqual([...message.MessageAttributes.photo.BinaryValue], [0, 255, 16]);
  await sqs('deleteMessage', { QueueUrl, ReceiptHandle: message.ReceiptHandle });

  const bodies = [...'0123456789'];
  await sqs('sendMessageBatch', { QueueUrl, Entries: bodies.map((body) => ({ Id: body, MessageBody: body })) });
  const batch = await receive(QueueUrl);
  assert.deepEqual(batch.map(({ Body }) => Body), bodies);
  await deleteAll(QueueUrl, batch);

  QueueUrl = await create('.fifo', { FifoQueue: 'true', ContentBasedDeduplication: 'true' });
  for (const MessageBody of ['a', 'b', 'a']) await sqs('sendMessage', { QueueUrl, MessageBody, MessageGroupId: 'g' });
  const ordered = await receive(QueueUrl);
  assert.deepEqual(ordered.map(({ Body }) => Body), ['a', 'b']);
  await deleteAll(QueueUrl, ordered);

  await assert.rejects(sqs('getQueueUrl', { QueueName: `${prefix}-missing` }), isMissingQueue);
}

// The consumer is already in its long poll when the messages come, and is refused one of them once.
export async function consume(sqs, prefix, createConsumer) {
  const { QueueUrl } = await sqs('createQueue', { QueueName: `${prefix}-consumed`, Attributes: { VisibilityTimeout: '1' } });
  const handled = new Set();
  let failed = false;
  const consumer = createConsumer({
    queueUrl: QueueUrl,
    waitTimeSeconds: 2,
    batchSize: 10,
    handleMessage: async (message) => {
      if (message.Body === '3' && !failed) throw (failed = new Error('once'));
      return message;
    },
  });
  consumer.on('processing_error', (error) => assert.equal(error.message.endsWith('once'), true));
  consumer.on('error', assert.ifError);
  consumer.on('message_processed', ({ Body }) => handled.add(Body).size === 10 && consumer.stop());
  consumer.start();
  const stopped = once(consumer, 'stopped');
  await sqs('sendMessageBatch', { QueueUrl, Entries: [...'0123456789'].map((body) => ({ Id: body, MessageBody: body })) });
  await stopped;
  assert.ok(failed);
}
