import { join } from 'node:path';
import fc from 'fast-check';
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
    if (url.startsWith('/planned')) return 503;
    return url === '/hang' || url === '/reset' ? url.slice(1) : [200, { 'x-kind': 'plain' }];
  });
  const prelude = `require(${JSON.stringify(join(__dirname, 'clients/planned.cjs'))});`;
  const config = 'defaults: {timeout: 30s, breaker: off, budget: off}';
  services = await Promise.all([
    startService({ prelude, flags: [] }),
    startService({ prelude, collector: sink.url }),
    startService({ prelude, mode: 'protect', collector: sink.url, config }),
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

async function expectSameEverywhere(handler, input = undefined) {
  const seen = [];
  for (const service of services) {
    const result = await service.run(handler, input);
    const requests = db.requests.splice(0).map(({ method, url, headers, body }) => ({
      line: `${method} ${url} ${body}`,
      headers: Object.entries(headers).filter(([name]) => !/^(traceparent|stormgauge-)/.test(name)),
    }));
    seen.push({ result, requests, warnings: service.warnings() });
  }
  expect(seen.slice(1)).toEqual([seen[0], seen[0]]);
  return seen[0];
}

/** Plans for `clients/planned.cjs`. The last few of each list are mistakes that the client may refuse. */
const plan = (fields) =>
  fc.record({
    method: fc.constantFrom('GET', 'POST', 'POST', 'put', 'DELETE', undefined, 'NO SUCH'),
    options: fc.constantFrom('plain', 'frozen', 'inherited', 'getters', 'hidden', 'no prototype'),
    headers: fc.constantFrom(
      'none',
      'object',
      'inherited',
      'pairs',
      'flat',
      'Map',
      'Headers',
      'iterator',
      'iterable once',
      'odd',
      'text',
    ),
    value: fc.constantFrom('a', 'a', 7, ['a', 'b'], null, undefined, {}, 'a\nb'),
    body: fc.constantFrom('none', 'none', 'text', 'bytes', 'stream', 'number'),
    ...fields,
  });
const ARGUMENTS = {
  fetch: plan({ input: fc.constantFrom('text', 'URL', 'Request', 'Request with a body', 'object') }),
  undici: plan({ dispatcher: fc.constantFrom('Agent', 'Pool', 'Client', 'composed') }),
  'node:http': plan({}),
};

it.each([
  ...Object.entries(FETCHES).map(([name, send]) => [`fetch with ${name}`, describeFetch, send]),
  ...Object.entries(REQUESTS).map(([name, send]) => [`node:http with ${name}`, describeRequest, send]),
])('%s gives the same result and bytes bare, under observe and under protect', async (_, handler, send) => {
  await expectSameEverywhere(handler, { source: `${send}`, url: db.url });
});

it.each(Object.keys(ARGUMENTS))('%s does the same with generated arguments', async (client) => {
  const sent = new Set();
  const property = fc.asyncProperty(ARGUMENTS[client], async (plan) => {
    const { requests } = await expectSameEverywhere((input) => sendPlanned(input), {
      client,
      url: db.url,
      plan,
    });
    sent.add(requests.length > 0);
  });
  await fc.assert(property, { seed: 22, numRuns: 100, endOnFailure: true });
  // Some are refused, and some are sent.
  expect(sent.size).toBe(2);
});

it('leaves every function that it wraps with its name and length', async () => {
  const shapes = () => {
    const [http, undici, grpc] = ['node:http', 'undici', '@grpc/grpc-js'].map((name) => require(name));
    const classes = [http.ClientRequest, http.IncomingMessage, http.ServerResponse, http.Agent, http.Server];
    const holders = [...classes, undici.Pool].map(({ prototype }) => prototype);
    const shapes = {};
    for (const [at, holder] of [{ fetch, setTimeout, setInterval }, { ...grpc }, ...holders].entries())
      for (let link = holder; link; link = Object.getPrototypeOf(link))
        for (const [key, { value }] of Object.entries(Object.getOwnPropertyDescriptors(link)))
          if (typeof value === 'function') shapes[`${at} ${key}`] ??= `${value.name}/${value.length}`;
    return shapes;
  };
  await expectSameEverywhere(shapes);
});

it("gives a stream that copies a request's fields none of the agent's methods", async () => {
  const ownMethods = (url, { request, response }) =>
    [
      request,
      response,
      require('node:http')
        .request(url, { method: 'POST' })
        .on('error', () => {})
        .destroy(),
    ].map((each) => Object.keys(each).filter((key) => typeof each[key] === 'function'));
  await expectSameEverywhere(ownMethods, db.url);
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
