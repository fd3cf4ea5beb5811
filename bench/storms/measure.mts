/** Runs cases with real processes, several at once. */
import { spawn } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { formatShare, formatTimes } from '../../dist/conventions/format.js';
import { startWatch } from '../../dist/drill/demo/watch.js';
import { MAX_LAG_MS } from '../../dist/drill/load.js';
import { formatRecovery } from '../../dist/drill/recovery.js';
import { scorePeriod } from '../../dist/drill/score.js';
import { startChain } from '../../test/support/chain.js';
import { runScenario, type ScenarioRun } from '../lab/run-scenario.mts';
import type { Scenario } from '../lab/scenarios.mts';
import { BAD_ROUTE, type Case, CLIENTS } from './cases.mts';

const TRIES = 3;

export const UNDISTURBED = `every counted run had a healthy baseline and a generator lag of at most ${MAX_LAG_MS} ms`;

export type Run = Awaited<ReturnType<typeof measure>>;

// Starting four processes is the busiest moment of most runs, so they take turns at it.
let starting: Promise<unknown> = Promise.resolve();

const isStarved = (name: string) => name.endsWith('-starved');
export const BUSY_LOOPS_PER_CORE = 12;

/** Busy processes take most of every core, and end by themselves with the scenario. */
function starveCpus({ baselineMs, faultMs, recoveryMs }: Scenario, loopsPerCore: number): () => void {
  const source = `const endMs = Date.now() + ${baselineMs + faultMs + recoveryMs}; while (Date.now() < endMs);`;
  const loops = Array.from({ length: loopsPerCore * availableParallelism() }, () =>
    spawn(process.execPath, ['-e', source], { stdio: 'ignore' }),
  );
  return () => {
    for (const loop of loops) loop.kill();
  };
}

/** Each user of a healthy route makes one arrival, and the rest are the failing routes'. */
function loadOnBadRoutes(
  { users, arrivalsMs, faultStartMs, faultEndMs }: ScenarioRun,
  otherUsers: number,
): number {
  const inFault = (timesMs: number[]) =>
    timesMs.filter((atMs) => atMs >= faultStartMs && atMs < faultEndMs).length;
  return (inFault(arrivalsMs) - otherUsers) / (inFault(users.map(({ startMs }) => startMs)) - otherUsers);
}

async function measure({ name, scenario, client }: Case, seed: number, busyLoops: number) {
  const watch = name === 'outage' && client === 'protect' ? await startWatch() : undefined;
  const started = starting.then(() =>
    startChain({ ...CLIENTS[client], seed, warmUp: true, collectorUrl: watch?.collector.url }),
  );
  starting = started;
  const chain = await started;
  const stopStarving = isStarved(name) ? starveCpus(scenario, busyLoops) : undefined;
  try {
    const run = await runScenario(chain, scenario, { seed });
    const onOtherRoutes = run.users.filter(
      ({ url, startMs }) =>
        startMs >= run.faultStartMs && startMs < run.faultEndMs && !url.includes(BAD_ROUTE),
    );
    return {
      scenario: name,
      client,
      seed,
      load: name === 'tenth-of-routes' ? loadOnBadRoutes(run, onOtherRoutes.length) : run.phases.fault.load,
      success: run.phases.fault.success,
      otherRoutesSuccess: scorePeriod(onOtherRoutes, 0).success,
      recoveryMs: run.recoveryMs,
      lagP99Ms: run.lagP99Ms,
      // Starved services fail users before any fault, even while the generator keeps time.
      disturbed: !isStarved(name) && (run.lagP99Ms > MAX_LAG_MS || (run.phases.baseline.success ?? 1) < 0.95),
      detection: watch && {
        criticalAlerts: watch.alerts.filter((alert) => alert.labels.severity === 'critical').length,
        contained: watch.collector.api.incidents().incidents.some(({ kind }) => kind === 'contained'),
      },
      timeline: run.timeline,
    };
  } finally {
    stopStarving?.();
    await chain.stop();
    await watch?.close();
  }
}

async function measureUndisturbed(test: Case, seed: number, busyLoops: number): Promise<Run> {
  for (let tries = 1; ; tries++) {
    const run = await measure(test, seed, busyLoops);
    console.error(
      `${test.name}, ${test.client}, seed ${seed}: load ${formatTimes(run.load)}, success ${formatShare(run.success)}, recovery ${formatRecovery(run.recoveryMs)}, generator lag ${run.lagP99Ms.toFixed(0)} ms${run.disturbed ? ', disturbed' : ''}`,
    );
    if (!run.disturbed || tries === TRIES) return run;
  }
}

/** A storm that nothing holds back, or five times the traffic, can fill a core by itself. */
function isBusy({ name, scenario, client }: Case): boolean {
  return (
    (name === 'tenth-of-routes' && client === 'loop') ||
    scenario.usersPerSecond > 50 ||
    (client === 'loop' && (name === 'outage' || name === 'metastable'))
  );
}

export async function measureAll(
  jobs: { test: Case; seed: number }[],
  parallel: number,
  busyLoops = BUSY_LOOPS_PER_CORE,
): Promise<Run[]> {
  const runs: Run[] = [];
  const drain = (queue: typeof jobs, lanes: number) =>
    Promise.all(
      Array.from({ length: lanes }, async () => {
        for (let job = queue.shift(); job; job = queue.shift())
          runs.push(await measureUndisturbed(job.test, job.seed, busyLoops));
      }),
    );
  const light = jobs.filter(({ test }) => !isBusy(test) && !isStarved(test.name));
  await drain(
    light.sort((a, b) => b.test.scenario.baselineMs - a.test.scenario.baselineMs),
    parallel,
  );
  await drain(
    jobs.filter(({ test }) => isBusy(test)),
    Math.ceil(parallel / 4),
  );
  await drain(
    jobs.filter(({ test }) => isStarved(test.name)),
    1,
  );
  return runs;
}
