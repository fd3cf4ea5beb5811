import { isNativeError } from 'node:util/types';
import { Metadata } from '@grpc/grpc-js';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { markDenied } from '../../../src/agent/outbound/answers.js';
import { anonymousCopy, copyError, keptCopy } from '../../../src/agent/outbound/copy-error.js';
import * as grpc from '../../../src/agent/outbound/grpc/replay.js';
import { httpFailures, replayFor } from '../../../src/agent/outbound/http/replay.js';
import { traitsOf } from '../../../src/agent/outbound/http/request.js';
import { ResponseBody } from '../../../src/agent/outbound/http/response.js';
import { DeniedError } from '../../../src/policy/denied-error.js';

const DENIAL = new DeniedError('shop', 'breaker-open');

function bodyOf(bytes) {
  const body = new ResponseBody(503);
  body.add(Buffer.from(bytes));
  body.end();
  return body;
}

it("never gives a first attempt text that depends on anything of another caller's", () => {
  const FIELDS = ['user', 'tenant', 'item'];
  const traits = fc.record(Object.fromEntries(FIELDS.map((name) => [name, fc.nat(2)])));
  const seen = new Set();
  const property = fc.property(
    fc.subarray(FIELDS),
    fc.array(traits, { minLength: 1, maxLength: 8 }),
    traits,
    (quoted, earlier, asker) => {
      const dependency = {};
      const tryOf = (sent) => ({
        call: { dependency },
        request: { route: 'GET /', identity: JSON.stringify(sent), variant: () => '', traits: () => sent },
      });
      const textFor = (sent) => `Busy ${quoted.map((name) => sent[name])}`;
      for (const sent of earlier) {
        const text = textFor(sent);
        const failure = { status: 503, statusText: text, headers: [['x-why', text]], body: bodyOf(text) };
        httpFailures.keep(tryOf(sent), { kind: 'response', ...failure });
      }
      const { status, statusText, headers, content } = replayFor(tryOf(asker), DENIAL.reason);
      const texts = [statusText, Object.fromEntries(headers)['x-why'], String(content)];
      const isShared = content.length > 0;
      seen.add(isShared);
      expect(status).toBe(503);
      expect(texts).toEqual(
        isShared ? Array(3).fill(textFor(asker)) : ['Service Unavailable', undefined, ''],
      );
    },
  );
  fc.assert(property, { seed: 21, numRuns: 3000 });
  expect(seen.size).toBe(2);
});

it('answers the retry of an attempt that is still unanswered with silence', () => {
  const tried = { denial: DENIAL, attempt: 2, call: { dependency: {} }, request: { route: 'GET /' } };
  expect(replayFor(tried, DENIAL.reason)).toMatchObject({ kind: 'silence', error: DENIAL });
});

it.each([
  ['the same for all', () => 'Busy', 'Busy'],
  ["each caller's own", (user) => `No quota for ${user}`, 'RESOURCE_EXHAUSTED'],
])('gives a first gRPC attempt only shared trailers, when the details were %s', (_, detailsFor, details) => {
  const dependency = {};
  const tryOf = (user) => ({ call: { dependency }, request: { route: '/Get', traits: () => ({ user }) } });
  for (const user of ['ann', 'bob', 'cy']) {
    const metadata = Metadata.fromHttp2Headers({ 'x-user': user, 'x-zone': 'b' });
    grpc.grpcFailures.keep(tryOf(user), { code: 8, details: detailsFor(user), metadata });
  }
  const { metadata, ...status } = grpc.replayFor(tryOf('dee'), DENIAL, new Metadata());
  expect(status).toEqual({ code: 8, details, stormgauge: DENIAL.stormgauge });
  expect(metadata.getMap()).toEqual({ 'x-zone': 'b', 'stormgauge-denied': 'breaker-open' });
});

it('keeps at most 16 MiB of large bodies, the newest', () => {
  const bodies = Array.from({ length: 20 }, () => bodyOf(Buffer.alloc(2 ** 20)));
  expect(bodies.map(({ content }) => content !== undefined)).toEqual(bodies.map((_, at) => at >= 4));
});

