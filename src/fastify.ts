// The entry for `stormgauge/fastify`.
import type { FastifyPluginAsync } from 'fastify';
import fastifyPlugin from 'fastify-plugin';
import type { PluginOptions } from './agent/fastify/options.js';
import { defend } from './agent/fastify/plugin.js';

/** Load shedding, limits for each client, and idempotency keys. Each is off until it is configured. */
const stormgauge: FastifyPluginAsync<PluginOptions> = fastifyPlugin(defend, {
  name: 'stormgauge',
  fastify: '5.x',
});

export = stormgauge;
