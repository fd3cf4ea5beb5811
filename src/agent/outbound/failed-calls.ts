// The memory of failed calls, by which a repeat is known for a retry.
import { systemClock } from '../../policy/clock.js';
import type { OutboundCall } from './call.js';

export interface FailedCall {
  readonly call: OutboundCall;
  readonly identity: string;
  /** Undefined when nothing shows whether a later request is the same. */
  readonly variant: string | undefined;
  readonly expiresAtMs: number;
}

/** Enough for the widest fan-out. Only a scope that fails without end, at thousands a second, reaches it. */
const MOST_FAILED_CALLS = 100_000;
const SWEEP_EVERY_MS = 10_000;

/** Each failure accounts for one repeat, so equal requests that run side by side stay separate calls. */
export class FailedCalls {
  /** Oldest first. */
  private readonly byCall = new Map<OutboundCall, FailedCall>();
  private readonly byIdentity = new Map<string, Map<string | undefined, Set<FailedCall>>>();
  private sweeper: NodeJS.Timeout | undefined;

  get size(): number {
    return this.byCall.size;
  }

  calls(): Iterable<OutboundCall> {
    return this.byCall.keys();
  }

  has(identity: string | undefined): boolean {
    return identity !== undefined && this.byIdentity.has(identity);
  }

  add(entry: FailedCall): void {
    const variants = this.byIdentity.get(entry.identity) ?? new Map<string | undefined, Set<FailedCall>>();
    this.byIdentity.set(entry.identity, variants);
    variants.set(entry.variant, (variants.get(entry.variant) ?? new Set()).add(entry));
    this.byCall.set(entry.call, entry);
    if (this.byCall.size > MOST_FAILED_CALLS) this.finish(this.byCall.values().next().value ?? entry);
    // Not every scope has an end, and a call is counted only once it is finished.
    this.sweeper ??= setInterval(() => this.expire(systemClock.nowMs()), SWEEP_EVERY_MS).unref();
  }

  /** The oldest failure of the same request. A marked retry is a retry whatever it looks like, so any variant will do. */
  take(
    identity: string,
    variant: string | undefined,
    isMarked: boolean,
    nowMs: number,
  ): FailedCall | undefined {
    const variants = this.byIdentity.get(identity);
    const same = variant === undefined ? undefined : variants?.get(variant);
    for (const entries of isMarked ? [same, ...(variants?.values() ?? [])] : [same])
      for (const entry of entries ?? []) {
        if (entry.expiresAtMs <= nowMs) this.finish(entry);
        else if (isMarked || !entry.call.wasRejected) return this.remove(entry.call);
      }
    return undefined;
  }

  remove(call: OutboundCall): FailedCall | undefined {
    const entry = this.byCall.get(call);
    if (!entry) return undefined;
    this.byCall.delete(call);
    const variants = this.byIdentity.get(entry.identity);
    const entries = variants?.get(entry.variant);
    entries?.delete(entry);
    if (entries?.size === 0) variants?.delete(entry.variant);
    if (variants?.size === 0) this.byIdentity.delete(entry.identity);
    return entry;
  }

  expire(nowMs: number): void {
    for (const entry of this.byCall.values()) if (entry.expiresAtMs <= nowMs) this.finish(entry);
    if (this.byCall.size > 0) return;
    clearInterval(this.sweeper);
    this.sweeper = undefined;
  }

  private finish({ call }: FailedCall): void {
    this.remove(call);
    call.finish();
  }
}

/** Outside any scope only a retry marker shows a retry, so only marked requests are kept here. */
export const unscopedFailures = new FailedCalls();
