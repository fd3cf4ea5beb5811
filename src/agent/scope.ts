// What the agent knows about one inbound request or job. A caller's headers end up here and nowhere else,
// so they can cut the work done for that request but cannot move anything that other callers share.
import { Caller, type CallerOptions, OpenCallers } from '../policy/caller.js';
import type { HeaderReader } from '../policy/classification.js';
import { systemClock } from '../policy/clock.js';
import { contain } from './faults.js';
import { FailedCalls } from './outbound/failed-calls.js';
import type { ScopeTries } from './outbound/scope-tries.js';

interface ScopeOptions extends Omit<CallerOptions, 'isJob'> {
  /** A job by default. A timer's scope has no end that the agent can see. */
  readonly kind?: 'request' | 'job' | 'timer';
  /** It is, or is inside, a queue's delivery of a message. */
  readonly isDelivery?: boolean | undefined;
  /** On `systemClock`. */
  readonly holdUntilMs?: number | undefined;
  readonly header?: HeaderReader | undefined;
  /** The scope that this one is opened in, while that has a transaction open. */
  readonly outer?: Scope | undefined;
}

/** A handler whose caller has left may never answer, so its scope is finished after this long. */
const ABANDONED_FOR_MS = 30_000;

const openCallers = new OpenCallers();

export class Scope extends Caller {
  state: 'open' | 'caller-left' | 'finished' = 'open';
  readonly kind: NonNullable<ScopeOptions['kind']>;
  readonly isDelivery: boolean;
  openTransactions = 0;
  header: HeaderReader | undefined;
  /** Undefined until a call fails. */
  failures: FailedCalls | undefined = undefined;
  /** Undefined until a try is sent. */
  tries: ScopeTries | undefined = undefined;
  private readonly outer: Scope | undefined;
  private leaving: AbortController | undefined;
  private lapse: NodeJS.Timeout | undefined;

  constructor(options: ScopeOptions) {
    const { kind = 'job', timeoutMs, insideRetry, isRetry } = options;
    const isJob = kind === 'job';
    super(openCallers, systemClock.nowMs(), { timeoutMs, insideRetry, isRetry, isJob }, kind !== 'timer');
    this.kind = kind;
    this.holdUntilMs = options.holdUntilMs ?? Infinity;
    this.isDelivery = options.isDelivery ?? false;
    this.header = options.header;
    this.outer = options.outer;
  }

  get callerSignal(): AbortSignal {
    this.leaving ??= new AbortController();
    if (this.state === 'caller-left') this.leaving.abort();
    return this.leaving.signal;
  }

  override get inTransaction(): boolean {
    return this.openTransactions > 0 || this.outer?.inTransaction === true;
  }

  keepFailures(): FailedCalls {
    this.failures ??= new FailedCalls();
    return this.failures;
  }

  /** The answer has begun to go out. What remains may be a stream, which the deadline was not meant for. */
  answerBegan(): void {
    this.deadlineAtMs = Infinity;
    this.close();
  }

  /** The caller hung up before the answer was complete. */
  callerLeft(): void {
    if (this.state !== 'open') return;
    this.state = 'caller-left';
    this.leftAtMs = systemClock.nowMs();
    this.close();
    this.leaving?.abort();
    this.lapse = setTimeout(() => contain('scope', () => this.finish()), ABANDONED_FOR_MS).unref();
  }

  /** Whatever runs after this is background work, and inherits nothing. `wasServed` is for a request that was answered. */
  finish(wasServed?: boolean, hasFailed = wasServed === false): void {
    if (this.state !== 'finished')
      this.tries?.finish(hasFailed || this.state === 'caller-left', systemClock.nowMs());
    this.state = 'finished';
    this.answerBegan();
    this.leftAtMs = Infinity;
    this.header = undefined;
    this.tries = undefined;
    if (this.lapse) clearTimeout(this.lapse);
    const { failures } = this;
    if (!failures) return;
    if (wasServed !== undefined)
      for (const { call } of failures.entries()) call.noteGivenUp(wasServed, systemClock.nowMs());
    failures.expire(Infinity);
  }

  /** Whether one of its calls has failed in an outage so long that its own caller should not retry. */
  retriesAreFailing(nowMs: number): boolean {
    return this.failures?.entries().some(({ call }) => call.tellsCallersNotToRetry(nowMs)) === true;
  }
}
