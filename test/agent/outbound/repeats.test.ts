// Retries that follow no failing status or differ from their first attempt, each beside what only looks like one.
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { PATIENCE, startService } from '../../support/agent-process.js';
import { dependenciesClosedBy, startSpanSink } from '../../support/mock-dependency.js';

let sink;
let observing;
let protecting;
const dependency = dependenciesClosedBy(afterAll);

beforeAll(async () => {
  sink = await startSpanSink();
  [observing, protecting] = await Promise.all([
    startService({ collector: sink.url, env: { OTEL_BSP_SCHEDULE_DELAY: '20' } }),
    startService({ mode: 'protect', config: 'defaults: {retry: {limit: 2}}' }),
  ]);
});
afterAll(async () => {
  await Promise.all([observing, protecting].map((service) => service.stop()));
  sink.close();
});

const retriesTo = (db, service = observing) => service.metric('retries_total', { dependency: db.name });

const spansTo = (db, count) =>
  vi.waitFor(() => {
    const ended = sink.spans().filter(({ attributes }) => attributes['url.full'] === `${db.url}/`);
    expect(ended).toHaveLength(count);
    return ended;
  }, PATIENCE);

describe('a request that is repeated while unanswered', () => {
  const raced = async (url) => {
    for (let attempt = 0; attempt < 4; attempt++)
      if (
        await Promise.race([
          fetch(url).then(
            ({ ok }) => ok,
            () => false,
          ),
          sleep(60),
        ])
      )
        return;
    throw new Error('too slow');
  };

  it('has timed out once its user fails, and its span ends though no answer ever comes', async () => {
    const db = await dependency('hang');
    await observing.handle(raced, db.url);
    const spans = await spansTo(db, 4);
    expect(
      spans.map(({ attributes }) => [attributes['stormgauge.attempt'], attributes['error.type']]),
    ).toEqual([1, 2, 3, 4].map((attempt) => [attempt, 'timeout']));
    expect(await retriesTo(db)).toBe(3);
  });

  it('is governed as a retry after that', async () => {
    const db = await dependency('hang');
    await protecting.handle(raced, db.url);
    await vi.waitFor(async () => expect(await retriesTo(db, protecting)).toBe(3), PATIENCE);
    await protecting.handle(raced, db.url);
    expect(db.requests.length).toBeLessThanOrEqual(4 + 2);
  });

  it('is a hedge if an answer serves the user, however many copies are left', async () => {
    const db = await dependency((_, index) => (index % 4 === 3 ? 200 : 'hang'));
    const hedged = async (url) =>
      (await Promise.race([0, 1, 2, 3].map((i) => sleep(i * 60).then(() => fetch(url))))).status;
    for (let user = 0; user < 3; user++) expect(await protecting.run(hedged, db.url)).toBe(200);
    expect([db.requests.length, await retriesTo(db, protecting)]).toEqual([12, 0]);
  });

  it('is not a call that nobody waits for, and that is answered after its user', async () => {
    const db = await dependency(() => new Promise((resolve) => setTimeout(resolve, 300, 200)));
    const beacons = async (url) => {
      void fetch(url);
      await sleep(40);
      void fetch(url);
    };
    await observing.run(beacons, db.url);
    const spans = await spansTo(db, 2);
    expect(spans.map(({ attributes }) => attributes['http.response.status_code'])).toEqual([200, 200]);
  });

  it('is not taken for a retry later, because such calls were left behind and then answered', async () => {
    const db = await dependency(() => new Promise((resolve) => setTimeout(resolve, 300, 200)));
    const beacons = async (url) => {
      for (let count = 0; count < 3; count++) await Promise.race([fetch(url), sleep(40)]);
    };
    await protecting.run(beacons, db.url);
    // Calls that are left behind are judged after five seconds.
    await new Promise((resolve) => setTimeout(resolve, 5300));
    await protecting.run(beacons, db.url);
    await vi.waitFor(() => expect(db.requests).toHaveLength(6), PATIENCE);
    expect(await retriesTo(db, protecting)).toBe(0);
  });

  it('has timed out if it still hangs long after its user got a fallback', async () => {
    const db = await dependency('hang');
    await observing.run(`(url) => (${raced})(url).catch(() => {})`, db.url);
    await spansTo(db, 4);
    expect(await retriesTo(db)).toBe(3);
  });

  it.each([
    ['a fan-out of equal requests', (url) => Promise.race([...[1, 2, 3].map(() => fetch(url)), sleep(100)])],
    [
      'a loop of different requests',
      async (url) => {
        for (const item of 'abc') await Promise.race([fetch(url, { method: 'POST', body: item }), sleep(40)]);
      },
    ],
  ])('is not %s that is given up on', async (_, handler) => {
    const db = await dependency('hang');
    await observing.handle(
      `async (url) => { await (${handler})(url); throw new Error('too slow'); }`,
      db.url,
    );
    expect(await retriesTo(db)).toBe(0);
  });
});

describe('after a failure', () => {
  const now = Date.now();
  const twice = async ({ url, requests }) => {
    for (const { query = '', body } of requests) await fetch(url + query, { method: 'POST', body });
  };
  const json = (value) => ({ body: JSON.stringify(value) });

  it.each([
    ['a request id', (n) => json({ item: 7, meta: { requestId: `r${n}` } }), 1],
    ["JSON-RPC's id", (n) => json({ jsonrpc: '2.0', id: n, method: 'get' }), 1],
    ['the ids of a JSON-RPC batch', (n) => json([{ jsonrpc: '2.0', id: n, method: 'get' }]), 1],
    ['the time of sending', (n) => json({ item: 7, timestamp: now + n }), 1],
    ['a nonce and a cache buster in its query', (n) => ({ query: `?item=7&nonce=${n}&_=${now + n}` }), 1],
    ['any other id', (n) => json({ id: n, requestId: `r${n}` }), 0],
    ['a request id that is all it says', (n) => json({ requestId: `r${n}` }), 0],
    ['the request ids in a list', (n) => json({ approve: [{ requestId: n }] }), 0],
    ['a time that it asks about', (n) => ({ query: `?symbol=x&timestamp=${1_600_000_000 + n}` }), 0],
    ['an id too long for a number', (n) => ({ body: `{"order":900719925474099300${n}}` }), 0],
  ])('a request that differs in %s', async (_, request, retries) => {
    const db = await dependency(503);
    await observing.run(twice, { url: db.url, requests: [1, 2].map(request) });
    expect(await retriesTo(db)).toBe(retries);
  });
});

it("gives an outside client's repeats one key, which shows neither its idempotency key nor its address", async () => {
  const sent = [
    { 'idempotency-key': 'order-1', 'x-forwarded-for': '203.0.113.1' },
    { 'idempotency-key': 'order-1', 'x-forwarded-for': '203.0.113.2' },
    { 'x-forwarded-for': '203.0.113.1, 10.0.0.1' },
    { 'x-forwarded-for': '203.0.113.1, 10.0.0.2' },
  ];
  for (const headers of sent) await observing.run(() => {}, undefined, { headers });
  const spans = await vi.waitFor(() => {
    const keyed = sink.spans().filter(({ attributes }) => attributes['stormgauge.request_key']);
    expect(keyed).toHaveLength(4);
    return keyed;
  }, PATIENCE);
  const keys = spans.map(({ attributes }) => attributes['stormgauge.request_key']);
  expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 2, 2]);
  expect(JSON.stringify(spans)).not.toMatch(/order-1|203\.0\.113/);
});
