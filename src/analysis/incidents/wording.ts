/** What an incident says to someone who was asleep a minute ago. */
import { counted, formatDuration, formatList, formatShare, formatTimes } from '../../conventions/format.js';
import { redeliveryAdvice } from '../findings/redelivery-advice.js';
import { worstCase } from '../graph/worst-case.js';
import type { Incident, IncidentHop } from '../incident.js';
import { groupBy } from '../lists.js';
import type { Details } from './figures.js';

const SYMPTOMS = { failing: 'failing', slow: 'slow', shedding: 'shedding load' };
/** A route is named if it suffers this many times more than the whole. */
const WORSE_ROUTE = 1.5;

export function summary(incident: Incident, details: Details): string {
  const broke = `${details.cause} is ${SYMPTOMS[details.symptom]}`;
  const harm = harmClause(incident, details.worstEntry, 'fail');
  if (incident.kind === 'suspected') {
    const climb = `arrivals at ${incident.path[0]} have climbed to ${formatTimes(incident.growth)} their usual rate`;
    return `${broke} and ${climb}, probably from untraced clients that retry; ${harm}.`;
  }
  if (incident.kind === 'contained') {
    const held = incident.denied
      ? `the agents have kept ${counted(incident.denied, 'try', 'tries')} off the network`
      : 'its callers are not multiplying the load';
    return `${broke}, and the storm is contained: ${held}; ${harm}.`;
  }
  const worst = worstCase(incident.hops);
  const outlook =
    worst >= 2 * (incident.amplification ?? 1)
      ? ` (worst case ${atLeast(incident.amplificationIsFloor, formatTimes(worst))})`
      : '';
  return `${broke} and retries by ${retriers(incident)} multiply its load ${amplificationOf(incident)}${outlook}; ${harm}.`;
}

/** The summary of an incident that is over. */
export function conclusion(incident: Incident, details: Details | null, hasRecovered: boolean): string {
  const cause = details?.cause ?? incident.rootCause;
  const lasted = formatDuration(incident.lastFailureAtMs - incident.startedAtMs);
  const end = hasRecovered
    ? `${cause} has recovered, after failing for ${lasted}.`
    : `${cause} failed for ${lasted}, and since then no call to it has been seen to succeed.`;
  const load =
    incident.kind === 'suspected'
      ? `arrivals at ${incident.path[0]} climbed${incident.growth ? ` to ${formatTimes(incident.growth)} their usual rate` : ''}, probably from untraced clients that retry`
      : (incident.amplification ?? 0) > 1
        ? `retries by ${retriers(incident)} multiplied its load ${amplificationOf(incident)}`
        : 'the storm was contained';
  return `${end} At the peak, ${load}; ${harmClause(incident, details?.worstEntry ?? null, 'failed')}.`;
}

const atLeast = (isFloor: boolean, figure: string) => (isFloor ? `at least ${figure}` : figure);

export function amplificationOf(incident: Pick<Incident, 'amplification' | 'amplificationIsFloor'>): string {
  return atLeast(incident.amplificationIsFloor, formatTimes(incident.amplification));
}

export function failureShareOf(
  incident: Pick<Incident, 'userFailureShare' | 'userFailureShareIsFloor'>,
): string {
  return atLeast(incident.userFailureShareIsFloor, formatShare(incident.userFailureShare));
}

export function attemptsOf({ kind, maxAttempts }: IncidentHop): string {
  return kind === 'delivery'
    ? counted(maxAttempts, 'delivery', 'deliveries')
    : counted(maxAttempts, 'attempt');
}

/** A service that retries on several edges is named once, with its largest. */
function retriers({ callers, amplificationIsFloor }: Incident): string {
  const notable = callers.filter(({ amplification }) => amplification !== 1);
  const names = [...groupBy(notable.length > 0 ? notable : callers, ({ caller }) => caller)].map(
    ([caller, [edge]]) => {
      const { amplification, maxAttempts } = edge as IncidentHop;
      const isFloor = amplificationIsFloor && (amplification ?? 0) < maxAttempts;
      return `${caller} (${amplification ? `${atLeast(isFloor, formatTimes(amplification))}, ` : ''}up to ${attemptsOf(edge as IncidentHop)})`;
    },
  );
  return formatList(names) || 'its callers';
}

function harmClause(incident: Incident, worstEntry: Details['worstEntry'], verb: 'fail' | 'failed'): string {
  const { userFailureShare: share, affected } = incident;
  const one = affected === 'jobs' ? 'job run' : 'user request';
  if (share === null)
    return verb === 'fail' ? 'the effect on users is not known yet' : 'the effect on users is not known';
  if (share === 0) return `no ${one} ${verb === 'fail' ? 'has been' : 'was'} seen to fail from it`;
  const route =
    worstEntry && worstEntry.share > WORSE_ROUTE * share
      ? ` (${atLeast(incident.userFailureShareIsFloor && worstEntry.share < 1, formatShare(worstEntry.share))} of ${worstEntry.operation} at ${worstEntry.service})`
      : '';
  return `${failureShareOf(incident)} of ${one}s ${verb}${route}`;
}

export function advice(incident: Incident, { cause, symptom, recoveryShare }: Details): string[] {
  const repair =
    symptom === 'shedding'
      ? `${cause} is defending itself: leave its shedding on, and give it capacity or less work.`
      : `Restore ${cause}: check its health, its capacity and its last deployment.`;
  if (incident.kind === 'contained')
    return [repair, 'Leave the retry limits alone: they keep the load down.'];
  const scaling = `Do not scale up the callers: more instances send ${cause} more retries.`;
  if (incident.kind === 'suspected')
    return [
      repair,
      `Shed load at ${incident.path[0]} with 503 and Retry-After, so that clients slow down.`,
      scaling,
    ];
  if (recoveryShare !== null) {
    const saved = `${formatShare(recoveryShare)} of them succeed, and without them those calls would fail`;
    return [repair, `Leave the retries on: ${saved}.`, scaling];
  }
  const protect = `Set the agents' mode to protect: it would have denied ${counted(incident.wouldDeny, 'attempt')} so far.`;
  return [...cuts(incident), repair, scaling, ...(incident.wouldDeny > 0 ? [protect] : [])];
}

function cuts({ hops, callers, cutFirst }: Incident): string[] {
  const isEdge = (hop: IncidentHop, edge: Incident['cutFirst']) =>
    hop.caller === edge?.caller && hop.callee === edge.callee;
  const queues = callers
    .filter(({ kind }) => kind === 'delivery')
    .map(
      ({ caller, callee, queueSystem }) =>
        `Limit the redeliveries of ${caller} to ${callee}: ${redeliveryAdvice(queueSystem)}.`,
    );
  const index = hops.findIndex((hop) => isEdge(hop, cutFirst));
  const gain =
    index < 0
      ? ''
      : `: that takes the worst case of its chain from ${formatTimes(worstCase(hops))} to ${formatTimes(worstCase(hops, index))}`;
  const first =
    cutFirst && hops[index]?.kind !== 'delivery'
      ? [`Cut the retries of ${cutFirst.caller} → ${cutFirst.callee} first${gain}.`]
      : [];
  const others = callers
    .filter(
      (edge) => edge.kind !== 'delivery' && !isEdge(edge, cutFirst) && !hops.some((hop) => isEdge(hop, edge)),
    )
    .map(({ caller, callee }) => `${caller} → ${callee}`);
  return [...first, ...queues, ...(others.length > 0 ? [`Then cut those of ${formatList(others)}.`] : [])];
}
