// Writes each ended span as OTLP protobuf, straight into the buffer of the next export.
// Field numbers are those of opentelemetry/proto/trace/v1/trace.proto. Tests read the result with protobufjs.
import type { Attributes, AttributeValue } from '@opentelemetry/api';
import { hexValueOf, type OwnSpan } from '../own/span.js';

const VARINT = 0;
const FIXED64 = 1;
const DELIMITED = 2;
const tag = (field: number, wireType: number) => field * 8 + wireType;

const SPANS = tag(2, DELIMITED);
const SPAN_ATTRIBUTES = tag(9, DELIMITED);
const STATUS_ERROR = [tag(15, DELIMITED), 2, tag(3, VARINT), 2];
/** More than all the tags, lengths, ids and times that are written between two checks for room. */
const SLACK_BYTES = 128;
const FIRST_BYTES = 65_536;

/** An attribute that the last span of some kind had. It is encoded once a second span has it too. */
interface LastAttribute {
  key: string;
  value: AttributeValue;
  encoded: Uint8Array | undefined;
}

export class SpanWriter {
  /** Indexed by the span's kind, then by the attribute's position. Most repeat from one span to the next. */
  private readonly lastAttributes: LastAttribute[][] = [[], [], [], [], []];
  private bytes = Buffer.allocUnsafe(FIRST_BYTES);
  private at = 0;
  /** Where the last whole span ends. A fault in the middle of one must not spoil the batch. */
  private end = 0;

  add(span: OwnSpan): void {
    const { trace, keys, values } = span;
    this.at = this.end;
    const start = this.open(SPANS, 2);
    this.id(tag(1, DELIMITED), trace.id);
    this.id(tag(2, DELIMITED), span.id);
    if (trace.carried.tracestate) this.text(tag(3, DELIMITED), trace.carried.tracestate);
    if (span.parentId) this.id(tag(4, DELIMITED), span.parentId);
    this.text(tag(5, DELIMITED), span.name);
    this.bytes[this.at++] = tag(6, VARINT);
    // OTLP counts kinds from 1, and the API from 0.
    this.bytes[this.at++] = span.kind + 1;
    this.time(tag(7, FIXED64), span.startMs);
    this.time(tag(8, FIXED64), span.endMs);
    const last = this.lastAttributes[span.kind] ?? [];
    for (let index = 0; index < keys.length; index++) {
      last[index] ??= { key: '', value: '', encoded: undefined };
      this.spanAttribute(
        keys[index] as string,
        values[index] as AttributeValue,
        last[index] as LastAttribute,
      );
    }
    if (span.isFailed) for (const byte of STATUS_ERROR) this.bytes[this.at++] = byte;
    this.close(start, 2);
    this.end = this.at;
  }

  /** An ExportTraceServiceRequest of the spans that have been added, which are then forgotten. */
  takeRequest(resource: Attributes, scopeName: string): Uint8Array {
    const spans = this.bytes.subarray(0, this.end);
    this.at = this.end;
    const described = this.open(tag(1, DELIMITED));
    for (const [key, value] of Object.entries(resource))
      if (value !== undefined) this.attribute(tag(1, DELIMITED), key, value);
    this.close(described);
    const resourceField = this.cut();
    const scope = this.open(tag(1, DELIMITED));
    this.text(tag(1, DELIMITED), scopeName);
    this.close(scope);
    const scopeField = this.cut();
    const scopeSpansHead = this.head(tag(2, DELIMITED), scopeField.length + spans.length);
    const parts = [resourceField, scopeSpansHead, scopeField, spans];
    const length = parts.reduce((sum, part) => sum + part.length, 0);
    const request = Buffer.concat([this.head(tag(1, DELIMITED), length), ...parts]);
    this.end = 0;
    return request;
  }

  /** A copy of what has been written after the spans. */
  private cut(): Buffer {
    const part = Buffer.from(this.bytes.subarray(this.end, this.at));
    this.at = this.end;
    return part;
  }

  private head(fieldTag: number, length: number): Buffer {
    this.bytes[this.at++] = fieldTag;
    this.varint(length);
    return this.cut();
  }

