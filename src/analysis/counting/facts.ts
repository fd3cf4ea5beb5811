/**
 * Packs what a reading found out about a span into one word. The span's counts can then be taken back exactly, by
 * unpacking the word.
 */
import { type BufferedSpan, MAX_INNER_RETRIES, MAX_NUMBER } from '../buffer/buffered-span.js';
import type { GraphFlow } from '../graph/graph.js';
import type { Attempt, EntryRequest } from '../reading/reading.js';
import type { CountedAttempt, CountedRequest } from './counted.js';

/** The attempt's number takes the lowest byte. */
const UNSEEN_SHIFT = 8;
const FAILED = 1 << 12;
const RETRY = 1 << 13;
const EXTRA = 1 << 14;
const DENIED = 1 << 15;
const WOULD_DENY = 1 << 16;
const REFUSED = 1 << 17;

export function packAttempt(attempt: Attempt): number {
  let facts = Math.min(attempt.number, MAX_NUMBER) | (attempt.unseenRetries << UNSEEN_SHIFT);
  if (attempt.failed) facts |= FAILED;
  if (attempt.retry) facts |= RETRY;
  if (attempt.node.extra) facts |= EXTRA;
  if (attempt.denied) facts |= DENIED;
  if (attempt.marks.intervention === 'would-deny') facts |= WOULD_DENY;
  return attempt.refused ? facts | REFUSED : facts;
}

/** A span stands for more than one attempt when an SDK made retries within it. */
export function unseenRetriesIn(facts: number): number {
  return (facts >> UNSEEN_SHIFT) & MAX_INNER_RETRIES;
}

/** The `index`th of the attempts within one span, from 0. All but the last failed. */
export function unpackAttempt(
  span: BufferedSpan,
  flow: GraphFlow,
  facts: number,
  index: number,
): CountedAttempt {
  return {
    flow,
    startMs: span.sentAtMs,
    endMs: span.endMs,
    heldMs: span.heldMs,
    weight: span.weight,
    number: Math.min(MAX_NUMBER, (facts & MAX_NUMBER) + index),
    retry: index > 0 || (facts & RETRY) !== 0,
    extra: index > 0 || (facts & EXTRA) !== 0,
    failed: index < unseenRetriesIn(facts) || (facts & FAILED) !== 0,
    denied: (facts & DENIED) !== 0,
    wouldDeny: (facts & WOULD_DENY) !== 0,
    refused: (facts & REFUSED) !== 0,
  };
}

const REQUEST = { present: 1, failed: 2, background: 4 } as const;

/** Fits a byte, and is never 0. */
export function packRequest({ node, failed }: EntryRequest): number {
  return REQUEST.present | (failed ? REQUEST.failed : 0) | (node.background ? REQUEST.background : 0);
}

export function unpackRequest({ site, weight }: BufferedSpan, facts: number): CountedRequest {
  const [failed, background] = [(facts & REQUEST.failed) !== 0, (facts & REQUEST.background) !== 0];
  return { endpoint: site.endpoint, weight, failed, background };
}
