// One service is both an HTTP and a gRPC server, so that signals can be followed from either to the other.
import { join } from 'node:path';
import { credentials, Metadata, makeGenericClientConstructor, status } from '@grpc/grpc-js';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { addressOf } from '../../../../src/agent/outbound/grpc/install.js';
import { PATIENCE, ROOT, startService } from '../../../support/agent-process.js';
import { startDependency, startSpanSink } from '../../../support/mock-dependency.js';
import { plantFault } from '../../../support/planted-fault.js';
import { grpcServer } from '../clients/servers.js';
import { STOCK } from '../clients/stock-service.cjs';

const PRELUDE = `
const grpc = require('@grpc/grpc-js');
const { STOCK, BUILT_IN_RETRIES } = require(${JSON.stringify(join(__dirname, '../clients/stock-service.cjs'))});
const Stock = grpc.makeGenericClientConstructor({ ...STOCK, charge: { ...STOCK.get, path: '/shop.Stock/Charge' } });
globalThis.BUILT_IN_RETRIES = BUILT_IN_RETRIES;
globalThis.open = (port, options = BUILT_IN_RETRIES) => new Stock('127.0.0.1:' + port, grpc.credentials.createInsecure(), options);
globalThis.ask = (port, method, message) =>
  new Promise((done) => open(port)[method](message, (error) => done(error?.message ?? 'ok')));
const relay = async ({ url }, answer) => {
  const response = await fetch(url).catch(() => undefined);
  answer(response?.ok ? null : { code: grpc.status.UNAVAILABLE }, {});
};
const grpcServer = new grpc.Server();
grpcServer.addService(STOCK, {
  get: (call, answer) => relay(call.request, answer),
  add: (call, answer) => call.on('data', (message) => relay(message, answer)),
  list: (call) => call.end(),
});
grpcServer.bindAsync('127.0.0.1:0', grpc.ServerCredentials.createInsecure(), (_, port) => console.log('grpc', port));
`;
const CONFIG = 'mode: protect\ndefaults: {breaker: off, hold: off}\ninbound: {shedding: 1}';

let service;
let sink;
let stock;
let http;
let port;
let client;

beforeAll(async () => {
  const answer = ({ url }) =>
    ({ '/hang': 'hang', '/final': [503, { 'x-should-retry': 'false' }], '/fail': 503 })[url] ?? 200;
  [sink, stock, http] = await Promise.all([startSpanSink(), grpcServer(), startDependency(answer)]);
  service = await startService({
    prelude: PRELUDE,
    config: CONFIG,
    collector: sink.url,
    env: { OTEL_BSP_SCHEDULE_DELAY: '50' },
  });
  port = Number(await service.printed(/grpc (\d+)/));
  client = new (makeGenericClientConstructor(STOCK, 'Stock'))(
    `127.0.0.1:${port}`,
    credentials.createInsecure(),
  );
});
afterAll(() => Promise.all([service.stop(), ...[client, sink, stock, http].map((each) => each.close())]));

/** Calls the service over gRPC, which then fetches `path`. Gives the error, if any. */
function relay(path, headers = {}, options = {}) {
  const metadata = Metadata.fromHttp2Headers(headers);
  return new Promise((done) => client.get({ url: http.url + path }, metadata, options, done));
}
const lastReceived = () => Object.fromEntries(stock.received.at(-1).headers);
const pushbackOf = (error) => error.metadata.get('grpc-retry-pushback-ms');

it.each([
  ['dns:stock:50051', 'stock', 50_051],
  ['dns:///stock.svc', 'stock.svc', 443],
  ['dns://10.0.0.2/stock:80', 'stock', 80],
  ['ipv4:10.0.0.1:80,10.0.0.2:81', '10.0.0.1', 80],
  ['dns:[::1]:80', '::1', 80],
  ['unix:///run/stock.sock', '/run/stock.sock', 0],
])('reads the target %s', (target, host, port) => {
  expect(addressOf(target)).toEqual({ host, port });
});

it("passes an HTTP caller's deadline and retry mark on to a gRPC read", async () => {
  const headers = { 'x-envoy-expected-rq-timeout-ms': '50000', 'stormgauge-retry': '1' };
  expect(await service.run((port) => ask(port, 'get', {}), stock.port, { headers })).toBe('ok');
  expect(Number(lastReceived()['stormgauge-timeout-ms'])).toBeGreaterThan(20_000);
  expect(Number(lastReceived()['stormgauge-timeout-ms'])).toBeLessThan(46_000);
  expect(lastReceived()['stormgauge-retry']).toBe('1');
});

