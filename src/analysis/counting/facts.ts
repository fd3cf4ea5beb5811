/**
 * What a reading found out about a span, packed into one word. The ledger keeps the word, so that when a later reading
 * finds something else, what the span added to the provisional counts can be taken back exactly.
 */
import { MAX_INNER_RETRIES, MAX_NUMBER } from '../buffer/buffered-span.js';
import type { EntryRequest, SeenAttempt } from '../reading/reading.js';

/** The lowest byte is the attempt's number, and the next four bits are its unseen retries. */
export const ATTEMPT = {
  failed: 1 << 12,
  retry: 1 << 13,
  extra: 1 << 14,
  denied: 1 << 15,
  wouldDeny: 1 << 16,
  refused: 1 << 17,
} as const;
const UNSEEN_SHIFT = 8;

export function packAttempt(attempt: SeenAttempt): number {
  let facts = Math.min(attempt.number, MAX_NUMBER) | (attempt.unseenRetries << UNSEEN_SHIFT);
  if (attempt.failed) facts |= ATTEMPT.failed;
  if (attempt.retry) facts |= ATTEMPT.retry;
  if (attempt.node.extra) facts |= ATTEMPT.extra;
  if (attempt.denied) facts |= ATTEMPT.denied;
  if (attempt.marks.intervention === 'would-deny') facts |= ATTEMPT.wouldDeny;
  return attempt.refused ? facts | ATTEMPT.refused : facts;
}

/** A span stands for more than one attempt when an SDK made retries within it. All but the last of them failed. */
export function unseenRetriesIn(facts: number): number {
  return (facts >> UNSEEN_SHIFT) & MAX_INNER_RETRIES;
}

/** The number of the last attempt that the span stands for. */
export function lastNumberIn(facts: number): number {
  return Math.min(MAX_NUMBER, (facts & MAX_NUMBER) + unseenRetriesIn(facts));
}

export const REQUEST = { present: 1, failed: 2, background: 4 } as const;

/** Fits a byte, and is never 0. */
export function packRequest({ node, failed }: EntryRequest): number {
  return REQUEST.present | (failed ? REQUEST.failed : 0) | (node.background ? REQUEST.background : 0);
}
