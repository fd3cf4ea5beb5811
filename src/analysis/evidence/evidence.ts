/** What one edge's settled attempts show of its policy, in bounded memory. The finding rules read this. */
import type { Result, Span } from '../../traces/span.js';
import type { Node } from '../attempts/node.js';
import type { Tree } from '../attempts/tree.js';
import { Abandonment } from './abandonment.js';
import { Rates } from './rates.js';
import { Sample } from './sample.js';
import { Timeline } from './timeline.js';

export interface SeenRetry {
  traceId: string;
  attempt: number;
  /** NaN where the spans do not show it. */
  waitMs: number;
  /** The wait that the answer before it asked for, or 0. */
  askedWaitMs: number;
  afterResult: Result;
  afterStatus: number;
  result: Result;
  status: number;
  protocol: Span['protocol'];
  method: string;
  operation: string;
  idempotencyKey: Span['idempotencyKey'];
  /** It was made inside an SDK's own span. */
  bySdk: boolean;
}

const RETRIES_KEPT = 192;

export class Evidence {
  readonly rates = new Rates();
  readonly timeline = new Timeline();
  readonly abandonment = new Abandonment();
  readonly retries = new Sample<SeenRetry>(RETRIES_KEPT);
  /** Tries that an agent denied. */
  denials = 0;

  observe(node: Node, tree: Tree): void {
    if (node.denied) {
      this.denials++;
      return;
    }
    this.rates.observe(node, tree);
    this.timeline.observe(node, tree);
    if (node.result === 'abandoned') this.abandonment.observe(node, tree);
    if (node.isRetry && this.retries.wants(node)) this.retries.add(node, seenRetry(node, tree));
  }
}

function seenRetry(node: Node, tree: Tree): SeenRetry {
  const { site } = node;
  return {
    traceId: tree.traceId,
    attempt: node.attempt,
    waitMs: node.waitMs,
    askedWaitMs: node.previous?.retryAfterMs || (node.previous?.answer?.retryAfterMs ?? 0),
    afterResult: node.afterResult,
    afterStatus: node.afterStatus,
    result: node.result,
    status: node.status,
    protocol: site.protocol,
    method: site.method,
    operation: node.to?.operation ?? site.operation,
    idempotencyKey:
      node.idempotencyKey === 'unknown' ? (node.answer?.idempotencyKey ?? 'unknown') : node.idempotencyKey,
    bySdk:
      node.marker === 'sdk' ||
      (node.enclosingClient !== null && node.enclosingClient.site.protocol !== 'http'),
  };
}
