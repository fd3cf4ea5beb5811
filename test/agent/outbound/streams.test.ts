// What follows a response's headers: bodies that break, and connections that are opened again.
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { WebSocketServer } from 'ws';
import { PATIENCE, startService } from '../../support/agent-process.js';
import { listenOnNewPort, startDependency, startSpanSink } from '../../support/mock-dependency.js';
import { grpcServer } from './clients/servers.js';

/** `open` gives a response's body as a Node stream. `reconnect` runs a job three times, each from a timer of its own. */
const PRELUDE = `
const { once } = require('node:events'), grpc = require('@grpc/grpc-js');
const { STOCK } = require(${JSON.stringify(join(__dirname, 'clients/stock-service.cjs'))});
globalThis.open = {
  fetch: async (url, headers) => require('node:stream').Readable.fromWeb((await fetch(url, { headers })).body),
  undici: async (url, headers) => (await require('undici').request(url, { headers })).body,
  'node:http': async (url, headers) => (await once(require('node:http').get(url, { headers }).on('error', () => {}), 'response'))[0],
};
const closed = (socket) => new Promise((resolve) => {
  let message;
  socket.onerror = (event) => (message = event.message);
  socket.onclose = () => resolve(message);
});
const JOBS = {
  ws: (url) => closed(new (require('ws'))(url.replace('http', 'ws'))),
  "undici's WebSocket": (url) => closed(new (require('undici').WebSocket)(url.replace('http', 'ws'))),
  'an event stream': (url) => open.fetch(url, { accept: 'text/event-stream' }).then((body) => body.toArray()),
  'a gRPC stream': (url) => new (grpc.makeGenericClientConstructor(STOCK))(url, grpc.credentials.createInsecure()).list({}).toArray(),
};
globalThis.reconnect = (name, url) => {
  const results = [];
  globalThis.done = new Promise((resolve) => {
    const connect = () => JOBS[name](url).catch((error) => error.message).then((result) =>
      results.push(result) < 3 ? setTimeout(connect, 1) : resolve(results));
    setTimeout(connect, 100);
  });
};`;

let sink;
let service;
let limited;
beforeAll(async () => {
  sink = await startSpanSink();
  const config = 'defaults: {retry: {limit: 2}, hold: off}';
  [service, limited] = await Promise.all([
    startService({ prelude: PRELUDE, collector: sink.url, env: { OTEL_BSP_SCHEDULE_DELAY: '20' } }),
    startService({ prelude: PRELUDE, mode: 'protect', config }),
  ]);
});
afterAll(() => Promise.all([service.stop(), limited.stop()]).then(sink.close));

async function dependency(answer) {
  const db = await startDependency((_request, _index, response) => {
    answer(response);
    return 'hang';
  });
  onTestFinished(db.close);
  return db;
}

/** The attempt number and `error.type` of each try, once there are `count`. */
async function triesTo(name, count) {
  const spans = () =>
    sink
      .spans()
      .filter(
        ({ kind, attributes: a }) => kind === 3 && `${a['server.address']}:${a['server.port']}` === name,
      );
  await vi.waitUntil(() => spans().length >= count, PATIENCE);
  return spans()
    .map(({ attributes }) => [Number(attributes['stormgauge.attempt']), 'error.type' in attributes])
    .sort();
}

const readTwice = async ([client, url]) => {
  for (let count = 0; count < 2; count++)
    await open[client](url)
      .then((body) => body.toArray())
      .catch(() => {});
};
const breakAfter = (ms, headers) => (response) =>
  response.writeHead(200, headers).write('data: 1\n\n', () => setTimeout(() => response.socket.end(), ms));

