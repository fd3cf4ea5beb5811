/** The JSON API for orders and agents. Only the control token changes anything. */
import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { MAX_ACTIVE_ORDERS, MAX_ORDER_MS, ORDER_ACTIONS } from '../../conventions/control/documents.js';
import type { Access } from '../access.js';
import type { CollectorClock } from '../clock.js';
import { gzipLargeAnswers } from '../serve/compression.js';
import { rationed } from '../serve/rationed.js';
import { readGuard } from '../serve/read-guard.js';
import { acceptJson, line, parse, signed } from '../serve/request-body.js';
import type { Control } from './control.js';

const name = line(1000).refine((text) => text !== '', 'expected a name');
const forMs = z.number().positive().max(MAX_ORDER_MS, 'an order lasts 24 hours at most');
const orderBody = signed.extend({
  action: z.enum(ORDER_ACTIONS),
  dependency: name,
  service: name.optional(),
  forMs: forMs.optional(),
});
const previewQuery = orderBody.extend({ forMs: z.coerce.number().pipe(forMs).optional() });
const agentsQuery = z.object({ service: name.optional() });

export function addControlRoutes(
  app: FastifyInstance,
  control: Control,
  access: Access,
  clock: CollectorClock,
): void {
  app.register(async (reading) => {
    reading.addHook('onRequest', readGuard(access));
    reading.addHook('onSend', gzipLargeAnswers);
    const services = rationed(() => control.services(clock.nowMs()));
    reading.get('/api/v1/orders', async () => control.list(clock.nowMs()));
    reading.get('/api/v1/orders/preview', async ({ query }) =>
      control.preview(parse(previewQuery, query), clock.nowMs()),
    );
    reading.get('/api/v1/fleet', async () => services());
    reading.get('/api/v1/agents', async ({ query }) =>
      control.agents(clock.nowMs(), parse(agentsQuery, query).service),
    );
  });

  app.register(async (changing) => {
    changing.addHook('onRequest', async ({ headers }, reply) => {
      const refusal = access.orderRefusal(headers);
      if (refusal) return reply.code(refusal.status).send({ error: refusal.error });
    });
    acceptJson(changing);
    changing.post('/api/v1/orders', ({ body, ip }, reply) => {
      const order = control.give(parse(orderBody, body), ip, clock.nowMs());
      if (!order)
        return reply.code(409).send({ error: `${MAX_ACTIVE_ORDERS} orders are in force. Undo one first.` });
      return reply.code(order.repeated ? 200 : 201).send(order);
    });
    changing.delete<{ Params: { id: string } }>('/api/v1/orders/:id', ({ params, body, ip }, reply) => {
      const order = control.undo(params.id, parse(signed, body), ip, clock.nowMs());
      return reply.code(order ? 200 : 404).send(order ?? { error: 'No order has this id.' });
    });
  });
}
