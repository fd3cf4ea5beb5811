import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import type { FlowSecond } from '../../src/analysis/activity.js';
import { Analysis } from '../../src/analysis/analysis.js';
import { traceIdOf } from '../../src/traces/ids.js';
import { analysed, EPOCH_MS, edgesOf, MadeTrace, traces } from '../support/made-spans.js';

const storm = (attempts = [4, 4]) => new MadeTrace().storm(['web', 'orders', 'db'], attempts).spans;
const healthy = (count = 1) => traces(count, (t) => t.call(t.root(), 'api', 0, 5), 0);

function advance(analysis: Analysis, afterMs: number): void {
  while (analysis.advance(EPOCH_MS + afterMs));
}

function recent(analysis: Analysis, callee: string, key: keyof FlowSecond): number {
  const flows = analysis.activity(EPOCH_MS + 1000).flows.filter((flow) => flow.callee === callee);
  return flows.flatMap((flow) => flow.seconds).reduce((sum, second) => sum + second[key], 0);
}

describe('provisional counts', () => {
  it('show retries before their parents arrive, and are corrected when they do', () => {
    const analysis = new Analysis();
    const spans = storm();
    analysis.ingest(
      spans.filter((span) => span.peer === 'db:80'),
      EPOCH_MS,
    );
    expect([recent(analysis, 'db:80', 'attempts'), recent(analysis, 'db:80', 'extraAttempts')]).toEqual([
      16, 12,
    ]);
    expect(analysis.edges()).toEqual([]);

    analysis.ingest(spans, EPOCH_MS + 500);
    expect(recent(analysis, 'db:80', 'attempts')).toBe(0);
    expect((['attempts', 'extraAttempts'] as const).map((key) => recent(analysis, 'db', key))).toEqual([
      16, 15,
    ]);
    const { flows, arrivals, log } = analysis.activity(EPOCH_MS + 1000);
    const [top, leaf] = ['orders', 'db'].map((callee) => flows.find((flow) => flow.callee === callee));
    expect(top.downstream).toEqual([leaf.id]);
    expect(arrivals).toMatchObject([{ seconds: [{ requests: 1 }] }]);
    expect(
      analysis.exampleTrace(log.named(['db'])[0].example.traceId).rows.filter((row) => row.attempt > 1),
    ).toHaveLength(15);
  });

  it('count a user who hung up as failed, though the span says 200', () => {
    const analysis = new Analysis();
    analysis.ingest(
      traces(1, (t) => t.client(t.span(null, 0, 3000), 2500, 3500, { result: 'abandoned' })),
      EPOCH_MS,
    );
    expect(analysis.activity(EPOCH_MS).log.requests.total(0)).toEqual({ all: 1, ok: 0 });
  });

  it('are forgotten after two minutes', () => {
    const analysis = new Analysis();
    analysis.ingest(storm(), EPOCH_MS);
    advance(analysis, 0);
    expect(analysis.activity(EPOCH_MS + 121_000)).toMatchObject({ flows: [], arrivals: [] });
  });
});

