/** Orders, outages and the fleet, apart from HTTP. Time is passed in, and `tick` moves things on. */
import type { Incident } from '../../analysis/incident.js';
import { DEFAULT_ORDER_MS, MAX_ACTIVE_ORDERS, ORDER_ACTIONS } from '../../conventions/control/documents.js';
import type { TimelineEntry } from '../api-types.js';
import type { Log } from '../log.js';
import type * as Answers from './api-types.js';
import { auditOf, bearsOn, summaryOf } from './audit.js';
import { loadOn, type Situation, viewOf } from './effect.js';
import { Fleet } from './fleet.js';
import { byService } from './fleet-view.js';
import type { Member } from './member.js';
import { type OrderStore, Orders, statusOf } from './orders.js';
import { type Outage, OutageDetector } from './outages.js';
import { previewOf } from './preview.js';
import { hopOf, hopsCovered, type OrderScope } from './reach.js';
import { IDLE_MS, sendersOf, type Traffic } from './traffic.js';

const PRUNE_EVERY_MS = 60_000;
const LAST_SPANS_MS = 1000;

type OrderAnswer = Answers.Order & Answers.ChangeReceipt;
type Signed = Pick<Answers.OrderRequest, 'by' | 'reason'>;

export interface ControlOptions {
  /** Without the control token agents may connect and be listed, but they are told nothing. */
  enabled: boolean;
  traffic: Traffic;
  store: OrderStore;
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
    this.orders.noteLapses(nowMs);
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

  /** Null if it would be one more than `MAX_ACTIVE_ORDERS`. */
  give(request: Answers.OrderRequest, from: string, nowMs: number): OrderAnswer | null {
    const { traffic } = this.options;
    const [scope, forMs] = [scopeOf(request), request.forMs ?? DEFAULT_ORDER_MS];
    const signature = signatureOf(request, from, nowMs);
    const standing = this.orders.standing(scope, nowMs);
    if (standing)
      return {
        ...this.commit(this.orders.renew(standing, forMs, signature), signature, 'given again'),
        repeated: true,
      };
    if (this.orders.active(nowMs).length >= MAX_ACTIVE_ORDERS) return null;
    const loadBeforePerSecond = loadOn(scope.dependency, traffic.activity().flows, nowMs);
    const hops = hopsCovered(scope, traffic, nowMs);
    return this.commit(
      this.orders.give({ ...scope, loadBeforePerSecond }, hops, forMs, signature),
      signature,
      'given',
    );
  }

  /** Null if there is no such order. One that has ended already is left as it is. */
  undo(id: string, signed: Signed, from: string, nowMs: number): OrderAnswer | null {
    const order = this.orders.get(id);
    if (!order) return null;
    if (statusOf(order, nowMs) !== 'active')
      return { ...viewOf(order, this.situation(nowMs)), ...this.options.commit() };
    const signature = signatureOf(signed, from, nowMs);
    return this.commit(this.orders.undo(order, signature), signature, 'undone');
  }

  activeOrders(nowMs: number): Answers.OrderRecord[] {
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
    return [...this.options.store.values()]
      .filter((order) => bearsOn(order, incident))
      .flatMap((order) => auditOf(order, nowMs))
      .map(({ atMs, text, event }) => ({
        atMs,
        text,
        kind: event === 'undone' || event === 'lapsed' ? 'undo' : 'order',
      }));
  }

  agents(nowMs: number, service?: string): Answers.AgentsAnswer {
    const members = this.fleet.members();
    const withAgent = new Set(members.flatMap(({ names }) => names));
    const senders = sendersOf(this.options.traffic.activity());
    const active = this.activeOrders(nowMs);
    const linked = new Set(this.fleet.connected(nowMs).map(({ service }) => service));
    // The last spans of a killed process arrive around when its link breaks, so only later spans show that it still
    // runs.
    const stillSends = ({ names, cutOffAtMs, lastSeenAtMs }: Member) =>
      names.some(
        (name) =>
          (senders.get(name) ?? 0) > Math.max(nowMs - IDLE_MS, (cutOffAtMs ?? lastSeenAtMs) + LAST_SPANS_MS),
      );
    const unlinked = new Set(members.filter((member) => !linked.has(member.service) && stillSends(member)));
    const label = ({ service, instance }: Answers.AgentInstance) => `${service}\0${instance}`;
    return {
      agents: members
        .filter((member) => !member.hasLeft || unlinked.has(member))
        .filter(({ names }) => service === undefined || names.includes(service))
        .map((member) => member.view(active, nowMs))
        .sort((a, b) => (label(a) < label(b) ? -1 : 1)),
      servicesWithoutAgent: [...senders.keys()].filter((name) => !withAgent.has(name)).sort(),
      servicesWithoutLink: [...new Set([...unlinked].map((member) => member.service))].sort(),
      outages: this.outages,
    };
  }

  services(nowMs: number): Answers.FleetAnswer {
    const answer = this.agents(nowMs);
    const { agents, ...rest } = answer;
    return { services: byService(answer), ...rest };
  }

  counts(nowMs: number) {
    const connected = this.fleet.connected(nowMs).length;
    const active = this.activeOrders(nowMs);
    return {
      agents: [
        { status: 'connected', count: connected },
        {
          status: 'silent',
          count: this.fleet.members().filter(({ hasLeft }) => !hasLeft).length - connected,
        },
      ],
      orders: ORDER_ACTIONS.map((action) => ({
        action,
        count: active.filter((order) => order.action === action).length,
      })),
    };
  }

  /** Saves before telling the agents, so that the answer can say when an order is in force but not on disk. */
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

  private situation(nowMs: number): Situation {
    const { enabled, traffic } = this.options;
    const { flows } = traffic.activity();
    return {
      isControlOn: enabled,
      standing: this.orders.active(nowMs),
      members: this.fleet.members(),
      flows,
      nowMs,
    };
  }
}

function scopeOf({ action, dependency, service }: Answers.OrderRequest): OrderScope {
  return { action, dependency, service: service ?? null };
}

function signatureOf({ by, reason }: Signed, from: string, atMs: number): Answers.OrderSignature {
  return { atMs, by: by || null, from, reason: reason || null };
}
