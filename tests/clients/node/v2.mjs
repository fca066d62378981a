// Usage: v2.mjs PREFIX PACKAGE PROTOCOL. The key comes from the shared credentials file.
import assert from 'node:assert/strict';
import { Consumer } from 'sqs-consumer-5';
import { consume, tour } from './tour.mjs';

const [prefix, name, protocol] = process.argv.slice(2);
const { default: AWS } = await import(name);
const client = new AWS.SQS({
  endpoint: process.env.AWS_ENDPOINT_URL,
  region: 'eu-central-1',
  credentials: new AWS.SharedIniFileCredentials({ profile: 'sluice' }),
});
assert.equal(client.api.protocol, protocol);
const sqs = (action, input) => client[action](input).promise();
await tour(sqs, prefix, (error) => error.code === 'AWS.SimpleQueueService.NonExistentQueue');
await consume(sqs, prefix, (options) => Consumer.create({ ...options, sqs: client }));
