/**
 * Is this route answering? Failures spend its credit and successes earn it. With none left, only probes go.
 *
 *     failure:  balance − 1
 *     success:  balance + 50, up to 200 while retries are what succeeds, and otherwise up to the resting credit
 *     probe:    when nothing was sent for a tenth of the outage's age. For a new call, or after four refused
 *               tries, the gap is cut to 250 ms. Of new calls, one in five goes in any case.
 *     evidence: the last failure is repeated for max(500 ms, a tenth of the outage's age), or until something casts
 *               doubt on it: a probe that outlasts it, or another route's recovery.
 *
 * The resting credit is the balance that a route starts with (`budget.tokens`). A single success ends an outage.
 */
import type { FailureKind } from '../conventions/outcomes.js';
import { FailingTenants } from './tenants.js';
import type { TryFacts } from './try.js';

const EARNING = 50;
const MOST_CREDIT = 200;
/**
 * An instance with little traffic would take minutes to spend its credit. So 5 failures in a row, over more than 4 s,
 * count as no credit left.
 */
const SLOW_OUTAGE_FAILURES = 5;
const SLOW_OUTAGE_MS = 4000;

/** Tries are denied only while the last failure is fresh: for max(500 ms, 0.1 × the outage's age) after it. */
const FRESH_MS = 500;
const SHARE_OF_AGE = 0.1;
/**
 * A probe that is out for 2 × the last failure's time + 20 ms is not failing in the same way. A refused connection takes
 * 1 ms and a cold dependency's first answer 500 ms, and denying calls until that answer comes would lose their users.
 */
const OUTLASTS_BY_FACTOR = 2;
const OUTLASTS_BY_MS = 20;
const SHORTEST_PROBE_GAP_MS = 50;
export const PROBE_GAP_MS = 250;
/** Only a probe can show recovery. Sending one after this many refused calls bounds the calls that are denied needlessly. */
const MOST_REFUSED_IN_A_ROW = 4;

/** The failures since the last success. */
interface Run {
  readonly sinceMs: number;
  readonly tenants: FailingTenants;
  /**
   * Whether the run is an outage. Attempts that fail together, as on a restart, are not. `none`: nothing has been sent
   * since the first failure. `awaited`: an attempt has been sent since. `found`: that attempt has failed too, or the
   * route was already short of credit.
   */
  proof: 'none' | 'awaited' | 'found';
  /** The last request that succeeded meanwhile, and was taken for another tenant's. */
  otherSuccess: Pick<TryFacts, 'traits'> | undefined;
}

export class Credit {
  /** The last failure. It stays known after the run has ended. */
  last = { kind: 'error' as FailureKind, sentAtMs: -Infinity, atMs: -Infinity };
  timedOutAtMs = -Infinity;
  /** The last inbound request whose call to this route failed was served anyway, as when the route is a cache. */
  isOptional = false;
  private balance: number;
  private run: Run | undefined = undefined;
  private sentAtMs = -Infinity;
  /** From this time on, the last failure does not count as fresh, so tries are sent. */
  private doubtedFromMs = Infinity;
  /** The tries that were held or denied since the last one was sent, and the new calls among them. */
  private refusedTries = 0;
  private refusedCalls = 0;

  constructor(private readonly resting: number) {
    this.balance = resting;
  }

  /** Infinite when the last answer was a success. */
  get failingSinceMs(): number {
    return this.run?.sinceMs ?? Infinity;
  }

  get isFailing(): boolean {
    return this.run !== undefined;
  }

  /**
   * The balance, but at least 1 until the run is known to be an outage and is older than (a success's latency − the
   * last failure's). Errors often come back sooner than successes, so the first answers of a brownout can all be
   * errors.
   */
  tokens(successTakesMs: number, nowMs: number): number {
    const { run, balance, last } = this;
    const ageMs = nowMs - this.failingSinceMs;
    const headStartMs = Math.min(successTakesMs - (last.atMs - last.sentAtMs), SLOW_OUTAGE_MS);
    if (run?.proof !== 'found' || ageMs < headStartMs) return Math.max(1, balance);
    const isSlowOutage = run.tenants.failures >= SLOW_OUTAGE_FAILURES && ageMs > SLOW_OUTAGE_MS;
    return isSlowOutage && balance < this.resting ? 0 : balance;
  }

