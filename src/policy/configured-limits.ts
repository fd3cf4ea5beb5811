/** The limits that apply beside the credit: a configured breaker or budget, and an outage that the collector reports. */
import type { DenialReason } from '../conventions/reasons.js';
import { Budget } from './budget.js';
import type { Credit } from './credit.js';
import { isFailure, type Outcome } from './outcome.js';
import { type BreakerPermit, RouteBreakers } from './route-breakers.js';
import type { PolicySettings } from './settings.js';
import type { TryFacts } from './try.js';

const OWN_SUCCESS_OUTWEIGHS_FLEET_MS = 5000;

export class ConfiguredLimits {
  readonly breakers: RouteBreakers | undefined;
  readonly budget: Budget | undefined;
  succeededAtMs = -Infinity;
  private failedAtMs = -Infinity;
  private readonly budgets: Budget[];
  private fleetOutage = { sinceMs: 0, untilMs: -Infinity };

  constructor({ breaker, budget }: PolicySettings, overallBudget: Budget | undefined, startedAtMs: number) {
    const isConfigured = budget.type !== 'adaptive' && budget.type !== 'off';
    this.breakers = typeof breaker === 'object' ? new RouteBreakers(breaker, startedAtMs) : undefined;
    this.budget = isConfigured ? new Budget(budget, startedAtMs) : undefined;
    this.budgets = [this.budget, overallBudget].filter((each) => each !== undefined);
  }

  setFleetOutage(untilMs: number, nowMs: number): void {
    const { fleetOutage } = this;
    this.fleetOutage = { sinceMs: nowMs < fleetOutage.untilMs ? fleetOutage.sinceMs : nowMs, untilMs };
  }

  reasonAgainst(attempt: TryFacts, credit: Credit | undefined, nowMs: number): DenialReason | undefined {
    const { breakers } = this;
    if (breakers?.allows(attempt.request.route, nowMs) === false) {
      const isSpared = breakers.settings.perRoute && credit?.isOtherTenant(attempt);
      if (!isSpared) return 'breaker-open';
    }
    if (attempt.attempts === 0) return undefined;
    if (this.budgets.some((budget) => !budget.affordsRetry(nowMs))) return 'budget-exhausted';
    const { sinceMs, untilMs } = this.fleetOutage;
    // An instance whose own calls succeed ignores the fleet.
    const isWellHere =
      this.succeededAtMs > Math.min(this.failedAtMs, sinceMs) &&
      nowMs - this.succeededAtMs <= OWN_SUCCESS_OUTWEIGHS_FLEET_MS;
    return nowMs < untilMs && !isWellHere ? 'fleet-outage' : undefined;
  }

  enter({ request, attempts }: TryFacts, nowMs: number): BreakerPermit | undefined {
    for (const budget of this.budgets) budget.sent(attempts > 0, nowMs);
    return this.breakers?.enter(request.route, nowMs);
  }

  settle(permit: BreakerPermit | undefined, outcome: Outcome, nowMs: number): void {
    if (permit) this.breakers?.record(permit, outcome, nowMs);
    if (isFailure(outcome)) this.failedAtMs = nowMs;
    else if (outcome.kind !== 'cancelled') {
      this.succeededAtMs = nowMs;
      for (const budget of this.budgets) budget.succeeded();
    }
  }
}
