/**
 * Follows each failure in one trace down to where it began. A request's error is explained by a call of its own whose
 * last attempt failed, and its timeout by a callee that took up most of the wait.
 */
import type { GraphFlow } from '../graph/graph.js';
import { groupBy, maxOf, minOf, sumOf } from '../lists.js';
import type { Service } from '../names/service.js';
import {
  CLOCK_GRAIN_MS,
  type EntryRequest,
  isFailure,
  type Reading,
  type SeenAttempt,
  type SpanNode,
} from '../reading/reading.js';
import { LONG_WAIT_MS, outlasts } from '../reading/unreported-failures.js';

/** Chains of services are far shorter. A deeper one is blamed in parts. */
const MAX_DEPTH = 64;
const MOST_OF_THE_WAIT = 0.5;

/** One attempt, and the attempt at which its trouble began. */
export interface Link {
  readonly attempt: SeenAttempt;
  readonly flow: GraphFlow;
  /** Null unless it failed, or was too slow for a caller further up. It is the link itself if nothing below explains it. */
  origin: Link | null;
}

export interface Blame {
  /** One for each attempt, in their order. */
  links: Link[];
  /** The requests that have ended, each with the origin of its failure, if it failed. */
  requests: Map<EntryRequest, Link | null>;
}

export type EdgeFilter = (edge: { caller: string; callee: string }) => boolean;

/** What other traces have lately shown. */
export interface OtherTraces {
  /** Callers have lately been served although this flow failed. */
  isOptional(flow: GraphFlow): boolean;
  /** Its callee is failing with no status to show it, so a call that is not retried looks like a success. */
  failsSilently(flow: GraphFlow): boolean;
}

export function blame(
  { nodes, attempts }: Reading,
  flows: readonly GraphFlow[],
  { isOptional, failsSilently }: OtherTraces,
): Blame {
  const links: Link[] = [];
  const requests: Blame['requests'] = new Map();
  /** By the `index` of the inbound request that made them. */
  const callsIn = new Array<Link[] | undefined>(nodes.length);
  const callsOf = new Map<Service, Link[]>();
  for (const attempt of attempts) {
    const link: Link = { attempt, flow: flows[attempt.index] as GraphFlow, origin: null };
    links.push(link);
    const inbound = attempt.kind === 'delivery' ? null : attempt.inbound;
    const request = inbound?.request ?? attempt.node.request;
    if (request) requests.set(request, null);
    if (!inbound) continue;
    // Until the span of the request that made a call has ended, only its service is known.
    const { service } = link.flow.from;
    if (inbound.role !== 'entry' && !request) {
      if (!callsOf.get(service)?.push(link)) callsOf.set(service, [link]);
    } else if (!callsIn[inbound.index]?.push(link)) callsIn[inbound.index] = [link];
  }

  function callsFor(server: SpanNode | null, service: Service): Link[] {
    const known = (server && callsIn[server.index]) ?? [];
    return callsOf.size === 0 ? known : (callsOf.get(service)?.concat(known) ?? known);
  }

  function originOf(link: Link, depth: number): Link {
    if (link.origin) return link.origin;
    link.origin = link;
    const { attempt, flow } = link;
    if (depth > MAX_DEPTH || attempt.denied || isUnreachable(attempt)) return link;
    const calls = callsFor(attempt.server, flow.to.service);
    const waitedMs = attempt.result === 'abandoned' || !attempt.failed ? attempt.span.durationMs : null;
    link.origin = originAmong(calls, attempt.server, waitedMs, depth + 1) ?? link;
    return link.origin;
  }

  function originAmong(
    calls: Link[],
    server: SpanNode | null,
    waitedMs: number | null,
    depth: number,
  ): Link | null {
    if (calls.length === 0) return null;
    const culprit =
      (waitedMs === null ? null : slowest(calls, waitedMs)) ??
      lastFailed(calls, isOptional) ??
      calls.find(({ attempt }) => server && outlasts(attempt, server)) ??
      calls.findLast(({ flow }) => failsSilently(flow));
    return culprit ? originOf(culprit, depth) : null;
  }

  for (const link of links) if (link.attempt.failed || link.attempt.denied) originOf(link, 0);
  for (const link of links) {
    const { attempt, flow } = link;
    // A consumer that asks for a redelivery often reports no error.
    if (attempt.kind === 'delivery' && !link.origin && attempt.number > 1)
      link.origin = originAmong(callsFor(attempt.server, flow.to.service), attempt.server, null, 0);
    const { request } = attempt.node;
    if (request && link.origin && attempt.seenAtCallee) requests.set(request, link.origin);
  }
  for (const [request, origin] of requests) {
    const { span, site } = request.node;
    if (origin || !request.failed) continue;
    const waitedMs = isFailure(span.result) && span.result !== 'abandoned' ? null : span.endMs - span.startMs;
    requests.set(request, originAmong(callsFor(request.node, site.service), request.node, waitedMs, 0));
  }
  return { links, requests };
}

