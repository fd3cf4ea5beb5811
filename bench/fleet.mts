/** The fleet as one client, and one collector for a whole fleet. `simulated` or `connected` runs one half. */
import { formatCount, formatDuration, formatShare, formatTimes } from '../dist/conventions/format.js';
import { runConnectedAgents } from './fleet/connected-agents.mts';
import { type Fault, type Protection, runSmallInstances } from './fleet/small-instances.mts';
import { printMachine, printTable, target } from './report.mts';

const SEEDS = [1, 2, 3];
const AGENTS = 5000;
const PROTECTIONS: Protection[] = ['no agent', 'protect', 'protect and control'];
const OUTAGE = '2,000 instances, 60 s outage';
const FAULTS: Record<string, Fault> = {
  [OUTAGE]: { instances: 2000, forMs: 60_000, share: 1 },
  '2,000 instances, 60 s of timeouts': { instances: 2000, forMs: 60_000, share: 1, hangs: true },
  '200 instances, 60 s outage': { instances: 200, forMs: 60_000, share: 1 },
  '2,000 patient instances, 6 s outage': { instances: 2000, forMs: 6000, share: 1, isPatient: true },
  '2,000 instances, 60 s with 40% failing': { instances: 2000, forMs: 60_000, share: 0.4 },
};

const megabytes = (bytes: number) => `${formatCount(bytes / 2 ** 20)} MB`;

function simulated(): void {
  const rows = Object.entries(FAULTS).flatMap(([name, fault]) =>
    PROTECTIONS.map((protection) => {
      const cpu = process.cpuUsage();
      const runs = SEEDS.map((seed) => runSmallInstances(fault, protection, seed));
      const { user, system } = process.cpuUsage(cpu);
      return {
        name,
        protection,
        load: Math.max(...runs.map(({ load }) => load)),
        success: Math.min(...runs.map(({ success }) => success)),
        recoveryMs: Math.max(...runs.map(({ recoveryMs }) => recoveryMs ?? Infinity)),
        cpuMs: (user + system) / 1000 / SEEDS.length,
        residentBytes: process.memoryUsage.rss(),
      };
    }),
  );
  console.log(
    `Simulated, the worst of ${SEEDS.length} seeds. CPU and memory are those of one whole simulation.\n`,
  );
  printTable(
    ['Fault', 'Under', 'Load', 'Users served', 'Back after', 'CPU', 'Memory'],
    rows.map((row) => [
      row.name,
      row.protection,
      `${row.load.toFixed(2)}×`,
      formatShare(row.success),
      formatDuration(row.recoveryMs),
      formatDuration(row.cpuMs),
      megabytes(row.residentBytes),
    ]),
  );
  const controlled = rows.find(
    ({ name, protection }) => name === OUTAGE && protection === 'protect and control',
  );
  target(`${OUTAGE}: at most ${formatTimes(1.2)}`, controlled.load <= 1.2);
  target(`${OUTAGE}: back within 2 s`, controlled.recoveryMs <= 2000);
  const of = (name: string, under: Protection) =>
    rows.find((row) => row.name === name && row.protection === under);
  target(
    'control costs no fault over 2 points of the users served under protect alone',
    Object.keys(FAULTS).every(
      (name) => of(name, 'protect and control').success >= of(name, 'protect').success - 0.02,
    ),
  );
  console.log();
}

async function connected(): Promise<void> {
  const runs = [];
  for (const storming of [false, true])
    for (const count of [0, AGENTS])
      runs.push({ storming, count, ...(await runConnectedAgents(count, storming)) });
  console.log('One real collector, with the agents and the spans sent from this process.\n');
  printTable(
    [
      'Traffic',
      'Agents',
      'Outages declared',
      'Spans a second',
      'Accepted',
      'CPU, of one core',
      'Peak memory',
      'Order applied by all in',
      'CPU meanwhile',
    ],
    runs.map((run) => [
      run.storming ? 'storming' : 'healthy',
      formatCount(run.connected),
      run.outages,
      formatCount(run.spansPerSecond),
      formatShare(run.acceptedShare),
      formatShare(run.cpuShare),
      megabytes(run.residentBytes),
      formatDuration(run.count > 0 ? run.appliedMs : null),
      formatDuration(run.count > 0 ? run.orderCpuMs : null),
    ]),
  );
  const full = runs.filter(({ count }) => count === AGENTS);
  target(
    `${formatCount(AGENTS)} agents stay connected, and no span is refused`,
    full.every((run) => run.connected === AGENTS && run.acceptedShare === 1),
  );
  target(
    'an order is applied by all within 3 s',
    full.every((run) => run.applied === AGENTS && run.appliedMs <= 3000),
  );
}

const [half] = process.argv.slice(2);
printMachine();
if (half !== 'connected') simulated();
if (half !== 'simulated') await connected();
