// How long one try may take: its own timeout, its call's deadline, and the deadline that its scope inherited.
import { systemClock } from '../../policy/clock.js';
import type { Guard } from '../../policy/guard.js';
import { contain } from '../faults.js';
import type { Scope } from '../scope.js';
import type { Call } from './call.js';

const NONE = Number.POSITIVE_INFINITY;

export class TimeLimit {
  /** What is left of the inherited deadline, and of the nearer of the two deadlines. Infinite when there is none. */
  readonly inheritedMs: number;
  readonly remainingMs: number;
  /** When to stop waiting for the attempt. */
  readonly timeoutMs: number;
  private readonly ownMs: number;
  private timer: unknown;

  constructor(
    private readonly call: Call,
    private readonly guard: Guard,
    private readonly scope: Scope | undefined,
    isWrite: boolean,
    private readonly startedAtMs: number,
  ) {
    // The share is kept back from the whole wait. Taken from what is left, it would never run out.
    const endsAtMs = scope
      ? scope.startedAtMs + guard.usableMs(scope.deadlineAtMs - scope.startedAtMs)
      : NONE;
    const ownDeadlineMs = Math.floor(guard.settings.deadlineMs - (startedAtMs - call.startedAtMs));
    this.inheritedMs = call.isOutOfTime && endsAtMs !== NONE ? 0 : Math.floor(endsAtMs - startedAtMs);
    this.remainingMs = Math.min(this.inheritedMs, ownDeadlineMs);
    this.ownMs = Math.min(guard.settings.timeoutMs, ownDeadlineMs);
    // The first attempt of a write outlives its caller: the card may be charged already.
    this.timeoutMs = isWrite && call.attempts === 0 ? this.ownMs : Math.min(this.ownMs, this.inheritedMs);
  }

  /** What the callee is told. A deadline that has passed is kept from a write, which must not be refused for it. */
  get statedMs(): number {
    return this.inheritedMs > 0 ? Math.min(this.timeoutMs, this.inheritedMs) : this.timeoutMs;
  }

  start(abort: (error: Error) => void, limitMs = this.timeoutMs): void {
    if (limitMs === NONE) return;
    this.timer = systemClock.setTimer(this.startedAtMs + limitMs - systemClock.nowMs(), () =>
      contain('timeout', () => {
        // The caller has been answered meanwhile, so this has become background work.
        if (limitMs < this.ownMs && this.scope?.deadlineAtMs === NONE) this.start(abort, this.ownMs);
        else abort(this.error(limitMs));
      }),
    );
  }

  stop(): void {
    if (this.timer) systemClock.clearTimer(this.timer);
  }

  error(limitMs = this.timeoutMs): Error {
    const { name } = this.call.dependency;
    const setting = limitMs === this.guard.settings.timeoutMs ? 'timeout' : 'deadline';
    const why =
      limitMs < this.ownMs ? "the caller's deadline has passed" : `governed by the "${setting}" setting`;
    const message = `stormgauge stopped waiting for ${name} after ${Math.round(limitMs)} ms (${why}).`;
    return Object.assign(new Error(message), { name: 'TimeoutError', code: 'ETIMEDOUT', dependency: name });
  }
}
