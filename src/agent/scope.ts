// What the agent knows about one inbound request or job. A caller's headers end up here and nowhere else,
// so they can cut the work done for that request but cannot move anything that other callers share.
import type { Caller } from '../policy/caller.js';
import type { HeaderReader } from '../policy/classification.js';
import { systemClock } from '../policy/clock.js';
import { OpenRequests } from '../policy/open-requests.js';
import { contain } from './faults.js';
import { FailedCalls } from './outbound/failed-calls.js';
import type { ScopeTries } from './outbound/scope-tries.js';

interface ScopeOptions {
  /** A job by default. A timer's scope has no end that the agent can see. */
  readonly kind?: 'request' | 'job' | 'timer';
  /** How long the caller will wait. */
  readonly timeoutMs?: number | undefined;
  /** A hop further up is retrying this work. */
  readonly insideRetry?: boolean | undefined;
  /** The job has been delivered before, so each of its calls counts as a retry. */
  readonly isRetry?: boolean | undefined;
  readonly patient?: boolean | undefined;
  /** On `systemClock`. */
  readonly holdUntilMs?: number | undefined;
  readonly header?: HeaderReader | undefined;
  /** The scope that this one is opened in, while that has a transaction open. */
  readonly outer?: Scope | undefined;
}

/** A timer that a handler started keeps the scope for ever, so an abandoned request must end by itself. */
const ABANDONED_FOR_MS = 30_000;

const openRequests = new OpenRequests();

export class Scope implements Caller {
  state: 'open' | 'caller-left' | 'finished' = 'open';
  readonly kind: NonNullable<ScopeOptions['kind']>;
  readonly startedAtMs = systemClock.nowMs();
  deadlineAtMs: number;
  leftAtMs = Infinity;
  holdUntilMs: number;
  readonly insideRetry: boolean;
  readonly isRetry: boolean;
  readonly patient: boolean;
  hasWritten = false;
  openTransactions = 0;
  header: HeaderReader | undefined;
  /** Undefined until a call fails. */
  failures: FailedCalls | undefined;
  /** Undefined until a try is sent. */
  tries: ScopeTries | undefined;
  private readonly outer: Scope | undefined;
  private openCalls = 0;
  private isUnanswered: boolean;
  private leaving: AbortController | undefined;
  private lapse: NodeJS.Timeout | undefined;

  constructor(options: ScopeOptions) {
    this.kind = options.kind ?? 'job';
    this.deadlineAtMs = this.startedAtMs + (options.timeoutMs ?? Infinity);
    this.holdUntilMs = options.holdUntilMs ?? Infinity;
    this.insideRetry = options.insideRetry ?? false;
    this.isRetry = options.isRetry ?? false;
    this.patient = options.patient ?? false;
    this.header = options.header;
    this.isUnanswered = this.kind !== 'timer';
    this.outer = options.outer;
    if (this.isUnanswered) openRequests.opened();
  }

  get callerSignal(): AbortSignal {
    this.leaving ??= new AbortController();
    if (this.state === 'caller-left') this.leaving.abort();
    return this.leaving.signal;
  }

  get inTransaction(): boolean {
    return this.openTransactions > 0 || this.outer?.inTransaction === true;
  }

  mayBeShared(isLikely: boolean): boolean {
    return openRequests.mayShareWith(this.isUnanswered, isLikely);
  }

  callBegan(): void {
    if (this.openCalls++ === 0 && this.isUnanswered) openRequests.firstCallBegan();
  }

  callEnded(): void {
    if (--this.openCalls === 0 && this.isUnanswered) openRequests.lastCallEnded();
  }

  keepFailures(): FailedCalls {
    this.failures ??= new FailedCalls();
    return this.failures;
  }

  /** The answer has begun to go out. What remains may be a stream, which the deadline was not meant for. */
  answerBegan(): void {
    this.deadlineAtMs = Infinity;
    this.stopWaiting();
  }

  /** The caller hung up before the answer was complete. */
  callerLeft(): void {
    if (this.state !== 'open') return;
    this.state = 'caller-left';
    this.leftAtMs = systemClock.nowMs();
    this.stopWaiting();
    this.leaving?.abort();
    this.lapse = setTimeout(() => contain('scope', () => this.finish()), ABANDONED_FOR_MS).unref();
  }

  /** Whatever runs after this is background work, and inherits nothing. `wasServed` is for a request that was answered. */
  finish(wasServed?: boolean): void {
    this.tries?.finish(wasServed, systemClock.nowMs());
    this.state = 'finished';
    this.answerBegan();
    this.leftAtMs = Infinity;
    this.header = undefined;
    if (this.lapse) clearTimeout(this.lapse);
    const { failures } = this;
    if (!failures) return;
    if (wasServed !== undefined)
      for (const call of failures.calls()) call.noteGivenUp(wasServed, systemClock.nowMs());
    failures.expire(Infinity);
  }

  /** Whether a call has ended badly where waiting and retrying have stopped working. */
  retriesAreFailing(nowMs: number): boolean {
    for (const call of this.failures?.calls() ?? []) if (call.tellsCallersNotToRetry(nowMs)) return true;
    return false;
  }

  private stopWaiting(): void {
    if (!this.isUnanswered) return;
    openRequests.closed(this.openCalls === 0);
    this.isUnanswered = false;
  }
}
