/** What the agent adds to a service's start, up to the moment that it listens, with each feature switched on. */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { median, printTable } from '../report.mts';
import { AGENT, STOCK } from './measure.mts';

const PACK = fileURLToPath(new URL('../../src/packaging/agent.mjs', import.meta.url));
const MB = 2 ** 20;

// The agent loads its SDK when a server listens, just before this callback.
const SERVICE = `
require('node:http').createServer().listen(0, '127.0.0.1', () => {
  const { user, system } = process.cpuUsage();
  const usage = { cpuMs: (user + system) / 1000, wallMs: performance.now(), rssMb: process.memoryUsage.rss() / ${MB} };
  require('node:fs').writeSync(1, JSON.stringify(usage));
  process.exit();
});`;

const FEATURES = {
  off: { STORMGAUGE_MODE: 'off' },
  'tracing off': { OTEL_TRACES_EXPORTER: 'none' },
  tracing: {},
  'tracing and a configuration file': { STORMGAUGE_CONFIG: 'stormgauge.yaml' },
};

/** Gives the path of stormgauge-agent's entry. */
function unpackAgent(folder: string): string {
  execFileSync(process.execPath, [PACK, folder]);
  execFileSync('tar', ['-xzf', readdirSync(folder)[0]], { cwd: folder });
  return join(folder, 'package/register.js');
}

export function measureStartUp(rounds = 15): void {
  const cwd = mkdtempSync(join(tmpdir(), 'stormgauge-start-up-'));
  const packages = { 'stormgauge-agent': unpackAgent(cwd), stormgauge: AGENT };
  writeFileSync(join(cwd, 'service.cjs'), SERVICE);
  writeFileSync(join(cwd, 'stormgauge.yaml'), 'mode: protect\n');
  const setUps = [
    { name: 'bare', flags: [], env: {} },
    ...Object.entries(packages).flatMap(([name, entry]) =>
      Object.entries(FEATURES).map(([feature, env]) => ({
        name: `${name}, ${feature}`,
        flags: ['--require', entry],
        env,
      })),
    ),
    { name: 'stock OpenTelemetry', flags: ['--require', STOCK], env: {} },
  ].map((setUp) => ({ ...setUp, usages: [] as Record<string, number>[] }));

  const common = {
    STORMGAUGE_METRICS_PORT: '0',
    OTEL_NODE_RESOURCE_DETECTORS: 'env',
    OTEL_METRICS_EXPORTER: 'none',
    OTEL_LOGS_EXPORTER: 'none',
  };
  for (let round = 0; round < rounds; round++)
    for (const { flags, env, usages } of setUps) {
      const options = { cwd, env: { ...common, ...env }, stdio: 'pipe', encoding: 'utf8' } as const;
      usages.push(JSON.parse(execFileSync(process.execPath, [...flags, 'service.cjs'], options)));
    }
  rmSync(cwd, { recursive: true });

  const [bare, ...others] = setUps.map(({ name, usages }) => ({
    name,
    figures: ['wallMs', 'cpuMs', 'rssMb'].map((key) => median(usages.map((usage) => usage[key]))),
  }));
  printTable(
    ['Start-up, median', 'Time ms', 'CPU ms', 'RSS MB'],
    [
      [bare.name, ...bare.figures.map((figure) => figure.toFixed(0))],
      ...others.map(({ name, figures }) => [
        name,
        ...figures.map((figure, at) => `+${Math.max(0, figure - bare.figures[at]).toFixed(0)}`),
      ]),
    ],
  );
}
