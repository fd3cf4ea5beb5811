/** Whether the alert is right on made-up estates of 50 to 200 services: one page for a storm, and none without. */
import { parseArgs } from 'node:util';
import { formatCount, formatDuration } from '../dist/conventions/format.js';
import { sendRun, writeRun } from './estate/output.mts';
import { EPOCH_MS, replayRun, scoreStorm } from './estate/score.mts';
import { calmRun, KINDS, LOOK_ALIKES, stormRun } from './estate/storms.mts';
import { BUILDS } from './estate/topology.mts';
import { type Run, SAMPLINGS, type Sampling } from './estate/traffic.mts';
import { median, printMachine, printTable, target } from './report.mts';

const ALL_KINDS = Object.keys({ ...KINDS, ...LOOK_ALIKES });
const USAGE = `Usage: npm run bench -- estate [--seed N] [--rounds N] [--calm-hours N] [--services N] [--build usual|other] [--verbose]
         [--faults ${ALL_KINDS}] [--samplings ${Object.keys(SAMPLINGS)}]
       Add --write FILE, or --send COLLECTOR_URL, to hand over the first storm instead; --lead SECONDS sets its start.`;
const RIGHT_SHARE = 0.98;
/** A calm day is several estates, so that it also holds several cold starts. */
const CALM_ESTATES = 6;

const { values } = parseArgs({
  options: {
    // Detection was developed on lower seeds.
    seed: { type: 'string', default: '3000000' },
    rounds: { type: 'string', default: '5' },
    'calm-hours': { type: 'string', default: '24' },
    services: { type: 'string' },
    build: { type: 'string', default: 'usual' },
    faults: { type: 'string', default: ALL_KINDS.join() },
    samplings: { type: 'string', default: Object.keys(SAMPLINGS).join() },
    write: { type: 'string' },
    send: { type: 'string' },
    lead: { type: 'string' },
    verbose: { type: 'boolean' },
  },
});
const faults = values.faults.split(',');
const samplings = values.samplings.split(',') as Sampling[];
const [firstSeed, rounds, calmHours] = [values.seed, values.rounds, values['calm-hours']].map(Number);
const size = values.services ? Number(values.services) : undefined;
const plan = { size, build: values.build };
const leadMs = values.lead ? Number(values.lead) * 1000 : undefined;
if (
  !faults.every((name) => ALL_KINDS.includes(name)) ||
  !(values.build in BUILDS) ||
  !samplings.every((name) => name in SAMPLINGS) ||
  ![firstSeed, rounds, calmHours, size ?? 0, leadMs ?? 0].every((number) => number >= 0)
) {
  console.error(USAGE);
  process.exit(2);
}

let nextSeed = firstSeed;
function nextStorm(fault: string, sampling: Sampling): Run {
  for (let tries = 0; tries < 100; tries++) {
    const run = stormRun(nextSeed++, sampling, fault, plan, leadMs);
    if (run) return run;
  }
  throw new Error(`No estate of this size has a place where "${fault}" makes a storm.`);
}

function describe({ seed, sampling, conditions }: Run): string {
  const planted = conditions.faults.map(
    (fault) =>
      `${fault.service.name} ${fault.symptom} from ${fault.fromMs / 1000} s to ${fault.untilMs / 1000} s`,
  );
  return `seed ${seed}, ${sampling}: ${planted.join('; ') || 'calm'}`;
}

function printSent(sent: ReturnType<typeof replayRun>['sent']): void {
  for (const { atMs, change, severity, summary } of sent)
    console.error(`  ${atMs / 1000} s ${change} ${severity}: ${summary}`);
}

const samplingsOf = (kind) => samplings.filter((name) => kind.samplings?.includes(name) ?? true);

function benchStorms(): void {
  const storms = faults.filter((name) => name in KINDS);
  const results = storms.flatMap((fault) =>
    samplingsOf(KINDS[fault]).flatMap((sampling) =>
      Array.from({ length: rounds }, () => {
        const run = nextStorm(fault, sampling);
        const { sent, ...score } = scoreStorm(run);
        if (score.problem || values.verbose)
          console.error(`${fault}, ${describe(run)}: ${score.problem ?? 'right'}`);
        if (score.problem || values.verbose) printSent(sent);
        return { fault, sampling, ...score };
      }),
    ),
  );
  const rowOf = (name: string, some: typeof results) => {
    const right = some.filter(({ problem }) => problem === null);
    const times = [right.map(({ pageMs }) => pageMs), right.map(({ resolveMs }) => resolveMs)];
    return [name, `${right.length} of ${some.length}`, ...times.map((each) => formatDuration(median(each)))];
  };
  printTable(
    ['Storms', 'One page, right cause', 'Fault to page (median)', 'Recovery to resolution (median)'],
    [
      ...[...storms, ...samplings].map((name) =>
        rowOf(
          name,
          results.filter(({ fault, sampling }) => fault === name || sampling === name),
        ),
      ),
      rowOf('all', results),
    ],
  );
  const right = results.filter(({ problem }) => problem === null).length;
  target(
    '98 storms in 100 page exactly once, with the right root cause',
    right >= RIGHT_SHARE * results.length,
  );
}

function benchLookAlikes(): void {
  const rows = faults
    .filter((name) => name in LOOK_ALIKES)
    .map((name) => {
      const sum = { name, runs: 0, pages: 0, warnings: 0 };
      for (const sampling of samplings)
        for (let round = 0; round < rounds; round++, sum.runs++) {
          const run = nextStorm(name, sampling);
          const { sent, pages, warnings } = replayRun(run);
          if (pages.length > 0 || values.verbose) {
            console.error(`${name}, ${describe(run)}`);
            printSent(sent);
          }
          sum.pages += pages.length;
          sum.warnings += warnings.length;
        }
      return sum;
    });
  printTable(['Look-alikes', 'Runs', 'Pages', 'Warnings'], rows.map(Object.values));
  target(
    'no look-alike pages',
    rows.every(({ pages }) => pages === 0),
  );
}

function benchCalm(): void {
  const rows = samplings.map((sampling) => {
    const sum = { spans: 0, pages: 0, warnings: 0 };
    for (let n = 0; n < CALM_ESTATES; n++) {
      const run = calmRun(firstSeed + n, sampling, (calmHours * 3_600_000) / CALM_ESTATES, plan);
      const { sent, spans, pages, warnings } = replayRun(run);
      if (sent.length > 0) console.error(describe(run));
      printSent(sent.filter(({ change }) => change !== 'updated'));
      sum.spans += spans;
      sum.pages += pages.length;
      sum.warnings += warnings.length;
    }
    return { sampling, ...sum };
  });
  printTable(
    [`${calmHours} calm hours`, 'Spans', 'Pages', 'Warnings'],
    rows.map(({ sampling, spans, pages, warnings }) => [sampling, formatCount(spans), pages, warnings]),
  );
  target(
    'calm traffic pages nobody',
    rows.every(({ pages }) => pages === 0),
  );
}

if (values.write || values.send) {
  const run = nextStorm(faults[0], samplings[0]);
  console.log(describe(run));
  await (values.write ? writeRun(run, values.write, EPOCH_MS) : sendRun(run, values.send));
} else {
  printMachine();
  if (rounds > 0 && faults.some((name) => name in KINDS)) benchStorms();
  if (rounds > 0 && faults.some((name) => name in LOOK_ALIKES)) benchLookAlikes();
  if (calmHours > 0) benchCalm();
}
