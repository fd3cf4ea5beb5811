import { AsyncLocalStorage } from 'node:async_hooks';
import { getEventListeners } from 'node:events';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { createPolicy } from '../../src/policy/create-policy.js';
import { DeniedError } from '../../src/policy/denied-error.js';
import { fakeClock } from '../support/fake-clock.js';

function setUp(options) {
  const clock = fakeClock();
  const decisions = [];
  const policy = createPolicy({
    clock,
    random: () => 0.5,
    onDecision: (each) => decisions.push(each),
    ...options,
  });
  const finish = async (run, call) => {
    const ended = policy.execute(run, call).then(
      (value) => ({ value, atMs: clock.nowMs() }),
      (error) => ({ error, atMs: clock.nowMs() }),
    );
    await clock.advance(30_000);
    return ended;
  };
  return { clock, decisions, policy, finish };
}
const respond = (status, headers) => vi.fn(async () => new Response('body', { status, headers }));
const fail = () => Promise.reject(new Error('down'));
const hang = () => new Promise(() => {});

describe('retries', () => {
  it('backs off, then ends with the last error and says why', async () => {
    const { finish, decisions, clock } = setUp();
    expect(await finish(fail)).toMatchObject({ error: { message: 'down' }, atMs: 150 });
    expect(decisions.map(({ action, reason }) => `${action} ${reason}`)).toEqual([
      'retry error',
      'retry error',
      'stop attempts-used',
    ]);
    expect(clock.timers.size).toBe(0);
  });

  it('returns the first success, even after a synchronous throw', async () => {
    const run = ({ attempt }) => (attempt === 1 ? JSON.parse('') : attempt);
    expect((await setUp().finish(run)).value).toBe(2);
  });

  it('hands over the last failed response unread, and frees the earlier ones', async () => {
    const run = respond(500);
    expect(await (await setUp().finish(run)).value.text()).toBe('body');
    expect((await run.mock.results[0].value).bodyUsed).toBe(true);
  });

  it.each([
    [404, {}, 1],
    [500, { method: 'post' }, 1],
    [503, { method: 'POST' }, 1],
    [429, { method: 'POST' }, 3],
    [500, { method: 'PUT' }, 3],
    [500, { method: 'POST', idempotencyKey: 'k' }, 3],
  ])('answers %i to %o with %i attempts', async (status, call, attempts) => {
    const run = respond(status);
    await setUp().finish(run, call);
    expect(run).toHaveBeenCalledTimes(attempts);
  });

  it('waits at least as long as Retry-After, and gives up if that is too long', async () => {
    const { finish, decisions } = setUp({ retry: { attempts: 2 } });
    expect((await finish(respond(503, { 'retry-after': '2' }))).atMs).toBe(2050);
    await finish(respond(503, { 'retry-after': '3600' }));
    expect(decisions.at(-1).reason).toBe('retry-after-too-long');
  });

  it("follows the user's own rule", async () => {
    const { finish } = setUp({
      classify: ({ value }) => (value === 'busy' ? { kind: 'throttled' } : undefined),
    });
    expect((await finish(({ attempt }) => (attempt < 3 ? 'busy' : 'done'))).value).toBe('done');
  });

  it('refuses a bad option by name', () => {
    expect(() => createPolicy({ retry: { attempts: 0 } })).toThrow('retry.attempts');
    expect(() => createPolicy({ budget: 'generous' })).toThrow('budget');
  });
});

