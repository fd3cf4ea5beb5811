// Counts that make a storm without any spans, and an `Alerting` on a fake clock to feed them to.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { Alerting } from '../../../src/collector/notify/alerting.js';
import { receiversOf } from '../../../src/collector/notify/receivers.js';
import { alertingSections } from '../../../src/collector/notify/settings.js';
import { Store } from '../../../src/collector/store/store.js';

export const schema = z.strictObject(alertingSections);

export function temporaryFolder(onTestFinished) {
  const folder = mkdtempSync(join(tmpdir(), 'stormgauge-data-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function recordingLog() {
  const lines = [];
  const write = (level) => (fields, message) => lines.push(`${level} ${message} ${JSON.stringify(fields)}`);
  return { lines, info: write('info'), warn: write('warn'), error: write('error') };
}

const SECONDS = {
  healthy: { attempts: 10, retries: 0, failures: 0, maxAttempts: 1, retryingTraces: 0 },
  brownout: { attempts: 20, retries: 10, failures: 10, maxAttempts: 4, retryingTraces: 5 },
  outage: { attempts: 40, retries: 30, failures: 40, maxAttempts: 4, retryingTraces: 10 },
};

/** `play('outage', 5)` lets five seconds of it pass. The clock starts in the past, so that it ends there too. */
export function startAlerting(
  onTestFinished,
  {
    settings = {},
    parsed = schema.parse(settings),
    callee = 'db',
    startMs = Date.now() - 120_000,
    flags = {},
    env = {},
    dataDir,
  },
) {
  const log = recordingLog();
  const results = [];
  const receivers = receiversOf(parsed.notify, flags, env);
  const store = new Store(dataDir, log, Date.now());
  const alerting = new Alerting({
    settings: parsed,
    receivers,
    store,
    externalUrl: () => 'http://collector.test:4318/',
    log,
    onDelivery: (receiver, result) => results.push(`${receiver} ${result}`),
  });
  const close = () => alerting.close().then(() => store.close(Date.now()));
  onTestFinished(close);
  let second = Math.floor(startMs / 1000);
  const names = { operation: 'GET /', exampleTraceId: 'ab'.repeat(16) };
  const flow = {
    ...names,
    id: 1,
    caller: 'orders',
    callee,
    calleeOperation: 'GET /',
    downstream: [],
    seconds: [],
  };
  const entry = { ...names, service: 'orders', seconds: [] };

  function play(state, seconds) {
    for (const end = second + seconds; second < end; second++) {
      const counts = SECONDS[state];
      flow.seconds.push({
        second,
        ...counts,
        extraAttempts: counts.retries,
        abandoned: 0,
        denied: 0,
        wouldDeny: 0,
        refused: 0,
      });
      entry.seconds.push({ second, requests: 10, failures: counts.failures - counts.retries });
      const addedAtMs = (second + 1) * 1000;
      const activity = {
        flows: [{ ...flow, addedAtMs }],
        arrivals: [{ ...entry, addedAtMs }],
        deployments: [],
      };
      alerting.evaluate(addedAtMs, { activity, exampleTrace: () => null, partial: false });
    }
  }
  return { alerting, store, play, close, log, results, nowMs: () => second * 1000 };
}
