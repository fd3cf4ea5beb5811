/** OpenTelemetry's own exporters against the built collector. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { credentials, Metadata } from '@grpc/grpc-js';
import { OTLPTraceExporter as GrpcExporter } from '@opentelemetry/exporter-trace-otlp-grpc';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { BasicTracerProvider } from '@opentelemetry/sdk-trace-base';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startCollector } from '../../../dist/collector/collector.js';
import { readCertificate } from '../../../dist/collector/tls.js';
import { makeCertificate } from '../../support/certificate.js';
import { findProgram } from '../../support/programs.js';

const openssl = findProgram('openssl');
const KINDS = ['protobuf', 'json', 'grpc'];

function exporterTo(collector, kind, { compression = 'none', token = '', ca = undefined }) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  if (kind !== 'grpc') {
    const options = { url: `${collector.url}/v1/traces`, compression, headers, httpAgentOptions: { ca } };
    return kind === 'json' ? new JsonExporter(options) : new ProtobufExporter(options);
  }
  return new GrpcExporter({
    url: `${ca ? 'https://localhost' : 'http://127.0.0.1'}:${collector.grpcPort}`,
    compression,
    metadata: Metadata.fromHttp2Headers(headers),
    credentials: ca ? credentials.createSsl(ca) : credentials.createInsecure(),
  });
}

/** Exports one span, and gives the exporter's verdict and the collector's copy. */
async function deliver(collector, kind, options) {
  const span = new BasicTracerProvider().getTracer('test').startSpan('checkout');
  span.end();
  const exporter = exporterTo(collector, kind, options);
  const { error } = await new Promise((resolve) => exporter.export([span], resolve));
  await exporter.shutdown();
  return { error, operation: collector.api.trace(span.spanContext().traceId)?.trace.rows[0].operation };
}

describe('in the clear', () => {
  let collector;
  beforeAll(async () => {
    collector = await startCollector({ port: 0, grpcPort: 0 });
  });
  afterAll(() => collector.close());

  it.each(KINDS.flatMap((kind) => ['none', 'gzip'].map((compression) => [kind, compression])))(
    'the %s exporter delivers with compression %s',
    async (kind, compression) => {
      expect(await deliver(collector, kind, { compression })).toEqual({ operation: 'checkout' });
    },
  );
});

describe.skipIf(!openssl)('over TLS', () => {
  let collector;
  let ca;
  beforeAll(async () => {
    const folder = mkdtempSync(join(tmpdir(), 'stormgauge-tls-'));
    const { certFile, keyFile, cert } = makeCertificate(openssl, folder);
    const certificate = readCertificate({ cert: certFile, key: keyFile });
    rmSync(folder, { recursive: true });
    ca = cert;
    const env = { STORMGAUGE_INGEST_TOKEN: 'for-spans', STORMGAUGE_READ_TOKEN: 'for-people' };
    collector = await startCollector({ port: 0, grpcPort: 0, certificate, env });
  });
  afterAll(() => collector.close());

  it.each(KINDS)('the %s exporter delivers with the ingest token', async (kind) => {
    expect(await deliver(collector, kind, { ca, token: 'for-spans', compression: 'gzip' })).toEqual({
      operation: 'checkout',
    });
  });

  it.each(KINDS)('the %s exporter is refused with the read token', async (kind) => {
    const { error, operation } = await deliver(collector, kind, { ca, token: 'for-people' });
    expect([error.code, operation]).toEqual([kind === 'grpc' ? 16 : 401, undefined]);
  });
});
