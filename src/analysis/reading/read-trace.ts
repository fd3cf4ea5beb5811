/** Reads one trace: spans in, attempts and their outcomes out. It changes nothing that it is given. */

import type { BufferedSpan } from '../buffer/buffered-span.js';
import type { AttemptHistory } from '../clients/history.js';
import type { PastRequest } from '../clients/loose-requests.js';
import { matchAcrossTraces } from './across-traces.js';
import { findAttempts } from './attempts.js';
import { followDeliveries } from './deliveries.js';
import type { PastDelivery, Reading, SeenAttempt, SpanNode } from './reading.js';
import { markRequests } from './requests.js';
import { findRetries } from './retries.js';
import { assignRoles } from './roles.js';
import { buildTree } from './tree.js';

/** What other traces have shown. What is known of each client, and of who answers it, comes with each span's site. */
export interface Histories {
  readonly deliveries: AttemptHistory<PastDelivery>;
  readonly requests: AttemptHistory<PastRequest>;
}

/** With `complete`, no more spans are expected. */
export function readTrace(
  spans: readonly BufferedSpan[],
  histories: Histories,
  complete: boolean,
  nowMs: number,
): Reading {
  const { nodes, duplicates, missingParents } = buildTree(spans);
  assignRoles(nodes);
  const found = findAttempts(nodes, nowMs);
  const { attempts } = found;
  // Where the callers send no spans, each attempt of theirs is a server span under a different missing parent.
  findRetries(found, complete && missingParents > 1 && !hasTracedCaller(attempts));
  for (const attempt of attempts) {
    matchAcrossTraces(attempt, histories.requests);
    if (attempt.previous) shareCallee(attempt.previous, attempt);
  }
  const deliveries = followDeliveries(attempts, histories.deliveries);
  for (const attempt of attempts) if (attempt.previous && !attempt.next) markFinal(attempt);
  markExtra(nodes);
  markRequests(nodes, attempts);
  return { nodes, attempts, deliveries, duplicates, missingParents };
}

/** Whether a service that has server spans with no parent is also called by a client span in this trace. */
function hasTracedCaller(attempts: readonly SeenAttempt[]): boolean {
  const orphaned = new Set(attempts.filter(({ from }) => !from).map(({ to }) => to?.service));
  return attempts.some(({ from, to }) => from && orphaned.has(to?.service));
}

/** The attempts of one call have one callee, so an attempt with no server span takes its name from one that has. */
function shareCallee(previous: SeenAttempt, attempt: SeenAttempt): void {
  attempt.to ??= previous.to;
  if (attempt.to)
    for (let at: SeenAttempt | null = previous; at && !at.to; at = at.previous) at.to = attempt.to;
}

function markFinal(last: SeenAttempt): void {
  for (let earlier = last.previous; earlier; earlier = earlier.previous) earlier.final = last;
}

/** Marks as extra each retry and every span under it. */
function markExtra(nodes: readonly SpanNode[]): void {
  for (const node of nodes) {
    const { attempt, parent } = node;
    // A delivery does not inherit the mark. Otherwise, after one retry, every later run of a job that schedules its own
    // next run would be extra.
    const inherited = parent?.extra === true && attempt?.kind !== 'delivery';
    node.extra = inherited || (attempt !== null && attempt.retry !== null);
  }
}
