/**
 * Encoded batches that can be played for ever. Each round stamps new trace ids and times into the
 * same bytes, so the sender stays far cheaper than the server that it feeds.
 */
import { toProtobuf } from '../../test/support/otlp-protobuf.js';
import { type MadeSpan, makeTraffic, type Shape } from './traffic.mts';

export type Format = 'protobuf' | 'json';

export const BATCH_SPANS = 512;
const REEL_SPANS = 64 * BATCH_SPANS;
/** The reel's own times count from here. */
const EPOCH_MS = 1_700_000_000_000;
/** Every trace of a round has ended when it is sent. */
const AGE_MS = 2000;

interface Template {
  bytes: Buffer;
  spans: number;
  traceIdsAt: number[];
  times: { at: number; ms: number }[];
}

const recorded = new Map<string, Template[]>();

export class Reel {
  readonly format: Format;
  readonly #templates: Template[];
  #played = 0;
  #roundMs = 0;

  constructor(shape: Shape, format: Format, batchSpans = BATCH_SPANS) {
    this.format = format;
    const key = JSON.stringify([shape, format, batchSpans]);
    this.#templates = recorded.get(key) ?? record(shape, format, batchSpans);
    recorded.set(key, this.#templates);
  }

  /** True between rounds, when every trace sent so far is whole. */
  get atRoundEnd(): boolean {
    return this.#played % this.#templates.length === 0;
  }

  next(): { bytes: Buffer; spans: number } {
    if (this.atRoundEnd) this.#roundMs = Date.now() - AGE_MS;
    const round = Math.floor(this.#played / this.#templates.length);
    const template = this.#templates[this.#played++ % this.#templates.length];
    const bytes = Buffer.from(template.bytes);
    const stamp = Math.imul(round + 1, 0x9e3779b1) >>> 0;
    if (this.format === 'json') {
      for (const at of template.traceIdsAt) bytes.write(stamp.toString(16).padStart(8, '0'), at, 'latin1');
      for (const { at, ms } of template.times)
        bytes.write(String(this.#roundMs + Math.floor(ms)), at, 'latin1');
    } else {
      const view = new DataView(bytes.buffer, bytes.byteOffset);
      for (const at of template.traceIdsAt) view.setUint32(at, stamp);
      for (const { at, ms } of template.times) {
        const nanos = (this.#roundMs + ms) * 1e6;
        view.setUint32(at, nanos >>> 0, true);
        view.setUint32(at + 4, nanos / 2 ** 32, true);
      }
    }
    return { bytes, spans: template.spans };
  }
}

/** Each service exports its spans as they end. Where one service's run out, the next fills the batch. */
function record(shape: Shape, format: Format, batchSpans: number): Template[] {
  const spans = makeTraffic(shape, REEL_SPANS).sort(
    (a, b) => a.service.localeCompare(b.service) || a.endMs - b.endMs,
  );
  return Array.from({ length: Math.ceil(spans.length / batchSpans) }, (_, i) =>
    spans.slice(i * batchSpans, (i + 1) * batchSpans),
  )
    .sort((a, b) => a[0].endMs - b[0].endMs)
    .map((batch) => templateOf(batch, format));
}

function templateOf(spans: MadeSpan[], format: Format): Template {
  const json = JSON.stringify(requestOf(spans));
  const bytes = format === 'json' ? Buffer.from(json) : toProtobuf(json);
  const template: Template = { bytes, spans: spans.length, traceIdsAt: [], times: [] };
  let at = 0;
  const find = (needle: Buffer) => {
    at = bytes.indexOf(needle, at + 1);
    if (at < 0) throw new Error('A field is not where the reel expects it.');
    return at;
  };
  for (const span of spans) {
    template.traceIdsAt.push(find(Buffer.from(span.traceId, format === 'json' ? 'latin1' : 'hex')));
    for (const ms of [span.startMs, span.endMs]) {
      const needle = format === 'json' ? Buffer.from(nanosOf(ms)) : Buffer.alloc(8);
      if (format === 'protobuf') needle.writeBigUInt64LE(BigInt(nanosOf(ms)));
      template.times.push({ at: find(needle), ms });
    }
  }
  return template;
}

function requestOf(spans: MadeSpan[]) {
  const services = [...new Set(spans.map(({ service }) => service))];
  return {
    resourceSpans: services.map((name) => ({
      resource: {
        attributes: pairsOf({
          'service.name': name,
          'service.instance.id': `${name}-7d9f8b6c5-x2k4q`,
          'telemetry.sdk.language': 'nodejs',
          'telemetry.sdk.name': 'opentelemetry',
          'telemetry.sdk.version': '2.12.2',
        }),
      },
      scopeSpans: [
        {
          scope: { name: '@opentelemetry/instrumentation-http', version: '0.223.3' },
          spans: spans
            .filter(({ service }) => service === name)
            .map(({ traceId, spanId, parentSpanId, kind, startMs, endMs, attributes, failed }) => ({
              traceId,
              spanId,
              parentSpanId,
              name: 'GET',
              kind,
              startTimeUnixNano: nanosOf(startMs),
              endTimeUnixNano: nanosOf(endMs),
              attributes: pairsOf(attributes),
              status: { code: failed ? 2 : 0 },
              flags: 257,
            })),
        },
      ],
    })),
  };
}

function pairsOf(attributes: Record<string, string | number>) {
  return Object.entries(attributes).map(([key, value]) => ({
    key,
    value: typeof value === 'number' ? { intValue: value } : { stringValue: value },
  }));
}

function nanosOf(ms: number): string {
  return String(BigInt(EPOCH_MS) * 1_000_000n + BigInt(Math.round(ms * 1e6)));
}
