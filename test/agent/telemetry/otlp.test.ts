import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createSecureServer } from 'node:http2';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Metadata, Server, ServerCredentials, status } from '@grpc/grpc-js';
import { buildSync } from 'esbuild';
import { Writer } from 'protobufjs';
import { afterAll, beforeAll, describe, it, vi } from 'vitest';
import { launch, PATIENCE, ROOT } from '../../support/agent-process.js';
import { makeCertificate } from '../../support/certificate.js';
import { startDependency, startSpanSink } from '../../support/mock-dependency.js';
import { Status, TraceResponse } from '../../support/otlp-replies.js';
import { findProgram } from '../../support/programs.js';

let db;
beforeAll(async () => {
  db = await startDependency(200);
});
afterAll(() => db.close());

/** Makes a call now, and another for each `callAgain()`. It exports each span at once. */
function startCaller({ onTestFinished }, collector, env = {}) {
  const files = {
    'app.cjs': `const call = () => fetch('${db.url}'); call(); process.stdin.on('data', call);`,
  };
  const app = launch({ files, collector, env: { OTEL_BSP_SCHEDULE_DELAY: '1', ...env } });
  onTestFinished(app.stop);
  const callAgain = async () => {
    await app.printed(/(cannot send|rejected)/, 'stderr');
    app.child.stdin.write('again');
  };
  return { ...app, callAgain };
}

/** grpc-js's own server. `answer(index)` gives an error or a reply. */
async function startGrpcSink({ onTestFinished }, answer) {
  const same = (bytes) => bytes;
  const path = '/opentelemetry.proto.collector.trace.v1.TraceService/Export';
  const calls = [];
  const server = new Server();
  server.addService(
    { export: { path, requestDeserialize: same, responseSerialize: same } },
    {
      export({ request, metadata }, done) {
        const reply = answer(calls.push({ request, metadata, atMs: performance.now() }) - 1);
        Buffer.isBuffer(reply) ? done(null, reply) : done(reply);
      },
    },
  );
  onTestFinished(() => server.forceShutdown());
  const port = await new Promise((resolve) =>
    server.bindAsync('127.0.0.1:0', ServerCredentials.createInsecure(), (_, port) => resolve(port)),
  );
  return { calls, url: `http://127.0.0.1:${port}` };
}

