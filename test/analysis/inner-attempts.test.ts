import { describe, expect, it } from 'vitest';
import { Analysis } from '../../src/analysis/analysis.js';
import { analysed, EPOCH_MS, edgesOf, type Fields, scattered, traces } from '../support/made-spans.js';

const POST = { request: 'POST /' };
const OPERATION: Fields = { protocol: 'rpc', request: 'DynamoDB/GetItem', method: '' };

describe("under an SDK's operation span", () => {
  it('every repeat of a failure is a retry, however short the wait and whatever the status', () => {
    const spans = traces(1, (t) => {
      const root = t.root();
      for (const [i, statuses] of [[200], [200], [400, 503, 409, 200], [200]].entries()) {
        const operation = t.client(root, i * 50, i * 50 + 49, OPERATION);
        for (const [n, status] of statuses.entries())
          t.client(operation, i * 50 + n * 11, i * 50 + n * 11 + 10, { ...POST, status });
      }
    });
    expect(edgesOf(analysed(spans))).toEqual(['web>api:80 4/7']);
  });

  it('a count of retries stands for attempts that have no span, until the server shows them', () => {
    const [root, operation, ...served] = traces(1, (t) => {
      const client = t.client(t.root(), 0, 300, { ...OPERATION, innerRetries: 2 });
      for (const [i, status] of [500, 500, 200].entries())
        t.span(client, i * 100, i * 100 + 10, { ...POST, service: 'db', status });
    });
    const totals = { calls: 1, attempts: 3, extraAttempts: 2, failures: 2, maxAttempts: 3 };
    expect(analysed([root, operation]).edges()).toMatchObject([totals]);
    const live = new Analysis();
    for (const batch of [[root, operation], served]) {
      live.ingest(batch, EPOCH_MS);
      while (live.advance(EPOCH_MS));
    }
    live.finish();
    expect(live.edges()).toMatchObject([{ callee: 'db', ...totals }]);
  });
});

describe('server spans that all report success, under one client span,', () => {
  const served = (startsMs: number[], durationMs: number, fields: Fields = {}) =>
    analysed(
      traces(1, (t) => {
        const client = t.client(t.root(), 0, 5000, fields);
        for (const atMs of startsMs) t.span(client, atMs, atMs + durationMs, { service: 'api' });
      }),
    ).edges();

  it.each([
    ['while the one before still runs', 600],
    ['after a backoff that outlasts the one before', 300],
  ])('are retries after timeouts when each comes %s', (_, durationMs) => {
    expect(served([0, 400, 900], durationMs)).toMatchObject([{ calls: 1, attempts: 3, failures: 2 }]);
  });

  it('all timed out if the client gave up', () => {
    expect(served([0, 400], 600, { status: -1, result: 'error' })).toMatchObject([{ calls: 1, failures: 2 }]);
  });

  it("are a proxy's copies when they come together", () => {
    expect(served([0, 3, 20], 600)).toMatchObject([{ calls: 3, attempts: 3 }]);
  });
});

describe('a repeat after a 409', () => {
  const PUT = { request: 'PUT /carts/1' };

  it('is no retry', () => {
    expect(analysed(traces(5, (t) => t.series(t.root(), [409, 409, 200], 200, PUT))).retries()).toEqual([]);
  });

  it('is a retry from a client that backs off after a 5xx too, unless it has read the new state', () => {
    const spans = (rereads: boolean) =>
      traces(10, (t, i) => {
        const root = t.root();
        t.series(root, [i % 2 ? 409 : 503, 200], 500, PUT);
        if (rereads && i % 2) t.client(root, 200, 210, { request: 'GET /carts/1' });
      });
    expect([false, true].map((rereads) => analysed(spans(rereads)).retries().length)).toEqual([10, 5]);
  });
});

describe('a poll', () => {
  const polls = (afterFailureMs: (index: number) => number) =>
    analysed(
      traces(40, (t, i) => {
        const gapMs = 1000 + scattered(i) * 200;
        if (i % 2) t.series(t.root(), [202, 202, 202, 200], gapMs);
        else t.series(t.root(), [503, 200], afterFailureMs(i));
      }),
    ).retries();

  it('that keeps its interval holds no retry, even where it begins with a failure or is held up once', () => {
    expect(polls((i) => (i === 4 ? 4000 : 1100))).toEqual([]);
  });

  it('that comes back sooner after a failure is retried', () => {
    expect(polls(() => 100)).toHaveLength(20);
  });
});
