import { once } from 'node:events';
import { connect } from 'node:http2';
import { Client, compressionAlgorithms, credentials, status } from '@grpc/grpc-js';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { launchCollector } from '../../support/collector.js';
import { exportOf, spanWith } from '../../support/exports.js';
import { toProtobuf } from '../../support/otlp-protobuf.js';
import { RetryInfo, Status, TraceResponse } from '../../support/otlp-replies.js';

const TRACES = '/opentelemetry.proto.collector.trace.v1.TraceService/Export';
const LIMIT = 5 * 2 ** 20;

let collector;
beforeAll(async () => {
  collector = await launchCollector({ settings: { limits: { requestBytes: LIMIT, inflightBytes: LIMIT } } });
});
afterAll(() => collector.stop());

/** Resolves to the reply, or to the error. */
function call(body, { path = TRACES, gzip = false } = {}) {
  const client = new Client(`127.0.0.1:${collector.grpcPort}`, credentials.createInsecure(), {
    'grpc.default_compression_algorithm': gzip ? compressionAlgorithms.gzip : compressionAlgorithms.identity,
    'grpc.enable_http_proxy': 0,
  });
  onTestFinished(() => client.close());
  const same = (bytes) => bytes;
  return new Promise((resolve) =>
    client.makeUnaryRequest(path, same, same, body, (error, reply) => resolve(error ?? reply)),
  );
}

function rawCall(headers = {}) {
  const session = connect(`http://127.0.0.1:${collector.grpcPort}`);
  onTestFinished(() => session.destroy());
  return session.request({
    ':method': 'POST',
    ':path': TRACES,
    'content-type': 'application/grpc',
    ...headers,
  });
}

const one = () => toProtobuf(exportOf({ orders: [spanWith()] }));
const EMPTY = Buffer.alloc(0);

it('answers OK with an empty reply, also to an empty export, metrics and logs', async () => {
  expect(await call(one())).toEqual(EMPTY);
  expect(await call(EMPTY)).toEqual(EMPTY);
  for (const service of ['metrics.v1.MetricsService', 'logs.v1.LogsService'])
    expect(await call(one(), { path: `/opentelemetry.proto.collector.${service}/Export` })).toEqual(EMPTY);
  expect(await collector.metric('stormgauge_collector_spans_received_total')).toBe(1);
});

it("takes a message above gRPC's usual 4 MiB", async () => {
  const body = exportOf({ orders: [spanWith({ name: 'x'.repeat(4.5 * 2 ** 20) })] });
  expect(await call(toProtobuf(body))).toEqual(EMPTY);
});

it('reports a partial success', async () => {
  const reply = await call(toProtobuf(exportOf({ orders: [spanWith(), spanWith({ spanId: '' })] })));
  expect(TraceResponse.decode(reply).toJSON().partialSuccess.rejectedSpans).toBe('1');
});

it('answers INVALID_ARGUMENT to what it cannot decode, unframe or inflate', async () => {
  expect(await call(one().subarray(0, -3))).toMatchObject({ code: status.INVALID_ARGUMENT });
  for (const frame of [[], [0, 0, 0, 0, 9, 1], [1, 0, 0, 0, 3, 1, 2, 3]]) {
    const [headers] = await once(rawCall({ 'grpc-encoding': 'gzip' }).end(Buffer.from(frame)), 'response');
    expect(headers['grpc-status']).toBe(String(status.INVALID_ARGUMENT));
  }
});

it('answers UNIMPLEMENTED to another method', async () => {
  expect(await call(EMPTY, { path: '/grpc.health.v1.Health/Check' })).toMatchObject({
    code: status.UNIMPLEMENTED,
  });
});

it.each([false, true])(
  'answers RESOURCE_EXHAUSTED, with no invitation to retry, past the size limit (gzip: %s)',
  async (gzip) => {
    const error = await call(Buffer.alloc(LIMIT + 2 ** 21), { gzip });
    expect(error).toMatchObject({
      code: status.RESOURCE_EXHAUSTED,
      details: expect.stringContaining('limits.requestBytes'),
    });
    expect(Status.decode(error.metadata.get('grpc-status-details-bin')[0]).details).toEqual([]);
  },
);

it.each([
  ['gRPC', async () => expect(await call(one())).toHaveLength(0)],
  ['HTTP', async () => expect((await collector.send(one())).status).toBe(200)],
])('sheds a stalled call with UNAVAILABLE and RetryInfo, for an export over %s', async (_, exportOne) => {
  const inflight = () => collector.metric('stormgauge_collector_inflight_bytes');
  const hog = rawCall();
  const answered = once(hog, 'response');
  hog.write(Buffer.alloc(LIMIT));
  await expect.poll(inflight, { timeout: 20_000 }).toBe(LIMIT);

  await exportOne();
  const [headers] = await answered;
  expect(Number(headers['grpc-status'])).toBe(status.UNAVAILABLE);
  const [detail] = Status.decode(Buffer.from(headers['grpc-status-details-bin'], 'base64')).details;
  expect(detail.typeUrl).toBe('type.googleapis.com/google.rpc.RetryInfo');
  expect(RetryInfo.decode(detail.value).toJSON()).toEqual({ retryDelay: { seconds: '1' } });

  hog.session.destroy();
  await expect.poll(inflight, { timeout: 20_000 }).toBe(0);
});