const GRPC = { OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' };
const PARTIAL = { partialSuccess: { rejectedSpans: 2, errorMessage: 'too old' } };

describe.concurrent('over HTTP', () => {
  it('sends no batch at all until Retry-After has passed, and then loses none', async (test) => {
    const timesMs = [];
    const sink = await startDependency((_, index) => {
      timesMs.push(performance.now());
      return index === 0 ? [429, { 'retry-after': '2' }] : 200;
    });
    test.onTestFinished(sink.close);
    await startCaller(test, sink.url).callAgain();
    const repeats = () => sink.requests.filter(({ body }) => body.equals(sink.requests[0].body));
    await vi.waitFor(() => test.expect(repeats()).toHaveLength(2), PATIENCE);
    test.expect(timesMs[1] - timesMs[0]).toBeGreaterThanOrEqual(2000);
    test.expect(sink.requests[0].headers['user-agent']).toMatch(/^OTel-OTLP-Exporter-.*stormgauge\/\d/);
  });

  it('reports a partial success once, and does not send the batch again', async (test) => {
    const sink = await startDependency((_request, _index, response) => {
      response.end(JSON.stringify(PARTIAL));
      return 'hang';
    });
    test.onTestFinished(sink.close);
    const app = startCaller(test, sink.url);
    await app.callAgain();
    await vi.waitFor(() => test.expect(sink.requests).toHaveLength(2), PATIENCE);
    app.child.stdin.end();
    await app.exited;
    test.expect(app.warnings()).toEqual([test.expect.stringMatching(/rejected 2 of the spans.*"too old"/)]);
    test.expect(sink.requests).toHaveLength(2);
  });

  it('a bundle, with no file of the package near it, delivers its spans at exit', async (test) => {
    const sink = await startSpanSink();
    test.onTestFinished(sink.close);
    const contents = `require('./dist/register.js'); fetch('${db.url}').then(() => process.exit());`;
    const { outputFiles } = buildSync({
      stdin: { contents, resolveDir: ROOT },
      bundle: true,
      minify: true,
      platform: 'node',
      write: false,
      logLevel: 'error',
    });
    const app = launch({ files: { 'bundle.cjs': outputFiles[0].text }, flags: [], collector: sink.url });
    test.expect(await app.exited).toMatchObject({ code: 0 });
    await vi.waitFor(() => test.expect(sink.spans()).toHaveLength(1), PATIENCE);
  });
});

describe.concurrent('over gRPC', () => {
  it('waits as long as RetryInfo says, and reports a partial success', async (test) => {
    // RetryInfo { retry_delay { seconds: 1, nanos: 700000000 } }
    const value = Writer.create()
      .uint32(0x0a)
      .fork()
      .uint32(0x08)
      .int64(1)
      .uint32(0x10)
      .int32(7e8)
      .ldelim()
      .finish();
    const details = [{ typeUrl: 'type.googleapis.com/google.rpc.RetryInfo', value }];
    const metadata = new Metadata();
    metadata.set('grpc-status-details-bin', Buffer.from(Status.encode({ code: 8, details }).finish()));
    const sink = await startGrpcSink(test, (index) =>
      index === 0
        ? { code: status.RESOURCE_EXHAUSTED, metadata }
        : Buffer.from(TraceResponse.encode(PARTIAL).finish()),
    );
    const app = startCaller(test, sink.url, {
      ...GRPC,
      OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip',
      OTEL_EXPORTER_OTLP_HEADERS: 'X-Team=core',
    });
    await app.callAgain();
    const { calls } = sink;
    const repeats = () => calls.filter(({ request }) => request.equals(calls[0].request));
    await vi.waitFor(() => test.expect(repeats()).toHaveLength(2), PATIENCE);
    test.expect(calls[1].atMs - calls[0].atMs).toBeGreaterThanOrEqual(1700);
    test.expect(`${calls[0].request}`).toContain(db.url);
    test.expect(calls[0].metadata.get('x-team')).toEqual(['core']);
    await app.printed(/(rejected 2 of the spans)/, 'stderr');
  });

  it.for([
    ['at process.exit()', 'process.exit()', '60000'],
    ['without keeping a finished script alive', 'setTimeout(() => {}, 300)', '1'],
  ])('delivers %s', async ([, ending, delay], test) => {
    const sink = await startGrpcSink(test, () => Buffer.alloc(0));
    const app = launch({
      files: { 'app.mjs': `await fetch('${db.url}'); ${ending};` },
      collector: sink.url.replace('http://', ''),
      env: { ...GRPC, OTEL_EXPORTER_OTLP_INSECURE: 'true', OTEL_BSP_SCHEDULE_DELAY: delay },
    });
    test.expect(await app.exited).toMatchObject({ code: 0 });
    await vi.waitFor(() => test.expect(`${sink.calls[0]?.request}`).toContain(db.url), PATIENCE);
  });
});

const openssl = findProgram('openssl');

// An exiting agent gives the collector one second, which must include the TLS handshake. These cases run one at a
// time, so that their server has nothing else to do. A case is repeated only if the machine stalled for that second.
const retry = { count: 2, condition: /no answer in 1000 ms/ };

describe.skipIf(!openssl)('with certificates on both sides', { retry }, () => {
  it.for([
    ['http/protobuf', '1'],
    ['http/protobuf', '60000'],
    ['grpc', '1'],
    ['grpc', '60000'],
  ])('%s delivers, with an export delay of %s ms', async ([protocol, delay], { expect, onTestFinished }) => {
    const folder = mkdtempSync(join(tmpdir(), 'stormgauge-tls-'));
    const { cert, certFile, keyFile } = makeCertificate(openssl, folder);
    const options = { cert, key: readFileSync(keyFile), ca: cert, requestCert: true, allowHTTP1: true };
    const paths = [];
    const server = createSecureServer(options, (request, response) => {
      paths.push(request.url);
      request.resume().on('end', () => response.writeHead(200, { 'grpc-status': 0 }).end());
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const app = launch({
      files: { 'app.mjs': `await fetch('${db.url}'); process.stdin.resume();` },
      collector: `https://127.0.0.1:${server.address().port}`,
      env: {
        OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
        OTEL_BSP_SCHEDULE_DELAY: delay,
        OTEL_EXPORTER_OTLP_CERTIFICATE: certFile,
        OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: certFile,
        OTEL_EXPORTER_OTLP_CLIENT_KEY: keyFile,
      },
    });
    onTestFinished(async () => {
      await app.stop();
      server.close();
      rmSync(folder, { recursive: true });
    });
    if (delay === '1') await vi.waitFor(() => expect(paths, app.output.stderr).toHaveLength(1), PATIENCE);
    app.child.stdin.end();
    expect(await app.exited).toMatchObject({ code: 0 });
    expect(paths, app.output.stderr).toEqual([expect.stringMatching(/v1\/traces|TraceService/)]);
  });
});
