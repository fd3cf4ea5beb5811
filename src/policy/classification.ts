/** What a status or an error means, and which requests may be sent again. */
import { HEADER } from '../conventions/headers.js';
import { AWS_THROTTLING, ERROR_CODES, outcomeOfHttpStatus } from '../conventions/outcomes.js';
import { CANCELLED, type Failure, type Outcome, REJECTED, SUCCESS } from './outcome.js';

const SAFE_METHODS = new Set(['GET', 'HEAD', 'OPTIONS', 'TRACE']);

/** Takes the method in upper case. */
export function isSafeMethod(method: string): boolean {
  return SAFE_METHODS.has(method);
}

/** Whether the request does no harm if it is processed twice. Takes the method in upper case. */
export function isIdempotent(method: string, hasIdempotencyKey: boolean): boolean {
  return hasIdempotencyKey || isSafeMethod(method) || method === 'PUT' || method === 'DELETE';
}

/** A 503 does not make a write safe to repeat, since proxies send it for a connection that broke halfway. */
export function isRetriable(failure: Failure, idempotent: boolean): boolean {
  return idempotent || failure.kind === 'unreachable' || failure.kind === 'throttled';
}

/** Reads a response header by its lower-case name. */
export type HeaderReader = (name: string) => string | null | undefined;

/** `wallMs` is the time since the epoch, for a `Retry-After` that is a date. */
export function outcomeOfStatus(status: number, header: HeaderReader, wallMs: () => number): Outcome {
  const kind = outcomeOfHttpStatus(status);
  if (kind === 'success') return SUCCESS;
  if (kind === 'cancelled') return CANCELLED;
  if (kind === 'rejected')
    return AWS_THROTTLING.test(header('x-amzn-errortype') ?? '') ? { kind: 'throttled' } : REJECTED;
  const final = header(HEADER.shouldRetry)?.trim().toLowerCase() === 'false';
  return { kind, final, retryAfterMs: retryAfterMsOf(header, wallMs) };
}

function retryAfterMsOf(header: HeaderReader, wallMs: () => number): number | undefined {
  const exactMs = Number.parseFloat(header('retry-after-ms') ?? '');
  if (exactMs >= 0) return exactMs;
  const value = header('retry-after')?.trim() ?? '';
  if (/^\d+$/.test(value)) return Number(value) * 1000;
  const dateMs = /^[a-z]{3}/i.test(value) ? Date.parse(value) : Number.NaN;
  return Number.isNaN(dateMs) ? undefined : Math.max(0, dateMs - wallMs());
}

/** The parts that errors from Node, fetch and the usual HTTP clients have. */
interface ErrorShape {
  name?: unknown;
  code?: unknown;
  cause?: unknown;
  status?: unknown;
  statusCode?: unknown;
  headers?: unknown;
  response?: ErrorShape;
}

const DEEPEST_CAUSE = 5;

/** An error that says nothing about its cause counts as the dependency's failure. */
export function outcomeOfError(error: unknown, wallMs: () => number): Outcome {
  let link = error as ErrorShape | null | undefined;
  let aborted = false;
  for (let depth = 0; link && depth < DEEPEST_CAUSE; depth++, link = link.cause as ErrorShape | undefined) {
    const response = link.response ?? link;
    const status = response.status ?? response.statusCode;
    if (typeof status === 'number' && status >= 400)
      return outcomeOfStatus(status, (name) => headerOf(response.headers, name), wallMs);
    const kind = link.name === 'TimeoutError' ? 'timeout' : ERROR_CODES.get(link.code);
    if (kind) return { kind };
    aborted ||= link.name === 'AbortError' || link.code === 'ERR_CANCELED';
  }
  return aborted ? CANCELLED : { kind: 'error' };
}

function headerOf(headers: unknown, name: string): string | undefined {
  const value = headers instanceof Headers ? headers.get(name) : (headers as Record<string, unknown>)?.[name];
  return typeof value === 'string' ? value : undefined;
}
