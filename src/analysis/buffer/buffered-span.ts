/** A span as it lies in memory: 80 bytes of a typed array, and a view that reads them as named fields. */
import { DENIAL_REASONS, REFUSAL_REASONS } from '../../conventions/reasons.js';
import type { Retrier } from '../../conventions/retriers.js';
import { hashText } from '../../traces/hash.js';
import type { Marker, Result, Span } from '../../traces/span.js';
import { MAX_RETRIERS, type Site } from '../names/site.js';

/** Offsets in 32-bit words. */
const START = 0;
const END = 2;
const ID_HIGH = 4;
const ID_LOW = 5;
const PARENT_HIGH = 6;
const PARENT_LOW = 7;
export const SITE = 8;
export const NEXT = 9;
const REQUEST = 10;
const DETAIL = 11;
const PEER = 12;
const OUTCOME = 13;
const HOLD = 14;
const RETRY = 15;
const WEIGHT = 16;
/** The last three words are not the span's own: `counting/ledger.ts` keeps there what it has counted. */
export const LEDGER = 17;
export const WORDS = 20;

/** Weights are fixed-point, so that their sums are exact in any order. */
const WEIGHT_UNIT = 1024;
const MAX_INT = 2 ** 31 - 1;
const MAX_RETRY_AFTER_MS = 2 ** 22 - 1;
const MAX_HELD_MS = 2 ** 20 - 1;
/** Higher attempt and delivery numbers are counted as this. */
export const MAX_NUMBER = 255;
export const MAX_INNER_RETRIES = 15;

const RESULTS = ['ok', 'error', 'abandoned', 'rejected', 'unreachable', 'throttled', 'redirect'] as const;
const MARKERS = ['none', 'agent', 'resend-count', 'envoy', 'grpc', 'sdk', 'delivery-count'] as const;
const CAUSES = ['none', 'refused', 'dns', 'reset'] as const;
const KEYS = ['unknown', 'present', 'absent'] as const;
const INTERVENTIONS = ['none', 'denied', 'would-deny', 'would-hold', 'refused', 'would-refuse'] as const;
const MODES = ['none', 'observe', 'protect'] as const;
const REASONS = ['', ...DENIAL_REASONS, ...REFUSAL_REASONS];

function codeOf<T>(values: readonly T[], value: T): number {
  return value === values[0] ? 0 : value === values[1] ? 1 : Math.max(0, values.indexOf(value));
}

export function writeSpan(ints: Int32Array, floats: Float64Array, at: number, span: Span, site: Site): void {
  const startMs = Number.isFinite(span.startMs) ? span.startMs : 0;
  floats[(at + START) >> 1] = startMs;
  floats[(at + END) >> 1] = span.endMs > startMs && span.endMs < Infinity ? span.endMs : startMs;
  ints[at + ID_HIGH] = span.idHigh;
  ints[at + ID_LOW] = span.idLow;
  ints[at + PARENT_HIGH] = span.parentHigh;
  ints[at + PARENT_LOW] = span.parentLow;
  ints[at + SITE] = site.id;
  ints[at + REQUEST] = span.requestHash;
  ints[at + DETAIL] = span.detailHash;
  ints[at + PEER] = span.peer === site.peer.address ? site.peer.hash : hashText(span.peer);
  ints[at + OUTCOME] =
    codeOf(RESULTS, span.result) |
    (codeOf(MARKERS, span.marker) << 3) |
    (codeOf(KEYS, span.idempotencyKey) << 6) |
    (codeOf(INTERVENTIONS, span.intervention) << 8) |
    (codeOf(MODES, span.mode) << 11) |
    (Math.max(0, Math.min(span.markedAttempt, MAX_NUMBER)) << 13) |
    ((span.status >= 0 && span.status < 1000 ? span.status + 1 : 0) << 21);
  ints[at + HOLD] =
    Math.min(span.heldMs, MAX_HELD_MS) |
    (codeOf(REASONS, span.reason) << 20) |
    (Math.min(span.innerRetries, MAX_INNER_RETRIES) << 26);
  ints[at + RETRY] =
    Math.min(span.retryAfterMs, MAX_RETRY_AFTER_MS) |
    (codeOf(CAUSES, span.cause) << 22) |
    (span.retrier ? (site.indexOf(span.retrier) + 1) << 24 : 0);
  ints[at + WEIGHT] =
    span.weight > 1 ? Math.min(Math.round(span.weight * WEIGHT_UNIT), MAX_INT) : WEIGHT_UNIT;
  ints[at + LEDGER] = ints[at + LEDGER + 1] = ints[at + LEDGER + 2] = 0;
}

