// What an attempt's ending means for its call, and what its dependency is to answer for. The two differ when
// the caller may be to blame, since nothing that one caller does may move a breaker or a budget.
import { CANCELLED, type Failure, isFailure, type Outcome } from '../../policy/outcome.js';
import type { Scope } from '../scope.js';
import type { Call } from './call.js';

/** An abort with no stated reason is a change of mind before the first of these, and a timeout after the second. */
const SHORTEST_TIMEOUT_MS = 20;
const SURE_TIMEOUT_MS = 500;
const UNSTATED_TIMEOUT: Failure = { kind: 'timeout' };

interface Evidence {
  readonly outcome: Outcome;
  readonly elapsedMs: number;
  /** What was left of the inherited deadline when the attempt began. */
  readonly inheritedMs: number;
}

interface Judgement {
  /** Set if a repeat of the request would be a retry. */
  readonly failure: Failure | undefined;
  readonly forGuard: Outcome;
  /** The caller's deadline may be the cause, and leaves less time than this attempt took. */
  readonly isOutOfTime: boolean;
}

export function judge(evidence: Evidence, call: Call, scope: Scope | undefined): Judgement {
  const { outcome, elapsedMs, inheritedMs } = evidence;
  const seemsTimeout = outcome.kind === 'cancelled' && elapsedMs >= SHORTEST_TIMEOUT_MS;
  const failure = isFailure(outcome) ? outcome : seemsTimeout ? UNSTATED_TIMEOUT : undefined;
  if (!failure) return { failure, forGuard: outcome, isOutOfTime: false };
  if (elapsedMs >= deadlineIsSuspectFromMs(failure, inheritedMs))
    return { failure, forGuard: CANCELLED, isOutOfTime: true };
  // One quick abort may be a lost race. A second of the same call is a loop that times out by its own controller.
  const isTimingOut = elapsedMs >= SURE_TIMEOUT_MS || call.previous === UNSTATED_TIMEOUT;
  const isCertain = !seemsTimeout || (isTimingOut && (scope?.state ?? 'open') === 'open');
  return { failure, forGuard: isCertain ? failure : CANCELLED, isOutOfTime: false };
}

function deadlineIsSuspectFromMs({ kind }: Failure, inheritedMs: number): number {
  if (kind === 'unreachable') return Number.POSITIVE_INFINITY;
  // Timers fire a little early. Hops below keep back shares of their own, and so answer well before time.
  return kind === 'timeout' ? inheritedMs - 2 : inheritedMs / 2 - 5;
}
