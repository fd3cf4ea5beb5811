// A library such as got sends its requests from its own timers and promises, so their stacks have no line of the
// application. For a few scopes, this follows each asynchronous step back to the application's call that led to it.
// That takes a stack at every step, so it runs only after such a retry, until the answer is found or its budget is spent.
import { createHook, executionAsyncResource } from 'node:async_hooks';
import { callsApplication } from '../../conventions/retriers.js';
import { systemClock } from '../../policy/clock.js';
import { contain } from '../faults.js';
import { currentFrame } from '../frame.js';
import type { Scope } from '../scope.js';
import { readStack, type StackFrame } from './stack.js';

/** One execution of one line of the application. */
export interface Origin {
  readonly file: string;
  readonly line: number;
  /** The library, such as p-retry, that called the application here. */
  readonly wrapper: string | undefined;
  /** A request has been sent for it, so another one is the work of the library that it called. */
  hasSent: boolean;
}

export interface AsyncStep {
  readonly origin: Origin;
  /** The library that the application called, or one further in that is known to retry. */
  readonly library: Extract<StackFrame, { kind: 'library' }> | undefined;
}

const MOST_SCOPES = 4;
/** Enough for an attempt that times out, and the wait after it. */
const LONGEST_RUN_MS = 40_000;
/** A followed scope that has had no failure for this long gives its place to another. */
const IDLE_SCOPE_MS = 12_000;

/**
 * The innermost line of the application in a stack, with the library that it called. Frames that only await count if
 * `orAwaiting` is set.
 */
export function stepIn(frames: readonly StackFrame[], orAwaiting = false): AsyncStep | undefined {
  const at = frames.findIndex(
    ({ kind, isAwaiting }) => kind === 'application' && (orAwaiting || !isAwaiting),
  );
  const frame = frames[at];
  if (frame?.kind !== 'application') return undefined;
  const wrapper = librariesIn(frames.slice(at)).find(({ name }) => callsApplication(name))?.name;
  const called = librariesIn(frames.slice(0, at));
  const library = called.findLast(({ retries }) => retries) ?? called.at(-1);
  return { origin: { file: frame.file, line: frame.line, wrapper, hasSent: false }, library };
}

function librariesIn(frames: readonly StackFrame[]) {
  return frames.filter((frame) => frame.kind === 'library');
}

export class OriginTracker {
  private readonly startedAtMs = systemClock.nowMs();
  private readonly steps = new WeakMap<object, { step: AsyncStep; scope: Scope | undefined }>();
  /**
   * A pooled socket's events do not descend from the request that uses it. The scope's latest request is used for them.
   */
  private readonly latestSent = new Map<Scope | undefined, AsyncStep>();
  private readonly scopes = new Set<Scope>();
  private latest: { resource: object; origin: Origin } | undefined;
  private readonly hook = createHook({
    init: (_id, _type, _trigger, resource) =>
      contain('retrier', () => {
        const step = this.currentStep();
        if (step) this.steps.set(resource, { step, scope: currentFrame().scope });
      }),
  });

  /** It follows new scopes of this `kind`, or with none the work outside any scope. */
  constructor(
    private readonly kind: Scope['kind'] | undefined,
    private stacksLeft: number,
  ) {
    this.hook.enable();
  }

  get isRunning(): boolean {
    return this.stacksLeft > 0;
  }

  /** Gives what is left of its budget. */
  stop(): number {
    const { stacksLeft } = this;
    this.stacksLeft = 0;
    this.latest = undefined;
    this.scopes.clear();
    this.latestSent.clear();
    this.hook.disable();
    return stacksLeft;
  }

  /**
   * Call it as a request is about to be sent. `isByLibrary` is true if the same call of the application's has already
   * sent one, so that the library is retrying.
   */
  noteRequest(): (AsyncStep & { isByLibrary: boolean }) | undefined {
    const step = this.currentStep();
    if (!step) return undefined;
    const isAppRunning =
      this.latest?.resource === executionAsyncResource() && this.latest.origin === step.origin;
    const isByLibrary = step.origin.hasSent && !isAppRunning;
    step.origin.hasSent = true;
    this.latestSent.set(currentFrame().scope, step);
    return { ...step, isByLibrary };
  }

  /** Undefined in a scope that is not followed. */
  private currentStep(): AsyncStep | undefined {
    const nowMs = systemClock.nowMs();
    if (this.stacksLeft <= 1 || nowMs - this.startedAtMs > LONGEST_RUN_MS) this.stop();
    const { scope } = currentFrame();
    if (!this.isRunning || !this.follows(scope, nowMs)) return undefined;
    this.stacksLeft--;
    const frames = readStack();
    const resource = executionAsyncResource();
    const own = stepIn(frames);
    if (own) return { ...own, origin: this.shared(own.origin, resource) };
    const known = this.steps.get(resource);
    const before = known && known.scope === scope ? known.step : this.latestSent.get(scope);
    if (!before || before.library?.retries) return before;
    const library = librariesIn(frames).findLast(({ retries, isAwaiting }) => retries && !isAwaiting);
    return library ? { ...before, library } : before;
  }

  /** One call of the application's starts many async resources. They share one `Origin`, and so one `hasSent`. */
  private shared(origin: Origin, resource: object): Origin {
    const { latest } = this;
    if (
      latest?.resource === resource &&
      latest.origin.line === origin.line &&
      latest.origin.file === origin.file
    )
      return latest.origin;
    this.latest = { resource, origin };
    return origin;
  }

  private follows(scope: Scope | undefined, nowMs: number): boolean {
    if (scope?.kind !== this.kind) return false;
    if (!scope) return true;
    if (scope.state === 'finished' || scope.startedAtMs < this.startedAtMs) return false;
    const isOver = ({ state, failures, startedAtMs }: Scope) =>
      state === 'finished' || (!failures && nowMs - startedAtMs > IDLE_SCOPE_MS);
    if (this.scopes.has(scope)) return true;
    for (const each of this.scopes) if (isOver(each)) this.scopes.delete(each);
    return !isOver(scope) && this.scopes.size < MOST_SCOPES && this.scopes.add(scope).has(scope);
  }
}
