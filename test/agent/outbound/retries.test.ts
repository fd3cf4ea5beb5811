import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { PATIENCE, startService } from '../../support/agent-process.js';
import { dependenciesClosedBy, startSpanSink } from '../../support/mock-dependency.js';

// With no hold, a request that is taken for a retry is denied at once, which shows how it was taken.
const LIMITED = 'defaults: {retry: {limit: 5}, hold: off}';

let sink;
let observing;
let protecting;
let retrying;
const dependency = dependenciesClosedBy(afterAll);

beforeAll(async () => {
  sink = await startSpanSink();
  const traced = { collector: sink.url, env: { OTEL_BSP_SCHEDULE_DELAY: '50' } };
  [observing, protecting, retrying] = await Promise.all([
    startService({ config: LIMITED, ...traced }),
    startService({ mode: 'protect', config: LIMITED, ...traced }),
    startService({
      config: 'mode: protect\ndefaults: {retry: {attempts: 3, limit: 5}, backoff: {base: 1ms}}',
    }),
  ]);
});
afterAll(async () => {
  await Promise.all([observing, protecting, retrying].map((service) => service.stop()));
  sink.close();
});

/** Each makes one call of up to `attempts` attempts. */
const LIBRARIES = {
  'axios-retry': async ({ url, attempts, method }) => {
    const client = require('axios').create();
    require('axios-retry').default(client, { retries: attempts - 1, retryCondition: () => true });
    await client({ url, method, data: method === 'POST' ? { id: 1 } : undefined });
  },
  got: async ({ url, attempts, method }) => {
    const calculateDelay = ({ computedValue }) => computedValue && 1;
    const retry = { limit: attempts - 1, methods: [method], calculateDelay };
    await require('got').default(url, { method, retry, json: method === 'POST' ? { id: 1 } : undefined });
  },
  ky: async ({ url, attempts, method }) => {
    const retry = { limit: attempts - 1, methods: [method.toLowerCase()], delay: () => 1 };
    await require('ky').default(url, { method, retry, json: method === 'POST' ? { id: 1 } : undefined });
  },
  'p-retry': async ({ url, attempts, method }) => {
    const call = async () => {
      const response = await fetch(url, { method, body: method === 'POST' ? '{"id":1}' : undefined });
      if (!response.ok) throw new Error(`status ${response.status}`);
    };
    await require('p-retry').default(call, { retries: attempts - 1, minTimeout: 1, factor: 1 });
  },
};

const spansTo = (db, count) =>
  vi.waitFor(() => {
    const spans = sink.spans().filter(({ attributes }) => attributes['url.full']?.startsWith(`${db.url}/`));
    expect(spans).toHaveLength(count);
    return spans;
  }, PATIENCE);

describe.each(Object.keys(LIBRARIES))('%s', (library) => {
  describe.each(['GET', 'POST'])('%s', (method) => {
    it('has its retries counted and marked under observe, and none stopped', async () => {
      const db = await dependency(503);
      await observing.handle(LIBRARIES[library], { url: db.url, attempts: 7, method });
      const labels = { service: 'app', dependency: db.name };
      expect(db.requests).toHaveLength(7);
      expect(await observing.metric('calls_total', labels)).toBe(1);
      expect(await observing.metric('attempts_total', labels)).toBe(7);
      expect(await observing.metric('retries_total', labels)).toBe(6);
      expect(await observing.metric('retry_ratio', labels)).toBe(6);
      expect(await observing.metric('attempts_per_call_sum', labels)).toBe(7);
      expect(await observing.metric('attempts_per_call_count', labels)).toBe(1);
      expect(
        await observing.metric('denied_total', { ...labels, reason: 'retry-limit', enforced: false }),
      ).toBe(2);
      expect(db.requests.flatMap(({ headers }) => Object.keys(headers)).join()).not.toContain('stormgauge');
      const spans = await spansTo(db, 7);
      const resends = spans.map(({ attributes }) => attributes['http.request.resend_count']);
      expect(resends).toEqual([undefined, 1, 2, 3, 4, 5, 6]);
      expect(new Set(spans.map((span) => span.parentSpanId)).size).toBe(1);
      expect(db.requests.map(({ headers }) => headers.traceparent.split('-')[2])).toEqual(
        spans.map((span) => span.spanId),
      );
    });

    it("never stacks with the agent's own retries", async () => {
      const db = await dependency(503);
      await retrying.handle(LIBRARIES[library], { url: db.url, attempts: 8, method });
      expect(db.requests).toHaveLength(5);
      expect(await retrying.metric('calls_total', { dependency: db.name })).toBe(1);
    });
  });
});

