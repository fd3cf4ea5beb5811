// What a caller's headers say of its deadline, and of retries above this request.
import { HEADER } from '../../conventions/headers.js';
import { RETRY_MARKERS } from '../../conventions/outcomes.js';
import type { HeaderReader } from '../../policy/classification.js';

const HOP_MARKERS = [RETRY_MARKERS.envoy, RETRY_MARKERS.grpc];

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
  if (header(HEADER.retry) === '1') return true;
  for (const marker of HOP_MARKERS) {
    const value = header(marker.header);
    if (value && marker.attemptOf(value) > 1) return true;
  }
  return false;
}
