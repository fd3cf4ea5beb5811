// What a caller's headers say of its deadline, and of retries above this request.
import { HEADER } from '../../conventions/headers.js';
import type { HeaderReader } from '../../policy/classification.js';

function millisecondsIn(header: HeaderReader, name: string): number {
  const value = header(name);
  return value && /^\d{1,15}$/.test(value) ? Number(value) : Number.POSITIVE_INFINITY;
}

/** Infinite when none is stated. */
export function statedTimeoutMsOf(header: HeaderReader): number {
  // To Envoy, 0 means no timeout.
  const envoyMs = millisecondsIn(header, 'x-envoy-expected-rq-timeout-ms') || Number.POSITIVE_INFINITY;
  return Math.min(millisecondsIn(header, HEADER.timeoutMs), envoyMs);
}

export function isInsideRetry(header: HeaderReader): boolean {
  return (
    header(HEADER.retry) === '1' ||
    Number(header('x-envoy-attempt-count')) > 1 ||
    Number(header('grpc-previous-rpc-attempts')) > 0
  );
}
