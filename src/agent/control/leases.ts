// The orders and outages in force in this agent. Each is a lease that ends on the agent's own clock.
import type { OutagesDocument } from '../../conventions/control/documents.js';
import type { Random } from '../../policy/clock.js';
import type { DependencyOverride } from '../outbound/dependencies.js';
import type { OfferedOrder } from './check.js';

/**
 * A lease ends by whichever clock gets there first, since the monotonic one stops while a machine is suspended, and
 * the wall clock can be set back.
 */
export interface Now {
  readonly monotonicMs: number;
  readonly wallMs: number;
}

/** A lifted outage ends at a random time within this, so that a fleet's retries do not all resume at once. */
const RELEASE_OVER_MS = 300;

const after = (now: Now, ms: number): Now => ({ monotonicMs: now.monotonicMs + ms, wallMs: now.wallMs + ms });
const leftMs = (end: Now, now: Now) => Math.min(end.monotonicMs - now.monotonicMs, end.wallMs - now.wallMs);

export class Leases {
  /** Rises whenever the collector has sent something. */
  revision = 0;
  /** A lapsed order stays while it is offered, so that offering it again does not revive it. */
  private orders: (OfferedOrder & { end: Now })[] = [];
  /** By dependency. Only a success after `reportedUntilMs` is news to the collector. */
  private readonly outages = new Map<string, { end: Now; reportedUntilMs: number }>();

  constructor(private readonly random: Random = Math.random) {}

  /** Replaces all orders. One that is known already can be shortened, but never extended. */
  setOrders(orders: OfferedOrder[], now: Now): void {
    this.revision++;
    this.orders = orders.map((order) => {
      const known = this.orders.find(({ id }) => id === order.id);
      const remainingMs = Math.min(order.remainingMs, known ? leftMs(known.end, now) : Infinity);
      return { ...order, end: after(now, remainingMs) };
    });
  }

  setOutages({ dependencies, remainingMs }: OutagesDocument, now: Now): void {
    this.revision++;
    const before = this.outagesInForce(now);
    const releaseMs = this.random() * RELEASE_OVER_MS;
    this.outages.clear();
    for (const [name, { end, reportedUntilMs }] of before)
      this.outages.set(name, { end: after(now, Math.min(releaseMs, leftMs(end, now))), reportedUntilMs });
    for (const name of dependencies) {
      const reportedUntilMs = this.outages.get(name)?.reportedUntilMs ?? now.monotonicMs;
      this.outages.set(name, { end: after(now, remainingMs), reportedUntilMs });
    }
  }

  hasOutage(now: Now): boolean {
    return this.outagesInForce(now).length > 0;
  }

  /** The dependencies that are marked as down, but at which an attempt has succeeded since the last call of this. */
  takeRecovered(succeededAtMs: (name: string) => number, now: Now): string[] {
    const recovered = this.outagesInForce(now).filter(
      ([name, outage]) => succeededAtMs(name) > outage.reportedUntilMs,
    );
    for (const [, outage] of recovered) outage.reportedUntilMs = now.monotonicMs;
    return recovered.map(([name]) => name);
  }

  /** Oldest first. */
  inForce(now: Now): OfferedOrder[] {
    return this.orders.filter(({ end }) => leftMs(end, now) > 0);
  }

  /** Until the next order lapses, or infinite. Outages need no timer, since each guard is given their end. */
  nextLapseMs(now: Now): number {
    return Math.min(...this.orders.map(({ end }) => leftMs(end, now)).filter((ms) => ms > 0));
  }

  /** `resolve` gives the agent's own names for a name or an address of the collector's. The newest order wins. */
  overrides(resolve: (name: string) => string[], now: Now): Map<string, DependencyOverride> {
    const overrides = new Map<string, DependencyOverride>();
    const add = (dependencies: string[], override: DependencyOverride) => {
      for (const name of dependencies.flatMap(resolve))
        overrides.set(name, { ...overrides.get(name), ...override });
    };
    for (const { action, dependencies } of this.inForce(now)) add(dependencies, OVERRIDES[action]);
    for (const [name, { end }] of this.outagesInForce(now)) add([name], { downUntilMs: end.monotonicMs });
    return overrides;
  }

  private outagesInForce(now: Now) {
    return [...this.outages].filter(([, { end }]) => leftMs(end, now) > 0);
  }
}

/** Everything that an order can do. */
const OVERRIDES: Record<OfferedOrder['action'], DependencyOverride> = {
  'stop-retries': { stopRetries: true },
  protect: { mode: 'protect' },
  observe: { mode: 'observe', stopRetries: false },
};
