/** Small OTLP/JSON requests, for tests of the collector as a service. */
import { randomBytes } from 'node:crypto';

export const randomId = (bytes: number) => randomBytes(bytes).toString('hex');

const nanos = (ms: number) => `${Math.round(ms)}000000`;

export function attributesOf(values: Record<string, string | number>) {
  return Object.entries(values).map(([key, value]) => ({
    key,
    value: typeof value === 'number' ? { intValue: value } : { stringValue: value },
  }));
}

/** A client span that has just ended, with any fields replaced. */
export function spanWith({
  startMs = Date.now() - 10,
  endMs = startMs + 5,
  ...fields
}: Record<string, unknown> & { startMs?: number; endMs?: number } = {}) {
  return {
    traceId: randomId(16),
    spanId: randomId(8),
    name: 'GET',
    kind: 3,
    startTimeUnixNano: nanos(startMs),
    endTimeUnixNano: nanos(endMs),
    attributes: attributesOf({
      'http.request.method': 'GET',
      'url.full': 'http://db:80/',
      'http.response.status_code': 200,
    }),
    ...fields,
  };
}

export function exportOf(spansByService: Record<string, object[]>): string {
  return JSON.stringify({
    resourceSpans: Object.entries(spansByService).map(([service, spans]) => ({
      resource: { attributes: attributesOf({ 'service.name': service }) },
      scopeSpans: [{ spans }],
    })),
  });
}

/** One failed request that `orders` served, with its four failed attempts at an untraced callee. */
export function failedRequest(startMs: number, attempt: Record<string, string | number> = {}, name = 'GET') {
  const [traceId, spanId] = [randomId(16), randomId(8)];
  const failed = { traceId, status: { code: 2 } };
  const answer = { 'http.request.method': 'GET', 'http.response.status_code': 503 };
  const attributes = attributesOf(
    'db.system.name' in attempt
      ? attempt
      : { ...answer, 'url.full': 'http://db:80/rows', 'peer.service': 'db', ...attempt },
  );
  return [
    spanWith({
      ...failed,
      spanId,
      kind: 2,
      startMs,
      endMs: startMs + 90,
      attributes: attributesOf({ ...answer, 'url.path': '/orders' }),
    }),
    ...[0, 1, 2, 3].map((n) =>
      spanWith({ ...failed, name, parentSpanId: spanId, startMs: startMs + 1 + n * 20, attributes }),
    ),
  ];
}

/** Twenty such requests a second, over the time just past. */
export function outage(durationMs: number, attempt?: Record<string, string | number>, name?: string) {
  const firstMs = Date.now() - 100 - durationMs;
  return Array.from({ length: durationMs / 50 }, (_, i) =>
    failedRequest(firstMs + i * 50, attempt, name),
  ).flat();
}
