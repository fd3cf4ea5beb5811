/** Played spans as OTLP/JSON and, to spare a benchmark the encoding, as the collector holds them once decoded. */
import { hashText } from '../../dist/traces/hash.js';
import { decodeOtlpJson } from '../../dist/traces/otlp/json.js';
import type { Resource, Span } from '../../dist/traces/span.js';
import type { PlayedSpan } from './requests.mts';
import { DEPLOY_EVERY_MS } from './topology.mts';

const KIND = { internal: 1, server: 2, client: 3 };
const STATUS = { ok: 200, error: 503, throttled: 429, hidden: 200, rejected: 400 };
const ERROR = { unreachable: 'ECONNREFUSED', abandoned: 'TimeoutError' };

const hex = (word: number) => (word >>> 0).toString(16).padStart(8, '0');
const scrambled = (trace: number) => Math.imul(trace, 0x9e3779b1);
const versionOf = ({ service, startMs }: PlayedSpan) =>
  Math.floor((startMs + service.deployPhaseMs) / DEPLOY_EVERY_MS);

function attributesOf(values: Record<string, string | number | undefined | false>) {
  return Object.entries(values).flatMap(([key, value]) =>
    value ? [{ key, value: typeof value === 'number' ? { intValue: value } : { stringValue: value } }] : [],
  );
}

/** `epochMs` is when the run began. It also keeps the trace ids of two runs apart. */
export function otlpOf(spans: PlayedSpan[], epochMs: number) {
  const groups = new Map<string, { resource: object; scopeSpans: [{ spans: object[] }] }>();
  for (const span of spans) {
    const instance = `${span.service.name}-${versionOf(span)}-${span.instance}`;
    if (!groups.has(instance)) {
      const attributes = attributesOf({
        'service.name': span.service.name,
        'service.version': `1.${versionOf(span)}.0`,
        'service.instance.id': instance,
      });
      groups.set(instance, { resource: { attributes }, scopeSpans: [{ spans: [] }] });
    }
    groups.get(instance).scopeSpans[0].spans.push(otlpSpanOf(span, epochMs));
  }
  return { resourceSpans: [...groups.values()] };
}

function otlpSpanOf(span: PlayedSpan, epochMs: number): object {
  const { kind, endpoint, result, agent } = span;
  const nanos = (ms: number) =>
    `${Math.round((epochMs + span.service.instances[span.instance].skewMs + ms) * 1000)}000`;
  const path = `${endpoint.route}${span.item ? `/${span.item}` : ''}`;
  const http = {
    'http.request.method': 'GET',
    'http.response.status_code': !agent?.denied && STATUS[result],
    ...(kind === 'server'
      ? { 'http.route': endpoint.route, 'url.path': path, 'client.address': span.address }
      : { 'url.full': `http://${span.address ?? endpoint.service.address}${path}` }),
    'error.type': agent?.denied ? 'DeniedError' : ERROR[result],
    'stormgauge.mode': agent?.mode,
    'stormgauge.attempt': agent?.attempt,
    'stormgauge.denied': agent?.denied && 'breaker-open',
    'stormgauge.held_ms': agent?.heldMs,
  };
  return {
    traceId: hex(1) + hex(epochMs) + hex(span.trace) + hex(scrambled(span.trace)),
    spanId: hex(1) + hex(span.id),
    parentSpanId: span.parent ? hex(1) + hex(span.parent) : '',
    kind: KIND[kind],
    name: { internal: `sync ${endpoint.route.slice(1)}`, server: `GET ${endpoint.route}`, client: 'GET' }[
      kind
    ],
    startTimeUnixNano: nanos(span.startMs),
    endTimeUnixNano: nanos(span.endMs),
    attributes: kind === 'internal' ? [] : attributesOf(http),
    status: { code: result === 'ok' || result === 'hidden' ? 0 : 2 },
  };
}

/** Puts one span of each shape through the real decoder, and copies it for the others. */
export class Decoder {
  private readonly shapes = new Map<PlayedSpan['endpoint'], Map<number, Span>>();
  private readonly resources = new Map<PlayedSpan['service']['instances'][number], [number, Resource]>();

  constructor(private readonly epochMs: number) {}

  spanOf(span: PlayedSpan): Span {
    const instance = span.service.instances[span.instance];
    const version = versionOf(span);
    if (this.resources.get(instance)?.[0] !== version)
      this.resources.set(instance, [version, this.decode(span).resource]);
    const isUnique = span.agent?.heldMs || span.address;
    const decoded = { ...(isUnique ? this.decode(span) : this.shapeOf(span)) };
    decoded.trace2 = span.trace;
    decoded.trace3 = scrambled(span.trace);
    decoded.idLow = span.id;
    decoded.parentHigh = span.parent ? 1 : 0;
    decoded.parentLow = span.parent;
    decoded.resource = this.resources.get(instance)[1];
    if (isUnique) return decoded;
    decoded.startMs = this.epochMs + instance.skewMs + span.startMs;
    decoded.endMs = this.epochMs + instance.skewMs + span.endMs;
    return decoded;
  }

  private shapeOf(span: PlayedSpan): Span {
    const { endpoint, kind, item, result, agent } = span;
    const marks = agent ? agent.attempt * 4 + Number(agent.denied) + 2 * Number(agent.mode === 'protect') : 0;
    const key = hashText(result, (marks * 16 + item) * 4 + KIND[kind]);
    if (!this.shapes.has(endpoint)) this.shapes.set(endpoint, new Map());
    const shapes = this.shapes.get(endpoint);
    if (!shapes.has(key)) shapes.set(key, this.decode(span));
    return shapes.get(key);
  }

  private decode(span: PlayedSpan): Span {
    return decodeOtlpJson(Buffer.from(JSON.stringify(otlpOf([span], this.epochMs)))).spans[0];
  }
}
