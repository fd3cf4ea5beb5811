/**
 * Turns storms into incidents. As with a Prometheus alert, a root cause is inactive, pending or firing,
 * evaluation takes its time as an argument, and sending is someone else's step.
 */
import type { Activity } from '../activity.js';
import type { Incident } from '../incident.js';
import { markOptional } from './blame.js';
import { seriesOf } from './load.js';
import { OpenIncident, type Surroundings } from './open-incident.js';
import { advance, isDue, type Pending } from './pending.js';
import type { Storm } from './storm.js';
import { suspectedStorms } from './suspected-storms.js';
import { DEFAULT_THRESHOLDS, EXPORT_ROUND_MS, type Thresholds } from './thresholds.js';
import { tracedStorms } from './traced-storms.js';
import { Traffic } from './traffic.js';

/** Exporters need time to find a collector that has restarted. */
const RESTART_GRACE_MS = 15_000;
/** A storm that returns within this time is taken to come and go, and its next incident outlasts the lulls. */
const RELAPSE_MS = 30_000;
const MAX_FIRING = 100;
const RANK = { critical: 0, warning: 1, fading: 2 };

export interface Observation extends Omit<Surroundings, 'deployments'> {
  activity: Activity;
}

export interface Transition {
  change: 'opened' | 'escalated' | 'resolved';
  incident: Incident;
}

export class IncidentDetector {
  private readonly traffic: Traffic;
  private open: OpenIncident[] = [];
  private pending = new Map<string, Pending>();
  private readonly endedAtMs = new Map<string, number>();
  private opened = 0;

  /** `unfinished` are the incidents that were firing when the collector last stopped. */
  constructor(
    private readonly thresholds: Thresholds = DEFAULT_THRESHOLDS,
    private readonly unfinished: Incident[] = [],
  ) {
    this.traffic = new Traffic(thresholds);
  }

  firing(): Incident[] {
    return [...this.unfinished, ...this.open.map((open) => open.incident)];
  }

  evaluate(nowMs: number, { activity, ...rest }: Observation): Transition[] {
    for (const incident of this.unfinished.splice(0)) {
      incident.timeline.push({ atMs: nowMs, text: 'The collector restarted.' });
      this.open.push(
        new OpenIncident(incident, nowMs, Math.max(RESTART_GRACE_MS, this.thresholds.resolveAfterMs)),
      );
    }
    const surroundings = { ...rest, deployments: activity.deployments };
    const storms = this.findStorms(activity, nowMs);
    const transitions: Transition[] = [];
    const before = this.pending;
    this.pending = new Map();

    for (const storm of storms) {
      const pending = advance(before.get(keyOf(storm)), storm, nowMs);
      if (pending) this.pending.set(keyOf(storm), pending);
      const due = pending !== undefined && isDue(storm, pending, this.thresholds, nowMs);
      const known = this.incidentOf(storm, storms);
      const open = known ?? (due ? this.start(storm, nowMs) : undefined);
      if (!open) continue;
      open.absorb(storm, surroundings, nowMs);
      if (!known) transitions.push({ change: 'opened', incident: open.incident });
      else if (due && storm.level === 'critical' && open.incident.severity === 'warning') {
        open.escalate(nowMs);
        transitions.push({ change: 'escalated', incident: open.incident });
      }
    }

    for (const open of this.open) {
      open.chart(this.loadOn(open), nowMs);
      if (!open.isOver(rest.partial, nowMs)) continue;
      open.resolve(nowMs);
      this.endedAtMs.set(keyOf(open.incident), open.lastEvidenceAtMs);
      transitions.push({ change: 'resolved', incident: open.incident });
    }
    this.open = this.open.filter((open) => open.incident.status === 'firing');
    for (const [key, atMs] of this.endedAtMs) if (nowMs - atMs > 4 * RELAPSE_MS) this.endedAtMs.delete(key);
    return transitions;
  }

