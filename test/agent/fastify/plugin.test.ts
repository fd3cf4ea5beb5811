import { Readable } from 'node:stream';
import Fastify from 'fastify';
import { Registry } from 'prom-client';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import stormgauge from '../../../dist/fastify.js';
import { registerMetrics } from '../../../dist/index.js';
import { PATIENCE } from '../../support/agent-process.js';

const REQUIRED = { config: { stormgauge: { idempotency: 'required' } } };

async function appWith(options) {
  const app = Fastify({ forceCloseConnections: true });
  onTestFinished(() => app.close());
  await app.register(stormgauge, { client: (request) => request.headers['x-api-key'], ...options });
  return app;
}

const post = (app, { key = 'k', client = 'one', payload = { amount: 5 }, headers = {} } = {}) =>
  app.inject({
    method: 'POST',
    url: '/pay',
    payload,
    headers: { ...(key && { 'idempotency-key': key }), ...(client && { 'x-api-key': client }), ...headers },
  });

function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, handler: vi.fn(() => opened) };
}

describe('idempotency keys', () => {
  it.each([
    ['returns its answer', async (_, reply, id) => reply.code(201).header('location', '/p') && { id }],
    [
      'sends it later',
      (_, reply, id) => void setImmediate(() => reply.code(201).header('location', '/p').send({ id })),
    ],
    [
      'sends it and returns nothing',
      async (_, reply, id) => void reply.code(201).header('location', '/p').send({ id }),
    ],
  ])('replays the answer of a handler that %s', async (_, handler) => {
    const app = await appWith();
    let runs = 0;
    app.post('/pay', REQUIRED, (request, reply) => handler(request, reply, ++runs));
    const answers = [await post(app), await post(app, { key: '"k"' })];
    for (const { statusCode, headers, body } of answers)
      expect([statusCode, headers.location, headers['content-type'], body]).toEqual([
        201,
        '/p',
        'application/json; charset=utf-8',
        '{"id":1}',
      ]);
    expect(answers.map(({ headers }) => headers['idempotent-replayed'])).toEqual([undefined, 'true']);
  });

  it('answers 409 in flight, 422 to another payload and 400 to no key or no client', async () => {
    const app = await appWith();
    const { open, handler } = gate();
    app.post('/pay', REQUIRED, handler);
    const first = post(app).then();
    await vi.waitFor(() => expect(handler).toHaveBeenCalled(), PATIENCE);
    const others = await Promise.all(
      [{}, { payload: { amount: 6 } }, { key: '' }, { key: 'k'.repeat(256) }, { client: '' }].map((each) =>
        post(app, each),
      ),
    );
    expect(others.map(({ statusCode }) => statusCode)).toEqual([409, 422, 400, 400, 400]);
    open('done');
    expect([(await first).body, handler.mock.calls.length]).toEqual(['done', 1]);
  });

  it("never gives one client another's answer, nor one who fails the route's own check", async () => {
    const app = await appWith();
    const preHandler = async (request, reply) => request.headers.revoked && reply.code(401).send();
    app.post('/pay', { ...REQUIRED, preHandler }, async (request) => `for ${request.headers['x-api-key']}`);
    expect([(await post(app)).body, (await post(app, { client: 'two' })).body]).toEqual([
      'for one',
      'for two',
    ]);
    expect((await post(app, { headers: { revoked: '1' } })).statusCode).toBe(401);
  });

  it('frees the key of a handler that throws', async () => {
    const app = await appWith();
    app.post('/pay', REQUIRED, vi.fn().mockRejectedValueOnce(new Error('crash')).mockResolvedValue('paid'));
    expect([(await post(app)).statusCode, (await post(app)).body]).toEqual([500, 'paid']);
  });

  it('frees the key of a handler that never answers, and forgets a finished one in time', async () => {
    const app = await appWith({ idempotency: { leaseMs: 30, longestRunMs: 50, expiryMs: 50 } });
    let runs = 0;
    app.post('/pay', REQUIRED, () => (++runs === 1 ? new Promise(() => {}) : `run ${runs}`));
    void post(app).then();
    await vi.waitFor(async () => expect((await post(app)).body).toBe('run 3'), PATIENCE);
  });

  it('does not run a handler again when its answer was a stream', async () => {
    const app = await appWith();
    app.post('/pay', REQUIRED, async () => Readable.from(['part']));
    expect([(await post(app)).body, (await post(app)).json().reason]).toEqual([
      'part',
      'idempotency-unreplayable',
    ]);
  });

  it('keeps the answer for a caller that timed out', async () => {
    const app = await appWith();
    const caller = new AbortController();
    const handler = vi.fn(async (request) => {
      caller.abort();
      await new Promise((resolve) => request.callerSignal.addEventListener('abort', resolve));
      return 'charged';
    });
    app.post('/pay', REQUIRED, handler);
    const url = await app.listen({ host: '127.0.0.1', port: 0 });
    const send = (signal) =>
      fetch(`${url}/pay`, {
        method: 'POST',
        body: 'x',
        signal,
        headers: { 'idempotency-key': 'k', 'x-api-key': 'one' },
      });
    await send(caller.signal).catch(() => {});
    await vi.waitFor(async () => expect(await (await send()).text()).toBe('charged'), PATIENCE);
    expect(handler).toHaveBeenCalledOnce();
  });

  it('runs duplicates under observe, and counts what it would have refused', async () => {
    const app = await appWith({ mode: 'observe' });
    let runs = 0;
    app.post('/pay', REQUIRED, async () => String(++runs));
    expect(
      [await post(app), await post(app), await post(app, { payload: {} })].map(({ body }) => body),
    ).toEqual(['1', '2', '3']);
    const registry = new Registry();
    registerMetrics(registry);
    expect(await registry.metrics()).toMatch(
      /stormgauge_refused_total\{.*reason="idempotency-mismatch",enforced="false"\} 1/,
    );
  });
});

