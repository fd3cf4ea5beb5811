import { describe, expect, it } from 'vitest';
import { Analysis } from '../../src/analysis/analysis.js';
import { traceIdOf } from '../../src/traces/ids.js';
import { corpusBatches } from '../support/corpus.js';
import { analysed, EPOCH_MS, MadeTrace, traces } from '../support/made-spans.js';

const exampleOf = (spans) => analysed(spans, { offline: false }).exampleTrace(traceIdOf(spans[0]));

describe('an example trace', () => {
  it('keeps a failing call that comes after hundreds of good ones, and counts what it folds', () => {
    const spans = traces(1, (t) => {
      const root = t.root();
      for (let i = 0; i < 210; i++) t.call(root, 'stock', i * 10, i * 10 + 5, { request: `GET /items/${i}` });
      for (let i = 0; i < 4; i++) t.call(root, 'tax', 5000 + i * 100, 5010 + i * 100, { status: 503 });
    });
    const { rows, omitted } = exampleOf(spans);
    expect(rows.filter((row) => row.callee === 'tax').map((row) => row.attempt)).toEqual([1, 2, 3, 4]);
    expect(rows.length + omitted).toBe(spans.length);
    expect(rows.reduce((sum, row) => sum + row.folded, 0)).toBe(omitted);
  });

  it('keeps the last attempt of every hop of a storm that is too large to draw', () => {
    const { rows } = exampleOf(new MadeTrace().storm(['web', 'a', 'b', 'db'], [8, 8, 8]).spans);
    expect(rows.length).toBeLessThanOrEqual(400);
    for (const callee of ['a', 'b', 'db'])
      expect(rows).toContainEqual(expect.objectContaining({ callee, attempt: 8 }));
  });

  it('names a callee that sent no spans, and says what timed out and what was held', () => {
    const spans = traces(1, (t) => {
      const root = t.root();
      t.client(root, 0, 1000, { status: -1, result: 'abandoned' });
      t.client(root, 1100, 3000, { heldMs: 1800 });
    });
    expect(exampleOf(spans).rows.slice(1)).toMatchObject([
      { callee: 'api:80', timedOut: true, heldMs: 0, attempt: 1 },
      { callee: 'api:80', timedOut: false, heldMs: 1800, attempt: 2 },
    ]);
  });

  it('can be opened at any moment without changing a count', () => {
    const batches = corpusBatches('aws-sdk-loop');
    const run = (opens: boolean) => {
      const analysis = new Analysis();
      const nowMs = batches[0][0].startMs;
      const seen = [];
      for (const batch of [...batches, batches[0]]) {
        analysis.ingest(batch, nowMs);
        if (opens) for (const span of batch) analysis.exampleTrace(traceIdOf(span));
        seen.push(analysis.stats());
        while (analysis.advance(nowMs));
      }
      analysis.finish();
      return [seen, analysis.edges(), analysis.findings()];
    };
    expect(run(true)).toEqual(run(false));
  });
});

it("a finding's example can be opened long after its spans were dropped", () => {
  const analysis = new Analysis();
  analysis.ingest(
    traces(30, (t) => t.storm(['web', 'api', 'db'], [3, 3])),
    EPOCH_MS,
  );
  for (const minutes of [0, 1, 2, 30]) while (analysis.advance(EPOCH_MS + minutes * 60_000));
  const findings = analysis.findings();
  expect(analysis.stats().bufferedSpans).toBe(0);
  expect(findings.map(({ rule, size }) => `${rule} ${size}`)).toEqual([
    'retry-multiplication 240',
    'no-backoff 180',
    'no-backoff 60',
  ]);
  for (const { exampleTraceId } of findings)
    expect(analysis.exampleTrace(exampleTraceId).rows).toHaveLength(25);
});
