// Retries that no failing status announces, each beside the healthy traffic that looks like it.
import { describe, expect, it } from 'vitest';
import { Analysis } from '../../src/analysis/analysis.js';
import { applicationRetrier } from '../../src/conventions/retriers.js';
import { traceIdOf } from '../../src/traces/ids.js';
import type { Span } from '../../src/traces/span.js';
import { analysed, EPOCH_MS, edgesOf, type Fields, type MadeTrace, traces } from '../support/made-spans.js';

const POST = { request: 'POST /query' };
const BY_AGENT: Fields = { marker: 'agent', markedAttempt: 1, mode: 'observe' };
const USERS = 40;

/** `USERS` served requests and then as many that fail. `build` makes each one's calls. */
function outage(build: (trace: MadeTrace, root: Span, isDown: boolean) => void, status = 502): Span[] {
  return traces(2 * USERS, (t, i) => {
    const isDown = i >= USERS;
    build(t, t.span(null, 0, 2000, { request: 'GET /home', status: isDown ? status : 200 }), isDown);
  });
}

const totals = (spans: Span[]) =>
  analysed(spans)
    .edges()
    .map(({ calls, attempts, failures }) => ({ retries: attempts - calls, failures }));
const CALM = [{ retries: 0, failures: 0 }];

describe('an error inside a 200', () => {
  it.each([
    ['a GET', {}],
    ['a POST', POST],
    ['a POST that the agent takes for a first attempt', { ...POST, ...BY_AGENT }],
  ])('is shown by %s that is repeated as users begin to fail', (_, fields) => {
    const spans = outage((t, root, isDown) => t.series(root, Array(isDown ? 5 : 1).fill(200), 30, fields));
    expect(totals(spans)).toEqual([{ retries: 4 * USERS, failures: 5 * USERS }]);
  });

  it('is seen by the collector within a few requests', () => {
    const analysis = new Analysis({ explain: true });
    const spans = outage((t, root, isDown) => t.series(root, Array(isDown ? 5 : 1).fill(200), 30));
    analysis.ingest(spans.slice(0, 2 * USERS + 24), EPOCH_MS);
    while (analysis.advance(EPOCH_MS));
    const { rows } = analysis.exampleTrace(traceIdOf(spans[2 * USERS + 18]));
    expect(rows.flatMap((row) => row.attempt ?? [])).toEqual([1, 2, 3, 4, 5]);
  });

  it('needs only a dozen served requests to compare with, even for a single retry', () => {
    const spans = traces(12 + 8, (t, i) => {
      const root = t.span(null, 0, 2000, { status: i < 12 ? 200 : 502 });
      t.series(root, i < 12 ? [200] : [200, 200], 30);
    });
    expect(totals(spans)).toEqual([{ retries: 8, failures: 16 }]);
  });

  it.each<[string, (trace: MadeTrace, root: Span, isDown: boolean) => void]>([
    ['paging by POST', (t, root) => t.series(root, [200, 200, 200, 200], 5, POST)],
    ['a cache that is asked twice', (t, root) => t.series(root, [200, 200], 300)],
    [
      'a poll that now runs until it gives up',
      (t, root, isDown) => t.series(root, Array(isDown ? 15 : 3).fill(200), 100),
    ],
    [
      'a poll that was always ready at once',
      (t, root, isDown) => t.series(root, isDown ? [202, 202, 202] : [200], 100),
    ],
    [
      'a wider fan-out',
      (t, root, isDown) => Array.from({ length: isDown ? 9 : 1 }, () => t.client(root, 0, 50, POST)),
    ],
    [
      'more queries',
      (t, root, isDown) => t.series(root, Array(isDown ? 5 : 1).fill(200), 1, { protocol: 'db' }),
    ],
  ])('is not read into %s while users fail', (_, build) => {
    expect(totals(outage(build))).toEqual(CALM);
  });

  it('is not read into repeats that serve their users', () => {
    expect(
      totals(outage((t, root, isDown) => t.series(root, Array(isDown ? 5 : 1).fill(200), 30), 200)),
    ).toEqual(CALM);
  });

  it("is not read into an error handler's calls, when another call explains the failure", () => {
    const spans = outage((t, root, isDown) => {
      t.client(root, 0, 5, { peer: 'db:80', request: 'GET /row', status: isDown ? 503 : 200 });
      t.series(root, Array(isDown ? 3 : 1).fill(200), 1, POST);
    });
    expect(totals(spans)).toEqual([...CALM, { retries: 0, failures: USERS }]);
  });
});

