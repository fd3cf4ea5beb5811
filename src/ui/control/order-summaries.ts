import type { OrdersAnswer } from '../../collector/control/api-types.js';
import { usePolled } from '../api/polling.js';

/** Agents report orders by id. This turns an id into the order's summary, where the collector still has it. */
export function useOrderSummaries(): (id: string) => string {
  const orders = usePolled<OrdersAnswer>('orders', 3000).answer?.orders;
  return (id) => orders?.find((order) => order.id === id)?.summary ?? id;
}
