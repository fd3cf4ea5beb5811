// deploy/fleet/router.yml, on the real OpenTelemetry Collector, in front of two collectors.
import { expect, it, onTestFinished, vi } from 'vitest';
import { PATIENCE } from '../../support/agent-process.js';
import { launchCollector } from '../../support/collector.js';
import { corpusLines } from '../../support/corpus.js';
import { findProgram } from '../../support/programs.js';
import { buildOtelcol, startOtelcol } from './otelcol.js';

const TOKEN = 'a-token-for-this-test';

async function started(starting) {
  const server = await starting;
  onTestFinished(async () => void (await server.stop('SIGKILL')));
  return server;
}

it.skipIf(!findProgram('go'))(
  'the shards count what one collector does, and only with the token',
  { timeout: 900_000 },
  async () => {
    await buildOtelcol();
    const env = { STORMGAUGE_INGEST_TOKEN: TOKEN };
    const [single, ...shards] = await Promise.all(
      [0, 1, 2].map(() => started(launchCollector({ env, settings: { limits: { holdTime: '3s' } } }))),
    );
    const hostnames = shards.map(({ grpcPort }) => `127.0.0.1:${grpcPort}`);
    const router = await started(
      startOtelcol(['deploy/fleet/router.yml'], env, {
        exporters: { load_balancing: { resolver: { dns: null, static: { hostnames } } } },
        extensions: { health_check: { endpoint: '127.0.0.1:0' } },
      }),
    );
    const post = async (url, body, authorization = `Bearer ${TOKEN}`) => {
      const headers = { authorization, 'content-type': 'application/json' };
      return (await fetch(`${url}/v1/traces`, { method: 'POST', body, headers })).status;
    };

    expect(await post(router.httpUrl, '{}', 'Bearer another')).toBe(401);
    for (const line of corpusLines('axios-retry'))
      expect(await Promise.all([post(router.httpUrl, line), post(single.url, line)])).toEqual([200, 200]);
    const retriesAt = async (collector) =>
      (await collector.get('/api/v1/edges')).edges.reduce(
        (sum, { attempts, calls }) => sum + attempts - calls,
        0,
      );
    await vi.waitFor(async () => {
      const [whole, ...parts] = await Promise.all([single, ...shards].map(retriesAt));
      expect(Math.min(...parts)).toBeGreaterThan(0);
      expect(parts[0] + parts[1]).toBe(whole);
    }, PATIENCE);
  },
);
