/** Notes on what was going on around a storm. Each has a key, so that a later wording replaces an earlier one. */
import { formatDuration, formatList } from '../../../conventions/format.js';
import type { Deployment } from '../../activity.js';
import type { Incident } from '../../incident.js';
import { groupBy, minOf } from '../../lists.js';
import type { FaultWindow } from '../detect/window.js';
import type { Evaluation } from '../observation.js';
import { LATE_SECONDS } from '../thresholds.js';
import { causeOf } from './wording.js';

const RECENT_DEPLOYMENT_MS = 10 * 60_000;
const LIVE_INSTANCE_MS = 15_000;
const MIN_WATCHED_MS = 60_000;
/** A caller ignores refusals if it retries this share of them. */
const IGNORING_SHARE = 0.3;
/** If each healthy trace seems to stand for this many or more, a note warns that a sampler is favouring errors. */
const BIASED_WEIGHT = 10;
const BIASED_SAMPLE =
  'More calls are seen since they began to fail, as when a sampler keeps errors. ' +
  'The figures are the least that the spans prove, and the chart overstates the rise.';

export type Note = [key: string, text: string];

export function circumstances(incident: Incident, window: FaultWindow, evaluation: Evaluation): Note[] {
  const notes = [
    ...newVersions(incident, evaluation),
    ...scaledCallers(incident, evaluation),
    ...shedding(incident, window),
    ...otherCause(incident, window),
  ];
  if (evaluation.partial) notes.push(['partial', 'The collector had to drop spans, so counts are partial.']);
  if (window.sampling.likely >= BIASED_WEIGHT) notes.push(['sampling', BIASED_SAMPLE]);
  return notes;
}

function newVersions(incident: Incident, { activity }: Evaluation): Note[] {
  const ends = incident.edges.flatMap((edge) => [edge.caller, edge.callee]);
  const involved = new Set([...incident.path, ...ends]);
  const firstSeenMs = ({ instances }: Deployment) => minOf(instances, (instance) => instance.firstSeenMs);
  const versioned = activity.log.deployments.snapshot(involved).filter(({ version }) => version);
  return [...groupBy(versioned, ({ service }) => service)].flatMap(([service, versions]): Note[] => {
    const [latest, previous] = versions
      .filter((version) => firstSeenMs(version) <= incident.startedAtMs + LATE_SECONDS * 1000)
      .sort((a, b) => firstSeenMs(b) - firstSeenMs(a));
    // Versions that were both there when the collector began to watch say nothing of a deployment.
    if (!latest || !previous || firstSeenMs(latest) - firstSeenMs(previous) < 2000) return [];
    const leadMs = incident.startedAtMs - firstSeenMs(latest);
    if (leadMs > RECENT_DEPLOYMENT_MS) return [];
    const lead = formatDuration(Math.round(leadMs / 1000) * 1000);
    const when = leadMs < 1000 ? 'as the storm began' : `${lead} before the storm began`;
    const change = `${service} went from version ${previous.version} to ${latest.version}`;
    return [[`version ${service}`, `${change} ${when}. Consider rolling it back.`]];
  });
}

function scaledCallers(incident: Incident, { activity, nowMs }: Evaluation): Note[] {
  const callers = new Set(incident.edges.map((edge) => edge.caller));
  const relevant = activity.log.deployments.snapshot(callers);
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
    // A quiet instance is seen late, so a collector that has only just started cannot tell that an instance is new.
    const watchedMs = incident.startedAtMs - minOf(old, (instance) => instance.firstSeenMs);
    if (watchedMs < MIN_WATCHED_MS || now <= old.length) return [];
    const growth = `${service} scaled up from ${old.length} to ${now} instances during the storm`;
    return [[`scale ${service}`, `${growth}. More callers send ${incident.rootCause} more retries.`]];
  });
}

function shedding(incident: Incident, window: FaultWindow): Note[] {
  const cause = causeOf(incident);
  if (incident.symptom !== 'shedding') return [];
  const ignoring = [...window.failures.roots]
    .filter(([, { retries, refused }]) => refused > 0 && retries >= IGNORING_SHARE * refused)
    .map(([flow]) => flow.edge.caller);
  const notes: Note[] = [['shedding', `${cause} is defending itself by shedding load.`]];
  const callers = formatList([...new Set(ignoring)]);
  if (ignoring.length > 0) notes.push(['ignoring', `Callers that retry what ${cause} refuses: ${callers}.`]);
  return notes;
}

function otherCause(incident: Incident, window: FaultWindow): Note[] {
  const cause = causeOf(incident);
  if (cause !== incident.rootCause)
    return [['cause', `Later spans show ${cause} as the deepest failing callee. Look there first.`]];
  const { failing, unanswered, sent } = window.failures.traces;
  const callees = window.fault.root.log.callees();
  if (callees.length === 0 || Math.min(unanswered, sent) <= failing / 2) return [];
  const below = formatList(callees.map(({ service }) => service.name));
  const text = `${cause} does not answer in time, and no span shows why. If its calls to ${below} hang, the cause is further down.`;
  return [['cause', text]];
}
