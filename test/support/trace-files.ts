/** One small trace (a call that fails, then its retry), written in each format that we read. */
import { toProtobuf } from './otlp-protobuf.js';

const START_MICROS = 1_800_000_000_000_000;
const call = (status) => ({
  'http.request.method': 'GET',
  'url.full': 'http://stock:8080/items/7?key=hunter2',
  'http.response.status_code': status,
});
const served = (status) => ({
  'http.request.method': 'GET',
  'url.path': '/items/7',
  'http.response.status_code': status,
});

const SPANS = [
  [
    'a1',
    '',
    'shop',
    'server',
    0,
    90,
    { 'http.request.method': 'GET', 'url.path': '/', 'http.response.status_code': 200 },
  ],
  ['b1', 'a1', 'shop', 'client', 1, 10, call(503)],
  ['c1', 'b1', 'stock', 'server', 2, 8, served(503)],
  ['b2', 'a1', 'shop', 'client', 60, 10, call(200)],
  ['c2', 'b2', 'stock', 'server', 61, 8, served(200)],
].map(
  ([id, parent, service, kind, startMs, durationMs, tags]: [
    string,
    string,
    string,
    string,
    number,
    number,
    object,
  ]) => ({
    id: id.padStart(16, '0'),
    parent: parent ? parent.padStart(16, '0') : '',
    service,
    kind,
    start: START_MICROS + startMs * 1000,
    duration: durationMs * 1000,
    tags,
  }),
);

const traceIdOf = (trace: number) => `ab${trace.toString(16).padStart(30, '0')}`;

export function otlpAttributes(values: object) {
  const anyValue = (value) => {
    if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
    if (typeof value === 'number') return { intValue: `${value}` };
    return typeof value === 'boolean' ? { boolValue: value } : { stringValue: value };
  };
  return Object.entries(values).map(([key, value]) => ({ key, value: anyValue(value) }));
}

export function otlpTrace(trace = 1) {
  const resourceSpans = SPANS.map((span) => ({
    resource: { attributes: otlpAttributes({ 'service.name': span.service }) },
    scopeSpans: [
      {
        spans: [
          {
            traceId: traceIdOf(trace),
            spanId: span.id,
            parentSpanId: span.parent,
            name: 'GET',
            kind: span.kind === 'server' ? 2 : 3,
            startTimeUnixNano: `${span.start}000`,
            endTimeUnixNano: `${span.start + span.duration}000`,
            attributes: otlpAttributes(span.tags),
          },
        ],
      },
    ],
  }));
  return { resourceSpans };
}

export function tempoTrace(trace = 1) {
  const batches = JSON.parse(JSON.stringify(otlpTrace(trace).resourceSpans), (key, value) => {
    if (key === 'kind') return value === 2 ? 'SPAN_KIND_SERVER' : 'SPAN_KIND_CLIENT';
    return key.endsWith('Id') ? Buffer.from(value, 'hex').toString('base64') : value;
  });
  return { batches };
}

export function jaegerTrace(trace = 1) {
  const traceID = traceIdOf(trace);
  const spans = SPANS.map((span) => ({
    traceID,
    spanID: span.id.replace(/^0+/, ''),
    references: span.parent ? [{ refType: 'CHILD_OF', traceID, spanID: span.parent }] : null,
    operationName: 'GET',
    startTime: span.start,
    duration: span.duration,
    tags: Object.entries({ ...span.tags, 'span.kind': span.kind }).map(([key, value]) => ({ key, value })),
    processID: span.service,
  }));
  return { traceID, spans, processes: { shop: { serviceName: 'shop' }, stock: { serviceName: 'stock' } } };
}

export function zipkinTrace(trace = 1) {
  return SPANS.map((span) => ({
    traceId: traceIdOf(trace),
    id: span.id,
    parentId: span.parent || undefined,
    name: 'get',
    kind: span.kind.toUpperCase(),
    timestamp: span.start,
    duration: span.duration,
    localEndpoint: { serviceName: span.service },
    tags: Object.fromEntries(Object.entries(span.tags).map(([key, value]) => [key, `${value}`])),
  }));
}

export function protobufTrace(trace = 1) {
  return toProtobuf(JSON.stringify(otlpTrace(trace)));
}
