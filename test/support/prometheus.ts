// A real Prometheus with the shipped rules. Use as `describe.skipIf(!prometheusProgram)`.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startDatabaseServer } from './database-server.js';
import { findProgram } from './programs.js';

const ALERTS = join(__dirname, '../../alerts');

export const prometheusProgram = findProgram('prometheus');

/** `targets` maps a job to its `host:port`s. Prometheus takes about 5 s to make its first scrape. */
export async function startPrometheus({ targets, alertmanager, intervalMs = 1000 }) {
  const folder = mkdtempSync(join(tmpdir(), 'stormgauge-prometheus-'));
  const interval = `${intervalMs}ms`;
  const config = {
    global: { scrape_interval: interval, evaluation_interval: interval },
    rule_files: [join(ALERTS, '*.rules.yml')],
    alerting: {
      alertmanagers: alertmanager
        ? [{ static_configs: [{ targets: [new URL(alertmanager.url ?? alertmanager).host] }] }]
        : [],
    },
    scrape_configs: Object.entries(targets).map(([job_name, targets]) => ({
      job_name,
      static_configs: [{ targets }],
    })),
  };
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));
  const server = await startDatabaseServer({
    program: prometheusProgram,
    args: (port) => [
      `--config.file=${join(folder, 'config.json')}`,
      `--storage.tsdb.path=${join(folder, 'data')}`,
      `--web.listen-address=127.0.0.1:${port}`,
      // An alert from before Alertmanager was discovered is otherwise sent again only after a minute.
      '--rules.alert.resend-delay=2s',
    ],
    ready: /Server is ready/,
    stopSignal: 'SIGKILL',
  });
  const url = `http://127.0.0.1:${server.port}`;
  async function ask(path) {
    const { data, error } = await (await fetch(`${url}/api/v1/${path}`)).json();
    if (error) throw new Error(`${decodeURIComponent(path)}: ${error}`);
    return data;
  }
  return {
    url,
    /** `[{ metric, value: [seconds, text] }]` */
    query: async (query, atMs = Date.now()) =>
      (await ask(`query?${new URLSearchParams({ query, time: String(atMs / 1000) })}`)).result,
    /** Pending and firing: `[{ labels, annotations, state }]` */
    alerts: async () => (await ask('alerts')).alerts,
    rules: async () => (await ask('rules')).groups.flatMap((group) => group.rules),
    async stop() {
      await server.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
