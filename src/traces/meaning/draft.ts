/** One span as a decoder found it, before it is given meaning. A single draft is reused for a whole batch. */
import type { DecodeLimits } from '../batch.js';
import { hashText, scramble } from '../hash.js';
import { memo } from '../memo.js';
import type { SpanKind } from '../span.js';
import { DETAIL, SLOT_COUNT, type Use, useOf } from './attributes.js';

/** Arrays and maps arrive as their values, joined by commas. */
export type Value = string | number | boolean;

/** The bytes of a batch, from which a value is made into text only if something reads it. */
export interface TextSource {
  textAt(slot: number, from: number, to: number): string;
}

export const TRACE_ID = 0;
export const SPAN_ID = 4;
export const PARENT_ID = 6;

const numberIn = memo((text) => Number(/^\[?"?(\d+)(\.\d+)?"?\]?$/.exec(text)?.[1]));

export class Draft {
  /** The words of the three ids, at the offsets above. */
  readonly ids = new Int32Array(8);
  /** Why the span cannot be used, or empty. */
  fault = '';
  name = '';
  kind: SpanKind = 'internal';
  startMs = 0;
  endMs = 0;
  status: 'unset' | 'ok' | 'error' = 'unset';
  /** The status message and the exception's type and message. It is only searched, never kept. */
  errorText = '';
  traceState = '';
  detailHash = 0;
  /** Whether it has any attribute that `markers.ts` reads. Most spans have none. */
  hasMarkers = false;
  /** Counts over the whole batch. */
  truncated = 0;
  /** Null while a value is still only a range of the source. */
  private readonly values: (Value | null)[] = new Array(SLOT_COUNT).fill('');
  private readonly starts = new Int32Array(SLOT_COUNT);
  private readonly ends = new Int32Array(SLOT_COUNT);
  /** Which span last filled each slot, so that nothing has to be cleared between spans. */
  private readonly filledBy = new Int32Array(SLOT_COUNT);
  private readonly ranks = new Uint8Array(SLOT_COUNT);
  private serial = 1;

  constructor(
    readonly limits: DecodeLimits,
    private readonly source?: TextSource,
  ) {}

  reset(): void {
    for (let word = 0; word < 8; word++) this.ids[word] = 0;
    this.fault = this.name = this.errorText = this.traceState = '';
    this.kind = 'internal';
    this.status = 'unset';
    this.startMs = this.endMs = this.detailHash = 0;
    this.hasMarkers = false;
    this.serial++;
  }

  set(use: NonNullable<Use>, whole: Value): void {
    if (whole === '') return;
    const value = typeof whole === 'string' ? this.clip(whole) : whole;
    if (use.slot === DETAIL)
      this.detailHash = (this.detailHash + scramble(hashText(String(value), use.keyHash))) | 0;
    else if (this.claim(use)) this.values[use.slot] = value;
  }

  /** Like `set`, for the text between two offsets of the source. */
  setRange(use: NonNullable<Use>, from: number, to: number): void {
    const { slot } = use;
    if (slot === DETAIL || to - from > this.limits.maxAttributeLength)
      this.set(use, this.textAt(slot, from, to));
    else if (to > from && this.claim(use)) {
      this.values[slot] = null;
      this.starts[slot] = from;
      this.ends[slot] = to;
    }
  }

  setByKey(key: string, value: Value): void {
    const use = useOf(key);
    if (use) this.set(use, value);
  }

  addErrorText(text: string): void {
    if (this.errorText.length < 1024) this.errorText += ` ${text.slice(0, 512)}`;
  }

  /** Two long values that differ only in their tails stay different. */
  clip(text: string): string {
    const max = this.limits.maxAttributeLength;
    if (text.length <= max) return text;
    this.truncated++;
    return `${text.slice(0, max)}…${hashText(text)}`;
  }

  has(slot: number): boolean {
    return this.filledBy[slot] === this.serial;
  }

  text(slot: number): string {
    if (!this.has(slot)) return '';
    const value = this.valueIn(slot);
    return typeof value === 'string' ? value : String(value);
  }

  /** A whole number from 0, however it was written (`3`, `"3"`, `["3"]`), or -1. */
  count(slot: number): number {
    if (!this.has(slot)) return -1;
    const value = this.valueIn(slot);
    const number = typeof value === 'number' ? value : numberIn(`${value}`);
    return number >= 0 && number < 2 ** 31 ? number | 0 : -1;
  }

  flag(slot: number): boolean {
    return this.has(slot) && this.values[slot] !== false && !/^(false|0|none)$/i.test(this.text(slot));
  }

  /** Takes the slot, unless a better spelling has filled it. */
  private claim({ slot, rank, isMarker }: NonNullable<Use>): boolean {
    if (this.has(slot) && rank > (this.ranks[slot] as number)) return false;
    this.ranks[slot] = rank;
    this.filledBy[slot] = this.serial;
    if (isMarker) this.hasMarkers = true;
    return true;
  }

  private valueIn(slot: number): Value {
    this.values[slot] ??= this.textAt(slot, this.starts[slot] as number, this.ends[slot] as number);
    return this.values[slot];
  }

  private textAt(slot: number, from: number, to: number): string {
    return (this.source as TextSource).textAt(slot, from, to);
  }
}
