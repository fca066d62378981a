// A fixture for node:test: one Sluice for the file, reset to its config before each test.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { after, beforeEach } from 'node:test';
import { fileURLToPath } from 'node:url';

const config = fileURLToPath(new URL('queues.yaml', import.meta.url));
const flags = ['--memory', '--no-auth', '--listen', '127.0.0.1:0', '--config', config];
const server = spawn(process.env.SLUICE ?? 'sluice', ['serve', ...flags], { stdio: ['ignore', 'pipe', 'inherit'] });
const [ready] = await once(createInterface(server.stdout), 'line'); // Sluice is ready at http://127.0.0.1:PORT
const endpoint = ready.split(' ').at(-1);

Object.assign(process.env, {
  AWS_ENDPOINT_URL: endpoint,
  AWS_REGION: 'us-east-1',
  AWS_ACCESS_KEY_ID: 'test',
  AWS_SECRET_ACCESS_KEY: 'test',
});

beforeEach(async () => {
  const headers = { 'Content-Type': 'application/x-amz-json-1.0', 'X-Amz-Target': 'AmazonSQS.ResetServer' };
  const [reply] = await once(request(endpoint, { method: 'POST', headers }).end('{}'), 'response');
  if (reply.resume().statusCode !== 200) throw new Error(`The reset failed with ${reply.statusCode}.`);
});
after(() => server.kill());
