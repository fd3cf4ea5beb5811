// What the agent knows about one inbound request or job. A caller's headers end up here and nowhere else,
// so they can cut the work done for that request but cannot move anything that other callers share.
import type { DenialReason } from '../conventions/reasons.js';
import type { HeaderReader } from '../policy/classification.js';
import { systemClock } from '../policy/clock.js';
import { contain } from './faults.js';
import { FailedCalls } from './outbound/failed-calls.js';

interface ScopeOptions {
  /** How long the caller will wait. */
  readonly timeoutMs?: number | undefined;
  readonly insideRetry?: boolean | undefined;
  readonly header?: HeaderReader | undefined;
}

/** A timer that a handler started keeps the scope for ever, so an abandoned request must end by itself. */
const ABANDONED_FOR_MS = 30_000;
/**
 * Hops often share one timeout, so a caller hangs up just before our own would fire. Waiting lets it fire,
 * and only a timeout of our own may count against the dependency.
 */
const GRACE_MS = 250;
/** The other denials concern this one request, and the hop above may well succeed by trying again. */
const HOPELESS: readonly (DenialReason | undefined)[] = [
  'breaker-open',
  'budget-exhausted',
  'told-not-to-retry',
];

export class Scope {
  state: 'open' | 'caller-left' | 'finished' = 'open';
  readonly startedAtMs = systemClock.nowMs();
  deadlineAtMs: number;
  readonly insideRetry: boolean;
  header: HeaderReader | undefined;
  readonly failures = new FailedCalls();
  private reads: Set<() => void> | undefined;
  private leaving: AbortController | undefined;
  private lapse: NodeJS.Timeout | undefined;

  constructor({ timeoutMs = Number.POSITIVE_INFINITY, insideRetry = false, header }: ScopeOptions) {
    this.deadlineAtMs = this.startedAtMs + timeoutMs;
    this.insideRetry = insideRetry;
    this.header = header;
  }

  get callerSignal(): AbortSignal {
    this.leaving ??= new AbortController();
    if (this.state === 'caller-left') this.leaving.abort();
    return this.leaving.signal;
  }

  /** The answer has begun to go out. What remains may be a stream, which the deadline was not meant for. */
  answerBegan(): void {
    this.deadlineAtMs = Number.POSITIVE_INFINITY;
  }

  /** The caller hung up before the answer was complete. */
  callerLeft(): void {
    if (this.state !== 'open') return;
    this.state = 'caller-left';
    this.leaving?.abort();
    this.lapse = setTimeout(() => {
      this.lapse = setTimeout(() => contain('scope', () => this.finish()), ABANDONED_FOR_MS).unref();
      for (const stop of this.reads ?? []) contain('scope', stop);
    }, GRACE_MS).unref();
  }

  /** `stop` is called if the caller leaves while the read is in flight. */
  addRead(stop: () => void): void {
    this.reads ??= new Set();
    this.reads.add(stop);
  }

  removeRead(stop: () => void): void {
    this.reads?.delete(stop);
  }

  /** Whatever runs after this is background work, and inherits nothing. */
  finish(): void {
    this.state = 'finished';
    this.deadlineAtMs = Number.POSITIVE_INFINITY;
    this.header = undefined;
    clearTimeout(this.lapse);
    this.failures.expire(Number.POSITIVE_INFINITY);
  }

  /** Whether a call has ended badly where retrying has stopped working. */
  retriesAreFailing(nowMs: number): boolean {
    return this.failures.all.some(({ call: { dependency, route, previous, denial } }) => {
      if (dependency.mode !== 'protect' || previous === 'rejected') return false;
      return previous?.final || HOPELESS.includes(denial) || dependency.guard.retriesAreFailing(route, nowMs);
    });
  }
}
