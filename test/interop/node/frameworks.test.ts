// Server spans carry the route, whichever framework matched it. Express 5 and Fastify 5 are in `npm test`.
import { join } from 'node:path';
import { beforeAll, it, vi } from 'vitest';
import { launch, PATIENCE } from '../../support/agent-process.js';
import { startSpanSink } from '../../support/mock-dependency.js';
import { run } from '../cache.js';
import { findNode26, installed } from './project.js';

const NEXT = 'node_modules/next/dist/bin/next';
const NO_TELEMETRY = { NEXT_TELEMETRY_DISABLED: '1' };
const PRINT = `(server) => console.log('http://127.0.0.1:' + server.address().port)`;
const ANSWER = `(id) => { if (id === 'broken') throw new Error('down'); return 'ok'; }`;

const EXPRESS = `
const express = require('express');
const orders = express.Router().get('/:id', (request, response) => response.end((${ANSWER})(request.params.id)));
const server = express().use('/shops/:shop/orders', orders).listen(0, '127.0.0.1', () => (${PRINT})(server));`;

const FASTIFY = `
const app = require('fastify4')();
app.get('/shops/:shop/orders/:id', async (request) => (${ANSWER})(request.params.id));
app.listen({ port: 0, host: '127.0.0.1' }).then(() => (${PRINT})(app.server));`;

const nest = (adapter) => `
require('reflect-metadata');
const { Controller, Get, Module, Param } = require('@nestjs/common');
class Orders { one(id) { return (${ANSWER})(id); } }
Param('id')(Orders.prototype, 'one', 0);
Get(':id')(Orders.prototype, 'one', Object.getOwnPropertyDescriptor(Orders.prototype, 'one'));
Controller('shops/:shop/orders')(Orders);
class App {}
Module({ controllers: [Orders] })(App);
const adapter = new (require('@nestjs/platform-${adapter.toLowerCase()}').${adapter}Adapter)();
require('@nestjs/core').NestFactory.create(App, adapter, { logger: false })
  .then((app) => app.listen(0, '127.0.0.1'))
  .then(${PRINT});`;

const hono = (imports) => `${imports}
const orders = new Hono().get('/:id', (c) => c.text((${ANSWER})(c.req.param('id')))).onError((_, c) => c.text('', 500));
const app = new Hono().use(async (_, next) => next()).route('/shops/:shop/orders', orders);
const server = serve({ fetch: app.fetch, port: 0, hostname: '127.0.0.1' }, () => (${PRINT})(server));`;

const APPS = {
  'Express 4': { 'app.cjs': EXPRESS },
  'Fastify 4': { 'app.cjs': FASTIFY },
  'Nest on Express': { 'app.cjs': nest('Express') },
  'Nest on Fastify': { 'app.cjs': nest('Fastify') },
  'Hono, imported': {
    'app.mjs': hono(`import { Hono } from 'hono'; import { serve } from '@hono/node-server';`),
  },
  'hono/tiny, required': {
    'app.cjs': hono(`const { Hono } = require('hono/tiny'), { serve } = require('@hono/node-server');`),
  },
};
const PATHS = ['/shops/someone@example.com/orders/7', '/shops/a/orders/broken'];

let project;
beforeAll(async () => {
  project = await installed('frameworks', (cwd) =>
    run(process.execPath, [NEXT, 'build'], {
      cwd,
      env: { ...process.env, ...NO_TELEMETRY, NODE_ENV: 'production' },
    }),
  );
});

/** The status and route of each path's server span. */
async function routesOf(files, paths, { onTestFinished, expect }, options = { project }) {
  const sink = await startSpanSink();
  const env = { OTEL_BSP_SCHEDULE_DELAY: '20', ...NO_TELEMETRY };
  const app = launch({ ...options, files, collector: sink.url, env });
  onTestFinished(() => app.stop().then(sink.close));
  const url = await app.printed(/(http:\/\/127\.0\.0\.1:\d+)/);
  for (const path of paths) await (await fetch(url + path, { headers: { 'user-agent': path } })).text();
  const spanOf = (path) => sink.spans().find(({ attributes }) => attributes['user_agent.original'] === path);
  await vi.waitUntil(() => paths.every(spanOf), PATIENCE);
  expect(app.warnings()).toEqual([]);
  return paths
    .map(spanOf)
    .map(({ attributes }) => [Number(attributes['http.response.status_code']), attributes['http.route']]);
}

const ROUTES = [
  [200, '/shops/:shop/orders/:id'],
  [500, '/shops/:shop/orders/:id'],
  [404, undefined],
];

it.for(Object.entries(APPS).filter(([name]) => /hono/i.test(name)))(
  'version 5 of %s',
  async ([, files], test) => {
    // It needs Node 22 or later.
    const node = findNode26();
    test.skip(!node);
    const options = { project: await installed('hono-5'), node };
    test.expect(await routesOf(files, [...PATHS, '/nothing'], test, options)).toEqual(ROUTES);
  },
);

it.concurrent.for(Object.entries(APPS))('%s', async ([, files], test) => {
  test.expect(await routesOf(files, [...PATHS, '/nothing'], test)).toEqual(ROUTES);
});

it.concurrent('Next.js, with both of its routers', async (test) => {
  const args = JSON.stringify(['start', project, '--hostname', '127.0.0.1', '--port', '0']);
  const files = {
    'start.cjs': `process.argv.push(...${args}); require(${JSON.stringify(join(project, NEXT))});`,
  };
  test.expect(await routesOf(files, [...PATHS, '/api/items/7'], test)).toEqual([
    [200, '/shops/[shop]/orders/[id]'],
    [500, '/shops/[shop]/orders/[id]'],
    [200, '/api/items/[id]'],
  ]);
});
