/** Every order, from when it is given until its retention ends. The audit is read from the same records. */
import { randomBytes } from 'node:crypto';
import { edgeKey } from '../../analysis/edge.js';
import type { OrderHop, OrderRecord, OrderSignature } from './api-types.js';
import type { OrderScope } from './reach.js';

export interface OrderStore {
  get(id: string): OrderRecord | undefined;
  values(): Iterable<OrderRecord>;
  put(order: OrderRecord): void;
  delete(id: string): void;
}

const MAX_ENDED_ORDERS = 1000;
/** Pods come and go while an order lasts. The oldest addresses of a hop give way. */
const MAX_ADDRESSES = 200;

export function statusOf({ undone, expiresAtMs }: OrderRecord, nowMs: number) {
  return undone ? 'undone' : nowMs < expiresAtMs ? 'active' : 'lapsed';
}

export function endOf({ undone, expiresAtMs }: OrderRecord): number {
  return undone?.atMs ?? expiresAtMs;
}

export class Orders {
  constructor(private readonly store: OrderStore) {}

  get(id: string): OrderRecord | undefined {
    return this.store.get(id);
  }

  /** Oldest first. */
  all(): OrderRecord[] {
    return [...this.store.values()].sort((a, b) => a.given.atMs - b.given.atMs);
  }

  /** Oldest first. */
  active(nowMs: number): OrderRecord[] {
    return this.all().filter((order) => statusOf(order, nowMs) === 'active');
  }

  give(scope: OrderScope, hops: OrderHop[], forMs: number, signature: OrderSignature): OrderRecord {
    // The newer of two orders wins, also after a restart, so no two are given at the same time.
    const atMs = Math.max(signature.atMs, (this.active(signature.atMs).at(-1)?.given.atMs ?? 0) + 1);
    const order = {
      id: randomBytes(5).toString('hex'),
      ...scope,
      given: { ...signature, atMs },
      expiresAtMs: atMs + forMs,
      undone: null,
      hops: hops.map((hop) => ({ ...hop, addresses: hop.addresses.slice(-MAX_ADDRESSES), sinceMs: atMs })),
    };
    this.store.put(order);
    return order;
  }

  undo(order: OrderRecord, undone: OrderSignature): OrderRecord {
    const ended = { ...order, undone };
    this.store.put(ended);
    return ended;
  }

  /** Adds the hops and addresses that it lacks. It keeps those that spans no longer show. */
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

  prune(retentionMs: number, nowMs: number): void {
    const ended = this.all().filter((order) => statusOf(order, nowMs) !== 'active');
    for (const [index, order] of ended.reverse().entries())
      if (index >= MAX_ENDED_ORDERS || nowMs - endOf(order) > retentionMs) this.store.delete(order.id);
  }
}
