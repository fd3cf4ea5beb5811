/** The life of one incident: when it gets worse, when it is worth an update, and when it is over. */
import { formatDuration } from '../../conventions/format.js';
import { blankIncident, type Incident, type TimelineKind } from '../incident.js';
import { secondOf } from '../recent/seconds.js';
import { chart, noteGap } from './chart.js';
import type { Evidence } from './evidence.js';
import type { Fault } from './fault.js';
import type { Group } from './faults.js';
import { type Assessment, RANK, type Verdict } from './judge.js';
import type { Observation } from './observation.js';
import { Report } from './report.js';
import { EXPORT_ROUND_SECONDS, type Thresholds } from './thresholds.js';
import { Updates } from './updates.js';

/** Exporters need time to find a collector that has restarted. */
const RECONNECT_MS = 15_000;
/** After a restart, callees go by their addresses for up to this long. */
const RESUME_MS = 30_000;
/** A fault that has come back after a lull is given twice that lull to come back again, up to this long. */
const MAX_WAIT_MS = 300_000;
/** How much longer it waits where traffic has stopped, and where calls still fail now and then or spans are dropped. */
const WAIT_FACTOR = { silent: 1.5, doubtful: 3 };
const STOPPED_AFTER_MS = (EXPORT_ROUND_SECONDS + 1) * 1000;
/** A service on the storm's way that begins to fail later than this after its last sign has a fault of its own. */
const ECHO_DELAY_MS = 10_000;

/** A fault goes unseen for up to about three gaps between failing traces, both as it stops and as it comes back. */
const UNSEEN_GAPS = 6;

function hasStoppedRetrying({ failures, root }: Evidence): boolean {
  return root.extra === 0 && failures.traces.unfinished === 0;
}

export class OpenIncident {
  /** The root cause under each of its names, and the services whose failures it accounts for. */
  readonly faults = new Set<Fault>();
  /** Time that the collector was down is added to it. */
  lastSignAtMs: number;
  private readonly roots = new Set<Fault>();
  /** The services above the root cause that, judged by themselves, still amount to an incident. */
  private readonly harmful = new Set<Fault>();
  private readonly report: Report;
  private readonly updates = new Updates();
  private longestLullMs = 0;
  private resumedAtMs = Number.NEGATIVE_INFINITY;

  private constructor(
    readonly incident: Incident,
    nowMs: number,
  ) {
    this.lastSignAtMs = nowMs;
    this.report = new Report(incident);
  }

  static open(id: string, { kind, level, evidence }: Verdict, nowMs: number): OpenIncident {
    const { name, episode } = evidence.group.root;
    const open = new OpenIncident(
      { ...blankIncident(id, name, nowMs), kind, baseline: episode.baseline },
      nowMs,
    );
    open.lastSignAtMs = episode.lastSignAtMs;
    open.setLevel(level);
    open.report.begin(evidence, nowMs);
    open.note('began', `Requests to ${name} begin to fail.`, open.incident.startedAtMs);
    const found = {
      storm: 'Retry storm detected',
      suspected: 'Retry storm suspected from arrivals',
      contained: 'The storm is contained',
    }[kind];
    open.note(
      'detected',
      level === 'quiet' ? `${found}. Nobody is notified.` : `${found} (${level}).`,
      nowMs,
    );
    return open;
  }

  static resume(incident: Incident, nowMs: number): OpenIncident {
    const open = new OpenIncident(incident, nowMs);
    open.resumedAtMs = nowMs;
    open.noteDowntime('The collector restarted', nowMs);
    open.noteTold(nowMs);
    return open;
  }

  get level(): Verdict['level'] {
    return this.incident.alerting ? this.incident.severity : 'quiet';
  }

  isAbout(fault: Fault): boolean {
    const { rootCause, addresses } = this.incident;
    return this.roots.has(fault) || fault.name === rootCause || addresses.includes(fault.name);
  }

  /** A service that the storm has made fail may go on failing by itself: its breaker opens, or its queue fills. */
  hasReached(fault: Group['root']): boolean {
    const { name, episode } = fault;
    if (this.faults.has(fault)) return true;
    if (episode.onsetSecond * 1000 > this.lastSignAtMs + ECHO_DELAY_MS) return false;
    return this.incident.edges.some(({ caller }) => caller === name);
  }

  isJustResumed(nowMs: number): boolean {
    return nowMs - this.resumedAtMs < RESUME_MS;
  }

  lendBaseline(fault: Fault): void {
    const { baseline } = this.incident;
    if (baseline && this.resumedAtMs > 0 && this.isAbout(fault)) fault.restore({ ...baseline });
  }

  noteStall(nowMs: number): void {
    this.lastSignAtMs = Math.min(nowMs, this.lastSignAtMs + nowMs - this.incident.seenAtMs);
    this.noteDowntime('The collector stalled', nowMs);
  }

  noteTold(nowMs: number): void {
    this.updates.noteTold(this.incident, nowMs);
  }

