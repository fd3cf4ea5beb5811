import type { Basis, Node } from './node.js';

/** Records that `node` is the next attempt of the call that `previous` belongs to. */
export function link(previous: Node, node: Node, basis: Basis, waitMs: number): void {
  node.previous = previous;
  previous.next = node;
  node.attempt = previous.attempt + 1;
  node.basis = basis;
  node.afterResult = previous.result;
  node.afterStatus = previous.status;
  node.waitMs = waitMs;
}

export function unlink(node: Node): void {
  if (node.previous) node.previous.next = null;
  node.previous = null;
  node.attempt = 1;
  node.basis = 'none';
}
