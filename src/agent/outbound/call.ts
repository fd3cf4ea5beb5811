// One logical request, across its tries.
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
