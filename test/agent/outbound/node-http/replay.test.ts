import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { setImmediate } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { ReplaySocket } from '../../../../src/agent/outbound/node-http/replay.js';

const answering = () =>
  ReplaySocket.answering({ status: 503, statusText: '', headers: [], content: Buffer.from('Busy') }, false);

it('lends a socket to one request at a time, after an upload that ends as its response does', async () => {
  const socket = answering();
  const agent = Object.assign(new Agent({ keepAlive: true }), {
    addRequest: (sent) => sent.onSocket(socket),
  });
  const upload = request({ agent, method: 'POST' }, (response) => response.on('data', () => upload.end()));
  upload.write('part');
  await once(upload, 'close');
  await setImmediate();
  expect([answering() === socket, answering() === socket]).toEqual([true, false]);
});
