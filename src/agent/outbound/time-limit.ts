// How long one try may take, with any hold before it: the `timeout` and `deadline` that the settings give.
import type { Call } from '../../policy/call.js';
import { StallWatch, systemClock } from '../../policy/clock.js';
import { contain } from '../faults.js';

export class TimeLimit extends StallWatch {
  private readonly atMs: number;
  private timer: unknown = undefined;

  constructor(
    private readonly call: Call,
    private readonly dependency: string,
    private readonly startedAtMs: number,
  ) {
    super(startedAtMs);
    this.atMs = Math.min(startedAtMs + call.guard.settings.timeoutMs, call.deadlineAtMs);
  }

  /** Infinite when there is no limit. */
  leftMs(nowMs: number): number {
    return this.atMs - nowMs;
  }

  /** `clientMs` is a timeout of the client's own, which cannot run while the client has not been called. */
  start(abort: (error: Error) => void, clientMs = Infinity): void {
    const atMs = Math.min(this.atMs, this.startedAtMs + clientMs);
    if (atMs === Infinity) return;
    const stop = () => abort(this.error(atMs));
    this.set(atMs - systemClock.nowMs(), () => {
      const nowMs = systemClock.nowMs();
      const graceMs = this.call.graceMs(this.stalledMs(nowMs), nowMs);
      if (graceMs > 0) this.set(graceMs, stop);
      else stop();
    });
  }

  stop(): void {
    if (this.timer) systemClock.clearTimer(this.timer);
    this.timer = undefined;
  }

  /** The try is over. */
  override close(): void {
    this.stop();
    super.close();
  }

  error(atMs = this.atMs): Error {
    const { dependency } = this;
    const setting = atMs === this.call.deadlineAtMs ? 'deadline' : 'timeout';
    const why = atMs < this.atMs ? "the client's own timeout" : `governed by the "${setting}" setting`;
    const message = `stormgauge stopped waiting for ${dependency} after ${Math.round(atMs - this.startedAtMs)} ms (${why}).`;
    return Object.assign(new Error(message), { name: 'TimeoutError', code: 'ETIMEDOUT', dependency });
  }

  private set(delayMs: number, fire: () => void): void {
    this.stop();
    this.timer = systemClock.setTimer(delayMs, () => contain('timeout', fire));
  }
}
