/** Infers retries that carry no marker: the same request to the same callee, after a failure. */
import { consultHabits } from './lessons.js';
import { link, unlink } from './link.js';
import type { Node } from './node.js';
import { gapBetween, isPool, keepsRhythm, NO_RHYTHM, NOISE_MS, type Rhythm, rhythmOf } from './rhythm.js';

/** A longer silence is a schedule, and not a backoff. */
const MAX_WAIT_MS = 65_000;
/** More requests than this under one missing parent come from a tool that sends a fixed trace context. */
const MAX_UNTRACED_ATTEMPTS = 100;
const MAX_LOOP_BODY_MS = 1000;
/** Failures that are compared with each request, which keeps the cost per span constant. */
const MAX_CANDIDATES = 32;
/** A repeat after these has new credentials or is waiting for something to appear, unless it fares no better. */
const EXPECTED_REJECTIONS = { http: [401, 403, 404, 407], rpc: [5, 7, 16] };

/** `alike` are the requests of one inbound request that look the same, by start. */
export function matchRepeats(alike: Node[]): void {
  const { site, requestHash, role, parent, enclosingClient } = alike[0] as Node;
  if (role === 'entry' && !parent && alike.length > MAX_UNTRACED_ATTEMPTS) return;
  const rhythm = rhythmOf(alike);
  const carried = role === 'entry' && enclosingClient !== null;
  if (site.opaque && !carried) {
    if (rhythm.parallel) {
      if (isPool(alike)) return;
    } else {
      site.noteLoop(requestHash, rhythm.shortestGapMs);
      // A loop in which everything fails shows its rhythm only in other traces.
      if (rhythm.shortestGapMs === Infinity)
        rhythm.shortestGapMs = rhythm.longestGapMs = site.loopGapMs(requestHash);
    }
  } else if (!carried && !rhythm.parallel) followRoutine(alike, rhythm);
  const unanswered: Node[] = [];
  const hasHabits = site.opaque && !carried && !rhythm.parallel && alike.some((node) => node.result !== 'ok');
  let before: Node | null = null;
  let run = 0;
  for (const node of alike) {
    const habit = hasHabits && before ? consultHabits(before, node, run) : null;
    // With no loop in sight, a short gap is a retry already.
    const dismissed = habit === false && rhythm.shortestGapMs < Infinity;
    if (!node.isRetry && !dismissed) retryOne(unanswered, node, habit ? NO_RHYTHM : rhythm);
    before = node;
    run = node.result === 'ok' || node.result === 'redirect' ? 0 : run + 1;
    if (!node.isRetry && node.result === 'ok') forgiveWaiting(unanswered.at(-1));
    if (!rhythm.parallel) dropEarlier(unanswered, node);
    else if (site.opaque && !node.isRetry) dropReplaced(unanswered, node);
    if (run > 0 && unanswered.push(node) > MAX_CANDIDATES) unanswered.shift();
  }
}

/** Teaches the site's routine, or borrows its rhythm for a series that has no success to show one. */
function followRoutine(alike: Node[], rhythm: Rhythm): void {
  const { routine } = (alike[0] as Node).site;
  if (alike.every((node) => node.result === 'ok')) routine.noteSeries(alike.length, rhythm);
  else if (rhythm.shortestGapMs === Infinity && routine.includes(alike.length)) {
    rhythm.shortestGapMs = routine.shortestGapMs;
    rhythm.longestGapMs = routine.longestGapMs;
  }
}

/** Prefers a failure at the same address. Parallel calls retry in the order in which they failed. */
function retryOne(failures: Node[], node: Node, rhythm: Rhythm): void {
  let best = -1;
  for (let i = 0; i < failures.length; i++) {
    const at = rhythm.parallel ? i : failures.length - 1 - i;
    const failure = failures[at] as Node;
    if (failure.next || !couldRetry(failure, node, rhythm)) continue;
    const sameAddress = failure.peerHash === node.peerHash;
    if (best < 0 || sameAddress) best = at;
    if (sameAddress) break;
  }
  if (best < 0) return;
  const failure = (best === failures.length - 1 ? failures.pop() : failures.splice(best, 1)[0]) as Node;
  link(failure, node, 'repeat', rhythm.parallel ? Number.NaN : (gapBetween(failure, node) ?? Number.NaN));
}

/** In a series, only the latest request to a callee can be the one that is retried. */
function dropEarlier(failures: Node[], node: Node): void {
  const last = failures.at(-1);
  if (last && (last.peerHash === node.peerHash || (node.result === 'ok' && sameCallee(last, node))))
    failures.pop();
}

/** A request that starts the moment another fails has taken over its place in a pool of workers. */
function dropReplaced(failures: Node[], node: Node): void {
  const replaced = failures.findIndex((failure) => (gapBetween(failure, node) ?? Infinity) <= NOISE_MS);
  if (replaced >= 0) failures.splice(replaced, 1);
}

function couldRetry(failure: Node, node: Node, rhythm: Rhythm): boolean {
  const gapMs = gapBetween(failure, node);
  if (gapMs === null || gapMs > MAX_WAIT_MS + failure.retryAfterMs || !sameCallee(failure, node))
    return false;
  if (
    failure.result === 'rejected' &&
    !repeatsRejection(failure, node, rhythm === NO_RHYTHM ? Infinity : gapMs)
  )
    return false;
  if (node.site.opaque) {
    // These have seen the request itself, and say that it is a first attempt.
    if (node.markedAttempt === 1 && failure.result !== 'rejected' && node.marker !== 'envoy') return false;
    // The attempts of one call shared a parent, so a request elsewhere is another call.
    if (failure.previous?.parent === failure.parent && node.parent !== failure.parent) return false;
    if (rhythm.parallel && !(gapMs > NOISE_MS)) return false;
    // A loop skips the rest of its body after a failure, and so comes round sooner than usual.
    if (!rhythm.parallel && gapMs < NOISE_MS && rhythm.shortestGapMs < MAX_LOOP_BODY_MS) return false;
  }
  return rhythm.parallel || !keepsRhythm(rhythm, gapMs);
}

function sameCallee(a: Node, b: Node): boolean {
  if (a.role !== 'entry' && a.peerHash === b.peerHash && !(a.server && b.server)) return true;
  if (a.calleeKnown && b.calleeKnown) return a.to?.service === b.to?.service;
  if (a.site.peerService && b.site.peerService) return a.site.peerService === b.site.peerService;
  return a.site.peer !== b.site.peer && a.site.peer.family === b.site.peer.family;
}

function repeatsRejection(rejected: Node, node: Node, gapMs: number): boolean {
  if (isExpected(rejected) && node.status !== rejected.status) return false;
  if (isMissing(rejected) && node.site.routine.awaits) return false;
  return !node.site.opaque || gapMs > NOISE_MS || node.status === rejected.status;
}

function isExpected({ site, status }: Node): boolean {
  return EXPECTED_REJECTIONS[site.protocol === 'rpc' ? 'rpc' : 'http'].includes(status);
}

function isMissing({ site, status }: Node): boolean {
  return site.protocol === 'http' && status === 404;
}

/** A run of 404s that ends in success was a poll for something to appear. */
function forgiveWaiting(last: Node | undefined): void {
  if (last?.previous && isMissing(last) && !last.site.opaque) last.site.routine.noteAppearance();
  for (let node = last; node?.previous && node.basis === 'repeat' && isExpected(node.previous); ) {
    const { previous } = node;
    unlink(node);
    node = previous;
  }
}
