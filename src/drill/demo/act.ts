/** The chain under the agent, with users arriving, played one second at a time by the demo's script. */
import {
  type ChainService,
  type RunningChain,
  SERVICES,
  startChain,
  USER_TIMEOUT_MS,
  withAgent,
} from '../chain/chain.js';
import type { ServiceRole } from '../chain/messages.js';
import { nowMs, sleepUntil } from '../clock.js';
import { sendLoad, steadyOffsetsMs } from '../load.js';
import { type Period, secondsOf } from '../periods.js';
import { type PeriodScore, Scorer, type UserResult } from '../score.js';

export const LIBRARIES = { gateway: 'axios-retry', orders: 'p-retry', inventory: 'axios-retry' } as const;

/** Low enough that a small laptop can carry the load when retries multiply it by 64. */
export const USERS_PER_SECOND = 5;
const LONGEST_ACT_MS = 30 * 60_000;

export interface Moment {
  /** From 1. */
  second: number;
  /** Requests that reached each service in the second just gone. */
  arrivals: Record<ChainService, number>;
  /** The share that succeeded, of the users whose request ended in that second. Null if none ended. */
  success: number | null;
}

interface ActOptions {
  mode: 'observe' | 'protect';
  collectorUrl: string;
  signal: AbortSignal;
  onSecond(moment: Moment): void;
}

/** Runs the script against a fresh chain, which is gone when this settles. */
export async function playAct<Result>(
  options: ActOptions,
  script: (act: Act) => Promise<Result>,
): Promise<Result & { lagP99Ms: number }> {
  const { mode, collectorUrl } = options;
  const chain = await startChain((name) => {
    const { execArgv, env } = withAgent(name, mode, collectorUrl);
    const role: ServiceRole =
      name === 'db' ? { kind: 'db', seed: 1 } : { kind: 'caller', client: LIBRARIES[name] };
    return { role, execArgv, env: { ...env, STORMGAUGE_CONTROL_URL: collectorUrl } };
  });
  const over = new AbortController();
  const act = new Act(chain, options);
  const load = sendLoad({
    offsetsMs: steadyOffsetsMs(USERS_PER_SECOND, LONGEST_ACT_MS, () => 0.5),
    visit: (send) => send({ url: `${chain.services.gateway.url}/stock` }),
    timeoutMs: USER_TIMEOUT_MS,
    startMs: act.startMs,
    signal: over.signal,
    onResult: (user) => act.users.push(user),
  });
  try {
    const result = await script(act).finally(() => over.abort());
    return { ...result, lagP99Ms: (await load).lagP99Ms };
  } finally {
    await chain.stop();
  }
}

export class Act {
  readonly startMs = nowMs();
  readonly users: UserResult[] = [];
  #second = 0;
  #usersReported = 0;

  constructor(
    private readonly chain: RunningChain,
    private readonly options: ActOptions,
  ) {}

  /** The end of the last second played. */
  get atMs(): number {
    return this.startMs + this.#second * 1000;
  }

  /** Throws if the demo is interrupted. */
  async play(seconds: number): Promise<void> {
    const { signal, onSecond } = this.options;
    for (let played = 0; played < seconds; played++) {
      const second = ++this.#second;
      await sleepUntil(this.atMs, signal);
      signal.throwIfAborted();
      await this.chain.refresh();
      const count = (name: ChainService) =>
        this.chain.services[name].arrivalsMs.filter((ms) => ms >= this.atMs - 1000 && ms < this.atMs).length;
      const ended = this.users.slice(this.#usersReported);
      this.#usersReported = this.users.length;
      onSecond({
        second,
        arrivals: Object.fromEntries(SERVICES.map((name) => [name, count(name)])) as Moment['arrivals'],
        success: ended.length ? ended.filter(({ ok }) => ok).length / ended.length : null,
      });
    }
  }

  /** Plays until the condition holds, or the time is up. */
  async playUntil(condition: () => boolean | Promise<boolean>, mostMs: number): Promise<void> {
    const endMs = this.atMs + mostMs;
    while (!(await condition()) && this.atMs < endMs) await this.play(1);
  }

  /** Returns the time of the change. */
  async setDb(state: 'up' | 'down'): Promise<number> {
    const faults = state === 'down' ? [{ kind: 'status', status: 503 } as const] : [];
    await this.chain.services.db.order({ kind: 'faults', faults });
    return this.atMs;
  }

  /** It knows only the users who have an answer. Score a period once USER_TIMEOUT_MS has passed since its end. */
  scorer(): Scorer {
    return new Scorer({ users: this.users, arrivalsMs: this.chain.services.db.arrivalsMs });
  }

  figures(period: Period): Figures {
    const scorer = this.scorer();
    const peakPerSecond = Math.max(0, ...secondsOf(period).map((second) => scorer.over(second).arrivals));
    return { ...scorer.over(period), peakPerSecond, durationMs: period.toMs - period.fromMs };
  }
}

export interface Figures extends PeriodScore {
  peakPerSecond: number;
  durationMs: number;
}
