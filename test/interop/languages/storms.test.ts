// Storms among services that have no agent of ours, seen through the OpenTelemetry Collector. Every client makes
// four attempts, and every storm has a dependency of its own, so all run at once and none may hide another.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { launchCollector } from '../../support/collector.js';
import { findProgram } from '../../support/programs.js';
import { startReceiver } from '../../support/receiver.js';
import { buildOtelcol, startOtelcol } from '../otelcol/otelcol.js';
import { startRecorder } from '../otelcol/recorder.js';
import { buildServices } from './services.js';

const FORWARD = 'deploy/otelcol/forward.yml';
const SET_UPS = {
  'every span': [FORWARD],
  'tail sampling': [FORWARD, 'deploy/otelcol/tail-sampling.yml'],
};
const LANGUAGE_OF = { 'python-app': 'python', 'java-app': 'java', 'go-app': 'go', 'go-gateway': 'go' };
/** The services and their clients from the user down to the dependency, by the dependency's name. */
const STORMS = {
  'urllib3-db': { 'python-app': 'urllib3' },
  dynamodb: { 'python-app': 'boto3' },
  'retryablehttp-db': { 'go-app': 'retryablehttp' },
  'resilience4j-db': { 'java-app': 'resilience4j' },
  'spring-retry-db': { 'java-app': 'spring-retry' },
  'chain-db': { 'java-app': 'spring-retry', 'go-gateway': 'retryablehttp' },
};
const HEALTHY = { 'healthy-db': { 'python-app': 'urllib3' } };
/** Like the real one, it sends no spans, and so is known only by its address. */
const UNTRACED = { dynamodb: { OTEL_TRACES_SAMPLER: 'always_off' } };
const REQUEST_EVERY_MS = 700;
const TOKEN = 'a-token-for-these-tests';
/** Longer than an SDK's export delay and the sampler's wait together, so that a second alert has had its chance. */
const AFTERMATH_MS = 16_000;

const hasToolchains = ['go', 'python3', 'javac', 'mvn'].every((name) => findProgram(name));

/** Gives the alerts that were firing at any time, in their latest form. */
async function runStorms(startService, configs, atEnd) {
  const receiver = await startReceiver();
  const env = { STORMGAUGE_INGEST_TOKEN: TOKEN };
  const collector = await launchCollector({ args: ['--webhook', receiver.url], env });
  atEnd(receiver, collector);
  const recorder = await startRecorder();
  const otelcol = await startOtelcol(configs, { ...env, STORMGAUGE_URL: collector.url }, recorder.overrides);
  atEnd(otelcol, recorder);
  const paths = { ...STORMS, ...HEALTHY };
  const services = Object.fromEntries([
    ...Object.entries(LANGUAGE_OF).map(([name, language]) => [name, startService(language, name, otelcol)]),
    ...Object.keys(paths).map((name) => [name, startService('go', name, otelcol, UNTRACED[name])]),
  ]);
  atEnd(...Object.values(services));

  const urls = [];
  for (const [name, clients] of Object.entries(paths)) {
    let url = `${await services[name].url}/stock`;
    for (const [service, client] of Object.entries(clients).toReversed())
      url = `${await services[service].url}/${client}?url=${encodeURIComponent(url)}`;
    urls.push(url);
  }
  const visitAll = () => Promise.all(urls.map(async (url) => (await fetch(url)).status));
  for (let round = 0; round < 10; round++) expect(await visitAll()).toEqual(urls.map(() => 200));

  for (const name in STORMS) await fetch(`${await services[name].url}/outage`, { method: 'POST' });
  const load = setInterval(() => visitAll().catch(() => {}), REQUEST_EVERY_MS);
  const alerts = () => {
    const firing = receiver.accepted
      .flatMap(({ body }) => body.alerts)
      .filter(({ status }) => status === 'firing');
    return [...new Map(firing.map((alert) => [alert.annotations.incident_id, alert])).values()];
  };
  // A storm that raises nothing fails its own test, below.
  await vi
    .waitUntil(() => alerts().length >= Object.keys(STORMS).length, { timeout: 60_000, interval: 250 })
    .then(
      () => sleep(AFTERMATH_MS),
      () => {},
    );
  clearInterval(load);
  console.log(`For \`stormgauge replay\`: ${recorder.file}`);
  const dynamodb = new URL(await services.dynamodb.url).host;
  return alerts().map(({ labels, annotations }) => ({
    cause: labels.root_cause === dynamodb ? 'dynamodb' : labels.root_cause,
    ...annotations,
  }));
}

describe.skipIf(!hasToolchains)('Python, Go and Java', () => {
  const running = [];
  const alertsBySetUp = {};
  beforeAll(async () => {
    await buildOtelcol();
    const startService = await buildServices();
    await Promise.all(
      Object.entries(SET_UPS).map(async ([name, configs]) => {
        alertsBySetUp[name] = await runStorms(startService, configs, (...each) => running.push(...each));
      }),
    );
  });
  afterAll(() => Promise.all(running.map((each) => each.stop())));

  describe.for(Object.keys(SET_UPS))('with %s', (setUp) => {
    it.for(Object.entries(STORMS))('an outage of %s gives one alert', ([name, clients]) => {
      const alerts = alertsBySetUp[setUp].filter(({ cause }) => cause === name);
      expect(alerts).toHaveLength(1);
      const hops = Object.keys(clients).map((service) => `${service}.*`);
      expect(alerts[0].chain).toMatch(new RegExp(`^${hops.join('→ ')}\\(4 attempts\\)$`));
    });

    it('nothing else is blamed', () => {
      const causes = alertsBySetUp[setUp].map(({ cause }) => cause);
      expect(causes.filter((cause) => !(cause in STORMS))).toEqual([]);
    });
  });
});
