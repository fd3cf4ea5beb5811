/** The HTTP port: OTLP behind the ingest token, what people read behind the read token, and probes behind neither. */
import { createServer, maxHeaderSize } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { type FastifyInstance, fastify } from 'fastify';
import { z } from 'zod';
import type { Control } from '../control/control.js';
import type { OpampServer } from '../control/opamp-server.js';
import { addControlRoutes } from '../control/routes.js';
import { addOtlpRoutes } from '../ingest/http.js';
import type { Intake } from '../ingest/intake.js';
import type { Log } from '../log.js';
import type { Certificate } from '../tls.js';
import { NO_SUCH_INCIDENT } from './api.js';
import { addChangeRoutes, type ChangeParts } from './changes.js';
import { gzipLargeAnswers } from './compression.js';
import { addPageRoutes } from './page.js';
import { withoutPrefix } from './path-prefix.js';
import { readGuard } from './read-guard.js';
import { parse } from './request-body.js';
import { UpgradingToWebSocketOnly } from './upgrade.js';

export interface Readiness {
  status: 'ready' | 'draining' | 'failing';
  /** Problems that sending traffic to another collector would not solve. They do not make this one unready. */
  degraded: string[];
}

export interface HttpParts extends ChangeParts {
  certificate: Certificate | undefined;
  intake: Intake;
  control: Control;
  opamp: OpampServer;
  log: Log;
  pathPrefix: string;
  metrics: { contentType: string; render(): Promise<string> };
  readiness(): Readiness;
}

/** Idle connections outlast the 60 s of common load balancers, which would otherwise reuse one as it closes. */
const TIMEOUTS = { keepAliveTimeout: 72_000, requestTimeout: 120_000 };

const protectionQuery = z.object({ period: z.enum(['hour', 'day', 'week']).default('day') });

export function createHttpServer(parts: HttpParts): FastifyInstance {
  const { access, certificate, intake, log, pathPrefix, readiness } = parts;
  const options = { ...TIMEOUTS, IncomingMessage: UpgradingToWebSocketOnly };
  const app = fastify({
    // However long an id is, its own route answers that it is unknown.
    routerOptions: { maxParamLength: maxHeaderSize },
    rewriteUrl: ({ url = '/' }) => withoutPrefix(url, pathPrefix),
    serverFactory: (handler) =>
      certificate
        ? createSecureServer({ ...options, ...certificate }, handler)
        : createServer(options, handler),
  });
  app.setErrorHandler((error: Error & { statusCode?: number }, request, reply) => {
    const status = error.statusCode ?? 500;
    if (status < 500) return reply.code(status).send({ error: error.message });
    log.error({ route: request.routeOptions.url, error: error.stack }, 'failed on a request');
    return reply.code(status).send({ error: 'The collector failed on this request. Its log says why.' });
  });

  app.register(async (otlp) => addOtlpRoutes(otlp, intake));
  app.register(async (agents) => parts.opamp.addRoutes(agents));
  app.register(async (site) => {
    site.addHook('onRequest', async (request, reply) => {
      reply.headers({ 'x-content-type-options': 'nosniff', 'cache-control': 'no-store' });
      const error = access.hostProblem(request.headers.host);
      if (error) return reply.code(403).send({ error });
    });
    site.addHook('preSerialization', async (_request, _reply, answer) =>
      parts.store.clock.inWallTime(answer),
    );
    // The page's own links are relative, so its address must end in a slash.
    if (pathPrefix)
      site.get(pathPrefix.replaceAll(':', '::'), (_, reply) => reply.redirect(`${pathPrefix}/`));
    site.get('/healthz', async () => ({ status: 'alive' }));
    site.get('/readyz', (_, reply) => {
      const answer = readiness();
      return reply.code(answer.status === 'ready' ? 200 : 503).send(answer);
    });
    site.register(async (reading) => addReadRoutes(reading, parts));
    site.register(async (changing) => addChangeRoutes(changing, parts));
    addControlRoutes(site, parts.control, access, parts.store.clock);
    site.removeAllContentTypeParsers();
    site.setNotFoundHandler((_, reply) =>
      reply.code(404).send({ error: 'Nothing is here. Send spans to /v1/traces, or open / in a browser.' }),
    );
  });
  return app;
}

function addReadRoutes(app: FastifyInstance, { access, api, metrics }: HttpParts): void {
  app.addHook('onSend', gzipLargeAnswers);
  app.addHook('onRequest', readGuard(access));
  app.get('/metrics', async (_, reply) => reply.type(metrics.contentType).send(await metrics.render()));
  for (const name of [
    'edges',
    'chains',
    'findings',
    'routes',
    'services',
    'silences',
    'audit',
    'status',
  ] as const)
    app.get(`/api/v1/${name}`, async () => api[name]());
  app.get<{ Querystring: { brief?: string } }>('/api/v1/incidents', async ({ query }) =>
    query.brief === undefined ? api.incidents() : api.briefIncidents(),
  );
  app.get('/api/v1/protection', async ({ query }) => api.protection(parse(protectionQuery, query).period));
  for (const [name, error] of [
    ['incident', NO_SUCH_INCIDENT],
    [
      'trace',
      'No such trace is held. Spans are kept only briefly, unless an incident or a finding cites them.',
    ],
  ] as const)
    app.get<{ Params: { id: string } }>(`/api/v1/${name}s/:id`, async (request, reply) => {
      const answer = api[name](request.params.id);
      return reply.code(answer ? 200 : 404).send(answer ?? { error });
    });
  addPageRoutes(app);
}
