/** Makes every change of state that `states.ts` shows, and reports those that receivers may be told of. */
import { blankIncident, type Incident } from '../../incident.js';
import { maxOf } from '../../lists.js';
import { secondOf } from '../../recent/seconds.js';
import { chart } from '../describe/chart.js';
import { Report } from '../describe/report.js';
import { type Assessment, awaitsLateSpans, type Diagnosis, LEVELS } from '../detect/diagnose.js';
import type { FiringIncidents } from '../detect/estate.js';
import type { Failing, Health, SymptomCounts } from '../detect/health.js';
import type { Evaluation } from '../observation.js';
import { LATE_SECONDS, type Thresholds } from '../thresholds.js';
import { isAbout, isOnPath, sharesPath } from './identity.js';
import type { Case, Firing, Pending, Resolved, UpstreamRole } from './states.js';
import { Updates } from './updates.js';

/** A longer pause between two evaluations means that the collector itself has stalled. */
const STALL_MS = 5000;
/** A pending service that shows no sign for this long is inactive again. */
const PENDING_LULL_MS = 45_000;
/** A fault that returns within this many times `resolveAfter` of its last failure is the same incident. */
const RELAPSE_FACTOR = 3;
/** A fault that comes and goes resolves only after twice its longest lull so far, or after this long. */
const MAX_WAIT_MS = 300_000;
/**
 * If no call is seen to succeed, or spans are being dropped, silence proves less, so the wait grows by this share of
 * `resolveAfter`.
 */
const DOUBT_SHARE = 0.5;
/**
 * With sparse traffic, a fault can go unseen for three gaps between failing traces as it stops, and three more as it
 * returns. The wait to resolve grows by that much, up to `maxMs`.
 */
const UNSEEN = { gaps: 6, maxMs: 20_000 };
const MAX_FIRING = 1000;

export interface Transition {
  change: 'opened' | 'escalated' | 'updated' | 'resolved';
  incident: Incident;
}

export class Lifecycle implements FiringIncidents {
  private readonly cases = new Set<Case>();
  /** Each failing service belongs to one case. */
  private readonly owners = new Map<Health, Pending | Firing>();
  private opened = 0;

  constructor(
    private readonly thresholds: Thresholds,
    unfinished: Incident[],
  ) {
    for (const incident of unfinished)
      this.fire(new Report(incident), incident.seenAtMs, 0, incident.seenAtMs);
  }

  firing(): Incident[] {
    return this.allFiring().map(({ report }) => report.incident);
  }

  isFiring(service: Health): boolean {
    return this.owners.get(service)?.state === 'firing';
  }

  hasPaged(service: Health): boolean {
    const owner = this.owners.get(service);
    return owner?.state === 'firing' && owner.report.level === 'critical';
  }

  baselineOf(name: string): SymptomCounts | null {
    const stored = this.firing().find((incident) => isAbout(incident, name))?.baseline;
    return stored ? { ...stored, fatal: stored.hurt } : null;
  }

  /** `pauseMs` is the time since the last evaluation, which is infinite at the first. */
  noteDowntime(pauseMs: number, nowMs: number): void {
    if (pauseMs <= STALL_MS) return;
    for (const firing of this.allFiring()) {
      firing.lastSignAtMs = Math.min(nowMs, firing.lastSignAtMs + nowMs - firing.report.incident.seenAtMs);
      firing.report.noteDowntime(pauseMs === Infinity ? 'restarted' : 'stalled', nowMs);
    }
  }

  /** Makes the services that have begun to fail pending, and returns all that are failing. */
  track(changed: Iterable<Health>): Failing[] {
    for (const service of changed) {
      if (!service.episode || this.owners.has(service)) continue;
      const pending: Pending = { state: 'pending', service };
      this.cases.add(pending);
      this.owners.set(service, pending);
    }
    return [...this.owners.keys()].filter((service): service is Failing => service.episode !== null);
  }

