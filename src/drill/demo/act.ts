/** One act of the demo: the chain under the agent, through an outage, reported second by second. */
import { type AgentMode, SERVICES, type Service, startChain } from '../chain/chain.js';
import { runScenario, type ScenarioRun } from '../chain/run-scenario.js';
import { nowMs, sleepUntil } from '../clock.js';
import { failing } from '../scenarios.js';
import { type Phase, phaseAt, type UserResult } from '../score.js';

export const LIBRARIES = { gateway: 'axios-retry', orders: 'p-retry', inventory: 'axios-retry' } as const;

/** Light enough for a small laptop to carry 64 times over. */
export const OUTAGE = { ...failing(1, 5, 10_000), baselineMs: 3000, recoveryMs: 25_000 };

/** Users must be seen to be well for a while before an act may end. */
const MIN_RECOVERY_MS = 4000;

export interface Moment {
  /** From 1. */
  second: number;
  /** That of the second which starts now. */
  nextPhase: Phase;
  /** Requests that reached each service in the second just gone. */
  arrivals: Record<Service, number>;
  /** Of the users whose request ended in it. Null if none did. */
  success: number | null;
}

export interface Act {
  mode: AgentMode;
  collectorUrl: string;
  signal: AbortSignal;
  /** Asked each second once the db has healed. */
  isOver(): boolean;
  onStart(faultStartMs: number, faultEndMs: number): void;
  onSecond(moment: Moment): void;
}

export async function playAct(act: Act): Promise<ScenarioRun> {
  const chain = await startChain({
    client: LIBRARIES,
    agent: act.mode,
    collectorUrl: act.collectorUrl,
    warmUp: true,
  });
  const over = new AbortController();
  const signal = AbortSignal.any([act.signal, over.signal]);
  const startMs = nowMs();
  const faultStartMs = startMs + OUTAGE.baselineMs;
  const faultEndMs = faultStartMs + OUTAGE.faultMs;
  const ended: UserResult[] = [];

  const narrate = async () => {
    for (let second = 1; !signal.aborted; second++) {
      const toMs = startMs + second * 1000;
      await sleepUntil(toMs, signal);
      if (signal.aborted) return;
      await chain.refresh();
      const count = (name: Service) =>
        chain.services[name].arrivalsMs.filter((ms) => ms >= toMs - 1000 && ms < toMs).length;
      const users = ended.splice(0);
      act.onSecond({
        second,
        nextPhase: phaseAt(toMs + 500, { faultStartMs, faultEndMs }),
        arrivals: Object.fromEntries(SERVICES.map((name) => [name, count(name)])) as Moment['arrivals'],
        success: users.length ? users.filter(({ ok }) => ok).length / users.length : null,
      });
      const healedMs = second * 1000 - OUTAGE.baselineMs - OUTAGE.faultMs;
      if (healedMs >= OUTAGE.recoveryMs || (healedMs >= MIN_RECOVERY_MS && act.isOver())) over.abort();
    }
  };

  try {
    act.onStart(faultStartMs, faultEndMs);
    const running = runScenario(chain, OUTAGE, { startMs, signal, onResult: (user) => ended.push(user) });
    return (await Promise.all([running, narrate()]))[0];
  } finally {
    over.abort();
    await chain.stop();
  }
}
