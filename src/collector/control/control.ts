/** Holds the orders, the outages and the fleet, with no HTTP in it. Time is passed in, and `tick` does the timed work. */
import type { Incident } from '../../analysis/incident.js';
import { groupBy } from '../../analysis/lists.js';
import { DEFAULT_ORDER_MS, MAX_ACTIVE_ORDERS, ORDER_ACTIONS } from '../../conventions/control/documents.js';
import type { TimelineEntry } from '../api-types.js';
import type { Log } from '../log.js';
import type { Collection } from '../store/collection.js';
import type * as Answers from './api-types.js';
import { auditOf, bearsOn, summaryOf } from './audit.js';
import { loadOn, type Situation, viewOf } from './effect.js';
import { Fleet } from './fleet.js';
import { agentsOf, byService } from './fleet-view.js';
import { Orders, statusOf } from './orders.js';
import { type Outage, OutageDetector } from './outages.js';
import { previewOf } from './preview.js';
import { hopOf, hopsCovered, type OrderScope } from './reach.js';
import { sendersOf, type Traffic } from './traffic.js';

const PRUNE_EVERY_MS = 60_000;

type OrderAnswer = Answers.Order & Answers.ChangeReceipt;
type Signed = Pick<Answers.OrderRequest, 'by' | 'reason'>;

interface ControlOptions {
  /** Without the control token agents may connect and be listed, but they are told nothing. */
  enabled: boolean;
  traffic: Traffic;
  store: Collection<Answers.OrderRecord>;
  /** Writes the store to disk now, or says why it could not. */
  commit(): Answers.ChangeReceipt;
  retentionMs: number;
  log: Log;
}