  /** The storms with fresh evidence, one for each root cause, worst first. */
  private findStorms(activity: Activity, nowMs: number): Storm[] {
    const { traffic, thresholds } = this;
    traffic.update(activity, nowMs);
    markOptional(traffic);
    const traced = tracedStorms(traffic, thresholds, nowMs);
    // Clients that pile onto a storm which traces already show are part of that storm.
    const suspected = suspectedStorms(traffic, thresholds).filter(
      (storm) => !traced.some((other) => other.kind === 'storm' && other.rootCause === storm.rootCause),
    );
    const seen = new Set<string>();
    return [...traced, ...suspected]
      .filter((storm) => nowMs - storm.timing.lastAtMs < Math.max(EXPORT_ROUND_MS, thresholds.resolveAfterMs))
      .filter(
        (storm) => storm.timing.lastAtMs > (this.endedAtMs.get(keyOf(storm)) ?? Number.NEGATIVE_INFINITY),
      )
      .sort((a, b) => RANK[a.level] - RANK[b.level])
      .filter((storm) => !seen.has(keyOf(storm)) && seen.add(keyOf(storm)));
  }

  private incidentOf(storm: Storm, storms: Storm[]): OpenIncident | undefined {
    // Incidents that notify share one alert identity for each root cause, whatever their kind.
    const peers = this.open.filter(({ incident }) => isContained(incident) === isContained(storm));
    const same = peers.find(({ incident }) => incident.rootCause === storm.rootCause);
    if (same && storm.kind === 'storm' && storm.level !== 'fading') same.incident.kind = 'storm';
    return (
      same ??
      peers.find((open) => {
        const { rootCause, severity } = open.incident;
        if (storm.level === 'critical' && severity === 'warning') return false;
        const isStillThere = storms.some(
          (other) => other.rootCause === rootCause && other.level !== 'fading',
        );
        return hasMoved(open, storm, isStillThere);
      })
    );
  }

  private start(storm: Storm, nowMs: number): OpenIncident | undefined {
    if (this.open.length >= MAX_FIRING) return undefined;
    const lullMs = nowMs - (this.endedAtMs.get(keyOf(storm)) ?? Number.NEGATIVE_INFINITY);
    const quietMs = Math.max(this.thresholds.resolveAfterMs, lullMs <= RELAPSE_MS ? 1.5 * lullMs : 0);
    const id = `${Math.floor(nowMs).toString(36)}-${++this.opened}`;
    const open = OpenIncident.open(id, storm, quietMs, nowMs);
    this.open.push(open);
    return open;
  }

  private loadOn({ incident, storm }: OpenIncident): Incident['series'] {
    const flows = this.traffic.into(incident.rootCause);
    const nodes = flows.length > 0 ? flows : this.traffic.entriesAt(storm?.rootCause ?? '');
    return seriesOf(nodes.map((node) => node.history));
  }
}

const isContained = ({ kind }: Pick<Storm, 'kind'>) => kind === 'contained';

function keyOf({ kind, rootCause }: Pick<Storm, 'kind' | 'rootCause'>): string {
  return `${kind} ${rootCause}`;
}

/** Whether this is the incident's own storm, with its deepest failure now seen higher, lower or by another name. */
function hasMoved(
  { incident, storm: last, flowIds }: OpenIncident,
  storm: Storm,
  isStillThere: boolean,
): boolean {
  const isAbove = last
    ? storm.rootFlowIds.some((id) => flowIds.has(id))
    : incident.path.includes(storm.rootCause);
  const isBelow = last
    ? last.rootFlowIds.some((id) => storm.flowIds.includes(id))
    : storm.path.includes(incident.rootCause);
  // A callee goes by its address until its own spans arrive, as after a restart while it is down.
  const isRenamed =
    incident.path.at(-2) === storm.path.at(-2) &&
    [incident.rootCause, storm.rootCause].some((name) => /:\d+$/.test(name));
  return isAbove || (!isStillThere && (isBelow || isRenamed));
}
