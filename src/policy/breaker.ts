/** The classic circuit breaker, used only when the `breaker` setting asks for one. By default `credit.ts` does its job. */
import { BREAKER_STATES, type BreakerState } from '../conventions/reasons.js';
import { FailureWindow, type WindowSettings } from './failure-window.js';
import { isFailure, type Outcome } from './outcome.js';

export interface BreakerSettings extends WindowSettings {
  failureRate: number;
  /** How many failures a timeout counts as: it is slow to learn of, and costly to the dependency. */
  timeoutWeight: number;
  /** The wait before the first probe. It doubles with each probe that fails. */
  openMs: number;
  maxOpenMs: number;
  /** Probes in flight at once. */
  probes: number;
  successesToClose: number;
  /** The breaker stays closed for this long after start-up. */
  graceMs: number;
  /** Let a failing route open a breaker of its own, and leave the dependency's other routes alone. */
  perRoute: boolean;
}

/**
 * The state in which an attempt was let through. A failure counts only while that state lasts, so a slow
 * attempt from before the breaker opened can neither close it nor open it again.
 */
export type Phase =
  | { readonly state: 'closed'; readonly window: FailureWindow }
  | { readonly state: 'open'; readonly untilMs: number; readonly waitMs: number }
  | {
      readonly state: 'half-open';
      readonly waitMs: number;
      probedAtMs: number;
      inFlight: number;
      successes: number;
    };

/** With no call for this long, what opened the breaker is no longer evidence. */
const FORGET_MS = 60_000;

export class Breaker {
  private phase: Phase;

  constructor(
    private readonly settings: BreakerSettings,
    private readonly startedAtMs: number,
  ) {
    this.phase = this.closed();
  }

  state(nowMs: number): BreakerState {
    return this.current(nowMs).state;
  }

  allows(nowMs: number): boolean {
    const phase = this.current(nowMs);
    return phase.state === 'closed' || (phase.state === 'half-open' && phase.inFlight < this.settings.probes);
  }

  /**
   * Lets an attempt through. Its result goes to `record` with the phase returned here. A probe that stays
   * silent may never end, and loses its slot; its result still counts.
   */
  enter(nowMs: number): Phase {
    const { phase } = this;
    if (phase.state !== 'half-open' || phase.inFlight >= this.settings.probes) return phase;
    phase.inFlight++;
    phase.probedAtMs = nowMs;
    return phase;
  }

  record(entered: Phase, outcome: Outcome, nowMs: number): void {
    const { settings, phase } = this;
    if (entered === phase && phase.state === 'half-open' && phase.inFlight > 0) phase.inFlight--;
    if (outcome.kind === 'cancelled' || outcome.kind === 'throttled') return;
    const failed = isOwnFailure(outcome);
    if (phase.state === 'closed') {
      if (entered !== phase) return;
      const weight = outcome.kind === 'timeout' ? settings.timeoutWeight : 1;
      for (let count = 0; count < weight; count++) phase.window.record(failed, nowMs);
      const mayOpen = failed && nowMs - this.startedAtMs >= settings.graceMs;
      if (!mayOpen || phase.window.failureRate() < settings.failureRate) return;
      this.open(nowMs, settings.openMs);
    } else if (entered.state === 'closed') return;
    else if (!failed) {
      if ((phase.state === 'half-open' ? ++phase.successes : 1) >= settings.successesToClose) this.close();
    } else if (entered === phase && phase.state === 'half-open') {
      // Probes are paced from start to start: one that timed out has already waited.
      this.open(phase.probedAtMs, Math.min(phase.waitMs * 2, settings.maxOpenMs));
    }
  }

  /** Makes the transitions that time alone brings. */
  private current(nowMs: number): Phase {
    const { phase } = this;
    if (phase.state === 'closed') return phase;
    const sinceMs = phase.state === 'open' ? phase.untilMs : phase.probedAtMs;
    if (nowMs - sinceMs >= FORGET_MS) this.close();
    else if (phase.state === 'open' && nowMs >= sinceMs)
      this.phase = {
        state: 'half-open',
        waitMs: phase.waitMs,
        probedAtMs: sinceMs,
        inFlight: 0,
        successes: 0,
      };
    else if (phase.state === 'half-open' && nowMs - sinceMs >= this.settings.maxOpenMs) phase.inFlight = 0;
    return this.phase;
  }

  private open(fromMs: number, waitMs: number): void {
    this.phase = { state: 'open', untilMs: fromMs + waitMs, waitMs };
  }

  private close(): void {
    this.phase = this.closed();
  }

  private closed(): Phase {
    return { state: 'closed', window: new FailureWindow(this.settings) };
  }
}

export function worstState(states: BreakerState[]): BreakerState {
  return BREAKER_STATES.findLast((state) => states.includes(state)) ?? 'closed';
}

/** A 429 is about one caller, and a final failure belongs to a hop further down. */
export function isOwnFailure(outcome: Outcome): boolean {
  return isFailure(outcome) && outcome.kind !== 'throttled' && !outcome.final;
}