export class Control {
  readonly fleet = new Fleet((outage, nowMs) => {
    this.detector.noteSuccess(outage, nowMs);
    this.publishOutages(nowMs);
  });
  private readonly orders: Orders;
  private readonly detector = new OutageDetector();
  /** The names of the services that have an agent in `protect`. */
  private readonly protecting = new Set<string>();
  private outages: Outage[] = [];
  private prunedAtMs = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly options: ControlOptions,
    nowMs: number,
  ) {
    this.orders = new Orders(options.store);
    this.publishOrders(nowMs);
  }

  /** Call it after each new snapshot of the traffic. It widens the orders in force, and looks for outages. */
  tick(nowMs: number): void {
    const { enabled, traffic, retentionMs } = this.options;
    if (nowMs - this.prunedAtMs >= PRUNE_EVERY_MS) {
      this.prunedAtMs = nowMs;
      this.orders.prune(retentionMs, nowMs);
      this.fleet.expire(nowMs);
    }
    this.orders.noteLapses(nowMs);
    if (!enabled) return;
    for (const order of this.orders.active(nowMs)) {
      const known = order.hops.map(({ caller, callee }) => hopOf(caller, callee, traffic));
      const failing = hopsCovered(order, traffic, nowMs, { onlyFailing: true });
      this.orders.widen(order, [...known, ...failing], nowMs);
    }
    this.publishOrders(nowMs);
    this.detectOutages(nowMs);
    this.publishOutages(nowMs);
  }

  preview(request: Answers.OrderRequest, nowMs: number): Answers.PreviewAnswer {
    const [scope, forMs] = [scopeOf(request), request.forMs ?? DEFAULT_ORDER_MS];
    return { preview: previewOf(scope, forMs, this.options.traffic, this.fleet.connected(nowMs), nowMs) };
  }

  /** Null if it would be one more than `MAX_ACTIVE_ORDERS`. */
  give(request: Answers.OrderRequest, from: string, nowMs: number): OrderAnswer | null {
    const { traffic } = this.options;
    const [scope, forMs] = [scopeOf(request), request.forMs ?? DEFAULT_ORDER_MS];
    const signature = signatureOf(request, from, nowMs);
    const standing = this.orders.standing(scope, nowMs);
    if (standing) {
      const renewed = this.orders.renew(standing, forMs, signature);
      return { ...this.commit(renewed, signature, 'given again'), repeated: true };
    }
    if (this.orders.active(nowMs).length >= MAX_ACTIVE_ORDERS) return null;
    const loadBeforePerSecond = loadOn(scope.dependency, traffic.activity().flows, nowMs);
    const hops = hopsCovered(scope, traffic, nowMs);
    const given = this.orders.give({ ...scope, loadBeforePerSecond }, hops, forMs, signature);
    return this.commit(given, signature, 'given');
  }

  /** Null if there is no such order. One that has ended already is left as it is. */
  undo(id: string, signed: Signed, from: string, nowMs: number): OrderAnswer | null {
    const order = this.options.store.get(id);
    if (!order) return null;
    if (statusOf(order, nowMs) !== 'active')
      return { ...viewOf(order, this.situation(nowMs)), ...this.options.commit() };
    const signature = signatureOf(signed, from, nowMs);
    return this.commit(this.orders.undo(order, signature), signature, 'undone');
  }

  private activeOrders(nowMs: number): Answers.OrderRecord[] {
    return this.options.enabled ? this.orders.active(nowMs) : [];
  }

  list(nowMs: number): Answers.OrdersAnswer {
    const situation = this.situation(nowMs);
    const orders = this.orders
      .all()
      .reverse()
      .map((order) => viewOf(order, situation));
    const hasEnded = (order: Answers.Order) => Number(statusOf(order, nowMs) !== 'active');
    return { enabled: this.options.enabled, orders: orders.sort((a, b) => hasEnded(a) - hasEnded(b)) };
  }

  audit(nowMs: number): Answers.AuditAnswer {
    const entries = this.orders.all().flatMap((order) => auditOf(order, nowMs));
    return { audit: entries.sort((a, b) => a.atMs - b.atMs).reverse() };
  }

  timelineOf(incident: Incident, nowMs: number): TimelineEntry[] {
    return this.options.store
      .values()
      .filter((order) => bearsOn(order, incident))
      .flatMap((order) => auditOf(order, nowMs))
      .map(({ atMs, text, event }) => ({
        atMs,
        text,
        kind: event === 'undone' || event === 'lapsed' ? 'undo' : 'order',
      }));
  }

  agents(nowMs: number, service?: string): Answers.AgentsAnswer {
    const senders = sendersOf(this.options.traffic.activity());
    const listed = agentsOf(this.fleet.members(), senders, this.activeOrders(nowMs), nowMs, service);
    return { ...listed, outages: this.outages };
  }

  services(nowMs: number): Answers.FleetAnswer {
    const { agents, ...rest } = this.agents(nowMs);
    return { services: byService({ agents, ...rest }), ...rest };
  }

  /** For `/metrics`. */
  counts(nowMs: number) {
    const connected = this.fleet.connected(nowMs).length;
    const silent = this.fleet.members().filter(({ hasLeft }) => !hasLeft).length - connected;
    const active = groupBy(this.activeOrders(nowMs), ({ action }) => action);
    return {
      agents: Object.entries({ connected, silent }).map(([status, count]) => ({ status, count })),
      orders: ORDER_ACTIONS.map((action) => ({ action, count: active.get(action)?.length ?? 0 })),
    };
  }

  /** Saves a changed order, tells the agents, and logs who did it. */
  private commit(
    order: Answers.OrderRecord,
    { atMs, ...signer }: Answers.OrderSignature,
    deed: string,
  ): OrderAnswer {
    const receipt = this.options.commit();
    this.publishOrders(atMs);
    this.options.log.warn({ order: order.id, summary: summaryOf(order), ...signer }, `Order ${deed}.`);
    return { ...viewOf(order, this.situation(atMs)), ...receipt };
  }

  private publishOrders(nowMs: number): void {
    this.fleet.setOrders(this.activeOrders(nowMs), nowMs);
  }

  /** Only the callees of services that protect are read, so that a fleet in `observe` costs nothing here. */
  private detectOutages(nowMs: number): void {
    this.protecting.clear();
    for (const member of this.fleet.members())
      if (member.connection && member.protects) for (const name of member.names) this.protecting.add(name);
    const flows = this.protecting.size > 0 ? this.options.traffic.activity().flows : [];
    const callees = new Set(
      flows.flatMap(({ caller, callee }) => (this.protecting.has(caller) ? callee : [])),
    );
    const watched = flows.filter(({ callee }) => callees.has(callee));
    this.detector.evaluate(watched, nowMs);
  }

  private publishOutages(nowMs: number): void {
    this.outages = this.detector.outages(nowMs).filter(({ caller }) => this.protecting.has(caller));
    const hops = this.outages.map(({ caller, callee }) => hopOf(caller, callee, this.options.traffic));
    this.fleet.setOutages(hops, nowMs);
  }

  private situation(nowMs: number): Situation {
    const { enabled: isControlOn, traffic } = this.options;
    const [standing, members] = [this.orders.active(nowMs), this.fleet.members()];
    return { isControlOn, standing, members, flows: traffic.activity().flows, nowMs };
  }
}

function scopeOf({ action, dependency, service }: Answers.OrderRequest): OrderScope {
  return { action, dependency, service: service ?? null };
}

function signatureOf({ by, reason }: Signed, from: string, atMs: number): Answers.OrderSignature {
  return { atMs, by: by || null, from, reason: reason || null };
}