  isFresh(nowMs: number): boolean {
    if (nowMs >= this.doubtedFromMs) return false;
    return nowMs - this.last.atMs <= Math.max(FRESH_MS, SHARE_OF_AGE * (nowMs - this.failingSinceMs));
  }

  /** Stops treating the last failure as fresh from `atMs`, until another failure comes. */
  doubtFrom(atMs: number): void {
    this.doubtedFromMs = Math.min(this.doubtedFromMs, atMs);
  }

  isOtherTenant(attempt: TryFacts): boolean {
    return this.run?.tenants.excludes(attempt) === true;
  }

  /** `slowGapMs` is the gap while attempts time out, when each probe adds to the dependency's queue. */
  isProbeDue({ isRetry }: TryFacts, slowGapMs: number, nowMs: number): boolean {
    const idleMs = nowMs - this.sentAtMs;
    // Attempts that never end can fill the limit. Without a probe, no answer would ever come to raise it.
    if (!this.run) return idleMs >= Math.max(slowGapMs, SHORTEST_PROBE_GAP_MS);
    const byAgeMs = Math.max(SHORTEST_PROBE_GAP_MS, SHARE_OF_AGE * (nowMs - this.run.sinceMs));
    const isUrgent = !isRetry || this.refusedTries >= MOST_REFUSED_IN_A_ROW;
    if (this.last.kind === 'timeout') return idleMs >= slowGapMs + (isUrgent ? 0 : byAgeMs);
    if (this.refusedCalls >= MOST_REFUSED_IN_A_ROW) return true;
    return idleMs >= (isUrgent ? Math.min(byAgeMs, PROBE_GAP_MS) : byAgeMs);
  }

  sent(attempt: TryFacts, nowMs: number): void {
    const { kind, sentAtMs, atMs } = this.last;
    if (kind !== 'timeout' && !this.isOtherTenant(attempt))
      this.doubtFrom(nowMs + OUTLASTS_BY_FACTOR * (atMs - sentAtMs) + OUTLASTS_BY_MS);
    this.sentAtMs = nowMs;
    this.refusedTries = this.refusedCalls = 0;
    if (this.run?.proof === 'none') this.run.proof = 'awaited';
  }

  refused({ isExtra }: TryFacts): void {
    this.refusedTries++;
    if (!isExtra) this.refusedCalls++;
  }

  succeeded(attempt: TryFacts): void {
    const { run } = this;
    // A success for another tenant does not end the failing tenant's outage. That takes a trait with one value in every
    // failure, and another value in this success.
    if (run?.tenants.excludes(attempt, 1)) run.otherSuccess = { traits: attempt.traits };
    else this.earn(attempt.isExtra);
  }

  failed({ traits }: TryFacts, kind: FailureKind, sentAtMs: number, nowMs: number): void {
    this.run?.tenants.add(traits);
    // This failure may show that the trouble is not one tenant's after all. The success that was set aside then counts.
    if (this.run?.otherSuccess && !this.run.tenants.excludes(this.run.otherSuccess, 1)) this.earn(false);
    this.run ??= {
      sinceMs: nowMs,
      tenants: new FailingTenants(traits),
      proof: this.balance < this.resting ? 'found' : 'none',
      otherSuccess: undefined,
    };
    if (this.run.proof === 'awaited' && sentAtMs >= this.run.sinceMs) this.run.proof = 'found';
    this.balance = Math.max(0, this.balance - 1);
    this.last = { kind, sentAtMs, atMs: nowMs };
    this.doubtedFromMs = Infinity;
    if (kind === 'timeout') this.timedOutAtMs = nowMs;
  }

  private earn(isExtra: boolean): void {
    const { balance, resting } = this;
    // Only a brownout earns more than the resting credit. Its signs are a retry that succeeds, or a success with no
    // credit left. In a brownout, long runs of failures come by chance, and must not be taken for an outage.
    const ceiling = isExtra || balance === 0 ? MOST_CREDIT : balance;
    this.balance = Math.min(balance + EARNING, Math.max(resting, ceiling));
    this.run = undefined;
  }
}
