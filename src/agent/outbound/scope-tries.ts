// Finds the timeouts that an application makes with `Promise.race`, among the tries of one scope.
//
// Such a timeout cancels nothing, so the agent sees only a request that is sent again while the first is unanswered.
// Hedged requests look the same, and so do calls that nobody waits for, but with those the user is served. So the
// attempts are taken to have timed out only if the scope then fails, or if they are still unanswered 5 s after its end.
// For the next 5 s, an attempt to that dependency has timed out as soon as it is repeated, and the repeat is a retry.
import { systemClock } from '../../policy/clock.js';
import { contain } from '../faults.js';
import { setTimeout } from '../real-timers.js';
import type { Dependency } from './dependencies.js';
import { SHORTEST_TIMEOUT_MS } from './judge.js';
import type { OutboundRequest } from './request.js';

export interface SentTry {
  readonly request: OutboundRequest;
  readonly call: { readonly dependency: Dependency; readonly request: { readonly route: string } };
  readonly attempt: number;
  readonly sentAtMs: number;
  /** Ends it, and its span, as a timeout of this attempt number. Its real answer, or a second call, changes nothing. */
  timeOut(attempt: number): void;
}

const EVIDENCE_KEPT_MS = 5000;
/** How long the requests that a served scope left behind may stay unanswered. */
const HANGS_AFTER_MS = 5000;
const HABIT_KEPT_MS = 600_000;
/** A scope with more in flight is a fan-out, and comparing each pair would be slow. */
const MOST_COMPARED = 256;

/** Until when a dependency's repeats are taken for retries after a timeout. */
const racedUntilMs = new WeakMap<Dependency, number>();
/** Until when its 200s may hide errors, because a scope failed right after sending it the same request twice. */
const suspectUntilMs = new WeakMap<Dependency, number>();
/** Until when overlapping repeats to it are no sign of timeouts, because scopes that succeed make them too. */
const habitUntilMs = new WeakMap<Dependency, number>();
/** The latest of the times in `racedUntilMs`, so that a healthy call needs only one comparison. */
let anyRacedUntilMs = 0;

export class ScopeTries {
  /** Oldest first. */
  private readonly unanswered: SentTry[] = [];
  /** The identities that were answered while other tries were not. */
  private answeredBeside: (string | undefined)[] | undefined = undefined;
  private last: SentTry | undefined = undefined;
  private beforeLast: SentTry | undefined = undefined;

  sent(tried: SentTry): void {
    this.beforeLast = this.last;
    this.last = tried;
    if (tried.request.identity !== undefined && this.unanswered.length < MOST_COMPARED)
      this.unanswered.push(tried);
  }

  answered(tried: SentTry): void {
    const { unanswered } = this;
    const at = unanswered.indexOf(tried);
    if (at < 0) return;
    // `splice` would allocate an array for each call.
    for (let next = at + 1; next < unanswered.length; next++)
      unanswered[next - 1] = unanswered[next] as SentTry;
    unanswered.pop();
    if (unanswered.length === 0) return;
    this.answeredBeside ??= [];
    if (this.answeredBeside.length < MOST_COMPARED) this.answeredBeside.push(tried.request.identity);
  }

  /**
   * Whether the collector may find a request to be a retry, though the agent does not. That is so when it repeats the
   * scope's last route at another address after a failure, or at an address whose 200s may hide errors.
   */
  looksRepeated({ request, call: { dependency } }: SentTry, hasFailures: boolean, nowMs: number): boolean {
    const { last } = this;
    if (!last) return false;
    const mayBeRetry =
      last.call.dependency === dependency ? nowMs < (suspectUntilMs.get(dependency) ?? 0) : hasFailures;
    return mayBeRetry && last.request.route === request.route;
  }

  /** The unanswered tries that a request with this identity would be taken to retry, newest first. */
  racedWith(identity: string | undefined, nowMs: number): SentTry[] | undefined {
    if (nowMs >= anyRacedUntilMs) return undefined;
    const isRaced = ({ request, call, sentAtMs }: SentTry) =>
      request.identity === identity &&
      nowMs - sentAtMs >= SHORTEST_TIMEOUT_MS &&
      nowMs < (racedUntilMs.get(call.dependency) ?? 0);
    return this.unanswered.filter(isRaced).reverse();
  }

  /** Ends the unanswered try that this request retries, so that it is found among the failed calls. */
  timeOutRepeated(request: OutboundRequest, nowMs: number): void {
    const raced = this.racedWith(request.identity, nowMs);
    const variant = raced?.length && request.variant();
    const earlier = variant ? raced.find((tried) => tried.request.variant() === variant) : undefined;
    earlier?.timeOut(earlier.attempt);
  }

  finish(hasFailed: boolean, nowMs: number): void {
    const { last, beforeLast } = this;
    if (hasFailed && last && last.request.identity === beforeLast?.request.identity)
      suspectUntilMs.set(last.call.dependency, nowMs + EVIDENCE_KEPT_MS);
    // A timer or a socket may keep the scope for ever, and these hold bodies.
    this.last = this.beforeLast = undefined;
    if (this.unanswered.length < 2) return;
    for (const series of this.unansweredSeries()) {
      const { call, request } = series[0] as SentTry;
      const isHabit = nowMs < (habitUntilMs.get(call.dependency) ?? 0);
      const noteHabit = () => habitUntilMs.set(call.dependency, nowMs + HABIT_KEPT_MS);
      const judgeLater = () =>
        series.every((tried) => this.unanswered.includes(tried)) ? timeOut(series) : noteHabit();
      if (hasFailed) {
        if (!isHabit) timeOut(series);
      } else if (isHabit || this.answeredBeside?.includes(request.identity)) noteHabit();
      else setTimeout(() => contain('scope', judgeLater), HANGS_AFTER_MS).unref();
    }
  }

  /** The groups of equal requests in which each was sent a while after the one before. */
  private unansweredSeries(): SentTry[][] {
    const isStaggered = (group: SentTry[]) =>
      group.length > 1 &&
      group.every(
        (tried, at) => tried.sentAtMs - (group[at - 1]?.sentAtMs ?? -Infinity) >= SHORTEST_TIMEOUT_MS,
      );
    return groupsOf(this.unanswered, ({ request }) => request.identity)
      .filter((group) => group.length > 1)
      .flatMap((group) => groupsOf(group, ({ request }) => request.variant()))
      .filter(isStaggered);
  }
}

function timeOut(series: SentTry[]): void {
  const first = series[0] as SentTry;
  anyRacedUntilMs = systemClock.nowMs() + EVIDENCE_KEPT_MS;
  racedUntilMs.set(first.call.dependency, anyRacedUntilMs);
  for (const [index, tried] of series.entries())
    tried.timeOut(Math.max(tried.attempt, first.attempt + index));
}

/** A try with no key is like no other. */
function groupsOf(tries: SentTry[], keyOf: (tried: SentTry) => string | undefined): SentTry[][] {
  const groups = new Map<string, SentTry[]>();
  for (const tried of tries) {
    const key = keyOf(tried);
    if (key && !groups.get(key)?.push(tried)) groups.set(key, [tried]);
  }
  return [...groups.values()];
}
