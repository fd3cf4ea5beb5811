import { describe, expect, it } from 'vitest';
import { Analysis } from '../../src/analysis/analysis.js';
import { analysed, EPOCH_MS, type Fields, MadeTrace, traces } from '../support/made-spans.js';

const agent = (markedAttempt: number, fields: Fields = {}): Fields => ({
  marker: 'agent',
  markedAttempt,
  mode: 'protect',
  ...fields,
});

describe('a hold', () => {
  it("is no attempt, no part of the dependency's latency and no backoff", () => {
    const analysis = analysed(
      traces(20, (t) => {
        const root = t.root();
        t.client(root, 0, 10, agent(1, { status: 503 }));
        t.client(root, 11, 3021, agent(2, { heldMs: 3000 }));
      }),
    );
    expect(analysis.edges()).toMatchObject([{ calls: 20, attempts: 40, held: 20 }]);
    const [{ latencyMs, backoffMs }] = analysis.profiles();
    expect(latencyMs.p99).toBeLessThan(11);
    expect(backoffMs).toEqual([1]);
  });

  it('that ends in a denial is load prevented, and one under observe is only counted', () => {
    const spans = traces(1, (t) => {
      const root = t.root();
      t.client(root, 0, 5000, { heldMs: 5000, intervention: 'denied', result: 'error' });
      t.client(root, 6000, 6010, { intervention: 'would-hold' });
    });
    expect(analysed(spans).edges()).toMatchObject([
      { attempts: 1, failures: 0, denied: 1, held: 1, wouldHold: 1 },
    ]);
  });
});

it('reports each try of an agent once, however often it is sent', () => {
  const tries = [];
  const analysis = new Analysis({ onSettledTry: (settled) => tries.push(settled) });
  const spans = traces(1, (t) => {
    const root = t.root();
    t.client(root, 0, 10, agent(1, { status: 503, intervention: 'would-deny', reason: 'breaker-open' }));
    t.client(root, 100, 110, agent(2));
  });
  for (const _ of [1, 2]) {
    analysis.ingest(spans, EPOCH_MS);
    analysis.finish();
  }
  expect(tries.sort((a, b) => a.attempt - b.attempt)).toMatchObject([
    { callee: 'api:80', failed: true, reason: 'breaker-open', isFirst: true },
    { callee: 'api:80', failed: false, reason: '', isFirst: false },
  ]);
});

it('links a marked retry to the attempt at its own address, when one path is asked of two dependencies', () => {
  const analysis = analysed(
    traces(1, (t) => {
      const root = t.root();
      t.client(root, 0, 10, agent(1, { peer: 'tax:80', status: 503 }));
      t.client(root, 1, 60, agent(1, { peer: 'stock:80', status: 503 }));
      t.client(root, 110, 120, agent(2, { peer: 'tax:80' }));
    }),
  );
  expect(analysis.profiles().map(({ backoffMs }) => backoffMs)).toEqual([[], [100]]);
});

describe('a chain', () => {
  const chainOf = (attempts: number[], protectedCallers: string[]) => {
    const { spans } = new MadeTrace().storm(['web', 'a', 'b', 'db'].slice(0, attempts.length + 1), attempts);
    for (const span of spans) if (protectedCallers.includes(span.resource.service)) span.mode = 'protect';
    return analysed(spans).chains()[0];
  };

  it('marks the hops that are protected, and cuts none of them', () => {
    const { hops, bestCut } = chainOf([5, 2, 3], ['web']);
    expect(hops.map((hop) => hop.protected)).toEqual([true, false, false]);
    expect(bestCut).toMatchObject({ caller: 'b', callee: 'db' });
  });

  it('has nothing to cut first when one hop retries', () => {
    expect([chainOf([4], []).bestCut, chainOf([1, 4], []).bestCut]).toEqual([null, null]);
  });
});
