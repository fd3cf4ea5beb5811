import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { startService } from '../../../support/agent-process.js';
import { startDependency } from '../../../support/mock-dependency.js';

const TLS_HANDSHAKE = 22;
const services = {};
beforeAll(() =>
  Promise.all(
    ['observe', 'protect'].map(async (mode) => {
      services[mode] = await startService({ mode, config: 'defaults: {retry: {limit: 2}}' });
    }),
  ),
);
afterAll(() => Promise.all(Object.values(services).map((service) => service.stop())));

it.for([
  ['observe', ['ECONNRESET', 'ECONNRESET', 'ECONNRESET']],
  ['protect', ['ECONNRESET', 'ECONNRESET', 'retry-limit']],
])('under %s, retries through a proxy agent are seen, and stay in TLS', async ([mode, errors], test) => {
  const firstBytes = [];
  const proxy = createServer().on('connect', (_, socket) => {
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.once('data', (data) => {
      firstBytes.push(data[0]);
      socket.destroy();
    });
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  test.onTestFinished(() => void proxy.close());
  const { port } = proxy.address();
  const thrice = async (port) => {
    // The copy that axios uses.
    const { HttpsProxyAgent } = require('https-proxy-agent');
    const options = { host: 'localhost', port, agent: new HttpsProxyAgent(`http://127.0.0.1:${port}`) };
    const errors = [];
    while (errors.length < 3) {
      const [error] = await require('node:events').once(require('node:https').get(options), 'error');
      errors.push(error.stormgauge?.reason ?? error.code);
    }
    return errors;
  };
  expect(await services[mode].run(thrice, port)).toEqual(errors);
  const sent = errors.filter((error) => error === 'ECONNRESET');
  expect(firstBytes).toEqual(sent.map(() => TLS_HANDSHAKE));
  expect(await services[mode].metric('attempts_total', { dependency: `localhost:${port}` })).toBe(
    sent.length,
  );
});

it('under observe, a repeat asks for its socket at once, like any request', async ({ onTestFinished }) => {
  const db = await startDependency(500);
  onTestFinished(db.close);
  const twice = async (url) => {
    const agent = new (require('node:http').Agent)();
    const sockets = [];
    while (sockets.length < 2) {
      const request = require('node:http').request(url, { agent });
      sockets.push(Object.values(agent.sockets).flat().length);
      (await require('node:events').once(request.end(), 'response'))[0].resume();
      await require('node:events').once(request.socket, 'close');
      await sleep(0);
    }
    return sockets;
  };
  expect(await services.observe.run(twice, db.url)).toEqual([1, 1]);
  expect(await services.observe.metric('retries_total', { dependency: db.name })).toBe(1);
});
