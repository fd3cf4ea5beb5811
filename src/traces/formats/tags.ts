/** Jaeger and Zipkin carry a span's attributes as flat tags. */
import type { Value } from '../meaning/draft.js';
import { KINDS } from '../otlp/enums.js';
import type { SpanKind } from '../span.js';

export function tagValue(value: unknown): Value {
  if (typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean') return value;
  return Array.isArray(value) ? value.filter((item) => typeof item !== 'object').join() : '';
}

export function kindNamed(name: string): SpanKind {
  return KINDS.find((kind) => kind === name.toLowerCase()) ?? 'internal';
}

/** Through nanoseconds, so that one instant gives one number in every format. */
export function msOfMicros(micros: number): number {
  return (micros * 1000) / 1e6;
}
