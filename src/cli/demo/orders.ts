/** Follows the orders that a visitor gives on the collector's page, and gives the demo's own. */
import type { Order, OrderRequest, OrdersAnswer } from '../../collector/control/api-types.js';
import type { CollectorApi } from '../collector-api.js';

export class DemoOrders {
  readonly #statuses = new Map<string, Order['status']>();

  constructor(private readonly api: CollectorApi) {}

  /** The orders that were given, were undone or lapsed since the last call, oldest first. */
  async changes(): Promise<Order[]> {
    const { orders } = await this.api.get<OrdersAnswer>('orders');
    const changed = orders.filter(({ id, status }) => this.#statuses.get(id) !== status);
    for (const { id, status } of changed) this.#statuses.set(id, status);
    return changed.reverse();
  }

  async give(request: OrderRequest): Promise<void> {
    const order = await this.api.call<Order>('POST', 'orders', request);
    this.#statuses.set(order.id, order.status);
  }

  async undoAll(): Promise<void> {
    for (const { id, status } of (await this.api.get<OrdersAnswer>('orders')).orders)
      if (status === 'active') await this.api.call('DELETE', `orders/${id}`);
  }
}
