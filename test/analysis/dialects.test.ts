// Traces in the shapes that other languages' instrumentations and proxies write, from OTLP/JSON to findings.
import { describe, expect, it } from 'vitest';
import { decodeOtlpJson } from '../../src/traces/otlp/json.js';
import { exportOf, randomId, spanWith } from '../support/exports.js';
import { analysed, EPOCH_MS, edgesOf } from '../support/made-spans.js';
import { otlpAttributes } from '../support/trace-files.js';

const SERVER = 2;

/** Thirty requests to `web`. `add(fromMs, toMs, attributes, more)` makes a client span under the request. */
function audit(build) {
  const byService = {};
  for (let index = 0; index < 30; index++) {
    const traceId = randomId(16);
    const atMs = EPOCH_MS + index * 20_000;
    let root = '';
    const add = (
      fromMs,
      toMs,
      attributes,
      { service = 'web', parent = root, error = '', ...fields } = {},
    ) => {
      const span = spanWith({
        traceId,
        parentSpanId: parent,
        startMs: atMs + fromMs,
        endMs: atMs + toMs,
        attributes: otlpAttributes(attributes),
        status: error ? { code: 2, message: error } : {},
        ...fields,
      });
      byService[service] = [...(byService[service] ?? []), span];
      return span.spanId;
    };
    root = add(0, 10_000, get('http://web/', 200), { kind: SERVER });
    build(add, index);
  }
  const analysis = analysed(decodeOtlpJson(exportOf(byService)).spans);
  return {
    edges: edgesOf(analysis),
    retries: analysis.retries().length,
    failures: analysis.edges()[0].failures,
    rules: analysis.findings().map((finding) => finding.rule),
  };
}

const get = (url, status, more = {}) => ({
  'http.request.method': 'GET',
  'url.full': url,
  ...(status && { 'http.response.status_code': status }),
  ...more,
});
const query = (system, text) => ({ 'db.system': system, 'db.statement': text, 'net.peer.name': 'store' });
const NOTHING = { retries: 0, rules: [] };

describe('a URL that does not show its query', () => {
  describe.each([
    ['.NET 8', (status) => get('http://api/items?page=Redacted', status)],
    ['.NET 9', (status) => get('http://api/items?*', status)],
    ['Brave', (status) => ({ 'http.method': 'GET', 'http.path': '/items', 'http.status_code': status })],
    [
      'a template',
      (status) => ({ 'http.method': 'GET', 'url.template': '/i/{id}', 'http.status_code': status }),
    ],
  ])('%s', (_, request) => {
    it('makes no retry of the next page, even when every page fails', () => {
      const result = audit((add, index) => {
        for (let page = 0; page < 2 + (index % 5); page++)
          add(page * 11, page * 11 + 10, request(index % 5 > 1 ? 503 : 200));
      });
      expect(result).toMatchObject(NOTHING);
    });

    it('still shows a retry', () => {
      const result = audit((add) => {
        add(0, 10, request(503));
        add(110, 120, request(200));
      });
      expect(result.retries).toBe(30);
    });
  });
});

describe('a request that is made twice whatever the answer', () => {
  const twice = (add, status) => [0, 40].map((atMs) => add(atMs, atMs + 10, get('http://api/me', status)));

  it.each([404, 503])('is no retry when both get %i', (status) => {
    expect(audit((add, index) => twice(add, index < 20 ? status : 200))).toMatchObject(NOTHING);
  });

  it('hides no longer run of attempts', () => {
    const result = audit((add, index) => {
      if (index < 20) twice(add, 200);
      else for (const atMs of [0, 40, 80, 120]) add(atMs, atMs + 10, get('http://api/me', 503));
    });
    expect(result.retries).toBe(30);
  });
});

it('a poll for something to appear is no retry when it gives up', () => {
  const result = audit((add, index) => {
    for (let poll = 0; poll < 5; poll++)
      add(poll * 500, poll * 500 + 10, get(`http://api/files/${index}`, poll === 4 && index > 9 ? 200 : 404));
  });
  expect(result).toMatchObject(NOTHING);
});

it('a hedge that wins at once is no retry of the request that it cancels', () => {
  const result = audit((add) => {
    add(0, 58, get('http://api/x'), { error: 'context canceled' });
    add(50, 57, get('http://api/x', 200));
  });
  expect(result).toMatchObject(NOTHING);
});

