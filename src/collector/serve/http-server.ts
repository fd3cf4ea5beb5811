/** The HTTP port: OTLP behind the ingest token, what people read behind the read token, and probes behind neither. */
import { createServer, maxHeaderSize } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { type FastifyInstance, fastify } from 'fastify';
import type { OpampServer } from '../control/opamp-server.js';
import { addOtlpRoutes } from '../ingest/http.js';
import type { Parts } from '../parts.js';
import type { Certificate } from '../tls.js';
import type { Api } from './api.js';
import { addChangeRoutes } from './changes.js';
import type { Metrics } from './metrics.js';
import { pathPrefixOf, withoutPrefix } from './path-prefix.js';
import { addReadRoutes } from './reads.js';
import { UpgradingToWebSocketOnly } from './upgrade.js';

interface HttpOptions {
  api: Api;
  metrics: Metrics;
  opamp: OpampServer;
  certificate: Certificate | undefined;
  isDraining(): boolean;
}

/** Idle connections outlast the 60 s of common load balancers, which would otherwise reuse one as it closes. */
const TIMEOUTS = { keepAliveTimeout: 72_000, requestTimeout: 120_000 };

export function createHttpServer(
  parts: Parts,
  { api, metrics, opamp, certificate, isDraining }: HttpOptions,
): FastifyInstance {
  const { settings, log, access, store, intake, watch } = parts;
  const pathPrefix = pathPrefixOf(settings.externalUrl);
  const options = { ...TIMEOUTS, IncomingMessage: UpgradingToWebSocketOnly };
  const app = fastify({
    // By default an id of over 100 characters matches no route, and gets the general 404 in place of its route's.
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
  app.register(async (agents) => opamp.addRoutes(agents));
  app.register(async (site) => {
    site.addHook('onRequest', async (request, reply) => {
      reply.headers({ 'x-content-type-options': 'nosniff', 'cache-control': 'no-store' });
      const error = access.hostProblem(request.headers.host);
      if (error) return reply.code(403).send({ error });
    });
    site.addHook('preSerialization', async (_request, _reply, answer) => store.clock.inWallTime(answer));
    // The page's own links are relative, so its address must end in a slash.
    if (pathPrefix)
      site.get(pathPrefix.replaceAll(':', '::'), (_, reply) => reply.redirect(`${pathPrefix}/`));
    site.get('/healthz', async () => ({ status: 'alive' }));
    site.get('/readyz', (_, reply) => {
      const status = isDraining() ? 'draining' : watch.working ? 'ready' : 'failing';
      // These problems leave it ready, since sending the traffic to another collector would not solve them.
      const degraded = [...watch.losses(), ...(store.problem() ? ['store'] : [])];
      return reply.code(status === 'ready' ? 200 : 503).send({ status, degraded });
    });
    site.register(async (reading) => addReadRoutes(reading, parts, api, metrics));
    site.register(async (changing) => addChangeRoutes(changing, parts, api));
    site.removeAllContentTypeParsers();
    site.setNotFoundHandler((_, reply) =>
      reply.code(404).send({ error: 'Nothing is here. Send spans to /v1/traces, or open / in a browser.' }),
    );
  });
  return app;
}
