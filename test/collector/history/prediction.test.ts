// The same faults meet one real service under observe and another under protect. What the collector predicts
// from the first is held against what happens to the second.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import { seededRandom } from '../../../src/drill/random.js';
import { startService } from '../../support/agent-process.js';
import { launchCollector } from '../../support/collector.js';

const USERS = 120;
const USER_EVERY_MS = 100;

/** Whether an attempt fails. The choice goes by the user's number, so that a busy machine does not change it. */
const FAULTS = {
  healthy: () => false,
  outage: (_user, _attempt, { latestUser }) => latestUser >= 5,
  // It must end, however slowly the users come.
  blip: (_user, _attempt, { latestUser, sentAtMs }) =>
    latestUser >= 10 && latestUser < 40 && Date.now() - sentAtMs[10] < 5000,
  brownout: (user, attempt) => seededRandom(user * 7919 + attempt)() < 0.4,
  starved: (user, attempt) => FAULTS.brownout(user, attempt),
};
const POLICIES = {
  starved: { budget: { type: 'token-bucket', tokens: 3, refillPerSecond: 0.5 }, hold: 'off' },
};

/** One user's request: up to three attempts at each dependency. It fails, with what each did, if any never answered. */
async function handler(urls) {
  async function call(url) {
    for (let attempt = 0; attempt < 3; attempt++) {
      const response = await fetch(url).catch(() => undefined);
      await response?.arrayBuffer();
      if (response?.ok) return true;
      await globalThis.sleep(30);
    }
    return false;
  }
  const served = await Promise.all(urls.map(call));
  if (served.includes(false)) throw new Error(JSON.stringify(served));
  return served;
}

/** On a busy machine a kept connection may be reused just as the service closes it. */
const NEW_CONNECTION = { headers: { connection: 'close' } };

const stops = [];
afterAll(() => Promise.all(stops.map((stop) => stop())));

async function startDependency(name) {
  const attempts = new Map();
  const dependency = { name, load: 0, served: 0, latestUser: 0, sentAtMs: [] };
  const server = createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
    const user = Number(request.url.split('/').at(-1));
    attempts.set(user, (attempts.get(user) ?? 0) + 1);
    dependency.load++;
    response.writeHead(FAULTS[name](user, attempts.get(user), dependency) ? 503 : 200).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  stops.push(() => server.close().closeAllConnections());
  return Object.assign(dependency, { server, address: `127.0.0.1:${server.address().port}` });
}

async function run(mode, collector) {
  const dependencies = await Promise.all(Object.keys(FAULTS).map(startDependency));
  const policies = dependencies.map(({ name, address }) => [name, { match: address, ...POLICIES[name] }]);
  const service = await startService({
    mode,
    collector: collector.url,
    env: { OTEL_SERVICE_NAME: mode },
    config: JSON.stringify({ dependencies: Object.fromEntries(policies) }),
  });
  stops.push(() => service.stop());
  const requests = [];
  for (let user = 0; user < USERS; user++) {
    for (const dependency of dependencies) dependency.latestUser = dependency.sentAtMs.push(Date.now()) - 1;
    const urls = dependencies.map(({ name, address }) => `http://${address}/${name}/${user}`);
    requests.push(service.handle(handler, urls, NEW_CONNECTION));
    // Waiting for the service to keep up stops a busy machine from bunching users into a burst.
    await Promise.all([sleep(USER_EVERY_MS), once(dependencies[0].server, 'request')]);
  }
  for (const { value, error } of await Promise.all(requests))
    for (const [index, isServed] of (value ?? JSON.parse(error.message)).entries())
      dependencies[index].served += isServed;
  return Object.fromEntries(dependencies.map((dependency) => [dependency.name, dependency]));
}

let collector: Awaited<ReturnType<typeof launchCollector>>;
const results = {};

const rowsOf = async (service) =>
  (await collector.get('/api/v1/protection?period=hour')).rows.filter((row) => row.service === service);

beforeAll(async () => {
  collector = await launchCollector({ settings: { settleTime: '1500ms', limits: { queueTime: '1m' } } });
  stops.push(() => collector.stop('SIGKILL'));
  const [observed, enforced] = await Promise.all([run('observe', collector), run('protect', collector)]);
  for (const [name, { load, served }] of Object.entries(observed)) {
    const isWhole = (row) => row.dependency === name && row.attempts === load;
    results[name] = {
      row: await vi.waitUntil(async () => (await rowsOf('observe')).find(isWhole), {
        timeout: 30_000,
        interval: 250,
      }),
      lost: served - enforced[name].served,
      saved: load - enforced[name].load,
    };
  }
}, 240_000);

const expectNear = (predicted, actual) =>
  expect(Math.abs(predicted - actual)).toBeLessThanOrEqual(0.25 * actual);

it('predicts that protect changes nothing for a healthy dependency', () => {
  expect(results.healthy).toMatchObject({
    lost: 0,
    saved: 0,
    row: { usersCost: 0, loadSaved: 0, verdict: { kind: 'untested' } },
  });
});

it('predicts the load that protect saves in an outage, at no cost', () => {
  const { row, lost, saved } = results.outage;
  expect(row).toMatchObject({ usersCost: 0, verdict: { kind: 'safe' } });
  expect(parse(row.config).dependencies).toMatchObject({
    outage: { mode: 'protect' },
    starved: { mode: 'observe' },
  });
  expect(lost).toBeLessThanOrEqual(3);
  expectNear(row.loadSaved, saved);
});

it('predicts that a blip costs next to nobody', async () => {
  const { row, lost } = results.blip;
  expect(row.verdict.kind).toBe('safe');
  expect(lost).toBeLessThanOrEqual(3);
});

it('calls a brownout safe, where the default budget lets working retries through', () => {
  const { row, lost } = results.brownout;
  expect(row.verdict.kind).toBe('safe');
  expect(lost).toBeLessThanOrEqual(3);
});

it('predicts the users that too small a budget costs in the same brownout', () => {
  const { row, lost, saved } = results.starved;
  expect(row.verdict.kind).toBe('costly');
  expectNear(row.usersCost, lost);
  expectNear(row.loadSaved, saved);
});

it('predicts the requests that a server with too low a limit refuses', async () => {
  const [served] = await Promise.all(
    ['protect', 'observe'].map(async (mode) => {
      const env = { OTEL_SERVICE_NAME: `shedding-${mode}` };
      const service = await startService({
        mode,
        env,
        collector: collector.url,
        config: 'inbound: { shedding: 2 }',
      });
      stops.push(() => service.stop());
      let count = 0;
      for (let burst = 0; burst < 4; burst++) {
        const answers = await Promise.all(
          Array.from({ length: 10 }, () => service.handle(() => globalThis.sleep(400), null, NEW_CONNECTION)),
        );
        count += answers.filter(({ status }) => status === 200).length;
      }
      return count;
    }),
  );
  await expect
    .poll(() => rowsOf('shedding-observe'), { timeout: 30_000, interval: 250 })
    .toMatchObject([{ calls: 40 }]);
  const [row] = await rowsOf('shedding-observe');
  expect(row).toMatchObject({ dependency: null, verdict: { kind: 'costly' } });
  expectNear(row.usersCost, 40 - served);
});
