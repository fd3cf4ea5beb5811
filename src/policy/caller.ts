/** The request or job on whose behalf calls are made, and when it stops wanting their retries. */
import type { DenialReason } from '../conventions/reasons.js';

/** A process's unanswered requests and unfinished jobs, any of which may be waiting for another's call. */
export class OpenCallers {
  all = 0;
  /** Those with no call of their own under way. */
  idle = 0;
}

export interface CallerOptions {
  /** How long its own caller will wait. */
  readonly timeoutMs?: number | undefined;
  /** A hop further up is retrying this work. */
  readonly insideRetry?: boolean | undefined;
  readonly isJob?: boolean | undefined;
  /** The job has been delivered before. */
  readonly isRetry?: boolean | undefined;
}

/** A call that begins this long after its caller has gone is a poller's, or other work that outlives the request. */
const OUTLIVES_AFTER_MS = 1000;

/** A caller's balance stays between −100 and 100. Each failed attempt takes 1 from it, and each success adds 10. */
const OWN_CREDIT = 100;

export class Caller {
  /** These three are infinite when there is none. */
  deadlineAtMs: number;
  leftAtMs = Infinity;
  /** No hold lasts beyond this, as when a job's lock runs out. */
  holdUntilMs = Infinity;
  readonly insideRetry: boolean;
  readonly isJob: boolean;
  readonly isRetry: boolean;
  hasWritten = false;
  /**
   * Over 90% of this caller's many attempts fail, though some succeed. At 5% success, retries still serve a request
   * that needs one call, but they will never complete one that needs thousands.
   */
  isFanOutFailing = false;
  private credit = OWN_CREDIT;
  private openCalls = 0;
  private isOpen: boolean;

  /** `isOpen` is false for work whose end cannot be seen, such as a timer's. */
  constructor(
    private readonly others: OpenCallers,
    readonly startedAtMs: number,
    options: CallerOptions,
    isOpen = true,
  ) {
    this.deadlineAtMs = startedAtMs + (options.timeoutMs ?? Infinity);
    this.insideRetry = options.insideRetry ?? false;
    this.isJob = options.isJob ?? false;
    this.isRetry = options.isRetry ?? false;
    this.isOpen = isOpen;
    if (!isOpen) return;
    others.all++;
    others.idle++;
  }

  /** Calls in a transaction are never held, since the wait would keep its locks and its pooled connection. */
  get inTransaction(): boolean {
    return false;
  }

  callBegan(): void {
    if (this.openCalls++ === 0 && this.isOpen) this.others.idle--;
  }

  callEnded(): void {
    if (--this.openCalls === 0 && this.isOpen) this.others.idle++;
  }

  attemptEnded(hasFailed: boolean): void {
    const credit = this.credit + (hasFailed ? -1 : OWN_CREDIT / 10);
    this.credit = Math.max(-OWN_CREDIT, Math.min(OWN_CREDIT, credit));
    if (!hasFailed) this.isFanOutFailing = credit < 0;
  }

  /** It has been answered, or whoever asked has left. */
  close(): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.others.all--;
    if (this.openCalls === 0) this.others.idle--;
  }

  /**
   * The deadline, less `reserve` × the caller's whole timeout, which leaves this service time to answer. A share of the
   * time that is left would shrink as the deadline nears, and never be reached.
   */
  usableDeadlineAtMs(reserve: number): number {
    return this.startedAtMs + (this.deadlineAtMs - this.startedAtMs) * (1 - reserve);
  }

  /**
   * Why a call's retries are no longer wanted: its caller has hung up, or is past its deadline. A caller that has
   * written something keeps its retries, so that its work is not left half done.
   */
  goneReason(
    reserve: number,
    callStartedAtMs: number,
    isInTrouble: boolean,
    nowMs: number,
  ): DenialReason | undefined {
    const goneAtMs = Math.min(this.leftAtMs, this.usableDeadlineAtMs(reserve));
    if (nowMs < goneAtMs || callStartedAtMs > goneAtMs + OUTLIVES_AFTER_MS) return undefined;
    // Another request may be awaiting this call's promise, as through a single-flight cache, and nothing shows that.
    // So any other open request keeps the retries going. While the dependency is in trouble, only a request with no
    // call of its own under way does, since in a storm there is always another open request.
    const mayBeShared = isInTrouble ? this.others.idle > 0 : this.others.all > Number(this.isOpen);
    if (this.hasWritten || mayBeShared) return undefined;
    return goneAtMs === this.leftAtMs ? 'caller-left' : 'deadline';
  }
}

/**
 * The timeout to send to the next hop. The inherited one is left out once it has passed or the caller has written,
 * since this service then carries on, and the next must not refuse it.
 */
export function statedTimeoutMs(caller: Caller | undefined, ownMs: number, inheritedMs: number): number {
  return inheritedMs > 0 && !caller?.hasWritten ? Math.min(ownMs, inheritedMs) : ownMs;
}