describe('a denial', () => {
  it.each(['p-retry', 'got'])('is the last failure, and a span that is no attempt (%s)', async (library) => {
    const db = await dependency(503);
    const { error } = await protecting.handle(LIBRARIES[library], {
      url: db.url,
      attempts: 6,
      method: 'GET',
    });
    expect([db.requests.length, error.message]).toEqual([5, expect.stringContaining('503')]);
    const { attributes } = (await spansTo(db, 6)).at(-1);
    expect(attributes).toMatchObject({
      'stormgauge.denied': 'retry-limit',
      'stormgauge.mode': 'protect',
      'stormgauge.breaker.state': 'closed',
      'stormgauge.budget.tokens': 20,
    });
    expect(attributes).not.toHaveProperty(['http.request.resend_count']);
  });

  it('lets timers run, however tight the loop', async () => {
    const db = await dependency(503);
    const denials = await protecting.run(async (url) => {
      let isOver = false;
      let count = 0;
      while (!isOver)
        if ((await fetch(url)).headers.has('stormgauge-denied') && count++ === 0)
          setTimeout(() => (isOver = true), 5);
      return count;
    }, db.url);
    expect(denials).toBeGreaterThan(0);
    expect(db.requests).toHaveLength(5);
  });
});

/** Each gives the status of every request, or the reason for its denial. */
const CLIENTS = {
  fetch: async ({ url, requests }) => {
    const send = (request) =>
      fetch(url + (request.path ?? ''), request).then(
        ({ status, headers }) => headers.get('stormgauge-denied') ?? status,
      );
    const statuses = [];
    for (const step of requests) statuses.push(...(await Promise.all([step].flat().map(send))));
    return statuses;
  },
  'node:http': async ({ url, requests }) => {
    const send = ({ path = '', body, ...options }) =>
      new Promise((resolve, reject) => {
        const request = require('node:http').request(url + path, options, (response) =>
          resolve(response.resume().headers['stormgauge-denied'] ?? response.statusCode),
        );
        request.on('error', reject).end(body);
      });
    const statuses = [];
    for (const step of requests) statuses.push(...(await Promise.all([step].flat().map(send))));
    return statuses;
  },
};
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
// Nothing retries inside a retry, so any request that is mistaken for one is denied.
const INSIDE_RETRY = { headers: { 'stormgauge-retry': '1' } };
const deniedInsideRetry = (db) =>
  protecting.metric('denied_total', { dependency: db.name, reason: 'inside-retry' });

describe.each(Object.keys(CLIENTS))('with %s', (client) => {
  it.each([
    ['polling', 202, times(8, () => ({}))],
    ['polling for something that is not there yet', 404, times(8, () => ({}))],
    ['paging', 500, times(8, (page) => ({ path: `/items?page=${page}` }))],
    ['paging by range', 500, times(8, (page) => ({ headers: { Range: `bytes=${page}-${page}` } }))],
    [
      'paging by any other header',
      500,
      times(3, (page) => ({ headers: { 'X-Ms-Continuation': `p${page}` } })),
    ],
    ['one URL for several users', 500, times(3, (id) => ({ headers: { 'x-user-id': `${id}` } }))],
    ['fan-out', 500, [times(8, () => ({}))]],
    ['a token refresh', 401, times(3, (token) => ({ headers: { authorization: `Bearer ${token}` } }))],
    ['one URL for several tenants', 500, times(3, (id) => ({ headers: { authorization: `Bearer ${id}` } }))],
    ['a repeat after a conflict', 409, times(3, () => ({ method: 'PUT', body: 'same' }))],
    ['GraphQL', 500, times(8, (id) => ({ method: 'POST', body: `{"query":"{ user(id: ${id}) }"}` }))],
    [
      'new idempotency keys',
      500,
      times(3, (key) => ({ method: 'POST', headers: { 'Idempotency-Key': `k${key}` } })),
    ],
  ])('%s is never denied', async (_, status, requests) => {
    const db = await dependency(status);
    const statuses = await protecting.run(CLIENTS[client], { url: db.url, requests }, INSIDE_RETRY);
    expect(statuses).toEqual(requests.flat().map(() => status));
  });

  it.each([
    ['the same GET', times(2, () => ({}))],
    [
      'a GET with fresh ids, dates and counters',
      times(2, (at) => {
        const names = [
          'X-Request-ID',
          'x-correlation-id',
          'x-b3-spanid',
          'x-ms-date',
          'X-Attempt',
          'sentry-trace',
        ];
        return { headers: Object.fromEntries(names.map((name) => [name, `${at}`])) };
      }),
    ],
    ['a POST with an equal body', times(2, () => ({ method: 'POST', body: 'same' }))],
    [
      'a POST with the same idempotency key',
      times(2, (at) => ({ method: 'POST', body: `${at}`, headers: { 'Idempotency-Key': 'k' } })),
    ],
    ['a marked AWS retry', [{ method: 'POST', headers: { 'amz-sdk-request': 'attempt=2; max=3' } }]],
    ['a marked Stainless retry', [{ method: 'POST', headers: { 'X-Stainless-Retry-Count': '1' } }]],
  ])('%s is a retry', async (_, requests) => {
    const db = await dependency(500);
    const { value, error } = await protecting.handle(
      CLIENTS[client],
      { url: db.url, requests },
      INSIDE_RETRY,
    );
    // A marked retry of a call that was never seen has no failure to repeat.
    expect(value?.at(-1) ?? error.reason).toBe('inside-retry');
    expect(db.requests).toHaveLength(requests.length - 1);
  });

  it.each(['reset', 408, 429])('a repeat after %s is a retry', async (answer) => {
    const db = await dependency(answer);
    const twice = async ({ source, url }) => {
      // biome-ignore lint/security/noGlobalEval: the client travels as text, like the handler
      const send = () => eval(source)({ url, requests: [{}] });
      await send().catch(() => {});
      return send().catch((error) => [error.stormgauge.reason]);
    };
    const input = { source: `${CLIENTS[client]}`, url: db.url };
    expect(await protecting.run(twice, input, INSIDE_RETRY)).toEqual(['inside-retry']);
  });
});

