// Plays requests through chains of services, and posts their spans to a collector as an exporter would.
import { randomUUID } from 'node:crypto';

const KIND = { server: 2, client: 3 };
/** Well under the 5 ms at which `no-backoff` stops, since at that threshold the rounding of timestamps decides. */
const WAIT_MS = 2;

const text = (key, stringValue) => ({ key, value: { stringValue } });
const number = (key, intValue) => ({ key, value: { intValue } });
const randomId = () => randomUUID().replaceAll('-', '');
const nanos = (ms) => `${ms}000000`;

/** One request along `path`. With `attempts` above 1 the last service fails, and each hop tries that often, after `goodCalls` that succeed. */
function request(
  { path, attempts = 1, retryAttributes = {}, refused = false, goodCalls = 0 },
  startMs,
  record,
) {
  const traceId = randomId();

  function span(service, kind, parentSpanId, fromMs, attributes, failing, work) {
    const spanId = randomId().slice(-16);
    const toMs = work(spanId, fromMs + 1) + 1;
    record(service, {
      traceId,
      spanId,
      parentSpanId,
      kind: KIND[kind],
      name: 'GET',
      startTimeUnixNano: nanos(fromMs),
      endTimeUnixNano: nanos(toMs),
      status: { code: failing ? 2 : 0 },
      attributes: [
        text('http.request.method', 'GET'),
        number('http.response.status_code', failing ? 503 : 200),
        ...attributes,
      ],
    });
    return toMs;
  }

  function serve(depth, parentId, fromMs, failing) {
    const last = depth === path.length - 1;
    const attributes = [text('http.route', '/stock'), text('url.path', '/stock')];
    if (last && refused) attributes.push(text('stormgauge.refused', 'overloaded'));
    return span(path[depth], 'server', parentId, fromMs, attributes, failing, (id, nowMs) =>
      last ? nowMs : call(depth, id, nowMs),
    );
  }

  function call(depth, parentId, fromMs) {
    const host = `${Buffer.from(path[depth + 1])
      .toString('hex')
      .slice(0, 60)}.test`;
    const send = (atMs, url, marks, failing) => {
      const target = [
        text('url.full', `http://${host}${url}`),
        text('server.address', host),
        number('server.port', 80),
      ];
      return span(path[depth], 'client', parentId, atMs, [...target, ...marks], failing, (id, sentMs) =>
        serve(depth + 1, id, sentMs, failing),
      );
    };
    const marks = Object.entries(retryAttributes).map(([key, value]) => text(key, value));
    let nowMs = fromMs;
    for (let item = 0; item < goodCalls; item++) nowMs = send(nowMs, `/stock?item=${item}`, [], false);
    for (let attempt = 1; attempt <= attempts; attempt++)
      nowMs = WAIT_MS + send(nowMs, '/stock', attempt > 1 ? marks : [], attempts > 1);
    return nowMs;
  }

  serve(0, '', startMs, attempts > 1);
}

/** Sends one request along each of `flows` every `everyMs`, until the returned function is called. */
export function playTraffic(url, flows, everyMs = 200) {
  const send = () => {
    const spans = new Map();
    const record = (service, span) => spans.get(service)?.push(span) ?? spans.set(service, [span]);
    for (const flow of flows) request(flow, Date.now() - 1000, record);
    const resourceSpans = [...spans].map(([service, own]) => ({
      resource: { attributes: [text('service.name', service)] },
      scopeSpans: [{ spans: own }],
    }));
    const body = JSON.stringify({ resourceSpans });
    // Some tests stop the collector under the traffic.
    fetch(`${url}/v1/traces`, { method: 'POST', headers: { 'content-type': 'application/json' }, body })
      .then((response) => response.text())
      .catch(() => {});
  };
  send();
  const timer = setInterval(send, everyMs);
  return () => clearInterval(timer);
}

/** Healthy flows through 200 services: 8 front ends, 48 APIs and 144 stores. */
export const LARGE_FLEET = Array.from({ length: 144 }, (_, index) => ({
  path: [`web-${index % 8}`, `api-${Math.floor(index / 3)}`, `store-${index}`],
}));
