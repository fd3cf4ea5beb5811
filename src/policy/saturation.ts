/**
 * Tells a dependency at capacity from one that fails at random. Both let a third of retries succeed, but at
 * capacity each takes a first attempt's place. So when retries have doubled the load, they are held for a
 * moment: if first attempts then do much better, the retries were buying nothing.
 */
import type { Pace } from './pace.js';

interface Counts {
  firsts: number;
  retries: number;
  successes: number;
}

interface Test {
  readonly name: 'testing';
  readonly sinceMs: number;
  /** The two shares of successes to choose between: as with retries, and as if theirs went to first attempts. */
  readonly loaded: number;
  readonly relieved: number;
  /** When each success was sent. It counts only once a failure sent with it would be known too. */
  pendingMs: number[];
}

interface Verdict {
  readonly name: 'saturated';
  readonly sinceMs: number;
  /** Successes for each first attempt, before the test. */
  readonly served: number;
}

type State = { readonly name: 'watching' } | Test | Verdict;

const WATCHING: State = { name: 'watching' };
/** Limiters often count in windows of up to a second, so nothing is measured over less. */
const WINDOW_MS = 1000;
const LEAST = { retries: 40, firsts: 30, successes: 12 };
/** Older counts are halved once there are this many attempts. */
const MOST_ATTEMPTS = 400;
/** Wald's sequential test, in log-likelihood: saturation must be about 150 times likelier than chance. */
const ACCEPT = 5;
/** To expect more would let a few failures at the end of a limiter's window decide the test. */
const MOST_RELIEF = 0.8;
/** Retries that get this share of calls served are worth their load. */
const NEARLY_ALL = 0.9;
const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 30_000;
const VERDICT_LASTS_MS = 20_000;

export class Saturation {
  private state = WATCHING;
  private counts: Counts = { firsts: 0, retries: 0, successes: 0 };
  private lookAtMs = 0;
  private evidence = 0;
  private pauseMs = FIRST_PAUSE_MS;
  private testedAtMs = -Infinity;
  private failedAtMs = 0;
  private failureTakesMs = 0;

  constructor(private readonly pace: Pace) {}

  get isSaturated(): boolean {
    return this.state.name === 'saturated';
  }

  holdsRetries(nowMs: number): boolean {
    const { state } = this;
    if (state.name !== 'testing') return false;
    if (nowMs - state.sinceMs >= (this.evidence < 1 ? WINDOW_MS : 2 * WINDOW_MS)) this.endTest(nowMs);
    return this.state === state;
  }

  /** Also for when the test has cost the application a try. Evidence for saturation is kept for the next one. */
  endTest(nowMs: number): void {
    if (this.state.name !== 'testing') return;
    if (this.evidence <= 0) this.pauseMs = Math.min(2 * this.pauseMs, LONGEST_PAUSE_MS);
    this.evidence = Math.max(0, this.evidence);
    this.testedAtMs = nowMs;
    this.state = WATCHING;
  }

  record(isRetry: boolean, hasSucceeded: boolean, sentAtMs: number, nowMs: number): void {
    const { state, counts } = this;
    if (!hasSucceeded) {
      this.failureTakesMs += (nowMs - sentAtMs - this.failureTakesMs) / 8;
      this.failedAtMs = nowMs;
    }
    if (state.name === 'testing') {
      if (!isRetry && sentAtMs >= state.sinceMs && this.holdsRetries(nowMs))
        this.weigh(state, hasSucceeded, sentAtMs, nowMs);
      return;
    }
    // Counting begins with a retry, so that calm times do not water it down.
    if (state.name === 'watching' && counts.retries === 0) {
      if (!isRetry) return;
      this.lookAtMs = nowMs + WINDOW_MS;
    }
    if (isRetry) counts.retries++;
    else counts.firsts++;
    if (hasSucceeded) counts.successes++;
    if (state.name === 'saturated') this.recheck(state, nowMs);
    else if (nowMs >= this.lookAtMs) this.look(nowMs);
  }

  private look(nowMs: number): void {
    const { firsts, retries, successes } = this.counts;
    this.lookAtMs = nowMs + WINDOW_MS;
    if (nowMs - this.testedAtMs > 2 * LONGEST_PAUSE_MS) this.pauseMs = FIRST_PAUSE_MS;
    if (retries < firsts / 2) this.become(WATCHING);
    else if (firsts + retries > MOST_ATTEMPTS)
      this.counts = { firsts: firsts / 2, retries: retries / 2, successes: successes / 2 };
    const hasEnough = retries >= LEAST.retries && Math.min(firsts, successes) >= LEAST.successes;
    const isWasteful = retries >= 0.9 * firsts && successes < NEARLY_ALL * firsts;
    if (!hasEnough || !isWasteful || nowMs - this.testedAtMs < this.pauseMs) return;
    // Where failures are slow to show, or tries soon time out, no test would end in time.
    if (this.failureTakesMs > WINDOW_MS / 4 || this.pace.probeGapMs(nowMs) <= WINDOW_MS / 5) return;
    // Both are taken high, since a look that had bad luck would make chance seem like relief.
    const likely = successes + Math.sqrt(successes);
    const loaded = likely / (firsts + retries);
    const relieved = Math.min(MOST_RELIEF, likely / firsts);
    this.state = { name: 'testing', sinceMs: nowMs, loaded, relieved, pendingMs: [] };
  }

  private weigh(test: Test, hasSucceeded: boolean, sentAtMs: number, nowMs: number): void {
    const { loaded, relieved, pendingMs } = test;
    if (hasSucceeded) pendingMs.push(sentAtMs);
    else this.evidence += Math.log((1 - relieved) / (1 - loaded));
    test.pendingMs = pendingMs.filter((atMs) => nowMs - atMs < this.failureTakesMs);
    this.evidence += (pendingMs.length - test.pendingMs.length) * Math.log(relieved / loaded);
    if (this.evidence < ACCEPT) return;
    this.evidence = 0;
    this.pauseMs = FIRST_PAUSE_MS;
    this.failedAtMs = nowMs;
    this.become({ name: 'saturated', sinceMs: nowMs, served: this.counts.successes / this.counts.firsts });
  }

  /** A full dependency serves as many calls with fewer retries. If this one does not, the test was unlucky. */
  private recheck({ sinceMs, served }: Verdict, nowMs: number): void {
    const { firsts, successes } = this.counts;
    const isMistaken =
      firsts >= LEAST.firsts && nowMs - sinceMs >= 2 * WINDOW_MS && successes < 0.8 * served * firsts;
    const hasRecovered = nowMs - this.failedAtMs > WINDOW_MS;
    if (isMistaken || hasRecovered || nowMs - sinceMs > VERDICT_LASTS_MS) this.become(WATCHING);
  }

  private become(state: State): void {
    this.state = state;
    this.counts = { firsts: 0, retries: 0, successes: 0 };
  }
}
