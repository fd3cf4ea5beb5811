/**
 * How many released tries may be in flight. Each answer lets the next one go, and quick answers widen the
 * window, as in TCP's slow start. A backlog sent all at once would knock over what has just recovered.
 */
import type { Outcome } from './outcome.js';
import type { Pace } from './pace.js';

/** It doubles with each round trip up to this, or to four times the usual concurrency, and then grows by a tenth. */
const QUICK_GROWTH_UP_TO = 8;
/** For a fan-out it grows fourfold with each round trip, without bound. */
const FAN_OUT_GROWTH = 3;
/** A window that has not been used for this long begins again. */
const IDLE_MS = 2000;

export class ReleaseWindow {
  private limit = 1;
  private quickestMs = Infinity;
  private isCautious = false;
  private usedAtMs = -Infinity;
  /** When each was sent, oldest first. */
  private readonly inFlight = new Map<object, number>();

  constructor(private readonly pace: Pace) {}

  /** `isCautious`: the trouble was timeouts, so the dependency may still have a queue to work off. */
  restart(isCautious: boolean, nowMs: number): void {
    this.limit = isCautious
      ? Math.max(1, this.pace.usualConcurrency / 2)
      : Math.max(2, this.pace.usualConcurrency);
    this.isCautious = isCautious;
    this.quickestMs = Infinity;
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
      if (nowMs - sentAtMs < hangsAfterMs) break;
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
    this.inFlight.delete(attempt);
    if (kind === 'timeout') this.limit = Math.max(1, this.limit / 2);
    if (kind !== 'success' && kind !== 'rejected') return;
    this.quickestMs = Math.min(this.quickestMs, latencyMs);
    if (latencyMs > this.slowFromMs(nowMs)) this.limit = Math.max(1, this.limit - 0.5);
    else if (wasFull && isFanOut && !this.isCautious) this.limit += FAN_OUT_GROWTH;
    else if (wasFull) {
      const isSmall = this.limit < Math.max(QUICK_GROWTH_UP_TO, 4 * this.pace.usualConcurrency);
      this.limit += !isSmall ? 0.1 : this.isCautious ? 0.5 : 1;
    }
  }

  private slowFromMs(nowMs: number): number {
    const patienceMs = this.pace.patienceMs(nowMs);
    // After a failover the dependency may simply be slower than it was.
    const usualMs = Math.max(this.pace.usualMs, Math.min(this.quickestMs, patienceMs / 5));
    // On a busy machine every answer is late. That is no harm while it is far from the application's timeout.
    return Math.max(1.5 * usualMs + 20, patienceMs < Infinity ? Math.min(patienceMs / 4, IDLE_MS / 4) : 0);
  }
}