describe('settled counts', () => {
  it('wait for an ancestor that comes 25 s after its descendants', () => {
    const analysis = new Analysis();
    const spans = storm();
    analysis.ingest(
      spans.filter((span) => span.resource.service !== 'web'),
      EPOCH_MS,
    );
    advance(analysis, 25_000);
    analysis.ingest(
      spans.filter((span) => span.resource.service === 'web'),
      EPOCH_MS + 25_000,
    );
    advance(analysis, 35_000);
    expect(analysis.edges().map((edge) => edge.amplification)).toEqual([16, 4]);
  });

  it('ignore a batch that is sent again after it has settled', () => {
    const analysis = new Analysis();
    const spans = storm();
    for (const atMs of [0, 40_000]) {
      analysis.ingest(spans, EPOCH_MS + atMs);
      advance(analysis, atMs + 10_000);
      expect(edgesOf(analysis)).toEqual(['orders>db 4/16', 'web>orders 1/4']);
    }
    expect(analysis.stats()).toMatchObject({
      traces: 1,
      duplicates: spans.length,
      bufferedSpans: spans.length,
    });
    advance(analysis, 100_000);
    expect(analysis.stats().bufferedSpans).toBe(0);
  });

  it('count a call once when its first attempt comes after the rest has settled', () => {
    const [root, first, second] = traces(1, (t) => t.series(t.root(), [503, 200], 100));
    const analysis = new Analysis();
    analysis.ingest([root, second], EPOCH_MS);
    advance(analysis, 10_000);
    analysis.ingest([first], EPOCH_MS + 20_000);
    advance(analysis, 30_000);
    expect(analysis.edges()).toMatchObject([{ calls: 1, attempts: 2, extraAttempts: 1 }]);
  });

  it('never fall, however late the spans come', () => {
    const spans = storm([2, 3]);
    const delays = fc.array(fc.nat(90), { minLength: spans.length, maxLength: spans.length });
    fc.assert(
      fc.property(delays, (seconds) => {
        const analysis = new Analysis();
        let before = analysis.edges();
        for (let second = 0; second <= 130; second++) {
          analysis.ingest(
            spans.filter((_, i) => seconds[i] === second),
            EPOCH_MS + second * 1000,
          );
          advance(analysis, second * 1000);
          const edges = analysis.edges();
          for (const old of before) {
            const edge = edges.find(({ caller, callee }) => caller === old.caller && callee === old.callee);
            expect(
              ['calls', 'attempts', 'extraAttempts', 'failures'].filter((key) => !(edge[key] >= old[key])),
            ).toEqual([]);
          }
          before = edges;
        }
      }),
      { seed: 5, numRuns: 30 },
    );
  });

  it('include a trace that never goes quiet', () => {
    const analysis = new Analysis();
    const trace = new MadeTrace();
    const root = trace.root();
    for (let atMs = 0; atMs <= 125_000; atMs += 5000) {
      analysis.ingest([trace.client(root, atMs, atMs + 5)], EPOCH_MS + atMs);
      advance(analysis, atMs);
    }
    expect(edgesOf(analysis)).toEqual(['web>api:80 26/26']);
  });
});

