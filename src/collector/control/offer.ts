/** An offer: the OpAMP remote configuration for one service's agents, which lists the orders in force for them. */
import { createHash } from 'node:crypto';
import { CONFIG_FILE, MAX_ORDER_MS, type OrdersDocument } from '../../conventions/control/documents.js';
import { jsonConfig, type ServerToAgent } from '../../conventions/control/opamp.js';
import type { OrderRecord } from './api-types.js';

export interface Offer {
  /** The hash leaves out the time that is left, so an offer is sent again only when an order changes. */
  readonly hash: Buffer;
  readonly orders: (Omit<OrdersDocument['orders'][number], 'remainingMs'> & { expiresAtMs: number })[];
}

/** `names` are those that spans may give the service. `active` is oldest first. */
export function offerFor(names: string[], active: OrderRecord[]): Offer {
  const own = active.filter(({ service }) => service === null || names.includes(service));
  const orders = own
    .filter((order, index) => !own.slice(index + 1).some((later) => lifts(later, order)))
    .map((order) => {
      const { action, dependency, hops, expiresAtMs } = order;
      const ownHops = hops.filter(({ caller }) => names.includes(caller));
      const reached = ownHops.flatMap(({ callee, addresses }) => [callee, ...addresses]);
      return {
        id: leaseIdOf(order),
        action,
        dependencies: [...new Set([dependency, ...reached])],
        expiresAtMs,
      };
    });
  return { orders, hash: createHash('sha256').update(JSON.stringify(orders)).digest() };
}

/** An agent never extends an order that it already has, so each renewal is offered under a new id. */
export function leaseIdOf({ id, renewals }: OrderRecord): string {
  return renewals ? `${id}-${renewals.length + 1}` : id;
}

/**
 * Whether `later` cancels `earlier`. An order to `observe` a dependency ends every intervention for it, including a
 * `stop-retries` on the hops above it.
 */
export function lifts(later: OrderRecord, earlier: OrderRecord): boolean {
  return later.action === 'observe' && later.dependency === earlier.dependency;
}

export function remoteConfigOf({ hash, orders }: Offer, nowMs: number): ServerToAgent['remoteConfig'] {
  const document: OrdersDocument = {
    orders: orders.map(({ expiresAtMs, ...order }) => ({
      ...order,
      remainingMs: Math.min(Math.max(0, expiresAtMs - nowMs), MAX_ORDER_MS),
    })),
  };
  return { config: jsonConfig(CONFIG_FILE, document), configHash: hash };
}