it("Go's spans for the phases of a request are not requests", () => {
  const result = audit((add) => {
    for (const atMs of [0, 100]) {
      const parent = add(atMs, atMs + 10, get('http://api/x', 503));
      const connection = add(
        atMs,
        atMs + 3,
        { 'server.address': 'api:80' },
        { parent, name: 'http.getconn' },
      );
      add(atMs, atMs + 1, {}, { parent: connection, name: 'http.dns' });
      add(atMs + 4, atMs + 9, {}, { parent, name: 'http.receive' });
    }
  });
  expect(result.edges).toEqual(['web>api:80 30/60']);
});

it.each([
  ['mysql', 'driver: skip fast-path; continue as if unimplemented'],
  ['postgresql', 'sql: no rows in result set'],
  ['mysql', 'record not found'],
  ['redis', 'redis: nil'],
  ['redis', 'MOVED 3999 10.0.0.2:6379'],
])('%s is well when it says "%s"', (system, error) => {
  const result = audit((add) => {
    add(0, 1, query(system, 'GET ?'), { error });
    add(2, 4, query(system, 'GET ?'));
  });
  expect(result).toMatchObject({ ...NOTHING, failures: 0 });
});

it('a database that is named after its service is not that service', () => {
  const result = audit((add) => add(0, 1, { ...query('mysql', 'SELECT 1'), 'peer.service': 'web' }));
  expect(result.edges).toEqual(['web>web (db) 30/30']);
});

it("Spring's observations show their method and status", () => {
  const request = (status) => ({ 'http.url': 'http://api/x', method: 'POST', status, outcome: 'x' });
  const result = audit((add) => {
    add(0, 10, request('500'), { name: 'http post' });
    add(110, 120, request('200'), { name: 'http post' });
  });
  expect(result).toMatchObject({ retries: 30, rules: expect.arrayContaining(['non-idempotent-retry']) });
});

it('gRPC attempts that the client records as HTTP 200 fail as their server says', () => {
  const rpc = (code) => ({ 'rpc.system': 'grpc', 'rpc.method': 'a.B/C', 'rpc.grpc.status_code': code });
  const result = audit((add) => {
    const call = add(0, 400, rpc(0));
    for (const [attempt, code] of [14, 14, 0].entries()) {
      const atMs = attempt * 150;
      const post = get('http://api/a.B/C', 200, { 'http.request.method': 'POST' });
      const parent = add(atMs, atMs + 10, post, { parent: call });
      add(atMs + 1, atMs + 9, rpc(code), { parent, kind: SERVER, service: 'api' });
    }
  });
  expect(result.edges).toEqual(['web>api 30/90']);
});

it('a 400 that throttles is retried with good reason', () => {
  const result = audit((add, index) => {
    const post = get('http://tables/', 400, { 'http.request.method': 'POST' });
    for (const atMs of [0, 50 + index * 7]) add(atMs, atMs + 10, post, { error: 'ThrottlingException' });
  });
  expect(result).toMatchObject({ retries: 30, failures: 60, rules: [] });
});

it("Envoy's own retries are counted once, on the edge to its cluster", () => {
  const result = audit((add) => {
    const ingress = add(1, 90, get('http://api/x', 200), { kind: SERVER, service: 'envoy', parent: '' });
    for (const [count, status] of ['503', '503', '200'].entries()) {
      const tags = { upstream_cluster: 'api', 'http.status_code': status, response_flags: '-' };
      const fields = { service: 'envoy', parent: ingress, name: 'router api egress' };
      add(count * 30 + 2, count * 30 + 9, count ? { ...tags, 'retry.count': `${count}` } : tags, fields);
    }
  });
  expect(result.edges).toEqual(['envoy>api 30/90']);
});

it('several requests under one Python client span are retries, and a redirect among them is not', () => {
  const result = audit((add) => {
    const parent = add(0, 500, get('http://api/old', 200));
    const served = (atMs, path, status) =>
      add(atMs, atMs + 5, get(path, status), { parent, kind: SERVER, service: 'api' });
    served(1, '/old', 302);
    served(10, '/new', 503);
    served(200, '/new', 200);
  });
  expect(result.edges).toEqual(['web>api 60/90']);
});