it('past the deadline, sends a first attempt and makes no built-in retry', async () => {
  Object.assign(stock, { failing: true, failed: 0 });
  const result = await service.run((port) => sleep(60).then(() => ask(port, 'get', {})), stock.port, {
    headers: { 'stormgauge-timeout-ms': '50' },
  });
  stock.failing = false;
  expect([result, stock.failed]).toEqual(['14 UNAVAILABLE: Down', 1]);
});

it('makes no built-in retry inside a retry', async () => {
  Object.assign(stock, { failing: true, failed: 0 });
  const result = await service.run((port) => ask(port, 'get', {}), stock.port, {
    headers: { 'stormgauge-retry': '1' },
  });
  stock.failing = false;
  expect([result, stock.failed]).toEqual(['14 UNAVAILABLE: Down', 1]);
});

it("works below the application's interceptors, and tells tenants and messages apart", async () => {
  Object.assign(stock, { failing: true, failed: 0 });
  const handler = async (port) => {
    const { InterceptingCall } = require('@grpc/grpc-js');
    const results = [];
    for (const [tenant, id] of ['a1', 'b1', 'a2', 'a1']) {
      const start = (metadata, listener, next) => {
        metadata.set('x-tenant-id', tenant);
        setImmediate(next, metadata, listener);
      };
      const interceptors = [(options, nextCall) => new InterceptingCall(nextCall(options), { start })];
      results.push(await new Promise((done) => open(port, {}).get({ id }, { interceptors }, done)));
    }
    return results.map(({ metadata }) => metadata.get('stormgauge-denied').join());
  };
  const denials = await service.run(handler, stock.port, { headers: { 'stormgauge-retry': '1' } });
  stock.failing = false;
  expect([denials, stock.failed]).toEqual([['', '', '', 'inside-retry'], 3]);
});

it('never denies a stream, nor takes its repeat for a retry', async () => {
  Object.assign(stock, { failing: true, failed: 0 });
  const before = await service.metric('denied_total');
  const handler = async (port) => {
    for (let n = 0; n < 2; n++)
      await open(port)
        .list({})
        .toArray()
        .catch(() => {});
  };
  await service.run(handler, stock.port, { headers: { 'stormgauge-retry': '1' } });
  stock.failing = false;
  // The library's own retries of each stream go ahead too.
  expect([stock.failed, await service.metric('denied_total')]).toEqual([8, before]);
});

it("passes a gRPC caller's deadline, retry mark and trace on to HTTP", async () => {
  const traceId = 'ab'.repeat(16);
  const headers = { 'grpc-previous-rpc-attempts': '1', traceparent: `00-${traceId}-0123456789abcdef-01` };
  expect(await relay('/', headers, { deadline: Date.now() + 50_000 })).toBeNull();
  const sent = http.requests.at(-1).headers;
  expect(Number(sent['stormgauge-timeout-ms'])).toBeGreaterThan(20_000);
  expect(Number(sent['stormgauge-timeout-ms'])).toBeLessThan(46_000);
  expect(sent['stormgauge-retry']).toBe('1');

  const ofTrace = () => sink.spans().filter((span) => span.traceId === traceId);
  const [fetched, served] = await vi.waitUntil(() => ofTrace().length === 2 && ofTrace(), PATIENCE);
  expect(served).toMatchObject({ name: 'shop.Stock/Get', kind: 2, spanId: fetched.parentSpanId });
});

it("keeps a stream's messages in its scope", async () => {
  const metadata = Metadata.fromHttp2Headers({ 'stormgauge-retry': '1' });
  await new Promise((done) => client.add(metadata, done).end({ url: `${http.url}/streamed` }));
  expect(http.requests.at(-1)).toMatchObject({ url: '/streamed', headers: { 'stormgauge-retry': '1' } });
});

it('turns x-should-retry into pushback, and sends none for an ordinary failure', async () => {
  expect(pushbackOf(await relay('/final'))).toEqual(['-1']);
  expect(pushbackOf(await relay('/fail'))).toEqual([]);
});

it('turns pushback into x-should-retry, and denies the next try', async () => {
  stock.pushback = '-1';
  Object.assign(stock, { failing: true, failed: 0 });
  const { headers, error } = await service.handle(async (port) => {
    await ask(port, 'get', {});
    const { message, stormgauge } = await new Promise((done) => open(port).get({}, done));
    throw new Error(`${message}, ${stormgauge.reason}`);
  }, stock.port);
  Object.assign(stock, { failing: false, pushback: undefined });
  expect([headers.get('x-should-retry'), stock.failed]).toEqual(['false', 1]);
  expect(error.message).toBe('14 UNAVAILABLE: Down, told-not-to-retry');
});

