import { describe, expect, it } from 'vitest';
import { decodeOtlpJson } from '../../src/traces/otlp/json.js';
import { otlpAttributes } from '../support/trace-files.js';

function decode(attributes, fields = {}) {
  const span = {
    traceId: 'a'.repeat(32),
    spanId: 'b'.repeat(16),
    kind: 3,
    attributes: otlpAttributes(attributes),
    ...fields,
  };
  return decodeOtlpJson(JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans: [span] }] }] })).spans[0];
}
const get = (url, more = {}, fields = {}) =>
  decode({ 'http.request.method': 'GET', 'url.full': url, ...more }, fields);
const failed = (message) => ({ status: { code: 2, message } });

describe('a request', () => {
  it('is the same under old and new conventions', () => {
    const url = 'https://stock/items/7?a=1';
    expect(
      decode({ 'http.method': 'get', 'http.url': url, 'net.peer.name': 'stock', 'http.status_code': '503' }),
    ).toEqual(get(url, { 'server.address': 'stock', 'server.port': 443, 'http.response.status_code': 503 }));
    expect(
      decode({ 'rpc.system': 'grpc', 'rpc.service': 'a.B', 'rpc.method': 'C', 'rpc.grpc.status_code': 14 }),
    ).toEqual(
      decode({ 'rpc.system.name': 'grpc', 'rpc.method': 'a.B/C', 'rpc.response.status_code': 'UNAVAILABLE' }),
    );
    expect(decode({ 'db.system': 'mysql', 'db.statement': 'select 1' })).toEqual(
      decode({ 'db.system.name': 'mysql', 'db.query.text': 'select 1' }),
    );
  });

  it('hashes alike on any host and on both sides, and differently for another query or method', () => {
    const { requestHash } = get('http://a/x?page=1');
    expect(get('https://b:9/x?page=1#top').requestHash).toBe(requestHash);
    expect(decode({ 'http.method': 'GET', 'url.path': '/x', 'url.query': 'page=1' }).requestHash).toBe(
      requestHash,
    );
    expect(get('http://a/x?page=2').requestHash).not.toBe(requestHash);
    expect(get('http://a/x?page=1', { 'http.request.method': 'PUT' }).requestHash).not.toBe(requestHash);
  });

  it.each([
    ['http://a/x?id=Redacted', true],
    ['http://a/x?id=Redacted#top', true],
    ['http://a/x?*', true],
    ['http://a/x?id=abcd', false],
    ['http://a/x?id=1#=Redacted', false],
  ])('to %s has a hidden query: %s', (url, isHidden) => {
    expect(get(url).queryHidden).toBe(isHidden);
  });

  it('is told apart by attributes that name the work, in any order, and not by those of one try', () => {
    const { detailHash } = decode({ 'order.id': 7, tenant: 'a' });
    const perTry = {
      'app.attempt': 2,
      retryDelayMs: 80,
      'thread.id': 4,
      'x.request_id': 'r',
      'net.host.port': 1,
    };
    expect(decode({ tenant: 'a', ...perTry, 'order.id': 7 }).detailHash).toBe(detailHash);
    expect(decode({ 'order.id': 8, tenant: 'a' }).detailHash).not.toBe(detailHash);
    expect(decode(perTry).detailHash).toBe(0);
  });

  it('is told apart by the tail of a value that is past the length limit', () => {
    const query = (tail) => decode({ 'db.query.text': `INSERT ${'x'.repeat(9000)}${tail}` }).requestHash;
    expect(query('a')).not.toBe(query('b'));
  });

  it.each([
    ['/orders/123/lines/9f8b7c6d-1111-4222-8333-944455566677', 'GET /orders/:id/lines/:id'],
    ['/v2/oauth2/users/ann@example.com', 'GET /v2/oauth2/users/:id'],
    ['/blobs/fedcba/item-4', 'GET /blobs/:id/:id'],
    ['', 'GET /'],
  ])('collapses the ids in "%s"', (path, operation) => {
    expect(get(`http://a${path}`).operation).toBe(operation);
  });

  it.each([
    ['http://a/x', 'a:80'],
    ['https://me:pw@A.example/x', 'a.example:443'],
    ['http://[::1]:81?x', '[::1]:81'],
    ['http://me:p/w@a:81/x', 'a:81'],
  ])('names the peer of %s', (url, peer) => {
    expect(get(url).peer).toBe(peer);
  });
});

it.each([
  [{ 'url.full': 'http://me:SECRET@a/x?k=SECRET#SECRET' }, ''],
  [{ 'url.full': 'http://me:SECRET/SECRET@a/x' }, ''],
  [{ 'url.full': 'http://a/x;jsessionid=SECRET' }, ''],
  [{ 'http.method': 'GET', 'http.route': '/x?k=SECRET', 'server.address': 'me:SECRET@a' }, ''],
  [{ 'peer.service': 'redis://:SECRET@cache:6379' }, ''],
  [{ 'db.statement': "SELECT * FROM t WHERE a = 'SECRET'" }, "SELECT * FROM t WHERE a = 'SECRET'"],
  [{ 'db.system': 'redis', 'db.statement': 'AUTH SECRET' }, ''],
  [{ 'db.system': 'x', 'db.statement': "'SECRET'" }, ''],
  [{}, 'GET https://me:SECRET@a/x?k=SECRET'],
  [{}, 'update users set token to SECRET'],
  [{}, 'query: insert into t values ($$SECRET$$)'],
  [{ 'rpc.system': 'x' }, 'lookup "SECRET"'],
])('keeps no secret from %j named "%s"', (attributes, name) => {
  expect(JSON.stringify(decode(attributes, { name }))).not.toMatch(/secret/i);
});

