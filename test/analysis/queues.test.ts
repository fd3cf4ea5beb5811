import { describe, expect, it } from 'vitest';
import { Analysis } from '../../src/analysis/analysis.js';
import { analysed, EPOCH_MS, edgesOf, type Fields, type MadeTrace, traces } from '../support/made-spans.js';

const MAIL = { system: 'bullmq', name: 'mail' };
const MINUTE = 60_000;

function publish(t: MadeTrace, fields: Fields = {}) {
  return t.work(t.root(), 0, 1, { kind: 'producer', request: 'send', queue: MAIL, ...fields });
}

/** One delivery, in which the worker makes these attempts of one call. The job fails if the last does. */
function deliver(t: MadeTrace, parent, atMs: number, statuses: number[], fields: Fields = {}) {
  const result = statuses.at(-1) === 200 ? 'ok' : 'error';
  const shape = { kind: 'consumer', service: 'worker', request: 'process', queue: MAIL, result } as const;
  const job = t.work(parent, atMs, atMs + 500, { ...shape, ...fields });
  for (const [i, status] of statuses.entries())
    t.client(job, atMs + i * 100, atMs + i * 100 + 10, { status });
}

const counted = (markedAttempt: number): Fields => ({ marker: 'delivery-count', markedAttempt });
const deliveriesIn = (spans) =>
  analysed(spans)
    .redeliveries()
    .map(({ attempt }) => attempt)
    .sort((a, b) => a - b);

describe('a redelivery', () => {
  it.each<[string, (index: number) => Fields]>([
    ['the queue counts them', (index) => ({ ...counted(index + 1), detailHash: 7 })],
    ['only the message id ties them', () => ({ detailHash: 7 })],
    [
      'the queue says only that it is not the first',
      (index) => ({ ...counted(index ? 2 : 1), detailHash: 7 }),
    ],
  ])('multiplies its calls, in traces minutes apart, where %s', (_, fields) => {
    const spans = traces(5, (t, i) => deliver(t, null, 0, [503, 503, 503], fields(i)), 5 * MINUTE);
    const live = new Analysis();
    for (let i = 0; i < 5; i++) {
      live.ingest(spans.slice(i * 4, i * 4 + 4), EPOCH_MS + i * 5 * MINUTE);
      while (live.advance(EPOCH_MS + (i * 5 + 2) * MINUTE));
    }
    expect(live.stats().bufferedSpans).toBe(0);
    for (const analysis of [live, analysed(spans.toReversed())]) {
      expect(edgesOf(analysis)).toEqual(['mail (queue)>worker 1/5', 'worker>api:80 1/15']);
      expect(analysis.chains()).toMatchObject([
        {
          hops: [{ kind: 'delivery', maxAttempts: 5 }, { maxAttempts: 3 }],
          amplification: 15,
          worstCase: 15,
        },
      ]);
      expect(analysis.findings()[0]).toMatchObject({
        rule: 'retry-multiplication',
        caller: 'mail (queue)',
        fix: expect.stringContaining('`attempts`'),
      });
    }
  });

  it('of a message with no id is known by the span that published it', () => {
    const spans = traces(1, (t) => {
      const sent = publish(t);
      for (const [i, status] of [503, 503, 200].entries()) deliver(t, sent, i * 1000, [status]);
    });
    expect(edgesOf(analysed(spans))).toEqual([
      'mail (queue)>worker 1/3',
      'web>mail (queue) 1/1',
      'worker>api:80 1/3',
    ]);
  });

  it('is counted when the delivery before it was not sampled', () => {
    const spans = traces(1, (t) => deliver(t, null, 0, [200], counted(3)));
    expect(analysed(spans).edges()).toMatchObject([
      { calls: 0, extraAttempts: 1, maxAttempts: 3 },
      { calls: 0, extraAttempts: 1, maxAttempts: 1 },
    ]);
  });
});

describe('no redelivery is found in', () => {
  it('a repeating job that fails each time, with one id', () => {
    const byCount = traces(9, (t) => deliver(t, null, 0, [503], { detailHash: 7, ...counted(1) }), MINUTE);
    const byPublish = traces(9, (t) => deliver(t, publish(t), 5, [503], { detailHash: 7 }), MINUTE);
    expect([deliveriesIn(byCount), deliveriesIn(byPublish)]).toEqual([[], []]);
  });

  it('like messages that one request sent', () => {
    const spans = traces(1, (t) => {
      const [root, batch] = [t.root(), publish(t)];
      for (const i of [0, 1, 2]) {
        deliver(t, root, i * 1000, [503]);
        deliver(t, publish(t), i * 1000, [503]);
        deliver(t, batch, i * 1000, [503], { detailHash: i + 1 });
      }
    });
    expect(deliveriesIn(spans)).toEqual([]);
  });

  it('one message that goes to several services', () => {
    const spans = traces(1, (t) => {
      const sent = publish(t);
      for (const i of [0, 1, 2]) deliver(t, sent, i * 1000, [503], { detailHash: 7, service: `worker-${i}` });
    });
    expect(deliveriesIn(spans)).toEqual([]);
  });

  it('one message that every instance gets, as healthy traces show', () => {
    const spans = traces(10, (t, i) => {
      const sent = publish(t);
      for (const atMs of [0, 1000]) deliver(t, sent, atMs, [i < 6 ? 200 : 503], { detailHash: i + 1 });
    });
    expect(deliveriesIn(spans)).toEqual([]);
  });
});

describe('poison-message', () => {
  const rounds = (count: number) => traces(count, (t) => deliver(t, null, 0, [500], { detailHash: -1 }));
  const others = traces(20, (t, i) => deliver(t, null, 0, [200], { detailHash: i + 1 }));
  const raised = (spans) =>
    analysed(spans)
      .findings()
      .filter(({ rule }) => rule === 'poison-message');

  it('is raised for one message that keeps failing while the others are handled', () => {
    expect(raised([...others, ...rounds(12)])).toMatchObject([
      { caller: 'mail (queue)', callee: 'worker', evidence: expect.stringContaining('12 times') },
    ]);
    expect(raised([...others, ...rounds(10)])).toEqual([]);
  });

  it('needs more deliveries when nothing is handled, as in an outage', () => {
    expect(raised(rounds(12))).toEqual([]);
    expect(raised(rounds(300))).toMatchObject([{ evidence: expect.stringContaining('at least 255 times') }]);
  });
});
