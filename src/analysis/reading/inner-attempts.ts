/**
 * Attempts that lie under one client span: an SDK's requests under its operation, or the server spans of requests
 * that a library, gRPC or a proxy sent with no client span. That span is one call, so any repeat under it after a
 * failure is a retry, with no test for polls or loops.
 */
import { byStart } from '../buffer/buffered-span.js';
import { gapBetween } from './gaps.js';
import { CLOCK_GRAIN_MS, type SeenAttempt, type SpanNode } from './reading.js';
import { sameCallee } from './repeats.js';

/** A repeat that comes sooner is a proxy's copy for another server, and no retry after a timeout. */
const MIN_REPEAT_MS = 45;

/** `alike` are the requests under one SDK operation that look the same, by start. */
export function matchSdkAttempts(alike: readonly SeenAttempt[]): void {
  for (let i = 1; i < alike.length; i++) {
    const [before, attempt] = [alike[i - 1] as SeenAttempt, alike[i] as SeenAttempt];
    const gapMs = gapBetween(before, attempt);
    if (
      gapMs !== null &&
      !attempt.retry &&
      !before.next &&
      callsForRetry(before) &&
      sameCallee(before, attempt)
    )
      attempt.follow(before, 'repeat', gapMs);
  }
}

/** `alike` are the server spans under one client span that look the same, by start. */
export function matchServerSpans(alike: readonly SeenAttempt[], client: SpanNode): void {
  const hasTrueClocks = alike.every(({ span }) => isDuring(span.startMs, client));
  // Where the servers' clocks disagree, a success can only have come last.
  const ordered = hasTrueClocks
    ? alike
    : alike.toSorted((a, b) => Number(a.result === 'ok') - Number(b.result === 'ok'));
  for (let i = 1; i < ordered.length; i++) {
    const [before, attempt] = [ordered[i - 1] as SeenAttempt, ordered[i] as SeenAttempt];
    if (attempt.retry || before.next || !sameCallee(before, attempt)) continue;
    const gapMs = gapBetween(before, attempt);
    if (before.result === 'ok' && timedOut(before, attempt, client)) {
      before.endedAs('abandoned');
      attempt.follow(before, 'repeat', Number.NaN);
    } else if (callsForRetry(before) && (gapMs !== null || before.failed))
      attempt.follow(before, 'repeat', gapMs ?? Number.NaN);
  }
  const last = ordered.at(-1) as SeenAttempt;
  if (last.retry?.afterResult === 'abandoned' && last.result === 'ok' && gaveUp(client))
    last.endedAs('abandoned');
}

function isDuring(timeMs: number, { span }: SpanNode): boolean {
  return timeMs >= span.startMs - CLOCK_GRAIN_MS && timeMs <= span.endMs + CLOCK_GRAIN_MS;
}

/** Whether a repeat after this outcome is a retry. After a 401 or 407 it is a new request, with credentials. */
function callsForRetry({ result, status }: SeenAttempt): boolean {
  return result !== 'ok' && result !== 'redirect' && status !== 401 && status !== 407;
}

/** Whether the client timed out on `before`. A slow server still records a success, so the only sign is the repeat. */
function timedOut(before: SeenAttempt, attempt: SeenAttempt, client: SpanNode): boolean {
  const [first, second] = [before.span, attempt.span];
  if (Math.min(first.durationMs, second.startMs - first.startMs) < MIN_REPEAT_MS) return false;
  if (first.requestHash === client.span.requestHash || client.span.innerRetries > 0) return true;
  // The client span names another request, so an untraced service may lie between and call twice on purpose. Only an
  // overlap shows a timeout then.
  return !before.site.opaque && second.startMs < first.endMs;
}

function gaveUp({ span }: SpanNode): boolean {
  return span.result !== 'ok' && (span.status < 0 || span.status === 504);
}

/**
 * The application may retry a client span under which the server saw several requests. All of those are attempts of one
 * call, so each span in `outer` is replaced, in its call's list of attempts, by the server spans under it.
 */
export function spliceInnerAttempts(attempts: readonly SeenAttempt[], outer: readonly SeenAttempt[]): void {
  const firstUnder = new Map<SpanNode, SeenAttempt>();
  for (const attempt of attempts) {
    const client = attempt.seenAtCallee && !attempt.previous ? attempt.node.enclosingClient : null;
    const known = client && firstUnder.get(client);
    if (client && (!known || byStart(attempt.span, known.span) < 0)) firstUnder.set(client, attempt);
  }
  for (const call of outer) {
    const first = firstUnder.get(call.node);
    if (first) replace(call, first);
  }
}

function replace(call: SeenAttempt, first: SeenAttempt): void {
  let last = first;
  while (last.next) last = last.next;
  last.next = call.next;
  if (call.next) call.next.previous = last;
  if (!call.retry) return;
  first.previous = call.previous;
  if (call.previous) call.previous.next = first;
  first.number = call.number;
  first.retry = call.retry;
}
