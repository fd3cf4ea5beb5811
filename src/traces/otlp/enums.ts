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

const FAILURE_KEYS = new Set<unknown>([
  'exception.type',
  'exception.message',
  'bullmq.job.failed.reason',
  'bullmq.job.failed_reason',
]);

/** Whether this attribute of a span event says what went wrong. */
export function describesException(key: unknown): boolean {
  return FAILURE_KEYS.has(key);
}
