// Express 4, Fastify 4, Nest, Hono and Next.js are in test/interop/frameworks.
import { expect, it, onTestFinished, vi } from 'vitest';
import { launch, PATIENCE } from '../../support/agent-process.js';
import { startDependency, startSpanSink } from '../../support/mock-dependency.js';

const APP = `
const express = require('express');
const ok = (request, response) => response.end();
const items = express.Router().get('/', ok).get('/:id', ok).get('/:id/broken', () => { throw new Error('down'); });
const admin = express().get('/users/:user', ok);
const app = express()
  .use('/tenants', (request, response, next) => setImmediate(next))
  .use('/tenants/:tenant', express.Router().use('/items/', items))
  .use('/admin', admin)
  .get('/tenants/:tenant/plan', ok)
  .all('/call', async (request, response) => response.end(String((await fetch(process.env.DB, { method: request.method })).status)))
  .use((error, request, response, next) => response.status(503).end());
const server = app.listen(0, '127.0.0.1', () => console.log('express', server.address().port));

const fastify = require('fastify')();
fastify.register(async (shop) => {
  shop.get('/orders/:id', async () => 'ok');
  shop.get('/secret/:id', { onRequest: async (request, reply) => reply.code(401).send() }, async () => 'ok');
}, { prefix: '/shops/:shop' });
fastify.listen({ port: 0, host: '127.0.0.1' }).then(() => console.log('fastify', fastify.server.address().port));`;

const ROUTES = [
  ['express', '/tenants/someone@example.com/items/1', '/tenants/:tenant/items/:id'],
  ['express', '/TENANTS/items/items', '/tenants/:tenant/items'],
  ['express', '/tenants/a/items/2/broken', '/tenants/:tenant/items/:id/broken'],
  ['express', '/tenants/a/plan', '/tenants/:tenant/plan'],
  ['express', '/admin/users/7', '/admin/users/:user'],
  ['express', '/tenants/a/nothing', undefined],
  ['fastify', '/shops/a/orders/7', '/shops/:shop/orders/:id'],
  ['fastify', '/shops/a/secret/7', '/shops/:shop/secret/:id'],
  ['fastify', '/nothing', undefined],
];

it('server spans carry the route and never what it matched; an unknown method is _OTHER', async () => {
  const [sink, db] = await Promise.all([startSpanSink(), startDependency(200)]);
  const env = { OTEL_BSP_SCHEDULE_DELAY: '20', DB: db.url };
  const app = launch({ files: { 'app.cjs': APP }, collector: sink.url, env });
  onTestFinished(() => app.stop().then(sink.close).then(db.close));
  const send = async (framework, path, init = {}) =>
    fetch(`http://127.0.0.1:${await app.printed(new RegExp(`${framework} (\\d+)`))}${path}`, init);
  for (const [framework, path] of ROUTES) await send(framework, path);
  await send('express', '/call', { method: 'PURGE', headers: { baggage: 'tenant=acme' } });
  await vi.waitFor(() => expect(sink.spans()).toHaveLength(ROUTES.length + 2), PATIENCE);

  for (const [, path, route] of ROUTES) {
    const sent = new RegExp(
      `^${path.replace('someone@example.com', 'REDACTED-\\w+').replace('TENANTS', 'REDACTED-\\w+')}$`,
    );
    const { name, attributes } = sink.spans().find((span) => sent.test(span.attributes['url.path']));
    expect([attributes['http.route'], name]).toEqual([route, route ? `GET ${route}` : 'GET']);
  }
  const purges = sink.spans().filter((span) => span.attributes['http.request.method_original'] === 'PURGE');
  expect(purges.map(({ name, attributes }) => [name, attributes['http.request.method']])).toEqual([
    ['HTTP', '_OTHER'],
    ['HTTP /call', '_OTHER'],
  ]);
  expect(db.requests[0].headers.baggage).toBe('tenant=acme');
  expect(app.warnings()).toEqual([]);
});
