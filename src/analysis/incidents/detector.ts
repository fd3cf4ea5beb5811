/**
 * Turns provisional counts into incidents. `detect/` finds faults and says what each amounts to, `lifecycle/` takes
 * each from pending to firing to resolved, and `describe/` keeps its record. Evaluation takes its time as an argument,
 * and sending is someone else's step.
 */
import type { Incident } from '../incident.js';
import { secondOf } from '../recent/seconds.js';
import { type Assessment, assess, LEVELS } from './detect/diagnose.js';
import { Estate } from './detect/estate.js';
import { faultsOf } from './detect/faults.js';
import { Lifecycle, type Transition } from './lifecycle/lifecycle.js';
import type { Observation } from './observation.js';
import type { Thresholds } from './thresholds.js';

/** A fault whose last sign is older than this is not assessed. */
const FRESH_MS = 30_000;

export class IncidentDetector {
  private readonly lifecycle: Lifecycle;
  private readonly estate: Estate;
  private evaluatedAtMs = -Infinity;

  /** `unfinished` are the incidents that were firing when the collector last stopped. */
  constructor(
    private readonly thresholds: Thresholds,
    unfinished: Incident[] = [],
  ) {
    this.lifecycle = new Lifecycle(thresholds, unfinished);
    this.estate = new Estate(this.lifecycle);
  }

  firing(): Incident[] {
    return this.lifecycle.firing();
  }

  evaluate(nowMs: number, observation: Observation): Transition[] {
    const { lifecycle, estate } = this;
    const { log } = observation.activity;
    const evaluation = { ...observation, nowMs };
    const isNewSecond = secondOf(nowMs) !== secondOf(this.evaluatedAtMs);
    lifecycle.noteDowntime(nowMs - this.evaluatedAtMs, nowMs);
    this.evaluatedAtMs = nowMs;

    const changed = new Set(estate.update(log, nowMs));
    if (!isNewSecond && changed.size === 0) return [];
    // Every fault is assessed once a second. One that has not paged yet is also assessed whenever it grows. The gravest
    // goes first, so that lesser ones can join its incident.
    const transitions = faultsOf(lifecycle.track(changed), secondOf(nowMs))
      .filter(({ root }) => nowMs - root.episode.lastSignAtMs <= FRESH_MS)
      .filter(({ root }) => isNewSecond || (changed.has(root) && !lifecycle.hasPaged(root)))
      .map((fault) => assess(fault, log, estate.backgroundOf(fault.root), this.thresholds, nowMs))
      .sort((a, b) => urgencyOf(b) - urgencyOf(a))
      .flatMap((assessment) => lifecycle.apply(assessment, evaluation) ?? []);
    return isNewSecond ? [...transitions, ...lifecycle.advance(evaluation)] : transitions;
  }
}

const urgencyOf = ({ diagnosis }: Assessment) => (diagnosis ? LEVELS[diagnosis.level] : -1);