describe('time', () => {
  it('aborts each attempt at its timeout, and the call at its deadline', async () => {
    const signals = [];
    const run = ({ signal }) => signals.push(signal) && hang();
    const ended = await setUp({ timeoutMs: 1000, deadlineMs: 1500 }).finish(run);
    expect(ended).toMatchObject({ error: { name: 'TimeoutError' }, atMs: 1500 });
    expect(signals.map((signal) => signal.aborted)).toEqual([true, true]);
  });

  it("retries after a timeout in its own caller's async context", async () => {
    const storage = new AsyncLocalStorage();
    const policy = createPolicy({ timeoutMs: 5, backoff: { baseMs: 0 } });
    const call = (name) =>
      storage.run(name, () => policy.execute(({ attempt }) => (attempt === 1 ? hang() : storage.getStore())));
    expect(await Promise.all(['a', 'b'].map(call))).toEqual(['a', 'b']);
  });

  it('ends overlapping calls each at its own limit', async () => {
    const { policy, clock } = setUp({ retry: { attempts: 1 }, timeoutMs: 1000, reserve: 0 });
    const endOf = (run, call) => policy.execute(run, { ...call, fallback: () => clock.nowMs() });
    const calls = [endOf(hang), endOf(() => 'quick')];
    await clock.advance(100);
    calls.push(endOf(hang), endOf(hang, { remainingMs: 200 }));
    await clock.advance(1005);
    expect(await Promise.all(calls)).toEqual([1000, 'quick', 1100, 300]);
    expect(clock.timers.size).toBe(0);
  });

  it('leaves the signal of a successful attempt alone, so that its body can be read', async () => {
    const { value } = await setUp({ timeoutMs: 1000 }).finish(({ signal }) => signal);
    expect(value.aborted).toBe(false);
  });

  it("keeps back a share of the caller's deadline, which opens no breaker", async () => {
    const { finish, policy, clock } = setUp();
    expect((await finish(hang, { remainingMs: 1000 })).atMs).toBe(900);
    const calls = Array.from({ length: 50 }, () => policy.execute(hang, { remainingMs: 1 }).catch(() => {}));
    await clock.advance(1);
    await Promise.all(calls);
    expect(policy.state().breaker).toBe('closed');
  });

  it('starts nothing after its deadline, and ends by it', async () => {
    const spanMs = fc.integer({ min: 1, max: 2000 });
    await fc.assert(
      fc.asyncProperty(spanMs, spanMs, spanMs, spanMs, async (deadlineMs, timeoutMs, baseMs, latencyMs) => {
        const { finish, clock } = setUp({
          deadlineMs,
          timeoutMs,
          backoff: { baseMs },
          retry: { attempts: 20 },
        });
        const starts = [];
        const ended = await finish(() => {
          starts.push(clock.nowMs());
          return new Promise((_, reject) => clock.setTimer(latencyMs, () => reject(new Error('down'))));
        });
        return starts.length > 0 && starts.every((atMs) => atMs < deadlineMs) && ended.atMs <= deadlineMs;
      }),
      { seed: 4 },
    );
  });

  it.each([
    ['before it starts', fail, -1, 0],
    ['in an attempt', hang, 10, 1],
    ['in a wait', fail, 10, 1],
  ])('stops at once when aborted %s, leaving no timer or listener', async (_, behaviour, atMs, attempts) => {
    const { finish, clock } = setUp({ timeoutMs: 60_000 });
    const controller = new AbortController();
    if (atMs < 0) controller.abort('stop');
    else clock.setTimer(atMs, () => controller.abort('stop'));
    const run = vi.fn(behaviour);
    expect(await finish(run, { signal: controller.signal, fallback: 'unused' })).toEqual({
      error: 'stop',
      atMs: Math.max(0, atMs),
    });
    expect([run.mock.calls.length, clock.timers.size]).toEqual([attempts, 0]);
    expect(getEventListeners(controller.signal, 'abort')).toEqual([]);
  });
});

describe('failing fast', () => {
  it('denies with an error that names the dependency, reason and setting, and spares the others', async () => {
    const { policy } = setUp({ retry: { attempts: 1 }, hold: 'off' });
    for (let count = 0; count < 25; count++) await policy.execute(fail, { dependency: 'stock', fallback: 0 });
    const error = await policy.execute(fail, { dependency: 'stock', method: 'GET' }).catch((each) => each);
    expect(error).toBeInstanceOf(DeniedError);
    expect(error).toMatchObject({ dependency: 'stock', reason: 'breaker-open', setting: 'breaker' });
    expect(await policy.execute(() => 'fine', { dependency: 'prices' })).toBe('fine');
  });

  it('serves a stale value for its own key while it is young, and then the fallback', async () => {
    const { finish, clock } = setUp({ staleCache: { maxEntries: 2, maxAgeMs: 200_000 } });
    const fallback = (error) => `fallback after ${error.message}`;
    for (const cacheKey of ['a', 'b', 'c']) await finish(() => cacheKey, { cacheKey });
    expect((await finish(fail, { cacheKey: 'c', fallback })).value).toBe('c');
    expect((await finish(fail, { cacheKey: 'a', fallback })).value).toBe('fallback after down');
    await clock.advance(200_000);
    expect((await finish(fail, { cacheKey: 'c', fallback: null })).value).toBe(null);
  });
});

