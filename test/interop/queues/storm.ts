// A worker that calls a dead service through a retrying client, on any queue.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, vi } from 'vitest';
import { startWorkerService } from '../../agent/queues/worker-service.js';
import { launchCollector } from '../../support/collector.js';
import { startDependency } from '../../support/mock-dependency.js';
import { startReceiver } from '../../support/receiver.js';

const LONG_WAIT = { timeout: 90_000, interval: 100 };
const OUTAGE_MS = 6000;
const JOB_EVERY_MS = 100;

/** Starts a worker on a healthy service, and publishes a job every 100 ms until `stopPublishing`. */
async function startLoad(settings, options) {
  const state = { isDown: false };
  const dependency = await startDependency(() => (state.isDown ? 503 : 200));
  const service = await startWorkerService(options);
  const worker = await service.startWorker({ concurrency: 4, ...settings, url: dependency.url });
  const jobs = [];
  let isPublishing = true;
  const publishing = (async () => {
    for (; isPublishing; await sleep(JOB_EVERY_MS)) {
      jobs.push(`orders/${jobs.length + 1}`);
      await worker.publish(jobs.slice(-1));
    }
  })();
  const stopPublishing = () => {
    isPublishing = false;
    return publishing;
  };
  onTestFinished(async () => {
    await stopPublishing();
    await Promise.all([service.stop(), dependency.close()]);
  });
  await vi.waitUntil(async () => (await worker.done()).length >= 10, LONG_WAIT);
  return { state, dependency, worker, jobs, stopPublishing };
}

/** The alert names the queue, its deliveries, the client's attempts and the dead service. */
export async function expectOneAlert(settings) {
  const receiver = await startReceiver();
  const collector = await launchCollector({
    settings: { notify: { receivers: [{ type: 'webhook', url: receiver.url }] } },
  });
  onTestFinished(() => Promise.all([collector.stop(), receiver.stop()]));
  const env = { OTEL_SERVICE_NAME: 'mailer' };
  const { state, dependency } = await startLoad(
    { backoffMs: 50, ...settings },
    { collector: collector.url, env },
  );
  state.isDown = true;
  const alerts = () => receiver.accepted.flatMap(({ body }) => body.alerts);
  await vi.waitUntil(() => alerts().length > 0, LONG_WAIT);
  await sleep(3000);

  expect(alerts().map(({ status, labels }) => [status, labels.root_cause])).toEqual([
    ['firing', dependency.name],
  ]);
  const chain = new RegExp(
    `^${settings.queue} .* mailer \\(\\d+ \\w+\\) → ${dependency.name} \\(3 attempts\\)$`,
  );
  expect(alerts()[0].annotations.chain).toMatch(chain);
}

/** The same outage under `observe` and `protect`, side by side. */
export async function expectProtection(settings) {
  const [observed, protectedRun] = await Promise.all(
    ['observe', 'protect'].map(async (mode) => {
      const load = await startLoad({ ...settings, queue: `${settings.queue}-${mode}` }, { mode });
      const { state, dependency, worker, jobs } = load;
      state.isDown = true;
      const before = dependency.requests.length;
      await sleep(OUTAGE_MS);
      state.isDown = false;
      const requests = dependency.requests.length - before;
      await load.stopPublishing();
      return { requests, jobs, worker };
    }),
  );
  const { jobs, worker } = protectedRun;
  await vi.waitFor(async () => expect((await worker.done()).sort()).toEqual(jobs.toSorted()), LONG_WAIT);
  console.log(
    `${settings.system}: ${observed.requests} requests in the outage under observe, ${protectedRun.requests} under protect`,
  );
  expect(protectedRun.requests).toBeLessThan(observed.requests / 2);
}
