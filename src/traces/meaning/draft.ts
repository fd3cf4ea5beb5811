/** One span as a decoder found it, before it is given meaning. A single draft is reused for a whole batch. */
import type { DecodeLimits } from '../batch.js';
import { hashBytes, hashText, scramble } from '../hash.js';
import { memo } from '../memo.js';
import type { SpanKind } from '../span.js';
import { DETAIL, SLOT_COUNT, type Use, useOf } from './attributes.js';

/** Arrays and maps arrive as their values, joined by commas. */
export type Value = string | number | boolean;

/** The bytes of a batch. A value in them is made into a string only if something reads it as one. */
export interface TextSource {
  readonly bytes: Buffer;
  textAt(from: number, to: number): string;
}

/** The text between two offsets. */
export interface Utf8 {
  readonly bytes: Buffer;
  readonly from: number;
  readonly to: number;
}

export const TRACE_ID = 0;
export const SPAN_ID = 4;
export const PARENT_ID = 6;

const numberIn = memo((text) => Number(/^\[?"?(\d+)(\.\d+)?"?\]?$/.exec(text)?.[1]));

/**
 * The attributes, by slot. Decoding is synchronous, so all drafts share these tables: making them anew would cost a
 * small batch more than its spans do. A rank is 0 in an empty slot, and otherwise that of the spelling that filled it.
 */
const rankWords = new Int32Array(Math.ceil(SLOT_COUNT / 4));
const ranks = new Uint8Array(rankWords.buffer);
/** Null while a value is still only a range of the source, from `starts` to `ends`. */
const values: (Value | null)[] = new Array(SLOT_COUNT).fill('');
const starts = new Int32Array(SLOT_COUNT);
const ends = new Int32Array(SLOT_COUNT);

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
  /** The values cut short, over the whole batch. */
  truncated = 0;

  constructor(
    readonly limits: DecodeLimits,
    private readonly source?: TextSource,
  ) {
    this.reset();
  }

  reset(): void {
    for (let word = 0; word < 8; word++) this.ids[word] = 0;
    this.fault = this.name = this.errorText = this.traceState = '';
    this.kind = 'internal';
    this.status = 'unset';
    this.startMs = this.endMs = this.detailHash = 0;
    this.hasMarkers = false;
    for (let word = 0; word < rankWords.length; word++) rankWords[word] = 0;
  }

  set(use: Use, whole: Value): void {
    if (whole === '') return;
    const value = typeof whole === 'string' ? this.clip(whole) : whole;
    if (use.slot === DETAIL) this.addDetail(hashText(String(value), use.keyHash));
    else if (this.claim(use)) values[use.slot] = value;
  }

  /** Like `set`, for the text between two offsets of the source. */
  setRange(use: Use, from: number, to: number): void {
    const source = this.source as TextSource;
    const { slot } = use;
    if (to === from) return;
    if (to - from > this.limits.maxAttributeLength) this.set(use, source.textAt(from, to));
    else if (slot === DETAIL) this.addDetail(hashBytes(source.bytes, from, to, use.keyHash));
    else if (this.claim(use)) {
      values[slot] = null;
      starts[slot] = from;
      ends[slot] = to;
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
    return ranks[slot] !== 0;
  }

  text(slot: number): string {
    if (!this.has(slot)) return '';
    const value = this.valueIn(slot);
    return typeof value === 'string' ? value : String(value);
  }

  /** For a slot that is filled. URLs seldom repeat, so they are read as bytes and make no string. */
  utf8(slot: number): Utf8 {
    const isRange = values[slot] === null;
    const bytes = isRange ? (this.source as TextSource).bytes : Buffer.from(this.text(slot));
    return {
      bytes,
      from: isRange ? (starts[slot] as number) : 0,
      to: isRange ? (ends[slot] as number) : bytes.length,
    };
  }

  /** A whole number from 0, however it was written (`3`, `"3"`, `["3"]`), or -1. */
  count(slot: number): number {
    if (!this.has(slot)) return -1;
    const value = this.valueIn(slot);
    const number = typeof value === 'number' ? value : numberIn(`${value}`);
    return number >= 0 && number < 2 ** 31 ? number | 0 : -1;
  }

  flag(slot: number): boolean {
    return this.has(slot) && values[slot] !== false && !/^(false|0|none)$/i.test(this.text(slot));
  }

  /** A sum, so that the order of the attributes does not matter. */
  private addDetail(hash: number): void {
    this.detailHash = (this.detailHash + scramble(hash)) | 0;
  }

  /** Takes the slot, unless a better spelling has filled it. */
  private claim({ slot, rank, isMarker }: Use): boolean {
    if (this.has(slot) && rank > (ranks[slot] as number)) return false;
    ranks[slot] = rank;
    if (isMarker) this.hasMarkers = true;
    return true;
  }

  private valueIn(slot: number): Value {
    values[slot] ??= (this.source as TextSource).textAt(starts[slot] as number, ends[slot] as number);
    return values[slot];
  }
}
