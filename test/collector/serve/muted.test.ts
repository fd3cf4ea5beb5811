import { expect, it, onTestFinished } from 'vitest';
import { launchCollector } from '../../support/collector.js';
import { exportOf, outage } from '../../support/exports.js';

it('lists each name by which an agent knows a silenced or ignored dependency, and no other', async () => {
  const settings = { settleTime: '100ms', incidents: { ignore: [{ caller: 'cron', callee: 'cache' }] } };
  const collector = await launchCollector({ settings });
  onTestFinished(() => collector.stop('SIGKILL'));
  const named = outage(100, { 'stormgauge.mode': 'observe', 'stormgauge.dependency': 'stock' });
  const toCache = () => outage(100, { 'peer.service': 'cache', 'url.full': 'http://10.0.0.7:80/' });
  await collector.send(exportOf({ orders: [...named, ...toCache()], cron: toCache() }));
  await collector.post('/api/v1/silences', { dependency: 'DB', forMs: 600_000 });
  const muted = async () =>
    [
      ...(await collector.metrics()).matchAll(
        /^stormgauge_dependency_muted{service="(.*)",dependency="(.*)"} 1/gm,
      ),
    ]
      .map(([, service, dependency]) => `${service} ${dependency}`)
      .sort();
  await expect
    .poll(muted, { timeout: 30_000, interval: 500 })
    .toEqual(['cron 10.0.0.7:80', 'cron cache', 'orders db', 'orders db:80', 'orders stock']);
  // The rules match this label against an edge's `callee`, and PromQL heeds letter case.
  expect(await collector.metrics()).toContain('stormgauge_dependency_silenced{root_cause="db"} 1');
});
