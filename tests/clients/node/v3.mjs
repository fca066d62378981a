// Usage: v3.mjs PREFIX. The endpoint and key come from the environment alone, so calls follow the queue URL's host.
import { QueueDoesNotExist, SQS } from '@aws-sdk/client-sqs';
import { Consumer } from 'sqs-consumer';
import { consume, tour } from './tour.mjs';

const client = new SQS();
const sqs = (action, input) => client[action](input);
await tour(sqs, process.argv[2], (error) => error instanceof QueueDoesNotExist);
await consume(sqs, process.argv[2], (options) => Consumer.create({ ...options, sqs: client }));
