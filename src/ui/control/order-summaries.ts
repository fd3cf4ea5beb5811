import type { OrdersAnswer } from '../../collector/control/api-types.js';
import { usePolled } from '../api/polling.js';

/** Agents know orders by their ids, and people by what they do. */
export function useOrderSummaries(): (id: string) => string {
  const orders = usePolled<OrdersAnswer>('orders', 3000).answer?.orders;
  return (id) => orders?.find((order) => order.id === id)?.summary ?? id;
}
