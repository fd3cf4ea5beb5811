import { expect, it, vi } from 'vitest';
import { runScenario } from '../../bench/lab/run-scenario.mts';
import { failing } from '../../bench/lab/scenarios.mts';
import { alertmanagerProgram, startAlertmanager } from '../support/alertmanager.js';
import { startChain } from '../support/chain.js';
import { launchCollector } from '../support/collector.js';
import { dashboardQueries } from '../support/dashboard-queries.js';
import { prometheusProgram, startPrometheus } from '../support/prometheus.js';
import { startReceiver } from '../support/receiver.js';

const until = (condition) => vi.waitUntil(condition, { timeout: 90_000, interval: 250 });

it.skipIf(!prometheusProgram || !alertmanagerProgram)(
  'pages once for a real storm through Prometheus and Alertmanager, fills every dashboard, and resolves',
  { timeout: 240_000 },
  async ({ onTestFinished }) => {
    const started = async (starting) => {
      const program = await starting;
      onTestFinished(() => program.stop());
      return program;
    };
    const [receiver, collector] = await Promise.all(
      [startReceiver(), launchCollector({ settings: { incidents: { resolveAfter: '5s' } } })].map(started),
    );
    const env = () => ({ STORMGAUGE_METRICS_PORT: '0' });
    const [alertmanager, chain] = await Promise.all(
      [
        startAlertmanager({ webhookUrl: receiver.url }),
        startChain({ agent: 'observe', collectorUrl: collector.url, env }),
      ].map(started),
    );
    const agents = await Promise.all(
      Object.values(chain.services).map((service) =>
        until(() => /metrics at http:\/\/(\S+)\/metrics/.exec(service.stderr)?.[1]),
      ),
    );
    const targets = { collector: [new URL(collector.url).host], agents };
    const prometheus = await started(startPrometheus({ targets, alertmanager }));

    /** Keeps users coming, with the db failing this share of requests, until the condition holds. */
    async function withTraffic(share, condition) {
      const stop = new AbortController();
      const run = runScenario(
        chain,
        { ...failing(share, 2, 90_000), baselineMs: 0 },
        { signal: stop.signal },
      );
      try {
        await until(condition);
      } finally {
        stop.abort();
        await run;
      }
    }
    const has = async (query) => (await prometheus.query(query)).length > 0;
    const pages = () =>
      receiver.requests.map(({ path, body }) => ({
        path,
        status: body.status,
        alerts: body.alerts.map((alert) => alert.labels),
      }));
    const alerts = [{ alertname: 'RetryStorm', root_cause: 'db', severity: 'critical' }];

    const headers = { 'stormgauge-timeout-ms': '30000' };
    await until(async () => {
      await (await fetch(`${chain.services.gateway.url}/stock`)).text();
      await (await fetch(`${chain.services.orders.url}/stock`, { headers })).text();
      return has('dependency:stormgauge_calls:increase1m > 10');
    });
    expect(await has('ALERTS')).toBe(false);

    await withTraffic(1, () => receiver.requests.length > 0);
    expect(pages()).toEqual([{ path: '/page', status: 'firing', alerts }]);
    const firingAtMs = Date.now();

    await withTraffic(0, () => receiver.requests.length > 1);
    expect(pages().slice(1)).toEqual([{ path: '/page', status: 'resolved', alerts }]);
    // The counters still show the storm, and raise no second alert for it.
    await until(() => has('edge:stormgauge_extra_attempt_share:ratio1m > 0'));
    expect(await has('ALERTS{severity="critical"}')).toBe(false);
    expect((await prometheus.rules()).filter((rule) => rule.health !== 'ok')).toEqual([]);

    const empty = [];
    for (const { name, expr } of dashboardQueries({ service: 'orders' })) {
      const results = await Promise.all([firingAtMs, Date.now()].map((atMs) => prometheus.query(expr, atMs)));
      if (!results.flat().some(({ value }) => value[1] !== 'NaN')) empty.push(name);
    }
    expect(empty).toEqual([]);
  },
);
