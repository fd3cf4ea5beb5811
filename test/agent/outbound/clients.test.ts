// Every supported client, with the real package, in one process for each way of running.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { PATIENCE, ROOT, startService } from '../../support/agent-process.js';
import { startSpanSink } from '../../support/mock-dependency.js';
import { plantFault } from '../../support/planted-fault.js';
import { postgresProgram, startPostgres } from '../../support/postgres.js';
import { redisProgram, startRedis } from '../../support/redis.js';
import { grpcServer, httpServer, postgresTap, redisTap } from './clients/servers.js';

const http = (name, calls = 3) => ({ name, calls, serve: httpServer });
/** `calls` is how many the row's `good` and `wrong` make between them. */
const ROWS = [
  http('fetch'),
  http('node:http'),
  http('undici.request'),
  http('undici.fetch'),
  http('undici Pool'),
  http('undici Client'),
  http('undici RetryAgent'),
  http('undici retry interceptor'),
  http('fetch over a RetryAgent'),
  http('axios'),
  http('got'),
  http('ky'),
  http('AWS SDK', 2),
  http('openai', 2),
  { name: 'gRPC in a loop', calls: 5, serve: grpcServer },
  { name: 'gRPC built-in retries', calls: 5, serve: grpcServer, retriesInside: true },
  { name: 'pg Pool', calls: 3, serve: () => postgresTap(postgres), isMissing: !postgresProgram },
  { name: 'pg Client', calls: 6, serve: () => postgresTap(postgres), isMissing: !postgresProgram },
  { name: 'ioredis', calls: 9, serve: () => redisTap(redis), isMissing: !redisProgram },
];

const CONFIG = 'defaults: {timeout: 50s, retry: {limit: 2}, budget: off, breaker: off}';
const AGENT = ['--require', 'stormgauge/register'];
const TABLE = ['--import', join(__dirname, 'clients/preload.mjs')];
const RUNS = {
  bare: { flags: TABLE },
  observe: { flags: [...AGENT, ...TABLE] },
  protect: { flags: [...AGENT, ...TABLE], mode: 'protect' },
  besideStock: {
    flags: [...AGENT, '--require', join(__dirname, 'clients/stock-sdk.cjs'), ...TABLE],
    mode: 'protect',
  },
};
const ENV = { OTEL_BSP_SCHEDULE_DELAY: '100', OTEL_METRICS_EXPORTER: 'none', OTEL_LOGS_EXPORTER: 'none' };

const OUR_HEADERS = /^(?:traceparent|stormgauge-.*)$/i;
/** The AWS SDK makes these anew for each call. */
const FRESH_HEADERS = /^(?:amz-sdk-invocation-id|x-amz-date|authorization)$/i;

const services = {};
const servers = {};
let postgres;
let redis;
let sink;

beforeAll(async () => {
  sink = await startSpanSink();
  const starting = Object.entries(RUNS).map(async ([name, run]) => {
    services[name] = await startService({ ...run, config: CONFIG, collector: sink.url, env: ENV });
  });
  [postgres, redis] = await Promise.all([postgresProgram && startPostgres(), redisProgram && startRedis()]);
  for (const { name, serve, isMissing } of ROWS) if (!isMissing) servers[name] = await serve();
  await Promise.all(starting);
});

afterAll(async () => {
  await Promise.all(Object.values(services).map((service) => service.stop()));
  await Promise.all([...Object.values(servers), postgres, redis, sink].map((server) => server?.close()));
});

/** Makes a row's calls inside one inbound request, which starts a trace of its own. */
async function call(run, name, ...calls) {
  const server = servers[name];
  const traceId = randomBytes(16).toString('hex');
  server.failed = 0;
  const results = await services[run].run(
    async ([name, port, calls]) => {
      const results = [];
      for (const call of calls) results.push(await globalThis.callClient(name, port, call));
      return results;
    },
    [name, server.port, calls],
    { headers: { traceparent: `00-${traceId}-0123456789abcdef-01` } },
  );
  return { results, received: server.received.splice(0), failed: server.failed, traceId };
}

