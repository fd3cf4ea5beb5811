import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { DecodeError } from '../../src/traces/batch.js';
import { TraceReader } from '../../src/traces/files/trace-reader.js';
import { hexOf, spanIdOf } from '../../src/traces/ids.js';
import { decodeOtlpJson } from '../../src/traces/otlp/json.js';
import { jaegerTrace, otlpTrace, protobufTrace, tempoTrace, zipkinTrace } from '../support/trace-files.js';

async function read(content, chunkBytes = 65_536) {
  const bytes = Buffer.from(content);
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunkBytes) chunks.push(bytes.subarray(at, at + chunkBytes));
  const batches = [];
  const reader = new TraceReader((spans) => batches.push(spans));
  const summary = await reader.read(Readable.from(chunks));
  reader.finish();
  return { ...summary, batches, spans: batches.flat() };
}

const json = (value) => JSON.stringify(value);
const indented = (value) => JSON.stringify(value, null, 2);
const both = (make) => [make(1), make(2)];
const lines = `${both(otlpTrace).map(json).join('\n')}\n`;
const lengthPrefixed = (message) => Buffer.concat([Buffer.from(hexOf(message.length), 'hex'), message]);
const EXPECTED = both(otlpTrace).flatMap((trace) => decodeOtlpJson(json(trace)).spans);

const FILES = {
  'OTLP JSON Lines': lines,
  'OTLP, indented and back to back': both(otlpTrace).map(indented).join(''),
  'OTLP, back to back on one line': both(otlpTrace).map(json).join(''),
  'a list of OTLP requests': indented(both(otlpTrace)),
  'OTLP protobuf': Buffer.concat(both(protobufTrace)),
  'OTLP protobuf with lengths': Buffer.concat(both(protobufTrace).map(lengthPrefixed)),
  Tempo: both(tempoTrace).map(json).join('\n'),
  'Tempo API v2': both((n) => json({ trace: { resourceSpans: tempoTrace(n).batches } })).join('\n'),
  'Jaeger query API': indented({ data: both(jaegerTrace), errors: null }),
  'Jaeger, one trace as data': both((n) => json({ data: jaegerTrace(n) })).join('\n'),
  'Jaeger, bare': both(jaegerTrace).map(json).join('\n'),
  'Jaeger API v3': both((n) => json({ result: otlpTrace(n) })).join('\n'),
  'Zipkin spans': indented(both(zipkinTrace).flat()),
  'Zipkin traces': json(both(zipkinTrace)),
  gzip: gzipSync(lines),
  'gzip members joined': Buffer.concat(both((n) => gzipSync(protobufTrace(n)))),
  'a byte-order mark, CRLF and blank lines': `\ufeff\r\n${lines.replaceAll('\n', '\r\n \r\n')}`,
  'a byte-order mark before indented JSON': `\ufeff${indented(both(otlpTrace)).replaceAll('\n', '\r\n\r\n')}`,
  'upper-case ids': lines.replace(/"[\da-f]{16,32}"/g, (id) => id.toUpperCase()),
  'UTF-16': Buffer.from(`\ufeff${lines}`, 'utf16le'),
};

it.each(Object.entries(FILES))('reads %s to the same spans, however it is chunked', async (_, content) => {
  for (const chunkBytes of [7, 65_536])
    expect(await read(content, chunkBytes)).toMatchObject({ spans: EXPECTED, warning: undefined });
});

it('passes over metrics and logs, with a count', async () => {
  const mixed = `{"resourceMetrics":[]}\n${lines}{"resourceLogs":[]}\n{}\n`;
  expect(await read(mixed)).toMatchObject({ spans: EXPECTED, otherSignals: 2 });
});

it('hands over one large document in parts', async () => {
  const [group] = otlpTrace().resourceSpans;
  const [span] = group.scopeSpans[0].spans;
  const ids = Array.from({ length: 3000 }, (_, n) => hexOf(0, n + 1));
  const spans = ids.map((spanId) => ({ ...span, spanId }));
  const result = await read(indented({ resourceSpans: [{ ...group, scopeSpans: [{ spans }] }] }));
  expect(result.batches.length).toBeGreaterThan(2);
  expect(result.spans.map(spanIdOf)).toEqual(ids);
  expect(result.spans.at(-1).resource.service).toBe('shop');
});

