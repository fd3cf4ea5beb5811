// Real agents and real collectors, of which one is killed or there are two.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { startCollector } from '../../../dist/collector/collector.js';
import { PATIENCE, startService } from '../../support/agent-process.js';
import { launchCollector } from '../../support/collector.js';
import { CONTROL, operatorOf } from '../../support/control.js';
import { startDependency } from '../../support/mock-dependency.js';

const soon = (check) => vi.waitFor(check, { ...PATIENCE, interval: 100 });

/** A service that tries three times, and a function that gives how many of those reach a dependency. */
async function startCaller(controlUrl, onTestFinished, options = {}) {
  const app = await startService({ env: { STORMGAUGE_CONTROL_URL: controlUrl }, ...options });
  onTestFinished(() => app.stop());
  return async ({ url, requests }) => {
    const before = requests.length;
    await app.run(async (url) => {
      for (let i = 0; i < 3; i++) await fetch(url).then((answer) => answer.text(), String);
    }, url);
    return requests.length - before;
  };
}

async function startFailing(onTestFinished) {
  const dependency = await startDependency(503);
  onTestFinished(dependency.close);
  return dependency;
}

it.concurrent('leaves no agent stuck when the collector is killed in mid-order', async ({
  onTestFinished,
}) => {
  const data = mkdtempSync(join(tmpdir(), 'stormgauge-'));
  onTestFinished(() => rmSync(data, { recursive: true }));
  const [brief, lasting] = [await startFailing(onTestFinished), await startFailing(onTestFinished)];
  const killed = await launchCollector({ env: CONTROL, data });
  onTestFinished(() => killed.stop());
  const operator = operatorOf(killed);
  const { id } = await operator.give({ dependency: lasting.name, by: 'on call', reason: 'a storm' });
  const attemptsAt = await startCaller(killed.url, onTestFinished);
  await soon(async () => expect(await attemptsAt(lasting)).toBe(1));
  await operator.give({ dependency: brief.name, forMs: 3000 });
  await soon(async () => expect(await attemptsAt(brief)).toBe(1));

  await killed.stop('SIGKILL');
  await soon(async () => expect(await attemptsAt(brief)).toBe(3));
  expect(await attemptsAt(lasting)).toBe(1);

  const restarted = await startCollector({ port: killed.port, env: CONTROL, data });
  onTestFinished(() => restarted.close());
  await soon(async () => expect((await operator.order(id)).instances).toEqual({ connected: 1, applied: 1 }));
  expect((await operator.get('audit')).audit).toMatchObject([
    { event: 'lapsed' },
    { event: 'given' },
    { event: 'given', orderId: id, by: 'on call', reason: 'a storm' },
  ]);
  await operator.undo(id);
  await soon(async () => expect(await attemptsAt(lasting)).toBe(3));
});

it.concurrent('with several collectors, an agent obeys the one it names, wherever its spans go', async ({
  onTestFinished,
}) => {
  const db = await startFailing(onTestFinished);
  const [named, other] = await Promise.all([0, 1].map(() => startCollector({ port: 0, env: CONTROL })));
  onTestFinished(() => Promise.all([named.close(), other.close()]));
  const attemptsAt = await startCaller(named.url, onTestFinished, { collector: other.url });
  expect(await attemptsAt(db)).toBe(3);
  await soon(async () =>
    expect((await operatorOf(other).get('agents')).servicesWithoutAgent).toEqual(['app']),
  );

  const { preview } = await operatorOf(other).get(`orders/preview?action=stop-retries&dependency=${db.name}`);
  expect(preview.warnings).toEqual(['No agent of app is connected, so nothing changes there.']);
  await operatorOf(other).give({ dependency: db.name });
  expect(await attemptsAt(db)).toBe(3);
  await operatorOf(named).give({ dependency: db.name });
  await soon(async () => expect(await attemptsAt(db)).toBe(1));
});