it('keeps control characters out of names', () => {
  expect(decode({}, { name: 'a\x1bb\nc' }).operation).toBe('a\ufffdb\ufffdc');
});

it.each([
  ['ok', { 'http.response.status_code': 304 }, {}],
  ['redirect', { 'http.response.status_code': 307 }, {}],
  ['rejected', { 'http.response.status_code': 404 }, failed('')],
  ['throttled', { 'http.response.status_code': 429 }, {}],
  ['error', { 'http.response.status_code': 503, 'stormgauge.abandoned': true }, {}],
  ['error', {}, failed('socket hang up')],
  ['unreachable', { 'error.type': 'ECONNREFUSED' }, {}],
  ['unreachable', { 'http.status_code': '503', response_flags: 'UF,URX' }, {}],
  ['abandoned', {}, {}],
  ['abandoned', {}, failed('timeout of 200ms exceeded')],
  [
    'abandoned',
    {},
    { ...failed(''), events: [{ attributes: otlpAttributes({ 'exception.type': 'ReadTimeout' }) }] },
  ],
  ['abandoned', { 'http.response.status_code': 200, 'stormgauge.abandoned': true }, { kind: 2 }],
  ['abandoned', { 'rpc.grpc.status_code': 4 }, {}],
  ['rejected', { 'rpc.status_code': 'NOT_FOUND' }, failed('')],
  ['rejected', { 'db.system': 'postgresql', 'db.response.status_code': '23505' }, failed('')],
  ['rejected', { 'db.system': 'mysql' }, failed("Duplicate entry '7' for key 'id'")],
  ['error', { 'db.system': 'postgresql' }, failed('an error occurred (code: 40001)')],
  ['ok', { 'http.path': '/x' }, {}],
])('ends as %s with %j and %j', (result, attributes, fields) => {
  expect(get('http://a/x', attributes, fields).result).toBe(result);
});

it.each([
  [{ 'http.request.resend_count': 2 }, { marker: 'resend-count', markedAttempt: 3 }],
  [
    { 'http.resend_count': 1, 'stormgauge.attempt': 4 },
    { marker: 'agent', markedAttempt: 4 },
  ],
  [{ 'retry.count': '1' }, { marker: 'envoy', markedAttempt: 2 }],
  [{ 'http.request.header.x-envoy-attempt-count': ['1'] }, { marker: 'envoy', markedAttempt: 1 }],
  [{ 'rpc.request.metadata.grpc_previous_rpc_attempts': ['2'] }, { marker: 'grpc', markedAttempt: 3 }],
  [{ 'http.request.header.amz-sdk-request': ['attempt=2; max=3'] }, { marker: 'sdk', markedAttempt: 2 }],
  [{ 'http.request.header.x_stainless_retry_count': '["0"]' }, { marker: 'sdk', markedAttempt: 1 }],
  [{ 'http.request.resend_count': -1 }, { marker: 'none', markedAttempt: 0 }],
  [{ 'http.response.header.retry-after': ['2'] }, { retryAfterMs: 2000 }],
  [{ 'http.response.header.retry-after': 'Thu, 01 Jan 1970 00:00:03 GMT' }, { retryAfterMs: 3000 }],
  [{ 'http.response.header.retry-after': 'soon' }, { retryAfterMs: 0 }],
  [{ 'http.request.header.idempotency-key': ['k'] }, { idempotencyKey: 'present' }],
  [{ 'stormgauge.idempotency_key': false }, { idempotencyKey: 'absent' }],
  [
    { 'stormgauge.denied': 'deadline', 'stormgauge.mode': 'protect' },
    { intervention: 'denied', mode: 'protect' },
  ],
])('reads the marker %j', (attributes, expected) => {
  expect(get('http://a/x', attributes)).toMatchObject(expected);
});

it("makes client spans of gRPC's own attempt spans", () => {
  expect(decode({ 'previous-rpc-attempts': 1 }, { name: 'Attempt.shop.Stock.Get', kind: 1 })).toMatchObject({
    kind: 'client',
    protocol: 'rpc',
    operation: 'shop.Stock/Get',
    markedAttempt: 2,
  });
});

it.each([
  ['ot=th:0', 1],
  ['vendor=x,ot=rv:0123456789abcd;th:8', 2],
  ['ot=th:c', 4],
  ['not=th:c', 1],
  ['ot=th:xyz', 1],
])('weighs a span with the trace state %s as %i', (traceState, weight) => {
  expect(decode({}, { traceState }).weight).toBe(weight);
});
