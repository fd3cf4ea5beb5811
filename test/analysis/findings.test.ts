import { describe, expect, it } from 'vitest';
import type { Span } from '../../src/traces/span.js';
import { analysed, type Fields, MadeTrace, scattered, traces } from '../support/made-spans.js';

const rulesOf = (spans: Span[]) =>
  analysed(spans)
    .findings()
    .map((finding) => finding.rule)
    .sort();
const goodWaits = (i: number) => [20 + scattered(i) * 100, 20 + scattered(i + 99) * 300];
const calls = (
  count: number,
  statuses: number[],
  waits: (i: number) => number | number[] = goodWaits,
  fields: Fields = {},
  everyMs = 1000,
) => traces(count, (t, i) => t.series(t.root(), statuses, waits(i), fields), everyMs);

describe('waits', () => {
  it.each<[string, (i: number) => number | number[], string[]]>([
    ['that grow and are random', goodWaits, []],
    ['of nothing', (i) => scattered(i) * 8, ['no-backoff']],
    ['that are constant', (i) => 100 + scattered(i) * 2, ['fixed-backoff', 'no-jitter']],
    ['that double exactly', () => [100, 200], ['no-jitter']],
    ['that double with a fifth of jitter', (i) => [100, 200].map((ms) => ms * (1 + scattered(i) / 5)), []],
    [
      'that are random and do not grow',
      (i) => [100 + scattered(i) * 100, 100 + scattered(i + 99) * 100],
      ['fixed-backoff'],
    ],
    ['that start from nothing and then grow', (i) => [0, goodWaits(i)[1]], []],
  ])('%s', (_, waits, rules) => {
    expect(rulesOf(calls(60, [503, 503, 200], waits))).toEqual(rules);
  });

  it('say nothing from a few retries', () => {
    expect(rulesOf(calls(2, [503, 503, 200], () => 0))).toEqual([]);
  });

  it('are not blamed on the client after throttling', () => {
    expect(rulesOf(calls(60, [429, 429, 200], () => 1000))).toEqual([]);
  });

  it('shorter than Retry-After are a finding, and longer ones are not', () => {
    expect(rulesOf(calls(10, [503, 200], goodWaits, { retryAfterMs: 1000 }))).toEqual([
      'retry-after-ignored',
    ]);
    expect(rulesOf(calls(30, [503, 200], () => 1001, { retryAfterMs: 1000 }))).toEqual([]);
  });
});

describe('a repeated write', () => {
  const findingsOf = (status: number, fields: Fields = {}) =>
    analysed(calls(5, [status, 200], goodWaits, { request: 'POST /charges', ...fields })).findings();

  it('is a warning that admits what traces cannot show', () => {
    expect(findingsOf(500)).toMatchObject([
      { rule: 'non-idempotent-retry', severity: 'warning', evidence: expect.stringContaining('do not show') },
    ]);
  });

  it('is critical when the agent saw no key', () => {
    expect(findingsOf(500, { idempotencyKey: 'absent' })).toMatchObject([{ severity: 'critical' }]);
  });

  it('is safe with a key, after a 503, or where every operation is a POST', () => {
    expect([
      findingsOf(500, { idempotencyKey: 'present' }),
      findingsOf(503),
      findingsOf(500, { request: 'POST /graphql' }),
    ]).toEqual([[], [], []]);
  });
});

it('a retried 400 is a finding unless retries get through', () => {
  expect(rulesOf(calls(10, [400, 400]))).toEqual(['non-retryable-retry']);
  expect(rulesOf(calls(10, [400, 400, 200]))).toEqual([]);
});

it('work after the caller left is measured, whatever the skew between their clocks', () => {
  const abandoned = (workMs: number) =>
    traces(6, (t) => {
      const server = t.span(t.client(t.root(), 0, 200, { result: 'abandoned' }), 5000, 5200, {
        service: 'api',
      });
      t.client(server, 5000 + workMs - 10, 5000 + workMs, { peer: 'db:5432' });
    });
  expect(rulesOf(abandoned(600))).toEqual(['timeout-inversion']);
  expect(analysed(abandoned(600)).stats().wastedWork).toEqual([
    { caller: 'web', callee: 'api', requests: 6, workMs: 2400, calls: 6 },
  ]);
  expect(rulesOf(abandoned(205))).toEqual([]);
});

