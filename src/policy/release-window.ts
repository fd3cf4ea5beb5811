/**
 * How many released tries may be in flight. Each answer lets the next one go, and quick answers widen the
 * window, as in TCP's slow start. A backlog sent all at once would knock over what has just recovered.
 */
import type { Outcome } from './outcome.js';
import type { Pace } from './pace.js';

/** After errors it doubles with each round trip up to this, or to four times the usual concurrency, and then grows by a tenth. */
const QUICK_GROWTH_UP_TO = 8;
/** For a fan-out it grows fourfold with each round trip, without bound. */
const FAN_OUT_GROWTH = 3;
/** A window that has not been used for this long begins again. */
const IDLE_MS = 2000;
/** A queue delays every answer. So, as in CoDel, slow answers mean a queue only when none has been quick for this long. */
const QUEUE_SHOWS_AFTER_MS = 500;
const LEARNING_WEIGHT = 0.75;

export class ReleaseWindow {
  private limit = 1;
  /** What an answer takes when the window adds no queue. After a failover it may be far more than usual. */
  private unloadedMs = 0;
  /** When the latest try that got a quick answer was sent. */
  private quickSentAtMs = -Infinity;
  private timedOutAtMs = -Infinity;
  private isCautious = false;
  private usedAtMs = -Infinity;
  /** When each was sent, oldest first. */
  private readonly inFlight = new Map<object, number>();
  /** When the oldest was last answered. While that goes on, the others are in a queue and do not hang. */
  private movedAtMs = -Infinity;

  constructor(private readonly pace: Pace) {}

  /** `isCautious`: the trouble was timeouts, so the dependency may still have a queue to work off. */
  restart(isCautious: boolean, nowMs: number): void {
    this.limit = isCautious ? this.cautiousLimit : Math.max(2, this.pace.usualConcurrency);
    this.isCautious = isCautious;
    this.timedOutAtMs = -Infinity;
    this.unloadedMs = this.pace.usualMs;
    this.usedAtMs = nowMs;
  }

  hasRoom(nowMs: number): boolean {
    if (nowMs - this.usedAtMs > IDLE_MS && this.inFlight.size === 0) this.restart(false, nowMs);
    // One that hangs must not keep its place for long. After an overload, though, a slow one is still in the queue.
    const hangsAfterMs = Math.max(
      this.pace.hangsAfterMs,
      this.isCautious ? Math.min(this.pace.patienceMs(nowMs), IDLE_MS) : 100,
    );
    for (const [attempt, sentAtMs] of this.inFlight) {
      if (nowMs - Math.max(sentAtMs, this.movedAtMs) < hangsAfterMs) break;
      this.inFlight.delete(attempt);
    }
    return this.inFlight.size + 1 <= this.limit;
  }

  enter(attempt: object, nowMs: number): void {
    this.inFlight.set(attempt, nowMs);
    this.usedAtMs = nowMs;
  }

  /** `isFanOut`: its caller sends many at once as a matter of course. */
  leave(attempt: object, { kind }: Outcome, latencyMs: number, isFanOut: boolean, nowMs: number): void {
    const wasFull = this.inFlight.size >= this.limit / 2;
    const [oldestAtMs = Infinity] = this.inFlight.values();
    const isOldest = (this.inFlight.get(attempt) ?? -Infinity) <= oldestAtMs;
    // A fan-out is answered in parallel, so its answers show no queue.
    if (kind === 'success' && isOldest && (this.isCautious || !isFanOut)) this.movedAtMs = nowMs;
    this.inFlight.delete(attempt);
    const isAnswered = kind === 'success' || kind === 'rejected';
    if (!isAnswered && kind !== 'timeout') return;
    const sentAtMs = nowMs - latencyMs;
    // A try that spent its time in the hold times out without having been slow.
    const isSlow = latencyMs > this.slowFromMs(nowMs);
    const isUnloaded = this.limit < this.cautiousLimit + 1;
    if (isAnswered && (isUnloaded || latencyMs < this.unloadedMs))
      this.unloadedMs += (latencyMs - this.unloadedMs) * LEARNING_WEIGHT;
    if (isSlow) {
      if (!isAnswered) this.timedOutAtMs = nowMs;
      const isQueued = sentAtMs - this.quickSentAtMs >= QUEUE_SHOWS_AFTER_MS;
      if (isQueued) this.limit = Math.max(1, isAnswered ? this.limit - 0.5 : this.limit / 2);
      // Work that was given up may go on further down, and keep the overload alive beside some quick answers.
      else if (!isAnswered) this.limit = Math.max(1, this.limit - 1);
    } else if (isAnswered) {
      this.quickSentAtMs = Math.max(this.quickSentAtMs, sentAtMs);
      if (wasFull) this.limit += this.growth(latencyMs, isFanOut, nowMs);
    }
  }

  /** So far below the usual load that any slowness is the dependency's own. */
  private get cautiousLimit(): number {
    return Math.max(1, this.pace.usualConcurrency / 2);
  }

  /**
   * A dependency that times out shows its queue in its latency, and from then on gets one more with each round trip.
   * One that fails with errors gives no such warning.
   */
  private growth(latencyMs: number, isFanOut: boolean, nowMs: number): number {
    if (this.isCautious) return this.mayBeQueueing(latencyMs, nowMs) ? 1 / this.limit : 1;
    if (isFanOut) return FAN_OUT_GROWTH;
    return this.limit < Math.max(QUICK_GROWTH_UP_TO, 4 * this.pace.usualConcurrency) ? 1 : 0.1;
  }

  /** While tries still time out, what was learned as unloaded may itself hold a queue that others keep filled. */
  private mayBeQueueing(latencyMs: number, nowMs: number): boolean {
    const patienceMs = this.pace.patienceMs(nowMs);
    const isTimingOut = nowMs - this.timedOutAtMs < 3 * patienceMs;
    return latencyMs > 1.1 * this.unloadedMs + 5 || (isTimingOut && latencyMs > patienceMs / 5);
  }

  private slowFromMs(nowMs: number): number {
    const patienceMs = this.pace.patienceMs(nowMs);
    const usualMs = Math.max(this.pace.usualMs, this.unloadedMs);
    const slackMs = Math.min(usualMs / 2 + 20, (patienceMs - usualMs) / 2);
    // On a busy machine every answer is late. That is no harm while it is far from the application's timeout.
    return Math.max(usualMs + slackMs, patienceMs < Infinity ? Math.min(patienceMs / 4, IDLE_MS / 4) : 0);
  }
}
