/**
 * Finds the spans that are attempts, and their two ends. That is usually each client span, but an SDK may put one
 * client span around several, and gRPC or a proxy may send several requests under one, which only the server records.
 */
import type { BufferedSpan } from '../buffer/buffered-span.js';
import { type Endpoint, OTHER } from '../names/service.js';
import type { Site } from '../names/site.js';
import type { EdgeKind } from '../results.js';
import { isFailure, SeenAttempt, type SpanNode } from './reading.js';

export interface FoundAttempts {
  attempts: SeenAttempt[];
  /**
   * Client spans under which the server saw several requests. Retries are matched on these, and `spliceInnerAttempts`
   * then replaces each with its server spans.
   */
  outer: SeenAttempt[];
}

export function findAttempts(nodes: readonly SpanNode[], nowMs: number): FoundAttempts {
  const found: FoundAttempts = { attempts: [], outer: [] };
  for (const node of nodes) {
    const kind = kindOf(node);
    if (!kind) continue;
    const attempt = new SeenAttempt(node, kind, node.answers > 1 ? -1 : found.attempts.length, marksOf(node));
    nameEnds(attempt, nowMs);
    if (node.role === 'client') {
      inheritFromServer(attempt);
      inheritFromWrapper(attempt);
    }
    if (node.answers > 1) found.outer.push(attempt);
    else {
      node.attempt = attempt;
      found.attempts.push(attempt);
    }
  }
  return found;
}

function kindOf(node: SpanNode): EdgeKind | null {
  const { role, site, parent } = node;
  if (role === 'client') return 'call';
  if (site.kind === 'producer') return site.queue && !isRequeue(node) ? 'publish' : null;
  if (role !== 'entry') return null;
  if (site.kind === 'consumer') return site.queue && !isBatch(node) ? 'delivery' : null;
  if (node.enclosingClient) return node.enclosingClient.answers > 1 ? 'call' : null;
  const isCalled = parent
    ? parent.site.kind !== 'producer' && parent.site.service !== site.service
    : site.kind === 'server';
  return isCalled ? 'call' : null;
}

/** Celery retries a task by publishing it again. That is the queue's retry, and no call of the worker's. */
function isRequeue({ span, top }: SpanNode): boolean {
  return top.site.kind === 'consumer' && span.detailHash !== 0 && span.detailHash === top.span.detailHash;
}

/** A span around the deliveries of a batch is not a delivery itself. */
function isBatch(node: SpanNode): boolean {
  if (node.span.detailHash !== 0) return false;
  for (let child = node.firstChild; child; child = child.nextSibling)
    if (child.role === 'entry' && child.site.queue === node.site.queue) return true;
  return false;
}

function nameEnds(attempt: SeenAttempt, nowMs: number): void {
  const { node, site, kind, inbound } = attempt;
  if (kind === 'delivery') attempt.from = site.queue;
  else if (kind === 'publish' && node.role === 'entry') attempt.from = site.endpoint;
  else if (inbound)
    attempt.from = inbound.role === 'entry' ? inbound.site.endpoint : inbound.site.service.endpoint('');

  if (kind === 'publish') attempt.to = site.queue;
  else attempt.to = attempt.server?.site.endpoint ?? unansweredCallee(node, nowMs);
}

function unansweredCallee({ site, top }: SpanNode, nowMs: number): Endpoint | null {
  // Some tracers report a call to a cache or database under the callee's service name.
  if (site.service !== top.site.service && site.peer.address === '' && site.peerService === '')
    return site.endpoint;
  return site.answers.endpoint(nowMs) ?? usualAnswerer(site, nowMs);
}

function usualAnswerer(site: Site, nowMs: number): Endpoint | null {
  const service = site.answerer(nowMs);
  return service?.endpoint(service.hasRoom ? site.operation : OTHER) ?? null;
}

/** A client span may record no outcome, or only the HTTP 200 that carries a failed RPC. */
function inheritFromServer(attempt: SeenAttempt): void {
  const { answer, answers } = attempt.node;
  if (attempt.result !== 'ok' || answers !== 1 || !answer) return;
  const { result, status } = answer.span;
  if (!isFailure(result) || result === 'abandoned') return;
  const carriesRpc = attempt.site.protocol === 'http' && answer.site.protocol === 'rpc';
  if (!carriesRpc && (attempt.status >= 0 || status < 0)) return;
  attempt.endedAs(result);
  attempt.status = -1;
}

/**
 * The client span around this one, if both describe the same attempt, as when two layers of instrumentation trace it.
 * Each may have attributes that the other lacks.
 */
function twinOf({ role, enclosingClient: wrapper }: SpanNode): SpanNode | null {
  return role === 'client' && wrapper?.role === 'wrapper' && wrapper.innerClients <= 1 ? wrapper : null;
}

function marksOf(node: SpanNode): BufferedSpan {
  const twin = twinOf(node);
  return twin && !isMarked(node.span) && isMarked(twin.span) ? twin.span : node.span;
}

function isMarked({ markedAttempt, mode, intervention }: BufferedSpan): boolean {
  return markedAttempt > 0 || mode !== 'none' || intervention !== 'none';
}

function inheritFromWrapper(attempt: SeenAttempt): void {
  const twin = twinOf(attempt.node);
  if (!twin || attempt.result !== 'ok' || twin.span.result === 'ok' || twin.site.protocol === 'http') return;
  attempt.endedAs(twin.span.result);
  attempt.status = -1;
}
