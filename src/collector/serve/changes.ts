/** The routes by which people acknowledge an incident and silence a dependency. */
import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import type { Access } from '../access.js';
import type { Signature } from '../api-types.js';
import type { Alerting } from '../notify/alerting.js';
import { MAX_SILENCES } from '../notify/silences.js';
import type { Store } from '../store/store.js';
import { type Api, NO_SUCH_INCIDENT } from './api.js';

const MAX_BODY_BYTES = 16 * 1024;
const LONGEST_SILENCE_MS = 7 * 86_400_000;

/** One line, so that it cannot pass for another entry in a log or a message. */
const line = (limit: number) =>
  z
    .string()
    .max(limit)
    .transform((text) => text.replace(/[\s\p{Cc}\p{Cs}\p{Bidi_Control}]+/gu, ' ').trim());

const signed = z.strictObject({ by: line(100).optional(), reason: line(1000).optional() });
const silence = signed.extend({
  dependency: line(1000).refine((name) => name !== '', "expected the name of an incident's root cause"),
  forMs: z
    .number()
    .min(1000, 'expected at least 1000')
    .max(LONGEST_SILENCE_MS, 'a silence lasts 7 days at most'),
});

export interface ChangeParts {
  access: Access;
  alerting: Alerting;
  api: Api;
  store: Store;
}

/** Each change is written to disk before it is answered. */
export function addChangeRoutes(app: FastifyInstance, { access, alerting, api, store }: ChangeParts): void {
  app.addHook('onRequest', async (request, reply) => {
    const refusal = access.changeRefusal(request.headers);
    if (refusal) return reply.code(refusal.status).send({ error: refusal.error });
  });
  // A form on another site can send any type but this one.
  app.removeAllContentTypeParsers();
  const parseJson = app.getDefaultJsonParser('error', 'error');
  app.addContentTypeParser<string>(
    'application/json',
    { parseAs: 'string', bodyLimit: MAX_BODY_BYTES },
    (request, body, done) => (body === '' ? done(null) : parseJson(request, body, done)),
  );

  app.post<{ Params: { id: string } }>('/api/v1/incidents/:id/acknowledge', (request, reply) => {
    const signature = signatureOf(parse(signed, request.body));
    const incident = alerting.incident(request.params.id);
    if (!incident) return reply.code(404).send({ error: NO_SUCH_INCIDENT });
    alerting.acknowledge(incident, signature);
    store.flush(signature.atMs);
    return reply.send(api.incident(incident.id));
  });

  app.post('/api/v1/silences', (request, reply) => {
    const { dependency, forMs, ...rest } = parse(silence, request.body);
    const signature = signatureOf(rest);
    if (alerting.silences.active(signature.atMs).length >= MAX_SILENCES)
      return reply.code(409).send({ error: `${MAX_SILENCES} silences are in force. Lift one first.` });
    const added = alerting.silences.add(dependency, forMs, signature);
    store.flush(signature.atMs);
    return reply.code(201).send(added);
  });

  app.delete<{ Params: { id: string } }>('/api/v1/silences/:id', (request, reply) => {
    const lifted = alerting.silences.lift(request.params.id, signatureOf(parse(signed, request.body)));
    if (!lifted) return reply.code(404).send({ error: 'No silence with this id is in force.' });
    store.flush(Date.now());
    return reply.send(lifted);
  });
}

function parse<Schema extends z.ZodType>(schema: Schema, body: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(body ?? {});
  if (!error) return data;
  const mistakes = error.issues.map(({ path, message }) => [...path, message].join(': '));
  throw Object.assign(new Error(mistakes.join('; ')), { statusCode: 400 });
}

function signatureOf({ by, reason = '' }: z.output<typeof signed>): Signature {
  return { by: by || 'Someone', reason, atMs: Date.now() };
}
