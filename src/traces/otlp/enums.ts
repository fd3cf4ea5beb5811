/** OTLP's enumerations, indexed by their numbers. */
import type { Draft } from '../meaning/draft.js';
import type { SpanKind } from '../span.js';

export const KINDS: readonly SpanKind[] = [
  'internal',
  'internal',
  'server',
  'client',
  'producer',
  'consumer',
];
export const STATUSES: readonly Draft['status'][] = ['unset', 'ok', 'error'];

/** The attributes of a span event that say what went wrong. */
export function describesException(key: unknown): boolean {
  return key === 'exception.type' || key === 'exception.message';
}
