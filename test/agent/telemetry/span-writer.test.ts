import { TraceIdRatioBasedSampler } from '@opentelemetry/sdk-trace-base';
import fc from 'fast-check';
import { afterEach, expect, it, vi } from 'vitest';
import { SpanWriter } from '../../../src/agent/telemetry/otlp/span-writer.js';
import { samplerFromEnvironment } from '../../../src/agent/telemetry/own/sampler.js';
import { LocalTrace, OwnSpan } from '../../../src/agent/telemetry/own/span.js';
import { fromProtobuf } from '../../support/otlp-protobuf.js';

afterEach(() => vi.unstubAllEnvs());

const writer = new SpanWriter();
const recorderWith = (sample) => ({
  sample,
  record: (span) => writer.add(span),
  maxAttributes: 128,
  maxValueLength: Infinity,
});
const keepAll = recorderWith((trace) => Object.assign(trace, { isRecorded: true }));

// Lengths on both sides of where a length takes one, two and three bytes, and past the first buffer.
const text = fc
  .tuple(
    fc.string({ unit: 'binary', maxLength: 4 }),
    fc.constantFrom(0, 0, 60, 120, 16_370, 70_000),
    fc.nat(16),
  )
  .map(([start, length, more]) => start + 'x'.repeat(length + more));
const value = fc.oneof(
  text,
  fc.boolean(),
  fc.maxSafeInteger(),
  fc.integer({ min: -1000, max: 1000 }).map((whole) => whole + 0.25),
  fc.array(fc.string(), { minLength: 1 }),
);
const attributes = fc.dictionary(fc.stringMatching(/^[a-z]\.[a-z]{1,20}$/), value, {
  maxKeys: 6,
  noNullPrototype: true,
});

const read = ({ intValue, arrayValue, ...other }) =>
  arrayValue?.values.map(read) ?? (intValue ? Number(intValue) : Object.values(other)[0]);
const plain = (list = []) => Object.fromEntries(list.map(({ key, value }) => [key, read(value)]));

it('protobufjs reads back every span and attribute, batch after batch', () => {
  const given = fc.record({ name: text, attributes, isFailed: fc.boolean(), kind: fc.nat(4) });
  const property = fc.property(
    attributes,
    // The writer copies what a span has in common with the one before, so each is written up to three times.
    fc
      .array(fc.tuple(given, fc.integer({ min: 1, max: 3 })), { minLength: 1, maxLength: 4 })
      .map((list) => list.flatMap(([span, times]) => Array(times).fill(span))),
    (resource, all) => {
      const trace = new LocalTrace(keepAll, { tracestate: 'ot=th:8' }, false);
      const spans = all.map(({ name, attributes, isFailed, kind }) => {
        const span = new OwnSpan(name, kind, trace, 'ab'.repeat(8)).setAttributes(attributes);
        span.setStatus({ code: isFailed ? 2 : 0 }).end();
        return span;
      });
      const [decoded] = fromProtobuf(writer.takeRequest(resource, 'scope')).resourceSpans;
      expect(plain(decoded.resource.attributes)).toEqual(resource);
      expect(decoded.scopeSpans).toMatchObject([{ scope: { name: 'scope' }, spans: { length: all.length } }]);
      for (const [at, span] of decoded.scopeSpans[0].spans.entries()) {
        const { name, kind, id, startMs, endMs, isFailed, parentId } = spans[at];
        expect(span).toMatchObject({
          name,
          kind: kind + 1,
          traceId: trace.id,
          spanId: id,
          parentSpanId: parentId,
        });
        expect([span.traceState, span.status?.code === 2]).toEqual(['ot=th:8', isFailed]);
        expect(plain(span.attributes)).toEqual(all[at].attributes);
        expect(span.startTimeUnixNano / 1e6).toBeCloseTo(startMs, 2);
        expect(span.endTimeUnixNano / 1e6).toBeCloseTo(endMs, 2);
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 150 });
});

it("a ratio keeps the traces that OpenTelemetry's SDK keeps", () => {
  vi.stubEnv('OTEL_TRACES_SAMPLER', 'traceidratio');
  vi.stubEnv('OTEL_TRACES_SAMPLER_ARG', '0.3');
  const recorder = recorderWith(samplerFromEnvironment());
  const stock = new TraceIdRatioBasedSampler(0.3);
  for (let count = 0; count < 500; count++) {
    const { id, isRecorded } = new LocalTrace(recorder, {}, false);
    expect([id, isRecorded]).toEqual([id, stock.shouldSample(undefined, id).decision > 0]);
  }
});