it("counts an SDK's marked retries whatever status they follow", async () => {
  const db = await dependency(400);
  const requests = times(8, (at) => ({ headers: { 'amz-sdk-request': `attempt=${at + 1}; max=8` } }));
  const statuses = await protecting.run(CLIENTS.fetch, { url: db.url, requests });
  expect([db.requests.length, statuses.at(-1)]).toEqual([5, 'retry-limit']);
});

it.each([
  [
    'a request that waits for 100 Continue',
    (url) =>
      new Promise((resolve, reject) => {
        const headers = { expect: '100-continue', 'content-length': 4 };
        const request = require('node:http').request(url, { method: 'POST', headers }, (each) =>
          resolve(each.resume()),
        );
        request.on('error', reject).on('continue', () => request.end('data'));
      }),
  ],
  [
    'a form',
    (url) => {
      const body = new FormData();
      body.set('photo', new Blob(['bytes']), 'cat.png');
      return fetch(url, { method: 'POST', body });
    },
  ],
])('knows the repeat of %s', async (_, send) => {
  const db = await dependency(503);
  const twice = async ({ source, url }) => {
    // biome-ignore lint/security/noGlobalEval: the client travels as text, like the handler
    for (let count = 0; count < 2; count++) await eval(source)(url);
  };
  await protecting.run(twice, { source: `${send}`, url: db.url }, INSIDE_RETRY);
  expect([db.requests.length, await deniedInsideRetry(db)]).toEqual([1, 1]);
});

it('knows the retries of a fan-out of any width', async () => {
  const db = await dependency(503);
  const wide = times(300, (id) => ({ path: `/item?id=${id}` }));
  await observing.run(CLIENTS['node:http'], { url: db.url, requests: [wide, wide] });
  expect(await observing.metric('retries_total', { dependency: db.name })).toBe(300);
});

it('compares the headers that a node:http client sets after making the request', async () => {
  const db = await dependency(500);
  const handler = async (url) => {
    for (const token of ['a', 'b', 'b']) {
      const request = require('node:http').request(url).setHeader('authorization', token).end();
      (await require('node:events').once(request, 'response'))[0].resume();
    }
  };
  await protecting.run(handler, db.url, INSIDE_RETRY);
  expect([db.requests.length, await deniedInsideRetry(db)]).toEqual([2, 1]);
});

it('compares the headers that a node:http client gives as a list', async () => {
  const db = await dependency(500);
  const requests = ['a', 'b', 'b'].map((token) => ({ headers: ['Host', 'there', 'Authorization', token] }));
  const statuses = await protecting.run(CLIENTS['node:http'], { url: db.url, requests }, INSIDE_RETRY);
  expect([db.requests.length, statuses]).toEqual([2, [500, 500, 'inside-retry']]);
});

it('knows a loop that times out by its own AbortController', async () => {
  const db = await dependency('hang');
  await observing.run(async (url) => {
    for (let attempt = 0; attempt < 3; attempt++) {
      const controller = new AbortController();
      setTimeout(() => controller.abort(), 40);
      await fetch(url, { signal: controller.signal }).catch(() => {});
    }
  }, db.url);
  expect(await observing.metric('retries_total', { dependency: db.name })).toBe(2);
});

