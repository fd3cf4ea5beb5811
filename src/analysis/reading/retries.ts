/** Decides which attempts of a trace are retries, by grouping those that could belong to one call. */

import { byStart } from '../buffer/buffered-span.js';
import { mix } from '../hash.js';
import type { FoundAttempts } from './attempts.js';
import { matchSdkAttempts, matchServerSpans, spliceInnerAttempts } from './inner-attempts.js';
import { followMarkers } from './markers.js';
import { observe } from './observations.js';
import { ABSENT, PairIndex } from './pair-index.js';
import { isFailure, type SeenAttempt, type SpanNode } from './reading.js';
import { matchRepeats } from './repeats.js';
import { startsAfter } from './roles.js';
import { inferFailures } from './unreported-failures.js';

const SHORT_LIST = 8;
/** How many spans above a request are searched for the application's attributes. */
const MAX_PATH = 16;
/** Scratch space, cleared before each use. */
const index = new PairIndex();

/** With `serversOnly`, server spans under different missing parents may be one client's attempts. */
export function findRetries({ attempts, outer }: FoundAttempts, serversOnly: boolean): void {
  const calls: SeenAttempt[] = [];
  let hasMarkers = false;
  for (const attempt of outer.length > 0 ? [...attempts, ...outer] : attempts) {
    if (attempt.kind !== 'call' || attempt.denied) continue;
    calls.push(attempt);
    hasMarkers ||= attempt.marks.markedAttempt > 1;
  }
  if (hasMarkers) for (const inScope of group(calls, serversOnly, false)) followMarkers(sortByStart(inScope));
  let failing: Set<SpanNode | null> | undefined;
  const failedOtherwise = (inbound: SpanNode) => {
    failing ??= new Set(calls.filter(({ span }) => isFailure(span.result)).map((call) => call.inbound));
    return failing.has(inbound);
  };
  for (const alike of group(calls, serversOnly, true)) matchAlike(sortByStart(alike), failedOtherwise);
  if (outer.length > 0) spliceInnerAttempts(attempts, outer);
  if (hasMarkers || outer.length > 0) renumber(attempts);
}

function matchAlike(alike: SeenAttempt[], failedOtherwise: (inbound: SpanNode) => boolean): void {
  const first = alike[0] as SeenAttempt;
  const client = first.node.enclosingClient;
  if (client && first.seenAtCallee) matchServerSpans(alike, client);
  else if (sdkOperationOf(first)) matchSdkAttempts(alike);
  else {
    observe(alike);
    if (alike.length === 1) return;
    inferFailures(alike, failedOtherwise);
    matchRepeats(alike);
  }
}

/** A marker counts only the attempts that its own layer saw, such as those to one node of a cluster. */
function renumber(attempts: readonly SeenAttempt[]): void {
  for (const first of attempts) {
    if (first.previous) continue;
    for (let attempt = first; attempt.next; attempt = attempt.next)
      attempt.next.number = Math.max(attempt.next.number, attempt.number + 1);
  }
}

/** Groups the attempts of one inbound request, or with `byRequest` only those that look the same. */
function group(calls: readonly SeenAttempt[], serversOnly: boolean, byRequest: boolean): SeenAttempt[][] {
  const groups: SeenAttempt[][] = [];
  index.clear(calls.length);
  // Siblings are listed latest first. Going backwards leaves most groups sorted already.
  for (let i = calls.length - 1; i >= 0; i--) {
    const call = calls[i] as SeenAttempt;
    // With `serversOnly`, parentless server spans share one group. A fan-out would look like retries there, so this is
    // done only for a request that its URL identifies.
    const scope = serversOnly && !call.node.parent && !call.site.opaque ? 0 : scopeOf(call);
    const known = byRequest
      ? index.claim(mix(scope, detailOf(call)), call.span.requestHash, groups.length)
      : index.claim(scope, 0, groups.length);
    if (known === ABSENT) groups.push([call]);
    else (groups[known] as SeenAttempt[]).push(call);
  }
  return groups;
}

/**
 * A key that is equal for the calls of one inbound request: that request's span id, or the id of the missing span above
 * them. For a server span it is the id of the client span above.
 */
function scopeOf(call: SeenAttempt): number {
  const { node } = call;
  if (call.seenAtCallee && node.enclosingClient) return ~idHash(node.enclosingClient);
  const top = call.inbound ?? node;
  return top.role === 'entry' && top !== node ? idHash(top) : mix(top.span.parentHigh, top.span.parentLow);
}

function idHash({ span }: SpanNode): number {
  return mix(span.idHigh, span.idLow);
}

/** The client span of an SDK's operation that made several requests. */
function sdkOperationOf({ node: { enclosingClient } }: SeenAttempt): SpanNode | null {
  return enclosingClient?.role === 'wrapper' && enclosingClient.innerClients > 1 ? enclosingClient : null;
}

/** Where the request itself says little, the application's attributes on it and around it tell calls apart. */
function detailOf(call: SeenAttempt): number {
  const { node, span, site } = call;
  if (call.seenAtCallee) return site.opaque && !node.enclosingClient ? mix(1, span.detailHash) : 1;
  if (!site.opaque) return 0;
  const operation = sdkOperationOf(call);
  return mix(operation ? idHash(operation) : pathHash(node), span.detailHash);
}

/** Hash of the spans between a request and its entry. */
function pathHash(node: SpanNode): number {
  let hash = 0;
  let below = node;
  for (let depth = 0; depth < MAX_PATH && below !== node.top; depth++) {
    const above = below.parent;
    if (!above || above.role === 'entry') break;
    if (above.role === 'work') hash = mix(mix(hash, above.site.nameHash), above.span.detailHash);
    else if (!startsAfter(below, above)) hash = mix(mix(hash, above.span.requestHash), above.span.detailHash);
    below = above;
  }
  return hash;
}

/** Nearly all of these lists are short, and the built-in sort costs more to start than to run on them. */
function sortByStart(attempts: SeenAttempt[]): SeenAttempt[] {
  if (attempts.length > SHORT_LIST) return attempts.sort((a, b) => byStart(a.span, b.span));
  for (let i = 1; i < attempts.length; i++) {
    const attempt = attempts[i] as SeenAttempt;
    let at = i;
    for (; at > 0 && byStart((attempts[at - 1] as SeenAttempt).span, attempt.span) > 0; at--)
      attempts[at] = attempts[at - 1] as SeenAttempt;
    attempts[at] = attempt;
  }
  return attempts;
}