/**
 * Its fields mean what those of `Span` do. It is valid while its trace is buffered. Those that a reading asks for again
 * and again are unpacked at once: its loops are too large for the compiler to inline so many getters.
 */
export class BufferedSpan {
  readonly startMs: number;
  readonly endMs: number;
  readonly idHigh: number;
  readonly idLow: number;
  readonly parentHigh: number;
  readonly parentLow: number;
  readonly requestHash: number;
  readonly result: Result;
  readonly intervention: Span['intervention'];
  readonly status: number;
  readonly heldMs: number;

  constructor(
    readonly site: Site,
    /** The number of its record, which is unique among the buffered spans. */
    readonly slot: number,
    readonly ints: Int32Array,
    floats: Float64Array,
    readonly at: number,
  ) {
    const outcome = ints[at + OUTCOME] as number;
    this.startMs = floats[(at + START) >> 1] as number;
    this.endMs = floats[(at + END) >> 1] as number;
    this.idHigh = ints[at + ID_HIGH] as number;
    this.idLow = ints[at + ID_LOW] as number;
    this.parentHigh = ints[at + PARENT_HIGH] as number;
    this.parentLow = ints[at + PARENT_LOW] as number;
    this.requestHash = ints[at + REQUEST] as number;
    this.result = RESULTS[outcome & 7] as Result;
    this.intervention = INTERVENTIONS[(outcome >> 8) & 7] as Span['intervention'];
    this.status = (outcome >> 21) - 1;
    this.heldMs = (ints[at + HOLD] as number) & MAX_HELD_MS;
  }

  get isRoot(): boolean {
    return (this.parentHigh | this.parentLow) === 0;
  }

  get detailHash(): number {
    return this.word(DETAIL);
  }

  get peerHash(): number {
    return this.word(PEER);
  }

  get marker(): Marker {
    return MARKERS[(this.word(OUTCOME) >> 3) & 7] as Marker;
  }

  get idempotencyKey(): Span['idempotencyKey'] {
    return KEYS[(this.word(OUTCOME) >> 6) & 3] as Span['idempotencyKey'];
  }

  get mode(): Span['mode'] {
    return MODES[(this.word(OUTCOME) >> 11) & 3] as Span['mode'];
  }

  get markedAttempt(): number {
    return (this.word(OUTCOME) >> 13) & MAX_NUMBER;
  }

  /** Empty for a reason that this version does not know. */
  get reason(): string {
    return REASONS[(this.word(HOLD) >> 20) & 63] as string;
  }

  get innerRetries(): number {
    return this.word(HOLD) >> 26;
  }

  get retryAfterMs(): number {
    return this.word(RETRY) & MAX_RETRY_AFTER_MS;
  }

  get cause(): Span['cause'] {
    return CAUSES[(this.word(RETRY) >> 22) & 3] as Span['cause'];
  }

  get retrier(): Retrier | null {
    const place = (this.word(RETRY) >> 24) & MAX_RETRIERS;
    return place === 0 ? null : (this.site.retriers[place - 1] as Retrier);
  }

  get weight(): number {
    return this.word(WEIGHT) / WEIGHT_UNIT;
  }

  /** When the request left, after any hold. */
  get sentAtMs(): number {
    return this.startMs + this.heldMs;
  }

  /** Without any hold, which is the caller's time and not the callee's. */
  get durationMs(): number {
    return Math.max(0, this.endMs - this.sentAtMs);
  }

  private word(offset: number): number {
    return this.ints[this.at + offset] as number;
  }
}

/** By start. The ids break ties, so that the order of arrival never matters. */
export function byStart(a: BufferedSpan, b: BufferedSpan): number {
  return a.startMs - b.startMs || a.endMs - b.endMs || a.idHigh - b.idHigh || a.idLow - b.idLow;
}
