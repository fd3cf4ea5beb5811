/** Links the spans of one trace to their parents. */
import type { BufferedSpan } from '../buffer/buffered-span.js';
import { ABSENT, PairIndex } from './pair-index.js';
import { SpanNode } from './reading.js';

export interface Tree {
  /** Parents come before their children. */
  nodes: SpanNode[];
  duplicates: BufferedSpan[];
  missingParents: number;
}

/** Scratch space, cleared before each use. */
const byId = new PairIndex();

export function buildTree(spans: readonly BufferedSpan[]): Tree {
  const distinct: SpanNode[] = [];
  const duplicates: BufferedSpan[] = [];
  byId.clear(spans.length);
  for (const span of spans)
    if (byId.claim(span.idHigh, span.idLow, distinct.length) === ABSENT) distinct.push(new SpanNode(span));
    else duplicates.push(span);

  const nodes: SpanNode[] = [];
  for (const node of distinct) {
    const index = node.span.isRoot ? ABSENT : byId.get(node.span.parentHigh, node.span.parentLow);
    if (index === ABSENT) nodes.push(node);
    else {
      const parent = distinct[index] as SpanNode;
      node.parent = parent;
      node.nextSibling = parent.firstChild;
      parent.firstChild = node;
    }
  }
  const missingParents = countMissingParents(nodes);
  for (let i = 0; i < nodes.length; i++)
    for (let child = (nodes[i] as SpanNode).firstChild; child; child = child.nextSibling) nodes.push(child);
  if (nodes.length < distinct.length) cutCycles(distinct, nodes);
  return { nodes, duplicates, missingParents };
}

export function childrenOf(node: SpanNode): SpanNode[] {
  const children: SpanNode[] = [];
  for (let child = node.firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

function countMissingParents(tops: SpanNode[]): number {
  let missing = 0;
  byId.clear(tops.length);
  for (const { span } of tops)
    if (!span.isRoot && byId.claim(span.parentHigh, span.parentLow, 0) === ABSENT) missing++;
  return missing;
}

/**
 * Spans that were not reached from any root are in or under a cycle of parent ids. Each becomes a root with no
 * children.
 */
function cutCycles(all: SpanNode[], ordered: SpanNode[]): void {
  const reached = new Set(ordered);
  for (const node of all) {
    if (reached.has(node)) continue;
    node.parent = node.firstChild = node.nextSibling = null;
    ordered.push(node);
  }
}
