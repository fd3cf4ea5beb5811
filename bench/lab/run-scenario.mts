/** Plays one scenario against a chain, and scores it. */

import { type RunningChain, USER_TIMEOUT_MS } from '../../dist/drill/chain/chain.js';
import { nowMs, sleepUntil } from '../../dist/drill/clock.js';
import type { InjectedFault } from '../../dist/drill/faults.js';
import { type Observations, type Score, Scorer, score } from '../../dist/drill/score.js';
import { type MixedResult, sendMixedLoad } from './mixed-load.mts';
import type { Scenario } from './scenarios.mts';

export interface ScenarioRun extends Observations, Score {
  users: MixedResult[];
  faultStartMs: number;
  faultEndMs: number;
  lagP99Ms: number;
}

interface RunOptions {
  seed?: number;
  /** The default is now. */
  startMs?: number;
  /** Ends the run early. What has happened so far is scored. */
  signal?: AbortSignal;
  onResult?(result: MixedResult): void;
}

export async function runScenario(
  chain: RunningChain,
  scenario: Scenario,
  options: RunOptions = {},
): Promise<ScenarioRun> {
  const { gateway, db } = chain.services;
  const { seed = 1, signal } = options;
  await db.order({ kind: 'faults', faults: scenario.normal });

  const startMs = options.startMs ?? nowMs();
  const faultStartMs = startMs + scenario.baselineMs;
  const faultEndMs = faultStartMs + scenario.faultMs;
  const endMs = faultEndMs + scenario.recoveryMs;
  const enter = async (atMs: number, faults: InjectedFault[]) => {
    await sleepUntil(atMs, signal);
    if (signal?.aborted) return;
    await db.order({ kind: 'faults', faults });
  };

  const users: MixedResult[] = [];
  const routes = scenario.routes ?? [{ path: '/stock', weight: 1 }];
  const [{ lagP99Ms, unfinishedMs }] = await Promise.all([
    sendMixedLoad({
      requests: routes.map(({ path, weight }) => ({ url: gateway.url + path, weight })),
      stages: [{ perSecond: scenario.usersPerSecond, durationMs: endMs - startMs }],
      timeoutMs: USER_TIMEOUT_MS,
      seed,
      startMs,
      signal,
      onResult(result) {
        users.push(result);
        options.onResult?.(result);
      },
    }),
    enter(faultStartMs, scenario.fault).then(() => enter(faultEndMs, scenario.normal)),
  ]);
  await chain.refresh();
  const faultPeriods = [{ fromMs: faultStartMs, toMs: faultEndMs }];
  const seen = { users, unfinishedMs, arrivalsMs: db.arrivalsMs, startMs, faultPeriods, endMs };
  // The chain serves everyone when it is well, so recovery gets no allowance for failures in the baseline.
  const recoveryMs = new Scorer(seen).recoveryIn({ fromMs: faultEndMs, toMs: endMs }, 1);
  return { ...seen, ...score(seen), recoveryMs, faultStartMs, faultEndMs, lagP99Ms };
}
