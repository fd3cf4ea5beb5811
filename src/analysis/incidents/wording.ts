/** What an incident says to someone who was asleep a minute ago. */
import { bestCut, worstCase } from '../graph/worst-case.js';
import type { Incident } from '../incident.js';
import type { Hop } from '../results.js';
import { count, list, percent, times } from '../wording.js';
import type { Storm } from './storm.js';

const retrying = (hops: Hop[]) => hops.filter((hop) => hop.maxAttempts > 1);

export function summary(incident: Incident, storm: Storm): string {
  const { rootCause, amplification, hops, path } = incident;
  const broke = `${rootCause} is ${storm.shedding ? 'shedding load' : 'failing'}`;
  const users = userClause(incident, storm);
  if (incident.kind === 'suspected') {
    const climb = `arrivals at ${path[0]} have climbed to ${times(storm.growth ?? 1)} their usual rate`;
    return `${broke} and ${climb}, probably from untraced clients that retry; ${users}.`;
  }
  if (incident.kind === 'contained') {
    const held = storm.denied
      ? `the agents have kept ${count(storm.denied)} tries off the network`
      : 'its callers are not multiplying the load';
    return `${broke}, and the storm is contained: ${held}; ${users}.`;
  }
  const callers = list(retrying(hops).map((hop) => hop.caller)) || 'its callers';
  const load = loadClause(amplification, storm.growth, worstCase(hops));
  return `${broke} and retries by ${callers} multiply ${load}; ${users}.`;
}

/** Amplification runs behind a young storm, so what else is known of the load is given beside it. */
function loadClause(amplification: number | null, growth: number | null, worst: number): string {
  if (amplification === null) return 'its load';
  if (growth !== null && growth >= 2 * amplification)
    return `its load at least ${times(amplification)} (it gets ${times(growth)} its usual traffic)`;
  return `its load ${times(amplification)}${worst >= 2 * amplification ? ` (worst case ${times(worst)})` : ''}`;
}

function userClause({ userFailureShare: share }: Incident, { worstEntry }: Storm): string {
  if (share === null) return 'the effect on users is not known yet';
  if (share === 0) return 'no user request has been seen to fail from it';
  const route =
    worstEntry && worstEntry.failureShare > 1.5 * share
      ? ` (${percent(worstEntry.failureShare)} of ${worstEntry.operation} at ${worstEntry.service})`
      : '';
  return `${percent(share)} of user requests fail${route}`;
}

export function advice({ kind, rootCause, hops, path }: Incident, storm: Storm): string[] {
  const repair = storm.shedding
    ? `${rootCause} is defending itself: leave its shedding on, and give it capacity or less work.`
    : `Restore ${rootCause}: check its health, its capacity and its last deployment.`;
  if (kind === 'contained') return [repair, 'Leave the retry limits alone: they keep the load down.'];
  const scaling = `Do not scale up the callers: more instances send ${rootCause} more retries.`;
  if (kind === 'suspected')
    return [repair, `Shed load at ${path[0]} with 503 and Retry-After, so that clients slow down.`, scaling];

  const cut = bestCut(hops);
  const steps = [repair, scaling];
  if (cut) {
    const gain = `from ${times(worstCase(hops))} to ${times(cut.worstCase)}`;
    steps.unshift(
      `Cut the retries of ${cut.hop.caller} → ${cut.hop.callee} first: that takes the worst case ${gain}.`,
    );
  }
  if (storm.wouldDeny > 0)
    steps.push(
      `Set the agents' mode to protect: it would have denied ${count(storm.wouldDeny)} of these attempts.`,
    );
  return steps;
}