describe('by default', () => {
  const HOLD = { hold: { max: '8s' } };
  const READ = { method: 'GET' };
  const open = async (policy) => {
    for (let count = 0; count < 25; count++) await policy.execute(fail, { method: 'POST' }).catch(() => {});
    expect(policy.state().breaker).toBe('open');
  };

  it('holds a read through a short outage if told to, in its own async context', async () => {
    const { policy, clock, decisions } = setUp(HOLD);
    await open(policy);
    const store = new AsyncLocalStorage();
    const calls = ['a', 'b', 'c'].map((name) =>
      store.run(name, () => policy.execute(() => store.getStore(), READ)),
    );
    await clock.advance(200);
    expect(await Promise.all(calls)).toEqual(['a', 'b', 'c']);
    expect(decisions.at(-1)).toMatchObject({ action: 'hold', reason: 'breaker-open' });
  });

  it.each([undefined, 'POST', 'put'])(
    'runs a call whose method is %s at once, whatever the hold',
    async (method) => {
      const { policy } = setUp(HOLD);
      await open(policy);
      const run = vi.fn();
      policy.execute(run, { method });
      expect(run).toHaveBeenCalledOnce();
    },
  );

  it('serves a wide fan-out through a blip within its timeout', async () => {
    const { policy, clock } = setUp({ retry: { attempts: 2 }, timeoutMs: 2500 });
    const slowly = () => new Promise((resolve) => clock.setTimer(500, () => resolve('ok')));
    const calls = Array.from({ length: 300 }, () =>
      policy.execute(() => (clock.nowMs() === 0 ? fail() : slowly())).catch((error) => error.name),
    );
    await clock.advance(5000);
    expect(new Set(await Promise.all(calls))).toEqual(new Set(['ok']));
  });

  it('ends every hold at once on a shared signal, with one listener on it and none left', async () => {
    const { policy, clock } = setUp(HOLD);
    await open(policy);
    const controller = new AbortController();
    const calls = Array.from({ length: 4 }, () =>
      policy.execute(fail, { ...READ, signal: controller.signal }).catch((error) => error),
    );
    expect(getEventListeners(controller.signal, 'abort')).toHaveLength(1);
    controller.abort('enough');
    expect(new Set(await Promise.all(calls))).toEqual(new Set(['enough']));
    expect([getEventListeners(controller.signal, 'abort').length, clock.timers.size]).toEqual([0, 0]);
  });

  it('does not hold a call that has a fallback', async () => {
    const { policy } = setUp(HOLD);
    await open(policy);
    expect(await policy.execute(fail, { ...READ, fallback: 'spare' })).toBe('spare');
  });

  it('takes an undefined fallback for none', async () => {
    expect((await setUp().finish(fail, { fallback: undefined })).error.message).toBe('down');
  });

  it.each([
    [{ retries: 9 }, /no policy option retries\./],
    [{ retry: { atempts: 9 } }, /Did you mean retry\.attempts\?/],
    [{ hold: { max: 'soon' } }, /hold\.max must be/],
    [{ retry: 3 }, /retry must be an object/],
  ])('refuses %j', (options, message) => {
    expect(() => createPolicy(options)).toThrow(message);
  });

  it('serves a cached Response whole, as often as it is needed', async () => {
    const { finish } = setUp();
    await (await finish(respond(200), { cacheKey: 'k' })).value.text();
    for (let use = 0; use < 2; use++) {
      const { value } = await finish(respond(503), { cacheKey: 'k' });
      expect([value.status, await value.text()]).toEqual([200, 'body']);
    }
  });

  it('runs a bug once and blames nobody, but retries a network failure of fetch', async () => {
    const { finish } = setUp();
    const bug = vi.fn(() => null.field);
    const offline = vi.fn(() =>
      Promise.reject(new TypeError('fetch failed', { cause: new Error('closed') })),
    );
    await finish(bug);
    await finish(offline);
    expect([bug.mock.calls.length, offline.mock.calls.length]).toEqual([1, 3]);
  });
});
