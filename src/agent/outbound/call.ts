// One logical request, across its tries, and the memory of failed ones by which a repeat is known for a retry.
import type { DenialReason } from '../../conventions/reasons.js';
import type { Failure } from '../../policy/outcome.js';
import { recordAttemptsPerCall } from '../telemetry/otel-metrics.js';
import type { Dependency } from './dependencies.js';

export interface Call {
  readonly dependency: Dependency;
  readonly route: string;
  readonly startedAtMs: number;
  attempts: number;
  /** How its last attempt ended. `rejected` is kept only for a client that marks its retries. */
  previous: Failure | 'rejected' | undefined;
  /** The inherited deadline leaves too little for another attempt. */
  isOutOfTime: boolean;
  /** Why its last try was denied, if it was. */
  denial: DenialReason | undefined;
}

export function finishCall({ dependency, attempts }: Call): void {
  if (attempts === 0) return;
  dependency.tally.attemptsPerCall.observe(attempts);
  recordAttemptsPerCall(dependency.name, attempts);
}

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
