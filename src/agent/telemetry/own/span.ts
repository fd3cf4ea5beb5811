// The agent's own span. It needs no SDK: an unsampled one is only a pair of ids, and a sampled one keeps its
// attributes in two arrays until it ends and is written into an export's buffer.
import { randomBytes } from 'node:crypto';
import type * as Api from '@opentelemetry/api';
import { ATTRIBUTE } from '../../../conventions/attributes.js';
import { systemClock } from '../../../policy/clock.js';
import type { SpanIds } from '../other-tracers.js';

/** What a caller's headers say of its trace. */
export interface Carried {
  readonly parent?: { readonly traceId: string; readonly spanId: string; readonly traceFlags: number };
  readonly tracestate?: string | undefined;
  readonly baggage?: string | undefined;
  /** What the B3 or Jaeger propagator has read, such as a debug flag. */
  readonly context?: Api.Context | undefined;
}

/** What every span of one tracer shares. */
export interface Recorder {
  sample(trace: LocalTrace): void;
  record(span: OwnSpan): void;
  readonly maxAttributes: number;
  readonly maxValueLength: number;
}

export const SAMPLED = 1;
/** Shared by every span that has no attributes. */
const NONE: never[] = [];

/** The part of a trace that is in this process, below one request, job or lone call. */
export class LocalTrace {
  id: string;
  isRecorded = false;
  /** The W3C trace flags that are sent on. */
  flags = 0;

  /** While `isIdOpen`, nothing depends on the id yet, so it can still give way to another tracer's. */
  constructor(
    readonly recorder: Recorder,
    readonly carried: Carried,
    public isIdOpen: boolean,
  ) {
    this.id = carried.parent?.traceId ?? randomHex(32);
    recorder.sample(this);
  }

  adoptId(id: string): void {
    if (!this.isIdOpen || !/^(?!0+$)[\da-f]{32}$/.test(id)) return;
    this.isIdOpen = false;
    this.id = id;
    this.recorder.sample(this);
  }
}

export class OwnSpan {
  id = randomHex(16);
  readonly startMs: number;
  endMs = 0;
  isFailed = false;
  hasChildren = false;
  keys: string[] = NONE;
  values: Api.AttributeValue[] = NONE;
  /** The span that the application's SDK made for the same call, whose ids this one has taken. */
  private twin: Api.Span | undefined = undefined;

  constructor(
    public name: string,
    readonly kind: Api.SpanKind,
    readonly trace: LocalTrace,
    readonly parentId: string | undefined,
  ) {
    this.startMs = this.isRecording() ? epochMs() : 0;
  }

  isRecording(): boolean {
    return this.endMs === 0 && (this.trace.isRecorded || this.trace.isIdOpen);
  }

  spanContext(): Api.SpanContext {
    return { traceId: this.trace.id, spanId: this.id, traceFlags: this.trace.flags };
  }

  setAttribute(key: string, given: Api.AttributeValue | undefined): this {
    if (given === undefined || given === null || !this.isRecording()) return this;
    if (this.keys === NONE) {
      this.keys = [];
      this.values = [];
    }
    const { keys, values } = this;
    const { maxAttributes, maxValueLength } = this.trace.recorder;
    const value =
      typeof given === 'string' && given.length > maxValueLength ? given.slice(0, maxValueLength) : given;
    const at = keys.indexOf(key);
    if (at >= 0) values[at] = value;
    else if (keys.length < maxAttributes) {
      keys.push(key);
      values.push(value);
    }
    if (this.twin) this.copyToTwin(key, value);
    return this;
  }

  setAttributes(attributes: Api.Attributes): this {
    if (this.isRecording()) for (const key in attributes) this.setAttribute(key, attributes[key]);
    return this;
  }

  setStatus({ code }: Api.SpanStatus): this {
    this.isFailed = code === 2;
    return this;
  }

  updateName(name: string): this {
    this.name = name;
    return this;
  }

  end(): void {
    if (!this.isRecording()) return;
    this.endMs = Math.max(this.startMs, epochMs());
    this.trace.isIdOpen = false;
    if (this.trace.isRecorded) this.trace.recorder.record(this);
    // A socket or a timer may keep the span for a long time, as the parent of whatever it goes on to do.
    this.keys = this.values = NONE;
  }

  /**
   * Takes the ids that another tracer gave the same call. The callee names that id as its parent, and a
   * collector that gets both spans sees one span sent twice, so the call is counted once.
   */
  shareIds({ traceId, spanId }: SpanIds, twin?: Api.Span): void {
    if (this.hasChildren || (spanId && !isFirstUse(spanId))) return;
    this.trace.adoptId(traceId);
    if (!spanId || traceId !== this.trace.id) return;
    this.id = spanId;
    this.twin = twin;
    for (const [at, key] of this.keys.entries()) this.copyToTwin(key, this.values[at] as Api.AttributeValue);
  }

  /** The collector keeps whichever of the two spans comes first, so both must say what the agent did. */
  private copyToTwin(key: string, value: Api.AttributeValue): void {
    if (this.twin?.isRecording() && (key.startsWith('stormgauge.') || key === ATTRIBUTE.resendCount))
      this.twin.setAttribute(key, value);
  }
}

const REMEMBERED_IDS = 5000;
let usedIds = new Set<string>();
let olderIds = usedIds;

/** An application may send one `traceparent` on every attempt. Spans that all took its id would count as one. */
export function isFirstUse(id: string): boolean {
  if (usedIds.size >= REMEMBERED_IDS) [olderIds, usedIds] = [usedIds, new Set()];
  const isFirst = !usedIds.has(id) && !olderIds.has(id);
  usedIds.add(id);
  return isFirst;
}

let digits = '';
let digitsUsed = 0;

/** Ids are cut from one long random string, since each call for random bytes costs a microsecond. */
function randomHex(length: number): string {
  if (digitsUsed + length > digits.length) {
    digits = randomBytes(8192).toString('hex');
    digitsUsed = 0;
  }
  digitsUsed += length;
  return digits.slice(digitsUsed - length, digitsUsed);
}

/** The value of a hexadecimal digit in either case, from its character code. */
export function hexValueOf(code: number): number {
  return (code & 0xf) + (code >> 6) * 9;
}

const { now: wallMs } = Date;
const CLOCK_STEP_MS = 20;
let epochOffsetMs = 0;

/**
 * `Date.now` has no fractions of a millisecond, so this is the monotonic clock plus an offset. The offset is taken anew
 * when the result is over 20 ms from the wall clock, as after a step of that clock or a suspend.
 */
function epochMs(): number {
  const nowMs = systemClock.nowMs();
  const offsetMs = wallMs() - nowMs;
  if (Math.abs(offsetMs - epochOffsetMs) > CLOCK_STEP_MS) epochOffsetMs = offsetMs;
  return nowMs + epochOffsetMs;
}
