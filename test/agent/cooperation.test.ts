import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { PATIENCE, startService } from '../support/agent-process.js';
import { dependenciesClosedBy } from '../support/mock-dependency.js';

let protecting;
let observing;
const dependency = dependenciesClosedBy(afterAll);

const CONFIG = `
defaults: { hold: { max: 200ms } }
dependencies:
  impatient: { match: 127.0.0.1/impatient, timeout: 200ms }
  third-party: { match: 127.0.0.1/third-party, cooperate: false }
  watched: { match: 127.0.0.1/watched, mode: observe }`;

/** The application's own loop, over either client. It answers 503 unless a try succeeds. */
const LOOP = `
const send = {
  fetch: (url, options) => fetch(url, options).then(({ status, headers }) => [status, headers.get('stormgauge-denied') ?? undefined]),
  http: (url, options) => new Promise((resolve, reject) => {
    require('node:http').request(url, options, (response) => resolve([response.resume().statusCode, response.headers['stormgauge-denied']])).on('error', reject).end();
  }),
};
globalThis.loop = async ({ client = 'fetch', url, tries = 1, method = 'GET', timeoutMs }) => {
  for (let count = 1; ; count++) {
    try {
      const [status, reason] = await send[client](url, { method, signal: timeoutMs && AbortSignal.timeout(timeoutMs) });
      if (status < 400) return count;
      throw Object.assign(new Error('status ' + status), { reason });
    } catch (error) {
      if (count === tries) throw error;
    }
  }
};`;
const loop = (input) => globalThis.loop(input);
const within = (ms) => ({ headers: { 'stormgauge-timeout-ms': `${ms}` } });

beforeAll(async () => {
  [protecting, observing] = await Promise.all(
    ['protect', 'observe'].map((mode) => startService({ mode, config: CONFIG, prelude: LOOP })),
  );
});
afterAll(async () => {
  await Promise.all([protecting.stop(), observing.stop()]);
});