describe('damage', () => {
  const third = json(otlpTrace(3));

  it('gives the rest and a warning wherever the last line is cut', async () => {
    for (let length = 1; length < third.length; length += 13) {
      for (const ending of ['', '\n', '\r\n\r\n']) {
        const { spans, warning } = await read(lines + third.slice(0, length) + ending);
        expect([spans.length, warning]).toEqual([10, expect.stringContaining('cut off in line 3')]);
      }
    }
  });

  it('names the line wherever an earlier line is cut', async () => {
    for (let length = 1; length < third.length; length += 13)
      await expect(read(`${lines}${third.slice(0, length)}\n${third}\n`)).rejects.toThrow(
        /^line 3: invalid JSON/,
      );
  });

  it.each([
    ['', /empty/],
    ['\n\n', /no traces/],
    ['{"resourceSpans":[]}', /no traces/],
    ['{"resourceLogs":[]}', /only metrics or logs/],
    ['name,start\n', /neither JSON nor OTLP protobuf/],
    ['[2026-01-05] started\n', /neither JSON nor OTLP protobuf/],
    ['[null, [{"trace_id": 1}]]', /this JSON is not OTLP/],
    ['"traces"', /this JSON is not OTLP/],
    ['{"name":"package"}', /line 1: this JSON is not OTLP/],
    [`${lines}{"resourceSpans": oops}`, /line 3: invalid JSON at column 19/],
    [`${lines}the end\n`, /line 3: invalid JSON/],
    [`${lines}{"resourceSpans":7}`, /line 3: "resourceSpans" must be a list/],
    [lines.replace('"spanId":"0', '"spanId":"x'), /line 1: a "spanId" is not 16 hex digits/],
    [indented(otlpTrace()).slice(0, -9), /cut off/],
    [indented(otlpTrace()).replace('"scopeSpans"', 'scopeSpans'), /^line 14.*invalid JSON at column 7/],
    [gzipSync(lines).subarray(0, -20), /gzip data is damaged or cut off/],
    [protobufTrace().subarray(0, -3), /at byte \d+: the protobuf stops in the middle/],
    [json([...zipkinTrace(), { traceId: '1', id: '2', timestamp: 'noon' }]), /item 6: "timestamp" must be/],
    ['['.repeat(100_000), /nested more than 256 deep/],
    [Buffer.from('28b52ffd0000', 'hex'), /zstd: unpack it first/],
    ['[{"traceId":"1","id":"1","binaryAnnotations":[]}]', /Zipkin v1/],
  ])('names the cause in case %#', async (content, message) => {
    await expect(read(content)).rejects.toThrow(message);
  });

  const readsOrRefuses = (content) =>
    read(content).then(
      ({ spans }) => expect(spans.every((span) => span.endMs >= span.startMs)).toBe(true),
      (error) => expect(error).toBeInstanceOf(DecodeError),
    );

  it('gives spans or a clean error for any format with bytes changed or cut', async () => {
    const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 4 });
    await fc.assert(
      fc.asyncProperty(
        fc.constantFrom(...Object.values(FILES)),
        edits,
        fc.nat(20_000),
        async (content, changes, length) => {
          const bytes = Buffer.from(content);
          for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
          await readsOrRefuses(bytes.subarray(0, length));
        },
      ),
      { seed: 1, numRuns: 1000 },
    );
  });

  it('gives spans or a clean error when any JSON value is swapped for another', async () => {
    const documents = fc.constantFrom(otlpTrace(), tempoTrace(), { data: [jaegerTrace()] }, zipkinTrace());
    const values = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.constant({ toString: 1 }),
      fc.constant([{ toString: 1 }]),
    );
    await fc.assert(
      fc.asyncProperty(documents, fc.nat(100), values, async (document, place, other) => {
        let visited = 0;
        await readsOrRefuses(JSON.stringify(document, (_, value) => (visited++ === place ? other : value)));
      }),
      { seed: 1, numRuns: 1000 },
    );
  });
});

describe('Zipkin spans that share an id', () => {
  const record = (id, parentId, serviceName, kind, timestamp, more = {}) => ({
    ...{ traceId: '1', id, parentId, kind, timestamp, duration: 5, localEndpoint: { serviceName } },
    ...more,
  });

  it('become a client parent and server children, each with its own work', async () => {
    const records = [
      record('b', 'a', 'stock', 'CLIENT', 210),
      record('a', undefined, 'stock', 'SERVER', 100, { shared: true }),
      record('a', undefined, 'stock', 'SERVER', 200, { shared: true }),
      record('a', undefined, 'shop', 'CLIENT', 90),
    ];
    const { spans } = await read(records.map(json).join('\n'));
    const at = (micros) => spans.find((span) => span.startMs === micros / 1000);
    const parentOf = (span) =>
      spans.find((other) => spanIdOf(other) === hexOf(span.parentHigh, span.parentLow));
    expect(new Set(spans.map(spanIdOf)).size).toBe(4);
    expect(spanIdOf(at(90))).toBe('000000000000000a');
    expect([100, 200, 210].map((micros) => parentOf(at(micros)))).toEqual([at(90), at(90), at(200)]);
  });

  it('are joined when one is a piece with no time', async () => {
    const piece = record('a', undefined, 'shop', undefined, undefined, { tags: { error: '' } });
    const { spans } = await read(json([piece, record('a', undefined, 'shop', 'CLIENT', 90)]));
    expect(spans).toMatchObject([{ kind: 'client', result: 'error' }]);
  });
});
