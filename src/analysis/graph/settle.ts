/** Adds a trace to the totals. They never fall, so a trace that is settled again adds only what is new. */
import { explainRetry } from '../attempts/explain.js';
import type { Node } from '../attempts/node.js';
import type { Tree } from '../attempts/tree.js';
import { mix } from '../hash.js';
import type { Endpoint } from '../names/service.js';
import type { Retry } from '../results.js';
import type { Graph, GraphFlow } from './graph.js';

/** The bits of `Node.settled`. */
const SEEN = 1;
const AS_ATTEMPT = 2;
const AS_CALL = 4;
const AS_EXTRA = 8;

export class Settlement {
  missingParents = 0;
  lostParents = 0;
  readonly retries: Retry[] = [];

  constructor(
    private readonly graph: Graph,
    private readonly explain: boolean,
  ) {}

  add(tree: Tree, nowMs: number): void {
    for (const node of tree.attempts) {
      // Its own client span is late, or was counted before the server showed several attempts under it.
      if (node.settled === SEEN && node.role === 'entry') continue;
      const flow = this.graph.flow(node.from as Endpoint, node.to as Endpoint, nowMs);
      if (!(node.settled & AS_ATTEMPT)) this.count(node, flow, tree, nowMs);
      if (node.extra && !node.denied && !(node.settled & AS_EXTRA)) {
        flow.edge.extraAttempts += node.weight;
        node.settled |= AS_EXTRA;
      }
    }
    let settledBefore = false;
    for (const node of tree.nodes) {
      settledBefore ||= (node.settled & SEEN) !== 0;
      node.settled |= SEEN;
    }
    if (settledBefore || tree.missingParents === 0) return;
    this.missingParents += tree.missingParents;
    this.lostParents += lostParents(tree);
  }

  private count(node: Node, flow: GraphFlow, tree: Tree, nowMs: number): void {
    const { edge } = flow;
    const { weight } = node;
    node.settled |= AS_ATTEMPT;
    flow.settled = true;
    edge.evidence.observe(node, tree);
    if (node.denied) {
      edge.denied += weight;
      return;
    }
    edge.attempts += weight;
    if (node.failed) edge.failures += weight;
    if (node.intervention === 'would-deny') edge.wouldDeny += weight;
    if (node.server?.intervention === 'refused') edge.refused += weight;
    if (!node.isRetry) {
      if (!callWasCounted(node)) edge.calls += weight;
      node.settled |= AS_CALL;
      return;
    }
    if (!node.cooperates) flow.ungovernedAtMs = nowMs;
    if (this.explain) this.retries.push(explainRetry(node, tree.traceId));
    const most = flow.maxAttempts.value;
    if (node.attempt > most || (node.attempt === most && tree.traceId < flow.exampleTraceId))
      flow.exampleTraceId = tree.traceId;
    flow.maxAttempts.note(node.attempt, nowMs);
    edge.maxAttempts.note(node.attempt, nowMs);
  }
}

function lostParents({ nodes }: Tree): number {
  const orphans = nodes.filter((node) => !node.parent && !node.isRoot && !node.isFromOutside);
  return new Set(orphans.map((node) => mix(node.parentHigh, node.parentLow))).size;
}

/** When a first attempt arrives late, one of its retries has already been counted as the call. */
function callWasCounted(first: Node): boolean {
  for (let node = first.next; node; node = node.next) if (node.settled & AS_CALL) return true;
  return false;
}
