/** Made-up traffic, with the attributes that OpenTelemetry's Node instrumentations give their spans. */
import { createHash } from 'node:crypto';

export interface Shape {
  /** In separate chains of four: gateway → orders → inventory → db. */
  services: number;
  /** Every db answers 503, under three hops of four attempts. */
  storming?: boolean;
  /** Calls that inventory makes for each request, of which one in ten fails once. */
  siblings?: number;
}

export interface MadeSpan {
  service: string;
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  kind: number;
  startMs: number;
  endMs: number;
  failed: boolean;
  attributes: Record<string, string | number>;
}

const TIERS = ['gateway', 'orders', 'inventory', 'db'];
const ROUTES = ['checkout', 'orders', 'reservations', 'rows'];
const BACKOFF_MS = [10, 20, 40];
const SERVER = 2;
const CLIENT = 3;

/** Whole traces that start over half a second, until there are at least `count` spans. */
export function makeTraffic(shape: Shape, count: number): MadeSpan[] {
  const spans: MadeSpan[] = [];
  let ids = 0;
  const newId = (digits: number) => createHash('md5').update(String(ids++)).digest('hex').slice(0, digits);

  for (let trace = 0; spans.length < count; trace++) {
    const traceId = newId(32);
    const chain = trace % (shape.services / TIERS.length);
    const nameOf = (tier: number) => `${TIERS[tier]}-${chain}`;

    const serve = (tier: number, item: number, startMs: number, fails: boolean, parentSpanId?: string) => {
      const spanId = newId(16);
      let endMs = startMs + 1;
      let failed = fails;
      const calls = tier === 3 ? 0 : tier === 2 ? (shape.siblings ?? 1) : 1;
      for (let i = 0; i < calls; i++) {
        const last = call(tier, item + i, startMs + 1 + i / 10, i % 10 === 9, spanId);
        endMs = Math.max(endMs, last.endMs + 1);
        failed ||= last.failed;
      }
      const attributes = serverAttributes(nameOf(tier), ROUTES[tier], item, failed ? 503 : 200);
      const service = nameOf(tier);
      spans.push({
        service,
        traceId,
        spanId,
        parentSpanId,
        kind: SERVER,
        startMs,
        endMs,
        failed,
        attributes,
      });
      return { endMs, failed };
    };

    const call = (tier: number, item: number, firstMs: number, flaky: boolean, parentSpanId: string) => {
      for (let attempt = 0, startMs = firstMs; ; attempt++) {
        const spanId = newId(16);
        const fails = tier === 2 && (Boolean(shape.storming) || (flaky && attempt === 0));
        const served = serve(tier + 1, item, startMs + 1, fails, spanId);
        const [endMs, failed, service] = [served.endMs + 1, served.failed, nameOf(tier)];
        const attributes = clientAttributes(nameOf(tier + 1), ROUTES[tier + 1], item, failed ? 503 : 200);
        spans.push({
          service,
          traceId,
          spanId,
          parentSpanId,
          kind: CLIENT,
          startMs,
          endMs,
          failed,
          attributes,
        });
        if (!failed || attempt === BACKOFF_MS.length) return { endMs, failed };
        startMs = endMs + BACKOFF_MS[attempt];
      }
    };

    serve(0, 100_000 + trace * 7, (500 * spans.length) / count, false);
  }
  return spans;
}

function serverAttributes(host: string, route: string, item: number, status: number) {
  return {
    'http.request.method': 'GET',
    'url.scheme': 'http',
    'server.address': `${host}.internal`,
    'network.peer.address': `10.0.3.${item % 20}`,
    'network.peer.port': 32768 + (item % 20_000),
    'network.protocol.version': '1.1',
    'user_agent.original': 'node',
    'url.path': `/${route}/${item}`,
    'client.address': `10.0.3.${item % 20}`,
    'server.port': 8080,
    'http.response.status_code': status,
  };
}

function clientAttributes(host: string, route: string, item: number, status: number) {
  return {
    'http.request.method': 'GET',
    'http.request.method_original': 'GET',
    'url.full': `http://${host}.internal:8080/${route}/${item}`,
    'url.path': `/${route}/${item}`,
    'url.query': '',
    'url.scheme': 'http',
    'server.address': `${host}.internal`,
    'server.port': 8080,
    'user_agent.original': 'node',
    'network.peer.address': `10.0.4.${item % 20}`,
    'network.peer.port': 8080,
    'network.protocol.version': '1.1',
    'http.response.status_code': status,
    ...(status >= 500 && { 'error.type': String(status) }),
  };
}
