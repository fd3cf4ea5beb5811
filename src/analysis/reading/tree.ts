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
  const all = new Array<SpanNode>(spans.length);
  const duplicates: BufferedSpan[] = [];
  let distinct = 0;
  byId.clear(spans.length);
  for (const span of spans) {
    if (byId.claim(span.idHigh, span.idLow, distinct) === ABSENT) {
      all[distinct] = new SpanNode(span, distinct);
      distinct++;
    } else duplicates.push(span);
  }
  if (distinct < all.length) all.length = distinct;

  const nodes = new Array<SpanNode>(distinct);
  let reached = 0;
  for (const node of all) {
    const index = node.span.isRoot ? ABSENT : byId.get(node.span.parentHigh, node.span.parentLow);
    if (index === ABSENT) nodes[reached++] = node;
    else {
      const parent = all[index] as SpanNode;
      node.parent = parent;
      node.nextSibling = parent.firstChild;
      parent.firstChild = node;
    }
  }
  const missingParents = countMissingParents(nodes, reached);
  for (let i = 0; i < reached; i++)
    for (let child = (nodes[i] as SpanNode).firstChild; child; child = child.nextSibling)
      nodes[reached++] = child;
  return {
    nodes: reached < distinct ? withoutCycles(all, nodes.slice(0, reached)) : nodes,
    duplicates,
    missingParents,
  };
}

export function childrenOf(node: SpanNode): SpanNode[] {
  const children: SpanNode[] = [];
  for (let child = node.firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

/** The first `tops` of the nodes are those with no parent in the trace. */
function countMissingParents(nodes: SpanNode[], tops: number): number {
  let missing = 0;
  byId.clear(tops);
  for (let i = 0; i < tops; i++) {
    const { span } = nodes[i] as SpanNode;
    if (!span.isRoot && byId.claim(span.parentHigh, span.parentLow, 0) === ABSENT) missing++;
  }
  return missing;
}

/** A span that no root leads to is in or under a cycle of parent ids. It becomes a root with no children. */
function withoutCycles(all: SpanNode[], reached: SpanNode[]): SpanNode[] {
  const nodes = new Set(reached);
  for (const node of all) {
    if (!nodes.has(node)) node.parent = node.firstChild = node.nextSibling = null;
    nodes.add(node);
  }
  return [...nodes];
}
