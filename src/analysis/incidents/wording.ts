/** What an incident says to someone who was asleep a minute ago. */
import type { Incident } from '../incident.js';
import type { Hop } from '../results.js';
import type { Storm } from './storm.js';

export function percent(share: number): string {
  return share > 0 && share < 0.01 ? 'under 1%' : `${Math.round(share * 100)}%`;
}

export function times(factor: number): string {
  return `${factor >= 10 ? Math.round(factor) : factor}×`;
}

export function list(names: readonly string[]): string {
  const shown = names.length > 5 ? [...names.slice(0, 4), `${names.length - 4} more`] : names;
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}`;
}

const retrying = (hops: Hop[]) => hops.filter((hop) => hop.maxAttempts > 1);

/** The hop that multiplies most. Of equals, the outermost: a retry is cheapest next to the failure. */
export function cutFirst(hops: Hop[]): Hop | undefined {
  return retrying(hops).toSorted((a, b) => b.maxAttempts - a.maxAttempts)[0];
}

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
      ? `the agents have kept ${storm.denied} tries off the network`
      : 'its callers are not multiplying the load';
    return `${broke}, and the storm is contained: ${held}; ${users}.`;
  }
  const callers = list(retrying(hops).map((hop) => hop.caller)) || 'its callers';
  const load = loadClause(amplification, storm.growth);
  return `${broke} and retries by ${callers} multiply ${load}; ${users}.`;
}

function loadClause(amplification: number | null, growth: number | null): string {
  if (amplification === null) return 'its load';
  if (growth === null || growth < 2 * amplification) return `its load ${times(amplification)}`;
  return `its load at least ${times(amplification)} (it gets ${times(growth)} its usual traffic)`;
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

  const cut = cutFirst(hops);
  const worstCase = hops.reduce((product, hop) => product * hop.maxAttempts, 1);
  const steps = [repair, scaling];
  if (cut) {
    const gain = `from ${times(worstCase)} to ${times(worstCase / cut.maxAttempts)}`;
    steps.unshift(
      `Cut the retries of ${cut.caller} → ${cut.callee} first: that takes the worst case ${gain}.`,
    );
  }
  if (storm.wouldDeny > 0)
    steps.push(`Set the agents' mode to protect: it would have denied ${storm.wouldDeny} of these attempts.`);
  return steps;
}
