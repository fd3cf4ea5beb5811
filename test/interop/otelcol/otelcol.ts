// The real OpenTelemetry Collector, on the configurations that we ship.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from '../../support/agent-process.js';
import { run } from '../cache.js';
import { startServer } from '../server.js';

export async function buildOtelcol() {
  return (await run(join(__dirname, 'build.sh'), [])).trim();
}

/** `files` are paths from the repository's root. They get free loopback ports, and then `overrides`. */
export async function startOtelcol(files, env, overrides = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'stormgauge-otelcol-'));
  const free = { endpoint: '127.0.0.1:0' };
  const loopback = {
    receivers: { otlp: { protocols: { grpc: free, http: free } } },
    service: { telemetry: { metrics: { level: 'none' } } },
  };
  const written = [loopback, overrides].map((config, index) => {
    writeFileSync(join(folder, `${index}.json`), JSON.stringify(config));
    return join(folder, `${index}.json`);
  });
  const configs = [...files.map((file) => join(ROOT, file)), ...written];
  const server = startServer(
    await buildOtelcol(),
    configs.map((file) => `--config=file:${file}`),
    { env },
  );
  const urlOf = async (protocol) =>
    `http://${await server.printed(new RegExp(`Starting ${protocol} server.*"endpoint": "(.+?)"`))}`;
  try {
    await server.printed(/(Everything is ready)/);
    return { httpUrl: await urlOf('HTTP'), grpcUrl: await urlOf('GRPC'), stop: server.stop };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
