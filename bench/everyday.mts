/** Faults that an application's own retries ride out: the application alone, beside the same one under `protect`. */
import { Command } from 'commander';
import { defaultSettings } from '../dist/agent/config/settings.js';
import { formatShare, formatTimes } from '../dist/conventions/format.js';
import { simulate } from '../dist/drill/simulation/simulate.js';
import { parseTopology } from '../dist/drill/simulation/topology.js';
import { FAULTS, keepsThePromise } from '../test/support/everyday-faults.js';
import { modelled } from '../test/support/everyday-model.js';
import { realRun } from './everyday/run.mts';
import { printMachine, printTable, target } from './report.mts';
import { whole } from './storms/flags.mts';

const SEEDS = 50;

const flags = new Command('npm run bench -- everyday')
  .option('--only <text>', 'the faults whose name has this in it', '')
  .option('--model', 'leave out the real processes')
  .option('--parallel <faults>', 'how many run at once', whole, 3)
  .parse()
  .opts<{ only: string; model?: true; parallel: number }>();

const names = Object.keys(FAULTS).filter((name) => name.includes(flags.only));
const real = new Map<string, Awaited<ReturnType<typeof realRun>>[]>();
const queue = flags.model ? [] : [...names];
await Promise.all(
  Array.from({ length: flags.parallel }, async () => {
    for (let name = queue.shift(); name; name = queue.shift())
      real.set(
        name,
        await Promise.all([false, true].map((isProtected) => realRun(FAULTS[name], isProtected))),
      );
  }),
);
const models = new Map(
  names.map((name) => [name, [false, true].map((isProtected) => modelled(FAULTS[name], isProtected, SEEDS))]),
);

/** Instances that each call once in `everySeconds`, through an outage of a minute. */
function smallInstances(instances: number, everySeconds: number, attempts: number, base: string) {
  const calls = [{ to: 'db', attempts, timeout: '1s', backoff: { base, jitter: 'full' } }];
  const file = {
    duration: '100s',
    users: { to: 'api', perSecond: instances / everySeconds },
    services: { api: { instances, calls }, db: { latency: '5ms' } },
    events: [{ at: '30s', for: '60s', service: 'db', failures: 1 }],
  };
  const topology = parseTopology(JSON.stringify(file), 'small instances');
  const [bare, guarded] = [undefined, defaultSettings('protect')].map(
    (agent) => simulate(topology, { name: '', agent }, 1).faults[0].load,
  );
  return {
    name: `${instances}, a call every ${everySeconds} s, ${attempts} attempts from ${base}`,
    bare,
    guarded,
  };
}
const fleets = [
  smallInstances(2000, 10, 4, '100ms'),
  smallInstances(2000, 10, 5, '200ms'),
  smallInstances(500, 5, 3, '100ms'),
  smallInstances(200, 1, 4, '100ms'),
];

const shown = (run) => (run ? `${formatShare(run.success)}, ${formatTimes(run.load)}` : '');
printMachine();
printTable(
  ['Fault: users served, load', 'No agent', '`protect`', 'Model: no agent', 'Model: `protect`'],
  names.map((name) => [
    name,
    ...[0, 1].map((at) => shown(real.get(name)?.[at])),
    ...models.get(name).map(shown),
  ]),
);
printTable(
  ['Small instances: load', 'No agent', '`protect`'],
  fleets.map(({ name, bare, guarded }) => [name, formatTimes(bare), formatTimes(guarded)]),
);

const broken = (runs) =>
  [...runs].filter(([, [bare, guarded]]) => !keepsThePromise(bare, guarded)).map(([name]) => name);
for (const [kind, runs] of [
  ['model', models],
  ['real processes', real],
] as const)
  if (runs.size > 0)
    target(
      `${kind}: users within 2 points, load within 1.1× ${broken(runs).join('; ')}`,
      broken(runs).length === 0,
    );
target(
  'small instances send at most 2×',
  fleets.every(({ guarded }) => guarded <= 2),
);
