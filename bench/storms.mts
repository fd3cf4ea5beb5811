/** Real storms through four processes: `protect` beside no retries, a bare loop, cockatiel and opossum. */
import { Command } from 'commander';
import { formatShare, formatTimes } from '../dist/conventions/format.js';
import { formatRecovery } from '../dist/drill/recovery.js';
import { median, printMachine, printTable, target } from './report.mts';
import { CASES } from './storms/cases.mts';
import { namesFrom, whole } from './storms/flags.mts';
import { BUSY_LOOPS_PER_CORE, measureAll, type Run, UNDISTURBED } from './storms/measure.mts';

const flags = new Command('npm run bench -- storms')
  .option('--scenarios <names>', 'such as outage,brownout-70', namesFrom(CASES.map((test) => test.name)))
  .option('--clients <names>', 'such as loop,protect', namesFrom(CASES.map((test) => test.client)))
  .option('--seeds <numbers>', 'such as 1,2,3', (list) => list.split(',').map(whole))
  .option('--parallel <runs>', 'how many run at once', whole, 6)
  .option('--busy-loops <count>', 'for each core, beside the -starved scenarios', whole, BUSY_LOOPS_PER_CORE)
  .option('--json', 'print every run, with its timeline')
  .exitOverride((error) => process.exit(error.exitCode && 2))
  .parse()
  .opts<{
    scenarios?: string[];
    clients?: string[];
    seeds?: number[];
    parallel: number;
    busyLoops: number;
    json?: true;
  }>();

const chosen = CASES.filter(
  ({ name, client }) =>
    (flags.scenarios?.includes(name) ?? true) && (flags.clients?.includes(client) ?? true),
);
if (chosen.length === 0) {
  console.error('None of those scenarios runs with those clients.');
  process.exit(2);
}
const runs = await measureAll(
  chosen.flatMap((test) =>
    (flags.seeds ?? Array.from({ length: test.seeds }, (_, i) => i + 1)).map((seed) => ({ test, seed })),
  ),
  flags.parallel,
  flags.busyLoops,
);

const rows = chosen.map(({ name, client }) => {
  const own = runs.filter((run) => run.scenario === name && run.client === client);
  const middle = (figure: (run: Run) => number | null) => median(own.map((run) => figure(run) ?? Infinity));
  return {
    scenario: name,
    client,
    seeds: own.length,
    load: middle((run) => run.load),
    success: middle((run) => run.success),
    otherRoutesSuccess: middle((run) => run.otherRoutesSuccess),
    recoveryMs: middle((run) => run.recoveryMs),
  };
});
type Row = (typeof rows)[number];

const targets: { description: string; met: boolean }[] = [];
function check(scenario: string, client: string, judge: (row: Row) => [string, boolean]): void {
  const row = rows.find((row) => row.scenario === scenario && row.client === client);
  if (!row) return;
  const [wanted, met] = judge(row);
  targets.push({ description: `${scenario}, ${client}: ${wanted}`, met });
}

check('flaky', 'protect', (row) => ['success at least 99.8%', row.success >= 0.998]);
check('brownout', 'protect', (row) => ['success at least 99%', row.success >= 0.99]);
check('outage', 'protect', (row) => ['load at most 0.5×', row.load <= 0.5]);
check('outage', 'protect', (row) => ['recovery within 1 s', row.recoveryMs <= 1000]);
check('metastable', 'protect', (row) => ['recovery within 4.5 s', row.recoveryMs <= 4500]);
check('outage', 'protect', () => [
  'no critical alert, and shown as contained, on every seed',
  runs.every(({ detection }) => !detection || (detection.criticalAlerts === 0 && detection.contained)),
]);
for (const bare of rows.filter((row) => row.scenario.startsWith('brownout') && row.client === 'no-retries'))
  check(bare.scenario, 'protect', (row) => [
    'success no lower than with no retries',
    row.success >= bare.success,
  ]);
for (const bare of rows.filter((row) => row.scenario.startsWith('brownout') && row.client === 'loop'))
  check(bare.scenario, 'protect', (row) => [
    'success within 2 points of no agent',
    row.success >= bare.success - 0.02,
  ]);
for (const scenario of ['bad-route', 'tenth-of-routes'])
  check(scenario, 'protect', (row) => [
    `other routes keep 99% success (${formatShare(row.otherRoutesSuccess)})`,
    row.otherRoutesSuccess >= 0.99,
  ]);
check('outage', 'protect-no-middle', (row) => ['load at most 1×', row.load <= 1]);
check('metastable', 'protect-no-middle', (row) => ['recovers', row.recoveryMs < Infinity]);
targets.push({ description: UNDISTURBED, met: runs.every((run) => !run.disturbed) });

if (flags.json) {
  console.log(JSON.stringify({ rows, targets, runs }));
  if (targets.some(({ met }) => !met)) process.exitCode = 1;
} else {
  printMachine();
  printTable(
    ['Scenario', 'Client', 'Seeds', 'Load', 'Success', 'Recovery'],
    rows
      .toSorted(
        (a, b) =>
          chosen.findIndex(({ name }) => name === a.scenario) -
          chosen.findIndex(({ name }) => name === b.scenario),
      )
      .map((row) => [
        row.scenario,
        row.client,
        row.seeds,
        formatTimes(row.load),
        formatShare(row.success),
        formatRecovery(row.recoveryMs === Infinity ? null : row.recoveryMs),
      ]),
  );
  for (const { description, met } of targets) target(description, met);
}
