/** Matches retries whose earlier attempt is in another trace. `clients/loose-requests.ts` says when that is believed. */
import { HASH_SEED } from '../../traces/hash.js';
import { MAX_NUMBER } from '../buffer/buffered-span.js';
import { NOT_REPEATED } from '../clients/gap-counts.js';
import { type AttemptHistory, placeOf } from '../clients/history.js';
import { numberOf, type PastRequest } from '../clients/loose-requests.js';
import { mix } from '../hash.js';
import { CLOCK_GRAIN_MS, type SeenAttempt } from './reading.js';
import { isFromOutside } from './requests.js';

/** Once untraced clients have retried at a route, all requests there count as their attempts for this long. */
const RETRIED_ENTRY_MS = 120_000;

/** Whether it belongs to no inbound request: it begins its trace, or began after the request above it had ended. */
export function isLoose({ kind, span, node }: SeenAttempt): boolean {
  if (kind !== 'call') return false;
  const { role, top } = node;
  // Only the client's address or its key tells a repeat from another user's request.
  if (role === 'entry')
    return (span.peerHash !== HASH_SEED || span.detailHash !== 0) && (span.isRoot || isFromOutside(node));
  return top.role === 'entry' ? span.startMs > top.span.endMs + CLOCK_GRAIN_MS : top.span.isRoot;
}

/** Equal for a request and its repeats. Null if it has no part in matching across traces. */
export function keyOf(attempt: SeenAttempt): number | null {
  const { site, span, seenAtCallee } = attempt;
  if (!site.loose || attempt.denied || (seenAtCallee && !isLoose(attempt))) return null;
  // A client is known by its request key if it has one, since its address may be that of any node of a load balancer.
  const client = seenAtCallee ? span.detailHash || span.peerHash : site.opaque ? span.detailHash : 0;
  return mix(mix(site.id, span.requestHash), client);
}

export function pastRequestOf(attempt: SeenAttempt): PastRequest {
  const { span, failed, result, status, previous, retry } = attempt;
  const { startMs, endMs } = span;
  const mayBeRetry = isLoose(attempt) || previous !== null || retry !== null;
  return {
    id: mix(span.idHigh, span.idLow),
    startMs,
    endMs,
    failed,
    result,
    status,
    mayBeRetry,
    keepsContext: keepsContext(attempt),
    bucket: NOT_REPEATED,
  };
}

/** Whether its client keeps a call's attempts in one trace: it has several here, and began in no other. */
function keepsContext(attempt: SeenAttempt): boolean {
  let first = attempt;
  for (let steps = 0; first.previous && steps < MAX_NUMBER; steps++) first = first.previous;
  return first.next !== null && first.retry?.basis !== 'other-trace';
}

/**
 * Marks the attempt as a retry if it repeats a failure in another trace. That overrides a retry inferred within this
 * trace, which may mix several requests, but never one that a marker states.
 */
export function matchAcrossTraces(attempt: SeenAttempt, history: AttemptHistory<PastRequest>): void {
  const { site, span } = attempt;
  if (!site.loose?.hasFailures) return;
  const key = keyOf(attempt);
  if (key === null) return;
  attempt.isAtRetriedEntry = attempt.seenAtCallee && span.startMs < site.loose.retriedAtMs + RETRIED_ENTRY_MS;
  const requests = history.of(key);
  if (requests.length === 0 || attempt.retry?.basis === 'marker') return;
  const request = pastRequestOf(attempt);
  const place = placeOf(requests, request);
  const before = requests[place - 1];
  const number = numberOf(request, requests, place);
  if (!before || number === 1 || number === attempt.number) return;
  const isKeyed = span.idempotencyKey === 'present' && span.detailHash !== 0;
  if (!isKeyed && !site.loose.isRetry(span.startMs - before.startMs)) return;
  if (attempt.previous) attempt.previous.next = null;
  attempt.previous = null;
  for (let at: SeenAttempt | null = attempt, n = number; at; at = at.next) at.number = n++;
  attempt.retry = {
    basis: 'other-trace',
    afterResult: before.result,
    afterStatus: before.status,
    waitMs: Math.max(0, span.startMs - before.endMs),
  };
}
