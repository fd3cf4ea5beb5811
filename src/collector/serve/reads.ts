/** The routes behind the read token: metrics, the JSON API and the page. */
import type { FastifyInstance } from 'fastify';
import type { Parts } from '../parts.js';
import type { Api } from './api.js';
import { gzipLargeAnswers } from './compression.js';
import type { Metrics } from './metrics.js';
import { addPageRoutes } from './page.js';
import { readGuard } from './read-guard.js';
import { agentsQuery, NO_SUCH_INCIDENT, parse, previewQuery, protectionQuery, reject } from './requests.js';

const NO_SUCH_TRACE =
  'No such trace is held. Spans are kept only briefly, unless an incident or a finding cites them.';

type Query = Record<string, unknown>;

export function addReadRoutes(app: FastifyInstance, parts: Parts, api: Api, metrics: Metrics): void {
  const { access, alerting, control, store } = parts;
  const get = (path: string, answer: (query: Query, id: string) => object) =>
    app.get<{ Querystring: Query; Params: { id: string } }>(`/api/v1/${path}`, async ({ query, params }) =>
      answer(query, params.id),
    );

  app.addHook('onRequest', readGuard(access));
  app.addHook('onSend', gzipLargeAnswers);
  app.get('/metrics', async (_, reply) => reply.type(metrics.contentType).send(await metrics.render(parts)));
  for (const name of ['edges', 'chains', 'findings', 'routes', 'services', 'status'] as const)
    get(name, api[name]);
  for (const name of ['silences', 'orders', 'audit', 'fleet'] as const) get(name, api[name]);
  get('incidents', ({ brief }) => (brief === undefined ? api.incidents() : api.briefIncidents()));
  get('incidents/:id', (_, id) => api.incident(alerting.incident(id) ?? reject(404, NO_SUCH_INCIDENT)));
  get('traces/:id', (_, id) => api.trace(id) ?? reject(404, NO_SUCH_TRACE));
  get('protection', (query) => api.protection[parse(protectionQuery, query).period]());
  get('orders/preview', (query) => control.preview(parse(previewQuery, query), store.clock.nowMs()));
  get('agents', (query) => control.agents(store.clock.nowMs(), parse(agentsQuery, query).service));
  addPageRoutes(app);
}
