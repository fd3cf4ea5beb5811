/** Notes on what was going on around a storm. Each has a key, so that a later wording replaces an earlier one. */
import type { Deployment } from '../activity.js';
import type { Incident } from '../incident.js';
import { groupBy, minOf } from '../lists.js';
import { list } from '../wording.js';
import type { Storm } from './storm.js';
import { EXPORT_ROUND_MS } from './thresholds.js';

const RECENT_DEPLOYMENT_MS = 10 * 60_000;
const LIVE_INSTANCE_MS = 15_000;

export type Note = [key: string, text: string];

interface Scene {
  incident: Incident;
  storm: Storm;
  deployments: Deployment[];
  partial: boolean;
  nowMs: number;
}

export function circumstances(scene: Scene): Note[] {
  return [newVersions, scaledCallers, shedding, otherCause, partialCounts].flatMap((note) => note(scene));
}

function newVersions({ incident, deployments }: Scene): Note[] {
  const involved = new Set([
    ...incident.path,
    ...incident.edges.flatMap((edge) => [edge.caller, edge.callee]),
  ]);
  const firstSeenMs = ({ instances }: Deployment) => minOf(instances, (instance) => instance.firstSeenMs);
  const versioned = deployments.filter(({ service, version }) => version && involved.has(service));
  return [...groupBy(versioned, ({ service }) => service)].flatMap(([service, versions]): Note[] => {
    const [latest, previous] = versions
      .filter((version) => firstSeenMs(version) <= incident.startedAtMs + EXPORT_ROUND_MS)
      .sort((a, b) => firstSeenMs(b) - firstSeenMs(a));
    // Versions that were both there when we began to watch say nothing of a deployment.
    if (!latest || !previous || firstSeenMs(latest) - firstSeenMs(previous) < 2000) return [];
    const leadMs = incident.startedAtMs - firstSeenMs(latest);
    if (leadMs > RECENT_DEPLOYMENT_MS) return [];
    const lead = leadMs < 120_000 ? `${Math.round(leadMs / 1000)} s` : `${Math.round(leadMs / 60_000)} min`;
    const when = leadMs < 1000 ? 'as the storm began' : `${lead} before the storm began`;
    const change = `${service} went from version ${previous.version} to ${latest.version}`;
    return [[`version ${service}`, `${change} ${when}. Consider rolling it back.`]];
  });
}

function scaledCallers({ incident, deployments, nowMs }: Scene): Note[] {
  const callers = new Set(incident.edges.map((edge) => edge.caller));
  const relevant = deployments.filter(({ service }) => callers.has(service));
  return [...groupBy(relevant, ({ service }) => service)].flatMap(([service, versions]): Note[] => {
    const instances = versions.flatMap((version) => version.instances);
    const old = instances.filter(
      ({ firstSeenMs, lastSeenMs }) =>
        firstSeenMs <= incident.startedAtMs + 1000 &&
        lastSeenMs >= incident.startedAtMs - 4 * LIVE_INSTANCE_MS,
    );
    const added = instances.filter(
      ({ firstSeenMs, lastSeenMs }) =>
        firstSeenMs > incident.startedAtMs + 1000 && lastSeenMs >= nowMs - LIVE_INSTANCE_MS,
    );
    // An instance that stopped when a new one came was replaced, not joined.
    const joinedAtMs = minOf(added, (instance) => instance.firstSeenMs);
    const now = added.length + old.filter(({ lastSeenMs }) => lastSeenMs > joinedAtMs + 2000).length;
    if (old.length === 0 || now <= old.length) return [];
    const growth = `${service} scaled up from ${old.length} to ${now} instances during the storm`;
    return [[`scale ${service}`, `${growth}. More callers send ${incident.rootCause} more retries.`]];
  });
}

function shedding({ storm: { shedding, rootCause } }: Scene): Note[] {
  if (!shedding) return [];
  const notes: Note[] = [['shedding', `${rootCause} is defending itself by shedding load.`]];
  if (shedding.ignoredBy.length > 0)
    notes.push(['ignoring', `Callers that retry what ${rootCause} refuses: ${list(shedding.ignoredBy)}.`]);
  return notes;
}

function otherCause({ incident, storm, nowMs }: Scene): Note[] {
  if (storm.rootCause !== incident.rootCause)
    return incident.path.includes(storm.rootCause) || /:\d+$/.test(storm.rootCause)
      ? []
      : [['cause', `Later spans show ${storm.rootCause} as the deepest failing callee. Look there too.`]];
  const silent = storm.below.filter(({ heardAtMs }) => nowMs - heardAtMs > EXPORT_ROUND_MS);
  if (silent.length === 0) return [];
  const calls = `No call from ${storm.rootCause} to ${list(silent.map(({ callee }) => callee))} has ended lately`;
  return [['cause', `${calls}. Either it makes none, or they hang and the cause is further down.`]];
}

function partialCounts({ partial }: Scene): Note[] {
  return partial ? [['partial', 'The collector had to drop spans, so counts are partial.']] : [];
}
