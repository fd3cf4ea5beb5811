import { expect, it, vi } from 'vitest';
import { runScenario } from '../../bench/lab/run-scenario.mts';
import { failing } from '../../bench/lab/scenarios.mts';
import { startChain } from '../support/chain.js';
import { startSpanSink } from '../support/mock-dependency.js';
import { prometheusProgram, startPrometheus } from '../support/prometheus.js';

const until = (condition) => vi.waitUntil(condition, { timeout: 120_000, interval: 500 });

it.skipIf(!prometheusProgram)(
  "fires on the agent's metrics alone, for a real storm that is traced at 1%",
  { timeout: 180_000 },
  async ({ onTestFinished }) => {
    const sink = await startSpanSink();
    onTestFinished(() => void sink.close());
    const chain = await startChain({
      client: { gateway: 'no-retries', orders: 'no-retries', inventory: 'loop' },
      agent: { inventory: 'observe' },
      collectorUrl: sink.url,
      env: () => ({
        STORMGAUGE_METRICS_PORT: '0',
        OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
        OTEL_TRACES_SAMPLER: 'parentbased_traceidratio',
        OTEL_TRACES_SAMPLER_ARG: '0.01',
      }),
    });
    onTestFinished(() => chain.stop());
    const agent = await until(
      () => /metrics at http:\/\/(\S+)\/metrics/.exec(chain.services.inventory.stderr)?.[1],
    );
    const prometheus = await startPrometheus({ targets: { agents: [agent] } });
    onTestFinished(() => prometheus.stop());

    const stop = new AbortController();
    const run = runScenario(chain, { ...failing(1, 5, 120_000), baselineMs: 0 }, { signal: stop.signal });
    const alert = await until(async () =>
      (await prometheus.alerts()).find(({ state }) => state === 'firing'),
    ).finally(() => stop.abort());
    const { users } = await run;

    expect(alert.labels).toMatchObject({ alertname: 'RetryStormAtAgents', service: 'inventory' });
    expect(new Set(sink.spans().map(({ traceId }) => traceId)).size).toBeLessThan(users.length / 10);
  },
);
