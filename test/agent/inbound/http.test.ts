import { once } from 'node:events';
import http2 from 'node:http2';
import https from 'node:https';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { launch, PATIENCE } from '../../support/agent-process.js';
import { startDependency, startSpanSink } from '../../support/mock-dependency.js';

// A pre-shared key gives real TLS with no certificate.
const SERVERS = `
const tls = { ciphers: 'PSK+HIGH', maxVersion: 'TLSv1.2', pskCallback: () => Buffer.alloc(16) };
async function work(db) {
  await fetch(db);
  return (await fetch(db)).headers.get('stormgauge-denied') ?? undefined;
}
const plain = async (request, response) => {
  const reason = await work(request.headers.db);
  response.statusCode = 503;
  response.end(reason);
};
const express = require('express')().use(require('express').json());
express.post('/orders/:id', async (request, response) => response.status(503).send(await work(request.body.db)));
const fastify = require('fastify')();
fastify.post('/orders/:id', async (request, reply) => reply.code(503).send(await work(request.body.db)));

fastify.ready().then(() => {
  const servers = {
    http: require('node:http').createServer(plain),
    https: require('node:https').createServer(tls, plain),
    http2: require('node:http2').createServer(plain),
    stream: require('node:http2').createServer().on('stream', async (stream, headers) => {
      if (headers.hang) return stream.respond(), require('node:events').once(stream, 'close').then(async () => console.log('stopped', await work(headers.hang)));
      const reason = await work(headers.db);
      stream.respond({ ':status': 503 });
      stream.end(reason);
    }),
    express: require('node:http').createServer(express),
    fastify: fastify.server,
  };
  for (const [name, server] of Object.entries(servers))
    server.listen(0, '127.0.0.1', () => console.log(name + '=' + server.address().port));
});`;

let app;
let sink;
let db;
beforeAll(async () => {
  [sink, db] = await Promise.all([startSpanSink(), startDependency([503, { 'x-should-retry': 'false' }])]);
  const env = { OTEL_BSP_SCHEDULE_DELAY: '50' };
  app = launch({ files: { 'app.cjs': SERVERS }, mode: 'protect', collector: sink.url, env });
});
afterAll(async () => {
  await app.stop();
  sink.close();
  db.close();
});

const portOf = (kind) => app.printed(new RegExp(`${kind}=(\\d+)`));
const textOf = async (stream) => Buffer.concat(await stream.toArray()).toString();

async function post(kind, headers) {
  const port = await portOf(kind);
  if (kind === 'http2' || kind === 'stream') {
    const session = http2.connect(`http://127.0.0.1:${port}`);
    const stream = session.request({ ':method': 'POST', ':path': '/orders/7', ...headers }).end();
    const [answer] = await once(stream, 'response');
    const text = await textOf(stream);
    session.close();
    return [answer[':status'], answer['x-should-retry'], text];
  }
  if (kind === 'https') {
    const tls = {
      ciphers: 'PSK+HIGH',
      pskCallback: () => ({ psk: Buffer.alloc(16), identity: 'test' }),
      checkServerIdentity: () => undefined,
    };
    const request = https.request({
      host: '127.0.0.1',
      port,
      path: '/orders/7',
      method: 'POST',
      headers,
      ...tls,
    });
    const [answer] = await once(request.end(), 'response');
    return [answer.statusCode, answer.headers['x-should-retry'], await textOf(answer)];
  }
  // The body comes after the headers, so that its events are outside the handler's first turn.
  async function* late() {
    yield Buffer.from(' ');
    await new Promise((resolve) => setTimeout(resolve, 20));
    yield Buffer.from(JSON.stringify({ db: db.url }));
  }
  const answer = await fetch(`http://127.0.0.1:${port}/orders/7`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: late(),
    duplex: 'half',
  });
  return [answer.status, answer.headers.get('x-should-retry'), await answer.text()];
}

it.each(['http', 'https', 'http2', 'stream', 'express', 'fastify'])(
  'a request to a %s server has a scope, a span and the upward signal',
  async (kind) => {
    const traceId = crypto.randomUUID().replaceAll('-', '');
    const answer = await post(kind, { db: db.url, traceparent: `00-${traceId}-00000000000000aa-01` });
    expect(answer).toEqual([503, 'false', 'told-not-to-retry']);
    await vi.waitFor(() => {
      const spans = sink.spans().filter((span) => span.traceId === traceId);
      const server = spans.find((span) => span.kind === 2);
      expect(server).toMatchObject({
        name: kind === 'express' || kind === 'fastify' ? 'POST /orders/:id' : 'POST',
        parentSpanId: '00000000000000aa',
        status: { code: 2 },
        attributes: { 'url.path': '/orders/7', 'http.response.status_code': 503 },
        resource: { 'service.name': 'app' },
      });
      expect(spans.filter((span) => span.parentSpanId === server.spanId)).toHaveLength(2);
    }, PATIENCE);
  },
);

it('a caller that resets an HTTP/2 stream has its retries stopped', async ({ onTestFinished }) => {
  const silent = await startDependency(503);
  const session = http2.connect(`http://127.0.0.1:${await portOf('stream')}`);
  onTestFinished(() => [silent, session].forEach((each) => void each.close()));
  const stream = session.request({ hang: silent.url });
  await once(stream, 'response');
  stream.close(http2.constants.NGHTTP2_CANCEL);
  expect(await app.printed(/stopped (\S+)/)).toBe('caller-left');
});
