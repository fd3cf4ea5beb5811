import type { Node } from '../attempts/node.js';
import type { Tree } from '../attempts/tree.js';
import { Latencies } from './latencies.js';

/** An edge's ordinary rates and latencies. Counts are weighted by sampling. */
export class Rates {
  calls = 0;
  attempts = 0;
  failures = 0;
  /** Inbound requests of the caller that made a call. */
  requests = 0;
  firstStartMs = Infinity;
  lastStartMs = -Infinity;
  readonly successLatencies = new Latencies();
  readonly failureLatencies = new Latencies();
  private reading = 0;
  private lastRequest: Node | null = null;

  observe(node: Node, tree: Tree): void {
    this.attempts += node.weight;
    if (node.failed) this.failures += node.weight;
    (node.failed ? this.failureLatencies : this.successLatencies).add(node.durationMs);
    if (node.isRetry) return;
    this.calls += node.weight;
    if (node.startMs > 0 && node.startMs < this.firstStartMs) this.firstStartMs = node.startMs;
    if (node.startMs > this.lastStartMs) this.lastStartMs = node.startMs;
    // The attempts of one inbound request come together in a reading.
    const request = node.role === 'entry' ? (node.parent?.top ?? node) : node.top;
    if (tree.reading !== this.reading || request !== this.lastRequest) this.requests += node.weight;
    this.reading = tree.reading;
    this.lastRequest = request;
  }
}
