/**
 * The routes by which people change something: acknowledgements, silences and orders. Each change is on disk before it
 * is answered, or else the answer says so in `unsaved`.
 */
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { MAX_ACTIVE_ORDERS } from '../../conventions/control/documents.js';
import type { Signature } from '../api-types.js';
import { MAX_SILENCES } from '../notify/silences.js';
import type { Parts } from '../parts.js';
import type { Api } from './api.js';
import { NO_SUCH_INCIDENT, orderBody, parse, reject, signedBody, silenceBody } from './requests.js';

const MAX_BODY_BYTES = 16 * 1024;

type ById = { Params: { id: string } };

export function addChangeRoutes(
  app: FastifyInstance,
  { access, alerting, control, store }: Parts,
  api: Api,
): void {
  const { silences } = alerting;
  const nowMs = () => store.clock.nowMs();
  const signatureOf = ({ by, reason = '' }: Partial<Signature>) => ({
    by: by || 'Someone',
    reason,
    atMs: nowMs(),
  });
  const guardedBy = (check: 'changeRefusal' | 'orderRefusal') => ({
    async onRequest({ headers }: FastifyRequest) {
      const refusal = access[check](headers);
      if (refusal) reject(refusal.status, refusal.error);
    },
  });
  const [change, order] = [guardedBy('changeRefusal'), guardedBy('orderRefusal')];
  acceptOnlyJson(app);

  app.post<ById>('/api/v1/incidents/:id/acknowledge', change, async ({ params, body }) => {
    const signature = signatureOf(parse(signedBody, body));
    const incident = alerting.incident(params.id) ?? reject(404, NO_SUCH_INCIDENT);
    alerting.acknowledge(incident, signature);
    return { ...api.incident(incident), ...store.commit() };
  });

  app.post('/api/v1/silences', change, ({ body }, reply) => {
    const { dependency, forMs, ...signed } = parse(silenceBody, body);
    const repeated = silences.on(dependency, nowMs()) && true;
    if (!repeated && silences.active(nowMs()).length >= MAX_SILENCES)
      reject(409, `${MAX_SILENCES} silences are in force. Lift one first.`);
    const added = silences.add(dependency, forMs, signatureOf(signed));
    return reply.code(repeated ? 200 : 201).send({ ...alerting.shown(added), repeated, ...store.commit() });
  });

  app.delete<ById>('/api/v1/silences/:id', change, async ({ params, body }) => {
    const lifted = silences.lift(params.id, signatureOf(parse(signedBody, body)));
    if (!lifted) reject(404, 'No silence with this id is in force.');
    return { ...alerting.shown(lifted), ...store.commit() };
  });

  app.post('/api/v1/orders', order, ({ body, ip }, reply) => {
    const given = control.give(parse(orderBody, body), ip, nowMs());
    if (!given) reject(409, `${MAX_ACTIVE_ORDERS} orders are in force. Undo one first.`);
    return reply.code(given.repeated ? 200 : 201).send(given);
  });

  app.delete<ById>('/api/v1/orders/:id', order, async ({ params, body, ip }) => {
    return (
      control.undo(params.id, parse(signedBody, body), ip, nowMs()) ?? reject(404, 'No order has this id.')
    );
  });
}

/** A form on another site cannot send JSON without a CORS preflight. An empty body is allowed. */
function acceptOnlyJson(app: FastifyInstance): void {
  app.removeAllContentTypeParsers();
  const parseJson = app.getDefaultJsonParser('error', 'error');
  app.addContentTypeParser<string>(
    'application/json',
    { parseAs: 'string', bodyLimit: MAX_BODY_BYTES },
    (request, body, done) => (body === '' ? done(null) : parseJson(request, body, done)),
  );
}
