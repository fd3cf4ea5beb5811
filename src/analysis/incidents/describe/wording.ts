/** An incident's summary, and its phrases. They must be clear to someone who has just been woken by the page. */
import {
  counted,
  formatDuration,
  formatList,
  formatShare,
  formatTimes,
} from '../../../conventions/format.js';
import { worstCase } from '../../graph/worst-case.js';
import { type Incident, type IncidentHop, isAddress } from '../../incident.js';
import { groupBy } from '../../lists.js';
import { LATE_SECONDS } from '../thresholds.js';

const SYMPTOM_WORDS = { failing: 'failing', slow: 'slow', shedding: 'shedding load' };
/** A route is named if its share of failures is this many times that of all requests. */
const WORSE_ROUTE = 1.5;

export const causeOf = ({ deeperCause, rootCause }: Incident) => deeperCause ?? rootCause;

export function summary(incident: Incident): string {
  const cause = causeOf(incident);
  // An address alone does not tell a reader what has broken.
  const broke = (isAddress(cause) && incident.failure) || `${cause} is ${SYMPTOM_WORDS[incident.symptom]}`;
  const harm = harmClause(incident, 'fail');
  if (incident.kind === 'suspected') {
    const climb = `arrivals at ${incident.path[0]} have climbed to ${formatTimes(incident.growth)} their usual rate`;
    return `${broke} and ${climb}, probably from untraced clients that retry; ${harm}.`;
  }
  if (incident.kind === 'contained') {
    const restraint = incident.denied
      ? `the agents have kept ${counted(incident.denied, 'try', 'tries')} off the network`
      : 'its callers are not multiplying the load';
    return `${broke}, and the storm is contained: ${restraint}; ${harm}.`;
  }
  const worst = worstCase(incident.hops);
  const outlook =
    worst >= 2 * (incident.amplification ?? 1)
      ? ` (worst case ${atLeast(incident.amplificationIsFloor, formatTimes(worst))})`
      : '';
  return `${broke} and retries by ${retriers(incident)} multiply its load ${amplificationOf(incident)}${outlook}; ${harm}.`;
}

/** The summary of an incident that is over. */
export function conclusion(incident: Incident, hasRecovered: boolean): string {
  const cause = causeOf(incident);
  const lasted =
    lastedText(incident) + (endedUnseen(incident) ? ' (it ended while the collector was down)' : '');
  const end = hasRecovered
    ? `${cause} has recovered, after failing for ${lasted}.`
    : `${cause} failed for ${lasted}, and since then no call to it has been seen to succeed.`;
  const load =
    incident.kind === 'suspected'
      ? `arrivals at ${incident.path[0]} climbed${incident.growth ? ` to ${formatTimes(incident.growth)} their usual rate` : ''}, probably from untraced clients that retry`
      : (incident.amplification ?? 0) > 1
        ? `retries by ${retriers(incident)} multiplied its load ${amplificationOf(incident)}`
        : 'the storm was contained';
  return `${end} At the peak, ${load}; ${harmClause(incident, 'failed')}.`;
}

type Times = Pick<Incident, 'startedAtMs' | 'lastFailureAtMs' | 'gaps'>;

export function lastedText(incident: Times): string {
  return atLeast(endedUnseen(incident), formatDuration(incident.lastFailureAtMs - incident.startedAtMs));
}

/** Whether the fault ended at an unknown time: it was failing as the collector went down, and not since its return. */
function endedUnseen({ lastFailureAtMs, gaps }: Times): boolean {
  return gaps.some(
    ({ reason, fromMs, toMs }) =>
      reason === 'collector-down' &&
      lastFailureAtMs >= fromMs - LATE_SECONDS * 1000 &&
      lastFailureAtMs < toMs,
  );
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

/** Who makes an edge's retries, which is not always its caller. */
function actorOf({ caller, callee, retrier }: IncidentHop): string {
  if (retrier?.by === 'outside') return 'outside clients';
  return retrier?.by === 'proxy' && !retrier.unconfirmed ? `a proxy or mesh in front of ${callee}` : caller;
}

export function edgeText(edge: IncidentHop): string {
  const actor = actorOf(edge);
  return edge.retrier?.by === 'proxy' && actor !== edge.caller ? actor : `${actor} → ${edge.callee}`;
}

/** Lists who retries. A service that retries on several edges is named once, with the edge that has most retries. */
function retriers({ callers, amplificationIsFloor }: Incident): string {
  const notable = callers.filter(({ amplification }) => amplification !== 1);
  const names = [...groupBy(notable.length > 0 ? notable : callers, actorOf)].map(([actor, [edge]]) => {
    const { amplification, maxAttempts } = edge as IncidentHop;
    const isFloor = amplificationIsFloor && (amplification ?? 0) < maxAttempts;
    return `${actor} (${amplification ? `${atLeast(isFloor, formatTimes(amplification))}, ` : ''}up to ${attemptsOf(edge as IncidentHop)})`;
  });
  return formatList(names) || 'its callers';
}

function harmClause(incident: Incident, verb: 'fail' | 'failed'): string {
  const { userFailureShare: share, affected, worstEntry } = incident;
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