describe.each(['fetch', 'http'])('over %s', (client) => {
  it.each(['stormgauge-timeout-ms', 'x-envoy-expected-rq-timeout-ms'])(
    'the deadline in %s goes down, less a reserve',
    async (name) => {
      const db = await dependency();
      await protecting.run(loop, { client, url: db.url }, { headers: { [name]: '100000' } });
      const sentMs = Number(db.requests[0].headers['stormgauge-timeout-ms']);
      expect(sentMs).toBeGreaterThan(60_000);
      expect(sentMs).toBeLessThanOrEqual(90_000);
      expect(await protecting.metric('deadline_remaining_seconds_count', { dependency: db.name })).toBe(1);
    },
  );

  it('retries, and work inside a retry, say so to the callee', async () => {
    const db = await dependency((_, index) => (index === 0 ? 503 : 200));
    await protecting.run(loop, { client, url: db.url, tries: 2 });
    await protecting.run(loop, { client, url: db.url }, { headers: { 'stormgauge-retry': '1' } });
    expect(db.requests.map(({ headers }) => headers['stormgauge-retry'])).toEqual([undefined, '1', '1']);
  });

  it('no signal goes to a third party, or out of a service or dependency under observe', async () => {
    const db = await dependency();
    const init = { headers: { 'stormgauge-retry': '1', 'stormgauge-timeout-ms': '100000' } };
    await protecting.run(loop, { client, url: `${db.url}/third-party` }, init);
    await protecting.run(loop, { client, url: `${db.url}/watched` }, init);
    await observing.run(loop, { client, url: db.url }, init);
    expect(db.requests.flatMap(({ headers }) => Object.keys(headers)).join()).not.toContain('stormgauge');
  });

  it('a final failure is not retried, is passed up, and opens no breaker', async () => {
    const db = await dependency([503, { 'x-should-retry': 'false' }]);
    for (let request = 0; request < 25; request++) {
      const { headers, error } = await protecting.handle(loop, { client, url: db.url, tries: 3 });
      expect([headers.get('x-should-retry'), error.reason]).toEqual(['false', 'told-not-to-retry']);
    }
    expect(db.requests).toHaveLength(25);
  });

  it('an outage opens the breaker, and only when it has outlasted the hold is the caller told not to retry', async () => {
    const db = await dependency(503);
    const answers = [];
    for (let request = 0; request < 30; request++)
      answers.push(await protecting.handle(loop, { client, url: db.url, tries: 2 }));
    expect(answers[0].headers.get('x-should-retry')).toBeNull();
    expect(answers.at(-1).headers.get('x-should-retry')).toBe('false');
    expect(answers.map(({ error }) => error.reason)).toContain('breaker-open');
    expect(await protecting.metric('attempts_total', { dependency: db.name })).toBe(db.requests.length);
    expect(await protecting.metric('calls_total', { dependency: db.name })).toBe(30);
  });

  it('429s open no breaker', async () => {
    const db = await dependency(429);
    for (let request = 0; request < 25; request++) await protecting.handle(loop, { client, url: db.url });
    expect(db.requests).toHaveLength(25);
  });

  it("the application's own timeouts set a limit", async () => {
    const db = await dependency('hang');
    const many = (input) => Promise.allSettled(Array.from({ length: 25 }, () => globalThis.loop(input)));
    // Long enough that starting 25 calls at once is no stall of the process's own, which would excuse the dependency.
    await protecting.run(many, { client, url: db.url, timeoutMs: 500 });
    expect(await protecting.metric('outbound_limit', { dependency: db.name })).toBe(1);
  });

  it("a stranger's short deadline cuts no first attempt", async () => {
    const db = await dependency(() => new Promise((resolve) => setTimeout(resolve, 150, 200)));
    const twice = async (input) => [await globalThis.loop(input), await globalThis.loop(input)];
    expect(await protecting.run(twice, { client, url: db.url }, within(20))).toEqual([1, 1]);
  });

  it("a callee that fails because of a stranger's short deadline opens no breaker", async () => {
    const db = await dependency(
      ({ headers }) =>
        new Promise((resolve) => setTimeout(resolve, Number(headers['stormgauge-timeout-ms'] ?? 0), 503)),
    );
    for (let request = 0; request < 25; request++)
      await protecting.handle(loop, { client, url: db.url }, within(30));
    expect(await protecting.metric('breaker_state', { dependency: db.name })).toBe(0);
  });

  it("a passed deadline stops a write's retry, but neither denies nor aborts its first attempt", async () => {
    const db = await dependency(() => new Promise((resolve) => setTimeout(resolve, 50, 503)));
    const { error } = await protecting.handle(
      loop,
      { client, url: db.url, method: 'POST', tries: 2 },
      within(1),
    );
    expect(error.reason).toBe('deadline');
    const once = await protecting.handle(loop, { client, url: db.url, method: 'POST' }, within(0));
    expect(once.error.message).toBe('status 503');
    expect(db.requests.map(({ headers }) => headers['stormgauge-timeout-ms'])).toEqual([
      undefined,
      undefined,
    ]);
  });

  it('a configured timeout aborts the attempt under protect only', async () => {
    const db = await dependency(() => new Promise((resolve) => setTimeout(resolve, 1500, 200)));
    const input = { client, url: `${db.url}/impatient`, method: 'POST', timeoutMs: 30_000 };
    const [cut, whole] = await Promise.all([protecting.handle(loop, input), observing.handle(loop, input)]);
    expect(cut.error).toMatchObject({ name: 'TimeoutError', code: 'ETIMEDOUT', dependency: 'impatient' });
    expect(whole.value).toBe(1);
  });

  /** Hangs up once the handler's first request has arrived, and gives what the handler then returns. */
  async function afterHangUp(db, work) {
    const caller = new AbortController();
    const handler = async ({ client, url, source }, { response }) => {
      const send = (path, options) =>
        globalThis.loop({ client, url: url + path, ...options }).catch((error) => error.reason);
      const left = require('node:events').once(response, 'close');
      // biome-ignore lint/security/noGlobalEval: the work travels as text, like the handler
      const result = await eval(source)(send, left);
      await send(`/result?${result}`);
    };
    protecting
      .handle(handler, { client, url: db.url, source: `${work}` }, { signal: caller.signal })
      .catch(() => {});
    await vi.waitFor(() => expect(db.requests).not.toEqual([]), PATIENCE);
    caller.abort();
    const { url } = await vi.waitUntil(
      () => db.requests.find((each) => each.url.startsWith('/result')),
      PATIENCE,
    );
    return url.split('?')[1];
  }
  const failsOnce = () => {
    let failures = 0;
    return dependency(({ url }) =>
      url === '/slow'
        ? new Promise((resolve) => setTimeout(resolve, 500, 200))
        : url === '/flaky' && failures++ === 0
          ? 503
          : 200,
    );
  };

  it('a caller that hangs up stops retries, but no first attempt, in flight or to come', async () => {
    const work = async (send, left) => [
      (await Promise.all([send('/slow'), left]))[0],
      await send('/read'),
      await send('/flaky', { tries: 2 }),
    ];
    expect(await afterHangUp(await failsOnce(), work)).toBe('1,1,caller-left');
  });

  it('a caller that hangs up stops nothing after a write', async () => {
    const work = async (send, left) => {
      await Promise.all([send('/charge', { method: 'POST' }), left]);
      return send('/flaky', { tries: 2 });
    };
    expect(await afterHangUp(await failsOnce(), work)).toBe('2');
  });

  it('a caller that hangs up stops no retry that another request may be waiting for', async () => {
    const sharing = protecting.run(
      () => new Promise((resolve) => Object.assign(globalThis, { share: resolve })),
    );
    await vi.waitUntil(() => protecting.run(() => globalThis.share !== undefined), PATIENCE);
    const work = async (send, left) => {
      await Promise.all([send('/read'), left]);
      globalThis.share(await send('/flaky', { tries: 2 }));
      globalThis.share = undefined;
    };
    await afterHangUp(await failsOnce(), work);
    expect(await sharing).toBe(2);
  });

  it('a read still in flight when the response finishes outlives the deadline', async () => {
    const db = await dependency((_, index) =>
      index ? 200 : new Promise((resolve) => setTimeout(resolve, 1100, 200)),
    );
    const handler = async (input, { response }) => {
      const read = globalThis.loop(input);
      response.end();
      await read;
      await globalThis.loop(input);
    };
    await protecting.handle(handler, { client, url: db.url }, within(1000));
    await vi.waitFor(() => expect(db.requests).toHaveLength(2), PATIENCE);
  });

  it('work after a finished response inherits no deadline', async () => {
    const db = await dependency();
    const handler = (input, { response }) => {
      response.end();
      return globalThis.loop(input);
    };
    await protecting.handle(handler, { client, url: db.url }, within(0));
    await vi.waitFor(() => expect(db.requests).toHaveLength(1), PATIENCE);
  });
});

