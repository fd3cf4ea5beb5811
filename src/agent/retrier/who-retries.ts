// Names the application's line and the library behind a repeat. The answer is kept for each route of each dependency,
// so a storm takes about one stack a second, and a healthy call none.
import type { Attributes } from '@opentelemetry/api';
import { ATTRIBUTE } from '../../conventions/attributes.js';
import { OWN_RETRIER } from '../../conventions/retriers.js';
import { contain } from '../faults.js';
import type { SentTry } from '../outbound/scope-tries.js';
import type { Scope } from '../scope.js';
import { type Origin, OriginTracker, stepIn } from './origins.js';
import { readStack } from './stack.js';

/** Who was last found to retry one route. */
interface Retrier {
  attributes: Attributes | undefined;
  staleAtMs: number;
}

/** Two lines may call one route, so the stack is read again this soon. */
const STACK_KEPT_MS = 1000;
/** What `OriginTracker` has found was costly, and is kept for much longer. */
const TRACKED_KEPT_MS = 600_000;
/** How many stacks `OriginTracker` may take. After a run that finds nothing, it does not run again that minute. */
const STACKS_PER_MINUTE = 4000;
const MOST_RETRIERS = 1000;

const retriers = new Map<string, Retrier>();
let tracker: OriginTracker | undefined;
/** The retriers that the tracker is running for. */
const wanted = new Set<Retrier>();
const budget = { stacks: 0, renewedAtMs: -Infinity };

/** For each try, on the stack on which it was asked for. Gives the attributes of a repeat's span. */
export function whoRetries(tried: SentTry, scope: Scope | undefined, nowMs: number): Attributes | undefined {
  const isRetry =
    tried.attempt > 1 || scope?.tries?.looksRepeated(tried, scope.failures !== undefined, nowMs) === true;
  const isRepeat = isRetry || scope?.isRetry === true;
  if (!isRepeat && !tracker?.isRunning) return undefined;
  // `isRetry` is in the key because a redelivered job's first call is repeated by the queue, and its retries by a
  // library.
  const key = `${tried.call.dependency.name} ${tried.call.request.route} ${isRetry}`;
  return contain('retrier', () => locate(key, isRepeat, scope, nowMs));
}

function locate(
  key: string,
  isRepeat: boolean,
  scope: Scope | undefined,
  nowMs: number,
): Attributes | undefined {
  const step = tracker?.isRunning ? tracker.noteRequest() : undefined;
  if (!isRepeat) return undefined;

  const retrier = retrierFor(key);
  if (step && wanted.delete(retrier)) {
    retrier.attributes = attributesOf(
      step.origin,
      step.isByLibrary ? (step.library?.name ?? OWN_RETRIER) : step.origin.wrapper,
    );
    retrier.staleAtMs = nowMs + TRACKED_KEPT_MS;
    if (wanted.size === 0) budget.stacks = tracker?.stop() ?? 0;
  } else if (nowMs >= retrier.staleAtMs) refresh(retrier, scope, nowMs);
  return retrier.attributes;
}

function retrierFor(key: string): Retrier {
  const known = retriers.get(key);
  if (known) return known;
  if (retriers.size >= MOST_RETRIERS) retriers.clear();
  const retrier = { attributes: undefined, staleAtMs: 0 };
  retriers.set(key, retrier);
  return retrier;
}

function refresh(retrier: Retrier, scope: Scope | undefined, nowMs: number): void {
  retrier.staleAtMs = nowMs + STACK_KEPT_MS;
  if (nowMs - budget.renewedAtMs > 60_000)
    Object.assign(budget, { stacks: STACKS_PER_MINUTE, renewedAtMs: nowMs });
  const frames = readStack();
  const running = stepIn(frames);
  // The application's own line is on the stack, so its loop or a wrapper retries, and not the client that it calls.
  if (running) retrier.attributes = attributesOf(running.origin, running.origin.wrapper);
  else if (tracker?.isRunning) wanted.add(retrier);
  else if (budget.stacks > 0) {
    wanted.clear();
    wanted.add(retrier);
    tracker = new OriginTracker(scope?.kind, budget.stacks);
    budget.stacks = 0;
  } else {
    // Until the tracker may run again, the function that awaits the request is the best guess.
    const awaiting = stepIn(frames, true);
    if (awaiting)
      retrier.attributes ??= attributesOf(
        awaiting.origin,
        awaiting.library?.retries ? awaiting.library.name : undefined,
      );
  }
}

function attributesOf({ file, line }: Origin, library: string | undefined): Attributes {
  return { [ATTRIBUTE.file]: file, [ATTRIBUTE.line]: line, ...(library && { [ATTRIBUTE.retrier]: library }) };
}
