import { hashText } from '../../traces/hash.js';
import type { Span } from '../../traces/span.js';
import type { Node } from '../attempts/node.js';
import type { Names } from '../names/names.js';
import { NONE, Records } from './records.js';

const START = 0;
const END = 2;
const ID_HIGH = 4;
const ID_LOW = 5;
const PARENT_HIGH = 6;
const PARENT_LOW = 7;
const SITE = 8;
const REQUEST = 9;
const DETAIL = 10;
const PACKED = 11;
const RETRY_AFTER = 12;
const WEIGHT = 13;
const PEER = 14;
const NEXT = 15;
const COUNTED_FLOW = 16;
/** The provisional counts in the low half, then a byte each for what has been settled and taught. */
const PROGRESS = 17;
const WORDS = 18;

/** Weights are fixed-point, so that their sums are exact in any order. */
const WEIGHT_UNIT = 1024;
const MAX_INT = 2 ** 31 - 1;

const RESULTS = ['ok', 'error', 'abandoned', 'rejected', 'unreachable', 'throttled', 'redirect'] as const;
const MARKERS = ['none', 'agent', 'resend-count', 'envoy', 'grpc', 'sdk'] as const;
const KEYS = ['unknown', 'present', 'absent'] as const;
const INTERVENTIONS = ['none', 'denied', 'would-deny', 'refused', 'would-refuse'] as const;

/** Holds spans at 72 bytes each, linked into one list for each trace. */
export class SpanStore {
  readonly records = new Records(WORDS, NEXT);

  constructor(private readonly names: Names) {}

  /** Stores a span after the one in slot `last`, and returns its own slot. */
  append(last: number, span: Span, nowMs: number): number {
    const site = this.names.siteOf(span, nowMs);
    const slot = this.records.allocate();
    const ints = this.records.ints(slot);
    const floats = this.records.floats(slot);
    const at = this.records.offset(slot);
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
    ints[at + PACKED] = pack(span);
    ints[at + RETRY_AFTER] = Math.min(span.retryAfterMs, MAX_INT);
    ints[at + WEIGHT] =
      span.weight > 1 ? Math.min(Math.round(span.weight * WEIGHT_UNIT), MAX_INT) : WEIGHT_UNIT;
    ints[at + PEER] = span.peer === site.peer.address ? site.peer.hash : hashText(span.peer);
    ints[at + NEXT] = NONE;
    ints[at + COUNTED_FLOW] = 0;
    ints[at + PROGRESS] = 0;
    if (last !== NONE) this.link(last, slot);
    return slot;
  }

  next(slot: number): number {
    return this.records.int(slot, NEXT);
  }

  link(slot: number, next: number): void {
    this.records.setInt(slot, NEXT, next);
  }

  load(slot: number, node: Node): void {
    const ints = this.records.ints(slot);
    const floats = this.records.floats(slot);
    const at = this.records.offset(slot);
    node.slot = slot;
    node.startMs = floats[(at + START) >> 1] as number;
    node.endMs = floats[(at + END) >> 1] as number;
    node.idHigh = ints[at + ID_HIGH] as number;
    node.idLow = ints[at + ID_LOW] as number;
    node.parentHigh = ints[at + PARENT_HIGH] as number;
    node.parentLow = ints[at + PARENT_LOW] as number;
    node.site = this.names.site(ints[at + SITE] as number);
    node.requestHash = ints[at + REQUEST] as number;
    node.detailHash = ints[at + DETAIL] as number;
    node.retryAfterMs = ints[at + RETRY_AFTER] as number;
    node.weight = (ints[at + WEIGHT] as number) / WEIGHT_UNIT;
    node.peerHash = ints[at + PEER] as number;
    node.countedFlow = ints[at + COUNTED_FLOW] as number;
    node.counted = (ints[at + PROGRESS] as number) & 0xffff;
    node.settled = ((ints[at + PROGRESS] as number) >>> 16) & 0xff;
    node.taught = (ints[at + PROGRESS] as number) >>> 24;
    unpack(ints[at + PACKED] as number, node);
  }

  /** Remembers what the span has added to the counts, so that reading it again adds nothing twice. */
  saveProgress(node: Node): void {
    const ints = this.records.ints(node.slot);
    const at = this.records.offset(node.slot);
    ints[at + COUNTED_FLOW] = node.countedFlow;
    ints[at + PROGRESS] = node.counted | (node.settled << 16) | (node.taught << 24);
  }
}

function code<T>(values: readonly T[], value: T): number {
  return value === values[0] ? 0 : Math.max(0, values.indexOf(value));
}

function pack(span: Span): number {
  return (
    code(RESULTS, span.result) |
    (code(MARKERS, span.marker) << 3) |
    (code(KEYS, span.idempotencyKey) << 6) |
    (code(INTERVENTIONS, span.intervention) << 8) |
    (span.mode === 'protect' ? 1 << 11 : 0) |
    (Math.max(0, Math.min(span.markedAttempt, 0xff)) << 12) |
    ((span.status >= 0 && span.status < 1000 ? span.status + 1 : 0) << 20)
  );
}

function unpack(packed: number, node: Node): void {
  node.result = RESULTS[packed & 7] ?? 'ok';
  node.marker = MARKERS[(packed >> 3) & 7] ?? 'none';
  node.idempotencyKey = KEYS[(packed >> 6) & 3] ?? 'unknown';
  node.intervention = INTERVENTIONS[(packed >> 8) & 7] ?? 'none';
  node.cooperates = (packed & (1 << 11)) !== 0;
  node.markedAttempt = (packed >> 12) & 0xff;
  node.status = (packed >> 20) - 1;
}
