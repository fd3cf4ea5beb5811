/** Finds the work that no traced caller waits for: users' requests, jobs and the handling of messages. */
import { CLOCK_GRAIN_MS, isFailure, type SeenAttempt, type SpanNode } from './reading.js';

/** No user gives up sooner. A request that ends this soon after a call began has left it to run in the background. */
const MIN_USER_TIMEOUT_MS = 250;

export function markRequests(nodes: readonly SpanNode[], attempts: readonly SeenAttempt[]): void {
  for (const node of nodes) {
    if (node.parent ? node.attempt?.kind !== 'delivery' : !beginsTrace(node)) continue;
    node.request = { node, failed: isFailure(node.attempt?.result ?? node.span.result) };
  }
  for (const attempt of attempts) {
    const { request } = attempt.node.top;
    if (request && !request.failed && attempt.failed && showsHangUp(attempt, request.node))
      request.failed = true;
  }
}

/** A browser or load balancer may send a trace context and no span, so a request from outside need not be a root. */
export function isFromOutside({ parent, site }: SpanNode): boolean {
  return !parent && site.kind === 'server' && !site.endpoint.called;
}

function beginsTrace(node: SpanNode): boolean {
  if (!node.span.isRoot) return isFromOutside(node) || node.attempt?.kind === 'delivery';
  if (node.role !== 'entry') return node.answers + node.innerClients > 0;
  return node.site.kind !== 'internal' || node.firstChild !== null;
}

/**
 * Whether the user hung up during this call. Stock instrumentation reports 200 then, so the only sign is a call that
 * failed and whose last attempt ended after the request did.
 */
function showsHangUp(first: SeenAttempt, request: SpanNode): boolean {
  const { endMs } = request.span;
  if (first.previous || first.node === request || first.span.startMs > endMs - MIN_USER_TIMEOUT_MS)
    return false;
  return first.last.span.endMs > endMs + CLOCK_GRAIN_MS;
}
