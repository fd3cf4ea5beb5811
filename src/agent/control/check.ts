// Reads what the collector sends, trusting none of it. Whatever is not exactly a known order is rejected whole.
import {
  MAX_ACTIVE_ORDERS,
  MAX_ORDER_MS,
  MAX_OUTAGE_MS,
  ORDER_ACTIONS,
  type OrdersDocument,
  type OutagesDocument,
} from '../../conventions/control/documents.js';

export type OfferedOrder = OrdersDocument['orders'][number];

/** The most dependency names in all orders together. Each costs a match against the configuration file. */
const MAX_NAMES = 20_000;
/** An outage may name fewer, since each of its names is checked several times a second. */
const MAX_OUTAGE_NAMES = 2000;
const ORDER_FIELDS = ['id', 'action', 'dependencies', 'remainingMs'];

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;
const isNames = (value: unknown): value is string[] =>
  Array.isArray(value) && value.length <= MAX_NAMES && value.every((name) => typeof name === 'string');
const isId = (value: unknown): value is string => typeof value === 'string' && /^[\w-]{1,64}$/.test(value);

function parsed(json: string): Record<string, unknown> {
  try {
    const document: unknown = JSON.parse(json);
    return isObject(document) ? document : {};
  } catch {
    return {};
  }
}

/** One bad order leaves the others standing. A rejection never quotes the collector, as it goes into the host's log. */
export function checkOrders(json: string): { orders: OfferedOrder[]; rejections: string[] } {
  const offered = parsed(json).orders;
  if (!Array.isArray(offered) || offered.length > MAX_ACTIVE_ORDERS)
    return {
      orders: [],
      rejections: [`Rejected a configuration that is no list of up to ${MAX_ACTIVE_ORDERS} orders.`],
    };
  const orders: OfferedOrder[] = [];
  const rejections: string[] = [];
  let names = 0;
  for (const order of offered) {
    const problem = problemWith(order, MAX_NAMES - names);
    if (problem)
      rejections.push(`Rejected ${isId(order?.id) ? `order ${order.id}` : 'an order'}: ${problem}.`);
    else {
      orders.push(order);
      names += order.dependencies.length;
    }
  }
  return { orders, rejections };
}

function problemWith(order: unknown, roomForNames: number): string | undefined {
  if (!isObject(order) || !isId(order.id)) return 'it has no valid id';
  const { action, dependencies, remainingMs } = order;
  if (!ORDER_ACTIONS.some((known) => known === action))
    return `its action is not one of ${ORDER_ACTIONS.join(', ')}`;
  if (!Object.keys(order).every((field) => ORDER_FIELDS.includes(field))) return 'it has an unknown field';
  if (!isNames(dependencies)) return 'its dependencies are not a list of names';
  if (dependencies.length > roomForNames) return `the orders name over ${MAX_NAMES} dependencies`;
  if (typeof remainingMs !== 'number' || remainingMs > MAX_ORDER_MS)
    return 'it does not lapse within 24 hours';
  return undefined;
}

/** Anything unreadable lifts the outages. */
export function checkOutages(json: string): OutagesDocument {
  const { dependencies, remainingMs } = parsed(json);
  return isNames(dependencies) && dependencies.length <= MAX_OUTAGE_NAMES && typeof remainingMs === 'number'
    ? { dependencies, remainingMs: Math.min(remainingMs, MAX_OUTAGE_MS) }
    : { dependencies: [], remainingMs: 0 };
}
