import type { Node } from '../attempts/node.js';
import type { Tree } from '../attempts/tree.js';
import { Sample } from './sample.js';

/** A callee needs a moment to notice that its caller has gone. */
const GRACE_MS = 50;
const KEPT = 32;

/** What happened after callers gave up. */
export class Abandonment {
  readonly timeoutsMs = new Sample<number>(KEPT);
  /** Abandoned attempts for which the callee's spans are in the trace. */
  witnessed = 0;
  readonly overruns = new Sample<{ traceId: string; timeoutMs: number; overrunMs: number }>(KEPT);
  /** Weighted by sampling. */
  readonly wasted = { requests: 0, workMs: 0, calls: 0 };

  observe(node: Node, tree: Tree): void {
    if (this.timeoutsMs.wants(node)) this.timeoutsMs.add(node, node.durationMs);
    const { server } = node;
    if (!server) return;
    this.witnessed++;
    // Each side's durations come from its own clock, so skew between them cancels.
    const leftAtMs = server.startMs + node.durationMs;
    const overrunMs = server.workEndMs - leftAtMs;
    if (overrunMs < GRACE_MS) return;
    if (this.overruns.wants(node))
      this.overruns.add(node, { traceId: tree.traceId, timeoutMs: node.durationMs, overrunMs });
    this.wasted.requests += node.weight;
    this.wasted.workMs += Math.round(overrunMs) * node.weight;
    this.wasted.calls += attemptsAfter(server, leftAtMs) * node.weight;
  }
}

function attemptsAfter(server: Node, timeMs: number): number {
  let attempts = 0;
  const stack = [server];
  for (let node = stack.pop(); node; node = stack.pop()) {
    if (node.attempt > 0 && !node.denied && node.startMs > timeMs) attempts++;
    for (let child = node.firstChild; child; child = child.nextSibling)
      if (child.role !== 'entry') stack.push(child);
  }
  return attempts;
}
