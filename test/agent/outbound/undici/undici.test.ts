import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { PATIENCE, startService } from '../../../support/agent-process.js';
import { startDependency } from '../../../support/mock-dependency.js';

// Touching Headers loads Node's own copy of undici first, whose Agent the package then uses by default.
const PRELUDE = `
Headers;
globalThis.undici = require('undici');
globalThis.told = (promise) =>
  promise.then(async (response) => (await response.body.dump(), response.headers['stormgauge-denied'] ?? response.statusCode), (error) => error.stormgauge?.reason ?? error.code);
`;

let service;
beforeAll(async () => {
  const config = `mode: protect
defaults: {retry: {limit: 2}}
dependencies: {hasty: {match: 127.0.0.1/hasty, timeout: 200ms}}`;
  service = await startService({ prelude: PRELUDE, config });
});
afterAll(() => service.stop());

async function dependency(answer) {
  const started = await startDependency(answer);
  onTestFinished(started.close);
  return started;
}

it("governs requests that go through Node's own Agent, and counts a fetch once", async () => {
  const { url, name } = await dependency(503);
  const results = await service.run(async (url) => {
    await (await fetch(`${url}/fetch`)).text();
    const results = [];
    for (const page of [1, 2, 1, 1]) results.push(await told(undici.request(url, { query: { page } })));
    return results;
  }, url);
  expect(results).toEqual([503, 503, 503, 'retry-limit']);
  expect(await service.metric('calls_total', { dependency: name })).toBe(3);
  expect(await service.metric('attempts_total', { dependency: name })).toBe(4);
});

it("knows a RetryAgent's retries outside any request", async () => {
  const { url, name, requests } = await dependency('reset');
  await service.run((url) => {
    const dispatcher = new undici.RetryAgent(new undici.Agent(), { minTimeout: 1 });
    globalThis.later = sleep(100).then(() => told(undici.request(url, { dispatcher })));
  }, url);
  expect([await service.run(() => later), requests.length]).toEqual(['retry-limit', 2]);
  expect(await service.metric('calls_total', { dependency: name })).toBe(1);
});

it('adds its headers to each form that undici takes, and changes none of them', async () => {
  const { url, requests } = await dependency(200);
  const handler = async (url) => {
    const forms = [{ a: '1' }, ['a', '1'], new Map([['a', '1']]), new undici.Headers({ a: '1' })];
    for (const headers of forms) await told(undici.request(url, { headers, dispatcher: new undici.Agent() }));
    return require('node:util').inspect(forms);
  };
  expect(await service.run(handler, url, { headers: { 'stormgauge-retry': '1' } })).not.toContain(
    'stormgauge',
  );
  expect(requests.map(({ headers }) => [headers.a, headers['stormgauge-retry']])).toEqual(
    Array(4).fill(['1', '1']),
  );
});

it('times out a request in flight and one that waits in a pool, which is never sent', async () => {
  const { url, requests } = await dependency(({ url }) => (url === '/after' ? 200 : 'hang'));
  const results = await service.run(async (url) => {
    const pool = new undici.Pool(url, { connections: 1 });
    const get = (path, signal) => told(pool.request({ path, method: 'GET', signal }));
    const hasty = await get('/hasty/sent');
    const blocker = new AbortController();
    const blocking = get('/blocking', blocker.signal);
    const queued = await get('/hasty/queued');
    blocker.abort();
    await blocking;
    return [hasty, queued, await get('/after')];
  }, url);
  expect(results).toEqual(['ETIMEDOUT', 'ETIMEDOUT', 200]);
  expect(requests.map(({ url }) => url)).not.toContain('/hasty/queued');
  await vi.waitUntil(() => requests[0].isClosed, PATIENCE);
});

it('counts a request through a proxy once, for its own origin', async () => {
  const [proxy, origin] = [await dependency(200), await dependency(200)];
  const status = await service.run(
    ([uri, url]) =>
      told(undici.request(url, { dispatcher: new undici.ProxyAgent({ uri, proxyTunnel: false }) })),
    [proxy.url, origin.url],
  );
  expect([status, proxy.requests[0].url]).toEqual([200, `${origin.url}/`]);
  expect(await service.metric('attempts_total', { dependency: origin.name })).toBe(1);
  expect(await service.metric('attempts_total', { dependency: proxy.name })).toBe(0);
  expect(service.warnings()).toEqual([]);
});
