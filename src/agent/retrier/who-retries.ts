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

interface Answer {
  attributes: Attributes | undefined;
  staleAtMs: number;
}

/** Two lines may call one route, so the stack is read again this soon. */
const STACK_KEPT_MS = 1000;
const TRACKED_KEPT_MS = 600_000;
/** The tracker's budget. A run that finds nothing forfeits the rest of it. */
const STACKS_PER_MINUTE = 4000;
const MOST_ANSWERS = 1000;

const answers = new Map<string, Answer>();
let tracker: OriginTracker | undefined;
/** The answers that the tracker is running for. */
const wanted = new Set<Answer>();
const budget = { stacks: 0, renewedAtMs: -Infinity };

/** For each try, on the stack on which it was asked for. Gives the attributes of a repeat's span. */
export function whoRetries(tried: SentTry, scope: Scope | undefined, nowMs: number): Attributes | undefined {
  const isRetry =
    tried.attempt > 1 || scope?.tries?.looksRepeated(tried, scope.failures !== undefined, nowMs) === true;
  const isRepeat = isRetry || scope?.isRetry === true;
  if (!isRepeat && !tracker?.isRunning) return undefined;
  // `isRetry` is in the key because a redelivered job's first call is repeated by the queue, and its retries by a
  // library.
  const key = `${tried.call.dependency.name} ${tried.request.route} ${isRetry}`;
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

  const answer = answerFor(key);
  if (step && wanted.delete(answer)) {
    answer.attributes = attributesOf(
      step.origin,
      step.isByLibrary ? (step.library?.name ?? OWN_RETRIER) : step.origin.wrapper,
    );
    answer.staleAtMs = nowMs + TRACKED_KEPT_MS;
    if (wanted.size === 0) budget.stacks = tracker?.stop() ?? 0;
  } else if (nowMs >= answer.staleAtMs) refresh(answer, scope, nowMs);
  return answer.attributes;
}

function answerFor(key: string): Answer {
  const answer = answers.get(key) ?? { attributes: undefined, staleAtMs: 0 };
  if (answers.size >= MOST_ANSWERS) answers.clear();
  answers.set(key, answer);
  return answer;
}

function refresh(answer: Answer, scope: Scope | undefined, nowMs: number): void {
  answer.staleAtMs = nowMs + STACK_KEPT_MS;
  if (nowMs - budget.renewedAtMs > 60_000)
    Object.assign(budget, { stacks: STACKS_PER_MINUTE, renewedAtMs: nowMs });
  const frames = readStack();
  const running = stepIn(frames);
  // The application's own line is on the stack, so its loop or a wrapper retries, and not the client that it calls.
  if (running) answer.attributes = attributesOf(running.origin, running.origin.wrapper);
  else if (tracker?.isRunning) wanted.add(answer);
  else if (budget.stacks > 0) {
    wanted.clear();
    wanted.add(answer);
    tracker = new OriginTracker(scope?.kind, budget.stacks);
    budget.stacks = 0;
  } else {
    // Until the tracker may run again, the function that awaits the request is the best guess.
    const awaiting = stepIn(frames, true);
    if (awaiting)
      answer.attributes ??= attributesOf(
        awaiting.origin,
        awaiting.library?.retries ? awaiting.library.name : undefined,
      );
  }
}

function attributesOf({ file, line }: Origin, library: string | undefined): Attributes {
  return { [ATTRIBUTE.file]: file, [ATTRIBUTE.line]: line, ...(library && { [ATTRIBUTE.retrier]: library }) };
}