describe('an attempt that is repeated while unanswered', () => {
  const raced = (t: MadeTrace, root: Span, isDown: boolean) =>
    (isDown ? [0, 430, 860, 1290] : [0]).map((atMs) => t.client(root, atMs, atMs + (isDown ? 3000 : 10)));

  it.each([
    ['fails', 504],
    ['gets a fallback', 200],
  ])('has timed out if its user %s with no answer', (_, status) => {
    const analysis = analysed(outage(raced, status));
    expect(analysis.edges()).toMatchObject([{ calls: 2 * USERS, attempts: 5 * USERS, failures: 4 * USERS }]);
    expect(analysis.retries()[0].evidence).toContain('was given up on');
  });

  it.each([
    ['has timed out', 2000, { retries: 30, failures: 40 }],
    ['was not waited for', 1300, CALM[0]],
  ])('%s, going by when its user fails, where a sampler keeps no served request', (_, endMs, expected) => {
    const spans = traces(10, (t) => raced(t, t.span(null, 0, endMs, { status: 504 }), true));
    expect(totals(spans)).toEqual([expected]);
  });

  it.each([
    ['has timed out if the answer is ignored', 700, { retries: 30, failures: 40 }],
    ['is a hedge if the answer ends the repeats', 1400, CALM[0]],
  ])('%s, where its user fails and none is seen served', (_, answeredMs, expected) => {
    const spans = traces(10, (t) => {
      const [first] = raced(t, t.span(null, 0, 2000, { status: 504 }), true);
      first.endMs = first.startMs + answeredMs;
    });
    expect(totals(spans)).toEqual([expected]);
  });

  it('is a hedge if an answer serves the user', () => {
    const hedged = (t: MadeTrace, root: Span, isSlow: boolean) => {
      t.client(root, 0, isSlow ? 1900 : 10);
      if (isSlow) t.client(root, 100, 2600);
    };
    expect(totals(outage(hedged, 200))).toEqual(CALM);
  });

  it('is a loop that does not wait for its calls, if served users get it too', () => {
    const spans = outage((t, root, isSlow) =>
      [0, 50, 100].map((atMs) => t.client(root, atMs, atMs + (isSlow ? 3000 : 10), POST)),
    );
    expect(totals(spans)).toEqual(CALM);
  });
});

describe('a marked retry', () => {
  const marked = (statuses: number[], marker: Span['marker']) =>
    traces(10, (t) => {
      for (const [i, span] of t.series(t.root(), statuses, 50, POST).entries())
        Object.assign(span, { marker, markedAttempt: i + 1 });
    });

  it('proves that a 400 was a failure, which no finding calls hopeless', () => {
    const analysis = analysed(marked([400, 400, 400], 'agent'));
    expect(analysis.edges()).toMatchObject([{ calls: 10, attempts: 30, failures: 30 }]);
    expect(analysis.findings().map(({ rule }) => rule)).not.toContain('non-retryable-retry');
  });

  it('proves that a 200 was a failure, and leaves the 200 that served the user alone', () => {
    expect(totals(marked([200, 200], 'sdk'))).toEqual([{ retries: 10, failures: 10 }]);
  });

  it('proves nothing if the mark is only a count of sends', () => {
    expect(totals(marked([400, 400], 'resend-count'))).toEqual([{ retries: 10, failures: 0 }]);
  });
});

describe('a request that moves to another address', () => {
  /** As the agent marks them: it numbers the attempts to each address apart. */
  function send(t: MadeTrace, peers: string[], statuses: number[]): void {
    for (const [i, span] of t.series(t.root(), statuses, 1, { ...POST, ...BY_AGENT }).entries()) {
      span.peer = peers[i];
      span.markedAttempt = peers.slice(0, i + 1).filter((peer) => peer === peers[i]).length;
    }
  }
  const numbers = (spans: Span[]) =>
    analysed(spans)
      .retries()
      .map((retry) => retry.attempt);

  it.each([
    ['addresses that look alike', ['10.0.0.1:9200', '10.0.0.2:9200', '10.0.0.3:9200']],
    ['any addresses that it goes round', ['red:9200', 'green:9201', 'blue:9202']],
  ])('is one call across %s', (_, nodes) => {
    const spans = traces(6, (t, i) =>
      send(
        t,
        [0, 1, 2, 3].map((n) => nodes[(i + n) % 3]),
        [503, 503, 503, 503],
      ),
    );
    expect(numbers(spans).sort()).toEqual([2, 3, 4].flatMap((number) => Array(6).fill(number)));
  });

  it('is no retry if it is a fallback, which goes one way', () => {
    expect(numbers(traces(20, (t) => send(t, ['primary:80', 'spare:80'], [503, 200])))).toEqual([]);
  });

  it('is no retry if it goes to each shard whatever the answer', () => {
    const shards = ['shard-1:80', 'shard-2:80', 'shard-3:80'];
    expect(numbers(traces(40, (t, i) => send(t, shards, Array(3).fill(i < 20 ? 200 : 503))))).toEqual([]);
  });
});

