/** What the JSON API accepts, and how a route turns a request away. */
import { z } from 'zod';
import { MAX_ORDER_MS, ORDER_ACTIONS } from '../../conventions/control/documents.js';

const MAX_SILENCE_MS = 7 * 86_400_000;

export const NO_SUCH_INCIDENT = 'No incident has this id. It may have passed its retention.';

/** Text is made one line, so that it cannot pass for another entry in a log or a message. */
const line = (limit: number) =>
  z
    .string()
    .max(limit)
    .transform((text) => text.replace(/[\s\p{Cc}\p{Cs}\p{Bidi_Control}]+/gu, ' ').trim());
const name = (expected = 'expected a name') => line(1000).refine((text) => text !== '', expected);
const orderMs = z.number().positive().max(MAX_ORDER_MS, 'an order lasts 24 hours at most');

export const signedBody = z.strictObject({ by: line(100).optional(), reason: line(1000).optional() });

export const silenceBody = signedBody.extend({
  dependency: name("expected the name of an incident's root cause"),
  forMs: z.number().min(1000, 'expected at least 1000').max(MAX_SILENCE_MS, 'a silence lasts 7 days at most'),
});

export const orderBody = signedBody.extend({
  action: z.enum(ORDER_ACTIONS),
  dependency: name(),
  service: name().optional(),
  forMs: orderMs.optional(),
});

export const previewQuery = orderBody.extend({ forMs: z.coerce.number().pipe(orderMs).optional() });
export const agentsQuery = z.object({ service: name().optional() });
export const protectionQuery = z.object({ period: z.enum(['hour', 'day', 'week']).default('day') });

export function parse<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(input ?? {});
  if (!error) return data;
  return reject(400, error.issues.map(({ path, message }) => [...path, message].join(': ')).join('; '));
}

/** Ends the request. The server's error handler answers with this status and `{ error: message }`. */
export function reject(statusCode: number, message: string): never {
  throw Object.assign(new Error(message), { statusCode });
}
