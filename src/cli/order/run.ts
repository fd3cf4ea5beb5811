import { hostname } from 'node:os';
import { createInterface } from 'node:readline/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type {
  ChangeReceipt,
  Order,
  OrderAction,
  OrdersAnswer,
  PreviewAnswer,
} from '../../collector/control/api-types.js';
import { MAX_ORDER_MS } from '../../conventions/control/documents.js';
import { millisecondsOf } from '../../conventions/duration.js';
import { UsageError } from '../../conventions/usage-error.js';
import { CollectorApi } from '../collector-api.js';
import { printJson, Screen } from '../screen.js';
import { printGiven, printOrders, printPreview } from './print.js';

export interface CollectorFlags {
  collector?: string;
  json?: true;
}

export interface SignedFlags extends CollectorFlags {
  reason?: string;
}

export interface OrderFlags extends SignedFlags {
  dependency: string;
  service?: string;
  for: string;
  yes?: true;
}

const APPLIED_WITHIN_MS = 3000;
const ASK_EVERY_MS = 100;

export async function give(action: OrderAction, flags: OrderFlags): Promise<void> {
  const { dependency, service, reason, json } = flags;
  const request = { action, dependency, service, forMs: parseFor(flags.for) };
  const api = new CollectorApi(flags.collector);
  const screen = new Screen(json ? process.stderr : process.stdout);
  printPreview(screen, (await api.get<PreviewAnswer>('orders/preview', request)).preview);
  if (!flags.yes && !(await confirmed())) {
    screen.say('No order was given.');
    process.exitCode = 1;
    return;
  }
  const order = await applied(
    api,
    await api.call<Order>('POST', 'orders', { ...request, reason, by: operator() }),
  );
  if (json) printJson(order);
  else printGiven(screen, order);
}

export async function list({ collector, json }: CollectorFlags): Promise<void> {
  const answer = await new CollectorApi(collector).get<OrdersAnswer>('orders');
  if (json) printJson(answer);
  else printOrders(new Screen(process.stdout), answer, Date.now());
}

export async function undo(id: string, { collector, reason, json }: SignedFlags): Promise<void> {
  const path = `orders/${encodeURIComponent(id)}`;
  const order = await new CollectorApi(collector).call<Order & ChangeReceipt>('DELETE', path, {
    by: operator(),
    reason,
  });
  if (json) printJson(order);
  else {
    const state = order.status === 'lapsed' ? 'had lapsed already' : 'is undone';
    new Screen(process.stdout).say(
      `Order ${order.id} ${state}: ${order.summary}. ${order.unsaved ?? ''}`.trim(),
    );
  }
}

function parseFor(text: string): number {
  const forMs = millisecondsOf(text);
  if (forMs > 0 && forMs <= MAX_ORDER_MS) return forMs;
  throw new UsageError(
    `--for is "${text}". Give a duration with its unit, such as 90s, 30m or 2h, of 24h at most.`,
  );
}

function operator(): string {
  const { SUDO_USER, USER, USERNAME } = process.env;
  return `${SUDO_USER || USER || USERNAME || 'someone'}@${hostname()}`.slice(0, 100);
}

async function confirmed(): Promise<boolean> {
  if (!process.stdin.isTTY)
    throw new UsageError('No order was given: there is no terminal to ask on. Add --yes.');
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D reject the question.
  const answer = await prompt.question('Give this order? [y/N] ').catch(() => '');
  prompt.close();
  return /^y(?:es)?$/i.test(answer.trim());
}

/** Waits briefly for the agents to confirm the order. A failed poll is ignored, since the order has been given. */
async function applied(api: CollectorApi, given: Order & ChangeReceipt): Promise<Order & ChangeReceipt> {
  let order = given;
  const untilMs = performance.now() + APPLIED_WITHIN_MS;
  while (order.instances.applied < order.instances.connected && performance.now() < untilMs) {
    await sleep(ASK_EVERY_MS);
    const answer = await api.get<OrdersAnswer>('orders').catch(() => undefined);
    order = { ...order, ...answer?.orders.find(({ id }) => id === given.id) };
  }
  return order;
}