function withoutOurHeaders(received) {
  if (typeof received[0] === 'string') return received.join('');
  return received.map(({ deadline: _, headers, ...request }) => ({
    ...request,
    headers: headers
      .filter(([name]) => !OUR_HEADERS.test(name))
      .map(([name, value]) => (FRESH_HEADERS.test(name) ? name : [name, value])),
  }));
}

async function countsOf(run, name) {
  const { dependencies } = await services[run].status();
  return dependencies.find((dependency) => dependency.name === `127.0.0.1:${servers[name].port}`);
}

/** The trace's client spans that carry our attributes. Batches can overtake each other, so it waits for `count`. */
async function triesIn(traceId, count) {
  const ofTrace = () => sink.spans().filter((span) => span.traceId === traceId);
  const tries = () => ofTrace().filter(({ attributes }) => 'stormgauge.attempt' in attributes);
  const areIn = () => ofTrace().some(({ kind }) => kind === 2) && tries().length >= count;
  await vi.waitUntil(areIn, { ...PATIENCE, interval: 100 });
  return tries();
}

const told = (tries) =>
  tries.map(({ attributes: a }) => a['stormgauge.denied'] ?? Number(a['stormgauge.attempt']));

describe('against a healthy server', () => {
  it.concurrent.for(ROWS)(
    '$name gets the same results and errors, and sends the same bytes',
    async (row, { expect, skip }) => {
      skip(row.isMissing === true);
      const bare = await call('bare', row.name, 'good', 'wrong');
      expect(bare.results.map(Object.keys)).toEqual([['value'], ['errors']]);

      for (const run of ['observe', 'protect', 'besideStock']) {
        const { results, received, traceId } = await call(run, row.name, 'good', 'wrong');
        expect(results, run).toEqual(bare.results);
        expect(withoutOurHeaders(received), run).toEqual(withoutOurHeaders(bare.received));
        for (const { headers } of received.filter((each) => each.headers)) {
          const ours = headers.filter(([name]) => OUR_HEADERS.test(name));
          const traceHeaders = run === 'observe' ? ours : ours.filter(([name]) => name === 'traceparent');
          expect(traceHeaders, run).toEqual([['traceparent', expect.stringContaining(traceId)]]);
        }
        const { calls } = row;
        expect(await countsOf(run, row.name), run).toMatchObject({
          calls,
          attempts: calls,
          denied: [],
          wouldDeny: [],
        });

        const tries = await triesIn(traceId, calls);
        expect(told(tries), run).toEqual(Array(calls).fill(1));
        const scope = run === 'besideStock' ? /^@opentelemetry\/instrumentation-/ : /^stormgauge$/;
        const clientSpans = sink.spans().filter((span) => span.traceId === traceId && span.kind === 3);
        for (const span of clientSpans) expect(span.scope, run).toMatch(scope);
      }
    },
  );
});

describe('against a failing server', () => {
  it.concurrent.for(ROWS)(
    '$name has its retries counted under observe, and cut under protect',
    async (row, { expect, skip }) => {
      skip(row.isMissing === true);
      const { name, retriesInside } = row;
      const failing = async (run) => {
        const before = (run !== 'bare' && (await countsOf(run, name))) || { calls: 0, attempts: 0 };
        servers[name].failing = true;
        const outcome = await call(run, name, 'retried');
        servers[name].failing = false;
        if (run === 'bare') return outcome;
        const after = await countsOf(run, name);
        const counts = {
          ...after,
          calls: after.calls - before.calls,
          attempts: after.attempts - before.attempts,
        };
        return { ...outcome, counts };
      };

      const bare = await failing('bare');
      expect(bare.failed).toBe(4);

      const observed = await failing('observe');
      expect([observed.failed, observed.results]).toEqual([4, bare.results]);
      const wouldDeny = [{ reason: 'retry-limit', tries: 2, succeeded: 0 }];
      expect(observed.counts).toMatchObject({ calls: 1, attempts: 4, retries: 3, denied: [], wouldDeny });
      const observedTries = await triesIn(observed.traceId, 4);
      expect(told(observedTries).sort()).toEqual([1, 2, 3, 4]);
      expect(new Set(observedTries.map(({ parentSpanId }) => parentSpanId)).size).toBe(1);

      for (const run of ['protect', 'besideStock']) {
        const { failed, counts, results, traceId, received } = await failing(run);
        expect(failed, run).toBe(2);
        expect(counts, run).toMatchObject({
          calls: 1,
          attempts: 2,
          retries: 1,
          denied: [{ reason: 'retry-limit' }],
        });
        if (row.serve === httpServer || row.serve === grpcServer) expect(results, run).toEqual(bare.results);
        const marks = received
          .flatMap(({ headers = [] }) => headers)
          .filter(([key]) => key === 'stormgauge-retry');
        expect(marks, run).toHaveLength(received[0].headers ? 1 : 0);
        const denials = Array(counts.denied[0].tries).fill('retry-limit');
        // The stock instrumentation has one span for all of a gRPC call's attempts.
        const expected = retriesInside && run === 'besideStock' ? [1] : [1, 2, ...denials];
        expect(told(await triesIn(traceId, expected.length)).sort(), run).toEqual(expected);
      }
    },
  );
});

