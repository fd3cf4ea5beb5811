// Which delivery of a RabbitMQ message this is. A quorum queue and a dead-letter loop keep count in headers.
// A classic queue says only "redelivered", so the messages that this process has put back are counted here.
import { digestOf } from '../../outbound/variant.js';

export interface AmqpMessage {
  readonly content: Buffer;
  readonly fields: { readonly deliveryTag: number; readonly redelivered: boolean };
  readonly properties: { readonly messageId?: string; readonly headers?: Readonly<Record<string, unknown>> };
}

interface Death {
  readonly queue?: unknown;
  readonly reason?: unknown;
  readonly count?: unknown;
}

const MOST_REMEMBERED = 10_000;
/** How often each requeued message has been delivered. Messages with no id may be alike, so each key has a list. */
const requeued = new Map<string, number[]>();
let remembered = 0;

export function deliveryOf(queue: string, message: AmqpMessage): number {
  const headers = message.properties.headers ?? {};
  const deaths = Array.isArray(headers['x-death']) ? (headers['x-death'] as Death[]) : [];
  // A message that only expired in a delay queue on its way here has not been tried.
  const rejections = deaths
    .filter((death) => death?.queue === queue && death.reason === 'rejected')
    .reduce((sum, { count }) => sum + countIn(count), 0);
  if (!message.fields.redelivered) return rejections + 1;
  const returns = Math.max(1, countIn(headers['x-delivery-count']), countIn(headers['x-acquired-count']));
  return Math.max(rejections + returns, take(keyOf(queue, message))) + 1;
}

export function rememberRequeued(queue: string, message: AmqpMessage, delivery: number): void {
  const key = keyOf(queue, message);
  const deliveries = requeued.get(key) ?? [];
  deliveries.push(delivery);
  requeued.set(key, deliveries);
  // A requeued message may go to another process, so its entry here is never taken. The oldest are dropped.
  if (++remembered > MOST_REMEMBERED) take(requeued.keys().next().value as string);
}

function take(key: string): number {
  const deliveries = requeued.get(key);
  if (!deliveries) return 0;
  if (deliveries.length === 1) requeued.delete(key);
  remembered--;
  return deliveries.shift() ?? 0;
}

function keyOf(queue: string, { properties, content }: AmqpMessage): string {
  return `${queue} ${digestOf([properties.messageId ?? content])}`;
}

/** A publisher may set any header to anything. */
function countIn(header: unknown): number {
  return Number.isSafeInteger(header) ? Math.max(0, header as number) : 0;
}
