/** What to do about an incident, the most useful step first. */
import { counted, formatShare, formatTimes } from '../../../conventions/format.js';
import { retryAdvice } from '../../../conventions/retriers.js';
import { redeliveryAdvice } from '../../findings/redelivery-advice.js';
import { worstCase } from '../../graph/worst-case.js';
import type { Incident, IncidentHop } from '../../incident.js';
import { isSameEdge } from './paths.js';
import { causeOf, edgeText } from './wording.js';

/** Edges after the first that get a step of their own. */
const MAX_FURTHER_CUTS = 5;

export function advice(incident: Incident): string[] {
  const { kind, recoveryShare, wouldDeny } = incident;
  const cause = causeOf(incident);
  const isOver = incident.status === 'resolved';
  const repair = isOver
    ? `Find out why ${cause} failed: check its health, its capacity and its deployments at the time.`
    : incident.symptom === 'shedding'
      ? `${cause} is defending itself: leave its shedding on, and give it capacity or less work.`
      : `Restore ${cause}: check its health, its capacity and its last deployment.`;
  const whileFiring = (step: string) => (isOver ? [] : [step]);
  if (kind === 'contained') {
    const keep = `Keep any order or protect in force until ${cause} has recovered: without it the retries come back.`;
    return [repair, ...(incident.denied > 0 ? whileFiring(keep) : [])];
  }
  const scaling = whileFiring(`Do not scale up the callers: more instances send ${cause} more retries.`);
  if (kind === 'suspected')
    return [
      repair,
      `Shed load at ${incident.path[0]} with 503 and Retry-After, so that clients slow down.`,
      ...scaling,
    ];
  if (recoveryShare !== null) {
    const saved = `${formatShare(recoveryShare)} of them succeed, and without them those calls would fail`;
    return [repair, `Leave the retries on: ${saved}.`, ...scaling];
  }
  const protect = `Set the agents' mode to protect: it would have denied ${counted(wouldDeny, 'attempt')}${isOver ? '' : ' so far'}.`;
  return [...cuts(incident), repair, ...scaling, ...(wouldDeny > 0 ? [protect] : [])];
}

/** A chain needs retries on one hop at most: the last keeps one retry, and those above it none. */
function cuts(incident: Incident): string[] {
  const { hops, callers, cutFirst } = incident;
  const isFirst = (edge: IncidentHop) => cutFirst !== null && isSameEdge(edge, cutFirst);
  const first = callers.find(isFirst) ?? hops.find(isFirst);
  const others = callers.filter((edge) => !isFirst(edge)).slice(0, MAX_FURTHER_CUTS);
  return [...(first ? [first] : []), ...others].map((edge) => {
    const { caller, callee, kind, queueSystem, retrier, maxAttempts } = edge;
    if (kind === 'delivery') {
      const call = retrier?.location ? ` Each repeats the call at ${retrier.location}.` : '';
      return `Limit the redeliveries of ${caller} to ${callee}: ${redeliveryAdvice(queueSystem)}.${call}`;
    }
    const isLast = !callers.some((other) => other.caller === callee);
    const how = retrier ? retryAdvice(retrier, isLast && maxAttempts > 2 ? 2 : 1) : '';
    if (edge !== first) return `Then cut those of ${edgeText(edge)}${how && `: ${how}`}.`;
    const index = hops.findIndex(isFirst);
    const [before, after] = [worstCase(hops), worstCase(hops, index)];
    const gain = `Without them, the worst case of the chain falls from ${formatTimes(before)} to ${formatTimes(after)}.`;
    return `Cut the retries of ${edgeText(edge)} first${how && `: ${how}`}.${after < before ? ` ${gain}` : ''}`;
  });
}