describe('clients outside the traces', () => {
  /** Each request is a trace of its own. `requests(user, isDown)` gives the times at which a user sends. */
  function entry(requests: (isDown: boolean) => number[], fieldsOf: (user: number) => Fields): Span[] {
    return Array.from({ length: 2 * USERS }, (_, user) =>
      requests(user >= USERS).flatMap((atMs) =>
        traces(1, (t) => {
          const fromMs = user * 100 + atMs;
          t.span(null, fromMs, fromMs + 5, { ...POST, status: user >= USERS ? 503 : 200, ...fieldsOf(user) });
        }),
      ),
    ).flat();
  }
  const retrying = (isDown: boolean) => (isDown ? [0, 200, 600, 1400] : [0]);
  const byAddress = (user: number) => ({ peer: `203.0.113.${user}` });

  it.each<[string, (user: number) => Fields]>([
    ['address', byAddress],
    ['idempotency key', (user) => ({ peer: '10.0.0.1', detailHash: user + 1, idempotencyKey: 'present' })],
  ])('are known by their %s when they retry', (_, fieldsOf) => {
    for (const offline of [true, false])
      expect(analysed(entry(retrying, fieldsOf), { offline }).edges()).toMatchObject([
        { caller: '(untraced)', calls: 2 * USERS, attempts: 5 * USERS, retrier: { by: 'outside' } },
      ]);
  });

  it.each<[string, (isDown: boolean) => number[], (user: number) => Fields]>([
    ['poll whatever the answer', () => [0, 2000, 4000, 6000], byAddress],
    ['share one address and one popular URL', () => [0], () => ({ peer: '10.0.0.1' })],
    ['cannot be told apart', retrying, () => ({})],
  ])('make no retries if they %s', (_, requests, fieldsOf) => {
    expect(edgesOf(analysed(entry(requests, fieldsOf)))).toEqual([]);
  });

  it('are known to retry with no success to compare with, if they are many and quick', () => {
    const failing = (timesMs: number[]) =>
      edgesOf(analysed(entry((isDown) => (isDown ? timesMs : []), byAddress)));
    expect(failing([0, 300, 600, 900])).toEqual([`(untraced)>web ${USERS}/${4 * USERS}`]);
    expect(failing([0, 2000, 4000, 6000])).toEqual([]);
  });

  it('make no retries of a crowd behind one address, where a sampler keeps only the failures', () => {
    const fields = { ...POST, peer: '10.0.0.1' };
    const served = traces(40, (t) => t.span(null, 0, 5, fields), 10_000);
    const failed = traces(300, (t) => t.span(null, 400_000, 400_005, { ...fields, status: 503 }), 100);
    expect(edgesOf(analysed([...served, ...failed]))).toEqual([]);
  });
});

describe('a job that its queue delivers every 75 s', () => {
  it("is one call with two retries, though each delivery's span comes 20 s after its call", () => {
    const analysis = new Analysis();
    const message = {
      kind: 'consumer',
      queue: { system: 'aws_sqs', name: 'mail' },
      detailHash: 7,
      status: 500,
    } as const;
    const retrier = applicationRetrier('src/mail.ts:3', '');
    for (const delivery of [0, 1, 2]) {
      const [job, call] = traces(1, (t) => {
        const atMs = delivery * 75_000;
        const root = t.span(null, atMs, atMs + 20, {
          ...message,
          marker: 'delivery-count',
          markedAttempt: delivery + 1,
        });
        t.client(root, atMs, atMs + 10, { ...BY_AGENT, status: 503, retrier: delivery > 0 ? retrier : null });
      });
      for (let second = 0; second < 75; second++) {
        const nowMs = job.startMs + second * 1000;
        analysis.ingest(second === 0 ? [call] : second === 20 ? [job] : [], nowMs);
        while (analysis.advance(nowMs));
      }
    }
    expect(analysis.edges()).toMatchObject([
      { kind: 'delivery', calls: 1, attempts: 3, retrier: { library: 'aws_sqs', location: 'src/mail.ts:3' } },
      { kind: 'call', calls: 1, attempts: 3 },
    ]);
  });
});

describe('who retries', () => {
  const fixOf = (spans: Span[], rule: string) =>
    analysed(spans)
      .findings()
      .find((each) => each.rule === rule).fix;

  it("is the code that the agent names, and the advice gives its library's setting and a value", () => {
    const retrier = applicationRetrier('src/stock.ts:12', 'got');
    const spans = traces(20, (t) => {
      for (const [i, span] of t.series(t.root(), Array(7).fill(503), 1).entries())
        Object.assign(span, { ...BY_AGENT, markedAttempt: i + 1, retrier: i > 0 ? retrier : null });
    });
    expect(fixOf(spans, 'retry-multiplication')).toContain(
      "got's `retry.limit` to 2 for the call at src/stock.ts:12",
    );
    expect(fixOf(spans, 'no-backoff')).toMatch(/got at src\/stock.ts:12: .*`retry.noise`/);
  });

  it.each([
    ['surely, if the caller has the agent', BY_AGENT, /^In web's proxy,.*from a proxy or mesh\.$/],
    ['or else the client library', {}, /^In web,.*from a proxy, a mesh or the client library\.$/],
  ])('is a proxy when one attempt reaches the callee three times: %s', (_, fields, fix) => {
    const spans = traces(20, (t) => {
      const client = t.client(t.root(), 0, 100, { status: 503, ...fields });
      for (const atMs of [1, 12, 23]) t.span(client, atMs, atMs + 10, { service: 'api', status: 503 });
    });
    expect(fixOf(spans, 'no-backoff')).toMatch(fix);
  });
});