it("sheds by each route's priority", async () => {
  const app = await appWith({ shedding: 2 });
  const { open, handler } = gate();
  app.get('/slow', handler);
  for (const priority of ['low', 'normal', 'exempt'])
    app.get(`/${priority}`, { config: { stormgauge: { priority } } }, async () => 'ok');
  const statuses = async () => {
    const all = [];
    for (const path of ['/low', '/normal', '/exempt']) all.push((await app.inject(path)).statusCode);
    return all;
  };
  const held = [];
  for (const expected of [
    [503, 200, 200],
    [503, 503, 200],
  ]) {
    held.push(app.inject('/slow').then());
    await vi.waitFor(() => expect(handler).toHaveBeenCalledTimes(held.length), PATIENCE);
    expect(await statuses()).toEqual(expected);
  }
  open('done');
  await Promise.all(held);
});

it('leaves the signal of a caller that waits alone, also once its body is read', async () => {
  const app = await appWith();
  app.post('/', async ({ callerSignal }) => {
    await new Promise((resolve) => setImmediate(resolve));
    return String(callerSignal.aborted);
  });
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  expect(await (await fetch(url, { method: 'POST', body: 'x' })).text()).toBe('false');
});

it('refuses to start with a misspelt option, or with keys that no client scopes', async () => {
  await expect(appWith({ sheding: 'adaptive' })).rejects.toThrow('no option "sheding"');
  const app = await appWith({ client: undefined });
  expect(() => app.post('/pay', REQUIRED, async () => '')).toThrow('"client" option');
});

it('does not run a route unguarded that was added before the plugin loaded', async () => {
  const app = Fastify();
  app.register(stormgauge, { client: () => 'one' });
  app.post('/pay', REQUIRED, async () => 'paid');
  expect((await post(app)).json().message).toContain('Await app.register');
});
