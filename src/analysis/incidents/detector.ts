/**
 * Turns faults into incidents. As with a Prometheus alert, a service is inactive while it fails no more than usual,
 * pending while it fails more, and firing from when that amounts to a storm until it has recovered. Evaluation
 * takes its time as an argument, and sending is someone else's step.
 */
import type { Activity } from '../activity.js';
import type { Incident } from '../incident.js';
import { secondOf } from '../recent/seconds.js';
import { Faults, type Group } from './faults.js';
import { isAddress, isSameDependency } from './identity.js';
import { type Assessment, assess, awaitsRedelivery, isCauseSettled, RANK, type Verdict } from './judge.js';
import type { Observation } from './observation.js';
import { OpenIncident } from './open-incident.js';
import { suspect } from './suspected.js';
import { DEFAULT_THRESHOLDS, type Thresholds } from './thresholds.js';

/** A longer pause between two evaluations means that the collector itself has stalled. */
const STALL_MS = 5000;
/** Older failures open nothing. */
const FRESH_MS = 30_000;
/** A fault that returns within this many times `resolveAfter` of its last failure is the same incident. */
const RELAPSE_FACTOR = 3;
const MAX_FIRING = 1000;

export interface Transition {
  change: 'opened' | 'escalated' | 'updated' | 'resolved';
  incident: Incident;
}

export class IncidentDetector {
  private open: OpenIncident[] = [];
  private resolved: OpenIncident[] = [];
  private readonly faults = new Faults(
    (fault) => {
      for (const open of this.open) open.lendBaseline(fault);
    },
    (fault) => this.open.some((open) => open.faults.has(fault)),
  );
  private evaluatedAtMs = Number.NEGATIVE_INFINITY;
  private opened = 0;

  /** `unfinished` are the incidents that were firing when the collector last stopped. */
  constructor(
    private readonly thresholds: Thresholds = DEFAULT_THRESHOLDS,
    private readonly unfinished: Incident[] = [],
  ) {}

  firing(): Incident[] {
    return [...this.unfinished, ...this.open.map((open) => open.incident)];
  }

  evaluate(nowMs: number, observation: Observation): Transition[] {
    const { activity } = observation;
    const isNewSecond = secondOf(nowMs) !== secondOf(this.evaluatedAtMs);
    if (nowMs - this.evaluatedAtMs > STALL_MS) for (const open of this.open) open.noteStall(nowMs);
    this.evaluatedAtMs = nowMs;
    for (const incident of this.unfinished.splice(0)) this.open.push(OpenIncident.resume(incident, nowMs));

    const changed = this.faults.update(activity.failures, nowMs);
    if (!isNewSecond && changed.size === 0) return [];
    const transitions: Transition[] = [];
    const assessed = this.faults
      .groups(secondOf(nowMs))
      .filter(({ root }) => isNewSecond || (changed.has(root) && !this.isPaged(root)))
      .map((group) => ({ group, ...this.assess(group, activity, nowMs) }))
      .sort((a, b) => urgencyOf(b) - urgencyOf(a));
    for (const { group, ...assessment } of assessed) {
      const transition = this.apply(group, assessment, observation, nowMs);
      if (transition) transitions.push(transition);
    }
    return isNewSecond ? [...transitions, ...this.follow(observation, nowMs)] : transitions;
  }

  private isPaged(root: Group['root']): boolean {
    return this.open.some((open) => open.faults.has(root) && open.level === 'critical');
  }

  private assess(group: Group, activity: Activity, nowMs: number): Assessment {
    if (nowMs - group.root.episode.lastSignAtMs > FRESH_MS)
      return { verdict: null, harm: null, kindNow: null, latest: null };
    const background = this.faults.backgroundOf(group.root);
    const assessment = assess(group, activity.failures, background, this.thresholds, nowMs);
    assessment.verdict ??= assessment.harm && suspect(assessment.harm, activity, this.thresholds);
    return assessment;
  }

  private apply(
    group: Group,
    assessment: Assessment,
    observation: Observation,
    nowMs: number,
  ): Transition | null {
    const { verdict } = assessment;
    const known = this.incidentOf(group, assessment, nowMs);
    if (known) {
      const wasAlerting = known.incident.alerting;
      const rose = known.absorb(group, assessment, observation, nowMs);
      return rose ? { change: wasAlerting ? 'escalated' : 'opened', incident: known.incident } : null;
    }
    if (!verdict || this.open.length >= MAX_FIRING) return null;
    if (!isCauseSettled(verdict.evidence, nowMs) || awaitsRedelivery(verdict.evidence, nowMs)) return null;
    const open = this.relapseOf(verdict, nowMs) ?? OpenIncident.open(this.nextId(nowMs), verdict, nowMs);
    this.open.push(open);
    open.absorb(group, assessment, observation, nowMs);
    open.noteTold(nowMs);
    return { change: 'opened', incident: open.incident };
  }

  private incidentOf(
    { root, echoes }: Group,
    { verdict, harm }: Assessment,
    nowMs: number,
  ): OpenIncident | undefined {
    const own = this.open.find((open) => open.isAbout(root));
    if (own) return own;
    const evidence = verdict?.evidence ?? harm;
    if (!evidence) return undefined;
    // A page names its own root cause, and does not take over the labels of some lesser incident nearby.
    const peers = this.open.filter((open) => RANK[open.level] >= RANK[verdict?.level ?? 'quiet']);
    const { sent, unreachable } = evidence.failures.traces;
    const isCrash = unreachable > sent / 2;
    return (
      this.open.find((open) => isSameDependency(open.incident, evidence, open.isJustResumed(nowMs))) ??
      peers.find((open) => echoes.some((echo) => open.isAbout(echo)) || (!isCrash && open.hasReached(root)))
    );
  }

  private relapseOf(verdict: Verdict, nowMs: number): OpenIncident | undefined {
    const { root } = verdict.evidence.group;
    const last = this.resolved.find((open) => open.isAbout(root) && open.level === verdict.level);
    this.resolved = this.resolved.filter((open) => !open.isAbout(root));
    last?.reopen(nowMs);
    return last;
  }

  private follow(observation: Observation, nowMs: number): Transition[] {
    const transitions: Transition[] = [];
    for (const open of this.open) {
      const change = open.follow(observation, this.thresholds, nowMs);
      if (change) transitions.push({ change, incident: open.incident });
      if (change === 'resolved') this.resolved.push(open);
    }
    this.open = this.open.filter((open) => open.incident.status === 'firing');
    this.resolved = this.resolved.filter(
      (open) => nowMs - open.lastSignAtMs <= RELAPSE_FACTOR * this.thresholds.resolveAfterMs,
    );
    return transitions;
  }

  private nextId(nowMs: number): string {
    return `${Math.floor(nowMs).toString(36)}-${++this.opened}`;
  }
}

/** Of two names for one dependency, the service's goes before an address. */
function urgencyOf({ group, verdict }: Assessment & { group: Group }): number {
  return verdict ? 2 * RANK[verdict.level] + Number(!isAddress(group.root.name)) : -1;
}