  /** Gives the fault to the incident that it belongs to, or opens one if it has a diagnosis. */
  apply(assessment: Assessment, evaluation: Evaluation): Transition | null {
    const { nowMs } = evaluation;
    const { fault, diagnosis, latest } = assessment;
    if (!diagnosis && !fault.nodes.some((node) => this.isFiring(node) || this.isNamed(node))) return null;
    const all = this.allFiring();
    const own = all.find(({ report, roots }) =>
      fault.nodes.some((node) => roots.has(node) || isAbout(report.incident, node.name, node.log.addresses)),
    );
    if (own) return this.absorb(own, assessment, evaluation);

    // After downtime, each sender's backlog arrives at a different time. Traces then lack spans, and any service on the
    // incident's path may be blamed wrongly.
    if (all.some(({ report }) => report.isCatchingUp(nowMs) && sharesPath(report.incident, latest))) {
      for (const node of fault.nodes) node.endEpisode(true);
      return null;
    }
    // A fault joins only an incident that is at least as severe. A graver one opens its own, with its own root cause.
    for (const firing of all) {
      if (LEVELS[firing.report.level] < LEVELS[diagnosis?.level ?? 'quiet']) continue;
      if (fault.upstream.some((service) => firing.roots.has(service)))
        return this.absorb(firing, assessment, evaluation);
      if (!isOnPath(firing, latest)) continue;
      for (const service of [...fault.nodes, ...fault.upstream])
        this.own(firing, service, diagnosis ? 'storming' : 'affected');
      if (diagnosis) firing.report.noteUpstream(diagnosis.window, nowMs);
      return null;
    }
    if (!diagnosis || all.length >= MAX_FIRING || awaitsLateSpans(diagnosis.window)) return null;
    const firing = this.relapse(diagnosis, nowMs) ?? this.open(diagnosis, nowMs);
    this.absorb(firing, assessment, evaluation);
    firing.updates = new Updates(firing.report.incident, nowMs);
    return { change: 'opened', incident: firing.report.incident };
  }

  /** Makes the changes that time alone brings. Call it once a second. */
  advance(evaluation: Evaluation): Transition[] {
    const { nowMs } = evaluation;
    const transitions: Transition[] = [];
    for (const each of [...this.cases]) {
      if (each.state === 'firing') {
        const change = this.follow(each, evaluation);
        if (change) transitions.push({ change, incident: each.report.incident });
      } else if (each.state === 'resolved') {
        if (nowMs - each.lastSignAtMs > RELAPSE_FACTOR * this.thresholds.resolveAfterMs)
          this.cases.delete(each);
      } else if (nowMs - (each.service.episode?.lastSignAtMs ?? -Infinity) > PENDING_LULL_MS) {
        each.service.endEpisode(false);
        this.owners.delete(each.service);
        this.cases.delete(each);
      }
    }
    return transitions;
  }

  private allFiring(): Firing[] {
    return [...this.cases].filter((each) => each.state === 'firing');
  }

  private isNamed({ name, log }: Health): boolean {
    return this.firing().some((incident) => isAbout(incident, name, log.addresses));
  }

  private open(diagnosis: Diagnosis, nowMs: number): Firing {
    const { name, episode } = diagnosis.window.fault.root;
    const id = `${Math.floor(nowMs).toString(36)}-${++this.opened}`;
    const report = new Report(blankIncident(id, name, nowMs));
    report.begin(diagnosis, nowMs);
    return this.fire(report, episode.lastSignAtMs, 0, nowMs);
  }

  /** Fires a recently resolved incident again, if this is its fault at the same level. */
  private relapse({ window, level }: Diagnosis, nowMs: number): Firing | null {
    const isSame = (each: Case): each is Resolved =>
      each.state === 'resolved' && window.fault.nodes.some(({ name }) => isAbout(each.report.incident, name));
    const last = [...this.cases].filter(isSame).find(({ report }) => report.level === level);
    if (!last) return null;
    this.cases.delete(last);
    Object.assign(last.report.incident, { status: 'firing', resolvedAtMs: null });
    const firing = this.fire(last.report, last.lastSignAtMs, last.longestLullMs, nowMs);
    noteSign(firing, nowMs, nowMs);
    return firing;
  }

  private fire(report: Report, lastSignAtMs: number, longestLullMs: number, nowMs: number): Firing {
    const updates = new Updates(report.incident, nowMs);
    const services = { roots: new Set<Health>(), upstream: new Map<Health, UpstreamRole>() };
    const firing: Firing = { state: 'firing', report, updates, ...services, lastSignAtMs, longestLullMs };
    this.cases.add(firing);
    return firing;
  }

  /** Gives the service to this incident, unless it is already the root cause of one. */
  private own(firing: Firing, service: Health, role: 'root' | UpstreamRole): void {
    const owner = this.owners.get(service);
    if (owner?.state === 'pending') this.cases.delete(owner);
    else if (owner?.roots.has(service)) return;
    else owner?.upstream.delete(service);
    this.owners.set(service, firing);
    if (role === 'root') firing.roots.add(service);
    else firing.upstream.set(service, role);
  }