it.each(['-5', 'soon', '1e3', '', '9'.repeat(400)])('ignores the deadline %j', async (value) => {
  const db = await dependency();
  await protecting.run(loop, { url: db.url }, within(value));
  expect(db.requests[0].headers).not.toHaveProperty('stormgauge-timeout-ms');
});

it('does not carry signals along a redirect to another origin', async () => {
  const elsewhere = await dependency();
  const db = await dependency([302, { location: elsewhere.url }]);
  await protecting.run(loop, { url: db.url }, within(100_000));
  expect(db.requests[0].headers).toHaveProperty('stormgauge-timeout-ms');
  expect(elsewhere.requests[0].headers).not.toHaveProperty('stormgauge-timeout-ms');
});

it("lets a body outlast the timeout, while the application's signal still stops it", async () => {
  const db = await dependency((_request, _index, response) => {
    response.write('part');
    return 'hang';
  });
  const result = await protecting.run(async (url) => {
    const controller = new AbortController();
    const response = await fetch(url, { signal: controller.signal });
    setTimeout(() => controller.abort(), 400);
    return response.text().catch((error) => error.name);
  }, `${db.url}/impatient`);
  expect(result).toBe('AbortError');
});

it('leaves next to nothing on a signal that many calls share', async () => {
  const db = await dependency();
  const left = await protecting.run(async (url) => {
    const { signal } = new AbortController();
    for (let call = 0; call < 50; call++) await (await fetch(url, { signal })).text();
    const dependants = Object.getOwnPropertySymbols(signal).find(
      (key) => key.description === 'kDependantSignals',
    );
    return require('node:events').getEventListeners(signal, 'abort').length + (signal[dependants]?.size ?? 0);
  }, `${db.url}/impatient`);
  expect(left).toBeLessThanOrEqual(1);
});

it.each([
  [{ 'x-forwarded-for': '10.1.2.3, 172.16.0.9' }, 'false'],
  [{ forwarded: 'for="[fd00::1]:4711";proto=http' }, 'false'],
  [{ 'x-forwarded-for': '203.0.113.7, 10.1.2.3' }, null],
  [{ 'x-forwarded-for': '203.0.113.7:50123' }, null],
  [{ 'x-forwarded-for': 'unknown' }, null],
  [{ forwarded: 'For="[2001:db8::17]:4711"' }, null],
  [{ forwarded: 'for=_hidden' }, null],
  [{ 'x-real-ip': '198.51.100.4' }, null],
])('answers a request with %j with x-should-retry: %s', async (headers, expected) => {
  const db = await dependency([503, { 'x-should-retry': 'false' }]);
  expect((await protecting.handle(loop, { url: db.url }, { headers })).headers.get('x-should-retry')).toBe(
    expected,
  );
});

it('reports under observe what protect would have denied, and how much of it succeeded', async () => {
  const db = await dependency((_, index) => (index < 2 ? [503, { 'x-should-retry': 'false' }] : 200));
  await observing.run(loop, { url: db.url, tries: 3 });
  const { dependencies } = await observing.status();
  expect(dependencies.find(({ name }) => name === db.name)).toMatchObject({
    mode: 'observe',
    calls: 1,
    attempts: 3,
    denied: [],
    wouldDeny: [{ reason: 'told-not-to-retry', tries: 2, succeeded: 1 }],
    policy: { retry: { limit: null } },
  });
});

it('keeps the repeated headers of a raw list when it adds its own', async () => {
  const db = await dependency([503, { 'x-should-retry': 'false' }]);
  const { headers } = await protecting.handle(async (url, { response }) => {
    await fetch(url);
    response.writeHead(502, ['set-cookie', 'a=1', 'set-cookie', 'b=2']).end();
  }, db.url);
  expect([headers.getSetCookie(), headers.get('x-should-retry')]).toEqual([['a=1', 'b=2'], 'false']);
});
