import { describe, expect, it } from 'vitest';
import { analysed, edgesOf, type Fields, MadeTrace, scattered, traces } from '../support/made-spans.js';

const POST = { request: 'POST /quote' };
const RPC: Fields = { protocol: 'rpc', request: 'Stock/Get', method: '' };
const UNAVAILABLE: Fields = { ...RPC, status: 14, result: 'error' };
const TIMED_OUT: Fields = { status: -1, result: 'abandoned' };

/** The attempt numbers of the retries in one trace. */
function retriesIn(build: (trace: MadeTrace) => void): number[] {
  return analysed(traces(1, build))
    .retries()
    .map((retry) => retry.attempt)
    .sort();
}

describe('a repeat', () => {
  it.each<[string, number[], number | number[], Fields, number[]]>([
    ['after failures is a retry', [503, 429, 200], 100, {}, [2, 3]],
    ['after a success is not', [200, 200], 100, {}, []],
    ['minutes after a failure is not', [503, 200], 120_000, {}, []],
    ['of a rejected request that is rejected again is a retry', [404, 404], 100, {}, [2]],
    ['that answers a challenge is not', [401, 200], 100, {}, []],
    ['that waits for something to appear is not', [404, 404, 404, 200], 100, {}, []],
    ['at the pace of a poll is not', [202, 503, 202, 200], 200, {}, []],
    ['off the pace of a poll is a retry', [202, 503, 202, 200], [1000, 50, 1000], {}, [2]],
    ['of a POST at the pace of a loop is not', [200, 503, 200], 1, POST, []],
    ['of a POST in a loop that skips ahead is not', [200, 503, 200], [80, 1], POST, []],
    ['of a POST after a wait inside a loop is a retry', [200, 503, 200, 200], [1, 100, 1], POST, [2]],
  ])('%s', (_, statuses, waitsMs, fields, expected) => {
    expect(retriesIn((t) => t.series(t.root(), statuses, waitsMs, fields))).toEqual(expected);
  });

  it('is not a retry in a loop where everything fails, once the loop has been seen to succeed', () => {
    const spans = traces(4, (t, i) => t.series(t.root(), i === 3 ? [200, 200] : [503, 503, 503], 1, POST));
    expect(analysed(spans).retries()).toEqual([]);
  });

  it('is not a retry when a loop that always moves on is held up for a moment', () => {
    const spans = traces(40, (t, i) => t.series(t.root(), [200, 503, 200], [1, i === 7 ? 40 : 1], POST));
    expect(analysed(spans).retries()).toEqual([]);
  });

  it('is a retry at the low end of a random wait inside a loop', () => {
    const spans = traces(40, (t, i) => t.series(t.root(), [200, 503, 200], [1, scattered(i) * 30], POST));
    expect(analysed(spans).retries()).toHaveLength(40);
  });

  it("is told from a loop's next item by an application attribute", () => {
    const attempts = retriesIn((t) => {
      const root = t.root();
      t.client(root, 0, 10, { ...UNAVAILABLE, detailHash: 1 });
      t.client(root, 10, 20, { ...UNAVAILABLE, detailHash: 2 });
      t.client(root, 20, 30, { ...RPC, detailHash: 2 });
    });
    expect(attempts).toEqual([2]);
  });

  it("is told from a loop's next item by an attribute of the span around it", () => {
    const attempts = retriesIn((t) => {
      const root = t.root();
      for (const item of [1, 2])
        t.client(
          t.work(root, item * 100, item * 100 + 10, { detailHash: item }),
          item * 100,
          item * 100 + 10,
          UNAVAILABLE,
        );
    });
    expect(attempts).toEqual([]);
  });

  it('is a retry at the pace of a rare loop, if nearly every failure is repeated so', () => {
    const statusesOf = (i: number) => (i >= 100 ? [503, 503, 503] : i % 50 === 0 ? [200, 200] : [200]);
    expect(
      analysed(traces(120, (t, i) => t.series(t.root(), statusesOf(i), 1, POST))).retries(),
    ).toHaveLength(40);
  });

  it('is a retry though the span that timed out ends a moment after it began', () => {
    expect(retriesIn((t) => t.series(t.root(), [-1, -1], -4, { result: 'abandoned' }))).toEqual([2]);
  });

  it('is a retry though the failed span was left open', () => {
    const attempts = retriesIn((t) => {
      const root = t.root();
      t.span(t.client(root, 0, 5000, { status: 503 }), 1, 9, { service: 'api', status: 503 });
      t.call(root, 'api', 110, 120);
    });
    expect(attempts).toEqual([2]);
  });

  it('is explained by the attempt before it', () => {
    const [retry] = analysed(traces(1, (t) => t.series(t.root(), [503, 200], 100))).retries();
    expect(retry.evidence).toMatch(
      /^The same request was sent 100 ms after span [0-9a-f]{16} failed with status 503\.$/,
    );
  });
});

