import { hexOf } from '../traces/ids.js';
import { byStart, type Node } from './attempts/node.js';
import type { Tree } from './attempts/tree.js';
import type { ExampleTrace, TraceRow } from './results.js';

const MAX_ROWS = 400;

/** The trace as it would be drawn: depth first, siblings by start. */
export function exampleOf(tree: Tree): ExampleTrace {
  const rows: TraceRow[] = [];
  const stack = tree.nodes
    .filter((node) => !node.parent)
    .sort(byStart)
    .reverse();
  for (let node = stack.pop(); node && rows.length < MAX_ROWS; node = stack.pop()) {
    rows.push(rowOf(node));
    const children: Node[] = [];
    for (let child = node.firstChild; child; child = child.nextSibling) children.push(child);
    stack.push(...children.sort(byStart).slice(0, MAX_ROWS).reverse());
  }
  return { traceId: tree.traceId, rows, omitted: tree.nodes.length - rows.length };
}

function rowOf(node: Node): TraceRow {
  const arrival = node.role === 'entry' && !node.parent && !node.isRetry && !node.next;
  return {
    spanId: hexOf(node.idHigh, node.idLow),
    parentId: node.parent ? hexOf(node.parentHigh, node.parentLow) : null,
    service: node.site.service.name,
    operation: node.site.operation,
    kind: node.site.kind,
    startMs: node.startMs,
    durationMs: node.durationMs,
    failed: node.failed,
    status: node.status < 0 ? null : node.status,
    attempt: node.attempt === 0 || node.denied || arrival ? null : node.attempt,
    extra: node.extra,
    denied: node.denied,
  };
}
