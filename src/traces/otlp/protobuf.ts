/**
 * Decodes an OTLP ExportTraceServiceRequest selectively: it walks the bytes once, and steps over whatever
 * the span record does not need. The numbers in each switch are tags: field number × 8 + wire type.
 */
import { Reader } from 'protobufjs/minimal';
import { type Batch, checkDepth, DEFAULT_DECODE_LIMITS, DecodeError, type DecodeLimits } from '../batch.js';
import { type Use, useOf } from '../meaning/attributes.js';
import { BatchBuilder } from '../meaning/builder.js';
import { type Draft, PARENT_ID, SPAN_ID, type TextSource, TRACE_ID, type Value } from '../meaning/draft.js';
import { RESOURCE_KEYS, resourceOf } from '../meaning/resource.js';
import { hasTellingEvents } from '../meaning/result.js';
import type { Resource } from '../span.js';
import { ByteCache } from './byte-cache.js';
import { describesException, KINDS, STATUSES } from './enums.js';

const uses = new ByteCache(useOf);
const texts = new ByteCache((text) => text);

export function decodeOtlpProtobuf(bytes: Uint8Array, limits: DecodeLimits = DEFAULT_DECODE_LIMITS): Batch {
  return new Walk(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), limits).request();
}

class Walk implements TextSource {
  private readonly reader: Reader;
  private readonly view: DataView;
  private readonly builder: BatchBuilder;
  private readonly draft: Draft;
  /** Where the key and the value of the last KeyValue lie. */
  private keyFrom = 0;
  private keyTo = 0;
  private valueFrom = 0;
  private valueTo = 0;

  constructor(
    readonly bytes: Buffer,
    limits: DecodeLimits,
  ) {
    this.reader = new Reader(bytes);
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.builder = new BatchBuilder(limits, this);
    this.draft = this.builder.draft;
  }

  request(): Batch {
    try {
      this.each(10, this.bytes.length, (end) => this.resourceSpans(end));
    } catch (error) {
      if (error instanceof DecodeError) throw error;
      const cause =
        error instanceof RangeError ? 'a field runs past the end of its message' : 'not a valid field';
      throw new DecodeError(`invalid OTLP protobuf at byte ${this.reader.pos}: ${cause}`);
    }
    return this.builder.finish();
  }

  textAt(from: number, to: number): string {
    return texts.get(this.bytes, this.view, from, to);
  }

  private resourceSpans(end: number): void {
    // The resource may follow its spans, so it gets a pass of its own.
    const start = this.reader.pos;
    const attributes = new Map<string, string>();
    this.each(10, end, (resourceEnd) =>
      this.attributes(10, resourceEnd, (key) => {
        if (RESOURCE_KEYS.has(key)) attributes.set(key, String(this.value(this.valueFrom, this.valueTo, 0)));
      }),
    );
    const resource = resourceOf(attributes);
    this.reader.pos = start;
    this.each(18, end, (scopeEnd) => this.each(18, scopeEnd, (spanEnd) => this.span(spanEnd, resource)));
  }

  private span(end: number, resource: Resource): void {
    const { reader, draft } = this;
    let firstEvent = -1;
    while (reader.pos < end) {
      const at = reader.pos;
      const tag = this.varint();
      if (tag === 74) {
        reader.pos = this.plainAttributes(at, end);
        if (reader.pos > at) continue;
        this.varint();
        this.attribute(this.fieldEnd(end));
      } else if (tag === 10) this.id(end, TRACE_ID, 16, 'a trace id is not 16 bytes long');
      else if (tag === 18) this.id(end, SPAN_ID, 8, 'a span id is not 8 bytes long');
      else if (tag === 34) this.id(end, PARENT_ID, 8, 'a parent span id is not 8 bytes long');
      else if (tag === 42) draft.name = this.text(end);
      else if (tag === 48) draft.kind = KINDS[this.varint()] ?? 'internal';
      else if (tag === 57) draft.startMs = this.timeMs();
      else if (tag === 65) draft.endMs = this.timeMs();
      else if (tag === 122) this.status(this.fieldEnd(end));
      else if (tag === 26) draft.traceState = this.text(end);
      else {
        if (tag === 90 && firstEvent < 0) firstEvent = at;
        this.skip(tag, end);
      }
    }
    this.close(end);
    if (firstEvent >= 0 && hasTellingEvents(draft)) this.exceptions(firstEvent, end);
    this.builder.add(resource);
  }