  private spanAttribute(key: string, value: AttributeValue, last: LastAttribute): void {
    // An array may have been changed since.
    const isSame = last.key === key && last.value === value && typeof value !== 'object';
    if (isSame && last.encoded) {
      this.makeRoom(last.encoded.length);
      this.bytes.set(last.encoded, this.at);
      this.at += last.encoded.length;
      return;
    }
    const start = this.at;
    this.attribute(SPAN_ATTRIBUTES, key, value);
    last.key = key;
    last.value = value;
    last.encoded = isSame ? new Uint8Array(this.bytes.subarray(start, this.at)) : undefined;
  }

  private attribute(fieldTag: number, key: string, value: AttributeValue): void {
    const start = this.open(fieldTag);
    this.text(tag(1, DELIMITED), key);
    this.value(tag(2, DELIMITED), value);
    this.close(start);
  }

  /** An AnyValue. */
  private value(fieldTag: number, value: AttributeValue | null | undefined): void {
    const start = this.open(fieldTag);
    const { bytes } = this;
    if (typeof value === 'string') this.text(tag(1, DELIMITED), value);
    else if (typeof value === 'boolean') {
      bytes[this.at++] = tag(2, VARINT);
      bytes[this.at++] = Number(value);
    } else if (Number.isSafeInteger(value)) {
      bytes[this.at++] = tag(3, VARINT);
      this.varint(value as number);
    } else if (typeof value === 'number') {
      bytes[this.at++] = tag(4, FIXED64);
      this.at = bytes.writeDoubleLE(value, this.at);
    } else if (Array.isArray(value)) {
      const list = this.open(tag(5, DELIMITED));
      for (const item of value) this.value(tag(1, DELIMITED), item);
      this.close(list);
    }
    this.close(start);
  }

  private text(fieldTag: number, text: string): void {
    this.makeRoom(3 * text.length);
    const start = this.open(fieldTag);
    const { bytes } = this;
    // For short ASCII text this loop is several times as fast as a call into Node.
    let allCodes = text.length > 64 ? 0x80 : 0;
    for (let index = 0; index < text.length && allCodes < 0x80; index++) {
      const code = text.charCodeAt(index);
      allCodes |= code;
      bytes[start + index] = code;
    }
    this.at += allCodes < 0x80 ? text.length : bytes.write(text, start);
    this.close(start);
  }

  private id(fieldTag: number, hex: string): void {
    const { bytes } = this;
    bytes[this.at++] = fieldTag;
    bytes[this.at++] = hex.length >> 1;
    for (let index = 1; index < hex.length; index += 2)
      bytes[this.at++] = (hexValueOf(hex.charCodeAt(index - 1)) << 4) | hexValueOf(hex.charCodeAt(index));
  }

  private time(fieldTag: number, ms: number): void {
    const ns = Math.floor(ms * 1e6);
    const high = Math.floor(ns / 2 ** 32);
    this.bytes[this.at++] = fieldTag;
    this.at = this.bytes.writeUInt32LE(high, this.bytes.writeUInt32LE(ns - high * 2 ** 32, this.at));
  }

  private varint(value: number): void {
    const { bytes } = this;
    if (value < 0) {
      // An int64 below zero is its two's complement, in ten bytes.
      for (let shift = 0n; shift < 63n; shift += 7n)
        bytes[this.at++] = Number((BigInt(value) >> shift) & 0x7fn) | 0x80;
      bytes[this.at++] = 1;
      return;
    }
    let rest = value;
    for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) bytes[this.at++] = (rest % 0x80) | 0x80;
    bytes[this.at++] = rest;
  }

  /** Begins a field whose length is not known yet, leaving `reserved` bytes for it. Gives where its content starts. */
  private open(fieldTag: number, reserved = 1): number {
    this.makeRoom(0);
    this.bytes[this.at] = fieldTag;
    this.at += 1 + reserved;
    return this.at;
  }

  /** Writes the field's length, and moves its content if that takes more or fewer bytes than were reserved. */
  private close(start: number, reserved = 1): void {
    const length = this.at - start;
    if (length < 0x80 && reserved === 1) {
      this.bytes[start - 1] = length;
      return;
    }
    const needed = Math.max(1, Math.ceil((32 - Math.clz32(length)) / 7));
    if (needed !== reserved) this.bytes.copyWithin(start - reserved + needed, start, this.at);
    this.at = start - reserved;
    this.varint(length);
    this.at += length;
  }

  private makeRoom(length: number): void {
    const needed = this.at + length + SLACK_BYTES;
    if (needed > this.bytes.length) this.bytes = Buffer.concat([this.bytes], 2 * needed);
  }
}
