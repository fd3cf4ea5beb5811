/** Plays one scenario against a chain, and scores it. */

import { type RunningChain, USER_TIMEOUT_MS } from '../../dist/drill/chain/chain.js';
import { nowMs, sleepUntil } from '../../dist/drill/clock.js';
import type { InjectedFault } from '../../dist/drill/faults.js';
import { type SentResult, sendLoad } from '../../dist/drill/load.js';
import { type Observations, type Score, score } from '../../dist/drill/score.js';
import type { Scenario } from './scenarios.mts';

export interface ScenarioRun extends Observations, Score {
  users: SentResult[];
  lagP99Ms: number;
}

interface RunOptions {
  seed?: number;
  /** The default is now. */
  startMs?: number;
  /** Ends the run early. What has happened so far is scored. */
  signal?: AbortSignal;
  onResult?(result: SentResult): void;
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

  const users: SentResult[] = [];
  const routes = scenario.routes ?? [{ path: '/stock', weight: 1 }];
  const [{ lagP99Ms, unfinishedMs }] = await Promise.all([
    sendLoad({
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
  const seen = { users, unfinishedMs, arrivalsMs: db.arrivalsMs, startMs, faultStartMs, faultEndMs, endMs };
  return { ...seen, ...score(seen, 'none'), lagP99Ms };
}
