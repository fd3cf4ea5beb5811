/** What a refused client is told. */
import type { RefusalReason } from '../../conventions/reasons.js';
import type { Random } from '../clock.js';

export interface Refusal {
  readonly reason: RefusalReason;
  readonly status: number;
  readonly headers?: Readonly<Record<string, string>>;
}

const ANSWERS: Record<RefusalReason, { status: number; title: string; detail: string; isFinal?: true }> = {
  overloaded: { status: 503, title: 'Service Unavailable', detail: 'The server is overloaded.' },
  'deadline-passed': {
    status: 503,
    title: 'Service Unavailable',
    detail: "The request's deadline passed before its work could begin.",
  },
  'client-concurrency': {
    status: 429,
    title: 'Too Many Requests',
    detail: 'This client has too many requests in flight.',
  },
  'client-retries': { status: 429, title: 'Too Many Requests', detail: 'This client is retrying too often.' },
  'idempotency-in-flight': {
    status: 409,
    title: 'Conflict',
    detail: 'A request with this Idempotency-Key is still being processed.',
  },
  'idempotency-unreplayable': {
    status: 409,
    title: 'Conflict',
    detail: 'A request with this Idempotency-Key was processed, but its answer could not be kept.',
    isFinal: true,
  },
  'idempotency-mismatch': {
    status: 422,
    title: 'Unprocessable Content',
    detail: 'This Idempotency-Key was used for a different request.',
    isFinal: true,
  },
  'idempotency-client-unknown': {
    status: 400,
    title: 'Bad Request',
    detail: 'An Idempotency-Key is taken only from a client that identifies itself.',
    isFinal: true,
  },
  'idempotency-key-invalid': {
    status: 400,
    title: 'Bad Request',
    detail: 'This request needs an Idempotency-Key header of 1 to 255 printable characters.',
    isFinal: true,
  },
  'store-unavailable': {
    status: 503,
    title: 'Service Unavailable',
    detail: 'The request could not be checked for being a duplicate, so it was not processed.',
  },
};

const LEAST_WAIT_MS = 1000;
const SPREAD_MS = 4000;

/** The wait is spread out, so that clients refused together do not return together. */
export function refuse(reason: RefusalReason, random: Random, leastWaitMs = 0): Refusal {
  const { status, isFinal } = ANSWERS[reason];
  if (isFinal) return { reason, status };
  const waitMs = Math.round(Math.max(LEAST_WAIT_MS, leastWaitMs) + random() * SPREAD_MS);
  return {
    reason,
    status,
    headers: { 'retry-after': String(Math.round(waitMs / 1000)), 'retry-after-ms': String(waitMs) },
  };
}

export const PROBLEM_TYPE = 'application/problem+json';

const problems: { [Reason in RefusalReason]?: string } = {};

/** The body, as RFC 9457 problem details. Each is made once, since an overloaded server sends little else. */
export function problemOf({ reason }: Refusal): string {
  const { title, status, detail } = ANSWERS[reason];
  problems[reason] ??= JSON.stringify({ type: 'about:blank', title, status, detail, reason });
  return problems[reason];
}
