/** One span as a decoder found it, before it is given meaning. A single draft is reused for a whole batch. */
import type { DecodeLimits } from '../batch.js';
import { hashText, scramble } from '../hash.js';
import { memo } from '../memo.js';
import type { SpanKind } from '../span.js';
import { DETAIL, SLOT_COUNT, type Use, useOf } from './attributes.js';

/** Arrays and maps arrive as their values, joined by commas. */
export type Value = string | number | boolean;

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
  private readonly values: Value[] = new Array(SLOT_COUNT).fill('');
  /** Which span last filled each slot, so that nothing has to be cleared between spans. */
  private readonly filledBy = new Int32Array(SLOT_COUNT);
  private readonly ranks = new Uint8Array(SLOT_COUNT);
  private serial = 1;

  constructor(readonly limits: DecodeLimits) {}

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
    if (use.slot === DETAIL) {
      this.detailHash = (this.detailHash + scramble(hashText(String(value), use.keyHash))) | 0;
    } else if (!this.has(use.slot) || use.rank <= (this.ranks[use.slot] as number)) {
      this.values[use.slot] = value;
      this.ranks[use.slot] = use.rank;
      this.filledBy[use.slot] = this.serial;
      if (use.isMarker) this.hasMarkers = true;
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
    const value = this.values[slot];
    return typeof value === 'string' ? value : String(value);
  }

  /** A whole number from 0, however it was written (`3`, `"3"`, `["3"]`), or -1. */
  count(slot: number): number {
    if (!this.has(slot)) return -1;
    const value = this.values[slot];
    const number = typeof value === 'number' ? value : numberIn(`${value}`);
    return number >= 0 && number < 2 ** 31 ? number | 0 : -1;
  }

  flag(slot: number): boolean {
    return this.has(slot) && this.values[slot] !== false && !/^(false|0|none)$/i.test(this.text(slot));
  }
}
