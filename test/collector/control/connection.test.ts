// Real agents and real collectors, of which one is killed, there are two, or one has TLS.
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { get } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, it, vi } from 'vitest';
import { startCollector } from '../../../dist/collector/collector.js';
import { PATIENCE, startService } from '../../support/agent-process.js';
import { makeCertificate } from '../../support/certificate.js';
import { launchCollector } from '../../support/collector.js';
import { CONTROL, operatorOf } from '../../support/control.js';
import { startDependency } from '../../support/mock-dependency.js';
import { findProgram } from '../../support/programs.js';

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

const openssl = findProgram('openssl');

it.skipIf(!openssl).concurrent(
  'an agent connects over TLS as it would to send spans',
  async ({ onTestFinished }) => {
    const folder = mkdtempSync(join(tmpdir(), 'stormgauge-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const { certFile, keyFile, cert } = makeCertificate(openssl, folder);
    const certificate = { cert, key: readFileSync(keyFile) };
    const collector = await startCollector({
      port: 0,
      certificate,
      env: { STORMGAUGE_INGEST_TOKEN: 'for-spans' },
    });
    onTestFinished(() => collector.close());
    const env = { STORMGAUGE_CONTROL_URL: collector.url, STORMGAUGE_INGEST_TOKEN: 'for-spans' };
    const [trusting, wary] = await Promise.all([
      startService({ env: { ...env, OTEL_EXPORTER_OTLP_CERTIFICATE: certFile } }),
      startService({ env }),
    ]);
    onTestFinished(() => Promise.all([trusting.stop(), wary.stop()]));
    await wary.printed(/cannot take orders from https:.*(self.signed)/, 'stderr');
    await soon(async () => {
      const [response] = await once(get(`${collector.url}/api/v1/agents`, { ca: cert }), 'response');
      expect((await json(response)).agents).toHaveLength(1);
    });
  },
);