describe('among parallel requests', () => {
  it('each failed call keeps its own retries', () => {
    const attempts = retriesIn((t) => {
      const root = t.root();
      t.series(root, [503, 503, 200], 100, POST);
      t.series(root, [503, 200], 100, POST);
      t.series(root, [200], 100, POST);
    });
    expect(attempts).toEqual([2, 2, 3]);
  });

  it.each([
    ['some', [503, 200, 200, 503, 200, 200]],
    ['all', [503, 503, 503, 503, 503, 503]],
  ])('a pool of workers in which %s fail holds no retry', (_, statuses) => {
    const attempts = retriesIn((t) => {
      const root = t.root();
      const freeAtMs = [0, 1];
      for (const [i, status] of statuses.entries()) {
        t.client(root, freeAtMs[i % 2], freeAtMs[i % 2] + 40 + (i % 2) * 25, { ...POST, status });
        freeAtMs[i % 2] += 41 + (i % 2) * 25;
      }
    });
    expect(attempts).toEqual([]);
  });

  it('the next batch is no retry of a failure in the last', () => {
    const attempts = retriesIn((t) => {
      const root = t.root();
      for (const i of [0, 1, 2]) t.series(root, [i === 0 ? 503 : 200, 200], 100, POST);
    });
    expect(attempts).toEqual([]);
  });

  it('a hedge that starts while the first is running is no retry', () => {
    const attempts = retriesIn((t) => {
      const root = t.root();
      t.client(root, 0, 300, TIMED_OUT);
      t.client(root, 200, 299);
    });
    expect(attempts).toEqual([]);
  });
});