describe.each(['fetch', 'undici', 'node:http'])('with %s', (client) => {
  it('a body that breaks is a failed attempt, and its repeat is a retry', async () => {
    const db = await dependency(breakAfter(5, {}));
    await service.run(readTwice, [client, db.url]);
    expect(await triesTo(db.name, 2)).toEqual([
      [1, true],
      [2, true],
    ]);
  });

  it('an event stream that breaks after its first message has succeeded', async () => {
    const db = await dependency(breakAfter(5, { 'content-type': 'text/event-stream' }));
    await service.run(readTwice, [client, db.url]);
    expect(await triesTo(db.name, 2)).toEqual([
      [1, false],
      [1, false],
    ]);
  });

  it('a body that the application stops reading is no failure', async () => {
    const db = await dependency((response) => response.writeHead(200).write('part'));
    await service.run(
      async ([client, url]) => {
        for (const reason of [undefined, new Error('Enough.')])
          (await open[client](url)).on('error', () => {}).destroy(reason);
      },
      [client, db.url],
    );
    expect(await triesTo(db.name, 2)).toEqual([
      [1, false],
      [1, false],
    ]);
    await vi.waitUntil(() => db.requests.every(({ isClosed }) => isClosed), PATIENCE);
  });
});

it('a body that never ends does not keep its attempt open', async () => {
  const db = await dependency((response) => response.writeHead(200).write('part'));
  await service.run(async (url) => void (await open.fetch(url)).on('error', () => {}), db.url);
  expect(await triesTo(db.name, 1)).toEqual([[1, false]]);
});

it('the repeat of a body that stalled and then broke is a retry', async () => {
  const db = await dependency((response) => breakAfter(db.requests.length === 1 ? 1200 : 0, {})(response));
  await service.run(readTwice, ['fetch', db.url]);
  expect((await triesTo(db.name, 2)).at(-1)).toEqual([2, true]);
});

async function socketServer(onUpgrade) {
  const server = createServer((_, response) => response.writeHead(503).end()).on('upgrade', onUpgrade);
  const port = await listenOnNewPort(server);
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${port}`;
}
const refuse = (_, socket) =>
  socket.on('error', () => {}).end('HTTP/1.1 503 Busy\r\ncontent-length: 0\r\n\r\n');

async function reconnectIn(app, name, url) {
  await app.run(([name, url]) => reconnect(name, url), [name, url]);
  return app.run(() => done);
}
const THREE_FAILED = [1, 2, 3].map((attempt) => [attempt, true]);

it.each(['ws', "undici's WebSocket", 'an event stream'])('a reconnect of %s is a retry', async (client) => {
  const name = await socketServer(refuse);
  await reconnectIn(service, client, `http://${name}`);
  expect(await triesTo(name, 3)).toEqual(THREE_FAILED);
});

it.each(['ws', "undici's WebSocket"])(
  '%s makes a new call after a connection that was accepted',
  async (client) => {
    const sockets = new WebSocketServer({ noServer: true });
    const name = await socketServer((...upgrade) =>
      sockets.handleUpgrade(...upgrade, (socket) => socket.terminate()),
    );
    await reconnectIn(service, client, `http://${name}`);
    expect(await triesTo(name, 3)).toEqual(Array(3).fill([1, false]));
  },
);

it('a gRPC stream that is opened again before any message is a retry', async () => {
  const stock = Object.assign(await grpcServer(), { failing: true });
  onTestFinished(stock.close);
  await reconnectIn(service, 'a gRPC stream', `127.0.0.1:${stock.port}`);
  expect(await triesTo(`127.0.0.1:${stock.port}`, 3)).toEqual(THREE_FAILED);
});

it('a denied reconnect of ws gets the refusal again, and no handshake is sent', async () => {
  const onUpgrade = vi.fn(refuse);
  const results = await reconnectIn(limited, 'ws', `http://${await socketServer(onUpgrade)}`);
  expect(results).toEqual(Array(3).fill('Unexpected server response: 503'));
  expect(onUpgrade).toHaveBeenCalledTimes(2);
  expect([...service.warnings(), ...limited.warnings()]).toEqual([]);
});
