import { afterAll, beforeAll, expect, it } from 'vitest';
import { startService } from '../../support/agent-process.js';
import { startDependency, startSpanSink } from '../../support/mock-dependency.js';

let services;
let sink;
let db;
beforeAll(async () => {
  sink = await startSpanSink();
  db = await startDependency(({ url }) => {
    if (url === '/moved') return [307, { location: '/' }];
    return url === '/hang' || url === '/reset' ? url.slice(1) : [200, { 'x-kind': 'plain' }];
  });
  services = await Promise.all([
    startService({ flags: [] }),
    startService({ collector: sink.url }),
    startService({ mode: 'protect', collector: sink.url, config: 'defaults: {timeout: 30s}' }),
  ]);
});
afterAll(async () => {
  await Promise.all(services.map((service) => service.stop()));
  sink.close();
  db.close();
});

const FETCHES = {
  'a URL object': (url) => fetch(new URL(url)),
  'a Request with a body': (url) => fetch(new Request(url, { method: 'POST', body: 'text' })),
  'a Request as the options': (url) =>
    fetch(url, new Request(url, { method: 'DELETE', headers: { a: 'b' } })),
  'inherited options': (url) => fetch(url, Object.create({ method: 'PUT', body: 'text' })),
  'headers from an iterator': (url) => fetch(url, { headers: new Map([['a', 'b']]).entries() }),
  'headers in a Map': (url) => fetch(url, { headers: new Map([['Idempotency-Key', 'b']]) }),
  'a stream': (url) => fetch(url, { method: 'POST', body: new Blob(['a', 'b']).stream(), duplex: 'half' }),
  'a redirect': (url) => fetch(`${url}/moved`, { method: 'POST', body: new URLSearchParams({ a: 'b' }) }),
  'a data URL': () => fetch('data:,text'),
  'a bad URL': () => fetch('nowhere'),
  'no arguments': () => fetch(),
  'a bad header': (url) => fetch(url, { headers: { 'a b': 'c' } }),
  'a body on a GET': (url) => fetch(url, { body: 'text' }),
  'a bad signal': (url) => fetch(url, { signal: 'soon' }),
  'an aborted signal': (url) => fetch(url, { signal: AbortSignal.abort() }),
  'a reset': (url) => fetch(`${url}/reset`),
};

const REQUESTS = {
  'a GET': (url) => require('node:http').get(url),
  'a chunked body': (url) => {
    const request = require('node:http').request(url, { method: 'POST' });
    request.write('a');
    return request.end('b');
  },
  'raw headers': (url) => require('node:http').get(url, { headers: ['Host', 'there', 'A', '1', 'A', '2'] }),
  'a request that waits for its socket': (url) => {
    const request = require('node:http').request(url, { method: 'PUT', agent: false });
    return request.on('socket', () => request.end('late'));
  },
  'Expect: 100-continue': (url) => {
    const request = require('node:http').request(url, {
      method: 'POST',
      headers: { expect: '100-continue' },
    });
    return request.on('continue', () => request.end('body'));
  },
  'a reset': (url) => require('node:http').get(`${url}/reset`, { agent: false }),
  'a destroyed request': (url) => require('node:http').get(`${url}/hang`).destroy(),
};

const describeFetch = async ({ source, url }) => {
  try {
    // biome-ignore lint/security/noGlobalEval: the case travels as text, like the handler
    const response = await eval(source)(url);
    const { status, redirected, type } = response;
    return [status, redirected, type, response.url, (await response.text()).slice(0, 6)];
  } catch (error) {
    return [error.name, error.message, error.cause?.code];
  }
};

const describeRequest = ({ source, url }) =>
  new Promise((resolve) => {
    const events = [];
    // biome-ignore lint/security/noGlobalEval: the case travels as text, like the handler
    eval(source)(url)
      .on('response', (response) => events.push(response.resume().statusCode))
      .on('error', (error) => events.push(error.message, error.code))
      .on('close', () => resolve(events));
  });

it.each([
  ...Object.entries(FETCHES).map(([name, send]) => [`fetch with ${name}`, describeFetch, send]),
  ...Object.entries(REQUESTS).map(([name, send]) => [`node:http with ${name}`, describeRequest, send]),
])('%s gives the same result and bytes bare, under observe and under protect', async (_, handler, send) => {
  const seen = [];
  for (const service of services) {
    const result = await service.run(handler, { source: `${send}`, url: db.url });
    const requests = db.requests.splice(0).map(({ method, url, headers, body }) => ({
      line: `${method} ${url} ${body}`,
      headers: Object.entries(headers).filter(([name]) => !/^(traceparent|stormgauge-)/.test(name)),
    }));
    seen.push({ result, requests, warnings: service.warnings() });
  }
  expect(seen.slice(1)).toEqual([seen[0], seen[0]]);
});

it("adds no listener to a request or a response, where one more could pass Node's limit", async () => {
  const count = (url, { request, response }) =>
    [request, response, require('node:http').get(url, (answer) => answer.resume())].map((emitter) =>
      emitter.eventNames().map((name) => `${String(name)} ${emitter.listenerCount(name)}`),
    );
  const seen = await Promise.all(services.map((service) => service.run(count, db.url)));
  expect(seen.slice(1)).toEqual([seen[0], seen[0]]);
});

it("leaves alone the application's baggage, and a header that the request has signed", async () => {
  const headers = {
    baggage: 'theirs=1',
    traceparent: `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`,
    'stormgauge-timeout-ms': '5000',
    authorization: 'AWS4-HMAC-SHA256 SignedHeaders=host;stormgauge-timeout-ms;traceparent, Signature=0',
  };
  const send = async ({ url, headers }) => {
    await fetch(url, { headers });
    await require('undici').request(url, { headers });
    (await require('node:events').once(require('node:http').get(url, { headers }), 'response'))[0].resume();
  };
  await services[2].run(send, { url: `${db.url}/signed`, headers }, { headers: { baggage: 'callers=1' } });
  expect(db.requests.filter(({ url }) => url === '/signed')).toMatchObject(Array(3).fill({ headers }));
});