describe('attempts', () => {
  it('are joined across wrappers of their own', () => {
    const attempts = retriesIn((t) => {
      const root = t.root();
      for (const i of [0, 1])
        t.client(t.work(root, i * 100, i * 100 + 10, { request: `attempt ${i}` }), i * 100, i * 100 + 10, {
          ...POST,
          status: 503,
        });
    });
    expect(attempts).toEqual([2]);
  });

  it("are the requests inside an SDK's span, and each such span is one call", () => {
    const spans = traces(1, (t) => {
      const root = t.root();
      t.series(t.client(root, 0, 200, UNAVAILABLE), [503, 503], 100, POST);
      t.client(t.client(root, 300, 400, UNAVAILABLE), 300, 400, { ...POST, status: 503 });
    });
    expect(edgesOf(analysed(spans))).toEqual(['web>api:80 2/3']);
  });

  it('include a request that runs an errand of its own', () => {
    const spans = traces(1, (t) => {
      const client = t.client(t.root(), 0, 50, RPC);
      t.client(client, 1, 20, { request: 'POST /token', peer: 'auth:80' });
      t.span(client, 25, 45, { ...RPC, service: 'api' });
    });
    expect(edgesOf(analysed(spans))).toEqual(['web>api 1/1', 'web>auth:80 1/1']);
  });

  it('are joined across instances of one service, even when one is dead', () => {
    const spans = traces(1, (t) => {
      const root = t.root();
      t.client(root, 0, 1, { peer: '10.0.0.1:80', status: -1, result: 'unreachable' });
      t.call(root, 'api', 2, 10, { peer: '10.0.0.2:80', status: 503 });
      t.call(root, 'api', 12, 20, { peer: 'spare:90' });
    });
    expect(edgesOf(analysed(spans))).toEqual(['web>api 1/3']);
  });

  it('are not joined across services at similar addresses', () => {
    const attempts = retriesIn((t) => {
      const root = t.root();
      t.call(root, 'search', 0, 10, { peer: '10.0.0.1:80', status: 503 });
      t.call(root, 'cache', 12, 20, { peer: '10.0.0.2:80' });
    });
    expect(attempts).toEqual([]);
  });

  it('are joined under a parent that never arrived, and the loss is reported', () => {
    const analysis = analysed(traces(1, (t) => t.series(t.root(), [503, 200], 100)).slice(1));
    expect(edgesOf(analysis)).toEqual(['web>api:80 1/2']);
    expect(analysis.stats()).toMatchObject({
      missingParents: 1,
      lostParents: 1,
      caveats: [expect.stringContaining('missing')],
    });
  });

  it("are the server's spans when the client has none", () => {
    const spans = traces(1, (t) => {
      const root = t.root();
      t.span(root, 0, 10, { service: 'api', status: 503 });
      t.span(root, 100, 110, { service: 'api' });
    });
    expect(edgesOf(analysed(spans))).toEqual(['web>api 1/2']);
    expect(edgesOf(analysed(spans.slice(1)))).toEqual(['(untraced)>api 1/2']);
  });

  it('under a load balancer that sends a trace context and no span report no loss', () => {
    const spans = traces(3, (t) => t.call(t.root({ parentLow: -1 }), 'db', 0, 10));
    expect(analysed(spans).stats()).toMatchObject({ missingParents: 3, lostParents: 0 });
  });

  it('are joined below a service that passes the trace on and reports no spans', () => {
    const t = new MadeTrace();
    const unreported = t.client(t.root(), 0, 500);
    for (const [index, status] of [503, 503, 200].entries())
      t.span(unreported, index * 100, index * 100 + 10, { service: 'db', status, parentLow: -1 - index });
    expect(edgesOf(analysed(t.spans))).toContain('(untraced)>db 1/3');
  });

  it('are not made of a load test that sends one fixed trace context', () => {
    const [, ...requests] = traces(1, (t) =>
      t.series(t.root(), Array(200).fill(503), 50, { kind: 'server', service: 'api' }),
    );
    expect(analysed(requests).edges()).toEqual([]);
  });

  it("add a proxy's retries to the application's, whatever the servers' clocks say", () => {
    const spans = traces(1, (t) => {
      const root = t.root();
      for (const atMs of [0, 500]) {
        const client = t.client(root, atMs, atMs + 100, { status: 503 });
        for (const skewMs of [-9000, -8996, 4000])
          t.span(client, atMs + skewMs, atMs + skewMs + 10, { service: 'api', status: 503 });
      }
    });
    expect(analysed(spans).edges()).toMatchObject([{ calls: 1, attempts: 6, maxAttempts: 6 }]);
  });

  it("end in the success, whatever the servers' clocks say", () => {
    const spans = traces(1, (t) => {
      const client = t.client(t.root(), 0, 100);
      t.span(client, 5, 15, { service: 'api', status: 503 });
      t.span(client, -9000, -8990, { service: 'api' });
    });
    expect(edgesOf(analysed(spans))).toEqual(['web>api 1/2']);
  });

  it('belong to the request whose span has a second instrumentation of the server under it', () => {
    const spans = traces(1, (t) => {
      const second = t.span(t.call(t.root(), 'api', 0, 10), 1, 9, { request: 'GET /layer' });
      t.client(second, 2, 8, { peer: 'db:80' });
    });
    expect(analysed(spans).chains()[0].path).toEqual(['web', 'api', 'db:80']);
  });

  it("fail as their SDK's span says, where their own status is 200", () => {
    const spans = traces(1, (t) => t.client(t.client(t.root(), 0, 20, UNAVAILABLE), 1, 19, POST));
    expect(analysed(spans).edges()).toMatchObject([{ attempts: 1, failures: 1 }]);
  });

  it("keep their own caller when the callee's server span is not recorded", () => {
    const spans = traces(1, (t) =>
      t.client(t.client(t.root(), 0, 20), 1, 19, { service: 'api', request: 'GET /rows', peer: 'db:80' }),
    );
    expect(edgesOf(analysed(spans))).toEqual(['api>db:80 1/1', 'web>api:80 1/1']);
  });

  it("pass through a sidecar's client spans", () => {
    const spans = traces(1, (t) => {
      const client = t.client(t.root(), 0, 100);
      t.call(client, 'api', 0, 10, { service: 'sidecar', status: 503 });
      t.call(client, 'api', 30, 40, { service: 'sidecar', marker: 'envoy', markedAttempt: 2 });
    });
    expect(edgesOf(analysed(spans))).toEqual(['web>api 1/2']);
  });

  it('are found when context leaks from one into the next', () => {
    expect(retriesIn((t) => t.client(t.client(t.root(), 0, 10, { status: 503 }), 100, 110))).toEqual([2]);
  });

  it('take the name of whoever has answered at their address', () => {
    const spans = traces(2, (t, i) =>
      i === 0
        ? t.client(t.root(), 0, 1, { status: -1, result: 'unreachable' })
        : t.call(t.root(), 'api', 0, 5),
    );
    expect(edgesOf(analysed(spans))).toEqual(['web>api 2/2']);
  });

  it('leave out denied tries, which count as load prevented', () => {
    const spans = traces(1, (t) => {
      const root = t.root();
      t.client(root, 0, 10, { status: 503 });
      t.client(root, 20, 21, { result: 'error', intervention: 'denied' });
    });
    expect(analysed(spans).edges()).toMatchObject([
      { calls: 1, attempts: 1, denied: 1, failures: 1, amplification: 1 },
    ]);
  });

  it('are weighted by the sampling threshold', () => {
    const analysis = analysed(traces(1, (t) => t.series(t.root(), [503, 200], 100, { weight: 4 })));
    expect(edgesOf(analysis)).toEqual(['web>api:80 4/8']);
    expect(analysis.stats().caveats).toEqual([expect.stringContaining('sampling')]);
  });
});

