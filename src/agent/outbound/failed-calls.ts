// The memory of failed calls, by which a repeat is known for a retry.
import { type Call, finishCall } from './call.js';

export interface FailedCall {
  readonly call: Call;
  readonly identity: string;
  /** Undefined when nothing shows whether a later request is the same. */
  readonly variant: string | undefined;
  readonly expiresAtMs: number;
}

const MOST_FAILED_CALLS = 256;

/** Each failure accounts for one repeat, so equal requests that run side by side stay separate calls. */
export class FailedCalls {
  private entries: FailedCall[] = [];

  get all(): readonly FailedCall[] {
    return this.entries;
  }

  add(entry: FailedCall): void {
    this.entries.push(entry);
    if (this.entries.length > MOST_FAILED_CALLS) this.finishWhere((each) => each === this.entries[0]);
  }

  take(test: (entry: FailedCall) => boolean): FailedCall | undefined {
    const index = this.entries.findIndex(test);
    return index < 0 ? undefined : this.entries.splice(index, 1)[0];
  }

  expire(nowMs: number): void {
    if (this.entries.length > 0) this.finishWhere((entry) => entry.expiresAtMs <= nowMs);
  }

  private finishWhere(test: (entry: FailedCall) => boolean): void {
    this.entries = this.entries.filter((entry) => {
      if (!test(entry)) return true;
      finishCall(entry.call);
      return false;
    });
  }
}

/** Outside any scope only a retry marker shows a retry, so only marked requests are kept here. */
export const unscopedFailures = new FailedCalls();
