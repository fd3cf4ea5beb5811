import { once } from 'node:events';
import { request } from 'node:http';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { startCollector } from '../../../dist/collector/collector.js';
import { settingsSchema } from '../../../dist/collector/settings.js';
import { AgentToServer, fromFrame, ServerToAgent, toFrame } from '../../../src/conventions/control/opamp.js';
import { decode, encode } from '../../../src/conventions/control/protobuf.js';
import { CONTROL, introduction, operatorOf, ordersIn } from '../../support/control.js';

const TOKENS = { STORMGAUGE_INGEST_TOKEN: 'for-spans', STORMGAUGE_READ_TOKEN: 'for-people' };
const ORDER = JSON.stringify({ action: 'stop-retries', dependency: 'db' });
const OPERATOR = { authorization: 'Bearer for-orders' };

/** `fetch` would not send the headers that only a browser may set. */
async function send({ url }, method, path, headers = {}, body = undefined) {
  const sent = request(url + path, { method, headers: { 'content-type': 'application/json', ...headers } });
  const [response] = await once(sent.end(body), 'response');
  const bytes = Buffer.concat(await response.toArray());
  return { status: response.statusCode, headers: response.headers, bytes, text: bytes.toString() };
}

describe('a collector with all three tokens', () => {
  let collector;
  beforeAll(async () => {
    collector = await startCollector({ port: 0, env: { ...TOKENS, ...CONTROL } });
  });
  afterAll(() => collector.close());

  it.each([
    ['no token', {}, 401],
    ['the ingest token', { authorization: 'Bearer for-spans' }, 401],
    ['the read token', { authorization: 'Bearer for-people' }, 401],
    ['a password that a browser adds by itself', { authorization: `Basic ${btoa('x:for-orders')}` }, 401],
    ['no token, from its own page', { origin: 'http://localhost', 'sec-fetch-site': 'same-origin' }, 403],
    ['another site', { ...OPERATOR, 'sec-fetch-site': 'cross-site' }, 403],
    ['another port of this site', { ...OPERATOR, 'sec-fetch-site': 'same-site' }, 403],
    ['another origin', { ...OPERATOR, origin: 'http://elsewhere.example' }, 403],
    ['a sandboxed frame', { ...OPERATOR, origin: 'null' }, 403],
    ['a name rebound to this address', { ...OPERATOR, host: 'rebound.example' }, 403],
  ])('refuses an order, and its undoing, with %s', async (_, headers, status) => {
    const operator = operatorOf(collector);
    const { id } = await operator.give({ dependency: 'cache' });
    const given = await send(collector, 'POST', '/api/v1/orders', headers, ORDER);
    const undone = await send(collector, 'DELETE', `/api/v1/orders/${id}`, headers);
    expect([given.status, undone.status, given.headers['www-authenticate']]).toEqual([
      status,
      status,
      undefined,
    ]);
    expect((await operator.get('orders')).orders.filter(({ status }) => status === 'active')).toMatchObject([
      { id },
    ]);
    await operator.undo(id);
  });

  it.each(['orders', 'audit', 'agents', 'fleet', 'orders/preview?action=protect&dependency=db&forMs=5000'])(
    'shows %s to readers and operators only',
    async (path) => {
      const statusFor = async (token) =>
        (await send(collector, 'GET', `/api/v1/${path}`, { authorization: `Bearer ${token}` })).status;
      expect(await Promise.all(['for-spans', 'for-people', 'for-orders'].map(statusFor))).toEqual([
        401, 200, 200,
      ]);
    },
  );

  it.each([
    [{ action: 'add-retries' }, 'action'],
    [{ dependency: ' ' }, 'dependency'],
    [{ service: '' }, 'service'],
    [{ forMs: 86_400_001 }, '24 hours'],
    [{ forMs: 0 }, 'forMs'],
    [{ attempts: 9 }, 'attempts'],
  ])('answers %j with the cause', async (mistake, cause) => {
    const giving = operatorOf(collector).give({ dependency: 'db', ...mistake });
    await expect(giving).rejects.toThrow(new RegExp(`^400 .*${cause}`));
  });

  it('undoes an order once, and knows no other', async () => {
    const operator = operatorOf(collector);
    const { id } = await operator.give({ dependency: 'db' });
    await operator.undo(id, { by: 'first' });
    expect(await operator.undo(id, { by: 'second' })).toMatchObject({
      status: 'undone',
      undone: { by: 'first' },
    });
    await expect(operator.undo('unknown')).rejects.toThrow('404');
  });

  it.each([
    [{}, 401],
    [OPERATOR, 401],
    [{ authorization: 'Bearer for-spans', origin: 'http://elsewhere.example' }, 403],
  ])('turns away an agent with %j on both transports', async (headers, status) => {
    const [error] = await once(new WebSocket(`${collector.url}/v1/opamp`, { headers }), 'error');
    expect(error.message).toContain(String(status));
    expect((await send(collector, 'POST', '/v1/opamp', headers)).status).toBe(status);
  });

  it('gives the orders to a client that polls, and answers nonsense on either transport with an error', async () => {
    const { id } = await operatorOf(collector).give({ dependency: 'db', service: 'poller' });
    const headers = { authorization: 'Bearer for-spans', 'content-type': 'application/x-protobuf' };
    const poll = async (body) =>
      decode(
        ServerToAgent,
        (await send(collector, 'POST', '/v1/opamp', { ...headers, 'content-encoding': 'gzip' }, body)).bytes,
      );
    expect(ordersIn(await poll(gzipSync(encode(AgentToServer, introduction('poller')))))).toMatchObject([
      { id },
    ]);
    for (const body of [Buffer.from('no gzip'), gzipSync(Buffer.alloc(2 ** 21)), gzipSync('')])
      expect((await poll(body)).errorResponse.type).toBe(1);

    const socket = new WebSocket(`${collector.url}/v1/opamp`, { headers });
    await once(socket, 'open');
    socket.send('nonsense');
    expect(fromFrame(ServerToAgent, (await once(socket, 'message'))[0]).errorResponse.type).toBe(1);
    socket.terminate();
  });

  it('still takes spans from a client that offers to upgrade to HTTP/2', async () => {
    const headers = {
      authorization: 'Bearer for-spans',
      connection: 'Upgrade, HTTP2-Settings',
      upgrade: 'h2c',
    };
    const body = `{"resourceSpans": []${' '.repeat(200_000)}}`;
    expect((await send(collector, 'POST', '/v1/traces', headers, body)).status).toBe(200);
  });
});

