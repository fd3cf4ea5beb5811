import { expect, it, onTestFinished, vi } from 'vitest';
import { PATIENCE, ROOT, startService } from '../../support/agent-process.js';
import { startDependency } from '../../support/mock-dependency.js';

it('tells the policy that a request was served without its failed call, though its caller had left', async () => {
  const prelude = `require(${JSON.stringify(`${ROOT}/dist/policy/guard.js`)}).Guard.prototype.givenUp =
    (_route, wasServed) => console.log('served', wasServed);`;
  const [service, cache] = await Promise.all([startService({ prelude }), startDependency(503)]);
  onTestFinished(cache.close);
  onTestFinished(() => service.stop());
  const withFallback = async (url, { response }) => {
    const callerLeft = require('node:events').once(response, 'close');
    await fetch(url);
    await callerLeft;
  };
  const caller = new AbortController();
  service.handle(withFallback, cache.url, { signal: caller.signal }).catch(() => {});
  await vi.waitUntil(() => cache.requests.length > 0, PATIENCE);
  caller.abort();
  expect(await service.printed(/served (\w+)/)).toBe('true');
});
