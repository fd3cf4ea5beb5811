// Real agents under observe, a real collector, and a storm on the chain of four.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished, vi } from 'vitest';
import { startCollector } from '../../../dist/collector/collector.js';
import { PATIENCE } from '../../support/agent-process.js';
import { startChain } from '../../support/chain.js';
import { CONTROL, operatorOf } from '../../support/control.js';
import { watchLoad } from '../../support/storm-load.js';

const soon = (check) => vi.waitFor(check, { ...PATIENCE, interval: 100 });

it('one order ends a storm at every hop, and both undo and lapse bring the retries back', async () => {
  const collector = await startCollector({ port: 0, env: CONTROL });
  onTestFinished(() => collector.close());
  const operator = operatorOf(collector);
  const chain = await startChain({
    agent: 'observe',
    client: { gateway: 'axios-retry', orders: 'p-retry' },
    collectorUrl: collector.url,
    warmUp: true,
    env: () => ({ STORMGAUGE_CONTROL_URL: collector.url }),
  });
  onTestFinished(chain.stop);
  await soon(async () => expect(await operator.connected()).toHaveLength(4));
  await chain.services.db.order({ kind: 'faults', faults: [{ kind: 'status', status: 503 }] });
  const load = watchLoad(chain);
  onTestFinished(load.stop);
  const storms = () => soon(async () => expect(await load.overLast(1000)).toBeGreaterThan(6));
  const incident = await soon(async () => {
    const { incidents } = await operator.get('incidents');
    expect(incidents).toMatchObject([{ rootCause: 'db' }]);
    return incidents[0];
  });
  await storms();

  await soon(async () => {
    const { preview } = await operator.get('orders/preview?action=stop-retries&dependency=db');
    expect(preview).toMatchObject({ instances: 3, warnings: [], users: { wouldFailPerSecond: 0 } });
  });
  const { id } = await operator.give({ dependency: incident.rootCause, by: 'on call', reason: 'db is down' });
  await sleep(3000);
  expect(await load.ofNextUsers(10)).toBeLessThanOrEqual(1.1);
  expect((await operator.order(id)).instances).toEqual({ connected: 3, applied: 3 });

  await operator.undo(id);
  await storms();
  await operator.give({ dependency: 'db', forMs: 4000 });
  await soon(async () => expect(await load.overLast(1000)).toBeLessThan(2));
  await storms();

  const { status, timeline } = (await operator.get(`incidents/${incident.id}`)).incident;
  expect(status).toBe('firing');
  expect(timeline.filter(({ kind }) => kind === 'order' || kind === 'undo').map(({ text }) => text)).toEqual([
    expect.stringMatching(/^on call gave order .* Reason: db is down$/),
    expect.stringContaining(`undid order ${id}`),
    expect.stringContaining('gave order'),
    expect.stringContaining('lapsed'),
  ]);
});