class QueryError extends Error {}
const refused = () =>
  Object.assign(new Error('connect ECONNREFUSED'), { code: 'ECONNREFUSED', syscall: 'connect', port: 80 });

it.each([
  Object.assign(new QueryError('No row for Ann', { cause: refused() }), { code: 'X', row: 'Ann' }),
  new AggregateError([refused(), refused()], 'All failed'),
  new DOMException('Too slow', 'TimeoutError'),
])('copies %s with its class, fields and causes', (error) => {
  const copy = copyError(error);
  expect(copy).not.toBe(error);
  expect(copy).toStrictEqual(error);
  expect([copy.code, copy.stack, isNativeError(copy)]).toEqual([
    error.code,
    error.stack,
    isNativeError(error),
  ]);
});

it("gives another caller an error's class, code and connection, and none of its words", () => {
  const error = Object.assign(new QueryError('No row for Ann', { cause: refused() }), {
    code: 'X',
    row: 'Ann',
  });
  const copy = anonymousCopy(error, false);
  expect(copy).toBeInstanceOf(QueryError);
  expect([{ ...copy }, copy.cause]).toEqual([{ code: 'X' }, refused()]);
  expect(`${copy.message} ${copy.stack}`).not.toContain('Ann');
});

it.each([
  ['a small JSON body', 'Busy', '{}', 'tenant=ann'],
  ['other baggage', '', '{}', 'tenant=bob'],
  ['a body that is not read', '', 'tenant=bob', 'tenant=ann'],
])(
  'with %s, gives a first attempt the text "%s" that three other requests got',
  (_, expected, body, baggage) => {
    const dependency = {};
    const tryOf = (id, baggage) => {
      const header = (name) => (name === 'baggage' ? `sampled=${id},${baggage}` : undefined);
      const sent = {
        method: 'GET',
        host: 'db',
        port: 80,
        path: `/items/${id}`,
        header,
        headers: () => [],
        body: () => body,
      };
      return {
        call: { dependency },
        request: { route: 'GET /items/*', identity: sent.path, traits: () => traitsOf(sent) },
      };
    };
    for (const id of [1, 2, 3])
      httpFailures.keep(tryOf(id, 'tenant=ann'), {
        kind: 'response',
        status: 503,
        headers: [],
        body: bodyOf('Busy'),
      });
    expect(String(replayFor(tryOf(4, baggage), DENIAL.reason).content)).toBe(expected);
  },
);

it("names the denial in the stack of another caller's error, and leaves a retry's stack as it was", () => {
  const error = refused();
  const denied = (kept) => markDenied(copyError(kept), DENIAL).stack;
  expect(denied(anonymousCopy(keptCopy(error), false))).toBe(
    'Error: connect ECONNREFUSED\n    at denied by stormgauge (shop, breaker-open)',
  );
  expect(denied(keptCopy(error))).toBe(error.stack);
});

it('repeats nothing that the application has since added to the message', () => {
  const error = refused();
  const kept = keptCopy(error);
  error.message += ' for Ann';
  const { message, stack } = copyError(kept);
  expect(`${message} ${stack}`).not.toContain('Ann');
});

it("lets no field of a body stand in for the request's client, path or headers", () => {
  const sent = { client: 'fetch', path: '/bob', header: () => undefined, headers: () => [['Cookie', 'bob']] };
  const body = () => JSON.stringify({ $client: {}, '/0': 'ann', variables: { 'cookie:': 'ann' }, item: 1 });
  expect(traitsOf({ ...sent, body })).toEqual({ $client: 'fetch', '/0': 'bob', 'cookie:': 'bob', item: 1 });
});

it('keeps no large body past the limit on them because a denial has repeated it', () => {
  const tried = { call: { dependency: {} }, request: { route: 'GET /', traits: () => ({}) } };
  const failure = { kind: 'response', status: 503, headers: [], body: bodyOf(Buffer.alloc(2 ** 20)) };
  httpFailures.keep(tried, failure);
  expect(replayFor(tried, DENIAL.reason).content.length).toBe(2 ** 20);
  expect(failure.replayed === undefined).toBe(true);
});
