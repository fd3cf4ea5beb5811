import { expect, it } from 'vitest';
import { outcomeOfError, outcomeOfStatus } from '../../src/policy/classification.js';
import { routeOf } from '../../src/policy/route.js';

const wallMs = () => Date.parse('2030-01-01T00:00:00Z');
const ofStatus = (status, headers = {}) => outcomeOfStatus(status, (name) => headers[name], wallMs);

it.each([
  [200, 'success'],
  [304, 'success'],
  [400, 'rejected'],
  [408, 'error'],
  [409, 'rejected'],
  [429, 'throttled'],
  [500, 'error'],
  [503, 'unavailable'],
])('judges status %i as %s', (status, kind) => {
  expect(ofStatus(status).kind).toBe(kind);
});

it.each([
  ['2', 2000],
  ['Tue, 01 Jan 2030 00:00:05 GMT', 5000],
  ['Tue, 01 Jan 2019 00:00:05 GMT', 0],
  ['-1', undefined],
  ['1.5', undefined],
  ['soon', undefined],
])('reads Retry-After: %s', (value, waitMs) => {
  expect(ofStatus(503, { 'retry-after': value }).retryAfterMs).toBe(waitMs);
});

it('takes a failure as final when told not to retry', () => {
  expect(ofStatus(503, { 'x-should-retry': 'False' }).final).toBe(true);
  expect(ofStatus(503, { 'x-should-retry': 'true' }).final).toBe(false);
});

const cyclic = new Error('loop');
cyclic.cause = cyclic;

it.each([
  [new TypeError('fetch failed', { cause: { code: 'ECONNREFUSED' } }), 'unreachable'],
  [{ code: 'ECONNRESET' }, 'reset'],
  [new DOMException('late', 'TimeoutError'), 'timeout'],
  [{ name: 'AbortError', cause: new DOMException('late', 'TimeoutError') }, 'timeout'],
  [new DOMException('stop', 'AbortError'), 'cancelled'],
  [{ response: { status: 404 } }, 'rejected'],
  [{ response: { statusCode: 503, headers: {} } }, 'unavailable'],
  [cyclic, 'error'],
  [undefined, 'error'],
])('judges the error %o as %s', (error, kind) => {
  expect(outcomeOfError(error, wallMs).kind).toBe(kind);
});

it('groups paths that differ only in identifiers', () => {
  expect(routeOf('GET', '/v2/orders/17/lines?full=1')).toBe('GET /v2/orders/*/lines');
  expect(routeOf('GET', '/users/a@example.com')).toBe('GET /users/*');
});
