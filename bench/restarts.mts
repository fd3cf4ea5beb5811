/** Kills the collector again and again in one storm, while real agents keep their spans and send them on its return. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { startChain } from '../test/support/chain.js';
import { launchCollector } from '../test/support/collector.js';
import { startReceiver } from '../test/support/receiver.js';
import { runScenario } from './lab/run-scenario.mts';
import { failing } from './lab/scenarios.mts';
import { printMachine, printTable, target } from './report.mts';

/** The longest uptime outlasts the collector's wait for backlogs, so that it goes back to judging as usual. */
const UP_MS = [5000, 9000, 45_000, 7000, 12_000];
const DOWN_MS = [1000, 8000, 3000, 15_000];
const USERS_PER_SECOND = 2;
const MAX_STORM_MS = 3_600_000;
const FIRST_PAGE_WITHIN_MS = 60_000;

const { values } = parseArgs({ options: { restarts: { type: 'string', default: '20' } } });
const restarts = Number(values.restarts);
if (!(restarts >= 1)) {
  console.error('Usage: npm run bench -- restarts [--restarts N]');
  process.exit(2);
}

printMachine();
const data = mkdtempSync(join(tmpdir(), 'stormgauge-restarts-'));
const receiver = await startReceiver();
const args = ['--webhook', receiver.url, '--grpc-port', 'off'];
let collector = await launchCollector({ data, args });
const chain = await startChain({ agent: 'observe', collectorUrl: collector.url, warmUp: true });
const over = new AbortController();
const storm = runScenario(chain, failing(1, USERS_PER_SECOND, MAX_STORM_MS), { signal: over.signal });
const alerts = () => receiver.requests.flatMap(({ body }) => body.alerts);
try {
  for (const endMs = Date.now() + FIRST_PAGE_WITHIN_MS; alerts().length === 0 && Date.now() < endMs; )
    await sleep(100);
  for (let n = 0; n < restarts; n++) {
    await sleep(UP_MS[n % UP_MS.length]);
    await collector.stop('SIGKILL');
    await sleep(DOWN_MS[n % DOWN_MS.length]);
    collector = await launchCollector({ data, args: [...args, '--port', String(collector.port)] });
  }
  await sleep(Math.max(...UP_MS));
  const { incidents } = await collector.get('/api/v1/incidents');
  const pages = new Set(
    alerts().map(({ annotations, labels }) => `${annotations.incident_id} ${labels.severity}`),
  );
  const resolutions = alerts().filter(({ status }) => status === 'resolved').length;
  const notes = incidents.flatMap((incident) => incident.notes);
  for (const { summary } of incidents) console.error(summary);
  for (const note of notes) console.error(`Note: ${note}`);
  printTable(
    ['Restarts', 'Alerts', 'Resolutions', 'Notes'],
    [[restarts, pages.size, resolutions, notes.length]],
  );
  target('one alert that stays firing, and no note', pages.size === 1 && resolutions + notes.length === 0);
} finally {
  over.abort();
  await storm;
  await Promise.all([chain.stop(), collector.stop(), receiver.stop()]);
  rmSync(data, { recursive: true });
}
