// An `Alerting` on a fake clock, and the spans of a storm to feed it.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { Analysis } from '../../../src/analysis/analysis.js';
import { Alerting } from '../../../src/collector/notify/alerting.js';
import { receiversOf } from '../../../src/collector/notify/receivers.js';
import { alertingSections } from '../../../src/collector/notify/settings.js';
import { Observer } from '../../../src/collector/observer.js';
import { Store } from '../../../src/collector/store/store.js';
import { PLAIN_SPAN } from '../../support/plain-span.js';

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

/** How many attempts fail, for each of a second's requests. */
const FAILURES = { healthy: [0, 0, 0, 0], brownout: [0, 1, 1, 2], outage: [4, 4, 4, 4] };
const MAX_ATTEMPTS = 4;
const RESOURCE = { service: 'orders', namespace: '', environment: '', version: '', instance: '' };
let ids = 0;

function request(callee, atMs, failures) {
  const root = ++ids;
  const span = (fields, isFailed) => ({
    ...PLAIN_SPAN,
    ...{ trace0: 1, trace1: 1, trace2: root, trace3: root, idHigh: 1, method: 'GET', requestHash: 1 },
    resource: RESOURCE,
    operation: 'GET /',
    result: isFailed ? 'error' : 'ok',
    status: isFailed ? 503 : 200,
    ...fields,
  });
  const calls = Array.from({ length: Math.min(MAX_ATTEMPTS, failures + 1) }, (_, i) => {
    const times = { startMs: atMs + 40 * i, endMs: atMs + 40 * i + 5 };
    const links = { idLow: ++ids, parentHigh: 1, parentLow: root };
    return span({ kind: 'client', peerService: callee, ...links, ...times }, i < failures);
  });
  const own = { kind: 'server', idLow: root, parentHigh: 0, parentLow: 0, startMs: atMs, endMs: atMs + 200 };
  return [span(own, failures === MAX_ATTEMPTS), ...calls];
}

/** `play('outage', 5)` lets five seconds of it pass. The clock starts in the past, so that it ends there too. */
export function startAlerting(
  onTestFinished,
  {
    settings = {},
    parsed = schema.parse({ incidents: { resolveAfter: '7s' }, ...settings }),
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
  const store = new Store(dataDir, log);
  const alerting = new Alerting({
    settings: parsed,
    receivers,
    store,
    externalUrl: () => 'http://collector.test:4318/',
    log,
    onDelivery: (receiver, result) => results.push(`${receiver} ${result}`),
  });
  const close = () => alerting.close().then(() => store.close());
  onTestFinished(close);
  let second = Math.floor(startMs / 1000);
  const analysis = new Analysis();
  const observer = new Observer(analysis);

  function play(state, seconds) {
    for (const end = second + seconds; second < end; second++) {
      const nowMs = (second + 1) * 1000;
      const spans = FAILURES[state].flatMap((failures, i) =>
        request(callee, second * 1000 + 250 * i, failures),
      );
      analysis.ingest(spans, nowMs);
      alerting.evaluate(nowMs, observer.observe(nowMs));
    }
  }
  return { alerting, store, play, close, log, results, nowMs: () => second * 1000 };
}
