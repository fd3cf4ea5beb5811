/**
 * The calls that one caller has sent side by side. The dependency gets that many at once when all is well, and
 * letting their retries go a few at a time would outlast their timeouts.
 */
import type { Try } from './try.js';

/** A release lets about this many go at once in any case. */
const WIDE_FROM = 8;
/** Where callers cannot be told apart, attempts this close together are taken for one caller's. */
const TOGETHER_MS = 5;

export class FanOuts {
  private readonly members = new WeakSet<Try>();
  private caller: object | undefined;
  private inARow = 0;
  private sentAtMs = -Infinity;

  /** `inFlight` includes this first attempt. */
  sent(attempt: Try, inFlight: number, nowMs: number): void {
    const { caller } = attempt;
    const isSame = caller === this.caller && (caller !== undefined || nowMs - this.sentAtMs < TOGETHER_MS);
    this.inARow = Math.min(isSame ? this.inARow + 1 : 1, inFlight);
    this.caller = caller;
    this.sentAtMs = nowMs;
    if (this.inARow > WIDE_FROM) this.members.add(attempt);
  }

  includes(attempt: Try): boolean {
    return this.members.has(attempt);
  }
}
