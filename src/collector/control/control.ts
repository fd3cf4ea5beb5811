/** Orders, outages and the fleet, apart from HTTP. Time is passed in, and `tick` moves things on. */
import type { Incident } from '../../analysis/incident.js';
import { DEFAULT_ORDER_MS, ORDER_ACTIONS } from '../../conventions/control/documents.js';
import type { TimelineEntry } from '../api-types.js';
import type { Log } from '../log.js';
import type * as Answers from './api-types.js';
import { auditOf, bearsOn, summaryOf } from './audit.js';
import { Fleet } from './fleet.js';
import { byService } from './fleet-view.js';
import { type OrderStore, Orders, statusOf } from './orders.js';
import { type Outage, OutageDetector } from './outages.js';
import { previewOf } from './preview.js';
import { concerns, hasApplied, hopOf, hopsCovered, type OrderScope } from './reach.js';
import type { Traffic } from './traffic.js';

const PRUNE_EVERY_MS = 60_000;

type Signed = Pick<Answers.OrderRequest, 'by' | 'reason'>;

export interface ControlOptions {
  /** Without the control token agents may connect and be listed, but they are told nothing. */
  enabled: boolean;
  traffic: Traffic;
  store: OrderStore;
  /** Writes the store to disk now. */
  flush(): void;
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

  /** Call it whenever the traffic has been read anew, about twice a second. */
  tick(nowMs: number): void {
    const { enabled, traffic, retentionMs } = this.options;
    if (nowMs - this.prunedAtMs >= PRUNE_EVERY_MS) {
      this.prunedAtMs = nowMs;
      this.orders.prune(retentionMs, nowMs);
      this.fleet.expire(nowMs);
    }
    if (!enabled) return;
    for (const order of this.orders.active(nowMs)) {
      const known = order.hops.map(({ caller, callee }) => hopOf(caller, callee, traffic));
      this.orders.widen(
        order,
        [...known, ...hopsCovered(order, traffic, nowMs, { onlyFailing: true })],
        nowMs,
      );
    }
    this.publishOrders(nowMs);
    this.detectOutages(nowMs);
    this.publishOutages(nowMs);
  }

  preview(request: Answers.OrderRequest, nowMs: number): Answers.PreviewAnswer {
    const state = { traffic: this.options.traffic, connected: this.fleet.connected(nowMs), nowMs };
    return { preview: previewOf(scopeOf(request), request.forMs ?? DEFAULT_ORDER_MS, state) };
  }

  give(request: Answers.OrderRequest, from: string, nowMs: number): Answers.Order {
    const scope = scopeOf(request);
    const hops = hopsCovered(scope, this.options.traffic, nowMs);
    const signature = signatureOf(request, from, nowMs);
    return this.commit(this.orders.give(scope, hops, request.forMs ?? DEFAULT_ORDER_MS, signature), nowMs);
  }

  /** Null if there is no such order. One that has ended already is left as it is. */
  undo(id: string, signed: Signed, from: string, nowMs: number): Answers.Order | null {
    const order = this.orders.get(id);
    if (!order) return null;
    if (statusOf(order, nowMs) !== 'active') return this.viewer(nowMs)(order);
    return this.commit(this.orders.undo(order, signatureOf(signed, from, nowMs)), nowMs);
  }

  activeOrders(nowMs: number): Answers.OrderRecord[] {
    return this.options.enabled ? this.orders.active(nowMs) : [];
  }

  list(nowMs: number): Answers.OrdersAnswer {
    const orders = this.orders.all().reverse().map(this.viewer(nowMs));
    const hasEnded = ({ status }: Answers.Order) => Number(status !== 'active');
    return { enabled: this.options.enabled, orders: orders.sort((a, b) => hasEnded(a) - hasEnded(b)) };
  }

  audit(nowMs: number): Answers.AuditAnswer {
    const entries = this.orders.all().flatMap((order) => auditOf(order, nowMs));
    return { audit: entries.sort((a, b) => a.atMs - b.atMs).reverse() };
  }

  timelineOf(incident: Incident, nowMs: number): TimelineEntry[] {
    return [...this.options.store.values()]
      .filter((order) => bearsOn(order, incident))
      .flatMap((order) => auditOf(order, nowMs))
      .map(({ atMs, text, event }) => ({
        atMs,
        text,
        kind: event === 'given' || event === 'widened' ? 'order' : 'undo',
      }));
  }

  agents(nowMs: number, service?: string): Answers.AgentsAnswer {
    const members = this.fleet.members();
    const withAgent = new Set(members.flatMap(({ names }) => names));
    const sending = new Set(this.options.traffic.activity().deployments.map(({ service }) => service));
    const label = ({ service, instance }: Answers.AgentInstance) => `${service}\0${instance}`;
    return {
      agents: members
        .filter(({ names }) => service === undefined || names.includes(service))
        .map((member) => member.view(nowMs))
        .sort((a, b) => (label(a) < label(b) ? -1 : 1)),
      servicesWithoutAgent: [...sending].filter((name) => !withAgent.has(name)).sort(),
      outages: this.outages,
    };
  }

  services(nowMs: number): Answers.FleetAnswer {
    const { agents, ...rest } = this.agents(nowMs);
    return { services: byService(agents), ...rest };
  }

  counts(nowMs: number) {
    const connected = this.fleet.connected(nowMs).length;
    const active = this.activeOrders(nowMs);
    return {
      agents: [
        { status: 'connected', count: connected },
        { status: 'silent', count: this.fleet.members().length - connected },
      ],
      orders: ORDER_ACTIONS.map((action) => ({
        action,
        count: active.filter((order) => order.action === action).length,
      })),
    };
  }

  /** On disk first, so that no agent obeys an order that a restart would know nothing of. */
  private commit(order: Answers.OrderRecord, nowMs: number): Answers.Order {
    this.options.flush();
    this.publishOrders(nowMs);
    const { by, from, reason } = order.undone ?? order.given;
    const fields = { order: order.id, summary: summaryOf(order), by, from, reason };
    this.options.log.warn(fields, order.undone ? 'Order undone.' : 'Order given.');
    return this.viewer(nowMs)(order);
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
      flows.filter(({ caller }) => this.protecting.has(caller)).map(({ callee }) => callee),
    );
    this.detector.evaluate(
      flows.filter(({ callee }) => callees.has(callee)),
      nowMs,
    );
  }

  private publishOutages(nowMs: number): void {
    this.outages = this.detector.outages(nowMs).filter(({ caller }) => this.protecting.has(caller));
    const hops = this.outages.map(({ caller, callee }) => hopOf(caller, callee, this.options.traffic));
    this.fleet.setOutages(hops, nowMs);
  }

  private viewer(nowMs: number): (order: Answers.OrderRecord) => Answers.Order {
    const connected = this.fleet.connected(nowMs);
    return (order) => {
      const status = statusOf(order, nowMs);
      const concerned = status === 'active' ? connected.filter((member) => concerns(order, member)) : [];
      const applied = concerned.filter((member) => hasApplied(member, order)).length;
      return {
        ...order,
        status,
        summary: summaryOf(order),
        instances: { connected: concerned.length, applied },
      };
    };
  }
}

function scopeOf({ action, dependency, service }: Answers.OrderRequest): OrderScope {
  return { action, dependency, service: service ?? null };
}

function signatureOf({ by, reason }: Signed, from: string, atMs: number): Answers.OrderSignature {
  return { atMs, by: by || null, from, reason: reason || null };
}