it('retries that keep pace with an outage show that there is no budget', () => {
  const spread = (i: number) => goodWaits(i).map((ms) => ms * 5);
  expect(rulesOf(calls(150, [503, 503, 503], spread, {}, 100))).toEqual(['no-retry-budget']);
  expect(
    rulesOf(traces(150, (t, i) => t.series(t.root(), i < 20 ? [503, 503] : [503], spread(i)), 100)),
  ).toEqual([]);
  expect(rulesOf(calls(150, [503, 200], spread, {}, 100))).toEqual([]);
});

it('retries in waves are a herd, and the same retries spread out are not', () => {
  expect(rulesOf(calls(50, [503, 503, 200], () => [1000, 2000], {}, 1))).toContain('thundering-herd');
  expect(
    rulesOf(calls(50, [503, 503, 200], (i) => [scattered(i) * 1000, scattered(i + 7) * 2000], {}, 1)),
  ).toEqual([]);
  expect(rulesOf(calls(900, [503, 503, 200], () => [1000, 2000], {}, 5))).not.toContain('thundering-herd');
});

describe('chains', () => {
  const SERVICES = ['web', 'orders', 'stock', 'db'];
  const storm = (attempts: number[], fields?: Fields, services = SERVICES) =>
    new MadeTrace().storm(services, attempts, fields).spans;

  it('multiply hops that retried in different traces, and name the best cut', () => {
    const analysis = analysed([...storm([2, 1, 1]), ...storm([1, 5, 1]), ...storm([1, 1, 3])]);
    expect(analysis.chains()).toMatchObject([
      { path: SERVICES, worstCase: 30, bestCut: { caller: 'orders', callee: 'stock', worstCase: 6 } },
    ]);
    expect(analysis.findings()).toMatchObject([
      { rule: 'retry-multiplication', severity: 'critical', caller: 'web', callee: 'db' },
    ]);
  });

  it('join two edges only through the same operation', () => {
    const other = traces(1, (t) =>
      t.series(t.root({ service: 'orders', request: 'GET /report' }), [503, 503, 503], 100),
    );
    expect(
      analysed([...storm([4]), ...other])
        .chains()
        .map((chain) => chain.worstCase),
    ).toEqual([4, 3]);
  });

  it('add the attempts of hops that cooperate', () => {
    const analysis = analysed(
      [
        [4, 1, 1],
        [1, 4, 1],
        [1, 1, 4],
      ].flatMap((attempts) => storm(attempts, { mode: 'protect' })),
    );
    expect(analysis.chains()[0].worstCase).toBe(10);
    expect(analysis.findings()).toEqual([]);
  });

  it('are cut where they turn in a cycle', () => {
    const [chain] = analysed(storm([2, 2, 2, 2], {}, ['web', 'a', 'b', 'a', 'b'])).chains();
    expect(chain).toMatchObject({ path: ['web', 'a', 'b', 'a'], worstCase: 8 });
  });

  it('cover every edge of a dense graph without listing every path', () => {
    const layer = (depth: number) => [0, 1, 2].map((i) => `s${depth}-${i}`);
    const spans = Array.from({ length: 30 }, (_, depth) =>
      layer(depth).flatMap((service) =>
        traces(1, (t) =>
          layer(depth + 1).map((callee) => t.call(t.root({ service, request: 'GET /items' }), callee, 0, 5)),
        ),
      ),
    ).flat(2);
    const chains = analysed(spans).chains();
    expect(chains.length).toBeLessThanOrEqual(270);
    expect(new Set(chains.flatMap((chain) => chain.hops.map((hop) => hop.caller + hop.callee))).size).toBe(
      270,
    );
  });
});

it('profiles an edge for a simulation', () => {
  expect(analysed(calls(21, [503, 503, 200], () => [100, 200])).profiles()).toMatchObject([
    {
      callsPerSecond: 1.05,
      callsPerRequest: 1,
      latencyMs: { p50: expect.closeTo(10, 0) },
      maxAttempts: 3,
      timeoutMs: null,
      backoffMs: [100, 200],
      jitter: false,
    },
  ]);
});
