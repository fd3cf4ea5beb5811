// Fastify, and Nest on it. It announces each new instance, also from inside a bundle.
import { subscribe } from 'node:diagnostics_channel';
import type { FastifyInstance } from 'fastify';
import { contain } from '../../faults.js';
import { setRoute } from './route.js';

export function watchFastify(): void {
  subscribe('fastify.initialization', (message) =>
    contain('route', () =>
      (message as { fastify: FastifyInstance }).fastify.addHook('onRequest', (request, _reply, done) => {
        const route = contain('route', () => request.routeOptions?.url);
        if (route) setRoute(request.raw, route);
        done();
      }),
    ),
  );
}
