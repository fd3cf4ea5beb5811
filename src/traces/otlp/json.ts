/** Decodes OTLP/JSON, and the looser dialect that Tempo and protobuf's own JSON mapping write. */
import { type Batch, checkDepth, DEFAULT_DECODE_LIMITS, DecodeError, type DecodeLimits } from '../batch.js';
import {
  isObject,
  type JsonObject,
  listAt,
  objectAt,
  parseJson,
  readId,
  textAt,
  timeAt,
  utf8Text,
} from '../json-shape.js';
import { useOf } from '../meaning/attributes.js';
import { BatchBuilder } from '../meaning/builder.js';
import { type Draft, PARENT_ID, SPAN_ID, TRACE_ID, type Value } from '../meaning/draft.js';
import { RESOURCE_KEYS, resourceOf } from '../meaning/resource.js';
import { hasTellingEvents } from '../meaning/result.js';
import { describesException, KINDS, STATUSES } from './enums.js';

export function decodeOtlpJson(
  body: string | Uint8Array,
  limits: DecodeLimits = DEFAULT_DECODE_LIMITS,
): Batch {
  const text = typeof body === 'string' ? body : utf8Text(body);
  const request = parseJson(text.charCodeAt(0) === 0xfeff ? text.slice(1) : text);
  if (!isObject(request)) throw new DecodeError('an OTLP request must be an object with "resourceSpans"');
  const builder = new BatchBuilder(limits);
  for (const item of listAt(request.resourceSpans, '"resourceSpans"')) addResourceSpans(builder, item);
  return builder.finish();
}

export function addResourceSpans(builder: BatchBuilder, item: unknown): void {
  const group = objectAt(item, 'each of "resourceSpans"');
  const attributes = new Map<string, string>();
  for (const pair of listAt(objectAt(group.resource, '"resource"').attributes, '"attributes"')) {
    const { key, value } = objectAt(pair, 'an attribute');
    if (typeof key === 'string' && RESOURCE_KEYS.has(key))
      attributes.set(key, String(plainValue(value, 0, builder.draft.limits)));
  }
  const resource = resourceOf(attributes);
  for (const scope of listAt(group.scopeSpans ?? group.instrumentationLibrarySpans, '"scopeSpans"')) {
    for (const span of listAt(objectAt(scope, 'each of "scopeSpans"').spans, '"spans"')) {
      fill(builder.draft, objectAt(span, 'a span'));
      builder.add(resource);
    }
  }
}

function fill(draft: Draft, span: JsonObject): void {
  readId(draft, TRACE_ID, 4, span.traceId, 'a "traceId"');
  readId(draft, SPAN_ID, 2, span.spanId, 'a "spanId"');
  readId(draft, PARENT_ID, 2, span.parentSpanId, 'a "parentSpanId"');
  draft.name = textAt(span.name, 'a span\'s "name"');
  draft.kind = member(KINDS, span.kind, 'SPAN_KIND_') ?? 'internal';
  draft.startMs = timeAt(span.startTimeUnixNano, '"startTimeUnixNano"') / 1e6;
  draft.endMs = timeAt(span.endTimeUnixNano, '"endTimeUnixNano"') / 1e6;
  draft.traceState = textAt(span.traceState, '"traceState"');
  for (const item of listAt(span.attributes, '"attributes"')) {
    const pair = objectAt(item, 'an attribute');
    const use = useOf(textAt(pair.key, 'an attribute\'s "key"'));
    if (use) draft.set(use, plainValue(pair.value, 0, draft.limits));
  }
  const status = objectAt(span.status, '"status"');
  draft.status = member(STATUSES, status.code, 'STATUS_CODE_') ?? 'unset';
  if (status.message) draft.addErrorText(textAt(status.message, 'a status\'s "message"'));
  if (!span.events || !hasTellingEvents(draft)) return;
  for (const event of listAt(span.events, '"events"')) {
    for (const item of listAt(objectAt(event, 'an event').attributes, '"attributes"')) {
      const { key, value } = objectAt(item, 'an attribute');
      if (describesException(key)) draft.addErrorText(String(plainValue(value, 0, draft.limits)));
    }
  }
}

/** An enumeration's member, by number or by name. */
function member<T extends string>(members: readonly T[], value: unknown, prefix: string): T | undefined {
  if (typeof value === 'number') return members[value];
  if (typeof value !== 'string') return undefined;
  const name = value.toUpperCase().replace(prefix, '').toLowerCase();
  return members.find((candidate, number) => candidate === name || `${number}` === name);
}

function plainValue(anyValue: unknown, depth: number, limits: DecodeLimits): Value {
  const value = objectAt(anyValue, 'an attribute\'s "value"');
  if (typeof value.stringValue === 'string') return value.stringValue;
  const scalar = value.intValue ?? value.boolValue ?? value.doubleValue ?? value.bytesValue;
  if (typeof scalar === 'number' || typeof scalar === 'boolean') return scalar;
  if (typeof scalar === 'string') return value.intValue && scalar.length < 16 ? Number(scalar) : scalar;
  const nested = value.arrayValue ?? value.kvlistValue;
  if (!nested) return '';
  checkDepth(depth + 1, limits);
  return listAt(objectAt(nested, 'a nested value').values, '"values"')
    .map((item) =>
      plainValue(value.arrayValue ? item : objectAt(item, 'an attribute').value, depth + 1, limits),
    )
    .join();
}
