/** Tells JSON formats apart by their content, under whatever lists and API envelopes hold them. */
import { type Batch, DEFAULT_DECODE_LIMITS, DecodeError } from '../batch.js';
import { isObject } from '../json-shape.js';
import { BatchBuilder } from '../meaning/builder.js';
import type { JsonFormat } from './format.js';
import { jaeger } from './jaeger.js';
import { otlp } from './otlp.js';
import { zipkin } from './zipkin.js';

const FORMATS: JsonFormat[] = [otlp, jaeger, zipkin];
/** Jaeger's query API, its API v3, and Tempo's API v2. */
const ENVELOPES = ['data', 'result', 'trace'];
const OTHER_SIGNALS = ['resourceMetrics', 'resourceLogs', 'resourceProfiles'];
const MAX_WRAPPING = 4;

/** The input may be sound, but it is something other than traces. */
export class NotTraces extends DecodeError {}

export interface DecodedDocument extends Batch {
  sharesIds: boolean;
  /** Exports of metrics or logs, which were passed over. */
  otherSignals: number;
  /** When a collector received it, if the recording says. */
  receivedAtMs: number | undefined;
}

export function decodeDocument(document: unknown): DecodedDocument {
  const builder = new BatchBuilder(DEFAULT_DECODE_LIMITS);
  const found = { sharesIds: false, otherSignals: 0 };
  const visit = (value: unknown, depth: number): void => {
    if (depth <= MAX_WRAPPING && Array.isArray(value)) {
      for (const [index, item] of value.entries()) inItem(index, () => visit(item, depth + 1));
      return;
    }
    if (depth <= MAX_WRAPPING && isObject(value)) {
      const format = FORMATS.find((candidate) => candidate.recognises(value));
      const envelope = ENVELOPES.find((key) => key in value);
      if (format) {
        found.sharesIds ||= format.sharesIds;
        format.add(builder, value);
      } else if (OTHER_SIGNALS.some((key) => key in value)) found.otherSignals++;
      else if (envelope) visit(value[envelope] ?? [], depth + 1);
      else if (Object.keys(value).length > 0) throw unknownShape();
    } else throw unknownShape();
  };
  visit(document, 0);
  return { ...builder.finish(), ...found, receivedAtMs: receivedAtMsOf(document) };
}

/** From 1973 to 5138, so that seconds, microseconds and nanoseconds are not mistaken for milliseconds. */
const UNIX_MS = { least: 1e11, most: 1e14 };

function receivedAtMsOf(document: unknown): number | undefined {
  const given = isObject(document) ? document.receivedAtMs : undefined;
  if (given === undefined || given === null) return undefined;
  const atMs = typeof given === 'string' ? Number(given) : given;
  if (typeof atMs === 'number' && atMs >= UNIX_MS.least && atMs < UNIX_MS.most) return atMs;
  throw new DecodeError('"receivedAtMs" must be a time in Unix milliseconds, such as 1767225600000');
}

/** A list may be one very long line, so a fault in it says which item. */
function inItem(index: number, decode: () => void): void {
  try {
    decode();
  } catch (error) {
    if (error instanceof DecodeError) error.message = `item ${index + 1}: ${error.message}`;
    throw error;
  }
}

function unknownShape(): NotTraces {
  return new NotTraces('this JSON is not OTLP, Jaeger, Zipkin v2 or Tempo traces');
}

/**
 * Whether a document that has been read as far as the end of the object at `path` can be decoded as it
 * stands. `holders` are the lists and objects around that object, outermost first.
 */
export function endsUnit(path: string, holders: unknown[]): boolean {
  if (/(^|\.)(resourceSpans|batches)\.\*\.\w+Spans\.\*\.spans\.\*$/.test(path)) {
    const group = holders.at(-4);
    return isObject(group) && 'resource' in group;
  }
  return /^\*(\.\*)?$|(^|\.)(resource[A-Z]\w+|batches|data)\.\*$/.test(path);
}
