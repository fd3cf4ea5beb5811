/**
 * gRPC or a proxy may retry under one client span, and the application may retry that span in turn.
 * Both are attempts of one call, so each such span gives its place in the call to the server spans under it.
 */
import { byStart, type Node } from './node.js';
import type { Tree } from './tree.js';

export function unpackCarriers(tree: Tree): void {
  const carried = new Map<Node, Node>();
  for (const node of tree.attempts) {
    const carrier = node.role === 'entry' && !node.previous ? node.enclosingClient : null;
    const known = carrier && carried.get(carrier);
    if (carrier && (!known || byStart(node, known) < 0)) carried.set(carrier, node);
  }
  for (const [carrier, first] of carried) replace(carrier, first);
  for (const carrier of tree.carriers) carrier.attempt = 0;
  for (const first of tree.attempts) {
    if (first.previous) continue;
    for (let node = first; node.next; node = node.next)
      node.next.attempt = Math.max(node.next.attempt, node.attempt + 1);
  }
}

function replace(carrier: Node, first: Node): void {
  let last = first;
  while (last.next) last = last.next;
  last.next = carrier.next;
  if (carrier.next) carrier.next.previous = last;
  if (!carrier.isRetry) return;
  first.previous = carrier.previous;
  if (carrier.previous) carrier.previous.next = first;
  first.attempt = carrier.attempt;
  first.basis = carrier.basis;
  first.marker = carrier.marker;
  first.afterResult = carrier.afterResult;
  first.afterStatus = carrier.afterStatus;
  first.waitMs = carrier.waitMs;
}
