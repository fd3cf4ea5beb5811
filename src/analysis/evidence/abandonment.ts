import type { SeenAttempt, SpanNode } from '../reading/reading.js';
import { BoundedSample } from './sample.js';

/** A callee needs a moment to notice that its caller has gone. */
const GRACE_MS = 50;
const KEPT = 32;

/** What happened after callers gave up. */
export class Abandonment {
  readonly timeoutsMs = new BoundedSample<number>(KEPT);
  /** Abandoned attempts for which the callee's spans are in the trace. */
  answered = 0;
  /** An overrun is the time for which the callee worked on after the caller had left. */
  readonly overruns = new BoundedSample<{ timeoutMs: number; overrunMs: number }>(KEPT);
  /** Weighted by sampling. */
  readonly wasted = { requests: 0, workMs: 0, calls: 0 };

  /** Records an attempt that its caller gave up on. Returns true if it was added to the sample of overruns. */
  observe(attempt: SeenAttempt): boolean {
    const { span, server } = attempt;
    const timeoutMs = timeoutOf(attempt);
    if (Number.isNaN(timeoutMs)) return false;
    if (this.timeoutsMs.wants(span)) this.timeoutsMs.add(span, timeoutMs);
    if (!server) return false;
    this.answered++;
    // Each side's durations come from its own clock, so skew between them cancels.
    const leftAtMs = server.span.startMs + timeoutMs;
    const { endMs, attemptsAfter } = workUnder(server, leftAtMs);
    const overrunMs = endMs - leftAtMs;
    if (overrunMs < GRACE_MS) return false;
    this.wasted.requests += span.weight;
    this.wasted.workMs += Math.round(overrunMs) * span.weight;
    this.wasted.calls += attemptsAfter * span.weight;
    if (!this.overruns.wants(span)) return false;
    this.overruns.add(span, { timeoutMs, overrunMs });
    return true;
  }
}

/**
 * How long the caller waited, or NaN if nothing shows it. Where only the server is traced and it did not notice the
 * hang-up, the time until the next attempt stands in for it.
 */
function timeoutOf({ span, seenAtCallee, next }: SeenAttempt): number {
  if (!seenAtCallee || span.result === 'abandoned') return span.durationMs;
  const untilNextMs = (next?.span.startMs ?? Number.NaN) - span.startMs;
  return untilNextMs > 0 && untilNextMs < span.durationMs ? untilNextMs : Number.NaN;
}

/** When the last span of the server's own service ended, and how many attempts it began after `timeMs`. */
function workUnder(server: SpanNode, timeMs: number): { endMs: number; attemptsAfter: number } {
  const work = { endMs: -Infinity, attemptsAfter: 0 };
  const stack = [server];
  for (let node = stack.pop(); node; node = stack.pop()) {
    work.endMs = Math.max(work.endMs, node.span.endMs);
    if (node.attempt && !node.attempt.denied && node.span.sentAtMs > timeMs) work.attemptsAfter++;
    for (let child = node.firstChild; child; child = child.nextSibling)
      if (child.role !== 'entry') stack.push(child);
  }
  return work;
}
