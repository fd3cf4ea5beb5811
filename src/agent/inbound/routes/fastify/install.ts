// Fastify, and Nest on it. It announces each new instance, also from inside a bundle.
import { subscribe } from 'node:diagnostics_channel';
import type { FastifyInstance } from 'fastify';
import { contain } from '../../../faults.js';
import type { PackageHook } from '../../../manifest/adapter.js';
import { setRoute } from '../route.js';

export function watchFastify({ admit }: PackageHook): void {
  subscribe('fastify.initialization', (message) =>
    contain('route', () => {
      const { fastify } = message as { fastify: FastifyInstance };
      if (!admit(fastify.version)) return;
      fastify.addHook('onRequest', (request, _reply, done) => {
        const route = contain('route', () => request.routeOptions?.url);
        if (route) setRoute(request.raw, route);
        done();
      });
    }),
  );
}
