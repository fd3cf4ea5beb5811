// Connects the agent to its collector, and applies the orders and outages in force to the dependencies.
import type { AgentReport } from '../../conventions/control/documents.js';
import { systemClock } from '../../policy/clock.js';
import { configurationFaults } from '../config/load.js';
import { type AgentSettings, settings } from '../config/settings.js';
import { contain } from '../faults.js';
import {
  allDependencies,
  type DependencyOverride,
  setOverrides,
  settingsOf,
} from '../outbound/dependencies.js';
import { socketSamples, unseenClientsIn } from '../outbound/sockets/counts.js';
import { messageOf, say, warnOnce } from '../warn.js';
import { identity } from './identity.js';
import { Leases, type Now } from './leases.js';
import { CollectorLink } from './link.js';
import { dependenciesNamed } from './names.js';
import { OpampSession } from './session.js';
import { type ControlTarget, controlTarget } from './target.js';

const CHECK_EVERY_MS = 1000;
const CHECK_IN_OUTAGE_MS = 100;
const REST_FACTOR = 20;
const LONGEST_REST_MS = 500;
/** A collector that changes its orders without end must not fill the host's log. */
const LOG_AT_MOST_EVERY_MS = 1000;
/** The most addresses in one dependency's `orderedAs`. */
const MAX_ORDERED_AS = 20;

const now = (): Now => ({ monotonicMs: systemClock.nowMs(), wallMs: Date.now() });

/** Each step applies what is in force and reports to the collector. One runs after every message, and on a timer. */
class ControlLoop {
  private readonly leases = new Leases();
  private readonly session = new OpampSession(this.leases);
  private readonly link: CollectorLink;
  private overrides = new Map<string, DependencyOverride>();
  private readonly resolved = new Map<string, string[]>();
  private applied: { revision: number; orders: string; settings: AgentSettings } | undefined;
  private logged = { orders: '', atMs: -Infinity };
  private due: { atMs: number; timer: NodeJS.Timeout } | undefined;
  private restUntilMs = 0;

  constructor(target: ControlTarget) {
    this.link = new CollectorLink(target, {
      onOpen: () => {
        this.session.restart();
        this.stepIn(0);
      },
      onMessage: (message) => {
        this.session.receive(message, now());
        const [rejection] = this.session.rejections;
        if (rejection) warnOnce('control-rejection', rejection);
        this.stepIn(0);
      },
      onFailure: (cause) =>
        warnOnce(
          'control',
          `cannot take orders from ${target.url.origin}: ${cause}. The application is not affected, and the agent keeps trying.`,
        ),
    });
  }

  start(): void {
    // Not in this turn, so that a script that is done at once exits without connecting.
    this.link.connectIn(0);
    process.once('exit', () => contain('control', () => this.link.send(this.session.goodbye())));
  }

  /** Steps rest between them for `REST_FACTOR` times their length, so a busy collector cannot take the host's CPU. */
  private stepIn(waitMs: number): void {
    const nowMs = systemClock.nowMs();
    const atMs = Math.max(nowMs + waitMs, this.restUntilMs);
    if (this.due && this.due.atMs <= atMs) return;
    clearTimeout(this.due?.timer);
    const timer = setTimeout(() => {
      this.due = undefined;
      const beganMs = systemClock.nowMs();
      // After a fault there is still a next step, so that orders lapse.
      const nextInMs = contain('control', () => this.step()) ?? CHECK_EVERY_MS;
      const endedMs = systemClock.nowMs();
      this.restUntilMs = endedMs + Math.min((endedMs - beganMs) * REST_FACTOR, LONGEST_REST_MS);
      this.stepIn(nextInMs);
    }, atMs - nowMs).unref();
    this.due = { atMs, timer };
  }

  /** Returns the time until the next one. */
  private step(): number {
    const at = now();
    const hasOutage = this.leases.hasOutage(at);
    this.apply(at);
    if (this.link.isOpen) this.sendReport(at, hasOutage);
    return Math.min(hasOutage ? CHECK_IN_OUTAGE_MS : CHECK_EVERY_MS, this.leases.nextLapseMs(at));
  }

  private sendReport(at: Now, hasOutage: boolean): void {
    const message = this.session.next(identity(), this.report(at), at.monotonicMs);
    if (message) this.link.send(message);
    const recovery = hasOutage && this.session.recovery(this.latestSuccesses(), at);
    if (recovery) this.link.send(recovery);
  }

  /** Returns a lookup from a dependency's name, as the collector gives it, to when an attempt there last succeeded. */
  private latestSuccesses(): (name: string) => number {
    const own = new Map(allDependencies().map(({ name, guard }) => [name, guard.succeededAtMs]));
    return (name) => Math.max(...this.ownNames(name).map((each) => own.get(each) ?? -Infinity));
  }

  /** The agent's own names for a name or an address that the collector uses. */
  private ownNames(name: string): string[] {
    const names = this.resolved.get(name) ?? dependenciesNamed(name, settings().dependencies);
    this.resolved.set(name, names);
    return names;
  }

  private apply(at: Now): void {
    const orders = this.leases
      .inForce(at)
      .map(({ id, action }) => `${id} (${action})`)
      .join(', ');
    const next = { revision: this.leases.revision, orders, settings: settings() };
    const { applied } = this;
    if (
      applied?.revision !== next.revision ||
      applied.orders !== orders ||
      applied.settings !== next.settings
    ) {
      this.resolved.clear();
      this.overrides = this.leases.overrides((name) => this.ownNames(name), at);
      setOverrides(this.overrides);
      this.applied = next;
    }
    if (orders === this.logged.orders || at.monotonicMs - this.logged.atMs < LOG_AT_MOST_EVERY_MS) return;
    this.logged = { orders, atMs: at.monotonicMs };
    say(orders ? `orders in force: ${orders}.` : 'no order is in force any more.');
  }

  private report(at: Now): AgentReport {
    const current = settings();
    const names = new Set([...current.dependencies, ...allDependencies()].map(({ name }) => name));
    const ordered = [...new Set(this.leases.inForce(at).flatMap(({ dependencies }) => dependencies))];
    const orderedAs = new Map<string, string[]>();
    for (const address of ordered)
      for (const name of this.ownNames(address))
        if (name !== address)
          orderedAs.set(name, [...(orderedAs.get(name) ?? []), address].slice(0, MAX_ORDERED_AS));
    return {
      mode: current.mode,
      dependencies: [...names].map((name) => {
        const configuredMode = settingsOf(name, current).mode;
        const override = configuredMode === 'off' ? undefined : this.overrides.get(name);
        return {
          name,
          mode: override?.mode ?? configuredMode,
          configuredMode,
          retriesStopped: !!override?.stopRetries,
          orderedAs: orderedAs.get(name),
        };
      }),
      faults: configurationFaults(),
      unseenClients: unseenClientsIn(socketSamples()),
      orders: this.leases.inForce(at).map(({ id }) => id),
    };
  }
}

export function startControl(): void {
  let target: ControlTarget;
  try {
    target = controlTarget();
  } catch (error) {
    warnOnce('control', `${messageOf(error)}, so this agent takes no orders.`);
    return;
  }
  new ControlLoop(target).start();
}
