/** The routes by which people acknowledge an incident and silence a dependency. */
import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import type { Access } from '../access.js';
import type { Signature } from '../api-types.js';
import type { Alerting } from '../notify/alerting.js';
import { MAX_SILENCES } from '../notify/silences.js';
import type { Store } from '../store/store.js';
import { type Api, NO_SUCH_INCIDENT } from './api.js';
import { acceptJson, line, parse, signed } from './request-body.js';

const LONGEST_SILENCE_MS = 7 * 86_400_000;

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

/** Each change is on disk before it is answered, or the answer says that it is not. */
export function addChangeRoutes(app: FastifyInstance, { access, alerting, api, store }: ChangeParts): void {
  app.addHook('onRequest', async (request, reply) => {
    const refusal = access.changeRefusal(request.headers);
    if (refusal) return reply.code(refusal.status).send({ error: refusal.error });
  });
  acceptJson(app);
  const signatureOf = ({ by, reason = '' }: z.output<typeof signed>): Signature => ({
    by: by || 'Someone',
    reason,
    atMs: store.clock.nowMs(),
  });

  app.post<{ Params: { id: string } }>('/api/v1/incidents/:id/acknowledge', (request, reply) => {
    const signature = signatureOf(parse(signed, request.body));
    const incident = alerting.incident(request.params.id);
    if (!incident) return reply.code(404).send({ error: NO_SUCH_INCIDENT });
    alerting.acknowledge(incident, signature);
    return reply.send({ ...api.incident(incident.id), ...store.commit() });
  });

  app.post('/api/v1/silences', (request, reply) => {
    const { dependency, forMs, ...rest } = parse(silence, request.body);
    const signature = signatureOf(rest);
    const repeated = alerting.silences.on(dependency, signature.atMs) && true;
    if (!repeated && alerting.silences.active(signature.atMs).length >= MAX_SILENCES)
      return reply.code(409).send({ error: `${MAX_SILENCES} silences are in force. Lift one first.` });
    const added = alerting.silences.add(dependency, forMs, signature);
    return reply.code(repeated ? 200 : 201).send({ ...alerting.shown(added), repeated, ...store.commit() });
  });

  app.delete<{ Params: { id: string } }>('/api/v1/silences/:id', (request, reply) => {
    const lifted = alerting.silences.lift(request.params.id, signatureOf(parse(signed, request.body)));
    if (!lifted) return reply.code(404).send({ error: 'No silence with this id is in force.' });
    return reply.send({ ...alerting.shown(lifted), ...store.commit() });
  });
}