it('keeps equal requests that fail side by side as separate calls', async () => {
  const db = await dependency((_, index) => (index < 3 ? 503 : 200));
  await observing.run(CLIENTS.fetch, { url: db.url, requests: times(2, () => [{}, {}, {}]) });
  expect(await observing.metric('attempts_per_call_bucket', { dependency: db.name, le: 1 })).toBe(0);
  expect(await observing.metric('attempts_per_call_bucket', { dependency: db.name, le: 2 })).toBe(3);
});

it("does not take a caller's marker, passed on by a proxy, for a retry of its own", async () => {
  const db = await dependency(200);
  const headers = { 'x-stainless-retry-count': '9' };
  await protecting.run(CLIENTS.fetch, { url: db.url, requests: [{ headers }] }, { headers });
  expect(await protecting.metric('retries_total', { dependency: db.name })).toBe(0);
});

it('does not hold against a background job that its request was a retry', async () => {
  const db = await dependency(500);
  await protecting.run(
    (url, { response }) => {
      response.on('close', async () => {
        for (let run = 0; run < 4; run++) await fetch(url).catch(() => {});
      });
      setTimeout(async () => {
        while (!response.closed) await sleep(5);
        for (let run = 0; run < 4; run++) await fetch(url).catch(() => {});
      });
    },
    db.url,
    INSIDE_RETRY,
  );
  await vi.waitFor(() => expect(db.requests).toHaveLength(8), PATIENCE);
});

it('governs the retries of a job that opens a scope', async () => {
  const db = await dependency(500);
  await protecting.run((url) => {
    const job = async () => {
      for (let attempt = 0; attempt < 8; attempt++) await fetch(url).catch(() => {});
    };
    return require('stormgauge').withScope(job, { name: 'send-mail' });
  }, db.url);
  expect(db.requests).toHaveLength(5);
  const [span] = await spansTo(db, 8);
  await vi.waitFor(() => {
    expect(sink.spans().find(({ spanId }) => spanId === span.parentSpanId).name).toBe('send-mail');
  }, PATIENCE);
});

describe("the agent's own retries", () => {
  it('hide a brief failure, and tell the callee that they are retries', async () => {
    const db = await dependency((_, index) => ['reset', 503, 200][index]);
    expect(await retrying.run(async (url) => (await fetch(url)).text(), db.url)).toBe('answer 2');
    expect(db.requests.map(({ headers }) => headers['stormgauge-retry'])).toEqual([undefined, '1', '1']);
  });

  it('return the last response, readable, when they run out', async () => {
    const db = await dependency(500);
    expect(await retrying.run(async (url) => (await fetch(url)).text(), db.url)).toBe('answer 2');
  });

  it('replay a body exactly, though the application changes it meanwhile', async () => {
    const db = await dependency(503);
    await retrying.run(async (url) => {
      const body = Buffer.from('before');
      const headers = { 'x-note': 'before' };
      const sent = fetch(url, { method: 'PUT', body, headers });
      body.fill(0);
      headers['x-note'] = 'after';
      await sent;
    }, db.url);
    expect(db.requests.map(({ body, headers }) => `${body} ${headers['x-note']}`)).toEqual(
      times(3, () => 'before before'),
    );
  });

  it.each([
    ['a stream', (url) => fetch(url, { method: 'PUT', body: new Blob(['a']).stream(), duplex: 'half' })],
    ['a POST that may have been processed', (url) => fetch(url, { method: 'POST', body: 'a' })],
  ])('leave alone %s', async (_, handler) => {
    const db = await dependency(500);
    await retrying.run(handler, db.url);
    expect(db.requests.map(({ body }) => `${body}`)).toEqual(['a']);
  });

  it('repeat a POST that has an idempotency key', async () => {
    const db = await dependency(500);
    await retrying.run((url) => fetch(url, { method: 'POST', headers: { 'idempotency-key': 'k' } }), db.url);
    expect(db.requests).toHaveLength(3);
  });

  it('never follow a partly delivered response', async () => {
    const db = await dependency((_request, _index, response) => {
      response.writeHead(200, { 'content-length': 100 }).write('part', () => response.socket.end());
      return 'hang';
    });
    const { error } = await retrying.handle(async (url) => (await fetch(url)).text(), db.url);
    expect(error.name).toBe('TypeError');
    expect(db.requests).toHaveLength(1);
  });

  it('stop at once on abort, with its reason, and leave no timer', async () => {
    const db = await dependency([503, { 'retry-after': '9' }]);
    const result = await retrying.run(async (url) => {
      const timers = () => process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length;
      const before = timers();
      const controller = new AbortController();
      const sent = fetch(url, { signal: controller.signal }).catch((error) => error);
      while (timers() === before) await new Promise(setImmediate);
      controller.abort('enough');
      return { error: await sent, timersLeft: timers() - before };
    }, db.url);
    expect(result).toEqual({ error: 'enough', timersLeft: 0 });
    expect(db.requests).toHaveLength(1);
  });
});
