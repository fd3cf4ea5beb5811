import fc from 'fast-check';
import { expect, it } from 'vitest';
import { DEFAULT_DECODE_LIMITS, DecodeError } from '../../src/traces/batch.js';
import { spanIdOf, traceIdOf } from '../../src/traces/ids.js';
import { decodeOtlpJson } from '../../src/traces/otlp/json.js';
import { decodeOtlpProtobuf } from '../../src/traces/otlp/protobuf.js';
import { corpusLines } from '../support/corpus.js';
import { ExportRequest, toProtobuf } from '../support/otlp-protobuf.js';
import { otlpAttributes, otlpTrace, protobufTrace } from '../support/trace-files.js';

const text = fc.oneof(
  fc.string({ unit: 'grapheme', size: 'medium' }),
  fc.webUrl({ withQueryParameters: true }),
);
const key = fc.oneof(
  text,
  fc.constantFrom(
    ...'service.name http.method url.full url.path http.route http.status_code server.address server.port rpc.method rpc.grpc.status_code db.statement error.type exception.message stormgauge.attempt order.id'.split(
      ' ',
    ),
  ),
);
const { attributes } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.record({ stringValue: text }),
    fc.record({ intValue: fc.oneof(fc.nat(600), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)).map(String) }),
    fc.record({ boolValue: fc.boolean() }),
    fc.record({ doubleValue: fc.double({ noNaN: true, noDefaultInfinity: true }) }),
    fc.record({ bytesValue: fc.uint8Array() }),
    fc.record({ arrayValue: fc.record({ values: fc.array(tie('value'), { maxLength: 3 }) }) }),
    fc.record({
      kvlistValue: fc.record({ values: fc.array(fc.record({ key, value: tie('value') }), { maxLength: 2 }) }),
    }),
  ),
  attributes: fc.array(fc.record({ key, value: tie('value') }), { maxLength: 6 }),
}));
const id = (length) => fc.uint8Array({ minLength: length, maxLength: length, min: 1 });
const time = fc.bigInt(0n, 2n ** 64n - 1n).map(String);
const few = (item) => fc.array(item, { maxLength: 2 });
const span = fc.record(
  {
    traceId: id(16),
    spanId: id(8),
    parentSpanId: id(8),
    traceState: fc.constantFrom('ot=th:8', 'a=b'),
    name: text,
    kind: fc.nat(7),
    startTimeUnixNano: time,
    endTimeUnixNano: time,
    attributes,
    events: few(fc.record({ name: text, attributes })),
    links: few(fc.record({ traceId: id(16) })),
    status: fc.record({ code: fc.nat(2), message: fc.constantFrom('', 'timeout', 'ECONNREFUSED') }),
    flags: fc.nat(),
  },
  { requiredKeys: ['traceId', 'spanId'] },
);
const request = fc.record({
  resourceSpans: few(
    fc.record({ resource: fc.record({ attributes }), scopeSpans: few(fc.record({ spans: few(span) })) }),
  ),
});

it('agrees with a full protobufjs decode on any valid batch', () => {
  fc.assert(
    fc.property(request, (value) => {
      const bytes = ExportRequest.encode(ExportRequest.fromObject(value)).finish();
      const full = ExportRequest.toObject(ExportRequest.decode(bytes), {
        longs: String,
        bytes: String,
        arrays: true,
      });
      const batch = decodeOtlpProtobuf(bytes);
      expect(batch).toEqual(decodeOtlpJson(JSON.stringify(full)));
      const hex = (base64) => Buffer.from(base64, 'base64').toString('hex');
      expect(batch.spans.map((span) => [traceIdOf(span), spanIdOf(span), span.startMs])).toEqual(
        full.resourceSpans
          .flatMap((group) => group.scopeSpans.flatMap((scope) => scope.spans))
          .map((span) => [hex(span.traceId), hex(span.spanId), Number(span.startTimeUnixNano ?? 0) / 1e6]),
      );
    }),
    { seed: 1, numRuns: 150 },
  );
});

it('gives the same spans for protobuf and JSON on recorded traffic', () => {
  for (const line of corpusLines('got'))
    expect(decodeOtlpProtobuf(toProtobuf(line))).toEqual(decodeOtlpJson(line));
});

it('refuses protobuf cut at any byte but the end of a resource', () => {
  const bytes = protobufTrace();
  const accepted = [];
  for (let length = 1; length <= bytes.length; length++) {
    try {
      accepted.push(decodeOtlpProtobuf(bytes.subarray(0, length)).spans.length);
    } catch (error) {
      expect(error).toBeInstanceOf(DecodeError);
    }
  }
  expect(accepted).toEqual([1, 2, 3, 4, 5]);
});

const decoders = [
  ['JSON', (request, limits) => decodeOtlpJson(JSON.stringify(request), limits)],
  ['protobuf', (request, limits) => decodeOtlpProtobuf(toProtobuf(JSON.stringify(request)), limits)],
] as const;

function withFirstSpan(fields) {
  const request = otlpTrace();
  Object.assign(request.resourceSpans[0].scopeSpans[0].spans[0], fields);
  return request;
}

it.each(decoders)('%s: leaves out a span with a bad id, and says why', (_, decode) => {
  for (const fields of [{ traceId: '0'.repeat(32) }, { spanId: 'abcd' }, { spanId: '' }]) {
    const { spans, rejected, rejection } = decode(withFirstSpan(fields), undefined);
    expect([spans.length, rejected]).toEqual([4, 1]);
    expect(rejection).toMatch(/id/i);
  }
});

it.each(decoders)('%s: refuses nesting past the limit, by name, and counts long values', (_, decode) => {
  const request = withFirstSpan({ attributes: otlpAttributes({ deep: [[['x']]], long: 'x'.repeat(5000) }) });
  expect(decode(request, { ...DEFAULT_DECODE_LIMITS, maxAttributeDepth: 3 }).truncated).toBe(1);
  expect(() => decode(request, { ...DEFAULT_DECODE_LIMITS, maxAttributeDepth: 2 })).toThrow(/limit of 2/);
});

it('takes an empty request, and refuses JSON of another shape without quoting it', () => {
  expect(decodeOtlpJson('{}').spans).toEqual([]);
  expect(decodeOtlpProtobuf(new Uint8Array()).spans).toEqual([]);
  for (const body of ['[]', 'null', '{"resourceSpans":"secret"}', 'secret']) {
    expect(() => decodeOtlpJson(body)).toThrow(DecodeError);
    expect(() => decodeOtlpJson(body)).not.toThrow(/secret/);
  }
});