it('gives a denied retry the code, details and trailers of its previous attempt', async () => {
  const twice = async ([port, id, isBuiltIn]) => {
    const client = open(port, isBuiltIn ? undefined : {});
    const seen = [];
    while (seen.length < 2) {
      const error = await new Promise((done) => client.get({ id }, done));
      const { 'stormgauge-denied': mark, ...trailers } = error.metadata.getMap();
      const { name, message, code, details } = error;
      seen.push([{ name, message, code, details, trailers }, mark, error.stormgauge?.reason]);
      // It must not reach the next one.
      error.metadata.set('x-seen', '1');
    }
    client.close();
    return seen;
  };
  const failures = fc.record({
    code: fc.constantFrom(
      status.UNKNOWN,
      status.DEADLINE_EXCEEDED,
      status.RESOURCE_EXHAUSTED,
      status.INTERNAL,
      status.UNAVAILABLE,
    ),
    details: fc.string({ unit: 'grapheme', minLength: 1 }),
    trailers: fc.record(
      { 'x-why': fc.stringMatching(/^[a-z]{1,8}$/), 'x-more-bin': fc.base64String({ minLength: 4 }) },
      { requiredKeys: [] },
    ),
  });
  const property = fc.asyncProperty(failures, fc.boolean(), async (failure, isBuiltIn) => {
    const server = Object.assign(await grpcServer(), { failing: true, failure });
    onTestFinished(server.close);
    const headers = { 'stormgauge-retry': '1' };
    const [[real], denied] = await service.run(twice, [server.port, 1, isBuiltIn], { headers });
    expect(real).toMatchObject({ code: failure.code, details: failure.details });
    expect([server.failed, denied]).toEqual([1, [real, 'inside-retry', 'inside-retry']]);
  });
  await fc.assert(property, { seed: 21, numRuns: 15, endOnFailure: true });
});

it('gives a denied built-in retry its previous status, though that was no failure of the dependency', async () => {
  const failure = { code: status.ABORTED, details: 'Conflict', trailers: {} };
  const server = Object.assign(await grpcServer(), { failing: true, failure });
  onTestFinished(server.close);
  const retryAborted = async (port) => {
    const config = BUILT_IN_RETRIES['grpc.service_config'].replace('UNAVAILABLE', 'ABORTED');
    const client = open(port, { 'grpc.service_config': config });
    const { code, details, stormgauge } = await new Promise((done) => client.get({ id: 1 }, done));
    client.close();
    return [code, details, stormgauge?.reason];
  };
  const seen = await service.run(retryAborted, server.port, { headers: { 'stormgauge-retry': '1' } });
  expect(seen).toEqual([status.ABORTED, 'Conflict', 'inside-retry']);
});

it('takes for a read only a method that its definition declares free of side effects', () => {
  const source = `syntax = "proto3"; package shop; message Id {}
    service Locks {
      rpc GetLock(Id) returns (Id);
      rpc Release(Id) returns (Id) { option idempotency_level = IDEMPOTENT; }
      rpc Peek(Id) returns (Id) { option idempotency_level = NO_SIDE_EFFECTS; }
    }`;
  const reads = ([source, root]) => {
    require('node:fs').writeFileSync('locks.proto', source);
    require('@grpc/grpc-js').loadPackageDefinition(require('@grpc/proto-loader').loadSync('locks.proto'));
    const { isRead } = require(`${root}/dist/agent/outbound/grpc/status.js`);
    return ['GetLock', 'Release', 'Peek'].filter((name) => isRead(`/shop.Locks/${name}`));
  };
  return expect(service.run(reads, [source, ROOT])).resolves.toEqual(['Peek']);
});

it('sheds load with a status and pushback, and frees the place of a caller that cancels', async () => {
  const holding = client.get({ url: `${http.url}/hang` }, () => {});
  await vi.waitUntil(() => http.requests.find(({ url }) => url === '/hang'), PATIENCE);
  const refused = await relay('/');
  expect(refused).toMatchObject({ code: status.UNAVAILABLE, details: expect.stringContaining('overloaded') });
  expect(pushbackOf(refused)).toHaveLength(1);

  holding.cancel();
  await vi.waitFor(async () => expect(await relay('/')).toBeNull(), PATIENCE);
  expect(service.warnings()).toEqual([]);
});

it.each([
  ['inbound/arrival', 'arrive'],
  ['inbound/arrival', 'Arrival.prototype.shouldSayNoRetry'],
  ['outbound/grpc/status', 'outcomeOf'],
  ['outbound/grpc/status', 'statusAttributes'],
  ['telemetry/tracing', 'startRemoteChild'],
])('an exception planted in %s %s lets a served call through', async (file, path) => {
  const before = await service.metric('agent_faults_total');
  await service.run(plantFault, [`${ROOT}/dist/agent/${file}.js`, path]);
  const results = [await relay('/'), (await relay('/fail')).details];
  await service.run(() => globalThis.uproot());
  expect(results).toEqual([null, 'Unknown Error']);
  expect(await service.metric('agent_faults_total')).toBeGreaterThan(before);
});
