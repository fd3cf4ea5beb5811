/**
 * Finds the spans that are attempts. That is usually each client span, but an SDK may put one client span
 * around several, and gRPC or a proxy may send several requests under one, which only the server records.
 */
import { mix } from '../hash.js';
import type { Node, Role } from './node.js';
import type { Tree } from './tree.js';

/** Start times are often whole milliseconds. */
export const CLOCK_GRAIN_MS = 2;

export function assignRoles(tree: Tree): void {
  const { nodes } = tree;
  for (const node of nodes) place(node);
  for (let i = nodes.length - 1; i >= 0; i--) {
    const node = nodes[i] as Node;
    if (node.parent && node.role !== 'entry' && node.workEndMs > node.parent.workEndMs)
      node.parent.workEndMs = node.workEndMs;
  }
  for (const node of nodes) {
    // One that a server answered is a request itself, and a client inside it is an errand, such as fetching a token.
    if (node.innerClients > 0 && node.answers === 0) node.role = 'wrapper';
    if (node.role === 'client') {
      inheritFromServer(node);
      inheritFromWrapper(node);
    }
    if (node.role === 'client' && node.answers > 1) tree.carriers.push(node);
    if (!isAttempt(node)) continue;
    node.attempt = 1;
    tree.attempts.push(node);
  }
}

function place(node: Node): void {
  const { parent } = node;
  node.role = roleOf(node);
  node.workEndMs = node.endMs;
  node.top = node;
  if (!parent || servesUnseen(node, parent)) return;
  if (node.role !== 'entry') node.top = parent.top;

  const client = parent.role === 'client' ? parent : parent.role === 'entry' ? null : parent.enclosingClient;
  if (node.role === 'entry') {
    if (node.site.kind === 'consumer' || !client) return;

    node.enclosingClient = client;
    client.answers++;
    client.answer = node;
    return;
  }
  // Context can leak from a finished request into the next, which is then its child and not a part of it.
  if (client && startsAfter(node, client)) {
    node.pathHash = client.pathHash;
    node.enclosingClient = client.enclosingClient;
  } else {
    node.pathHash = parent.role === 'entry' ? 0 : pathThrough(parent);
    node.enclosingClient = client;
  }
  if (node.role === 'client' && node.enclosingClient) node.enclosingClient.innerClients++;
}

function roleOf(node: Node): Role {
  const { site, parent } = node;
  if (site.kind === 'server' || site.kind === 'consumer')
    return parent?.role === 'entry' &&
      parent.site.service === site.service &&
      site.kind === 'server' &&
      parent.site.kind === 'server'
      ? 'work'
      : 'entry';
  const crosses = parent !== null && parent.site.service !== site.service;
  if (site.kind === 'client') return parent && !crosses && isPhase(node, parent) ? 'work' : 'client';
  if (crosses) return 'entry';
  if (site.kind === 'producer') return 'work';
  if (!parent) return node.isRoot ? 'entry' : 'work';
  // Hand-made spans often leave the kind unset. A framework's own spans may repeat the inbound request.
  const asks = site.protocol !== 'other' && (site.peer.address !== '' || site.protocol === 'db');
  return asks && node.requestHash !== parent.top.requestHash ? 'client' : 'work';
}

/** Go's tracing gives the lookup, the connection and the reading of a request client spans of their own. */
function isPhase(node: Node, parent: Node): boolean {
  if (node.site.protocol !== 'other' || node.markedAttempt > 0) return false;
  const client = parent.role === 'client' ? parent : parent.role === 'work' ? parent.enclosingClient : null;
  return client !== null && client.site.protocol !== 'other';
}

/** A client under another service's client is a proxy's, unless it asks for something else: then its server span is missing. */
function servesUnseen(node: Node, parent: Node): boolean {
  return (
    node.role === 'client' &&
    parent.site.kind === 'client' &&
    parent.site.service !== node.site.service &&
    parent.requestHash !== node.requestHash
  );
}

function startsAfter(node: Node, client: Node): boolean {
  return (
    node.site.service === client.site.service &&
    node.startMs > client.endMs - CLOCK_GRAIN_MS &&
    node.endMs > client.endMs + CLOCK_GRAIN_MS / 4
  );
}

function pathThrough(node: Node): number {
  const asked = node.role === 'work' ? node.site.nameHash : node.requestHash;
  return mix(mix(node.pathHash, asked), node.detailHash);
}

/** A client span may record no outcome, or only the HTTP 200 that carries a failed RPC. */
function inheritFromServer(node: Node): void {
  const { answer } = node;
  if (node.result !== 'ok' || node.answers !== 1 || !answer?.failed || answer.result === 'abandoned') return;
  const isCarried = node.site.protocol === 'http' && answer.site.protocol === 'rpc';
  if (!isCarried && (node.status >= 0 || answer.status < 0)) return;
  node.result = answer.result;
  node.status = -1;
}

/** Two spans of one attempt, as from two layers of instrumentation, may each know only a part. */
function inheritFromWrapper(node: Node): void {
  const wrapper = node.enclosingClient;
  if (wrapper?.role !== 'wrapper' || wrapper.innerClients > 1) return;
  if (node.result === 'ok' && wrapper.result !== 'ok' && wrapper.site.protocol !== 'http') {
    node.result = wrapper.result;
    node.status = -1;
  }
  if (node.markedAttempt === 0) {
    node.marker = wrapper.marker;
    node.markedAttempt = wrapper.markedAttempt;
  }
  if (node.intervention === 'none') node.intervention = wrapper.intervention;
  node.cooperates ||= wrapper.cooperates;
}

function isAttempt(node: Node): boolean {
  if (node.role === 'client') return node.answers < 2;
  if (node.role !== 'entry' || node.site.kind === 'consumer') return false;
  const client = node.enclosingClient;
  if (client) return client.answers > 1;
  const { parent } = node;
  return parent
    ? parent.site.kind !== 'producer' && parent.site.service !== node.site.service
    : node.site.kind === 'server';
}
