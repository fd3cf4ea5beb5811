import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { alertmanagerProgram, startAlertmanager } from '../support/alertmanager.js';
import { launchCollector } from '../support/collector.js';
import { corpusLines } from '../support/corpus.js';
import { exportOf, outage } from '../support/exports.js';
import { prometheusProgram, startPrometheus } from '../support/prometheus.js';
import { startReceiver } from '../support/receiver.js';

const PATIENT = { timeout: 40_000, interval: 250 };
const SHIPPED = parse(readFileSync(join(__dirname, '../../deploy/fleet/collector.yml'), 'utf8'));

/** The request with only the traces that belong to one of three shards. */
function shareOf(request, shard) {
  return JSON.stringify(JSON.parse(request), (key, value) =>
    key === 'spans'
      ? value.filter(({ traceId }) => Number.parseInt(traceId.slice(-6), 16) % 3 === shard)
      : value,
  );
}

async function started(starting) {
  const server = await starting;
  onTestFinished(async () => void (await server.stop('SIGKILL')));
  return server;
}

it.skipIf(!prometheusProgram || !alertmanagerProgram)(
  'three collectors fed by trace id sum to one, and page once',
  async () => {
    const settings = { ...SHIPPED, limits: { holdTime: '3s' } };
    const receiver = await started(startReceiver());
    const [alertmanager, single, ...shards] = await Promise.all([
      started(startAlertmanager({ webhookUrl: receiver.url })),
      ...[0, 1, 2, 3].map(() => started(launchCollector({ settings }))),
    ]);
    const targets = { fleet: shards.map(({ port }) => `127.0.0.1:${port}`) };
    const prometheus = await started(startPrometheus({ targets, alertmanager }));
    const route = (request) =>
      Promise.all([single.send(request), ...shards.map((shard, i) => shard.send(shareOf(request, i)))]);
    const pages = () =>
      receiver.requests.filter(({ path, body }) => path === '/page' && body.status === 'firing');

    const recorded = ['axios-retry', 'timeouts'].flatMap((name) =>
      corpusLines(name).flatMap((line) => JSON.parse(line).resourceSpans),
    );
    // A day old, so that they count and raise nothing.
    await route(
      JSON.stringify({ resourceSpans: recorded }, (key, value) =>
        key.endsWith('UnixNano') ? String(BigInt(value) - 86_400n * 10n ** 9n) : value,
      ),
    );
    await route(exportOf({ orders: outage(4000) }));
    const shardsFiring = async () => {
      await route(exportOf({ orders: outage(250) }));
      const [firing] = await prometheus.query(
        'count(stormgauge_incident_active{root_cause="db",severity="critical"})',
      );
      return pages().length > 0 && firing?.value[1];
    };
    await expect.poll(shardsFiring, PATIENT).toBe('3');

    await expect.poll(() => single.metric('stormgauge_collector_spans_held'), PATIENT).toBe(0);
    const { edges } = await single.get('/api/v1/edges');
    expect(edges.length).toBeGreaterThan(2);
    for (const [metric, count] of Object.entries({
      calls: 'calls',
      attempts: 'attempts',
      extra_attempts: 'extraAttempts',
      failures: 'failures',
    })) {
      const summed = async () => {
        const series = await prometheus.query(`sum by (caller, callee) (stormgauge_edge_${metric}_total)`);
        return series.map(({ metric, value }) => `${metric.caller} ${metric.callee} ${value[1]}`).sort();
      };
      await expect
        .poll(summed, PATIENT)
        .toEqual(edges.map((edge) => `${edge.caller} ${edge.callee} ${edge[count]}`).sort());
    }
    expect(pages().map(({ body }) => body.commonLabels)).toEqual([
      { alertname: 'RetryStorm', root_cause: 'db', severity: 'critical' },
    ]);
  },
);