describe('limits', () => {
  it.each([true, false])(
    'hold no more than the most spans, and still count them all (offline: %s)',
    (offline) => {
      const analysis = analysed(healthy(1000), { offline, maxSpans: 300 });
      expect(edgesOf(analysis)).toEqual(['web>api 1000/1000']);
      expect(analysis.stats().bufferedSpans).toBeLessThanOrEqual(300);
      expect(analysis.stats().caveats).toEqual([expect.stringContaining('limit on spans')]);
    },
  );

  it('keep a buffered span under 160 bytes, even when each is a trace of its own', () => {
    const { bufferedSpans, bufferedBytes } = analysed(
      traces(32_000, (t) => t.root(), 0),
      { maxSpans: 32_000 },
    ).stats();
    expect(bufferedBytes / bufferedSpans).toBeLessThan(160);
  });

  it('fold services and edges past the limit into one', () => {
    const spans = traces(20, (t, i) => t.call(t.root(), `api-${i}`, 0, 5));
    for (const limit of [{ maxServices: 4 }, { maxEdges: 3 }]) {
      const edges = analysed(spans, limit).edges();
      expect(edges).toHaveLength(4);
      expect(edges[0]).toMatchObject({ callee: '(other)', attempts: 17 });
    }
  });

  it('keep edge totals whole past the limit on flows', () => {
    const analysis = analysed(
      traces(20, (t, i) =>
        t.call(t.root(), 'api', 0, 5, { operation: `op ${i}`, request: `GET /${'x'.repeat(i)}` }),
      ),
      { maxFlows: 3 },
    );
    expect(edgesOf(analysis)).toEqual(['web>api 20/20']);
    expect(analysis.stats().limitHits.flows).toBeGreaterThan(0);
  });

  it('let a flood of span names and hosts crowd out no service', () => {
    const flood = traces(
      3000,
      (t, i) =>
        t.client(t.root({ service: 'crawler', operation: `page ${i}` }), 0, 5, { peer: `host${i}:80` }),
      0,
    );
    const analysis = analysed([...flood, ...storm()], { maxServices: 10 });
    expect(analysis.chains()[0]).toMatchObject({ path: ['web', 'orders', 'db'], worstCase: 16 });
    expect(analysis.edges().length).toBeLessThan(15);
  });

  it('expire old maxima and findings, and then idle edges and their names', () => {
    const analysis = new Analysis({ idleMs: 600_000, maxServices: 3 });
    const minute = (at: number, spans) => {
      analysis.ingest(spans, EPOCH_MS + at * 60_000);
      advance(analysis, at * 60_000 + 10_000);
    };
    for (let at = 0; at < 25; at++) {
      minute(at, storm(at === 0 ? [4, 4] : [2, 1]));
      if (at === 5)
        expect(analysis.findings().map((finding) => finding.rule)).toEqual([
          'retry-multiplication',
          'no-backoff',
        ]);
    }
    expect(analysis.chains()[0].worstCase).toBe(2);
    expect(analysis.findings().filter((finding) => finding.callee === 'db')).toEqual([]);
    minute(40, []);
    expect(analysis.stats().services).toBe(0);
    minute(41, healthy());
    expect(edgesOf(analysis)).toEqual(['web>api 1/1']);
  });

  it('leave a flood of new traces unread for under a second, so that each is read once', () => {
    const analysis = new Analysis();
    analysis.ingest(healthy(5000), EPOCH_MS);
    expect(analysis.activity(EPOCH_MS).flows).toEqual([]);
    advance(analysis, 1000);
    expect(recent(analysis, 'api', 'attempts')).toBe(5000);
  });

  it('settle a backlog in slices', () => {
    const analysis = new Analysis();
    analysis.ingest(healthy(5000), EPOCH_MS);
    advance(analysis, 1000);
    expect(analysis.advance(EPOCH_MS + 10_000)).toBe(true);
    expect(analysis.edges()[0].calls).toBeLessThan(5000);
  });
});

describe('a malformed trace harms no other', () => {
  const odd = { service: 'odd', peer: 'odd-peer:1', status: 503 };
  it.each<[string, (t: MadeTrace) => void]>([
    [
      'a cycle',
      (t) => {
        const first = t.client(null, 0, 5, odd);
        const second = t.client(first, 0, 5, odd);
        Object.assign(first, { parentHigh: second.idHigh, parentLow: second.idLow });
      },
    ],
    [
      'one id on every span',
      (t) =>
        Array.from({ length: 100 }, (_, i) =>
          t.client(null, i, i, { ...odd, idLow: 1, parentHigh: 7, parentLow: 1 }),
        ),
    ],
    [
      'a chain 10,000 deep',
      (t) => {
        let parent = t.root(odd);
        for (let i = 0; i < 10_000; i++) parent = t.call(parent, 'odd', 0, 5);
      },
    ],
    ['45,000 siblings', (t) => t.series(t.root(odd), Array(45_000).fill(503), 1, { peer: odd.peer })],
    [
      'times of zero, next year and no number',
      (t) => {
        const root = t.root(odd);
        for (const startMs of [0, 0, EPOCH_MS + 3e10, Number.NaN, Infinity, -1])
          t.client(root, 0, 0, { ...odd, startMs, endMs: startMs });
      },
    ],
  ])('%s', (_, build) => {
    const spans = traces(1, build);
    const analysis = analysed([...spans, ...storm()], { offline: false, explain: false });
    expect(edgesOf(analysis).filter((edge) => !edge.includes('odd'))).toEqual([
      'orders>db 4/16',
      'web>orders 1/4',
    ]);
    expect(recent(analysis, 'db', 'extraAttempts')).toBe(15);
    expect(analysis.chains()).toContainEqual(expect.objectContaining({ worstCase: 16 }));
    expect(analysis.exampleTrace(traceIdOf(spans[0])).rows.length).toBeLessThanOrEqual(400);
  });
});
