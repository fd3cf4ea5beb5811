/** The demo's side of the collector's order API: what a person does from the incident's page. */
import type { Order, OrderRequest, OrdersAnswer } from '../../collector/control/api-types.js';

export class OrdersClient {
  readonly #statuses = new Map<string, Order['status']>();

  constructor(
    private readonly collectorUrl: string,
    private readonly token: string,
  ) {}

  /** The orders that were given, undone or have lapsed since the last time that this was asked. */
  async changes(): Promise<Order[]> {
    const changed = (await this.#list()).filter(({ id, status }) => this.#statuses.get(id) !== status);
    for (const { id, status } of changed) this.#statuses.set(id, status);
    return changed.reverse();
  }

  async give(request: OrderRequest): Promise<void> {
    const order = await this.#ask<Order>('POST', '', request);
    this.#statuses.set(order.id, order.status);
  }

  async undoAll(): Promise<void> {
    for (const { id, status } of await this.#list())
      if (status === 'active') await this.#ask('DELETE', `/${id}`);
  }

  async #list(): Promise<Order[]> {
    return (await this.#ask<OrdersAnswer>('GET', '')).orders;
  }

  async #ask<Answer>(method: string, path: string, body?: object): Promise<Answer> {
    const response = await fetch(`${this.collectorUrl}/api/v1/orders${path}`, {
      method,
      headers: { authorization: `Bearer ${this.token}`, ...(body && { 'content-type': 'application/json' }) },
      body: body ? JSON.stringify(body) : null,
    });
    if (!response.ok) throw new Error(`The collector answered ${response.status}: ${await response.text()}`);
    return (await response.json()) as Answer;
  }
}
