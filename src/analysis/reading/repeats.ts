/** Infers retries that carry no marker: the same request to the same callee, after a failure. */
import { BACKOFF_MS, type ClientProfile, NO_PACE, type Pace } from '../clients/client-profile.js';
import { NOISE_MS } from '../clients/gap-counts.js';
import { estimateGap, gapBetween, isPool, keepsPace, paceOf } from './gaps.js';
import type { SeenAttempt } from './reading.js';

/** A longer silence is a schedule, and not a backoff. */
const MAX_WAIT_MS = 65_000;
/** More requests than this under one missing parent come from a tool that sends a fixed trace context. */
const MAX_UNTRACED_ATTEMPTS = 100;
/** A pace slower than this is a poll's timer, and not the time that a loop's body takes. */
const MAX_LOOP_BODY_MS = 1000;
/** Failures that are compared with each request, which keeps the cost per span constant. */
const MAX_CANDIDATES = 32;
const MAX_SIBLINGS = 128;
/**
 * A repeat after these statuses usually has new credentials, or polls for something to appear. It is a retry only if it
 * gets the same status again.
 */
const EXPECTED_REJECTIONS = { http: [401, 403, 404, 407], rpc: [5, 7, 16] };
/** These statuses mean a lost race. A repeat usually has read the new state or waits for a lock, and so is no retry. */
const CONFLICTS = { http: [409, 412, 423], rpc: [10] };

/** How a group of equal requests was sent: side by side or in turn, and with what gaps after a success. */
interface Rhythm {
  readonly parallel: boolean;
  readonly pace: Pace;
}

/** For a client that is known to retry here, however short the gap. */
const KNOWN_TO_RETRY: Rhythm = { parallel: false, pace: NO_PACE };

/** `alike` are the requests of one inbound request that look the same, by start. There are at least two. */
export function matchRepeats(alike: readonly SeenAttempt[]): void {
  const first = alike[0] as SeenAttempt;
  if (alike.every(isAnswered)) return;
  if (first.seenAtCallee && !first.node.parent && alike.length > MAX_UNTRACED_ATTEMPTS) return;
  const ownPace = paceOf(alike);
  const { parallel } = ownPace;
  if (parallel && first.site.opaque && isPool(alike)) return;
  const hasOwnPace = parallel || ownPace.shortestGapMs < Infinity;
  linkRetries(alike, { parallel, pace: hasOwnPace ? ownPace : usualPace(first, alike.length) });
}

/**
 * A loop in which every request failed shows no pace of its own, so the site's pace in other traces stands in. Three or
 * more failed requests for one URL get none unless the site polls: code that reads a URL twice does not explain them.
 */
function usualPace(first: SeenAttempt, length: number): Pace {
  const profile = profileOf(first);
  return first.site.opaque || length === 2 || profile.polls ? profile.pace : NO_PACE;
}

function profileOf({ site, span }: SeenAttempt): ClientProfile {
  return site.profileOf(span.requestHash);
}

function linkRetries(alike: readonly SeenAttempt[], rhythm: Rhythm): void {
  const failures: SeenAttempt[] = [];
  const endsWell = alike.at(-1)?.result === 'ok';
  for (const attempt of alike) {
    if (!attempt.retry && failures.length > 0) {
      const latest = failures.at(-1) as SeenAttempt;
      // The profile is asked only inside a loop. Outside one, every repeat of a failure is a retry.
      const isInLoop = !rhythm.parallel && rhythm.pace !== NO_PACE;
      const usually = isInLoop ? profileOf(latest).after(latest.row) : 'unclear';
      if (usually !== 'moves-on')
        retryOne(failures, attempt, usually === 'retries' ? KNOWN_TO_RETRY : rhythm);
    }
    if (!rhythm.parallel) dropEarlier(failures, attempt);
    else if (attempt.site.opaque && !attempt.retry) dropReplaced(failures, attempt);
    const wasWaiting = endsWell && hasStatus(attempt, EXPECTED_REJECTIONS);
    if (!isAnswered(attempt) && !wasWaiting && failures.push(attempt) > MAX_CANDIDATES) failures.shift();
  }
}

function isAnswered({ result }: SeenAttempt): boolean {
  return result === 'ok' || result === 'redirect';
}

