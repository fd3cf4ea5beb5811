// A real Alertmanager with the example configuration's route and inhibit rules, and shorter waits.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'yaml';
import { startDatabaseServer } from './database-server.js';
import { findProgram } from './programs.js';

export const alertmanagerProgram = findProgram('prometheus-alertmanager', 'alertmanager');

/** Pages go to `<webhookUrl>/page`, and all else to `<webhookUrl>/ticket`. */
export async function startAlertmanager({ webhookUrl }) {
  const folder = mkdtempSync(join(tmpdir(), 'stormgauge-alertmanager-'));
  const config = parse(readFileSync(join(__dirname, '../../alerts/alertmanager.example.yml'), 'utf8'));
  for (const route of [config.route, ...config.route.routes])
    Object.assign(route, { group_wait: route.receiver === 'page' ? '1s' : '3s', group_interval: '1s' });
  for (const { name, webhook_configs } of config.receivers) webhook_configs[0].url = `${webhookUrl}/${name}`;
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));
  const server = await startDatabaseServer({
    program: alertmanagerProgram,
    args: (port) => [
      `--config.file=${join(folder, 'config.json')}`,
      `--storage.path=${folder}`,
      `--web.listen-address=127.0.0.1:${port}`,
      '--cluster.listen-address=',
    ],
    ready: /Listening on/,
    stopSignal: 'SIGKILL',
  });
  const url = `http://127.0.0.1:${server.port}`;
  return {
    url,
    /** Those that have not resolved, inhibited or not. */
    alerts: async () => (await fetch(`${url}/api/v2/alerts`)).json(),
    async stop() {
      await server.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
