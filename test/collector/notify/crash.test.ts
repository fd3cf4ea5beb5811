import { expect, it, vi } from 'vitest';
import { runScenario } from '../../../bench/lab/run-scenario.mts';
import { metastable, SCENARIOS } from '../../../bench/lab/scenarios.mts';
import { startChain } from '../../support/chain.js';
import { launchCollector } from '../../support/collector.js';
import { startReceiver } from '../../support/receiver.js';
import { temporaryFolder } from './fixtures.js';

const until = (condition) => vi.waitUntil(condition, { timeout: 90_000, interval: 250 });

it('ignores a real flaky dependency, catches a real metastable storm, and delivers its alert after kill -9', {
  timeout: 240_000,
}, async ({ onTestFinished }) => {
  const receiver = await startReceiver();
  onTestFinished(() => receiver.stop());
  const recover = receiver.answer;
  receiver.answer = (response) => response.destroy();
  const options = {
    data: temporaryFolder(onTestFinished),
    args: ['--webhook', receiver.url],
    settings: { incidents: { resolveAfter: '2s' } },
  };
  let collector = await launchCollector(options);
  onTestFinished(() => collector.stop('SIGKILL'));
  const chain = await startChain({ agent: 'observe', collectorUrl: collector.url });
  onTestFinished(() => chain.stop());
  const incidents = async () => (await collector.get('/api/v1/incidents')).incidents;

  // One at a time, so that a busy machine cannot turn cold services into a storm of its own.
  await chain.services.db.order({ kind: 'faults', faults: SCENARIOS.flaky.fault });
  for (let user = 0; user < 100; user++) await (await fetch(`${chain.services.gateway.url}/stock`)).text();
  await until(async () => (await collector.metric('stormgauge_collector_spans_received_total')) >= 700);
  expect(await incidents()).toEqual([]);

  const users = new AbortController();
  const run = runScenario(
    chain,
    { ...metastable(), baselineMs: 0, recoveryMs: 90_000 },
    { signal: users.signal },
  );
  onTestFinished(() => users.abort());
  await until(async () => (await incidents()).some(({ severity }) => severity === 'critical'));
  const [{ id }] = await incidents();
  await collector.stop('SIGKILL');
  users.abort();
  await run;
  await chain.stop();

  collector = await launchCollector(options);
  expect(await incidents()).toMatchObject([{ id, status: 'firing', rootCause: 'db' }]);
  receiver.answer = recover;
  const alerts = () => receiver.accepted.map(({ body }) => body.alerts[0]);
  await until(() => alerts().at(-1)?.status === 'resolved');
  const [firing, resolved] = [alerts()[0], alerts().at(-1)];
  const labels = { alertname: 'RetryStorm', root_cause: 'db', severity: 'critical' };
  expect(firing).toMatchObject({ status: 'firing', labels, annotations: { incident_id: id } });
  expect(resolved).toMatchObject({
    status: 'resolved',
    labels,
    fingerprint: firing.fingerprint,
    startsAt: firing.startsAt,
  });
  expect(await incidents()).toMatchObject([{ id, status: 'resolved' }]);
});