describe('a marker', () => {
  const resend = (markedAttempt: number): Fields => ({ marker: 'resend-count', markedAttempt });

  it('makes a retry of a request whose first attempt is lost', () => {
    expect(retriesIn((t) => t.client(t.root(), 0, 10, { marker: 'agent', markedAttempt: 3 }))).toEqual([3]);
  });

  it('that a redirect raised makes no retry, and does not inflate a later one', () => {
    const attempts = retriesIn((t) => {
      const root = t.root();
      t.client(root, 0, 10, { request: 'GET /old', status: 302 });
      t.client(root, 11, 20, { status: 503, ...resend(2) });
      t.client(root, 120, 130, resend(3));
    });
    expect(attempts).toEqual([2]);
  });

  it('of a first attempt is believed over a POST that looks the same', () => {
    expect(
      retriesIn((t) => t.series(t.root(), [503, 200], 100, { ...POST, marker: 'agent', markedAttempt: 1 })),
    ).toEqual([]);
  });
});

describe('across traces', () => {
  const retrying = traces(
    40,
    (t, i) => t.client(null, 0, 10, { request: `GET /items/${i >> 1}`, status: i % 4 === 0 ? 503 : 200 }),
    100,
  ).filter((_, i) => i % 4 !== 3);

  it('retries are matched where repeats follow only failures', () => {
    expect(edgesOf(analysed(retrying))).toEqual(['web>api:80 20/30']);
  });

  it('the collector matches them too', () => {
    expect(edgesOf(analysed(retrying, { offline: false }))).toEqual(['web>api:80 20/30']);
  });

  it('a check on a fixed schedule holds no retry when it times out', () => {
    const timedOut = { result: 'abandoned', status: -1 } as const;
    const check = (t, i) => (i < 40 ? t.client(null, 0, 20) : t.client(null, 0, 10_000, timedOut));
    expect(analysed(traces(60, check, 15_000)).retries()).toEqual([]);
  });

  it("a handler that outlives its caller keeps its own retries, and takes no other user's", () => {
    const spans = traces(
      100,
      (t, i) => {
        const isDown = i >= 20;
        const root = t.span(null, 0, isDown ? 5 : 20, { request: 'GET /home' });
        t.series(root, isDown ? [503, 503, 503, 503] : [200], 30, {
          request: isDown ? 'GET /hot' : `GET /${i}`,
        });
      },
      200,
    );
    expect(analysed(spans).edges()).toMatchObject([{ calls: 100, maxAttempts: 4 }]);
  });

  it('a popular request holds no retry', () => {
    expect(
      analysed(traces(200, (t, i) => t.span(null, 0, 10, { status: i % 3 ? 200 : 503 }), 50)).retries(),
    ).toEqual([]);
  });
});
