/** Turns the blame in one trace into counts, for each service that is to blame. */
import type { Service } from '../names/service.js';
import { isFailure, type SeenAttempt } from '../reading/reading.js';
import { type Blame, isUnreachable, isUnsure, type Link, mayHaveTimedOut } from './blame.js';
import { Failures, flowIn } from './failures.js';

/** The attempts of one trace whose trouble is blamed on one service. */
interface Blamed {
  service: Service;
  /** The attempts on that service itself. */
  origins: Link[];
  /** The attempts further up that failed because of those. */
  effects: Link[];
}

export function failuresOf({ links, requests }: Blame): Map<Service, Failures> {
  const nodes = firstNodes(links);
  const blamedFor = ({ attempt, flow }: Link) =>
    (nodes.size > 0 && nodes.get(attempt.last)) || flow.to.service;
  const byService = new Map<Service, Blamed>();
  let blamed: Blamed | undefined;
  for (const link of links) {
    if (!link.origin) continue;
    const service = blamedFor(link.origin);
    if (blamed?.service !== service) {
      blamed = byService.get(service) ?? { service, origins: [], effects: [] };
      byService.set(service, blamed);
    }
    (link.origin === link ? blamed.origins : blamed.effects).push(link);
  }
  const all = new Map<Service, Failures>();
  for (const [service, blamed] of byService) {
    const failures = count(blamed, links);
    failures.traces.unfinished = requests.size === 0 ? 1 : 0;
    for (const [{ node }, origin] of requests) {
      const entry = failures.entry(node.site.endpoint, node.background);
      if (!origin || blamedFor(origin) !== service) continue;
      entry.fatal += node.span.weight;
      entry.fatalTraces = failures.traces.fatal = 1;
    }
    all.set(service, failures);
  }
  return all;
}

/**
 * A call that fails at every node of a cluster is one failure. It is counted at the node that was named first, so that
 * sparse failures add up in one place. The key is the call's last attempt.
 */
function firstNodes(links: Link[]): Map<SeenAttempt, Service> {
  const nodes = new Map<SeenAttempt, Service>();
  for (const { attempt, flow } of links)
    if (attempt.next && attempt.last.failed) {
      const other = nodes.get(attempt.last) ?? links[attempt.last.index]?.flow.to.service;
      const own = flow.to.service;
      if (other !== own) nodes.set(attempt.last, other && other.id < own.id ? other : own);
    }
  return nodes;
}

function count({ origins, effects }: Blamed, links: Link[]): Failures {
  const failures = new Failures();
  const retried = origins.concat(effects).filter(({ attempt }) => isRetried(attempt));
  const isRestrained =
    origins.some(({ attempt }) => attempt.denied || attempt.span.heldMs > 0) ||
    (retried.length > 0 ? retried : origins).every(({ attempt }) => attempt.isProtected);
  const isRetriedAbove = effects.some(({ attempt }) => isRetried(attempt));

  for (const link of effects) if (link.attempt.hasCaller) countAttempt(failures.hops, link);
  for (const link of origins) {
    const { attempt } = link;
    if (!attempt.hasCaller) continue;
    const counts = countAttempt(failures.roots, link);
    const { weight } = attempt.span;
    // An attempt under a retry further up counts as this fault's extra load only if this fault caused a retry up there.
    // Otherwise another dependency's fault did.
    const isExtra = attempt.retry !== null || (isRetriedAbove && attempt.node.extra);
    // A retry that succeeds at another node is no load on this one.
    const cameBack = isRecovered(attempt) && links[attempt.next?.index ?? -1]?.flow.edge === link.flow.edge;
    const extra = weight * (Number(isExtra && !attempt.denied) + attempt.unseenRetries + Number(cameBack));
    counts.extra += extra;
    if (attempt.denied && isExtra) counts.deniedExtra += weight;
    if (wouldBeDenied(attempt)) counts.wouldDeny += weight;
    if (!isRestrained) continue;
    counts.restrainedExtra += extra;
    if (!isExtra) counts.restrainedOrdinary += weight;
  }
  // When a retry further up succeeds, it has called this service once more. That call succeeded, so it is not among the
  // `origins`, and its extra load is added here.
  for (const { attempt, origin } of effects) {
    const counts = origin && isRecovered(attempt) && failures.roots.get(origin.flow);
    if (!counts) continue;
    counts.extra += attempt.span.weight;
    if (isRestrained) counts.restrainedExtra += attempt.span.weight;
  }

  const { traces } = failures;
  const sent = origins.filter(({ attempt }) => !attempt.denied);
  traces.failing = 1;
  traces.weight = (origins[0] as Link).attempt.span.weight;
  traces.sent = Number(sent.length > 0);
  traces.repeating = Number(origins.length > 1 || sent.length === 0 || sent[0]?.attempt.unseenRetries !== 0);
  const continued = retried.find(({ attempt }) => attempt.retry && !attempt.previous)?.attempt;
  traces.continued = Number(continued !== undefined);
  // Each try of an outside client is a trace. Only its first retry counts, so one looping client opens no incident.
  const isSameClient = continued?.from === null && continued.number > 2;
  traces.retrying = Number(retried.length > 0 && !isRestrained && !isSameClient);
  traces.unreachable = Number(sent.some(({ attempt }) => isUnreachable(attempt)));
  traces.silent = Number(sent.some(({ attempt }) => attempt.failed && !isFailure(attempt.span.result)));
  traces.unsure = Number(origins.every(({ attempt }) => isUnsure(attempt)));
  traces.unanswered = Number(sent.every(({ attempt }) => mayHaveTimedOut(attempt)));
  return failures;
}

function countAttempt(flows: Failures['roots'], { attempt, flow }: Link) {
  const counts = flowIn(flows, flow);
  const { weight, startMs, sentAtMs, heldMs } = attempt.span;
  const { unseenRetries } = attempt;
  counts.traces = 1;
  counts.retrier ??= attempt.retrier ?? attempt.next?.retrier ?? null;
  if (heldMs > 0) counts.held += weight;
  counts.firstMs = Math.min(counts.firstMs, startMs);
  counts.lastMs = Math.max(counts.lastMs, sentAtMs);
  if (attempt.denied) {
    counts.denied += weight;
    return counts;
  }
  const recovered = Number(isRecovered(attempt));
  counts.failures += weight * (1 + unseenRetries);
  counts.retries += weight * (Number(attempt.number > 1) + unseenRetries + recovered);
  counts.recoveries += weight * recovered;
  counts.maxAttempts = Math.max(counts.maxAttempts, attempt.number + unseenRetries + recovered);
  if (!attempt.failed && !attempt.node.extra) counts.slow += weight;
  if (attempt.refused) counts.refused += weight;
  return counts;
}

function isRetried({ retry, next, denied, unseenRetries }: SeenAttempt): boolean {
  return (retry !== null && !denied) || (next !== null && !next.denied) || unseenRetries > 0;
}

function isRecovered({ next }: SeenAttempt): boolean {
  return next !== null && !next.failed && !next.denied;
}

const MAX_HOPS = 64;

/** Whether `protect` would have denied this attempt, or one further up that led to it. */
function wouldBeDenied(attempt: SeenAttempt): boolean {
  let hop: SeenAttempt | null = attempt;
  for (let hops = 0; hop && hops < MAX_HOPS; hops++, hop = hop.above)
    if (hop.marks.intervention === 'would-deny') return true;
  return false;
}