it('takes no order without a control token of its own, even when it allows the unauthenticated', async () => {
  const collector = await startCollector({ port: 0, allowUnauthenticated: true });
  onTestFinished(() => collector.close());
  for (const headers of [{}, { authorization: 'Bearer ' }, OPERATOR]) {
    const { status, text } = await send(collector, 'POST', '/api/v1/orders', headers, ORDER);
    expect([status, text]).toEqual([403, expect.stringContaining('STORMGAUGE_CONTROL_TOKEN')]);
  }
  expect(await operatorOf(collector).get('orders')).toEqual({ enabled: false, orders: [] });
});

it('takes agents under a path prefix that the proxy passes on', async () => {
  const settings = settingsSchema.parse({ externalUrl: 'http://ops.example/tools/storms' });
  const collector = await startCollector({ port: 0, settings });
  onTestFinished(() => collector.close());
  const socket = new WebSocket(`${collector.url}/tools/storms/v1/opamp`);
  await once(socket, 'open');
  socket.send(toFrame(AgentToServer, introduction('web')));
  await once(socket, 'message');
  expect(await operatorOf(collector).connected()).toMatchObject([{ service: 'web' }]);
});

it('says which changes it refuses, and tells a browser in a page how to sign in', async () => {
  const collector = await startCollector({ port: 0, env: TOKENS });
  onTestFinished(() => collector.close());
  const off = expect.stringContaining('Control is off');
  expect(collector.api.status().status.refusals).toEqual({ orders: off, changes: off });
  const { status, headers, text } = await send(collector, 'GET', '/', { accept: 'text/html,*/*' });
  expect([status, headers['content-type']]).toEqual([401, 'text/html; charset=utf-8']);
  expect(text).toContain('STORMGAUGE_READ_TOKEN');
});

it.each(Object.keys(TOKENS))('does not start when the control token is %s', async (variable) => {
  await expect(startCollector({ port: 0, env: { ...CONTROL, [variable]: 'for-orders' } })).rejects.toThrow(
    `STORMGAUGE_CONTROL_TOKEN is the same as ${variable}`,
  );
});
