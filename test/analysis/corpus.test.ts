import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Analysis } from '../../src/analysis/analysis.js';
import type { Span } from '../../src/traces/span.js';
import { CORPUS_CASES, corpusBatches, corpusTruth } from '../support/corpus.js';
import { analysed, edgesOf } from '../support/made-spans.js';

/** One of its retries has a wait as short as the loop's own gap. */
const BY_TIMING_ALONE = 'aws-sdk-loop';
const batchesOf = new Map(CORPUS_CASES.map((name) => [name, corpusBatches(name)]));
const spansOf = (name: string) => batchesOf.get(name).flat();

/** Feeds a collector within a few seconds, reading as it goes, and then lets time settle everything. */
function collected(batches: Span[][]): Analysis {
  const analysis = new Analysis();
  let nowMs = batches[0][0].startMs;
  for (const batch of batches) {
    nowMs += 5000 / batches.length;
    analysis.ingest(batch, nowMs);
    while (analysis.advance(nowMs));
  }
  while (analysis.advance(nowMs + 31_000));
  return analysis;
}

const answers = (analysis: Analysis) => ({
  edges: analysis.edges(),
  chains: analysis.chains(),
  findings: analysis.findings(),
});

describe.each(CORPUS_CASES)('%s', (name) => {
  it('gives the true retries, edges and findings', () => {
    const truth = corpusTruth(name);
    const analysis = analysed(spansOf(name));
    const found = analysis.retries().map((retry) => retry.spanId);
    const wanted = new Set(truth.retrySpanIds);
    const right = found.filter((id) => wanted.has(id)).length;
    expect(right).toBeGreaterThanOrEqual(found.length * 0.99);
    expect(right).toBeGreaterThanOrEqual(truth.retrySpanIds.length * 0.98);
    const calls = edgesOf(analysis).filter((edge) => !edge.includes('(queue)'));
    if (name !== BY_TIMING_ALONE)
      expect(calls.sort()).toEqual(
        truth.edges.map((edge) => `${edge.caller}>${edge.callee} ${edge.calls}/${edge.attempts}`).sort(),
      );
    const raised = analysis.findings().map(({ rule, caller, callee }) => ({ rule, caller, callee }));
    for (const finding of truth.findings) expect(raised).toContainEqual(finding);
    for (const finding of truth.notFindings) expect(raised).not.toContainEqual(finding);
  });

  it('gives the collector the same answer as a file', () => {
    expect(answers(collected(batchesOf.get(name)))).toEqual(answers(analysed(spansOf(name))));
  });
});

it('finds amplification of 4, 16 and 64 down three hops of four attempts', () => {
  const [chain] = analysed(spansOf('three-tier-dead-leaf')).chains();
  expect(chain.hops.map((hop) => hop.amplification)).toEqual([4, 16, 64]);
  expect(chain).toMatchObject({
    path: ['gateway', 'orders', 'inventory', 'stock-db'],
    amplification: 64,
    worstCase: 64,
  });
});

it.each([
  'timeouts',
  'old-semconv',
  'fan-out',
  'aws-sdk',
  'grpc-built-in',
  'cockatiel-wrapped',
  'next-instance',
  'py-celery',
  'py-urllib3-timeouts',
  'amqplib',
])('settles %s to the same counts however batches are shuffled, split and re-sent', (name) => {
  const spans = spansOf(name);
  const expected = collected(batchesOf.get(name));
  const totals = (analysis: Analysis) =>
    analysis
      .activity(spans[0].startMs)
      .flows.flatMap((flow) => flow.seconds)
      .reduce(
        (sum, second) => [sum[0] + second.attempts, sum[1] + second.retries, sum[2] + second.extraAttempts],
        [0, 0, 0],
      );
  fc.assert(
    fc.property(fc.integer(), fc.integer({ min: 1, max: 600 }), (seed, size) => {
      const ranks = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: spans.length });
      const shuffled = spans
        .map((span, i) => ({ span, rank: ranks[i] }))
        .sort((a, b) => a.rank - b.rank)
        .map(({ span }) => span);
      const batches = Array.from({ length: Math.ceil(spans.length / size) }, (_, i) =>
        shuffled.slice(i * size, (i + 1) * size),
      );
      const analysis = collected([...batches, ...batches.filter((_, i) => ranks[i] % 3 === 0)]);
      expect(analysis.edges()).toEqual(expected.edges());
      expect(totals(analysis)).toEqual(totals(expected));
    }),
    { seed: 2, numRuns: 4 },
  );
});