/** Clears the blame for failures on an ignored edge or below one, and for the failures above that they caused. */
export function dropIgnored({ links, requests }: Blame, isIgnored: EdgeFilter): void {
  const ignored = new Set<SeenAttempt | null>();
  for (const { attempt, flow } of links)
    if (ignored.has(attempt.above) || isIgnored(flow.edge)) ignored.add(attempt);
  for (const link of links)
    if (link.origin && (ignored.has(link.origin.attempt) || ignored.has(link.attempt))) link.origin = null;
  for (const [request, origin] of requests)
    if (origin && ignored.has(origin.attempt)) requests.set(request, null);
}

/** A callee that has a span was reached. If that span has a connection error, a handler rethrew it from further down. */
export function isUnreachable({ result, server }: SeenAttempt): boolean {
  return result === 'unreachable' && !server;
}

/** The call failed for good, and the request that made it went on to succeed. */
export function isTolerated(attempt: SeenAttempt): boolean {
  const { inbound, span } = attempt;
  if (!isLost(attempt) || inbound?.role !== 'entry' || isFailure(inbound.span.result)) return false;
  return inbound.span.endMs >= span.endMs && !inbound.request?.failed && !attempt.above?.failed;
}

/** Whether the spans leave open that the trouble of this attempt began further down. */
export function isUnsure(attempt: SeenAttempt): boolean {
  const { server } = attempt;
  if (isUnreachable(attempt)) return false;
  if (!server || attempt.denied) return true;
  // A server's span may end as its caller hangs up, while the calls that it made are still running.
  return (
    attempt.result === 'abandoned' && server.span.endMs - server.span.startMs <= 1.1 * durationOf(attempt)
  );
}

/** The request failed after a long wait, perhaps for a call whose span has yet to come. */
export function mayHaveTimedOut({ result, server }: SeenAttempt): boolean {
  return (
    result === 'abandoned' || (server !== null && server.span.endMs - server.span.startMs >= LONG_WAIT_MS)
  );
}

const durationOf = ({ span }: SeenAttempt) => span.endMs - span.startMs;

/** The last attempt of its call failed. */
const isLost = (attempt: SeenAttempt) => (attempt.failed || attempt.denied) && !attempt.next;

/** The longest attempt, failed ones first, on the callee that took over half of `waitedMs`, backoff included. */
function slowest(calls: Link[], waitedMs: number): Link | null {
  let slowest: Link[] | null = null;
  let longestMs = MOST_OF_THE_WAIT * waitedMs;
  for (const same of groupBy(calls, ({ flow }) => flow.to.service).values()) {
    const first = minOf(same, ({ attempt }) => attempt.span.startMs);
    const extentMs = maxOf(same, ({ attempt }) => attempt.span.endMs) - first;
    const busyMs = sumOf(same, ({ attempt }) => durationOf(attempt) + waitBefore(attempt));
    if (Math.min(extentMs, busyMs) <= longestMs) continue;
    longestMs = Math.min(extentMs, busyMs);
    slowest = same;
  }
  const weight = ({ attempt }: Link) => durationOf(attempt) + (attempt.failed ? waitedMs : 0);
  return slowest?.reduce((most, link) => (weight(link) > weight(most) ? link : most)) ?? null;
}

function waitBefore({ previous, span }: SeenAttempt): number {
  return previous ? span.startMs - previous.span.endMs : 0;
}

/**
 * The latest call whose last attempt failed. An optional one is blamed only if no other failed and no call followed it,
 * which suggests that the request did stop there.
 */
function lastFailed(calls: Link[], isOptional: (flow: GraphFlow) => boolean): Link | null {
  let required: Link | null = null;
  let optional: Link | null = null;
  const later = (link: Link, other: Link | null) =>
    other && other.attempt.span.endMs >= link.attempt.span.endMs ? other : link;
  for (const link of calls) {
    if (!isLost(link.attempt)) continue;
    if (isOptional(link.flow)) optional = later(link, optional);
    else required = later(link, required);
  }
  if (required || !optional) return required;
  const { endMs } = optional.attempt.span;
  const follows = (link: Link) => link !== optional && link.attempt.span.startMs > endMs - CLOCK_GRAIN_MS;
  return calls.some(follows) ? null : optional;
}
