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
  sinceMs: number;
}

type State =
  | { readonly name: 'watching' }
  /** The two shares of successes to choose between: as with retries, and as if their successes went to first attempts. */
  | { readonly name: 'testing'; readonly sinceMs: number; readonly loaded: number; readonly relieved: number }
  | { readonly name: 'saturated'; readonly sinceMs: number; readonly relieved: number };

const WATCHING: State = { name: 'watching' };
/** Limiters often count in windows, so a share is measured over no less than this. */
const SHORTEST_LOOK_MS = 1000;
const RETRIES_PER_LOOK = 40;
const FIRSTS_TO_RECHECK = 30;
const LEAST_SUCCESSES = 12;
/** Wald's sequential test, in log-likelihood. Saturation must be about 150 times likelier than chance. */
const ACCEPT = 5;
const USUAL_TEST_MS = 1000;
const LONGEST_TEST_MS = 2000;
const FIRST_PAUSE_MS = 2000;
const LONGEST_PAUSE_MS = 30_000;
/** Retries that get this share of calls served are worth their load. */
const NEARLY_ALL = 0.9;
/** To expect more would let a few failures at the end of a limiter's window decide the test. */
const MOST_RELIEF = 0.7;
const VERDICT_LASTS_MS = 20_000;

export class Saturation {
  private state = WATCHING;
  private counts: Counts = { firsts: 0, retries: 0, successes: 0, sinceMs: 0 };
  /** When each success of the test was sent. It counts only once a failure sent with it would be known too. */
  private pendingMs: number[] = [];
  private failureTakesMs = 0;
  private failedAtMs = 0;
  private evidence = 0;
  private pauseMs = FIRST_PAUSE_MS;
  private testedAtMs = -Infinity;

  constructor(private readonly pace: Pace) {}

  get isSaturated(): boolean {
    return this.state.name === 'saturated';
  }

  holdsRetries(nowMs: number): boolean {
    const { state, evidence } = this;
    if (state.name !== 'testing') return false;
    const limitMs = evidence < 1 ? USUAL_TEST_MS : LONGEST_TEST_MS;
    if (nowMs - state.sinceMs >= limitMs) this.endTest(nowMs);
    return this.state === state;
  }

  /** Also for when the test has cost the application a try. Evidence for saturation is kept for the next one. */
  endTest(nowMs: number): void {
    if (this.state.name !== 'testing') return;
    if (this.evidence <= 0) this.pauseMs = Math.min(2 * this.pauseMs, LONGEST_PAUSE_MS);
    this.evidence = Math.max(0, this.evidence);
    this.testedAtMs = nowMs;
    this.become(WATCHING, nowMs);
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
      counts.sinceMs = nowMs;
    }
    if (isRetry) counts.retries++;
    else counts.firsts++;
    if (hasSucceeded) counts.successes++;
    if (state.name === 'saturated') this.recheck(state, nowMs);
    else if (nowMs - counts.sinceMs >= SHORTEST_LOOK_MS) this.look(nowMs);
  }

  private look(nowMs: number): void {
    const { firsts, retries, successes } = this.counts;
    const isDoubled = retries >= 0.9 * firsts;
    const hasEnough = retries >= RETRIES_PER_LOOK && Math.min(successes, firsts) >= LEAST_SUCCESSES;
    if (!hasEnough && retries >= 0.5 * firsts && retries < 5 * RETRIES_PER_LOOK) return;
    // Both are taken high, since a look that had bad luck would make chance seem like relief.
    const likely = successes + Math.sqrt(successes);
    const loaded = likely / (firsts + retries);
    const relieved = Math.min(MOST_RELIEF, likely / firsts);
    if (nowMs - this.testedAtMs > 2 * LONGEST_PAUSE_MS) this.pauseMs = FIRST_PAUSE_MS / 2;
    // Where failures are slow to show, or tries soon time out, no test would end in time.
    const canTell = relieved > 1.3 * loaded && this.failureTakesMs < USUAL_TEST_MS / 4 && this.pace.probeGapMs(nowMs) > USUAL_TEST_MS / 5;
    const isDue = hasEnough && isDoubled && canTell && successes < NEARLY_ALL * firsts && nowMs - this.testedAtMs >= this.pauseMs;
    this.become(isDue ? { name: 'testing', sinceMs: nowMs, loaded, relieved } : WATCHING, nowMs);
  }

  private weigh(
    { loaded, relieved }: State & { name: 'testing' },
    hasSucceeded: boolean,
    sentAtMs: number,
    nowMs: number,
  ): void {
    if (hasSucceeded) this.pendingMs.push(sentAtMs);
    else this.evidence += Math.log((1 - relieved) / (1 - loaded));
    const stillPending = this.pendingMs.filter((atMs) => nowMs - atMs < this.failureTakesMs);
    this.evidence += (this.pendingMs.length - stillPending.length) * Math.log(relieved / loaded);
    this.pendingMs = stillPending;
    if (this.evidence < ACCEPT) return;
    this.evidence = 0;
    this.pauseMs = FIRST_PAUSE_MS;
    this.failedAtMs = nowMs;
    this.become({ name: 'saturated', sinceMs: nowMs, relieved }, nowMs);
  }

  /** A full dependency serves as many calls with fewer retries. If this one does not, the test was unlucky. */
  private recheck({ sinceMs, relieved }: State & { name: 'saturated' }, nowMs: number): void {
    const { firsts, successes } = this.counts;
    const hasEnough = firsts >= FIRSTS_TO_RECHECK && nowMs - sinceMs >= 2 * SHORTEST_LOOK_MS;
    const hasRecovered = nowMs - this.failedAtMs > SHORTEST_LOOK_MS;
    if (hasRecovered || nowMs - sinceMs > VERDICT_LASTS_MS || (hasEnough && successes < 0.75 * relieved * firsts))
      this.become(WATCHING, nowMs);
  }

  private become(state: State, nowMs: number): void {
    this.state = state;
    this.pendingMs = [];
    this.counts = { firsts: 0, retries: 0, successes: 0, sinceMs: nowMs };
  }
}