it('no run had a fault or a warning', () => {
  expect(Object.values(services).flatMap((service) => service.warnings())).toEqual([]);
});

describe('an exception planted in an adapter', () => {
  /** The rows that reach it, its module under dist/agent, and its name there. */
  const PLANTS = [
    ['undici RetryAgent', 'outbound/undici/request', 'readRequest'],
    ['undici RetryAgent', 'outbound/undici/request', 'copyOptions'],
    ['undici RetryAgent', 'outbound/answers', 'Answers.prototype.keep'],
    ['undici RetryAgent', 'outbound/try', 'Try.prototype.repeat'],
    ['undici RetryAgent', 'outbound/try', 'Try.prototype.end'],
    ['undici RetryAgent', 'outbound/undici/wire', 'isUndiciTracedByHost'],
    ['undici RetryAgent', 'telemetry/tracing', 'startSpan'],
    ['fetch over a RetryAgent', 'outbound/try', 'Try.prototype.repeat'],
    ['gRPC built-in retries', 'outbound/grpc/channel-call', 'ChannelCall.prototype.attach'],
    ['gRPC built-in retries', 'outbound/grpc/channel-call', 'ChannelCall.prototype.withHeaders'],
    ['gRPC built-in retries', 'outbound/grpc/channel-call', 'callCarrying'],
    ['gRPC built-in retries', 'outbound/grpc/status', 'isRead'],
    ['gRPC built-in retries', 'outbound/grpc/status', 'outcomeOf'],
    ['gRPC built-in retries', 'outbound/grpc/status', 'spanOfMethod'],
    ['gRPC built-in retries', 'outbound/try', 'Try.prototype.repeat'],
    ['pg Pool', 'outbound/pg/query', 'readQuery'],
    ['pg Pool', 'outbound/database/ending', 'endingOfClientError'],
    ['pg Pool', 'outbound/pg/session', 'sessionOf'],
    ['pg Pool', 'telemetry/tracing', 'startSpan'],
    ['pg Client', 'outbound/database/request', 'describeConnect'],
    ['pg Client', 'outbound/database/statement', 'readStatement'],
    ['pg Client', 'outbound/try', 'Try.prototype.end'],
    ['ioredis', 'outbound/operation', 'beginOperation'],
    ['ioredis', 'outbound/database/redis-ending', 'endingOf'],
    ['ioredis', 'outbound/variant', 'digestOf'],
  ];

  it.for(PLANTS)('lets %s through, and is counted: %s %s', async ([name, file, path], { skip }) => {
    skip(!servers[name]);
    const service = services.protect;
    const faults = await service.metric('agent_faults_total');
    await service.run(plantFault, [`${ROOT}/dist/agent/${file}.js`, path]);
    const healthy = await call('protect', name, 'good', 'wrong');
    servers[name].failing = true;
    const failing = await call('protect', name, 'retried');
    servers[name].failing = false;
    await service.run(() => globalThis.uproot());

    expect(healthy.results).toEqual((await call('bare', name, 'good', 'wrong')).results);
    expect(failing.failed).toBeGreaterThan(1);
    expect(JSON.stringify(failing.results)).not.toContain('planted');
    expect(await service.metric('agent_faults_total')).toBeGreaterThan(faults);
  });
});