  /**
   * Most of a span's bytes are a run of attributes that are a key and then a value, under 128 bytes in all.
   * This reads such a run, and returns where it ends.
   */
  private plainAttributes(from: number, end: number): number {
    const { bytes, view } = this;
    let at = from;
    while (at + 6 <= end) {
      // The attribute's tag and length, and its key's.
      const header = view.getInt32(at, true);
      if ((header & 0x80ff80ff) !== 0x000a004a) break;
      const to = at + 2 + ((header >> 8) & 0x7f);
      const keyTo = at + 4 + (header >> 24);
      if (to > end || keyTo + 2 > to || view.getUint16(keyTo, true) !== (18 | ((to - keyTo - 2) << 8))) break;
      const use = uses.get(bytes, view, at + 4, keyTo);
      at = to;
      if (use === null) continue;
      // Most values are one string, whose tag and length can be checked in one step.
      const textFrom = keyTo + 4;
      if (textFrom <= to && view.getUint16(keyTo + 2, true) === (10 | ((to - textFrom) << 8)))
        this.draft.setRange(use, textFrom, to);
      else this.use(use, keyTo + 2, to);
    }
    return at;
  }

  private attribute(end: number): void {
    this.keyValue(end);
    const use = uses.get(this.bytes, this.view, this.keyFrom, this.keyTo);
    if (use) this.use(use, this.valueFrom, this.valueTo);
    this.reader.pos = end;
  }

  /** Nearly every value is one string or one whole number, and a string is left in the bytes until it is read. */
  private use(use: Use, from: number, to: number): void {
    const { reader, draft } = this;
    const tag = to - from >= 2 ? this.bytes[from] : 0;
    reader.pos = from + 1;
    if (tag === 10 && this.fieldEnd(to) === to) draft.setRange(use, reader.pos, to);
    else {
      const number = tag === 24 ? this.integer() : '';
      draft.set(use, tag === 24 && reader.pos === to ? number : this.value(from, to, 0));
    }
  }

  private exceptions(from: number, end: number): void {
    this.reader.pos = from;
    this.each(90, end, (eventEnd) =>
      this.attributes(26, eventEnd, (key) => {
        if (describesException(key))
          this.draft.addErrorText(String(this.value(this.valueFrom, this.valueTo, 0)));
      }),
    );
  }

  private status(end: number): void {
    while (this.reader.pos < end) {
      const tag = this.varint();
      if (tag === 24) this.draft.status = STATUSES[this.varint()] ?? 'unset';
      else if (tag === 18) this.draft.addErrorText(this.text(end));
      else this.skip(tag, end);
    }
    this.close(end);
  }

  private keyValue(end: number): void {
    const { reader } = this;
    this.keyFrom = this.keyTo = this.valueFrom = this.valueTo = 0;
    while (reader.pos < end) {
      const tag = this.varint();
      if (tag === 10) {
        this.keyTo = this.fieldEnd(end);
        this.keyFrom = reader.pos;
        reader.pos = this.keyTo;
      } else if (tag === 18) {
        this.valueTo = this.fieldEnd(end);
        this.valueFrom = reader.pos;
        reader.pos = this.valueTo;
      } else this.skip(tag, end);
    }
    this.close(end);
  }

