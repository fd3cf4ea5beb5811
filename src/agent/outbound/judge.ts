// Decides what an attempt's ending means for its call, and whether it counts against the dependency. A failure that
// the caller may have caused does not count, since nothing that one caller does may spend the credit of all.
import { type Failure, isFailure, type Outcome } from '../../policy/outcome.js';

/** No application's timeout is shorter, so an earlier abort or repeat has another cause. */
export const SHORTEST_TIMEOUT_MS = 20;
/** An abort with no stated reason that comes later than this is surely a timeout. */
export const SURE_TIMEOUT_MS = 500;
const UNSTATED_TIMEOUT: Failure = { kind: 'timeout' };

interface AttemptFacts {
  readonly outcome: Outcome;
  readonly elapsedMs: number;
  /** What was left of the inherited deadline when the try began. */
  readonly inheritedMs: number;
  /** The call's attempt before this one was aborted with no stated reason too. */
  readonly wasAborted: boolean;
  readonly hasCallerLeft: boolean;
}

interface Judgement {
  readonly outcome: Outcome;
  readonly isCallersFault: boolean;
}

export function judge({
  outcome,
  elapsedMs,
  inheritedMs,
  wasAborted,
  hasCallerLeft,
}: AttemptFacts): Judgement {
  const seemsTimeout = outcome.kind === 'cancelled' && elapsedMs >= SHORTEST_TIMEOUT_MS;
  const failure = isFailure(outcome) ? outcome : seemsTimeout ? UNSTATED_TIMEOUT : undefined;
  if (!failure) return { outcome, isCallersFault: false };
  const isBrief = elapsedMs < SURE_TIMEOUT_MS;
  if (isBrief && elapsedMs >= deadlineIsSuspectFromMs(failure, inheritedMs))
    return { outcome: failure, isCallersFault: true };
  // One quick abort may be a lost race. A second of the same call is a loop that times out by its own controller.
  return { outcome: failure, isCallersFault: seemsTimeout && (hasCallerLeft || (isBrief && !wasAborted)) };
}

/**
 * A caller's short deadline is passed on, and can make a healthy callee fail. Gives the time into the attempt from which
 * a failure is blamed on that deadline: all of it for a timeout, and half of it for an error.
 */
function deadlineIsSuspectFromMs({ kind }: Failure, inheritedMs: number): number {
  if (kind === 'unreachable' || inheritedMs <= 0) return Infinity;
  // Timers fire a little early. Each hop below keeps back a share of the deadline, so its error comes well before it.
  return kind === 'timeout' ? inheritedMs - 2 : inheritedMs / 2 - 5;
}