  /** Makes the fault part of this incident, which may raise its level. */
  private absorb(firing: Firing, assessment: Assessment, evaluation: Evaluation): Transition | null {
    const { report } = firing;
    const { fault, diagnosis } = assessment;
    for (const node of fault.nodes) this.own(firing, node, 'root');
    for (const service of fault.upstream) this.own(firing, service, 'affected');
    const { alerting } = report.incident;
    const hasRisen = diagnosis !== null && LEVELS[diagnosis.level] > LEVELS[report.level];
    if (hasRisen) report.escalate(diagnosis, evaluation.nowMs);
    report.describe(assessment, evaluation);
    if (!hasRisen) return null;
    firing.updates.noteTold(evaluation.nowMs);
    return { change: alerting ? 'escalated' : 'opened', incident: report.incident };
  }

  private follow(firing: Firing, evaluation: Evaluation): 'updated' | 'resolved' | null {
    const { nowMs, activity } = evaluation;
    const { report, updates } = firing;
    const { incident } = report;
    const roots = [...firing.roots];
    // With no failure seen since a restart, the root cause's successes have to be looked up by its name.
    const hasRecovered =
      roots.length > 0
        ? roots.every((root) => root.hasRecovered(secondOf(nowMs)))
        : activity.log
            .named([incident.rootCause, ...incident.addresses])
            .some(({ volume }) => volume.total(secondOf(nowMs) - LATE_SECONDS).ok > 0);
    // Once the root cause is well, the everyday errors of the services above it are no sign of the storm.
    const upstream = [...firing.upstream].filter(([, role]) => role === 'storming' || !hasRecovered);
    const ongoing = [...roots, ...upstream.map(([service]) => service)];
    for (const { episode } of ongoing) if (episode) noteSign(firing, episode.lastSignAtMs, nowMs);
    report.follow({ roots, upstream: [...firing.upstream.keys()], ongoing }, evaluation);

    const quietMs = nowMs - firing.lastSignAtMs;
    const isOver = quietMs >= this.waitToResolveMs(firing, hasRecovered && !evaluation.partial);
    const hasStopped = isOver || (hasRecovered && quietMs > LATE_SECONDS * 1000);
    if (hasStopped && incident.stoppedAtMs === null) report.noteStop();
    chart(incident, roots, activity.log, nowMs);
    // Silence just after downtime may only mean that exporters have yet to reconnect.
    if (isOver && (hasRecovered || !report.isCatchingUp(nowMs)))
      return this.resolve(firing, hasRecovered, nowMs);
    if (!incident.alerting || !updates.isDue(nowMs)) return null;
    updates.noteTold(nowMs);
    return 'updated';
  }

  /** How long the fault must show no sign. `isSure` means that calls succeed, and that no spans are being dropped. */
  private waitToResolveMs({ roots, longestLullMs }: Firing, isSure: boolean): number {
    const { resolveAfterMs } = this.thresholds;
    const unseenMs = Math.min(resolveAfterMs, UNSEEN.maxMs, UNSEEN.gaps * maxOf([...roots], meanGapMs));
    const doubtMs = isSure ? 0 : DOUBT_SHARE * resolveAfterMs;
    return Math.max(resolveAfterMs + Math.max(unseenMs, doubtMs), Math.min(MAX_WAIT_MS, 2 * longestLullMs));
  }

  private resolve(firing: Firing, hasRecovered: boolean, nowMs: number): 'resolved' {
    const { report, lastSignAtMs, longestLullMs } = firing;
    Object.assign(report.incident, { status: 'resolved', resolvedAtMs: nowMs });
    report.conclude(hasRecovered, nowMs);
    for (const service of [...firing.roots, ...firing.upstream.keys()]) {
      service.endEpisode(true);
      this.owners.delete(service);
    }
    this.cases.delete(firing);
    this.cases.add({ state: 'resolved', report, lastSignAtMs, longestLullMs });
    return 'resolved';
  }
}

function noteSign(firing: Firing, atMs: number, nowMs: number): void {
  if (atMs <= firing.lastSignAtMs) return;
  firing.longestLullMs = Math.max(firing.longestLullMs, atMs - firing.lastSignAtMs);
  firing.lastSignAtMs = atMs;
  if (firing.report.incident.stoppedAtMs !== null) firing.report.noteRelapse(nowMs);
}

/** The mean gap between failing traces, over the last minute of the episode. Negative if they are dense. */
function meanGapMs(root: Health): number {
  if (!root.episode) return 0;
  const { onsetSecond, lastSignSecond } = root.episode;
  const { failing, seconds } = root.tally(Math.max(onsetSecond, lastSignSecond - 59), lastSignSecond);
  return 1000 * (seconds / Math.max(1, failing) - 1);
}
