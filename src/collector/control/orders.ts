/** Every order, from when it is given until its retention ends. The audit is read from the same records. */
import { randomBytes } from 'node:crypto';
import { edgeKey } from '../../analysis/edge.js';
import { prolongs } from '../renewal.js';
import type { Collection } from '../store/collection.js';
import type { OrderHop, OrderRecord, OrderSignature } from './api-types.js';
import type { OrderScope } from './reach.js';

const MAX_ENDED_ORDERS = 1000;
/** For each hop. Pods come and go while an order lasts, so the oldest addresses are dropped. */
const MAX_ADDRESSES = 200;

export function statusOf({ undone, expiresAtMs, hasLapsed }: OrderRecord, nowMs: number) {
  return undone ? 'undone' : nowMs < expiresAtMs && !hasLapsed ? 'active' : 'lapsed';
}

/** When it was last given. Of two orders that disagree, the later prevails. */
export function lastGivenAtMs({ given, renewals }: OrderRecord): number {
  return (renewals?.at(-1) ?? given).atMs;
}

export function endOf({ undone, expiresAtMs }: OrderRecord): number {
  return undone?.atMs ?? expiresAtMs;
}

export class Orders {
  constructor(private readonly store: Collection<OrderRecord>) {}

  /** Oldest first. */
  all(): OrderRecord[] {
    return this.store.values().sort((a, b) => lastGivenAtMs(a) - lastGivenAtMs(b));
  }

  /** Oldest first. */
  active(nowMs: number): OrderRecord[] {
    return this.all().filter((order) => statusOf(order, nowMs) === 'active');
  }

  /** The order of this scope that has not ended. There is one at a time, so that one Undo ends it. */
  standing({ action, dependency, service }: OrderScope, nowMs: number): OrderRecord | undefined {
    return this.active(nowMs).findLast(
      (order) => order.action === action && order.dependency === dependency && order.service === service,
    );
  }

  /** Gives a standing order again. That changes it only if it is to last longer, or a later order disagrees with it. */
  renew(order: OrderRecord, forMs: number, signature: OrderSignature): OrderRecord {
    const active = this.active(signature.atMs);
    const isContradicted = active
      .slice(active.indexOf(order) + 1)
      .some(
        (later) =>
          later.dependency === order.dependency &&
          (later.action === 'observe') !== (order.action === 'observe'),
      );
    if (!isContradicted && !prolongs(order.expiresAtMs, forMs, signature.atMs)) return order;
    const renewal = this.afterAllOthers(signature);
    return this.store.put({
      ...order,
      renewals: [...(order.renewals ?? []), renewal],
      expiresAtMs: Math.max(order.expiresAtMs, renewal.atMs + forMs),
    });
  }

  give(
    scope: OrderScope & Pick<OrderRecord, 'loadBeforePerSecond'>,
    hops: OrderHop[],
    forMs: number,
    signature: OrderSignature,
  ): OrderRecord {
    const given = this.afterAllOthers(signature);
    const { atMs } = given;
    return this.store.put({
      id: randomBytes(5).toString('hex'),
      ...scope,
      given,
      expiresAtMs: atMs + forMs,
      undone: null,
      hops: hops.map((hop) => ({ ...hop, addresses: hop.addresses.slice(-MAX_ADDRESSES), sinceMs: atMs })),
    });
  }

  undo(order: OrderRecord, undone: OrderSignature): OrderRecord {
    return this.store.put({ ...order, undone });
  }

  /** Adds newly seen hops and addresses to the order. Those that spans no longer show stay in it. */
  widen(order: OrderRecord, seen: OrderHop[], nowMs: number): void {
    const hops = new Map(order.hops.map((hop) => [edgeKey(hop), hop]));
    let isWider = false;
    for (const hop of seen) {
      const known = hops.get(edgeKey(hop));
      const addresses = hop.addresses.slice(-MAX_ADDRESSES);
      if (known && addresses.every((address) => known.addresses.includes(address))) continue;
      const gone = known?.addresses.filter((address) => !addresses.includes(address)) ?? [];
      const sinceMs = known?.sinceMs ?? nowMs;
      hops.set(edgeKey(hop), { ...hop, addresses: [...gone, ...addresses].slice(-MAX_ADDRESSES), sinceMs });
      isWider = true;
    }
    if (isWider) this.store.put({ ...order, hops: [...hops.values()] });
  }

  noteLapses(nowMs: number): void {
    for (const order of this.store.values())
      if (!order.hasLapsed && statusOf(order, nowMs) === 'lapsed')
        this.store.put({ ...order, hasLapsed: true });
  }

  prune(retentionMs: number, nowMs: number): void {
    const ended = this.all().filter((order) => statusOf(order, nowMs) !== 'active');
    for (const [index, order] of ended.reverse().entries())
      if (index >= MAX_ENDED_ORDERS || nowMs - endOf(order) > retentionMs) this.store.delete(order.id);
  }

  /** Makes the time later than that of every active order, since only their times say which of two prevails. */
  private afterAllOthers(signature: OrderSignature): OrderSignature {
    const latest = this.active(signature.atMs).at(-1);
    return { ...signature, atMs: Math.max(signature.atMs, latest ? lastGivenAtMs(latest) + 1 : 0) };
  }
}
