/**
 * One bad route must not cut off a whole dependency. A route gets a breaker of its own at its first
 * failure, and only its first few failures in a row count against the dependency's breaker. That one
 * therefore opens when failures are spread over many routes, or when no connection can be made.
 */
import type { BreakerState } from '../conventions/reasons.js';
import { Breaker, type BreakerSettings, isOwnFailure, type Phase, worstState } from './breaker.js';
import { CANCELLED, type Outcome } from './outcome.js';

const MOST_ROUTES = 100;
const SHARED_FAILURES_IN_A_ROW = 3;

interface Route {
  readonly breaker: Breaker;
  failuresInARow: number;
}

/** What `record` needs to know of an attempt that was let through. */
export interface BreakerPermit {
  readonly route: string;
  readonly sharedPhase: Phase;
  readonly routePhase: Phase | undefined;
}

export class RouteBreakers {
  private readonly shared: Breaker;
  private readonly routes = new Map<string, Route>();

  constructor(
    readonly settings: BreakerSettings,
    private readonly startedAtMs: number,
  ) {
    this.shared = new Breaker(settings, startedAtMs);
  }

  allows(route: string, nowMs: number): boolean {
    return this.shared.allows(nowMs) && this.find(route)?.breaker.allows(nowMs) !== false;
  }

  /** The state that this route meets, or with no route the worst of them all. */
  state(nowMs: number, route?: string): BreakerState {
    const routes = route === undefined ? [...this.routes.values()] : [this.find(route)];
    return worstState([
      this.shared.state(nowMs),
      ...routes.map((each) => each?.breaker.state(nowMs) ?? 'closed'),
    ]);
  }

  enter(route: string, nowMs: number): BreakerPermit {
    const sharedPhase = this.shared.enter(nowMs);
    const routePhase = this.find(route)?.breaker.enter(nowMs);
    return { route, sharedPhase, routePhase };
  }

  record(permit: BreakerPermit, outcome: Outcome, nowMs: number): void {
    const blamesRoute = isOwnFailure(outcome) && outcome.kind !== 'unreachable';
    const route = this.find(permit.route) ?? (blamesRoute ? this.add(permit.route, nowMs) : undefined);
    let sharedOutcome = outcome;
    if (route) {
      const phase = permit.routePhase ?? this.closedPhaseOf(route, nowMs);
      const routeOutcome = outcome.kind === 'unreachable' ? CANCELLED : outcome;
      if (phase) route.breaker.record(phase, routeOutcome, nowMs);
      if (outcome.kind === 'success') route.failuresInARow = 0;
      const isKnownBad = blamesRoute && ++route.failuresInARow > SHARED_FAILURES_IN_A_ROW;
      if (isKnownBad && permit.sharedPhase.state === 'closed') sharedOutcome = CANCELLED;
    }
    this.shared.record(permit.sharedPhase, sharedOutcome, nowMs);
  }

  /** An attempt that began before its route had a breaker counts while that is closed, and is no probe. */
  private closedPhaseOf({ breaker }: Route, nowMs: number): Phase | undefined {
    return breaker.state(nowMs) === 'closed' ? breaker.enter(nowMs) : undefined;
  }

  private find(name: string): Route | undefined {
    return this.routes.size === 0 ? undefined : this.routes.get(name);
  }

  private add(name: string, nowMs: number): Route | undefined {
    if (name === '' || !this.settings.perRoute) return undefined;
    if (this.routes.size >= MOST_ROUTES) {
      const spare = [...this.routes].find(([, { breaker }]) => breaker.state(nowMs) === 'closed');
      if (!spare) return undefined;
      this.routes.delete(spare[0]);
    }
    const route = {
      breaker: new Breaker(this.settings, this.startedAtMs),
      failuresInARow: 0,
    };
    this.routes.set(name, route);
    return route;
  }
}
