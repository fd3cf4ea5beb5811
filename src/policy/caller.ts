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

/** A caller's own credit runs from minus this to this. A failure spends one, and a success earns ten. */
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
   * Over nine in ten of its many attempts fail, though some succeed. One success in twenty is worth retrying for
   * users who need one call each, but it will never complete a request that needs thousands.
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

  /** A hold would keep its locks, or a pooled connection. */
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

  /** A hop keeps back `reserve` of its caller's whole wait. A share of only the time that is left would never end the wait. */
  usableDeadlineAtMs(reserve: number): number {
    return this.startedAtMs + (this.deadlineAtMs - this.startedAtMs) * (1 - reserve);
  }

  /** Why nobody wants a call retried, if that is so. Work that has written must not be left half done. */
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

/** What the next hop is told. A deadline that no longer binds this hop must not stop that one. */
export function statedTimeoutMs(caller: Caller | undefined, ownMs: number, inheritedMs: number): number {
  return inheritedMs > 0 && !caller?.hasWritten ? Math.min(ownMs, inheritedMs) : ownMs;
}