  /** Returns whether its level rose. */
  absorb(
    group: Group,
    { verdict, harm, kindNow, latest }: Assessment,
    observation: Observation,
    nowMs: number,
  ): boolean {
    const { incident } = this;
    const { root, echoes } = group;
    const isUpstream = !this.isAbout(root) && this.hasReached(root);
    if (!isUpstream) this.roots.add(root);
    for (const fault of [root, ...echoes]) this.faults.add(fault);
    if (isUpstream) {
      if (verdict) {
        this.harmful.add(root);
        this.report.noteUpstream(verdict.evidence, nowMs);
      } else this.harmful.delete(root);
      return false;
    }
    if (!verdict) {
      if (incident.kind === 'storm' && harm && harm === latest && hasStoppedRetrying(harm))
        incident.kind = 'contained';
      if (latest) this.report.describe({ kind: incident.kind, evidence: latest }, observation, nowMs);
      return false;
    }

    const rose = RANK[verdict.level] > RANK[this.level];
    if (rose) {
      this.setLevel(verdict.level);
      this.note('escalated', `It got worse (${verdict.level}).`, nowMs);
    }
    const isCurrent = nowMs - root.episode.lastSignAtMs < STOPPED_AFTER_MS;
    if (rose) incident.kind = verdict.kind;
    else if (isCurrent && kindNow) incident.kind = kindNow;
    this.report.describe(verdict, observation, nowMs);
    if (rose) this.noteTold(nowMs);
    return rose;
  }

  /** Call it once a second. */
  follow(
    observation: Observation,
    { resolveAfterMs }: Thresholds,
    nowMs: number,
  ): 'updated' | 'resolved' | null {
    const { incident } = this;
    const roots = [...this.roots];
    incident.seenAtMs = nowMs;
    for (const { episode } of roots) if (episode) this.noteSign(episode.lastSignAtMs, nowMs);
    const hasRecovered = this.hasRecovered(observation, nowMs);
    // Once the root cause is well, the everyday errors of the services above it are no sign of the storm.
    const isWell = hasRecovered && !roots.some((root) => root.hasFailedSince());
    const faults = [...this.faults].filter(
      (fault) => !isWell || this.roots.has(fault) || this.harmful.has(fault),
    );
    for (const { episode } of faults) if (episode) this.noteSign(episode.lastSignAtMs, nowMs);
    this.report.follow(roots, [...this.faults], faults, observation, nowMs);

    const quietMs = nowMs - this.lastSignAtMs;
    const unseenMs = Math.min(resolveAfterMs, UNSEEN_GAPS * Math.max(0, ...roots.map(({ gapMs }) => gapMs)));
    const waitMs = Math.max(resolveAfterMs + unseenMs, Math.min(MAX_WAIT_MS, 2 * this.longestLullMs));
    const isDoubtful = observation.partial || (!hasRecovered && roots.some((root) => root.hasFailedSince()));
    const isOver =
      quietMs >= waitMs * (isDoubtful ? WAIT_FACTOR.doubtful : hasRecovered ? 1 : WAIT_FACTOR.silent);
    if (incident.stoppedAtMs === null && (isOver || (hasRecovered && quietMs >= STOPPED_AFTER_MS)))
      this.stop();
    chart(incident, roots, observation.activity, nowMs);
    if (isOver && (hasRecovered || nowMs - this.resumedAtMs >= RECONNECT_MS))
      return this.resolve(hasRecovered, nowMs);
    if (!incident.alerting || !this.updates.isDue(incident, nowMs)) return null;
    this.noteTold(nowMs);
    return 'updated';
  }

  reopen(nowMs: number): void {
    Object.assign(this.incident, { status: 'firing', resolvedAtMs: null });
    this.noteSign(nowMs, nowMs);
  }

  /** With no failure seen since a restart, the root cause's successes have to be looked up by its name. */
  private hasRecovered({ activity }: Observation, nowMs: number): boolean {
    if (this.roots.size > 0) return [...this.roots].every((root) => root.hasRecovered(secondOf(nowMs)));
    const { rootCause, addresses } = this.incident;
    return activity.failures.named([rootCause, ...addresses]).some(({ volume }) => volume.total(0).ok > 0);
  }

  private noteSign(atMs: number, nowMs: number): void {
    if (atMs <= this.lastSignAtMs) return;
    this.longestLullMs = Math.max(this.longestLullMs, atMs - this.lastSignAtMs);
    this.lastSignAtMs = atMs;
    if (this.incident.stoppedAtMs === null) return;
    this.incident.stoppedAtMs = null;
    this.note('relapsed', 'The failures are back.', nowMs);
  }

  private stop(): void {
    const { incident } = this;
    incident.stoppedAtMs = incident.lastFailureAtMs;
    const lasted = formatDuration(incident.stoppedAtMs - incident.startedAtMs);
    this.note('stopped', `The last failure, after ${lasted}.`, incident.stoppedAtMs);
  }

  private resolve(hasRecovered: boolean, nowMs: number): 'resolved' {
    const { incident } = this;
    incident.status = 'resolved';
    incident.resolvedAtMs = nowMs;
    const quiet = formatDuration(Math.round((nowMs - incident.lastFailureAtMs) / 1000) * 1000);
    const proof = hasRecovered ? 'calls succeed' : 'no call has been seen to succeed either';
    this.note('resolved', `Resolved: no sign of the fault for ${quiet}, and ${proof}.`, nowMs);
    this.report.conclude(hasRecovered);
    for (const fault of this.faults) fault.endEpisode(true);
    this.faults.clear();
    this.roots.clear();
    this.harmful.clear();
    return 'resolved';
  }

  private noteDowntime(what: string, nowMs: number): void {
    const { incident } = this;
    noteGap(incident, { fromMs: incident.seenAtMs, toMs: nowMs, reason: 'collector-down' });
    this.note('restart', `${what}, and saw nothing for ${formatDuration(nowMs - incident.seenAtMs)}.`, nowMs);
    incident.seenAtMs = nowMs;
  }

  private setLevel(level: Verdict['level']): void {
    this.incident.alerting = level !== 'quiet';
    this.incident.severity = level === 'critical' ? 'critical' : 'warning';
  }

  private note(kind: TimelineKind, text: string, atMs: number): void {
    this.report.addToTimeline({ atMs, kind, text });
  }
}
