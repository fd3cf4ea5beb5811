/** Sets the simulator beside real runs of the four scenarios, and times a million simulated attempts. */
import { Command } from 'commander';
import { defaultSettings } from '../dist/agent/config/settings.js';
import { formatShare } from '../dist/conventions/format.js';
import { formatRecovery } from '../dist/drill/recovery.js';
import { simulate } from '../dist/drill/simulation/simulate.js';
import { failing, SCENARIOS } from './lab/scenarios.mts';
import { median, printMachine, printTable, target } from './report.mts';
import { topologyOf } from './simulation/topology-of.mts';
import { namesFrom, whole } from './storms/flags.mts';
import { measureAll, UNDISTURBED } from './storms/measure.mts';

const flags = new Command('npm run bench -- simulation')
  .option('--scenarios <names>', 'such as outage,metastable', namesFrom(Object.keys(SCENARIOS)))
  .option('--seeds <numbers>', 'such as 1,2,3', (list) => list.split(',').map(whole), [1, 2, 3])
  .option('--parallel <runs>', 'how many run at once', whole, 4)
  .exitOverride((error) => process.exit(error.exitCode && 2))
  .parse()
  .opts<{ scenarios?: string[]; seeds: number[]; parallel: number }>();
const { seeds } = flags;
const VARIANTS = { loop: { name: 'loop' }, protect: { name: 'protect', agent: defaultSettings('protect') } };

const cases = Object.entries(SCENARIOS)
  .filter(([name]) => flags.scenarios?.includes(name) ?? true)
  .flatMap(([name, scenario]) =>
    (['loop', 'protect'] as const).map((client) => ({ name, scenario, client, seeds: seeds.length })),
  );
const runs = await measureAll(
  cases.flatMap((test) => seeds.map((seed) => ({ test, seed }))),
  flags.parallel,
);

/** A mean, since a storm's onset moves in steps with the moment at which users arrive, and a median would jump with it. */
const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;

function overSeeds(results: { load: number | null; success: number | null; recoveryMs: number | null }[]) {
  const recoveryMs = median(results.map((each) => each.recoveryMs ?? Number.POSITIVE_INFINITY));
  return {
    load: mean(results.map((each) => each.load ?? 0)),
    success: mean(results.map((each) => each.success ?? 0)),
    recoveryMs: Number.isFinite(recoveryMs) ? recoveryMs : null,
  };
}

const pairs = cases.map(({ name, scenario, client }) => ({
  name,
  client,
  real: overSeeds(runs.filter((run) => run.scenario === name && run.client === client)),
  model: overSeeds(
    seeds.map((seed) => {
      const { phases, recoveryMs } = simulate(topologyOf(scenario), VARIANTS[client], seed);
      return { ...phases.fault, recoveryMs };
    }),
  ),
}));

const speeds = [
  { variant: VARIANTS.loop, scenario: failing(1, 100, 150_000) },
  { variant: VARIANTS.protect, scenario: failing(0.4, 2000, 150_000) },
].map(({ variant, scenario }) => {
  const startMs = performance.now();
  const { attempts } = simulate(topologyOf(scenario), variant, 1);
  return {
    name: variant.name,
    attempts,
    secondsPerMillion: ((performance.now() - startMs) * 1000) / attempts,
  };
});

printMachine();
printTable(
  ['Scenario', 'Client', 'Load: real, model', 'Success: real, model', 'Recovery: real, model'],
  pairs.map(({ name, client, real, model }) => [
    name,
    client,
    `${real.load.toFixed(2)}×, ${model.load.toFixed(2)}×`,
    `${formatShare(real.success)}, ${formatShare(model.success)}`,
    `${formatRecovery(real.recoveryMs)}, ${formatRecovery(model.recoveryMs)}`,
  ]),
);
printTable(
  ['Client', 'Attempts simulated', 'Seconds a million'],
  speeds.map(({ name, attempts, secondsPerMillion }) => [
    name,
    attempts.toLocaleString('en'),
    secondsPerMillion.toFixed(1),
  ]),
);
target(
  'load within 15%',
  pairs.every(({ real, model }) => Math.abs(model.load - real.load) <= 0.15 * real.load),
);
target(
  'success within 5 points',
  pairs.every(({ real, model }) => Math.abs(model.success - real.success) <= 0.05),
);
target(
  'agrees on whether the system recovers',
  pairs.every(({ real, model }) => (real.recoveryMs === null) === (model.recoveryMs === null)),
);
target(
  UNDISTURBED,
  runs.every((run) => !run.disturbed),
);
target(
  'a million attempts in under 10 s',
  speeds.every(({ secondsPerMillion }) => secondsPerMillion < 10),
);
