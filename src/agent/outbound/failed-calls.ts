// The memory of failed calls, by which a repeat is known for a retry.
import { systemClock } from '../../policy/clock.js';
import { contain } from '../faults.js';
import { setInterval } from '../real-timers.js';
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

/**
 * The memories that may hold a call. Not every scope has an end, and a call is counted only once it is finished, so
 * one timer sweeps them all.
 */
const swept: FailedCalls[] = [];
let isSweeping = false;

function startSweeping(): void {
  isSweeping = true;
  const sweep = () => {
    for (const memory of [...swept]) memory.expire(systemClock.nowMs());
  };
  setInterval(() => contain('scope', sweep), SWEEP_EVERY_MS).unref();
}

/** Each failure accounts for one repeat, so equal requests that run side by side stay separate calls. */
export class FailedCalls {
  /** A retry loop has one failed call at a time, which needs no index. Any in `index` are newer than this one. */
  private oldest: FailedCall | undefined = undefined;
  private index: FailedCallIndex | undefined = undefined;
  /** Its place in `swept`, or -1. */
  private sweptAt = -1;

  get size(): number {
    return (this.oldest ? 1 : 0) + (this.index?.byCall.size ?? 0);
  }

  /** Oldest first. */
  entries(): FailedCall[] {
    const entries = this.oldest ? [this.oldest] : [];
    return this.index ? entries.concat([...this.index.byCall.values()]) : entries;
  }

  has(identity: string | undefined): boolean {
    if (identity === undefined) return false;
    return this.oldest?.identity === identity || this.index?.byIdentity.has(identity) === true;
  }

  add(entry: FailedCall): void {
    if (this.size === 0) this.oldest = entry;
    else {
      this.index ??= new FailedCallIndex();
      this.index.add(entry);
      if (this.size > MOST_FAILED_CALLS) this.finish(this.oldest ?? this.index.byCall.values().next().value);
    }
    if (this.sweptAt < 0) this.sweptAt = swept.push(this) - 1;
    if (!isSweeping) startSweeping();
  }

  /** Removes the oldest failure of the same request. A marked retry is a retry whatever it looks like, so any variant will do. */
  take(identity: string, variant: string | undefined, isMarked: boolean, nowMs: number) {
    const same = variant === undefined ? undefined : this.takeOldest(identity, variant, isMarked, nowMs);
    return same ?? (isMarked ? this.takeOldest(identity, undefined, isMarked, nowMs) : undefined);
  }

  /** Gives whether the call was there. */
  remove(call: OutboundCall): boolean {
    if (this.oldest?.call !== call) return this.index?.remove(call) === true;
    this.oldest = undefined;
    return true;
  }

  expire(nowMs: number): void {
    for (const entry of this.entries()) if (entry.expiresAtMs <= nowMs) this.finish(entry);
    if (this.size > 0 || this.sweptAt < 0) return;
    const last = swept.pop() as FailedCalls;
    if (last !== this) swept[this.sweptAt] = last;
    last.sweptAt = this.sweptAt;
    this.sweptAt = -1;
  }

  /** With no `variant`, any will do. */
  private takeOldest(identity: string, variant: string | undefined, isMarked: boolean, nowMs: number) {
    const { oldest } = this;
    const isMatch = oldest?.identity === identity && (variant === undefined || oldest.variant === variant);
    if (isMatch && this.claim(oldest, isMarked, nowMs)) return oldest;
    const variants = this.index?.byIdentity.get(identity);
    if (!variants) return undefined;
    for (const entries of variant === undefined ? variants.values() : [variants.get(variant) ?? []])
      for (const entry of entries) if (this.claim(entry, isMarked, nowMs)) return entry;
    return undefined;
  }

  /** Removes the entry if a repeat may continue its call, and gives whether it did. */
  private claim(entry: FailedCall, isMarked: boolean, nowMs: number): boolean {
    if (entry.expiresAtMs > nowMs) return (isMarked || !entry.call.wasRejected) && this.remove(entry.call);
    this.finish(entry);
    return false;
  }

  private finish(entry: FailedCall | undefined): void {
    if (entry && this.remove(entry.call)) entry.call.finish();
  }
}

/** Finds a failed call in constant time among the thousands of a fan-out. Each collection is oldest first. */
class FailedCallIndex {
  readonly byCall = new Map<OutboundCall, FailedCall>();
  readonly byIdentity = new Map<string, Map<string | undefined, Set<FailedCall>>>();

  add(entry: FailedCall): void {
    const variants = this.byIdentity.get(entry.identity) ?? new Map<string | undefined, Set<FailedCall>>();
    this.byIdentity.set(entry.identity, variants);
    variants.set(entry.variant, (variants.get(entry.variant) ?? new Set()).add(entry));
    this.byCall.set(entry.call, entry);
  }

  remove(call: OutboundCall): boolean {
    const entry = this.byCall.get(call);
    if (!entry) return false;
    const variants = this.byIdentity.get(entry.identity);
    const entries = variants?.get(entry.variant);
    entries?.delete(entry);
    if (entries?.size === 0) variants?.delete(entry.variant);
    if (variants?.size === 0) this.byIdentity.delete(entry.identity);
    return this.byCall.delete(call);
  }
}

/** Outside any scope only a retry marker shows a retry, so only marked requests are kept here. */
export const unscopedFailures = new FailedCalls();