  private value(from: number, end: number, depth: number): Value {
    const { reader } = this;
    let value: Value = '';
    reader.pos = from;
    while (reader.pos < end) {
      const tag = this.varint();
      if (tag === 10) value = this.text(end);
      else if (tag === 24) value = this.integer();
      else if (tag === 16) value = this.integer() !== 0;
      else if (tag === 33) value = reader.double();
      else if (tag === 58) value = this.base64(end);
      else if (tag === 42 || tag === 50) value = this.list(this.fieldEnd(end), depth + 1, tag === 50);
      else this.skip(tag, end);
    }
    this.close(end);
    return value;
  }

  private list(end: number, depth: number, keyed: boolean): string {
    checkDepth(depth, this.draft.limits);
    const items: Value[] = [];
    if (keyed) this.attributes(10, end, () => items.push(this.value(this.valueFrom, this.valueTo, depth)));
    else this.each(10, end, (itemEnd) => items.push(this.value(this.reader.pos, itemEnd, depth)));
    return items.join();
  }

  private id(end: number, offset: number, length: number, fault: string): void {
    const to = this.fieldEnd(end);
    const from = this.reader.pos;
    if (to - from === length)
      for (let at = from, word = offset; at < to; at += 4) this.draft.ids[word++] = this.view.getInt32(at);
    else if (to > from) this.draft.fault = fault;
    this.reader.pos = to;
  }

  private timeMs(): number {
    const at = this.reader.pos;
    this.reader.pos += 8;
    return (this.view.getUint32(at + 4, true) * 2 ** 32 + this.view.getUint32(at, true)) / 1e6;
  }

  /** An int64. Past 2^53 it is given as text, so that two large ids stay different. */
  private integer(): number | string {
    const { reader, bytes } = this;
    const start = reader.pos;
    for (let shift = 0, value = 0; shift < 28; shift += 7) {
      const byte = bytes[reader.pos++] ?? 128;
      value |= (byte & 127) << shift;
      if (byte < 128) return value;
    }
    reader.pos = start;
    const digits = reader.int64().toString();
    return Number.isSafeInteger(Number(digits)) ? Number(digits) : digits;
  }

  private text(end: number): string {
    const to = this.fieldEnd(end);
    const text = this.textAt(this.reader.pos, to);
    this.reader.pos = to;
    return text;
  }

  private base64(end: number): string {
    const to = this.fieldEnd(end);
    const text = this.bytes.toString('base64', this.reader.pos, to);
    this.reader.pos = to;
    return text;
  }

  private attributes(wanted: number, end: number, visit: (key: string) => void): void {
    this.each(wanted, end, (pairEnd) => {
      this.keyValue(pairEnd);
      visit(this.textAt(this.keyFrom, this.keyTo));
    });
  }

  /** Visits each message with this tag, up to `end`, and steps over the other fields. */
  private each(wanted: number, end: number, visit: (end: number) => void): void {
    while (this.reader.pos < end) {
      const tag = this.varint();
      if (tag === wanted) {
        const fieldEnd = this.fieldEnd(end);
        visit(fieldEnd);
        this.reader.pos = fieldEnd;
      } else this.skip(tag, end);
    }
    this.close(end);
  }

  /** Nearly every tag and length fits one byte, and the rest two. */
  private varint(): number {
    const { reader, bytes } = this;
    const first = bytes[reader.pos] ?? 128;
    if (first < 128) {
      reader.pos++;
      return first;
    }
    const second = bytes[reader.pos + 1] ?? 128;
    if (second >= 128) return reader.uint32();
    reader.pos += 2;
    return (first & 127) | (second << 7);
  }

  /** Reads a length, and gives the place where that field ends. */
  private fieldEnd(end: number): number {
    const to = this.varint() + this.reader.pos;
    if (to > end) throw new RangeError();
    return to;
  }

  private skip(tag: number, end: number): void {
    if (tag < 8) throw new Error('there is no field 0');
    if ((tag & 7) === 2) this.reader.pos = this.fieldEnd(end);
    else this.reader.skipType(tag & 7);
  }

  private close(end: number): void {
    if (this.reader.pos !== end) throw new RangeError();
  }
}