/** Parallel calls retry in the order in which they failed, and in a series it is the latest failure that is retried. */
function retryOne(failures: SeenAttempt[], attempt: SeenAttempt, rhythm: Rhythm): void {
  const step = rhythm.parallel ? 1 : -1;
  let at = rhythm.parallel ? 0 : failures.length - 1;
  for (; at >= 0 && at < failures.length; at += step)
    if (!failures[at]?.next && couldRetry(failures[at] as SeenAttempt, attempt, rhythm)) break;
  if (at < 0 || at === failures.length) return;
  const failure = (at === failures.length - 1 ? failures.pop() : failures.splice(at, 1)[0]) as SeenAttempt;
  attempt.follow(failure, 'repeat', (rhythm.parallel ? null : gapBetween(failure, attempt)) ?? Number.NaN);
}

/** In a series, only the latest request to a callee can be the one that is retried. */
function dropEarlier(failures: SeenAttempt[], attempt: SeenAttempt): void {
  const last = failures.at(-1);
  if (!last) return;
  if (last.span.peerHash === attempt.span.peerHash || (attempt.result === 'ok' && sameCallee(last, attempt)))
    failures.pop();
}

/** A request that starts the moment another fails has taken over its place in a pool of workers. */
function dropReplaced(failures: SeenAttempt[], attempt: SeenAttempt): void {
  const replaced = failures.findIndex((failure) => (gapBetween(failure, attempt) ?? Infinity) <= NOISE_MS);
  if (replaced >= 0) failures.splice(replaced, 1);
}

function couldRetry(failure: SeenAttempt, attempt: SeenAttempt, rhythm: Rhythm): boolean {
  const { parallel, pace } = rhythm;
  const gapMs = estimateGap(failure, attempt);
  if (gapMs === null || gapMs > MAX_WAIT_MS + failure.span.retryAfterMs || !sameCallee(failure, attempt))
    return false;
  const isRejected = failure.result === 'rejected';
  if (isRejected && hasStatus(failure, CONFLICTS) && !retriesConflict(failure, attempt, gapMs)) return false;
  if (isRejected && hasStatus(failure, EXPECTED_REJECTIONS) && attempt.status !== failure.status)
    return false;
  if (attempt.site.opaque) {
    // Attempt 1 marked by an SDK or the agent is no retry, since they can see that its body differs. The exception is a
    // move to another address, because the agent compares requests to one address only.
    const { markedAttempt, marker } = attempt.marks;
    const hasMoved = marker === 'agent' && failure.span.peerHash !== attempt.span.peerHash;
    if (markedAttempt === 1 && !isRejected && marker !== 'envoy' && !hasMoved) return false;
    if (parallel && !(gapMs > NOISE_MS)) return false;
    // A loop skips the rest of its body after a failure, and so comes round sooner than usual.
    if (!parallel && gapMs < NOISE_MS && pace.shortestGapMs < MAX_LOOP_BODY_MS) return false;
  }
  return parallel || !keepsPace(pace, gapMs);
}

export function sameCallee(a: SeenAttempt, b: SeenAttempt): boolean {
  if (!a.seenAtCallee && a.span.peerHash === b.span.peerHash && !(a.server && b.server)) return true;
  if (a.to && b.to) return a.to.service === b.to.service;
  if (a.site.peerService && b.site.peerService) return a.site.peerService === b.site.peerService;
  if (a.site.configuredName || b.site.configuredName) return a.site.configuredName === b.site.configuredName;
  return a.site.peer.isClusteredWith(b.site.peer);
}

/** Some SDKs retry a conflict as they do a 5xx: the very same request, after a backoff, with nothing between. */
function retriesConflict(conflict: SeenAttempt, attempt: SeenAttempt, gapMs: number): boolean {
  if (attempt.marks.idempotencyKey === 'present') return true;
  if (gapMs < BACKOFF_MS || !profileOf(attempt).backsOff) return false;
  let node = attempt.node.parent?.firstChild;
  for (let siblings = 0; node && siblings < MAX_SIBLINGS; siblings++, node = node.nextSibling) {
    const isBetween = node.span.startMs > conflict.span.startMs && node.span.startMs < attempt.span.startMs;
    if (isBetween && node.role === 'client') return false;
  }
  return !node;
}

function hasStatus({ site, status }: SeenAttempt, statuses: { http: number[]; rpc: number[] }): boolean {
  return (site.protocol === 'rpc' ? statuses.rpc : statuses.http).includes(status);
}
