/** The small JSON bodies of the requests that change something. */
import type { FastifyInstance } from 'fastify';
import { z } from 'zod';

const MAX_BODY_BYTES = 16 * 1024;

/** One line, so that it cannot pass for another entry in a log or a message. */
export const line = (limit: number) =>
  z
    .string()
    .max(limit)
    .transform((text) => text.replace(/[\s\p{Cc}\p{Cs}\p{Bidi_Control}]+/gu, ' ').trim());

export const signed = z.strictObject({ by: line(100).optional(), reason: line(1000).optional() });

export function acceptJson(app: FastifyInstance): void {
  // Only JSON is accepted, since a form on another site cannot send that type without a CORS preflight.
  app.removeAllContentTypeParsers();
  const parseJson = app.getDefaultJsonParser('error', 'error');
  app.addContentTypeParser<string>(
    'application/json',
    { parseAs: 'string', bodyLimit: MAX_BODY_BYTES },
    (request, body, done) => (body === '' ? done(null) : parseJson(request, body, done)),
  );
}

/** Throws an error that is answered with 400. */
export function parse<Schema extends z.ZodType>(schema: Schema, body: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(body ?? {});
  if (!error) return data;
  const mistakes = error.issues.map(({ path, message }) => [...path, message].join(': '));
  throw Object.assign(new Error(mistakes.join('; ')), { statusCode: 400 });
}
