/** Decides which attempts of a trace are retries, by gathering those that could belong to one call. */
import { mix } from '../hash.js';
import { unpackCarriers } from './carriers.js';
import { followMarkers, isMarkedResend } from './markers.js';
import { byStart, type Node } from './node.js';
import { NodeIndex } from './node-index.js';
import { matchRepeats } from './repeats.js';
import { NOISE_MS } from './rhythm.js';
import type { Tree } from './tree.js';

const SHORT_LIST = 8;
const index = new NodeIndex();

/** With `complete`, no more spans are expected. */
export function findRetries(tree: Tree, complete: boolean): void {
  // With no client of theirs in the trace, server spans under different missing parents may be one client's attempts.
  const serversOnly = complete && tree.missingParents > 1 && !hasTracedCaller(tree);
  const { attempts, carriers } = tree;
  for (const carrier of carriers) carrier.attempt = 1;
  const requests = carriers.length > 0 ? [...attempts, ...carriers] : attempts;
  if (requests.some(isMarkedResend))
    for (const first of gather(requests, serversOnly, false)) followMarkers(listFrom(first));
  for (const first of gather(requests, serversOnly, true)) {
    if (!first.nextAlike) {
      if (first.result === 'ok') first.site.routine.noteSingle();
    } else if (isWorthMatching(first)) matchRepeats(listFrom(first));
  }
  if (carriers.length > 0) unpackCarriers(tree);
}

/** Marks retries and all that they caused. */
export function markExtra(tree: Tree): void {
  for (const node of tree.nodes) {
    node.extra = node.isRetry || (node.parent?.extra ?? false);
    const { previous } = node;
    if (!previous || node.calleeKnown === previous.calleeKnown) continue;
    // An instance that never answered is named by the one that did.
    if (previous.calleeKnown) nameLike(previous, node);
    else for (let at: Node | null = previous; at && !at.calleeKnown; at = at.previous) nameLike(node, at);
  }
}

function nameLike(known: Node, unknown: Node): void {
  unknown.to = known.to;
  unknown.calleeKnown = true;
}

/** Chains together the attempts of one inbound request, or only those that look the same, and returns the heads. */
function gather(requests: Node[], serversOnly: boolean, byRequest: boolean): Node[] {
  const heads: Node[] = [];
  index.clear(requests.length);
  for (const node of requests) {
    if (node.denied) continue;
    // A server sees a fan-out arrive one by one, so this is safe only for a request that its URL identifies.
    const scope = serversOnly && !node.parent && !node.site.opaque ? 0 : scopeOf(node);
    const head = byRequest
      ? index.claim(mix(scope, detailOf(node)), node.requestHash, node)
      : index.claim(scope, 0, node);
    node.nextAlike = head ? head.nextAlike : null;
    if (head) head.nextAlike = node;
    else heads.push(node);
  }
  return heads;
}

/** The inbound request, or the missing span under which it must lie. Server spans are compared under their parent. */
function scopeOf(node: Node): number {
  if (node.role === 'entry' && node.enclosingClient)
    return ~mix(node.enclosingClient.idHigh, node.enclosingClient.idLow);
  const top = node.role === 'entry' ? (node.parent?.top ?? node) : node.top;
  return top.role === 'entry' && top !== node
    ? mix(top.idHigh, top.idLow)
    : mix(top.parentHigh, top.parentLow);
}

/** Where the request itself says little, the application's attributes on it and around it tell calls apart. */
function detailOf(node: Node): number {
  if (node.role === 'entry') return node.site.opaque && !node.enclosingClient ? mix(1, node.detailHash) : 1;
  return node.site.opaque ? mix(node.pathHash, node.detailHash) : 0;
}

function hasTracedCaller(tree: Tree): boolean {
  const orphaned = new Set(
    tree.attempts.filter((node) => node.role === 'entry' && !node.parent).map((node) => node.to?.service),
  );
  return tree.attempts.some(
    (node) => (node.role !== 'entry' || node.parent) && orphaned.has(node.to?.service),
  );
}

/** Requests that all succeeded hold no retry, but may show that their site is a loop. */
function isWorthMatching(first: Node): boolean {
  if (!first.site.opaque || first.site.loopGapMs(first.requestHash) >= NOISE_MS) return true;
  for (let node: Node | null = first; node; node = node.nextAlike) if (node.result !== 'ok') return true;
  return false;
}

/** Nearly all of these lists are short, and the built-in sort costs more to start than to run on them. */
function sortedByStart(nodes: Node[]): Node[] {
  if (nodes.length > SHORT_LIST) return nodes.sort(byStart);
  for (let i = 1; i < nodes.length; i++) {
    const node = nodes[i] as Node;
    let at = i;
    for (; at > 0 && byStart(nodes[at - 1] as Node, node) > 0; at--) nodes[at] = nodes[at - 1] as Node;
    nodes[at] = node;
  }
  return nodes;
}

function listFrom(first: Node): Node[] {
  const nodes: Node[] = [];
  for (let node: Node | null = first; node; node = node.nextAlike) nodes.push(node);
  // Servers' clocks may disagree, but under one client span a success can only have come last.
  if (first.role !== 'entry' || !first.enclosingClient) return sortedByStart(nodes);
  return nodes.sort((a, b) => Number(a.result === 'ok') - Number(b.result === 'ok') || byStart(a, b));
}
