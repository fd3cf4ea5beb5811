/** Gives each span its role, and finds the inbound request and the client span that it lies under. */
import { CLOCK_GRAIN_MS, type Role, type SpanNode } from './reading.js';

/** `nodes` come parents first. */
export function assignRoles(nodes: readonly SpanNode[]): void {
  let nested = false;
  for (const node of nodes) {
    place(node);
    nested ||= node.role === 'client' && node.enclosingClient !== null;
  }
  if (!nested) return;
  // A client span around other client spans is a wrapper, unless a server answered it. Then it is a real request, and
  // the span inside it is a side trip, such as fetching a token.
  for (const node of nodes) if (node.innerClients > 0 && node.answers === 0) node.role = 'wrapper';
}

function place(node: SpanNode): void {
  const { parent, site } = node;
  node.role = roleOf(node);
  node.background = site.kind === 'consumer' || (parent ? parent.background : beginsJob(node));
  if (!parent || hasLostServer(node, parent)) return;

  const client = parent.role === 'client' ? parent : parent.role === 'entry' ? null : parent.enclosingClient;
  if (node.role === 'entry') {
    if (site.kind === 'consumer' || !client) return;
    node.enclosingClient = client;
    client.answers++;
    client.answer = node;
    return;
  }
  node.top = parent.top;
  // Context can leak from a finished request into the next, which is then its child and not a part of it.
  node.enclosingClient = client && startsAfter(node, client) ? client.enclosingClient : client;
  if (node.role === 'client' && node.enclosingClient) node.enclosingClient.innerClients++;
}

/** A trace that begins with a client span may be a browser's, so only work with no caller is a job. */
function beginsJob({ span, site }: SpanNode): boolean {
  return span.isRoot && (site.kind === 'internal' || site.kind === 'producer');
}

function roleOf(node: SpanNode): Role {
  const { site, parent } = node;
  const crosses = parent !== null && parent.site.service !== site.service;
  if (site.kind === 'server' || site.kind === 'consumer')
    return parent && !crosses && isSecondLayer(node, parent) ? 'work' : 'entry';
  if (site.kind === 'client') return parent && !crosses && isPhase(node, parent) ? 'work' : 'client';
  if (crosses) return 'entry';
  if (site.kind === 'producer') return 'work';
  if (!parent) return node.span.isRoot ? 'entry' : 'work';
  // Hand-made spans often leave the kind unset. A framework's own spans may repeat the inbound request.
  const asks = site.protocol !== 'other' && (site.peer.address !== '' || site.protocol === 'db');
  return asks && node.span.requestHash !== parent.top.span.requestHash ? 'client' : 'work';
}

/** Two instrumentations of one process may each make a span for one request or one delivery. */
function isSecondLayer({ site, span }: SpanNode, parent: SpanNode): boolean {
  if (parent.role !== 'entry' || parent.site.kind !== site.kind) return false;
  if (site.kind === 'server') return true;
  const isInside = span.startMs < parent.span.endMs;
  return isInside && site.queue === parent.site.queue && span.detailHash === parent.span.detailHash;
}

/** Go's tracing gives the lookup, the connection and the reading of a request client spans of their own. */
function isPhase(node: SpanNode, parent: SpanNode): boolean {
  if (node.site.protocol !== 'other' || node.span.markedAttempt > 0) return false;
  const client = parent.role === 'client' ? parent : parent.role === 'work' ? parent.enclosingClient : null;
  return client !== null && client.site.protocol !== 'other';
}

/**
 * Whether the server span between two services' client spans is missing. If both make the same request, the lower one
 * is a proxy's and nothing is missing.
 */
function hasLostServer(node: SpanNode, parent: SpanNode): boolean {
  return (
    node.role === 'client' &&
    parent.site.kind === 'client' &&
    parent.site.service !== node.site.service &&
    parent.span.requestHash !== node.span.requestHash
  );
}

export function startsAfter({ site, span }: SpanNode, client: SpanNode): boolean {
  return (
    site.service === client.site.service &&
    span.startMs > client.span.endMs - CLOCK_GRAIN_MS &&
    span.endMs > client.span.endMs + CLOCK_GRAIN_MS / 4
  );
}
