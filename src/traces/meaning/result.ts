/** How a span ended. Instrumentations disagree on where they say so, so the most exact source is read first. */
import {
  AWS_THROTTLING,
  ERROR_CODES,
  GRPC_STATUSES,
  type OutcomeKind,
  outcomeOfHttpStatus,
} from '../../conventions/outcomes.js';
import type { Result, Span } from '../span.js';
import { SLOT } from './attributes.js';
import type { Draft } from './draft.js';

/** A span seldom tells a timeout from a cancellation, or a reset from any other error. */
const RESULTS: Record<OutcomeKind, Result> = {
  success: 'ok',
  rejected: 'rejected',
  cancelled: 'abandoned',
  timeout: 'abandoned',
  unreachable: 'unreachable',
  throttled: 'throttled',
  unavailable: 'error',
  reset: 'error',
  error: 'error',
};

/** Each language spells them its own way: `DEADLINE_EXCEEDED`, `DeadlineExceeded`, `Canceled`. */
const spelling = (name: string) => name.replaceAll('_', '').toUpperCase().replace('CANCELED', 'CANCELLED');
const GRPC_CODES = new Map(GRPC_STATUSES.map(([name], code) => [spelling(name), code]));

const UNREACHABLE_CODES = [...ERROR_CODES].flatMap(([code, kind]) => (kind === 'unreachable' ? [code] : []));
const NO_CONNECTION = new RegExp(
  `${UNREACHABLE_CODES.join('|')}|connection.?refused|no such host|UnknownHost|ConnectException|ConnectError|connection_error|connect.?time(d.?)?out|connect ETIMEDOUT|no connection established|failed to (connect|establish)|name.?resolution`,
  'i',
);
const GAVE_UP =
  /time(d.?)?out|deadline|cancel|AbortError|ABORT_ERR|ERR_ABORTED|ECONNABORTED|(was|request) aborted/i;
/** Bad data, a broken constraint or bad syntax, by SQLSTATE class or in words: the database is well. */
const BAD_STATEMENT =
  /(^|code: |SQLSTATE.?)(22|23|42)[\dA-Z]{3}\b|duplicate (key|entry)|violates [\w -]{1,20}constraint|syntax error|WRONGTYPE/i;
/** Drivers that report an empty answer as an error. */
const NO_ROWS = /no rows in result set|record not found|no documents in result|redis: nil\b/;
/** Errors that only tell a driver to ask in another way or at another node, as an HTTP redirect does. */
const DETOUR = /driver: skip fast-path|\b(MOVED|ASK)( \d+ |\s*$| {2})|\bNOSCRIPT\b/;

export function describeResult(draft: Draft, span: Span): void {
  const code = draft.has(SLOT.rpcStatus) ? grpcCode(draft) : -1;
  const isBare = draft.has(SLOT.bareStatus) && draft.has(SLOT.url) && !draft.has(SLOT.httpStatus);
  const http = draft.count(isBare ? SLOT.bareStatus : SLOT.httpStatus);
  span.status = code >= 0 ? code : http >= 100 && http < 1000 ? http : -1;
  span.result = resultOf(draft, span, code);
  if (span.kind === 'client' && (span.result === 'unreachable' || (span.result === 'error' && http < 400)))
    span.cause = causeOf(errorText(draft));
}

function causeOf(text: string): Span['cause'] {
  if (/ECONNREFUSED|connection.?refused/i.test(text)) return 'refused';
  if (/ENOTFOUND|EAI_AGAIN|no such host|UnknownHost|name.?resolution/i.test(text)) return 'dns';
  return /ECONNRESET|EPIPE|UND_ERR_SOCKET|connection.?reset|broken pipe/i.test(text) ? 'reset' : 'none';
}

/** BullMQ's own tracing says that a job failed only in an event. */
export function hasTellingEvents(draft: Draft): boolean {
  return isMarkedFailed(draft) || draft.has(SLOT.bullmqOperation);
}

function isMarkedFailed(draft: Draft): boolean {
  return (
    draft.status === 'error' ||
    draft.has(SLOT.errorType) ||
    draft.flag(SLOT.errorTag) ||
    draft.text(SLOT.statusTag) === 'ERROR'
  );
}

function grpcCode(draft: Draft): number {
  const code = draft.count(SLOT.rpcStatus);
  if (code >= 0) return code < GRPC_STATUSES.length ? code : -1;
  return GRPC_CODES.get(spelling(draft.text(SLOT.rpcStatus))) ?? -1;
}

function resultOf(draft: Draft, span: Span, code: number): Result {
  const { status, kind } = span;
  if (draft.flag(SLOT.abandoned) && (kind === 'server' || status < 400)) return 'abandoned';
  if (draft.has(SLOT.envoyFlags)) {
    const flags = draft.text(SLOT.envoyFlags);
    if (kind === 'client' && /\b(UF|UH)\b/.test(flags)) return 'unreachable';
    if (/\bDC\b/.test(flags) || (kind === 'client' && /\bUT\b/.test(flags))) return 'abandoned';
  }
  const outcome = code >= 0 ? GRPC_STATUSES[code]?.[1] : undefined;
  if (outcome === 'unavailable' && kind !== 'server' && NO_CONNECTION.test(errorText(draft)))
    return 'unreachable';
  if (outcome) return RESULTS[outcome];
  if (status === 400 && AWS_THROTTLING.test(errorText(draft))) return 'throttled';
  if (status >= 400) return RESULTS[outcomeOfHttpStatus(status)];
  if (status >= 300) return status === 304 ? 'ok' : 'redirect';
  if (isMarkedFailed(draft)) return kind === 'server' ? 'error' : failureOf(draft, span);
  return status < 0 && kind === 'client' && span.protocol === 'http' && expectsStatus(draft)
    ? 'abandoned'
    : 'ok';
}

function failureOf(draft: Draft, span: Span): Result {
  const text = errorText(draft);
  if (span.protocol === 'db') {
    if (NO_ROWS.test(text)) return 'ok';
    if (DETOUR.test(text)) return 'redirect';
    if (BAD_STATEMENT.test(draft.text(SLOT.dbStatus)) || BAD_STATEMENT.test(text)) return 'rejected';
  }
  if (NO_CONNECTION.test(text)) return 'unreachable';
  return GAVE_UP.test(text) || draft.flag(SLOT.envoyCanceled) ? 'abandoned' : 'error';
}

function errorText(draft: Draft): string {
  return `${draft.text(SLOT.errorType)} ${draft.text(SLOT.errorTag)} ${draft.text(SLOT.errorMessage)}${draft.errorText}`;
}

/** Zipkin's own tracers leave the status out when it is 2xx, so there its absence says nothing. */
function expectsStatus(draft: Draft): boolean {
  if (draft.status === 'ok' || draft.text(SLOT.statusTag) === 'OK' || draft.has(SLOT.zipkinPath))
    return false;
  return (
    draft.has(SLOT.httpStatus) || (draft.has(SLOT.method) && (draft.has(SLOT.url) || draft.has(SLOT.path)))
  );
}
